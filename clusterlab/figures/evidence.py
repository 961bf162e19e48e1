"""Plot the dendrogram and silhouettes of an analysis, for both the app and the report."""

import numpy as np
import plotly.graph_objects as go

from clusterlab.analysis import Analysis
from clusterlab.figures.cluster_plot import (
    build_legend,
    create_name_lookup,
    merge_uncolored_clusters,
)
from clusterlab.figures.curves import plot_sorted_by_cluster
from clusterlab.figures.dendrogram import MAX_UNTRUNCATED_ROWS, plot_dendrogram
from clusterlab.figures.style import Legend
from clusterlab.methods.hierarchy import HierarchicalModel, compute_cut_height
from clusterlab.runtime.array_types import IntArray

SILHOUETTE_CAPTION = "Near 1 a row lies deep inside its cluster; below 0 it is nearer to another."
_MAX_FULL_WIDTH_ROWS = 100
"""The leaves that fit across the report, which is wider than the app's side panel."""


def plot_cut_tree(
    analysis: Analysis, fit: HierarchicalModel, root: int | None = None, is_linked: bool = False
) -> go.Figure:
    height = dict(analysis.settings.options).get("height")
    return plot_dendrogram(
        fit.linkage,
        analysis.partition.labels[analysis.fit.rows],
        build_legend(analysis),
        name_lookup=create_name_lookup(analysis, analysis.fit.rows),
        cut_height=compute_cut_height(fit.linkage, int(fit.labels.max()) + 1)
        if height is None
        else height,
        root=root,
        positions=analysis.prepared.rows[analysis.fit.rows] if is_linked else None,
        max_rows=MAX_UNTRUNCATED_ROWS if is_linked else _MAX_FULL_WIDTH_ROWS,
    )


def plot_silhouettes(
    analysis: Analysis, legend: Legend, marked_rows: IntArray | None = None
) -> go.Figure:
    mean = float(np.nanmean(analysis.partition.silhouettes))
    clusters, reference_line = (
        merge_uncolored_clusters(analysis.partition.labels),
        (mean, f"mean {mean:z.2f}"),
    )
    return plot_sorted_by_cluster(
        analysis.partition.silhouettes, clusters, "Silhouette", legend, reference_line, marked_rows
    )
