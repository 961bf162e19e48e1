"""Split delimited text into a grid of unparsed cells, one grid row per record."""

import csv
import io
import operator
import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from clusterlab.runtime import limits
from clusterlab.runtime.errors import ClusterlabError
from clusterlab.runtime.threads import THREAD_COUNT, sum_row_chunks
from clusterlab.tables.cells.strings import to_mask
from clusterlab.tables.formats.spacing import (
    balance_quotes,
    convert_spaces_to_tabs,
    find_preamble_length,
    is_single_column,
    trim_quoted_fields,
)

_HEAD_BYTES = 4_000_000
_HEAD_ROWS = 100
_SEPARATORS = ",;\t| "
_SPACED_NUMBER_PATTERN = r"(?<!\S)[^\w\s,]*\d[\d.]*(?:,\d+|(?:,\d{3})+[.\d]*)[^\w\s,]*(?!\S)"
_MAX_LINE_BYTES = 2**24


@dataclass(frozen=True)
class SplitText:
    grid: list[pa.ChunkedArray]
    separator: str
    widths: dict[int, int]
    """Maps the index of each row whose width differs from `usual_width` to its cell count."""
    usual_width: int


def split_text(data: bytes, separator: str | None) -> SplitText:
    if hint := re.match(rb'"?sep=([ -~\t])"?[,;\t]*(?=[\r\n])', data, re.IGNORECASE):
        separator = hint[1].decode() if separator is None else separator
        data = data[hint.end() :]
    table_start = find_preamble_length(data)
    if separator is None:
        head = data[table_start : table_start + 80_000].replace(b"\0", b"").decode(errors="ignore")
        sample_length = sum(map(len, head.splitlines(keepends=True)[:40]))
        separator = _detect_separator(head[: min(max(sample_length, 4000), 20_000)])
        separator = "" if is_single_column(head.splitlines()[:_HEAD_ROWS], separator) else separator
    if len(separator) > 1 or not separator.isascii() or (separator and separator in '"\r\n\0'):
        raise ClusterlabError(
            f"“{separator}” cannot separate cells. Choose one character, such as a comma."
        )
    delimiter = {" ": "\t", "": "\x1f"}.get(separator, separator)
    normalize = (
        convert_spaces_to_tabs
        if separator == " "
        else partial(trim_quoted_fields, delimiter=delimiter)
    )
    line_count = _count_most_frequent_byte(data, b"\n\r")
    if len(data) > _HEAD_BYTES:  # Normalizing is slow, so check the head of a large file first.
        _check_size(
            line_count, _find_modal_width(normalize(data[table_start:_HEAD_BYTES]), delimiter)
        )
    if len(data) > limits.MAX_CELLS and separator != " ":  # The rows may widen further down.
        _check_size(
            line_count, _count_most_frequent_byte(data, delimiter.encode()) // max(line_count, 1)
        )
    preamble, data = data[:table_start], normalize(data[table_start:])
    width = _find_modal_width(data, delimiter)
    data = balance_quotes(preamble) + data if preamble else data
    _check_size(line_count, width)
    try:
        grid, widths = _parse_grid(data, delimiter, width)
    except pa.ArrowInvalid as error:
        _check_quotes(data, delimiter)
        raise ClusterlabError(
            "The file cannot be split into cells: a line is extremely long or a quotation mark is "
            "never closed. Open it in a spreadsheet and save it again."
        ) from error
    if line_count > len(grid[0]) and _has_rows_inside_cell(grid, delimiter):
        _check_quotes(data, delimiter)
    return SplitText(grid, separator, widths, width)


def _detect_separator(head: str) -> str:
    import clevercsv

    dialect = clevercsv.Detector().detect(head, delimiters=_list_candidate_separators(head))
    return "," if dialect is None else dialect.delimiter or ""


def _list_candidate_separators(head: str) -> list[str]:
    """Return the separators that split most lines of `head` alike, or all of them if none does.

    The detector favors whatever gives most cells, so it must not be offered the spaces or commas
    inside the cells of a regular table.
    """
    lines = [line for line in re.sub(r'"[^"]*"', "x", head).splitlines() if line.strip()]
    lines = lines[:-1] if len(lines) > 3 else lines  # The last line may be truncated.

    def compute_regular_fraction(pattern: str) -> float:
        counts = Counter(len(re.findall(pattern, line)) for line in lines)
        return max((counts[count] for count in counts if count), default=0) / max(len(lines), 1)

    if compute_regular_fraction(r"(?<![,;|])\t") > 0.9:
        return ["\t"]
    has_only_numeric_commas = all(
        "," not in line
        or (len(line.split()) > 1 and "," not in re.sub(_SPACED_NUMBER_PATTERN, "", line))
        for line in lines
    )
    separators = _SEPARATORS.replace(",", "") if has_only_numeric_commas else _SEPARATORS
    regular_separators = [
        separator
        for separator in separators
        if not separator.isspace()
        and (
            compute_regular_fraction(f"[{separator}](?! )") > 0.5
            or compute_regular_fraction(f"[{separator}]") == 1
        )
    ]
    return regular_separators or list(separators)


