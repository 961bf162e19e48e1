"""Novelty detection: test whether a new row is close to the training rows of its cluster."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from clusterlab.analysis.clustering import Clustering
from clusterlab.geometry.neighbors import query_nearest
from clusterlab.geometry.space import MetricSpace
from clusterlab.runtime.array_types import BoolArray, FloatArray, IntArray
from clusterlab.runtime.sampling import sample_per_cluster

_MAX_LANDMARKS = 300
_MAX_QUERY_ROWS = 2000
_MIN_DISTINCT_ROWS = 12
"""Below this many distinct rows, a cluster's threshold is at least the pooled threshold."""


class NoveltyThresholds(NamedTuple):
    landmarks: list[IntArray]
    """For clusters 1 to k, a bounded sample of the distinct rows."""
    max_distances: FloatArray
    """For each cluster, the maximum distance from an inlier to its nearest landmark."""
    pooled_max_distance: float


def get_novelty_thresholds(clustering: Clustering) -> NoveltyThresholds:
    """Return the cached landmarks and distance thresholds of `clustering`."""

    def compute_thresholds() -> NoveltyThresholds:
        space, labels = clustering.space, clustering.labels
        distinct_rows = np.flatnonzero(space.first_duplicate == np.arange(len(space)))
        members = sample_per_cluster(labels, _MAX_QUERY_ROWS, distinct_rows)[1:]
        distances = [_compute_landmark_distances(space, rows) for rows in members]
        pooled = np.concatenate([np.empty(0), *distances])
        if not len(pooled):  # All clusters are single points: use a quarter of their spacing.
            pooled = _compute_landmark_distances(space, distinct_rows) / 4
        pooled_threshold = _estimate_threshold(pooled)
        thresholds = [
            _estimate_threshold(cluster_distances)
            if len(cluster_distances) >= _MIN_DISTINCT_ROWS
            else max(_estimate_threshold(cluster_distances), pooled_threshold)
            for cluster_distances in distances
        ]
        return NoveltyThresholds(
            [rows[:_MAX_LANDMARKS] for rows in members], np.array(thresholds), pooled_threshold
        )

    return clustering.cache.get_or_compute("thresholds", compute_thresholds)


def _compute_landmark_distances(space: MetricSpace, rows: IntArray) -> FloatArray:
    """Return the distance from each of `rows` to its nearest landmark, excluding itself."""
    if len(rows) < 2:
        return np.empty(0)
    distances = query_nearest(
        space.take_rows(rows[:_MAX_LANDMARKS]), space.take_rows(rows[:_MAX_QUERY_ROWS]), 2
    ).distances
    return np.r_[distances[:_MAX_LANDMARKS, 1], distances[_MAX_LANDMARKS:, 0]]


def _estimate_threshold(distances: FloatArray) -> float:
    """Return a threshold above the 97.5th percentile of `distances`, scaled by their spread."""
    if not len(distances):
        return 0.0
    median, upper_quantile = np.quantile(distances, [0.5, 0.975], method="lower")
    return float(max(upper_quantile + 2 * (upper_quantile - median), 1.5 * median))


def compute_inlier_mask(clustering: Clustering, space: MetricSpace, labels: IntArray) -> BoolArray:
    """Mark the rows of `space` within the threshold of their cluster. Label 0 gives False."""
    thresholds, is_inlier = get_novelty_thresholds(clustering), np.zeros(len(space), bool)
    for label, rows in pd.Series(labels).groupby(labels).indices.items():
        if label and len(landmarks := thresholds.landmarks[label - 1]):
            distances = query_nearest(
                clustering.space.take_rows(landmarks), space.take_rows(rows)
            ).distances[:, 0]
            is_inlier[rows] = distances <= thresholds.max_distances[label - 1]
    return is_inlier
