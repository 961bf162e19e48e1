"""Build scatter plots colored by cluster, and their overlays."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go

from clusterlab.figures.data_tables import attach_legend
from clusterlab.figures.style import (
    GRID_COLOR,
    NEUTRAL_COLOR,
    TRANSPARENT,
    Legend,
    create_figure,
    escape_text,
    escape_texts,
    to_rgba,
)
from clusterlab.runtime.array_types import FloatArray, IntArray

_MAX_SVG_POINTS = 1200
"""Larger plots use WebGL, for which browsers allow only a few contexts."""
_MAX_ARROWS = 6
_LABEL_HEIGHT = 0.16
"""The approximate label height, as a fraction of the longest arrow."""
_LABEL_STYLE = {
    "showarrow": False,
    "font": {"size": 11, "color": "#222"},
    "bgcolor": "rgba(245,245,245,0.85)",
    "borderpad": 0,
}
_MAX_HORIZONTAL_LEGEND_ENTRIES = 16


def plot_scatter(
    points: FloatArray,
    clusters: IntArray,
    legend: Legend | None = None,
    *,
    titles: Sequence[str] = ("", "", ""),
    names: Sequence[str] | None = None,
    row_numbers: IntArray | None = None,
    strength: FloatArray | None = None,
    equal_aspect: bool = False,
    is_projected: bool = False,
) -> go.Figure:
    """Plot all `points`, of shape (rows, 2 or 3). Use `sampling.sample_plot_rows` to limit them.

    The hover text shows `names`, or else the row number. `row_numbers` (default 1, 2, ...) are each
    point's "customdata". `strength`, in [0, 1], sets the opacity. `equal_aspect` gives the axes one
    scale. If `is_projected`, the hover text omits the coordinates.
    """
    legend = legend or Legend.from_cluster_count(int(clusters.max(initial=0)))
    is_3d, point_count = points.shape[1] == 3, len(points)
    trace_type = (
        "scatter3d" if is_3d else "scatter" if point_count <= _MAX_SVG_POINTS else "scattergl"
    )
    row_numbers = (np.arange(1, point_count + 1) if row_numbers is None else row_numbers).astype(
        np.int32
    )
    labels = None if names is None else np.array(escape_texts(names, 60), object)
    hover_values = "".join(
        f"<br>{escape_text(title, 40)}: %{{{axis}:,.6~r}}"
        for title, axis in zip(titles, "xyz"[: points.shape[1]], strict=False)
        if title and not is_projected
    )
    hover_template = ("Row %{customdata}" if labels is None else "%{text}") + hover_values
    marker_size = compute_marker_size(point_count) * (0.6 if is_3d else 1)
    downcast_points, opacities = _downcast_points(points), compute_opacities(clusters, strength)
    traces = []
    for cluster in np.unique(clusters).tolist():
        rows = np.flatnonzero(clusters == cluster)
        marker = {
            "color": legend.get_color(cluster),
            "symbol": legend.get_symbol(cluster),
            "size": marker_size,
        }
        traces.append(
            _to_coordinate_dict(downcast_points[rows])
            | {
                "type": trace_type,
                "mode": "markers",
                "name": legend.format_entry(cluster),
                "meta": {"group": cluster},
                "legendrank": cluster or len(legend.names) + 1,
                "marker": marker | _build_opacity_style(marker, opacities[rows], is_3d),
                "customdata": row_numbers[rows],
                "text": None if labels is None else labels[rows],
                "hovertemplate": f"{hover_template}<extra>{legend.format_name(cluster)}</extra>",
            }
        )
    figure = create_figure(
        traces, showlegend=True, **_build_axes_layout(titles, is_3d, equal_aspect)
    )
    figure.layout.legend.itemsizing = "constant"
    # Put the mode bar in the right margin, where it covers neither legend nor points.
    figure.layout.modebar.orientation, figure.layout.margin.r = "v", 36
    if len(traces) > _MAX_HORIZONTAL_LEGEND_ENTRIES:
        figure.layout.legend.update(orientation="v", x=1, yanchor="top")
    return attach_legend(figure, legend)


def plot_scatter_frame(
    points: FloatArray,
    clusters: IntArray,
    legend: Legend,
    *,
    titles: Sequence[str],
    equal_aspect: bool,
) -> go.Figure:
    """Plot the axes and legend of `plot_scatter`, transparent and without `points`.

    Each legend entry is an empty trace whose "meta" gives its "group".
    """
    groups = np.unique(clusters)
    empty_points = np.full((len(groups), 2), np.nan)
    figure = plot_scatter(empty_points, groups, legend, titles=titles, equal_aspect=equal_aspect)
    figure.update_traces(marker_size=compute_marker_size(len(points)))
    corners = np.array([np.fmin.reduce(points), np.fmax.reduce(points)])
    figure.add_trace(
        _to_coordinate_dict(corners)
        | {"mode": "markers", "marker": {"opacity": 0}, "hoverinfo": "skip", "showlegend": False}
    )
    figure.update_layout(
        paper_bgcolor=TRANSPARENT,
        plot_bgcolor=TRANSPARENT,
        modebar={"bgcolor": TRANSPARENT},
        xaxis={"gridcolor": GRID_COLOR, "zeroline": False},
        yaxis={"gridcolor": GRID_COLOR, "zeroline": False},
    )
    return figure


def compute_marker_size(point_count: int) -> float:
    return float(np.interp(np.log10(max(point_count, 1)), [1.5, 4, 5], [10, 3.5, 2]))


def compute_opacities(clusters: IntArray, strength: FloatArray | None) -> FloatArray:
    """Return each point's opacity: lower for noise, and for a low `strength`."""
    opacities = 0.8 if strength is None else (0.15 + 0.75 * strength).clip(0, 1)
    return np.where(clusters > 0, opacities, 0.55)


