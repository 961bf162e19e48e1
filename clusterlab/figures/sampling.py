"""Sample the rows to plot when there are too many for a browser."""

import numpy as np

from clusterlab.runtime.array_types import FloatArray, IntArray
from clusterlab.runtime.sampling import sample_per_cluster

MAX_POINTS = 8_000
_MAX_OUTLIERS = 100
_MIN_ROWS_PER_CLUSTER = 40
"""The number of rows plotted from each cluster, however small its fraction of the table."""


def sample_with_outliers(points: FloatArray, max_rows: int = MAX_POINTS) -> IntArray:
    """Return up to `max_rows` sorted indices: the farthest outliers and a random sample.

    The sample is independent of the clusters, so the plot is stable when settings change.
    """
    if len(points) <= max_rows:
        return np.arange(len(points))
    outlier_count = min(_MAX_OUTLIERS, max_rows // 10)
    random_rows = np.random.default_rng(0).choice(
        len(points), max_rows - outlier_count, replace=False
    )
    center = np.nan_to_num(points[random_rows]).mean(axis=0)
    chunk_size = max(1, 2**20 // points.shape[1])
    blocks = (
        points[start : start + chunk_size] - center for start in range(0, len(points), chunk_size)
    )
    squared_distances = np.concatenate([np.nansum(block * block, axis=1) for block in blocks])
    return np.union1d(
        random_rows, np.argpartition(-squared_distances, outlier_count)[:outlier_count]
    )


def include_small_clusters(rows: IntArray, clusters: IntArray) -> IntArray:
    """Extend `rows` with samples from each underrepresented cluster."""
    if len(rows) == len(clusters):
        return rows
    sizes = np.bincount(clusters)
    is_underrepresented = np.bincount(clusters[rows], minlength=len(sizes)) < np.minimum(
        sizes, _MIN_ROWS_PER_CLUSTER
    )
    if not is_underrepresented.any():
        return rows
    # With many small clusters, sample fewer rows from each to bound the point count.
    rows_per_cluster = int(
        np.clip(len(rows) // (2 * is_underrepresented.sum()), 1, _MIN_ROWS_PER_CLUSTER)
    )
    added = sample_per_cluster(
        clusters, rows_per_cluster, np.flatnonzero(is_underrepresented[clusters])
    )
    return np.union1d(rows, np.concatenate(added)[: len(rows)])


def sample_plot_rows(
    points: FloatArray, clusters: IntArray, max_rows: int = MAX_POINTS
) -> IntArray:
    """Return about `max_rows` sorted indices, including outliers and small clusters."""
    return include_small_clusters(sample_with_outliers(points, max_rows), clusters)
