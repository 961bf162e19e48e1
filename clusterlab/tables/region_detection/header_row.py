"""Detect the header row and the first data row, skipping titles, comments and unit rows."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from clusterlab.tables.cells.dates import DATE_PATTERN
from clusterlab.tables.cells.decorations import DECORATED_NUMBER_PATTERN
from clusterlab.tables.cells.numbers import NUMBER_PATTERN, normalize_digits, parse_numbers
from clusterlab.tables.cells.strings import StringArray, is_missing, match_cells
from clusterlab.tables.region_detection.orange_header import ORANGE_HEADER_ROWS, has_orange_header

HEAD_ROWS, _HEAD_COLUMNS = 150, 200
_UNITS_PATTERN = re.compile(r"(?i)(?:units?|einheit|[(\[].*[)\]]|-|.*\?)$")
_TYPE_NAME_PATTERN = re.compile(
    r"(?i)(?:continuous|discrete|numeric|float\d*|int(?:eger)?\d*|meta|class)$"
)
_SURVEY_ROW_PATTERN = r'\{"ImportId".*|Open-Ended Response'
RESPONSE_PATTERN = "(?:Open-Ended )?Response"
"""Matches SurveyMonkey's subheader for a question without options or parts."""
_DECORATED_OR_TIME_PATTERN = f"{DECORATED_NUMBER_PATTERN}|[0-9]+:[0-9:.,]+"
_MAX_ANNOTATION_ROWS = 60


@dataclass(frozen=True)
class HeaderPosition:
    header: int | None
    start: int
    """The first data row. Both `header` and `start` are zero-based."""


@dataclass(frozen=True)
class _TopRows:
    """Features of the top-left cells of a grid, as (rows, columns) arrays."""

    text: np.ndarray
    is_filled: np.ndarray
    values: np.ndarray
    """NaN where a cell is not a number."""
    is_type_match: np.ndarray
    """Per cell: a number in a numeric column, or a date in a date column."""
    is_type_mismatch: np.ndarray
    """Per cell: any other non-missing value in a numeric or date column."""
    is_typed_column: np.ndarray
    """Per column: whether it is numeric or holds dates."""
    is_survey_row: np.ndarray
    """Per row: whether it is an extra header row written by a survey tool."""
    is_decorated_row: np.ndarray
    """Per row: whether all its type mismatches are times or decorated numbers."""


def find_header(grid: Sequence[StringArray], header_row: int | None) -> HeaderPosition:
    top_rows = _analyze_top_rows(grid)
    if header_row in (None, 1) and has_orange_header(top_rows.text):
        return HeaderPosition(0, ORANGE_HEADER_ROWS)
    if header_row:
        return HeaderPosition(header_row - 1, _skip_subheader_rows(top_rows, header_row - 1))
    rows = _find_candidate_rows(top_rows)
    header = None if header_row == 0 else _find_header_index(top_rows, rows)
    if header is None:
        return HeaderPosition(None, _find_headerless_start(top_rows, rows))
    return HeaderPosition(header, _skip_subheader_rows(top_rows, header))


