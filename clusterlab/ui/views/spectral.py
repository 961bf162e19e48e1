"""The steps of spectral clustering: the graph, its eigenvalues, the embedding and the matrix."""

import numpy as np
from scipy import sparse

from clusterlab.analysis import Analysis
from clusterlab.figures import scatter
from clusterlab.figures.cluster_plot import build_legend, get_row_names, merge_uncolored_clusters
from clusterlab.figures.curves import plot_eigenvalues
from clusterlab.figures.matrices import plot_square_matrix
from clusterlab.figures.row_links import link_row_numbers, link_row_spans
from clusterlab.figures.sampling import sample_plot_rows
from clusterlab.figures.viewpoints import compute_plot_coordinates, get_default_viewpoint
from clusterlab.methods.spectral import SimilarityGraph, SpectralModel
from clusterlab.ui.views.k_selection import set_clicked_k
from clusterlab.ui.views.panel import render_figure

_MAX_EDGES, _MAX_NODES, _MAX_MATRIX_SIZE = 6000, 3000, 100


def render_eigenvalues(analysis: Analysis) -> None:
    graph = _get_graph(analysis)
    eigengap_k = graph.find_eigengap()
    values = graph.get_spectrum(int(np.clip(max(analysis.k, eigengap_k or 0) + 3, 13, 64))).values
    caption = "As many values near zero as there are groups, then a gap. Click one to cut after it."
    if eigengap_k is None:
        caption += " Here they rise steadily, so no number is marked."
    figure = plot_eigenvalues(values, eigengap_k, analysis.k)
    render_figure(figure, "eigenvalues", caption, on_select=set_clicked_k)


def render_graph(analysis: Analysis) -> None:
    graph = _get_graph(analysis)
    edges = sparse.triu(graph.adjacency, 1, "coo")
    # A dense graph shows its strongest links, and a large one links drawn at random.
    is_large = len(graph.rows) > _MAX_NODES
    priority = np.random.default_rng(0).random(edges.nnz) if is_large else edges.data
    edge_indices = np.argsort(-priority, kind="stable")[: _MAX_NODES if is_large else _MAX_EDGES]
    endpoints = np.column_stack(edges.coords)[edge_indices]
    nodes = np.unique(endpoints) if is_large else np.arange(len(graph.rows))
    rows = analysis.fit.rows[graph.rows[nodes]]
    plane = compute_plot_coordinates(analysis, get_default_viewpoint(analysis), rows)
    figure = scatter.plot_scatter(
        plane.points,
        merge_uncolored_clusters(analysis.partition.labels[rows]),
        build_legend(analysis),
        titles=plane.titles,
        names=get_row_names(analysis, rows),
        row_numbers=analysis.prepared.rows[rows] + 1,
    )
    link_row_numbers(figure)
    scatter.add_edges(figure, plane.points, np.searchsorted(nodes, endpoints))
    caption = "The method cuts this graph where the links are fewest and weakest."
    if len(edge_indices) < edges.nnz:
        caption += f" Showing {len(edge_indices):,} of {edges.nnz:,} links."
    render_figure(figure, "graph", caption)


def render_embedding(analysis: Analysis) -> None:
    coordinates = _get_spectral_model(analysis).embedding
    # With three or more eigenvectors, the first is the least informative.
    first_axis = int(coordinates.shape[1] > 2)
    coordinates = np.pad(coordinates, ((0, 0), (0, 1)))[:, first_axis : first_axis + 2]
    fitted_rows = analysis.fit.rows
    sample_indices = sample_plot_rows(
        coordinates, analysis.partition.labels[fitted_rows], _MAX_NODES
    )
    rows = fitted_rows[sample_indices]
    figure = scatter.plot_scatter(
        coordinates[sample_indices],
        merge_uncolored_clusters(analysis.partition.labels[rows]),
        build_legend(analysis),
        titles=[f"Eigenvector {first_axis + axis}" for axis in (1, 2)],
        names=get_row_names(analysis, rows),
        row_numbers=analysis.prepared.rows[rows] + 1,
    )
    link_row_numbers(figure)
    caption = "Linked rows land together here, so even rings become spots that are easy to part."
    if len(sample_indices) < len(coordinates):
        caption += f" Showing {len(sample_indices):,} of {len(coordinates):,} rows."
    render_figure(figure, "embedding", caption)


def render_affinities(analysis: Analysis) -> None:
    graph = _get_graph(analysis)
    rows = analysis.fit.rows[graph.rows]
    row_count, clusters = len(rows), merge_uncolored_clusters(analysis.partition.labels[rows])
    order = np.argsort(clusters, kind="stable")
    # Adjacent rows share a bin, so that a large sparse matrix is never densified.
    bin_indices = np.arange(row_count) * min(row_count, _MAX_MATRIX_SIZE) // row_count
    averaging_matrix = sparse.csr_array(
        (1 / np.bincount(bin_indices)[bin_indices], (bin_indices, order))
    )
    first_in_bin = order[np.unique(bin_indices, return_index=True)[1]]
    figure = plot_square_matrix(
        (averaging_matrix @ graph.adjacency @ averaging_matrix.T).toarray(),
        "Likeness",
        names=get_row_names(analysis, rows[first_in_bin]),
        clusters=clusters[first_in_bin],
        legend=build_legend(analysis),
    )
    starts = np.searchsorted(bin_indices, np.arange(len(first_in_bin) + 1))
    link_row_spans(
        figure, figure.data[0], analysis.prepared.rows[rows[order]], starts[:-1], starts[1:]
    )
    caption = "Rows sorted by cluster. A good cut leaves little outside the boxes."
    render_figure(figure, "affinities", caption)


def _get_spectral_model(analysis: Analysis) -> SpectralModel:
    return analysis.fit.get_model(SpectralModel)


def _get_graph(analysis: Analysis) -> SimilarityGraph:
    return _get_spectral_model(analysis).get_graph(analysis.fit.training_space)
