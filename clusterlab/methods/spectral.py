"""Spectral clustering: build a similarity graph and partition it along weak edges.

`graph_cuts` has the algorithms and papers. A neighbor graph costs about n log n and linear memory;
other affinities store all pairs. Duplicate rows share one node. If there are more connected
components than clusters, each small one joins the cluster of its nearest row.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from clusterlab.geometry.neighbors import query_nearest
from clusterlab.geometry.similarity import (
    SIMILARITIES,
    build_neighbor_graph,
    compute_similarities,
    estimate_bandwidth,
)
from clusterlab.geometry.space import MetricSpace
from clusterlab.methods import graph_cuts
from clusterlab.methods.declaration import (
    ALL_METRICS,
    FittedModel,
    Method,
    Parameter,
    RowLimits,
    check_membership_size,
    compute_kdtree_limits,
    is_finite_with_shape,
)
from clusterlab.methods.graph_cuts import Spectrum
from clusterlab.methods.kmeans import fit_kmeans
from clusterlab.runtime.array_types import FloatArray, IntArray
from clusterlab.runtime.cache import LRUCache
from clusterlab.runtime.errors import ClusterlabError

_GRAPH_CACHE_SIZE = 4
"""A dense graph takes 100 MB, and each parameter change builds another."""


@dataclass(frozen=True, eq=False, kw_only=True)
class SpectralModel(FittedModel):
    embedding: FloatArray
    """Shape (rows, k)."""
    affinity: str
    n_neighbors: int
    width: float | None

    def get_resolved_options(self) -> dict[str, Any]:
        return {"affinity": self.affinity, "n_neighbors": self.n_neighbors, "width": self.width}

    def is_valid(self, row_count: int, k: int, column_count: int) -> bool:
        return (
            is_finite_with_shape(self.embedding, row_count, self.embedding.shape[1])
            and self.n_neighbors > 0
        )

    def get_graph(self, training_space: MetricSpace) -> SimilarityGraph:
        return get_similarity_graph(training_space, self.affinity, self.n_neighbors, self.width)


class SimilarityGraph(NamedTuple):
    adjacency: sparse.csr_array
    nodes: MetricSpace
    """The distinct rows."""
    rows: IntArray
    row_nodes: IntArray
    """A row index for each node (`rows`), and the node index of each row."""
    key: tuple[Any, ...]

    @property
    def component_labels(self) -> IntArray:
        """Each node's connected component."""
        return self.nodes.cache.get_or_compute(
            ("pieces", self.key), lambda: graph_cuts.label_components(self.adjacency)
        )

    def get_spectrum(self, count: int) -> Spectrum:
        key = ("spectrum", self.key, count)
        return self.nodes.cache.get_or_compute(
            key, lambda: graph_cuts.compute_spectrum(self.adjacency, count, self.component_labels)
        )

    def find_eigengap(self) -> int | None:
        """Return the k suggested by the eigengap, independent of how many eigenvalues
        are plotted.
        """
        eigenvalue_count = int(np.clip(self.component_labels.max() + 3, 13, 64))
        return graph_cuts.find_eigengap(self.get_spectrum(eigenvalue_count).values)


def get_similarity_graph(
    space: MetricSpace,
    affinity: str = "nearest_neighbors",
    n_neighbors: int = 10,
    width: float | None = None,
) -> SimilarityGraph:
    key = ("graph", affinity, n_neighbors, width)

    def build_graph() -> SimilarityGraph:
        if affinity == "precomputed":
            rows = row_nodes = np.arange(len(space))
        else:
            rows, row_nodes = np.unique(space.first_duplicate, return_inverse=True)
        nodes = (
            space.take_rows(rows)
            if len(rows) < len(space)
            else space.cache.get_or_compute("nodes", copy_space)
        )
        return SimilarityGraph(
            _build_adjacency(nodes, affinity, n_neighbors, width), nodes, rows, row_nodes, key
        )

    def copy_space() -> MetricSpace:
        """Shallow-copy `space`, so that its cached graph does not form a reference cycle."""
        return MetricSpace(space.points, space.measure, space.metric, space.affinities)

    return space.cache.get_or_compute("graphs", lambda: LRUCache(_GRAPH_CACHE_SIZE)).get_or_compute(
        key, build_graph
    )


def _build_adjacency(
    nodes: MetricSpace, affinity: str, n_neighbors: int, width: float | None
) -> sparse.csr_array:
    if affinity == "nearest_neighbors":
        return build_neighbor_graph(nodes, n_neighbors)
    if affinity != "precomputed":
        weights = compute_similarities(nodes, affinity, width or 1.0).clip(0)
    elif nodes.affinities is not None:
        weights = nodes.affinities.copy()
    else:
        raise ClusterlabError(
            "Given affinities need a square table of likenesses, which this is not. "
            "Choose nearest neighbours."
        )
    np.fill_diagonal(weights, 0.0)
    weights[weights < 1e-12 * weights.max()] = 0.0  # Below the eigensolver's precision.
    return sparse.csr_array(weights)


