"""Write the profile table as a shaded worksheet: the values, then each cluster's index."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

from clusterlab.analysis import Analysis
from clusterlab.explanation.crosstab import MARKS, CrosstabRow
from clusterlab.explanation.profiles import ALL_ROWS
from clusterlab.explanation.traits import TraitType
from clusterlab.export.markup import compute_opaque_shading
from clusterlab.export.spreadsheets import compute_row_height, infer_number_format, write_text

_LEADING_HEADERS = ("Column", "Used", "Shown as")
_TITLE_WIDTH, _VALUE_WIDTH = 46, 16


def write_profile_sheet(analysis: Analysis, workbook: Any, name: str) -> None:
    crosstab, sheet = analysis.description.crosstab, workbook.add_worksheet(name)
    get_format = cache(lambda **properties: workbook.add_format(properties))
    cluster_headers = [
        f"{number} · {name}" for number, name in enumerate(analysis.names[: crosstab.k], 1)
    ]
    index_headers = (f"Index {number}" for number in range(1, crosstab.k + 1))
    sheet.freeze_panes(1, 1)
    sheet.set_column(0, 0, _TITLE_WIDTH)
    sheet.set_column(1, len(_LEADING_HEADERS) + crosstab.k, _VALUE_WIDTH)
    sheet.set_row(0, compute_row_height((header, _VALUE_WIDTH) for header in cluster_headers))
    for column, header in enumerate(
        [*_LEADING_HEADERS, *cluster_headers, ALL_ROWS, *index_headers]
    ):
        alignment = "left" if column < len(_LEADING_HEADERS) else "right"
        write_text(
            sheet,
            0,
            column,
            header,
            get_format(bold=True, bottom=1, text_wrap=True, align=alignment),
        )
    sheet.write_row(1, 0, ["Size", "", "share"])
    sheet.write_row(
        1, len(_LEADING_HEADERS), [*analysis.shares[: crosstab.k], 1], get_format(num_format="0%")
    )
    for row, line in enumerate(crosstab.lines, 2):
        sheet.set_row(row, compute_row_height([(line.trait.title, _TITLE_WIDTH)]))
        for column, text in enumerate([line.trait.title, line.section, line.statistic]):
            write_text(sheet, row, column, text, get_format(text_wrap=True))
        _write_row_values(sheet, row, line, get_format)
    notes = "In the index, the total is 100.", *crosstab.notes
    for row, note in enumerate(notes, len(crosstab.lines) + 3):
        write_text(sheet, row, 0, note)


def _write_row_values(
    sheet: Any, row: int, line: CrosstabRow, get_format: Callable[..., Any]
) -> None:
    """Write the values of `line`. Significance marks go in the format, so cells stay numeric."""
    fills = [f"#{compute_opaque_shading(round(effect, 1))}" for effect in (*line.effects, 0.0)]
    cells = zip(line.values, line.texts, [*line.marks, 0], fills, strict=True)
    for column, (value, text, mark, fill) in enumerate(cells, len(_LEADING_HEADERS)):
        if line.trait.form in (TraitType.DATE, TraitType.CIRCULAR) or math.isnan(value):
            write_text(
                sheet, row, column, text + MARKS[mark], get_format(bg_color=fill, align="right")
            )
        else:
            number_format = _get_number_format(line, text) + (f'"{MARKS[mark]}"' if mark else "")
            sheet.write_number(
                row, column, value, get_format(bg_color=fill, num_format=number_format)
            )
    for cluster_index, index_value in enumerate(line.indices):
        if math.isfinite(index_value):
            column = len(_LEADING_HEADERS) + len(fills) + cluster_index
            sheet.write_number(
                row, column, index_value, get_format(bg_color=fills[cluster_index], num_format="0")
            )


def _get_number_format(line: CrosstabRow, text: str) -> str:
    """Return an Excel number format with as many decimals as `text`."""
    if line.is_share:
        return "0%"
    return infer_number_format(text) or "General"
