"""Read a file of any supported format into a table of unparsed cells."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from types import NoneType

import numpy as np
import pandas as pd
import pyarrow as pa

from clusterlab.runtime import limits
from clusterlab.runtime.errors import ClusterlabError
from clusterlab.runtime.formatting import format_count, format_list
from clusterlab.tables.assembly import build_frame
from clusterlab.tables.cells.names import make_unique_names
from clusterlab.tables.cells.strings import StringArray, format_cells, take_rows
from clusterlab.tables.formats import Source, delimited, load_source
from clusterlab.tables.formats.archives import decompress_file
from clusterlab.tables.formats.arff import is_arff, read_arff
from clusterlab.tables.formats.decoding import decode_sample_line, decode_text, format_encoding_note
from clusterlab.tables.formats.hidden_cells import HiddenCells, find_hidden_cells
from clusterlab.tables.formats.html_tables import is_html, read_html
from clusterlab.tables.formats.json_records import is_json, read_json
from clusterlab.tables.formats.parquet import read_parquet
from clusterlab.tables.formats.percent_formats import find_percent_columns
from clusterlab.tables.formats.sniffing import UNSUPPORTED_ARCHIVE_MESSAGE, detect_format
from clusterlab.tables.formats.spacing import find_embedded_separator
from clusterlab.tables.formats.spss import read_spss, read_weight_variable
from clusterlab.tables.formats.stata import read_stata
from clusterlab.tables.formats.workbooks import (
    Sheet,
    find_uncached_formula_columns,
    read_sheet,
    read_sheet_names,
    validate_sheet_name,
)
from clusterlab.tables.metadata import Reading
from clusterlab.tables.region_detection.region import Region
from clusterlab.tables.region_detection.sheet_selection import select_best_sheet
from clusterlab.tables.region_detection.side_by_side import select_table

_STRING_DTYPE = pd.StringDtype("pyarrow", na_value=np.nan)
_FRAME_READERS = {"parquet": read_parquet, "spss": read_spss, "stata": read_stata}
_ROWS_PER_CHUNK = 1000
_ROW_NAMES_NOTE = "The header is one cell short, so the first column was taken to name the rows."


@dataclass(frozen=True)
class RawTable:
    """A table extracted from a file, before type inference."""

    typed: pd.DataFrame
    headers: list[str]
    reading: Reading
    notes: tuple[str, ...] = ()
    name: str = "Pasted cells"
    weight: str | None = None
    """The name of the survey weight column that the file declares."""
    labels: Sequence[str] = ()
    """The wording of each column's question, if the file gives it."""
    declared_missing: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """By column name, the cells that the file declares to be missing answers."""
    hidden_names: frozenset[str] = frozenset()
    """The names of the columns that are hidden in the workbook."""
    percent_names: frozenset[str] = frozenset()
    """The names of the columns that have a percent format in the workbook."""


def read_raw_table(source: Source, requested: Reading, code_page: str) -> RawTable:
    """Read `source`. Non-Unicode text is decoded with `code_page`, unless `requested` has an
    encoding.
    """
    data, name, is_text = load_source(source)
    data, file_format = _decompress_if_archive(data)
    requested = replace(
        requested, format=file_format, encoding="utf-8" if is_text else requested.encoding
    )
    if file_format == "workbook":
        raw = _read_workbook(data, replace(requested, encoding=None))
    elif file_format != "text":
        raw = _convert_frame(
            _FRAME_READERS[file_format](data),
            Reading(file_format, decimal=requested.decimal, day_first=requested.day_first),
        )
        raw = replace(raw, weight=read_weight_variable(data) if file_format == "spss" else None)
    else:
        text, encoding = decode_text(data, requested.encoding, code_page)
        requested = replace(
            requested, encoding=encoding, sample_line=decode_sample_line(data, encoding)
        )
        del data  # Free the bytes, to lower peak memory.
        split = _read_markup(text, requested) or delimited.split_text(text, requested.separator)
        del text
        raw = split if isinstance(split, RawTable) else _convert_delimited(split, requested)
        if requested.sample_line:
            raw = replace(
                raw, notes=(format_encoding_note(requested.sample_line, encoding), *raw.notes)
            )
    limits.check_table_size(*raw.typed.shape)
    return replace(raw, name=name or raw.name)


def outline(source: Source) -> Reading:
    """Return the format and sheet names of `source`, as far as readable, even if its table is
    invalid.
    """
    reading = Reading("text")
    with suppress(ClusterlabError):
        data, file_format = _decompress_if_archive(load_source(source)[0])
        reading = Reading(file_format)
        if file_format == "workbook":
            reading = Reading(file_format, read_sheet_names(data))
        elif file_format == "text" and is_html(data):
            reading = Reading("html", tuple(read_html(data)))
    return reading


