"""Regularized linear and quadratic discriminants, fitted to weighted class memberships.

`weights` has shape (rows, classes). Scores are log densities, up to a constant for each row. The
regularization is that of Friedman (1989), "Regularized discriminant analysis".
"""

from dataclasses import dataclass

import numpy as np

from clusterlab.runtime.array_types import FloatArray, IntArray

_SHRINKAGE = 0.03
"""The weight of a spherical covariance in the pooled covariance."""
_MAX_QUADRATIC_AXES = 20
_POOLED_ROWS_PER_AXIS = 2
"""The pooled covariance counts as this many rows per axis in each class's own covariance."""
_DEGREES_OF_FREEDOM = 5


@dataclass(frozen=True, eq=False)
class LinearDiscriminant:
    coefficients: FloatArray
    """Shape (axes, classes)."""
    intercepts: FloatArray

    def compute_scores(self, points: FloatArray) -> FloatArray:
        return points @ self.coefficients + self.intercepts


@dataclass(frozen=True, eq=False)
class QuadraticDiscriminant:
    """One Student's t distribution per class, on the leading axes."""

    means: FloatArray
    whitening: FloatArray
    """Shape (classes, axes, axes): the inverse Cholesky factor of each covariance."""

    def compute_scores(self, points: FloatArray) -> FloatArray:
        axis_count, scores = self.means.shape[1], np.empty((len(self.means), len(points)))
        for class_scores, mean, whitening in zip(scores, self.means, self.whitening, strict=True):
            residuals = points[:, :axis_count] @ whitening.T - whitening @ mean
            distances = np.einsum("ij,ij->i", residuals, residuals) / _DEGREES_OF_FREEDOM
            class_scores[:] = -(axis_count + _DEGREES_OF_FREEDOM) / 2 * np.log1p(distances)
            class_scores += np.log(whitening.diagonal()).sum()
        return scores.T


def encode_one_hot(classes: IntArray, class_count: int) -> FloatArray:
    """Return shape (rows, `class_count`); a negative class gives a row of zeros."""
    return (classes[:, None] == np.arange(class_count)).astype(float)


def fit_linear_discriminant(points: FloatArray, weights: FloatArray) -> LinearDiscriminant:
    """Fit with equal class priors. A class without weight scores minus infinity."""
    means, covariance = _estimate_moments(points, weights)
    coefficients = np.linalg.solve(covariance, means.T)
    intercepts = -0.5 * np.einsum("ij,ji->i", means, coefficients)
    return LinearDiscriminant(coefficients, np.where(weights.any(axis=0), intercepts, -np.inf))


def fit_quadratic_discriminant(points: FloatArray, weights: FloatArray) -> QuadraticDiscriminant:
    points = points[:, :_MAX_QUADRATIC_AXES]
    means, pooled = _estimate_moments(points, weights)
    pooled_count = _POOLED_ROWS_PER_AXIS * points.shape[1]
    covariances = [
        (((points - mean).T * column) @ (points - mean) + pooled_count * pooled)
        / (column.sum() + pooled_count)
        for mean, column in zip(means, weights.T, strict=True)
    ]
    return QuadraticDiscriminant(means, np.linalg.inv(np.linalg.cholesky(covariances)))


def _estimate_moments(points: FloatArray, weights: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the class means and the shrunk within-class covariance of `points`."""
    totals, axis_count = weights.sum(axis=0) + 1e-12, points.shape[1]
    means = weights.T @ points / totals[:, None]
    scatter = (points.T * weights.sum(axis=1)) @ points - (means.T * totals) @ means
    covariance = scatter / totals.sum()
    # The floor keeps the covariance invertible if the rows of each class are identical.
    spherical = np.eye(axis_count) * max(covariance.trace(), 1e-6) / axis_count
    return means, (1 - _SHRINKAGE) * covariance + _SHRINKAGE * spherical