def _analyze_top_rows(grid: Sequence[StringArray]) -> _TopRows:
    columns = [column[:HEAD_ROWS].to_pylist() for column in grid[:_HEAD_COLUMNS]]
    cells = pa.array([cell or "" for column in columns for cell in column], pa.large_string())
    cells = normalize_digits(pc.utf8_trim_whitespace(cells))

    def reshape_to_grid(flat: np.ndarray) -> np.ndarray:
        return flat.reshape(len(columns), -1).T

    text, is_present = (
        reshape_to_grid(cells.to_numpy(zero_copy_only=False)),
        reshape_to_grid(~is_missing(cells)),
    )
    is_number, is_date = (
        reshape_to_grid(match_cells(cells, NUMBER_PATTERN)),
        reshape_to_grid(match_cells(cells, DATE_PATTERN)),
    )
    is_filled = text != ""
    wide_rows = np.flatnonzero(2 * is_filled.sum(axis=1) >= is_filled.sum(axis=1).max())
    # Sparse columns may be blank in all lower rows, so top rows keep a small weight.
    row_weights = np.full(len(text), 0.1)
    row_weights[wide_rows[min(len(wide_rows) // 2, 3) :]] = 1
    is_numeric_column = row_weights @ is_number > 0.5 * (row_weights @ is_present) - 1e-9
    is_numeric_column &= is_number.any(axis=0)
    is_date_column = (row_weights @ is_date > 0.5 * (row_weights @ is_present)) & ~is_numeric_column
    is_type_match, is_typed_column = (
        (is_number & is_numeric_column) | (is_date & is_date_column),
        is_numeric_column | is_date_column,
    )
    values = reshape_to_grid(parse_numbers(cells, ".", ""))
    is_survey_row = reshape_to_grid(match_cells(cells, _SURVEY_ROW_PATTERN)).max(axis=1)
    has_response = reshape_to_grid(match_cells(cells, RESPONSE_PATTERN)).max(axis=1)
    if has_response.sum() == 1:  # "Response" can also be a clinical data value.
        is_survey_row |= has_response & ~is_filled.all(axis=1)
    is_type_mismatch = is_present & is_typed_column & ~is_type_match
    is_decorated = np.zeros(is_type_mismatch.shape, bool)
    is_decorated[is_type_mismatch] = match_cells(
        pa.array(text[is_type_mismatch], pa.string()), _DECORATED_OR_TIME_PATTERN
    )
    is_decorated_row = is_decorated.any(axis=1) & (is_decorated == is_type_mismatch).all(axis=1)
    return _TopRows(
        text,
        is_filled,
        values,
        is_type_match,
        is_type_mismatch,
        is_typed_column,
        is_survey_row,
        is_decorated_row,
    )


def _find_candidate_rows(top_rows: _TopRows) -> np.ndarray:
    """Return the indices of non-comment rows with enough cells to belong to the table."""
    cell_counts = top_rows.is_filled.sum(axis=1)
    median_count = (
        np.median(cell_counts[cell_counts > 0][(cell_counts > 0).sum() // 3 :])
        if cell_counts.any()
        else 0
    )
    min_count = (
        min(2, median_count)
        if top_rows.is_typed_column.any()
        else max(0.6 * median_count, min(2, median_count))
    )
    first_cells = top_rows.text[np.arange(len(cell_counts)), top_rows.is_filled.argmax(axis=1)]
    is_comment = np.array(
        [cell.startswith(("#", "//")) or cell.endswith(":") for cell in first_cells]
    )
    is_prose = np.array([cell.startswith(("# ", "//")) for cell in first_cells])
    # "# x,y" on the last such line may be a header, as NumPy writes it.
    is_prose[:-1] &= ~top_rows.is_type_match[1:].any(axis=1)
    is_comment &= (is_prose | (cell_counts < median_count)) & (is_comment.mean() < 0.9)
    is_comment &= (
        ~top_rows.is_type_match[:, 1:].any(axis=1) | (cell_counts < median_count) | is_prose
    )
    return np.flatnonzero((cell_counts >= max(min_count, 0.4 * median_count, 1)) & ~is_comment)


def _find_header_index(top_rows: _TopRows, rows: np.ndarray) -> int | None:
    if len(rows) == 0:
        return None
    for row in np.flatnonzero(top_rows.is_survey_row[1:4]) + 1:
        if any(re.fullmatch(RESPONSE_PATTERN, cell, re.IGNORECASE) for cell in top_rows.text[row]):
            return int(row) - 1
    if not top_rows.is_typed_column.any():
        return _find_text_table_header(top_rows, rows)
    cell_counts, best_row, best_score, data_row_count = top_rows.is_filled.sum(axis=1), None, 0.0, 0
    for index, row in enumerate(rows[: HEAD_ROWS // 2]):
        if top_rows.is_survey_row[row] and best_row is not None:
            continue
        label_count, number_count = (
            int(top_rows.is_type_mismatch[row].sum()),
            int(top_rows.is_type_match[row].sum()),
        )
        follows_blank = row > 0 and cell_counts[row - 1] == 0
        if label_count > number_count or (
            number_count and _is_numeric_header(top_rows, row, rows[index + 1 :])
        ):
            # A few metadata lines may precede a header, but not a run of full rows.
            if (
                data_row_count
                and not follows_blank
                and cell_counts[rows[:index]].max() >= cell_counts[row]
            ):
                continue
            named_count = int((top_rows.is_filled[row] & top_rows.is_typed_column).sum())
            row_score = (
                named_count + min(cell_counts[row] - named_count, 1 if follows_blank else 0) / 2
            )
            is_best_narrower = (
                best_row is not None
                and cell_counts[best_row] + 1 < cell_counts[row]
                and row_score >= best_score
            )
            # A row of column-group titles has blanks; the header below it has none.
            is_below_group_titles = (
                best_row == row - 1
                and top_rows.is_filled[row].all()
                and not top_rows.is_filled[best_row, 1:].all()
            )
            if (
                row_score > best_score
                or (is_below_group_titles and row_score == best_score)
                or is_best_narrower
                or (follows_blank and row_score == best_score)
            ):
                best_row, best_score, data_row_count = int(row), row_score, 0
        elif number_count:
            data_row_count += 1
            if (
                best_row is not None
                and 2 * best_score > top_rows.is_typed_column.sum()
                and data_row_count > 1
            ) or data_row_count > 12:
                break
    if 2 * best_score >= min(top_rows.is_typed_column.sum(), 4):
        return best_row
    if _has_row_number_header(top_rows, rows):
        return int(rows[0])
    full_rows = rows[np.argmax(cell_counts[rows] >= np.median(cell_counts[rows])) :]
    return int(full_rows[0]) if _is_year_header(top_rows, full_rows[0], full_rows[1:]) else None


def _is_year_header(top_rows: _TopRows, row: int, body_rows: np.ndarray) -> bool:
    """Return whether `row` has words that do not recur in `body_rows`, and years above numbers
    that are rarely years, as in "Country,2023,Region".
    """
    is_number = top_rows.is_type_match[row]
    is_word = top_rows.is_filled[row] & ~is_number
    if not (len(body_rows) and is_number.any() and is_word.any()):
        return False
    return bool(
        _is_year(top_rows.values[row, is_number]).all()
        and _is_year(top_rows.values[body_rows][:, is_number]).mean() < 0.25
        and not (top_rows.text[body_rows] == top_rows.text[row])[:, is_word].any()
    )


def _is_year(values: np.ndarray) -> np.ndarray:
    return (values >= 1800) & (values <= 2100) & (np.floor(values) == values)


def _has_row_number_header(top_rows: _TopRows, rows: np.ndarray) -> bool:
    """Return whether the first row has a blank corner above row numbers, as R and pandas write."""
    has_blank_corner = (
        not top_rows.is_filled[rows[0], 0] and not top_rows.is_type_match[rows[0]].any()
    )
    return (
        has_blank_corner
        and len(rows) > 2
        and bool((np.diff(top_rows.values[rows[1:], 0]) > 0).all())
    )


def _find_text_table_header(top_rows: _TopRows, rows: np.ndarray) -> int | None:
    """Return the first full row of an all-text table, or None if its values recur below it."""
    cell_counts = top_rows.is_filled[rows].sum(axis=1)
    row = int(rows[np.argmax(cell_counts >= np.median(cell_counts))])
    header_cells, body = top_rows.text[row], top_rows.text[row + 1 :]
    body = body[(body != header_cells).any(axis=1)]
    if top_rows.is_survey_row[row + 1 : row + 3].any():
        return row
    body_values = set(body.ravel())
    recurring_count = sum(cell in body_values for cell in header_cells if cell)
    return None if recurring_count and 2 * recurring_count >= top_rows.is_filled[row].sum() else row


def _is_numeric_header(top_rows: _TopRows, row: int, body_rows: np.ndarray) -> bool:
    """Return whether the numbers in `row` are column names, such as years or wavelengths."""
    column_mask = top_rows.is_type_match[row] & np.isfinite(top_rows.values[row])
    names, body = top_rows.values[row, column_mask], top_rows.values[body_rows][:, column_mask]
    if len(body_rows) == 0 or len(names) == 0:
        return False
    differences, has_label = np.diff(names), top_rows.is_type_mismatch[row].any()
    if _is_year(names).all() and (has_label or len(set(names)) > 1):
        return bool(((body >= 1800) & (body <= 2100)).mean() < 0.5)
    if len(set(names)) < len(names):
        return False
    has_blank_corner = not top_rows.is_filled[row, 0] and top_rows.is_filled[body_rows, 0].all()
    if len(names) < 2 or not ((differences > 0).all() or (differences < 0).all()):
        return bool(has_blank_corner and len(names) > 2 and not np.isin(names, body).any())
    is_evenly_spaced = np.allclose(differences, differences[0])
    low, high = np.fmin.reduce(body), np.fmax.reduce(body)
    is_out_of_range = ((names < low) | (names > high)).mean() > 0.6
    is_fractional = (np.abs(body) < np.inf) & (np.floor(body) < body)
    is_column_index = (
        is_evenly_spaced
        and differences[0] == 1
        and names[0] in (0, 1)
        and is_fractional.mean() > 0.5
    )
    is_long_sequence = len(names) > 7 and not (np.diff(body[0]) * differences[0] > 0).all()
    return bool(
        has_blank_corner
        or is_column_index
        or is_long_sequence
        or (has_label and is_evenly_spaced and is_out_of_range)
    )


def _find_headerless_start(top_rows: _TopRows, rows: np.ndarray) -> int:
    """Return the first row of a headerless table, skipping only single-cell text titles."""
    data_rows = np.flatnonzero(top_rows.is_type_match.any(axis=1))
    return int(min([*rows[:1], *data_rows[:1]], default=0))


def _skip_subheader_rows(top_rows: _TopRows, header: int) -> int:
    """Return the first data row after `header`, skipping rows of units or question text."""
    start = header + 1
    if len(survey_rows := np.flatnonzero(top_rows.is_survey_row[start : start + 4])):
        return start + int(survey_rows[-1]) + 1
    is_name_column = ~top_rows.is_typed_column & (
        top_rows.is_filled[start:].mean(axis=0) > 0.8 if start < len(top_rows.text) else 0
    )
    for row in range(start, min(start + 3, len(top_rows.text) - 1)):
        mismatched_texts = top_rows.text[row, top_rows.is_type_mismatch[row]]
        has_row_name = (
            is_name_column & top_rows.is_filled[row] & (top_rows.text[row] != top_rows.text[header])
        ).any()
        is_separator_line = top_rows.is_filled[row].any() and not any(
            cell.strip("-–—=: ") for cell in top_rows.text[row]
        )
        # A named row with one or two distinct words, such as "absent", is data with missing values.
        has_units_or_types = any(map(_UNITS_PATTERN.match, top_rows.text[row])) or any(
            map(_TYPE_NAME_PATTERN.match, mismatched_texts)
        )
        is_data_row = has_row_name and len(set(mismatched_texts)) < 3 and not has_units_or_types
        if (
            top_rows.is_type_match[row].any()
            or top_rows.is_decorated_row[row]
            or is_data_row
            or not (len(mismatched_texts) or is_separator_line)
        ):
            break
        start = row + 1
    return max(start, _skip_annotation_rows(top_rows, header + 1))


def _skip_annotation_rows(top_rows: _TopRows, start: int) -> int:
    """Return the first row from `start` after a block of mostly textual column annotations."""
    text_counts, number_counts = (
        top_rows.is_type_mismatch.sum(axis=1)[start:],
        top_rows.is_type_match.sum(axis=1)[start:],
    )
    is_text_row = (
        (text_counts >= 3) & (text_counts > 3 * number_counts) & ~top_rows.is_decorated_row[start:]
    )
    is_in_text_block = is_text_row & (2 * np.cumsum(is_text_row) > np.arange(len(is_text_row)))
    annotation_count = (
        int(np.flatnonzero(is_in_text_block[:_MAX_ANNOTATION_ROWS]).max(initial=-1)) + 1
    )
    block = slice(start, start + annotation_count)
    # A data row may be "absent" in every column, so require two distinct texts.
    annotation_texts = top_rows.text[block][top_rows.is_type_mismatch[block]]
    if (
        len(annotation_texts) < 4
        or len(set(annotation_texts)) < 2
        or 10 * is_text_row[annotation_count:].sum() >= len(is_text_row) - annotation_count
    ):
        return start
    # Also skip numeric rows that leave the same name columns empty or hold integer codes.
    is_constant_column = ~top_rows.is_typed_column & (
        top_rows.text[block] == top_rows.text[start]
    ).all(axis=0)
    is_same_prefix = is_constant_column.any() & (
        top_rows.text[block.stop :, is_constant_column] == top_rows.text[start, is_constant_column]
    ).all(axis=1)
    values = top_rows.values[block.stop :, top_rows.is_typed_column]
    is_integer_row = (np.floor(values) == values).all(axis=1) & values.any(axis=1)
    is_integer_row &= not is_integer_row[np.argmin(is_integer_row) :].any()
    return block.stop + int(np.argmin(is_same_prefix | is_integer_row))
