"""Time series, with one row per series and one column per measure and period."""

from collections.abc import Sequence
from typing import override

from clusterlab.geometry.space import MetricSpace
from clusterlab.preparation.config import PreprocessingConfig
from clusterlab.preparation.inputs import InputColumn
from clusterlab.preparation.kinds.base import (
    DataKind,
    FitResult,
    TrainingData,
    describe_missing_values,
)
from clusterlab.preparation.series import build_timeline, parse_input_periods, sort_inputs_by_time
from clusterlab.runtime.array_types import BoolArray, FloatArray
from clusterlab.tables import Table


class SeriesKind(DataKind):
    name = "series"
    metrics = ("euclidean", "dtw", "manhattan", "correlation", "cosine")
    fitted_attributes = ("encoding", "timeline")
    has_measurements = True
    is_time_series = True
    reports_column_drift = True

    @override
    def matches_inputs(self, table: Table, inputs: Sequence[InputColumn]) -> bool:
        return parse_input_periods(table, inputs) is not None

    @override
    def sort_inputs(self, table: Table, inputs: Sequence[InputColumn]) -> Sequence[InputColumn]:
        return sort_inputs_by_time(table, inputs)

    @override
    def compute_column_mask(self, low: FloatArray, high: FloatArray) -> BoolArray:
        """Keep constant periods, such as a base year, if any other period varies."""
        return (low <= high) & (low < high).any()

    @override
    def describe_imputation(self, config: PreprocessingConfig) -> str:
        return "along time; where a series starts late or ends early, its nearest value is held"

    @override
    def fit(self, data: TrainingData, messages: list[str]) -> FitResult:
        return self._fit_encoding(data, build_timeline(data.table, data.inputs))

    @override
    def describe_new_rows(
        self, values: FloatArray, matrix: FloatArray, training_space: MetricSpace
    ) -> list[str]:
        return describe_missing_values("Filled", values)


SERIES = SeriesKind()
