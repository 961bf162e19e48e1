"""Embed raters by low-rank matrix factorization, after removing item and rater biases.

The model is fitted to the observed ratings by alternating ridge regression. The ridge penalty
shrinks the factors of raters with few ratings, so each embedding is normalized to unit length.
"""

from dataclasses import dataclass

import numpy as np

from clusterlab.geometry.axes import compute_principal_axes
from clusterlab.preparation.ordering import sample_evenly
from clusterlab.preparation.scaling import scale_rows
from clusterlab.runtime import progress
from clusterlab.runtime.array_types import FloatArray
from clusterlab.runtime.threads import map_row_chunks

_RANK = 8
_ITERATION_COUNT = 15
_INTERCEPT_RIDGE = 0.01
_ITEM_PRIOR_COUNT = 3
"""The number of pseudo-ratings at the global mean that shrink each item's mean."""


@dataclass(frozen=True, eq=False)
class RatingFactors:
    item_means: FloatArray
    """The regularized mean rating of each item."""
    factors: FloatArray
    """Shape (items, factors), with orthogonal columns."""
    ridge: float

    def transform(self, ratings: FloatArray) -> FloatArray:
        factor_norms = np.linalg.norm(self.factors, axis=0)

        def embed_chunk(chunk: slice) -> FloatArray:
            return _solve_ridge(ratings[chunk] - self.item_means, self.factors, self.ridge)[:, 1:]

        embeddings = np.vstack(
            map_row_chunks(embed_chunk, len(ratings), 2**20 // max(len(self.item_means), 100))
        )
        # Round first, so that normalization does not amplify floating-point noise in a zero vector.
        return scale_rows(np.round(embeddings * factor_norms / self.ridge, 9), "length")


def fit_rating_factors(ratings: FloatArray) -> RatingFactors:
    sample = sample_evenly(ratings)
    is_observed, global_mean = ~np.isnan(sample), np.nanmean(sample)
    item_means, rater_bias = np.zeros(sample.shape[1]), np.zeros((len(sample), 1))
    for _ in range(3):
        item_means = global_mean + np.nansum(sample - global_mean - rater_bias, 0) / (
            is_observed.sum(0) + _ITEM_PRIOR_COUNT
        )
        rater_bias = (np.nansum(sample - item_means, 1) / is_observed.sum(1))[:, None]
    residuals = np.nan_to_num(sample - item_means - rater_bias)
    axes = compute_principal_axes(residuals, max(1, min(_RANK, min(sample.shape) - 1)))
    singular_values = np.sqrt(axes.variances * len(sample))
    # The ridge suppresses weaker factors. This is the top singular value of pure noise.
    noise_level = np.sqrt((residuals**2).mean()) * np.sqrt(sample.shape).sum()
    ridge = float(min(0.6 * noise_level, 0.5 * singular_values[0])) or 1.0
    factors = axes.directions * np.sqrt(singular_values)
    for _ in range(_ITERATION_COUNT):
        progress.report_progress()
        rater_coefficients = _solve_ridge(sample - item_means, factors, ridge)
        item_coefficients = _solve_ridge(
            (sample - global_mean - rater_coefficients[:, :1]).T,
            rater_coefficients[:, 1:],
            ridge,
            _ITEM_PRIOR_COUNT,
        )
        item_means, factors = global_mean + item_coefficients[:, 0], item_coefficients[:, 1:]
    directions, factor_norms, _ = np.linalg.svd(factors, full_matrices=False)
    return RatingFactors(item_means, np.ascontiguousarray(directions * factor_norms), ridge)


def _solve_ridge(
    ratings: FloatArray,
    factors: FloatArray,
    ridge: float,
    intercept_ridge: float = _INTERCEPT_RIDGE,
) -> FloatArray:
    """Regress each row's observed `ratings` on `factors`.

    Return the intercept, then the weights.
    """
    from scipy.sparse import csr_array  # Unlike BLAS, its row sums are batch-independent.

    design = np.column_stack([np.ones(len(factors)), factors])
    term_count, observed = design.shape[1], np.nonzero(~np.isnan(ratings))
    products = (design[:, :, None] * design[:, None, :]).reshape(len(design), -1)
    gram_matrices = (
        csr_array((np.ones(len(observed[0])), observed), ratings.shape) @ products
    ).reshape(-1, term_count, term_count)
    gram_matrices += np.diag([intercept_ridge] + [ridge] * (term_count - 1))
    sums = csr_array((ratings[observed], observed), ratings.shape) @ design
    return np.linalg.solve(gram_matrices, sums[:, :, None])[:, :, 0]
