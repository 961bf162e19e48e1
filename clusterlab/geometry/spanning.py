"""The minimum spanning tree, shared by single linkage, Genie and HDBSCAN.

Borůvka's algorithm (1926): in each round every component takes its shortest edge to another.
Most such edges are among a row's few nearest neighbors; the k-d tree finds the rest. Cost: about
n log n in low dimensions, n squared at worst; memory is linear.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from clusterlab.geometry.distances import from_raw
from clusterlab.geometry.kdtree import (
    KDTree,
    Traversal,
    allocate_traversal,
    compute_box_distance,
    find_next_leaf,
    find_next_matching_leaf,
    get_kdtree,
    get_search_chunk_size,
    start_traversal,
)
from clusterlab.geometry.neighbors import search_kdtree
from clusterlab.geometry.space import MetricSpace
from clusterlab.runtime.array_types import FloatArray, IntArray
from clusterlab.runtime.compiled import kernel, routine
from clusterlab.runtime.threads import map_row_chunks


class SpanningTree(NamedTuple):
    edges: IntArray
    """Shape (rows - 1, 2), shortest edge first."""
    lengths: FloatArray


class _Forest(NamedTuple):
    """Per-row arrays in k-d tree order; lengths are raw distances."""

    component: IntArray
    core_distance: FloatArray
    lower_bound: FloatArray
    """Lower bound on edges to other components, except those to precomputed neighbors."""
    partner: IntArray
    length: FloatArray
    """The row's shortest known edge to another component."""


def get_spanning_tree(space: MetricSpace, min_samples: int = 1) -> SpanningTree:
    """Return the cached minimum spanning tree under the mutual reachability distance.

    An edge is at least as long as the distance from either endpoint to its `min_samples`-th nearest
    row, itself included. `min_samples=1` gives the plain distance.
    """
    return space.cache.get_or_compute(
        ("spanning tree", min_samples), lambda: _run_boruvka(space, min_samples)
    )


def _run_boruvka(space: MetricSpace, min_samples: int) -> SpanningTree:
    tree, row_count = get_kdtree(space), len(space)
    neighbor_positions, raw_distances = search_kdtree(
        tree, tree.points, tree.leaf_index, min_samples + min(4 + space.width, 10)
    )
    core_distance = raw_distances[:, min(min_samples, row_count) - 1].copy()
    forest = _Forest(
        np.arange(row_count),
        core_distance,
        raw_distances[:, -1].copy(),
        np.arange(row_count),
        np.zeros(row_count),
    )
    edges, lengths = np.empty((row_count - 1, 2), np.int64), np.empty(row_count - 1)
    edge_count = 0
    while edge_count < row_count - 1:
        best_lengths = _scan_neighbor_edges(
            forest, neighbor_positions, raw_distances, row_count - edge_count
        )
        marks = _label_nodes_by_component(tree, forest.component)
        map_row_chunks(
            partial(_search_chunk, tree, forest, marks, best_lengths),
            row_count,
            get_search_chunk_size(tree),
        )
        edge_count = _merge_components(forest, edges, lengths, edge_count)
    length_order = _argsort_stable(lengths)
    edges = tree.order[edges.take(length_order, axis=0)]
    return SpanningTree(edges, from_raw(space.measure, lengths[length_order]))


def _argsort_stable(values: FloatArray) -> IntArray:
    """Argsort `values` stably, trying the four times faster unstable sort in case of no ties."""
    order = np.argsort(values)
    return order if np.diff(values[order]).all() else np.argsort(values, kind="stable")


@routine
def find_root(parent: IntArray, item: int) -> int:
    """Return the union-find root of `item`, with path halving."""
    while parent[item] != item:
        parent[item] = parent[parent[item]]
        item = parent[item]
    return item


@kernel
def _scan_neighbor_edges(
    forest: _Forest, neighbor_positions: IntArray, raw_distances: FloatArray, component_count: int
) -> FloatArray:
    """Return each component's shortest outgoing edge among the precomputed neighbors."""
    component, core_distance, _, partner, length = forest
    best_lengths = np.full(component_count, np.inf)
    for i in range(len(component)):
        # Components only merge, so a row with no neighbor in another one never gains one.
        if length[i] < np.inf and component[partner[i]] == component[i]:
            length[i] = np.inf
            for rank in range(neighbor_positions.shape[1]):
                j = neighbor_positions[i, rank]
                if (
                    component[j] != component[i]
                    and max(raw_distances[i, rank], core_distance[i], core_distance[j]) < length[i]
                ):
                    partner[i], length[i] = (
                        j,
                        max(raw_distances[i, rank], core_distance[i], core_distance[j]),
                    )
        best_lengths[component[i]] = min(best_lengths[component[i]], length[i])
    return best_lengths


