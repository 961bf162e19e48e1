"""Build the scatter plot of an analysis, with method-specific overlays."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np
import plotly.graph_objects as go

from clusterlab.analysis import Analysis
from clusterlab.figures import maps, scatter
from clusterlab.figures.coloring import Coloring, group_by_column
from clusterlab.figures.data_tables import attach_data_table, extract_data_table
from clusterlab.figures.dendrogram import NameLookup
from clusterlab.figures.point_layer import MAX_LAYER_POINTS, PointStyles, sample_plotted_rows
from clusterlab.figures.sampling import MAX_POINTS, include_small_clusters
from clusterlab.figures.series_plot import plot_series
from clusterlab.figures.style import Legend, escape_text
from clusterlab.figures.theme_plots import add_theme_labels
from clusterlab.figures.viewpoints import (
    PlotCoordinates,
    Viewpoint,
    compute_plot_coordinates,
    get_default_viewpoint,
)
from clusterlab.geometry.projections import get_leading_axes
from clusterlab.methods import METHODS
from clusterlab.methods.dbscan import DBSCANModel
from clusterlab.methods.hdbscan import HDBSCANModel
from clusterlab.methods.kmedoids import KMedoidsModel
from clusterlab.methods.mixture import MixtureModel
from clusterlab.methods.numbering import match_clusters
from clusterlab.runtime.array_types import FloatArray, IntArray
from clusterlab.runtime.formatting import format_count
from clusterlab.tables import Role

MAX_COLORED_CLUSTERS = 64
"""Clusters with a higher number (the smallest ones) are drawn as noise."""


@dataclass(frozen=True, eq=False)
class ClusterPlot:
    """A cluster figure. Each point's "customdata" is its 1-based row number in the table."""

    figure: go.Figure
    rows: IntArray
    """Indices of the plotted prepared rows."""
    points: FloatArray
    note: str
    """Caption describing omitted rows and overlays."""


def build_legend(analysis: Analysis) -> Legend:
    return Legend(analysis.names, analysis.colors)


def get_row_names(analysis: Analysis, rows: IntArray) -> list[str]:
    """Return the names of the prepared `rows`."""
    return analysis.table.get_row_names(analysis.prepared.rows[rows])


def create_name_lookup(analysis: Analysis, rows: IntArray) -> NameLookup:
    """Return a function that maps indices into the prepared `rows` to row names."""
    return lambda indices: get_row_names(analysis, rows[indices])


def merge_uncolored_clusters(clusters: IntArray) -> IntArray:
    return np.where(clusters > MAX_COLORED_CLUSTERS, 0, clusters)


def build_coloring(analysis: Analysis, column: str | None = None) -> Coloring:
    """Group the prepared rows by cluster, or by the values of `column`."""
    if column is not None:
        return group_by_column(analysis.table, column, analysis.prepared.rows)
    return Coloring(merge_uncolored_clusters(analysis.partition.labels), build_legend(analysis))


def plot_clusters(
    analysis: Analysis,
    viewpoint: Viewpoint | None = None,
    max_points: int = MAX_POINTS,
    color_column: str | None = None,
    included_rows: Sequence[int] = (),
) -> ClusterPlot:
    """Plot up to about `max_points` rows, colored by cluster or by `color_column`.

    Series are drawn as lines. The prepared `included_rows` are added to any sample.
    """
    if analysis.prepared.data_kind.is_time_series and (
        viewpoint is None or viewpoint.kind == "lines"
    ):
        measure = viewpoint.columns[0] if viewpoint and viewpoint.columns else None
        labels = analysis.partition.labels
        figure, note = plot_series(
            analysis.prepared, labels, build_legend(analysis), measure, included_rows
        )
        return ClusterPlot(figure, np.arange(0), np.empty((0, 2)), note)
    viewpoint = viewpoint or get_default_viewpoint(analysis)
    rows = np.union1d(
        sample_plotted_rows(analysis, viewpoint, max_points), np.array(included_rows, int)
    )
    projection = compute_plot_coordinates(analysis, viewpoint, rows)
    table_rows, coloring = analysis.prepared.rows[rows], build_coloring(analysis, color_column)
    strength, opacity_note = _compute_membership_strength(analysis, rows, coloring)
    figure = scatter.plot_scatter(
        projection.points,
        coloring.groups[rows],
        coloring.legend,
        titles=projection.titles,
        names=_get_cached_row_names(analysis, table_rows),
        row_numbers=table_rows + 1,
        strength=strength,
        equal_aspect=viewpoint.kind in ("pca", "mds"),
        is_projected=viewpoint.kind == "pca",
    )
    return _finish_plot(figure, analysis, viewpoint, rows, projection, coloring, opacity_note)


