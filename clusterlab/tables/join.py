"""Add the columns of a second table to the rows that have the same id."""

from dataclasses import dataclass, field, replace
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd

from clusterlab.runtime import limits
from clusterlab.runtime.errors import ClusterlabError
from clusterlab.runtime.formatting import format_count, format_list
from clusterlab.tables.cells.names import make_unique_names, normalize_text
from clusterlab.tables.column_steps import ColumnStep
from clusterlab.tables.frames import as_table
from clusterlab.tables.inference.kinds import to_labels
from clusterlab.tables.metadata import Column, Kind, Role, collect_column_notes
from clusterlab.tables.table import Table

_MAX_KEY_CANDIDATES = 8
_SAMPLE_SIZE = 5000


@dataclass(frozen=True)
class Join(ColumnStep):
    """Left-join `other` where its column `right_on` equals the column `on`.

    The step holds all of `other`, so that new rows can be looked up in it.
    """

    other: Table = field(repr=False)
    on: str
    right_on: str
    output_names: tuple[str, ...] = field(default=(), repr=False)
    """The names of the added columns, which `apply` resolves."""

    @property
    def input_names(self) -> tuple[str, ...]:
        return (self.on,)

    @property
    def added_names(self) -> tuple[str, ...]:
        return self.output_names

    def apply(self, table: Table) -> Table:
        """Add the columns. A replayed step skips those that `table` already has."""
        rows = self._match_rows(table)
        sources = [column for column in self.other.columns if column.name != self.right_on]
        if not sources:
            raise ClusterlabError(f"“{self.other.name}” has no column besides “{self.right_on}”.")
        if not self.output_names and (rows < 0).all():
            raise ClusterlabError(
                f"No value of “{self.on}” ({_format_examples(table, self.on)}) is among those of "
                f"“{self.right_on}” in “{self.other.name}” "
                f"({_format_examples(self.other, self.right_on)}). "
                "Choose the column that they share."
            )
        limits.check_table_size(len(table), len(table.columns) + len(sources))
        names = self.output_names or self._resolve_names(table, sources)
        added = {
            n: column for n, column in zip(names, sources, strict=True) if n not in table.frame
        }
        new_names = {column.name: name for name, column in added.items()}

        def append_cells(frame: pd.DataFrame, cells: list[pd.Series]) -> pd.DataFrame:
            arrays = {
                name: _take_rows(values, rows) for name, values in zip(added, cells, strict=True)
            }
            block = pd.DataFrame(arrays, pd.RangeIndex(len(frame)))
            return pd.concat([frame.reset_index(drop=True), block], axis=1).set_axis(frame.index)

        columns = [
            _to_added_column(column, name, new_names.get(column.source, ""))
            for name, column in added.items()
        ]
        return replace(
            table,
            frame=append_cells(table.frame, [self.other.frame[name] for name in new_names]),
            typed=append_cells(table.typed, [self._get_typed(table, c) for c in added.values()]),
            columns=(*table.columns, *columns),
            notes=(
                *table.notes,
                self._format_note(rows, len(columns)),
                *collect_column_notes(columns),
            ),
            steps=(*table.steps, replace(self, output_names=names)),
        )

    def _match_rows(self, table: Table) -> np.ndarray:
        """Return the index in `other` of each row of `table`, or -1 if it has no match."""
        keys, other_keys = (
            _read_keys(table, self.on),
            _read_keys(self.other, self.right_on).dropna(),
        )
        # Spellings merge only if that keeps the ids of the second table distinct.
        if (normalized := _normalize_keys(other_keys)).is_unique:
            keys, other_keys = _normalize_keys(keys), normalized
        if len(repeated := other_keys[other_keys.duplicated()]):
            example = repeated.min()
            raise ClusterlabError(
                f"“{self.right_on}” repeats in “{self.other.name}”: {format_list([example])} is in "
                f"{format_count((other_keys == example).sum(), 'row')}. The second table needs one "
                "row for each id. Remove the repeats, or choose another column."
            )
        return np.append(other_keys.index, -1)[pd.Index(other_keys).get_indexer(pd.Index(keys))]

    def _resolve_names(self, table: Table, sources: list[Column]) -> tuple[str, ...]:
        stem = PurePath(self.other.name).stem
        headers = [f"{c.name} ({stem})" if c.name in table.frame else c.name for c in sources]
        return tuple(make_unique_names([*table.frame, *headers])[len(table.columns) :])

    def _get_typed(self, table: Table, column: Column) -> pd.Series:
        """Return the cells as typed, or the values if `table` has another notation."""
        notations = {
            (source.reading.decimal or ".", source.reading.day_first)
            if source.reading
            else (".", None)
            for source in (table, self.other)
        }
        values = self.other.frame[column.name]
        is_ambiguous = len(notations) > 1 and values.dtype.kind in "fM"
        return values if is_ambiguous else self.other.typed[column.name]

    def _format_note(self, rows: np.ndarray, column_count: int) -> str:
        note = f"Added {format_count(column_count, 'column')} from a second table, by “{self.on}”."
        if unmatched_count := np.count_nonzero(rows < 0):
            note += (
                f" {unmatched_count:,} of {format_count(len(rows), 'row')} had no match there, "
                "and got blanks."
            )
        else:
            note += " Every row had a match."
        if unused_count := len(self.other) - len(np.unique(rows[rows >= 0])):
            note += f" Not used from the second table: {format_count(unused_count, 'row')}."
        return note


