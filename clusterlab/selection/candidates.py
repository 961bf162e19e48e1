"""Fit the candidate clusterings of one preprocessing variant."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from clusterlab.geometry.axes import compress_wide_space
from clusterlab.geometry.space import MetricSpace
from clusterlab.methods import graph_cuts
from clusterlab.methods.agglomerative import build_linkage, get_default_linkage
from clusterlab.methods.kmeans import fit_kmeans
from clusterlab.methods.settings import Settings, fit_model, get_default_method
from clusterlab.methods.spectral import get_similarity_graph
from clusterlab.runtime.array_types import IntArray
from clusterlab.selection.graph import is_low_dimensional
from clusterlab.selection.variants import MIN_ROWS, PreprocessingVariant

MAX_K, MAX_DEFAULT_K = 60, 10
_MAX_SPECTRAL_K, _MAX_NOISE_FRACTION = 20, 0.3


@dataclass(frozen=True, eq=False)
class Candidate:
    variant: PreprocessingVariant
    settings: Settings
    labels: IntArray
    """On the sample's rows: from 0, and -1 for noise."""

    @property
    def k(self) -> int:
        return int(self.labels.max()) + 1


def replace_method(base: Settings, method: str, k: int | None, **options: Any) -> Settings:
    return replace(base, method=method, k=k, options=tuple(options.items()))


