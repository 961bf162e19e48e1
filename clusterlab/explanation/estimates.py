"""Weighted means and shares by cluster, with their intervals and tests.

The variance of a weighted mean is the linearized (Taylor series) one, Σw²(y − ȳ)² / (Σw)², which
holds when the spread of the values depends on the weights. A share uses it through the effective
sample size p(1 − p) / variance (Korn and Graubard 1998). With equal weights, the intervals and
tests are the classical ones.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from clusterlab.explanation.sampling import divide_safely
from clusterlab.runtime.array_types import BoolArray, FloatArray, IntArray

ALPHA = 0.05
_MIN_EXPECTED_COUNT = 5
_MIN_ROWS = 10
"""Below these minimums, the normal approximation gives too many false positives."""


@dataclass(frozen=True)
class Estimates:
    """Weighted statistics of one variable per group; NaN for a group without values."""

    sums: FloatArray
    """Shape (8, groups): sums of w, w², wd, wd², w²d, w²d², w⁴ and 1, for weights w > 0 and
    deviations d.
    """
    origin: float
    """Offset subtracted from the values to avoid catastrophic cancellation."""

    @classmethod
    def from_values(
        cls, values: FloatArray, groups: IntArray, weights: FloatArray, group_count: int
    ) -> Estimates:
        is_finite = np.isfinite(values)
        origin = float(values[is_finite.argmax()]) if is_finite.any() else 0.0
        deviations, weights = np.where(is_finite, values - origin, 0.0), weights * is_finite
        squares, weighted = weights**2, weights * deviations
        terms = (
            *(weights, squares, weighted, weighted * deviations),
            *(weighted * weights, weighted**2, squares**2, weights > 0),
        )
        return cls(np.array([np.bincount(groups, term, group_count) for term in terms]), origin)

    @property
    def total(self) -> Estimates:
        """The estimates of all rows pooled into one group."""
        return Estimates(self.sums.sum(axis=1, keepdims=True), self.origin)

    @property
    def complement(self) -> Estimates:
        """For each group, the estimates of all other groups pooled."""
        return Estimates(self.total.sums - self.sums, self.origin)

    @property
    def sizes(self) -> FloatArray:
        """Kish's effective sample sizes, (Σw)² / Σw²."""
        return divide_safely(self.sums[0] ** 2, self.sums[1])

    @property
    def means(self) -> FloatArray:
        return self.origin + divide_safely(self.sums[2], self.sums[0], np.nan)

    @property
    def variances(self) -> FloatArray:
        """The population variances, without Bessel's correction."""
        return (
            divide_safely(self.sums[3], self.sums[0])
            - divide_safely(self.sums[2], self.sums[0]) ** 2
        ).clip(0)

    @property
    def _linearized_variances(self) -> FloatArray:
        """The variances of the means, without a small-sample correction."""
        offsets = divide_safely(self.sums[2], self.sums[0])
        residual_sums = self.sums[5] - 2 * offsets * self.sums[4] + offsets**2 * self.sums[1]
        return divide_safely(residual_sums.clip(0), self.sums[0] ** 2)

    @property
    def _squared_errors(self) -> FloatArray:
        return divide_safely(self._linearized_variances * self.sizes, self.sizes - 1, np.nan)

    @property
    def _degrees_of_freedom(self) -> FloatArray:
        """Satterthwaite's, for a sum of terms that scale with w². n − 1 for equal weights."""
        return np.maximum(divide_safely(self.sums[1] ** 2, self.sums[6]) - 1, 1)

    @property
    def _share_sizes(self) -> FloatArray:
        """The effective sample sizes of shares; Kish's where a share is 0 or 1."""
        row_counts = self.sums[7]
        sizes = divide_safely(self.variances, self._linearized_variances)
        sizes = np.where(self.variances > 1e-12, np.minimum(sizes, row_counts), self.sizes)
        equal_weight_t, t = special.stdtrit(
            [np.maximum(row_counts - 1, 1), self._degrees_of_freedom], 1 - ALPHA / 2
        )
        return sizes * (equal_weight_t / t) ** 2

    def compute_intervals(self, is_share: bool) -> tuple[FloatArray, FloatArray]:
        """Return 95% confidence limits: Wilson's if `is_share`, otherwise Student's."""
        means = self.means
        if not is_share:
            t = special.stdtrit(self._degrees_of_freedom, 1 - ALPHA / 2)
            half_width = t * np.sqrt(self._squared_errors)
            return means - half_width, means + half_width
        z, sizes = special.ndtri(1 - ALPHA / 2), self._share_sizes
        centers = (means * sizes + z**2 / 2) / (sizes + z**2)
        half_width = z * np.sqrt(sizes * self.variances + z**2 / 4) / (sizes + z**2)
        return (centers - half_width).clip(0), (centers + half_width).clip(max=1)

    def compute_p_values(self, is_share: bool) -> FloatArray:
        """Test each group against the rest: pooled z test if `is_share`, else Welch's t test.

        The p-values are two-sided, and NaN where a group is too small for the test.
        """
        complement = self.complement
        difference, min_sizes = (
            np.abs(self.means - complement.means),
            np.minimum(self.sizes, complement.sizes),
        )
        with np.errstate(divide="ignore", invalid="ignore"):
            if is_share:
                sizes, other_sizes = self._share_sizes, complement._share_sizes
                pooled = (self.means * sizes + complement.means * other_sizes) / (
                    sizes + other_sizes
                )
                z = difference / np.sqrt(pooled * (1 - pooled) * (1 / sizes + 1 / other_sizes))
                is_testable = min_sizes * np.minimum(pooled, 1 - pooled) >= _MIN_EXPECTED_COUNT
                return np.where(is_testable, 2 * special.ndtr(-z), np.nan)
            group_errors, complement_errors = self._squared_errors, complement._squared_errors
            degrees_of_freedom = (group_errors + complement_errors) ** 2 / (
                group_errors**2 / self._degrees_of_freedom
                + complement_errors**2 / complement._degrees_of_freedom
            )
            t = difference / np.sqrt(group_errors + complement_errors)
            p_values = np.where(np.isinf(t), 0.0, 2 * special.stdtr(degrees_of_freedom, -t))
        return np.where(min_sizes >= _MIN_ROWS, p_values, np.nan)

    def compute_binomial_p_values(self) -> FloatArray:
        """Test each group's share against the overall share, exactly and two-sided.

        The test is conservative, but needs no minimum count. It uses the effective sample sizes.
        """
        sizes, overall = self._share_sizes, self.total.means.clip(0, 1)
        events, non_events = sizes * self.means.clip(0, 1), sizes * (1 - self.means).clip(0, 1)
        upper_tail = np.where(events > 0, special.betainc(events, non_events + 1, overall), 1)
        lower_tail = np.where(non_events > 0, special.betaincc(events + 1, non_events, overall), 1)
        return np.where(sizes > 0, 2 * np.minimum(upper_tail, lower_tail).clip(max=0.5), np.nan)


def apply_holm_correction(p_values: FloatArray) -> BoolArray:
    """Return the mask of `p_values` significant after Holm's correction. NaN is ignored."""
    sorted_values = np.sort(p_values[~np.isnan(p_values)])
    nonsignificant = sorted_values[sorted_values > ALPHA / np.arange(len(sorted_values), 0, -1)]
    return p_values < nonsignificant.min(initial=np.inf)
