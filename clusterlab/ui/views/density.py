"""Views of the density-based methods and of geographic clusters."""

import numpy as np
import pandas as pd
import streamlit as st

from clusterlab.analysis import Analysis
from clusterlab.explanation.hot_spots import compute_hot_spots, format_distance
from clusterlab.explanation.profiles import compute_profile
from clusterlab.explanation.traits import format_number
from clusterlab.figures.cluster_plot import build_legend, merge_uncolored_clusters
from clusterlab.figures.curves import plot_k_distances, plot_sorted_by_cluster
from clusterlab.geometry.neighbors import query_nearest
from clusterlab.methods.dbscan import DBSCANModel, compute_k_distances, estimate_radius
from clusterlab.methods.hdbscan import HDBSCANModel
from clusterlab.runtime.array_types import FloatArray, IntArray
from clusterlab.runtime.formatting import format_count
from clusterlab.ui.cluster.settings_actions import set_option
from clusterlab.ui.state.row_selection import get_selected_rows
from clusterlab.ui.views.panel import (
    MAX_LISTED_ROWS,
    cache_on_analysis,
    get_cluster_names,
    render_figure,
    render_frame,
    render_rows,
)
from clusterlab.ui.widgets import charts

_MAX_EXACT_NOISE_ROWS = 20_000


def render_k_distance(analysis: Analysis) -> None:
    fit = analysis.fit.model
    assert isinstance(fit, DBSCANModel)
    min_samples = dict(analysis.settings.options).get("min_samples", 5)
    unit = "m" if analysis.settings.metric == "haversine" else ""
    space = analysis.fit.training_space
    figure = plot_k_distances(compute_k_distances(space, min_samples), fit.eps, min_samples, unit)
    core_count, noise_count = np.count_nonzero(fit.is_core), np.count_nonzero(fit.labels < 0)
    caption = (
        f"{core_count:,} core, {len(fit.is_core) - core_count - noise_count:,} border and "
        f"{noise_count:,} noise rows. The "
        f"curve suggests a radius of {format_number(estimate_radius(space, min_samples))}"
        f"{' m' if unit else ''}."
    )

    def set_clicked_radius(points: list[charts.Point]) -> None:
        if points and points[0]["y"] > 0:
            set_option("eps", float(points[0]["y"]))

    if analysis.choice is None:
        render_figure(
            figure,
            "k_distance",
            f"{caption} Click the curve to set it.",
            on_select=set_clicked_radius,
        )
    else:
        render_figure(figure, "k_distance", caption)


def render_strength(analysis: Analysis) -> None:
    fit = analysis.fit.model
    assert isinstance(fit, HDBSCANModel)
    clusters = merge_uncolored_clusters(analysis.partition.labels[analysis.fit.rows])
    marked_indices = np.flatnonzero(np.isin(analysis.fit.rows, get_selected_rows(analysis)))
    figure = plot_sorted_by_cluster(
        fit.probabilities,
        clusters,
        "Strength",
        build_legend(analysis),
        marked_indices=marked_indices,
    )
    render_figure(
        figure, "strength", "1 is the densest part of a cluster; low values are its fringe."
    )


def render_anomalies(analysis: Analysis) -> None:
    noise_rows = analysis.partition.get_members(0)
    if not len(noise_rows):
        st.info("Every row is in a cluster, so there are no anomalies with these settings.")
        return
    if not analysis.k:
        st.info("Every row is noise. Allow a larger radius or a smaller crowd.")
        return
    rows, distances, clusters = cache_on_analysis(
        analysis, "anomalies", lambda: _find_farthest_noise(analysis, noise_rows)
    )
    leading_columns = {
        "Distance to a cluster": distances,
        "Nearest": get_cluster_names(analysis, clusters),
    }
    caption = (
        f"{format_count(len(noise_rows), 'row')} in no cluster, "
        "the farthest from any cluster first."
    )
    if len(rows) < len(noise_rows):
        caption += f" Showing {len(rows)}; the download marks them all."
    render_rows(analysis, rows, leading_columns, caption)


def has_hot_spots(analysis: Analysis) -> bool:
    return analysis.k > 0 and analysis.prepared.data_kind.is_geographic


def render_hot_spots(analysis: Analysis) -> None:
    prepared, labels = analysis.prepared, analysis.partition.labels
    ranked_spots = cache_on_analysis(
        analysis, "spots", lambda: compute_hot_spots(prepared, compute_profile(prepared, labels))
    )
    columns = {
        "Rank": range(1, len(ranked_spots) + 1),
        "Name": analysis.names[: len(ranked_spots)],
        "Rows": analysis.sizes[: len(ranked_spots)],
        "Radius": [format_distance(spot.radius) for spot in ranked_spots],
        "Middle": [spot.position for spot in ranked_spots],
    }
    caption = "The busiest first. Nine in ten of a spot's rows lie within the radius of its middle."
    render_frame(pd.DataFrame(columns), caption)


def _find_farthest_noise(
    analysis: Analysis, noise_rows: IntArray
) -> tuple[IntArray, FloatArray, IntArray]:
    labels, space = analysis.partition.labels, analysis.partition.space
    members = np.flatnonzero(labels)
    if len(noise_rows) > _MAX_EXACT_NOISE_ROWS or not space.has_coordinates:
        members = members[:: 1 + len(members) // 2000]
    neighbors = query_nearest(space.take_rows(members), space.take_rows(noise_rows))
    order = np.argsort(-neighbors.distances[:, 0], kind="stable")[:MAX_LISTED_ROWS]
    return (
        noise_rows[order],
        neighbors.distances[order, 0],
        labels[members[neighbors.rows[order, 0]]],
    )
