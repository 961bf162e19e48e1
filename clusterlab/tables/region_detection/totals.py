"""Detect total and summary rows. Labels select candidates; their values confirm them."""

import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from clusterlab.tables.cells.strings import StringArray, match_cells, match_sparse_cells, take_rows
from clusterlab.tables.region_detection.numeric_columns import (
    find_numeric_columns,
    parse_numeric_block,
)

_TOTAL_PATTERN = (
    r"(?:sub|grand )?-?totals?|totaal|totale|sum|summe|gesamt|insgesamt|suma|overall|合計|合计"
)
_STATISTICS: dict[str, Callable[..., Any]] = {
    "average|avg|mean|mittelwert|moyenne|promedio": np.nanmean,
    "median": np.nanmedian,
    "min": np.nanmin,
    "max": np.nanmax,
    "sd|std|stdev": partial(np.nanstd, ddof=1),
    "count": lambda values, axis: np.isfinite(values).sum(axis=axis),
}
_STATISTIC_PATTERN = "|".join(_STATISTICS)
_LABEL_PATTERN = (
    rf"\s*(?:(?:{_TOTAL_PATTERN})(?:[ :(].*)?|.* (?:{_TOTAL_PATTERN}):?"
    rf"|(?:{_STATISTIC_PATTERN}|all):?)\s*"
)
_MAX_SEARCHED_ROWS = 5000
_TOLERANCE = 2e-3


def find_total_rows(
    grid: Sequence[StringArray], headers: list[str], rows: np.ndarray
) -> np.ndarray:
    """Return the total and statistic `rows`, labeled or not. A shop named "Total Wine" is data."""
    numeric_indices = find_numeric_columns(grid, rows[:50])
    if not numeric_indices or len(rows) < 3:
        return rows[:0]
    nonempty_indices = [
        index
        for index, cells in enumerate(grid[:30])
        if len(take_rows(cells, rows[:50]).drop_null())
    ]
    label_indices = dict.fromkeys(
        [
            nonempty_indices[0],
            *[index for index in nonempty_indices if index not in numeric_indices][:2],
        ]
    )
    labels, columns = (
        [take_rows(grid[index], rows) for index in label_indices],
        [grid[index] for index in numeric_indices[:6]],
    )
    keyword_pattern = f"{_TOTAL_PATTERN}|{_STATISTIC_PATTERN}|all"
    has_total_label = np.any(
        [match_sparse_cells(cells, _LABEL_PATTERN, keyword_pattern) for cells in labels], axis=0
    )
    has_total_label &= has_total_label.mean() <= 0.5
    if has_total_label.any() and len(rows) < len(headers):
        # In a square matrix, a row that is named like a column is a member, such as "Count".
        has_total_label &= ~np.isin(labels[0].fill_null("").to_pylist(), headers)
    if not (
        has_total_label.any()
        or len(rows) <= _MAX_SEARCHED_ROWS
        or _has_outlier_end_row(columns, rows)
    ):
        return rows[:0]
    total_indices: set[int] = set()
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        for decimal in ".," if _may_have_thousands_separator(columns, rows) else ".":
            values = parse_numeric_block(columns, rows, decimal)
            total_indices.update(_find_subtotals(values) or _find_grand_total(values))
            total_indices.update(_find_trailing_statistics(values, total_indices))
            total_indices.update(
                _find_labeled_totals(values, has_total_label, labels, total_indices)
                if has_total_label.any()
                else ()
            )
    return rows[sorted(total_indices)]


def _has_outlier_end_row(columns: list[StringArray], rows: np.ndarray) -> bool:
    """Return whether an end row is over 50 times the mean, so that a long table is
    worth summing.
    """
    first_values, last_values = (
        np.abs(parse_numeric_block(columns, row_subset)) for row_subset in (rows[:50], rows[-3:])
    )
    end_maxima = np.fmax.reduce(np.r_[first_values[:1], last_values])
    return bool(
        2 * (end_maxima > 50 * np.nan_to_num(first_values[1:]).mean(axis=0)).sum() >= len(columns)
    )


def _may_have_thousands_separator(columns: list[StringArray], rows: np.ndarray) -> bool:
    """Return whether a last row has a value such as 16.450, which may be the sum of
    282, 294, ...
    """
    return any(
        match_cells(take_rows(cells, rows[-3:]), r".*\d\.\d{3}\D*").any() for cells in columns
    )


def _count_sum_matches(
    values: np.ndarray, sums: np.ndarray, term_counts: np.ndarray, min_terms: int
) -> np.ndarray:
    """Count per row the `values` equal to `sums` of at least `min_terms` terms; 0 if under half
    match.
    """
    is_equal = np.isclose(values, sums, rtol=_TOLERANCE / 2, atol=0) & (values != 0)
    match_counts = (is_equal & (term_counts >= min_terms)).sum(axis=-1)
    return np.where(2 * match_counts >= np.isfinite(values).sum(axis=-1), match_counts, 0)


