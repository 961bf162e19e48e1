"""Write the unformatted numbers, dates and text of a large sheet column by column.

XlsxWriter takes about ten microseconds per cell. It therefore writes only the workbook and the
cells that need a format or escaping; the other columns are inserted into the sheet XML afterwards.
"""

import io
import re
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from clusterlab.runtime import progress
from clusterlab.tables.cells.strings import to_contiguous, to_string_array

_CELLS_PER_CHUNK = 500_000
EXACT_NUMBER_LIMIT = 10**15
_NEEDS_ESCAPE_PATTERN = r"[\x00-\x08\x0b-\x1f\x{fffe}\x{ffff}]|_x[0-9a-fA-F]{4}_"
_CELL_PATTERN = re.compile(r'<c r="([A-Z]+)(\d+)"(?:[^>]*/>|.*?</c>)', re.DOTALL)
_STRING_TYPE = pa.large_string()
_EMPTY_CELL = "<c/>"

_STYLED_COLUMNS_PATTERN = re.compile(r'<col min="(\d+)" max="(\d+)"[^>]* style="(\d+)"')
_EXCEL_EPOCH, _MIN_DATE = np.datetime64("1899-12-30"), np.datetime64("1901-01-01")


class BulkColumn(NamedTuple):
    numbers: np.ndarray | None
    """NaN for a cell without a number."""
    texts: pa.Array | None
    number_format: str | None = None
    """The column-level number format, which the cells inherit."""


BulkColumns = Mapping[int, BulkColumn]
"""Bulk-writable columns by column index."""


def extract_bulk_columns(frame: pd.DataFrame) -> BulkColumns:
    converted = {
        column_index: _to_bulk_column(cells)
        for column_index, (_, cells) in enumerate(frame.items())
    }
    return {
        column_index: column for column_index, column in converted.items() if column is not None
    }


def _to_bulk_column(cells: pd.Series) -> BulkColumn | None:
    if cells.dtype.kind == "M":
        return _convert_date_column(cells.to_numpy()) if isinstance(cells.dtype, np.dtype) else None
    numbers = texts = None
    if isinstance(cells.dtype, pd.CategoricalDtype):
        cells = cells.astype("str" if cells.cat.categories.dtype == "str" else object)
    if cells.dtype.kind in "iuf":
        numbers = cells.to_numpy(np.float64, na_value=np.nan)
    elif isinstance(cells.dtype, pd.StringDtype):
        texts = to_contiguous(to_string_array(cells))
    elif cells.dtype == object and set(map(type, values := cells.to_numpy())) <= {float, str}:
        is_text = np.array([type(value) is str for value in values])
        numbers = np.where(is_text, np.nan, values).astype(np.float64)
        try:
            texts = pa.array(values, _STRING_TYPE, mask=~is_text)
        except UnicodeError:
            return None
    else:
        return None
    exceeds_precision = numbers is not None and (np.abs(numbers) >= EXACT_NUMBER_LIMIT).any()
    needs_escape = (
        texts is not None and pc.any(pc.match_substring_regex(texts, _NEEDS_ESCAPE_PATTERN)).as_py()
    )
    return None if exceeds_precision or needs_escape else BulkColumn(numbers, texts)


def _convert_date_column(dates: np.ndarray) -> BulkColumn | None:
    days = (dates.astype("datetime64[us]") - _EXCEL_EPOCH) / np.timedelta64(1, "D")
    number_format = get_date_format(has_time=bool((days % 1 > 0).any()))
    return None if (dates < _MIN_DATE).any() else BulkColumn(days, None, number_format)


def get_date_format(has_time: bool) -> str:
    return "yyyy-mm-dd hh:mm:ss" if has_time else "yyyy-mm-dd"


def insert_bulk_columns(
    workbook: bytes, sheets: Mapping[int, tuple[tuple[int, int], BulkColumns]]
) -> bytes:
    """Insert columns into `workbook`. `sheets` maps 1-based sheet numbers to (shape, columns)."""
    sheets_by_path = {f"xl/worksheets/sheet{number}.xml": sheet for number, sheet in sheets.items()}
    with (
        zipfile.ZipFile(io.BytesIO(workbook)) as source,
        zipfile.ZipFile(
            output := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1
        ) as archive,
    ):
        for name in source.namelist():
            if name not in sheets_by_path:
                archive.writestr(name, source.read(name))
                continue
            (row_count, column_count), bulk_columns = sheets_by_path[name]
            with archive.open(name, "w", force_zip64=row_count * column_count > 10_000_000) as file:
                file.writelines(
                    _generate_sheet_xml(
                        source.read(name).decode(), row_count, column_count, bulk_columns
                    )
                )
    return output.getvalue()


