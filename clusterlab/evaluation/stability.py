"""Cluster-wise bootstrap stability (Hennig 2007).

The method is refitted on deduplicated bootstrap samples. A cluster's stability is its Jaccard index
with the most similar refitted cluster, averaged over the samples.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from clusterlab.evaluation.refitting import fit_labels, rescale_settings
from clusterlab.geometry.space import MetricSpace
from clusterlab.methods.numbering import compute_contingency, to_cluster_numbers
from clusterlab.methods.settings import Settings
from clusterlab.runtime import progress
from clusterlab.runtime.array_types import FloatArray, IntArray

_MAX_SAMPLE_SIZE = 2000
_MAX_CLUSTERS = 500
STABILITY_THRESHOLD = 0.75
"""The conventional minimum mean Jaccard index of a stable cluster."""
_EARLY_REJECT_THRESHOLD, _EARLY_ACCEPT_THRESHOLD = 0.5, 0.97


@dataclass(frozen=True, eq=False)
class BootstrapStability:
    """Bootstrap stability of `labels`, which may have been merged or split since the fit.

    Each sample is fitted with both `settings.k` and the current cluster count, and the better match
    is used.
    """

    space: MetricSpace
    settings: Settings
    labels: IntArray
    resample_count: int = 20
    _scores_by_resample: dict[int, FloatArray] = field(default_factory=dict)

    def compute_stability(self) -> FloatArray:
        """Return the mean Jaccard index of each label; NaN if it occurs in no sample."""
        return _average_scores(list(self._iter_resample_scores()), len(self._cluster_sizes))

    def is_stable(self) -> bool:
        """Return whether every cluster reaches `STABILITY_THRESHOLD`, stopping early if decided."""
        all_scores = []
        for scores in self._iter_resample_scores():
            all_scores.append(scores)
            means = _average_scores(all_scores, len(self._cluster_sizes))
            if (
                len(all_scores) >= 5
                and not _EARLY_REJECT_THRESHOLD
                < np.nanmin(means, initial=1.0)
                < _EARLY_ACCEPT_THRESHOLD
            ):
                break
        return bool(
            np.nanmin(_average_scores(all_scores, len(self._cluster_sizes)), initial=1.0)
            >= STABILITY_THRESHOLD
        )

    @cached_property
    def _cluster_sizes(self) -> IntArray:
        return np.bincount(self.labels[self.labels >= 0])

    def _iter_resample_scores(self) -> Iterator[FloatArray]:
        space, rng = self.space, np.random.default_rng(self.settings.seed)
        sample_size = min(
            len(space), _MAX_SAMPLE_SIZE if space.width <= 50 else _MAX_SAMPLE_SIZE // 2
        )
        for index in range(
            self.resample_count if 0 < len(self._cluster_sizes) <= _MAX_CLUSTERS else 0
        ):
            rows = np.unique(rng.integers(len(space), size=sample_size))
            if index not in self._scores_by_resample:
                self._scores_by_resample[index] = self._score_resample(rows)
            progress.report_progress((index + 1) / self.resample_count)
            yield self._scores_by_resample[index]

    def _score_resample(self, rows: IntArray) -> FloatArray:
        sample, sample_labels, cluster_count = (
            self.space.take_rows(rows),
            self.labels[rows],
            len(self._cluster_sizes),
        )
        sample_settings = rescale_settings(self.settings, len(rows) / len(self.space))
        k_values = {cluster_count, self.settings.k or cluster_count}
        best_scores = np.max(
            [
                _compute_best_jaccard(sample_labels, fit_labels(sample, sample_settings, k))
                for k in k_values
            ],
            axis=0,
        )
        scores, present_labels = (
            np.full(cluster_count, np.nan),
            np.unique(sample_labels[sample_labels >= 0]),
        )
        scores[present_labels] = best_scores[present_labels]
        return scores


def floor_stability(stability: float) -> float:
    """Round `stability` down to two decimals, so it never rounds up to the threshold."""
    return float(np.floor(100 * stability) / 100)


def _average_scores(scores: list[FloatArray], cluster_count: int) -> FloatArray:
    matrix = np.reshape(scores, (len(scores), cluster_count))
    valid_counts = (~np.isnan(matrix)).sum(axis=0)
    return np.divide(
        np.nansum(matrix, axis=0),
        valid_counts,
        out=np.full(cluster_count, np.nan),
        where=valid_counts > 0,
    )


def _compute_best_jaccard(original_labels: IntArray, refitted_labels: IntArray) -> FloatArray:
    contingency, best_scores = (
        compute_contingency(
            to_cluster_numbers(original_labels), to_cluster_numbers(refitted_labels)
        ),
        np.zeros(original_labels.max() + 2),
    )
    np.maximum.at(
        best_scores,
        contingency.first,
        np.where(contingency.second > 0, contingency.compute_jaccard(), 0.0),
    )
    return best_scores[1:]
