"""The `Network` type, and normalization of duplicate, directed, loop and invalid edges."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from clusterlab.methods.graph_cuts import label_components
from clusterlab.runtime.array_types import FloatArray, IntArray
from clusterlab.runtime.cache import LRUCache
from clusterlab.runtime.errors import ClusterlabError
from clusterlab.runtime.formatting import format_count
from clusterlab.tables import EdgeColumns, Table


@dataclass(frozen=True, eq=False)
class Network:
    nodes: pd.Index
    adjacency: sparse.csr_array
    """Symmetric, with positive weights and an empty diagonal."""
    input_order: IntArray
    """Node indices in order of first appearance in the input."""
    name: str
    notes: tuple[str, ...]
    table: Table | None = field(default=None, repr=False)
    """The edge list, from which other columns can be selected. None for a matrix."""
    columns: EdgeColumns | None = None
    """The columns of `table` that define the edges."""
    cache: LRUCache = field(default_factory=lambda: LRUCache(48), repr=False)

    @cached_property
    def graph(self) -> sparse.csr_array:
        """`adjacency` scaled to a maximum of 1, so that sums of squared weights cannot overflow."""
        graph = self.adjacency / self.adjacency.data.max()
        graph.data.clip(1e-100, out=graph.data)  # An edge that underflows to 0 would be lost.
        return graph

    @cached_property
    def component_labels(self) -> IntArray:
        """Each node's connected component, numbered in order of decreasing size."""
        return label_components(self.adjacency)

    @property
    def cell_count(self) -> int:
        """Approximate memory use with eigenvectors, as the equivalent number of table cells."""
        table_size = 0 if self.table is None else self.table.typed.size
        return 4 * self.adjacency.nnz + 50 * len(self.nodes) + table_size

    @property
    def edge_count(self) -> int:
        return self.adjacency.nnz // 2

    @property
    def connected_node_count(self) -> int:
        return int(np.count_nonzero(np.diff(self.adjacency.indptr)))

    @property
    def is_weighted(self) -> bool:
        return bool(self.adjacency.data.min() < self.adjacency.data.max())

    @cached_property
    def unweighted(self) -> Network:
        """A copy with every edge weight set to 1."""
        notes = (*self.notes, "The weights are off, so every link counts the same.")
        return Network(self.nodes, self.adjacency.sign(), self.input_order, self.name, notes)

    @cached_property
    def rewired_copies(self) -> list[Network]:
        """Degree-preserving random rewirings of the network (the configuration model).

        A small network gets more copies, because its null modularity has a higher variance.
        """
        edges, rng, copies = sparse.triu(self.graph).tocoo(), np.random.default_rng(0), []
        for _ in range(int(np.clip(3000 // edges.nnz, 1, 9))):
            endpoints = (
                rng.permutation(np.concatenate(edges.coords)).astype(np.int64).reshape(-1, 2)
            )
            if (endpoints[:, 0] != endpoints[:, 1]).any():
                rewired = build_adjacency(self.nodes, endpoints, edges.data)[0]
                copies.append(Network(self.nodes, rewired, self.input_order, self.name, ()))
        return copies


def build_adjacency(
    nodes: pd.Index, endpoints: IntArray, weights: FloatArray
) -> tuple[sparse.csr_array, list[str]]:
    """Build a symmetric matrix from `endpoints`, shape (edges, 2), with notes on any cleanup."""
    is_loop = endpoints[:, 0] == endpoints[:, 1]
    _validate_weights(nodes, endpoints[~is_loop], weights[~is_loop])
    is_missing, is_zero = np.isnan(weights) & ~is_loop, (weights == 0) & ~is_loop
    positive_weights = weights[(weights > 0) & ~is_loop]
    median_weight = float(np.median(positive_weights)) if len(positive_weights) else 1.0
    is_valid = ~is_loop & ~is_zero
    if not is_valid.any():
        raise ClusterlabError(
            "No link joins two different members. List at least one, with a weight above zero."
        )
    directed = _sum_duplicate_edges(
        len(nodes), endpoints[is_valid], np.where(is_missing, median_weight, weights)[is_valid]
    )
    is_symmetric = (directed != directed.T).nnz == 0
    adjacency = directed if is_symmetric else (directed + directed.T).tocsr()
    duplicate_count = int(is_valid.sum()) - (adjacency.nnz if is_symmetric else adjacency.nnz // 2)
    messages = {
        "Left out {} from a member to itself.": is_loop.sum(),
        "Left out {} of weight zero.": is_zero.sum(),
        (
            f"Gave the middle weight, {median_weight:g}, to {{}} with no number for a weight."
        ): is_missing.sum(),
        (
            "Added {} to an earlier one between the same two members, in either direction."
        ): duplicate_count,
    }
    notes = [
        text.format(format_count(int(count), "link")) for text, count in messages.items() if count
    ]
    if is_symmetric:
        notes.append("Every link is given in both directions, and was counted once.")
    return adjacency, notes


def _validate_weights(nodes: pd.Index, endpoints: IntArray, weights: FloatArray) -> None:
    if len(invalid_indices := np.flatnonzero((weights < 0) | (weights > 1e300))):
        source, target = nodes[endpoints[invalid_indices[0]]]
        raise ClusterlabError(
            f"The link from “{source}” to “{target}” has the weight "
            f"{weights[invalid_indices[0]]:g}. A "
            "weight says how strong a link is, so it cannot be negative or infinite. Correct or "
            f"remove the {format_count(len(invalid_indices), 'link')} of this kind."
        )


def _sum_duplicate_edges(
    node_count: int, endpoints: IntArray, weights: FloatArray
) -> sparse.csr_array:
    """Sum duplicates in order of ascending weight, so rounding is independent of input order."""
    flat_indices = endpoints[:, 0] * node_count + endpoints[:, 1]
    order = np.lexsort((weights, flat_indices))
    starts = np.flatnonzero(np.diff(flat_indices[order], prepend=-1))
    rows, columns = endpoints[order[starts]].T.astype(np.int32)
    sums = np.add.reduceat(weights[order], starts)
    return sparse.csr_array((sums, (rows, columns)), shape=(node_count, node_count))
