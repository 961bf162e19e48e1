"""Build a Table from raw cells by inferring column kinds, roles and the layout."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from clusterlab.runtime import limits, progress
from clusterlab.runtime.errors import ClusterlabError
from clusterlab.runtime.formatting import format_value
from clusterlab.runtime.threads import map_parallel
from clusterlab.tables.assembly import build_frame, pad_ragged_rows
from clusterlab.tables.cells.names import make_unique_names
from clusterlab.tables.cells.numbers import detect_decimal_mark
from clusterlab.tables.cells.strings import to_string_array
from clusterlab.tables.inference.context import refine_with_context
from clusterlab.tables.inference.conventions import detect_shared_conventions, is_affected
from clusterlab.tables.inference.derived import format_derived_note
from clusterlab.tables.inference.kinds import (
    InferredColumn,
    infer_column,
    infer_measure_or_constant,
)
from clusterlab.tables.inference.layouts import LAYOUT_NOTES, detect_layout
from clusterlab.tables.inference.missing_codes import mask_missing_codes
from clusterlab.tables.inference.multiple_choice import split_multi_select_columns
from clusterlab.tables.inference.parsing import Locale
from clusterlab.tables.inference.roles import assign_default_roles
from clusterlab.tables.metadata import Column, Layout, Reading, Role, collect_column_notes
from clusterlab.tables.raw import RawTable
from clusterlab.tables.suggestions import annotate_suggestions
from clusterlab.tables.table import Table

_CELLS_PER_TASK = 200_000
_MIN_PARALLEL_ROWS = 2000
"""With fewer rows, GIL contention outweighs the gain from threads."""


def as_table(data: Any) -> Table:
    """Convert a Table, DataFrame, Series, array or list of rows to a Table, without mutating
    `data`.
    """
    if isinstance(data, Table):
        return data
    frame, has_names = to_frame(data)
    headers = [format_value(label) for label in frame.columns]
    typed = frame.set_axis(make_unique_names(headers), axis=1)
    raw = RawTable(typed, headers, Reading(""), name="Table")
    if has_names or any(dtype.kind not in "iufb" for dtype in typed.dtypes):
        return annotate_suggestions(apply_detected_layout(infer_table(raw)))
    values = typed.astype(np.float64)
    inferred = [infer_measure_or_constant(column) for column in values.to_numpy().T]
    return apply_detected_layout(_build_table(raw, values, _build_columns(raw, inferred)))


def apply_detected_layout(table: Table) -> Table:
    layout = detect_layout(table.columns, table.frame, table.typed)
    if layout == Layout.RECORDS:
        return table
    table = table.with_layout(layout)
    return replace(table, notes=(*table.notes, LAYOUT_NOTES[layout]))


def to_frame(data: Any) -> tuple[pd.DataFrame, bool]:
    """Convert in-memory `data` to a DataFrame; also return whether it had column names."""
    if hasattr(data, "toarray"):
        limits.check_table_size(*data.shape)
        data = data.toarray()
    try:
        if isinstance(data, np.ndarray | pd.DataFrame) and data.ndim == 2:
            limits.check_table_size(*data.shape)
        frame = pd.DataFrame(
            data.to_pandas() if hasattr(data, "to_pandas") else pad_ragged_rows(data)
        )
    except ClusterlabError:
        raise
    except (TypeError, ValueError) as error:
        raise ClusterlabError(
            f"This {type(data).__name__} is not a table of rows and columns. Pass a DataFrame, an "
            "array of one or two dimensions or a list of rows, or open a file with read_table."
        ) from error
    if frame.empty:
        raise ClusterlabError("The table is empty. It needs at least one row and one column.")
    limits.check_table_size(*frame.shape)
    return frame, isinstance(data, pd.DataFrame) or not isinstance(frame.columns, pd.RangeIndex)


def detect_locale(
    typed: pd.DataFrame, reading: Reading, default_decimal: str | None = None
) -> Locale:
    locale = Locale(reading.decimal, reading.day_first, detect_missing_codes=bool(reading.format))
    if reading.decimal:
        return locale
    texts = [
        (
            str(name),
            to_string_array(
                cells[[isinstance(cell, str) for cell in cells]] if is_mixed else cells
            ),
        )
        for name, cells in typed.iloc[:, :200].items()
        if (is_mixed := cells.dtype == object) or isinstance(cells.dtype, pd.StringDtype)
    ]
    # Numbers stored as text nearly always follow the convention of programs, like a CSV file.
    separator = reading.separator if reading.format == "text" else ","
    decimal, note = detect_decimal_mark(texts, separator, default_decimal)
    return replace(locale, decimal=decimal, note=note)


def infer_table(raw: RawTable) -> Table:
    """Infer the kind and default role of every column of `raw`."""
    locale = detect_locale(raw.typed, raw.reading)
    cells = [
        mask_missing_codes(column, raw.declared_missing.get(str(name), ()))
        for name, column in raw.typed.items()
    ]
    inferred = refine_with_context(_infer_columns(cells, raw.headers, locale), cells, raw.headers)
    frame = build_frame_like(raw.typed, [result.values for result in inferred])
    columns, frame, typed = split_multi_select_columns(
        _build_columns(raw, inferred), frame, raw.typed
    )
    day_first_flags = [result.day_first for result in inferred if result.day_first is not None]
    day_first = (
        next(iter(day_first_flags), None)
        if raw.reading.day_first is None
        else raw.reading.day_first
    )
    reading = replace(raw.reading, decimal=locale.decimal or ".", day_first=day_first)
    notes = (*raw.notes, locale.note) if locale.note and reading.format else raw.notes
    return _build_table(replace(raw, typed=typed, reading=reading, notes=notes), frame, columns)


def _infer_columns(
    cells: Sequence[pd.Series], headers: Sequence[str], locale: Locale
) -> list[InferredColumn]:
    """Infer each column alone, then again where the other columns resolve an ambiguity."""
    batch_size = max(_CELLS_PER_TASK // len(cells[0]), 1)

    def infer_column_at(index: int, column_locale: Locale) -> InferredColumn:
        is_first = index == 0 and len(cells) > 1
        return infer_column(cells[index], headers[index], column_locale, is_first)

    def infer_batch(start: int) -> list[InferredColumn]:
        indices = range(start, min(start + batch_size, len(cells)))
        return [infer_column_at(index, locale) for index in indices]

    starts = range(0, len(cells), batch_size)
    if len(cells[0]) >= _MIN_PARALLEL_ROWS:
        batches = map_parallel(infer_batch, starts)
    else:
        batches = []
        for start in starts:
            progress.report_progress(start / len(cells))
            batches.append(infer_batch(start))
    inferred = [result for batch in batches for result in batch]
    shared = detect_shared_conventions(inferred, cells, locale)
    return [
        infer_column_at(index, shared) if is_affected(column, cells[index], shared) else column
        for index, column in enumerate(inferred)
    ]


def apply_file_metadata(column: Column, raw: RawTable, raw_name: str) -> Column:
    """Return `column` with the missing codes, visibility and format that `raw` gives `raw_name`."""
    codes, is_hidden = raw.declared_missing.get(raw_name, ()), raw_name in raw.hidden_names
    has_percent_format = raw_name in raw.percent_names
    if not codes and (is_hidden, has_percent_format) == (
        column.is_hidden,
        column.has_percent_format,
    ):
        return column
    missing = tuple(dict.fromkeys((*codes, *column.missing)))
    return replace(
        column,
        missing=missing,
        declared_missing=codes,
        is_hidden=is_hidden,
        has_percent_format=has_percent_format,
    )


def build_frame_like(template: pd.DataFrame, arrays: Sequence[Any]) -> pd.DataFrame:
    return build_frame(arrays, template.columns, template.index)


def _build_columns(raw: RawTable, inferred: Sequence[InferredColumn]) -> list[Column]:
    columns = list(
        map(InferredColumn.to_column, inferred, raw.typed.columns, raw.headers, strict=False)
    )
    columns = [apply_file_metadata(column, raw, column.name) for column in columns]
    # Drop labels that are not unique.
    label_counts = Counter(raw.labels)
    for index, label in enumerate(raw.labels):
        columns[index] = replace(columns[index], label=label if label_counts[label] == 1 else "")
    return [
        replace(column, role=Role.WEIGHT, reason="the file's weights")
        if column.name == raw.weight
        else column
        for column in columns
    ]


def _build_table(raw: RawTable, frame: pd.DataFrame, columns: Sequence[Column]) -> Table:
    notes = raw.notes + collect_column_notes(columns)
    reading = raw.reading if raw.reading.format else None
    columns = assign_default_roles(columns, frame)
    notes += tuple(filter(None, [format_derived_note(columns)]))
    return Table(frame, raw.typed, columns, notes, raw.name, reading=reading)
