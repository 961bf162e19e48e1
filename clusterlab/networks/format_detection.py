"""Detect whether a table is an edge list, an adjacency matrix or neither."""

import re
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from clusterlab.runtime.array_types import FloatArray
from clusterlab.runtime.errors import ClusterlabError
from clusterlab.tables import EdgeColumns, Kind, Table, detect_edge_list
from clusterlab.tables.cells.strings import to_string_array
from clusterlab.tables.hints import drop_row_numbers, is_row_number_column

_ENDPOINT_KEYWORDS = (
    ("source", "target"),
    ("from", "to"),
    ("src", "dst"),
    ("origin", "destination"),
    ("sender", "receiver"),
    ("sender", "recipient"),
    ("parent", "child"),
)
_WEIGHT_KEYWORDS = {"weight", "weights", "strength", "count", "value", "w", "n"}
_NON_WEIGHT_KEYWORDS = {
    "id",
    "time",
    "timestamp",
    "date",
    "year",
    "type",
    "distance",
    "length",
    "km",
}


def is_unlabeled_matrix(source: Any) -> bool:
    """Return whether `source` is a square numeric array. Up to 3 × 3 it may be an edge list."""
    if not isinstance(source, np.ndarray) or source.ndim != 2 or source.dtype.kind not in "biuf":
        return False
    return source.shape[0] == source.shape[1] and (len(source) > 3 or _is_adjacency_like(source))


def extract_adjacency_matrix(table: Table) -> tuple[FloatArray, pd.Index] | None:
    """Return the values and node names if `table` is an adjacency matrix, else None."""
    columns, row_count = [column.name for column in table.columns], len(table)
    if len(columns) == row_count + 2 and _is_row_total(table, columns[-1], columns[1:-1]):
        columns.pop()
    if len(columns) not in (row_count, row_count + 1) or _find_named_endpoint_columns(table):
        return None
    value_columns = columns[-row_count:]
    headers = pd.Index([table.column(name).header.strip() for name in value_columns])
    has_row_labels = len(columns) > row_count or not isinstance(table.typed.index, pd.RangeIndex)
    labels = table.typed[columns[0]] if len(columns) > row_count else table.typed.index.to_series()
    row_names = _strip_names(labels)
    headers_match_rows = has_row_labels and headers.is_unique and set(row_names) == set(headers)
    if headers_match_rows:
        value_columns = [value_columns[index] for index in headers.get_indexer(pd.Index(row_names))]
    column_values = [table.numbers(name) for name in value_columns]
    if any(column is None for column in column_values):
        return None
    values = np.array(column_values).T
    if not headers_match_rows and not _is_adjacency_like(values):
        return None
    if not has_row_labels:
        names = (
            pd.Series(headers)
            if headers.is_unique and all(headers)
            else pd.Series(range(row_count))
        )
        return values, pd.Index(_restore_integer_names(_strip_names(names), may_be_numeric=True))
    if row_names.isna().any() or not row_names.is_unique:
        raise ClusterlabError(
            "A row of the matrix has a blank or repeated name. Give each its own."
        )
    return values, pd.Index(_restore_integer_names(row_names, _may_be_numeric(table, labels)))


def _is_row_total(table: Table, name: str, summed_names: list[str]) -> bool:
    total, *terms = columns = [table.numbers(column) for column in (name, *summed_names)]
    return all(column is not None for column in columns) and np.allclose(
        np.asarray(total), np.nansum(np.array(terms), axis=0)
    )


def _is_adjacency_like(values: np.ndarray) -> bool:
    """Return whether the square matrix `values` is symmetric or has a zero diagonal."""
    values = np.nan_to_num(values.astype(float))
    return bool(np.allclose(values, values.T) or not np.diag(values).any())


