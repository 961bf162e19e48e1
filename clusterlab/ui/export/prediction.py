"""Assign one typed case, or a file of new rows, to the current clusters."""

import io
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from clusterlab.analysis import Analysis
from clusterlab.analysis.prediction import RowPredictions
from clusterlab.analysis.tracking import LEFT, TrackingResult
from clusterlab.explanation.rows import find_central_rows
from clusterlab.explanation.traits import format_percent
from clusterlab.export import formats, methods_text
from clusterlab.export.outputs import Writers
from clusterlab.export.spreadsheets import check_sheet_limits
from clusterlab.figures.cluster_plot import build_legend
from clusterlab.figures.comparison import plot_movement_diagram
from clusterlab.runtime.formatting import format_list, format_value
from clusterlab.runtime.indices import sample_evenly_spaced_indices
from clusterlab.tables import Kind, Table
from clusterlab.tables.cells.names import make_unique_names
from clusterlab.tables.reshape import is_reshaped
from clusterlab.ui import state
from clusterlab.ui.views.panel import cache_on_analysis
from clusterlab.ui.widgets import charts, controls
from clusterlab.ui.widgets.downloads import render_download_button
from clusterlab.ui.widgets.text import escape_markdown

_INPUT_MODE_TITLES = {"case": "Type one case", "file": "Upload a file"}
_NEW_ROWS_KEY = "new_rows"
_MAX_FORM_FIELDS = 12
_MAX_EDITOR_COLUMNS = 1000
_MAX_PREVIEW_COLUMNS = 30
_MAX_PREVIEW_ROWS = 1000


def render_prediction_panel(analysis: Analysis, diagram_container: DeltaGenerator) -> None:
    """Render the input for new rows. The flow diagram uses the full-width `diagram_container`."""
    has_too_many_columns = (
        len(analysis.columns) > _MAX_EDITOR_COLUMNS and not analysis.prepared.data_kind.is_sparse
    )
    input_mode = (
        "file"
        if has_too_many_columns
        else controls.render_view_buttons("New rows", _INPUT_MODE_TITLES, "placing")
    )
    if input_mode == "file":
        _predict_from_file(analysis, diagram_container)
    else:
        _predict_from_form(analysis)


def _predict_from_form(analysis: Analysis) -> None:
    table, names = analysis.table, analysis.columns
    default_case = cache_on_analysis(analysis, "typical case", partial(_get_default_case, analysis))
    entered_values = state.get_view_options().setdefault("case", {})
    case = {name: entered_values.get(name, default_case[name]) for name in names}
    if len(names) > _MAX_FORM_FIELDS:
        _render_case_editor(table, case, entered_values)
    else:
        tiles = st.container(key="tiles_fields")
        for name in names:
            # A text needs the whole width.
            with st.container() if table.column(name).kind == Kind.TEXT else tiles:
                _render_field(table, name, case[name], partial(entered_values.__setitem__, name))
    if case == default_case and any(case.values()):
        st.caption("These are the values of a typical row. Type your case over them.")
    if all(value in (None, "") for value in case.values()):
        st.caption("Fill in what you know of the new case.")
    else:
        _render_prediction(analysis, analysis.predict_rows(case, neighbor_count=5))


def _get_default_case(analysis: Analysis) -> dict[str, Any]:
    """Return a central row of the largest cluster, or all None for ratings."""
    if analysis.prepared.data_kind.is_sparse:
        return dict.fromkeys(analysis.columns)
    members = analysis.partition.get_members(min(analysis.k, 1))
    central_rows = find_central_rows(
        analysis.partition.space, members[sample_evenly_spaced_indices(len(members), 200)]
    )
    row = analysis.table.frame.iloc[analysis.prepared.rows[central_rows[0]]][analysis.columns]
    return {name: _to_input_value(value) for name, value in row.items()}


def _to_input_value(value: Any) -> float | str | None:
    if pd.isna(value):
        return None
    return float(value) if isinstance(value, float) else format_value(value)


def _render_field(table: Table, name: str, value: Any, callback: controls.ChangeCallback) -> None:
    label, key, column = escape_markdown(name), f"case_{name}", table.column(name)
    if column.levels:
        levels = {level: level for level in column.levels}
        controls.render_selectbox(
            label, levels, value, callback, key, index=None, placeholder="Not known"
        )
    elif table.frame[name].dtype.kind == "f":
        std = float(np.nan_to_num(table.frame[name].iloc[:1000].std())) or 2.0
        step = 10.0 ** np.floor(np.log10(std / 2))
        kwargs = {"step": float(step), "format": "%.10g", "placeholder": "Not known"}
        controls.render_number_input(label, value, callback, key, **kwargs)
    else:
        placeholder = "2024-12-31" if column.kind == Kind.DATE else None
        controls.render_text_input(label, value or "", callback, key, placeholder=placeholder)


def _render_case_editor(table: Table, case: dict[str, Any], entered_values: dict[str, Any]) -> None:
    """Store edits in `entered_values`, since Streamlit discards them on a page change."""
    names, key = list(case), f"long_case_{hash((id(entered_values), *case))}"

    def store_edits() -> None:
        for row, cells in st.session_state[key]["edited_rows"].items():
            text = cells.get("Value") or None
            # In this editor the decimal mark is always a point, regardless of the source file.
            number = pd.to_numeric(pd.Series([text]), errors="coerce")[0]
            is_number = table.frame[names[row]].dtype.kind == "f" and pd.notna(number)
            entered_values[names[row]] = float(number) if is_number else text

    values = [None if value is None else format_value(value) for value in case.values()]
    cells = pd.DataFrame({"Column": names, "Value": pd.array(values, "str")})
    kwargs: dict[str, Any] = {"hide_index": True, "disabled": ["Column"], "placeholder": ""}
    st.data_editor(cells, height=215, key=key, on_change=store_edits, **kwargs)


