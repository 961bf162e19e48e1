"""The view that ranks the themes of a text column by the rating beside it."""

import streamlit as st

from clusterlab.analysis import Analysis
from clusterlab.explanation.themes import describe_ranked_themes
from clusterlab.figures.cluster_plot import build_legend
from clusterlab.figures.row_links import link_row_groups
from clusterlab.figures.theme_plots import MAX_RANKED_THEMES, plot_theme_ranking
from clusterlab.ui.widgets import charts
from clusterlab.ui.widgets.text import escape_markdown

_LINE_HEIGHT, _AXIS_HEIGHT, _MIN_HEIGHT = 17, 60, 220


def has_theme_ranking(analysis: Analysis) -> bool:
    if not analysis.prepared.data_kind.has_themes:
        return False
    outcome = analysis.description.outcome
    return outcome is not None and len(outcome.ranked_clusters) > 1


def render_theme_ranking(analysis: Analysis) -> None:
    outcome = analysis.description.outcome
    assert outcome is not None
    clusters = outcome.ranked_clusters[:MAX_RANKED_THEMES].tolist()
    figure = plot_theme_ranking(outcome, build_legend(analysis))
    groups = [analysis.prepared.rows[analysis.partition.get_members(c)] for c in clusters]
    link_row_groups(figure, figure.data[0], groups)
    st.markdown(escape_markdown(describe_ranked_themes(outcome, analysis.names)))
    height = max(_LINE_HEIGHT * len(clusters) + _AXIS_HEIGHT, _MIN_HEIGHT)
    with st.container(gap=None):
        charts.render_chart(figure, "theme_ranking", height=height, opens_panel=True)
        st.caption(
            "Bars are 95% intervals; the dashed line is all rows. Click a dot for its texts."
        )
