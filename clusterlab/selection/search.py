"""Fit candidates on a sample, predict their quality, and rank them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from clusterlab.evaluation.refitting import reduce_fit_cost
from clusterlab.evaluation.silhouette import compute_silhouettes
from clusterlab.evaluation.stability import BootstrapStability
from clusterlab.geometry.axes import compress_wide_space
from clusterlab.geometry.distances import NOMINAL, NUMERIC
from clusterlab.geometry.metrics import fit_metric
from clusterlab.geometry.space import MetricSpace
from clusterlab.methods import get_method
from clusterlab.methods.declaration import validate_k
from clusterlab.methods.latent_class import MAX_SCALE_LEVELS
from clusterlab.methods.settings import Settings
from clusterlab.preparation import PreparedData, PreprocessingConfig, prepare_table
from clusterlab.preparation.encoding import get_input_weights
from clusterlab.preparation.outliers import detect_outliers
from clusterlab.runtime import progress
from clusterlab.runtime.array_types import FloatArray, IntArray
from clusterlab.runtime.offloading import offload_task
from clusterlab.runtime.threads import map_parallel
from clusterlab.selection import constraints
from clusterlab.selection.boundaries import SURELY_REAL
from clusterlab.selection.candidates import (
    MAX_DEFAULT_K,
    Candidate,
    fit_candidates,
    fit_latent_classes,
    propose_k_values,
)
from clusterlab.selection.features import compute_features
from clusterlab.selection.graph import count_levels, get_neighbor_graph, is_low_dimensional
from clusterlab.selection.model import predict_quality
from clusterlab.selection.sampling import TableSample, draw_sample
from clusterlab.selection.variants import MIN_ROWS, PreprocessingVariant, build_variants

TEMPERATURE = 0.05
"""The difference in quality that makes one candidate e times as likely to be best as another."""
_MAX_SEARCHED_K = 200


@dataclass(frozen=True, eq=False)
class ScoredCandidate:
    """A candidate without its space, which is small enough to cache or send to a process."""

    variant: str
    config: PreprocessingConfig
    settings: Settings
    labels: IntArray
    """On the search's sample: from 0, and -1 for noise."""
    quality: float
    """The predicted adjusted Rand index with the true groups, up to a constant per search."""
    features: dict[str, float]
    violations: frozenset[str]
    """The constraints that it breaks: "screening", "single column" and "support"."""

    @property
    def k(self) -> int:
        return int(self.labels.max()) + 1


@dataclass(frozen=True, eq=False)
class SearchResult:
    candidates: tuple[ScoredCandidate, ...]
    agreement: FloatArray
    """The adjusted Rand index of each pair of `candidates`."""
    is_low_dimensional: bool

    def filter_candidates(self, is_kept: Sequence[bool]) -> SearchResult:
        indices = np.flatnonzero(is_kept)
        candidates = tuple(self.candidates[index] for index in indices)
        return replace(
            self, candidates=candidates, agreement=self.agreement[np.ix_(indices, indices)]
        )

    def apply_constraints(self, *names: str) -> SearchResult:
        """Drop the violators of each constraint in turn, unless that would leave no candidate."""
        result = self
        for name in names:
            if any(
                is_kept := [name not in candidate.violations for candidate in result.candidates]
            ):
                result = result.filter_candidates(is_kept)
        return result

    def compute_weights(self, temperature: float = TEMPERATURE) -> FloatArray:
        """Return each candidate's probability of being the best: a softmax of its quality."""
        qualities = np.array([candidate.quality for candidate in self.candidates])
        weights = np.exp((qualities - qualities.max()) / temperature)
        return weights / weights.sum()

    def rank_candidates(self) -> IntArray:
        """Order the candidates by their expected agreement with the best one, then by quality."""
        weights = self.compute_weights()
        return np.lexsort((-weights.round(9), -(self.agreement @ weights).round(6)))


