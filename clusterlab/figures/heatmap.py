"""Plot the clustered heat map, with dendrograms, cluster spacing and annotation bars.

Labels use plotly's category axes, which hide overlapping labels at any size and zoom. A trace on
such an axis would add its coordinates as categories, so the dendrograms are drawn as shapes.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from clusterlab.analysis import Analysis
from clusterlab.explanation.traits import format_number
from clusterlab.figures.annotation_bars import (
    MAX_BARS,
    AnnotationBar,
    build_annotation_bars,
    select_default_bars,
)
from clusterlab.figures.cluster_plot import build_legend, get_row_names, merge_uncolored_clusters
from clusterlab.figures.data_tables import attach_data_table, build_labeled_frame
from clusterlab.figures.dendrogram import compute_tree_segments
from clusterlab.figures.heatmap_order import (
    COLUMN_CRITERIA,
    HeatmapCells,
    RowOrder,
    compute_ordered_cells,
    compute_row_order,
    get_numeric_columns,
)
from clusterlab.figures.row_links import link_rows
from clusterlab.figures.style import NEUTRAL_COLOR, create_figure, escape_text, escape_texts
from clusterlab.methods.hierarchy import compute_leaf_spans
from clusterlab.runtime.array_types import FloatArray, IntArray
from clusterlab.runtime.errors import ClusterlabError
from clusterlab.runtime.formatting import format_count, format_value
from clusterlab.tables import Role

DEFAULT_COLUMN_COUNT = 50
_DIVERGING_COLORSCALE = (
    (0, "#053061"),
    (0.2, "#3A8AC0"),
    (0.5, "#F7F7F7"),
    (0.8, "#D6604D"),
    (1, "#67001F"),
)
_FONT_SIZE, _ROW_HEIGHT, _LEGEND_ROW_HEIGHT, _MAX_LABEL_LENGTH = 10, 12.5, 22, 28
_MAX_LABELED_ROWS, _MAX_BLOCKS = 120, 40
_TREE_WIDTH, _BAR_WIDTH, _TREE_PIXELS = 0.11, 0.03, 70
_TOOLBAR_PIXELS, _COLORBAR_PIXELS = 24, 40


@dataclass(frozen=True, eq=False)
class Heatmap:
    """A clustered heat map, made by `heatmap`.

    Attributes
    ----------
    figure : plotly.graph_objects.Figure
        The plot.
    numbers : DataFrame
        The rows as drawn: name, annotation bars, then the coloured values.
    caption : str
        What is shown and how it was chosen, for a figure's legend.
    """

    figure: go.Figure
    numbers: pd.DataFrame
    caption: str


def heatmap(
    analysis: Analysis,
    columns: int = DEFAULT_COLUMN_COUNT,
    pick: str = "variance",
    bars: Sequence[str] | None = None,
    standardise: bool = True,
) -> Heatmap:
    """Draw the clustered heat map of an analysis by any method.

    Parameters
    ----------
    analysis : Analysis
        It must have clustered at least two columns of numbers.
    columns : int, default=50
        How many of them to show.
    pick : {"variance", "separation"}, default="variance"
        Show those that vary most, or those that separate the clusters best.
    bars : list of str, optional
        Up to six columns to show as annotation bars. By default, the first describing categories.
    standardise : bool, default=True
        Whether to colour by standard deviations from a column's mean, or by the values.

    Returns
    -------
    Heatmap
        Its plotly `figure`, its `numbers` and a `caption`.

    Examples
    --------
    >>> import clusterlab as cl
    >>> rows = {"a": [0.1, 0.2, 5.1, 5.3], "b": [1.1, 1.2, 1.3, 1.25], "c": [9.5, 9.1, 2.2, 2.4]}
    >>> drawn = heatmap(cl.analyze(pd.DataFrame(rows), "agglomerative", 2), columns=2)
    >>> drawn.numbers.columns.tolist()
    ['Row', 'Cluster', 'a', 'c']
    """
    bar_columns = (
        select_default_bars(analysis) if bars is None else [bars] if isinstance(bars, str) else bars
    )
    _validate_arguments(analysis, columns, pick, bar_columns)
    order = analysis.cache.get_or_compute("heat map rows", lambda: compute_row_order(analysis))
    cells = compute_ordered_cells(analysis, order.rows, pick, columns, standardise)
    table, table_rows = analysis.table, analysis.prepared.rows[order.rows]
    annotation_bars = build_annotation_bars(analysis, order.rows, bar_columns)
    names = get_row_names(analysis, order.rows)
    values = np.column_stack(
        [*(np.array(bar.values, object) for bar in annotation_bars), cells.values]
    )
    headers = [*(bar.title for bar in annotation_bars), *cells.names]
    numbers = build_labeled_frame(
        (*table.names(Role.NAME), "Row")[0], names, values, headers
    ).infer_objects()
    figure = attach_data_table(
        _build_figure(analysis, order, cells, annotation_bars, names), lambda: numbers
    )
    blocks = _generate_cluster_blocks(
        merge_uncolored_clusters(analysis.partition.labels[order.rows])
    )
    for trace, (row_slice, _) in zip(figure.data, blocks, strict=False):
        link_rows(figure, trace, table_rows[row_slice])
    return Heatmap(figure, numbers, _build_caption(analysis, order, cells, pick))


def _validate_arguments(analysis: Analysis, columns: int, pick: str, bars: Sequence[str]) -> None:
    if len(get_numeric_columns(analysis)) < 2:
        raise ClusterlabError("A heat map needs two or more clustered columns of numbers.")
    if not isinstance(columns, Integral) or columns < 2:
        raise ClusterlabError(f"columns cannot be {columns!r}. Give a whole number from 2.")
    if pick not in COLUMN_CRITERIA:
        raise ClusterlabError(f"pick cannot be {pick!r}. Use one of: {', '.join(COLUMN_CRITERIA)}.")
    if len(bars) > MAX_BARS:
        raise ClusterlabError(f"There is room for {MAX_BARS} bars, not {len(bars)}. Drop some.")


def _build_figure(
    analysis: Analysis,
    order: RowOrder,
    cells: HeatmapCells,
    bars: list[AnnotationBar],
    names: list[str],
) -> go.Figure:
    clusters, row_count = (
        merge_uncolored_clusters(analysis.partition.labels[order.rows]),
        len(names),
    )
    body_height = max(_ROW_HEIGHT * row_count, 300) if row_count <= _MAX_LABELED_ROWS else 560
    labels = [label for bar in bars for label in bar.legend_labels.values()]
    legend_row_count = 2 * len(bars) + sum(1 + 0.6 * label.count("<br>") for label in labels)
    body_height = max(body_height, _LEGEND_ROW_HEIGHT * legend_row_count)
    tree_height = _TOOLBAR_PIXELS if cells.tree is None else _TREE_PIXELS
    top, left = body_height / (body_height + tree_height), _TREE_WIDTH + _BAR_WIDTH * len(bars)
    blocks = list(_generate_cluster_blocks(clusters))
    unit = "standard deviations" if cells.is_standardized else ""
    traces = [
        y_geometry
        | {
            "type": "heatmap",
            "z": cells.values[row_slice].astype(np.float32),
            "coloraxis": "coloraxis",
        }
        | {"hovertemplate": f"%{{y}}<br>%{{x}}: %{{z:.3~r}} {unit}<extra></extra>"}
        | {"hoverongaps": False}
        for row_slice, y_geometry in blocks
    ]
    titles = [bar.title for bar in bars]
    footer_height = 30 + 6 * min(max(map(len, [*cells.names, *titles])), _MAX_LABEL_LENGTH)
    has_names = row_count <= _MAX_LABELED_ROWS or any(not name.startswith("Row ") for name in names)
    return create_figure(
        [*traces, *_generate_bar_traces(bars, blocks), *_generate_legend_traces(bars)],
        height=round(body_height + tree_height + footer_height + _COLORBAR_PIXELS),
        meta={"heatmap": True},
        margin={"l": 8, "r": 8, "t": 8, "b": 8},
        xaxis=_build_category_axis(cells.names) | {"domain": [left + 0.018, 1], "tickangle": -90},
        xaxis2=_build_category_axis(titles)
        | {"domain": [_TREE_WIDTH, left], "tickangle": -90, "fixedrange": True, "anchor": "y"},
        yaxis=_build_category_axis(names)
        | {"domain": [0, top], "side": "right", "range": [row_count - 0.5, -0.5]}
        | {"showticklabels": has_names},
        coloraxis=_build_color_axis(cells),
        shapes=[
            *_generate_row_tree_shapes(analysis, order, clusters),
            *_generate_column_tree_shapes(cells.tree, top + 0.004),
        ],
        legend={"xref": "container", "x": 1, "xanchor": "right", "y": top, "yanchor": "top"}
        | {"font": {"size": _FONT_SIZE}, "itemclick": False, "itemdoubleclick": False}
        | {"grouptitlefont": {"size": _FONT_SIZE + 1, "weight": "bold"}, "tracegroupgap": 6},
    )


def _generate_cluster_blocks(clusters: IntArray) -> Iterator[tuple[slice, dict[str, float]]]:
    """Yield each cluster's row slice and y geometry, compressed to leave space between blocks."""
    starts = np.flatnonzero(np.diff(clusters, prepend=-1)).tolist()
    starts = starts if len(starts) <= _MAX_BLOCKS else [0]
    max_gap = (
        len(clusters) / 130 if len(clusters) > _MAX_LABELED_ROWS else min(len(clusters) / 80, 0.5)
    )
    for start, stop in pairwise([*starts, len(clusters)]):
        gap = min(max_gap, 0.4 * (stop - start))
        step = 1 - gap / (stop - start)
        yield slice(start, stop), {"y0": start - 0.5 + (gap + step) / 2, "dy": step}


