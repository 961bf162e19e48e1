"""Approximate detection of a grid's numeric columns, before type inference."""

from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc

from clusterlab.tables.cells.numbers import parse_numbers, parse_plain_numbers
from clusterlab.tables.cells.strings import StringArray, match_cells, take_rows, to_contiguous

LOOSE_NUMBER_PATTERN = r"[^a-z\d]*\d[^a-z]*(?:e[-+]?\d+|[a-z]{0,3})"


def find_numeric_columns(grid: Sequence[StringArray], rows: np.ndarray) -> list[int]:
    """Return the indices, among the first 30 columns, of those mostly numeric in `rows`."""
    sample = [take_rows(cells, rows).drop_null() for cells in grid[:30]]
    number_counts = [match_cells(cells, LOOSE_NUMBER_PATTERN).sum() for cells in sample]
    return [index for index, cells in enumerate(sample) if 2 * number_counts[index] > len(cells)]


def parse_numeric_block(
    columns: Sequence[StringArray], rows: np.ndarray, decimal: str = "."
) -> np.ndarray:
    """Parse `rows` of `columns` into a (rows, columns) array, with NaN for non-numeric cells."""

    def parse_column(cells: StringArray) -> np.ndarray:
        if (plain_values := parse_plain_numbers(cells, decimal)) is not None:
            return plain_values
        text = pc.utf8_trim_whitespace(to_contiguous(cells))
        return parse_numbers(text, decimal, "")

    return np.array([parse_column(take_rows(cells, rows)) for cells in columns]).T
