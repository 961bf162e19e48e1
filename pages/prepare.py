"""The Prepare page: scaling, missing values, and each column's contribution to the distance."""

import streamlit as st

from clusterlab.figures.shares import plot_distance_shares
from clusterlab.runtime.errors import ClusterlabError
from clusterlab.tables import Kind, Role
from clusterlab.ui import shell, state
from clusterlab.ui.cluster import text_controls
from clusterlab.ui.prepare import filter_controls, kind_controls, preprocessing_controls, units
from clusterlab.ui.widgets import charts, heading
from clusterlab.ui.widgets.text import escape_markdown, format_bullet_list

shell.enter_page()

table = state.get_effective_table()
heading.render_table_heading({"data": "Choose the columns", "cluster": "See the clusters →"})
side, main = st.columns([1, 2.6], gap="large")

prepared = None
try:
    prepared = state.get_current_prepared()
    if state.is_fitted() or state.get_workspace().settings.method == "auto":
        prepared = state.get_current_analysis().prepared  # The search may choose another one.
except ClusterlabError as error:
    main.error(escape_markdown(error))

# The other table kinds have fixed preprocessing, with few options.
is_record_table = prepared is None or prepared.data_kind.has_per_column_scaling
unit_conversions = units.find_unit_conversions(table) if is_record_table else {}
with side:
    if is_record_table:
        units.render_unit_controls(unit_conversions)
        preprocessing_controls.render_scaling_and_missing(prepared)
        preprocessing_controls.render_weights(table)
        preprocessing_controls.render_expert_settings()
    if prepared is not None:
        kind_controls.render_series_scaling(prepared)
        kind_controls.render_count_scaling(prepared)
    if any(table.column(name).kind == Kind.TEXT for name in table.names(Role.CLUSTER)):
        if prepared is not None:
            text_controls.render_comparison_selector(prepared)
        text_controls.render_stop_words()
        kind_controls.render_text_controls()
    filter_controls.render_filters(table)
    preprocessing_controls.render_reset_button()

if prepared is not None:
    with main:
        text_controls.render_model_offer(prepared)
        preprocessing_controls.render_automatic_changes(prepared)
        preprocessing_controls.render_advice(prepared)
        if is_record_table:
            contributions = prepared.get_column_contributions()
            bars_column, plot_column = (
                st.columns([1, 1.3]) if unit_conversions else (st.container(), None)
            )
            with bars_column:
                st.markdown("**How much each column counts** when two rows are compared")
                figure = plot_distance_shares(
                    list(contributions.index), contributions["before"], contributions["after"]
                )
                charts.render_chart(
                    figure, "shares", height=min(130 + 48 * len(contributions), 430)
                )
            if plot_column:
                with plot_column:
                    units.render_current_clusters()
        st.markdown(
            f"**What was done**\n\n{format_bullet_list(prepared.receipt) or 'Nothing was changed.'}"
        )
