"""Plot each cluster's time series and their median, in panels with shared axes."""

from collections.abc import Sequence
from functools import partial
from textwrap import wrap
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from clusterlab.explanation.trends import compute_median_series
from clusterlab.figures.data_tables import attach_data_table
from clusterlab.figures.row_links import link_rows
from clusterlab.figures.style import (
    NEUTRAL_COLOR,
    Legend,
    create_figure,
    escape_text,
    escape_texts,
    to_rgba,
)
from clusterlab.preparation import PreparedData
from clusterlab.preparation.series import BY_LEVEL, BY_SHAPE
from clusterlab.runtime.array_types import FloatArray, IntArray
from clusterlab.runtime.indices import sample_evenly_spaced_indices

_MAX_PANELS = 12
_MAX_LINES = 80
_MAX_POINTS = 30_000
_MAX_TABLE_ROWS = 1_000_000
"""About as many as a spreadsheet can open."""
_HORIZONTAL_SPACING, _VERTICAL_SPACING = 0.025, 0.13
"""Panel spacing, as fractions of the figure. A panel heading takes two lines."""


def plot_series(
    prepared: PreparedData,
    labels: IntArray,
    legend: Legend,
    measure: str | None = None,
    included_rows: Sequence[int] = (),
) -> tuple[go.Figure, str]:
    """Return the figure of `measure` (by default the first) and its caption.

    The prepared `included_rows` are drawn even if the sample of their cluster omits them.
    """
    timeline, row_scaling = prepared.transform.timeline, prepared.config.scale_rows
    assert timeline is not None
    measure_index = timeline.measures.index(measure) if measure in timeline.measures else 0
    block = timeline.measure_slices[measure_index]
    series = timeline.interpolate_and_scale(prepared.get_raw_values(), row_scaling)[:, block]
    times, periods = timeline.times[block], escape_texts(timeline.labels[block])
    clusters = [*range(1, labels.max() + 1), *([0] if labels.min() == 0 else [])]
    plotted_clusters = clusters[:_MAX_PANELS]
    max_lines = int(np.clip(_MAX_POINTS // (len(plotted_clusters) * len(times)), 5, _MAX_LINES))
    column_count = next(
        count
        for count, capacity in ((2, 4), (3, 9), (4, _MAX_PANELS))
        if len(plotted_clusters) <= capacity
    )
    column_count = min(column_count, len(plotted_clusters))
    overall_median, headings = compute_median_series(series), []
    traces: list[dict[str, Any]] = []
    vertex_positions = {}
    layout = _build_panel_layout(
        len(plotted_clusters),
        column_count,
        _build_time_ticks(times, periods, column_count),
        _build_y_axis(prepared, measure_index),
    )
    for panel, cluster in enumerate(plotted_clusters, 1):
        members, color = np.flatnonzero(labels == cluster), legend.get_color(cluster)
        plotted_rows = members[sample_evenly_spaced_indices(len(members), max_lines)]
        plotted_rows = np.union1d(plotted_rows, members[np.isin(members, included_rows)])
        names = escape_texts(prepared.table.get_row_names(prepared.rows[plotted_rows]), 40)
        panel_traces = [
            _build_member_trace(times, series[plotted_rows], names, color),
            _build_line_trace(
                times,
                overall_median,
                periods,
                "All rows",
                color=NEUTRAL_COLOR,
                width=1.5,
                dash="dot",
            ),
            _build_line_trace(
                times,
                compute_median_series(series[members]),
                periods,
                "Median",
                color=color,
                width=3.5,
            ),
        ]
        vertex_positions[len(traces)] = np.repeat(prepared.rows[plotted_rows], len(times) + 1)
        traces += [trace | {"xaxis": f"x{panel}", "yaxis": f"y{panel}"} for trace in panel_traces]
        headings.append(
            _build_panel_heading(legend, cluster, len(members), panel, 80 // column_count)
        )
    margin = {"l": 8, "r": 8, "t": 40, "b": 8}
    figure = create_figure(traces, annotations=headings, showlegend=False, margin=margin, **layout)
    for trace_index, positions in vertex_positions.items():
        link_rows(figure, figure.data[trace_index], positions)
    attach_data_table(
        figure, partial(_tabulate_series, prepared, series, labels, legend, measure_index)
    )
    notes = ["Each thin line is a row, the thick one their median, and the dotted one that of all."]
    if np.bincount(labels)[plotted_clusters].max() > max_lines:
        notes.append(f"At most {max_lines} rows of a cluster are drawn.")
    if len(plotted_clusters) < len(clusters):
        notes.append(f"Only the {_MAX_PANELS} largest clusters are shown.")
    return figure, " ".join(notes)


def _tabulate_series(
    prepared: PreparedData, series: FloatArray, labels: IntArray, legend: Legend, measure_index: int
) -> pd.DataFrame:
    """Return one row for each series and period, with the medians that the plot draws."""
    timeline, period_count = prepared.transform.timeline, series.shape[1]
    assert timeline is not None
    order = np.lexsort((prepared.rows, labels))
    rows = order[sample_evenly_spaced_indices(len(order), _MAX_TABLE_ROWS // period_count)]
    clusters, cluster_indices = np.unique(labels[rows], return_inverse=True)
    medians = np.array([compute_median_series(series[labels == cluster]) for cluster in clusters])
    title = (timeline.measures[measure_index] or "value") + _get_scaling_suffix(prepared)
    values = {
        "name": np.repeat(prepared.table.get_row_names(prepared.rows[rows]), period_count),
        "period": np.tile(timeline.labels[timeline.measure_slices[measure_index]], len(rows)),
        "median of cluster": medians[cluster_indices].ravel(),
        "median of all": np.tile(compute_median_series(series), len(rows)),
    }
    frame = legend.tabulate(np.repeat(labels[rows], period_count)).assign(**values)
    frame.insert(4, title, series[rows].ravel(), allow_duplicates=True)
    return frame


def _get_scaling_suffix(prepared: PreparedData) -> str:
    return {BY_LEVEL: "", BY_SHAPE: " (standardised)"}.get(prepared.config.scale_rows, " (scaled)")


def _build_member_trace(
    times: FloatArray, series: FloatArray, names: list[str], color: str
) -> dict[str, Any]:
    """Build one trace for all `series`, separated by NaN."""
    return {
        "type": "scatter",
        "mode": "lines",
        "x": np.tile(np.append(times, np.nan), len(series)),
        "y": np.column_stack([series, np.full(len(series), np.nan)]).ravel(),
        "text": np.repeat(names, len(times) + 1),
        "line": {"color": to_rgba(color, min(0.5, 1.4 / len(series) ** 0.5)), "width": 1},
        "hovertemplate": "%{text}: %{y:,.4~r}<extra></extra>",
    }


def _build_line_trace(
    times: FloatArray, values: FloatArray, periods: list[str], name: str, **style: Any
) -> dict[str, Any]:
    trace = {"type": "scatter", "mode": "lines", "x": times, "y": values, "text": periods}
    hover_template = name + ", %{text}: %{y:,.4~r}<extra></extra>"
    return trace | {"name": name, "line": style, "hovertemplate": hover_template}


def _build_panel_heading(
    legend: Legend, cluster: int, size: int, panel: int, max_width: int
) -> dict[str, Any]:
    name = legend.names[cluster - 1] if cluster else legend.format_name(0)
    lines = wrap(f"{name} · {size:,}", max_width, max_lines=2, placeholder="…")
    axis_suffix = panel if panel > 1 else ""
    position = {"xref": f"x{axis_suffix} domain", "yref": f"y{axis_suffix} domain", "x": 0, "y": 1}
    style = {"xanchor": "left", "yanchor": "bottom", "align": "left", "showarrow": False}
    return (
        position
        | style
        | {"text": f"{legend.format_swatch(cluster)} {'<br>'.join(escape_texts(lines))}"}
    )


def _build_time_ticks(times: FloatArray, periods: list[str], column_count: int) -> dict[str, Any]:
    """Select as many ticks as fit, avoiding the ends where adjacent panels' labels would touch."""
    max_ticks = max(1, 66 // (column_count * (max(map(len, periods)) + 4)))
    step = -(-len(times) // max_ticks)
    tick_slice = slice((len(times) - 1) % step // 2 if step < 4 else step // 2, None, step)
    return {
        "tickvals": times[tick_slice],
        "ticktext": periods[tick_slice],
        "tickangle": 0,
        "showgrid": False,
    }


def _build_y_axis(prepared: PreparedData, measure_index: int) -> dict[str, Any]:
    """Build the y axis, logarithmic if the measure was log-transformed for clustering."""
    encoding, row_scaling = prepared.transform.encoding, prepared.config.scale_rows
    assert encoding is not None and encoding.timeline is not None
    title, block = (
        escape_text(encoding.timeline.measures[measure_index], 24),
        encoding.timeline.measure_slices[measure_index],
    )
    is_logged = row_scaling == BY_LEVEL and encoding.scaler.log_offsets[block.start] > 0
    if is_logged and np.nanmin(prepared.get_raw_values()[:, block]) > 0:
        return {"title": f"{title} (log)".strip(), "type": "log", "minorloglabels": "none"}
    return {"title": (title + _get_scaling_suffix(prepared)).strip()}


def _build_panel_layout(
    panel_count: int, column_count: int, x_axis: dict[str, Any], y_axis: dict[str, Any]
) -> dict[str, Any]:
    row_count, layout = -(-panel_count // column_count), {}
    width, height = (1 + _HORIZONTAL_SPACING) / column_count, (1 + _VERTICAL_SPACING) / row_count
    for panel in range(1, panel_count + 1):
        row, column = divmod(panel - 1, column_count)
        left, top = column * width, 1 - row * height
        layout[f"xaxis{panel}"] = x_axis | {
            "domain": [left, min(left + width - _HORIZONTAL_SPACING, 1)],
            "anchor": f"y{panel}",
            "matches": "x" if panel > 1 else None,
            "showticklabels": panel + column_count > panel_count,
        }
        layout[f"yaxis{panel}"] = y_axis | {
            "domain": [max(top - height + _VERTICAL_SPACING, 0), top],
            "anchor": f"x{panel}",
            "matches": "y" if panel > 1 else None,
            "showticklabels": column == 0,
            "title": y_axis["title"] if (row, column) == ((row_count - 1) // 2, 0) else None,
        }
    return layout
