"""Score how firmly each row belongs to each of the current clusters."""

import numpy as np

from clusterlab.analysis.learning.discriminants import encode_one_hot, fit_linear_discriminant
from clusterlab.analysis.learning.embedding import get_embedding, get_nearest_references
from clusterlab.geometry.neighbors import query_nearest
from clusterlab.geometry.space import MetricSpace
from clusterlab.runtime.array_types import BoolArray, FloatArray, IntArray
from clusterlab.runtime.sampling import sample_per_cluster

SAMPLE_SIZE = 1000
_NEIGHBOR_COUNT = 10
_MAX_ROWS_PER_CLUSTER = 1000
_MAX_DEFICIT = 3.0
"""The limit, in median margins, on how far a cluster's linear score trails the best one."""
_MIN_MARGIN = 0.02


def compute_cluster_scores(space: MetricSpace, labels: IntArray, is_moved: BoolArray) -> FloatArray:
    """Return shape (rows, k + 1), with a column for label 0. A typical row's margin is about 1.

    The score averages a linear discriminant, which is smooth, and the labels of a row's neighbors,
    which follow any shape. Rows in `is_moved` are not fitted. Every other row scores highest in
    its own cluster, so that the scores alone reproduce `labels`.
    """
    points, class_count = get_embedding(space), int(labels.max()) + 1
    rows = np.flatnonzero(~is_moved)
    training_rows = np.concatenate(sample_per_cluster(labels, _MAX_ROWS_PER_CLUSTER, rows))
    weights = encode_one_hot(labels[training_rows], class_count)
    scores = fit_linear_discriminant(points[training_rows], weights).compute_scores(points)
    scores -= scores.max(axis=1, keepdims=True)
    scale = np.median(compute_margins(scores[training_rows], scores[training_rows].argmax(axis=1)))
    scores = np.maximum(scores / np.clip(scale, 1e-9, 1e9), -_MAX_DEFICIT)
    scores[rows, labels[rows]] = 0.0
    scores = (
        scores + _compute_neighbor_shares(space, np.where(is_moved, -1, labels), class_count)
    ) / 2
    scores[rows, labels[rows]] += np.maximum(_MIN_MARGIN - compute_margins(scores, labels)[rows], 0)
    return scores


def compute_margins(scores: FloatArray, labels: IntArray) -> FloatArray:
    """Return each row's score for its label, minus its highest other score."""
    rows = np.arange(len(labels))
    return scores[rows, labels] - scores[rows, find_runners_up(scores, labels)]


def find_runners_up(scores: FloatArray, labels: IntArray) -> IntArray:
    """Return each row's highest-scoring label other than `labels`."""
    others = scores.copy()
    others[np.arange(len(labels)), labels] = -np.inf
    return others.argmax(axis=1)


def _compute_neighbor_shares(space: MetricSpace, labels: IntArray, class_count: int) -> FloatArray:
    """Return each label's share among the neighbors of the sampled row nearest to each row."""
    sample, rows = space.get_sample(SAMPLE_SIZE), space.sample_indices(SAMPLE_SIZE)
    count = int(np.clip(len(rows) // 8, 1, _NEIGHBOR_COUNT))
    neighbors = sample.cache.get_or_compute(
        "learning neighbors", lambda: query_nearest(sample, sample, count).rows
    )
    shares = encode_one_hot(labels[rows], class_count)[neighbors].mean(axis=1)
    return shares[get_nearest_references(space, rows)]
