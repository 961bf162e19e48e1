"""Pivot panel data (one row per subject and period) to one row per series."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from string import digits
from typing import Any

import numpy as np
import pandas as pd

from clusterlab.runtime import limits
from clusterlab.runtime.errors import ClusterlabError
from clusterlab.runtime.formatting import format_count, format_list, format_value
from clusterlab.runtime.indices import sample_evenly_spaced_indices
from clusterlab.tables.inference.cues import normalize_header
from clusterlab.tables.inference.periods import (
    interpolate_over_time,
    parse_period_times,
    parse_periods,
)
from clusterlab.tables.metadata import Column, Kind, Layout, Role
from clusterlab.tables.reshape import (
    append_constant_columns,
    build_reshaped_table,
    compute_cell_means,
    compute_group_codes,
    find_group_constant_columns,
    format_dropped_note,
    is_reshaped,
)
from clusterlab.tables.table import Table

_TIME_WORDS = {"year", "quarter", "month", "week", "day", "hour", "minute", "time", "period"}
_TIME_WORDS |= {"wave", "visit", "step", "t", "jahr", "monat", "woche", "mois", "mes", "semana"}
_MIN_PERIODS, _MIN_SERIES = 4, 5
_MIN_NUMBERED_COLUMNS = 10
"""The minimum length of a series whose headers are only numbered, which is weak evidence."""
_MIN_FILLED_FRACTION = 0.5
_MAX_COLUMNS = 60
_PROBED_ROWS = 5000


@dataclass(frozen=True)
class OverTime:
    """Pivot one row per `who` and `when` to one row per `who`."""

    who: str
    when: str
    values: tuple[str, ...]

    def apply(self, table: Table) -> Table:
        self._validate_columns(table)
        row_codes, keys = compute_group_codes(table, self.who, min_groups=1)
        period_codes, labels, times = _build_timeline(table, self.when)
        limits.check_table_size(len(keys), len(labels) * len(self.values))
        cell_indices = np.where(
            (row_codes >= 0) & (period_codes >= 0), row_codes * len(labels) + period_codes, -1
        )
        blocks = [
            compute_cell_means(table, name, cell_indices, (len(keys), len(labels)))
            for name in self.values
        ]
        note = (
            self._format_note(table, cell_indices)
            + _format_interpolation_note(blocks, keys)
            + format_dropped_note(cell_indices < 0)
        )
        headers = [self.who, *_build_headers(self.values, labels)]
        values = np.hstack([interpolate_over_time(block, times) for block in blocks])
        wide_table = build_reshaped_table(table, self, headers, keys, values, note, Layout.SERIES)
        constant_names = find_group_constant_columns(table, self.who) if len(keys) > 1 else []
        descriptive_names = [
            name for name in constant_names if name not in (self.when, *self.values)
        ]
        wide_table = append_constant_columns(wide_table, table, row_codes, descriptive_names)
        series_columns, constant_columns = (
            wide_table.columns[: len(headers)],
            wide_table.columns[len(headers) :],
        )
        return replace(
            wide_table, columns=(*series_columns, *map(_demote_to_descriptive, constant_columns))
        )

    def _validate_columns(self, table: Table) -> None:
        names = [table.column(name).name for name in (self.who, self.when, *self.values)]
        if not self.values:
            raise ClusterlabError("Choose at least one column of numbers to follow over time.")
        if len(set(names)) < len(names):
            raise ClusterlabError("Choose different columns for who, when and each measure.")

    def _format_note(self, table: Table, cell_indices: np.ndarray) -> str:
        note = (
            f"{format_count(len(table), 'row')} became one for each “{self.who}”, with "
            f"{format_list(self.values)} for each “{self.when}”."
        )
        if duplicate_count := int(pd.Series(cell_indices[cell_indices >= 0]).duplicated().sum()):
            note += (
                f" {format_count(duplicate_count, 'row')} repeated "
                "a period and went into an average."
            )
        return note


def over_time(table: Table, who: str, when: str, values: str | Sequence[str]) -> Table:
    """Pivot panel data, such as one row per country and year, to one row per series.

    Parameters
    ----------
    table : Table
        The long table.
    who : str
        The column that identifies each row's series.
    when : str
        The column of periods: years, dates, numbers or ordered steps.
    values : str or sequence of str
        The measures. Repeats within a period are averaged. Missing values are interpolated
        linearly over time; at either end, the nearest value is held.

    Returns
    -------
    Table
        A column for each measure and period, with the layout "series". Columns that never change
        within a series are kept to describe it.

    Examples
    --------
    >>> from clusterlab import read_table
    >>> rows = b"shop,year,sales\\nA,2020,1.5\\nA,2022,2.5\\nB,2020,7.5\\nB,2021,6\\nB,2022,3\\n"
    >>> over_time(read_table(rows), "shop", "year", "sales").frame["sales 2021"].tolist()
    [2.0, 6.0]
    """
    return OverTime(who, when, (values,) if isinstance(values, str) else tuple(values)).apply(table)


def detect_panel(table: Table) -> OverTime | None:
    """Return the `OverTime` step if most subjects have exactly one row in most
    periods, else None.
    """
    if table.layout != Layout.RECORDS or is_reshaped(table) or len(table.columns) > _MAX_COLUMNS:
        return None
    subjects = [
        candidate.name for candidate in table.columns if candidate.kind in (Kind.ID, Kind.CATEGORY)
    ]
    subjects += [
        candidate.name for candidate in table.columns[:4] if candidate.kind == Kind.MEASURE
    ]  # Shops 1, 2, 3, ...
    subjects = [name for name in subjects if not _is_clock_column(table.column(name))]
    for time_column in (column.name for column in table.columns if _is_time_column(table, column)):
        for subject_column in (
            name for name in subjects if name != time_column and _is_panel(table, name, time_column)
        ):
            excluded_names = {
                subject_column,
                time_column,
                *find_group_constant_columns(table, subject_column),
            }
            measures = [
                column.name
                for column in table.columns
                if column.kind == Kind.MEASURE and column.role != Role.IGNORE
            ]
            if values := tuple(name for name in measures if name not in excluded_names):
                return OverTime(subject_column, time_column, values)
    return None


def has_series_columns(table: Table) -> bool:
    """Return whether the clustered columns are numbered, and adjacent ones correlate
    most strongly.
    """
    names = table.names(Role.CLUSTER)
    if (
        table.layout != Layout.RECORDS
        or len(names) < _MIN_NUMBERED_COLUMNS
        or len(table) < _MIN_SERIES
    ):
        return False
    leading_names = list(names[:_MAX_COLUMNS])
    if any(table.column(name).kind != Kind.MEASURE for name in leading_names):
        return False
    if (
        not all(name[-1:].isdigit() for name in leading_names)
        or len({column_name.rstrip(digits) for column_name in leading_names}) > 1
    ):
        return False
    dissimilarity = (
        1
        - table.frame[leading_names]
        .iloc[sample_evenly_spaced_indices(len(table), 200)]
        .corr()
        .fillna(0)
        .to_numpy()
    )
    adjacent_median, *lagged_medians = (
        np.median(dissimilarity.diagonal(lag)) for lag in range(1, len(leading_names) // 2 + 1)
    )
    return bool(adjacent_median < min(0.3, 0.4 * lagged_medians[-1], *lagged_medians))


def _is_time_column(table: Table, column: Column) -> bool:
    if column.kind in (Kind.YEAR, Kind.DATE):
        return True
    if column.kind in (Kind.MEASURE, Kind.ORDERED, Kind.CATEGORY):
        words = normalize_header(column.name).split()
        if len(words) <= 2 and _TIME_WORDS.intersection(words):
            return table.numbers(column.name) is not None or bool(parse_period_times(column.levels))
    return bool(parse_period_times(column.levels))


def _is_clock_column(column: Column) -> bool:
    """Return whether `column` holds a part of a timestamp, such as the hour, and no subjects."""
    return bool(column.unit) or normalize_header(column.name) in _TIME_WORDS


def _is_panel(table: Table, subject_column: str, time_column: str) -> bool:
    pairs = table.frame[[subject_column, time_column]]
    if pairs.iloc[:_PROBED_ROWS].dropna().duplicated().mean() > 0.2:  # Rejects a long log early.
        return False
    pairs = pairs.dropna()
    subject_count, period_count = pairs.nunique()
    if subject_count < _MIN_SERIES or period_count < _MIN_PERIODS:
        return False
    is_filled = len(pairs) >= max(_MIN_FILLED_FRACTION * period_count, 3) * subject_count
    return bool(is_filled and pairs.duplicated().mean() < 0.02)


def _build_timeline(table: Table, time_column: str) -> tuple[np.ndarray, list[str], np.ndarray]:
    """Return each row's period index (-1 if missing), and the sorted period labels and times."""
    cells, numbers = table.frame[table.column(time_column).name], table.numbers(time_column)
    codes, distinct_values = cells.factorize()
    if len(distinct_values) < 2:
        raise ClusterlabError(f"“{time_column}” has fewer than two periods. Choose another column.")
    labels = (
        _format_date_labels(pd.DatetimeIndex(distinct_values)) if cells.dtype.kind == "M" else None
    )
    labels = labels or [format_value(value) for value in distinct_values]
    if not parse_period_times(labels) and parse_period_times(
        prefixed_labels := [f"{time_column} {label}" for label in labels]
    ):
        labels = prefixed_labels  # Such as "week 3".
    times: Any = parse_period_times(labels)
    if times is None and numbers is not None:
        times = pd.Series(numbers).groupby(codes).first().loc[0:]
    if times is None or np.isnan(times).any():
        raise ClusterlabError(
            f"The order of the periods in “{time_column}” is not known ({format_list(labels, 3)}). "
            "Choose a "
            "column of years, dates or numbers, or make this one an ordered scale."
        )
    order = np.argsort(times := np.asarray(times, float), kind="stable")
    return np.append(np.argsort(order), -1)[codes], [labels[index] for index in order], times[order]


