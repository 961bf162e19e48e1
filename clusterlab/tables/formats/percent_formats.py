"""Find the columns of a sheet that have a percent format, which the workbook library omits."""

import io
import re
import zipfile
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from clusterlab.runtime.errors import ClusterlabError
from clusterlab.tables.formats.sheet_parts import (
    ODS_TABLE_NAMESPACE,
    find_xlsx_sheet_path,
    iter_ods_lines,
    open_xls_sheet,
    parse_column_letters,
    parse_xlsx_member,
)
from clusterlab.tables.formats.sources import translate_read_errors

_SAMPLE_ROWS = 200
_BUILT_IN_FORMATS = {"9": "0%", "10": "0.00%"}
_LITERAL_PATTERN = re.compile(r'"[^"]*"|\[[^]]*]|[\\_*].')
"""The parts of a number format in which a percent sign does not scale the number."""
_ODS_VALUE_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"

type _NumericCell = tuple[int, bool]
"""The column index of a number, and whether it has a percent format."""


def find_percent_columns(data: bytes, sheet_name: str) -> set[int]:
    """Return the indices of the columns in which at least half of the first numbers are shown as
    percentages. The set is empty if the formats of the workbook `data` cannot be read.
    """
    try:
        counts = _count_numeric_cells(data, sheet_name)
    except ClusterlabError:
        return set()
    return {index for index, _ in counts if counts[index, True] >= counts[index, False]}


@translate_read_errors("workbook")
def _count_numeric_cells(data: bytes, sheet_name: str) -> Counter[_NumericCell]:
    if not data.startswith(b"PK"):
        return Counter(_iter_xls_cells(data, sheet_name))
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        iter_cells = _iter_ods_cells if "content.xml" in archive.namelist() else _iter_xlsx_cells
        return Counter(iter_cells(archive, sheet_name))


def _is_percent_format(format_code: str) -> bool:
    return "%" in _LITERAL_PATTERN.sub("", format_code)


def _iter_xls_cells(data: bytes, sheet_name: str) -> Iterator[_NumericCell]:
    import xlrd

    sheet = open_xls_sheet(data, sheet_name)
    for row in islice(sheet.get_rows(), _SAMPLE_ROWS):
        for index, cell in enumerate(row):
            if cell.ctype == xlrd.XL_CELL_NUMBER:
                number_format = sheet.book.format_map[sheet.book.xf_list[cell.xf_index].format_key]
                yield index, _is_percent_format(number_format.format_str or "")


def _iter_xlsx_cells(archive: zipfile.ZipFile, sheet_name: str) -> Iterator[_NumericCell]:
    from lxml import etree

    styles = parse_xlsx_member(archive, "xl/styles.xml")
    format_codes = _BUILT_IN_FORMATS | {
        element.get("numFmtId"): element.get("formatCode", "")
        for element in styles.iterfind("{*}numFmts/{*}numFmt")
    }
    percent_styles = {
        str(index)
        for index, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf"))
        if _is_percent_format(format_codes.get(style.get("numFmtId"), ""))
    }
    if not percent_styles:
        return
    with archive.open(find_xlsx_sheet_path(archive, sheet_name)) as sheet_file:
        rows = etree.iterparse(sheet_file, tag="{*}row", resolve_entities=False)
        for _, row in islice(rows, _SAMPLE_ROWS):
            index = -1
            for cell in row.iterfind("{*}c"):
                address = cell.get("r", "").rstrip("0123456789")
                index = parse_column_letters(address.encode()) if address else index + 1
                if cell.get("t", "n") == "n" and len(cell):
                    yield index, cell.get("s", "0") in percent_styles
            row.clear()


def _iter_ods_cells(archive: zipfile.ZipFile, sheet_name: str) -> Iterator[_NumericCell]:
    for row in islice(iter_ods_lines(archive, sheet_name, "row"), _SAMPLE_ROWS):
        start = 0
        for cell in row:
            stop = start + int(cell.get(f"{ODS_TABLE_NAMESPACE}number-columns-repeated", 1))
            if (value_type := cell.get(_ODS_VALUE_TYPE)) in ("float", "percentage"):
                yield from ((index, value_type == "percentage") for index in range(start, stop))
            start = stop
