"""A k-d tree and the traversal that all searches share.

A node splits its rows at the mean of the highest-variance column. Leaves are contiguous
column-major ranges, so the distances to a whole leaf are vectorized. A distance without coordinates
(Gower, precomputed) gets a single leaf, which makes the searches brute force.
"""

from typing import NamedTuple

import numpy as np
from numba import uint64

from clusterlab.geometry.distances import (
    ARC,
    CHEBYSHEV,
    MANHATTAN,
    MIXED,
    Measure,
    compute_raw_distances,
)
from clusterlab.geometry.space import MetricSpace
from clusterlab.runtime.array_types import FloatArray, IntArray
from clusterlab.runtime.compiled import kernel, routine

_MAX_DEPTH = 48
"""Deeper nodes are split at the middle index, which bounds the traversal stack."""


class KDTree(NamedTuple):
    measure: Measure
    order: IntArray
    """The original row index at each tree position."""
    points: FloatArray
    columns: FloatArray
    """`points` and `columns` are in the tree's order."""
    start: IntArray
    stop: IntArray
    first_child: IntArray
    """The first child, followed by the second; 0 for a leaf. Children come after their parents."""
    parent: IntArray
    """-1 for the root."""
    depth: IntArray
    leaf_index: IntArray
    """The leaf that contains each tree position."""
    low: FloatArray
    high: FloatArray
    leaf_size: int


class Traversal(NamedTuple):
    """Scratch buffers of one search: the node stack and one leaf's raw distances."""

    nodes: IntArray
    bounds: FloatArray
    raw_distances: FloatArray


def get_kdtree(space: MetricSpace) -> KDTree:
    return space.cache.get_or_compute("k-d tree", lambda: build_kdtree(space))


def build_kdtree(space: MetricSpace, leaf_size: int | None = None) -> KDTree:
    if not space.has_coordinates:
        leaf_size = len(space)
    elif leaf_size is None:
        leaf_size = min(24 * space.width, 256)
    order, start, stop, first_child, depth = map(
        np.copy, _partition_points(space.points, leaf_size)
    )
    ordered_space = (
        space
        if len(first_child) == 1
        else MetricSpace(space.points.take(order, 0), space.measure, "")
    )
    low, high = _compute_bounding_boxes(ordered_space.columns, start, stop, first_child)
    internal_nodes, leaves = np.flatnonzero(first_child), np.flatnonzero(first_child == 0)
    parent = np.full(len(first_child), -1)
    parent[first_child[internal_nodes]] = parent[first_child[internal_nodes] + 1] = internal_nodes
    leaves = leaves[np.argsort(start[leaves])]
    leaf_index = np.repeat(leaves, (stop - start)[leaves])
    return KDTree(
        space.measure,
        order,
        ordered_space.points,
        ordered_space.columns,
        start,
        stop,
        first_child,
        parent,
        depth,
        leaf_index,
        low,
        high,
        leaf_size,
    )


def compute_node_diameters(tree: KDTree) -> FloatArray:
    """Return an upper bound on the distance between any two rows of each node."""
    if tree.measure.form >= MIXED:
        return np.full(len(tree.first_child), np.inf)
    extents = MetricSpace(tree.high - tree.low, tree.measure, "")
    return extents.compute_distances(MetricSpace(np.zeros((1, extents.width)), tree.measure, ""))[0]