def find_edge_columns(table: Table) -> EdgeColumns | None:
    """Return the default source, target and weight columns, or None for an ordinary table."""
    endpoint_columns = _find_named_endpoint_columns(table)
    if endpoint_columns is None and _has_leading_endpoint_columns(edges := drop_row_numbers(table)):
        endpoint_columns = [column.name for column in edges.columns[:2]]
    if endpoint_columns is None:
        return None
    source, target = endpoint_columns
    names = [column.name for column in table.columns]
    named_weights = (
        name
        for name in names
        if name not in endpoint_columns
        and _split_words(name) & _WEIGHT_KEYWORDS
        and not (name == names[0] and is_row_number_column(table, name))
    )
    following_names = names[max(map(names.index, endpoint_columns)) + 1 :]
    unnamed_weights = (
        name
        for name in following_names
        if len(following_names) <= 2
        and not _split_words(name) & _NON_WEIGHT_KEYWORDS
        and _is_quantity_column(table, name)
        and not is_row_number_column(table, name)
    )
    return EdgeColumns(source, target, next(chain(named_weights, unnamed_weights), None))


def _is_quantity_column(table: Table, name: str) -> bool:
    is_date_or_ordinal = table.column(name).kind in (Kind.DATE, Kind.YEAR, Kind.ORDERED)
    return not is_date_or_ordinal and table.numbers(name) is not None


def _split_words(name: str) -> set[str]:
    return {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)}


def _find_named_endpoint_columns(table: Table) -> list[str] | None:
    for keywords in _ENDPOINT_KEYWORDS:
        matches = [
            [column.name for column in table.columns if word in _split_words(column.name)]
            for word in keywords
        ]
        endpoint_columns = [min(names, key=len) for names in matches if names]
        if len(set(endpoint_columns)) == 2 and all(
            table.column(name).kind != Kind.DATE for name in endpoint_columns
        ):
            return endpoint_columns
    return None


def _has_leading_endpoint_columns(table: Table) -> bool:
    """Return whether the first two columns of `table` share one set of node names."""
    if detect_edge_list(table):
        return True
    if len(table.columns) < 2:
        return False
    first, second = (_strip_names(table.typed.iloc[:, index]) for index in (0, 1))
    cells = pd.concat([first, second]).dropna()
    is_numeric = cells.str.fullmatch(r"-?[\d.,]+").all()
    if is_numeric and (len(table.columns) > 3 or cells.str.contains(r"[.,]").any()):
        return False
    if len(table.columns) <= 3 and all(
        column.header in ("", "0", "1", "2") for column in table.columns
    ):
        return True
    first_names, second_names = set(first.dropna()), set(second.dropna())
    # Two numeric columns overlap by chance, and two answers on one scale are often equal.
    min_overlap = (
        0.3 * max(len(first_names), len(second_names))
        if is_numeric
        else 0.2 * min(len(first_names), len(second_names))
    )
    has_few_loops = (first == second).sum() <= max(0.1 * len(table), 3)
    return len(first_names & second_names) >= max(min_overlap, 1) and bool(has_few_loops)


def extract_node_names(table: Table, columns: list[str]) -> pd.Series:
    """Concatenate the node names in `columns`, with NaN for a missing name."""
    column_values = [table.typed[column] for column in columns]
    names = pd.concat(map(_strip_names, column_values), ignore_index=True)
    return _restore_integer_names(
        names, all(_may_be_numeric(table, column) for column in column_values)
    )


def _strip_names(cells: pd.Series) -> pd.Series:
    names = pd.Series(to_string_array(cells), dtype="str").str.strip()
    return names.where(names != "")


def _may_be_numeric(table: Table, cells: pd.Series) -> bool:
    """Return False only for a string column of a DataFrame: there "7" is text, unlike in a file."""
    return table.reading is not None or not pd.api.types.is_string_dtype(cells)


def _restore_integer_names(names: pd.Series, may_be_numeric: bool) -> pd.Series:
    """Convert `names` to integers if `may_be_numeric` and it is lossless, unlike for "007"."""
    if may_be_numeric and names.dropna().str.fullmatch(r"0|-?[1-9][0-9]{0,17}").all():
        return names.astype("Int64" if names.hasnans else "int64")
    return names
