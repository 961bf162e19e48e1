"""The Cluster page: select a method and its settings, and view the clusters."""

import streamlit as st

from clusterlab.methods import METHODS
from clusterlab.runtime.errors import ClusterlabError
from clusterlab.ui import shell, side_panel, state
from clusterlab.ui.cluster import (
    column_families,
    k_preview,
    method_controls,
    result_header,
    text_controls,
)
from clusterlab.ui.data import shape_choice
from clusterlab.ui.views import scatter
from clusterlab.ui.widgets import heading
from clusterlab.ui.widgets.text import escape_markdown

shell.enter_page()

example = state.get_workspace().example
data_link_label = "Use your own data" if example else "Change the data"
heading.render_table_heading(
    {"data": data_link_label, "understand": "Describe and name the clusters →"}
)
shape_choice.render_shape_choice()
prepared = state.get_current_prepared()
text_controls.render_model_offer(prepared)

toolbar = st.container(horizontal=True, vertical_alignment="bottom", gap="small")
with toolbar:
    method_controls.render_method_selector(prepared)
answer = st.container(key="answer", gap="xsmall")
headline_placeholder = answer.empty()
try:
    with result_header.show_preview(prepared):
        analysis = state.get_current_analysis()
except ClusterlabError as error:
    with toolbar:
        method_controls.render_settings_controls(prepared, None)
    headline_placeholder.error(escape_markdown(error))
    st.stop()
with toolbar:
    method_controls.render_settings_controls(prepared, analysis)
    result_header.render_rows_download(analysis)
result_header.render_headline(analysis, headline_placeholder)
column_families.render_column_families(analysis)

left, right = st.columns([1.1, 1], gap="medium")
panel, plot_options = right.container(key="side_panel"), None
with panel:
    view = side_panel.render_header(analysis)
if not view.is_full_width:
    with left, shell.catch_errors():
        plot_options = scatter.select_plot_options(analysis)
        scatter.render_scatter(analysis, plot_options, has_hint=True)
with st.container() if view.is_full_width else panel:
    side_panel.render_view(analysis, view)

method = METHODS[analysis.method]
method_notes = [f"{method.title}: {method.guidance}"] if analysis.choice is None else []
fit_notes = [note for note in analysis.notes if note not in analysis.edit_notes]
st.caption(
    escape_markdown(" ".join([*method_notes, *fit_notes, *([example.hint] if example else [])]))
)
text_controls.render_representation_note(analysis.prepared)
k_preview.render_listener(analysis, plot_options)
previews = st.container(key="previews")
is_automatic = analysis.choice is not None  # Then each further k is a search, so it comes last.
if plot_options and not is_automatic:
    with previews:
        k_preview.render_previews(analysis, plot_options)
with shell.catch_errors():
    result_header.render_verdict(analysis, headline_placeholder)
if plot_options and is_automatic:
    with previews:
        k_preview.render_previews(analysis, plot_options)
