"""The current cluster of each prepared row, whether a method or an edit assigned it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from clusterlab.evaluation.scores import Score, compute_internal_scores
from clusterlab.evaluation.silhouette import estimate_silhouettes
from clusterlab.geometry.space import MetricSpace
from clusterlab.methods.numbering import to_model_labels
from clusterlab.preparation import PreparedData
from clusterlab.runtime import progress
from clusterlab.runtime.array_types import FloatArray, IntArray


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Partition:
    """Cluster numbers and the values derived from them alone.

    Per-row arrays are aligned with `prepared.rows`, whose canonical order makes results
    independent of the input row order.
    """

    prepared: PreparedData
    space: MetricSpace
    """The prepared rows under the metric of the analysis."""
    labels: IntArray
    """Cluster numbers: 1 to k, largest first; 0 for a row in no cluster."""

    @property
    def row_count(self) -> int:
        """The number of prepared rows, including noise."""
        return len(self.labels)

    @cached_property
    def sizes(self) -> IntArray:
        return np.bincount(self.labels)[1:]

    @cached_property
    def silhouettes(self) -> FloatArray:
        with progress.track_stage("Measuring silhouettes"):
            return estimate_silhouettes(self.space, to_model_labels(self.labels))

    def with_prepared(self, prepared: PreparedData) -> Partition:
        """Replace `prepared` by one with the same rows and matrix. Computed silhouettes stay."""
        partition = replace(self, prepared=prepared)
        if "silhouettes" in vars(self):
            vars(partition)["silhouettes"] = self.silhouettes
        return partition

    def compute_scores(self) -> tuple[Score, ...]:
        return compute_internal_scores(self.space, to_model_labels(self.labels))

    def get_members(self, cluster: int) -> IntArray:
        """Return the indices of the prepared rows in `cluster`; 0 selects noise."""
        return np.flatnonzero(self.labels == cluster)

    def to_table_order(self, values: np.ndarray, fill_value: Any = np.nan) -> np.ndarray:
        """Scatter the per-row `values` into table order; excluded rows get `fill_value`."""
        result = np.full((len(self.prepared.table), *values.shape[1:]), fill_value, values.dtype)
        result[self.prepared.rows] = values
        return result

    def get_table_labels(self, excluded_label: int = 0) -> IntArray:
        """Return `labels` in table order; excluded rows get `excluded_label`."""
        return self.to_table_order(self.labels, excluded_label)

    def get_prepared_indices(self) -> IntArray:
        """Return each table row's index among the prepared rows, or -1 if it is excluded."""
        return self.to_table_order(np.arange(self.row_count), -1)
