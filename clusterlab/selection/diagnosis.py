"""Determine which clusters are separated, and find a remedy whose result has been checked."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from clusterlab.evaluation.scores import compute_adjusted_rand, compute_cluster_means
from clusterlab.geometry.metrics import make_space
from clusterlab.geometry.space import MetricSpace
from clusterlab.methods import get_method
from clusterlab.methods.mixture import fit_mixture
from clusterlab.methods.numbering import build_contingency_matrix
from clusterlab.methods.settings import Settings, fit_model
from clusterlab.preparation import PreprocessingConfig
from clusterlab.runtime.array_types import BoolArray, IntArray
from clusterlab.runtime.offloading import offload_task
from clusterlab.selection.boundaries import LIKELY_REAL, SURELY_REAL, assign_noise, find_boundaries
from clusterlab.selection.candidates import fit_candidates, propose_k_values, replace_method
from clusterlab.selection.graph import NeighborGraph, get_neighbor_graph, is_low_dimensional
from clusterlab.selection.model import load_weights
from clusterlab.selection.search import score_candidates
from clusterlab.selection.tendency import compute_gaps
from clusterlab.selection.variants import PreprocessingVariant

_MIN_AGREEMENT, _MAX_MIXTURE_K = 0.9, 8


@dataclass(frozen=True)
class Remedy:
    """Either the clusters to `merge`, or a `method` to run with `k` clusters."""

    merge: tuple[int, ...] = ()
    method: str | None = None
    k: int | None = None


def find_separated_clusters(space: MetricSpace, labels: IntArray, is_numeric: bool) -> BoolArray:
    """Return whether each label's boundaries are real, or lie beside those of a mixture."""
    graph = get_neighbor_graph(space)
    boundaries = find_boundaries(graph, labels)
    # A cluster of under ten rows has neighbors outside it, however distant it is.
    min_gap = load_weights()["tendency"]["strong"]["gap"]
    boundaries = replace(boundaries, is_certain=compute_gaps(graph, labels, boundaries) >= min_gap)
    # In few dimensions a cut through one group scores near 0; in many it can score 0.7.
    threshold = SURELY_REAL
    if is_numeric and is_low_dimensional(space):
        threshold = 0.1 if boundaries.real_fraction >= LIKELY_REAL else LIKELY_REAL
    is_separated = boundaries.find_separated(threshold)
    if is_numeric and not is_separated.all() and _matches_separated_mixture(graph, labels):
        return np.ones_like(is_separated)
    return is_separated


def _matches_separated_mixture(graph: NeighborGraph, labels: IntArray) -> bool:
    space, k = make_space(graph.layout), int(labels.max()) + 1
    if k > _MAX_MIXTURE_K or len(space) < 20 * k or space.count_distinct(k) < k:
        return False
    groups = fit_mixture(space, k, n_init=2, tol=1e-3).labels
    return bool(
        np.bincount(groups, minlength=k).min() >= 0.05 * len(groups)
        and _matches_groups(labels, groups)
        and find_boundaries(graph, groups).probabilities.min() >= SURELY_REAL
    )


def _matches_groups(labels: IntArray, groups: IntArray) -> bool:
    """Return whether some cluster holds 80% of each group, and is two thirds that group."""
    counts = build_contingency_matrix(labels, groups).toarray()
    has_group = counts >= 0.8 * counts.sum(axis=0)
    return bool((has_group & (3 * counts >= 2 * counts.sum(axis=1)[:, None])).any(axis=0).all())


def get_natural_groups(space: MetricSpace) -> IntArray | None:
    """Return the automatic choice's labels in `space`, if all its boundaries are real."""
    run_search = partial(offload_task, partial(_search_space, space), space.points.size)
    return space.cache.get_or_compute("natural groups", run_search)


def _search_space(space: MetricSpace) -> IntArray | None:
    variant = PreprocessingVariant("requested", PreprocessingConfig(), space)
    result = score_candidates(fit_candidates(variant, Settings(), propose_k_values(space), True))
    if not (result := result.apply_constraints("support")).candidates:
        return None
    best = result.candidates[result.rank_candidates()[0]]
    labels = assign_noise(space, best.labels)
    is_natural = best.features["min_probability"] >= LIKELY_REAL
    return labels if is_natural and find_separated_clusters(space, labels, True).all() else None


def find_partial_clusters(labels: IntArray, groups: IntArray) -> BoolArray:
    """Return whether each label holds a substantial part, but not most, of some group."""
    counts = build_contingency_matrix(labels, groups).toarray()
    fractions = counts / counts.sum(axis=0)
    return ((fractions > 0.05) & (fractions < 0.95)).any(axis=1)


def is_convex(space: MetricSpace, groups: IntArray) -> bool:
    """Return whether assigning each row to the nearest group mean reproduces `groups`."""
    layout = get_neighbor_graph(space).layout
    distances = np.square(layout[:, None] - compute_cluster_means(layout, groups)).sum(axis=2)
    return compute_adjusted_rand(distances.argmin(axis=1), groups) >= 0.8


def find_remedy(
    space: MetricSpace, labels: IntArray, groups: IntArray, settings: Settings
) -> Remedy | None:
    """Return a step that turns `labels` into `groups`. Its `merge` holds values of `labels`."""
    parents = build_contingency_matrix(labels, groups).toarray().argmax(axis=1)
    child_counts, k = np.bincount(parents), int(groups.max()) + 1
    merge = Remedy(merge=tuple(np.flatnonzero(parents == child_counts.argmax()).tolist()))
    can_merge = child_counts.max() > 1 and _matches_groups(parents[labels], groups)
    if can_merge and is_convex(space, groups):
        return merge
    if child_counts.max() == 1 and _matches_groups(labels, groups):
        return None
    for name in ("mixture", "spectral"):
        method = get_method(name)
        if space.metric in method.get_metrics(method.resolve_options({})):
            result = fit_model(space, replace_method(settings, name, k)).labels
            if compute_adjusted_rand(result, groups) >= _MIN_AGREEMENT:
                return Remedy(method=name, k=k)
    can_merge = can_merge and compute_adjusted_rand(parents[labels], groups) >= _MIN_AGREEMENT
    return merge if can_merge else None
