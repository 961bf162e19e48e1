"""Detect non-data rows below the header: a second table, repeated headers and footnotes.

Each detector takes `grid`, `headers` and the remaining `rows`, and returns the rows to exclude.
"""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from clusterlab.tables.cells.names import normalize_text
from clusterlab.tables.cells.numbers import NUMBER_PATTERN
from clusterlab.tables.cells.strings import (
    StringArray,
    get_row,
    is_missing,
    match_cells,
    take_rows,
    to_mask,
)
from clusterlab.tables.region_detection.numeric_columns import (
    find_numeric_columns,
    parse_numeric_block,
)

_FOOTNOTE_PATTERN = (
    r"(?i)(?:sources?|notes?|quelle|fuente|generated|exported|printed|created|copyright|end of"
    r"|last updated|data from|page \d|total)\b|[*#!©†¹\x1a`]|[(\[]\w[)\]]|\(?\d+ (?:rows?|records?)"
)
_TAIL_ROWS = 40
_MAX_BLANK_SEPARATORS = 50


def find_second_table(
    grid: Sequence[StringArray], headers: list[str], rows: np.ndarray
) -> np.ndarray:
    """Return the `rows` after a blank line that is followed by new headers in the
    numeric columns.
    """
    starts = np.flatnonzero(np.diff(rows) > 1) + 1
    if (
        not 0 < len(starts) <= min(_MAX_BLANK_SEPARATORS, len(rows) / 3)
    ):  # More blank lines are formatting.
        return rows[:0]
    numeric_columns = [
        grid[index] for index in find_numeric_columns(grid, rows[: min(starts[0], 50)])
    ]
    header_names = set(map(normalize_text, headers))
    for start in starts:
        for row in rows[start : min(start + 3, len(rows) - 1)]:
            texts = get_row(numeric_columns, row)
            if not any(texts):  # A title.
                continue
            cells = pc.utf8_trim_whitespace(pa.array(texts))
            is_text = ~(is_missing(cells) | match_cells(cells, NUMBER_PATTERN))
            names = set(map(normalize_text, cells.filter(is_text).to_pylist()))
            if (
                len(names) > 1
                and len(names) == np.count_nonzero(texts)
                and not names & header_names
            ):
                has_title = row != rows[start]
                if has_title or not _is_continuation(
                    grid, headers, numeric_columns, rows, int(start)
                ):
                    return rows[start:]
            break
    return rows[:0]


def _is_continuation(
    grid: Sequence[StringArray],
    headers: list[str],
    numeric_columns: list[StringArray],
    rows: np.ndarray,
    index: int,
) -> bool:
    """Return whether `rows[index]` is a data row with text for missing values, not a new header."""
    previous_label, label = (
        normalize_text(grid[0][int(row)].as_py() or "") for row in rows[index - 1 : index + 1]
    )
    if (
        not label
        or label == normalize_text(headers[0])
        or label[-1].isdigit() != previous_label[-1:].isdigit()
    ):
        return False
    values_above, values_below = (
        parse_numeric_block(numeric_columns, rows[:index][-50:]),
        parse_numeric_block(numeric_columns, rows[index + 1 :][:50]),
    )
    is_in_range = (np.fmin.reduce(values_above) <= values_below) & (
        values_below <= np.fmax.reduce(values_above)
    )
    return bool((is_in_range.mean(axis=0) >= 0.5).all())


def find_repeated_headers(
    grid: Sequence[StringArray], headers: list[str], rows: np.ndarray
) -> np.ndarray:
    named_columns = [(cells, header) for cells, header in zip(grid, headers, strict=True) if header]
    if all(header.strip().isdigit() for _, header in named_columns):
        return rows[:0]
    for cells, header in named_columns:
        if len(rows):  # Concatenated files each have a byte-order mark.
            header_variants = pa.array([header, "\ufeff" + header, f'\ufeff"{header}"'], cells.type)
            rows = rows[to_mask(pc.is_in(take_rows(cells, rows), header_variants))]
    return rows


def find_footnotes(grid: Sequence[StringArray], headers: list[str], rows: np.ndarray) -> np.ndarray:
    """Return the trailing footnote rows.

    A data row with only its name filled in is not a footnote.
    """
    tail_rows = rows[-_TAIL_ROWS:]
    cells = np.array([take_rows(column, tail_rows).to_pylist() for column in grid[:200]], object).T
    texts = [[cell for cell in row if cell and cell.strip()] for row in cells]
    max_cell_count = max(map(len, texts))
    footer_start = len(tail_rows)
    while (
        footer_start > 1
        and len(texts[footer_start - 1]) <= (1 if max_cell_count < 4 else 2) < max_cell_count
    ):
        footer_start -= 1
    first_column = next(
        (index for index in range(cells.shape[1]) if any(cells[:footer_start, index])), 0
    )
    labels_above = [cell or "" for cell in cells[:footer_start, first_column]]
    is_numeric = match_cells(pa.array(labels_above), NUMBER_PATTERN).mean() > 0.8
    for index in range(footer_start, len(tail_rows)):
        text = texts[index][0] if texts[index] else ""
        if match_cells(pa.array([text]), NUMBER_PATTERN)[0]:
            continue
        is_long_text = len(text.split()) > 2 + max(len(cell.split()) for cell in labels_above)
        is_separated = (
            tail_rows[index] > tail_rows[index - 1] + 1
            and 2 * (np.diff(tail_rows[:index]) == 1).sum() >= index
        )
        is_standalone = len(texts[index]) == 1 and (
            is_separated or is_long_text or (is_numeric and cells[index, first_column] == text)
        )
        if is_standalone or (
            re.match(_FOOTNOTE_PATTERN, text)
            and (len(texts[index]) == 1 or is_separated or ":" in text)
        ):
            return tail_rows[index:]
    return rows[:0]
