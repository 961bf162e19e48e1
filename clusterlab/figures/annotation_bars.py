"""Build the annotation bars beside a heat map: the cluster and descriptive columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from textwrap import wrap

import numpy as np
import pandas as pd
from plotly.colors import (
    convert_colors_to_same_type,
    convert_to_RGB_255,
    label_rgb,
    qualitative,
    sample_colorscale,
)

from clusterlab.analysis import Analysis
from clusterlab.explanation.traits import format_number, get_descriptive_columns
from clusterlab.figures.cluster_plot import build_legend, merge_uncolored_clusters
from clusterlab.figures.style import GRAY, escape_text, escape_texts
from clusterlab.runtime.array_types import IntArray
from clusterlab.runtime.formatting import format_value
from clusterlab.tables import Kind, Table

MAX_BARS = 6
_DEFAULT_BAR_COUNT, _MAX_LEVELS, _BIN_COUNT, _MAX_LABEL_LENGTH = 3, 24, 5, 26
_MISSING_COLOR = "#FFFFFF"
_LEVEL_COLORS = (
    *(*qualitative.Bold, *qualitative.Pastel, *qualitative.Antique, *qualitative.Set2),
    *(*qualitative.Safe, *qualitative.Prism, *qualitative.Vivid, *qualitative.Set3),
    *(*qualitative.Dark2, *qualitative.Set1, *qualitative.Pastel1, *qualitative.Pastel2),
)
_CHANNEL_WEIGHTS = np.array([3, 4, 2])
"""Weights of squared red, green and blue differences that approximate a perceived difference."""
_SEQUENTIAL_SCALES = ("Greens", "Purples", "Greys", "Oranges", "Blues", "RdPu")


@dataclass(frozen=True, eq=False)
class AnnotationBar:
    title: str
    values: list[object]
    """The value of each plotted row."""
    colors: list[str]
    """The color of each plotted row."""
    legend_labels: dict[str, str]
    """Escaped legend labels by color."""


def select_default_bars(analysis: Analysis) -> list[str]:
    """Return the first descriptive columns with at most `_MAX_LEVELS` levels."""
    names, get_column = get_descriptive_columns(analysis.prepared), analysis.table.column
    return [name for name in names if 0 < len(get_column(name).levels) <= _MAX_LEVELS][
        :_DEFAULT_BAR_COUNT
    ]


def build_annotation_bars(
    analysis: Analysis, rows: IntArray, names: Sequence[str]
) -> list[AnnotationBar]:
    """Build the bar of the clusters, then one for each of `names`. No two bars share a color."""
    table, table_rows = analysis.table, analysis.prepared.rows[rows]
    cluster_bar, bars = _build_cluster_bar(analysis, rows), {}
    used_colors = [_MISSING_COLOR, GRAY, *cluster_bar.legend_labels]
    # Numbers come first, because their shades are fixed.
    for index, name in enumerate(sorted(names, key=lambda name: _has_levels(table, name))):
        colorscale = _SEQUENTIAL_SCALES[index]
        bars[name] = _build_column_bar(table, name, table_rows, used_colors, colorscale)
        used_colors += bars[name].legend_labels
    return [cluster_bar, *(bars[name] for name in names)]


def _wrap_label(text: str, max_lines: int | None = None) -> str:
    lines = wrap(text, _MAX_LABEL_LENGTH, max_lines=max_lines, placeholder="…")
    return "<br>".join(escape_texts(lines))


def _has_levels(table: Table, name: str) -> bool:
    return table.column(name).kind == Kind.CATEGORY or table.numbers(name) is None


def _select_distinct_colors(count: int, used_colors: list[str]) -> list[str]:
    """Select `count` colors, each as far as possible from `used_colors` and those before it."""
    palette, used = (
        np.array(convert_colors_to_same_type(list(colors), "tuple")[0])
        for colors in (_LEVEL_COLORS, used_colors)
    )
    # With the blends of adjacent colors there are enough for `MAX_BARS` full bars.
    candidates = np.vstack([palette, (palette[1:] + palette[:-1]) / 2])
    distances = ((candidates[:, None] - used) ** 2 @ _CHANNEL_WEIGHTS).min(axis=1)
    colors = []
    for _ in range(count):
        index = distances.argmax()
        colors.append(label_rgb(convert_to_RGB_255(candidates[index])))
        distances = np.minimum(distances, (candidates - candidates[index]) ** 2 @ _CHANNEL_WEIGHTS)
    return colors


def _build_cluster_bar(analysis: Analysis, rows: IntArray) -> AnnotationBar:
    legend, clusters = build_legend(analysis), analysis.partition.labels[rows]
    legend_labels: dict[str, str] = {}
    for cluster in np.unique(merge_uncolored_clusters(clusters)).tolist():
        color, name = legend.get_color(cluster), legend.format_name(0)
        if cluster:
            name = _wrap_label(f"{cluster} · {legend.names[cluster - 1]}")
        # If the palette is exhausted, clusters share a color and only spacing separates them.
        legend_labels[color] = (
            f"{legend_labels[color].partition(' ·')[0]}, {cluster}"
            if color in legend_labels
            else name
        )
    colors = [*map(legend.get_color, merge_uncolored_clusters(clusters).tolist())]
    return AnnotationBar("Cluster", clusters.tolist(), colors, legend_labels)


def _build_column_bar(
    table: Table, name: str, table_rows: IntArray, used_colors: list[str], colorscale: str
) -> AnnotationBar:
    """Build the bar for column `name`: levels avoid `used_colors`, numbers follow `colorscale`."""
    cells, numbers = table.frame[table.column(name).name].iloc[table_rows], table.numbers(name)
    if numbers is None or _has_levels(table, name):
        codes, legend_labels = _encode_levels(cells, used_colors)
    else:
        codes, legend_labels = _bin_numbers(cells, numbers[table_rows], colorscale)
    colors = np.array([*legend_labels, _MISSING_COLOR])[codes].tolist()
    return AnnotationBar(
        name,
        cells.tolist(),
        colors,
        legend_labels | ({_MISSING_COLOR: "(blank)"} if -1 in codes else {}),
    )


def _encode_levels(cells: pd.Series, used_colors: list[str]) -> tuple[IntArray, dict[str, str]]:
    codes, levels = cells.factorize(sort=True)
    sizes = np.bincount(codes[codes >= 0])
    frequent_codes = np.sort(np.argsort(-sizes, kind="stable")[:_MAX_LEVELS])
    names = [_wrap_label(format_value(level), max_lines=3) for level in levels[frequent_codes]]
    legend_labels = dict(zip(_select_distinct_colors(len(names), used_colors), names, strict=True))
    recoded = np.full(len(levels) + 1, len(frequent_codes))
    recoded[frequent_codes], recoded[-1] = np.arange(len(frequent_codes)), -1
    other_label = (
        {GRAY: f"{len(levels) - len(frequent_codes):,} others"}
        if len(frequent_codes) < len(levels)
        else {}
    )
    return recoded[codes], legend_labels | other_label


def _bin_numbers(
    cells: pd.Series, numbers: np.ndarray, colorscale: str
) -> tuple[IntArray, dict[str, str]]:
    """Return bin codes and legend labels: one bin per value if few, otherwise quintiles."""
    is_present = ~np.isnan(numbers)
    upper_edges = np.unique(numbers[is_present])
    if len(upper_edges) > 2 * _BIN_COUNT:
        probabilities = np.arange(1, _BIN_COUNT + 1) / _BIN_COUNT
        upper_edges = np.unique(
            np.quantile(numbers[is_present], probabilities, method="inverted_cdf")
        )
    codes = np.where(is_present, np.searchsorted(upper_edges, numbers), -1)
    legend_labels = {}
    for bin_index, color in enumerate(
        sample_colorscale(colorscale, np.linspace(0.2, 0.9, len(upper_edges)))
    ):
        bounds = cells[codes == bin_index].agg(["min", "max"])
        bound_texts = (
            format_number(value) if isinstance(value, float) and value % 1 else format_value(value)
            for value in bounds
        )
        legend_labels[color] = escape_text(
            " to ".join(dict.fromkeys(bound_texts)), _MAX_LABEL_LENGTH
        )
    return codes, legend_labels
