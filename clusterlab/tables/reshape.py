"""Reshaping steps. Each is recorded in `Table.steps`, so that a script can replay it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from clusterlab.runtime import limits
from clusterlab.runtime.errors import ClusterlabError
from clusterlab.runtime.formatting import format_count, format_list
from clusterlab.tables.cells.names import make_unique_names
from clusterlab.tables.column_steps import ColumnStep
from clusterlab.tables.inference.kinds import infer_column, infer_measure_or_constant, to_labels
from clusterlab.tables.inference.layouts import LAYOUT_NOTES
from clusterlab.tables.inference.parsing import Locale
from clusterlab.tables.metadata import Column, Kind, Layout, Role
from clusterlab.tables.percentages import get_percent_scales
from clusterlab.tables.table import Retype, Step, Table

SUGGESTION_NOTE_PREFIX = "The rows may not be the things to group. The table can be reshaped to"
"""The start of the note that names the suggested shapes, which any reshape removes."""


@dataclass(frozen=True)
class Transpose:
    """Turn the clustered columns into rows."""

    columns: tuple[str, ...] | None = None
    samples: bool = False
    """Whether the columns are known to be samples, which names the new rows."""
    counts: bool = False
    """Whether the result has the layout "counts"."""

    def apply(self, table: Table) -> Table:
        if table.layout in (Layout.DISTANCES, Layout.AFFINITIES):
            raise ClusterlabError(f"A table of {table.layout} has the same rows as columns.")
        names = self.columns or table.names(Role.CLUSTER)
        if len(names) < (1 if self.samples else 2):
            raise ClusterlabError("To cluster the columns, choose at least two that hold numbers.")
        limits.check_table_size(len(names), len(table))
        values = np.array([require_numbers(table, name, "swapped with the rows") for name in names])
        key_header = "item" if table.layout == Layout.RATINGS else "column"
        key_header = "sample" if self.samples else key_header
        headers = [key_header, *table.get_row_names(range(len(table)))]
        note = f"Rows and columns were swapped: each of {len(names):,} columns is now a row."
        layout = Layout.RATINGS if table.layout == Layout.RATINGS else Layout.RECORDS
        layout, step = Layout.COUNTS if self.counts else layout, replace(self, columns=tuple(names))
        transposed = build_reshaped_table(table, step, headers, names, values, note, layout)
        return _add_annotation_columns(transposed, names)


@dataclass(frozen=True)
class Summarise:
    """Aggregate a transaction log to one row per value of `by`."""

    by: str
    sums: tuple[str, ...] = ()
    means: tuple[str, ...] = ()
    count: bool = True
    days_since: str | None = None
    order: str | None = None
    """The order id column, if one purchase can span several rows."""
    keep: tuple[str, ...] | None = None
    """Columns that are constant per group. By default all of them, except those the user ignored.
    """
    count_as: str = "purchases"

    def apply(self, table: Table) -> Table:
        codes, keys = compute_group_codes(table, self.by)
        aggregates = self._compute_aggregates(table, codes)
        note = f"{format_count(len(table), 'row')} became {len(keys):,}, one for each “{self.by}”."
        if merged_count := table.frame[self.by].nunique() - len(keys):
            note += (
                f" {format_count(merged_count, 'spelling')} that "
                "differed only in case or spacing merged."
            )
        if self.days_since is not None:
            note += " Days are counted back from the latest date in the table."
        note += format_dropped_note(codes < 0)
        step = replace(self, keep=self._select_constant_columns(table))
        values = np.array([aggregate for _, aggregate in aggregates], np.float64).T
        headers = [self.by, *(header for header, _ in aggregates)]
        summary = build_reshaped_table(table, step, headers, keys, values, note, Layout.RECORDS)
        return append_constant_columns(summary, table, codes, step.keep or ())

    def _select_constant_columns(self, table: Table) -> tuple[str, ...]:
        if self.keep is not None:
            return tuple(self.keep)
        aggregated_names = {*self.sums, *self.means, self.days_since, self.order}
        columns = [table.column(name) for name in find_group_constant_columns(table, self.by)]
        active_columns = [
            candidate
            for candidate in columns
            if not (candidate.role_chosen and candidate.role == Role.IGNORE)
        ]
        return tuple(
            column.name for column in active_columns if column.name not in aggregated_names
        )

    def _compute_aggregates(self, table: Table, codes: np.ndarray) -> list[tuple[str, Any]]:
        def group_values(name: str, operation: str) -> pd.api.typing.SeriesGroupBy:
            # Sorted, so that rounding in a sum does not depend on the order of the rows.
            values = require_numbers(table, name, operation)[codes >= 0]
            order = np.argsort(values)
            return pd.Series(values[order]).groupby(codes[codes >= 0][order])

        aggregates = [
            (f"total {name}", group_values(name, "added").sum(min_count=1)) for name in self.sums
        ]
        aggregates += [
            (f"mean {name}", group_values(name, "averaged").mean()) for name in self.means
        ]
        if self.count:
            is_repeated_order = np.zeros(len(table), bool)
            if self.order is not None:
                order_codes = table.frame[table.column(self.order).name].factorize()[0]
                is_repeated_order = pd.Series(order_codes * len(table) + codes).duplicated() & (
                    order_codes >= 0
                )
            aggregates.append(
                (self.count_as, np.bincount(codes[(codes >= 0) & ~is_repeated_order]))
            )
        if self.days_since is not None:
            if table.frame[table.column(self.days_since).name].dtype.kind != "M":
                raise ClusterlabError(f"“{self.days_since}” holds no dates. Choose one that does.")
            last_days = np.floor(group_values(self.days_since, "dated").max())
            aggregates.append((f"days since last {self.days_since}", last_days.max() - last_days))
        if not aggregates:
            raise ClusterlabError("Choose something to add up, average or count.")
        return aggregates


@dataclass(frozen=True)
class Widen:
    """Pivot long-format ratings to one row per `person` and one column per `item`."""

    person: str
    item: str
    rating: str

    def apply(self, table: Table) -> Table:
        if len({self.person, self.item, self.rating}) < 3:
            raise ClusterlabError("Choose three different columns: person, item and rating.")
        (row_codes, people), (column_codes, items) = (
            compute_group_codes(table, self.person),
            compute_group_codes(table, self.item),
        )
        limits.check_table_size(len(people), len(items))
        ratings = require_numbers(table, self.rating, "used as ratings")
        is_valid = (row_codes >= 0) & (column_codes >= 0) & ~np.isnan(ratings)
        means = (
            pd.Series(ratings[is_valid])
            .groupby((row_codes * len(items) + column_codes)[is_valid])
            .mean()
        )
        values = np.full((len(people), len(items)), np.nan)
        values.flat[means.index.to_numpy()] = means.to_numpy()
        note = f"The ratings became one row for each “{self.person}”; a blank means “not rated”."
        if duplicate_count := int(is_valid.sum()) - len(means):
            note += f" {format_count(duplicate_count, 'repeated rating')} went into an average."
        headers = [self.person, *items]
        return build_reshaped_table(
            table,
            self,
            headers,
            people,
            values,
            note + format_dropped_note(~is_valid),
            Layout.RATINGS,
        )


def get_reshape_steps(table: Table) -> list[Step]:
    """Return the steps of `table` that changed its rows."""
    return [step for step in table.steps if not isinstance(step, Retype | ColumnStep)]


def is_reshaped(table: Table) -> bool:
    return bool(get_reshape_steps(table))


def transpose(table: Table) -> Table:
    """Swap rows and columns, so that the clustered columns are what is grouped.

    Parameters
    ----------
    table : Table
        A table with at least two clustered columns of numbers.

    Returns
    -------
    Table
        One row for each clustered column. The file's annotation rows become describing columns.

    Examples
    --------
    >>> from clusterlab import read_table
    >>> table = read_table(b"name,age,spend\\nAnn,31,2.5\\nBo,45,7.25\\nCy,52,4.0\\n")
    >>> transpose(table).frame.columns.tolist()
    ['column', 'Ann', 'Bo', 'Cy']
    """
    return Transpose().apply(table)


def summarise(
    table: Table,
    by: str,
    sums: Sequence[str] = (),
    means: Sequence[str] = (),
    count: bool = True,
    days_since: str | None = None,
) -> Table:
    """Aggregate a transaction log to one row per customer.

    Parameters
    ----------
    table : Table
        The log.
    by : str
        The column to group by.
    sums, means : sequence of str
        The columns to add up, and those to average.
    count : bool, default=True
        Whether to count the rows of each group.
    days_since : str, optional
        A column of dates: gives the days from each group's last date to the latest in the log.

    Returns
    -------
    Table
        One row for each value of `by`.

    Examples
    --------
    >>> from clusterlab import read_table
    >>> log = read_table(b"who,item,paid\\nA,x,2.5\\nA,y,1.5\\nB,x,7.0\\nB,y,3.0\\n")
    >>> summarise(log, "who", sums=["paid"]).frame["total paid"].tolist()
    [4.0, 10.0]
    """
    return Summarise(by, tuple(sums), tuple(means), count, days_since).apply(table)


def widen(table: Table, person: str, item: str, rating: str) -> Table:
    """Pivot long-format ratings to one row per person and one column per item.

    Parameters
    ----------
    table : Table
        The long table.
    person, item, rating : str
        Its three columns. Repeated ratings are averaged.

    Returns
    -------
    Table
        A table of ratings, in which a blank means "not rated".

    Examples
    --------
    >>> from clusterlab import read_table
    >>> log = read_table(b"who,item,paid\\nA,x,2.5\\nA,y,1.5\\nB,x,7.0\\nB,y,3.0\\n")
    >>> widen(log, "who", "item", "paid").frame["x"].tolist()
    [2.5, 7.0]
    """
    return Widen(person, item, rating).apply(table)


def require_numbers(table: Table, name: str, operation: str) -> np.ndarray:
    values = table.numbers(name)
    if values is None:
        raise ClusterlabError(
            f"“{name}” holds no numbers, so it cannot be {operation}. Leave it out."
        )
    return values


def compute_cell_means(
    table: Table, name: str, cell_indices: np.ndarray, shape: tuple[int, int]
) -> np.ndarray:
    """Average column `name` by `cell_indices`, which are flat indices into `shape` or -1."""
    numbers = require_numbers(table, name, "spread over columns")
    # Sorted, so that rounding in a mean does not depend on the order of the rows.
    valid_rows = np.flatnonzero(cell_indices >= 0)
    valid_rows = valid_rows[np.argsort(numbers[valid_rows])]
    means = pd.Series(numbers[valid_rows]).groupby(cell_indices[valid_rows]).mean()
    return means.reindex(range(shape[0] * shape[1])).to_numpy().reshape(shape)


def compute_group_codes(
    table: Table, name: str, min_groups: int = 2
) -> tuple[np.ndarray, list[str]]:
    """Return each row's group code (-1 if missing) and the group keys of column `name`.

    Values that differ only in case or whitespace merge under the most frequent spelling.
    """
    codes, keys = pd.factorize(table.frame[table.column(name).name], sort=True)
    spellings = pd.Series(to_labels(pd.Series(keys))).fillna("")
    groups, _ = spellings.str.lower().str.replace(r"\s+", " ", regex=True).factorize()
    if groups.max(initial=-1) + 1 < min_groups:
        raise ClusterlabError(f"“{name}” has fewer than two different values. Choose another.")
    most_frequent = pd.Series(np.bincount(codes[codes >= 0])).groupby(groups).idxmax()
    return np.append(groups, -1)[codes], spellings[most_frequent].tolist()


def find_group_constant_columns(table: Table, by: str) -> list[str]:
    """Return the columns that vary between the groups of `by` but are constant within each."""
    codes, keys = compute_group_codes(table, by)
    if len(keys) == (codes >= 0).sum():
        return []
    names = [
        candidate.name
        for candidate in table.columns
        if candidate.name != by and candidate.kind != Kind.CONSTANT
    ]
    # Reject most columns early, on the first 200 groups.
    sample_rows = np.flatnonzero(codes < 200)
    names = [
        column_name
        for column_name in names
        if _find_representative_rows(table.frame[column_name].iloc[sample_rows], codes[sample_rows])
        is not None
    ]
    return [
        name for name in names if _find_representative_rows(table.frame[name], codes) is not None
    ]


def _find_representative_rows(cells: pd.Series, codes: np.ndarray) -> np.ndarray | None:
    """Return one row index per group in `codes`; None if a group has several non-missing values."""
    values = pd.Series(cells.factorize()[0])[codes >= 0]
    groups = values.groupby(codes[codes >= 0])
    is_consistent = (values == groups.transform("max")) | (values < 0)
    return groups.idxmax().to_numpy() if is_consistent.all() else None


def append_constant_columns(
    summary: Table, log: Table, codes: np.ndarray, constant_names: Sequence[str]
) -> Table:
    """Append `constant_names` from `log` to `summary`, as descriptive unless the user
    set a role.
    """
    rows_by_name = {}
    for column in map(log.column, constant_names):
        if (rows := _find_representative_rows(log.frame[column.name], codes)) is None:
            raise ClusterlabError(
                f"“{column.name}” differs within a customer, so it cannot be kept."
            )
        rows_by_name[column.name] = rows
    return append_columns_from_rows(summary, log, rows_by_name)


def append_columns_from_rows(
    summary: Table, log: Table, rows_by_name: Mapping[str, np.ndarray]
) -> Table:
    """Append columns of `log` to `summary`, each read at one row index per row of `summary`."""
    frame, typed, columns = summary.frame.copy(), summary.typed.copy(), list(summary.columns)
    names = make_unique_names([*frame.columns, *rows_by_name])[len(columns) :]
    for name, (source_name, rows) in zip(names, rows_by_name.items(), strict=True):
        column = log.column(source_name)
        frame[name] = log.frame[column.name].iloc[rows].array
        typed[name] = log.typed[column.name].iloc[rows].array
        role = Role.IGNORE if column.role == Role.NAME else column.role
        role = Role.DESCRIBE if role == Role.CLUSTER and not column.role_chosen else role
        columns.append(replace(column, name=name, role=role))
    return replace(summary, frame=frame, typed=typed, columns=tuple(columns))


def format_dropped_note(is_dropped: np.ndarray) -> str:
    return (
        f" Left out {format_count(int(is_dropped.sum()), 'row')} with a blank."
        if is_dropped.any()
        else ""
    )


def _add_annotation_columns(transposed: Table, names: Sequence[str]) -> Table:
    """Add the file's annotation rows for `names` to `transposed` as descriptive columns."""
    if transposed.reading is None or not (annotations := transposed.reading.get_annotations(names)):
        return transposed
    titles = make_unique_names([*transposed.frame, *(title for title, _ in annotations)])[
        -len(annotations) :
    ]
    locale, typed, values, columns = Locale(transposed.reading.decimal or "."), {}, {}, []
    for name, (title, cells) in zip(titles, annotations, strict=True):
        typed[name] = pd.Series([cell or None for cell in cells], dtype="str", name=name)
        inferred = infer_column(typed[name], title, locale, is_first=False)
        role = (
            Role.IGNORE if inferred.kind in (Kind.ID, Kind.TEXT, Kind.CONSTANT) else Role.DESCRIBE
        )
        values[name] = inferred.values
        columns.append(replace(inferred.to_column(name, title, role), reason="an annotation row"))

    def insert_after_key(frame: pd.DataFrame, new_columns: dict[str, Any]) -> pd.DataFrame:
        return pd.concat([frame.iloc[:, :1], pd.DataFrame(new_columns), frame.iloc[:, 1:]], axis=1)

    return replace(
        transposed,
        frame=insert_after_key(transposed.frame, values),
        typed=insert_after_key(transposed.typed, typed),
        columns=(transposed.columns[0], *columns, *transposed.columns[1:]),
        notes=(*transposed.notes, f"Annotation rows became columns: {format_list(titles)}."),
    )


