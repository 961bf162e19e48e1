"""Choose the number of themes in a table of texts, which may well be twenty or thirty."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from clusterlab.evaluation.silhouette import compute_silhouettes
from clusterlab.geometry.space import MetricSpace
from clusterlab.methods.settings import Settings, select_training_rows
from clusterlab.methods.smoothed_kmeans import METHOD, get_smoothed_graph
from clusterlab.preparation import PreparedData
from clusterlab.runtime import progress
from clusterlab.runtime.array_types import FloatArray, IntArray
from clusterlab.selection.automatic import Choice

MAX_THEME_COUNT = 40
_MAX_SCORED_ROWS = 1200
_TIE_TOLERANCE = 0.006
_COARSE_THEME_COUNT, _MIN_ASSORTATIVITY = 10, 0.9
"""Many texts get fewer themes than this only if few neighbors lie in different themes. Otherwise
two halves, such as praise and complaints, would outscore every useful division."""


class ThemeCounts(NamedTuple):
    k_values: IntArray
    scores: FloatArray
    """At each of `k_values`, the mean silhouette times the modularity of the neighbor graph.

    The silhouette alone merges related themes, and the modularity alone splits a theme by wording.
    NaN where k is too coarse.
    """
    row_count: int
    """How many rows were fitted."""

    @property
    def k(self) -> int:
        """The largest k that ties for the best score. Two themes are easily merged afterwards."""
        best_score = np.nanmax(self.scores)
        tolerance = min(_TIE_TOLERANCE, best_score / 10)
        tied_k_values = self.k_values[self.scores >= best_score - tolerance]
        return int(tied_k_values[-1 if best_score > 0 else 0])


def can_choose_themes(prepared: PreparedData, space: MetricSpace) -> bool:
    return prepared.data_kind.has_themes and space.is_euclidean and space.count_distinct(2) == 2


def choose_themes(space: MetricSpace, requested: Settings) -> Choice:
    """Choose smoothed k-means and, unless `requested` has one, its k."""
    settings = replace(requested, method=METHOD.name, metric=space.metric)
    reason = f"{METHOD.title} is used, which suits text."
    if not requested.k:
        counts = compare_theme_counts(space, settings)
        settings = replace(settings, k=counts.k)
        reason += (
            f" Of up to {counts.k_values[-1]} themes, {counts.k} keep similar texts together best."
        )
    return Choice(settings, reason, (), space.sample_indices(_MAX_SCORED_ROWS))


def uses_theme_counts(space: MetricSpace, settings: Settings) -> bool:
    """Return whether `compare_theme_counts` is what recommends k for `settings`."""
    return settings.method == METHOD.name and space.count_distinct(2) == 2


def compare_theme_counts(space: MetricSpace, settings: Settings) -> ThemeCounts:
    """Score smoothed k-means at each k. `space` must have at least two distinct rows."""
    settings = replace(settings, k=None)
    return space.cache.get_or_compute(
        ("theme counts", settings), lambda: _score_theme_counts(space, settings)
    )


def _score_theme_counts(space: MetricSpace, settings: Settings) -> ThemeCounts:
    with progress.track_stage("Choosing the number of themes"):
        sample = select_training_rows(space, settings)[1]
        graph = get_smoothed_graph(sample, dict(settings.options).get("n_neighbors"))
        root_count = len(graph.nodes) ** 0.5
        k_values = np.arange(2, np.clip(round(1.2 * root_count), 2, MAX_THEME_COUNT) + 1)
        min_k = min(_COARSE_THEME_COUNT, root_count / 4)
        scored_rows = graph.nodes.sample_indices(_MAX_SCORED_ROWS, settings.seed)
        scored_space = sample.take_rows(graph.rows[scored_rows]).to_precomputed()
        scores = np.empty(len(k_values))
        for index, k in enumerate(k_values.tolist()):
            labels = graph.compute_node_labels(k)
            silhouette = np.nan_to_num(
                compute_silhouettes(scored_space, labels[scored_rows])
            ).mean()
            inside, expected = graph.compute_link_fractions(labels)
            is_too_coarse = k < min_k and inside - expected < _MIN_ASSORTATIVITY * (1 - expected)
            scores[index] = np.nan if is_too_coarse else max(silhouette, 0) * (inside - expected)
            progress.report_progress(index / len(k_values))
    return ThemeCounts(k_values, scores, len(sample))