def join_tables(table: Any, other: Any, on: str, right_on: str | None = None) -> Table:
    """Add the columns of `other` to the rows of `table` that have the same id.

    Ids match despite differences in letter case, spacing and leading zeros, unless those tell
    two ids of `other` apart. A blank id matches nothing.

    Parameters
    ----------
    table : Table or DataFrame
        The table to cluster. All its rows stay, in their order.
    other : Table or DataFrame
        A table with at most one row for each id.
    on : str
        The id column of `table`.
    right_on : str, optional
        The id column of `other`, if it has another name.

    Returns
    -------
    Table
        The new columns describe the clusters, and a note counts the rows without a match.

    Raises
    ------
    ClusterlabError
        If an id repeats in `other`, or if no id matches.

    Examples
    --------
    >>> from clusterlab import read_table
    >>> table = read_table(b"name,age,spend\\nAnn,31,2.5\\nBo,45,7.25\\nCy,52,4.0\\n")
    >>> visits = read_table(b"name,visits\\nCy,12\\nAnn,3\\nDi,8\\n")
    >>> join_tables(table, visits, on="name").frame["visits"].tolist()
    [3.0, nan, 12.0]
    """
    table, other = as_table(table), as_table(other)
    right_name = other.column(on if right_on is None else right_on).name
    return Join(other, table.column(on).name, right_name).apply(table)


def suggest_join_keys(table: Table, other: Table) -> tuple[str, str]:
    """Return the columns of `table` and `other` that most likely hold a shared id."""

    def read_candidates(source: Table, shared_names: set[str]) -> dict[str, pd.Series]:
        ranked = sorted(
            source.columns,
            key=lambda c: (
                normalize_text(c.name) not in shared_names,
                c.kind != Kind.ID,
                c.kind != Kind.CATEGORY,
            ),
        )
        names = [source.columns[0].name, *(column.name for column in ranked[:_MAX_KEY_CANDIDATES])]
        return {name: _read_keys(source, name).dropna() for name in dict.fromkeys(names)}

    shared = {*map(normalize_text, table.frame)} & {*map(normalize_text, other.frame)}
    left = {
        name: _normalize_keys(keys.drop_duplicates().iloc[:_SAMPLE_SIZE])
        for name, keys in read_candidates(table, shared).items()
    }
    scores = {}
    for right_name, keys in read_candidates(other, shared).items():
        normalized = _normalize_keys(keys)
        for name, left_keys in left.items():
            match_count = int(left_keys.isin(normalized).sum())
            is_namesake = match_count > 0 and normalize_text(name) == normalize_text(right_name)
            scores[name, right_name] = (keys.is_unique and is_namesake, match_count, keys.is_unique)
    return max(scores, key=scores.__getitem__)


def _read_keys(table: Table, name: str) -> pd.Series:
    """Return the values of column `name` as text, on a range index."""
    values = table.frame[table.column(name).name]
    # Inference merges the spellings of a category, which may be distinct ids.
    labels = to_labels(table.typed[name] if values.dtype == "category" else values)
    return pd.Series(labels).mask(values.isna().to_numpy())


def _normalize_keys(keys: pd.Series) -> pd.Series:
    keys = keys.str.lower().str.replace(r"\s+", " ", regex=True)
    return keys.str.replace(r"^0*(\d+)(?:\.0+)?$", r"\1", regex=True)


def _format_examples(table: Table, name: str) -> str:
    return format_list(_read_keys(table, name).dropna().unique()[:3]) or "all blank"


def _take_rows(cells: pd.Series, rows: np.ndarray) -> Any:
    """Return `cells` at the indices `rows`, with a missing value for each -1."""
    return cells.reset_index(drop=True).reindex(rows).array


def _to_added_column(column: Column, name: str, source: str) -> Column:
    is_descriptive = column.kind not in (Kind.ID, Kind.TEXT, Kind.CONSTANT) and not column.is_hidden
    if column.role_chosen:
        is_descriptive = column.role not in (Role.IGNORE, Role.NAME)
    return replace(
        column,
        name=name,
        header=column.header if name == column.name else name,
        role=Role.DESCRIBE if is_descriptive else Role.IGNORE,
        reason="from the second table" if is_descriptive else column.reason,
        role_chosen=False,
        source=source,
    )
