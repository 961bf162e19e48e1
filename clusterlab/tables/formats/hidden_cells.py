"""Find the hidden rows and columns of a sheet, which the workbook library does not report."""

import io
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO

from clusterlab.runtime import progress
from clusterlab.runtime.errors import ClusterlabError
from clusterlab.tables.formats.sheet_parts import (
    ODS_TABLE_NAMESPACE,
    find_xlsx_sheet_path,
    iter_ods_lines,
    open_xls_sheet,
)
from clusterlab.tables.formats.sources import translate_read_errors

_CHUNK_BYTES = 2**22
_XLSX_TAG_PATTERN = re.compile(rb"<(?:\w+:)?(col|row)\s([^>]*)>")
_XLSX_HIDDEN_PATTERN = re.compile(
    rb"""hidden=["'](?:1|true)["']|\s(?:width|ht)=["']0(?:\.0*)?["']"""
)

type _Span = tuple[bool, range]
"""Whether a run of hidden lines consists of rows, and its indices."""


@dataclass(frozen=True)
class HiddenCells:
    rows: tuple[range, ...] = ()
    """Zero-based, as are `columns`."""
    columns: tuple[range, ...] = ()
    is_known: bool = True
    """False if the visibility could not be read, as in an xlsb file."""


def find_hidden_cells(data: bytes, sheet_name: str) -> HiddenCells:
    """Return what is hidden in the sheet `sheet_name` of the workbook `data`."""
    try:
        spans = _find_spans(data, sheet_name)
    except ClusterlabError:
        return HiddenCells(is_known=False)
    return HiddenCells(
        rows=tuple(span for is_row, span in spans if is_row),
        columns=tuple(span for is_row, span in spans if not is_row),
    )


@translate_read_errors("workbook")
def _find_spans(data: bytes, sheet_name: str) -> list[_Span]:
    if not data.startswith(b"PK"):
        return _find_xls_spans(data, sheet_name)
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if "content.xml" in archive.namelist():
            return list(_iter_ods_spans(archive, sheet_name))
        with archive.open(find_xlsx_sheet_path(archive, sheet_name)) as sheet_file:
            return list(_iter_xlsx_spans(sheet_file))


def _find_xls_spans(data: bytes, sheet_name: str) -> list[_Span]:
    sheet = open_xls_sheet(data, sheet_name)
    return [
        (is_row, range(index, index + 1))
        for is_row, formats in ((True, sheet.rowinfo_map), (False, sheet.colinfo_map))
        for index, line_format in formats.items()
        if line_format.hidden
    ]


def _iter_xlsx_spans(sheet_file: IO[bytes]) -> Iterator[_Span]:
    """Yield the hidden spans in the XML of `sheet_file`.

    Scan for tags, since an XML parser would take longer than reading the cells does.
    """
    remainder = b""
    while chunk := sheet_file.read(_CHUNK_BYTES):
        progress.report_progress()
        xml, _, remainder = (remainder + chunk).rpartition(b"<")
        remainder = b"<" + remainder[:_CHUNK_BYTES]
        if not any(text in xml for text in (b"hidden=", b"width=", b"ht=")):
            continue
        for tag, attributes in _XLSX_TAG_PATTERN.findall(xml):
            if _XLSX_HIDDEN_PATTERN.search(b" " + attributes):
                bounds = re.findall(rb"""(?:^|\s)(?:r|min|max)=["'](\d+)""", attributes)
                if numbers := list(map(int, bounds)):
                    yield tag == b"row", range(min(numbers) - 1, max(numbers))


def _iter_ods_spans(archive: zipfile.ZipFile, sheet_name: str) -> Iterator[_Span]:
    next_indices = {"rows": 0, "columns": 0}
    for element in iter_ods_lines(archive, sheet_name, "row", "column"):
        axis = "rows" if element.tag.endswith("row") else "columns"
        start = next_indices[axis]
        next_indices[axis] += int(element.get(f"{ODS_TABLE_NAMESPACE}number-{axis}-repeated", 1))
        if element.get(f"{ODS_TABLE_NAMESPACE}visibility") in ("collapse", "filter"):
            yield axis == "rows", range(start, next_indices[axis])
