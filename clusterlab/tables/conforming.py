"""Parse new rows with the column definitions of a reference table, without re-inferring them."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from clusterlab.runtime.errors import ClusterlabError
from clusterlab.runtime.formatting import format_list, format_value
from clusterlab.tables.cells.names import make_unique_names, normalize_text
from clusterlab.tables.cells.numbers import AmbiguousFileError
from clusterlab.tables.formats.decoding import get_fallback_encoding
from clusterlab.tables.frames import apply_file_metadata, build_frame_like, detect_locale, to_frame
from clusterlab.tables.inference.coercion import coerce_to_column, validate_new_values
from clusterlab.tables.inference.kinds import infer_column
from clusterlab.tables.inference.multiple_choice import build_option_cells
from clusterlab.tables.inference.parsing import Locale
from clusterlab.tables.metadata import Column, Reading, Role, collect_column_notes
from clusterlab.tables.raw import RawTable, read_raw_table
from clusterlab.tables.table import Table


def conform_table(source: Any, columns: Sequence[Column], reading: Reading | None = None) -> Table:
    """Parse `source` (file, Table, DataFrame, array or one-row dict) as a table with `columns`.

    Columns with the role CLUSTER are required; the others are optional.
    """
    raw = _add_checkbox_columns(_to_raw_table(source, columns, reading), columns)
    matched_columns = _match_columns(raw, columns)
    matched_names = [column.name for column in matched_columns.values()]
    other_headers = [
        header for index, header in enumerate(raw.typed.columns) if index not in matched_columns
    ]
    other_names = iter(make_unique_names(matched_names + other_headers)[len(matched_names) :])
    names = [
        matched_columns[index].name if index in matched_columns else next(other_names)
        for index in range(len(raw.headers))
    ]
    typed = raw.typed.set_axis(names, axis=1)
    locale = _resolve_locale(raw, reading)
    inferred_columns, output_columns = [], []
    for index, (name, header) in enumerate(zip(names, raw.headers, strict=True)):
        if index in matched_columns:
            matched_columns[index] = apply_file_metadata(
                matched_columns[index], raw, raw.typed.columns[index]
            )
            inferred = coerce_to_column(typed[name], matched_columns[index], locale)
            validate_new_values(typed[name], matched_columns[index], inferred)
            source_name = (
                matched_columns[index].source
                if matched_columns[index].source in matched_names
                else ""
            )
            column = replace(
                matched_columns[index], header=header, note=inferred.note or "", source=source_name
            )
        else:
            inferred = infer_column(
                typed[name], header, replace(locale, decimal=locale.decimal or "."), False
            )
            column = Column(name, header, inferred.kind, Role.IGNORE, "not used in the analysis")
            column = apply_file_metadata(column, raw, raw.typed.columns[index])
        inferred_columns.append(inferred)
        output_columns.append(column)
    frame = build_frame_like(typed, [inferred.values for inferred in inferred_columns])
    notes = (*raw.notes, *filter(None, [locale.note]), *collect_column_notes(output_columns))
    used_reading = raw.reading if raw.reading.format else None
    return Table(frame, typed, tuple(output_columns), notes, raw.name, reading=used_reading)


def _to_raw_table(source: Any, columns: Sequence[Column], reading: Reading | None) -> RawTable:
    if isinstance(source, RawTable):
        return source
    if isinstance(source, Table):
        file_columns = [column for column in source.columns if not column.source]
        typed, headers = (
            source.typed[[candidate.name for candidate in file_columns]],
            [candidate.header for candidate in file_columns],
        )
        return RawTable(
            typed,
            headers,
            source.reading or Reading(""),
            name=source.name,
            declared_missing={column.name: column.declared_missing for column in file_columns},
            hidden_names=frozenset(column.name for column in file_columns if column.is_hidden),
            percent_names=frozenset(
                column.name for column in file_columns if column.has_percent_format
            ),
        )
    if isinstance(source, str | os.PathLike | bytes) or hasattr(source, "read"):
        is_headerless = reading is not None and reading.header_row == 0
        is_unnamed = is_headerless and not any(column.header for column in columns)
        encoding = get_fallback_encoding(reading.encoding if reading else None)
        raw = read_raw_table(source, Reading(""), encoding)
        if is_unnamed and raw.reading.header_row and not _match_by_name(raw, columns):
            return read_raw_table(source, Reading("", header_row=0), encoding)
        return raw
    if isinstance(source, pd.Series) and not pd.api.types.is_integer_dtype(source.index):
        source = source.to_dict()
    if isinstance(source, Mapping) and all(np.ndim(value) == 0 for value in source.values()):
        source = [dict(source)]
    frame, has_names = to_frame(source)
    if not has_names and frame.shape[1] == 1 and len(_get_required_columns(columns)) > 1:
        frame = frame.T
    labels = [format_value(label) for label in frame.columns]
    reading = Reading("", header_row=None if has_names else 0)
    return RawTable(
        frame.set_axis(make_unique_names(labels), axis=1), labels, reading, (), "New rows"
    )


def _add_checkbox_columns(raw: RawTable, columns: Sequence[Column]) -> RawTable:
    """Split the multi-select columns of `raw` into the checkbox columns that `columns` define."""
    if not (checkboxes := [column for column in columns if column.source]):
        return raw
    raw_names = {
        column.name: raw.typed.columns[index]
        for index, column in _match_by_name(raw, columns).items()
    }
    typed, headers = raw.typed.copy(deep=False), list(raw.headers)
    for checkbox in reversed(checkboxes):
        if checkbox.source in raw_names and checkbox.name not in raw_names:
            index = list(typed.columns).index(raw_names[checkbox.source]) + 1
            typed.insert(
                index,
                checkbox.name,
                build_option_cells(typed[raw_names[checkbox.source]], checkbox.option),
            )
            headers.insert(index, checkbox.name)
    return replace(raw, typed=typed, headers=headers)


def _get_required_columns(columns: Sequence[Column]) -> list[Column]:
    return [column for column in columns if column.role == Role.CLUSTER] or list(columns)


def _match_by_name(raw: RawTable, columns: Sequence[Column]) -> dict[int, Column]:
    """Map indices in `raw` to `columns`.

    Match exact names first, since "a" and "A" may both exist.
    """
    matched_columns: dict[int, Column] = {}
    for normalize in (str, normalize_text, lambda name: normalize_text(name.replace("_", " "))):
        unmatched_indices = {
            normalize(name): index
            for index, name in enumerate(raw.typed.columns)
            if index not in matched_columns
        }
        matched_names = {column.name for column in matched_columns.values()}
        for column in columns:
            if column.name not in matched_names and normalize(column.name) in unmatched_indices:
                matched_columns[unmatched_indices.pop(normalize(column.name))] = column
    return matched_columns


def _match_columns(raw: RawTable, columns: Sequence[Column]) -> dict[int, Column]:
    required_columns, width = _get_required_columns(columns), len(raw.headers)
    if raw.reading.header_row == 0:
        for column_list in (columns, required_columns):
            if len(column_list) == width:
                return dict(enumerate(column_list))
    matched_columns = _match_by_name(raw, columns)
    if raw.reading.header_row == 0 and (not matched_columns or width < len(required_columns)):
        raise ClusterlabError(
            f"The new rows have no header and {width:,} columns, but the analysis uses "
            f"{len(required_columns):,}: "
            f"{format_list(candidate.name for candidate in required_columns)}. Add a header, "
            "or give just those."
        )
    matched_names = {column.name for column in matched_columns.values()}
    if missing_names := [
        column.name for column in required_columns if column.name not in matched_names
    ]:
        raise ClusterlabError(
            f"The new rows have no column called {format_list(missing_names, 10)}, "
            "which the analysis uses. "
            f"Add or rename it; their columns are {format_list(raw.typed.columns, 10)}."
        )
    return matched_columns


def _resolve_locale(raw: RawTable, reference: Reading | None) -> Locale:
    """Detect the locale of `raw`.

    The decimal mark of `reference` applies only to the same dialect.
    """
    decimal, day_first = (reference.decimal, reference.day_first) if reference else (None, None)
    separator = raw.reading.separator if raw.reading.format == "text" else None
    # Semicolons usually imply a decimal comma, so a decimal point must be detected again.
    if (
        reference
        and separator
        and (separator != reference.separator or (separator, decimal) == (";", "."))
    ):
        decimal = None
    try:
        detected = detect_locale(raw.typed, raw.reading, decimal)
    except AmbiguousFileError as error:
        raise ClusterlabError(
            f"The new rows can be read in two ways ({'; '.join(error.choices.values())}). Save "
            "them as an Excel file, or with the separator and decimal mark of the known table."
        ) from None
    return Locale(detected.decimal or decimal, day_first, reference is not None, detected.note)