def _decompress_if_archive(data: bytes) -> tuple[bytes, str]:
    """Return `data`, decompressed if it is an archive, and its format."""
    if (file_format := detect_format(data)) == "archive":
        file_format = detect_format(data := load_source(decompress_file(data))[0])
    if file_format == "archive":
        raise ClusterlabError(UNSUPPORTED_ARCHIVE_MESSAGE)
    return data, file_format


def _read_markup(text: bytes, requested: Reading) -> RawTable | None:
    """Read `text` as HTML, JSON or ARFF; return None for delimited text."""
    if is_html(text):
        tables = read_html(text)
        validate_sheet_name(requested.sheet, tables)
        previews = {
            name: (len(cells), len(cells.T), cells[:60, :40]) for name, cells in tables.items()
        }
        name = requested.sheet or select_best_sheet(previews)
        return _convert_sheet(
            Sheet(tuple(tables), name, tables[name]),
            replace(requested, format="html"),
            HiddenCells(),
        )
    requested = replace(
        requested, sheet=None, header_row=None, separator=None, block=None, keep_rows=None
    )
    if is_json(text):
        return _convert_frame(read_json(text), replace(requested, format="json"))
    return (
        _convert_frame(read_arff(text), replace(requested, format="arff"))
        if is_arff(text)
        else None
    )


def _convert_frame(frame: pd.DataFrame, reading: Reading) -> RawTable:
    if frame.empty:
        raise ClusterlabError("The table is empty. It needs at least one row and one column.")
    headers, attributes = format_cells(frame.columns).to_pylist(), frame.attrs
    frame.attrs, names = {}, make_unique_names(headers)
    return RawTable(
        frame.set_axis(names, axis=1),
        headers,
        reading,
        weight=names[attributes["weight_index"]] if "weight_index" in attributes else None,
        labels=attributes.get("labels", ()),
        declared_missing=dict(zip(names, attributes.get("declared_missing", ()), strict=False)),
    )


def _read_workbook(data: bytes, requested: Reading) -> RawTable:
    sheet = read_sheet(data, requested.sheet, select_best_sheet)
    hidden = find_hidden_cells(data, sheet.name)
    return _convert_sheet(
        sheet,
        requested,
        hidden,
        find_uncached_formula_columns(data),
        find_percent_columns(data, sheet.name),
    )


def _convert_sheet(
    sheet: Sheet,
    requested: Reading,
    hidden: HiddenCells,
    formula_columns: Collection[int] = (),
    percent_columns: Collection[int] = (),
) -> RawTable:
    """Extract the table from `sheet`. `formula_columns` may hold formulas with no cached value."""
    reading = replace(requested, sheets=sheet.names, sheet=sheet.name, separator=None)
    grid, notes = [_stringify_column(column) for column in sheet.cells.T], []
    if len(sheet.names) > 1:
        notes.append(
            f"Read the sheet “{sheet.name}”, one of {format_count(len(sheet.names), 'sheet')}."
        )
    if resplit := _split_single_column(grid):
        raw = _convert_split_text(resplit, reading)
        return replace(raw, notes=(*notes, *raw.notes))
    region, reading = select_table(grid, reading)
    columns = [
        pd.Series(sheet.cells[region.rows, index]).infer_objects().array for index in region.columns
    ]
    typed = build_frame(columns, make_unique_names(region.headers), pd.RangeIndex(len(region.rows)))
    if sheet.merged_count:
        notes.append(
            f"Repeated {format_count(sheet.merged_count, 'merged cell')} down the rows covered."
        )
    named_indices = zip(typed.columns, region.columns, strict=True)
    if uncached_names := [
        name for name, index in named_indices if index in formula_columns and typed[name].hasnans
    ]:
        notes.append(
            f"The formulas in {format_list(uncached_names)} have no saved values. To get them, "
            "open the "
            "workbook in Excel or LibreOffice and save it again."
        )
    if not hidden.is_known:
        notes.append("Could not tell whether any rows or columns are hidden, so all were read.")
    hidden_names = typed.columns[_is_in_spans(region.columns, hidden.columns)].tolist()
    notes += _format_hidden_notes(hidden_names, int(_is_in_spans(region.rows, hidden.rows).sum()))
    return RawTable(
        typed,
        region.headers,
        reading,
        (*notes, *region.notes),
        hidden_names=frozenset(hidden_names),
        percent_names=frozenset(typed.columns[np.isin(region.columns, list(percent_columns))]),
    )


