"""Manual edits of a clustering. Each maps the displayed labels to new labels."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from clusterlab.analysis.partition import Partition
from clusterlab.analysis.row_edits import KeepSubclusters, Learn, LearnLabels, MoveRows, RowEdit
from clusterlab.geometry.neighbors import query_nearest
from clusterlab.methods.sample_fit import fit_sample
from clusterlab.methods.settings import Settings, get_default_method
from clusterlab.runtime.array_types import IntArray
from clusterlab.runtime.errors import ClusterlabError
from clusterlab.runtime.formatting import format_count
from clusterlab.runtime.indices import sample_evenly_spaced_indices
from clusterlab.storage.archive import check_integrity
from clusterlab.storage.schema import SavedEdit, SavedEditArgument


@dataclass(frozen=True)
class Merge:
    first: int
    second: int

    def apply(self, partition: Partition, settings: Settings) -> IntArray:
        labels = partition.labels
        validate_cluster_number(labels, self.first)
        validate_cluster_number(labels, self.second)
        if self.first == self.second:
            raise ClusterlabError("Choose two different clusters to merge.")
        return np.where(labels == self.second, self.first, labels)

    def format_note(self, names: Mapping[int, str]) -> str:
        return f"“{names[self.first]}” and “{names[self.second]}” were merged by hand."


@dataclass(frozen=True)
class Split:
    cluster: int

    def apply(self, partition: Partition, settings: Settings) -> IntArray:
        labels, space = partition.labels, partition.space
        validate_cluster_number(labels, self.cluster)
        members = np.flatnonzero(labels == self.cluster)
        cluster_space = space.take_rows(members)
        if cluster_space.count_distinct(2) < 2:
            raise ClusterlabError(
                f"The rows of cluster {self.cluster} are all the same, so it cannot be split. "
                "Choose another cluster."
            )
        split_settings = Settings(get_default_method(space), 2, seed=settings.seed)
        split_labels = fit_sample(cluster_space, split_settings).predict_all().labels
        new_labels = labels.copy()
        new_labels[members[split_labels == 1]] = labels.max() + 1
        return new_labels

    def format_note(self, names: Mapping[int, str]) -> str:
        return f"“{names[self.cluster]}” was split in two by hand."


@dataclass(frozen=True)
class MinClusterSize:
    """Merge each cluster below `min_rows` into the large cluster nearest to most of its rows."""

    min_rows: int

    def apply(self, partition: Partition, settings: Settings) -> IntArray:
        labels, space = partition.labels, partition.space
        sizes = np.bincount(labels)
        is_large = sizes >= self.min_rows
        is_large[0] = False
        if not is_large.any():
            raise ClusterlabError(
                f"No cluster has {self.min_rows:,} rows; "
                f"the largest has {sizes[1:].max(initial=0):,}. "
                "Choose a smaller size."
            )
        reference_rows = _sample_evenly(np.flatnonzero(is_large[labels]), 20_000)
        reference_space, label_mapping = space.take_rows(reference_rows), np.arange(len(sizes))
        rows_by_label = np.split(np.argsort(labels, kind="stable"), np.cumsum(sizes)[:-1])
        for small_label in np.flatnonzero(~is_large)[1:]:
            members = space.take_rows(_sample_evenly(rows_by_label[small_label], 500))
            label_mapping[small_label] = np.bincount(
                labels[reference_rows[query_nearest(reference_space, members).rows[:, 0]]]
            ).argmax()
        return label_mapping[labels]

    def format_note(self, names: Mapping[int, str]) -> str:
        return f"Clusters of fewer than {self.min_rows:,} rows joined their nearest larger cluster."


Edit = Merge | Split | MinClusterSize | RowEdit
EDIT_TYPES: dict[str, type[Edit]] = {
    "merge": Merge,
    "split": Split,
    "smallest size": MinClusterSize,
    "move rows": MoveRows,
    "subclusters": KeepSubclusters,
    "learn": Learn,
    "learn labels": LearnLabels,
}
"""The edit classes, keyed by their names in a saved analysis."""
_EDIT_NOUNS: dict[type[Edit], str] = {
    Merge: "merge",
    Split: "split",
    MinClusterSize: "smallest size",
    KeepSubclusters: "split into sub-clusters",
    Learn: "refit to your answers",
}


def get_edit_noun(edit: Edit) -> str:
    """Return what users call `edit`, without an article."""
    match edit:
        case MoveRows(changed_count=0):
            return f"confirmation of {format_count(len(edit.rows), 'row')}"
        case MoveRows():
            verb = "move" if any(edit.clusters) else "removal"
            return f"{verb} of {format_count(edit.changed_count, 'row')}"
        case LearnLabels():
            return "refit to the labels"
    return _EDIT_NOUNS[type(edit)]


def serialize_edit(edit: Edit) -> SavedEdit:
    """Return the name and the fields of `edit`, with each tuple of integers as an array."""
    name = next(name for name, edit_type in EDIT_TYPES.items() if type(edit) is edit_type)
    arguments: list[SavedEditArgument] = []
    for edit_field in fields(edit):
        value = getattr(edit, edit_field.name)
        if edit_field.type == tuple[int, ...]:
            arguments.append(np.array(value, np.int64))
        else:
            arguments.append(int(value) if edit_field.type is int else value)
    return name, tuple(arguments)


def deserialize_edit(saved: SavedEdit, row_count: int) -> Edit:
    """Invert `serialize_edit`, and validate the result for a table of `row_count` rows."""
    name, arguments = saved
    values: list[Any] = [
        tuple(value.tolist()) if isinstance(value, np.ndarray) else value for value in arguments
    ]
    edit = EDIT_TYPES[name](*values)
    if isinstance(edit, RowEdit):
        check_integrity(edit.is_valid(row_count), "an edit refers to rows that it lacks")
    return edit


def validate_cluster_number(labels: IntArray, number: int) -> None:
    if number not in range(1, labels.max() + 1):
        raise ClusterlabError(
            f"There is no cluster {number!r}; the clusters are numbered 1 to {labels.max()}."
        )


def _sample_evenly(rows: IntArray, max_count: int) -> IntArray:
    return rows[sample_evenly_spaced_indices(len(rows), max_count)]
