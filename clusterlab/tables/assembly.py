"""Build a DataFrame from arrays, bypassing the constructor's 50 µs validation per column."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.internals import create_dataframe_from_blocks


def build_frame(
    arrays: Sequence[Any], names: Sequence[str] | pd.Index, index: pd.Index
) -> pd.DataFrame:
    """Build a DataFrame from NumPy or pandas `arrays` of the length of `index`, keeping dtypes.

    Arrays are not copied, except that a wide table's floats are consolidated into one block.
    """
    arrays = [
        np.asarray(values) if type(values) is pd.arrays.NumpyExtensionArray else values
        for values in arrays
    ]
    float_indices = [
        column_index
        for column_index, values in enumerate(arrays)
        if isinstance(values, np.ndarray) and values.dtype == float
    ]
    float_indices = float_indices if len(float_indices) > len(index) else []
    blocks = (
        [
            (
                np.array([arrays[column_index] for column_index in float_indices]),
                np.array(float_indices),
            )
        ]
        if float_indices
        else []
    )
    for column_index in np.setdiff1d(np.arange(len(arrays)), float_indices)[:, None]:
        array = arrays[column_index[0]]
        blocks.append((array[None] if isinstance(array, np.ndarray) else array, column_index))
    return create_dataframe_from_blocks(blocks, index, pd.Index(names))


def pad_ragged_rows(data: Any) -> Any:
    """Pad rows of unequal length with None, as pandas requires. Other `data` is unchanged."""
    if not isinstance(data, list | tuple | Iterator):
        return data
    rows = list(data)
    if not all(isinstance(row, list | tuple | range) or _is_vector(row) for row in rows):
        return rows
    lengths = set(map(len, rows))
    if len(lengths) < 2:
        return rows
    width = max(lengths)
    return [[*row, *[None] * (width - len(row))] for row in rows]


def _is_vector(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.ndim == 1
