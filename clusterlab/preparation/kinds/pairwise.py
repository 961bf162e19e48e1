"""Square tables of pairwise distances or affinities."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar, override

import numpy as np

from clusterlab.geometry.metrics import MAX_MAGNITUDE, FittedMetric, make_affinity_space
from clusterlab.geometry.space import MetricSpace, hash_rows
from clusterlab.preparation.inputs import InputColumn
from clusterlab.preparation.kinds.base import DataKind, FitResult, TrainingData
from clusterlab.preparation.ordering import compute_canonical_order
from clusterlab.preparation.transform import Transform
from clusterlab.runtime.array_types import BoolArray, FloatArray
from clusterlab.runtime.errors import ClusterlabError
from clusterlab.tables import Layout, Table


class PairwiseKind(DataKind):
    layout: ClassVar[Layout]
    metrics = ("precomputed",)
    fitted_attributes = ()
    is_pairwise = True

    @override
    def matches_inputs(self, table: Table, inputs: Sequence[InputColumn]) -> bool:
        return table.layout == self.layout

    @override
    def fit(self, data: TrainingData, messages: list[str]) -> FitResult:
        values, symmetry_messages = self.symmetrize_matrix(data.values)
        messages += [f"The {self.name} were used as given, without scaling.", *symmetry_messages]
        # A row's sorted values do not depend on the order of the table. Names break ties.
        name_ranks = np.unique([column.name for column in data.inputs], return_inverse=True)[1]
        order = compute_canonical_order(np.column_stack([np.sort(values, axis=1), name_ranks]))
        transform = Transform(self.name, tuple(data.inputs[index] for index in order), ())
        return FitResult(transform, data.rows[order], values[np.ix_(order, order)])

    @override
    def restore_values(self, values: FloatArray) -> FloatArray:
        return self.symmetrize_matrix(values)[0]

    def symmetrize_matrix(self, values: FloatArray) -> tuple[FloatArray, list[str]]:
        """Return `values` made symmetric and valid, and messages that describe the changes."""
        messages = []
        if np.isnan(values).any():
            values = np.where(np.isnan(values), values.T, values)
            messages.append("Blanks took the value given for the opposite direction.")
        if not np.array_equal(values, values.T, equal_nan=True):
            values = (values + values.T) / 2
            messages.append(
                f"Some {self.name} differ by direction, so the two directions were averaged."
            )
        return self._correct_matrix(values, messages), messages

    def build_query_space(self, training_space: MetricSpace, values: FloatArray) -> MetricSpace:
        """Build the space of new rows from `values`, of shape (new rows, training rows)."""
        distances = self._to_distances(training_space, values)
        points = np.ascontiguousarray(np.column_stack([distances.argmin(axis=1), distances]))
        return MetricSpace(points, training_space.measure, training_space.metric)

    @abstractmethod
    def _correct_matrix(self, values: FloatArray, messages: list[str]) -> FloatArray:
        """Return the symmetric `values` made valid, and describe the changes in `messages`."""

    @abstractmethod
    def _to_distances(self, training_space: MetricSpace, values: FloatArray) -> FloatArray:
        """Convert the `values` of new rows to distances from the rows of `training_space`."""


class DistancesKind(PairwiseKind):
    name = "distances"
    layout = Layout.DISTANCES

    @override
    def find_invalid_values(self, values: FloatArray) -> BoolArray:
        return ~((values >= 0) & (values <= MAX_MAGNITUDE))

    @override
    def _correct_matrix(self, values: FloatArray, messages: list[str]) -> FloatArray:
        if (np.diag(values) > 0).any():
            messages.append("The distance from each row to itself was set to zero.")
        return _validate_distances(np.where(np.eye(len(values), dtype=bool), 0.0, values))

    @override
    def _to_distances(self, training_space: MetricSpace, values: FloatArray) -> FloatArray:
        return _validate_distances(values)


class AffinitiesKind(PairwiseKind):
    name = "affinities"
    layout = Layout.AFFINITIES

    @override
    def build_space(self, metric: FittedMetric, points: FloatArray) -> MetricSpace:
        return make_affinity_space(points)

    @override
    def _correct_matrix(self, values: FloatArray, messages: list[str]) -> FloatArray:
        if (values < 0).any():
            messages.append("Negative affinities were taken as no likeness at all.")
        return np.fmax(values, 0.0)

    @override
    def _to_distances(self, training_space: MetricSpace, values: FloatArray) -> FloatArray:
        assert training_space.affinities is not None
        values = np.fmax(values, 0.0)
        rows_by_hash = {key: row for row, key in enumerate(hash_rows(training_space.affinities))}
        duplicate_rows = np.array([rows_by_hash.get(key, -1) for key in hash_rows(values)])
        is_duplicate = duplicate_rows >= 0
        distances: FloatArray = (training_space.affinities.max() - values).clip(0)
        distances[is_duplicate] = training_space.points[duplicate_rows[is_duplicate], 1:]
        return distances


def _validate_distances(values: FloatArray) -> FloatArray:
    if not (values >= 0).all():
        raise ClusterlabError(
            "A distance is missing or negative. Give every row a distance of zero or more "
            "to each of the known rows."
        )
    return values


DISTANCES, AFFINITIES = DistancesKind(), AffinitiesKind()