@kernel
def _label_nodes_by_component(tree: KDTree, component: IntArray) -> IntArray:
    """Return for each node the component that contains all its rows, or -1."""
    marks = np.empty(len(tree.first_child), np.int64)
    for node in range(len(marks) - 1, -1, -1):
        left = tree.first_child[node]
        if left:
            marks[node] = marks[left] if marks[left] == marks[left + 1] else -1
        else:
            first_component, mismatch_count = component[tree.start[node]], 0
            for i in range(tree.start[node], tree.stop[node]):
                mismatch_count += component[i] != first_component
            marks[node] = -1 if mismatch_count else first_component
    return marks


def _search_chunk(
    tree: KDTree, forest: _Forest, marks: IntArray, best_lengths: FloatArray, chunk: slice
) -> None:
    # Each task updates a private copy of the bounds, so ties do not depend on thread timing.
    _search_edges(tree, forest, marks, best_lengths.copy(), chunk.start, chunk.stop)


@routine
def _compute_leaf_lower_bound(
    tree: KDTree, traversal: Traversal, leaf: int, marks: IntArray
) -> float:
    """Return a lower bound on the distance from any row of `leaf` to another component."""
    if marks[leaf] < 0:
        return 0.0
    low, high, min_distance = tree.low[leaf], tree.high[leaf], np.inf
    stack_size = start_traversal(tree, traversal, leaf, low, high)
    while True:
        other_leaf, stack_size = find_next_leaf(
            tree, traversal, stack_size, low, high, min_distance, marks, marks[leaf]
        )
        if other_leaf < 0:
            return min_distance
        min_distance = compute_box_distance(tree, other_leaf, low, high)


@routine
def _count_outgoing_edges(
    raw_distances: FloatArray, component: IntArray, limit: float, source_component: int
) -> int:
    """Count rows within `limit` outside `source_component`, as a vectorized pre-check."""
    total = 0
    for i in range(len(raw_distances)):
        total += (raw_distances[i] < limit) & (component[i] != source_component)
    return total


@kernel
def _search_edges(
    tree: KDTree, forest: _Forest, marks: IntArray, best_lengths: FloatArray, first: int, last: int
) -> None:
    component, core_distance, lower_bound, partner, length = forest
    traversal = allocate_traversal(tree)
    bounded_leaf, leaf_bound = -1, 0.0
    for i in range(first, last):
        source_component, leaf = component[i], tree.leaf_index[i]
        if lower_bound[i] >= best_lengths[source_component]:
            continue
        if leaf != bounded_leaf:
            bounded_leaf, leaf_bound = leaf, _compute_leaf_lower_bound(tree, traversal, leaf, marks)
        lower_bound[i] = max(lower_bound[i], leaf_bound)
        if lower_bound[i] >= best_lengths[source_component]:
            continue
        point, limit = tree.points[i], best_lengths[source_component]
        stack_size = start_traversal(tree, traversal, leaf, point, point)
        while limit > lower_bound[i]:
            start, count, stack_size = find_next_matching_leaf(
                tree, traversal, stack_size, point, limit, marks, source_component
            )
            if count == 0:
                break
            raw_distances, leaf_components = (
                traversal.raw_distances[:count],
                component[start : start + count],
            )
            if _count_outgoing_edges(raw_distances, leaf_components, limit, source_component):
                for j in range(start, start + count):
                    if (
                        (raw_distances[j - start] < limit)
                        & (component[j] != source_component)
                        & (core_distance[j] < limit)
                    ):
                        limit = max(raw_distances[j - start], core_distance[i], core_distance[j])
                        partner[i], length[i] = j, limit
        lower_bound[i] = best_lengths[source_component] = limit


@kernel
def _merge_components(
    forest: _Forest, edges: IntArray, lengths: FloatArray, edge_count: int
) -> int:
    """Add each component's shortest edge, renumber the components and return the edge count."""
    component, _, _, partner, length = forest
    component_count = len(component) - edge_count
    source, parent = np.full(component_count, -1), np.arange(component_count)
    for i in range(len(component)):
        if source[component[i]] < 0 or length[i] < length[source[component[i]]]:
            source[component[i]] = i
    for i in source:
        a, b = find_root(parent, component[i]), find_root(parent, component[partner[i]])
        if a != b:
            parent[a] = b
            edges[edge_count, 0], edges[edge_count, 1], lengths[edge_count] = (
                i,
                partner[i],
                length[i],
            )
            edge_count += 1
    new_ids, next_id = np.empty(component_count, np.int64), 0
    for c in range(component_count):
        new_ids[c] = next_id
        next_id += parent[c] == c
    for c in range(component_count):
        new_ids[c] = new_ids[find_root(parent, c)]
    for i in range(len(component)):
        component[i] = new_ids[component[i]]
    return edge_count