def propose_k_values(space: MetricSpace, max_default_k: int = MAX_DEFAULT_K) -> list[int]:
    """Return 2 to `max_default_k`, and the larger k at which Ward's tree has a clear step."""
    space = compress_wide_space(space)
    max_k = space.count_distinct(min(MAX_K, max(2, len(space) // 2)))
    k_values, sample = set(range(2, min(max_default_k, max_k) + 1)), _get_training_space(space, 2)
    max_k = min(max_k, len(sample) // 6, sample.count_distinct(MAX_K + 2) - 2)
    if max_k > max_default_k:
        gains = build_linkage(sample, get_default_linkage(space))[::-1, 2] ** 2
        within, k = np.cumsum(gains[::-1])[::-1], np.arange(2, max_k + 1)
        calinski_harabasz = (within[0] / within[k - 1] - 1) * (len(sample) - k) / (k - 1)
        if (best_k := int(k[calinski_harabasz.argmax()])) < max_k:
            k_values |= {best_k - 1, best_k, best_k + 1} - {1}
        k_values.add(int(k[np.where(k > max_default_k, gains[k - 2] / gains[k - 1], 0).argmax()]))
    return sorted(k_values)


def fit_candidates(
    variant: PreprocessingVariant, base: Settings, k_values: Sequence[int], has_mixtures: bool
) -> list[Candidate]:
    """Fit the methods that suit `variant` for each k in `k_values`."""
    space, base = compress_wide_space(variant.space), replace(base, metric=variant.space.metric)
    k_values = [k for k in k_values if k <= space.count_distinct(k)]
    if variant.name == "components":
        return list(fit_mixtures(variant, base, k_values))
    candidates = list(fit_centroids_and_trees(variant, base, k_values))
    if variant.name == "screened":
        return candidates
    candidates += fit_mixtures(variant, base, k_values) if has_mixtures else ()
    spectral_k_values = [k for k in k_values if k <= (MAX_K if k == base.k else _MAX_SPECTRAL_K)]
    candidates += _fit_spectral(variant, base, spectral_k_values)
    return candidates + list(_fit_hdbscan(variant, base) if is_low_dimensional(space) else ())


def fit_centroids_and_trees(
    variant: PreprocessingVariant, base: Settings, k_values: Sequence[int]
) -> Iterator[Candidate]:
    """Yield k-means or k-medoids, and hierarchical cuts where they add to it."""
    space = compress_wide_space(variant.space)
    has_shapes = is_low_dimensional(space) and variant.name != "screened"
    for k in k_values:
        training_space = _get_training_space(space, k)
        n_init = (3 if k <= MAX_DEFAULT_K else 8) if space.is_euclidean else 2
        settings = replace_method(base, get_default_method(space), k)
        yield _fit_candidate(variant, training_space, settings, n_init=n_init)
        if has_shapes or not space.is_euclidean or len(space) < MIN_ROWS:
            settings = replace_method(base, "agglomerative", k, linkage=get_default_linkage(space))
            yield _fit_candidate(variant, training_space, settings)
        for gini in (0.3, 0.5, 1.0) if has_shapes else ():
            tree = replace_method(base, "agglomerative", k, linkage="genie", gini_threshold=gini)
            yield _fit_candidate(variant, space, tree)


def fit_mixtures(
    variant: PreprocessingVariant, base: Settings, k_values: Sequence[int]
) -> Iterator[Candidate]:
    """Yield Gaussian mixtures: unconstrained in low dimensions, else with a tied covariance."""
    space = variant.space
    if not space.is_euclidean or compress_wide_space(space) is not space:
        return
    for k in (k for k in k_values if k <= min(MAX_K, len(space) / 5)):
        training_space = _get_training_space(space, k)
        settings = replace_method(base, "mixture", k, n_init=2)
        # EM converges slowly only while it divides a group, as surplus components do.
        overrides = {"tol": 5e-4} if k <= 4 else {"tol": 2e-3, "max_iter": 10}
        if is_low_dimensional(space):
            # Two or three Gaussians may cross, which only the later initializations find.
            settings = replace(settings, options=()) if k <= 3 else settings
            yield _fit_candidate(variant, training_space, settings, **overrides)
            continue
        if k <= 3 and space.width <= min(8, len(space) / (2 * k)):
            full = settings.with_options({"covariance_type": "full"})
            yield _fit_candidate(variant, training_space, full, **overrides)
        if space.width <= min(60, len(training_space) // 5):
            tied = settings.with_options({"covariance_type": "tied"})
            yield _fit_candidate(variant, training_space, tied, **overrides)


def fit_latent_classes(
    variant: PreprocessingVariant, answers: MetricSpace, base: Settings, k_values: Sequence[int]
) -> list[Candidate]:
    """Fit latent classes to `answers`, the unscaled rows. They are evaluated in `variant`."""
    candidates = []
    for k in k_values:
        if k <= max(MAX_DEFAULT_K, base.k or 0) and k <= answers.count_distinct(k):
            settings = replace_method(replace(base, metric="gower"), "latent", k)
            overrides = {"tol": 1e-3, "n_init": 2} if k <= 4 else {"n_init": 1, "max_iter": 8}
            labels = fit_model(answers, settings.with_options(overrides)).labels
            candidates.append(Candidate(variant, settings, labels))
    return candidates


def _fit_spectral(
    variant: PreprocessingVariant, base: Settings, k_values: Sequence[int]
) -> Iterator[Candidate]:
    """Yield spectral clusterings, sharing one eigendecomposition between all `k_values`."""
    space = compress_wide_space(variant.space)
    if space.affinities is not None or len(space) < 100 or not k_values:
        for k in k_values:
            yield _fit_candidate(variant, space, replace_method(base, "spectral", k))
        return
    graph = get_similarity_graph(space, n_neighbors=10)
    spectrum = graph.get_spectrum(k_values[-1])
    for k in k_values:
        settings = replace_method(base, "spectral", k, n_neighbors=10)
        if k <= graph.component_labels.max() + 1:
            yield _fit_candidate(variant, space, settings)
        else:
            embedding = graph_cuts.build_embedding(spectrum, k)
            labels = fit_kmeans(embedding, k, base.seed, n_init=3, tol=1e-3).labels
            yield Candidate(variant, settings, labels[graph.row_nodes])


def _fit_hdbscan(variant: PreprocessingVariant, base: Settings) -> Iterator[Candidate]:
    space = compress_wide_space(variant.space)
    size = max(5, round(len(space) ** 0.5 / 2))
    for min_size in (size, 3 * size) if len(space) >= 50 else ():
        options = {"min_cluster_size": min_size, "min_samples": min(size, 15)}
        candidate = _fit_candidate(variant, space, replace_method(base, "hdbscan", None, **options))
        if candidate.k <= MAX_K and np.mean(candidate.labels < 0) <= _MAX_NOISE_FRACTION:
            yield candidate


def _get_training_space(space: MetricSpace, k: int) -> MetricSpace:
    """Return the subsample for methods that iterate or read all pairs, if it can hold `k`."""
    sample = space.get_sample(2500 if space.is_euclidean else 800)
    return sample if sample.count_distinct(k) == k and 4 * k <= len(sample) else space


def _fit_candidate(
    variant: PreprocessingVariant, training_space: MetricSpace, settings: Settings, **overrides: Any
) -> Candidate:
    """`overrides` are cheaper options that apply to this fit only."""
    space = compress_wide_space(variant.space)
    model = fit_model(training_space, settings.with_options(overrides) if overrides else settings)
    is_complete = training_space is space
    labels = model.labels if is_complete else model.predict(training_space, space).labels
    return Candidate(variant, settings, labels)
