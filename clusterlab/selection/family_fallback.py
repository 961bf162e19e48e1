"""Switch to another family of columns if the default ones hold no groups and it plainly does."""

from dataclasses import replace

from clusterlab.methods.sample_fit import fit_sample
from clusterlab.methods.settings import Settings
from clusterlab.preparation import PreparedData, prepare_table
from clusterlab.runtime import progress
from clusterlab.runtime.errors import ClusterlabError
from clusterlab.runtime.formatting import format_list
from clusterlab.runtime.indices import sample_evenly_spaced_indices
from clusterlab.selection.automatic import Choice, choose_clustering
from clusterlab.selection.tendency import get_tendency
from clusterlab.selection.verdict import VerdictEvaluator
from clusterlab.tables import Kind, Role, families
from clusterlab.tables.inference.families import DEMOGRAPHICS_TITLE

_MAX_FAMILIES = 3
_MIN_CATEGORIES = 3
"""With fewer, the clusters only repeat the levels."""
_SUPPORTED_KINDS = (Kind.MEASURE, Kind.ORDERED, Kind.CATEGORY)


def choose_family_and_clustering(
    prepared: PreparedData, requested: Settings
) -> tuple[PreparedData, Choice]:
    """Like `choose_clustering`, but on another family if only that one has clear groups.

    The family does not depend on `requested.k`, so it stays while the user tries other counts.
    """
    base = replace(requested, k=None)
    other = prepared.cache.get_or_compute(("family", base), lambda: _find_family(prepared, base))
    if other is None:
        return choose_clustering(prepared, requested)
    used, choice = choose_clustering(other, requested)
    reason = (
        f"The default columns ({format_list(prepared.columns)}) show no groups, but "
        f"{format_list(other.columns)} plainly do, and were used instead."
    )
    used = replace(used, transform=replace(used.transform, receipt=(reason, *used.receipt)))
    return used, replace(
        choice, reason=f"{reason} {choice.reason}", requested_config=prepared.config
    )


def _find_family(prepared: PreparedData, settings: Settings) -> PreparedData | None:
    """Return the largest other family with clear groups, prepared, if `prepared` has none."""
    candidates = _list_candidates(prepared) if settings.metric is None else []
    if not candidates or get_tendency(prepared, settings).has_signs():
        return None
    with progress.track_stage("Looking for groups in the other columns"):
        for names in candidates[:_MAX_FAMILIES]:
            try:
                other = prepare_table(prepared.table, replace(prepared.config, columns=names))
            except ClusterlabError:  # The filters may leave these columns constant or empty.
                continue
            has_signs = get_tendency(other, settings).has_signs("strong")
            if has_signs and _has_clear_groups(other, settings):
                # Another preparation of the default columns may show groups too.
                return None if _has_clear_groups(prepared, settings) else other
    return None


def _list_candidates(prepared: PreparedData) -> list[tuple[str, ...]]:
    """Return the unused families, largest first; none if the user has chosen any columns.

    Places and texts always form clumps, and demographics are there to describe the answers.
    """
    table, config = prepared.table, prepared.config
    is_steered = config.columns is not None or config.weights or not config.search
    if is_steered or not prepared.data_kind.has_per_column_scaling:
        return []
    if any(column.role_chosen and column.role != Role.OUTCOME for column in table.columns):
        return []
    candidates = [
        tuple(
            name
            for name in family.columns
            if table.column(name).role == Role.DESCRIBE
            and table.column(name).kind in _SUPPORTED_KINDS
        )
        for family in families(table)
        if family.title != DEMOGRAPHICS_TITLE
    ]
    return sorted((c for c in candidates if _is_large_enough(prepared, c)), key=len, reverse=True)


def _is_large_enough(prepared: PreparedData, names: tuple[str, ...]) -> bool:
    """Return whether `names` are two measurements, or three categories that are not nested."""
    table = prepared.table
    if sum(table.column(name).kind == Kind.MEASURE for name in names) > 1:
        return True
    rows = prepared.rows[sample_evenly_spaced_indices(len(prepared.rows), 2000)]
    sample = table.frame[list(names[:8])].iloc[rows].dropna()
    level_counts = sample.nunique()
    # A country follows from its city, so the two agree without any groups.
    nested_count = sum(
        any(
            level_counts[name] < level_counts[finer] == len(sample[[name, finer]].drop_duplicates())
            for finer in sample
            if finer != name
        )
        for name in sample
    )
    return len(names) - nested_count >= _MIN_CATEGORIES


def _has_clear_groups(prepared: PreparedData, requested: Settings) -> bool:
    used, choice = choose_clustering(prepared, requested)
    space = used.get_space(choice.settings.metric, choice.settings.p)
    labels = fit_sample(space, choice.settings).predict_all().labels
    return VerdictEvaluator(used, choice.settings, labels, True).summary.level == "clear"