def _build_category_axis(names: Sequence[str]) -> dict[str, Any]:
    """Build an axis with unique keys aliased to `names`, which may repeat or look numeric."""
    aliases = {
        f"#{index}": name for index, name in enumerate(escape_texts(names, _MAX_LABEL_LENGTH))
    }
    return {
        "type": "category",
        "categoryarray": list(aliases),
        "labelalias": aliases,
        "range": [-0.5, len(names) - 0.5],
        "tickfont": {"size": _FONT_SIZE},
        "ticks": "",
        "ticklabelstandoff": 2,
        "showgrid": False,
        "showline": False,
    }


def _build_color_axis(cells: HeatmapCells) -> dict[str, Any]:
    """Build the color axis, saturating the most extreme 1% of values to preserve contrast."""
    present_values = cells.values[~np.isnan(cells.values)]
    low, high = (
        np.quantile(present_values, [0.005, 0.995]).tolist() if len(present_values) else (0.0, 1.0)
    )
    limit = 3.0 if cells.is_standardized else max(-low, high)
    is_signed = cells.is_standardized or low < 0 < high
    title = "z-score" if cells.is_standardized else "Log value" if cells.is_logged else "Value"
    low, high = (-limit, limit) if is_signed else (low, high)
    ticks = [low, (low + high) / 2, high]
    return {
        "colorscale": _DIVERGING_COLORSCALE if is_signed else "Viridis",
        "cmin": low,
        "cmax": high,
        "colorbar": {"orientation": "h", "thickness": 8, "outlinewidth": 0}
        | {"lenmode": "pixels", "len": 190, "xpad": 16, "ypad": 5}
        | {"x": 0, "xanchor": "left", "y": 1, "yanchor": "top", "yref": "container"}
        | {"tickvals": ticks, "ticktext": [format_number(tick, high - low) for tick in ticks]}
        | {"tickfont": {"size": _FONT_SIZE}, "tickangle": 0}
        | {"title": {"text": title, "side": "right", "font": {"size": _FONT_SIZE}}},
    }


