"""Extract annotation rows: per-column metadata above the data, as in gene expression files."""

import re
from collections.abc import Iterator, Sequence

from clusterlab.tables.cells.strings import StringArray, get_row

_GEO_PREFIX = "!Sample_"
_UNITS_TITLE_PATTERN = re.compile(r"(?i)units?|einheit(en)?")
_MAX_ANNOTATION_ROWS = 100


def iter_annotation_rows(
    grid: Sequence[StringArray], skipped_rows: Sequence[int], header_index: int | None
) -> Iterator[tuple[str, ...]]:
    """Yield the `skipped_rows` that have a title: those below the header, and GEO sample rows."""
    if header_index is None or not grid:
        return
    for row in skipped_rows[-_MAX_ANNOTATION_ROWS:]:
        title = (grid[0][row].as_py() or "").strip()
        if (
            title
            and not _UNITS_TITLE_PATTERN.fullmatch(title)
            and (row > header_index or title.startswith(_GEO_PREFIX))
        ):
            cells = [cell.strip() for cell in get_row(grid[1:], row)]
            if any(cells):
                yield _build_annotation_row(title.removeprefix(_GEO_PREFIX), cells)


def _build_annotation_row(title: str, cells: list[str]) -> tuple[str, ...]:
    """Return `title` and `cells`.

    A GEO prefix shared by all cells ("tissue: lung") becomes the title.
    """
    names = {cell.partition(": ")[0] for cell in cells if cell}
    if len(names) == 1 and all(": " in cell for cell in cells if cell):
        return names.pop(), *(cell.partition(": ")[2] for cell in cells)
    return title, *cells
