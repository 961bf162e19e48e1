"""Row filtering as a recorded table step, so that it can precede a reshape."""

from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from clusterlab.preparation.config import Filter
from clusterlab.runtime.errors import ClusterlabError
from clusterlab.runtime.formatting import format_count, format_list, format_value
from clusterlab.tables import Kind, Table

_MAX_LISTED_LEVELS = 12
MAX_FILTER_LEVELS = 200


@dataclass(frozen=True)
class KeepRows:
    """A table step that keeps only the rows that pass all `filters`."""

    filters: tuple[Filter, ...]
    conditions: tuple[str, ...] = field(default=(), repr=False, compare=False)
    """The formatted filters, stored because a later reshape may remove their columns."""

    def apply(self, table: Table) -> Table:
        filter_mask = np.logical_and.reduce(
            [row_filter.compute_mask(table) for row_filter in self.filters]
        )
        subject = f"The filter on {format_list(row_filter.column for row_filter in self.filters)}"
        if not filter_mask.any():
            raise ClusterlabError(f"{subject} keeps no row. Widen it or remove it.")
        note = f"{subject} kept {int(filter_mask.sum()):,} of {format_count(len(table), 'row')}."
        filtered_table = replace(
            table, frame=table.frame[filter_mask], typed=table.typed[filter_mask]
        )
        step = replace(
            self, conditions=tuple(format_filter(row_filter, table) for row_filter in self.filters)
        )
        return replace(filtered_table, notes=(*table.notes, note), steps=(*table.steps, step))


def convert_filter(row_filter: Filter, mask: np.ndarray, table: Table) -> Filter | None:
    """Return a filter that keeps the rows in `mask`, now that its column in `table` has another
    kind or other levels. Rows that are blank in `table` are not compared.

    Prefer levels for a column that has them, and a range for any other. Return None if neither
    keeps those rows.
    """
    name = row_filter.column
    is_present, levels = table.frame[name].notna().to_numpy(), table.column(name).levels
    if not (is_kept := mask & is_present).any():
        return None
    kept_values = list(
        map(format_value, table.frame[name][is_kept].drop_duplicates().sort_values())
    )
    candidates = [row_filter] if (row_filter.levels is not None) == bool(levels) else []
    if not levels and (numbers := table.numbers(name)) is not None:
        low, high = numbers[is_kept].min(), numbers[is_kept].max()
        if np.isfinite([low, high]).all():
            candidates.append(Filter(name, None, low, high, row_filter.blanks))
    if levels or len(kept_values) <= MAX_FILTER_LEVELS:
        candidates.append(Filter(name, tuple(kept_values), blanks=row_filter.blanks))
    for candidate in candidates:
        with suppress(ClusterlabError):  # A range raises on a column without numbers.
            if np.array_equal(candidate.compute_mask(table) & is_present, is_kept):
                return candidate
    return None


def apply_filters(table: Table, filters: tuple[Filter, ...]) -> Table:
    """Return the rows of `table` that pass all `filters`, which may be empty."""
    return KeepRows(filters).apply(table) if filters else table


def format_filter(row_filter: Filter, table: Table) -> str:
    """Format `row_filter` in the units of its column, for example: “age” is from 18 to 65."""
    return _format_condition(row_filter, table) + (" or blank" if row_filter.blanks else "")


def _format_condition(row_filter: Filter, table: Table) -> str:
    if row_filter.levels is not None:
        levels = [f"“{level}”" for level in row_filter.levels[:_MAX_LISTED_LEVELS]]
        if (remaining_count := len(row_filter.levels) - _MAX_LISTED_LEVELS) > 0:
            levels.append(f"one of {remaining_count:,} more")
        return f"“{row_filter.column}” is {' or '.join(levels)}"
    low, high = (
        _format_bound(table, row_filter.column, bound)
        for bound in (row_filter.low, row_filter.high)
    )
    range_text = (
        f"from {low} to {high}" if low and high else f"at least {low}" if low else f"at most {high}"
    )
    return f"“{row_filter.column}” is {range_text}"


def _format_bound(table: Table, name: str, value: float | None) -> str:
    if value is None or np.isinf(value):
        return ""
    column = table.column(name)
    if column.kind == Kind.DATE:
        return format_value(pd.Timestamp(0) + pd.Timedelta(seconds=round(value * 86_400)))
    if column.kind == Kind.ORDERED and value in range(len(column.levels)):
        return f"“{column.levels[int(value)]}”"
    return format_value(value)