@routine
def _choose_split(points: FloatArray, order: IntArray, start: int, stop: int) -> tuple[int, float]:
    """Return the highest-variance column in a sample of the node's rows, and its mean."""
    step = max(1, (stop - start) // 24)
    best_column, max_variance, pivot = 0, -1.0, 0.0
    for j in range(points.shape[1]):
        origin, count, total, sum_of_squares = points[order[start], j], 0, 0.0, 0.0
        for i in range(start, stop, step):
            value = points[order[i], j] - origin
            count, total, sum_of_squares = count + 1, total + value, sum_of_squares + value * value
        if sum_of_squares - total * total / count > max_variance:
            best_column, max_variance, pivot = (
                j,
                sum_of_squares - total * total / count,
                origin + total / count,
            )
    return best_column, pivot


@kernel
def _partition_points(
    points: FloatArray, leaf_size: int
) -> tuple[IntArray, IntArray, IntArray, IntArray, IntArray]:
    row_count = len(points)
    order = np.arange(row_count)
    start, stop = np.empty(2 * row_count, np.int64), np.empty(2 * row_count, np.int64)
    first_child, depth = np.empty(2 * row_count, np.int64), np.empty(2 * row_count, np.int64)
    start[0], stop[0], depth[0] = 0, row_count, 0
    node, node_count = 0, 1
    while node < node_count:
        first, last = start[node], stop[node]
        first_child[node] = 0
        if last - first > leaf_size:
            column, pivot = _choose_split(points, order, first, last)
            middle = first
            for i in range(
                first, last
            ):  # An unconditional swap is faster than a mispredicted branch.
                row = order[i]
                order[i], order[middle] = order[middle], row
                middle += points[row, column] < pivot
            if not first < middle < last or depth[node] >= _MAX_DEPTH:
                middle = (first + last) // 2
            first_child[node] = node_count
            start[node_count], stop[node_count] = first, middle
            start[node_count + 1], stop[node_count + 1] = middle, last
            depth[node_count] = depth[node_count + 1] = depth[node] + 1
            node_count += 2
        node += 1
    return (
        order,
        start[:node_count],
        stop[:node_count],
        first_child[:node_count],
        depth[:node_count],
    )


@kernel
def _compute_bounding_boxes(
    columns: FloatArray, start: IntArray, stop: IntArray, first_child: IntArray
) -> tuple[FloatArray, FloatArray]:
    low, high = (
        np.empty((len(first_child), len(columns))),
        np.empty((len(first_child), len(columns))),
    )
    for node in range(len(first_child) - 1, -1, -1):
        left = first_child[node]
        for j in range(len(columns)):
            if left:
                minimum, maximum = (
                    min(low[left, j], low[left + 1, j]),
                    max(high[left, j], high[left + 1, j]),
                )
            else:
                minimum, maximum = np.inf, -np.inf
                for i in range(start[node], stop[node]):
                    minimum, maximum = min(minimum, columns[j, i]), max(maximum, columns[j, i])
            low[node, j], high[node, j] = minimum, maximum
    return low, high


@routine
def compute_box_distance(tree: KDTree, node: int, low: FloatArray, high: FloatArray) -> float:
    """Return the minimum raw distance from the box of `node` to the box `low` to `high`.

    For a point, pass it as both `low` and `high`.
    """
    form, total, node_index = tree.measure.form, 0.0, uint64(node)
    if form <= ARC:
        for j in range(uint64(len(tree.columns))):
            total += (
                max(tree.low[node_index, j] - high[j], low[j] - tree.high[node_index, j], 0.0) ** 2
            )
        return total
    for j in range(uint64(len(tree.columns))):
        difference = max(tree.low[node_index, j] - high[j], low[j] - tree.high[node_index, j], 0.0)
        if form == CHEBYSHEV:
            total = max(total, difference)
        else:
            total += difference if form == MANHATTAN else difference**tree.measure.constant
    return total


@kernel
def allocate_traversal(tree: KDTree) -> Traversal:
    capacity = _MAX_DEPTH + 64
    return Traversal(np.empty(capacity, np.int64), np.empty(capacity), np.empty(2 * tree.leaf_size))


@routine
def start_traversal(
    tree: KDTree, traversal: Traversal, node: int, low: FloatArray, high: FloatArray
) -> int:
    """Initialize the stack for a query box inside `node`, and return the stack size.

    The stack holds `node`, its sibling, its parent's sibling and so on. That covers the whole tree,
    nearest first, without a descent from the root. The root, node 0, is valid for any box.
    """
    depth = tree.depth[node]
    traversal.nodes[depth], traversal.bounds[depth] = node, 0.0
    for level in range(depth - 1, -1, -1):
        sibling = node + 1 if node % 2 else node - 1
        traversal.nodes[level], traversal.bounds[level] = (
            sibling,
            compute_box_distance(tree, sibling, low, high),
        )
        node = tree.parent[node]
        if sibling % 2 and traversal.bounds[level] == 0:  # Duplicates across leaves share one path.
            traversal.nodes[level], depth = node, level
    return depth + 1


@routine
def find_next_leaf(
    tree: KDTree,
    traversal: Traversal,
    stack_size: int,
    low: FloatArray,
    high: FloatArray,
    limit: float,
    marks: IntArray,
    skip_mark: int,
) -> tuple[int, int]:
    """Return the next leaf within `limit` of the query box (or -1) and the new stack size.

    The nearer child is visited first. A node is skipped if `marks[node] == skip_mark`.
    """
    while stack_size:
        stack_size -= 1
        node, bound = traversal.nodes[stack_size], traversal.bounds[stack_size]
        while bound < limit and marks[node] != skip_mark:
            first_child = tree.first_child[node]
            if first_child == 0:
                return node, stack_size
            left_bound, right_bound = (
                compute_box_distance(tree, first_child, low, high),
                compute_box_distance(tree, first_child + 1, low, high),
            )
            is_right_nearer = right_bound < left_bound
            node, bound = first_child + is_right_nearer, min(left_bound, right_bound)
            traversal.nodes[stack_size], traversal.bounds[stack_size] = (
                first_child + 1 - is_right_nearer,
                max(left_bound, right_bound),
            )
            stack_size += max(left_bound, right_bound) < limit
    return -1, 0


@routine
def compute_leaf_distances(
    tree: KDTree, traversal: Traversal, leaf: int, point: FloatArray
) -> tuple[int, int]:
    """Write raw distances from `point` to `leaf` into `traversal`; return its start and size."""
    start, count = tree.start[leaf], tree.stop[leaf] - tree.start[leaf]
    compute_raw_distances(tree.measure, tree.columns, start, count, point, traversal.raw_distances)
    return start, count


@routine
def count_below(values: FloatArray, count: int, limit: float) -> int:
    """Count `values[:count]` below `limit`: a vectorized pre-check that rejects most leaves."""
    total = 0
    for i in range(count):
        total += values[i] < limit
    return total


@routine
def find_next_matching_leaf(
    tree: KDTree,
    traversal: Traversal,
    stack_size: int,
    point: FloatArray,
    limit: float,
    marks: IntArray,
    skip_mark: int,
) -> tuple[int, int, int]:
    """Advance to the next leaf with a row within `limit`, and fill `traversal.raw_distances`.

    Return the leaf's start, its size (0 if none remains) and the new stack size.
    """
    while True:
        leaf, stack_size = find_next_leaf(
            tree, traversal, stack_size, point, point, limit, marks, skip_mark
        )
        if leaf < 0:
            return 0, 0, 0
        start, count = compute_leaf_distances(tree, traversal, leaf, point)
        if count_below(traversal.raw_distances, count, limit):
            return start, count, stack_size


def get_search_chunk_size(tree: KDTree) -> int:
    """Return the queries per task, balancing thread overhead against cancellation latency."""
    return int(np.clip(2**28 // tree.columns.size, 64, 8192)) if tree.low.shape[1] > 3 else 8192
