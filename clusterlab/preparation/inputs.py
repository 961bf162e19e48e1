"""Read the selected columns of a table as one array of numbers and codes, NaN if missing."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from clusterlab.geometry.metrics import MAX_MAGNITUDE
from clusterlab.preparation.text_cleaning import CELL_SEPARATOR
from clusterlab.runtime.array_types import BoolArray, FloatArray, IntArray
from clusterlab.runtime.errors import ClusterlabError
from clusterlab.runtime.formatting import format_list, format_value
from clusterlab.runtime.threads import build_matrix_in_chunks
from clusterlab.tables.inference.circular import unwrap_values
from clusterlab.tables.sales import find_revenue_column
from clusterlab.tables.table import Kind, Layout, Table

_MAX_LEVELS = 200
_FLOAT_KINDS = (Kind.MEASURE, Kind.YEAR, Kind.LATITUDE, Kind.LONGITUDE)


@dataclass(frozen=True)
class InputColumn:
    name: str
    levels: tuple[str, ...] | None = None
    """The levels of a categorical column, indexed by code. An unseen level has code -1."""
    is_text: bool = False
    """The code of a text is its alphabetical rank, which is used only to sort the rows."""
    period: float = 0.0
    """For an angle or a time of day, the period. Its values start at the column's `cut_point`."""
    is_net: bool = False
    """Whether it is an amount net of returns, whose few negative values do not rule out a log."""

    @property
    def is_number(self) -> bool:
        return self.levels is None and not self.is_text

    @property
    def is_linear(self) -> bool:
        return self.is_number and not self.period


def build_input_column(table: Table, name: str, filter_mask: BoolArray) -> InputColumn | None:
    """Describe how to read column `name`; return None if it has more than `_MAX_LEVELS` levels."""
    kind = table.column(name).kind
    if kind == Kind.TEXT:
        return InputColumn(name, is_text=True)
    if table.column(name).period and table.layout == Layout.RECORDS:
        return InputColumn(name, period=table.column(name).period)
    if kind in _FLOAT_KINDS or (kind != Kind.CATEGORY and table.numbers(name) is not None):
        return InputColumn(name, is_net=name == find_revenue_column(table))
    levels = table.frame[name][filter_mask].dropna().unique()
    return (
        InputColumn(name, tuple(sorted(map(format_value, levels))))
        if len(levels) <= _MAX_LEVELS
        else None
    )


def read_values(
    table: Table, inputs: Sequence[InputColumn], rows: IntArray | None = None
) -> FloatArray:
    """Return shape (rows, inputs). `rows` are indices into `table`, by default all."""
    float_mask = [
        input_column.is_linear and table.column(input_column.name).kind in _FLOAT_KINDS
        for input_column in inputs
    ]
    names = [
        input_column.name
        for input_column, is_float in zip(inputs, float_mask, strict=True)
        if is_float
    ]
    float_block = table.frame[names].to_numpy(np.float64)
    encoded_columns = {
        index: _read_column(table, inputs[index])
        for index in np.flatnonzero(np.logical_not(float_mask)).tolist()
    }

    def read_chunk(chunk: slice) -> FloatArray:
        chunk_rows = chunk if rows is None else rows[chunk]
        values = floats = float_block[chunk_rows]
        if encoded_columns:
            values = np.empty((len(floats), len(inputs)))
            values[:, float_mask] = floats
            for index, column in encoded_columns.items():
                values[:, index] = column[chunk_rows]
        return values + 0.0  # Makes -0.0 the same as 0.0.

    return build_matrix_in_chunks(read_chunk, len(table if rows is None else rows), len(inputs))


def read_texts(table: Table, inputs: Sequence[InputColumn], rows: IntArray) -> list[str]:
    """Concatenate the text columns of each of `rows`; return [] if no input is text."""
    text_columns = [
        table.frame[column.name].iloc[rows].fillna("").tolist()
        for column in inputs
        if column.is_text
    ]
    return [CELL_SEPARATOR.join(texts) for texts in zip(*text_columns, strict=True)]


def compute_column_ranges(
    values: FloatArray, inputs: Sequence[InputColumn]
) -> tuple[FloatArray, FloatArray]:
    """Return each column's minimum and maximum. Raise if squaring a value could overflow."""
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    magnitudes = np.fmax(np.abs(low), np.abs(high))
    for index in np.flatnonzero(magnitudes > MAX_MAGNITUDE)[:1]:
        name = inputs[index].name
        if np.isinf(magnitudes[index]):
            raise ClusterlabError(
                f"“{name}” holds an infinite value, from which no distance can be measured. "
                "Make that cell blank, or leave the column out."
            )
        raise ClusterlabError(
            f"“{name}” holds a value of size {magnitudes[index]:g}, "
            "too large to measure distances with. "
            "Correct it, or use a larger unit."
        )
    return low, high


def check_non_negative(inputs: Sequence[InputColumn], values: FloatArray, purpose: str) -> None:
    """Raise if a column of `values` has a negative number, which `purpose` cannot take."""
    minima = np.fmin.reduce(values)
    for index in np.flatnonzero(minima < 0)[:1]:
        raise ClusterlabError(
            f"{purpose} needs amounts of zero or more, but “{inputs[index].name}” holds "
            f"{minima[index]:g}. Correct it, or leave the column out."
        )


def describe_unseen_levels(
    table: Table, inputs: Sequence[InputColumn], values: FloatArray
) -> list[str]:
    """Return one note per distinct set of unseen levels, naming the columns that contain it."""
    columns_by_levels: dict[str, list[str]] = {}
    for column, codes in zip(inputs, values.T, strict=True):
        if column.levels is not None and (is_unseen := codes < 0).any():
            level_text = format_list(table.frame[column.name][is_unseen].unique())
            columns_by_levels.setdefault(level_text, []).append(column.name)
    return [
        f"{format_list(names)} {'holds' if len(names) == 1 else 'hold'} {level_text}, "
        "which the analysis "
        "has not seen. That counts as different from every known category."
        for level_text, names in columns_by_levels.items()
    ]


def _read_column(table: Table, column: InputColumn) -> FloatArray:
    if column.is_number:
        numbers = table.numbers(column.name)
        if numbers is None:
            raise ClusterlabError(
                f"“{column.name}” must hold numbers. Correct it or leave it blank."
            )
        if column.period:  # So that ranges, medians and ranks follow the circle.
            finite = np.where(np.isinf(numbers), np.nan, numbers)
            unwrapped = unwrap_values(finite, column.period, table.column(column.name).cut_point)
            return np.where(np.isinf(numbers), numbers, unwrapped)
        return numbers
    cells = table.frame[column.name]
    if column.levels is None:
        codes, _ = cells.factorize(sort=column.is_text)
        return np.where(codes < 0, np.nan, codes)
    codes, levels = (
        (array.codes, array.categories)
        if isinstance(array := cells.array, pd.Categorical)
        else cells.factorize()
    )
    index_by_level = {level: index for index, level in enumerate(column.levels)}
    level_indices = [index_by_level.get(format_value(level), -1) for level in levels.tolist()]
    return np.array([*level_indices, np.nan])[codes]
