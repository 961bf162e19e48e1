"""The automatic choice: pick a searched candidate, as an ordinary preparation and method."""

from dataclasses import dataclass, replace

import numpy as np

from clusterlab.evaluation.refitting import rescale_settings
from clusterlab.evaluation.scores import compute_adjusted_rand
from clusterlab.evaluation.silhouette import compute_silhouettes
from clusterlab.evaluation.stability import STABILITY_THRESHOLD
from clusterlab.geometry.axes import compress_wide_space, is_very_wide
from clusterlab.geometry.space import MetricSpace
from clusterlab.methods import get_method
from clusterlab.methods.declaration import MAX_MEMBERSHIP_CELLS
from clusterlab.methods.sample_fit import fit_sample
from clusterlab.methods.settings import (
    Settings,
    fit_model,
    get_default_method,
    select_training_rows,
)
from clusterlab.preparation import PreparedData, PreprocessingConfig, prepare_table
from clusterlab.runtime import progress
from clusterlab.runtime.array_types import BoolArray, IntArray
from clusterlab.runtime.formatting import format_count, format_list
from clusterlab.selection.alternatives import build_titles, select_alternatives
from clusterlab.selection.boundaries import LIKELY_REAL
from clusterlab.selection.candidates import replace_method
from clusterlab.selection.search import (
    ScoredCandidate,
    SearchResult,
    TableSearch,
    search_candidates,
)
from clusterlab.selection.tendency import get_tendency

_CENTROID_METHODS, _MODEL_METHODS = ("kmeans", "kmedoids"), ("latent", "mixture")
_SCALABLE_METHODS = (*_CENTROID_METHODS, *_MODEL_METHODS)
"""Simplest first. They label new rows quickly, and find the same clusters in any large sample."""
_LARGE_ROW_COUNT, _HUGE_CELL_COUNT = 20_000, 10_000_000
_SEGMENT_COUNTS = range(3, 7)
_MAX_STABILITY_CHECKS, _MAX_QUALITY_LOSS = 4, 0.12
_MAX_REFITS, _MIN_REFIT_AGREEMENT = 3, 0.7
_VARIANT_PHRASES = {
    "log": "on the logarithms of long-tailed columns",
    "unscaled": "on one scale for all columns, which seem to share a unit",
    "shares": "on each row's proportions, without its overall size",
    "components": "on the leading components",
    "screened": "on the columns that differ between the clusters",
}


@dataclass(frozen=True, eq=False)
class Alternative:
    settings: Settings
    title: str
    labels: IntArray
    """On the `rows` of its `Choice`."""
    config: PreprocessingConfig | None = None
    """None, in files of format 1, means the analysis's own."""
    reason: str = ""
    """Set only on the search's own pick, while an alternative is in use."""


@dataclass(frozen=True, eq=False)
class Choice:
    settings: Settings
    reason: str
    alternatives: tuple[Alternative, ...]
    rows: IntArray
    """The prepared rows that were searched."""
    requested_config: PreprocessingConfig | None = None
    """The preparation that the user asked for, if the choice differs from it."""
    title: str = ""
    """What the clusters separate, in the form of the alternatives' titles."""
    is_alternative: bool = False
    """Whether the user took this instead of the search's own pick."""


def guess_settings(space: MetricSpace, requested: Settings) -> Settings:
    """Return centroid settings to display during the search, with k chosen by silhouette."""
    sample, method = space.get_sample(400, requested.seed), get_default_method(space)
    sample = compress_wide_space(sample)
    k_values = range(2, sample.count_distinct(min(6, len(sample) - 1)) + 1)
    if requested.k or not k_values:
        return replace_method(requested, method, requested.k or space.count_distinct(2))

    def compute_mean_silhouette(k: int) -> float:
        labels = fit_model(sample, replace_method(requested, method, k, n_init=2)).labels
        return float(compute_silhouettes(sample, labels).mean())

    return replace_method(requested, method, max(k_values, key=compute_mean_silhouette))


