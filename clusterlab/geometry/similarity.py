"""Similarity graphs for spectral clustering."""

import numpy as np
from scipy import sparse

from clusterlab.geometry.neighbors import find_neighbors
from clusterlab.geometry.space import MetricSpace
from clusterlab.runtime.array_types import FloatArray
from clusterlab.runtime.errors import ClusterlabError

SIMILARITIES = {
    "gaussian": "Gaussian",
    "inverse_distance": "Inverse distance",
    "cosine": "Cosine",
    "inner_product": "Absolute inner product",
}


def build_neighbor_graph(space: MetricSpace, neighbor_count: int) -> sparse.csr_array:
    """Build the symmetric graph that links each row to its `neighbor_count` nearest others.

    Weights decay with distance under local scaling (Zelnik-Manor and Perona 2004). An edge that is
    not mutual has half the weight.
    """
    neighbor_rows, distances = find_neighbors(space, neighbor_count + 1)
    radius = distances[:, -1]
    scales = radius[:, None] * radius[neighbor_rows]
    ratios = np.divide(distances**2, scales, out=np.zeros_like(scales), where=scales > 0)
    # The minimum weight keeps outliers connected, so they do not form their own clusters.
    weights = np.maximum(np.exp(-2 * ratios), 0.01) * (
        neighbor_rows != np.arange(len(space))[:, None]
    )
    indptr = np.arange(0, neighbor_rows.size + 1, neighbor_rows.shape[1])
    directed_graph = sparse.csr_array(
        (weights.ravel() / 2, neighbor_rows.ravel(), indptr), shape=(len(space),) * 2
    )
    return directed_graph + directed_graph.T


def estimate_bandwidth(space: MetricSpace, neighbor_count: int = 10) -> float:
    """Return the median non-zero distance to the `neighbor_count`-th neighbor, or 1."""
    radius = find_neighbors(space, neighbor_count + 1).distances[:, -1]
    return float(np.median(radius[radius > 0])) if radius.any() else 1.0


def compute_similarities(space: MetricSpace, kind: str, bandwidth: float) -> FloatArray:
    """Compute all pairs. At `bandwidth`, Gaussian gives exp(-1/2) and inverse distance 1/2."""
    if kind == "gaussian":
        return np.exp(-0.5 * (space.compute_distances() / bandwidth) ** 2)
    if kind == "inverse_distance":
        return 1 / (1 + space.compute_distances() / bandwidth)
    if not space.has_coordinates:
        raise ClusterlabError(
            f"{SIMILARITIES[kind]} similarity needs columns of numbers, which the {space.metric} "
            "distance does not give. Choose nearest neighbours or Gaussian similarity."
        )
    products = space.points @ space.points.T
    if kind == "inner_product":
        return np.abs(products)
    norms = np.sqrt(products.diagonal())
    norms[norms == 0] = 1.0
    return products / np.outer(norms, norms)