def _generate_sheet_xml(
    sheet_xml: str, row_count: int, column_count: int, bulk_columns: BulkColumns
) -> Iterator[bytes]:
    from xlsxwriter.utility import xl_col_to_name, xl_range

    head, end_of_row, rest = sheet_xml.partition("</row>")
    body, end_of_data, tail = rest.rpartition("</sheetData>")
    dimension_tag = f'<dimension ref="{xl_range(0, 0, row_count, column_count - 1)}"/>'
    yield (re.sub("<dimension [^>]*>", dimension_tag, head, count=1) + end_of_row).encode()
    existing_cells = {
        xl_col_to_name(column_index): [_EMPTY_CELL] * row_count
        for column_index in range(column_count)
        if column_index not in bulk_columns
    }
    for cell in _CELL_PATTERN.finditer(body):
        existing_cells[cell[1]][int(cell[2]) - 2] = cell[0]
    styles = {
        column_index: f' s="{style}"'
        for first, last, style in _STYLED_COLUMNS_PATTERN.findall(head)
        for column_index in range(int(first) - 1, int(last))
    }
    chunk_size = max(_CELLS_PER_CHUNK // column_count, 1)
    for start in range(0, row_count, chunk_size):
        progress.report_progress(start / row_count)
        chunk = slice(start, min(start + chunk_size, row_count))
        bulk_cells = _build_cell_xml(bulk_columns, chunk, styles)
        cells = [
            bulk_cells[column_index]
            if column_index in bulk_columns
            else pa.array(existing_cells[xl_col_to_name(column_index)][chunk], _STRING_TYPE)
            for column_index in range(column_count)
        ]
        row_numbers = pa.array(np.arange(chunk.start, chunk.stop) + 2).cast(_STRING_TYPE)
        yield concatenate_to_bytes(
            join_elementwise('<row r="', row_numbers, '">', *cells, "</row>")
        )
    yield (end_of_data + tail).encode()


def _build_cell_xml(
    columns: BulkColumns, rows: slice, styles: Mapping[int, str]
) -> dict[int, pa.Array]:
    """Build the cell elements for `rows`. They omit the reference, so their order matters."""
    numbers_by_style: dict[str, dict[int, pa.Array]] = defaultdict(dict)
    for index, column in columns.items():
        if column.numbers is not None:
            numbers = pa.array(column.numbers[rows], from_pandas=True)
            numbers_by_style[styles.get(index, "")][index] = numbers
    cells: dict[int, pa.Array] = {}
    for style, number_arrays in numbers_by_style.items():
        cells |= map_concatenated(partial(_build_number_xml, style=style), number_arrays)
    texts = {index: c.texts[rows] for index, c in columns.items() if c.texts is not None}
    for index, text_cells in map_concatenated(_build_text_xml, texts).items():
        cells[index] = (
            pc.if_else(pc.equal(cells[index], _EMPTY_CELL), text_cells, cells[index])
            if index in cells
            else text_cells
        )
    return cells


def _build_number_xml(numbers: pa.Array, style: str) -> pa.Array:
    cells = join_elementwise(f"<c{style}><v>", numbers.cast(_STRING_TYPE), "</v></c>")
    return cells.fill_null(_EMPTY_CELL)


def _build_text_xml(texts: pa.Array) -> pa.Array:
    for character, entity in ("&", "&amp;"), ("<", "&lt;"), (">", "&gt;"):
        texts = pc.replace_substring(texts, character, entity)
    texts = pc.if_else(pc.equal(texts, ""), None, texts)
    cells = join_elementwise(
        '<c t="inlineStr"><is><t xml:space="preserve">', texts, "</t></is></c>"
    )
    return cells.fill_null(_EMPTY_CELL)


def map_concatenated(
    function: Callable[[pa.Array], pa.Array], arrays: Mapping[int, pa.Array]
) -> dict[int, pa.Array]:
    """Apply the elementwise `function` to `arrays`, which have one type, in a single call.

    Each Arrow call has a fixed cost, up to milliseconds for compiling a regular expression, which
    dominates in a table with thousands of columns.
    """
    if not arrays:
        return {}
    result = function(pa.concat_arrays(list(arrays.values())))
    bounds = pairwise(accumulate(map(len, arrays.values()), initial=0))
    return {key: result[start:stop] for key, (start, stop) in zip(arrays, bounds, strict=True)}


def join_elementwise(*parts: pa.Array | str, separator: str = "") -> pa.Array:
    """Join `parts` elementwise with `separator`, broadcasting plain strings."""
    texts = [
        pa.scalar(part, _STRING_TYPE) if isinstance(part, str) else part
        for part in (*parts, separator)
    ]
    return pc.binary_join_element_wise(*texts)


def concatenate_to_bytes(texts: pa.Array) -> bytes:
    """Concatenate the strings of `texts`, which must be a newly built, unsliced array."""
    return texts.buffers()[2][: pc.sum(pc.binary_length(texts)).as_py()].to_pybytes()
