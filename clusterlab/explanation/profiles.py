"""Compare each cluster with the whole table, trait by trait.

Numbers are compared by rank, for robustness to skew and outliers, and ratings are centered on each
rater's mean. Displayed values are in the original units.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from clusterlab.explanation.sampling import (
    StratifiedSample,
    compute_weighted_quantiles,
    compute_weighted_ranks,
    divide_safely,
    sample_by_cluster,
)
from clusterlab.explanation.traits import (
    Trait,
    TraitType,
    estimate_read_cost,
    format_percent,
    get_clustered_columns,
    get_descriptive_columns,
    read_trait_values,
    read_traits,
)
from clusterlab.explanation.weighting import compute_survey_weights
from clusterlab.preparation import PreparedData
from clusterlab.runtime.array_types import FloatArray, IntArray
from clusterlab.tables.inference.circular import from_unit_circle, to_unit_circle

MAX_COLUMNS = 2_000
_MAX_CELLS = 2_000_000
_MAX_DISPLAY_SAMPLE_CELLS, _MAX_DISPLAY_SAMPLE_ROWS = 40_000_000, 200_000
_MIN_ROWS = 300
_SKEW_THRESHOLD = 0.25
"""Use the median if the mean is more than this many mean absolute deviations from it."""
_PRIOR_RATERS = 4
"""Pseudo-count that shrinks a cluster's mean rating toward the overall mean."""
ALL_ROWS = "All rows"


