"""Views of the soft clustering methods."""

import numpy as np
import streamlit as st

from clusterlab.analysis import Analysis
from clusterlab.figures.answers import plot_answer_heatmap
from clusterlab.figures.cluster_plot import (
    build_legend,
    create_name_lookup,
    merge_uncolored_clusters,
)
from clusterlab.figures.curves import plot_sorted_by_cluster
from clusterlab.figures.matrices import plot_membership_heatmap
from clusterlab.methods.mixture import MixtureModel
from clusterlab.methods.numbering import to_cluster_numbers
from clusterlab.runtime.array_types import FloatArray
from clusterlab.ui.state.row_selection import get_selected_rows
from clusterlab.ui.views.panel import (
    MAX_LISTED_ROWS,
    cache_on_analysis,
    get_cluster_names,
    render_figure,
    render_rows,
)

_MAX_HEATMAP_ROWS = 20_000
_AMBIGUOUS_WIDTHS = {"Row": 105, "Mostly": 140, "Share (%)": 80, "Also": 140, "Its share (%)": 100}
"""In pixels. They fit the side panel at 1366 px, whose edge would otherwise cut a number."""
_SPLIT_MESSAGE = "A cluster was split by hand, so the method's memberships no longer apply."


def render_membership_heatmap(analysis: Analysis) -> None:
    fit = analysis.fit
    assert fit.model.memberships is not None
    step = 1 + len(fit.rows) // _MAX_HEATMAP_ROWS
    rows = fit.rows[::step]
    memberships = analysis.remap_memberships(fit.model.memberships[::step])
    if memberships is None:
        st.info(_SPLIT_MESSAGE)
        return
    caption = "Solid blocks are rows that clearly belong; where a block pales, rows are shared."
    if len(rows) < analysis.partition.row_count:
        caption += f" Showing {len(rows):,} of {analysis.partition.row_count:,} rows."
    figure = plot_membership_heatmap(
        memberships,
        build_legend(analysis),
        create_name_lookup(analysis, rows),
        analysis.prepared.rows[rows],
    )
    render_figure(figure, "memberships", caption)


def render_answer_heatmap(analysis: Analysis) -> None:
    memberships = analysis.prepared_memberships
    if memberships is None:
        st.info(_SPLIT_MESSAGE)
    elif (
        figure := plot_answer_heatmap(analysis.prepared, memberships, build_legend(analysis))
    ) is None:
        st.info("No column holds answers: all are measurements. See the centres instead.")
    else:
        caption = "The share of each class that gives each answer, where the classes differ most."
        render_figure(figure, "answers", caption)


def render_ambiguous_rows(analysis: Analysis) -> None:
    memberships = analysis.prepared_memberships
    if memberships is None or analysis.k < 2:
        st.info(_SPLIT_MESSAGE if memberships is None else "With one cluster no row is in doubt.")
        return
    rows = cache_on_analysis(
        analysis, "ambiguous", lambda: np.argsort(memberships.max(axis=1))[:MAX_LISTED_ROWS].copy()
    )
    top_clusters = np.argsort(-memberships[rows], axis=1, kind="stable")[:, :2]
    percents = (100 * np.take_along_axis(memberships[rows], top_clusters, axis=1)).round()
    leading_columns = {
        "Mostly": get_cluster_names(analysis, to_cluster_numbers(top_clusters[:, 0])),
        "Share (%)": percents[:, 0],
        "Also": get_cluster_names(analysis, to_cluster_numbers(top_clusters[:, 1])),
        "Its share (%)": percents[:, 1],
    }
    config = {
        name: st.column_config.Column(width=width) for name, width in _AMBIGUOUS_WIDTHS.items()
    }
    caption = "The rows that belong least clearly to one cluster."
    render_rows(analysis, rows, leading_columns, caption, column_config=config)


def render_mahalanobis(analysis: Analysis) -> None:
    from scipy.special import chdtri

    distances = cache_on_analysis(
        analysis, "mahalanobis", lambda: _compute_mahalanobis_distances(analysis)
    )
    threshold = float(np.sqrt(chdtri(analysis.partition.space.width, 0.01)))
    threshold_line = threshold, "99% of a bell lies within"
    labels, title = analysis.partition.labels, "Distance to own cluster"
    figure = plot_sorted_by_cluster(
        distances,
        merge_uncolored_clusters(labels),
        title,
        build_legend(analysis),
        threshold_line,
        get_selected_rows(analysis),
    )
    caption = (
        "Each row's distance from its centre, in that cluster's own spreads (Mahalanobis). "
        f"{np.mean(distances > threshold):.1%} of the rows lie beyond the line."
    )
    render_figure(figure, "mahalanobis", caption)
    farthest_rows = np.argsort(-distances)[:10]
    leading_columns = {
        "Distance": distances[farthest_rows],
        "Cluster": get_cluster_names(analysis, labels[farthest_rows]),
    }
    render_rows(
        analysis, farthest_rows, leading_columns, "The rows that are least like their own cluster."
    )


def _compute_mahalanobis_distances(analysis: Analysis) -> FloatArray:
    gaussians = analysis.fit.get_model(MixtureModel).model
    return gaussians.compute_mahalanobis(analysis.partition.space.points, analysis.fit.raw_labels)
