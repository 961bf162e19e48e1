"""A fit, the edits applied to it, and the resulting partition.

Only `clusterlab.analysis` imports this module. Other layers read `Analysis.fit` and
`Analysis.partition`.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate

import numpy as np

from clusterlab.analysis.edits import Edit, Split
from clusterlab.analysis.partition import Partition
from clusterlab.analysis.row_edits import Learn, LearnLabels, RowEdit
from clusterlab.geometry.space import MetricSpace
from clusterlab.methods.numbering import (
    Contingency,
    compute_contingency,
    renumber_by_size,
    sort_clusters_by_size,
    to_cluster_numbers,
    to_model_labels,
)
from clusterlab.methods.sample_fit import SampleFit, fit_sample
from clusterlab.methods.settings import Settings
from clusterlab.preparation import PreparedData
from clusterlab.runtime.array_types import BoolArray, FloatArray, IntArray
from clusterlab.runtime.cache import LRUCache


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LabeledFit(SampleFit):
    """What the method found. Edits never change it."""

    raw_labels: IntArray
    """The model label of every prepared row; duplicate rows share one label."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Clustering:
    """The part of an `Analysis` that does not depend on its names and colors."""

    settings: Settings
    fit: LabeledFit
    partition: Partition
    edits: tuple[Edit, ...] = ()
    cache: LRUCache = field(default_factory=lambda: LRUCache(32))
    """Values that depend only on the labels, and stay valid when names or colors change."""

    @property
    def prepared(self) -> PreparedData:
        return self.partition.prepared

    @property
    def space(self) -> MetricSpace:
        return self.partition.space

    @property
    def labels(self) -> IntArray:
        return self.partition.labels

    @cached_property
    def _label_contingency(self) -> Contingency:
        """The row count of each pair of a model label and a cluster number that share rows."""
        shifted = compute_contingency(to_cluster_numbers(self.fit.raw_labels), self.labels)
        return shifted._replace(first=to_model_labels(shifted.first))

    @cached_property
    def is_pinned(self) -> BoolArray:
        """For each prepared row, whether the user has moved, confirmed or labeled it."""
        is_pinned = np.zeros(len(self.prepared.table), bool)
        for edit in self.edits:
            if isinstance(edit, LearnLabels):  # It overrides earlier pins in clusters.
                is_pinned &= self.partition.get_table_labels() == 0
            if isinstance(edit, RowEdit):
                is_pinned[list(edit.pinned_rows)] = True
        return is_pinned[self.prepared.rows]

    @property
    def label_mapping(self) -> IntArray:
        """The majority cluster of each model label; the last entry is that of noise (-1)."""
        model_labels, clusters, counts = self._label_contingency
        order = np.argsort(counts, kind="stable")
        mapping = np.zeros(max(model_labels.max(), self.fit.model.labels.max()) + 2, np.int64)
        mapping[model_labels[order]] = clusters[order]
        return mapping

    @property
    def divided_labels(self) -> IntArray:
        """The model labels whose rows lie in several clusters after the edits."""
        model_labels, cluster_counts = np.unique(self._label_contingency.first, return_counts=True)
        return model_labels[cluster_counts > 1]

    def remap_memberships(self, memberships: FloatArray | None) -> FloatArray | None:
        """Map the columns of `memberships` to clusters 1 to k; None if an edit divided one."""
        if memberships is None or any(
            isinstance(edit, Split) or (isinstance(edit, RowEdit) and edit.changed_count)
            for edit in self.edits
        ):
            return None
        return memberships @ (self.label_mapping[:-1, None] == np.arange(1, self.labels.max() + 1))

    @cached_property
    def memberships(self) -> FloatArray | None:
        if self.fit.model.memberships is None:
            return None
        return self.remap_memberships(self.fit.predict_all().memberships)

    def with_edit(self, edit: Edit) -> Clustering:
        """Return a copy with `edit` applied and the clusters renumbered by size."""
        labels = sort_clusters_by_size(edit.apply(self.partition, self.settings))
        if not np.array_equal(labels, self.labels):
            return self._with_labels(labels, (*self.edits, edit))
        recorded = replace(self, edits=(*self.edits, edit))
        has_effect = isinstance(edit, Learn) or (recorded.is_pinned != self.is_pinned).any()
        return recorded if has_effect else self

    def without_edits(self) -> Clustering:
        return self._with_labels(renumber_by_size(self.fit.raw_labels), ())

    def _with_labels(self, labels: IntArray, edits: tuple[Edit, ...]) -> Clustering:
        partition = replace(self.partition, labels=labels)
        return replace(self, partition=partition, edits=edits, cache=LRUCache(32))

    def iter_edit_states(self) -> Iterator[Clustering]:
        """Yield the clustering as it was before each edit."""
        if self.edits:
            yield from accumulate(
                self.edits[:-1], Clustering.with_edit, initial=self.without_edits()
            )


def fit_clustering(prepared: PreparedData, settings: Settings) -> Clustering:
    """Fit the fully resolved `settings` to `prepared`, and label every row."""
    space = prepared.get_space(settings.metric, settings.p)
    fit = fit_sample(space, settings)
    # Duplicate rows share one label, so that the result does not depend on row order.
    raw_labels = fit.predict_all().labels[space.first_duplicate]
    return Clustering(
        settings=settings.with_options(fit.model.get_resolved_options()),
        fit=LabeledFit(**vars(fit), raw_labels=raw_labels),
        partition=Partition(prepared=prepared, space=space, labels=renumber_by_size(raw_labels)),
    )
