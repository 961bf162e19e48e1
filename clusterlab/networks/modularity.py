"""Modularity (Newman and Girvan 2004), and local moves that raise it after partitioning."""

from typing import NamedTuple

import numpy as np
from scipy import sparse, special
from scipy.sparse import csgraph

from clusterlab.runtime import progress
from clusterlab.runtime.array_types import IntArray

_MAX_REFINEMENT_ROUNDS = 12


class PartitionScore(NamedTuple):
    modularity: float
    description_length_gain: float
    """Reduction in the description length of the edges, less the cost of encoding the labels, in
    nats (after Peixoto 2013).
    """


def compute_modularity(graph: sparse.csr_array, labels: IntArray) -> float:
    """Return the fraction of edge weight within clusters, less its expectation by chance."""
    return score_partition(graph, labels).modularity


def score_partition(graph: sparse.csr_array, labels: IntArray) -> PartitionScore:
    total_weight, degrees = graph.data.sum(), graph.sum(axis=1)
    intra_fraction = graph.data[~get_cut_edge_mask(graph, labels)].sum() / total_weight
    expected_fraction = np.square(np.bincount(labels, degrees) / total_weight).sum()
    if intra_fraction - expected_fraction < 1e-12:
        return PartitionScore(round(float(intra_fraction - expected_fraction), 12) + 0.0, 0.0)
    divergence = special.rel_entr(
        [intra_fraction, max(1 - intra_fraction, 0)], [expected_fraction, 1 - expected_fraction]
    ).sum()
    sizes = np.bincount(labels[degrees > 0])
    label_cost = -special.xlogy(sizes, sizes / sizes.sum()).sum()
    return PartitionScore(
        float(intra_fraction - expected_fraction), float(graph.nnz / 2 * divergence - label_cost)
    )


def get_cut_edge_mask(graph: sparse.csr_array, labels: IntArray) -> np.ndarray:
    """Return, for each stored edge of `graph`, whether its endpoints have different `labels`."""
    return np.repeat(labels, np.diff(graph.indptr)) != labels[graph.indices]


def drop_cut_edges(graph: sparse.csr_array, labels: IntArray) -> sparse.csr_array:
    intra_cluster_graph = graph.copy()
    intra_cluster_graph.data[get_cut_edge_mask(graph, labels)] = 0
    intra_cluster_graph.eliminate_zeros()
    return intra_cluster_graph


def sum_weights_by_cluster(graph: sparse.csr_array, labels: IntArray) -> sparse.csr_array:
    """Return each node's total edge weight to each cluster, shape (nodes, clusters)."""
    node_count = len(labels)
    return graph @ sparse.csr_array((np.ones(node_count), labels, np.arange(node_count + 1)))


def compute_row_argmax(weights: sparse.csr_array) -> IntArray:
    """Return the column of each row's largest stored value. Ties go to the lowest column."""
    entries = weights.tocoo()
    rows, columns = entries.coords
    row_maxima, best_columns = (
        np.full(weights.shape[0], -np.inf),
        np.full(weights.shape[0], weights.shape[1]),
    )
    np.maximum.at(row_maxima, rows, entries.data)
    is_maximum = entries.data == row_maxima[rows]
    np.minimum.at(best_columns, rows[is_maximum], columns[is_maximum].astype(np.int64))
    return best_columns


def refine_partition(graph: sparse.csr_array, labels: IntArray, seed: int) -> IntArray:
    """Raise the modularity of `labels` on a connected `graph` by node moves. No cluster empties."""
    rng, degrees = np.random.default_rng(seed), graph.sum(axis=1)
    best_labels, best_modularity = labels, compute_modularity(graph, labels)
    for _ in range(_MAX_REFINEMENT_ROUNDS):
        progress.report_progress()
        proposed_labels = _propose_moves(graph, degrees, labels)
        if (proposed_labels == labels).all():
            break
        # Apply a random subset of the moves: synchronous updates would oscillate.
        labels = np.where(rng.random(len(labels)) < 0.7, proposed_labels, labels)
        if np.count_nonzero(np.bincount(labels)) <= best_labels.max():
            labels = best_labels
        elif (new_modularity := compute_modularity(graph, labels)) > best_modularity:
            best_labels, best_modularity = labels, new_modularity
    return _reassign_fragments(graph, best_labels)


def _propose_moves(graph: sparse.csr_array, degrees: np.ndarray, labels: IntArray) -> IntArray:
    """Return each node's best cluster by modularity gain, among those it has more weight to."""
    weights = sum_weights_by_cluster(graph, labels).tocoo()
    rows, columns = weights.coords
    is_current_cluster = columns == labels[rows]
    current_weights = np.bincount(
        rows[is_current_cluster], weights.data[is_current_cluster], len(labels)
    )
    volumes = np.bincount(labels, degrees)
    volume_change = volumes[columns] - volumes[labels[rows]] + degrees[rows]
    weight_change = weights.data - current_weights[rows]
    gains = weight_change - degrees[rows] * volume_change / volumes.sum()
    is_improvement = (weight_change > 0) & (gains > 0)
    candidates = sparse.csr_array(
        (gains[is_improvement], (rows[is_improvement], columns[is_improvement])),
        shape=weights.shape,
    )
    return np.where(np.diff(candidates.indptr) > 0, compute_row_argmax(candidates), labels)


def _reassign_fragments(graph: sparse.csr_array, labels: IntArray) -> IntArray:
    """Give each small disconnected fragment the label of the nearest node in a large one."""
    fragment_labels = csgraph.connected_components(drop_cut_edges(graph, labels), directed=False)[1]
    sizes = np.bincount(fragment_labels)[fragment_labels]
    max_fragment_sizes = np.zeros(labels.max() + 1, np.int64)
    np.maximum.at(max_fragment_sizes, labels, sizes)
    anchors = np.flatnonzero(2 * sizes > max_fragment_sizes[labels])
    if len(anchors) == len(labels):
        return labels
    shortest_paths = csgraph.dijkstra(graph, True, anchors, True, unweighted=True, min_only=True)
    return labels[shortest_paths[2]]
