"""The preprocessed table: its matrix, fitted transform and cached metric spaces."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from clusterlab.geometry.metrics import FittedMetric, get_metric, make_space
from clusterlab.geometry.space import MetricSpace
from clusterlab.preparation.advice import Advice, build_advice, compute_column_contributions
from clusterlab.preparation.config import PreprocessingConfig
from clusterlab.preparation.inputs import (
    compute_column_ranges,
    describe_unseen_levels,
    read_texts,
    read_values,
)
from clusterlab.preparation.kinds.pairwise import PairwiseKind
from clusterlab.preparation.metric_selection import PointExtractor, fit_metric_to_data
from clusterlab.preparation.prepared_matrix import PreparedMatrix
from clusterlab.preparation.series import BY_SHAPE
from clusterlab.runtime.array_types import BoolArray, IntArray
from clusterlab.runtime.cache import LRUCache
from clusterlab.runtime.errors import ClusterlabError
from clusterlab.tables.table import Table

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(frozen=True, eq=False)
class PreparedData(PreparedMatrix):
    cache: LRUCache = field(default_factory=lambda: LRUCache(12), repr=False)

    @property
    def receipt(self) -> tuple[str, ...]:
        return self.transform.receipt

    @cached_property
    def feature_names(self) -> tuple[str, ...]:
        """A label for each column of the matrix."""
        if self.config.components is not None and self.transform.encoding is not None:
            return tuple(f"component {index + 1}" for index in range(self.matrix.shape[1]))
        return tuple(self.transform.get_feature_layout()[0])

    @cached_property
    def exclusion_reasons(self) -> pd.Series:
        """The reason for each excluded row, indexed by its position in the table.

        One of "not selected", "filtered", "gaps", "no words" and "far from all others".
        """
        excluded_rows = np.flatnonzero(np.bincount(self.rows, minlength=len(self.table)) == 0)
        reasons = np.full(len(excluded_rows), self.data_kind.exclusion_reason, object)
        if self.config.set_aside and self.data_kind.has_per_column_scaling:
            is_missing = np.isnan(read_values(self.table, self.transform.inputs, excluded_rows))
            is_incomplete = (
                is_missing.any(axis=1) if self.config.gaps == "drop" else is_missing.all(axis=1)
            )
            reasons[~is_incomplete] = "far from all others"
        reasons[~compute_filter_mask(self.table, self.config)[excluded_rows]] = "filtered"
        reasons[~compute_subset_mask(self.table, self.config)[excluded_rows]] = "not selected"
        return pd.Series(reasons, excluded_rows, dtype="str")

    @cached_property
    def centered_series_space(self) -> MetricSpace | None:
        """For series clustered by shape, the mean-centered space in which the verdict
        is evaluated.
        """
        timeline = self.transform.timeline
        if timeline is None or self.config.scale_rows != BY_SHAPE:
            return None
        return make_space(timeline.center_series(self.get_raw_values()))

    def get_space(self, metric: str | None = None, p: float = 2.0) -> MetricSpace:
        return self._get_fitted_metric(metric, p)[2]

    def transform_new_rows(
        self, new_table: Table, metric: str | None = None, p: float = 2.0
    ) -> tuple[MetricSpace, tuple[str, ...]]:
        """Return the space of all rows of the conformed `new_table`, in its order,
        and any notes.
        """
        extractor, fitted_metric, training_space = self._get_fitted_metric(metric, p)
        inputs = self.transform.inputs
        if not len(new_table):
            raise ClusterlabError("There are no new rows to place. Add at least one.")
        values = read_values(new_table, inputs)
        compute_column_ranges(values, inputs)
        if isinstance(self.data_kind, PairwiseKind):
            return self.data_kind.build_query_space(training_space, values), ()
        matrix = self.transform.transform_values(
            values, read_texts(new_table, inputs, np.arange(len(values)))
        )
        notes = describe_unseen_levels(new_table, inputs, values)
        notes += self.data_kind.describe_new_rows(values, matrix, training_space)
        return fitted_metric.build_space(extractor(lambda: values, matrix)), tuple(notes)

    def compute_word_weights(
        self, positions: IntArray | None = None
    ) -> tuple[csr_array, tuple[str, ...]]:
        """Return the word weights at table `positions` (by default `rows`), and the vocabulary."""
        if (encoder := self.transform.text_encoder) is None:
            raise ClusterlabError("No column of text was clustered, so there are no words.")
        rows = self.rows if positions is None else positions
        texts = read_texts(self.table, self.transform.inputs, rows)
        return encoder.compute_word_weights(texts)

    def get_column_contributions(self) -> pd.DataFrame:
        """Return each column's fraction of the total squared distance, "before" and "after"
        scaling.
        """
        return self.cache.get_or_compute("shares", lambda: compute_column_contributions(self))

    def get_advice(self) -> tuple[Advice, ...]:
        return self.cache.get_or_compute("advice", lambda: build_advice(self))

    def _get_fitted_metric(
        self, metric: str | None, p: float
    ) -> tuple[PointExtractor, FittedMetric, MetricSpace]:
        name = get_metric(metric or self.metrics[0]).name

        def build_entry() -> tuple[PointExtractor, FittedMetric, MetricSpace]:
            extractor, fitted_metric, points = fit_metric_to_data(self, name, p)
            return extractor, fitted_metric, self.data_kind.build_space(fitted_metric, points)

        return self.cache.get_or_compute((name, p if name == "minkowski" else None), build_entry)


def compute_subset_mask(table: Table, config: PreprocessingConfig) -> BoolArray:
    """Mark the rows of `table` in `config.subset`, or all rows if it is None."""
    mask = np.full(len(table), config.subset is None)
    if config.subset:
        if config.subset[-1] >= len(table):
            raise ClusterlabError(
                f"subset has the position {config.subset[-1]:,}, but the table has only "
                f"{len(table):,} rows. Count them from 0."
            )
        mask[list(config.subset)] = True
    return mask


def compute_filter_mask(table: Table, config: PreprocessingConfig) -> BoolArray:
    """Mark the rows of `table` that are in any `config.subset` and pass all `config.filters`."""
    mask = compute_subset_mask(table, config)
    for row_filter in config.filters:
        mask &= row_filter.compute_mask(table)
    return mask
