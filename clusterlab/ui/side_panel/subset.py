"""The bar shown while only some rows are clustered, with the two ways back."""

import streamlit as st

from clusterlab.analysis import Analysis
from clusterlab.runtime.formatting import format_count
from clusterlab.ui import state
from clusterlab.ui.widgets import controls


def render_subset_bar(analysis: Analysis) -> None:
    parents = state.get_workspace().state.parent_analyses
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", key="bar_subset"):
        row_count = analysis.partition.row_count
        st.markdown(f"Only **{row_count:,}** of {len(analysis.table):,} rows", width="stretch")
        if parents and analysis.k > 1:
            st.button(
                "Keep as a split",
                "keep_split",
                "Go back, with these clusters in place of the rows' earlier ones.",
                controls.wrap_callback(state.leave_subset),
                (True,),
                size="small",
            )
        is_nested = bool(parents) and parents[-1].prepared.config.subset is not None
        target = format_count(parents[-1].partition.row_count, "row") if is_nested else "all rows"
        st.button(
            f"Back to {target}",
            "leave_subset",
            "Return to the earlier clusters, unchanged.",
            controls.wrap_callback(state.leave_subset),
            (False,),
            icon=":material/arrow_back:",
            size="small",
        )
