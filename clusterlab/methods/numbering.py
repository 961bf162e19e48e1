"""Convert and renumber labels, and match clusters between two labelings.

Model labels run from 0, with -1 for noise, and index a model's arrays. Cluster numbers run from 1,
with 0 for no cluster. `to_cluster_numbers` and `to_model_labels` convert between the two.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from clusterlab.runtime.array_types import FloatArray, IntArray

Matches = dict[int, tuple[int, float]]
_MAX_MATCHED_CLUSTERS = 200
"""Only this many of the largest clusters are matched."""


def renumber_by_size(model_labels: IntArray) -> IntArray:
    """Convert `model_labels` to cluster numbers, ordered by `sort_clusters_by_size`."""
    return sort_clusters_by_size(to_cluster_numbers(model_labels))


def to_cluster_numbers(model_labels: IntArray) -> IntArray:
    """Convert `model_labels` to numbers from 1 in the same order, with 0 for noise."""
    return np.maximum(model_labels + 1, 0)


def to_model_labels(clusters: IntArray) -> IntArray:
    """Convert the cluster numbers `clusters` to labels from 0, with -1 for noise."""
    return clusters - 1


def sort_clusters_by_size(clusters: IntArray) -> IntArray:
    """Renumber the cluster numbers `clusters` from 1 by decreasing size; 0 is unchanged.

    Ties go to the cluster with the earlier first row.
    """
    sizes = np.bincount(clusters)
    first_rows = np.full(len(sizes), len(clusters))
    np.minimum.at(first_rows, clusters, np.arange(len(clusters)))
    new_numbers = np.zeros(len(sizes), np.int64)
    new_numbers[1 + np.lexsort((first_rows[1:], -sizes[1:]))] = np.arange(1, len(sizes))
    return new_numbers[clusters]


class Contingency(NamedTuple):
    """The non-zero cells of a contingency table: both labels and the row count."""

    first: IntArray
    second: IntArray
    counts: IntArray

    def compute_jaccard(self) -> FloatArray:
        """Return the Jaccard index of each cell's two clusters."""
        first_sizes, second_sizes = (
            np.bincount(labels, self.counts)[labels] for labels in (self.first, self.second)
        )
        return self.counts / (first_sizes + second_sizes - self.counts)


def compute_contingency(before: IntArray, after: IntArray) -> Contingency:
    """Count the rows that each pair of non-negative labels has in common."""
    label_count = int(after.max()) + 1
    pair_codes = before * label_count + after
    if pair_codes.max() < 4 * len(pair_codes) + 1000:
        counts = np.bincount(pair_codes)
        cells = np.flatnonzero(counts)
        counts = counts[cells]
    else:
        cells, counts = np.unique(pair_codes, return_counts=True)
    return Contingency(cells // label_count, cells % label_count, counts)


def build_contingency_matrix(before: IntArray, after: IntArray) -> sparse.coo_array:
    """Return the contingency table of `before` and `after` as a sparse matrix."""
    rows, columns, counts = compute_contingency(before, after)
    return sparse.coo_array((counts, (rows, columns)))


def match_clusters(before: IntArray, after: IntArray) -> Matches:
    """Greedily map clusters of `after` to their match in `before` and its Jaccard index."""
    contingency = compute_contingency(before, after)
    old_labels, new_labels, _ = contingency
    jaccard = np.where(
        (old_labels > 0) & (new_labels > 0) & (new_labels <= _MAX_MATCHED_CLUSTERS),
        contingency.compute_jaccard(),
        0.0,
    )
    matches: Matches = {}
    matched_old_labels = set()
    for cell in np.argsort(-jaccard, kind="stable")[: np.count_nonzero(jaccard)]:
        if new_labels[cell] not in matches and old_labels[cell] not in matched_old_labels:
            matches[int(new_labels[cell])] = int(old_labels[cell]), float(jaccard[cell])
            matched_old_labels.add(old_labels[cell])
    return matches
