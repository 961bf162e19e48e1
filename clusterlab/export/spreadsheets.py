"""Serialize a DataFrame as CSV or xlsx without turning text into formulas. Omit the index."""

import datetime
import io
import math
import re
import textwrap
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from decimal import Decimal
from functools import cache, partial
from numbers import Real
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from clusterlab.export.bulk_cells import (
    EXACT_NUMBER_LIMIT,
    BulkColumns,
    concatenate_to_bytes,
    extract_bulk_columns,
    get_date_format,
    insert_bulk_columns,
    join_elementwise,
    map_concatenated,
)
from clusterlab.export.text_fitting import expand_wide_characters
from clusterlab.runtime import progress
from clusterlab.runtime.errors import ClusterlabError
from clusterlab.runtime.formatting import format_value
from clusterlab.runtime.threads import map_row_chunks
from clusterlab.tables.cells.strings import to_contiguous, to_string_array

_MAX_SHEET_ROWS, _MAX_SHEET_COLUMNS, _MAX_CELL_LENGTH = 1_048_575, 16_384, 32_767
_MAX_COLUMN_WIDTH, _MAX_WRAPPED_ROWS = 70, 200
_LINE_HEIGHT, _MAX_ROW_HEIGHT = 15, 409
"""In points: one line of the default font, and Excel's limit."""
_DISPLAYED_NUMBER_PATTERN = re.compile(r"-?(?P<integer>[\d,]+)(?P<fraction>\.\d+)?(?P<percent>%?)")
_CELLS_PER_TASK = 500_000
_BULK_CELL_THRESHOLD = 20_000
_FORMULA_PATTERN = r"^[=+\-@\t\r]"
_SIGNED_NUMBER_PATTERN = (
    r"^(?:-+|[+-](?i:inf)|[+-] ?\p{Sc}? ?(?:\d+|[.,]\d+)(?:[.,]\d*|['’\p{Zs}]\d{3})*"
    r"(?:[eE][+-]?\d+)?(?:\p{Zs}?[\pL\p{Sc}%°/²³]{1,8})?) *$"
)
"""Matches a signed number with an optional currency or unit, or dashes for a missing value."""
HIDDEN_COLUMNS_KEY = "hidden_columns"
"""The key in a frame's `attrs` of the indices of the columns to hide in a workbook."""
type SheetContent = pd.DataFrame | Callable[[Any, str], None]
"""A frame, or a function that adds a sheet of a given name to an XlsxWriter workbook."""


class Dialect(NamedTuple):
    separator: str = ","
    decimal: str = "."


class FormattedNumber(float):
    """A float that is written with the `number_format` of its class."""

    number_format = "General"


class Percentage(FormattedNumber):
    number_format = "0%"


class RoundedNumber(FormattedNumber):
    """A float that is displayed with few decimals but stored at full precision."""

    number_format = "0.0##"


def create_formatted_type(number_format: str) -> type[float]:
    if number_format == FormattedNumber.number_format:
        return float
    return type("FormattedNumber", (FormattedNumber,), {"number_format": number_format})


def infer_number_format(text: str) -> str | None:
    """Return the Excel number format that displays `text`, or None if it is not a plain number."""
    if not (match := _DISPLAYED_NUMBER_PATTERN.fullmatch(text)):
        return None
    # Four digits without a separator are a year.
    integer = "0" if match["percent"] or re.fullmatch(r"\d{4}", match["integer"]) else "#,##0"
    return integer + re.sub(r"\d", "0", match["fraction"] or "") + match["percent"]


def compute_row_height(cells: Iterable[tuple[str, int]]) -> int:
    """Return the height in points that shows each (text, column width) of `cells`, wrapped."""
    line_counts = (
        sum(
            len(textwrap.wrap(expand_wide_characters(line), width)) or 1
            for line in text[: 30 * width].splitlines()
        )
        for text, width in cells
    )
    return min(_LINE_HEIGHT * max([1, *line_counts]), _MAX_ROW_HEIGHT)


