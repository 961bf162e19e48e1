"""Shared steps of center-based methods: assignment, initialization and coreset sampling."""

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numba import uint64
from numpy.typing import ArrayLike

from clusterlab.geometry.distances import (
    BLOCK_SIZE,
    WIDE_ROW_THRESHOLD,
    compute_squared_distances,
    compute_squared_distances_by_row,
    load_block,
)
from clusterlab.runtime.array_types import FloatArray, IntArray
from clusterlab.runtime.compiled import kernel
from clusterlab.runtime.errors import ClusterlabError
from clusterlab.runtime.threads import sum_row_chunks


class Assignment(NamedTuple):
    labels: IntArray
    costs: FloatArray
    """Each row's squared distance to its center."""
    sums: FloatArray
    cluster_weights: FloatArray
    """Per center, the weighted sum of its rows (`sums`) and their total weight."""
    inertia: float


def get_last[Step](steps: Iterator[Step]) -> Step:
    return deque(steps, maxlen=1)[0]


def find_first_minimum(costs: ArrayLike) -> int:
    """Return the flat index of the first minimum of `costs`, within a relative 1e-10."""
    values = np.asarray(costs)
    return int(np.argmax(values <= values.min() * (1 + 1e-10)))


def get_chunk_size(row_count: int, centers: FloatArray) -> int:
    """Return the rows per task for a pass over `row_count` rows and all `centers`."""
    preferred_size = BLOCK_SIZE * min(max(2**22 // (BLOCK_SIZE * centers.size), 4), 128)
    return max(
        preferred_size, row_count * centers.size // 2**25
    )  # Bounds the memory of per-task sums.


def assign_to_centers(
    points: FloatArray, centers: FloatArray, weights: FloatArray | None = None
) -> Assignment:
    """Assign each of `points` to the nearest of `centers`; ties go to the first."""
    labels, costs = np.empty(len(points), np.int64), np.empty(len(points))

    def assign_chunk(chunk: slice) -> tuple[FloatArray, FloatArray, float]:
        chunk_weights = np.ones(chunk.stop - chunk.start) if weights is None else weights[chunk]
        return assign_rows(points[chunk], chunk_weights, centers, labels[chunk], costs[chunk])

    chunk_size = get_chunk_size(len(points), centers)
    return Assignment(labels, costs, *sum_row_chunks(assign_chunk, len(points), chunk_size))


@kernel
def assign_rows(
    points: FloatArray,
    weights: FloatArray,
    centers: FloatArray,
    labels: IntArray,
    costs: FloatArray,
) -> tuple[FloatArray, FloatArray, float]:
    k, column_count = centers.shape
    is_wide = column_count >= WIDE_ROW_THRESHOLD
    chunk_size = max(1, 2048 // column_count) if is_wide else BLOCK_SIZE
    block, distances, min_distances = (
        np.empty((column_count, chunk_size)),
        np.empty(chunk_size),
        np.empty(chunk_size),
    )
    nearest_centers = np.empty(chunk_size, np.int64)
    sums, cluster_weights, inertia = np.zeros((k, column_count)), np.zeros(k), 0.0
    for start in range(0, len(points), chunk_size):
        count = min(chunk_size, len(points) - start)
        if not is_wide:
            load_block(points, start, count, block)
        for c in range(k):
            if is_wide:
                compute_squared_distances_by_row(points, start, count, centers[c], distances)
            else:
                compute_squared_distances(block, 0, count, centers[c], distances)
            for i in range(count):
                is_nearer = (c == 0) | (distances[i] < min_distances[i])
                nearest_centers[i] = c if is_nearer else nearest_centers[i]
                min_distances[i] = distances[i] if is_nearer else min_distances[i]
        for i in range(count):
            row, label = uint64(start + i), uint64(nearest_centers[i])
            weight = weights[row]
            labels[row], costs[row] = nearest_centers[i], min_distances[i]
            cluster_weights[label] += weight
            inertia += weight * min_distances[i]
            for j in range(column_count):
                sums[label, j] += weight * points[row, j]
    return sums, cluster_weights, inertia


def initialize_centers(
    points: FloatArray,
    k: int,
    init: str,
    rng: np.random.Generator,
    weights: FloatArray | None = None,
    trial_count: int | None = None,
) -> FloatArray:
    """Pick `k` rows, in selection order, at random or by k-means++.

    k-means++ (Arthur and Vassilvitskii 2007) samples a row with probability proportional to its
    squared distance from the chosen centers. Each step draws `trial_count` rows and keeps the one
    with the lowest inertia.
    """
    row_weights = np.ones(len(points)) if weights is None else weights
    if init == "random":
        return points[rng.choice(len(points), k, replace=False, p=row_weights / row_weights.sum())]
    draws = rng.random((k, trial_count or 2 + int(np.log(k))))
    return points[_pick_kmeans_plus_plus(points, row_weights, draws)]


@kernel
def _pick_kmeans_plus_plus(points: FloatArray, weights: FloatArray, draws: FloatArray) -> IntArray:
    row_count, column_count = points.shape
    is_wide = column_count >= WIDE_ROW_THRESHOLD
    columns = np.empty((column_count, 0 if is_wide else row_count))
    load_block(points, 0, columns.shape[1], columns)
    center_indices = np.empty(len(draws), np.int64)
    min_distances, trial_distances, best_distances = (
        np.empty(row_count),
        np.empty(row_count),
        np.empty(row_count),
    )
    total = float(weights.sum())
    for c in range(len(draws)):
        min_cost = np.inf
        for t in range(draws.shape[1] if c else 1):
            row, remaining = -1, draws[c, t] * total
            while remaining >= 0 and row < row_count - 1:
                row += 1
                remaining -= weights[row] * (min_distances[row] if c else 1.0)
            if is_wide:
                compute_squared_distances_by_row(points, 0, row_count, points[row], trial_distances)
            else:
                compute_squared_distances(columns, 0, row_count, points[row], trial_distances)
            cost = 0.0
            for i in range(row_count):
                trial_distances[i] = (
                    min(trial_distances[i], min_distances[i]) if c else trial_distances[i]
                )
                cost += weights[i] * trial_distances[i]
            if t == 0 or cost < min_cost:
                min_cost, center_indices[c], best_distances, trial_distances = (
                    cost,
                    row,
                    trial_distances,
                    best_distances,
                )
        total, min_distances, best_distances = min_cost, best_distances, min_distances
    return center_indices


def validate_initial_centers(init: object, k: int, column_count: int) -> FloatArray:
    centers = np.array(init, dtype=float)
    if centers.shape != (k, column_count) or not np.isfinite(centers).all():
        raise ClusterlabError(
            f"The starting centres (init) must be {k} rows of {column_count} finite numbers, "
            "one row for "
            f"each cluster; their shape is {centers.shape}."
        )
    return centers


def sample_coreset(
    points: FloatArray, size: int, rng: np.random.Generator, weights: FloatArray | None = None
) -> tuple[FloatArray, FloatArray]:
    """Sample about `size` of `points`, with weights that make them represent all rows.

    Half of the sampling probability is uniform. The other half is proportional to the squared
    distance from a few rough centers, so rare, distant clusters are included (Bachem, Lucic and
    Krause 2018).
    """
    if len(points) <= 2 * size:
        return points, np.ones(len(points)) if weights is None else weights
    rough_centers = initialize_centers(
        points[rng.integers(len(points), size=1024)], 8, "k-means++", rng
    )
    assignment = assign_to_centers(points, rough_centers, weights)
    probabilities = assignment.costs
    probabilities *= size / 2 / (assignment.inertia or 1.0)
    probabilities += size / 2 / assignment.cluster_weights.sum()
    if weights is not None:
        probabilities *= weights
    cumulative = np.cumsum(probabilities)
    thresholds = (np.arange(size) + rng.random(size)) * (cumulative[-1] / size)
    indices, repeats = np.unique(np.searchsorted(cumulative[:-1], thresholds), return_counts=True)
    sample_weights = repeats * (cumulative[-1] / size) / probabilities[indices]
    return points[indices], sample_weights if weights is None else sample_weights * weights[indices]