@dataclass(frozen=True, eq=False)
class TableSearch:
    prepared: PreparedData
    """The requested preparation, without any extreme outliers."""
    sample: TableSample
    variants: tuple[PreprocessingVariant, ...]
    result: SearchResult

    @property
    def table_rows(self) -> IntArray:
        """The position in the table of each row that the candidates label."""
        return self.prepared.rows[self.sample.rows]

    def estimate_stability(self, candidate: ScoredCandidate) -> FloatArray:
        """Return each cluster's bootstrap stability on the sample, from a few quick refits."""
        settings = candidate.settings
        space = next(
            variant.space for variant in self.variants if variant.name == candidate.variant
        )
        if settings.method == "latent":
            space = _build_answer_space(self.sample, candidate.config) or space
        if any(parameter.name == "n_init" for parameter in get_method(settings.method).parameters):
            settings = reduce_fit_cost(settings).with_options({"n_init": 2})
        bootstrap = BootstrapStability(compress_wide_space(space), settings, candidate.labels, 5)
        return np.nan_to_num(offload_task(bootstrap.compute_stability, space.points.size))


def search_candidates(prepared: PreparedData, requested: Settings) -> TableSearch | None:
    """Return the scored candidates of `prepared`, or None if it has too few distinct rows.

    Of `requested`, only `k`, `metric`, `p` and `seed` are read. With `k`, every candidate has that
    many clusters. The search is cached on `prepared`, and one search serves every k up to 10.
    """
    space = prepared.get_space(requested.metric, requested.p)
    k = validate_k(space, requested.k) if requested.k else space.count_distinct(2)
    if k == 1 or k > min(len(space) // 2, _MAX_SEARCHED_K):
        return None
    base = replace(requested, method="auto", k=k if k > MAX_DEFAULT_K else None, options=())
    search = prepared.cache.get_or_compute(("search", base), partial(_run_search, prepared, base))
    if search is None or requested.k is None:
        return search
    has_k = [candidate.k == candidate.settings.k == k for candidate in search.result.candidates]
    return replace(search, result=search.result.filter_candidates(has_k)) if any(has_k) else None


def _run_search(prepared: PreparedData, base: Settings) -> TableSearch | None:
    prepared = _set_outliers_aside(prepared)
    space = prepared.get_space(base.metric, base.p)
    sample = draw_sample(prepared, space, _get_sample_size(space), base.seed)
    if sample.space.count_distinct(base.k or 2) < (base.k or 2):
        return None
    variants = build_variants(prepared, sample, base.metric)
    task = partial(_search_variants, sample, variants, base)
    result = offload_task(task, (len(variants) + 1) * sample.space.points.size)
    return TableSearch(prepared, sample, tuple(variants), result) if result.candidates else None


def _set_outliers_aside(prepared: PreparedData) -> PreparedData:
    config = prepared.config
    if not prepared.data_kind.has_per_column_scaling or not config.search:
        return prepared
    if config.tame or config.set_aside:
        return prepared
    if not detect_outliers(prepared.get_raw_values(), prepared.transform.inputs).any():
        return prepared
    return prepare_table(prepared.table, replace(config, set_aside=True))


def _get_sample_size(space: MetricSpace) -> int:
    """Neighbor search is cheap in few dimensions, and thin shapes there need many rows."""
    if space.width <= 20 and is_low_dimensional(space):
        return 10_000 if len(space) <= 10_000 else 5000
    return int(np.clip(20_000 // space.width, 1000 if space.width <= 2000 else 400, 2000))


def _search_variants(
    sample: TableSample, variants: Sequence[PreprocessingVariant], base: Settings
) -> SearchResult:
    """Other k are fitted even if `base.k` is set, because the features compare candidates."""
    k_values = sorted({*propose_k_values(variants[0].space), base.k or 2})
    reference = _select_reference(variants)

    def fit_variant(variant: PreprocessingVariant) -> list[Candidate]:
        get_neighbor_graph(
            variant.space
        )  # Built here so that the variants' graphs run in parallel.
        # A mixture hardly depends on the column scales, and would collapse onto category levels.
        has_mixtures = variant is reference and not sample.is_mostly_categorical
        return fit_candidates(variant, base, k_values, has_mixtures)

    tasks = [partial(fit_variant, variant) for variant in variants]
    answers = _build_answer_space(sample, variants[0].config)
    if answers is not None and base.metric in (None, "gower") and answers.width >= 3:
        tasks.append(partial(fit_latent_classes, variants[0], answers, base, k_values))
    candidates = [
        candidate for fitted in map_parallel(lambda task: task(), tasks) for candidate in fitted
    ]
    progress.report_progress(0.7)
    return score_candidates(candidates, answers if sample.is_mostly_categorical else None, sample)


def _select_reference(variants: Sequence[PreprocessingVariant]) -> PreprocessingVariant:
    """Return the variant in which Gaussians are fitted: the logarithms, except for shapes."""
    if is_low_dimensional(variants[0].space):
        return variants[0]
    return next((variant for variant in variants if variant.name == "log"), variants[0])


def _build_answer_space(sample: TableSample, config: PreprocessingConfig) -> MetricSpace | None:
    """Return the rows as latent classes read them, if most columns are categories or ratings."""
    if not sample.has_column_profile:
        return None
    if (sample.is_categorical | (count_levels(sample.values) <= MAX_SCALE_LEVELS)).mean() < 0.5:
        return None
    types = [NUMERIC if column.is_number else NOMINAL for column in sample.inputs]
    weights = get_input_weights(sample.inputs, config)
    return fit_metric(sample.values, "gower", 2.0, types, weights).build_space(sample.values)


def score_candidates(
    candidates: Sequence[Candidate],
    answers: MetricSpace | None = None,
    sample: TableSample | None = None,
) -> SearchResult:
    """Score the `candidates` with k ≥ 2. The constraints on columns need `sample`."""
    if not (candidates := [candidate for candidate in candidates if candidate.k > 1]):
        return SearchResult((), np.empty((0, 0)), False)
    variants = [candidate.variant for candidate in candidates]
    reference, is_low = _select_reference(variants).space, is_low_dimensional(variants[0].space)
    features = compute_features(candidates, reference, answers)
    qualities = predict_quality(features.values, is_low)
    if len(reference) < MIN_ROWS:
        qualities = np.array(
            [compute_silhouettes(reference, row).mean() for row in features.labels]
        )

    # The model compares fits on all columns, so it cannot score the screened variant. Its
    # separated candidates are ranked by their real information, against that of the model's best.
    is_screened = np.array([candidate.variant.name == "screened" for candidate in candidates])
    is_separated = features.values["min_probability"] >= SURELY_REAL
    best_index = np.where(is_screened, -np.inf, qualities).argmax()
    information = features.values["real_information"]
    gains = (information - 0.9 * information[best_index]) / 2
    qualities = np.where(is_screened, qualities[best_index] + gains, qualities)

    scored = []
    for index, candidate in enumerate(candidates):
        labels, boundaries = features.labels[index], features.boundaries[index]
        violations = set()
        if not constraints.is_supported(candidate, np.bincount(labels), boundaries):
            violations.add("support")
        if sample is not None and not candidate.variant.config.weights:
            if constraints.is_single_column(sample, labels, boundaries):
                violations.add("single column")
            if is_screened[index] and not constraints.is_screening_justified(
                sample, candidate, boundaries
            ):
                violations.add("screening")
        scored.append(
            ScoredCandidate(
                candidate.variant.name,
                candidate.variant.config,
                candidate.settings,
                candidate.labels,
                float(qualities[index]),
                {name: float(values[index]) for name, values in features.values.items()},
                frozenset(violations),
            )
        )
    result = SearchResult(tuple(scored), features.agreement, is_low)
    return result.filter_candidates((~is_screened | is_separated).tolist())
