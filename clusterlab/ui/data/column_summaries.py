"""Build the contents of the column list: one summary per column, grouped by family."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from clusterlab.runtime.formatting import format_value
from clusterlab.runtime.indices import sample_evenly_spaced_indices
from clusterlab.tables import Column, Family, Kind, Role, Table, families
from clusterlab.tables.inference.coercion import get_kind_choice
from clusterlab.tables.unused import get_unused_reason

_BAR_COUNT = 14
_SAMPLE_SIZE = 20_000
_MAX_SUMMARIES = 400
_UNGROUPED_TITLE = "Other columns"


@dataclass(frozen=True)
class ColumnSummary:
    """One row of the column list. `column_list.js` reads the fields by name."""

    name: str
    remark: str
    """The column's label, and the reason that it is unused."""
    bars: list[float]
    """Bar heights from 0 to 1: a histogram, or the relative frequency of each level."""
    values: str
    gaps: str
    kind: str
    role: str
    missing: tuple[str, ...]
    steps: tuple[str, ...]


@dataclass(frozen=True)
class FamilySummary:
    title: str
    size: int
    lines: list[ColumnSummary]
    """Truncated in a very wide table."""


def search_families(table: Table, search: str) -> list[Family]:
    """Return the columns whose name or label contains `search`, each in exactly one family."""
    detected_families = families(table)
    grouped_names = {name for family in detected_families for name in family.columns}
    ungrouped = Family(
        _UNGROUPED_TITLE, tuple(name for name in table.frame if name not in grouped_names)
    )
    query = search.strip().casefold()
    matching_names = {
        column.name
        for column in table.columns
        if query in f"{column.name} {column.label}".casefold()
    }
    filtered_families = [
        Family(family.title, tuple(name for name in family.columns if name in matching_names))
        for family in (*detected_families, ungrouped)
    ]
    return [family for family in filtered_families if family.columns]


def summarize_families(table: Table, column_families: list[Family]) -> list[FamilySummary]:
    sizes = [len(family.columns) for family in column_families]
    max_per_family = (
        _MAX_SUMMARIES
        if sum(sizes) <= _MAX_SUMMARIES
        else max(_MAX_SUMMARIES // 2 // len(column_families), 20)
    )
    rows = sample_evenly_spaced_indices(len(table), _SAMPLE_SIZE)
    return [
        FamilySummary(
            family.title,
            size,
            [
                _summarize_column(table, table.column(name), rows)
                for name in family.columns[:max_per_family]
            ],
        )
        for family, size in zip(column_families, sizes, strict=True)
    ]


def _summarize_column(table: Table, column: Column, rows: np.ndarray) -> ColumnSummary:
    cells = table.frame[column.name]
    unused_reason = "" if column.role == Role.CLUSTER else get_unused_reason(table, column)
    counts, values = _summarize_values(cells, rows, column)
    missing_fraction = 1 - cells.count() / len(cells)
    return ColumnSummary(
        column.name,
        " · ".join(filter(None, [column.label, unused_reason])),
        (counts / max(counts.max(initial=0), 1)).round(2).tolist(),
        values,
        ""
        if not missing_fraction
        else "<1%"
        if missing_fraction < 0.01
        else ">99%"
        if 0.99 < missing_fraction < 1
        else f"{missing_fraction:.0%}",
        get_kind_choice(column),
        column.role,
        column.missing,
        column.levels if column.kind == Kind.ORDERED else (),
    )


def _summarize_values(cells: pd.Series, rows: np.ndarray, column: Column) -> tuple[np.ndarray, str]:
    """Return the bar counts and a short description of the values in `cells`."""
    non_missing = cells.iloc[rows].dropna()
    if column.levels:
        counts = np.bincount(non_missing.cat.codes, minlength=len(column.levels))
        if column.kind == Kind.ORDERED:
            return counts[: 2 * _BAR_COUNT], f"{column.levels[0]} to {column.levels[-1]}"
        frequent_levels = np.argsort(-counts, kind="stable")[:_BAR_COUNT]
        return counts[frequent_levels], ", ".join(
            column.levels[index] for index in frequent_levels[:6]
        )[:120]
    if column.kind == Kind.CONSTANT or cells.dtype.kind not in "fM" or non_missing.empty:
        return np.empty(0), ", ".join(
            format_value(cell)[:60] for cell in non_missing[:50].unique()[:3]
        )
    if cells.dtype.kind == "M":
        days = non_missing.to_numpy().astype("datetime64[D]").astype(np.float64)
        return _compute_histogram(days), f"{cells.min().date()} to {cells.max().date()}"
    bounds = (
        f"{bound:.0f}" if column.kind == Kind.YEAR else _format_number(bound)
        for bound in (cells.min(), cells.max())
    )
    return _compute_histogram(
        non_missing.to_numpy()
    ), f"{' to '.join(bounds)} {column.unit}".strip()


def _compute_histogram(values: np.ndarray) -> np.ndarray:
    """Return bin counts. Integers in a small range get one bin each."""
    values = values[np.abs(values) < 1e300]
    if len(values) == 0 or (span := np.ptp(values)) == 0:
        return np.empty(0)
    if span < 2 * _BAR_COUNT and (values == np.floor(values)).all():
        return np.bincount((values - values.min()).astype(int))
    return np.histogram((values - values.min()) / span, _BAR_COUNT)[0]


def _format_number(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:.4g}"
