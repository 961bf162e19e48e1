"""Conform new rows to a reshaped table, replaying its steps if they have the original shape."""

import io
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from clusterlab.runtime.errors import ClusterlabError
from clusterlab.runtime.formatting import format_list
from clusterlab.tables.column_steps import ColumnStep, get_column_steps, split_steps
from clusterlab.tables.conforming import conform_table
from clusterlab.tables.formats import load_source
from clusterlab.tables.formats.decoding import get_fallback_encoding
from clusterlab.tables.frames import apply_detected_layout, as_table, infer_table
from clusterlab.tables.indicators import PivotIndicators
from clusterlab.tables.inference.coercion import coerce_to_column
from clusterlab.tables.inference.parsing import Locale
from clusterlab.tables.metadata import Column, Layout, Reading, Role
from clusterlab.tables.percentages import convert_percent_scales, match_percent_scale
from clusterlab.tables.raw import RawTable, read_raw_table
from clusterlab.tables.reshape import Summarise, Transpose, is_reshaped
from clusterlab.tables.sales import AggregateSales, PivotPurchases
from clusterlab.tables.table import Retype, Step, Table


def conform_or_replay(source: Any, reference: Table, columns: Sequence[Column]) -> Table:
    """Call `conform_table`, and convert percentages to the scale of `reference`.

    If `source` lacks columns that the steps of `reference` made, replay those steps on it.
    """
    if reference.steps and hasattr(source, "read"):  # It may have to be read again.
        data, name, _ = load_source(source)
        source = io.BytesIO(data)
        source.name = name
    if not (steps := get_column_steps(reference)):
        return match_percent_scale(_conform_with_fallback(source, reference, columns), reference)
    with suppress(ClusterlabError):
        table = conform_table(source, columns, reference.reading)
        if not any(_can_replay(step, table) for step in steps):
            return match_percent_scale(table, reference)
    return _replay_column_steps(source, reference, columns, steps)


def _can_replay(step: ColumnStep, table: Table) -> bool:
    """Return whether `table` has the inputs of `step`, and lacks one of its results."""
    return all(name in table.frame for name in step.input_names) and not all(
        name in table.frame for name in step.added_names
    )


def _replay_column_steps(
    source: Any, reference: Table, columns: Sequence[Column], steps: Sequence[ColumnStep]
) -> Table:
    """Conform `source` to the columns that no step added, then add the others."""
    required_names = {column.name for column in columns if column.role == Role.CLUSTER}
    for step in reversed(steps):
        if required_names.intersection(step.added_names):
            required_names.update(step.input_names)
    added_names = {name for step in steps for name in step.added_names}
    original_columns = [
        replace(column, role=Role.CLUSTER) if column.name in required_names else column
        for column in columns
        if column.name not in added_names
    ]
    table = _conform_with_fallback(source, reference, original_columns)
    table = match_percent_scale(table, reference)
    for step in steps:
        if _can_replay(step, table):
            table = step.apply(table)
        present_columns = [
            c for c in columns if c.name in step.added_names and c.name in table.frame
        ]
        table = _conform_in_place(table, present_columns)
    return table


def _conform_in_place(table: Table, columns: Sequence[Column]) -> Table:
    """Parse the cells of `columns` in `table` again, with the kinds and levels of `columns`."""
    reading = table.reading or Reading("")
    locale, frame = Locale(reading.decimal or ".", reading.day_first), table.frame.copy(deep=False)
    for column in columns:
        is_parsed = frame[column.name].dtype.kind in "fM" and not column.kind_chosen
        if not (is_parsed and table.column(column.name).kind == column.kind):
            frame[column.name] = coerce_to_column(table.typed[column.name], column, locale).values
    columns_by_name = {column.name: column for column in (*table.columns, *columns)}
    return replace(table, frame=frame, columns=tuple(columns_by_name.values()))


def _conform_with_fallback(source: Any, reference: Table, columns: Sequence[Column]) -> Table:
    if not is_reshaped(reference):
        return conform_table(source, columns, reference.reading)
    try:
        return conform_table(source, columns, reference.reading)
    except ClusterlabError as conform_error:
        try:
            reshaped = _replay_steps(source, reference, columns)
        except ClusterlabError as replay_error:
            raise ClusterlabError(
                f"{conform_error} Nor can they be reshaped as the first table was: {replay_error}"
            ) from replay_error
    return replace(conform_table(reshaped, columns), notes=reshaped.notes, steps=reshaped.steps)


def _adapt_step(step: Step, table: Table) -> Step:
    """Adapt `step` to the new rows `table`, which may lack descriptive columns."""
    if isinstance(step, AggregateSales):
        sums, means = (
            tuple(name for name in names if name in table.frame)
            for names in (step.sums, step.means)
        )
        step = replace(step, sums=sums, means=means)
    if isinstance(step, Summarise | AggregateSales | PivotPurchases):
        return replace(step, keep=tuple(name for name in step.keep or () if name in table.frame))
    if isinstance(step, Transpose) and step.samples:  # New samples have other names.
        return replace(step, columns=None)
    return step.with_latest_periods(table) if isinstance(step, PivotIndicators) else step


def _replay_steps(source: Any, reference: Table, columns: Sequence[Column]) -> Table:
    if isinstance(source, str | os.PathLike | bytes | io.BytesIO):
        reference_reading = reference.reading or Reading("")
        requested = Reading(
            "", decimal=reference_reading.decimal, day_first=reference_reading.day_first
        )
        source = read_raw_table(
            source, requested, get_fallback_encoding(reference_reading.encoding)
        )
    if isinstance(source, RawTable):
        table = apply_detected_layout(infer_table(source))
    else:
        table = as_table(source)
    table = convert_percent_scales(table, dict(reference.source_percent_scales))
    reshaping_steps, later_steps = split_steps(reference.steps)
    for step in reshaping_steps:
        table = _adapt_step(step, table).apply(table)
    for step in later_steps:
        if isinstance(step, Retype) and all(
            name in table.frame for name, _ in (*step.kinds, *step.missing)
        ):
            table = step.apply(table)
    is_pivoted = isinstance(reshaping_steps[-1], PivotIndicators)
    if table.layout == Layout.RECORDS and not is_pivoted:
        return table
    # Add a column for each item, period or feature that is absent from the new rows.
    required_columns = [column for column in columns if column.role == Role.CLUSTER]
    absent_columns = [column for column in required_columns if column.name not in table.frame]
    if table.layout == Layout.SERIES and 2 * len(absent_columns) > len(required_columns):
        raise ClusterlabError(
            f"they lack {format_list(absent_column.name for absent_column in absent_columns)}. "
            "New series must cover at least "
            "half of the same periods."
        )
    if table.layout in (Layout.RECORDS, Layout.COUNTS) and absent_columns == required_columns:
        raise ClusterlabError(f"they lack {format_list(column.name for column in absent_columns)}.")
    frame = table.frame.reindex(
        columns=[*table.frame, *(absent_column.name for absent_column in absent_columns)],
        fill_value=0.0 if table.layout == Layout.COUNTS else np.nan,
    )
    return replace(table, frame=frame, typed=frame, columns=(*table.columns, *absent_columns))