def add_centers(figure: go.Figure, centers: FloatArray, legend: Legend | None = None) -> None:
    """Add a numbered marker for cluster i + 1 at `centers[i]`."""
    legend = legend or Legend.from_cluster_count(len(centers))
    clusters = range(1, len(centers) + 1)
    is_3d = centers.shape[1] == 3
    # WebGL traces cover SVG traces, so the centers use the same trace type as the rows.
    trace_type = figure.data[0].type if figure.data else "scatter"
    outline = {"color": [legend.get_color(cluster) for cluster in clusters], "width": 3}
    figure.add_trace(
        _to_coordinate_dict(centers)
        | {
            "type": trace_type,
            "mode": "markers" if trace_type == "scattergl" else "markers+text",
            "marker": {"size": 9 if is_3d else 19, "color": "white", "line": outline},
            "text": [str(cluster) for cluster in clusters],
            "textposition": "middle center",
            "textfont": {"color": NEUTRAL_COLOR if is_3d else "#222", "size": 11},
            "hovertext": [f"Centre of {legend.format_name(cluster)}" for cluster in clusters],
            "hoverinfo": "text",
            "showlegend": False,
        }
    )
    if (
        trace_type == "scattergl"
    ):  # WebGL text is slow to start, and annotations lie over everything.
        font = {"color": "#222", "size": 11}
        figure.layout.annotations += tuple(
            {"x": x, "y": y, "text": str(cluster), "showarrow": False, "font": font}
            for cluster, (x, y) in zip(clusters, centers.tolist(), strict=True)
            if np.isfinite(x + y)
        )


def add_arrows(
    figure: go.Figure, directions: FloatArray, names: Sequence[str], max_length: float
) -> None:
    """Add labeled arrows for the longest `directions`, scaled to at most `max_length`."""
    lengths = np.hypot(*directions[:, :2].T)
    top_columns = np.argsort(-lengths, kind="stable")[:_MAX_ARROWS]
    tips = directions[:, :2] * max_length / (lengths.max() or 1.0)
    plotted_columns = [column for column in top_columns if lengths[column] > 0.2 * lengths.max()]
    arrow_style = {
        "ax": 0,
        "ay": 0,
        "axref": "x",
        "ayref": "y",
        "arrowhead": 2,
        "arrowcolor": NEUTRAL_COLOR,
    }
    arrow_style |= {"text": "", "arrowwidth": 1.2}
    annotations = []
    for side in "left", "right":
        side_columns = [
            column for column in plotted_columns if (tips[column, 0] >= 0) == (side == "left")
        ]
        for column, height in zip(
            side_columns,
            _spread_label_positions(tips[side_columns, 1], _LABEL_HEIGHT * max_length).tolist(),
            strict=True,
        ):
            x, y = tips[column].tolist()
            label = _LABEL_STYLE | {"text": escape_text(names[column], 24), "xanchor": side}
            annotations += [{"x": x, "y": y} | arrow_style, {"x": x, "y": height} | label]
    figure.layout.annotations += tuple(annotations)