def _count_most_frequent_byte(data: bytes, byte_values: bytes) -> int:
    """Return the highest count in `data` of any byte in `byte_values`."""
    codes = np.frombuffer(data, np.uint8)

    def count_chunk(chunk: slice) -> tuple[int, ...]:
        return tuple(
            int(np.count_nonzero(codes[chunk] == byte_value)) for byte_value in byte_values
        )

    return max(sum_row_chunks(count_chunk, len(codes), 2**20), default=0)


def _check_size(line_count: int, width: int) -> None:
    """Check the table size limit, allowing for `_HEAD_ROWS` title and header lines in
    `line_count`.
    """
    limits.check_table_size(max(line_count - _HEAD_ROWS, 1), width, exact=False)


def _create_csv_reader(data: bytes, delimiter: str, strict: bool = False) -> Any:
    csv.field_size_limit(max(csv.field_size_limit(), _MAX_LINE_BYTES))
    lines = io.TextIOWrapper(io.BytesIO(data), "utf-8", "ignore", newline="")
    return csv.reader(lines, delimiter=delimiter, strict=strict)


def _find_modal_width(data: bytes, delimiter: str) -> int:
    head = islice(_create_csv_reader(data[:_HEAD_BYTES], delimiter), _HEAD_ROWS)
    widths = Counter(len(row) for row in head if row)
    _check_size(1, max(widths, default=1))
    return max(widths, key=lambda width: (widths[width], width), default=1)


def _parse_grid(
    data: bytes, delimiter: str, width: int
) -> tuple[list[pa.ChunkedArray], dict[int, int]]:
    """Parse `data`. Rows not of `width` are padded, parsed separately and reinserted in order."""
    with suppress(pa.ArrowInvalid):
        return _read_csv_columns(data, delimiter, width), {}
    ragged_lines: list[str] = []
    widths: dict[int, int] = {}

    def collect_ragged_row(row: pyarrow.csv.InvalidRow) -> str:
        ragged_lines.append(row.text)
        widths[row.number - 1] = row.actual_columns
        return "skip"

    grid = _read_csv_columns(data, delimiter, width, collect_ragged_row)
    if not widths:
        return grid, {}
    regular_count, max_width = len(grid[0]), max(width, *widths.values())
    _check_size(regular_count + len(widths), max_width)
    paddings = (delimiter * (max_width - cell_count) + "\n" for cell_count in widths.values())
    padded = "".join(map(operator.add, ragged_lines, paddings, strict=False)).encode()
    insert_indices = np.fromiter(widths, np.int64) - np.arange(len(widths))
    order = np.insert(
        np.arange(regular_count), insert_indices, regular_count + np.arange(len(widths))
    )
    grid += [pa.chunked_array([pa.nulls(regular_count, pa.large_string())])] * (max_width - width)
    for index, ragged_column in enumerate(
        _read_csv_columns(padded, delimiter, max_width, lambda row: "error")
    ):
        grid[index] = pa.chunked_array([*grid[index].chunks, *ragged_column.chunks]).take(order)
    return grid, widths


def _read_csv_columns(
    data: bytes, delimiter: str, width: int, on_ragged_row: Callable[[Any], str] | None = None
) -> list[pa.ChunkedArray]:
    """Parse `data` with Arrow. With `on_ragged_row`, use one thread, which row numbers require."""
    names, is_regular = list(map(str, range(width))), on_ragged_row is None
    # Each block adds a chunk to every column, so wide tables need large blocks.
    block_size = min(max(2**21 if is_regular else _MAX_LINE_BYTES, width * 2**14), 2**25)
    return pyarrow.csv.read_csv(
        pa.BufferReader(data),
        pyarrow.csv.ReadOptions(
            use_threads=is_regular and THREAD_COUNT > 1 and len(data) > block_size,
            column_names=names,
            block_size=block_size,
        ),
        pyarrow.csv.ParseOptions(
            delimiter=delimiter,
            newlines_in_values=b'"' in data,
            ignore_empty_lines=False,
            invalid_row_handler=on_ragged_row,
        ),
        pyarrow.csv.ConvertOptions(
            check_utf8=False,
            column_types=dict.fromkeys(names, pa.large_string()),
            null_values=[""],
            strings_can_be_null=True,
        ),
    ).columns


def _has_rows_inside_cell(grid: list[pa.ChunkedArray], delimiter: str) -> bool:
    """Return whether a cell contains further rows, as after an unclosed quotation mark."""
    embedded_row_pattern = rf"\n(?:[^\n]*\x{ord(delimiter):02x}){{{min(len(grid) - 1, 3)}}}"
    return any(
        to_mask(pc.match_substring_regex(column, embedded_row_pattern)).any() for column in grid
    )


def _check_quotes(data: bytes, delimiter: str) -> None:
    reader, line_number = _create_csv_reader(data, delimiter, strict=True), 0
    try:
        for _ in reader:
            line_number = reader.line_num
    except csv.Error as error:
        raise ClusterlabError(
            f"A quotation mark on line {line_number + 1:,} is never closed, "
            "so the rows after it cannot "
            "be told apart. Remove it or close it."
        ) from error
