"""Complete, average, weighted and Ward linkage by the nearest-neighbor chain (Murtagh 1983).

Follow nearest neighbors until two clusters are mutually nearest, then merge them. Time is rows
squared. There is no full distance matrix: only merged clusters and the end of the chain cache a
distance vector, and a singleton's is computed when the chain reaches it. Ties go to the previous
element of the chain, then to the first row.
"""

from typing import NamedTuple

import numpy as np

from clusterlab.geometry.distances import Measure, fill_distance_matrix, find_min_index
from clusterlab.geometry.space import MetricSpace
from clusterlab.methods.hierarchy import build_sorted_linkage
from clusterlab.runtime import progress
from clusterlab.runtime.array_types import FloatArray, IntArray
from clusterlab.runtime.compiled import kernel, routine

_LINKAGE_METHODS = ("complete", "average", "weighted", "ward")
_COMPLETE, _AVERAGE, _WEIGHTED, _WARD = range(4)
_MAX_CACHED_SINGLETONS = 32
"""Singletons deeper in the chain release their distance vectors, which bounds the memory."""


class _ChainState(NamedTuple):
    """A cluster is identified by the index of one of its rows."""

    distance_cache: FloatArray
    """One distance vector per slot. Unused slots are never paged in."""
    cluster_slot: IntArray
    owner: IntArray
    """The slot of each cluster (`cluster_slot`) and the cluster of each slot, or -1."""
    size: FloatArray
    merged_penalty: FloatArray
    """Infinite for a cluster that was merged into another, else 0."""
    chain: IntArray
    counts: IntArray
    """The chain length and the number of slots ever used."""


def compute_chain_linkage(space: MetricSpace, linkage_method: str) -> FloatArray:
    row_count = len(space)
    capacity = row_count // 2 + _MAX_CACHED_SINGLETONS + 2
    state = _ChainState(
        np.empty((capacity, row_count)),
        np.full(row_count, -1),
        np.full(capacity, -1),
        np.ones(row_count),
        np.zeros(row_count),
        np.empty(row_count, np.int64),
        np.zeros(2, np.int64),
    )
    edges, heights = np.empty((row_count - 1, 2), np.int64), np.empty(row_count - 1)
    for start in range(0, row_count - 1, 512):
        progress.report_progress(start / row_count)
        chunk = slice(start, start + 512)
        _run_merges(
            space.measure,
            space.columns,
            space.points,
            _LINKAGE_METHODS.index(linkage_method),
            state,
            edges[chunk],
            heights[chunk],
        )
    return build_sorted_linkage(edges, heights)


@kernel
def _run_merges(
    measure: Measure,
    columns: FloatArray,
    points: FloatArray,
    linkage_method: int,
    state: _ChainState,
    edges: IntArray,
    heights: FloatArray,
) -> None:
    chain, length, row_count = state.chain, state.counts[0], len(points)
    for merge in range(len(heights)):
        if length == 0:
            chain[0], length = find_min_index(state.merged_penalty, row_count), 1
        while True:
            tip = chain[length - 1]
            distances = _get_distance_vector(measure, columns, points, state, tip)
            for i in range(row_count):
                distances[i] += state.merged_penalty[i]
            nearest_cluster = find_min_index(distances, row_count)
            if length > 1 and distances[chain[length - 2]] <= distances[nearest_cluster]:
                break
            chain[length], length = nearest_cluster, length + 1
            if (
                length > _MAX_CACHED_SINGLETONS
                and state.size[chain[length - _MAX_CACHED_SINGLETONS - 1]] == 1
            ):
                _release_slot(state, chain[length - _MAX_CACHED_SINGLETONS - 1])
        other, length = chain[length - 2], length - 2
        _get_distance_vector(measure, columns, points, state, other)
        edges[merge, 0], edges[merge, 1], heights[merge] = tip, other, distances[other]
        _merge_clusters(state, min(tip, other), max(tip, other), linkage_method)
    state.counts[0] = length


@kernel
def _get_distance_vector(
    measure: Measure, columns: FloatArray, points: FloatArray, state: _ChainState, row: int
) -> FloatArray:
    distance_cache, owner = state.distance_cache, state.owner
    if state.cluster_slot[row] < 0:
        free_slot = 0
        while owner[free_slot] >= 0:
            free_slot += 1
        fill_distance_matrix(
            measure, columns, points[row : row + 1], distance_cache[free_slot : free_slot + 1]
        )
        for slot in range(state.counts[1]):
            if owner[slot] >= 0:
                distance_cache[free_slot, owner[slot]] = distance_cache[slot, row]
        distance_cache[free_slot, row] = np.inf
        state.cluster_slot[row], owner[free_slot] = free_slot, row
        state.counts[1] = max(state.counts[1], free_slot + 1)
    return distance_cache[state.cluster_slot[row]]


@routine
def _release_slot(state: _ChainState, cluster: int) -> None:
    if state.cluster_slot[cluster] >= 0:
        state.owner[state.cluster_slot[cluster]] = -1
        state.cluster_slot[cluster] = -1


@kernel
def _merge_clusters(state: _ChainState, a: int, b: int, linkage_method: int) -> None:
    """Merge cluster `a` into `b`, by the formula of Lance and Williams (1967)."""
    distance_cache, owner, size = state.distance_cache, state.owner, state.size
    distances_a, distances_b = (
        distance_cache[state.cluster_slot[a]],
        distance_cache[state.cluster_slot[b]],
    )
    size_a, size_b, merge_distance = size[a], size[b], distances_b[a]
    if linkage_method == _COMPLETE:
        for i in range(len(size)):
            distances_b[i] = max(distances_a[i], distances_b[i])
    elif linkage_method == _WARD:
        for i in range(len(size)):
            weighted_squares = (size_a + size[i]) * distances_a[i] ** 2 + (
                size_b + size[i]
            ) * distances_b[i] ** 2
            distances_b[i] = np.sqrt(
                abs(weighted_squares - size[i] * merge_distance**2) / (size_a + size_b + size[i])
            )
    else:
        weight_a = size_a / (size_a + size_b) if linkage_method == _AVERAGE else 0.5
        for i in range(len(size)):
            distances_b[i] = weight_a * distances_a[i] + (1 - weight_a) * distances_b[i]
    for i in range(len(size)):  # The infinite entries may have turned into NaN.
        distances_b[i] = distances_b[i] if distances_b[i] >= 0 else np.inf
    size[b], state.merged_penalty[a] = size_a + size_b, np.inf
    _release_slot(state, a)
    for slot in range(state.counts[1]):
        if owner[slot] >= 0:
            distance_cache[slot, b] = distances_b[owner[slot]]
