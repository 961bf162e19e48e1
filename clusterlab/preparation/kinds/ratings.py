"""A sparse table of ratings, clustered by each row's latent factors."""

from collections.abc import Sequence
from typing import override

import numpy as np

from clusterlab.preparation.inputs import InputColumn
from clusterlab.preparation.kinds.base import DataKind, FitResult, TrainingData
from clusterlab.preparation.rating_factors import fit_rating_factors
from clusterlab.preparation.transform import Transform
from clusterlab.runtime.array_types import BoolArray, FloatArray
from clusterlab.runtime.errors import ClusterlabError
from clusterlab.runtime.formatting import format_count, format_list
from clusterlab.tables import Layout, Table


class RatingsKind(DataKind):
    name = "ratings"
    metrics = ("euclidean", "cosine")
    fitted_attributes = ("rating_factors",)
    has_measurements = True
    is_sparse = True

    @override
    def matches_inputs(self, table: Table, inputs: Sequence[InputColumn]) -> bool:
        """Match by the layout. Raise if a table of ratings has non-numeric `inputs`."""
        if table.layout != Layout.RATINGS:
            return False
        if non_numeric_names := [column.name for column in inputs if not column.is_number]:
            raise ClusterlabError(
                f"There are no ratings in {format_list(non_numeric_names)}. "
                "Cluster by the rated items only, or treat this as an ordinary table."
            )
        return True

    @override
    def compute_column_mask(self, low: FloatArray, high: FloatArray) -> BoolArray:
        """Keep every item that has a rating, even if all its ratings are equal."""
        return low <= high

    @override
    def fit(self, data: TrainingData, messages: list[str]) -> FitResult:
        factors = fit_rating_factors(data.values)
        rating_count = np.count_nonzero(~np.isnan(data.values))
        messages.append(
            f"The {format_count(rating_count, 'rating')} were reduced to each row's taste, "
            "leaving aside how much it rates and how highly. A blank means “not rated”."
        )
        transform = Transform(self.name, data.inputs, (), rating_factors=factors)
        return FitResult(transform, data.rows, factors.transform(data.values))


RATINGS = RatingsKind()