def _generate_bar_traces(
    bars: list[AnnotationBar], blocks: list[tuple[slice, dict[str, float]]]
) -> Iterator[dict[str, Any]]:
    """Yield the traces of `bars`, which share one discrete scale with an integer per color."""
    colors, codes = np.unique([bar.colors for bar in bars], return_inverse=True)
    colorscale = [
        ((index + end) / len(colors), color) for index, color in enumerate(colors) for end in (0, 1)
    ]
    cells = pd.DataFrame([bar.values for bar in bars], dtype=object).fillna("(blank)")
    hover_texts = cells.map(lambda cell: escape_text(format_value(cell), 60)).to_numpy().T
    for row_slice, y_geometry in blocks:
        yield y_geometry | {
            "type": "heatmap",
            "xaxis": "x2",
            "z": codes.reshape(len(bars), -1).T[row_slice],
            "text": hover_texts[row_slice],
            "hovertemplate": "%{y}<br>%{x}: %{text}<extra></extra>",
            "colorscale": colorscale,
            "zmin": -0.5,
            "zmax": len(colors) - 0.5,
            "showscale": False,
        }


def _generate_legend_traces(bars: list[AnnotationBar]) -> Iterator[dict[str, Any]]:
    for index, bar in enumerate(bars):
        group = {
            "legendgroup": str(index),
            "legendgrouptitle": {"text": escape_text(bar.title, _MAX_LABEL_LENGTH)},
        }
        for color, name in bar.legend_labels.items():
            marker = {"color": color, "symbol": "square", "size": 11}
            point = {"x": [None], "y": [None], "mode": "markers", "hoverinfo": "skip"}
            yield group | point | {"name": name, "marker": marker, "showlegend": True}


