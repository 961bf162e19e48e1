"""Locate the table in a cell grid, excluding titles, blank lines, totals and footnotes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from clusterlab.runtime.errors import ClusterlabError
from clusterlab.runtime.formatting import format_count, format_list
from clusterlab.tables.cells.names import make_unique_names
from clusterlab.tables.cells.strings import (
    StringArray,
    get_row,
    is_blank,
    match_cells,
    take_rows,
    to_mask,
)
from clusterlab.tables.region_detection import extra_rows
from clusterlab.tables.region_detection.annotations import iter_annotation_rows
from clusterlab.tables.region_detection.header_row import (
    HEAD_ROWS,
    RESPONSE_PATTERN,
    HeaderPosition,
    find_header,
)
from clusterlab.tables.region_detection.preamble import (
    MAX_SHORT_PREAMBLE_ROWS,
    METADATA_LINE_PATTERN,
    find_preamble_end,
)
from clusterlab.tables.region_detection.totals import find_total_rows

_SEPARATOR_LINE_PATTERN = r"[\s\p{Z}]*|[-–—=_+:| ]*(?:--|:-|-:|==|__|––|——)[-–—=_+:| ]*"
_SEPARATOR_LINE_CHARACTERS = "-–—=_+:| \t\r\n\u00a0\u3000"
_ROW_DETECTORS = {
    "second table": extra_rows.find_second_table,
    "repeated header": extra_rows.find_repeated_headers,
    "footnote": extra_rows.find_footnotes,
    "total": find_total_rows,
}
_MAX_REPORTED_ROWS = 500


@dataclass(frozen=True)
class Region:
    header_row: int
    """One-based; 0 if there is no header."""
    headers: list[str]
    columns: list[int]
    rows: np.ndarray
    notes: tuple[str, ...]
    excluded_rows: tuple[tuple[int, str], ...]
    """The row number and first cells of each row that is not header, data or blank."""
    annotations: tuple[tuple[str, ...], ...]
    """As in `Reading`."""


def find_table(
    grid: Sequence[StringArray], header_row: int | None, keep_rows: Sequence[int] = ()
) -> Region:
    """Locate the table in `grid`, a list of equal-length columns with nulls for empty cells."""
    height = len(grid[0]) if grid else 0
    blank_rows = _find_blank_rows(grid, np.arange(height))
    if len(blank_rows) == height:
        raise ClusterlabError("The file is empty: none of its cells holds anything.")
    if header_row is not None and not 0 <= header_row <= height:
        raise ClusterlabError(
            f"The header cannot be on row {header_row}: "
            f"the file has {format_count(height, 'row')}. "
            "Choose one of them, or 0 for no header."
        )
    if header_row is None and _has_empty_series_matrix(grid[0]):
        raise ClusterlabError(
            "This series matrix describes its samples, but its table has a header and no rows. "
            "The values are usually in the series' supplementary files: open one of those."
        )
    position, headers = _locate_header(grid, blank_rows, header_row)
    restored_rows = _validate_keep_rows(keep_rows, height, position)
    rows = _remove_rows(np.arange(position.start, height), blank_rows[blank_rows >= position.start])
    skipped_rows = np.setdiff1d(
        np.arange(position.start), [*blank_rows[blank_rows < position.start], *restored_rows]
    )
    notes = _format_header_notes(position, skipped_rows, int((blank_rows >= position.start).sum()))
    excluded_rows = [row for row in skipped_rows.tolist() if row != position.header]
    for row_type, detect in _ROW_DETECTORS.items():
        detected_rows = detect(grid, headers, rows) if len(rows) else rows
        rows = _remove_rows(rows, detected_rows)
        if len(detected_rows := np.setdiff1d(detected_rows, restored_rows)):
            notes.append(_format_exclusion_note(row_type, detected_rows, grid))
            excluded_rows += detected_rows[:_MAX_REPORTED_ROWS].tolist()
    rows = np.union1d(rows, restored_rows) if len(restored_rows) else rows
    if len(rows) == 0:
        raise ClusterlabError(
            "The file has a header but no rows of data under it. Add the rows, or choose another "
            "sheet or header row."
        )
    columns = [
        index
        for index, cells in enumerate(grid)
        if headers[index].strip() or _has_values(cells, rows)
    ]
    if len(columns) < len(grid):
        notes.append(f"Left out {format_count(len(grid) - len(columns), 'empty column')}.")
    header_row = 0 if position.header is None else position.header + 1
    row_previews = tuple(
        (row + 1, _format_row_preview(grid, row))
        for row in sorted(excluded_rows[-_MAX_REPORTED_ROWS:])
    )
    names = [headers[index] for index in columns]
    annotation_rows = tuple(
        iter_annotation_rows(
            [grid[index] for index in columns], skipped_rows.tolist(), position.header
        )
    )
    annotations = (tuple(make_unique_names(names)), *annotation_rows) if annotation_rows else ()
    return Region(header_row, names, columns, rows, tuple(notes), row_previews, annotations)


def _has_empty_series_matrix(first_column: StringArray) -> bool:
    """Return whether a Gene Expression Omnibus table ends right after its header."""
    last_cells = [cell for cell in first_column[-6:].to_pylist() if cell]
    return last_cells[-3::2] == ["!series_matrix_table_begin", "!series_matrix_table_end"]


def _locate_header(
    grid: Sequence[StringArray], blank_rows: np.ndarray, header_row: int | None
) -> tuple[HeaderPosition, list[str]]:
    """Return the header position and names, searching the top rows or those after a
    long preamble.
    """
    offset = 0 if header_row else find_preamble_end(grid)
    if header_row and header_row > MAX_SHORT_PREAMBLE_ROWS:
        offset = header_row - 2
    window = _slice_search_window(grid, blank_rows, offset, hide_metadata=not header_row)
    position = find_header(window, header_row and header_row - offset)
    if position.header is None and offset and header_row is None:  # The top rows were sparse data.
        top_header = find_header(
            _slice_search_window(grid, blank_rows, 0, hide_metadata=True), None
        ).header
        if top_header is not None:
            return _locate_header(grid, blank_rows, top_header + 1)
    header = None if position.header is None else position.header + offset
    return HeaderPosition(header, position.start + offset), _build_headers(window, position)


def _slice_search_window(
    grid: Sequence[StringArray], blank_rows: np.ndarray, offset: int, hide_metadata: bool
) -> Sequence[StringArray]:
    """Return the rows of `grid` from `offset`, with blank and metadata lines set to null."""
    first_column = grid[0][offset : offset + HEAD_ROWS]
    is_hidden = np.isin(offset + np.arange(len(first_column)), blank_rows)
    if (
        hide_metadata
        and (is_metadata := match_cells(first_column, METADATA_LINE_PATTERN)).mean() < 0.95
    ):
        is_hidden |= is_metadata & (is_metadata.sum() > 1)
    if not (offset or is_hidden.any()):
        return grid
    return [pc.if_else(is_hidden, None, cells[offset : offset + HEAD_ROWS]) for cells in grid]


def _validate_keep_rows(
    keep_rows: Sequence[int], height: int, position: HeaderPosition
) -> np.ndarray:
    for row in keep_rows:
        if not (isinstance(row, Integral) and 1 <= row <= height):
            raise ClusterlabError(
                f"Row {row} cannot be put back: choose from the file's rows 1 to {height:,}."
            )
    return np.array([row - 1 for row in keep_rows if row - 1 != position.header], int)


def _format_exclusion_note(row_type: str, rows: np.ndarray, grid: Sequence[StringArray]) -> str:
    if _ROW_DETECTORS[row_type] is extra_rows.find_second_table:
        return (
            f"Left out a second table, from row {rows[0] + 1:,} on. To read it instead, choose "
            "its header row."
        )
    first_cells = [next(filter(None, get_row(grid, row)), "") for row in rows[:3]]
    return f"Left out {format_count(len(rows), row_type + ' row')}: {format_list(first_cells, 3)}."


def _format_row_preview(grid: Sequence[StringArray], row: int) -> str:
    return " | ".join(filter(None, get_row(grid[:5], row)))[:80]


def _remove_rows(rows: np.ndarray, removed_rows: np.ndarray) -> np.ndarray:
    return np.delete(rows, np.searchsorted(rows, removed_rows)) if len(removed_rows) else rows


def _has_values(cells: StringArray, rows: np.ndarray) -> bool:
    return not (
        is_blank(take_rows(cells, rows[:8])).all() and is_blank(take_rows(cells, rows)).all()
    )


def _find_blank_rows(grid: Sequence[StringArray], rows: np.ndarray) -> np.ndarray:
    """Return the `rows` that are empty or hold only a separator line."""
    for cells in grid:
        if len(rows):  # Trimming is much faster than the regex and eliminates most cells.
            trimmed = pc.utf8_ltrim(take_rows(cells, rows), _SEPARATOR_LINE_CHARACTERS)
            rows = rows[~to_mask(pc.not_equal(trimmed, ""))]
        if len(rows):
            rows = rows[match_cells(take_rows(cells, rows).fill_null(""), _SEPARATOR_LINE_PATTERN)]
    return rows


def _build_headers(grid: Sequence[StringArray], position: HeaderPosition) -> list[str]:
    """Return the header cells, filling blanks from the adjacent rows, as merged cells require."""
    if position.header is None:
        return [""] * len(grid)
    headers = get_row(grid, position.header)
    row_below = get_row(grid, position.header + 1) if position.start > position.header + 1 else []
    if any(map(_is_response, row_below)):
        return _join_question_options(headers, row_below)
    if position.header and len(set(headers) - {""}) < np.count_nonzero(headers):
        headers = _prefix_group_titles(headers, get_row(grid, position.header - 1))
    for row in (position.header + 1, position.header - 1):
        if 0 <= row < position.start and not all(headers):
            adjacent_cells = [
                cell if cell.strip(_SEPARATOR_LINE_CHARACTERS) else ""
                for cell in get_row(grid, row)
            ]
            if sum(map(bool, adjacent_cells)) > 1:
                headers = [
                    header or adjacent_cell
                    for header, adjacent_cell in zip(headers, adjacent_cells, strict=True)
                ]
    return headers


def _prefix_group_titles(headers: list[str], row_above: list[str]) -> list[str]:
    """Prefix `headers` with the group titles in `row_above`, if that makes them unique."""
    groups = _fill_forward(row_above)
    joined = [
        header and f"{group} {header}".strip()
        for group, header in zip(groups, headers, strict=True)
    ]
    return joined if len(set(joined) - {""}) == np.count_nonzero(joined) else headers


def _fill_forward(cells: list[str]) -> list[str]:
    values = pa.array([cell.strip() or None for cell in cells], pa.string())
    return pc.fill_null_forward(values).fill_null("").to_pylist()


def _join_question_options(questions: list[str], options: list[str]) -> list[str]:
    """Join SurveyMonkey `questions`, each written once over several columns, with
    their `options`.
    """
    filled_questions = _fill_forward(questions)
    return [
        f"{question}: {option}" if option and not _is_response(option) else header
        for header, question, option in zip(questions, filled_questions, options, strict=True)
    ]


def _is_response(cell: str) -> bool:
    return re.fullmatch(RESPONSE_PATTERN, cell.strip(), re.IGNORECASE) is not None


def _format_header_notes(
    position: HeaderPosition, skipped_rows: np.ndarray, empty_count: int
) -> list[str]:
    first_row = position.start if position.header is None else position.header
    preamble_count, subheader_count = (
        int((skipped_rows < first_row).sum()),
        int((skipped_rows > first_row).sum()),
    )
    notes = []
    if position.header is None:
        notes.append("The file has no header, so its columns were numbered.")
    if preamble_count:
        lines = format_count(preamble_count, "line")
        notes.append(f"Skipped {lines} above the table, which starts on row {first_row + 1}.")
    if subheader_count:
        notes.append(
            f"Skipped {format_count(subheader_count, 'row')} of units, "
            "wording or annotations under the header."
        )
    if empty_count:
        notes.append(f"Left out {format_count(empty_count, 'empty row')}.")
    return notes
