"""Partition a weighted graph by the eigenvectors of its normalized Laplacian.

Shi and Malik (2000); Ng, Jordan and Weiss (2002). A graph is a symmetric sparse matrix. Each
connected component is solved separately, so it contributes exactly one zero eigenvalue.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse
from scipy.sparse import csgraph
from scipy.sparse.linalg import ArpackNoConvergence, LinearOperator, eigsh

from clusterlab.geometry.axes import flip_signs
from clusterlab.methods import multigrid
from clusterlab.runtime import progress
from clusterlab.runtime.array_types import FloatArray, IntArray

_MAX_DENSE_NODES = 200
_MULTIGRID_NODE_THRESHOLD, _MAX_MULTIGRID_VECTORS = 20_000, 4
"""With fewer nodes or more vectors, factorizing the Laplacian is as fast."""
_SHIFT = 1 + 1e-8
"""Keeps the Laplacian invertible."""


class Spectrum(NamedTuple):
    values: FloatArray
    """The smallest eigenvalues, ascending, from 0 to 2."""
    vectors: FloatArray
    """Random-walk Laplacian eigenvectors, shape (nodes, values); constant for eigenvalue 0."""


class Bisection(NamedTuple):
    cost: float
    split_nodes: IntArray
    """The nodes that move to the new cluster."""


def label_components(graph: sparse.csr_array) -> IntArray:
    """Label each node with its connected component, numbered by decreasing size."""
    labels = csgraph.connected_components(graph, connection="strong")[1]
    return np.argsort(np.argsort(-np.bincount(labels), kind="stable"))[labels]


def compute_spectrum(
    graph: sparse.csr_array, count: int, component_labels: IntArray | None = None
) -> Spectrum:
    """Compute the `count` smallest eigenpairs.

    Pass `component_labels` to avoid recomputing them.
    """
    component_labels = label_components(graph) if component_labels is None else component_labels
    count = min(count, len(component_labels))
    nonzero_count = max(count - (int(component_labels.max()) + 1), 0)
    eigenpairs: list[tuple[float, IntArray, FloatArray]] = []
    all_degrees = graph.sum(axis=1)
    for component in range(min(int(component_labels.max()) + 1, count)):
        nodes = np.flatnonzero(component_labels == component)
        degrees = all_degrees[nodes]
        eigenpairs.append((0.0, nodes, np.full(len(nodes), (degrees.sum() or 1.0) ** -0.5)))
        if nonzero_count and len(nodes) > 1:
            subgraph = graph if len(nodes) == len(component_labels) else graph[nodes][:, nodes]
            values, vectors = compute_leading_eigenpairs(subgraph, degrees, nonzero_count + 1)
            for value, vector in zip(values[1:], vectors.T[1:], strict=True):
                eigenpairs.append((max(1 - value, 1e-300), nodes, vector * degrees**-0.5))
    eigenpairs = sorted(eigenpairs, key=lambda pair: pair[0])[:count]
    vectors = np.zeros((len(component_labels), count))
    for column, (_, nodes, vector) in enumerate(eigenpairs):
        vectors[nodes, column] = vector
    return Spectrum(np.array([pair[0] for pair in eigenpairs]), flip_signs(vectors))


def find_eigengap(eigenvalues: FloatArray) -> int | None:
    """Return the number of ascending `eigenvalues` before the eigengap, or None without one.

    Gaps are ratios, because the eigenvalues of a ring or path grow quadratically: their differences
    are unbounded, but their ratios stay near 4 or below. Only a ratio of 10 overrides the number of
    connected components. Of nearly equal ratios the last wins, since it spans the larger
    difference.
    """
    component_count = int(np.count_nonzero(eigenvalues == 0))
    nonzero_values = eigenvalues[component_count:].clip(1e-12)
    ratios = nonzero_values[1:] / nonzero_values[:-1]
    if ratios.max(initial=0) < (10 if component_count > 1 else 2.5):
        return component_count if 1 < component_count < len(eigenvalues) else None
    return component_count + 1 + int(np.flatnonzero(ratios >= 0.75 * ratios.max())[-1])


def compute_leading_eigenpairs(
    graph: sparse.csr_array, degrees: FloatArray, count: int, tol: float = 1e-8
) -> tuple[FloatArray, FloatArray]:
    """Compute up to `count` eigenpairs of D^-1/2 W D^-1/2, largest first.

    `graph` must be connected. `degrees` may be inflated to regularize the matrix.
    """
    node_count, scale = len(degrees), degrees**-0.5
    weights = np.repeat(scale, np.diff(graph.indptr)) * graph.data * scale[graph.indices]
    adjacency = sparse.csr_array((weights, graph.indices, graph.indptr), graph.shape)
    count = min(count, node_count)
    # High-diameter graphs and very weak edges give eigenvalues too clustered for Lanczos.
    has_weak_edges = node_count <= 3000 and graph.data.min() < 1e-6 * graph.data.max()
    if node_count <= max(_MAX_DENSE_NODES, 3 * count) or (
        node_count <= 3000 and graph.nnz > node_count**2 / 8
    ):
        values, vectors = linalg.eigh(
            adjacency.toarray(), subset_by_index=(node_count - count, node_count - 1)
        )
    elif has_weak_edges or _has_narrow_bfs_levels(graph):
        eigenpairs = _solve_multigrid(adjacency, degrees, count)
        values, vectors = eigenpairs or _solve_shift_invert(adjacency, count)
    else:
        try:
            values, vectors = _run_lanczos(adjacency.dot, node_count, count, tol)
        except ArpackNoConvergence:
            values, vectors = _solve_shift_invert(adjacency, count)
    order = np.argsort(-values)
    return values[order], np.ascontiguousarray(vectors[:, order])


def _build_laplacian(adjacency: sparse.csr_array) -> sparse.csr_array:
    return _SHIFT * sparse.eye_array(adjacency.shape[0], format="csr") - adjacency


def _solve_shift_invert(adjacency: sparse.csr_array, count: int) -> tuple[FloatArray, FloatArray]:
    """Compute `count` eigenpairs of the inverse Laplacian, whose eigenvalues are well separated."""
    solve = multigrid.factorize_laplacian(_build_laplacian(adjacency))
    try:
        values, vectors = _run_lanczos(solve, adjacency.shape[0], count, 1e-6, extra_vectors=4)
    except ArpackNoConvergence:
        return _run_inverse_iteration(adjacency, solve, count)
    return _SHIFT - 1 / values, vectors


def _solve_multigrid(
    adjacency: sparse.csr_array, degrees: FloatArray, count: int
) -> tuple[FloatArray, FloatArray] | None:
    """Return `count` eigenpairs, or None to fall back on factorization.

    It falls back if factorization is as fast, `degrees` are inflated, or LOBPCG does not converge.
    """
    null_vector = np.sqrt(degrees / degrees.sum())
    is_applicable = (
        len(null_vector) > _MULTIGRID_NODE_THRESHOLD and 1 < count <= _MAX_MULTIGRID_VECTORS
    )
    if not (is_applicable and np.allclose(adjacency @ null_vector, null_vector, 1e-10, 0)):
        return None
    eigenpairs = multigrid.compute_smallest_eigenpairs(
        _build_laplacian(adjacency), null_vector, count - 1
    )
    return eigenpairs and (
        np.r_[1, _SHIFT - eigenpairs[0]],
        np.vstack([null_vector, eigenpairs[1]]).T,
    )


def _run_inverse_iteration(
    adjacency: sparse.csr_array, solve: Callable[[FloatArray], FloatArray], count: int
) -> tuple[FloatArray, FloatArray]:
    """Handle near-degenerate eigenvalues, for which any basis of the eigenspace cuts
    equally well.
    """
    basis = np.random.default_rng(0).normal(size=(adjacency.shape[0], count))
    for _ in range(20):
        progress.report_progress()
        basis = np.linalg.qr(solve(basis))[0]
    values, coefficients = linalg.eigh(basis.T @ (adjacency @ basis))
    return values, basis @ coefficients


def _run_lanczos(
    multiply: Callable[[FloatArray], FloatArray],
    size: int,
    count: int,
    tol: float,
    extra_vectors: int = 12,
) -> tuple[FloatArray, FloatArray]:
    def multiply_with_progress(vector: FloatArray) -> FloatArray:
        progress.report_progress()
        return multiply(vector)

    operator = LinearOperator((size, size), multiply_with_progress, dtype=float)
    initial_vector, basis_size = (
        np.random.default_rng(0).uniform(0.5, 1.5, size),
        2 * count + extra_vectors,
    )
    return eigsh(
        operator, count, which="LA", v0=initial_vector, ncv=basis_size, maxiter=1000, tol=tol
    )


def _has_narrow_bfs_levels(graph: sparse.csr_array) -> bool:
    """Return whether the breadth-first search levels of `graph` are small, as in a planar mesh."""
    order, parents = csgraph.breadth_first_order(graph, 0)
    # Each level holds the children of the previous one, listed in their parents' order.
    level_ends = 1 + np.cumsum(np.bincount(parents[order[1:]], minlength=len(parents))[order])
    end, max_level_size = 1, 1
    while end < len(order):
        end, max_level_size = level_ends[end - 1], max(max_level_size, level_ends[end - 1] - end)
    return bool(max_level_size < 8 * np.sqrt(len(order)))


def build_embedding(eigenpairs: Spectrum, k: int) -> FloatArray:
    """Return the first `k` eigenvectors with each row scaled to unit norm."""
    vectors = eigenpairs.vectors[:, :k]
    norms = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.ascontiguousarray(vectors / np.where(norms > 0, norms, 1.0))


def partition_by_bisection(graph: sparse.csr_array, k: int) -> IntArray:
    """Split `graph` into `k` clusters by Fiedler vector bisection, cheapest cut first."""
    return bisect_recursively(
        np.minimum(label_components(graph), k - 1), k, partial(_find_fiedler_cut, graph)
    )


def bisect_recursively(
    labels: IntArray, k: int, bisect: Callable[[IntArray], Bisection]
) -> IntArray:
    """Apply the cheapest split that `bisect` returns for any cluster, until there are `k`."""
    labels = labels.copy()
    splits: dict[int, Bisection] = {}
    for new_label in range(labels.max() + 1, k):
        for cluster in sorted(set(range(new_label)) - splits.keys()):
            nodes = np.flatnonzero(labels == cluster)
            splits[cluster] = bisect(nodes) if len(nodes) > 1 else Bisection(np.inf, nodes)
        labels[splits.pop(min(splits, key=lambda cluster: splits[cluster].cost)).split_nodes] = (
            new_label
        )
    return labels


def find_sweep_cut(
    subgraph: sparse.csr_array,
    nodes: IntArray,
    degrees: FloatArray,
    order: IntArray,
    cost_function: Callable[[FloatArray, FloatArray, FloatArray], FloatArray],
) -> Bisection:
    """Find the cheapest cut between a prefix of `order` and the remaining nodes.

    `subgraph` is induced by `nodes`. `cost_function` takes the cut weight and both sides' volumes.
    """
    edges, rank = subgraph.tocoo(), np.argsort(order)
    source_ranks, target_ranks = (rank[end] for end in edges.coords)
    cut_deltas = np.bincount(
        source_ranks, edges.data * np.sign(target_ranks - source_ranks), len(order)
    )
    cuts, volumes = np.cumsum(cut_deltas, dtype=float)[:-1], np.cumsum(degrees[order])
    costs = cost_function(cuts, volumes[:-1], volumes[-1] - volumes[:-1])
    return Bisection(float(costs.min()), nodes[order[: costs.argmin() + 1]])


def _compute_normalized_cut(
    cuts: FloatArray, left_volumes: FloatArray, right_volumes: FloatArray
) -> FloatArray:
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.nan_to_num(cuts.clip(0) / left_volumes + cuts.clip(0) / right_volumes, nan=2.0)


def _find_fiedler_cut(graph: sparse.csr_array, nodes: IntArray) -> Bisection:
    subgraph = graph[nodes][:, nodes]
    order = np.argsort(compute_spectrum(subgraph, 2).vectors[:, 1], kind="stable")
    return find_sweep_cut(subgraph, nodes, subgraph.sum(axis=1), order, _compute_normalized_cut)
