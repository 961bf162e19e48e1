"""Recommend a number of clusters for one method, and compute the criteria that apply to it."""

from dataclasses import dataclass, replace

import numpy as np

from clusterlab.evaluation.criteria import (
    Criterion,
    compute_dispersion_criteria,
    compute_method_criteria,
)
from clusterlab.evaluation.elbow import DEFAULT_MAX_K, SAMPLE_SIZE, compute_sample_labels
from clusterlab.evaluation.refitting import can_project, replace_k, rescale_settings
from clusterlab.geometry.axes import compress_wide_space
from clusterlab.geometry.space import MetricSpace
from clusterlab.methods import get_method
from clusterlab.methods.settings import Settings, get_default_method
from clusterlab.preparation import PreprocessingConfig
from clusterlab.runtime import progress
from clusterlab.runtime.array_types import FloatArray, IntArray
from clusterlab.runtime.errors import ClusterlabError
from clusterlab.selection.candidates import (
    Candidate,
    fit_centroids_and_trees,
    fit_mixtures,
    propose_k_values,
)
from clusterlab.selection.search import score_candidates
from clusterlab.selection.themes import compare_theme_counts, uses_theme_counts
from clusterlab.selection.variants import PreprocessingVariant

_MIN_AGREEMENT = 0.75


@dataclass(frozen=True, eq=False)
class KRecommendation:
    k_values: IntArray
    criteria: tuple[Criterion, ...]
    k: int
    agreement: str
    """A sentence on whether the criteria agree with `k`."""
    row_count: int
    """The sample size of all criteria but the k-means elbow."""

    @property
    def is_supported(self) -> bool:
        """Whether any criterion marks a k."""
        return any(criterion.k for criterion in self.criteria)


def get_k_values(space: MetricSpace) -> IntArray:
    """Return 1 to 12, and any larger k that `propose_k_values` finds."""
    return np.array([1, *propose_k_values(space.get_sample(SAMPLE_SIZE), DEFAULT_MAX_K)])


def recommend_k(space: MetricSpace, settings: Settings) -> int:
    """Return `compare_k_values(space, settings).k` without computing the other criteria."""
    if uses_theme_counts(space, settings):
        return compare_theme_counts(space, settings).k
    k_values = get_k_values(space)
    return _select_k(k_values, _score_k_values(space, _resolve_method(space, settings), k_values))


def compare_k_values(space: MetricSpace, settings: Settings) -> KRecommendation:
    if uses_theme_counts(space, settings):
        counts = compare_theme_counts(space, settings)
        text = "The silhouette times the share of neighbours kept together. Higher is better."
        criterion = Criterion("evidence", "Weight of evidence", counts.scores, counts.k, text)
        agreement = "It is the largest number that scores about as well as any."
        return KRecommendation(counts.k_values, (criterion,), counts.k, agreement, counts.row_count)
    settings, k_values = _resolve_method(space, settings), get_k_values(space)
    with progress.track_stage("Comparing numbers of clusters"):
        scores = _score_k_values(space, settings, k_values)
        progress.report_progress(0.3)
        criteria = compute_dispersion_criteria(space, settings, k_values)
        progress.report_progress(0.8)
        criteria += compute_method_criteria(space, settings, k_values)
    k = _select_k(k_values, scores)
    text = f"Valleys between the clusters, and their fit, speak most for {k}. Higher is better."
    evidence = Criterion("evidence", "Weight of evidence", scores, k, text)
    if not (marked := [criterion for criterion in criteria if criterion.k is not None]):
        text = f"It is highest at {k}, but no other curve supports it."
        evidence = replace(evidence, k=None, interpretation=text)
    row_count, agreement = min(len(space), SAMPLE_SIZE), _describe_agreement(k, marked)
    return KRecommendation(k_values, (*criteria, evidence), k, agreement, row_count)


def _resolve_method(space: MetricSpace, settings: Settings) -> Settings:
    if settings.method == "auto":
        return Settings(get_default_method(space), seed=settings.seed)
    if not (method := get_method(settings.method)).takes_k:
        raise ClusterlabError(
            f"{method.title} finds the number of clusters itself. To compare numbers of clusters, "
            "use a method that takes one, such as k-means."
        )
    return settings


def _select_k(k_values: IntArray, scores: FloatArray) -> int:
    return int(k_values[np.nan_to_num(scores, nan=-np.inf).argmax()])


def _score_k_values(space: MetricSpace, settings: Settings, k_values: IntArray) -> FloatArray:
    """Return the predicted quality of `settings` at each k; NaN where it lacks support."""
    sample = compress_wide_space(space.get_sample(SAMPLE_SIZE))
    if can_project(space, settings):
        space, settings = sample, rescale_settings(settings, len(sample) / len(space))
    variant = PreprocessingVariant("requested", PreprocessingConfig(), sample)
    scores, fitted = np.full(len(k_values), np.nan), {}
    with progress.track_stage("Choosing the number of clusters"):
        for index, k in enumerate(k_values.tolist()):
            if k > 1 and (labels := compute_sample_labels(space, settings, k)).max() > 0:
                fitted[index] = Candidate(variant, replace_k(settings, k), labels)
            progress.report_progress(index / len(k_values))
        if not fitted:
            return scores
        others = list(fit_centroids_and_trees(variant, settings, k_values[1:].tolist()))
        if sample.width <= 12 and len(sample) >= 100:
            others += fit_mixtures(variant, settings, k_values[1:].tolist())
        answers = sample if settings.method == "latent" else None
        result = score_candidates([*fitted.values(), *others], answers)
    # A clustering with slightly misplaced boundaries scores as the best one of the same groups.
    counts = np.array([candidate.k for candidate in result.candidates])
    qualities = np.array([candidate.quality for candidate in result.candidates])
    is_supported = np.array([not candidate.violations for candidate in result.candidates])
    is_similar = (result.agreement >= _MIN_AGREEMENT) & (counts[:, None] == counts)
    is_similar &= is_supported | np.eye(len(counts), dtype=bool)
    qualities = np.where(is_similar, qualities, -np.inf).max(axis=1)[: len(fitted)]
    is_kept = is_supported[: len(fitted)]
    scores[list(fitted)] = np.where(is_kept | ~is_kept.any(), qualities - qualities.min(), np.nan)
    return scores


def _describe_agreement(k: int, marked: list[Criterion]) -> str:
    if not marked:
        return "The rows form shapes, which a graph cut (spectral) or DBSCAN can follow."
    differing = [
        f"{criterion.title} says {criterion.k}" for criterion in marked if criterion.k != k
    ]
    if not differing:
        return f"All the criteria agree on {k}."
    opening = f"Most criteria agree on {k}"
    if 2 * len(differing) > len(marked):
        opening = f"The criteria disagree, so take {k} as one fair choice among several"
    return f"{opening}: {'; '.join(differing)}."