def plot_cluster_frame(
    analysis: Analysis,
    viewpoint: Viewpoint,
    rows: IntArray,
    projection: PlotCoordinates,
    coloring: Coloring,
) -> tuple[ClusterPlot, PointStyles]:
    """Like `plot_clusters` in two dimensions, but leave the points of `rows` to a point layer."""
    groups = coloring.groups[rows]
    strength, opacity_note = _compute_membership_strength(analysis, rows, coloring)
    figure = scatter.plot_scatter_frame(
        projection.points,
        groups,
        coloring.legend,
        titles=projection.titles,
        equal_aspect=viewpoint.kind in ("pca", "mds"),
    )
    attach_data_table(
        figure,
        lambda: extract_data_table(
            plot_clusters(analysis, viewpoint, MAX_LAYER_POINTS, coloring.column).figure
        ),
    )
    plot = _finish_plot(figure, analysis, viewpoint, rows, projection, coloring, opacity_note)
    opacities = scatter.compute_opacities(groups, strength)
    return plot, PointStyles(groups, opacities, scatter.compute_marker_size(len(rows)))


def _finish_plot(
    figure: go.Figure,
    analysis: Analysis,
    viewpoint: Viewpoint,
    rows: IntArray,
    projection: PlotCoordinates,
    coloring: Coloring,
    opacity_note: str,
) -> ClusterPlot:
    """Add the overlays and axis settings to `figure`, and build its caption."""
    notes = [*_describe_omissions(analysis, projection), opacity_note]
    if coloring.column is not None:
        figure.layout.legend.title = {"text": escape_text(coloring.column, 40), "side": "left"}
    if viewpoint.kind == "tsne" and analysis.prepared.data_kind.has_themes:
        clusters = merge_uncolored_clusters(analysis.partition.labels[rows])
        add_theme_labels(figure, projection.points, clusters, build_legend(analysis))
        figure.layout.showlegend = coloring.column is not None
        notes.append("Each point is a text, and similar texts lie close.")
    elif viewpoint.kind == "tsne":
        notes.append("t-SNE keeps neighbours together; sizes and gaps in it mean little.")
    elif viewpoint.kind == "map":
        maps.set_map_aspect_ratio(figure, projection.points[:, 1])
    elif not analysis.edits and 0 < analysis.k <= MAX_COLORED_CLUSTERS and not coloring.column:
        notes.append(_add_model_overlays(figure, analysis, projection, rows, coloring.legend))
    if viewpoint.kind == "pca" and not viewpoint.is_3d:
        notes.insert(0, _add_loading_arrows(figure, analysis, projection))
    has_ellipses = METHODS[analysis.method].model_type is MixtureModel
    _configure_axes(figure, projection, viewpoint.kind == "columns" and not has_ellipses)
    return ClusterPlot(figure, rows, projection.points, " ".join(filter(None, notes)))


