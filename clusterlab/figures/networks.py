"""Plot a network colored by cluster, and its adjacency matrix."""

import numpy as np
import plotly.graph_objects as go
from scipy import sparse

from clusterlab.figures import scatter
from clusterlab.figures.matrices import plot_square_matrix
from clusterlab.figures.style import HIGHLIGHT, NEUTRAL_COLOR, escape_text, to_rgba
from clusterlab.networks import NetworkAnalysis
from clusterlab.networks.layout import NetworkLayout

MAX_MATRIX_ROWS = 150
"""In a larger adjacency matrix, each row aggregates several nodes."""
_MAX_LABELS = 12
_LABEL_STYLE = {
    "showarrow": False,
    "yshift": 19,
    "font": {"size": 11, "color": "white"},
    "bgcolor": to_rgba(NEUTRAL_COLOR, 0.9),
}


def plot_network(analysis: NetworkAnalysis, layout: NetworkLayout) -> go.Figure:
    """Plot nodes sized by degree, label those of highest degree, and draw cut edges in red."""
    clusters, coordinates = analysis.labels[layout.nodes], layout.positions
    names = [str(name) for name in analysis.network.nodes[layout.nodes]]
    degrees = np.diff(analysis.network.adjacency.indptr)[layout.nodes]
    figure = scatter.plot_scatter(coordinates, clusters, names=names, row_numbers=degrees)
    for trace in figure.data:
        trace.marker.size *= 0.8 + 2 * np.sqrt(trace.customdata / degrees.max())
        trace.marker.update(opacity=1, line={"width": 0.5, "color": "white"})
        trace.hovertemplate = "%{text}<br>Links: %{customdata:,}<extra>%{fullData.name}</extra>"
    is_cut = np.not_equal(*clusters[layout.edges].T)
    scatter.add_edges(figure, coordinates, layout.edges[~is_cut])
    scatter.add_edges(figure, coordinates, layout.edges[is_cut])
    figure.data[1].line.color = to_rgba(NEUTRAL_COLOR, 0.5 if len(is_cut) < 500 else 0.3)
    cut_style = {"color": to_rgba(HIGHLIGHT, 0.5 if is_cut.sum() < 200 else 0.2), "width": 1}
    figure.data[0].update(
        line=cut_style, name="Link between clusters", showlegend=True, legendrank=10**6
    )
    labels = [
        {"x": coordinates[node, 0], "y": coordinates[node, 1], "text": escape_text(names[node], 20)}
        | _LABEL_STYLE
        for node in _select_labeled_nodes(coordinates, degrees)
    ]
    return figure.update_layout(xaxis_visible=False, yaxis_visible=False, annotations=labels)


def _select_labeled_nodes(coordinates: np.ndarray, degrees: np.ndarray) -> list[int]:
    """Select the highest-degree nodes whose labels do not overlap."""
    min_separation, selected = np.ptp(coordinates, axis=0) * [0.1, 0.07], list[int]()
    for node in np.argsort(-degrees, kind="stable")[: 3 * _MAX_LABELS].tolist():
        if (np.abs(coordinates[selected] - coordinates[node]) > min_separation).any(axis=1).all():
            selected.append(node)
    return selected[:_MAX_LABELS]


def plot_adjacency_matrix(analysis: NetworkAnalysis, reordered: bool) -> go.Figure:
    """Plot the adjacency matrix in input order, or grouped by cluster if `reordered`."""
    network, order = analysis.network, analysis.network.input_order
    if reordered:
        order = order[np.argsort(analysis.labels[order], kind="stable")]
    node_count = len(order)
    bin_indices = np.arange(node_count) * min(node_count, MAX_MATRIX_ROWS) // node_count
    sizes = np.bincount(bin_indices)
    pooling = sparse.csr_array((1 / sizes[bin_indices], (bin_indices, order)))
    means = (pooling @ network.adjacency @ pooling.T).toarray()
    central_nodes = order[np.cumsum(sizes) - (sizes + 1) // 2]
    is_unbinned = node_count <= MAX_MATRIX_ROWS
    figure = plot_square_matrix(
        means,
        "Weight" if is_unbinned else "Mean weight",
        names=list(map(str, network.nodes[order])) if is_unbinned else None,
        clusters=analysis.labels[central_nodes] if reordered else None,
    )
    figure.update_xaxes(showticklabels=False)
    # Saturate at the 90th percentile, so that a few large weights do not hide the rest.
    return figure.update_traces(zmin=0, zmax=np.quantile(means[means > 0], 0.9), showscale=False)
