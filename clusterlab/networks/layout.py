"""Force-directed layout of a bounded subset of a network.

Fruchterman and Reingold (1991). Each iteration is quadratic in the number of nodes drawn.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from clusterlab.geometry.axes import compute_principal_axes
from clusterlab.networks.modularity import drop_cut_edges
from clusterlab.networks.result import NetworkAnalysis
from clusterlab.runtime import progress
from clusterlab.runtime.array_types import FloatArray, IntArray

MAX_NODES = 500
MAX_EDGES = 3000
_ITERATION_COUNT = 150
_INTER_CLUSTER_STIFFNESS = 0.25
"""Spring stiffness of an inter-cluster edge, relative to an intra-cluster edge."""


class NetworkLayout(NamedTuple):
    nodes: IntArray
    positions: FloatArray
    edges: IntArray
    """Shape (edges, 2), as indices into `nodes`."""


def compute_layout(analysis: NetworkAnalysis) -> NetworkLayout:
    """Lay out all nodes or, above `MAX_NODES`, those nearest to each cluster's hub."""
    graph, labels = analysis.network.graph, analysis.labels
    nodes = (
        np.arange(len(labels))
        if len(labels) <= MAX_NODES
        else _select_nodes_near_hubs(graph, labels)
    )
    upper_triangle = sparse.triu(graph[nodes][:, nodes]).tocoo()
    # Break ties in weight at random, not by node name.
    shuffled = np.random.default_rng(0).permutation(upper_triangle.nnz)
    edge_indices = shuffled[np.argsort(-upper_triangle.data[shuffled], kind="stable")[:MAX_EDGES]]
    edges = np.column_stack(upper_triangle.coords).astype(np.int64)[edge_indices]
    with progress.track_stage("Drawing the network"):
        return NetworkLayout(nodes, _compute_force_directed_positions(edges, labels[nodes]), edges)


def _select_nodes_near_hubs(graph: sparse.csr_array, labels: IntArray) -> IntArray:
    intra_cluster_graph = drop_cut_edges(graph, labels)
    degrees, sizes = np.diff(intra_cluster_graph.indptr), np.bincount(labels)
    by_degree = np.argsort(-degrees, kind="stable")
    hubs = by_degree[np.unique(labels[by_degree], return_index=True)[1]]
    hops = csgraph.dijkstra(intra_cluster_graph, indices=hubs, unweighted=True, min_only=True)
    order = np.lexsort((-degrees, hops, labels))
    rank = np.arange(len(labels)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    # Allocate nodes by the square root of cluster size, so that small clusters stay visible.
    priority = rank / np.sqrt(sizes[labels[order]])
    priority[labels[order] == 0] += len(labels)
    return np.sort(order[np.argsort(priority, kind="stable")[:MAX_NODES]])


def _compute_force_directed_positions(edges: IntArray, labels: IntArray) -> FloatArray:
    node_count, (sources, targets) = len(labels), edges.T
    angles = 2 * np.pi * labels / max(int(labels.max()), 1)
    positions = np.exp(1j * angles) + np.random.default_rng(0).normal(0, 0.3, (node_count, 2)) @ [
        1,
        1j,
    ]
    positions *= np.sqrt(node_count) / 2
    degrees = np.bincount(edges.ravel(), minlength=node_count)
    stiffness = np.where(labels[sources] == labels[targets], 1, _INTER_CLUSTER_STIFFNESS)
    stiffness = stiffness / np.minimum(degrees[sources], degrees[targets])
    for step_size in np.geomspace(np.sqrt(node_count) / 4, 0.02, _ITERATION_COUNT):
        progress.report_progress()
        forces = _compute_repulsion(positions) - 0.4 * (positions - positions.mean())
        edge_vectors = positions[targets] - positions[sources]
        np.add.at(forces, sources, stiffness * edge_vectors * np.abs(edge_vectors))
        np.add.at(forces, targets, -stiffness * edge_vectors * np.abs(edge_vectors))
        positions += forces * step_size / np.maximum(np.abs(forces), 1)
    points = np.column_stack([positions.real, positions.imag])
    return compute_principal_axes(points).project_points(
        points
    )  # Major axis horizontal, to fit a screen.


def _compute_repulsion(positions: np.ndarray) -> np.ndarray:
    x, y = positions.real.astype(np.float32), positions.imag.astype(np.float32)
    inverse_squared_distances = 1 / (
        np.square(x[:, None] - x) + np.square(y[:, None] - y) + np.float32(0.01)
    )
    return positions * inverse_squared_distances.sum(axis=1) - (
        inverse_squared_distances @ x + 1j * (inverse_squared_distances @ y)
    )
