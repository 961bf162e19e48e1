"""Exact nearest neighbors under any distance."""

from typing import NamedTuple

import numpy as np
from numba import uint64

from clusterlab.geometry.distances import from_raw
from clusterlab.geometry.kdtree import (
    KDTree,
    allocate_traversal,
    find_next_matching_leaf,
    get_kdtree,
    get_search_chunk_size,
    start_traversal,
)
from clusterlab.geometry.screening import (
    FILTER_BATCH_SIZE,
    PRUNED,
    build_leaf_filter,
    make_empty_marks,
)
from clusterlab.geometry.space import MetricSpace
from clusterlab.runtime.array_types import FloatArray, IntArray
from clusterlab.runtime.compiled import kernel, routine
from clusterlab.runtime.threads import map_row_chunks


class Neighbors(NamedTuple):
    """Both arrays have shape (queries, neighbors), nearest first."""

    rows: IntArray
    distances: FloatArray


def find_neighbors(space: MetricSpace, neighbor_count: int) -> Neighbors:
    """Find each row's `neighbor_count` nearest rows. The first is itself or a duplicate."""

    def compute_neighbors() -> Neighbors:
        tree = get_kdtree(space)
        positions, raw_distances = search_kdtree(tree, tree.points, tree.leaf_index, neighbor_count)
        inverse_order = np.empty_like(tree.order)
        inverse_order[tree.order] = np.arange(len(space))
        positions, raw_distances = (
            positions.take(inverse_order, axis=0),
            raw_distances.take(inverse_order, axis=0),
        )
        return Neighbors(tree.order[positions], from_raw(space.measure, raw_distances))

    return space.cache.get_or_compute(("neighbours", neighbor_count), compute_neighbors)


def query_nearest(space: MetricSpace, queries: MetricSpace, neighbor_count: int = 1) -> Neighbors:
    """Find the `neighbor_count` rows of `space` nearest to each row of `queries`."""
    tree = get_kdtree(space)
    positions, raw_distances = search_kdtree(
        tree, queries.points, np.zeros(len(queries), np.int64), neighbor_count
    )
    return Neighbors(tree.order[positions], from_raw(space.measure, raw_distances))


def search_kdtree(
    tree: KDTree, points: FloatArray, start_nodes: IntArray, neighbor_count: int
) -> tuple[IntArray, FloatArray]:
    """Return the tree positions and raw distances of the nearest rows to `points`.

    Each point must lie inside its node in `start_nodes`.
    """
    shape = (len(points), min(neighbor_count, len(tree.order)))
    positions, raw_distances = np.zeros(shape, np.int64), np.full(shape, np.inf)
    leaf_filter, empty_marks = build_leaf_filter(tree, *shape), make_empty_marks(tree)

    def search_chunk(chunk: slice) -> None:
        marks = leaf_filter.compute_marks(points[chunk], shape[1]) if leaf_filter else empty_marks
        _search_neighbors(
            tree, points[chunk], start_nodes[chunk], marks, positions[chunk], raw_distances[chunk]
        )

    map_row_chunks(
        search_chunk, len(points), FILTER_BATCH_SIZE if leaf_filter else get_search_chunk_size(tree)
    )
    return positions, raw_distances


@routine
def _insert_sorted(
    positions: IntArray, raw_distances: FloatArray, position: int, distance: float
) -> None:
    """Insert `position` and `distance` into the sorted arrays, after ties, without branching."""
    bits, new_bits = (
        raw_distances.view(np.int64),
        np.float64(distance).view(np.int64),
    )  # Same sort order.
    displaced_bits = new_bits
    for i in range(uint64(len(bits))):
        swap_delta = (position - positions[i]) * (new_bits < bits[i])
        positions[i], position = positions[i] + swap_delta, position - swap_delta
        bits[i], displaced_bits = min(bits[i], displaced_bits), max(bits[i], displaced_bits)


@kernel
def _search_neighbors(
    tree: KDTree,
    points: FloatArray,
    start_nodes: IntArray,
    marks: IntArray,
    positions: IntArray,
    raw_distances: FloatArray,
) -> None:
    """Fill `positions` and `raw_distances` with the nearest rows to each of `points`.

    In low dimensions, adjacent tree positions have similar neighborhood radii. Each search first
    tries twice the recent mean radius, which avoids most insertions.
    """
    traversal, last, hits = (
        allocate_traversal(tree),
        raw_distances.shape[1] - 1,
        np.empty(tree.leaf_size, np.int64),
    )
    mean_radius = 0.0
    for q in range(len(points)):
        point, query_marks = points[q], marks[min(q, len(marks) - 1)]
        limit = 2 * mean_radius if start_nodes[q] and len(point) <= 3 else np.inf
        while True:
            stack_size = start_traversal(tree, traversal, start_nodes[q], point, point)
            while stack_size:
                start, count, stack_size = find_next_matching_leaf(
                    tree, traversal, stack_size, point, limit, query_marks, PRUNED
                )
                hit_count = 0
                for i in range(uint64(count)):
                    hits[uint64(hit_count)] = i
                    hit_count += traversal.raw_distances[i] < limit
                for hit in range(hit_count):
                    if traversal.raw_distances[hits[hit]] < raw_distances[q, last]:
                        _insert_sorted(
                            positions[q],
                            raw_distances[q],
                            start + hits[hit],
                            traversal.raw_distances[hits[hit]],
                        )
                limit = min(limit, raw_distances[q, last])
            if limit == raw_distances[q, last]:
                break
            limit = np.inf  # The estimated radius was too small.
            for slot in range(last):
                raw_distances[q, slot] = np.inf
        mean_radius += (limit - mean_radius) / 4
