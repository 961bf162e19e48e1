"""Convert amounts, dates and times stored as text to native workbook values.

Text that would lose information is not converted: a code such as 007, "<0.05" or "78115 b".
"""

import re

import numpy as np
import pandas as pd
import pyarrow as pa

from clusterlab.export.spreadsheets import create_formatted_type
from clusterlab.tables import Column, Kind, Table
from clusterlab.tables.cells.currencies import CURRENCY_SIGNS
from clusterlab.tables.cells.decorations import MULTIPLIED_NUMBER_PATTERN
from clusterlab.tables.cells.durations import SECONDS_PER_UNIT
from clusterlab.tables.cells.numbers import (
    NUMBER_PATTERN,
    parse_numbers,
    parse_plain_numbers,
)
from clusterlab.tables.cells.strings import factorize_strings, match_cells, to_string_array

_INTEGER_PATTERN = r"0|-?[1-9]\d{0,14}"
_CODE_PATTERN = r"[+-]?0\d.*|\D*\d{16,}\D*"
_NUMERIC_KINDS = (Kind.MEASURE, Kind.YEAR, Kind.LATITUDE, Kind.LONGITUDE, Kind.CONSTANT)


def convert_cells(table: Table, column: Column) -> pd.Series:
    cells, values = table.typed[column.name], table.frame[column.name]
    if values.dtype.kind == "M" and cells.dtype.kind != "M":
        if values.count() == cells.count():
            return values
        return values.astype(object).where(values.notna(), cells)
    if not (isinstance(cells.dtype, pd.StringDtype) or cells.dtype == object):
        return cells
    if column.unit:
        durations = pd.to_timedelta((values * SECONDS_PER_UNIT[column.unit]).round(3), "s").astype(
            object
        )
        return durations.where(_get_text_mask(cells) & values.notna(), cells)
    if column.kind in _NUMERIC_KINDS and values.dtype.kind == "f":
        return _convert_amounts(cells, values, (table.reading and table.reading.decimal) or ".")
    # In a text file 7 is a number, but a workbook or a DataFrame that holds "7" means the text.
    is_text_source = table.reading is not None and table.reading.format in ("text", "html")
    if (
        is_text_source
        and (match_cells(to_string_array(cells), _INTEGER_PATTERN) | cells.isna()).all()
    ):
        return cells.astype(np.float64)
    return cells


def _get_text_mask(cells: pd.Series) -> np.ndarray:
    return np.array([isinstance(cell, str) for cell in cells], bool)


def _convert_amounts(cells: pd.Series, values: pd.Series, decimal: str) -> pd.Series:
    """Convert `cells` to numbers. A missing-value code such as 9999 keeps its value."""
    text = to_string_array(cells)
    if cells.dtype != object and (parsed := parse_plain_numbers(text, decimal)) is not None:
        is_lossless = np.isfinite(parsed) & ~match_cells(text, _CODE_PATTERN)
        column = pd.Series(parsed, cells.index)
        return (
            column
            if (is_lossless | cells.isna()).all()
            else column.astype(object).where(is_lossless, cells)
        )
    factorized = factorize_strings(text)
    is_lossless = match_cells(factorized.values, NUMBER_PATTERN) & ~match_cells(
        factorized.values, rf"{_CODE_PATTERN}|.*[*†]"
    )
    numbers = np.where(is_lossless, parse_numbers(factorized.values, decimal, ""), np.nan)
    is_percent = match_cells(factorized.values, r".*%\)?")
    numbers = factorized.broadcast_to_rows(np.where(is_percent, numbers / 100, numbers), np.nan)
    numbers = np.where(
        factorized.broadcast_to_rows(
            match_cells(factorized.values, MULTIPLIED_NUMBER_PATTERN), False
        ),
        values,
        numbers,
    )
    number_types = [
        create_formatted_type("0.0#%"),
        create_formatted_type(_infer_number_format(factorized.values.filter(~is_percent))),
    ]
    pairs = zip(numbers.tolist(), factorized.broadcast_to_rows(is_percent, False), strict=True)
    amounts = pd.Series(
        [number_types[not is_percentage](number) for number, is_percentage in pairs],
        cells.index,
        object,
    )
    return amounts.where(np.isfinite(numbers) & _get_text_mask(cells), cells)


def _infer_number_format(text: pa.Array) -> str:
    """Infer an Excel format with the currency or unit of `text` as a prefix or suffix."""
    sample = text.filter(match_cells(text, f"{NUMBER_PATTERN}|{MULTIPLIED_NUMBER_PATTERN}"))[
        :200
    ].to_pylist()
    affix_pattern = rf"[A-Z]{{0,2}}[{CURRENCY_SIGNS}]|[^\W\d]{{2,}}|°\w?"
    prefixes = {
        match[1] for cell in sample if (match := re.match(rf"[-−(]?({affix_pattern})", cell))
    }
    suffixes = {
        match[1] for cell in sample if (match := re.search(rf"\d\s?({affix_pattern})\)?$", cell))
    }
    if len(prefixes) == 1:
        return f'"{prefixes.pop()}"#,##0.00'
    return f'General" {suffixes.pop()}"' if len(suffixes) == 1 and not prefixes else "General"
