"""Subprocess that reads one sheet of a workbook into rows of cells.

The workbook library allocates a sheet as a dense rectangle and aborts when out of memory, so one
distant cell could crash the app. It therefore runs in this process, under a memory limit.
It exchanges pickles with `workbooks.py`, in the order given in `main`.
"""

import contextlib
import copyreg
import io
import itertools
import sys
from typing import Any

from clusterlab.runtime.pipes import connect_to_parent

_MAX_SPARSE_SHEET_CELLS = 5_000_000
_PREVIEW_ROWS, _PREVIEW_COLUMNS = 60, 40
_CELLS_PER_MESSAGE = 100_000


def _limit_memory(max_bytes: int) -> None:
    if sys.platform != "win32":
        import resource

        with contextlib.suppress(ValueError, OSError):  # A lower limit is already set.
            resource.setrlimit(resource.RLIMIT_AS, (max_bytes, max_bytes))


def _build_preview(sheet: Any) -> tuple[int, int, list[list[Any]]]:
    rows = sheet.to_python(nrows=_PREVIEW_ROWS) if sheet.end else []
    return sheet.height, sheet.width, [row[:_PREVIEW_COLUMNS] for row in rows]


def _is_top_right_blank(sheet: Any) -> bool:
    rows = sheet.to_python(nrows=50)
    return sheet.width > 1 and all(cell == "" for row in rows for cell in row[len(row) // 2 :])


def _reduce_cell_error(error: Any) -> Any:
    """Pickle a cell error such as #DIV/0! as its text."""
    return str, (error.value,)


def main() -> None:
    import python_calamine as calamine

    copyreg.pickle(calamine.CellError, _reduce_cell_error)
    channel = connect_to_parent()
    channel.send_message("ready")
    data, requested_sheet, max_bytes = channel.receive_message()
    _limit_memory(max_bytes)
    workbook = calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))

    def load_sheet(name: str) -> tuple[Any, list[Any]]:
        try:
            sheet = workbook.get_sheet_by_name(name, load_merged_cells=True)
            return sheet, sheet.merged_cell_ranges
        except calamine.MergedCellsNotSupported:
            return workbook.get_sheet_by_name(name, load_merged_cells=False), []

    sheets = [
        metadata
        for metadata in workbook.sheets_metadata
        if metadata.typ == calamine.SheetTypeEnum.WorkSheet
    ]
    channel.send_message([sheet.name for sheet in sheets])
    visible_names = [
        metadata.name
        for metadata in sheets
        if metadata.visible == calamine.SheetVisibleEnum.Visible
    ]
    previews, largest = {}, None
    for name in (
        [requested_sheet] if requested_sheet is not None else visible_names or workbook.sheet_names
    ):
        loaded = load_sheet(name)
        previews[name] = _build_preview(loaded[0])
        if largest is None or loaded[0].height > largest[0].height:
            largest = loaded
    channel.send_message(previews)
    name = channel.receive_message()
    sheet, merged_ranges = largest if largest and largest[0].name == name else load_sheet(name)
    height, width = (index + 1 for index in sheet.end or (-1, -1))
    if height * width > _MAX_SPARSE_SHEET_CELLS and _is_top_right_blank(sheet):
        sys.exit("stray cell")
    channel.send_message((height, width, merged_ranges))
    if height:
        # A whole sheet of Python objects would take several times the library's own memory.
        rows = sheet.iter_rows(preserve_errors=True, empty_as_none=True)
        for batch in itertools.batched(rows, _CELLS_PER_MESSAGE // width + 1, strict=False):
            channel.send_message(batch)
    channel.send_message(())


if __name__ == "__main__":
    main()
