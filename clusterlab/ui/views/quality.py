"""Views of cluster quality: silhouettes, the verdict's evidence, and scores."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import streamlit as st

from clusterlab.analysis import Analysis
from clusterlab.evaluation.scores import (
    Score,
    build_contingency_frame,
    compute_external_scores,
)
from clusterlab.evaluation.silhouette import get_exact_row_limit
from clusterlab.evaluation.stability import floor_stability
from clusterlab.figures.cluster_plot import MAX_COLORED_CLUSTERS, build_legend
from clusterlab.figures.evidence import SILHOUETTE_CAPTION, plot_silhouettes
from clusterlab.figures.style import NO_CLUSTER
from clusterlab.methods.fuzzy import FuzzyModel
from clusterlab.methods.hierarchy import HierarchicalModel
from clusterlab.methods.mixture import MixtureModel
from clusterlab.tables.cells.names import make_unique_names
from clusterlab.ui.state.row_selection import get_selected_rows
from clusterlab.ui.views.panel import PLOT_HEIGHT, cache_on_analysis, render_figure, render_frame
from clusterlab.ui.views.trees import compute_tree_scores
from clusterlab.ui.widgets import controls
from clusterlab.ui.widgets.text import (
    escape_markdown,
    format_bullet_list,
    format_markdown_table,
    format_score,
)

_MAX_LEVELS = 100


def render_silhouettes(analysis: Analysis) -> None:
    if analysis.k < 2:
        st.info("A silhouette compares clusters, so it needs at least two.")
        return
    values = analysis.partition.silhouettes
    caption = f"{SILHOUETTE_CAPTION} {np.mean(values < 0):.1%} of the rows lie below 0."
    if len(values) > get_exact_row_limit(analysis.partition.space):
        caption += " Each row was compared with a sample of each cluster."
    figure = plot_silhouettes(analysis, build_legend(analysis), get_selected_rows(analysis))
    render_figure(figure, "silhouettes", caption)


def render_verdict(analysis: Analysis) -> None:
    verdict = analysis.verdict
    st.markdown(format_bullet_list(verdict.evidence))
    if analysis.k:
        stabilities = list(map(floor_stability, verdict.stability))
        frame = pd.DataFrame(
            {"Cluster": analysis.names, "Rows": analysis.sizes, "Stability": stabilities}
        )
        if verdict.apart:
            frame.insert(
                2,
                "Stands apart",
                ["Yes" if is_separated else "No" for is_separated in verdict.apart],
            )
        caption = (
            "Stability is how well a cluster comes back when the rows are resampled (mean "
            "Jaccard): from 0.75 it is steady, and below 0.5 it dissolves."
        )
        render_frame(frame, caption)


def render_scores(analysis: Analysis) -> None:
    with st.container(height=PLOT_HEIGHT + 40, border=False):
        _render_score_table(
            cache_on_analysis(analysis, "scores", lambda: _compute_internal_scores(analysis))
        )
        category_names = [
            column.name
            for column in analysis.table.columns
            if 1 < len(column.levels) <= _MAX_LEVELS
        ]
        if category_names:
            titles = {name: name for name in category_names}
            _render_external_scores(
                analysis, controls.render_view_selectbox("Against known groups", titles, "known")
            )


def _compute_internal_scores(analysis: Analysis) -> list[Score]:
    fit = analysis.fit.model
    common_scores = list(analysis.partition.compute_scores())
    method_scores: list[tuple[str, float, str]] = []
    if isinstance(fit, HierarchicalModel):
        method_scores = compute_tree_scores(analysis)
    elif isinstance(fit, MixtureModel):
        method_scores = [
            ("BIC", fit.bic, "Fit against complexity. Lower is better, on one table."),
            ("AIC", fit.aic, "The same, with a milder charge for complexity."),
        ]
    elif isinstance(fit, FuzzyModel):
        method_scores = [
            ("Partition coefficient", fit.partition_coefficient, "1 if no row is shared."),
            ("Partition entropy", fit.partition_entropy, "0 if no row is shared."),
        ]
    return common_scores + [
        Score(title, title, value, interpretation) for title, value, interpretation in method_scores
    ]


def _render_external_scores(analysis: Analysis, name: str) -> None:
    true_labels = analysis.table.frame[name].iloc[analysis.prepared.rows]
    labels = analysis.partition.labels
    _render_score_table(
        cache_on_analysis(
            analysis, f"scores against {name}", lambda: compute_external_scores(labels, true_labels)
        )
    )
    counts = build_contingency_frame(labels, true_labels).head(MAX_COLORED_CLUSTERS)
    names = [(NO_CLUSTER, *analysis.names)[cluster] for cluster in counts.index]
    counts.columns = pd.Index(make_unique_names(["Cluster", *map(str, counts.columns)])[1:])
    st.dataframe(counts.set_axis(pd.Index(names, name="Cluster")))


def _render_score_table(scores: Iterable[Score]) -> None:
    rows = [
        (
            escape_markdown(score.title),
            f"**{format_score(score.value)}**",
            escape_markdown(score.interpretation),
        )
        for score in scores
    ]
    st.markdown(format_markdown_table(("Score", "Value", "Reading"), "<><", rows))
