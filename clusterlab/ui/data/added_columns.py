"""Controls that add columns to the table: from a second file, or computed from two others."""

from functools import partial

import streamlit as st

from clusterlab.runtime.formatting import format_count
from clusterlab.tables import Kind, Role, Table, compute_column, join_tables, read_table
from clusterlab.tables.computed import OPERATIONS
from clusterlab.tables.join import suggest_join_keys
from clusterlab.ui import state
from clusterlab.ui.state import Upload
from clusterlab.ui.widgets import controls
from clusterlab.ui.widgets.text import escape_markdown

_SOURCE_TITLES = {"join": "From a file", "compute": "Computed"}
_OPERATION_TITLES = {
    "ratio": "divided by",
    "product": "times",
    "sum": "plus",
    "difference": "minus",
}
_OPERAND_KINDS = (Kind.MEASURE, Kind.YEAR, Kind.DATE)
_SECOND_TABLE_KEY = "second table"


def render_added_column_controls(table: Table) -> None:
    panel = st.expander("Add columns", key="added_columns_panel", on_change="rerun")
    if not panel.open:
        return
    with panel:
        source = controls.get_view_option("column source", _SOURCE_TITLES, "join")
        controls.render_segmented_control(
            "Where from",
            _SOURCE_TITLES,
            source,
            partial(state.get_view_options().__setitem__, "column source"),
            "column_source",
            label_visibility="collapsed",
        )
        (_render_join_form if source == "join" else _render_computation_form)(table)


def _render_join_form(table: Table) -> None:
    page_data = state.get_workspace().page_data
    if (other := page_data.get(_SECOND_TABLE_KEY)) is None:
        controls.render_uploader(
            "A second table",
            controls.wrap_callback(_read_second_table),
            "It needs one row for each id, and a column of ids that this table has too.",
            key="second_file",
        )
        return
    st.caption(escape_markdown(f"“{other.name}”, {format_count(len(other), 'row')}"))
    on, right_on = state.get_or_compute(
        ("join keys", table, other), partial(suggest_join_keys, table, other)
    )
    names, other_names = list(table.frame), list(other.frame)
    on = st.selectbox("Id in this table", names, names.index(on))
    right_on = st.selectbox("Id in the second table", other_names, other_names.index(right_on))
    with st.container(horizontal=True):
        on_click = controls.wrap_callback(_join_second_table)
        st.button("Add its columns", type="primary", on_click=on_click, args=(on, right_on))
        st.button("Cancel", on_click=page_data.pop, args=(_SECOND_TABLE_KEY, None))


def _read_second_table(upload: Upload) -> None:
    table = read_table(upload.data, name=upload.name, for_join=True, **upload.options)
    state.get_workspace().page_data[_SECOND_TABLE_KEY] = table


def _join_second_table(on: str, right_on: str) -> None:
    page_data = state.get_workspace().page_data
    if (other := page_data.get(_SECOND_TABLE_KEY)) is not None:  # None after a double click.
        state.change_table(join_tables(state.get_effective_table(), other, on, right_on))
        del page_data[_SECOND_TABLE_KEY]


def _render_computation_form(table: Table) -> None:
    names = [column.name for column in table.columns if column.kind in _OPERAND_KINDS]
    if len(names) < 2:
        st.caption("A computed column needs two columns of numbers.")
        return
    # A form sends its fields with the click, so a name that was just typed is not lost.
    with st.form("computed_column", border=False):
        st.selectbox("First column", names, key="computed_left")
        st.selectbox(
            "Operation",
            _OPERATION_TITLES,
            format_func=lambda name: f"{OPERATIONS[name].symbol} {_OPERATION_TITLES[name]}",
            key="computed_operation",
            label_visibility="collapsed",
        )
        st.selectbox("Second column", names, 1, key="computed_right")
        st.text_input("Name", key="computed_name", placeholder="Optional", max_chars=100)
        st.checkbox("Cluster by it, in place of these two", key="computed_clusters")
        on_click = controls.wrap_callback(_add_computed_column)
        st.form_submit_button("Add the column", type="primary", on_click=on_click)


def _add_computed_column() -> None:
    left, operation, right, name, is_clustered = (
        st.session_state[f"computed_{field}"]
        for field in ("left", "operation", "right", "name", "clusters")
    )
    table = compute_column(state.get_effective_table(), left, operation, right, name)
    if is_clustered:
        operands = {left, right}.intersection(table.names(Role.CLUSTER))
        roles = dict.fromkeys(operands, Role.DESCRIBE) | {table.columns[-1].name: Role.CLUSTER}
        table = table.with_roles(roles)
    state.change_table(table)
    st.session_state["computed_name"] = ""
