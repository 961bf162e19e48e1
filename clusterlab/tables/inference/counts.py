"""Recognize a sparse table of counts or abundances, such as plots by species."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from clusterlab.runtime.indices import sample_evenly_spaced_indices
from clusterlab.tables.inference.parsing import to_numbers
from clusterlab.tables.metadata import Column, Kind, Role

_MIN_COLUMNS = 20
_MIN_ZERO_FRACTION = 0.55
_MAX_COLUMN_FRACTION = 0.4
"""A column that holds more of the grand total is taken to be in another unit."""
_PROBED_COLUMNS = 30


def find_count_columns(columns: Sequence[Column]) -> list[str]:
    """Return the clustered columns of numbers, and the unused ones that lie between them.

    A rare species has only the counts 0 and 1, so inference takes it for a descriptive flag.
    """
    numeric = [c for c in columns if c.kind == Kind.MEASURE or c.levels == ("0", "1")]
    indices = [index for index, column in enumerate(numeric) if column.role == Role.CLUSTER]
    return [
        column.name
        for column in (numeric[indices[0] : indices[-1] + 1] if indices else ())
        if column.role == Role.CLUSTER or (column.role == Role.DESCRIBE and not column.role_chosen)
    ]


def is_sparse_count_table(columns: Sequence[Column], frame: pd.DataFrame) -> bool:
    """Return whether the clustered columns are many complete, mostly zero amounts in one unit."""
    names = find_count_columns(columns)
    clustered_names = {column.name for column in columns if column.role == Role.CLUSTER}
    if len(names) < _MIN_COLUMNS or not clustered_names.issubset(names):
        return False
    probed_names = [names[i] for i in sample_evenly_spaced_indices(len(names), _PROBED_COLUMNS)]
    if (_read_columns(frame, probed_names) == 0).mean() < _MIN_ZERO_FRACTION / 2:
        return False
    values = _read_columns(frame, names)
    if not (np.isfinite(values).all() and values.min() >= 0):
        return False
    is_binary = ((values == 0) | (values == values.max(axis=1, keepdims=True))).all(axis=1)
    totals = values.sum(axis=1)
    return bool(
        (values == 0).mean() >= _MIN_ZERO_FRACTION
        and is_binary.mean() <= 0.5
        and totals.max() < _MAX_COLUMN_FRACTION * totals.sum()
    )


def _read_columns(frame: pd.DataFrame, names: Sequence[str]) -> np.ndarray:
    """Return shape (len(names), rows)."""
    return np.array([to_numbers(frame[name]) for name in names], np.float64)
