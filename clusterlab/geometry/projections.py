"""Projections to two or three dimensions: PCA and classical MDS."""

import numpy as np

from clusterlab.geometry.axes import PrincipalAxes, compute_principal_axes, flip_signs
from clusterlab.geometry.space import MetricSpace
from clusterlab.runtime.array_types import FloatArray

_LANDMARK_COUNT = 500


def get_leading_axes(space: MetricSpace) -> PrincipalAxes:
    """Return the cached first three principal axes of a bounded sample of `space`."""
    sample_size = int(np.clip(20_000_000 // space.width, 500, 50_000))
    return space.cache.get_or_compute(
        "axes", lambda: compute_principal_axes(space.get_sample(sample_size).points, 3)
    )


def compute_mds_layout(
    space: MetricSpace, queries: MetricSpace, dimension_count: int = 3
) -> FloatArray:
    """Project `queries` by classical multidimensional scaling (MDS) of `space`.

    Exact up to 500 rows; beyond that, landmark MDS with 500 landmarks (de Silva and Tenenbaum
    2004). Returns shape (len(queries), dimension_count).
    """
    landmarks = space.get_sample(_LANDMARK_COUNT)
    squared_distances = landmarks.compute_distances() ** 2
    means = squared_distances.mean(axis=0)
    eigenvalues, eigenvectors = np.linalg.eigh(
        -0.5 * (squared_distances - means - means[:, None] + means.mean())
    )
    axis_indices = np.flatnonzero(eigenvalues > 1e-9 * eigenvalues[-1])[::-1][:dimension_count]
    eigenvectors = flip_signs(eigenvectors[:, axis_indices])
    layout = np.zeros((len(queries), dimension_count))
    offsets = means - landmarks.compute_distances(queries) ** 2
    layout[:, : len(axis_indices)] = (
        0.5 * offsets @ (eigenvectors / np.sqrt(eigenvalues[axis_indices]))
    )
    return layout