def choose_clustering(prepared: PreparedData, requested: Settings) -> tuple[PreparedData, Choice]:
    """Return the preparation to use and the choice, which has `requested.k` clusters if set."""
    with progress.track_stage("Trying several preparations, methods and numbers of clusters"):
        if (search := search_candidates(prepared, requested)) is None:
            space = prepared.get_space(requested.metric, requested.p)
            method, k = get_default_method(space), requested.k or space.count_distinct(2)
            settings = replace_method(replace(requested, metric=space.metric), method, k)
            reason = f"{get_method(method).title} is used, since there is little to choose between."
            return prepared, Choice(settings, reason, (), space.sample_indices(1000))
        affordable = _filter_affordable(search)
        eligible = affordable.apply_constraints("screening", "single column")
        segments = None
        if requested.k:
            ranking = eligible.rank_candidates().tolist()
        else:
            eligible = eligible.apply_constraints("support")
            ranking = eligible.rank_candidates().tolist()
            segments = _pick_segments(search, eligible, eligible.candidates[ranking[0]])
            ranking = ranking if segments else _promote_stable(search, eligible, ranking)
        best = segments or _pick_candidate(search, eligible, ranking)
        reason = _explain_choice(search, best, segments is not None)
        used = prepare_variant(search.prepared, best.config)
        shown = [best, *select_alternatives(affordable, best)]
    indices, is_used = locate_rows(used, search.table_rows)
    answer, *alternatives = (
        Alternative(
            _scale_settings(search, candidate), title, candidate.labels[is_used], candidate.config
        )
        for candidate, title in zip(shown, build_titles(search, shown), strict=True)
    )
    requested_config = None if used is prepared else prepared.config
    return used, Choice(
        answer.settings, reason, tuple(alternatives), indices, requested_config, answer.title
    )


def swap_alternative(
    prepared: PreparedData, choice: Choice, labels: IntArray, index: int
) -> tuple[PreparedData, Choice]:
    """Exchange `choice`, which gave `labels` on `prepared`, with its alternative at `index`."""
    selected, alternatives = choice.alternatives[index], list(choice.alternatives)
    title = choice.title or f"As chosen: {format_count(labels.max() + 1, 'group')}"
    reason = "" if choice.is_alternative else choice.reason
    alternatives[index] = Alternative(
        choice.settings, title, labels[choice.rows], prepared.config, reason
    )
    used = prepare_variant(prepared, selected.config or prepared.config)
    indices, is_used = locate_rows(used, prepared.rows[choice.rows])
    method = get_method(selected.settings.method).title
    return used, Choice(
        selected.settings,
        selected.reason
        or f"“{selected.title}” was picked by hand from the alternatives. It uses {method}.",
        tuple(replace(other, labels=other.labels[is_used]) for other in alternatives),
        indices,
        choice.requested_config or prepared.config,
        selected.title,
        is_alternative=not selected.reason,
    )


def locate_rows(prepared: PreparedData, table_rows: IntArray) -> tuple[IntArray, BoolArray]:
    """Return the indices in `prepared.rows` of the `table_rows` that it has, and their mask."""
    indices = np.full(len(prepared.table), -1)
    indices[prepared.rows] = np.arange(len(prepared.rows))
    indices = indices[table_rows]
    return indices[indices >= 0], indices >= 0


def prepare_variant(prepared: PreparedData, config: PreprocessingConfig) -> PreparedData:
    """Return the table of `prepared` under `config`, with any dropped columns in its receipt."""

    def prepare_with_receipt() -> PreparedData:
        variant = prepare_table(prepared.table, config)
        kept = set(variant.columns)
        dropped = [name for name in prepared.columns if name not in kept]
        if config.columns == prepared.config.columns or not dropped:
            return variant
        count = format_count(len(dropped), "column")
        names = format_list(dropped)
        note = f"Left out, since the groups are plainer without them: {count} ({names})."
        receipt = (note, *variant.receipt)
        return replace(variant, transform=replace(variant.transform, receipt=receipt))

    if config == prepared.config:
        return prepared
    return prepared.cache.get_or_compute(config, prepare_with_receipt)


def _is_huge(space: MetricSpace) -> bool:
    return is_very_wide(space) and space.points.size > _HUGE_CELL_COUNT


def _filter_affordable(search: TableSearch) -> SearchResult:
    """Keep the candidates whose method is fast enough on the whole table."""
    result, row_count = search.result, len(search.prepared.rows)
    is_huge = _is_huge(search.prepared.get_space())

    def is_affordable(candidate: ScoredCandidate) -> bool:
        if (method := candidate.settings.method) in _CENTROID_METHODS or is_huge:
            return method in _CENTROID_METHODS
        if method in _MODEL_METHODS:
            return candidate.k * row_count <= MAX_MEMBERSHIP_CELLS
        return row_count <= _LARGE_ROW_COUNT or result.is_low_dimensional

    is_kept = list(map(is_affordable, result.candidates))
    return result.filter_candidates(is_kept) if any(is_kept) else result


def _scale_settings(search: TableSearch, candidate: ScoredCandidate) -> Settings:
    """Convert the settings of `candidate` from the sample to the whole table."""
    settings, space = candidate.settings, search.prepared.get_space()
    if settings.method == "kmeans" and _is_huge(space):
        return settings.with_options({"n_init": 4})
    if "min_cluster_size" not in dict(settings.options):
        return settings
    row_ratio = len(select_training_rows(space, settings)[0]) / len(search.sample.rows)
    return rescale_settings(settings, row_ratio)


