"""Detect side-by-side tables that are separated by an empty column."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import groupby

from clusterlab.runtime.errors import ClusterlabError
from clusterlab.runtime.formatting import format_list
from clusterlab.tables.cells.names import normalize_text
from clusterlab.tables.cells.strings import StringArray, take_rows
from clusterlab.tables.metadata import Reading
from clusterlab.tables.region_detection.numeric_columns import find_numeric_columns
from clusterlab.tables.region_detection.region import Region, find_table

_MAX_TABLES = 12


def select_table(grid: Sequence[StringArray], requested: Reading) -> tuple[Region, Reading]:
    """Return the table that `requested` selects (by default the largest) and its `Reading`."""
    blocks = _find_blocks(grid)
    if requested.block and requested.block > max(len(blocks), 1):
        raise ClusterlabError(
            f"There is no table {requested.block}: {max(len(blocks), 1)} can be told apart side by "
            "side. Choose one of those, or 0 to read all columns as one table."
        )
    block, columns, notes = None, range(len(grid)), []
    titles = tuple(format_list(region.headers, 3) for _, region in blocks)
    if blocks:
        sizes = [len(region.rows) * len(region.columns) for _, region in blocks]
        block = sizes.index(max(sizes)) + 1 if requested.block is None else requested.block
    if block:
        columns = blocks[block - 1][0]
        notes.append(
            f"{len(blocks)} tables stand side by side. Only number {block} was read, which has "
            f"the columns {titles[block - 1]}; you can choose another."
        )
    selected_region = find_table(
        [grid[index] for index in columns], requested.header_row, requested.keep_rows or ()
    )
    selected_region = replace(
        selected_region,
        columns=[columns[index] for index in selected_region.columns],
        notes=(*notes, *selected_region.notes),
    )
    reading = replace(requested, header_row=selected_region.header_row, block=block, blocks=titles)
    return selected_region, replace(
        reading, left_out=selected_region.excluded_rows, annotations=selected_region.annotations
    )


def _find_blocks(grid: Sequence[StringArray]) -> list[tuple[range, Region]]:
    """Return each table's column range and region, or [] if `grid` is a single table."""
    is_filled = [cells.null_count < len(cells) for cells in grid]
    runs = [
        list(run)
        for is_filled_run, run in groupby(range(len(grid)), is_filled.__getitem__)
        if is_filled_run
    ]
    spans = [range(run[0], run[-1] + 1) for run in runs if len(run) > 1]
    if not 2 <= len(spans) <= _MAX_TABLES:
        return []
    blocks: list[tuple[range, Region]] = []
    for span in spans:
        with suppress(ClusterlabError):  # The block holds only a comment.
            region = find_table(grid[span.start : span.stop], None)
            if blocks and not _is_separate_table(grid, span, region, *blocks[-1]):
                previous_span, region = blocks.pop()
                span = range(previous_span.start, span.stop)
            blocks.append((span, region))
    return blocks if len(blocks) > 1 else []


def _is_separate_table(
    grid: Sequence[StringArray], span: range, region: Region, left_span: range, left_region: Region
) -> bool:
    """Return whether `region` is a table of its own, not `left_region` continued after a spacer
    column.
    """
    if not region.header_row:
        return False
    if normalize_text(region.headers[0]) == normalize_text(left_region.headers[0]) != "":
        return True
    if _is_name_column(grid[span.start], region):
        return region.rows[-1] != left_region.rows[-1] or _is_name_column(
            grid[left_span.start], left_region
        )
    is_contiguous = region.rows[-1] - region.rows[0] + 1 == len(region.rows)
    return is_contiguous and not 0.8 < len(region.rows) / len(left_region.rows) < 1.25


def _is_name_column(cells: StringArray, region: Region) -> bool:
    rows = region.rows[:200]
    names = take_rows(cells, rows).drop_null()
    return len(names.unique()) == len(rows) and not find_numeric_columns([cells], rows)
