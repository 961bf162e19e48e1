"""Smoothed k-means: average each row with its nearest neighbors, then run k-means.

The averaging is a low-pass filter on the neighbor graph (Zhang and others 2019). It removes the
noise that hides groups in many dimensions, such as those of text. k-means starts from Ward's tree,
so there is no random start and every k reuses the tree. The cost is quadratic in the rows.
Duplicate rows share one node. Ties go to the first center.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from clusterlab.geometry.metrics import make_space
from clusterlab.geometry.neighbors import find_neighbors, query_nearest
from clusterlab.geometry.space import MetricSpace
from clusterlab.methods.declaration import (
    EUCLIDEAN_METRICS,
    FittedModel,
    Method,
    Parameter,
    Prediction,
    RowLimits,
)
from clusterlab.methods.hierarchy import cut_tree
from clusterlab.methods.kmeans import fit_kmeans
from clusterlab.methods.linkages.ward import compute_ward_linkage
from clusterlab.runtime import progress
from clusterlab.runtime.array_types import FloatArray, IntArray

_STEP_COUNT = 3
_NEIGHBORS_PER_ROOT_ROW = 0.75
_OWN_WEIGHT = 0.02
"""The weight of a row's own position after smoothing, which keeps distinct rows distinct."""
_VOTER_COUNT = 10


@dataclass(frozen=True, eq=False, kw_only=True)
class SmoothedKMeansModel(FittedModel):
    n_neighbors: int

    def get_resolved_options(self) -> dict[str, Any]:
        return {"n_neighbors": self.n_neighbors}

    def predict(self, training_space: MetricSpace, queries: MetricSpace) -> Prediction:
        """Label each query by a vote of its nearest training rows, weighted by 1 / distance."""
        rows, distances = queries.cache.get_or_compute(
            ("voters in", training_space),
            lambda: query_nearest(training_space, queries, _VOTER_COUNT),
        )
        weights = np.divide(
            distances[:, :1], distances, out=np.ones_like(distances), where=distances > 0
        )
        query_indices = np.repeat(np.arange(len(queries)), rows.shape[1])
        votes = sparse.csr_array((weights.ravel(), (query_indices, self.labels[rows].ravel())))
        return Prediction(np.asarray(votes.argmax(axis=1), np.int64))


class SmoothedGraph(NamedTuple):
    nodes: MetricSpace
    """The distinct rows after smoothing, with the Euclidean distance."""
    rows: IntArray
    row_nodes: IntArray
    """A row index for each node (`rows`), and the node index of each row."""
    n_neighbors: int
    adjacency: sparse.csr_array
    linkage: FloatArray

    def compute_node_labels(self, k: int) -> IntArray:
        membership = _build_membership(cut_tree(self.linkage, k))
        centers = membership @ self.nodes.points / membership.sum(axis=1)[:, None]
        return fit_kmeans(self.nodes.points, k, init=centers, tol=1e-4).labels

    def compute_link_fractions(self, node_labels: IntArray) -> tuple[float, float]:
        """Return the fraction of link weight within clusters, and its expectation by chance."""
        membership = _build_membership(node_labels)
        fractions = (membership @ self.adjacency @ membership.T).toarray() / self.adjacency.sum()
        return float(fractions.trace()), float(np.square(fractions.sum(axis=0)).sum())


def get_smoothed_graph(space: MetricSpace, n_neighbors: int | None = None) -> SmoothedGraph:
    """Smooth the distinct rows of `space`, of which there must be at least two."""
    rows, row_nodes = np.unique(space.first_duplicate, return_inverse=True)
    neighbor_count = min(
        n_neighbors or round(_NEIGHBORS_PER_ROOT_ROW * len(rows) ** 0.5), len(rows)
    )

    def build_graph() -> SmoothedGraph:
        distinct_space = space.take_rows(rows)
        adjacency = _build_adjacency(distinct_space, neighbor_count)
        nodes = make_space(_smooth_points(distinct_space, adjacency))
        linkage = compute_ward_linkage(nodes)
        return SmoothedGraph(nodes, rows, row_nodes, neighbor_count, adjacency, linkage)

    return space.cache.get_or_compute(("smoothed", neighbor_count), build_graph)


def _build_membership(labels: IntArray) -> sparse.csr_array:
    """Return the indicator matrix of `labels`, shape (clusters, rows)."""
    return sparse.csr_array((np.ones(len(labels)), (labels, np.arange(len(labels)))))


def _build_adjacency(space: MetricSpace, neighbor_count: int) -> sparse.csr_array:
    """Link each row to its nearest rows, itself included. A mutual link has weight 2."""
    neighbors = find_neighbors(space, neighbor_count).rows
    starts = np.arange(len(space) + 1) * neighbor_count
    directed = sparse.csr_array(
        (np.ones(neighbors.size), neighbors.ravel(), starts), (len(space), len(space))
    )
    return directed + directed.T


def _smooth_points(space: MetricSpace, adjacency: sparse.csr_array) -> FloatArray:
    points = space.points
    for _ in range(_STEP_COUNT):
        points = adjacency @ points / adjacency.sum(axis=1)[:, None]
        if space.metric == "cosine":  # Directions are averaged on the unit sphere.
            points /= np.maximum(np.linalg.norm(points, axis=1, keepdims=True), 1e-12)
    return points + _OWN_WEIGHT * (space.points - points)


def fit_smoothed_kmeans(
    space: MetricSpace, k: int, seed: int = 0, n_neighbors: int | None = None
) -> SmoothedKMeansModel:
    progress.report_progress()
    if space.count_distinct(2) < 2:
        return SmoothedKMeansModel(labels=np.zeros(len(space), np.int64), n_neighbors=1)
    graph = get_smoothed_graph(space, n_neighbors)
    labels = graph.compute_node_labels(k)[graph.row_nodes]
    return SmoothedKMeansModel(labels=labels, n_neighbors=graph.n_neighbors)


METHOD = Method(
    name="smoothed",
    title="Smoothed k-means",
    prose_name="k-means on rows averaged with their nearest neighbours",
    guidance="Suits text and other data with many columns; can absorb very small groups.",
    run=fit_smoothed_kmeans,
    parameters=(
        Parameter(
            "n_neighbors",
            "Neighbours",
            "Each row is averaged with this many. Fewer keep small groups apart.",
            None,
            low=1,
            high=1000,
            is_integer=True,
            slider_range=(1, 80),
        ),
    ),
    get_metrics=lambda options: EUCLIDEAN_METRICS,
    get_row_limits=lambda space, options: RowLimits(6000, 20_000),
    saved_records={"smoothed": SmoothedKMeansModel},
)
