"""Bounds on the values that a new row can plausibly have, given the training rows."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from clusterlab.runtime.array_types import BoolArray, FloatArray
from clusterlab.runtime.indices import sample_evenly_spaced_indices
from clusterlab.tables import Table
from clusterlab.tables.cells.strings import (
    factorize_strings,
    is_missing,
    match_cells,
    to_string_array,
)
from clusterlab.tables.inference.missing_codes import match_missing_codes

_MIN_MARGIN, _MAX_MARGIN = 0.2, 1.0
"""The limits of the margin beyond the training range, as fractions of that range."""
_TAIL_FRACTION, _TAIL_SCALES = 0.05, 5
_MIN_ROWS = 50
"""With fewer rows, neither tails nor correlations can be estimated."""
_MAX_ROWS, _MAX_COLUMNS, _MIN_ROWS_PER_COLUMN = 20_000, 60, 10
_RIDGE = 1e-3
_MIN_RESIDUAL = 1.0
"""In standard deviations of the column. A smaller residual is plausible however rare it is."""


def compute_plausible_range(values: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the lower and upper bound for each column of `values`, ignoring NaN.

    The margin beyond an extreme is five times the scale of that tail, which is the mean excess of
    its outermost 5% of values. An exponential tail passes it once in about 150 × rows.
    """
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    sample = np.sort(values[sample_evenly_spaced_indices(len(values), _MAX_ROWS)], axis=0)
    counts = np.count_nonzero(~np.isnan(sample), axis=0)
    tail_sizes = np.maximum(_TAIL_FRACTION * counts, 10).astype(np.int64)
    ranks, margins = np.arange(min(tail_sizes.max(initial=0) + 1, len(sample)))[:, None], []
    for extreme, indices in (low, ranks + 0 * counts), (high, (counts - 1 - ranks).clip(0)):
        tail = np.take_along_axis(sample, indices, axis=0)
        thresholds = np.take_along_axis(tail, tail_sizes.clip(max=len(tail) - 1)[None], axis=0)
        excess = np.where(ranks < tail_sizes, np.abs(tail - thresholds), 0).sum(axis=0) / tail_sizes
        margin = np.where(counts >= _MIN_ROWS, _TAIL_SCALES * excess, np.inf)
        is_scale_end = (values == extreme).sum(axis=0) >= max(5, len(values) / 100)
        margin[is_scale_end] = 0
        margins.append(margin.clip(_MIN_MARGIN * (high - low), _MAX_MARGIN * (high - low)))
    return low - margins[0], high + margins[1]


@dataclass(frozen=True)
class ResidualBounds:
    """Bounds on each column's residual from its linear regression on the other columns."""

    means: FloatArray
    scales: FloatArray
    precision: FloatArray
    """The inverse of the regularized correlation matrix."""
    lower_bound: FloatArray
    upper_bound: FloatArray

    def find_conflicts(self, values: FloatArray) -> BoolArray:
        """Mark, in each row of `values` that exceeds a bound, the cell that exceeds it most."""
        residuals = _compute_residuals((values - self.means) / self.scales, self.precision)
        ratios = np.maximum(residuals / self.lower_bound, residuals / self.upper_bound)
        return (ratios > 1) & (ratios == ratios.max(axis=1, keepdims=True))


def fit_residual_bounds(values: FloatArray) -> ResidualBounds | None:
    """Fit to the complete rows of `values`; return None if there are too few for its columns."""
    if not 2 <= values.shape[1] <= _MAX_COLUMNS:
        return None
    values = values[sample_evenly_spaced_indices(len(values), _MAX_ROWS)]
    complete_rows = values[~np.isnan(values).any(axis=1)]
    if len(complete_rows) < max(_MIN_ROWS, _MIN_ROWS_PER_COLUMN * values.shape[1]):
        return None
    means, scales = complete_rows.mean(axis=0), complete_rows.std(axis=0)
    if not scales.all():
        return None
    scores = (complete_rows - means) / scales
    precision = np.linalg.inv(scores.T @ scores / len(scores) + _RIDGE * np.eye(len(means)))
    low, high = compute_plausible_range(_compute_residuals((values - means) / scales, precision))
    return ResidualBounds(
        means, scales, precision, np.minimum(low, -_MIN_RESIDUAL), np.maximum(high, _MIN_RESIDUAL)
    )


def _compute_residuals(scores: FloatArray, precision: FloatArray) -> FloatArray:
    """Return the residuals of `scores`. NaN is imputed by its conditional mean, so it has none."""
    is_absent = np.isnan(scores)
    scores = np.where(is_absent, 0.0, scores)
    incomplete_rows = np.flatnonzero(is_absent.any(axis=1))
    patterns = is_absent[incomplete_rows] @ (1 << np.arange(scores.shape[1]))
    for indices in pd.Series(patterns).groupby(patterns).indices.values():
        rows = incomplete_rows[indices]
        absent = np.flatnonzero(is_absent[rows[0]])
        scores[np.ix_(rows, absent)] = -np.linalg.solve(
            precision[np.ix_(absent, absent)], precision[absent] @ scores[rows].T
        ).T
    return scores @ precision / np.diag(precision)


def find_unparsed_cells(table: Table, name: str) -> BoolArray:
    """Mark the cells of column `name` that have no value, and are neither blank nor a code."""
    mask = table.frame[name].isna().to_numpy(copy=True)
    cells = table.typed[name][mask]
    texts = factorize_strings(to_string_array(cells))
    # A negative number that was parsed as NaN is a detected missing-value code, such as -999.
    is_content = ~is_missing(texts.values) & ~match_cells(texts.values, r"-[\d.,]+")
    is_unparsed = texts.broadcast_to_rows(is_content, False)
    if codes := table.column(name).missing:
        is_unparsed = is_unparsed & ~match_missing_codes(cells, codes)
    mask[mask.copy()] = is_unparsed
    return mask
