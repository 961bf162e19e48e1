"""Partition a network by spectral embedding or recursive bisection, and suggest k.

Each connected component is partitioned separately. Clusters are allocated to components by
eigenvalue, so a tiny component gets one only when no larger one is worth dividing. Labels start
at 0; -1 is unassigned.
"""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from clusterlab.methods import graph_cuts
from clusterlab.methods.graph_cuts import Bisection
from clusterlab.methods.kmeans import fit_kmeans
from clusterlab.methods.numbering import to_cluster_numbers
from clusterlab.networks.eigenvectors import Eigenpairs, compute_eigenpairs, compute_mean_degree
from clusterlab.networks.modularity import PartitionScore, refine_partition, score_partition
from clusterlab.networks.network import Network
from clusterlab.runtime import progress
from clusterlab.runtime.array_types import FloatArray, IntArray

DEFAULT_MAX_K = 20
_EXTRA_EIGENVECTOR_COUNT = 4
_EXTENDED_MAX_K = 60
_MAJOR_COMPONENT_FRACTION = 0.2
"""A component above this fraction of the largest one's size is always assigned a cluster."""


class Component(NamedTuple):
    nodes: IntArray
    graph: sparse.csr_array
    eigenpairs: Eigenpairs


class KSuggestion(NamedTuple):
    k: int
    ks: list[int]
    modularities: list[float]


def partition_network(network: Network, k: int, use_bisection: bool, seed: int) -> IntArray:
    labels = np.full(len(network.nodes), -1)
    for component, cluster_count in _allocate_clusters(network, k):
        if use_bisection:
            raw_labels = _partition_by_bisection(
                component.graph, cluster_count, network.graph.data.sum()
            )
        else:
            raw_labels = _partition_by_embedding(
                component.eigenpairs, cluster_count, seed, n_init=10
            )
        labels[component.nodes] = (
            refine_partition(component.graph, raw_labels, seed) + labels.max() + 1
        )
    return _assign_major_components(network, labels)


def suggest_k(network: Network, seed: int) -> KSuggestion:
    """Select the k whose approximate partition has the minimum description length.

    In a sparse network, modularity keeps rising with k by overfitting. It decides only when there
    are too few edges for any partition to reduce the description length.
    """
    max_k = min(DEFAULT_MAX_K, network.connected_node_count)
    scores: dict[int, PartitionScore] = {}
    for k in range(1, max_k + 1):
        progress.report_progress(k / max_k)
        scores[k] = _score_approximate_partition(network, k, seed)
    if (
        _select_best_k(scores) > DEFAULT_MAX_K - 3
        and network.connected_node_count > _EXTENDED_MAX_K
    ):
        k = _find_eigengap_k(network)
        scores[k] = _score_approximate_partition(network, k, seed)
    return KSuggestion(
        _select_best_k(scores),
        list(scores),
        [partition_score.modularity for partition_score in scores.values()],
    )


def _select_best_k(scores: dict[int, PartitionScore]) -> int:
    if any(
        partition_score.description_length_gain > 0
        for k, partition_score in scores.items()
        if k > 1
    ):
        return max(scores, key=lambda k: scores[k].description_length_gain)
    return max(scores, key=lambda k: round(scores[k].modularity, 9))


def _score_approximate_partition(network: Network, k: int, seed: int) -> PartitionScore:
    labels = np.full(len(network.nodes), -1)
    for component, cluster_count in _allocate_clusters(network, k):
        labels[component.nodes] = (
            _partition_by_embedding(component.eigenpairs, cluster_count, seed, 2) + labels.max() + 1
        )
    return score_partition(
        network.graph, to_cluster_numbers(_assign_major_components(network, labels))
    )


def _find_eigengap_k(network: Network) -> int:
    cluster_size = network.connected_node_count / DEFAULT_MAX_K
    eigenvalues = np.concatenate(
        [
            component.eigenpairs.discount_eigenvalues(cluster_size)
            for component in _get_components(network, _EXTENDED_MAX_K)
        ]
    )
    return DEFAULT_MAX_K + int(
        np.diff(np.sort(eigenvalues)[::-1][DEFAULT_MAX_K - 1 : _EXTENDED_MAX_K + 1]).argmin()
    )


def _assign_major_components(network: Network, labels: IntArray) -> IntArray:
    """Assign major components that got no cluster to the last cluster."""
    return np.where(
        (labels < 0) & _get_major_component_mask(network)[network.component_labels],
        labels.max(),
        labels,
    )


