"""Classical criteria for the number of clusters: a curve over k and a suggested k.

Every plot of a curve takes its suggested k from here. If the data violates a criterion's
assumptions, its `k` is None and its `interpretation` gives the reason.
"""

from dataclasses import dataclass, replace

import numpy as np

from clusterlab.evaluation.elbow import SAMPLE_SIZE, compute_elbow_curve
from clusterlab.evaluation.gap import compute_gap_statistic
from clusterlab.evaluation.refitting import fit_with_k, replace_k
from clusterlab.geometry.space import MetricSpace
from clusterlab.methods import get_method
from clusterlab.methods.hierarchy import HierarchicalModel, compute_gap_ratios, find_largest_gap
from clusterlab.methods.kmeans import fit_kmeans
from clusterlab.methods.numbering import build_contingency_matrix
from clusterlab.methods.settings import Settings, select_training_rows
from clusterlab.methods.spectral import SpectralModel, get_similarity_graph
from clusterlab.runtime.array_types import FloatArray, IntArray

_GAP_SAMPLE_SIZE = 400
_MIN_PURITY = 0.9
_NONCONVEX_MESSAGE = (
    "No number is marked: this curve assumes round groups, and these rows form shapes."
)
_NO_CLUSTERS_MESSAGE = "No number is marked: no split is clearly better than in evenly spread rows."


@dataclass(frozen=True, eq=False)
class Criterion:
    name: str
    title: str
    values: FloatArray
    """One value per evaluated k; NaN where undefined."""
    k: int | None
    """The suggested k, or None."""
    interpretation: str
    errors: FloatArray | None = None
    marker_label: str = "best"
    """The plot label of the suggested k."""


def compute_dispersion_criteria(
    space: MetricSpace, settings: Settings, ks: IntArray
) -> list[Criterion]:
    """Compute the elbow, the silhouette and, if `space` is Euclidean, the gap statistic."""
    curve = compute_elbow_curve(space, settings, ks)
    interpretation = f"Beyond {curve.knee}, another cluster removes little of the spread."
    elbow = Criterion(
        "elbow", "Elbow", curve.inertia, curve.knee, interpretation, marker_label="knee"
    )
    criteria, gap_criteria = (
        [elbow, _build_silhouette_criterion(curve.ks, curve.silhouette)],
        _compute_gap_criteria(space, settings, curve.ks),
    )
    if _has_nonconvex_clusters(space, settings, curve.knee):
        return _clear_suggestions([*criteria, *gap_criteria], _NONCONVEX_MESSAGE)
    if gap_criteria and gap_criteria[0].k == 1:
        return [*_clear_suggestions(criteria, _NO_CLUSTERS_MESSAGE), *gap_criteria]
    return [*criteria, *gap_criteria]


def compute_method_criteria(
    space: MetricSpace, settings: Settings, ks: IntArray
) -> list[Criterion]:
    """Compute the criterion specific to `settings.method`: BIC, eigengap or height gap."""
    method = get_method(settings.method)
    if method.has_likelihood:
        bic = _compute_bic_criterion(space.get_sample(SAMPLE_SIZE), settings, ks)
        # One Gaussian per connected component is valid. More only approximate non-convex shapes.
        is_overfitting = bic.k and _has_nonconvex_clusters(space, settings, bic.k - 1)
        return _clear_suggestions([bic], _NONCONVEX_MESSAGE) if is_overfitting else [bic]
    if method.model_type not in (SpectralModel, HierarchicalModel):
        return []
    # Use the analysis's training rows, so the curve describes the same graph or tree.
    training_space = select_training_rows(space, replace_k(settings, 1))[1]
    model = fit_with_k(training_space, settings, 1)
    if isinstance(model, SpectralModel):
        graph = model.get_graph(training_space)
        values, k = (
            _select_by_k(graph.get_spectrum(int(ks[-1]) + 1).values, ks),
            graph.find_eigengap(),
        )
        interpretation = f"The graph comes apart easily into {k}, and much less easily into more."
        interpretation = (
            interpretation if k else "The eigenvalues rise steadily, with no clear gap."
        )
        return [Criterion("eigengap", "Eigenvalues", values, k, interpretation, marker_label="gap")]
    assert isinstance(model, HierarchicalModel)
    values, k = _select_by_k(compute_gap_ratios(model.linkage), ks), find_largest_gap(model.linkage)
    interpretation = f"With {k}, the next merge lies highest above the last one, in proportion."
    return [
        Criterion("tree_gap", "Gap in the tree", values, k, interpretation, marker_label="clearest")
    ]


