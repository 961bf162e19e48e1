"""Spectral clustering: the neighbor graph, its eigenvectors and non-convex clusters."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from clusterlab.evaluation.scores import compute_cluster_means, compute_within_sum_of_squares
from clusterlab.figures.curves import plot_eigenvalues
from clusterlab.figures.matrices import plot_square_matrix
from clusterlab.figures.style import HIGHLIGHT, NEUTRAL_COLOR, to_rgba
from clusterlab.geometry.axes import compute_principal_axes
from clusterlab.lessons import drawing as draw
from clusterlab.lessons.data import DataSource, PointCloud
from clusterlab.lessons.formatting import format_cluster_sizes, format_quantity
from clusterlab.lessons.lesson import Lesson, Part
from clusterlab.lessons.scenes import Frame, Plot, Scene
from clusterlab.lessons.settings import Number, build_k_setting
from clusterlab.methods import graph_cuts
from clusterlab.methods.kmeans import fit_kmeans
from clusterlab.methods.numbering import to_cluster_numbers
from clusterlab.methods.spectral import SimilarityGraph, SpectralModel, fit_spectral
from clusterlab.runtime.array_types import IntArray
from clusterlab.runtime.formatting import format_count

_MIN_EIGENVALUE_COUNT = 8


def build_spectral_scene(cloud: PointCloud, k: int, neighbours: int) -> Scene:
    fit, kmeans_fit = (
        fit_spectral(cloud.space, k, n_neighbors=neighbours),
        fit_kmeans(cloud.points, k),
    )
    graph, axes = fit.get_graph(cloud.space), cloud.build_axes()
    kmeans_layers = draw.build_kmeans_layers(cloud.points, kmeans_fit.centers, kmeans_fit.labels)
    spectral_plot = Plot(
        axes, [draw.build_markers(cloud.points, fit.labels)], "Spectral clustering"
    )
    comparison_frame = Frame(
        "k-means gives each point to its nearest centre, so its borders are straight. Spectral "
        "clustering follows chains of neighbours, which can curve. Press Forward to see why.",
        [Plot(axes, kmeans_layers, "k-means"), spectral_plot],
        cloud.format_agreements({"k-means": kmeans_fit.labels, "spectral": fit.labels}),
    )
    graph_frame, matrix_frame = _build_graph_frames(
        cloud, graph, fit.labels[graph.rows], neighbours
    )
    graph_frame = replace(graph_frame, panels=[*graph_frame.panels, spectral_plot])
    eigenvalues = graph.get_spectrum(max(_MIN_EIGENVALUE_COUNT, k + 1)).values
    spectrum_frame = Frame(
        "The eigenvalues of the graph's Laplacian count the pieces: a 0 for each separate one, and "
        "a small value for each weakly attached one. Long, thin pieces add small values too, so "
        "a gap counts by its ratio, not by its height.",
        [
            graph_frame.panels[0],
            Plot(
                plot_eigenvalues(eigenvalues, graph.find_eigengap(), k),
                title="The smallest eigenvalues",
            ),
        ],
        {
            "Eigenvalues": ", ".join(
                format_quantity(round(value, 5)) for value in eigenvalues[: k + 2]
            )
        },
    )
    outcome = (
        "The graph has more pieces than clusters, so it cannot say which pieces belong together."
        if graph.component_labels.max() >= k
        else "There, k-means finishes the job."
    )
    embedding_frame = Frame(
        f"The first {k} eigenvectors give each point new coordinates, where linked points land "
        f"together (shaken a little here, so that they show). {outcome}",
        [spectral_plot, _build_embedding_plot(fit)],
        {"Cluster sizes": format_cluster_sizes(fit.labels)}
        | cloud.format_agreements({"spectral": fit.labels}),
    )
    inertia_frame = _build_inertia_frame(cloud, kmeans_fit.labels, fit.labels)
    return Scene(
        [
            comparison_frame,
            inertia_frame,
            graph_frame,
            matrix_frame,
            spectrum_frame,
            embedding_frame,
        ],
        labels=fit.labels,
    )


def _build_inertia_frame(
    cloud: PointCloud, kmeans_labels: IntArray, spectral_labels: IntArray
) -> Frame:
    """Compare `kmeans_labels` and `spectral_labels` by inertia, the k-means objective."""
    points, axes, panels, inertias = cloud.points, cloud.build_axes(), [], []
    for title, labels in (("k-means", kmeans_labels), ("Spectral clustering", spectral_labels)):
        centers = compute_cluster_means(points, labels)
        assignment_lines = draw.build_segments(
            centers[labels], points, to_rgba(NEUTRAL_COLOR, 0.35), 1
        )
        layers = [
            assignment_lines,
            draw.build_markers(points, labels),
            draw.build_center_markers(centers),
        ]
        panels.append(Plot(axes, layers, title))
        inertias.append(compute_within_sum_of_squares(cloud.space, labels))
    outcome = (
        "Spectral clustering's are longer, so k-means is not stuck: by its own measure, its "
        "answer is the better one."
        if inertias[1] > 1.01 * inertias[0]
        else "Here spectral clustering's are just as short, so the two aims agree."
    )
    return Frame(
        "k-means only wants short lines from the points to their centres: a low inertia, the sum "
        f"of their squares. {outcome}",
        panels,
        {
            "Inertia, k-means": format_quantity(inertias[0]),
            "Inertia, spectral": format_quantity(inertias[1]),
        },
    )


def _build_graph_frames(
    cloud: PointCloud, graph: SimilarityGraph, labels: IntArray, neighbor_count: int
) -> list[Frame]:
    nodes, (starts, ends) = graph.nodes.points, sparse.triu(graph.adjacency).nonzero()
    is_cut = labels[starts] != labels[ends]
    layers = [
        draw.build_segments(nodes[starts], nodes[ends], to_rgba(NEUTRAL_COLOR, 0.6), 1),
        draw.build_segments(nodes[starts[is_cut]], nodes[ends[is_cut]], HIGHLIGHT, 2),
        draw.build_markers(nodes, size=6),
    ]
    graph_plot = Plot(cloud.build_axes(), layers, "The neighbour graph")
    component_count = graph.component_labels.max() + 1
    numbers = {"Links": f"{len(starts):,}", "Links between clusters": str(is_cut.sum())}
    text = (
        f"Link each point to its {format_count(neighbor_count, 'nearest neighbour')}, "
        "and forget where the "
        f"points are. The graph has {format_count(component_count, 'separate piece')}."
        + (" The red links will be cut." if is_cut.any() else "")
    )
    adjacency_figure = plot_square_matrix(
        (graph.adjacency.toarray() > 0) * 1.0, "Linked", clusters=to_cluster_numbers(labels)
    )
    adjacency_figure.update_traces(showscale=False)
    matrix_frame = Frame(
        "The same graph as a table: a row and a column for each point, and a mark for each link. "
        "Sorted by cluster, the marks fall into blocks.",
        [graph_plot, Plot(adjacency_figure, title="Who is linked to whom")],
        numbers,
    )
    return [Frame(text, [graph_plot], numbers), matrix_frame]


def _build_embedding_plot(fit: SpectralModel) -> Plot:
    projected, titles = fit.embedding, ("Eigenvector 1", "Eigenvector 2")
    if projected.shape[1] > 2:
        projected, titles = (
            compute_principal_axes(projected, 2).project_points(projected),
            ("Main axis 1", "Main axis 2"),
        )
    jittered = projected + np.random.default_rng(0).normal(0, 0.02, projected.shape)
    return Plot(
        draw.build_axes(jittered, titles),
        [draw.build_markers(jittered, fit.labels)],
        "The embedding",
    )


def build_bisection_scene(cloud: PointCloud, k: int, neighbours: int) -> Scene:
    fit = fit_spectral(cloud.space, k, n_neighbors=neighbours)
    graph, axes = fit.get_graph(cloud.space), cloud.build_axes()
    embedding_plot = Plot(
        axes, [draw.build_markers(cloud.points, fit.labels)], f"The embedding: {k} clusters"
    )
    labels, frames = np.zeros(len(graph.rows), np.int64), []
    for round_number in range(1, 4):
        for cluster in range(labels.max() + 1):
            nodes = np.flatnonzero(labels == cluster)
            if len(nodes) > 1:
                sides = graph_cuts.partition_by_bisection(graph.adjacency[nodes][:, nodes], 2)
                labels[nodes[sides == 1]] = labels.max() + 1
        row_labels, cluster_count = labels[graph.row_nodes], labels.max() + 1
        frames.append(
            Frame(
                f"Round {round_number}: cut every cluster in two by its second eigenvector, "
                "which makes "
                f"{cluster_count}. The embedding uses {k} eigenvectors at once, "
                "so it can give any number.",
                [
                    Plot(
                        axes,
                        [draw.build_markers(cloud.points, row_labels)],
                        f"Halving: {cluster_count} clusters",
                    ),
                    embedding_plot,
                ],
                cloud.format_agreements({"halving": row_labels, "embedding": fit.labels}),
            )
        )
    return Scene(frames, 1, labels=fit.labels)


_NEIGHBORS = Number("neighbours", "Neighbours", 10, 1, 60)
LESSON = Lesson(
    "Why does k-means fail on two rings, and what works?",
    [
        Part(
            "stages",
            "From rings to a graph",
            "Groups that share a centre, as rings do, cannot be told apart by nearness to it. "
            "Links between neighbours can.",
            build_spectral_scene,
            [build_k_setting(2, low=2), _NEIGHBORS],
            DataSource("rings", size=300),
            [
                "On the graph, lower the neighbours to 2. The rings break into pieces.",
                "Raise the neighbours to 60. Links now bridge the gap.",
                "Go back to 10 neighbours and raise the noise until spectral clustering fails.",
            ],
        ),
        Part(
            "halving",
            "Halving, or any k",
            "Halving every cluster gives 2, 4, 8, … clusters, and never 3.",
            build_bisection_scene,
            [build_k_setting(3, low=2), _NEIGHBORS],
            DataSource("blobs"),
            [
                "Step through the rounds. Which real group is cut in two first?",
                "Ask the embedding for 4 clusters, and compare it with round 2.",
            ],
        ),
    ],
    {
        "A neighbour graph has three separate pieces. How many eigenvalues are 0?": "Three. Each "
        "piece has an eigenvector that is constant on it and 0 elsewhere.",
        "Would more restarts let k-means find the rings?": "No. The border between two centres is "
        "always a straight line, and no straight line separates a ring from one around it.",
    },
    r"""$W$ holds the weights of the links, which fade with distance, and the diagonal matrix $D$
holds each point's total weight. The normalised Laplacian is

$$
L = I - D^{-1/2} W D^{-1/2} .
$$

Take the eigenvectors of its $k$ smallest eigenvalues as columns, scale each row to length 1, and
run k-means on the rows. The Cluster page's repeated halving splits one cluster at a time, so it
can stop at any $k$.""",
)