@dataclass(frozen=True, eq=False)
class Profile:
    """Trait statistics. In (groups, traits) arrays, row c is cluster c and row 0 the rest."""

    traits: tuple[Trait, ...]
    values: FloatArray
    """Shape (traits, sampled rows); NaN for a missing value."""
    sample: StratifiedSample
    prepared: PreparedData
    labels: IntArray
    top_two: bool
    """Whether a battery is shown as the share in its top two answers, rather than as means."""
    skipped_column_count: int
    """The number of columns omitted from a very wide table."""

    @property
    def k(self) -> int:
        """The number of clusters described."""
        return len(self.sample.sizes) - 1

    @cached_property
    def clustered_columns(self) -> frozenset[str]:
        return frozenset(self.prepared.columns)

    @cached_property
    def display_sample(self) -> StratifiedSample:
        """The sample used for displayed values: all rows, unless the table is very large."""
        max_rows = min(
            _MAX_DISPLAY_SAMPLE_CELLS // max(len(self.traits), 1), _MAX_DISPLAY_SAMPLE_ROWS
        )
        if (
            len(self.sample.rows) >= min(max_rows, len(self.labels))
            or self.get_form_mask(TraitType.WORD).any()
        ):
            return self.sample
        return sample_by_cluster(self.labels, max_rows, compute_survey_weights(self.prepared))

    @property
    def note(self) -> str:
        skipped_note = (
            f"{self.skipped_column_count:,} columns of this very wide table were not looked at."
        )
        return " ".join(
            filter(
                None, [self.display_sample.note, skipped_note if self.skipped_column_count else ""]
            )
        )

    def get_form_mask(self, *forms: TraitType) -> np.ndarray:
        return np.array([trait.form in forms for trait in self.traits], bool)

    @cached_property
    def counts(self) -> FloatArray:
        """The number of sampled non-missing values per group and trait."""
        return self.sample.sum_by_group(~np.isnan(self.values))

    @cached_property
    def _weight_sums(self) -> FloatArray:
        """The total weight of the rows in `counts`."""
        return self.sample.sum_by_group(~np.isnan(self.values) * self.sample.weights)

    @cached_property
    def effective_counts(self) -> FloatArray:
        """Kish's effective sample size; without survey weights, the same as `counts`."""
        squares = self.sample.sum_by_group(~np.isnan(self.values) * self.sample.weights**2)
        return divide_safely(self._weight_sums**2, squares)

    def _compute_group_means(self, values: FloatArray) -> FloatArray:
        weighted = np.where(np.isnan(values), 0.0, values) * self.sample.weights
        return divide_safely(self.sample.sum_by_group(weighted), self._weight_sums)

    def _pool_means(self, means: FloatArray) -> FloatArray:
        return divide_safely((means * self._weight_sums).sum(axis=0), self._weight_sums.sum(axis=0))

    @cached_property
    def means(self) -> FloatArray:
        return np.where(self._weight_sums > 0, self._compute_group_means(self.values), np.nan)

    @cached_property
    def overall_means(self) -> FloatArray:
        return self._pool_means(np.nan_to_num(self.means))

    @cached_property
    def minimums(self) -> FloatArray:
        return np.fmin.reduce(self.values, axis=1)

    @cached_property
    def mean_deviations(self) -> FloatArray:
        """Each trait's mean absolute deviation."""
        return self._pool_means(
            self._compute_group_means(np.abs(self.values - self.overall_means[:, None]))
        )

    @cached_property
    def _moments(self) -> tuple[FloatArray, FloatArray]:
        """Per-group mean and mean square of the comparison scores, centered on the overall mean."""
        scores, is_rating = self.values.copy(), self.get_form_mask(TraitType.RATING)
        is_ranked = self.get_form_mask(
            TraitType.AMOUNT, TraitType.YEAR, TraitType.DATE, TraitType.STEP
        )
        scores[is_ranked] = (
            compute_weighted_ranks(scores[is_ranked], self.sample.weights)
            / self.sample.totals.sum()
        )
        scores[is_rating] -= divide_safely(
            np.nansum(scores[is_rating], 0), np.isfinite(scores[is_rating]).sum(0)
        )
        scores -= self._pool_means(self._compute_group_means(scores))[:, None]
        means, squares = self._compute_group_means(scores), self._compute_group_means(scores**2)
        for index in np.flatnonzero(self.get_form_mask(TraitType.CIRCULAR)):  # Use chord lengths.
            period = self.traits[index].period
            points = to_unit_circle(self.values[index], period)
            point_means, weight_sums = self.sample.compute_means(points)
            points -= divide_safely((point_means * weight_sums).sum(0), weight_sums.sum(0))[:, None]
            distances = np.linalg.norm(self.sample.compute_means(points)[0], axis=1)
            centers = _compute_circular_means(self.values[index], self.sample, period)
            means[:, index] = np.copysign(distances, centers[:-1] - centers[-1])
            squares[:, index] = self.sample.compute_means(points**2)[0].sum(axis=1)
        return means, squares

    @cached_property
    def _variances(self) -> FloatArray:
        variances = self._pool_means(self._moments[1])
        return np.where(variances > 1e-20, variances, 0.0)

    @cached_property
    def effects(self) -> FloatArray:
        """Each group's signed difference from the overall mean, in standard deviations."""
        shrinkage = divide_safely(
            self.counts, self.counts + _PRIOR_RATERS * self.get_form_mask(TraitType.RATING)
        )
        return shrinkage * divide_safely(self._moments[0], np.sqrt(self._variances))

    def compute_dispersion(self, cluster: int) -> FloatArray:
        """Return the mean squared score of `cluster` per trait, relative to the
        overall variance.
        """
        return divide_safely(self._moments[1][cluster], self._variances, 1.0)

    @cached_property
    def separation(self) -> dict[str, float]:
        """Each column's between-cluster fraction of variance, in descending order.

        This is Kruskal and Wallis's epsilon squared for numbers and Goodman and Kruskal's tau for
        categories, adjusted for chance.
        """
        between_variance = self._pool_means(self._moments[0] ** 2)
        group_counts, row_counts = (
            np.count_nonzero(self.counts, axis=0),
            self.effective_counts.sum(axis=0),
        )
        between_variance -= (self._variances - between_variance) * divide_safely(
            group_counts - 1, row_counts - group_counts
        )
        codes, names = pd.factorize(np.array([trait.column for trait in self.traits], object))
        fractions = divide_safely(
            np.bincount(codes, between_variance), np.bincount(codes, self._variances)
        ).clip(0, 1)
        return {names[i]: float(fractions[i]) for i in np.argsort(-fractions, kind="stable")}

    @cached_property
    def overall_medians(self) -> FloatArray:
        return compute_weighted_quantiles(self.values, self.sample.weights, [0.5])[0]

    @cached_property
    def uses_median(self) -> np.ndarray:
        """Mask of traits summarized by the median: skewed amounts, dates and ordered levels."""
        is_skewed = (
            np.abs(self.overall_means - self.overall_medians)
            > _SKEW_THRESHOLD * self.mean_deviations
        )
        # Where most rows hold the same value, such as 0, every cluster has the same median.
        is_mostly_constant = (
            self._pool_means(
                self._compute_group_means(self.values == self.overall_medians[:, None])
            )
            > 0.5
        )
        prefers_median = self.get_form_mask(TraitType.YEAR, TraitType.DATE, TraitType.STEP) | (
            self.get_form_mask(TraitType.AMOUNT) & is_skewed & ~is_mostly_constant
        )
        if self.prepared.data_kind.is_time_series:  # One statistic for all periods, as in the plot.
            prefers_median |= [trait.column in self.clustered_columns for trait in self.traits]
        return prefers_median & np.array([trait.scale is None for trait in self.traits], bool)

    def is_share(self, trait_index: int) -> bool:
        return self.traits[trait_index].is_share or (
            self.top_two and self.traits[trait_index].scale is not None
        )

    def get_scores(self, trait_index: int) -> tuple[FloatArray, StratifiedSample]:
        """Return the values to summarize for `trait_index`, and the sample they come from."""
        trait, display_sample = self.traits[trait_index], self.display_sample
        values = self.values[trait_index]
        if display_sample is not self.sample:
            values = read_trait_values(
                self.prepared.table, trait, self.prepared.rows[display_sample.rows]
            )
        if trait.scale is None:
            return values, display_sample
        points = values + 1 if trait.steps else values
        is_top_two = np.where(np.isnan(points), np.nan, points >= trait.scale.high - 1)
        return is_top_two if self.top_two else points, display_sample

    @cached_property
    def _typical_values(self) -> FloatArray:
        """The typical values of each group, then of all rows, computed in chunks of traits."""
        display_sample, statistics = self.display_sample, np.empty((self.k + 2, len(self.traits)))
        chunk_size = max(_MAX_CELLS // len(display_sample.rows), 1)
        for start in range(0, len(self.traits), chunk_size):
            chunk = slice(start, start + chunk_size)
            values = np.array(
                [self.get_scores(trait_index)[0] for trait_index in range(len(self.traits))[chunk]]
            )
            means, weight_sums = display_sample.compute_means(values)
            statistics[:-1, chunk] = np.where(weight_sums > 0, means, np.nan)
            statistics[-1, chunk] = divide_safely(
                (means * weight_sums).sum(axis=0), weight_sums.sum(axis=0), np.nan
            )
            median_indices = np.flatnonzero(self.uses_median[chunk])
            statistics[:-1, start + median_indices] = display_sample.compute_quantiles(
                values[median_indices], [0.5]
            )[:, 0]
            statistics[-1, start + median_indices] = compute_weighted_quantiles(
                values[median_indices], display_sample.weights, [0.5]
            )[0]
        for index in np.flatnonzero(self.get_form_mask(TraitType.CIRCULAR)).tolist():
            statistics[:, index] = _compute_circular_means(
                *self.get_scores(index), self.traits[index].period
            )
        return statistics

    @property
    def typical(self) -> FloatArray:
        """The median, mean or share in each cluster."""
        return self._typical_values[:-1]

    @property
    def overall(self) -> FloatArray:
        return self._typical_values[-1]

    def compute_quantiles(
        self, trait_indices: IntArray, probabilities: Sequence[float]
    ) -> FloatArray:
        """Return weighted quantiles of shape (groups, probabilities, traits)."""
        return self.sample.compute_quantiles(self.values[trait_indices], probabilities)

    def format_value(self, trait_index: int, cluster: int | None = None) -> str:
        """Format the typical value in `cluster`, or the overall value if `cluster` is None."""
        value = self.overall[trait_index] if cluster is None else self.typical[cluster, trait_index]
        if self.traits[trait_index].scale and np.isfinite(value):
            return format_percent(value) if self.top_two else f"{value:.1f}"
        return self.traits[trait_index].format_value(value, self.mean_deviations[trait_index])

    def get_statistic_name(self, trait_index: int) -> str:
        if self.is_share(trait_index):
            return "top two" if self.traits[trait_index].scale else "share"
        if self.traits[trait_index].period:
            return "circular mean"
        return "median" if self.uses_median[trait_index] else "mean"

    def find_trait_indices(self, column: str) -> list[int]:
        return [
            trait_index for trait_index, trait in enumerate(self.traits) if trait.column == column
        ]

    def rank_traits(self, max_levels: int | None = None) -> list[int]:
        """Sort trait indices by column separation, with at most `max_levels` per category."""
        strength = self._pool_means(self._moments[0] ** 2)
        indices_by_column: dict[str, list[int]] = {name: [] for name in self.separation}
        for trait_index, trait in enumerate(self.traits):
            indices_by_column[trait.column].append(trait_index)
        ranked: list[int] = []
        for indices in indices_by_column.values():
            if max_levels is not None and self.traits[indices[0]].form == TraitType.LEVEL:
                strongest = sorted(indices, key=lambda trait_index: -strength[trait_index])[
                    :max_levels
                ]
                indices = sorted(
                    trait_index
                    for trait_index in strongest
                    if strength[trait_index] >= 0.1 * strength[strongest[0]]
                )
                # If two levels cover nearly all rows, they are complementary, so keep one.
                if len(indices) == 2 and self.overall_means[indices].sum() > 0.85:
                    indices = indices[1:]
            ranked += indices
        return ranked


def _compute_circular_means(
    values: FloatArray, sample: StratifiedSample, period: float
) -> FloatArray:
    """Return the mean direction of `values` in each group of `sample`, then in all of them."""
    means, weight_sums = sample.compute_means(to_unit_circle(values, period))
    points = np.vstack([means, (means * weight_sums).sum(axis=0)])
    has_values = np.append(weight_sums[:, 0], weight_sums.sum()) > 0
    return np.where(has_values, from_unit_circle(points, period), np.nan)


def _compute_modes(cells: pd.Categorical, sample: StratifiedSample) -> np.ndarray:
    """Return each group's level with the most weight: the first on a tie, NaN if it has none."""
    shape = len(sample.sizes), len(cells.categories) + 1  # Column 0 holds the missing values.
    keys = sample.groups * shape[1] + cells.codes + 1
    totals = np.bincount(keys, sample.weights, shape[0] * shape[1])
    is_observed = np.bincount(keys, minlength=len(totals)) > 0
    totals = np.where(is_observed, totals, -1.0).reshape(shape)
    totals[:, 0] = -1.0
    return np.array([np.nan, *cells.categories.tolist()], object)[totals.argmax(axis=1)]


def compute_profile(
    prepared: PreparedData,
    labels: IntArray,
    columns: Sequence[str] | None = None,
    max_cells: int = _MAX_CELLS,
    top_two: bool = False,
) -> Profile:
    """Profile the clusters from about `max_cells` table values.

    `labels` follow `prepared.rows`, with 0 for noise. `columns` defaults to the clustered and
    descriptive columns.
    """
    if columns is None:
        columns = get_clustered_columns(prepared) + get_descriptive_columns(prepared)
    selected_columns = columns[:: -(-len(columns) // MAX_COLUMNS) or 1]
    row_cost = sum(estimate_read_cost(prepared.table.column(name)) for name in selected_columns)
    max_rows = max(max_cells // max(row_cost, 10), _MIN_ROWS)
    sample = sample_by_cluster(labels, max_rows, compute_survey_weights(prepared))
    traits, values = read_traits(prepared, selected_columns, sample)
    return Profile(
        traits, values, sample, prepared, labels, top_two, len(columns) - len(selected_columns)
    )


def compute_centers(prepared: PreparedData, labels: IntArray) -> pd.DataFrame:
    """Return each clustered column's mean or mode for clusters 1 to k, over all rows."""
    sample = sample_by_cluster(labels, len(labels), compute_survey_weights(prepared))
    frame = prepared.table.frame[get_clustered_columns(prepared)].iloc[prepared.rows[sample.rows]]
    numeric_frame = frame.select_dtypes(float)
    means, weight_sums = sample.compute_means(numeric_frame.to_numpy().T)
    centers = dict(zip(numeric_frame, np.where(weight_sums > 0, means, np.nan).T, strict=True))
    for column in prepared.transform.inputs:
        if column.period:
            values = frame[column.name].to_numpy()
            centers[column.name] = _compute_circular_means(values, sample, column.period)[:-1]
    for name, cells in frame.select_dtypes("datetime").items():
        means, weight_sums = sample.compute_means(
            (cells - cells.min()).dt.total_seconds().to_numpy()[None]
        )
        centers[name] = cells.min() + pd.to_timedelta(
            np.where(weight_sums > 0, means, np.nan)[:, 0], "s"
        )
    for name, cells in frame.select_dtypes("category").items():
        centers[name] = _compute_modes(pd.Categorical(cells.array), sample)
    names = [name for name in frame if name in centers]
    return pd.DataFrame(centers, pd.RangeIndex(len(sample.sizes), name="cluster"), names).iloc[1:]