def build_reshaped_table(
    table: Table,
    step: Step,
    headers: list[str],
    keys: Sequence[str],
    values: np.ndarray,
    note: str,
    layout: Layout,
) -> Table:
    """Build the result of `step` from a name column `keys` and numeric `values`,
    without inference.
    """
    names = make_unique_names(headers)
    frame = pd.DataFrame(values, columns=names[1:])
    frame.insert(0, names[0], pd.array(keys, dtype="str"))
    columns = [Column(names[0], headers[0], Kind.ID, Role.NAME, "the names of the rows")]
    for name, header, numbers in zip(names[1:], headers[1:], values.T, strict=True):
        inferred = infer_measure_or_constant(numbers)
        if inferred.kind == Kind.CONSTANT and layout == Layout.RECORDS:
            columns.append(inferred.to_column(name, header, Role.IGNORE))
        else:
            columns.append(Column(name, header, Kind.MEASURE, Role.CLUSTER, "a measurement"))
    reshaped = replace(table, frame=frame, typed=frame, columns=tuple(columns), layout=layout)
    if not is_reshaped(table):
        reshaped = replace(reshaped, source_percent_scales=tuple(get_percent_scales(table).items()))
    notes = [
        old_note
        for old_note in table.notes
        if not old_note.startswith(SUGGESTION_NOTE_PREFIX)
        and old_note != LAYOUT_NOTES[Layout.COUNTS]
    ]
    return replace(reshaped, notes=(*notes, note), steps=(*table.steps, step))