def _promote_stable(search: TableSearch, result: SearchResult, ranking: list[int]) -> list[int]:
    """Move the first reproducible one of the leading distinct candidates to the front."""
    min_quality = result.candidates[ranking[0]].quality - _MAX_QUALITY_LOSS
    unstable: list[int] = []
    for index in ranking:
        candidate = result.candidates[index]
        # After an unstable candidate, only a simpler or a different small one may do better.
        max_k = max(3, result.candidates[unstable[-1]].k - 1) if unstable else candidate.k
        is_repeat = (result.agreement[index, unstable] > 0.9).any()
        if candidate.quality < min_quality or candidate.k > max_k or is_repeat:
            continue
        if (
            candidate.features["min_probability"] >= 0.95
            or search.estimate_stability(candidate).min() >= STABILITY_THRESHOLD
        ):
            return [index, *(other for other in ranking if other not in (index, *unstable))]
        unstable.append(index)
        if len(unstable) == _MAX_STABILITY_CHECKS:
            break
    return ranking


def _pick_candidate(
    search: TableSearch, result: SearchResult, ranking: list[int]
) -> ScoredCandidate:
    """Return the best candidate that a fit of the whole table reproduces.

    Of candidates with the same clusters, the one with the simplest method is tried first.
    """
    candidates = result.candidates
    min_agreement = 0.9 if len(search.prepared.rows) > _LARGE_ROW_COUNT else 0.98
    remaining = ranking.copy()
    for _ in ranking[:_MAX_REFITS]:
        best = candidates[remaining[0]]
        methods = (*_SCALABLE_METHODS, best.settings.method)
        equivalents = [
            (methods.index(candidates[index].settings.method), index)
            for index in remaining
            if candidates[index].k == best.k
            and candidates[index].settings.method in methods
            and candidates[index].config.columns == best.config.columns
            and result.agreement[remaining[0], index] >= min_agreement
        ]
        index = min(equivalents)[1]
        if _is_reproduced(search, candidates[index]):
            return candidates[index]
        remaining.remove(index)
    fallbacks = (i for i in ranking if candidates[i].settings.method in _CENTROID_METHODS)
    return candidates[next(fallbacks, ranking[0])]


def _is_reproduced(search: TableSearch, candidate: ScoredCandidate) -> bool:
    method = candidate.settings.method
    if len(search.sample.rows) == len(search.prepared.rows) and method not in _MODEL_METHODS:
        return True
    if method in _CENTROID_METHODS and candidate.features["min_probability"] < LIKELY_REAL:
        return True  # With a false boundary, another k-means partition is as good.
    prepared = prepare_variant(search.prepared, candidate.config)
    settings = _scale_settings(search, candidate)
    space = prepared.get_space(settings.metric, settings.p)
    indices, is_used = locate_rows(prepared, search.table_rows)
    labels = fit_sample(space, settings).label_rows(indices)
    agreement = compute_adjusted_rand(labels, candidate.labels[is_used])
    return bool(labels.max() > 0 and agreement >= _MIN_REFIT_AGREEMENT)


def _pick_segments(
    search: TableSearch, result: SearchResult, best: ScoredCandidate
) -> ScoredCandidate | None:
    """Return three to six stable segments if the table has no natural groups."""
    tendency = get_tendency(prepare_variant(search.prepared, best.config), best.settings)
    if best.variant == "screened" or tendency.has_signs() or not tendency.has_enough_rows:
        return None
    segmentations = [
        candidate
        for candidate in result.candidates
        if candidate.k in _SEGMENT_COUNTS
        and candidate.settings.method in _CENTROID_METHODS
        and candidate.variant in ("requested", "standard", "log")
    ]
    if not segmentations:
        return None
    # Prefer the requested scaling, then logarithms, under which no long tail takes a segment.
    configs = [candidate.config for candidate in segmentations]
    config = search.prepared.config if search.prepared.config in configs else configs[-1]
    # The charge per segment keeps noise in the estimates from deciding.
    return max(
        (candidate for candidate in segmentations if candidate.config == config),
        key=lambda candidate: search.estimate_stability(candidate).mean() - 0.03 * candidate.k,
    )


def _explain_choice(search: TableSearch, best: ScoredCandidate, is_segmentation: bool) -> str:
    """Say how `best` was selected. Whether its groups are real is left to the verdict."""
    method, row_count = get_method(best.settings.method).title, len(search.sample.rows)
    if is_segmentation:
        reason = (
            f"The table shows no natural groups, so {method} divides it into {best.k} segments: "
            "of three to six, few and steady ones are preferred."
        )
    else:
        where = f" on a sample of {row_count:,} rows" * (row_count < len(search.prepared.rows))
        reason = (
            f"Of {len(search.result.candidates)} clusterings tried{where}, {method} with {best.k} "
            "clusters best balances fit, separation and even sizes."
        )
    if phrase := _VARIANT_PHRASES.get(best.variant):
        return f"{reason} It works {phrase}."
    return reason
