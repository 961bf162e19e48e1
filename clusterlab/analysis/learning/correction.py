"""Change the current clusters as little as possible, so that they agree with the moved rows.

This suits rows that were picked for being wrong or borderline, which are not representative of
their clusters. Each moved row adds a Gaussian bump to the cluster scores, just high enough to
put it in its cluster, and the other pinned rows add bumps that hold their own. The heights are
found by passive-aggressive updates (Crammer and others 2006). The cost is linear in the rows.
"""

import numpy as np

from clusterlab.analysis.learning.discriminants import encode_one_hot, fit_linear_discriminant
from clusterlab.analysis.learning.embedding import compute_squared_distances, get_embedding
from clusterlab.analysis.learning.margins import (
    SAMPLE_SIZE,
    compute_cluster_scores,
    compute_margins,
)
from clusterlab.geometry.space import MetricSpace
from clusterlab.runtime.array_types import BoolArray, FloatArray, IntArray
from clusterlab.runtime.indices import sample_evenly_spaced_indices
from clusterlab.runtime.sampling import sample_rows

_TARGET_MARGIN = 0.1
_MAX_HEIGHT = 2.0
_BANDWIDTH_QUANTILE = 0.1
"""A bump falls to 1/e at the distance within which this fraction of the rows lies."""
_EPOCH_COUNT, _GROWTH_STEPS = 6, 3
_MAX_CONSTRAINTS = 150
"""The limit on the moved rows, and separately on the other pinned rows, that are fitted."""
_PINNED_WEIGHT = 10.0
_CHUNK_SIZE = 4096


def correct_labels(
    space: MetricSpace, labels: IntArray, is_pinned: BoolArray, is_moved: BoolArray
) -> IntArray:
    """Return new cluster numbers for the rows of `space`. Pinned rows keep theirs.

    `is_moved` marks the pinned rows whose neighbors have not yet been adjusted to them.
    """
    is_new = np.bincount(labels, ~is_pinned) == 0
    is_new &= np.bincount(labels, is_moved) > 0
    if is_new.any():
        labels = _grow_clusters(space, labels, is_pinned, is_new)
    if not (is_moved := is_moved & ~is_new[labels]).any():
        return labels
    points, scores = get_embedding(space), compute_cluster_scores(space, labels, is_moved)
    rows = np.concatenate(
        [
            sample_rows(np.flatnonzero(mask & (labels > 0)), _MAX_CONSTRAINTS)
            for mask in (is_moved, is_pinned & ~is_moved)
        ]
    )
    bandwidth = estimate_bandwidth(points[space.sample_indices(SAMPLE_SIZE)])
    kernel = np.exp(-compute_squared_distances(points[rows], points[rows]) / bandwidth)
    heights = _fit_heights(kernel, scores[rows], labels[rows])
    centers, heights = points[rows[heights.any(axis=1)]], heights[heights.any(axis=1)]
    for start in range(0, len(points), _CHUNK_SIZE):
        chunk = slice(start, start + _CHUNK_SIZE)
        distances = compute_squared_distances(points[chunk], centers)
        scores[chunk] += np.exp(-distances / bandwidth) @ heights
    scores[labels > 0, 0] = -np.inf  # A row may leave the noise, but never join it.
    return np.where(is_pinned, labels, scores.argmax(axis=1))


def estimate_bandwidth(sample: FloatArray) -> float:
    """Return the squared radius of a Gaussian kernel at a typical point of `sample`.

    The radius at a moved row would be too wide if that row is an outlier, as mistakes often are.
    """
    centers = sample[sample_evenly_spaced_indices(len(sample), 100)]
    distances = compute_squared_distances(sample, centers)
    return float(np.median(np.quantile(distances, _BANDWIDTH_QUANTILE, axis=0))) + 1e-9


def _fit_heights(kernel: FloatArray, scores: FloatArray, labels: IntArray) -> FloatArray:
    """Return the bump heights, of shape (rows, clusters), that give each row its `labels`."""
    margins, scores = compute_margins(scores, labels), scores.copy()
    targets = np.where(margins > 0, np.minimum(margins, _TARGET_MARGIN), _TARGET_MARGIN)
    heights, budgets = np.zeros_like(scores), np.full(len(labels), _MAX_HEIGHT)
    for _ in range(_EPOCH_COUNT):
        for row, label in enumerate(labels):
            rival = np.where(np.arange(scores.shape[1]) == label, -np.inf, scores[row]).argmax()
            step = min((targets[row] - scores[row, label] + scores[row, rival]) / 2, budgets[row])
            if step > 1e-9:
                budgets[row] -= step
                heights[row, [label, rival]] += step, -step
                scores[:, [label, rival]] += np.outer(kernel[row], [step, -step])
    return heights


def _grow_clusters(
    space: MetricSpace, labels: IntArray, is_pinned: BoolArray, is_new: BoolArray
) -> IntArray:
    """Give the clusters in `is_new` the unpinned rows that a linear discriminant assigns them."""
    points, grown = get_embedding(space), labels
    rows = np.union1d(
        space.sample_indices(3 * SAMPLE_SIZE),
        sample_rows(np.flatnonzero(is_new[labels]), _MAX_CONSTRAINTS),
    )
    for _ in range(_GROWTH_STEPS):
        weights = encode_one_hot(grown[rows], len(is_new))
        weights[is_pinned[rows]] *= _PINNED_WEIGHT
        weights[:, 0] *= ~is_pinned[rows]
        best = fit_linear_discriminant(points[rows], weights).compute_scores(points).argmax(axis=1)
        grown = np.where(is_new[best] & ~is_pinned, best, labels)
    return grown
