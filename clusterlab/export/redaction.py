"""Remove from an analysis what a report or a slide deck must not hold.

Those files are made for sending. They are built from a redacted analysis, whose table lacks the
ignored columns and the row names, so that no sentence or plot can include them.
"""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from clusterlab.analysis import Analysis
from clusterlab.analysis.edit_transfer import adopt_table, replace_table
from clusterlab.explanation.naming import is_named_by_exemplars
from clusterlab.geography.matching import is_region_column
from clusterlab.runtime.array_types import FloatArray
from clusterlab.runtime.formatting import format_list
from clusterlab.tables import Retype, Role

if TYPE_CHECKING:
    import plotly.graph_objects as go

_QUOTATION = r"“.*?”(?=[\s,.;:)]|$)"
_QUOTATION_LIST = rf"{_QUOTATION}(?:(?:, | and ){_QUOTATION})*(?: and [\d,]+ more)?"
_QUOTATION_LIST_PATTERN = re.compile(
    rf"(?P<aside> \({_QUOTATION_LIST}\)|: {_QUOTATION_LIST}(?=\.$))|{_QUOTATION_LIST}", re.DOTALL
)
_AXIS_STEPS = 2000
"""The minimum number of distinct coordinates along an axis, which exceeds its pixel count."""


def find_ignored_columns(analysis: Analysis) -> set[str]:
    """Return the ignored columns, except those that the analysis clusters or filters on."""
    filter_columns = {row_filter.column for row_filter in analysis.prepared.config.filters}
    return set(analysis.table.names(Role.IGNORE)) - set(analysis.columns) - filter_columns


def redact_analysis(analysis: Analysis, include_row_names: bool = False) -> Analysis:
    """Drop the ignored columns, the cells quoted in notes and, by default, row names and texts.

    Countries and US states are not personal data, so they stay as row names.
    """
    analysis.verdict  # noqa: B018 (Computed on the original, so that both share it.)
    # Cached, so that the report and the slides share one profile.
    source = analysis.cache.get_or_compute(
        ("redacted", include_row_names), lambda: _redact_table(analysis, include_row_names)
    )
    redacted = adopt_table(analysis, source)
    # The noun may come from the header of the row names.
    redacted = replace(redacted, custom_row_noun=analysis.row_noun, has_quotes=include_row_names)
    if include_row_names or not is_named_by_exemplars(analysis.prepared):
        redacted.cache.get_or_compute("names", lambda: analysis.suggested_names)
    return redacted


def _redact_table(analysis: Analysis, include_row_names: bool) -> Analysis:
    table, ignored_names = analysis.table, find_ignored_columns(analysis)
    columns = tuple(
        replace(column, role=Role.IGNORE)
        if column.role == Role.NAME
        and not (include_row_names or is_region_column(table, column.name))
        else column
        for column in table.columns
        if column.name not in ignored_names
    )
    frame, typed = (cells.drop(columns=list(ignored_names)) for cells in (table.frame, table.typed))
    if not (include_row_names or is_region_column(table, None)):
        frame, typed = frame.reset_index(drop=True), typed.reset_index(drop=True)
    is_public = _build_public_text_test(analysis, ignored_names, include_row_names)
    columns = tuple(
        replace(column, note=_redact_cells([column.note], is_public)[0]) if column.note else column
        for column in columns
    )
    ignored_quotations = {format_list([name])[:-1].removesuffix("…") for name in ignored_names}
    notes = (
        note
        for note in table.notes
        if not any(
            quotation[:60].removesuffix("”") in ignored_quotations
            and not is_public(quotation[1:-1])
            for quotation in re.findall(_QUOTATION, note)
        )
    )
    return replace_table(
        analysis,
        replace(
            table, frame=frame, typed=typed, columns=columns, notes=_redact_cells(notes, is_public)
        ),
        None if include_row_names else _redact_cells(analysis.prepared.receipt, is_public),
    )


def _build_public_text_test(
    analysis: Analysis, ignored_names: set[str], include_row_names: bool
) -> Callable[[str], bool]:
    """Return a predicate for the quoted texts that name a column or a sheet, and not a cell."""
    table, timeline = analysis.table, analysis.prepared.transform.timeline
    names = {column.name for column in table.columns} - ignored_names
    if (
        analysis.prepared.data_kind.is_pairwise and not include_row_names
    ):  # Its columns are named after its rows.
        names -= set(analysis.columns)
    names |= {*(table.reading.sheets if table.reading else ()), "not rated"}
    names |= set(timeline.measures if timeline else ())
    prefixes = {name[:59] for name in names}
    steps_text = repr([step for step in table.steps if not isinstance(step, Retype)])
    return lambda text: (
        text.partition(" × ")[0][:59] in prefixes
        or (repr(text) in steps_text and text not in ignored_names)
    )


def _redact_cells(notes: Iterable[str], is_public: Callable[[str], bool]) -> tuple[str, ...]:
    """Remove each list of quotations from `notes`, unless all its items satisfy `is_public`."""

    def redact_list(match: re.Match[str]) -> str:
        if all(is_public(text[1:-1]) for text in re.findall(_QUOTATION, match[0], re.DOTALL)):
            return match[0]
        return "" if match["aside"] else "“…”"

    return tuple(_QUOTATION_LIST_PATTERN.sub(redact_list, note) for note in notes)


def round_coordinates(coordinates: FloatArray, span: float, is_log: bool = False) -> FloatArray:
    """Round `coordinates` to what can be seen on an axis of length `span`."""
    resolution = coordinates / 100 if is_log else span / _AXIS_STEPS if span > 0 else 1.0
    step = 10.0 ** np.floor(np.log10(resolution))
    return np.round(coordinates / step) * step


def anonymize_points(figure: go.Figure) -> go.Figure:
    """Remove the row numbers of a scatter plot in place, and round it to what can be seen."""
    traces = [trace for trace in figure.data if trace.customdata is not None]
    for axis in "xy" if traces else "":
        values = np.concatenate([trace[axis] for trace in traces]).astype(float)
        span = np.fmax.reduce(values) - np.fmin.reduce(values)
        for trace in traces:
            is_log = figure.layout[f"{axis}axis"].type == "log"
            rounded = round_coordinates(np.asarray(trace[axis], float), span, is_log)
            trace[axis] = rounded.astype(trace[axis].dtype)
    for trace in traces:
        trace.update(customdata=None, text=None, hovertemplate=None, hoverinfo="name")
    return figure
