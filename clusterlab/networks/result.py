"""The result of clustering a network, with its statistics and summary tables."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from clusterlab.methods.declaration import K_PARAMETER, SEED_PARAMETER, Parameter
from clusterlab.methods.numbering import renumber_by_size
from clusterlab.networks import partitioning
from clusterlab.networks.modularity import (
    compute_modularity,
    compute_row_argmax,
    drop_cut_edges,
    get_cut_edge_mask,
    sum_weights_by_cluster,
)
from clusterlab.networks.network import Network
from clusterlab.networks.reading import read_network
from clusterlab.runtime import progress
from clusterlab.runtime.array_types import IntArray
from clusterlab.runtime.errors import ClusterlabError
from clusterlab.runtime.formatting import format_count

METHOD = Parameter(
    "method",
    "How to divide",
    "Both are spectral clustering. Halving splits one cluster at a time.",
    "spectral",
    {"spectral": "All at once", "halving": "Repeated halving"},
)
_WEAK_MARGIN, _CLEAR_MARGIN = 0.02, 0.06
_MAX_EIGENVECTOR_CELLS = 50_000_000
"""The limit on nodes × clusters, which is the size of the eigenvector matrix."""


@dataclass(frozen=True, eq=False)
class NetworkAnalysis:
    network: Network
    labels: IntArray
    """Each node's cluster from 1, largest first; 0 for a small component or an isolated node."""
    method: str
    seed: int

    @property
    def k(self) -> int:
        return int(self.labels.max())

    @property
    def clusters(self) -> pd.Series:
        return pd.Series(self.labels, self.network.nodes, name="cluster", copy=True)

    @cached_property
    def modularity(self) -> float:
        return compute_modularity(self.network.graph, self.labels)

    @cached_property
    def edges_cut(self) -> int:
        return int(get_cut_edge_mask(self.network.adjacency, self.labels).sum()) // 2

    @cached_property
    def null_modularity(self) -> float:
        """The maximum modularity that the same method reaches on randomly rewired copies."""
        if self.k == 1:
            return self.modularity
        modularities = []
        with progress.track_stage("Comparing with shuffled links"):
            for rewired in self.network.rewired_copies:
                k = min(self.k, rewired.connected_node_count)
                modularities.append(analyze_network(rewired, k, method=self.method).modularity)
        return max(modularities, default=self.modularity)

    @property
    def verdict(self) -> str:
        """One of "clear", "weak" and "none", by the margin of `modularity` over
        `null_modularity`.
        """
        margin = self.modularity - self.null_modularity
        return "clear" if margin >= _CLEAR_MARGIN else "weak" if margin >= _WEAK_MARGIN else "none"

    @property
    def suggestion(self) -> partitioning.KSuggestion:
        return _get_cached_suggestion(self.network, self.seed)

    @property
    def notes(self) -> tuple[str, ...]:
        """Messages about input cleanup and the treatment of disconnected components."""
        component_labels, notes = self.network.component_labels, list(self.network.notes)
        if component_labels.max():
            largest_size_text = format_count(int((component_labels == 0).sum()), "member")
            notes.append(
                f"The network has {component_labels.max() + 1:,} parts with no link between them; "
                "the largest "
                f"has {largest_size_text}."
            )
        if unassigned_count := int((self.labels == 0).sum()):
            notes.append(
                f"In no cluster (0): {format_count(unassigned_count, 'member')} alone or in small "
                "parts."
            )
        if len(np.unique(component_labels[self.labels > 0])) > self.k:
            notes.append("There are more large parts than clusters, so some share a cluster.")
        return tuple(notes)

    @cached_property
    def node_table(self) -> pd.DataFrame:
        """One row per node: its cluster, its degree and its edges to other clusters."""
        adjacency = self.network.adjacency
        intra_cluster = drop_cut_edges(adjacency, self.labels)
        inter_cluster = adjacency - intra_cluster
        cut_edge_counts = np.diff(inter_cluster.indptr)
        nearest_clusters = pd.Series(
            compute_row_argmax(sum_weights_by_cluster(inter_cluster, self.labels)), dtype="Int64"
        ).where(cut_edge_counts > 0)
        weights = adjacency.sum(axis=1)
        columns = {
            "member": self.network.nodes,
            "cluster": self.labels,
            "links": np.diff(adjacency.indptr),
            "links to other clusters": cut_edge_counts,
            "share of weight outside": inter_cluster.sum(axis=1)
            / np.where(weights > 0, weights, 1),
            "closest other cluster": nearest_clusters,
        }
        return pd.DataFrame(columns)

    @property
    def bridges(self) -> pd.DataFrame:
        """The nodes with edges to other clusters, in descending order of that edge count."""
        sort_columns = ["links to other clusters", "share of weight outside"]
        bridge_rows = self.node_table[self.node_table[sort_columns[0]] > 0]
        return bridge_rows.sort_values(
            sort_columns, ascending=False, kind="stable", ignore_index=True
        )

    @property
    def summary(self) -> pd.DataFrame:
        """One row per cluster: its size, its edge counts and its three highest-degree nodes."""
        ranked = self.node_table.sort_values("links", ascending=False, kind="stable")
        groups = ranked[ranked["cluster"] > 0].groupby("cluster")
        cut_edge_counts = groups["links to other clusters"].sum()
        columns = {
            "members": groups.size(),
            "links inside": (groups["links"].sum() - cut_edge_counts) // 2,
            "links out": cut_edge_counts,
            "best linked": groups["member"].agg(lambda names: ", ".join(map(str, names.iloc[:3]))),
        }
        return pd.DataFrame(columns).reset_index()


