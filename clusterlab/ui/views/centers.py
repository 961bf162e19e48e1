"""Show each cluster's center or medoid row."""

import numpy as np
import pandas as pd

from clusterlab.analysis import Analysis
from clusterlab.explanation import profiles
from clusterlab.methods.kmedoids import KMedoidsModel
from clusterlab.tables import Kind
from clusterlab.ui.views.panel import (
    MAX_LISTED_ROWS,
    cache_on_analysis,
    get_cluster_names,
    render_frame,
    render_rows,
)

_MAX_CLUSTERS = 60


def has_centers(analysis: Analysis) -> bool:
    table = analysis.table
    return (
        not analysis.prepared.data_kind.is_pairwise
        and analysis.k > 0
        and table.column(analysis.columns[0]).kind != Kind.TEXT
    )


def render_centers(analysis: Analysis) -> None:
    centers = cache_on_analysis(
        analysis,
        "centres",
        lambda: profiles.compute_centers(analysis.prepared, analysis.partition.labels),
    )
    visible_centers = centers.iloc[:_MAX_CLUSTERS, :MAX_LISTED_ROWS]
    rows = [["Rows", *(f"{size:,}" for size in analysis.sizes[:_MAX_CLUSTERS])]]
    rows += [[name, *map(_format_cell, values)] for name, values in visible_centers.items()]
    frame = pd.DataFrame(rows, columns=["Column", *analysis.names[:_MAX_CLUSTERS]])
    caption = "Each cluster's mean, or commonest value, in your own units."
    if visible_centers.shape != centers.shape:
        caption += (
            f" Showing {len(visible_centers)} clusters and {visible_centers.shape[1]} columns."
        )
    render_frame(frame, caption)


def render_medoids(analysis: Analysis) -> None:
    rows = analysis.fit.rows[analysis.fit.get_model(KMedoidsModel).medoids]
    rows = rows[np.argsort(analysis.partition.labels[rows], kind="stable")]
    clusters = analysis.partition.labels[rows]
    leading_columns = {
        "Cluster": get_cluster_names(analysis, clusters),
        "Rows": analysis.sizes[clusters - 1],
    }
    render_rows(
        analysis,
        rows,
        leading_columns,
        "A medoid is the real row nearest to the rest of its cluster.",
    )


def _format_cell(value: object) -> str:
    if not isinstance(value, float):
        return str(value)
    return "" if np.isnan(value) else f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
