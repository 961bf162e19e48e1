"""The canonical row order, and evenly spaced samples of it."""

import numpy as np

from clusterlab.runtime.array_types import BoolArray, FloatArray, IntArray
from clusterlab.runtime.indices import sample_evenly_spaced_indices


def compute_canonical_order(values: FloatArray) -> IntArray:
    """Argsort rows lexicographically, NaN last. Later columns are read only for tied rows."""
    first_column = np.ascontiguousarray(values[:, 0])
    order = np.argsort(first_column)
    run_starts = _mark_run_starts(first_column[order])
    tied_indices = np.arange(len(order))
    for column in values.T[1:]:
        is_tied = ~(run_starts & np.append(run_starts[1:], True))
        tied_indices, run_starts = tied_indices[is_tied], run_starts[is_tied]
        if not len(tied_indices):
            break
        keys = column[order[tied_indices]]
        if (_mark_run_starts(keys) & ~run_starts).any():
            ranks = np.unique(keys, return_inverse=True)[1]
            tie_order = np.argsort(np.cumsum(run_starts) * len(keys) + ranks)
            order[tied_indices] = order[tied_indices[tie_order]]
            run_starts |= _mark_run_starts(keys[tie_order])
    return order


def sample_evenly(
    values: FloatArray, max_rows: int = 20_000, max_cells: int = 2_000_000
) -> FloatArray:
    """Sample up to `max_rows` evenly spaced rows; `max_cells` lowers that, but not below 200."""
    return values[
        sample_evenly_spaced_indices(
            len(values), min(max_rows, max(200, max_cells // max(values.shape[1], 1)))
        )
    ]


def _mark_run_starts(keys: FloatArray) -> BoolArray:
    is_missing = np.isnan(keys)
    return np.append(True, (keys[1:] != keys[:-1]) & ~(is_missing[1:] & is_missing[:-1]))