def analyze_network(
    source: Any,
    k: int | None = None,
    *,
    columns: Sequence[str | None] | None = None,
    method: str = "spectral",
    seed: int = 0,
) -> NetworkAnalysis:
    """Partition the nodes (members) of a network into clusters.

    Parameters
    ----------
    source : path, Table, DataFrame, array or SciPy sparse matrix
        An edge list or an adjacency matrix.
    k : int, optional
        The number of clusters. By default, the suggested one.
    columns : sequence of str, optional
        For an edge list: the columns of a link's two ends and, optionally, of its weight. With
        two names, every link counts the same. By default they are detected.
    method : {"spectral", "halving"}, default="spectral"
        k-means on the spectral embedding, or recursive bisection.
    seed : int, default=0
        The seed for k-means initialization and refinement.

    Returns
    -------
    NetworkAnalysis
        With `clusters` (a Series indexed by member), `k`, `modularity`, `edges_cut`,
        `verdict`, `notes`, and the DataFrames `summary` and `bridges`.

    Examples
    --------
    >>> links = pd.DataFrame({"source": list("abcdefc"), "target": list("bcaefdd")})
    >>> analyze_network(links, k=2).edges_cut
    1
    """
    k, method, seed = (
        K_PARAMETER.validate_value(k),
        METHOD.validate_value(method),
        SEED_PARAMETER.validate_value(seed),
    )
    network = read_network(source, columns=columns)
    k = _get_cached_suggestion(network, seed).k if k is None else k
    if k > get_max_clusters(network):
        raise ClusterlabError(
            f"You asked for {k:,} clusters, but this network of "
            f"{format_count(network.connected_node_count, 'linked member')} can be divided into at "
            "most "
            f"{get_max_clusters(network):,}. Ask for fewer."
        )
    with progress.track_stage("Dividing the network"):
        raw_labels = partitioning.partition_network(network, k, method == "halving", seed)
    return NetworkAnalysis(network, renumber_by_size(raw_labels), method, seed)


def get_max_clusters(network: Network) -> int:
    node_count = network.connected_node_count
    return min(node_count, max(_MAX_EIGENVECTOR_CELLS // node_count, partitioning.DEFAULT_MAX_K))


def _get_cached_suggestion(network: Network, seed: int) -> partitioning.KSuggestion:
    with progress.track_stage("Choosing the number of clusters"):
        return network.cache.get_or_compute(
            ("suggestion", seed), lambda: partitioning.suggest_k(network, seed)
        )
