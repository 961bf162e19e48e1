"""The Data page: load a table and check the inferred column kinds and roles."""

import streamlit as st

from clusterlab.tables import Role
from clusterlab.ui import shell, state
from clusterlab.ui.data import (
    added_columns,
    column_list,
    columns,
    reading_controls,
    recent_list,
    reshape_controls,
    shape_choice,
    sources,
)
from clusterlab.ui.widgets import heading
from clusterlab.ui.widgets.text import escape_markdown

shell.enter_page()

side, main = st.columns([1, 3.2], gap="medium")
with main.container():
    sources.read_pending_upload()
table, example = state.get_effective_table(), state.get_workspace().example

with side:
    sources.render_source_controls()
    if example is not None:
        st.caption(f"{escape_markdown(example.hint)}\n\n{escape_markdown(example.credit)}")
    reading_controls.render_read_options()
    reshape_controls.render_shape_controls(table)
    added_columns.render_added_column_controls(table)
    recent_list.render_recent_analyses()

with main:
    heading.render_table_heading(
        {"prepare": "Prepare the columns", "cluster": "See the clusters →"}
    )
    shape_choice.render_shape_choice()
    columns.render_notes(table)
    reshape_controls.render_network_link(table)
    if not table.names(Role.CLUSTER):
        st.warning("No column is used to cluster. Set at least one to “Used to cluster”.")
    column_list.render_column_list(table)
    columns.render_preview(table)
