"""The interface of a data kind, with the behavior that most kinds share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from clusterlab.geometry.metrics import MAX_MAGNITUDE, FittedMetric
from clusterlab.geometry.space import MetricSpace
from clusterlab.preparation.config import PreprocessingConfig
from clusterlab.preparation.encoding import ScalerFit, fit_encoding
from clusterlab.preparation.inputs import InputColumn, read_texts
from clusterlab.preparation.series import Timeline
from clusterlab.preparation.transform import Transform
from clusterlab.runtime.array_types import BoolArray, FloatArray, IntArray
from clusterlab.runtime.formatting import format_count
from clusterlab.tables import Table


@dataclass(frozen=True, eq=False)
class TrainingData:
    """The rows and columns of `table` that were selected for clustering."""

    table: Table
    config: PreprocessingConfig
    inputs: tuple[InputColumn, ...]
    rows: IntArray
    values: FloatArray
    """Shape (rows, inputs): the raw numbers and codes, NaN where missing."""


class FitResult(NamedTuple):
    transform: Transform
    rows: IntArray
    """Table indices of the rows of `matrix`, in canonical order."""
    matrix: FloatArray


class DataKind(ABC):
    """How one kind of data is recognized, encoded and compared. Instances are stateless."""

    name: ClassVar[str]
    """The value of `Transform.kind`, which saved files store."""
    metrics: ClassVar[tuple[str, ...]]
    """The applicable metrics, the default first. `list_metrics` may adapt them to the data."""
    fitted_attributes: ClassVar[tuple[str, ...]] = ("encoding",)
    """Which of `Transform.encoding`, `rating_factors` and `timeline` are set by `fit`."""
    exclusion_reason: ClassVar[str] = "gaps"
    """The value of `PreparedData.exclusion_reasons` for a row that cannot be encoded."""

    has_per_column_scaling: ClassVar[bool] = False
    """Whether each column is a separate variable, which the user can scale and weight."""
    has_measurements: ClassVar[bool] = False
    """Whether numeric inputs are magnitudes, which have a plausible range and suit a heat map."""
    is_pairwise: ClassVar[bool] = False
    """Whether each column corresponds to a row, so that columns cannot describe a cluster."""
    is_geographic: ClassVar[bool] = False
    """Whether the inputs are latitude and longitude, in that order."""
    is_time_series: ClassVar[bool] = False
    """Whether the inputs are the periods of `Transform.timeline`."""
    has_themes: ClassVar[bool] = False
    """Whether the rows are texts, whose clusters are many, and are named and quoted as themes."""
    is_sparse: ClassVar[bool] = False
    """Whether all columns share one scale, and missing values are normal and are not imputed."""
    is_compositional: ClassVar[bool] = False
    """Whether the inputs are amounts in one unit, and a row is described by its mix of them."""
    requires_complete_rows: ClassVar[bool] = False
    """Whether a row with any missing value is unusable, regardless of `config.gaps`."""
    reports_column_drift: ClassVar[bool] = False
    """Whether each column's distribution in new rows is compared with the training rows'."""

    @abstractmethod
    def matches_inputs(self, table: Table, inputs: Sequence[InputColumn]) -> bool:
        """Return whether `table`, clustered by `inputs`, is of this kind."""

    def sort_inputs(self, table: Table, inputs: Sequence[InputColumn]) -> Sequence[InputColumn]:
        return inputs

    def compute_column_mask(self, low: FloatArray, high: FloatArray) -> BoolArray:
        """Mark the columns to keep, given their minima and maxima (NaN for an empty column)."""
        return low < high

    def describe_imputation(self, config: PreprocessingConfig) -> str:
        """Return the end of the sentence "Filled 3 gaps in 2 rows ..."."""
        is_typical = config.gaps == "typical"
        return "with the median or commonest value" if is_typical else "from similar rows"

    def fit(self, data: TrainingData, messages: list[str]) -> FitResult:
        """Fit the transform to `data` and encode it. Append notes for the user to `messages`."""
        return self._fit_encoding(data)

    def restore_values(self, values: FloatArray) -> FloatArray:
        """Repeat any correction that `fit` made to the raw training `values`."""
        return values

    def list_metrics(
        self,
        inputs: Sequence[InputColumn],
        matrix: FloatArray,
        get_raw_values: Callable[[], FloatArray],
    ) -> tuple[str, ...]:
        return self.metrics

    def build_space(self, metric: FittedMetric, points: FloatArray) -> MetricSpace:
        """Build the metric space of the training `points`."""
        return metric.build_space(points)

    def find_invalid_values(self, values: FloatArray) -> BoolArray:
        """Mark the cells of the new rows' raw `values` that are outside this kind's domain."""
        return np.abs(values) > MAX_MAGNITUDE

    def find_unencoded_rows(self, matrix: FloatArray) -> BoolArray:
        """Mark the rows of the encoded `matrix` that carry no information."""
        return np.zeros(len(matrix), bool)

    def describe_new_rows(
        self, values: FloatArray, matrix: FloatArray, training_space: MetricSpace
    ) -> list[str]:
        """Return notes on how the raw `values` of new rows were encoded as `matrix`."""
        return []

    def _fit_encoding(
        self,
        data: TrainingData,
        timeline: Timeline | None = None,
        fixed_scaler: ScalerFit | None = None,
    ) -> FitResult:
        column_kinds = [data.table.column(column.name).kind for column in data.inputs]
        texts = read_texts(data.table, data.inputs, data.rows)
        transform, matrix = fit_encoding(
            self.name,
            data.inputs,
            column_kinds,
            data.values,
            texts,
            data.config,
            timeline,
            fixed_scaler,
        )
        return FitResult(transform, data.rows, matrix)


def describe_missing_values(verb: str, values: FloatArray) -> list[str]:
    """Return a note, starting with `verb`, that counts the NaNs in the new rows' `values`."""
    missing_counts = np.isnan(values).sum(axis=1)
    if not missing_counts.any():
        return []
    return [
        f"{verb} {format_count(missing_counts.sum(), 'gap')} in "
        f"{format_count(np.count_nonzero(missing_counts), 'new row')}."
    ]
