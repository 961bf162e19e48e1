"""Ordinary records, whose columns are any mix of numbers, categories and text."""

from collections.abc import Callable, Sequence
from typing import ClassVar, override

import numpy as np

from clusterlab.geometry.axes import can_whiten
from clusterlab.geometry.distances import MIXED
from clusterlab.geometry.space import MetricSpace
from clusterlab.preparation.inputs import InputColumn
from clusterlab.preparation.kinds.base import DataKind, describe_missing_values
from clusterlab.runtime.array_types import FloatArray
from clusterlab.tables import Table


class RecordsKind(DataKind):
    name = "table"
    metrics: ClassVar[tuple[str, ...]] = ("euclidean", "manhattan")
    has_per_column_scaling = True
    has_measurements = True
    reports_column_drift = True

    @override
    def matches_inputs(self, table: Table, inputs: Sequence[InputColumn]) -> bool:
        return True

    @override
    def list_metrics(
        self,
        inputs: Sequence[InputColumn],
        matrix: FloatArray,
        get_raw_values: Callable[[], FloatArray],
    ) -> tuple[str, ...]:
        if any(column.is_text for column in inputs):
            return *self.metrics, "cosine"
        names = list(self.metrics)
        if all(column.is_number for column in inputs):
            names += ["chebyshev", "minkowski", "sqeuclidean"]
            names += ["mahalanobis"] * can_whiten(*matrix.shape)
            names += ["cosine", "correlation"][: len(inputs) - 1]
            # Counts have ties at their minimum, which spares most tables the scan for negatives.
            sample = matrix[:: len(matrix) // 1000 + 1]
            if len(inputs) > 2 and (sample == sample.min(axis=0)).mean() > 0.1:
                names += ["braycurtis"] * bool(np.fmin.reduce(get_raw_values(), None) == 0)
        names.append("gower")
        # A small submatrix rules out most non-binary tables without a full scan.
        numeric_sample = matrix[:1000, : min(sum(column.is_number for column in inputs), 100)]
        if (np.diff(np.sort(numeric_sample, axis=0), axis=0) > 0).sum(axis=0).max(initial=0) < 100:
            values = get_raw_values()
            binary_mask = ((values == 0) | (values == 1) | np.isnan(values)).all(axis=0)
            if all(
                is_binary or not column.is_number
                for column, is_binary in zip(inputs, binary_mask, strict=True)
            ):
                names += ["hamming", "jaccard"] if binary_mask.all() else ["hamming"]
        return tuple(names)

    @override
    def describe_new_rows(
        self, values: FloatArray, matrix: FloatArray, training_space: MetricSpace
    ) -> list[str]:
        verb = "Skipped" if training_space.measure.form == MIXED else "Filled"
        return describe_missing_values(verb, values)


RECORDS = RecordsKind()
