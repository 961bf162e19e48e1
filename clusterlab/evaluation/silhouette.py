"""Silhouette coefficients (Rousseeuw 1987).

Time is quadratic in the rows and memory is linear. A singleton cluster scores 0.
"""

import numpy as np

from clusterlab.geometry.distances import BLOCK_SIZE, Measure, compute_true_distances
from clusterlab.geometry.space import MetricSpace
from clusterlab.runtime.array_types import FloatArray, IntArray
from clusterlab.runtime.compiled import kernel
from clusterlab.runtime.sampling import sample_per_cluster
from clusterlab.runtime.threads import map_row_chunks

_MAX_FULL_CHUNK_WIDTH, _WIDE_CHUNK_SIZE = 500, 32


def compute_silhouettes(space: MetricSpace, labels: IntArray) -> FloatArray:
    """Compute exact silhouettes. `labels` start at 0; negative ones (noise) get NaN."""
    return _compute_against_reference(space, labels, np.flatnonzero(labels >= 0))


def get_exact_row_limit(space: MetricSpace) -> int:
    """Return the maximum row count for which `estimate_silhouettes` is exact."""
    return int(30_000 / max(1, space.width / 10) ** 0.5)


def estimate_silhouettes(space: MetricSpace, labels: IntArray) -> FloatArray:
    """Compute every row's silhouette; in a large `space`, against a sample of each cluster."""
    if len(space) <= get_exact_row_limit(space):
        return compute_silhouettes(space, labels)
    rows_per_cluster = max(get_exact_row_limit(space) ** 2 // len(space), 800) // max(
        int(labels.max()) + 1, 1
    )
    reference_rows = sample_per_cluster(
        labels, max(rows_per_cluster, 10), np.flatnonzero(labels >= 0)
    )
    return _compute_against_reference(space, labels, np.concatenate(reference_rows))


def _compute_against_reference(
    space: MetricSpace, labels: IntArray, reference_rows: IntArray
) -> FloatArray:
    scores = np.full(len(space), np.nan)
    if len(reference_rows) == len(space):
        points, reference_labels = space.points, labels.astype(np.int64)
    else:
        points, reference_labels = (
            space.points[reference_rows],
            labels[reference_rows].astype(np.int64),
        )
    sizes = np.bincount(reference_labels).astype(float)
    if np.count_nonzero(sizes) < 2:
        return scores
    is_reference = np.zeros(len(space))
    is_reference[reference_rows] = 1.0

    def score_chunk(chunk: slice) -> None:
        columns = np.ascontiguousarray(space.points[chunk, : space.width].T)
        sums = _sum_distances_by_cluster(
            space.measure, columns, points, reference_labels, len(sizes)
        )
        chunk_labels, indices = labels[chunk].clip(0), np.arange(columns.shape[1])
        peer_counts = sizes[chunk_labels] - is_reference[chunk]
        within = sums[chunk_labels, indices] / peer_counts.clip(1)
        means = np.where(sizes[:, None] > 0, sums / sizes.clip(1)[:, None], np.inf)
        means[chunk_labels, indices] = np.inf
        between = means.min(axis=0)
        values = (between - within) / np.maximum(within, between).clip(1e-300) * (peer_counts > 0)
        scores[chunk] = np.where(labels[chunk] >= 0, values, np.nan)

    # The kernel reads a chunk once for each reference row, so it should stay in the CPU cache.
    chunk_size = BLOCK_SIZE if space.width <= _MAX_FULL_CHUNK_WIDTH else _WIDE_CHUNK_SIZE
    map_row_chunks(score_chunk, len(space), chunk_size)
    return scores


@kernel
def _sum_distances_by_cluster(
    measure: Measure, columns: FloatArray, points: FloatArray, labels: IntArray, k: int
) -> FloatArray:
    count = columns.shape[1]
    sums, distances = np.zeros((k, count)), np.empty(2 * count)
    for row in range(len(points)):
        compute_true_distances(measure, columns, 0, count, points[row], distances)
        cluster = labels[row]
        for i in range(count):
            sums[cluster, i] += distances[i]
    return sums
