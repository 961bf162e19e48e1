"""The Table class: parsed values, original cells and column metadata."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cached_property
from typing import Protocol

import numpy as np
import pandas as pd

from clusterlab.runtime import progress
from clusterlab.runtime.errors import ClusterlabError
from clusterlab.runtime.formatting import format_list, format_value
from clusterlab.tables.column_steps import get_column_steps
from clusterlab.tables.inference import layouts
from clusterlab.tables.inference.coercion import coerce_to_choice
from clusterlab.tables.inference.derived import format_derived_note
from clusterlab.tables.inference.parsing import Locale, to_numbers
from clusterlab.tables.inference.reserved import validate_role
from clusterlab.tables.inference.roles import assign_default_roles
from clusterlab.tables.metadata import Column, Kind, Layout, Reading, Role, collect_column_notes
from clusterlab.tables.retyping import add_missing_codes_note, restore_roles

_EXCLUSIVE_ROLES = {
    Role.NAME: ("name the rows", Role.IGNORE),
    Role.OUTCOME: ("be the outcome", Role.DESCRIBE),
    Role.WEIGHT: ("weight the rows", Role.IGNORE),
}
"""Maps each single-column role to its purpose and the fallback role of its previous column."""


class Step(Protocol):
    """A reshaping or retyping step. Its `repr` is the Python expression that constructs it."""

    def apply(self, table: Table) -> Table: ...


@dataclass(frozen=True)
class Retype:
    """The arguments of `Table.with_kinds`, as a step that a script can repeat."""

    kinds: tuple[tuple[str, str | tuple[str, ...]], ...] = ()
    missing: tuple[tuple[str, tuple[str, ...]], ...] = ()

    def apply(self, table: Table) -> Table:
        return table.with_kinds(dict(self.kinds), dict(self.missing))


@dataclass(frozen=True, eq=False)
class Table:
    """A table with inferred column kinds and roles, returned by `read_table`.

    It is immutable: its methods return a new table.

    Attributes
    ----------
    frame : DataFrame
        The cleaned values.
    typed : DataFrame
        The cells as they were typed, with the index and column labels of `frame`.
    columns : tuple of Column
        Each column's `name`, `kind`, `role`, and the `reason` for that role.
    notes : tuple of str
        What was skipped or guessed.
    name : str
        The name of the file.
    layout : {"records", "distances", "affinities", "ratings", "series", "counts"}
        What the rows and columns mean together.
    reading : Reading or None
        The settings with which the file was read.
    steps : tuple
        The changes of kind and shape since it was read, in order.

    Examples
    --------
    >>> from clusterlab import read_table
    >>> table = read_table(b"name,age,spend\\nAnn,31,2.5\\nBo,45,7.25\\nCy,52,4.0\\n")
    >>> table.frame["spend"].tolist()
    [2.5, 7.25, 4.0]
    """

    frame: pd.DataFrame
    typed: pd.DataFrame
    """Strings for a text file; the stored values for a workbook or a DataFrame."""
    columns: tuple[Column, ...]
    notes: tuple[str, ...]
    """What was skipped or guessed, as plain sentences."""
    name: str
    layout: Layout = Layout.RECORDS
    reading: Reading | None = None
    """None when the table did not come from a file."""
    steps: tuple[Step, ...] = ()
    """What was done to the table since it was read, in order."""
    source_percent_scales: tuple[tuple[str, float], ...] = ()
    """If reshaped, the percent scale of each column of percentages in the original shape."""

    def __len__(self) -> int:
        return len(self.frame)

    @cached_property
    def _columns_by_name(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}

    @cached_property
    def _names_by_role(self) -> dict[Role, tuple[str, ...]]:
        return {role: tuple(c.name for c in self.columns if c.role == role) for role in Role}

    def column(self, name: str) -> Column:
        """Return the column called `name`, or raise with the closest match."""
        if name in self._columns_by_name:
            return self._columns_by_name[name]
        names_by_casefold = {
            column_name.casefold(): column_name for column_name in self._columns_by_name
        }
        close_matches = get_close_matches(str(name).casefold(), names_by_casefold, n=1)
        suggestion = (
            f"Did you mean “{names_by_casefold[close_matches[0]]}”?"
            if close_matches
            else f"The columns are {format_list(self._columns_by_name, 12)}."
        )
        raise ClusterlabError(f"There is no column called “{name}”. {suggestion}")

    def names(self, role: Role) -> tuple[str, ...]:
        """Return the names of the columns that have `role`."""
        return self._names_by_role.get(role, ())

    def numbers(self, name: str) -> np.ndarray | None:
        """Return column `name` as float64 with NaN for missing values, or None if it is
        non-numeric.

        Dates are days since 1970, and ordinal levels are 0, 1, 2, ...
        """
        return to_numbers(self.frame[self.column(name).name])

    def get_row_names(self, positions: Iterable[int]) -> list[str]:
        """Return a display name for each of `positions`: its name, else its index label, else "Row
        N".
        """
        row_indices = np.fromiter(positions, np.intp)
        index, name_columns = self.frame.index, self.names(Role.NAME)
        labels: Iterable[object] = [None] * len(row_indices)
        if name_columns:
            labels = self.frame[name_columns[0]].iloc[row_indices]
        elif index.name is not None or index.dtype.kind not in "iu":
            labels = index[row_indices]
        return [
            f"Row {position + 1}" if pd.isna(label) is True else format_value(label)
            for position, label in zip(row_indices, labels, strict=True)
        ]

    def with_roles(self, roles: Mapping[str, Role | str]) -> Table:
        """Return a copy with the given column `roles`.

        Parameters
        ----------
        roles : mapping of str to str
            By column name: "cluster", "describe", "ignore", "name", "outcome" or "weight".
            One column holds each of the last three, so a new one replaces the old.

        Returns
        -------
        Table
            The same data with these roles.

        Examples
        --------
        >>> from clusterlab import read_table
        >>> table = read_table(b"name,age,spend\\nAnn,31,2.5\\nBo,45,7.25\\nCy,52,4.0\\n")
        >>> table.with_roles({"age": "describe"}).names("cluster")
        ('spend',)
        """
        new_roles = {self.column(name).name: Role(role) for name, role in roles.items()}
        for role, (purpose, fallback_role) in _EXCLUSIVE_ROLES.items():
            names = [name for name in new_roles if new_roles[name] == role]
            if len(names) > 1:
                raise ClusterlabError(f"Only one column can {purpose}, not {format_list(names)}.")
            if names:
                validate_role(self.column(names[0]), role, self.frame[names[0]])
                new_roles = dict.fromkeys(self.names(role), fallback_role) | new_roles
        columns = tuple(
            column
            if new_roles.get(column.name, column.role) == column.role
            else replace(
                column, role=new_roles[column.name], reason="your choice", role_chosen=True
            )
            for column in self.columns
        )
        return replace(self, columns=columns)

    def with_kinds(
        self,
        kinds: Mapping[str, Kind | str | Sequence[str]] | None = None,
        missing: Mapping[str, Iterable[object]] | None = None,
    ) -> Table:
        """Return a copy with the given `kinds` and `missing` codes, reparsing the original cells.

        Parameters
        ----------
        kinds : mapping of str to str or list, optional
            By column name: "number", "angle" (in degrees), "time of day", "ordered", "category",
            "date", "year", "text" or "id"; or the steps of an ordered scale, lowest first.
        missing : mapping of str to list, optional
            By column name: the missing-value codes, such as 99 or "refused". They replace
            the column's `missing`, so an empty list clears the detected codes.

        Returns
        -------
        Table
            A column of a new kind takes that kind's default role, unless its role was chosen.
            All other roles stay.

        Examples
        --------
        >>> from clusterlab import read_table
        >>> table = read_table(b"size,age\\nS,31\\nL,0\\nM,52\\nS,47\\n")
        >>> table = table.with_kinds({"size": ["S", "M", "L"]}, missing={"age": [0]})
        >>> table.numbers("size").tolist(), table.numbers("age").tolist()
        ([0.0, 2.0, 1.0, 0.0], [31.0, nan, 52.0, 47.0])
        """
        choices = {
            self.column(name).name: str(kind) if isinstance(kind, str) else _to_string_tuple(kind)
            for name, kind in (kinds or {}).items()
        }
        codes = {
            self.column(name).name: _to_string_tuple(values)
            for name, values in (missing or {}).items()
        }
        if not (choices or codes):
            return self
        table = (
            self.with_layout(Layout.RECORDS)
            ._coerce_columns(choices, codes)
            .with_layout(self.layout)
        )
        old_defaults = (
            assign_default_roles(self.columns, self.frame)
            if choices and self.layout == Layout.RECORDS
            else self.columns
        )
        columns = restore_roles(self.columns, old_defaults, table.columns)
        table = replace(table, columns=_resolve_exclusive_roles(self.columns, columns))
        user_roles = {column.name: column.role for column in self.columns if column.role_chosen}
        for column_step in get_column_steps(self):
            table = column_step.refresh_values(table)
        step = Retype(tuple(choices.items()), tuple(codes.items()))
        stale_notes = collect_column_notes(self.columns)
        notes = (
            *(note for note in self.notes if note not in stale_notes),
            *collect_column_notes(table.columns),
        )
        return replace(table.with_roles(user_roles), notes=notes, steps=(*self.steps, step))

    def _coerce_columns(
        self, choices: Mapping[str, str | tuple[str, ...]], codes: Mapping[str, tuple[str, ...]]
    ) -> Table:
        reading = self.reading or Reading("")
        locale = Locale(reading.decimal or ".", reading.day_first)
        values, columns = dict(self.frame.items()), dict(self._columns_by_name)
        for name in {**choices, **codes}:
            progress.report_progress()
            columns[name], inferred = coerce_to_choice(
                self.typed[name], columns[name], locale, choices.get(name), codes.get(name)
            )
            values[name] = pd.Series(inferred.values, self.frame.index)
            validate_role(columns[name], columns[name].role, values[name])
            columns[name] = add_missing_codes_note(
                columns[name], self.typed[name], values[name], locale
            )
        frame = pd.DataFrame(
            {name: cells.array for name, cells in values.items()}, self.frame.index
        )
        return replace(self, frame=frame, columns=assign_default_roles([*columns.values()], frame))

    def with_layout(self, layout: Layout | str) -> Table:
        """Return a copy whose rows and columns are interpreted as `layout`.

        Parameters
        ----------
        layout : {"records", "distances", "affinities", "ratings", "series", "counts"}
            An ordinary table, a square one of distances or affinities, people by items, one
            series a row with a column for each period, or counts that are compared by their mix.

        Returns
        -------
        Table
            The same cells, with the roles that go with that layout.

        Examples
        --------
        >>> from clusterlab import read_table
        >>> table = read_table(b"name,age,spend\\nAnn,31,2.5\\nBo,45,7.25\\nCy,52,4.0\\n")
        >>> print(table.with_layout("ratings").layout)
        ratings
        """
        if layout == self.layout:
            return self
        columns, frame = layouts.apply_layout(Layout(layout), self.columns, self.frame, self.typed)
        stale_notes = layouts.LAYOUT_NOTES.get(self.layout), format_derived_note(self.columns)
        notes = tuple(note for note in self.notes if note not in stale_notes)
        return replace(self, frame=frame, columns=columns, notes=notes, layout=Layout(layout))


def _resolve_exclusive_roles(
    before: Sequence[Column], after: Sequence[Column]
) -> tuple[Column, ...]:
    """Demote each column of `after` that gained an exclusive role which another column retains."""
    pairs = list(zip(before, after, strict=True))
    retained_roles = {new.role for old, new in pairs if new.role == old.role} & {*_EXCLUSIVE_ROLES}
    return tuple(
        replace(new, role=_EXCLUSIVE_ROLES[new.role][1])
        if new.role != old.role and new.role in retained_roles
        else new
        for old, new in pairs
    )


def _to_string_tuple(values: Iterable[object]) -> tuple[str, ...]:
    """Format `values` as trimmed strings. A scalar is treated as a one-element list."""
    is_collection = isinstance(values, Iterable) and not isinstance(values, str)
    return tuple(format_value(value).strip() for value in (values if is_collection else [values]))
