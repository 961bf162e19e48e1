"""Read the stored cell values of one sheet of an xlsx, xls or ods workbook."""

import io
import re
import subprocess
import sys
import zipfile
from collections.abc import Callable, Collection, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from clusterlab.runtime import limits, progress
from clusterlab.runtime.errors import ClusterlabError
from clusterlab.runtime.formatting import format_list
from clusterlab.runtime.pipes import CHANNEL_ERRORS, ChildProcess
from clusterlab.tables.formats.sheet_parts import parse_column_letters

CORRUPT_WORKBOOK_MESSAGE = (
    "The workbook is damaged or incomplete, perhaps from an interrupted download. Download it "
    "again, or open it in a spreadsheet and save a new copy."
)
_COMMAND = (sys.executable, "-P", str(Path(__file__).with_name("unpack_sheet.py")))
_BASE_MEMORY_BYTES = 2_000_000_000
_MEMORY_PER_UNPACKED_BYTE = 8
"""A cell takes at least 15 bytes of XML. The library reserves up to 80 to list it, then 32 more."""
_INTERNAL_ERROR_PATTERN = rb"(?m)^(?:Import|ModuleNotFound|Attribute|Type|Name|Permission)Error\b"
_UNCACHED_FORMULA_PATTERN = (
    rb'<c r="([A-Z]{1,3})\d+"[^>]*><f(?: [^>]*)?(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>'
)


@dataclass(frozen=True)
class Sheet:
    names: tuple[str, ...]
    name: str
    cells: np.ndarray
    """A 2D object array starting at A1, with None for empty cells."""
    merged_count: int = 0
    """The number of merged ranges whose value was filled down."""


def read_sheet(
    data: bytes,
    requested_sheet: str | None,
    select_sheet: Callable[[dict[str, tuple[int, int, np.ndarray]]], str],
) -> Sheet:
    """Read `requested_sheet`, or else the visible sheet that `select_sheet` returns.

    `select_sheet` receives each sheet's height, width and top-left cells.
    """
    with _start_reader(data, requested_sheet) as (receive, send):
        names = tuple(receive())
        validate_sheet_name(requested_sheet, names)
        previews = receive().items()
        send(
            name := select_sheet(
                {
                    sheet_name: (row_count, column_count, _to_cell_array(rows))
                    for sheet_name, (row_count, column_count, rows) in previews
                }
            )
        )
        height, width, merged_ranges = receive()
        limits.check_table_size(height, width)
        cells, row_count = np.empty((height, width), object), 0
        while rows := receive():
            progress.report_progress(row_count / height)
            batch = _to_cell_array(rows)  # It lacks any empty columns at the left.
            cells[row_count : row_count + len(rows), width - batch.shape[1] :] = batch
            row_count += len(rows)
    merged_count = 0
    for (top, left), (bottom, _) in merged_ranges:
        if top < bottom and top < height and left < width and cells[top, left] is not None:
            cells[top : bottom + 1, left] = cells[top, left]
            merged_count += 1
    return Sheet(names, name, cells, merged_count)


def read_sheet_names(data: bytes) -> tuple[str, ...]:
    with _start_reader(data, None) as (receive, _):
        return tuple(receive())


def validate_sheet_name(requested_sheet: str | None, names: Collection[str]) -> None:
    if requested_sheet is not None and requested_sheet not in names:
        raise ClusterlabError(
            f"The workbook has no sheet called “{requested_sheet}”. "
            f"Choose from {format_list(names, 12)}."
        )


def find_uncached_formula_columns(data: bytes) -> set[int]:
    """Return the indices of columns, on any xlsx sheet, that start with formulas with no cached
    value.
    """
    column_letters: set[bytes] = set()
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(io.BytesIO(data)) as archive:
        for member in archive.namelist():
            if re.fullmatch(r"xl/worksheets/[^/]*\.xml", member):
                with archive.open(member) as sheet:
                    column_letters.update(re.findall(_UNCACHED_FORMULA_PATTERN, sheet.read(2**20)))
    return set(map(parse_column_letters, column_letters))


def _to_cell_array(rows: list[list[Any]]) -> np.ndarray:
    cells = np.array(rows, object).reshape(len(rows), len(rows[0]) if rows else 0)
    cells[cells == ""] = None
    return cells


@contextmanager
def _start_reader(
    data: bytes, requested_sheet: str | None
) -> Iterator[tuple[Callable[[], Any], Callable[[object], None]]]:
    """Start the reader subprocess on `data`, and yield its receive and send functions."""
    try:
        reader = ChildProcess(_COMMAND, stderr=subprocess.PIPE)
    except OSError as error:
        raise _build_reader_error(str(error)) from error
    with closing(reader):
        process, has_started = reader.process, False
        assert process.stderr
        try:
            has_started = bool(reader.receive_message())
            reader.send_message((data, requested_sheet, _compute_memory_limit(data)))
            yield reader.receive_message, reader.send_message
        except CHANNEL_ERRORS as error:
            with suppress(subprocess.TimeoutExpired):
                process.wait(5)
            process.kill()
            stderr = process.stderr.read()
            if not has_started or not stderr or re.search(_INTERNAL_ERROR_PATTERN, stderr):
                last_line = stderr.decode(errors="replace").strip().rpartition("\n")[2]
                raise _build_reader_error(last_line or "it was stopped") from error
            raise ClusterlabError(_diagnose_failure(stderr.lower(), data)) from error


def _compute_memory_limit(data: bytes) -> int:
    """Return the reader's memory limit in bytes, which grows with the unpacked size of `data`.

    Any dense sheet fits, but not the empty rectangle that a few distant cells span.
    """
    unpacked_bytes = len(data)
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(io.BytesIO(data)) as archive:
        unpacked_bytes = sum(member.file_size for member in archive.infolist())
    return _BASE_MEMORY_BYTES + _MEMORY_PER_UNPACKED_BYTE * unpacked_bytes


def _build_reader_error(cause: str) -> ClusterlabError:
    return ClusterlabError(
        f"The part of clusterlab that reads workbooks failed on this computer ({cause[:200]}). "
        "The file may well be fine: save it as CSV, or install clusterlab again."
    )


def _diagnose_failure(stderr: bytes, data: bytes) -> str:
    """Return an error message from `stderr` and `data`; the library reports no cause on open."""
    if b"password" in stderr or "EncryptedPackage".encode("utf-16-le") in data:
        return "The workbook is protected by a password. Save a copy without one."
    if b"stray" in stderr:
        return (
            "The sheet has a stray cell far from its table, which stretches it past the limit of "
            "what can be laid out. Delete that cell, or copy the table to a new workbook."
        )
    if b"limit exceeded" in stderr:
        return (
            f"The workbook stretches past the limit of {limits.MAX_CELLS:,} cells. Delete any "
            "stray cells far from the table, or save the sheet as CSV."
        )
    if b"memory" in stderr:
        return (
            "There is not enough memory to lay out the sheet: it is very large, or a stray cell "
            "far from its table stretches it past the limit. Delete any such cell, or save the "
            "sheet as CSV."
        )
    if b"content.xml" in data[-10_000:]:
        return (
            f"The workbook stretches past the limit of {limits.MAX_CELLS:,} cells, or else has a "
            "password or is damaged. Copy its table to a new workbook."
        )
    return CORRUPT_WORKBOOK_MESSAGE