def _is_in_spans(indices: Sequence[int] | np.ndarray, spans: Sequence[range]) -> np.ndarray:
    mask = np.zeros(np.max(indices) + 1, bool)
    for span in spans:
        mask[span.start : span.stop] = True
    return mask[indices]


def _format_hidden_notes(column_names: Sequence[str], row_count: int) -> list[str]:
    notes = []
    if column_names:
        notes.append(
            f"Ignored {format_count(len(column_names), 'hidden column')}: "
            f"{format_list(column_names, 10)}."
        )
    if row_count:
        notes.append(f"Read {format_count(row_count, 'hidden row')} along with the visible ones.")
    return notes


def _stringify_column(cells: np.ndarray) -> pa.Array:
    """Convert `cells` to strings. All-float chunks after the first use a vectorized cast."""
    chunks = np.split(cells, range(_ROWS_PER_CHUNK, len(cells), _ROWS_PER_CHUNK))
    return pa.concat_arrays(
        pa.array(chunk, pa.float64()).cast(pa.large_string())
        if index and set(map(type, chunk)) <= {float, NoneType}
        else format_cells(chunk)
        for index, chunk in enumerate(chunks)
    )


def _convert_delimited(split: delimited.SplitText, requested: Reading) -> RawTable:
    resplit = _split_single_column(split.grid) if requested.separator != "" else None
    return _convert_split_text(resplit or split, replace(requested, sheet=None))


def _split_single_column(grid: Sequence[StringArray]) -> delimited.SplitText | None:
    separator = find_embedded_separator(grid)
    if separator is None:
        return None
    return delimited.split_text("\n".join(grid[0].fill_null("").to_pylist()).encode(), separator)


def _convert_split_text(split: delimited.SplitText, requested: Reading) -> RawTable:
    grid = _align_row_names_header(split)
    region, reading = select_table(grid, replace(requested, separator=split.separator))
    columns = [take_rows(grid[index], region.rows) for index in region.columns]
    arrays = [pd.arrays.ArrowStringArray(cells, dtype=_STRING_DTYPE) for cells in columns]
    typed = build_frame(arrays, make_unique_names(region.headers), pd.RangeIndex(len(region.rows)))
    shift_notes = () if grid is split.grid else (_ROW_NAMES_NOTE,)
    return RawTable(
        typed,
        region.headers,
        reading,
        region.notes + (shift_notes or _check_ragged_rows(split, region)),
    )


def _align_row_names_header(split: delimited.SplitText) -> list[pa.ChunkedArray]:
    """Shift the header right by one cell if it omits the row-name column, as R writes it."""
    grid = split.grid
    if split.widths != {0: split.usual_width - 1} or len(grid) < 3 or len(grid[0]) < 2:
        return grid
    if len(grid[0].unique()) < len(grid[0]) or grid[-1].null_count > len(grid[0]) / 2:
        return grid
    headers = [pa.nulls(1, pa.large_string()), *(cells[:1].combine_chunks() for cells in grid[:-1])]
    return [
        pa.chunked_array([header, *column[1:].chunks])
        for header, column in zip(headers, grid, strict=True)
    ]


def _check_ragged_rows(split: delimited.SplitText, region: Region) -> tuple[str, ...]:
    """Return a note on short rows, which are padded.

    Raise for long rows, which cannot be aligned.
    """
    ragged_rows = np.sort(np.fromiter(split.widths, int))
    ragged_data_rows = ragged_rows[np.isin(ragged_rows, region.rows, assume_unique=True)].tolist()
    width = max(split.usual_width, split.widths.get(region.header_row - 1, 0))
    for row in ragged_data_rows:
        extra_cells = [cells[row].as_py() or "" for cells in split.grid[width : split.widths[row]]]
        if "".join(extra_cells).strip() and (
            region.header_row or 10 * len(ragged_data_rows) < len(region.rows)
        ):
            raise ClusterlabError(
                f"Row {row + 1:,} has {split.widths[row]} cells where the others have {width}, so "
                f"its values may be in the wrong columns (it ends in “{extra_cells[-1][:40]}”). "
                "Put quotation marks round any value that contains the separator, or remove the "
                "extra cell."
            )
    short_rows = [row for row in ragged_data_rows if split.widths[row] < split.usual_width]
    if not short_rows:
        return ()
    return (
        f"{format_count(len(short_rows), 'row')} had too few cells, "
        f"the first on row {short_rows[0] + 1:,}; "
        "the last columns were left as gaps.",
    )