def fit_spectral(
    space: MetricSpace,
    k: int,
    seed: int = 0,
    affinity: str | None = None,
    n_neighbors: int | None = None,
    width: float | None = None,
    split: str = "embedding",
) -> SpectralModel:
    check_membership_size(len(space), k)
    affinity = affinity or ("nearest_neighbors" if space.affinities is None else "precomputed")
    # In a small table, ten neighbors would connect different clusters.
    n_neighbors = n_neighbors or int(np.clip(len(space) // 4, 2, 10))
    if affinity in ("gaussian", "inverse_distance"):
        width = width or estimate_bandwidth(space, n_neighbors)
    graph = get_similarity_graph(space, affinity, n_neighbors, width)
    embedding, component_labels = (
        graph_cuts.build_embedding(graph.get_spectrum(k), k),
        graph.component_labels,
    )
    notes: tuple[str, ...] = ()
    if component_labels.max() >= k:
        labels = _merge_small_components(graph.nodes, component_labels, k)
        notes = (
            f"The links leave the rows in {component_labels.max() + 1:,} separate pieces, "
            "more than there "
            "are clusters; each small piece joined its nearest cluster.",
        )
    elif component_labels.max() == k - 1:
        labels = component_labels
    elif split == "halving":
        labels = graph_cuts.partition_by_bisection(graph.adjacency, k)
    else:
        labels = fit_kmeans(embedding, k, seed, tol=1e-4).labels
    return SpectralModel(
        labels=labels[graph.row_nodes],
        embedding=embedding[graph.row_nodes],
        affinity=affinity,
        n_neighbors=n_neighbors,
        width=width,
        notes=notes,
    )


def _merge_small_components(nodes: MetricSpace, component_labels: IntArray, k: int) -> IntArray:
    large_nodes, small_nodes = (
        np.flatnonzero(component_labels < k),
        np.flatnonzero(component_labels >= k),
    )
    neighbors = query_nearest(nodes.take_rows(large_nodes), nodes.take_rows(small_nodes))
    distance_order = np.argsort(neighbors.distances[:, 0], kind="stable")
    closest_nodes = distance_order[
        np.unique(component_labels[small_nodes][distance_order], return_index=True)[1]
    ]
    return np.r_[np.arange(k), component_labels[large_nodes[neighbors.rows[closest_nodes, 0]]]][
        component_labels
    ]


def _get_row_limits(space: MetricSpace, options: Mapping[str, Any]) -> RowLimits:
    if options["affinity"] not in (None, "nearest_neighbors") or space.affinities is not None:
        return RowLimits(3000, 10_000)
    sampling_threshold, max_rows = compute_kdtree_limits(
        space, 20_000, 100_000 if space.width < 3 else 40_000
    )
    neighbor_count = options["n_neighbors"] or 10
    return RowLimits(
        min(sampling_threshold, 1_000_000 // neighbor_count),
        min(max_rows, 20_000_000 // neighbor_count),
    )


METHOD = Method(
    name="spectral",
    title="Graph cut (spectral)",
    prose_name="spectral clustering",
    guidance="Suits rings, chains and other connected shapes; fails when noise bridges them.",
    run=fit_spectral,
    parameters=(
        Parameter(
            "affinity",
            "Links between rows",
            "How the likeness of two rows is measured.",
            None,
            {"nearest_neighbors": "Nearest neighbours", **SIMILARITIES, "precomputed": "As given"},
            is_advanced=True,
        ),
        Parameter(
            "n_neighbors",
            "Neighbours",
            "Too few break a group apart; too many bridge the gaps.",
            None,
            low=1,
            high=1000,
            is_integer=True,
            slider_range=(2, 50),
            depends_on=("affinity", ("nearest_neighbors",)),
        ),
        Parameter(
            "width",
            "Reach",
            "The distance at which likeness has faded to about half.",
            None,
            excludes_low=True,
            is_advanced=True,
            depends_on=("affinity", ("gaussian", "inverse_distance")),
        ),
        Parameter(
            "split",
            "How to cut",
            "All clusters at once, or one split at a time by the Fiedler vector.",
            "embedding",
            {"embedding": "All at once", "halving": "Repeated halving"},
            is_advanced=True,
        ),
    ),
    get_metrics=lambda options: ALL_METRICS,
    get_row_limits=_get_row_limits,
    depends_on_axes=lambda options: options["affinity"] in ("cosine", "inner_product"),
    saved_records={"spectral": SpectralModel},
)
