"""Ward's linkage (1963) for large tables, in linear memory.

A merge never reduces the distance to a third cluster, so all mutual nearest neighbors can merge in
one round. Only clusters whose nearest neighbor was merged search again, in a k-d tree of the
centers. Duplicate rows merge first.
"""

from functools import partial

import numpy as np

from clusterlab.geometry.kdtree import (
    KDTree,
    allocate_traversal,
    build_kdtree,
    find_next_matching_leaf,
    get_search_chunk_size,
    start_traversal,
)
from clusterlab.geometry.metrics import make_space
from clusterlab.geometry.screening import (
    FILTER_BATCH_SIZE,
    PRUNED,
    build_leaf_filter,
    make_empty_marks,
)
from clusterlab.geometry.space import MetricSpace
from clusterlab.methods.hierarchy import build_sorted_linkage
from clusterlab.runtime.array_types import FloatArray, IntArray
from clusterlab.runtime.compiled import kernel
from clusterlab.runtime.threads import map_row_chunks


def compute_ward_linkage(space: MetricSpace) -> FloatArray:
    cluster_ids, counts = np.unique(space.first_duplicate, return_counts=True)
    duplicate_rows = np.flatnonzero(space.first_duplicate != np.arange(len(space)))
    edges = [np.column_stack([duplicate_rows, space.first_duplicate[duplicate_rows]])]
    costs = [np.zeros(len(duplicate_rows))]
    centers, sizes = space.points[cluster_ids] - space.points[0], counts.astype(float)
    neighbor, cost = np.full(len(cluster_ids), -1), np.zeros(len(cluster_ids))
    while len(cluster_ids) > 1:
        _update_neighbors(centers, sizes, neighbor, cost)
        indices = np.arange(len(cluster_ids))
        a = np.flatnonzero((neighbor[neighbor] == indices) & (indices < neighbor))
        if len(a) == 0:  # Ties can form a cycle with no mutual pair; merge its cheapest edge.
            a = cost.argmin(axis=0, keepdims=True)
        b = neighbor[a]
        edges.append(np.column_stack([cluster_ids[a], cluster_ids[b]]))
        costs.append(cost[a])
        sizes[a] += sizes[b]
        centers[a] += (centers[b] - centers[a]) * (sizes[b] / sizes[a])[:, None]
        is_active = np.ones(len(cluster_ids), bool)
        is_active[b] = False
        new_indices = np.cumsum(is_active) - 1
        new_indices[a] = new_indices[b] = -1
        neighbor = new_indices[neighbor][is_active]
        cluster_ids, centers, sizes, cost = (
            cluster_ids[is_active],
            centers[is_active],
            sizes[is_active],
            cost[is_active],
        )
    return build_sorted_linkage(np.concatenate(edges), np.sqrt(2 * np.concatenate(costs)))


def _update_neighbors(
    centers: FloatArray, sizes: FloatArray, neighbor: IntArray, cost: FloatArray
) -> None:
    """Where `neighbor` is -1, find the cluster whose merge adds least to the sum of squares."""
    use_brute_force = np.count_nonzero(neighbor < 0) < 64
    tree = build_kdtree(make_space(centers), len(centers) if use_brute_force else None)
    query_positions = np.flatnonzero(neighbor[tree.order] < 0)
    inverse_sizes = 1 / sizes[tree.order]
    leaf_filter, empty_marks = (
        build_leaf_filter(tree, len(query_positions), 1),
        make_empty_marks(tree),
    )
    inverse_sizes_float32, max_inverse_size = inverse_sizes.astype(np.float32), inverse_sizes.max()

    def to_costs(positions: IntArray, squared_distances: np.ndarray) -> FloatArray:
        squared_distances /= inverse_sizes_float32[positions, None] + inverse_sizes_float32
        squared_distances[np.arange(len(positions)), positions] = np.inf
        return 1 / inverse_sizes[positions]

    def search_chunk(chunk: slice) -> None:
        positions = query_positions[chunk]
        marks = (
            leaf_filter.compute_marks(tree.points[positions], 1, partial(to_costs, positions))
            if leaf_filter
            else empty_marks
        )
        _search_cheapest_merges(
            tree, inverse_sizes, max_inverse_size, marks, neighbor, cost, positions
        )

    map_row_chunks(
        search_chunk,
        len(query_positions),
        FILTER_BATCH_SIZE if leaf_filter else get_search_chunk_size(tree) // 8,
    )


@kernel
def _search_cheapest_merges(
    tree: KDTree,
    inverse_sizes: FloatArray,
    max_inverse_size: float,
    marks: IntArray,
    neighbor: IntArray,
    cost: FloatArray,
    query_positions: IntArray,
) -> None:
    """Update `neighbor` and `cost`: squared distance divided by the sum of inverse sizes."""
    traversal = allocate_traversal(tree)
    for q, i in enumerate(query_positions):
        query_marks = marks[min(q, len(marks) - 1)]
        point, min_cost, best_position = tree.points[i], np.inf, i
        stack_size = start_traversal(tree, traversal, tree.leaf_index[i], point, point)
        while True:
            limit = min_cost * (inverse_sizes[i] + max_inverse_size)
            start, count, stack_size = find_next_matching_leaf(
                tree, traversal, stack_size, point, limit, query_marks, PRUNED
            )
            if count == 0:
                break
            for j in range(start, start + count):
                if (
                    traversal.raw_distances[j - start]
                    < min_cost * (inverse_sizes[i] + inverse_sizes[j])
                    and j != i
                ):
                    min_cost, best_position = (
                        traversal.raw_distances[j - start] / (inverse_sizes[i] + inverse_sizes[j]),
                        j,
                    )
        neighbor[tree.order[i]], cost[tree.order[i]] = tree.order[best_position], min_cost
