"""Share the conventions that some columns of a file reveal with its ambiguous columns."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from clusterlab.tables.cells.decorations import ND_PATTERN
from clusterlab.tables.cells.strings import match_cells, to_string_array
from clusterlab.tables.inference.kinds import InferredColumn
from clusterlab.tables.inference.missing_codes import find_outlying_codes, find_shared_codes
from clusterlab.tables.inference.parsing import Locale
from clusterlab.tables.metadata import Kind


def detect_shared_conventions(
    inferred: Sequence[InferredColumn], cells: Sequence[pd.Series], locale: Locale
) -> Locale:
    """Return `locale` with the missing codes, date order and sense of "ND" in `inferred`."""
    code_counts = Counter(
        code for column in inferred for code in (*column.missing, *column.suspected_missing)
    )
    shared_codes = {code for code, count in code_counts.items() if count > 1}
    shared_codes |= _find_common_outliers(
        [column.values for column in inferred if _may_hold_codes(column, locale)]
    )
    certain_orders = {column.day_first for column in inferred if not column.is_order_guessed}
    certain_orders.discard(None)
    return replace(
        locale,
        shared_codes=frozenset(shared_codes),
        day_first=certain_orders.pop() if len(certain_orders) == 1 else locale.day_first,
        is_censored=any(
            column.is_censored and _has_nd_cells(column_cells)
            for column, column_cells in zip(inferred, cells, strict=True)
        ),
    )


def is_affected(column: InferredColumn, cells: pd.Series, shared: Locale) -> bool:
    """Return whether `column` must be inferred again under the `shared` conventions."""
    is_uncensored_measure = column.kind == Kind.MEASURE and not column.is_censored
    return (
        not shared.shared_codes.isdisjoint(column.suspected_missing)
        or (
            _may_hold_codes(column, shared)
            and bool(find_shared_codes(column.values, shared.shared_codes))
        )
        or (column.is_order_guessed and shared.day_first is not None)
        or (shared.is_censored and is_uncensored_measure and _has_nd_cells(cells))
    )


def _find_common_outliers(measures: Sequence[np.ndarray]) -> set[str]:
    """Return the integers that lie beyond a gap in several of `measures`."""
    measures_by_codes = defaultdict(list)
    for values in measures:
        measures_by_codes[find_outlying_codes(values)].append(values)
    counts: Counter[str] = Counter()
    for codes, group in measures_by_codes.items():
        # Rows that are 8 or 9 in every column, among rows that never are, form a cluster.
        masks = (np.isin(values, np.array(codes, float)).tobytes() for values in group)
        if not (len(codes) > 1 and len(group) > 1 and len(set(masks)) == 1):
            counts.update(dict.fromkeys(codes, len(group)))
    # Among hundreds of columns of counts, a few share an outlier by chance.
    return {code for code, count in counts.items() if count >= max(2, len(measures) // 50)}


def _may_hold_codes(column: InferredColumn, locale: Locale) -> bool:
    return locale.detect_missing_codes and column.kind == Kind.MEASURE and not column.unit


def _has_nd_cells(cells: pd.Series) -> bool:
    return bool(match_cells(to_string_array(cells), rf"\s*{ND_PATTERN}\s*").any())