def _get_major_component_mask(network: Network) -> np.ndarray:
    sizes = np.bincount(network.component_labels)
    return (sizes > _MAJOR_COMPONENT_FRACTION * sizes[0]) & (sizes > 1)


def _get_components(network: Network, k: int) -> list[Component]:
    """Return the largest components with their eigenpairs, cached for `k <= _EXTENDED_MAX_K`."""
    max_k = next(bound for bound in (DEFAULT_MAX_K, _EXTENDED_MAX_K, k) if k <= bound)

    def decompose_components() -> list[Component]:
        tau, components = compute_mean_degree(network.graph), []
        for component_index in np.flatnonzero(np.bincount(network.component_labels)[:max_k] > 1):
            nodes = np.flatnonzero(network.component_labels == component_index)
            graph = network.graph[nodes][:, nodes]
            components.append(
                Component(
                    nodes, graph, compute_eigenpairs(graph, max_k + _EXTRA_EIGENVECTOR_COUNT, tau)
                )
            )
        return components

    return (
        network.cache.get_or_compute(("parts", max_k), decompose_components)
        if max_k <= _EXTENDED_MAX_K
        else decompose_components()
    )


def _allocate_clusters(network: Network, k: int) -> list[tuple[Component, int]]:
    """Distribute `k` clusters, and return (component, count) for each component that gets any."""
    components, is_major = _get_components(network, k), _get_major_component_mask(network)
    component_eigenvalues = [
        np.sort(component.eigenpairs.discount_eigenvalues(network.connected_node_count / k))[::-1]
        for component in components
    ]
    for index, values in enumerate(component_eigenvalues):
        values[0] = np.inf if is_major[index] else values[0]
    component_indices = np.repeat(
        np.arange(len(components)), [len(values) for values in component_eigenvalues]
    )
    cluster_counts = np.bincount(
        component_indices[np.argsort(-np.concatenate(component_eigenvalues), kind="stable")[:k]]
    )
    return [
        (components[index], int(cluster_counts[index])) for index in np.flatnonzero(cluster_counts)
    ]


def _partition_by_embedding(eigenpairs: Eigenpairs, k: int, seed: int, n_init: int) -> IntArray:
    """Run k-means on the normalized rows of the best `k` eigenvectors."""
    if k == 1:
        return np.zeros(len(eigenpairs.vectors), np.int64)
    points = graph_cuts.build_embedding(
        graph_cuts.Spectrum(eigenpairs.values, eigenpairs.select_eigenvectors(k)), k
    )
    return fit_kmeans(points, k, seed, n_init=n_init, max_iter=30, tol=1e-3).labels


def _partition_by_bisection(graph: sparse.csr_array, k: int, total_weight: float) -> IntArray:
    """Bisect the cluster with the largest modularity gain until there are `k` clusters."""
    all_degrees = graph.sum(axis=1)

    def compute_modularity_loss(
        cuts: FloatArray, left_volumes: FloatArray, right_volumes: FloatArray
    ) -> FloatArray:
        return cuts - left_volumes * right_volumes / total_weight

    def bisect_cluster(nodes: IntArray) -> Bisection:
        subgraph, degrees = graph[nodes][:, nodes], all_degrees[nodes]
        sweep = partial(
            graph_cuts.find_sweep_cut,
            subgraph,
            nodes,
            degrees,
            cost_function=compute_modularity_loss,
        )
        return min(map(sweep, _iter_sweep_orders(subgraph, degrees)), key=lambda split: split.cost)

    return graph_cuts.bisect_recursively(np.zeros(graph.shape[0], np.int64), k, bisect_cluster)


def _iter_sweep_orders(graph: sparse.csr_array, degrees: FloatArray) -> Iterator[IntArray]:
    """Yield node orders for sweep cuts: by component, then by each leading eigenvector."""
    component_labels = graph_cuts.label_components(graph)
    yield np.argsort(component_labels, kind="stable")
    if len(largest_component := np.flatnonzero(component_labels == 0)) > 2:
        subgraph = graph[largest_component][:, largest_component]
        for vector in compute_eigenpairs(
            subgraph, _EXTRA_EIGENVECTOR_COUNT, compute_mean_degree(subgraph)
        ).vectors.T[1:]:
            coordinates = np.zeros(len(degrees))
            coordinates[largest_component] = vector / np.sqrt(degrees[largest_component])
            yield np.argsort(coordinates, kind="stable")
