"""Greedy placement of point labels that avoids overlap with points and other labels."""

from collections.abc import Sequence

import numpy as np

from clusterlab.figures.style import NEUTRAL_COLOR, escape_text
from clusterlab.lessons import drawing as draw
from clusterlab.lessons.scenes import Layer
from clusterlab.runtime.array_types import FloatArray

MAX_LABELED_POINTS = 30
_MAX_LABEL_LENGTH = 12
_MIN_PLOT_SIDE, _CHAR_WIDTH, _LINE_HEIGHT, _MARKER_RADIUS = 270, 8, 15, 7
"""In pixels."""
_DIRECTIONS = draw.UNIT_CIRCLE[np.array([18, 0, 36, 54, 9, 27, 45, 63])]
_OFFSETS = np.array([0, 12, 24, 40])


def compute_label_boxes(points: FloatArray, names: Sequence[str]) -> tuple[FloatArray, FloatArray]:
    """Return each label's center and its half width and height, in data coordinates."""
    pixel_size = (np.ptp(points, axis=0).max() or 10.0) / _MIN_PLOT_SIDE
    half_sizes = (
        np.array(
            [[_CHAR_WIDTH * min(len(name), _MAX_LABEL_LENGTH) + 3, _LINE_HEIGHT] for name in names]
        )
        / 2
    )
    centers, obstacle_half_sizes = points / pixel_size, np.full(points.shape, float(_MARKER_RADIUS))
    low, high = centers.min(axis=0) - _LINE_HEIGHT, centers.max(axis=0) + _LINE_HEIGHT
    for point, half_size in zip(points / pixel_size, half_sizes, strict=True):
        offsets = np.repeat(_OFFSETS, len(_DIRECTIONS))[:, None]
        candidates = point + np.tile(_DIRECTIONS, (len(_OFFSETS), 1)) * (
            half_size + _MARKER_RADIUS + 1 + offsets
        )
        overlaps = (half_size + obstacle_half_sizes - np.abs(candidates[:, None] - centers)).clip(0)
        overflow = (np.maximum(low - candidates + half_size, candidates + half_size - high)).clip(
            0
        ) @ half_size[::-1]
        best_center = candidates[
            (overlaps.prod(axis=2).sum(axis=1) + overflow / 4 + offsets[:, 0] / 50).argmin()
        ]
        centers, obstacle_half_sizes = (
            np.vstack([centers, best_center]),
            np.vstack([obstacle_half_sizes, half_size]),
        )
    return pixel_size * centers[len(points) :], pixel_size * half_sizes


def build_name_layers(points: FloatArray, names: Sequence[str]) -> list[Layer]:
    """Build the labels, with a leader line to each one that is displaced from its point."""
    if not 0 < len(names) <= MAX_LABELED_POINTS:
        return []
    centers, half_sizes = compute_label_boxes(points, names)
    anchors = points.clip(centers - half_sizes, centers + half_sizes)
    needs_leader_line = np.hypot(*(anchors - points).T) > 2 * half_sizes[:, 1]
    texts = [escape_text(name, _MAX_LABEL_LENGTH) for name in names]
    labels = draw.build_text_labels(centers, texts, weight=600) | {"cliponaxis": False}
    return [
        draw.build_segments(
            points[needs_leader_line], anchors[needs_leader_line], NEUTRAL_COLOR, 1
        ),
        labels,
    ]
