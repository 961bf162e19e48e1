"""Regularized eigenvectors for partitioning a network.

In a sparse network, the leading eigenvectors of the plain Laplacian localize on dangling chains
and tiny subgraphs. Adding the mean degree to every degree prevents that (Qin and Rohe 2013; Zhang
and Rohe 2018). High-diameter networks, such as roads and meshes, keep the plain Laplacian.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse, special
from scipy.sparse import csgraph

from clusterlab.methods import graph_cuts
from clusterlab.runtime.array_types import FloatArray

_TOLERANCE = 1e-3
"""Well-separated eigenvalues converge far beyond this. The rest are noise and need no more."""
_LOCALIZATION_THRESHOLD = 0.1
"""An eigenvector whose support is below this fraction of the mean cluster size is discounted."""


class Eigenpairs(NamedTuple):
    values: FloatArray
    """Eigenvalues of the regularized, normalized adjacency matrix, in descending order."""
    vectors: FloatArray
    supports: FloatArray
    """Effective node count of each eigenvector: the perplexity of its squared entries."""

    def discount_eigenvalues(self, cluster_size: float) -> FloatArray:
        discount = np.minimum(self.supports / (_LOCALIZATION_THRESHOLD * cluster_size), 1)
        return np.minimum(self.values * discount, self.values)

    def select_eigenvectors(self, k: int) -> FloatArray:
        """Return the `k` eigenvectors with the largest discounted eigenvalues."""
        order = np.argsort(-self.discount_eigenvalues(len(self.vectors) / k), kind="stable")
        return self.vectors[:, order[:k]]


def compute_mean_degree(graph: sparse.csr_array) -> float:
    """Return the mean positive degree, with degrees capped at 10 times the median."""
    degrees = graph.sum(axis=1)
    degrees = degrees[degrees > 0]
    return float(np.minimum(degrees, 10 * np.median(degrees)).mean())


def compute_eigenpairs(graph: sparse.csr_array, count: int, tau: float) -> Eigenpairs:
    """Compute up to `count` eigenpairs of a connected `graph`, adding `tau` to each degree."""
    degrees = graph.sum(axis=1)
    if _has_long_paths(graph):
        laplacian_spectrum = graph_cuts.compute_spectrum(graph, count)
        values = (1 - laplacian_spectrum.values) * degrees.mean() / (degrees.mean() + tau)
        vectors = laplacian_spectrum.vectors * np.sqrt(degrees)[:, None]
    else:
        values, vectors = graph_cuts.compute_leading_eigenpairs(
            graph, degrees + tau, count, _TOLERANCE
        )
    return Eigenpairs(values, vectors, np.exp(special.entr(vectors**2).sum(axis=0)))


def _has_long_paths(graph: sparse.csr_array) -> bool:
    """Return whether the median hop count from the highest-degree node exceeds log2(n)."""
    hops = csgraph.dijkstra(graph, indices=np.diff(graph.indptr).argmax(), unweighted=True)
    return bool(np.median(hops) > np.log2(len(hops)))
