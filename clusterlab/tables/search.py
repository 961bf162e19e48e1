"""Find the rows of a table by name, row number or content."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from clusterlab.runtime import progress
from clusterlab.runtime.array_types import BoolArray, IntArray
from clusterlab.tables.cells.names import normalize_for_search
from clusterlab.tables.metadata import Role
from clusterlab.tables.table import Table


def search_rows(table: Table, query: str) -> IntArray:
    """Return the positions of the rows that match `query`, ignoring case and accents.

    The first of these that finds any row decides: a name equal to `query`, so that "Niger" does
    not find Nigeria; a row number, as "12" or "row 12"; every word of `query` occurring in the
    row's non-numeric cells.
    """
    words = normalize_for_search(query).split()
    for name in table.names(Role.NAME):
        names = table.typed[name].astype("str")
        if (is_equal := _match_cells(names, [lambda text: text.split() == words])[0]).any():
            return np.flatnonzero(is_equal)
    digits = "".join(words).removeprefix("row").replace(",", "")
    if digits.isdecimal() and len(digits) < 12 and 1 <= int(digits) <= len(table):
        return np.array([int(digits) - 1])
    predicates = [_create_substring_test(word) for word in words]
    has_word = np.zeros((len(words), len(table)), bool)
    for name, dtype in table.frame.dtypes.items():
        if dtype.kind != "f" or name in table.names(Role.NAME):
            progress.report_progress()
            has_word |= _match_cells(table.frame[name], predicates)
    return np.flatnonzero(has_word.all(axis=0) & bool(words))


def _create_substring_test(word: str) -> Callable[[str], bool]:
    return lambda text: word in text


def _match_cells(cells: pd.Series, predicates: list[Callable[[str], bool]]) -> BoolArray:
    """Return shape (predicates, cells). Each distinct value is normalized and tested once."""
    codes, values = cells.factorize()
    texts = list(map(normalize_for_search, values.astype("str").tolist()))
    results = [[*map(predicate, texts), False] for predicate in predicates]
    return np.array(results, bool).reshape(len(predicates), len(texts) + 1)[:, codes]
