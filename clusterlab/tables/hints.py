"""Detect edge lists, transaction logs, long-format ratings and column families."""

import re
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pandas as pd

from clusterlab.tables.cells.names import normalize_text
from clusterlab.tables.inference.cues import Cue, find_header_cues, normalize_header
from clusterlab.tables.inference.families import Family, find_families
from clusterlab.tables.metadata import Column, Kind, Layout, Role
from clusterlab.tables.reshape import Summarise, Widen, find_group_constant_columns, is_reshaped
from clusterlab.tables.table import Table

_SAMPLE_SIZE = 50_000
_ENDPOINT_PREFIXES = ("source", "from", "node"), ("target", "to", "node", "dest")
_ROW_LABEL_PATTERN = (
    r"(?:(?:data )?point|pt|object|observation|item|sample|individual|record|edge|link)s?"
    r"(?: no| number)?|n[oº]?|num|number|s ?no|i"
)


def families(table: Table) -> tuple[Family, ...]:
    """Return the disjoint groups of similar columns on which `table` could be clustered."""
    return find_families(table.columns, table.frame) if table.layout == Layout.RECORDS else ()


@dataclass(frozen=True)
class EdgeColumns:
    source: str
    target: str
    weight: str | None


def detect_edge_list(table: Table) -> EdgeColumns | None:
    """Return the edge columns if the first two columns of `table` hold nodes of one
    set, else None.
    """
    table = drop_row_numbers(table) if len(table.columns) <= 5 else table
    if table.layout != Layout.RECORDS or not 2 <= len(table.columns) <= 4:
        return None
    source_column, target_column, *other_columns = table.columns
    weight = next((column.name for column in other_columns if column.kind == Kind.MEASURE), None)
    edges = EdgeColumns(source_column.name, target_column.name, weight)
    if normalize_text(source_column.name).startswith(_ENDPOINT_PREFIXES[0]) and normalize_text(
        target_column.name
    ).startswith(_ENDPOINT_PREFIXES[1]):
        return edges
    if not (_is_node_column(table, source_column) and _is_node_column(table, target_column)):
        return None
    pairs = table.typed.iloc[:_SAMPLE_SIZE, :2].dropna().astype("str")
    sources, targets = (set(pairs.iloc[:, index]) for index in (0, 1))
    has_shared_nodes = len(sources & targets) >= max(0.2 * min(len(sources), len(targets)), 1)
    self_loop_fraction = (pairs.iloc[:, 0] == pairs.iloc[:, 1]).mean()
    return (
        edges
        if has_shared_nodes and self_loop_fraction < 0.1 and pairs.duplicated().mean() < 0.3
        else None
    )


def is_row_number_column(table: Table, name: str) -> bool:
    """Return whether column `name` holds distinct integers under a header that labels rows.

    The integers may be in any order and have gaps, as in a table that was sorted or filtered.
    """
    header = table.column(name).header
    if header.strip():
        has_label_header = bool(
            find_header_cues(header) & {Cue.ID, Cue.NUMBER, Cue.NAME}
            or re.fullmatch(_ROW_LABEL_PATTERN, normalize_header(header))
        )
    else:
        has_label_header = any(column.header.strip() for column in table.columns)
    return has_label_header and _get_distinct_integers(table, name) is not None


def _get_distinct_integers(table: Table, name: str) -> np.ndarray | None:
    """Return the non-missing values of column `name` if they are distinct integers, else None."""
    if (values := table.numbers(name)) is None:
        return None
    values = values[~np.isnan(values)]
    is_valid = len(pd.unique(values)) == len(values) > 0 and (np.floor(values) == values).all()
    return values if is_valid else None


def drop_row_numbers(table: Table) -> Table:
    """Drop the leading row-number column that R and pandas write before an edge list."""
    if len(table.columns) < 3:
        return table
    first, second = table.columns[:2]
    values = _get_distinct_integers(table, first.name)
    if values is None or normalize_text(first.name).startswith(_ENDPOINT_PREFIXES[0]):
        return table
    # In a tree's edge list the first column is distinct too, but shares nodes with the second.
    value_sets = [
        set(table.typed.iloc[:_SAMPLE_SIZE, index].dropna().astype("str")) for index in range(3)
    ]
    first_overlap, second_overlap = (
        len(left & right) / max(len(left | right), 1) for left, right in pairwise(value_sets)
    )
    is_unnamed = second.header.strip() and normalize_header(first.header) in ("", "unnamed 0")
    is_numbering = np.ptp(values) == len(values) - 1 or is_row_number_column(table, first.name)
    if not (is_unnamed or (is_numbering and (second_overlap > first_overlap or not first_overlap))):
        return table
    frame, typed = table.frame.iloc[:, 1:], table.typed.iloc[:, 1:]
    return replace(table, frame=frame, typed=typed, columns=table.columns[1:])


