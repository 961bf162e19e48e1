"""Detect a preamble above the table that is longer than the header search window."""

from collections.abc import Sequence

import numpy as np

from clusterlab.tables.cells.strings import StringArray, match_cells
from clusterlab.tables.region_detection.numeric_columns import (
    LOOSE_NUMBER_PATTERN,
    find_numeric_columns,
)

METADATA_LINE_PATTERN = r"(?s)[!^]\pL.*"
"""Matches the metadata lines of Gene Expression Omnibus files."""
MAX_SHORT_PREAMBLE_ROWS = 30
_MAX_PREAMBLE_ROWS = 5000


def find_preamble_end(grid: Sequence[StringArray]) -> int:
    """Return the index of the table's first row in `grid`, or 0 if the preamble is short."""
    height = min(len(grid[0]), _MAX_PREAMBLE_ROWS)
    if height <= MAX_SHORT_PREAMBLE_ROWS:
        return 0
    columns = [cells[:height] for cells in grid[:30]]
    cell_counts = np.sum([np.asarray(cells.is_valid()) for cells in columns], axis=0)
    last_rows = np.flatnonzero(cell_counts)[-12:]
    if len(last_rows) == 0:
        return 0
    # Splitting a sentence at its commas gives cells with a leading space.
    starts_with_space = match_cells(columns[min(1, len(columns) - 1)], r" \pL.*")
    is_prose = match_cells(columns[0], METADATA_LINE_PATTERN) | (
        starts_with_space & ~starts_with_space[last_rows].any()
    )
    is_full = (cell_counts >= 0.75 * np.median(cell_counts[last_rows])) & ~is_prose
    numeric_columns = [columns[index] for index in find_numeric_columns(columns, last_rows)[:3]]
    start = _find_first_data_row(
        is_full[:MAX_SHORT_PREAMBLE_ROWS], numeric_columns
    ) or _find_first_data_row(is_full, numeric_columns)
    while start and is_full[start - 1]:
        start -= 1
    # Without numeric columns, an earlier full row may be the header of a sparse table.
    if start <= MAX_SHORT_PREAMBLE_ROWS or (not numeric_columns and is_full[:start].any()):
        return 0
    return start - int(
        cell_counts[start - 1] > 1 and not is_prose[start - 1]
    )  # A header may have blanks.


def _find_first_data_row(is_full: np.ndarray, numeric_columns: list[StringArray]) -> int:
    """Return the start of the first three consecutive full rows, or 0.

    Each row must have a number in `numeric_columns`, unless that list is empty.
    """
    number_masks = [
        match_cells(cells[: len(is_full)], LOOSE_NUMBER_PATTERN) for cells in numeric_columns
    ]
    is_data = is_full & np.any(number_masks, axis=0) if numeric_columns else is_full
    return int(np.argmax(np.convolve(is_data, np.ones(3), "valid") == 3))