def _select_by_k(values: FloatArray, ks: IntArray) -> FloatArray:
    """Return `values[k - 1]` for each of `ks`, or NaN where k exceeds `len(values)`."""
    return np.r_[values, np.full(ks[-1], np.nan)][ks - 1]


def _clear_suggestions(criteria: list[Criterion], reason: str) -> list[Criterion]:
    return [replace(criterion, k=None, interpretation=reason) for criterion in criteria]


def _build_silhouette_criterion(ks: IntArray, scores: FloatArray) -> Criterion:
    k = int(ks[np.nanargmax(scores)]) if np.isfinite(scores).any() else None
    interpretation = f"With {k}, rows are most clearly nearer their own cluster than the next."
    interpretation = interpretation if k else "A silhouette needs at least two clusters."
    return Criterion("silhouette", "Silhouette", scores, k, interpretation, marker_label="highest")


def _compute_gap_criteria(space: MetricSpace, settings: Settings, ks: IntArray) -> list[Criterion]:
    """Compute the gap statistic with k-means, which shares its objective; others make it noisy."""
    sample = space.get_sample(max(_GAP_SAMPLE_SIZE, 15 * int(ks[-1])))
    if not space.is_euclidean or sample.count_distinct(int(ks[-1]) + 1) <= ks[-1]:
        return []
    gap = compute_gap_statistic(sample, Settings("kmeans", seed=settings.seed), ks)
    interpretations = {
        None: "The curve keeps rising, so it suggests no number.",
        1: "No split is clearly tighter than a split of evenly spread rows.",
    }
    default_interpretation = (
        f"Beyond {gap.k}, k-means gains no more than it would on evenly spread rows."
    )
    return [
        Criterion(
            "gap",
            "Gap statistic",
            gap.values,
            gap.k,
            interpretations.get(gap.k, default_interpretation),
            gap.errors,
        )
    ]


def _compute_bic_criterion(sample: MetricSpace, settings: Settings, ks: IntArray) -> Criterion:
    values = np.array(
        [getattr(fit_with_k(sample, settings, k), "bic", np.nan) for k in ks.tolist()]
    )
    k = int(ks[np.nanargmin(values)])
    interpretation = f"The best balance of fit and simplicity is at {k}. Lower is better."
    return Criterion("bic", "BIC", values, k, interpretation, marker_label="lowest")


def _has_nonconvex_clusters(space: MetricSpace, settings: Settings, k: int) -> bool:
    """Return whether k-means with up to `k` clusters mixes components of the neighbor graph."""
    sample = space.get_sample(SAMPLE_SIZE)
    if not sample.is_euclidean or sample.count_distinct(100) < 100:
        return False
    graph = get_similarity_graph(sample)
    if not 0 < graph.component_labels.max() < k:
        return False
    cluster_count = min(
        k, 2 * int(graph.component_labels.max() + 1)
    )  # Enough small clusters fit any shape.
    kmeans_labels = fit_kmeans(graph.nodes.points, cluster_count, settings.seed).labels
    majority_counts = (
        build_contingency_matrix(kmeans_labels, graph.component_labels).toarray().max(axis=1)
    )
    return bool(majority_counts.sum() < _MIN_PURITY * len(kmeans_labels))
