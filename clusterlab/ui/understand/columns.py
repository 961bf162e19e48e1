"""Show which columns separate the clusters, and their distributions."""

import streamlit as st

from clusterlab.analysis import Analysis
from clusterlab.explanation.profiles import Profile
from clusterlab.explanation.traits import get_clustered_columns, get_descriptive_columns
from clusterlab.figures.cluster_plot import build_legend
from clusterlab.figures.profiles import MAX_CLUSTERS, plot_distribution, plot_separation
from clusterlab.ui.widgets import charts, controls


def get_profile(analysis: Analysis) -> Profile:
    return analysis.description.profile


def has_columns(analysis: Analysis) -> bool:
    return bool(
        get_clustered_columns(analysis.prepared) or get_descriptive_columns(analysis.prepared)
    )


def render_columns(analysis: Analysis) -> None:
    profile = analysis.description.profile
    if not profile.traits:
        st.info("No column has values that could describe these clusters.")
        return
    left, right = st.columns([1, 1.3], gap="medium")
    with left:
        st.subheader("What separates the clusters", anchor=False)
        charts.render_chart(plot_separation(profile), "separation")
        st.caption(
            "The share of a column's variation that lies between the clusters. Columns that were "
            "used to cluster are bound to differ, so this is no proof that the groups are real."
        )
    with right:
        titles = {name: name for name in profile.separation}
        name = controls.render_view_selectbox("Distribution of", titles, "distribution", width=320)
        charts.render_chart(
            plot_distribution(profile, build_legend(analysis), name), "distribution"
        )
        trait = profile.traits[profile.find_trait_indices(name)[0]]
        caption = "A box holds the middle half of the rows, and its whiskers nine in ten."
        if trait.is_share or trait.steps:
            caption = "The share of each cluster's rows, leaving out blanks."
        if analysis.k > MAX_CLUSTERS:
            caption += f" Showing the {MAX_CLUSTERS} largest clusters."
        st.caption(caption)