def _is_node_column(table: Table, column: Column) -> bool:
    if column.kind == Kind.MEASURE and re.fullmatch(r"[VX]?\d?", column.header):
        values = table.frame[column.name].to_numpy()[:_SAMPLE_SIZE]
        return bool((np.floor(values) == values).all())
    return column.kind in (Kind.ID, Kind.CATEGORY)


def detect_transaction_log(table: Table) -> str | None:
    """Return the customer column if `table` has several dated or numbered rows per customer."""
    was_reshaped = is_reshaped(table)
    if table.layout != Layout.RECORDS or was_reshaped or len(table.columns) > 50:
        return None
    has_events = any(
        column.kind == Kind.DATE
        or (column.kind == Kind.ID and Cue.ID in find_header_cues(column.name))
        for column in table.columns
        if not _is_person_header(column.name)
    )
    has_people = any(_is_person_header(column.name) for column in table.columns)
    customer_column = find_customer_column(table) if has_events and has_people else None
    return customer_column if customer_column and _is_person_header(customer_column) else None


def _is_person_header(name: str) -> bool:
    return find_header_cues(name) & {Cue.PERSON, Cue.ORDER, Cue.ADDRESS} == {Cue.PERSON}


def find_customer_column(table: Table) -> str | None:
    """Return the key column of `table` that most likely identifies a customer, or None."""

    def rank_column(name: str) -> tuple[bool, bool, int]:
        is_order = Cue.ORDER in find_header_cues(name)
        return _is_person_header(name), not is_order, table.frame[name].nunique()

    return max(_find_key_columns(table), key=rank_column, default=None)


def usual_summary(table: Table, by: str) -> Summarise:
    """Return the default recency, frequency and amount summary of `table`, grouped by `by`.

    It uses the columns that vary within a group and are not ignored.
    """
    constant_names = {by, *find_group_constant_columns(table, by)}
    varying_columns = [
        candidate for candidate in table.columns if candidate.name not in constant_names
    ]
    active_columns = [
        candidate
        for candidate in varying_columns
        if candidate.role in (Role.CLUSTER, Role.DESCRIBE)
    ]
    amount_names = [
        column.name
        for column in active_columns
        if column.kind == Kind.MEASURE and (column.role == Role.CLUSTER or not column.role_chosen)
    ]
    averaged_names = [name for name in amount_names if _should_average(table, name)]
    order_names = (
        candidate.name
        for candidate in varying_columns
        if candidate.kind == Kind.ID and Cue.ORDER in find_header_cues(candidate.name)
    )
    return Summarise(
        by,
        sums=tuple(name for name in amount_names[:20] if name not in averaged_names),
        means=tuple(averaged_names[:20]),
        days_since=next(
            (column.name for column in active_columns if column.kind == Kind.DATE), None
        ),
        order=next((name for name in order_names if table.frame[name].duplicated().any()), None),
    )


def _should_average(table: Table, name: str) -> bool:
    """Return whether column `name` holds times, proportions, rates or ratings, which are not
    additive.
    """
    values = table.frame[name]
    is_proportion = values.min() >= 0 and values.max() <= 1
    is_rate = find_header_cues(name) & {Cue.RATING, Cue.RATE} or "%" in name
    return bool(table.column(name).unit or is_proportion or is_rate)


def detect_long_ratings(table: Table) -> Widen | None:
    """Return the `Widen` step if each row of `table` is one person's rating of one
    item, else None.
    """
    if table.layout != Layout.RECORDS or not 3 <= len(table.columns) <= 6:
        return None
    rating_names = [
        candidate.name
        for candidate in table.columns
        if Cue.RATING in find_header_cues(candidate.name)
    ]
    rating = next((name for name in rating_names if _is_rating_scale(table.numbers(name))), None)
    if rating is None or len(keys := [n for n in _find_key_columns(table) if n != rating]) < 2:
        return None
    person, item = sorted(keys, key=lambda name: Cue.PERSON not in find_header_cues(name))[:2]
    duplicate_fraction = table.frame[[person, item]].iloc[:_SAMPLE_SIZE].duplicated().mean()
    return Widen(person, item, rating) if duplicate_fraction < 0.2 else None


def _is_rating_scale(values: np.ndarray | None) -> bool:
    return values is not None and len(pd.unique(values[:_SAMPLE_SIZE])) <= 22


def _find_key_columns(table: Table) -> list[str]:
    """Return the id and category columns with at least five values, averaging 1.5 rows or more
    each.
    """
    names = [
        column.name
        for column in table.columns
        if column.kind in (Kind.ID, Kind.CATEGORY)
        and not find_header_cues(column.name) & {Cue.CATEGORY, Cue.LABEL}
    ]
    unique_counts = {
        name: table.frame[name].drop_duplicates().astype("str").str.lower().nunique()
        for name in names
    }
    return [name for name in names if 5 <= unique_counts[name] <= len(table) / 1.5]