def plot_thumbnail(analysis: Analysis, rows: IntArray, clusters: IntArray) -> go.Figure:
    """Plot alternative `clusters` of the prepared `rows`, with colors matched to `analysis`."""
    sample_indices = include_small_clusters(np.arange(0, len(rows), 1 + len(rows) // 350), clusters)
    projection = compute_plot_coordinates(
        analysis, get_default_viewpoint(analysis), rows[sample_indices]
    )
    color_indices, matches = (
        analysis.colors,
        match_clusters(analysis.partition.labels[rows], clusters),
    )
    unused_colors = count(max(color_indices, default=-1) + 1)
    cluster_numbers = range(1, clusters.max() + 1)
    palette_indices = [
        color_indices[matches[cluster][0] - 1] if cluster in matches else next(unused_colors)
        for cluster in cluster_numbers
    ]
    figure = scatter.plot_scatter(
        projection.points,
        merge_uncolored_clusters(clusters)[sample_indices],
        Legend([""] * len(palette_indices), palette_indices),
    )
    figure.update_traces(marker_size=4, hovertemplate=None, hoverinfo="none")
    hidden_axis, margin = {"visible": False, "fixedrange": True}, dict.fromkeys("lrtb", 0)
    # hoverdistance=-1 makes a click anywhere on the figure select a point.
    return figure.update_layout(
        xaxis=hidden_axis, yaxis=hidden_axis, margin=margin, showlegend=False, hoverdistance=-1
    )


def _describe_omissions(analysis: Analysis, projection: PlotCoordinates) -> list[str]:
    notes, plotted_count, total_count = [], len(projection.points), analysis.partition.row_count
    if plotted_count < total_count:
        notes.append(
            f"Showing {plotted_count:,} of {total_count:,} rows, "
            "with small clusters and outliers kept."
        )
    if missing_count := int(np.isnan(projection.points).any(axis=1).sum()):
        notes.append(
            f"Not drawn: {format_count(missing_count, 'row')} with a gap in these columns."
        )
    if analysis.k > MAX_COLORED_CLUSTERS:
        notes.append(f"Only the {MAX_COLORED_CLUSTERS} largest clusters are coloured.")
    return notes


def _compute_membership_strength(
    analysis: Analysis, rows: IntArray, coloring: Coloring
) -> tuple[FloatArray | None, str]:
    """Return the membership strength of `rows` in [0, 1] and a caption, or (None, "")."""
    if coloring.column is not None:
        return None, ""
    fit, is_fully_fitted = analysis.fit.model, not analysis.fit.is_sampled
    if fit.memberships is not None and fit.memberships.shape[1] > 1:
        predicted = (
            None
            if is_fully_fitted
            else analysis.fit.predict(analysis.partition.space.take_rows(rows)).memberships
        )
        memberships = fit.memberships[rows] if predicted is None else predicted
        uniform_membership = 1 / memberships.shape[1]
        return (memberships.max(axis=1) - uniform_membership) / (
            1 - uniform_membership
        ), "Faint points are uncertain."
    if is_fully_fitted and isinstance(fit, HDBSCANModel):
        return fit.probabilities[rows], "Faint points are on the fringe of their cluster."
    if is_fully_fitted and isinstance(fit, DBSCANModel):
        return np.where(
            fit.is_core[rows], 1, 0.3
        ), "Strong points are core rows, faint ones border rows."
    return None, ""


def _add_model_overlays(
    figure: go.Figure,
    analysis: Analysis,
    projection: PlotCoordinates,
    rows: IntArray,
    legend: Legend,
) -> str:
    """Add centers and ellipses if the model has them, and return any caption."""
    fit, clusters = analysis.fit.model, analysis.partition.labels[rows]
    raw_labels = np.zeros(analysis.k, np.int64)
    raw_labels[clusters - 1] = analysis.fit.raw_labels[rows]
    if isinstance(fit, KMedoidsModel):
        medoid_indices = np.searchsorted(rows, analysis.fit.rows[fit.medoids[raw_labels]])
        scatter.add_centers(figure, projection.points[medoid_indices], legend)
        return ""
    if not hasattr(fit, "centers"):
        return ""
    mapping = _fit_affine_map(analysis.partition.space.points, rows, projection.points)
    if mapping is None:
        scatter.add_centers(
            figure, _compute_cluster_means(projection.points, clusters, analysis.k), legend
        )
        return ""
    slopes, offset = mapping
    centers = fit.centers[raw_labels] @ slopes + offset
    has_ellipses = isinstance(fit, MixtureModel) and centers.shape[1] == 2
    if isinstance(fit, MixtureModel) and has_ellipses:
        covariances = (
            slopes.T @ np.array(list(map(fit.model.get_covariance, raw_labels.tolist()))) @ slopes
        )
        scatter.add_ellipses(figure, centers, covariances, legend)
    scatter.add_centers(figure, centers, legend)
    return "Each ellipse holds 95% of its bell." if has_ellipses else ""


def _fit_affine_map(
    points: FloatArray, rows: IntArray, coordinates: FloatArray
) -> tuple[FloatArray, FloatArray] | None:
    """Fit slopes and an offset that map `points[rows]` to `coordinates`, or return None.

    No such map exists for a descriptive or log-transformed column.
    """
    finite_rows = np.flatnonzero(np.isfinite(coordinates).all(axis=1))
    finite_rows = finite_rows[:: max(1, len(finite_rows) // (4 * points.shape[1] + 200))]
    if len(finite_rows) < 2 or points.shape[1] > 300:
        return None
    points, coordinates = points[rows[finite_rows]], coordinates[finite_rows]
    sources, targets = points - points.mean(axis=0), coordinates - coordinates.mean(axis=0)
    slopes = np.linalg.lstsq(sources, targets)[0]
    if ((sources @ slopes - targets).std(axis=0) > 0.05 * targets.std(axis=0)).any():
        return None
    return slopes, coordinates.mean(axis=0) - points.mean(axis=0) @ slopes


def _compute_cluster_means(coordinates: FloatArray, clusters: IntArray, k: int) -> FloatArray:
    is_finite = np.isfinite(coordinates).all(axis=1)
    sums = [
        np.bincount(clusters[is_finite], values, k + 1)[1:] for values in coordinates[is_finite].T
    ]
    with np.errstate(invalid="ignore"):
        return np.transpose(sums / np.bincount(clusters[is_finite], minlength=k + 1)[1:])


def _add_loading_arrows(figure: go.Figure, analysis: Analysis, projection: PlotCoordinates) -> str:
    """Add PCA loading arrows, where they apply, and return a caption."""
    prepared, axes = analysis.prepared, get_leading_axes(analysis.partition.space)
    is_whitened = analysis.settings.metric == "mahalanobis" or prepared.config.whiten
    if not prepared.data_kind.has_per_column_scaling or is_whitened or len(axes.variances) < 2:
        return "Alike rows lie close."
    loadings = (axes.directions * np.sqrt(axes.variances))[: len(prepared.feature_names)]
    max_length = 2 * float(projection.points.std(axis=0).mean())
    scatter.add_arrows(figure, loadings, prepared.feature_names, max_length)
    return "Alike rows lie close, and a column grows along its arrow."


def _get_cached_row_names(analysis: Analysis, table_rows: IntArray) -> list[str] | None:
    """Return the names of `table_rows`, cached because most reruns plot the same rows."""
    table = analysis.table
    if not table.names(Role.NAME):
        return None
    return analysis.partition.space.cache.get_or_compute(
        ("names", table_rows.tobytes()), lambda: table.get_row_names(table_rows)
    )


def _configure_axes(figure: go.Figure, projection: PlotCoordinates, allow_log_scale: bool) -> None:
    """Set category ticks, and use a log axis for a long-tailed column if `allow_log_scale`."""
    is_3d = projection.points.shape[1] == 3
    for axis_index, values in enumerate(projection.points.T):
        axis_name, finite_values = "xyz"[axis_index], values[np.isfinite(values)]
        axis = (figure.layout.scene if is_3d else figure.layout)[f"{axis_name}axis"]
        if axis_index in projection.ticks:
            axis.update(projection.ticks[axis_index])
        elif allow_log_scale and _has_long_tail(finite_values):
            axis.update(
                type="log", dtick=1 if finite_values.max() > 300 * finite_values.min() else "D2"
            )
            axis.title.text += " (log scale)"
            for annotation in figure.layout.annotations:  # Plotly places these by their logarithm.
                annotation[axis_name] = np.log10(max(annotation[axis_name], finite_values.min()))


def _has_long_tail(values: FloatArray) -> bool:
    return bool(len(values) > 0 and values.min() > 0 and values.max() > 12 * np.median(values))
