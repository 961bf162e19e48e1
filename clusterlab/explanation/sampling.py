"""Bounded stratified sampling by cluster, and weighted statistics on the sample."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from clusterlab.runtime.array_types import FloatArray, IntArray
from clusterlab.runtime.sampling import sample_per_cluster

MAX_DESCRIBED_CLUSTERS = 200
"""Clusters with a higher number (the smallest ones) are merged into group 0."""


@dataclass(frozen=True)
class StratifiedSample:
    """Sampled rows sorted by cluster. Group 0 holds noise and undescribed clusters."""

    rows: IntArray
    groups: IntArray
    sizes: IntArray
    """The row count of each group in the whole table."""
    offsets: IntArray
    """Group g is `rows[offsets[g] : offsets[g + 1]]`."""
    weights: FloatArray
    """The number of table rows that each sampled row represents, including survey weights."""
    totals: FloatArray
    """The weight of each group in the whole table."""

    @property
    def note(self) -> str:
        """A sentence stating the sample size, or "" if all rows were sampled."""
        sample_size, row_count = len(self.rows), int(self.sizes.sum())
        message = (
            f"Estimated from {sample_size:,} of the {row_count:,} rows, "
            "drawn at random from every cluster."
        )
        return message if sample_size < row_count else ""

    def get_group_slice(self, group: int) -> slice:
        return slice(self.offsets[group], self.offsets[group + 1])

    def sum_by_group(self, values: np.ndarray) -> FloatArray:
        """Sum `values` of shape (traits, rows) within each group, giving (groups, traits)."""
        nonempty_groups = np.flatnonzero(np.diff(self.offsets))
        sums = np.zeros((len(self.sizes), len(values)))
        sums[nonempty_groups] = np.add.reduceat(
            values, self.offsets[nonempty_groups], axis=1, dtype=float
        ).T
        return sums

    def compute_means(self, values: np.ndarray) -> tuple[FloatArray, FloatArray]:
        """Return each group's weighted means (0 if all values are missing) and weight sums."""
        is_present = ~np.isnan(values)
        weight_sums = self.sum_by_group(is_present * self.weights)
        return divide_safely(
            self.sum_by_group(np.where(is_present, values, 0.0) * self.weights), weight_sums
        ), weight_sums

    def compute_quantiles(self, values: FloatArray, probabilities: Sequence[float]) -> FloatArray:
        """Return weighted quantiles of shape (groups, probabilities, traits)."""
        group_slices = map(self.get_group_slice, range(len(self.sizes)))
        return np.array(
            [
                compute_weighted_quantiles(
                    values[:, group_slice], self.weights[group_slice], probabilities
                )
                for group_slice in group_slices
            ]
        )


def sample_by_cluster(
    labels: IntArray, max_rows: int, weights: FloatArray | None = None
) -> StratifiedSample:
    """Sample an equal part of `max_rows` from each cluster, or all rows if they fit."""
    sizes = np.bincount(labels)
    if len(sizes) > MAX_DESCRIBED_CLUSTERS + 1:
        labels = np.where(labels > MAX_DESCRIBED_CLUSTERS, 0, labels)
        sizes = np.bincount(labels)
    rows_per_cluster = (
        len(labels) if len(labels) <= max_rows else max(max_rows // len(sizes.nonzero()[0]), 4)
    )
    members = sample_per_cluster(labels, rows_per_cluster)
    rows = np.concatenate(members)
    groups, sample_weights = labels[rows], np.ones(len(rows)) if weights is None else weights[rows]
    totals = np.bincount(labels, weights).astype(float)
    sample_weights = (
        sample_weights * divide_safely(totals, np.bincount(groups, sample_weights))[groups]
    )
    return StratifiedSample(
        rows, groups, sizes, np.cumsum([0, *map(len, members)]), sample_weights, totals
    )


def compute_weighted_ranks(values: FloatArray, weights: FloatArray) -> FloatArray:
    """Return row-wise midranks: the weight of lower values plus half that of ties. Keep NaN."""
    order = np.argsort(values, axis=1)
    sorted_values, sorted_weights = np.take_along_axis(values, order, 1), weights[order]
    cumulative_weights = np.cumsum(sorted_weights, axis=1)
    preceding_weights, is_tied = (
        cumulative_weights - sorted_weights,
        sorted_values[:, 1:] == sorted_values[:, :-1],
    )
    preceding_weights[:, 1:][is_tied], cumulative_weights[:, :-1][is_tied] = 0.0, np.inf
    tie_ends = np.minimum.accumulate(cumulative_weights[:, ::-1], axis=1)[:, ::-1]
    ranks = np.empty_like(values)
    np.put_along_axis(
        ranks, order, (np.maximum.accumulate(preceding_weights, axis=1) + tie_ends) / 2, 1
    )
    return np.where(np.isnan(values), np.nan, ranks)


def compute_weighted_quantiles(
    values: FloatArray, weights: FloatArray, probabilities: Sequence[float]
) -> FloatArray:
    """Return row-wise quantiles of shape (probabilities, rows), ignoring NaN values.

    A row without any value gives NaN.
    """
    if not values.size:
        return np.full((len(probabilities), len(values)), np.nan)
    order = np.argsort(values, axis=1)
    sorted_values, row_indices = np.take_along_axis(values, order, 1), np.arange(len(values))
    cumulative_weights = np.cumsum(np.where(np.isnan(sorted_values), 0.0, weights[order]), axis=1)

    def find_quantile(probability: float) -> FloatArray:
        quantile_values = sorted_values[
            row_indices,
            (cumulative_weights >= probability * cumulative_weights[:, -1:]).argmax(axis=1),
        ]
        return np.where(cumulative_weights[:, -1] > 0, quantile_values, np.nan)

    return np.array(
        [
            find_quantile(probability - 1e-9) / 2 + find_quantile(probability + 1e-9) / 2
            for probability in probabilities
        ]
    )


def divide_safely(
    numerator: np.ndarray, denominator: np.ndarray, default: float = 0.0
) -> FloatArray:
    """Divide elementwise, giving `default` where `denominator` is not positive."""
    shape = np.broadcast_shapes(np.shape(numerator), np.shape(denominator))
    return np.divide(numerator, denominator, out=np.full(shape, default), where=denominator > 0)
