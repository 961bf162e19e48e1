"""Counts or abundances by sample, clustered by the composition of each row."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import override

from clusterlab.preparation.inputs import InputColumn
from clusterlab.preparation.kinds.base import FitResult, TrainingData
from clusterlab.preparation.kinds.records import RecordsKind
from clusterlab.runtime.array_types import BoolArray, FloatArray
from clusterlab.tables import Layout, Table


class CountsKind(RecordsKind):
    name = "counts"
    metrics = ("euclidean", "braycurtis", "jaccard", "manhattan", "cosine", "correlation")
    has_per_column_scaling = False
    is_compositional = True
    reports_column_drift = False

    @override
    def matches_inputs(self, table: Table, inputs: Sequence[InputColumn]) -> bool:
        is_numeric = len(inputs) > 1 and all(column.is_number for column in inputs)
        return table.layout == Layout.COUNTS and is_numeric

    @override
    def fit(self, data: TrainingData, messages: list[str]) -> FitResult:
        """Apply the Hellinger transformation, unless `data.config` sets another scaling."""
        if (data.config.scaling, data.config.scale_rows) == ("auto", "none"):
            data = replace(data, config=replace(data.config, scale_rows="hellinger"))
        return self._fit_encoding(data)

    @override
    def list_metrics(
        self,
        inputs: Sequence[InputColumn],
        matrix: FloatArray,
        get_raw_values: Callable[[], FloatArray],
    ) -> tuple[str, ...]:
        return self.metrics

    @override
    def find_invalid_values(self, values: FloatArray) -> BoolArray:
        return super().find_invalid_values(values) | (values < 0)


COUNTS = CountsKind()
