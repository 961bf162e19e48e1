"""Test for exact relations between numeric columns, allowing for the rounding of their cells."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

_MIN_ROWS = 20
_SCREENING_ROWS = 200
_MIN_RANK_CORRELATION = 0.98
_MAX_COPIES = 5
"""A column with more near copies than this is a point on a smooth curve, such as a spectrum."""
_MAX_RELATIVE_ERROR = 0.03
"""The largest residual, in standard deviations, that rounding may explain."""
_MAX_FACTORED_COLUMNS = 200


@dataclass(frozen=True, eq=False)
class Measure:
    name: str
    values: np.ndarray
    rows: np.ndarray
    """The indices of `sample`."""

    @cached_property
    def sample(self) -> np.ndarray:
        sample = self.values[self.rows]
        return np.where(np.abs(sample) < 1e100, sample, np.nan)

    @cached_property
    def resolution(self) -> float:
        """The power of ten to which the values are rounded, from 1e-7 to 1."""
        present = self.sample[~np.isnan(self.sample)]
        is_rounded = (np.abs(present - present.round(d)).max(initial=0) < 1e-9 for d in range(7))
        return 10.0 ** -next((decimals for decimals, flag in enumerate(is_rounded) if flag), 7)

    def has_more_values(self, count: int) -> bool:
        """Return True if the first sampled rows already hold over `count` distinct values."""
        return len({value for value in self.sample[:50].tolist() if not math.isnan(value)}) > count

    @cached_property
    def is_standardized(self) -> bool:
        present = self.sample[~np.isnan(self.sample)]
        return len(present) > 1 and abs(present.mean()) < 0.15 and abs(present.std() - 1) < 0.15


_TRANSFORMS: tuple[tuple[str, Callable[[np.ndarray], np.ndarray]], ...] = (
    ("a rescaled copy of", lambda values: values),
    ("the logarithm of", np.log),
    ("the logarithm of", np.log1p),
    ("the square root of", np.sqrt),
    ("the square of", np.square),
    ("the reciprocal of", np.reciprocal),
)


def find_copy_candidates(measures: Sequence[Measure]) -> list[tuple[Measure, Measure]]:
    """Return the pairs of `measures` that rank the sampled rows nearly alike, or in reverse."""
    if len(measures) < 2:
        return []
    step = -(-len(measures[0].rows) // _SCREENING_ROWS)
    ranks = np.array([_compute_centered_ranks(m.sample[::step]) for m in measures], np.float32)
    ranks /= np.linalg.norm(ranks, axis=1, keepdims=True) + 1e-9
    is_close = np.abs(ranks @ ranks.T) > _MIN_RANK_CORRELATION
    indices = np.flatnonzero(np.isin(is_close.sum(axis=1), range(2, _MAX_COPIES + 2)))
    pairs = indices[np.argwhere(np.triu(is_close[np.ix_(indices, indices)], 1))]
    return [(measures[first], measures[second]) for first, second in pairs]


def _compute_centered_ranks(values: np.ndarray) -> np.ndarray:
    """Return the mid-ranks of `values` minus their mean, with 0 for a missing value."""
    is_missing = np.isnan(values)
    ordered = np.sort(values[~is_missing])
    ranks = ordered.searchsorted(values) + ordered.searchsorted(values, "right") - len(ordered)
    return np.where(is_missing, 0, ranks)


def find_transform(source: Measure, copy: Measure) -> str:
    """Return a phrase such as "the logarithm of" if `copy` is that of `source`, else ""."""

    def is_transform(
        transform: Callable[[np.ndarray], np.ndarray], rows: np.ndarray | slice
    ) -> bool:
        values, target = source.values[rows], copy.values[rows]
        is_present = ~np.isnan(target)
        values, target = values[is_present], target[is_present]
        with np.errstate(all="ignore"):
            transformed = transform(values)
            steps = np.abs(transform(values + source.resolution) - transformed)
        return (
            _fit_exactly(target, transformed[:, None], copy.resolution, steps[:, None]) is not None
        )

    for phrase, transform in _TRANSFORMS:
        if is_transform(transform, source.rows) and is_transform(transform, slice(None)):
            return phrase
    return ""


def _fit_exactly(
    target: np.ndarray, terms: np.ndarray, target_step: float, term_steps: np.ndarray
) -> np.ndarray | None:
    """Return the weights of `terms` (rows, terms) if they give `target` in every row, else None.

    `target_step` and `term_steps` are the resolutions to which the values were rounded.
    """
    is_finite = np.abs(target).max(initial=0) < 1e100 and np.abs(terms).max(initial=0) < 1e100
    # Two sparse columns can agree by chance in their few values.
    if not is_finite or len(target) < _MIN_ROWS or _count_uncommon(target) < _MIN_ROWS // 2:
        return None
    centered_terms, centered = terms - terms.mean(axis=0), target - target.mean()
    scales = np.sqrt(np.einsum("ij,ij->j", centered_terms, centered_terms)) + 1e-300
    scaled = centered_terms / scales
    weights = np.linalg.lstsq(scaled.T @ scaled, scaled.T @ centered)[0] / scales
    residuals, spread = np.abs(centered - centered_terms @ weights), centered.std()
    error = np.sqrt(np.mean(residuals**2))
    # Rounding moves a value by half a step at most; the other half allows for the fit's error.
    target_bound = target_step + 1e-6 * (np.abs(target) + spread)
    is_rounding = (residuals <= target_bound + term_steps @ np.abs(weights)).all()
    is_short_decimal = target_step < 1 and residuals.max() <= 0.7 * target_step
    max_error = _MAX_RELATIVE_ERROR * spread * (3 if is_short_decimal else 1)
    return weights if is_rounding and error <= max_error else None


def _count_uncommon(values: np.ndarray) -> int:
    """Count the `values` that differ from the one that most of them have, if any does."""
    return int((values != np.median(values)).sum())


def find_linear_dependencies(
    measures: Sequence[Measure],
) -> list[tuple[list[Measure], np.ndarray]]:
    """Return each set of three or more `measures` with a constant weighted sum, and its weights.

    The last measure of a set is in no other set.
    """
    measures = [m for m in measures if np.isnan(m.sample).mean() <= 0.3]
    if len(measures) < 3:
        return []
    sample = np.array([measure.sample for measure in measures]).T
    complete = sample[~np.isnan(sample).any(axis=1)]
    if len(measures) > _MAX_FACTORED_COLUMNS or len(complete) < 2 * len(measures) + 10:
        return _find_grand_total(measures, np.nan_to_num(sample))
    dependencies = []
    for *term_indices, target_index in _find_dependent_sets(complete):
        terms, target = [measures[index] for index in term_indices], measures[target_index]
        values = np.array([measure.values for measure in (*terms, target)]).T
        values = values[~np.isnan(values).any(axis=1)]
        steps = np.array([term.resolution for term in terms])
        weights = _fit_exactly(values[:, -1], values[:, :-1], target.resolution, steps)
        if weights is not None:
            dependencies.append(([*terms, target], np.append(weights, -1.0)))
    return dependencies


def _find_grand_total(
    measures: Sequence[Measure], sample: np.ndarray
) -> list[tuple[list[Measure], np.ndarray]]:
    """Return the dependency of the one measure that is the sum of all others, if there is one."""
    row_sums = sample.sum(axis=1)
    errors = np.abs(2 * sample - row_sums[:, None]).sum(axis=0)
    total = measures[errors.argmin()]
    if not errors.min() < 1e-3 * np.abs(row_sums).sum():
        return []
    parts = [measure for measure in measures if measure is not total]
    sums = np.nansum([part.values for part in parts], axis=0)[:, None]
    step = np.sqrt([sum(part.resolution**2 for part in parts)])
    if _fit_exactly(np.nan_to_num(total.values), sums, total.resolution, step) is None:
        return []
    return [([*parts, total], np.append(np.ones(len(parts)), -1.0))]


def _find_dependent_sets(sample: np.ndarray) -> list[list[int]]:
    """Return, for each column that earlier ones predict closely, their indices and then its own."""
    centered = sample - sample.mean(axis=0)
    scaled = centered / (np.linalg.norm(centered, axis=0) + 1e-300)
    correlations = scaled.T @ scaled
    basis, inverse, supports = list[int](), np.empty((0, 0)), []
    for index in np.flatnonzero(np.diag(correlations) > 0.5).tolist():
        weights = inverse @ correlations[basis, index]
        variance = max(1 - weights @ correlations[basis, index], 1e-14)
        if variance < (3 * _MAX_RELATIVE_ERROR) ** 2:
            errors = np.sqrt(variance * np.diag(inverse) / (len(sample) - len(basis)))
            support = np.array(basis)[np.abs(weights) > 5 * errors].tolist()
            supports += [[*support, index]] * (len(support) > 1)
        if variance > _MAX_RELATIVE_ERROR**2:  # Extend the inverse by its Schur complement.
            border = np.append(-weights, 1.0)
            inverse = np.pad(inverse, (0, 1)) + np.outer(border, border) / variance
            basis.append(index)
    return supports
