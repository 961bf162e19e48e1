"""Results derived from the current state, computed when a page first requests them."""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import replace

from clusterlab.analysis import Analysis, Settings, run_analysis
from clusterlab.analysis.edit_transfer import find_untransferred_edits, transfer_edits
from clusterlab.geometry.metrics import METRICS
from clusterlab.preparation import PreparedData, prepare_table
from clusterlab.preparation.row_filter import apply_filters
from clusterlab.runtime.cache import LRUCache
from clusterlab.tables import Table
from clusterlab.ui.state.model import State
from clusterlab.ui.state.reconciliation import describe_dropped_edits, drop_distance_options
from clusterlab.ui.state.workspaces import get_or_compute, get_workspace

_MAX_STASHED_ANALYSES = 8
on_drop: ContextVar[Callable[[], None]] = ContextVar("on_drop", default=lambda: None)
"""Called when a fit during a page run has to drop a name, edit or setting."""


def get_current_table() -> Table:
    """Return the user's table, which is the first example until they load one."""
    return get_workspace().table


def get_effective_table() -> Table:
    """Return the current table, with roles that match `config.columns` if that is set."""
    return get_workspace().state.effective_table


def get_filtered_table() -> Table:
    """Return the rows of the effective table that the filters keep."""
    state = get_workspace().state
    table, filters = state.effective_table, state.config.filters
    return get_or_compute(("filtered", table, filters), lambda: apply_filters(table, filters))


def is_fitted() -> bool:
    """Whether `get_current_analysis` would return without fitting."""
    state = get_workspace().state
    return state.is_fitted or (state.table, state.config, state.settings) in _get_analysis_cache()


def get_current_prepared() -> PreparedData:
    """Return the table preprocessed with the requested config."""
    return _prepare_cached(_reset_unsupported_metric(get_workspace().state))


def get_current_analysis() -> Analysis:
    """Return the analysis that all pages show. Fit it only if it is not cached."""
    state = _reset_unsupported_metric(get_workspace().state)
    if state.analysis is not None and state.is_fitted:
        return state.analysis
    previous_analyses = [*filter(None, [state.analysis]), *state.stashed_analyses]
    analysis = transfer_edits(_fit_cached(state, state.settings), previous_analyses)
    untransferred = [find_untransferred_edits(previous, analysis) for previous in previous_analyses]
    stashed_analyses = tuple(filter(None, untransferred))[:_MAX_STASHED_ANALYSES]
    dropped = describe_dropped_edits(state.analysis, analysis)
    _replace_state(
        state, replace(state, analysis=analysis, stashed_analyses=stashed_analyses), dropped
    )
    return analysis


def fit_with_settings(settings: Settings) -> Analysis:
    """Fit the current table with `settings`, without names or edits. The state is unchanged."""
    return _fit_cached(get_workspace().state, settings)


def preview_settings(settings: Settings) -> Analysis:
    """Return what `get_current_analysis` would after a change to `settings`, without making it."""
    state = get_workspace().state
    previous_analyses = [*filter(None, [state.analysis]), *state.stashed_analyses]
    return transfer_edits(_fit_cached(state, settings), previous_analyses)


def _get_analysis_cache() -> LRUCache:
    return get_workspace().get_cache("analyses", 32)


def _fit_cached(state: State, settings: Settings) -> Analysis:
    key = state.table, state.config, settings
    return _get_analysis_cache().get_or_compute(
        key, lambda: run_analysis(_prepare_cached(state), settings)
    )


def _prepare_cached(state: State) -> PreparedData:
    table, config, last_analysis = state.table, state.config, state.analysis
    if (
        last_analysis is not None
        and last_analysis.table is table
        and last_analysis.prepared.config == last_analysis.requested_config == config
    ):
        return last_analysis.prepared
    return (
        get_workspace()
        .get_cache("prepared", 4)
        .get_or_compute((table, config), lambda: prepare_table(table, config))
    )


def _reset_unsupported_metric(state: State) -> State:
    """Reset the metric of `state` to the default if the current columns do not support it."""
    metric = state.settings.metric
    if metric is None or state.is_fitted or metric in _prepare_cached(state).metrics:
        return state
    new_state, dropped = drop_distance_options(
        replace(state, settings=replace(state.settings, metric=None))
    )
    _replace_state(state, new_state, [f"the distance “{METRICS[metric].title}”", *dropped])
    return new_state


def _replace_state(old_state: State, state: State, dropped: list[str]) -> None:
    get_workspace().replace_state(old_state, state, dropped)
    if dropped:
        on_drop.get()()