def _find_grand_total(values: np.ndarray) -> list[int]:
    """Return the index of the first row or one of the last three, if it is the sum of
    the others.
    """
    filled_values, row_count = np.nan_to_num(values), len(values)
    for index in (row_count - 1, row_count - 2, row_count - 3, 0):
        other_rows = filled_values[:index] if index else filled_values[1:]
        match_count = _count_sum_matches(
            values[index], other_rows.sum(axis=0), (other_rows != 0).sum(axis=0), 3
        )
        if match_count >= (1 if len(other_rows) > 5 else 2):
            return [index]
    return []


def _find_trailing_statistics(values: np.ndarray, total_indices: set[int]) -> list[int]:
    """Return the rows after a final total that equal a column statistic, whatever their label."""
    last_total = max(total_indices, default=0)
    if last_total < max(len(values) - 4, 1):
        return []
    data_rows = np.delete(
        values[:last_total], [index for index in total_indices if index < last_total], axis=0
    )
    statistics = [statistic(data_rows, axis=0) for statistic in _STATISTICS.values()]
    return [
        index
        for index in range(last_total + 1, len(values))
        if any(
            _is_majority_match(np.isclose(values[index], expected, rtol=0.01), values[index])
            for expected in statistics
        )
    ]


def _find_subtotals(values: np.ndarray) -> list[int]:
    """Return the rows that each sum the preceding run, if such runs cover the whole table."""
    subtotal_indices: list[int] = []
    start = 0
    while len(values) <= _MAX_SEARCHED_ROWS and start < len(values) - 1:
        remaining_rows = np.nan_to_num(values[start:-1])
        match_counts = _count_sum_matches(
            values[start + 1 :],
            remaining_rows.cumsum(axis=0),
            (remaining_rows != 0).cumsum(axis=0),
            2,
        )
        if not (match_offsets := np.flatnonzero(match_counts >= min(values.shape[1], 2))).size:
            return []
        subtotal_indices.append(start + 1 + int(match_offsets[0]))
        start = subtotal_indices[-1] + 1
    if len(subtotal_indices) < (2 if values.shape[1] > 1 else 3):
        return []
    if values.shape[1] == 1 and np.ptp(values[subtotal_indices]) == 0:
        return []  # A counter that cycles through 1, 2 and 3 also satisfies the sums.
    if start == len(values):
        return subtotal_indices
    grand_total_matches = _count_sum_matches(
        values[-1], np.nansum(values[subtotal_indices], axis=0), np.array(2), 2
    )
    return [*subtotal_indices, start] if grand_total_matches else []


def _find_labeled_totals(
    values: np.ndarray,
    has_total_label: np.ndarray,
    labels: list[StringArray],
    confirmed_indices: set[int],
) -> list[int]:
    candidates = has_total_label.copy()
    candidates[list(confirmed_indices)] = True
    if candidates.all():
        return []
    data_values = np.where(candidates[:, None], 0, np.nan_to_num(values))
    cumulative_sums, last_data_index = (
        np.cumsum(data_values, axis=0),
        np.flatnonzero(~candidates)[-1],
    )
    previous_sum = np.zeros(values.shape[1])
    column_maxima, has_few_candidates = data_values.max(axis=0), candidates.sum() < 100
    total_indices: list[int] = []
    for index in np.flatnonzero(candidates):
        row = values[index]
        matches_sum = np.isclose(
            row,
            [cumulative_sums[index] - previous_sum, cumulative_sums[index], cumulative_sums[-1]],
            rtol=_TOLERANCE,
        )
        label = pa.array([(cells[int(index)].as_py() or "").strip() for cells in labels])
        is_trailing_summary = index > last_data_index and (
            (
                match_cells(label, f"(?:{_TOTAL_PATTERN}):?").any()
                and not (row < column_maxima).all()
            )
            or (total_indices and match_cells(label, f"(?:{_STATISTIC_PATTERN}):?").any())
            or _is_statistic(row, label, values[~candidates])
        )
        if (
            is_trailing_summary
            or index in confirmed_indices
            or _is_majority_match(matches_sum.any(axis=0), row)
        ):
            total_indices.append(int(index))
            previous_sum = cumulative_sums[index]
        elif has_few_candidates:
            cumulative_sums[index:] += np.nan_to_num(row)
    return total_indices


def _is_statistic(row: np.ndarray, label: pa.Array, data_rows: np.ndarray) -> bool:
    """Return whether `row` equals the statistic named by `label`, unlike a person named Max."""
    return any(
        _is_majority_match(np.isclose(row, statistic(data_rows, axis=0), rtol=0.02), row)
        for pattern, statistic in _STATISTICS.items()
        if match_cells(label, f"(?:{pattern}):?").any()
    )


def _is_majority_match(is_match: Any, row: np.ndarray) -> bool:
    return bool(2 * is_match.sum() >= max(np.isfinite(row).sum(), 1))
