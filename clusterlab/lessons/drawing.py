"""Builders for a lesson's static axes and for the layers that change between frames."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go
from numpy.typing import ArrayLike

from clusterlab.figures.scatter import add_centers
from clusterlab.figures.style import (
    ACCENT,
    COLORS,
    GRAY,
    HIGHLIGHT,
    NEUTRAL_COLOR,
    create_figure,
    escape_text,
    to_rgba,
)
from clusterlab.lessons.scenes import Layer
from clusterlab.runtime.array_types import FloatArray, IntArray

_COLORSCALE = [[index / len(COLORS), color] for index, color in enumerate((GRAY, *COLORS))]
_ANGLES = np.linspace(0, 2 * np.pi, 73)
UNIT_CIRCLE = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])


def get_cluster_color(label: int) -> str:
    return COLORS[label % len(COLORS)] if label >= 0 else GRAY


def build_axes(
    extent: FloatArray, titles: Sequence[str] = ("", ""), equal_aspect: bool = True
) -> go.Figure:
    """Build empty axes with fixed ranges that contain the points `extent`."""
    low, high = extent.min(axis=0), extent.max(axis=0)
    spans = np.full(2, (high - low).max()) if equal_aspect else high - low
    padding = 0.07 * np.where(spans > 1e-9 * np.abs(high), spans, 10.0)
    x, y = (
        {"range": [start, end], "title": {"text": escape_text(title, 50)}, "nticks": 7}
        for start, end, title in zip(low - padding, high + padding, titles, strict=True)
    )
    return create_figure(xaxis=x, yaxis=y | ({"scaleanchor": "x"} if equal_aspect else {}))


def build_curve_axes(x_title: str, y_title: str, xs: ArrayLike, ys: ArrayLike) -> go.Figure:
    """Build empty axes that contain `xs` and `ys`, with integer x ticks."""
    figure = build_axes(
        np.column_stack([xs, ys]).astype(float), (x_title, y_title), equal_aspect=False
    )
    return figure.update_xaxes(dtick=max(1, int(np.ptp(np.asarray(xs)) // 6)))


def build_markers(points: FloatArray, labels: IntArray | None = None, **marker: Any) -> Layer:
    """Build markers colored by `labels`; gray for a negative label or if `labels` is None."""
    size = float(np.interp(len(points), [10, 100, 400], [15, 11, 8]))
    color: dict[str, Any] = {"color": GRAY}
    if labels is not None:
        codes = np.where(labels < 0, 0, labels % len(COLORS) + 1)
        color = {"color": codes, "colorscale": _COLORSCALE, "cmin": 0, "cmax": len(COLORS)}
    return _build_base_layer(points) | {
        "mode": "markers",
        "marker": {"size": size} | color | marker,
    }


def build_rings(points: FloatArray, color: str = HIGHLIGHT, size: float = 24) -> Layer:
    """Build open circles that highlight `points`."""
    return build_markers(points, symbol="circle-open", color=color, size=size, line={"width": 3})


def build_text_labels(points: FloatArray, texts: Sequence[str], **font: Any) -> Layer:
    return _build_base_layer(points) | {
        "mode": "text",
        "text": list(texts),
        "textfont": {"size": 14} | font,
    }


def build_line(
    path: FloatArray, color: str = NEUTRAL_COLOR, width: float = 2.5, dash: str = "solid"
) -> Layer:
    return _build_base_layer(path) | {
        "mode": "lines",
        "line": {"color": color, "width": width, "dash": dash},
    }


def build_segments(
    starts: FloatArray, ends: FloatArray, color: str = NEUTRAL_COLOR, width: float = 1.5
) -> Layer:
    """Build line segments from `starts` to `ends`, which are broadcast together."""
    starts, ends = np.broadcast_arrays(starts, ends)
    path = np.stack([starts, ends, np.full(ends.shape, np.nan)], axis=1)
    return build_line(path.reshape(-1, 2), color, width)


def build_polygon(
    outline: FloatArray, color: str, opacity: float = 0.13, width: float = 1
) -> Layer:
    closed_line = build_line(np.vstack([outline, outline[:1]]), color, width)
    return closed_line | {"fill": "toself", "fillcolor": to_rgba(color, opacity)}


def build_disc(center: FloatArray, radius: float, color: str = HIGHLIGHT) -> Layer:
    return build_polygon(center + radius * UNIT_CIRCLE, color, width=2)


def build_curve(
    xs: ArrayLike, ys: ArrayLike, *, color: str = ACCENT, name: str | None = None
) -> Layer:
    style = {"mode": "lines+markers", "marker": {"size": 8}, "name": name, "showlegend": bool(name)}
    return build_line(np.column_stack([xs, ys]), color) | style


def build_partial_curve(xs: ArrayLike, ys: ArrayLike, last_index: int) -> list[Layer]:
    """Build the curve up to and including `last_index`, and highlight that point."""
    path = np.column_stack([xs, ys])[: last_index + 1]
    return [build_curve(*path.T), build_rings(path[-1:], size=18)]


def build_voronoi_regions(centers: FloatArray, points: FloatArray) -> list[Layer]:
    """Build the Voronoi cell of each of `centers`, extending well beyond `points`."""
    from scipy.spatial import Voronoi

    all_points = np.vstack([centers, points])
    origin, scale = all_points.mean(axis=0), 20 * (np.ptp(all_points, axis=0).max() or 1.0)
    # Four distant dummy sites bound the outer cells outside the viewport.
    diagram = Voronoi(np.vstack([(centers - origin) / scale, UNIT_CIRCLE[:-1:18]]))
    return [
        build_polygon(
            origin + scale * diagram.vertices[diagram.regions[region_index]],
            get_cluster_color(label),
            0.1,
        )
        for label, region_index in enumerate(diagram.point_region[: len(centers)])
    ]


def build_center_markers(centers: FloatArray) -> Layer:
    layer = capture_layers(add_centers, centers)[0]
    return layer | {
        "marker": layer["marker"] | {"size": 25},
        "textfont": {"size": 15, "color": "#222"},
    }


def build_kmeans_layers(points: FloatArray, centers: FloatArray, labels: IntArray) -> list[Layer]:
    """Build the Voronoi cells, points and centers of a k-means result."""
    return [
        *build_voronoi_regions(centers, points),
        build_markers(points, labels),
        build_center_markers(centers),
    ]


def capture_layers(add_traces: Callable[..., None], *arguments: Any) -> list[Layer]:
    """Return the traces that `add_traces(figure, *arguments)` adds, as layers."""
    figure = go.Figure(layout={"template": {}})
    add_traces(figure, *arguments)
    return [trace.to_plotly_json() for trace in figure.data]


def _build_base_layer(points: FloatArray) -> Layer:
    return {"x": points[:, 0], "y": points[:, 1], "hoverinfo": "skip", "showlegend": False}