def serialize_csv(frame: pd.DataFrame, dialect: Dialect | None = None) -> bytes:
    """Serialize `frame` as UTF-8 with a BOM for Excel. Prefix formula-like text with "'"."""
    dialect = dialect or Dialect()

    def serialize_chunk(chunk: slice) -> bytes:
        return _join_csv_rows(_format_csv_columns(frame.iloc[chunk], dialect), dialect.separator)

    headers = _to_string_array(pd.Series(frame.columns, dtype=object), dialect.decimal)
    names = _escape_csv_fields(headers, dialect).to_pylist()
    with progress.track_stage("Writing the table"):
        body = map_row_chunks(
            serialize_chunk, len(frame), max(_CELLS_PER_TASK // frame.shape[1], 1000)
        )
    return b"".join([f"{dialect.separator.join(names)}\r\n".encode("utf-8-sig"), *body])


def _format_csv_columns(frame: pd.DataFrame, dialect: Dialect) -> list[pa.Array]:
    """Return the fields of each column. A categorical column is formatted once per category."""
    columns = [cells for _, cells in frame.items()]
    values = [
        cells.dtype.categories.to_series()
        if isinstance(cells.dtype, pd.CategoricalDtype)
        else cells
        for cells in columns
    ]
    fields = [_to_string_array(cells, dialect.decimal) for cells in values]
    are_numbers_safe = dialect.separator not in f"{dialect.decimal}-+einf"
    unsafe_fields = {
        index: fields[index]
        for index, cells in enumerate(values)
        if not (are_numbers_safe and cells.dtype.kind in "iuf")
    }
    escape = partial(_escape_csv_fields, dialect=dialect)
    for index, escaped in map_concatenated(escape, unsafe_fields).items():
        fields[index] = escaped
    for index, cells in enumerate(columns):
        if isinstance(array := cells.array, pd.Categorical):
            codes = pa.array(array.codes, mask=array.codes < 0)
            fields[index] = fields[index].take(codes).fill_null("")
    return fields


def _escape_csv_fields(text: pa.Array, dialect: Dialect) -> pa.Array:
    is_formula = pc.match_substring_regex(text, _FORMULA_PATTERN)
    if pc.any(is_formula).as_py():
        is_number = pc.match_substring_regex(text.filter(is_formula), _SIGNED_NUMBER_PATTERN)
        is_formula = pc.replace_with_mask(is_formula, is_formula, pc.invert(is_number))
        text = pc.if_else(is_formula, join_elementwise("'", text), text)
    # Also quote semicolons and tabs: some Excel locales split on them, exposing a formula.
    needs_quotes = pc.match_substring_regex(text, rf'[",;\t\r\n\x{ord(dialect.separator):02x}]')
    if dialect.decimal == "," != dialect.separator:
        needs_quotes = pc.and_not(needs_quotes, pc.match_substring_regex(text, r"^-?[\d.]*,\d+$"))
    if pc.any(needs_quotes).as_py():
        text = pc.if_else(
            needs_quotes, join_elementwise('"', pc.replace_substring(text, '"', '""'), '"'), text
        )
    return text


def _to_string_array(cells: pd.Series, decimal: str) -> pa.Array:
    if cells.dtype.kind in "iuf":
        text = pa.array(cells.array, from_pandas=True).cast(pa.large_string()).fill_null("")
        return text if decimal == "." else pc.replace_substring(text, ".", decimal)
    if cells.dtype.kind == "m" or cells.dtype == object:
        cells = pd.Series([_format_cell(cell, decimal) for cell in cells], dtype=object)
    return to_contiguous(to_string_array(cells)).fill_null("")


def _format_cell(value: Any, decimal: str) -> Any:
    """Format a float, Decimal or timedelta `value` as a spreadsheet would; return others as is."""
    if isinstance(value, float | Decimal) and math.isfinite(value):
        return format_value(value).replace(".", decimal)
    if not isinstance(value, datetime.timedelta):
        return value
    minutes, seconds = divmod(round(abs(total_seconds := value.total_seconds()), 6), 60)
    time_text = f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:09.6f}".rstrip("0").rstrip(".")
    return ("-" if total_seconds < 0 else "") + time_text.replace(".", decimal)


def _join_csv_rows(columns: list[pa.Array], separator: str) -> bytes:
    return concatenate_to_bytes(
        join_elementwise(*columns[:-1], join_elementwise(columns[-1], "\r\n"), separator=separator)
    )


