"""Plot scores against k, sorted distances, eigenvalues and per-row values by cluster."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from numpy.typing import ArrayLike

from clusterlab.explanation.traits import format_number
from clusterlab.figures.data_tables import attach_data_table
from clusterlab.figures.style import (
    ACCENT,
    HIGHLIGHT,
    NEUTRAL_COLOR,
    Legend,
    build_horizontal_line,
    build_labeled_axis,
    create_figure,
    escape_text,
    to_rgba,
)
from clusterlab.runtime.array_types import FloatArray, IntArray
from clusterlab.runtime.indices import sample_evenly_spaced_indices

_MAX_TICK_LABELS = 24
_MAX_CURVE_POINTS = 600
"""Downsampling a sorted curve to this many points makes no visible difference."""


@dataclass(frozen=True)
class Curve:
    title: str
    ks: ArrayLike
    values: ArrayLike
    best: int | None = None
    best_label: str = "best"
    """The label of the point at `best`, such as "knee"."""


def plot_curves_by_k(curves: Sequence[Curve], current_k: int | None = None) -> go.Figure:
    """Plot one panel per curve, marking its best k and `current_k`. The x value is k."""
    column_count = 1 if len(curves) <= 3 else 2
    row_count = -(-len(curves) // column_count)
    traces, annotations, shapes, axes = [], [], [], {}
    for panel, curve in enumerate(curves):
        x, y = (f"{axis}{panel + 1 if panel else ''}" for axis in "xy")
        ks, values = np.asarray(curve.ks).tolist(), np.asarray(curve.values, float).tolist()
        traces.append(_build_selectable_trace(ks, values, curve.best) | {"xaxis": x, "yaxis": y})
        best_suffix = f" · {curve.best_label} at {curve.best}" if curve.best else ""
        corner = {"xref": f"{x} domain", "yref": f"{y} domain", "x": 0, "y": 1, "showarrow": False}
        annotations.append(
            corner
            | {
                "text": escape_text(curve.title) + best_suffix,
                "xanchor": "left",
                "yanchor": "bottom",
            }
        )
        if current_k:
            band = _build_current_k_band(current_k, _is_below_midrange(current_k, ks, values))
            shapes.append(band | {"xref": x, "yref": f"{y} domain"})
        is_bottom_row = panel >= len(curves) - column_count
        axes[x.replace("x", "xaxis")] = {
            "title": {"text": "Number of clusters (k)" if is_bottom_row else ""},
            "dtick": max(1, round(max(*ks, current_k or 0) * column_count / 16)),
            "fixedrange": True,
        }
        axes[y.replace("y", "yaxis")] = {"fixedrange": True, "nticks": 5}
    grid = {"rows": row_count, "columns": column_count, "pattern": "independent", "xgap": 0.2}
    grid["ygap"] = 0.5 if row_count > 2 else 0.32
    if len(curves) > 1:
        axes["grid"] = grid
    figure = create_figure(traces, annotations=annotations, shapes=shapes, showlegend=False, **axes)
    return attach_data_table(figure, partial(_tabulate_curves, curves))


def _tabulate_curves(curves: Sequence[Curve]) -> pd.DataFrame:
    columns = [pd.Series(curve.values, curve.ks, name=curve.title) for curve in curves]
    return pd.concat(columns, axis=1).sort_index().reset_index(names="k")


def plot_k_distances(
    distances: FloatArray, radius: float, neighbor_count: int, unit: str = ""
) -> go.Figure:
    """Plot the sorted distances to neighbor `neighbor_count`, with a line at `radius`."""
    fractions, values = _downsample_curve(np.sort(distances))
    unit = f" {unit}" if unit else ""
    trace = {
        "x": fractions,
        "y": values,
        "mode": "lines+markers",
        "line": {"color": ACCENT},
        "marker": {"size": 3},
        "hovertemplate": f"%{{x:.0%}} of rows are core rows at %{{y:,.3~r}}{unit}<extra></extra>",
    }
    return create_figure(
        [trace],
        xaxis={
            "title": {"text": "Rows, from the most crowded to the loneliest"},
            "tickformat": ".0%",
        },
        yaxis={
            "title": {"text": f"Radius that holds {neighbor_count} rows"},
            "ticksuffix": unit,
            "tickformat": ",~r",
        },
        shapes=[build_horizontal_line(radius, f"radius {format_number(radius)}{unit}")],
    )


def plot_eigenvalues(
    eigenvalues: FloatArray, gap_after: int | None = None, current_k: int | None = None
) -> go.Figure:
    """Plot the smallest Laplacian `eigenvalues`; k values near zero suggest k clusters."""
    ks = np.arange(1, len(eigenvalues) + 1)
    figure = plot_curves_by_k([Curve("Eigenvalue", ks, eigenvalues, gap_after, "gap")], current_k)
    figure.layout.xaxis.title.text = "Eigenvalues, smallest first"
    return figure


def plot_sorted_by_cluster(
    values: FloatArray,
    clusters: IntArray,
    title: str,
    legend: Legend | None = None,
    reference_line: tuple[float, str] | None = None,
    marked_indices: IntArray | None = None,
) -> go.Figure:
    """Plot `values` as horizontal bars, descending within each cluster, as in a silhouette plot.

    `reference_line` is the value and label of an optional vertical line. The values at
    `marked_indices` get a dot.
    """
    legend = legend or Legend.from_cluster_count(int(clusters.max(initial=0)))
    is_plotted = (clusters > 0) & np.isfinite(values)
    order = np.lexsort((-values[is_plotted], clusters[is_plotted]))
    cluster_numbers, starts = np.unique(clusters[is_plotted][order], return_index=True)
    value_groups = np.split(values[is_plotted][order], starts[1:])
    traces, tick_positions, offset = [], [], 0.0
    bar_positions: list[float] = []
    for cluster, cluster_values in zip(cluster_numbers.tolist(), value_groups, strict=False):
        _, heights = _downsample_curve(
            cluster_values, max(20, _MAX_CURVE_POINTS // len(cluster_numbers))
        )
        width = max(len(cluster_values), 0.035 * len(order))
        traces.append(
            {
                "x": np.append(heights, heights[-1]),
                "y": np.linspace(offset, offset + width, len(heights) + 1),
                "mode": "lines",
                "fill": "tozerox",
                "fillcolor": to_rgba(legend.get_color(cluster), 0.8),
                "line": {"color": legend.get_color(cluster), "width": 0.5, "shape": "vh"},
                "hovertemplate": f"%{{x:.2f}}<extra>{legend.format_name(cluster)}: "
                f"mean {cluster_values.mean():z.2f}</extra>",
            }
        )
        tick_positions.append(offset + width / 2)
        bar_positions.extend(
            offset + width * (np.arange(len(cluster_values)) + 0.5) / len(cluster_values)
        )
        offset += width + 0.015 * len(order)
    if marked_indices is not None:
        marks = np.flatnonzero(np.isin(np.flatnonzero(is_plotted)[order], marked_indices))
        marks = marks[sample_evenly_spaced_indices(len(marks), _MAX_CURVE_POINTS)]
        traces.append(
            {"x": values[is_plotted][order][marks], "y": np.array(bar_positions)[marks]}
            | {"mode": "markers", "hoverinfo": "skip"}
            | {"marker": {"color": HIGHLIGHT, "size": 9 if len(marks) < 10 else 4}}
        )
    names = [
        f"{cluster} · {escape_text(legend.names[cluster - 1], 26)}"
        for cluster in cluster_numbers.tolist()
    ]
    step = 1 + len(names) // _MAX_TICK_LABELS
    ticks = build_labeled_axis(names[::step]) | {
        "tickvals": tick_positions[::step],
        "ticklabelstandoff": 4,
    }
    figure = create_figure(
        traces,
        xaxis={
            "title": {"text": title},
            "autorangeoptions": {"include": reference_line and 1.08 * reference_line[0]},
        },
        yaxis=ticks | {"autorange": "reversed"},
        shapes=[_build_vertical_line(*reference_line)] if reference_line else [],
        showlegend=False,
    )
    sorted_clusters, columns = clusters[is_plotted][order], {title: values[is_plotted][order]}
    return attach_data_table(figure, lambda: legend.tabulate(sorted_clusters).assign(**columns))


def _build_vertical_line(x: float, label: str) -> dict[str, Any]:
    coordinates = {"xref": "x", "x0": x, "x1": x, "yref": "paper", "y0": 0, "y1": 1}
    label_style = {"text": label, "textposition": "end", "textangle": 0, "yanchor": "bottom"}
    return (
        build_horizontal_line(x, label)
        | coordinates
        | {"label": label_style | {"xanchor": "center"}}
    )


def _is_below_midrange(k: int, ks: list[int], values: list[float]) -> bool:
    value_by_k = {
        candidate_k: value
        for candidate_k, value in zip(ks, values, strict=True)
        if np.isfinite(value)
    }
    return k in value_by_k and 2 * value_by_k[k] < min(value_by_k.values()) + max(
        value_by_k.values()
    )


def _build_current_k_band(k: int, is_low: bool) -> dict[str, Any]:
    """Build the band that highlights `k`, with its label at the top if `is_low`."""
    position = "top center" if is_low else "bottom center"
    return {"type": "rect", "x0": k - 0.3, "x1": k + 0.3, "y0": 0, "y1": 1, "layer": "below"} | {
        "fillcolor": to_rgba(NEUTRAL_COLOR, 0.16),
        "line": {"width": 0},
        "label": {"text": "now", "textposition": position, "font": {"size": 11}},
    }


def _build_selectable_trace(
    ks: list[int], values: list[float], best_k: int | None
) -> dict[str, Any]:
    marker = {
        "size": [14 if k == best_k else 8 for k in ks],
        "color": [HIGHLIGHT if k == best_k else ACCENT for k in ks],
        "opacity": 1,
    }
    return {
        "x": ks,
        "y": values,
        "mode": "lines+markers",
        "line": {"color": ACCENT},
        "marker": marker,
        "unselected": {"marker": {"opacity": 1}},
        "hovertemplate": "k = %{x}: %{y:,.4~r}<extra></extra>",
    }


def _downsample_curve(
    values: FloatArray, max_points: int = _MAX_CURVE_POINTS
) -> tuple[FloatArray, FloatArray]:
    """Return cumulative fractions and evenly spaced `values`, including both endpoints."""
    indices = np.linspace(0, len(values) - 1, min(len(values), max_points)).round().astype(int)
    return (indices + 1) / len(values), values[indices]
