"""Measure the memory that arrays, tables and files occupy in a graph of objects."""

import gc
import weakref
from collections.abc import Container, Iterable

import numpy as np
import pandas as pd

from clusterlab.runtime.indices import sample_evenly_spaced_indices

_TRAVERSED_PACKAGES = ("clusterlab", "cachetools", "scipy")
_MAX_TRAVERSED_LENGTH = 2000
"""A longer container holds one small item per row or column, and is estimated from its length."""
_ITEM_BYTES = 100
_SAMPLE_ROWS, _SAMPLE_COLUMNS = 1000, 32
_frame_sizes: dict[int, int] = {}
"""Sizes by the id of a live DataFrame, which is not hashable."""


def measure_footprint(roots: Iterable[object], excluded_ids: Container[int] = ()) -> dict[int, int]:
    """Return the size in bytes, by id, of each object that `roots` reference, caches included.

    Objects whose id is in `excluded_ids` are not traversed. Only bulk data has a nonzero size.
    Views of one array count once. Functions and other libraries' objects are not traversed.
    """
    sizes: dict[int, int] = {}
    stack = list(roots)
    while stack:
        value = stack.pop()
        while isinstance(value, np.ndarray) and isinstance(value.base, np.ndarray):
            value = value.base
        if id(value) in sizes or id(value) in excluded_ids:
            continue
        size = _get_bulk_size(value)
        if size is None and _is_traversed(value):
            stack += gc.get_referents(value)
            size = 0
        if size is not None:
            sizes[id(value)] = size
    return sizes


def _get_bulk_size(value: object) -> int | None:
    if isinstance(value, bytes):
        return len(value)
    if isinstance(value, tuple | list | dict):
        return len(value) * _ITEM_BYTES if len(value) > _MAX_TRAVERSED_LENGTH else None
    if isinstance(value, np.ndarray | pd.Series | pd.Index | pd.Categorical):
        return value.nbytes
    if isinstance(value, pd.DataFrame):
        if id(value) not in _frame_sizes:
            _frame_sizes[id(value)] = _estimate_frame_size(value)
            weakref.finalize(value, _frame_sizes.pop, id(value), None)
        return _frame_sizes[id(value)]
    return None


def _is_traversed(value: object) -> bool:
    return (
        isinstance(value, tuple | list | dict)
        or type(value).__module__.partition(".")[0] in _TRAVERSED_PACKAGES
    )


def _estimate_frame_size(frame: pd.DataFrame) -> int:
    """Extrapolate from a sample, since an exact count visits every Python object in `frame`."""
    columns = sample_evenly_spaced_indices(frame.shape[1], _SAMPLE_COLUMNS)
    cell_bytes = [
        frame.iloc[:, column].iloc[:_SAMPLE_ROWS].memory_usage(index=False, deep=True)
        / min(len(frame), _SAMPLE_ROWS)
        for column in (columns if len(frame) else ())
    ]
    return int(np.mean(cell_bytes or [0]) * frame.size)
