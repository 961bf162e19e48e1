"""Run every method on the same rows, computing only what a thumbnail and a few scores need.

A trial fits the same rows with the same settings as `run_analysis`, so it previews that
result. Of the remaining rows, it labels only those that are scored or plotted.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from clusterlab.analysis.result import Analysis
from clusterlab.analysis.settings_resolution import resolve_settings
from clusterlab.evaluation.scores import (
    compute_adjusted_rand,
    compute_davies_bouldin,
    compute_variance_scores,
)
from clusterlab.evaluation.silhouette import compute_silhouettes
from clusterlab.geometry.axes import compress_wide_space, is_very_wide
from clusterlab.geometry.distances import from_raw
from clusterlab.geometry.space import MetricSpace, make_precomputed_space
from clusterlab.methods import METHODS
from clusterlab.methods.numbering import renumber_by_size, to_model_labels
from clusterlab.methods.sample_fit import SampleFit
from clusterlab.methods.settings import Settings, fit_model, select_training_rows
from clusterlab.runtime import progress
from clusterlab.runtime.array_types import FloatArray, IntArray

MAX_SCORED_ROWS = 2000
"""The size of the sample on which all methods are scored."""
_MAX_DIRECT_DIMENSIONS = 1000
"""Up to this dimension, computing all distances is faster than importing scikit-learn."""
_SLOW_CELL_THRESHOLD = 500_000


@dataclass(frozen=True)
class TrialScores:
    """Scores of a trial, NaN where undefined. All but `agreement` exclude noise."""

    agreement: float
    """The adjusted Rand index with the analysis."""
    silhouette: float = np.nan
    calinski_harabasz: float = np.nan
    davies_bouldin: float = np.nan


@dataclass(frozen=True, eq=False)
class Trial:
    rows: IntArray
    """Indices of the prepared rows that were labeled, in ascending order."""
    labels: IntArray
    """For each of `rows`: from 1, largest first; 0 for noise."""
    proportions: FloatArray
    """The proportion of noise, then of each cluster; over the scored rows if `is_sampled`."""
    is_sampled: bool
    scores: TrialScores

    @property
    def k(self) -> int:
        return len(self.proportions) - 1


@dataclass(frozen=True, eq=False)
class TrialRunner:
    """Runs trials on `analysis`, and caches the distance matrix of the scored rows
    (up to 32 MB).
    """

    analysis: Analysis
    plotted_rows: IntArray
    """Indices of the prepared rows to label in addition to the fitted and scored rows."""

    def is_slow(self, settings: Settings) -> bool:
        """Whether the method of `settings` would model each column of a large, very wide table."""
        space = self.analysis.partition.space
        return (
            _is_column_based(settings)
            and is_very_wide(space)
            and space.points.size > _SLOW_CELL_THRESHOLD
        )

    def score_current(self) -> Trial:
        """Return the trial for `analysis` itself, including its edits."""
        partition, is_sampled = self.analysis.partition, self.analysis.fit.is_sampled
        return self._build_trial(np.arange(partition.row_count), partition.labels, is_sampled)

    def run_trial(self, requested_settings: Settings) -> Trial:
        prepared, settings, _ = resolve_settings(self.analysis.prepared, requested_settings)
        space = prepared.get_space(settings.metric, settings.p)
        fitted_rows, fitted_space = select_training_rows(space, settings)
        rows = np.union1d(np.r_[self._scored_rows, self.plotted_rows], fitted_rows)
        unique_rows = space.first_duplicate[rows]  # Duplicate rows share one label.
        if (
            not _is_column_based(settings)
            and (reduced_space := _reduce_dimensions(space)) is not space
        ):
            space, fitted_space = (
                reduced_space,
                reduced_space if fitted_space is space else reduced_space.take_rows(fitted_rows),
            )
        model = fit_model(fitted_space, settings)
        fit = SampleFit(space=space, rows=fitted_rows, training_space=fitted_space, model=model)
        return self._build_trial(
            rows, renumber_by_size(fit.label_rows(unique_rows)), fit.is_sampled
        )

    def _build_trial(self, rows: IntArray, labels: IntArray, is_sampled: bool) -> Trial:
        scored_labels = labels[np.searchsorted(rows, self._scored_rows)]
        counted_labels = labels if len(rows) == self.analysis.partition.row_count else scored_labels
        proportions = np.bincount(counted_labels, minlength=labels.max() + 1) / len(counted_labels)
        with progress.track_stage("Scoring the clusters"):
            return Trial(rows, labels, proportions, is_sampled, self._compute_scores(scored_labels))

    @cached_property
    def _scored_rows(self) -> IntArray:
        return self.analysis.partition.space.sample_indices(MAX_SCORED_ROWS)

    @cached_property
    def _scored_space(self) -> MetricSpace:
        return _reduce_dimensions(self.analysis.partition.space).get_sample(MAX_SCORED_ROWS)

    @cached_property
    def _precomputed_space(self) -> MetricSpace:
        if (
            not is_very_wide(self.analysis.partition.space)
            or self._scored_space.width <= _MAX_DIRECT_DIMENSIONS
        ):
            return self._scored_space.to_precomputed()
        from sklearn.metrics import euclidean_distances

        # A matrix product is much faster, and precise enough for a score.
        squared_distances = euclidean_distances(
            self._scored_space.points - self._scored_space.points[0], squared=True
        )
        return make_precomputed_space(from_raw(self._scored_space.measure, squared_distances))

    def _compute_scores(self, labels: IntArray) -> TrialScores:
        """Score `labels` under the metric of `analysis`, regardless of the trial's metric."""
        agreement = compute_adjusted_rand(labels, self.analysis.partition.labels[self._scored_rows])
        clustered_rows = np.flatnonzero(labels)
        unique_labels, codes = np.unique(labels[clustered_rows], return_inverse=True)
        if not 1 < len(unique_labels) < len(clustered_rows):
            return TrialScores(agreement)
        is_euclidean = self._scored_space.is_euclidean
        clustered = (self._scored_space if is_euclidean else self._precomputed_space).take_rows(
            clustered_rows
        )
        return TrialScores(
            agreement,
            float(
                np.nanmean(compute_silhouettes(self._precomputed_space, to_model_labels(labels)))
            ),
            compute_variance_scores(clustered, codes)["calinski_harabasz"][0],
            compute_davies_bouldin(clustered.points, codes) if is_euclidean else np.nan,
        )


def build_trial_settings(analysis: Analysis) -> dict[str, Settings]:
    """Build settings for each applicable method, with the k and metric of `analysis`
    if supported.
    """
    current, settings_by_method = analysis.settings, {}
    for name, method in METHODS.items():
        allowed = method.get_metrics(method.resolve_options({}))
        if {current.metric, *analysis.prepared.metrics} & set(allowed):
            metric = (
                current.metric
                if current.metric in allowed and not method.preferred_metric
                else None
            )
            k = (analysis.k or None) if method.takes_k else None
            settings_by_method[name] = Settings(name, k, metric, current.p, current.seed)
    return settings_by_method


def _is_column_based(settings: Settings) -> bool:
    method = METHODS[settings.method]
    return method.depends_on_axes(method.resolve_options(dict(settings.options)))


def _reduce_dimensions(space: MetricSpace) -> MetricSpace:
    return compress_wide_space(space) if 2 * len(space) <= space.width else space
