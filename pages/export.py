"""The Export page: download the result and assign new rows to its clusters."""

import streamlit as st

from clusterlab.ui import shell, state
from clusterlab.ui.export import files, prediction
from clusterlab.ui.widgets import heading

shell.enter_page()

heading.render_table_heading({"understand": "Name the clusters"})
analysis = state.get_current_analysis()

left, right = st.columns([1, 1.15], gap="large")
diagram_container = st.container()
with left:
    st.subheader("Take it away", anchor=False)
    files.render_downloads(analysis)
with right, shell.catch_errors():
    st.subheader("Place new rows", anchor=False)
    prediction.render_prediction_panel(analysis, diagram_container)
with left:
    files.render_methods_and_script(analysis)
