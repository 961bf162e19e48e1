"""The profile table, and the warning about clusters that differ only in response style."""

import streamlit as st

from clusterlab.analysis import Analysis
from clusterlab.explanation import response_style
from clusterlab.export import markup
from clusterlab.figures.cluster_plot import build_legend
from clusterlab.ui import state
from clusterlab.ui.widgets import controls


def render_profile_table(analysis: Analysis) -> None:
    description = analysis.description
    if not description.profile.traits:
        st.info("No column has values that could describe these clusters.")
        return
    render_response_style_warning(analysis)
    if any(trait.scale for trait in description.profile.traits):
        titles = {False: "Mean", True: "Top two answers"}
        controls.render_segmented_control(
            "Show ratings as", titles, analysis.top_two, _set_top_two, "top_two"
        )
    st.html(markup.render_macro("style"))
    st.html(
        markup.render_macro(
            "profile_table", description.crosstab, build_legend(analysis), analysis.shares
        )
    )


def _set_top_two(top_two: bool) -> None:
    state.set_analysis(state.get_current_analysis().with_top_two(top_two))


def render_response_style_warning(analysis: Analysis) -> None:
    if (remedy := analysis.description.response_style_remedy) is None:
        return
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        st.warning(response_style.WARNING)
        st.button(
            "Compare patterns instead",
            key="standardise_rows",
            help="Standardises each person's answers, so that only their ups and downs count.",
            on_click=controls.wrap_callback(state.set_config),
            args=(remedy,),
        )
