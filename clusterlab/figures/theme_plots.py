"""Figures for clusters of texts: names on the map, and the themes ranked by a rating."""

from textwrap import wrap

import numpy as np
import plotly.graph_objects as go

from clusterlab.explanation.outcomes import Outcome
from clusterlab.figures.style import NEUTRAL_COLOR, Legend, create_figure, escape_text, escape_texts
from clusterlab.runtime.array_types import FloatArray, IntArray
from clusterlab.runtime.indices import sample_evenly_spaced_indices

_NOMINAL_PLOT_SIZE = np.array([600, 390])
"""In pixels. The browser's true size is unknown when the labels are laid out."""
_FONT_SIZE, _CHARACTER_WIDTH, _LINE_HEIGHT, _LINE_LENGTH = 11, 5.8, 15, 18
_LABEL_OFFSETS = ((0, 0), (0, 16), (0, -16), (30, 0), (-30, 0), (0, 30), (0, -30))
_MAX_ANCHOR_CANDIDATES = 200
MAX_RANKED_THEMES = 40


def add_theme_labels(
    figure: go.Figure, points: FloatArray, clusters: IntArray, legend: Legend
) -> None:
    """Label each cluster with its name, largest first, or with its number if the name collides."""
    low, extent = points.min(axis=0), np.ptp(points, axis=0)
    scale = _NOMINAL_PLOT_SIZE / np.where(extent > 0, extent, 1)
    boxes, annotations = np.empty((0, 2, 2)), []
    for cluster in np.setdiff1d(clusters, [0]).tolist():
        anchor = _find_densest_point(points[clusters == cluster])
        lines = wrap(
            f"{cluster} {legend.names[cluster - 1]}", _LINE_LENGTH, max_lines=2, placeholder="…"
        )
        half_size = (
            np.array([_CHARACTER_WIDTH * max(map(len, lines)) + 6, _LINE_HEIGHT * len(lines)]) / 2
        )
        anchor_pixels, shift = (anchor - low) * scale, np.zeros(2)
        for offset in _LABEL_OFFSETS:
            center = np.clip(anchor_pixels + offset, half_size, _NOMINAL_PLOT_SIZE - half_size)
            if not (np.abs(boxes[:, 0] - center) < boxes[:, 1] + half_size).all(axis=1).any():
                boxes, shift = np.vstack([boxes, [[center, half_size]]]), center - anchor_pixels
                break
        else:
            lines = [str(cluster)]
        annotations.append(
            {
                "x": anchor[0],
                "y": anchor[1],
                "xshift": shift[0],
                "yshift": shift[1],
                "text": "<br>".join(escape_texts(lines)),
                "showarrow": False,
                "font": {"size": _FONT_SIZE, "color": "#1F2328"},
                "bgcolor": "rgba(255,255,255,0.8)",
                "bordercolor": legend.get_color(cluster),
                "borderpad": 0,
            }
        )
    figure.layout.annotations = annotations


def _find_densest_point(points: FloatArray) -> FloatArray:
    """Return the point with the nearest half of the others. A mean could lie between two parts."""
    sample = points[sample_evenly_spaced_indices(len(points), _MAX_ANCHOR_CANDIDATES)]
    distances = np.sort(np.linalg.norm(sample[:, None] - sample, axis=2), axis=1)
    return sample[distances[:, : len(sample) // 2 + 1].sum(axis=1).argmin()]


def plot_theme_ranking(outcome: Outcome, legend: Legend) -> go.Figure:
    """Plot `outcome` with its 95% interval for each of `outcome.ranked_clusters`, from the top."""
    clusters = outcome.ranked_clusters[:MAX_RANKED_THEMES]
    indices = clusters - 1
    values, labels = outcome.values[indices], [f"{legend.format_name(c)} · {c}" for c in clusters]
    trace = {
        "type": "scatter",
        "mode": "markers",
        "x": values,
        "y": np.arange(len(clusters)),
        "marker": {"size": 10, "color": [legend.get_color(cluster) for cluster in clusters]},
        "error_x": {
            "array": outcome.high[indices] - values,
            "arrayminus": values - outcome.low[indices],
            "color": NEUTRAL_COLOR,
            "thickness": 1,
            "width": 0,
        },
        "text": [escape_text(outcome.format_sentence(index)) for index in indices],
        "hoverinfo": "text",
    }
    overall = outcome.values[-1]
    overall_line = {"type": "line", "x0": overall, "x1": overall, "yref": "paper", "y0": 0, "y1": 1}
    return create_figure(
        [trace],
        xaxis={
            "title": {"text": escape_text(outcome.title, 60)},
            "tickformat": ".0%" if outcome.trait.is_share else None,
            "fixedrange": True,
        },
        yaxis={
            "tickvals": np.arange(len(clusters)),
            "ticktext": labels,
            "range": [len(clusters) - 0.5, -0.5],
            "fixedrange": True,
        },
        shapes=[overall_line | {"line": {"color": NEUTRAL_COLOR, "dash": "dash", "width": 1}}],
        margin={"l": 8, "r": 8, "t": 8, "b": 8},
    )
