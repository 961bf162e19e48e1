"""Gaussian mixture components and the E and M steps of EM (see `mixture`)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from clusterlab.geometry.distances import BLOCK_SIZE, load_block
from clusterlab.runtime import progress
from clusterlab.runtime.array_types import FloatArray, IntArray
from clusterlab.runtime.compiled import kernel
from clusterlab.runtime.indices import sample_evenly_spaced_indices
from clusterlab.runtime.threads import sum_row_chunks


@dataclass(frozen=True, eq=False)
class Gaussians:
    weights: FloatArray
    means: FloatArray
    covariances: FloatArray
    """Covariances of shape (k, columns, columns), or variances of shape (k, 1, columns)."""

    @property
    def is_diagonal(self) -> bool:
        return self.covariances.shape[1] == 1

    def get_covariance(self, cluster: int) -> FloatArray:
        stored_covariance = self.covariances[cluster]
        return np.diag(stored_covariance[0]) if self.is_diagonal else stored_covariance

    def compute_whitening_factors(self) -> tuple[FloatArray, FloatArray]:
        """Return each component's inverse Cholesky factor and its log determinant."""
        if self.is_diagonal:
            factors = 1 / np.sqrt(self.covariances)
            return factors, np.log(factors).sum(axis=(1, 2))
        cholesky_factors = np.linalg.cholesky(self.covariances)
        return np.linalg.inv(cholesky_factors), -np.log(
            cholesky_factors.diagonal(axis1=1, axis2=2)
        ).sum(axis=1)

    def compute_mahalanobis(self, points: FloatArray, labels: IntArray) -> FloatArray:
        """Return the Mahalanobis distance of each of `points` to its component in `labels`."""
        distances = np.empty(len(points))
        for cluster, factor in enumerate(self.compute_whitening_factors()[0]):
            offsets = points[labels == cluster] - self.means[cluster]
            whitened = offsets * factor if self.is_diagonal else offsets @ factor.T
            distances[labels == cluster] = np.linalg.norm(whitened, axis=1)
        return distances


class Moments(NamedTuple):
    """Membership-weighted sums of the offsets from each component's mean."""

    log_likelihood: float
    cluster_weights: FloatArray
    first_moments: FloatArray
    second_moments: FloatArray