def _generate_row_tree_shapes(
    analysis: Analysis, order: RowOrder, clusters: IntArray
) -> Iterator[dict[str, Any]]:
    """Yield the shapes of the row dendrograms, all on the same height scale."""
    max_height, start = max(tree[:, 2].max(initial=0) for tree in order.trees) or 1.0, 0
    for tree in order.trees:
        tree_clusters = clusters[start:][compute_leaf_spans(tree).start[: len(tree) + 1]]
        for color, segments in compute_tree_segments(
            tree, tree_clusters, build_legend(analysis)
        ).items():
            x = (_TREE_WIDTH - 0.003) * (1 - 0.98 * segments[..., 1] / max_height)
            yield _build_path_shape(x, start + segments[..., 0], color) | {
                "xref": "paper",
                "yref": "y",
            }
        start += len(tree) + 1


def _generate_column_tree_shapes(
    tree: FloatArray | None, bottom: float
) -> Iterator[dict[str, Any]]:
    if tree is None:
        return
    for segments in compute_tree_segments(tree).values():
        y = bottom + (0.998 - bottom) * segments[..., 1] / (tree[:, 2].max() or 1.0)
        yield _build_path_shape(segments[..., 0], y, NEUTRAL_COLOR) | {"xref": "x", "yref": "paper"}


def _build_path_shape(x: FloatArray, y: FloatArray, color: str) -> dict[str, Any]:
    """Build a path of line segments from `x` and `y`, each of shape (segments, 2)."""
    segments = np.stack([x, y], axis=2).reshape(-1, 4).tolist()
    path = "".join("M{:.4f},{:.4f}L{:.4f},{:.4f}".format(*segment) for segment in segments)
    return {"type": "path", "path": path, "line": {"color": color, "width": 1}}


def _build_caption(analysis: Analysis, order: RowOrder, cells: HeatmapCells, pick: str) -> str:
    column_count, row_count, sentences = (
        len(get_numeric_columns(analysis)),
        analysis.partition.row_count,
        [],
    )
    if len(cells.names) < column_count and cells.tree is None:
        sentences.append(f"{len(cells.names):,} of the {column_count:,} periods, evenly spaced.")
    elif len(cells.names) < column_count:
        criterion = "vary most" if pick == "variance" else "separate the clusters best"
        sentences.append(f"The {len(cells.names):,} of {column_count:,} columns that {criterion}.")
        if pick == "separation":
            sentences.append("Columns picked this way show blocks even in noise.")
    if len(order.rows) < row_count:
        sentences.append(f"A random sample of {len(order.rows):,} of the {row_count:,} rows.")
    quantity = "logarithms" if cells.is_logged else "values"
    if analysis.prepared.config.scale_rows != "none":
        quantity += " (after scaling each row)"
    unit = ", in standard deviations from the column's mean" if cells.is_standardized else ""
    sentences.append(f"Colours are the {quantity}{unit}.")
    if missing_count := np.isnan(cells.values).sum():
        sentences.append(f"Left blank: {format_count(missing_count, 'gap')}.")
    sentences.append(
        f"Rows follow the tree of the clustering ({order.rule})"
        if order.is_model_tree
        else f"Rows are ordered within each cluster ({order.rule})"
    )
    column_rule = (
        "are in time order" if cells.tree is None else "by their correlation (average linkage)"
    )
    return f"{' '.join(sentences)}, and columns {column_rule}."