def check_sheet_limits(frame: pd.DataFrame) -> str | None:
    """Return an error message if `frame` exceeds Excel's limits, otherwise None."""
    if len(frame) > _MAX_SHEET_ROWS or frame.shape[1] > _MAX_SHEET_COLUMNS:
        return (
            f"The table has {len(frame):,} rows and {frame.shape[1]:,} columns; a workbook holds "
            f"{_MAX_SHEET_ROWS:,} rows and {_MAX_SHEET_COLUMNS:,} columns. Save it as CSV."
        )
    for name, cells in frame.select_dtypes(["str", "string", object]).items():
        if (
            max_length := pc.max(pc.utf8_length(to_string_array(cells))).as_py() or 0
        ) > _MAX_CELL_LENGTH:
            return (
                f"A cell of “{name}” has {max_length:,.0f} characters; a workbook holds "
                f"{_MAX_CELL_LENGTH:,} in one cell. Save the table as CSV."
            )
    return None


def serialize_workbook(sheets: Mapping[str, SheetContent]) -> bytes:
    """Serialize `sheets` as xlsx. Strings are never converted to numbers, links or formulas."""
    import xlsxwriter

    frames = [content for content in sheets.values() if isinstance(content, pd.DataFrame)]
    for frame in frames:
        if message := check_sheet_limits(frame):
            raise ClusterlabError(message)
    is_large = sum(frame.size for frame in frames) > _CELLS_PER_TASK
    output = io.BytesIO()
    options = {"constant_memory" if is_large else "in_memory": True, "use_zip64": is_large}
    bulk_sheets = {
        number: (content.shape, extract_bulk_columns(content))
        for number, content in enumerate(sheets.values(), 1)
        if isinstance(content, pd.DataFrame) and content.size > _BULK_CELL_THRESHOLD
    }
    temp_context = _create_temp_directory() if is_large else nullcontext()
    with progress.track_stage("Writing the workbook"), temp_context as temp_directory:
        with xlsxwriter.Workbook(output, options | {"tmpdir": temp_directory}) as workbook:
            workbook.set_properties({"comments": "Made with clusterlab"})
            for number, (name, content) in enumerate(sheets.items(), 1):
                if isinstance(content, pd.DataFrame):
                    _SheetWriter(workbook, name).write_frame(
                        content, bulk_sheets[number][1] if number in bulk_sheets else {}
                    )
                else:
                    content(workbook, name)
        return (
            insert_bulk_columns(output.getvalue(), bulk_sheets)
            if bulk_sheets
            else output.getvalue()
        )


@contextmanager
def _create_temp_directory() -> Iterator[str]:
    """Yield a temporary directory, because XlsxWriter leaks its temporary files on failure."""
    from xlsxwriter.exceptions import FileCreateError

    try:
        with TemporaryDirectory(prefix="clusterlab-", ignore_cleanup_errors=True) as temp_directory:
            yield temp_directory
    except (OSError, FileCreateError) as error:
        raise ClusterlabError(
            "A workbook this large is put together in the temporary folder, which is full or "
            "cannot be written. Free some space, or save the rows as CSV."
        ) from error