def _render_prediction(analysis: Analysis, prediction: RowPredictions) -> None:
    result_row = prediction.frame.iloc[0]
    cluster_number = int(result_row["cluster"])
    if cluster_number:
        marker = f':color[●]{{foreground="{build_legend(analysis).get_color(cluster_number)}"}}'
        line = (
            f"{marker} **Cluster {cluster_number}: {escape_markdown(result_row['cluster name'])}**"
        )
        if (
            result_row["fits"]
            and (membership := result_row.get(f"membership {cluster_number}")) is not None
        ):
            line += f", with a membership of {escape_markdown(format_percent(membership))}"
    if cluster_number and result_row["fits"]:
        st.success(line)
    else:
        nearest_text = f" The nearest is {line}." if cluster_number else ""
        st.warning(f"This case is like none of the clusters.{nearest_text}")
    if prediction.notes:
        st.caption(escape_markdown(" ".join(prediction.notes)))
    if len(rows := prediction.nearest_rows[0][prediction.nearest_rows[0] >= 0]):
        clusters = analysis.clusters.to_numpy()[rows]
        leading_columns = {
            "Nearest known rows": analysis.table.get_row_names(rows),
            "cluster": clusters,
        }
        _render_rows(
            pd.DataFrame(leading_columns),
            analysis.table.typed[analysis.columns[:_MAX_PREVIEW_COLUMNS]].iloc[rows],
        )


def _predict_from_file(analysis: Analysis, diagram_container: DeltaGenerator) -> None:
    views = state.get_view_options()
    help_text = "A table in any format that the Data page reads."
    controls.render_uploader("New rows", partial(views.__setitem__, _NEW_ROWS_KEY), help_text)
    if (upload := views.get(_NEW_ROWS_KEY)) is None:
        requirement_text = f"It needs the columns {format_list(analysis.columns, 8)}, in any order"
        log_text = ", or can be a new log like the first" if is_reshaped(analysis.table) else ""
        st.caption(escape_markdown(f"{requirement_text}{log_text}. The clusters stay as they are."))
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f"**{escape_markdown(upload.name)}**")
        remove_upload = partial(views.pop, _NEW_ROWS_KEY, None)
        st.button("Remove", "remove_new_rows", on_click=remove_upload, size="small")
    complete_key = f"complete {upload.name}"
    is_complete = views.get(complete_key)
    update = state.get_or_compute(
        ("placed", analysis, upload.name, upload.data, is_complete),
        lambda: analysis.track(_open_upload(upload), complete=is_complete),
    )
    prediction = update.predictions
    show_message = (
        st.success if prediction.frame["fits"].all() and not update.warning else st.warning
    )
    show_message(
        escape_markdown(
            f"{methods_text.format_prediction_headline(prediction)} {update.warning}".strip()
        )
    )
    if prediction.notes:
        st.caption(escape_markdown(" ".join(prediction.notes)))
    _render_rows(prediction.frame.head(_MAX_PREVIEW_ROWS), prediction.table.typed, height=240)
    with st.container(horizontal=True, vertical_alignment="center"):
        _render_downloads(
            "Placed rows", formats.PREDICTION_WRITERS, update, "_clusters", prediction.table.typed
        )
        if len(prediction.table) > _MAX_PREVIEW_ROWS:
            st.caption(f"Showing the first {_MAX_PREVIEW_ROWS:,}.")
    if (movement := update.transitions) is None:
        return
    with diagram_container:
        st.subheader("Who moved", anchor=False)
        st.markdown(escape_markdown(movement.headline))
        if movement.unlisted_count or (movement.changes == LEFT).any():
            controls.render_toggle(
                "This file lists everyone, so whoever it lacks has left",
                not movement.unlisted_count,
                partial(views.__setitem__, complete_key),
                "complete",
            )
        charts.render_chart(plot_movement_diagram(movement, analysis.colors), "who_moved")
        with st.container(horizontal=True):
            _render_downloads("Moves", formats.MOVEMENT_WRITERS, update, "_moves", movement.frame)


def _open_upload(upload: state.Upload) -> io.BytesIO:
    """Return `upload` as a named file, which `Analysis.track` reads as it read the table."""
    file = io.BytesIO(upload.data)
    file.name = upload.name
    return file


def _render_downloads(
    title: str, writers: Writers, update: TrackingResult, stem: str, cells: pd.DataFrame
) -> None:
    for extension, label in (".xlsx", f"{title} for Excel"), (".csv", f"{title} as CSV"):
        if extension == ".csv" or not check_sheet_limits(cells):
            build_file = partial(writers[extension], update)
            render_download_button(
                label, build_file, update.predictions.table.name, stem + extension
            )


def _render_rows(leading_columns: pd.DataFrame, cells: pd.DataFrame, **kwargs: Any) -> None:
    preview = cells.iloc[:, :_MAX_PREVIEW_COLUMNS].head(len(leading_columns))
    parts = (
        leading_columns,
        preview.astype(dict.fromkeys(preview.select_dtypes(exclude=float), "str")),
    )
    frame = pd.concat([part.reset_index(drop=True) for part in parts], axis=1)
    frame.columns = make_unique_names(list(frame.columns))
    st.dataframe(frame, hide_index=True, placeholder="", **kwargs)
