"""Centroid linkage: merge the two clusters whose means are nearest.

A merge can reduce the distance to a third cluster, so heights may decrease (an inversion). Each
cluster caches its nearest higher-indexed neighbor and recomputes it lazily when it is stale
(Müllner 2011). Time is about rows squared; memory is linear. Ties go to the first row.
"""

import numpy as np

from clusterlab.geometry.distances import compute_squared_distances, find_min_index
from clusterlab.geometry.space import MetricSpace
from clusterlab.methods.hierarchy import build_linkage_from_edges
from clusterlab.runtime import progress
from clusterlab.runtime.array_types import FloatArray, IntArray
from clusterlab.runtime.compiled import kernel


def compute_centroid_linkage(space: MetricSpace) -> FloatArray:
    row_count = len(space)
    means = np.ascontiguousarray((space.points - space.points[0]).T)
    sizes, neighbor, bound = np.ones(row_count), np.full(row_count, -1), np.zeros(row_count)
    bound[-1] = np.inf
    edges, squared_heights = np.empty((row_count - 1, 2), np.int64), np.empty(row_count - 1)
    for start in range(0, row_count - 1, 512):
        progress.report_progress(start / row_count)
        chunk = slice(start, start + 512)
        _run_merges(means, sizes, neighbor, bound, edges[chunk], squared_heights[chunk])
    return build_linkage_from_edges(edges, np.sqrt(squared_heights))


@kernel
def _run_merges(
    means: FloatArray,
    sizes: FloatArray,
    neighbor: IntArray,
    bound: FloatArray,
    edges: IntArray,
    squared_heights: FloatArray,
) -> None:
    """Fill `edges` and `squared_heights` with the next merges.

    `bound` is the squared distance to `neighbor`, or a lower bound where `neighbor` is -1.
    """
    row_count = len(sizes)
    distances = np.empty(row_count)
    for merge in range(len(squared_heights)):
        a = find_min_index(bound, row_count)
        while neighbor[a] < 0:
            compute_squared_distances(
                means, a + 1, row_count - a - 1, means[:, a].copy(), distances
            )
            offset = find_min_index(distances, row_count - a - 1)
            neighbor[a], bound[a] = a + 1 + offset, distances[offset]
            a = find_min_index(bound, row_count)
        b = neighbor[a]
        edges[merge, 0], edges[merge, 1], squared_heights[merge] = a, b, bound[a]
        sizes[b] += sizes[a]
        for j in range(len(means)):
            means[j, b] += (means[j, a] - means[j, b]) * sizes[a] / sizes[b]
        means[0, a] = bound[a] = np.inf  # Make the merged cluster infinitely distant.
        compute_squared_distances(means, 0, b, means[:, b].copy(), distances)
        for i in range(b):
            if distances[i] < bound[i]:
                neighbor[i], bound[i] = b, distances[i]
            elif neighbor[i] == a or neighbor[i] == b:
                neighbor[i] = -1
        if b < row_count - 1:
            neighbor[b], bound[b] = -1, 0.0