def run_e_step(
    points: FloatArray, model: Gaussians, memberships: FloatArray | None = None
) -> Moments:
    """Run the E step. If `memberships` is given, fill it instead of accumulating the moments."""
    factors, log_determinants = model.compute_whitening_factors()
    constants = np.log(model.weights) + log_determinants - 0.5 * points.shape[1] * np.log(2 * np.pi)
    out = np.empty((0, len(constants))) if memberships is None else memberships
    chunk_size = max(
        BLOCK_SIZE * min(max(2**23 // (BLOCK_SIZE * factors.size), 2), 32), len(points) // 64
    )
    totals = sum_row_chunks(
        lambda chunk: _accumulate_e_step(
            points[chunk], model.means, factors, constants, out[chunk]
        ),
        len(points),
        chunk_size,
    )
    return Moments(*totals)


def make_tied_e_step(points: FloatArray) -> Callable[[Gaussians], Moments]:
    """Return an E step for a tied covariance that costs rows x clusters x columns.

    The log densities then differ only by linear terms, and the total scatter is constant.
    """
    origin = points.mean(axis=0)
    centered = points - origin
    (row_count, column_count), scatter = points.shape, centered.T @ centered

    def run_tied_e_step(model: Gaussians) -> Moments:
        progress.report_progress()
        means, precision = model.means - origin, np.linalg.inv(model.covariances[0])
        slopes = means @ precision
        log_densities = slopes @ centered.T
        log_densities += (np.log(model.weights) - 0.5 * (slopes * means).sum(axis=1))[:, None]
        responsibilities, log_likelihood = normalize_log_densities(log_densities)
        log_normalizer = row_count * (
            np.linalg.slogdet(precision)[1] - column_count * np.log(2 * np.pi)
        )
        cluster_weights, sums = responsibilities.sum(axis=1), responsibilities @ centered
        within_scatter = (
            scatter - means.T @ sums - sums.T @ means + (means.T * cluster_weights) @ means
        )
        return Moments(
            log_likelihood + 0.5 * (log_normalizer - np.vdot(precision, scatter)),
            cluster_weights,
            sums - cluster_weights[:, None] * means,
            (cluster_weights / row_count)[:, None, None] * (within_scatter + within_scatter.T) / 2,
        )

    return run_tied_e_step


def normalize_log_densities(log_densities: FloatArray) -> tuple[FloatArray, float]:
    """Return the memberships and total log-likelihood of `log_densities` (clusters, rows)."""
    maxima = log_densities.max(axis=0)
    responsibilities = np.exp((log_densities - maxima).clip(-40))
    totals = responsibilities.sum(axis=0)
    return responsibilities / totals, float((maxima + np.log(totals)).sum())


class VarianceFloor(NamedTuple):
    ridge: FloatArray
    """Added to each column's variance, so that no covariance is singular."""
    minimum: FloatArray
    """The minimum variance of each column."""


def compute_min_variances(points: FloatArray) -> FloatArray:
    """Return per-column minimum variances that stop a component collapsing onto tied values.

    At spacing² / 2π, the peak density equals that of the value's whole rounding interval. A point
    mass in a continuous column, as 0 often is, gets a fraction of the column's variance.
    """
    min_variances = np.zeros(points.shape[1])
    sorted_points = np.sort(points[sample_evenly_spaced_indices(len(points), 5000)], axis=0)
    tie_threshold = max(5, len(sorted_points) // 20)
    for column_index in np.flatnonzero(
        (sorted_points[tie_threshold:] == sorted_points[:-tie_threshold]).any(axis=0)
    ):
        column = sorted_points[~np.isnan(sorted_points[:, column_index]), column_index]
        levels, counts = np.unique(column, return_counts=True)
        if len(levels) > 1:
            spacings = np.minimum(np.diff(levels, prepend=-np.inf), np.diff(levels, append=np.inf))
            point_mass_variance = 0.05 * counts.max() / len(column) * column.var()
            min_variances[column_index] = max(
                spacings[counts.argmax()] ** 2 / (2 * np.pi), point_mass_variance
            )
    return min_variances


def run_m_step(
    means: FloatArray, moments: Moments, covariance_type: str, floor: VarianceFloor
) -> Gaussians:
    """Update the weights, means and covariances from `moments`, subject to `floor`."""
    cluster_weights = moments.cluster_weights + 1e-12
    shifts = moments.first_moments / cluster_weights[:, None]
    covariances = moments.second_moments / cluster_weights[:, None, None]
    is_diagonal = covariances.shape[1] == 1
    covariances -= shifts[:, None] ** 2 if is_diagonal else shifts[:, :, None] * shifts[:, None]
    if covariance_type == "tied":
        covariances[:] = np.average(covariances, axis=0, weights=cluster_weights)
    variances = covariances[:, 0] if is_diagonal else np.einsum("kjj->kj", covariances)
    variances[:] = np.maximum(variances, floor.minimum) + floor.ridge
    if covariance_type == "spherical":
        variances[:] = variances.mean(axis=1, keepdims=True)
    return Gaussians(cluster_weights / cluster_weights.sum(), means + shifts, covariances)


@kernel
def _accumulate_e_step(
    points: FloatArray,
    means: FloatArray,
    factors: FloatArray,
    constants: FloatArray,
    memberships: FloatArray,
) -> tuple[float, FloatArray, FloatArray, FloatArray]:
    k, column_count = means.shape
    block, offsets = np.zeros((column_count, BLOCK_SIZE)), np.empty((column_count, BLOCK_SIZE))
    scratch, responsibilities = np.empty((column_count, BLOCK_SIZE)), np.empty((k, BLOCK_SIZE))
    cluster_weights, first_moments, second_moments = (
        np.zeros(k),
        np.zeros((k, column_count)),
        np.zeros(factors.shape),
    )
    log_likelihood = 0.0
    for start in range(0, len(points), BLOCK_SIZE):
        count = min(BLOCK_SIZE, len(points) - start)
        load_block(points, start, count, block)
        for c in range(k):
            _subtract_mean(block, means[c], offsets)
            _compute_log_densities(offsets, factors[c], constants[c], scratch, responsibilities[c])
        log_likelihood += _normalize_block(responsibilities, count)
        for c in range(k):
            if len(memberships):
                for i in range(count):
                    memberships[start + i, c] = responsibilities[c, i]
            else:
                _subtract_mean(block, means[c], offsets)
                cluster_weights[c] += _accumulate_moments(
                    offsets, responsibilities[c], scratch, first_moments[c], second_moments[c]
                )
    return log_likelihood, cluster_weights, first_moments, second_moments


@kernel
def _subtract_mean(block: FloatArray, mean: FloatArray, offsets: FloatArray) -> None:
    for j in range(len(mean)):
        for i in range(BLOCK_SIZE):
            offsets[j, i] = block[j, i] - mean[j]


@kernel
def _compute_log_densities(
    offsets: FloatArray, factor: FloatArray, constant: float, scratch: FloatArray, out: FloatArray
) -> None:
    if len(factor) > 1:
        np.dot(factor, offsets, scratch)
    else:
        for j in range(len(offsets)):
            for i in range(BLOCK_SIZE):
                scratch[j, i] = offsets[j, i] * factor[0, j]
    for i in range(BLOCK_SIZE):
        out[i] = constant
    for j in range(len(offsets)):
        for i in range(BLOCK_SIZE):
            out[i] -= 0.5 * scratch[j, i] * scratch[j, i]


@kernel
def _normalize_block(responsibilities: FloatArray, count: int) -> float:
    """Convert log densities to memberships in place (0 past `count`); return the log-likelihood."""
    log_likelihood = 0.0
    for i in range(count):
        maximum, total = -np.inf, 0.0
        for c in range(len(responsibilities)):
            maximum = max(maximum, responsibilities[c, i])
        for c in range(len(responsibilities)):
            # Terms below exp(-40) are lost in rounding, and denormals are slow to multiply.
            responsibilities[c, i] = (
                np.exp(responsibilities[c, i] - maximum)
                if responsibilities[c, i] > maximum - 40
                else 0.0
            )
            total += responsibilities[c, i]
        for c in range(len(responsibilities)):
            responsibilities[c, i] *= 1 / total
        log_likelihood += maximum + np.log(total)
    for c in range(len(responsibilities)):
        for i in range(count, BLOCK_SIZE):
            responsibilities[c, i] = 0.0
    return log_likelihood


@kernel
def _accumulate_moments(
    offsets: FloatArray,
    responsibilities: FloatArray,
    scratch: FloatArray,
    first_moment: FloatArray,
    second_moment: FloatArray,
) -> float:
    column_count = len(offsets)
    for j in range(column_count):
        total, sum_of_squares = 0.0, 0.0
        for i in range(BLOCK_SIZE):
            scratch[j, i] = responsibilities[i] * offsets[j, i]
            total += scratch[j, i]
            sum_of_squares += scratch[j, i] * offsets[j, i]
        first_moment[j] += total
        if len(second_moment) == 1:
            second_moment[0, j] += sum_of_squares
    if len(second_moment) > 1:
        products = np.dot(scratch, offsets.T)
        for j in range(column_count):
            for other_column in range(column_count):
                second_moment[j, other_column] += products[j, other_column]
    total_weight = 0.0
    for i in range(BLOCK_SIZE):
        total_weight += responsibilities[i]
    return total_weight