def _spread_label_positions(heights: FloatArray, min_spacing: float) -> FloatArray:
    """Shift `heights` until they are `min_spacing` apart, preserving their order."""
    order, offsets = np.argsort(heights, kind="stable"), min_spacing * np.arange(len(heights))
    residuals = heights[order] - offsets
    raised, lowered = np.maximum.accumulate(residuals), np.minimum.accumulate(residuals[::-1])[::-1]
    return ((raised + lowered) / 2 + offsets)[np.argsort(order)]


def add_ellipses(
    figure: go.Figure, means: FloatArray, covariances: FloatArray, legend: Legend | None = None
) -> None:
    """Add each Gaussian's 95% ellipse from `means` (k, 2) and `covariances` (k, 2, 2)."""
    legend = legend or Legend.from_cluster_count(len(means))
    angles = np.linspace(0, 2 * np.pi, 61)
    circle = np.sqrt(-2 * np.log(0.05)) * np.column_stack([np.cos(angles), np.sin(angles)])
    variances, axes = np.linalg.eigh(covariances)
    outlines = means[:, None] + (circle * np.sqrt(variances.clip(0))[:, None]) @ axes.mT
    figure.add_traces(
        [
            _to_coordinate_dict(outline) | _build_line_style(legend.get_color(cluster), 1.5)
            for cluster, outline in enumerate(outlines, 1)
        ]
    )


def add_edges(figure: go.Figure, points: FloatArray, pairs: IntArray) -> None:
    """Draw a line beneath the points for each of `pairs`, of shape (edges, 2)."""
    path = np.full((len(pairs), 3, points.shape[1]), np.nan)
    path[:, :2] = points[pairs]
    line = _to_coordinate_dict(_downcast_points(path.reshape(-1, points.shape[1])))
    figure.add_trace(
        line | _build_line_style(to_rgba(NEUTRAL_COLOR, 0.35), 0.7) | {"type": figure.data[0].type}
    )
    figure.data = figure.data[-1:] + figure.data[:-1]


def _build_line_style(color: str, width: float) -> dict[str, Any]:
    style = {"color": color, "width": width}
    return {"mode": "lines", "line": style, "hoverinfo": "skip", "showlegend": False}


def _to_coordinate_dict(points: np.ndarray) -> dict[str, Any]:
    return dict(zip("xyz", points.T, strict=False))


def _downcast_points(points: FloatArray) -> np.ndarray:
    """Cast `points` to float32 to halve the payload, unless that would visibly move a point."""
    low, high = np.fmin.reduce(points, initial=np.inf), np.fmax.reduce(points, initial=-np.inf)
    magnitude = np.maximum(np.abs(low), np.abs(high))
    is_safe = (magnitude < 1e30) & (high - low > 1e-30) & (magnitude < 1e3 * (high - low))
    return points.astype(np.float32) if is_safe.all() else points


def _build_opacity_style(
    marker: dict[str, Any], opacities: FloatArray, is_3d: bool
) -> dict[str, Any]:
    if (opacities == opacities[0]).all():
        return {"opacity": float(opacities[0])}
    opacity = opacities.astype(np.float32)
    if not is_3d:
        return {"opacity": opacity}
    # A 3D trace has a single opacity, so blend the color toward gray instead.
    colorscale = [(0, "#E8E8E8"), (1, marker["color"])]
    return {"color": opacity, "colorscale": colorscale, "cmin": 0, "cmax": 0.9}


def _build_axes_layout(titles: Sequence[str], is_3d: bool, equal_aspect: bool) -> dict[str, Any]:
    axes: dict[str, Any] = {
        f"{axis}axis": {"title": {"text": escape_text(title, 24 if is_3d else 60)}}
        for axis, title in zip("xyz" if is_3d else "xy", titles, strict=False)
    }
    if is_3d:
        camera = {"eye": {"x": 1.6, "y": 1.6, "z": 0.9}}
        return {
            "scene": axes | {"aspectmode": "data" if equal_aspect else "cube", "camera": camera}
        }
    if equal_aspect:
        axes.setdefault("yaxis", {})["scaleanchor"] = "x"
    return axes
