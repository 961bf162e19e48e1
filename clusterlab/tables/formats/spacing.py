"""Handle text without plain delimiters: space-aligned, single-column, or after a preamble."""

import io
import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from clusterlab.tables.cells.numbers import NUMBER_PATTERN
from clusterlab.tables.cells.strings import StringArray, match_cells

_FIELD_PATTERN = r'"[^"]*"|[^ \t]+'
_MAX_PREAMBLE_LINES = 5000


def is_single_column(lines: list[str], separator: str) -> bool:
    """Return whether `separator` occurs in `lines` only as part of sentences or numbers."""
    lines = [line.strip() for line in lines if line.strip()]
    if len(lines) < 2:
        return False
    if separator == " ":
        return not _is_space_delimited(lines)
    if separator == "," and "," not in lines[0]:
        return _has_prose_commas(lines[1:]) or bool(
            match_cells(pa.array(lines[1:]), NUMBER_PATTERN).all()
        )
    return False


def find_embedded_separator(grid: Sequence[StringArray]) -> str | None:
    """Return the separator inside a one-column `grid` of unsplit CSV lines, or None."""
    if len(grid) != 1:
        return None
    lines = grid[0][:100].drop_null()
    if len(lines) < 2 or match_cells(lines[1:], NUMBER_PATTERN).all():
        return None
    for separator in "\t;,":
        counts = np.asarray(pc.count_substring(lines, separator))
        if counts[0] > 0 and (counts == counts[0]).mean() > 0.9:
            return separator
    return None


def _is_space_delimited(lines: list[str]) -> bool:
    field_counts = [len(re.findall(_FIELD_PATTERN, line)) for line in lines]
    is_regular = 5 * Counter(field_counts).most_common(1)[0][1] >= 4 * len(lines)
    is_aligned = 2 * sum("  " in line for line in lines) > len(lines)
    return is_aligned or (is_regular and field_counts[0] > 1)


def _has_prose_commas(lines: list[str]) -> bool:
    """Return whether the commas in `lines` precede a space and vary in number, as in sentences."""
    comma_counts = Counter(line.count(",") for line in lines)
    is_followed_by_space = sum(line.count(", ") for line in lines) >= 0.9 * sum(
        line.count(",") for line in lines
    )
    return is_followed_by_space and max(comma_counts.values()) < 0.7 * len(lines)


def convert_spaces_to_tabs(data: bytes) -> bytes:
    """Split `data` at runs of spaces, or at fixed offsets if cells are blank or contain spaces."""
    head = data[: data.find(b"\n", 400_000) + 1 or len(data)][: 2**22]
    column_starts = _find_column_starts(
        head.decode(errors="ignore").expandtabs().splitlines()[:2000]
    )
    output = io.BytesIO()
    for line in data.splitlines():
        if len(column_starts) > 1:
            output.write(
                _split_fixed_width(
                    line.decode(errors="ignore").expandtabs(), column_starts
                ).encode()
            )
        else:
            has_quotes = ord('"') in line
            output.write(
                b"\t".join(
                    re.findall(_FIELD_PATTERN.encode(), line) if has_quotes else line.split()
                )
            )
        output.write(b"\n")
    return output.getvalue()


def _find_column_starts(lines: list[str]) -> list[int]:
    """Return the start offset of each column, or [] if runs of spaces separate the cells."""
    body = [line for line in lines if re.search(r"\S  +\S", line) and line[0] != "#"]
    body = [line for line in body if line.strip("-=+ ")]
    if not body or max(map(len, body)) >= 2000:
        return []
    code_points = np.array(body).view(np.uint32).reshape(len(body), -1)
    occupancy = "".join(" x"[int(is_occupied)] for is_occupied in code_points.max(axis=0) > 32)
    starts = [0, *(match.end() for match in re.finditer(r"(?<=x) {2,}(?=x)", occupancy))]
    field_counts = {len(re.findall(_FIELD_PATTERN, line)) for line in body}
    if len(field_counts) > 1:
        return starts
    # A blank cell and a two-word cell in one line leave its field count unchanged.
    split_lines = [_split_fixed_width(line, starts) for line in body]
    is_offset = field_counts == {len(starts)} and any(" " in line for line in split_lines)
    return starts if is_offset and not any("  " in line for line in split_lines) else []


def _split_fixed_width(line: str, column_starts: list[int]) -> str:
    """Insert tabs at `column_starts`. An offset inside a value moves to the start of that value."""
    offsets = [
        line.rfind(" ", 0, column_start) + 1 if column_start < len(line) else column_start
        for column_start in column_starts
    ]
    return "\t".join(
        line[start:end].strip() for start, end in zip(offsets, [*offsets[1:], None], strict=True)
    )


def trim_quoted_fields(data: bytes, delimiter: str) -> bytes:
    """Strip the spaces around quoted fields, as in `1, "Smith, J"`, so that the
    quotes are parsed.
    """
    escaped_delimiter = re.escape(delimiter.encode())
    if not re.search(escaped_delimiter + rb' +"', data[:80_000]):
        return data
    quoted_field_pattern = rb'(?<![^%s\r\n]) *("(?:[^"]++|"")*+") *(?![^%s\r\n])' % (
        escaped_delimiter,
        escaped_delimiter,
    )
    return re.sub(quoted_field_pattern, rb"\1", data)


def find_preamble_length(data: bytes) -> int:
    """Return the byte length of a long preamble, whose separator counts differ from the table's."""
    lines = data[:500_000].splitlines(keepends=True)[:_MAX_PREAMBLE_LINES][:-1]

    for separator in (b"\t", b";", b",", b"|", b"") if len(lines) > 30 else ():
        modal_count, frequency = Counter(_count_separators(lines[-12:], separator)).most_common(1)[
            0
        ]
        if (
            not modal_count
            or frequency < 9
            or (not separator and not all(map(_has_number, lines[-9:-3])))
        ):
            continue
        if (top_counts := _count_separators(lines[:30], separator)).count(modal_count) >= 15 or (
            separator and top_counts[0] == modal_count
        ):
            return 0
        is_table_start = (
            np.convolve(
                np.equal(_count_separators(lines, separator), modal_count), np.ones(8), "valid"
            )
            == 8
        )
        start = int(np.argmax(is_table_start))
        # Multiline cells also give varying separator counts.
        has_multiline_cells = sum(line.count(b'"') % 2 for line in lines[:start]) > start / 20
        return sum(map(len, lines[:start])) if start > 20 and not has_multiline_cells else 0
    return 0


def _count_separators(lines: list[bytes], separator: bytes) -> list[int]:
    """Count `separator` in each line; negate the count if a space follows one, as in a sentence."""
    lines = [re.sub(rb'"[^"]*"', b"x", line) for line in lines]
    if not separator:
        return [len(line.split()) - 1 for line in lines]
    return [
        -line.count(separator) if separator + b" " in line else line.count(separator)
        for line in lines
    ]


def _has_number(line: bytes) -> bool:
    return re.search(rb"(?:^|\s)-?[\d.,]*\d(?:\s|$)", line) is not None


def balance_quotes(preamble: bytes) -> bytes:
    """Replace unbalanced quotation marks in `preamble`, which would quote the table below it."""
    if preamble.count(b'"') % 2 == 0:
        return preamble
    lines = preamble.splitlines(keepends=True)
    return b"".join(line.replace(b'"', b"'") if line.count(b'"') % 2 else line for line in lines)
