"""Read HTML tables, which many sites export with the extension .xls."""

import re
from typing import Any

import numpy as np

from clusterlab.runtime import limits
from clusterlab.runtime.errors import ClusterlabError
from clusterlab.tables.formats.sources import translate_read_errors

_BYTES_PER_ELEMENT = 300


def is_html(text: bytes) -> bool:
    start_pattern = rb"(?i)\s*<(?:!doctype|!--|\?xml|html|head|meta|body|style|div|table)\b"
    return re.match(start_pattern, text[:1024]) is not None


def read_html(text: bytes) -> dict[str, np.ndarray]:
    """Return each table as a 2D array of strings, with None for empty cells. No network access."""
    import lxml.html

    limits.check_unpacked_size(_BYTES_PER_ELEMENT * text.count(b"<"))
    with translate_read_errors("HTML"):
        parser = lxml.html.HTMLParser(encoding="utf-8", no_network=True)
        document = lxml.html.document_fromstring(text, parser)
    for line_break in document.iter("br"):
        line_break.tail = " " + (line_break.tail or "")
    tables = document.xpath("//table[not(.//table)][.//td]")
    if not tables:
        raise ClusterlabError(
            "The file is a web page or a document with no table that can be read. Open it in a "
            "spreadsheet and save it as CSV or xlsx."
        )
    return {f"Table {number}": _build_grid(table) for number, table in enumerate(tables, 1)}


def _build_grid(table: Any) -> np.ndarray:
    """Convert `table` to an array.

    A rowspan repeats its text; a colspan fills only its first column.
    """
    rows = table.xpath(".//tr")
    grid_rows: list[dict[int, str | None]] = [{} for _ in rows]
    width, cell_count = 0, 0
    for row, grid_row in enumerate(grid_rows):
        column = 0
        for cell in rows[row].iterchildren("td", "th"):
            while column in grid_row:
                column += 1
            text = " ".join((cell.text_content() if len(cell) else cell.text or "").split()) or None
            row_span, column_span = 1, 1
            if cell.keys():
                row_span, column_span = (
                    min(_parse_span(cell, "rowspan"), len(rows) - row),
                    _parse_span(cell, "colspan"),
                )
            cell_count += row_span * column_span
            if column + column_span > width or row_span * column_span > 1:
                width = max(width, column + column_span)
                limits.check_table_size(len(rows), width)
                limits.check_unpacked_size(_BYTES_PER_ELEMENT * cell_count)
                for spanned_row in grid_rows[row : row + row_span]:
                    spanned_row.update(dict.fromkeys(range(column, column + column_span)))
                    spanned_row[column] = text
            grid_row[column] = text
            column += column_span
    grid = np.full((len(rows), width), None, object)
    for row, grid_row in enumerate(grid_rows):
        grid[row, list(grid_row)] = list(grid_row.values())
    return grid


def _parse_span(cell: Any, attribute: str) -> int:
    value = cell.get(attribute, "").strip()
    return (
        min(max(int(value[:9]), 1), 1000 if attribute == "colspan" else 65_534)
        if value.isdecimal()
        else 1
    )
