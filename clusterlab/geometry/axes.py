"""Principal axes (PCA) and whitening."""

from dataclasses import dataclass

import numpy as np

from clusterlab.geometry.space import MetricSpace
from clusterlab.runtime.array_types import FloatArray
from clusterlab.runtime.errors import ClusterlabError

_MAX_WHITENING_COLUMNS = 2000
_RANDOMIZED_SVD_THRESHOLD = 600
"""If both dimensions exceed this, the leading axes are computed by randomized SVD."""


@dataclass(frozen=True, eq=False)
class PrincipalAxes:
    mean: FloatArray
    directions: FloatArray
    """Shape (columns, axes). `flip_signs` makes the signs deterministic, so plots do not flip."""
    variances: FloatArray
    total_variance: float

    @property
    def explained_variance_ratio(self) -> FloatArray:
        """The fraction of the total variance along each axis."""
        return self.variances / (self.total_variance or 1.0)

    def project_points(self, points: FloatArray) -> FloatArray:
        return (points - self.mean) @ self.directions


def compute_principal_axes(points: FloatArray, axis_count: int | None = None) -> PrincipalAxes:
    """Compute the `axis_count` directions of largest variance, or all if it is None."""
    mean = points.mean(axis=0)
    centered = (points - mean) / np.sqrt(max(len(points) - 1, 1))
    if axis_count is not None and min(points.shape) > _RANDOMIZED_SVD_THRESHOLD:
        from sklearn.utils.extmath import randomized_svd

        _, deviations, components = randomized_svd(centered, axis_count, random_state=0)
    elif points.shape[0] >= points.shape[1]:
        eigenvalues, eigenvectors = np.linalg.eigh(centered.T @ centered)
        deviations, components = np.sqrt(eigenvalues[::-1].clip(0)), eigenvectors.T[::-1]
    else:  # The Gram matrix is much smaller than the covariance matrix.
        eigenvalues, eigenvectors = np.linalg.eigh(centered @ centered.T)
        deviations = np.sqrt(eigenvalues[::-1].clip(0))
        components = np.linalg.qr(centered.T @ eigenvectors[:, ::-1][:, :axis_count])[0].T
    directions = flip_signs(components[:axis_count].T)
    return PrincipalAxes(
        mean, directions, deviations[:axis_count] ** 2, float(np.vdot(centered, centered))
    )


def is_very_wide(space: MetricSpace) -> bool:
    return space.is_euclidean and space.width > 2000


def compress_wide_space(space: MetricSpace) -> MetricSpace:
    """Rotate a very wide `space` onto at most `len(space)` axes, preserving all distances."""

    def rotate_points() -> MetricSpace:
        centered = space.points - space.points.mean(axis=0)
        eigenvalues, eigenvectors = np.linalg.eigh(centered @ centered.T)
        nonzero_axes = np.flatnonzero(eigenvalues >= 1e-12 * eigenvalues[-1])[::-1]
        points = flip_signs(eigenvectors[:, nonzero_axes]) * np.sqrt(eigenvalues[nonzero_axes])
        return MetricSpace(points, space.measure, space.metric).take_rows(space.first_duplicate)

    return space.cache.get_or_compute("compact", rotate_points) if is_very_wide(space) else space


def flip_signs(vectors: FloatArray) -> FloatArray:
    """Make the largest-magnitude entry of each column positive; solver signs are arbitrary."""
    return vectors * np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(vectors.shape[1])])


def can_whiten(row_count: int, column_count: int) -> bool:
    """Require `column_count < row_count`; otherwise whitening makes all rows equidistant."""
    return column_count < row_count and column_count <= _MAX_WHITENING_COLUMNS


def compute_whitening_matrix(points: FloatArray) -> FloatArray:
    """Return a matrix W such that `points @ W` has uncorrelated columns of variance 1.

    Directions without variance, as when one column is the sum of others, are dropped.
    """
    row_count, column_count = points.shape
    if not can_whiten(row_count, column_count):
        raise ClusterlabError(
            "Removing correlation (whitening, or the Mahalanobis distance) needs more rows than "
            f"columns, and at most {_MAX_WHITENING_COLUMNS:,} columns; "
            f"there are {row_count:,} and {column_count:,}. "
            "Use fewer columns, or the straight-line distance without whitening."
        )
    deviations = np.where(np.ptp(points, axis=0) > 0, points.std(axis=0), np.inf)
    axes = compute_principal_axes((points - points[0]) / deviations)
    has_variance = axes.variances > 1e-10 * axes.variances[0]
    if not has_variance.any():
        return np.zeros((points.shape[1], 1))
    return (
        axes.directions[:, has_variance]
        / np.sqrt(axes.variances[has_variance])
        / deviations[:, None]
    )
