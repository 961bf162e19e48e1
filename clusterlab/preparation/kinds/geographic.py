"""Points on a map, clustered by latitude and longitude only."""

from collections.abc import Sequence
from dataclasses import replace
from typing import override

import numpy as np

from clusterlab.preparation.inputs import InputColumn
from clusterlab.preparation.kinds.base import DataKind, FitResult, TrainingData
from clusterlab.preparation.scaling import ColumnScaler, create_identity_scaler
from clusterlab.runtime.array_types import BoolArray, FloatArray
from clusterlab.tables import Kind, Table


class MapKind(DataKind):
    name = "map"
    metrics = ("haversine", "euclidean")
    is_geographic = True
    requires_complete_rows = True
    reports_column_drift = True

    @override
    def matches_inputs(self, table: Table, inputs: Sequence[InputColumn]) -> bool:
        column_kinds = sorted(table.column(column.name).kind for column in inputs[:3])
        return column_kinds == [Kind.LATITUDE, Kind.LONGITUDE]

    @override
    def sort_inputs(self, table: Table, inputs: Sequence[InputColumn]) -> Sequence[InputColumn]:
        return sorted(inputs, key=lambda column: table.column(column.name).kind != Kind.LATITUDE)

    @override
    def compute_column_mask(self, low: FloatArray, high: FloatArray) -> BoolArray:
        """Keep both coordinates, even if one is constant."""
        return np.ones(len(low), bool)

    @override
    def fit(self, data: TrainingData, messages: list[str]) -> FitResult:
        if data.config.scaling != "auto":
            return self._fit_encoding(data)
        scaler = _fit_equirectangular_scaler(data.values)
        scaler_messages = ["Latitude and longitude were taken as places on the globe."]
        return self._fit_encoding(data, fixed_scaler=(scaler, scaler_messages))

    @override
    def find_invalid_values(self, values: FloatArray) -> BoolArray:
        return np.abs(values) > [90, 360]


def _fit_equirectangular_scaler(degrees: FloatArray) -> ColumnScaler:
    """Scale longitude by the cosine of the mean latitude in `degrees`."""
    longitude_factor = max(np.cos(np.radians(degrees[:, 0].mean())), 0.01)
    return replace(create_identity_scaler(2), scales=np.array([1.0, 1 / longitude_factor]))


MAP = MapKind()
