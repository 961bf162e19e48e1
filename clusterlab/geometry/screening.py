"""Prune k-d tree leaves in high dimensions, where bounding boxes prune nothing.

One float32 matrix product estimates all squared distances many times faster than the exact kernel.
A leaf is pruned only if the worst-case rounding error cannot change the decision. The exact search
then visits the remaining leaves, so results are identical, ties included.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from clusterlab.geometry.distances import ARC
from clusterlab.geometry.kdtree import KDTree
from clusterlab.runtime.array_types import FloatArray, IntArray

PRUNED = 1
_MIN_COLUMNS, _MAX_ROWS = 32, 30_000
"""With fewer columns or more rows, bounding boxes often prune as well."""
FILTER_BATCH_SIZE = 256
"""Query points per matrix product."""


class LeafFilter(NamedTuple):
    tree: KDTree
    origin: FloatArray
    scale: float
    """Rows are centered and scaled to fit the float32 range."""
    terms: np.ndarray
    """(-2b, 1, |b|²) per row b. Its dot product with (a, |a|², 1) is the squared distance."""

    def compute_marks(
        self,
        points: FloatArray,
        neighbor_count: int,
        apply_weights: Callable[[np.ndarray], FloatArray] | None = None,
    ) -> IntArray:
        """Mark as PRUNED each leaf with none of a point's `neighbor_count` nearest rows.

        Returns shape (points, nodes). `apply_weights` converts squared distances to costs in place,
        and returns the largest factor applied for each point.
        """
        # Split leaves into enough segments that the nearest rows mostly fall in different ones.
        row_count, leaf_starts = len(self.terms), np.unique(self.tree.start)
        segment_starts = np.union1d(
            leaf_starts, np.arange(0, row_count, row_count // (8 * neighbor_count))
        )
        with np.errstate(all="ignore"):  # Overflow gives NaN, which prunes nothing.
            scaled = (points - self.origin) / self.scale
            squared_norms = _compute_squared_norms(scaled)
            extended = np.hstack(
                [scaled, squared_norms, np.ones_like(squared_norms)], dtype=np.float32
            )
            estimates = extended @ self.terms.T
            magnitudes = (
                squared_norms + np.maximum.reduceat(self.terms[:, -1], segment_starts) + 1e-30
            )
            errors = 2 * np.finfo(np.float32).eps * extended.shape[1] * magnitudes
            if apply_weights:
                errors *= apply_weights(estimates)[:, None]
            segment_minima = np.minimum.reduceat(estimates, segment_starts, axis=1)
            # At least `neighbor_count` segments contain a row within this bound.
            upper_bounds = np.sort(segment_minima + errors, axis=1)[:, neighbor_count - 1, None]
            lower_bounds = np.minimum.reduceat(
                segment_minima - errors, np.searchsorted(segment_starts, leaf_starts), axis=1
            )
            marks = np.zeros((len(points), len(self.tree.first_child)), np.int64)
            marks[:, self.tree.leaf_index[leaf_starts]] = PRUNED * (lower_bounds > upper_bounds)
        return marks


def build_leaf_filter(tree: KDTree, query_count: int, neighbor_count: int) -> LeafFilter | None:
    """Build a filter for `query_count` queries, or return None if it would not save time."""
    row_count, column_count = tree.points.shape
    is_applicable = (
        tree.measure.form <= ARC and column_count >= _MIN_COLUMNS and row_count <= _MAX_ROWS
    )
    if (
        not is_applicable
        or query_count < 64
        or len(tree.first_child) == 1
        or row_count < 100 * neighbor_count
    ):
        return None
    origin, scale = tree.points.mean(axis=0), float((tree.high[0] - tree.low[0]).max()) or 1.0
    scaled = (tree.points - origin) / scale
    terms = np.hstack(
        [-2 * scaled, np.ones((row_count, 1)), _compute_squared_norms(scaled)], dtype=np.float32
    )
    return LeafFilter(tree, origin, scale, terms)


def make_empty_marks(tree: KDTree) -> IntArray:
    """Return one row of marks, shared by all query points, that prunes no node of `tree`."""
    return np.zeros((1, len(tree.first_child)), np.int64)


def _compute_squared_norms(points: FloatArray) -> FloatArray:
    return np.einsum("ij,ij->i", points, points)[:, None]
