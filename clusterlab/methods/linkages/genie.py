"""Genie (Gagolewski, Bartoszuk and Cena 2016): single linkage with balanced cluster sizes.

Spanning tree edges are merged shortest first. While the Gini index of the cluster sizes exceeds the
threshold, only edges incident to a smallest cluster are eligible. Duplicate rows always merge
first. Beyond the spanning tree, the cost is at most rows ** 1.5.
"""

import numpy as np

from clusterlab.geometry.spanning import SpanningTree, find_root
from clusterlab.methods.hierarchy import build_linkage_from_edges
from clusterlab.runtime.array_types import FloatArray, IntArray
from clusterlab.runtime.compiled import kernel, routine


def compute_genie_linkage(tree: SpanningTree, gini_threshold: float) -> FloatArray:
    order = _compute_merge_order(tree.edges, tree.lengths, gini_threshold)
    # Cap the height of an edge merged out of order at that of the later merges.
    heights = np.minimum.accumulate(tree.lengths[order][::-1])[::-1]
    return build_linkage_from_edges(tree.edges[order], heights.copy())


@routine
def _update_size_counts(
    size_counts: IntArray, distinct_sizes: IntArray, size: int, delta: int
) -> int:
    """Add `delta` clusters of `size`; return the change in the sum of pairwise size differences.

    `size_counts` is a histogram of cluster sizes; `distinct_sizes` is a length followed by the
    sizes that occur.
    """
    difference_sum, size_index = 0, 0
    for i in range(1, distinct_sizes[0] + 1):
        difference_sum += size_counts[distinct_sizes[i]] * abs(distinct_sizes[i] - size)
        size_index = i if distinct_sizes[i] == size else size_index
    size_counts[size] += delta
    if size_index == 0:
        distinct_sizes[0] += 1
        distinct_sizes[distinct_sizes[0]] = size
    elif size_counts[size] == 0:
        distinct_sizes[size_index] = distinct_sizes[distinct_sizes[0]]
        distinct_sizes[0] -= 1
    return delta * difference_sum


@kernel
def _compute_merge_order(edges: IntArray, lengths: FloatArray, gini_threshold: float) -> IntArray:
    row_count = len(edges) + 1
    parent, size = np.arange(row_count), np.ones(row_count, np.int64)
    next_unused = np.arange(
        row_count
    )  # Union-find from an edge to the first unused edge at or after it.
    size_counts, distinct_sizes = (
        np.zeros(row_count + 1, np.int64),
        np.ones(row_count + 2, np.int64),
    )
    size_counts[1], difference_sum, min_size, scan_start = row_count, 0, 1, 0
    order = np.empty(row_count - 1, np.int64)
    for merge in range(row_count - 1):
        edge = find_root(next_unused, 0)
        if (
            difference_sum > gini_threshold * (row_count - merge - 1) * row_count
            and lengths[edge] > 0
        ):
            while size_counts[min_size] == 0:
                min_size, scan_start = min_size + 1, 0
            edge = find_root(next_unused, scan_start)
            while (
                size[find_root(parent, edges[edge, 0])] != min_size
                and size[find_root(parent, edges[edge, 1])] != min_size
            ):
                edge = find_root(next_unused, edge + 1)
            scan_start = edge
        a, b = find_root(parent, edges[edge, 0]), find_root(parent, edges[edge, 1])
        if size[a] > size[b]:
            a, b = b, a
        difference_sum += _update_size_counts(size_counts, distinct_sizes, size[a], -1)
        difference_sum += _update_size_counts(size_counts, distinct_sizes, size[b], -1)
        parent[a], size[b], next_unused[edge], order[merge] = b, size[a] + size[b], edge + 1, edge
        difference_sum += _update_size_counts(size_counts, distinct_sizes, size[b], 1)
    return order
