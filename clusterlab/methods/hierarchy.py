"""Build, cut and query dendrograms in SciPy's linkage format.

Row i of a linkage matrix merges two nodes into node `row_count + i` and holds its height and size.
No function is recursive, so trees of any depth are safe.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from clusterlab.geometry.space import MetricSpace
from clusterlab.geometry.spanning import find_root
from clusterlab.methods.declaration import FittedModel, Parameter, is_finite_with_shape
from clusterlab.runtime.array_types import FloatArray, IntArray
from clusterlab.runtime.compiled import kernel

HEIGHT_PARAMETER = Parameter(
    "height", "Cut height", "Cut the tree at this height, in place of a number of clusters.", None
)


@dataclass(frozen=True, eq=False, kw_only=True)
class HierarchicalModel(FittedModel):
    linkage: FloatArray
    linkage_method: str | None = None
    """The agglomerative linkage method; None for a divisive tree."""

    def is_valid(self, row_count: int, k: int, column_count: int) -> bool:
        """Check that each non-root node is merged once, after its creation, and that
        sizes add up.
        """
        children, sizes = self.linkage[:, :2], np.r_[np.ones(row_count), self.linkage[:, 3]]
        return (
            is_finite_with_shape(self.linkage, row_count - 1, 4)
            and np.array_equal(np.sort(children, axis=None), np.arange(2 * row_count - 2))
            and bool((children.max(axis=1) < np.arange(row_count, 2 * row_count - 1)).all())
            and np.array_equal(sizes[children.astype(np.int64)].sum(axis=1), sizes[row_count:])
        )

    def get_resolved_options(self) -> dict[str, Any]:
        return {"linkage": self.linkage_method} if self.linkage_method else {}

    @property
    def coefficient(self) -> float:
        """The agglomerative or divisive coefficient: near 1 if leaves merge at low heights."""
        heights = self.linkage[:, 2]
        if not heights.any():
            return 0.0
        row_count = len(self.labels)
        leaf_height_sum = sum(
            (heights * (children < row_count)).sum() for children in self.linkage.T[:2]
        )
        return float(1 - leaf_height_sum / (row_count * heights.max()))


def build_hierarchical_model(
    linkage: FloatArray, k: int, height: float | None, linkage_method: str | None = None
) -> HierarchicalModel:
    cluster_count = k if height is None else count_clusters_at_height(linkage, height)
    return HierarchicalModel(
        labels=cut_tree(linkage, cluster_count), linkage=linkage, linkage_method=linkage_method
    )


@kernel
def build_linkage_from_edges(edges: IntArray, heights: FloatArray) -> FloatArray:
    """Build a linkage matrix by merging the clusters at the endpoints of `edges`, in order."""
    row_count = len(edges) + 1
    parent, node, size = np.arange(row_count), np.arange(row_count), np.ones(row_count, np.int64)
    linkage = np.empty((row_count - 1, 4))
    for i in range(row_count - 1):
        a, b = find_root(parent, edges[i, 0]), find_root(parent, edges[i, 1])
        if size[a] > size[b]:
            a, b = b, a
        linkage[i, 0], linkage[i, 1] = min(node[a], node[b]), max(node[a], node[b])
        parent[a], node[b], size[b] = b, row_count + i, size[a] + size[b]
        linkage[i, 2], linkage[i, 3] = heights[i], size[b]
    return linkage


def build_sorted_linkage(edges: IntArray, heights: FloatArray) -> FloatArray:
    order = np.argsort(heights, kind="stable")
    return build_linkage_from_edges(edges[order], heights[order])


@kernel
def cut_tree(linkage: FloatArray, k: int) -> IntArray:
    """Undo the last `k - 1` merges, giving exactly `k` clusters even with ties or inversions."""
    row_count = len(linkage) + 1
    root = np.arange(2 * row_count - 1)
    for i in range(row_count - k - 1, -1, -1):
        root[int(linkage[i, 0])] = root[int(linkage[i, 1])] = root[row_count + i]
    root_labels, labels, next_label = (
        np.full(2 * row_count - 1, -1),
        np.empty(row_count, np.int64),
        0,
    )
    for row in range(row_count):
        if root_labels[root[row]] < 0:
            root_labels[root[row]], next_label = next_label, next_label + 1
        labels[row] = root_labels[root[row]]
    return labels


def compute_monotonic_heights(linkage: FloatArray) -> FloatArray:
    """Return the running maximum height after 0, 1, 2, ... merges."""
    return np.maximum.accumulate(np.r_[0.0, linkage[:, 2]])


def count_clusters_at_height(linkage: FloatArray, height: float) -> int:
    """Count the clusters that remain before the first merge above `height`."""
    return 1 + int(np.count_nonzero(compute_monotonic_heights(linkage)[1:] > height))


def compute_cut_height(linkage: FloatArray, k: int) -> float:
    """Return the midpoint of the height interval that gives `k` clusters."""
    heights = compute_monotonic_heights(linkage)
    return float(np.r_[heights, 1.1 * heights[-1]][len(heights) - k :][:2].mean())


def compute_gap_ratios(linkage: FloatArray) -> FloatArray:
    """For k = 1, 2, ..., return the next merge height divided by the last; NaN for k = 1.

    Heights grow with cluster size, so a difference nearly always favors k = 2. Both heights are
    offset by 1% of the maximum, so that a merge at height 0 cannot dominate.
    """
    heights = compute_monotonic_heights(linkage)[::-1]
    heights = heights + (heights[0] / 100 or 1.0)
    return np.r_[np.nan, heights[:-1] / heights[1:]]


def find_largest_gap(linkage: FloatArray) -> int:
    """Return the k with the largest gap ratio, from 2 to 20 and at most half the rows."""
    ratios = compute_gap_ratios(linkage)[: int(np.clip(len(linkage) // 2 + 1, 2, 20))]
    return int(np.nanargmax(ratios)) + 1 if len(ratios) > 1 else 1


class LeafSpans(NamedTuple):
    """In left-to-right leaf order, each node covers `size` positions from `start`."""

    start: IntArray
    size: IntArray

    @property
    def order(self) -> IntArray:
        """The row index at each leaf position."""
        return np.argsort(self.start[: (len(self.start) + 1) // 2])


@kernel
def compute_leaf_spans(linkage: FloatArray) -> LeafSpans:
    row_count = len(linkage) + 1
    start, size = np.zeros(2 * row_count - 1, np.int64), np.ones(2 * row_count - 1, np.int64)
    for i in range(row_count - 1):
        size[row_count + i] = int(linkage[i, 3])
    for i in range(row_count - 2, -1, -1):
        left, right = int(linkage[i, 0]), int(linkage[i, 1])
        start[left], start[right] = start[row_count + i], start[row_count + i] + size[left]
    return LeafSpans(start, size)


def _find_adjacent_merges(linkage: FloatArray, rows: IntArray) -> tuple[IntArray, IntArray]:
    """Sort two or more `rows` in leaf order, and find the merge that joins each adjacent pair."""
    start = compute_leaf_spans(linkage).start
    rows = rows[np.argsort(start[rows])]
    # Two leaves join at the latest merge whose child boundary lies between them.
    boundary_merges = np.argsort(start[linkage[:, 1].astype(np.int64)])
    return rows, np.maximum.reduceat(boundary_merges[: start[rows[-1]]], start[rows[:-1]])


def prune_tree(linkage: FloatArray, rows: IntArray) -> tuple[IntArray, FloatArray]:
    """Restrict `linkage` to `rows`; return the row of each leaf and the pruned linkage."""
    if len(rows) > len(linkage):
        return np.arange(len(rows)), linkage
    rows, adjacent_merges = _find_adjacent_merges(linkage, rows)
    order = np.argsort(adjacent_merges)
    return rows, build_linkage_from_edges(
        np.column_stack([order, order + 1]), linkage[adjacent_merges[order], 2]
    )


def compute_cophenetic_correlation(
    space: MetricSpace, linkage: FloatArray, max_rows: int = 1500
) -> float:
    """Correlate merge heights with pairwise distances, on at most `max_rows` rows."""
    rows = space.sample_indices(max_rows)
    if len(rows) < 3:
        return float("nan")
    rows, adjacent_merges = _find_adjacent_merges(linkage, rows)
    pair_merges = np.concatenate(
        [np.maximum.accumulate(adjacent_merges[i:]) for i in range(len(adjacent_merges))]
    )
    distances = space.take_rows(rows).compute_distances()[np.triu_indices(len(rows), 1)]
    with np.errstate(invalid="ignore", divide="ignore"):
        return float(np.corrcoef(linkage[pair_merges, 2], distances)[0, 1])