class _SheetWriter:
    def __init__(self, workbook: Any, name: str) -> None:
        self._sheet = workbook.add_worksheet(name)
        self._header_format = workbook.add_format({"bold": True, "bottom": 1})
        self._wrap_format = workbook.add_format({"text_wrap": True, "valign": "top"})
        self._get_format = cache(lambda code: workbook.add_format({"num_format": code}))

    def write_frame(self, frame: pd.DataFrame, skipped: BulkColumns) -> None:
        """Write the header, and the cells of all but the `skipped` columns."""
        self._sheet.freeze_panes(1, 0)
        self._sheet.set_row(0, None, self._header_format)
        hidden_indices = frame.attrs.get(HIDDEN_COLUMNS_KEY, ())
        sample_columns = frame.head(_MAX_WRAPPED_ROWS).to_numpy(object).T
        wrapped_columns = []
        for column, (header, cells) in enumerate(zip(frame.columns, sample_columns, strict=True)):
            max_length = max(
                len(f"{cell:.6g}" if isinstance(cell, float) else str(cell))
                for cell in (header, *cells)
            )
            cell_format = (
                self._wrap_format
                if max_length > _MAX_COLUMN_WIDTH and len(frame) <= _MAX_WRAPPED_ROWS
                else None
            )
            if cell_format is not None and column not in hidden_indices:
                wrapped_columns.append(cells)
            if column in skipped and skipped[column].number_format:
                cell_format = self._get_format(skipped[column].number_format)
            width = min(max(max_length + 2, 9), _MAX_COLUMN_WIDTH)
            options = {"hidden": column in hidden_indices}
            self._sheet.set_column(column, column, width, cell_format, options)
            write_text(self._sheet, 0, column, str(header))
        # Not every spreadsheet program fits the height of a row to its wrapped text.
        for row, texts in enumerate(zip(*wrapped_columns, strict=True), 1):
            height = compute_row_height((str(text), _MAX_COLUMN_WIDTH) for text in texts)
            self._sheet.set_row(row, height)
        columns = [index for index in range(frame.shape[1]) if index not in skipped]
        chunk_size = max(20_000 // max(len(columns), 1), 1)
        for start in range(0, len(frame) if columns else 0, chunk_size):
            progress.report_progress(start / len(frame))
            cells = frame.iloc[start : start + chunk_size, columns].astype(object)
            for row, values in enumerate(cells.to_numpy(na_value=None).tolist(), start + 1):
                for column, value in zip(columns, values, strict=True):
                    self._write_cell(row, column, value)

    def _write_cell(self, row: int, column: int, value: Any) -> None:
        if isinstance(value, float) and math.isfinite(value):
            self._sheet.write_number(row, column, value, self._select_number_format(value))
        elif isinstance(value, bool):
            self._sheet.write_boolean(row, column, value)
        elif (
            isinstance(value, Real | Decimal)
            and -EXACT_NUMBER_LIMIT < float(value) < EXACT_NUMBER_LIMIT
        ):
            self._sheet.write_number(row, column, float(value))
        elif isinstance(value, datetime.date) and _is_excel_date(value):
            has_time = isinstance(value, datetime.datetime) and value.time() != datetime.time()
            self._sheet.write_datetime(
                row, column, value, self._get_format(get_date_format(has_time))
            )
        elif excel_time := _to_excel_time(value):
            self._sheet.write_number(row, column, excel_time[0], self._get_format(excel_time[1]))
        elif value is not None:
            write_text(
                self._sheet, row, column, value.hex() if type(value) is bytes else str(value)
            )

    def _select_number_format(self, value: float) -> Any:
        if not isinstance(value, FormattedNumber) or (
            isinstance(value, RoundedNumber) and abs(value) < 0.1
        ):
            return None
        # In one format with conditions, LibreOffice would drop the sign of a small negative number.
        is_large = isinstance(value, RoundedNumber) and abs(value) >= 100
        return self._get_format("#,##0" if is_large else value.number_format)


def write_text(sheet: Any, row: int, column: int, text: str, cell_format: Any = None) -> None:
    """Write `text` to a cell without interpreting it as a formula, link or markup."""
    if text.startswith("<r>"):  # XlsxWriter would copy it into the file as markup.
        sheet.write_rich_string(
            row, column, text[0], text[1], text[2:], *filter(None, [cell_format])
        )
    elif text:
        sheet.write_string(row, column, text.encode(errors="replace").decode(), cell_format)


def _to_excel_time(value: Any) -> tuple[float, str] | None:
    """Convert a time or duration to (days, format). Return None otherwise, or if negative."""
    if isinstance(value, datetime.time):
        seconds = 3600 * value.hour + 60 * value.minute + value.second + value.microsecond / 1e6
    elif not isinstance(value, datetime.timedelta) or (seconds := value.total_seconds()) < 0:
        return None
    hour_format = "h" if isinstance(value, datetime.time) else "[h]"
    return seconds / 86_400, f"{hour_format}:mm:ss.00" if seconds % 1 else f"{hour_format}:mm:ss"


def _is_excel_date(day: datetime.date) -> bool:
    return day.year > 1900 and getattr(day, "tzinfo", None) is None
