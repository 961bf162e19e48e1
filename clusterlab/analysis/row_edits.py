"""Edits that assign individual rows to clusters.

Each stores its outcome, so that replaying it needs no fit and cannot change between releases. Rows
are table positions, which stay valid when the filters or the preprocessing change. Notes give
counts and never name a row, because reports quote them.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from clusterlab.analysis.partition import Partition
from clusterlab.methods.settings import Settings
from clusterlab.runtime.array_types import IntArray
from clusterlab.runtime.formatting import format_count


@dataclass(frozen=True, repr=False)
class RowEdit:
    rows: tuple[int, ...]
    """Ascending table positions. Those that are not among the prepared rows have no effect."""
    clusters: tuple[int, ...]
    """For each of `rows`, a cluster number before the edit: above k for a new one, 0 for none."""
    changed_count: int
    """The number of rows whose cluster the edit changed."""

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {format_count(self.changed_count, 'row')} changed>"

    @property
    def pinned_rows(self) -> tuple[int, ...]:
        """The table positions of the rows whose cluster the user has decided."""
        return ()

    def is_valid(self, row_count: int) -> bool:
        """Whether all positions and cluster numbers are possible in a table of `row_count` rows."""
        positions, clusters = np.array(self.rows + self.pinned_rows), np.array(self.clusters)
        return (
            len(self.rows) == len(clusters)
            and bool(((positions >= 0) & (positions < row_count)).all())
            and bool(((clusters >= 0) & (clusters <= 2 * row_count)).all())
        )

    def apply(self, partition: Partition, settings: Settings) -> IntArray:
        indices = partition.get_prepared_indices()[np.array(self.rows, np.int64)]
        labels = partition.labels.copy()
        labels[indices[indices >= 0]] = np.array(self.clusters, np.int64)[indices >= 0]
        return labels

    def restrict_rows(self, partition: Partition) -> Self:
        """Return a copy without the `rows` that `partition` does not have."""
        rows, clusters = np.array(self.rows, np.int64), np.array(self.clusters, np.int64)
        is_kept = partition.get_prepared_indices()[rows] >= 0
        return replace(
            self, rows=tuple(rows[is_kept].tolist()), clusters=tuple(clusters[is_kept].tolist())
        )

    def format_note(self, names: Mapping[int, str]) -> str:
        raise NotImplementedError


@dataclass(frozen=True, repr=False)
class MoveRows(RowEdit):
    """Pin `rows` to `clusters`. It is a confirmation if `changed_count` is 0."""

    @property
    def pinned_rows(self) -> tuple[int, ...]:
        return self.rows

    def format_note(self, names: Mapping[int, str]) -> str:
        target, *other_targets = set(self.clusters)
        if not self.changed_count:
            location = "" if other_targets or not target else f" in “{names[target]}”"
            return f"{_format_subject(len(self.rows))} confirmed{location} by hand."
        if other_targets:
            action = "moved to other clusters"
        elif target:
            action = f"moved to “{names[target]}”" if target in names else "made a new cluster"
        else:
            action = "left out of every cluster"
        confirmed_count = len(self.rows) - self.changed_count
        suffix = f", and {confirmed_count:,} confirmed" if confirmed_count else ""
        return f"{_format_subject(self.changed_count)} {action} by hand{suffix}."


@dataclass(frozen=True, repr=False)
class KeepSubclusters(RowEdit):
    """Make a new cluster of each sub-cluster that an analysis of `rows` alone found."""

    def format_note(self, names: Mapping[int, str]) -> str:
        return (
            f"{_format_subject(len(self.rows))} selected by hand and clustered separately, and "
            f"the {format_count(len(set(self.clusters) - {0}), 'sub-cluster')} kept."
        )


@dataclass(frozen=True, repr=False)
class Learn(RowEdit):
    """Reassign the unpinned `rows` as a classifier fitted to the pinned rows predicted."""

    def format_note(self, names: Mapping[int, str]) -> str:
        return (
            "The other rows were refitted to agree with those placed by hand, which changed "
            f"{format_count(self.changed_count, 'row')}."
        )


@dataclass(frozen=True, repr=False)
class LearnLabels(Learn):
    """Replace the clusters by the groups learned from a partly filled column of labels."""

    column: str
    """The name of the table's column that holds the labels, or "" if they came from elsewhere."""
    labeled_rows: tuple[int, ...]
    """Ascending table positions."""
    labels: tuple[str, ...]
    """The label of each of `labeled_rows`."""
    requested_k: int
    """The requested number of clusters, or 0 if the evidence decided it."""

    @property
    def pinned_rows(self) -> tuple[int, ...]:
        return self.labeled_rows

    def is_valid(self, row_count: int) -> bool:
        return len(self.labels) == len(self.labeled_rows) and super().is_valid(row_count)

    def format_note(self, names: Mapping[int, str]) -> str:
        source = f"in “{self.column}”" if self.column else "given"
        return (
            f"The clusters were then refitted, by semi-supervised learning, to agree with the "
            f"labels {source} ({format_count(len(self.labeled_rows), 'row')} in "
            f"{format_count(len(set(self.labels)), 'group')}), which changed "
            f"{format_count(self.changed_count, 'row')}."
        )


def _format_subject(row_count: int) -> str:
    return f"{format_count(row_count, 'row')} {'was' if row_count == 1 else 'were'}"
