"""Parse the text of a hand-typed table, including points in textbook notation."""

import csv
import io
import re
from typing import Any

from clusterlab.runtime.errors import ClusterlabError
from clusterlab.runtime.formatting import format_count
from clusterlab.tables import Table, read_table

_POINT_PATTERN = re.compile(r"([^(),;\n]*)\(([^()\n]*)\)[,;.\s]*")
_NUMBER_PATTERN = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?", re.IGNORECASE)
_SUMMARY_LABEL_PATTERN = re.compile(r"\W*(?:total|sum|mean|average)\b", re.IGNORECASE)


def read_typed_table(text: str) -> Table:
    """Read `text` literally: no number is a missing-value code, and no unlabeled row is a total."""
    text = text.replace("−", "-").strip("\r\n")
    if (point_csv := _convert_points_to_csv(text)) is not None:
        data, options = point_csv.encode(), {"header_row": 1, "separator": ",", "decimal": "."}
    else:
        lines = [line.strip("()") if line.startswith("(") else line for line in text.splitlines()]
        data, options = "\n".join(lines).encode(), {}
    table = _read_all_points(data, **options)
    return table.with_kinds(missing={column.name: [] for column in table.columns if column.missing})


def _read_all_points(data: bytes, **options: Any) -> Table:
    table = read_table(data, encoding="utf-8", **options)
    assert table.reading is not None
    point_rows = [
        row
        for row, preview in table.reading.left_out
        if row > (table.reading.header_row or 0)
        and not _SUMMARY_LABEL_PATTERN.match(preview)
        and _NUMBER_PATTERN.fullmatch(preview.rpartition(" | ")[2].strip().replace(",", "."))
    ]
    if not point_rows:
        return table
    return read_table(data, encoding="utf-8", keep_rows=point_rows, **options)


def _convert_points_to_csv(text: str) -> str | None:
    """Convert points such as `A (1, 1)`, `B = (2, 3)` or `(4, 5)` to CSV; None for other text."""
    points = [
        (name.strip(" \t=:"), _split_coordinates(coordinates))
        for name, coordinates in _POINT_PATTERN.findall(text)
    ]
    if len(points) < 2 or _POINT_PATTERN.sub("", text).strip():
        return None
    dimension = len(points[0][1])
    if any(map(_NUMBER_PATTERN.fullmatch, points[0][1])):
        headers = (
            [*"xyz"[:dimension]] if dimension <= 3 else [f"x{i + 1}" for i in range(dimension)]
        )
    else:
        headers = points.pop(0)[1]
    for name, cells in points:
        if len(cells) != dimension or not all(map(_NUMBER_PATTERN.fullmatch, cells)):
            point = f"{name} ({', '.join(cells)})".strip()
            raise ClusterlabError(
                f"“{point[:40]}” is not a point of {format_count(dimension, 'number')}, as the "
                "first is. Correct it, or remove it."
            )
    rows = [[name or f"Row {row}", *cells] for row, (name, cells) in enumerate(points, 1)]
    csv.writer(output := io.StringIO()).writerows([["name", *headers], *rows])
    return output.getvalue()


def _split_coordinates(text: str) -> list[str]:
    """Split `text` into cells. Between semicolons or bars, a comma is a decimal mark."""
    if len(cells := re.split("[;|]", text)) > 1:
        return [cell.strip().replace(",", ".") for cell in cells]
    return [cell.strip() for cell in text.split("," if "," in text else None)]
