"""Compare two labelings of the same table."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from clusterlab.analysis.result import Analysis
from clusterlab.evaluation.scores import Score, compute_external_scores
from clusterlab.methods.numbering import build_contingency_matrix, match_clusters, renumber_by_size
from clusterlab.runtime.array_types import IntArray
from clusterlab.runtime.errors import ClusterlabError
from clusterlab.runtime.formatting import format_list, format_value
from clusterlab.tables.table import Kind, Table

_MAX_LEVELS = 100
_MIN_SPLIT_FRACTION = 0.2
_MAX_REPORTED_SPLITS = 30


@dataclass(frozen=True, eq=False)
class Grouping:
    """Cluster labels or ground-truth labels, in table order."""

    labels: IntArray
    """From 1, largest first; 0 for noise; -1 for an excluded row or a missing value."""
    names: tuple[str, ...]
    colors: tuple[int, ...]

    @classmethod
    def from_analysis(cls, analysis: Analysis) -> Grouping:
        return cls(
            analysis.partition.get_table_labels(excluded_label=-1),
            analysis.names,
            analysis.colors,
        )

    @classmethod
    def from_column(cls, table: Table, column: str) -> Grouping:
        codes, levels = pd.factorize(table.frame[column], sort=True)
        labels = renumber_by_size(codes)
        names = np.empty(len(levels) + 1, object)
        names[labels] = np.array([*map(format_value, levels), ""], object)[codes]
        return cls(np.where(codes < 0, -1, labels), tuple(names[1:]), tuple(range(len(levels))))


@dataclass(frozen=True, eq=False)
class Comparison:
    """A comparison of two groupings over `rows`, the rows that both label."""

    before: Grouping
    after: Grouping
    rows: IntArray

    @cached_property
    def _labels(self) -> tuple[IntArray, IntArray]:
        return self.before.labels[self.rows], self.after.labels[self.rows]

    @cached_property
    def contingency(self) -> sparse.coo_array:
        """The contingency table of `before` against `after`."""
        return build_contingency_matrix(*self._labels)

    @cached_property
    def scores(self) -> tuple[Score, ...]:
        return compute_external_scores(self._labels[1], self._labels[0])

    @cached_property
    def label_matches(self) -> dict[int, int]:
        """A one-to-one mapping from labels of `after` to the matching labels of `before`."""
        return {0: 0} | {new: old for new, (old, _) in match_clusters(*self._labels).items()}

    @cached_property
    def moved_rows(self) -> IntArray:
        """Indices of the table rows whose label in `after` does not match their label
        in `before`.
        """
        before, after = self._labels
        matched_labels = np.full(after.max() + 1, -1)
        pairs = {new: old for new, old in self.label_matches.items() if new < len(matched_labels)}
        matched_labels[list(pairs)] = list(pairs.values())
        return self.rows[matched_labels[after] != before]

    @cached_property
    def has_more_clusters(self) -> bool:
        """Whether clusters outnumber ground-truth groups, so that a group may span several."""
        before, after = (np.count_nonzero(np.unique(labels)) for labels in self.contingency.coords)
        return bool(after > before)

    @cached_property
    def majority_labels(self) -> IntArray:
        """Each cluster's majority group if `has_more_clusters`, else each group's
        majority cluster.
        """
        counts = self.contingency.tocsr()[1:, 1:]
        if not counts.nnz:
            return np.zeros(max(self.contingency.shape), np.int64)
        largest = np.ravel(counts.argmax(axis=0 if self.has_more_clusters else 1)) + 1
        return np.r_[0, largest]

    @cached_property
    def misclassified_rows(self) -> IntArray:
        """Indices of the rows that are noise or differ from the majority.

        `before` is ground truth.
        """
        groups, clusters = self._labels
        source_labels, target_labels = (
            (clusters, groups) if self.has_more_clusters else (groups, clusters)
        )
        return self.rows[(self.majority_labels[source_labels] != target_labels) | (clusters == 0)]

    def find_splits(self) -> list[tuple[str, str]]:
        """List the groups of `before` with at least 20% of their rows in several
        groups of `after`.
        """
        return _find_split_groups(self.contingency, self.before.names, self.after.names)

    def find_merges(self) -> list[tuple[str, str]]:
        """List the groups of `after` with at least 20% of their rows from several groups of
        `before`.
        """
        return _find_split_groups(self.contingency.T, self.after.names, self.before.names)


def compare_groupings(before: Grouping, after: Grouping) -> Comparison:
    rows = np.flatnonzero((before.labels >= 0) & (after.labels >= 0))
    if not len(rows):
        raise ClusterlabError(
            "These two groupings have no row in common: each row is blank or left out in one of "
            "them. Choose another column, or leave fewer rows out on the Prepare page."
        )
    return Comparison(before, after, rows)


def _find_split_groups(
    contingency: sparse.coo_array, source_names: Sequence[str], target_names: Sequence[str]
) -> list[tuple[str, str]]:
    source_labels, target_labels = contingency.coords
    is_large = (
        contingency.data
        >= _MIN_SPLIT_FRACTION * np.bincount(source_labels, contingency.data)[source_labels]
    ) & (target_labels > 0)
    split_labels = (
        np.flatnonzero(np.bincount(source_labels[is_large], minlength=1)[1:] > 1)[
            :_MAX_REPORTED_SPLITS
        ]
        + 1
    )
    return [
        (
            source_names[label - 1],
            format_list(
                target_names[n - 1]
                for n in np.sort(target_labels[is_large & (source_labels == label)])
            ),
        )
        for label in split_labels
    ]


def find_ground_truth_columns(analysis: Analysis) -> list[str]:
    """List the categorical columns usable as ground truth, unclustered columns first."""
    names = [
        column.name
        for column in analysis.table.columns
        if column.kind in (Kind.CATEGORY, Kind.ORDERED) and 2 <= len(column.levels) <= _MAX_LEVELS
    ]
    clustered_columns = set(analysis.columns)
    return sorted(names, key=lambda name: name in clustered_columns)