def _format_date_labels(dates: pd.DatetimeIndex) -> list[str]:
    """Format `dates` at the coarsest resolution that keeps them unique."""
    for date_format in ("%Y", "%Y-%m", "%Y-%m-%d", "%Y-%m-%d %H:%M"):
        if (labels := dates.strftime(date_format)).is_unique and (
            date_format != "%Y" or len(dates) > 2
        ):
            return list(labels)
    return list(dates.astype("str"))


def _build_headers(measures: Sequence[str], labels: list[str]) -> list[str]:
    """Return headers such as "sales 2024", or "Q1: 2024" if the plain form would be misparsed."""
    pairs = [(measure, label) for measure in measures for label in labels]
    plain_headers = [" ".join(pair) for pair in pairs]
    is_unambiguous = [period[:2] for period in parse_periods(plain_headers).values()] == pairs
    return plain_headers if is_unambiguous else [": ".join(pair) for pair in pairs]


def _format_interpolation_note(blocks: list[np.ndarray], keys: list[str]) -> str:
    is_missing = np.isnan(blocks)
    is_missing &= ~is_missing.all(axis=2, keepdims=True)
    if not is_missing.any():
        return ""
    note = f" Filled {format_count(int(is_missing.sum()), 'gap')} along time."
    if truncated_count := int(is_missing[:, :, [0, -1]].any(axis=(0, 2)).sum()):
        note += (
            " Where a series starts late or ends early "
            f"({truncated_count:,}), its nearest value is held."
        )
    if len(sparse_rows := np.flatnonzero((is_missing.mean(axis=2) > 0.5).any(axis=0))):
        note += (
            " More than half was filled in for "
            f"{format_list(keys[index] for index in sparse_rows)}."
        )
    return note


def _demote_to_descriptive(column: Column) -> Column:
    return replace(column, role=Role.DESCRIBE) if column.role == Role.CLUSTER else column
