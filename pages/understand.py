"""The Understand page: each cluster's name, distinguishing columns and representative rows."""

import streamlit as st

from clusterlab.ui import shell, state, understand
from clusterlab.ui.cluster import result_header
from clusterlab.ui.understand import editing
from clusterlab.ui.widgets import heading

shell.enter_page()

heading.render_table_heading({"cluster": "Change the clusters", "export": "Take them away →"})
analysis = state.get_current_analysis()
headline_placeholder = st.empty()
has_verdict = result_header.render_headline(analysis, headline_placeholder)

with st.container(horizontal=True, vertical_alignment="center", horizontal_alignment="distribute"):
    view = understand.select_view(analysis)
    editing.render_edit_controls(analysis)
editing.render_edit_notes(analysis)
with shell.catch_errors():
    view.render(analysis)
# The cards may have computed the verdict since the headline was rendered.
if analysis.has_verdict and not has_verdict:
    result_header.render_headline(analysis, headline_placeholder)
result_header.render_verdict(analysis, headline_placeholder)
