"""Extract the data of a figure as a DataFrame for export."""

import html
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from clusterlab.figures.style import Legend
from clusterlab.tables.cells.names import make_unique_names


def attach_data_table(figure: go.Figure, build_table: Callable[[], pd.DataFrame]) -> go.Figure:
    """Attach `build_table` to a `figure` whose traces hold rounded or incomplete data."""
    figure._build_data_table = build_table
    return figure


def attach_legend(figure: go.Figure, legend: Legend) -> go.Figure:
    """Attach the `legend` that names the "group" in the "meta" of each trace of `figure`."""
    figure._legend = legend
    return figure


def tabulate_by_cluster(
    legend: Legend, clusters: Sequence[int], keys: dict[str, Any], values: dict[str, np.ndarray]
) -> pd.DataFrame:
    """Return one row for each cluster and key. Each of `values` has shape (clusters, keys)."""
    key_frame = pd.DataFrame(keys)
    frames = [
        legend.tabulate(np.repeat(np.array(clusters, int), len(key_frame))),
        key_frame.iloc[np.tile(key_frame.index, len(clusters))].reset_index(drop=True),
        pd.DataFrame({name: np.ravel(array) for name, array in values.items()}),
    ]
    return pd.concat(frames, axis=1)


def extract_data_table(figure: go.Figure) -> pd.DataFrame:
    """Return the table from `attach_data_table`, or else the concatenated trace data."""
    if hasattr(figure, "_build_data_table"):
        frame = figure._build_data_table()
    else:
        traces = [trace for trace in figure.data if not _is_decoration(trace)] or figure.data
        legend = getattr(figure, "_legend", None)
        frames = [_read_trace(trace, figure.layout, legend) for trace in traces]
        frame = pd.concat(frames or [pd.DataFrame({"value": []})], ignore_index=True)
    return frame.set_axis(make_unique_names(list(map(str, frame.columns))), axis=1)


def _is_decoration(trace: Any) -> bool:
    """Return whether `trace` is an overlay, such as an outline, edges or centers."""
    if not trace.type.startswith("scatter"):
        return False
    return trace.hoverinfo == "skip" or (trace.showlegend is False and trace.hovertext is not None)


def _read_trace(trace: Any, layout: go.Layout, legend: Legend | None) -> pd.DataFrame:
    columns: list[tuple[str, Any]] = []
    if legend is not None and trace.meta:
        columns += legend.tabulate(np.array([trace.meta["group"]])).iloc[0].items()
    if "%{text}" in (trace.hovertemplate or "") and trace.text is not None:
        columns.append(("name", [*map(_strip_markup, trace.text)]))
    elif "Row %{customdata}" in (trace.hovertemplate or ""):
        columns.append(("row", trace.customdata))
    for axis_name in "xyz":
        if axis_name in trace and trace[axis_name] is not None:
            axis = _get_trace_axis(trace, layout, axis_name)
            title = _strip_markup(axis.title.text or axis_name).removesuffix(" (log scale)")
            columns.append((title, _map_to_tick_labels(axis, trace[axis_name])))
    names = make_unique_names([name for name, _ in columns])
    return pd.DataFrame({name: values for name, (_, values) in zip(names, columns, strict=True)})


def build_labeled_frame(
    label_header: str, row_labels: Any, values: np.ndarray, headers: Any
) -> pd.DataFrame:
    """Build a frame of `values` with `row_labels` in a first column named `label_header`."""
    frame = pd.DataFrame(values)
    frame.insert(0, label_header, list(row_labels))
    return frame.set_axis(make_unique_names([label_header, *map(str, headers)]), axis=1)


def _get_trace_axis(trace: Any, layout: go.Layout, axis_name: str) -> Any:
    if trace.type == "scatter3d":
        return layout.scene[f"{axis_name}axis"]
    suffix = (getattr(trace, f"{axis_name}axis", None) or axis_name)[1:]
    layout_key = f"{axis_name}axis{suffix}"
    return layout[layout_key] if layout_key in layout else go.layout.XAxis()


def _map_to_tick_labels(axis: Any, values: Any) -> Any:
    """Map `values` to the nearest tick label if `axis` is categorical."""
    if axis.ticktext is None or list(axis.tickvals) != list(range(len(axis.ticktext))):
        return values
    return pd.Series([*map(_strip_markup, axis.ticktext)]).reindex(np.round(values)).to_numpy()


def _strip_markup(text: object) -> str:
    """Remove markup from `text` and reverse `style.escape`."""
    return html.unescape(re.sub(r"<[^>]*>|●", "", str(text).replace("<br>", " "))).strip()
