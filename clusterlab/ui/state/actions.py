"""User actions on the state. Each call is one undo step."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from clusterlab.analysis import Analysis, MinClusterSize, Settings
from clusterlab.analysis.edit_transfer import has_same_subset
from clusterlab.examples import Example
from clusterlab.preparation import PreprocessingConfig
from clusterlab.runtime.formatting import format_list
from clusterlab.tables import Table
from clusterlab.tables.column_steps import get_column_steps
from clusterlab.tables.table import Step
from clusterlab.ui.state import reconciliation, tabs
from clusterlab.ui.state.model import State, Upload
from clusterlab.ui.state.reconciliation import StateChange
from clusterlab.ui.state.text_defaults import apply_default_model
from clusterlab.ui.state.workspaces import Workspace, get_workspace


def open_table(table: Table, upload: Upload | None = None) -> None:
    """Start a new state on `table`."""
    _dispatch_action(lambda _: (State(table, upload=upload), []))


def open_example(example: Example) -> None:
    _dispatch_action(lambda _: (State.from_example(example), []))


def open_analysis(analysis: Analysis) -> None:
    """Start a new state from a fitted `analysis`, such as a saved one."""
    _dispatch_action(lambda _: (State(analysis.table).with_analysis(analysis), []))


def restore_state(state: State) -> None:
    """Make the autosaved `state` current."""
    _dispatch_action(lambda _: (state, []))


def apply_reread_table(table: Table, upload: Upload) -> None:
    """Switch to `table`, the current file read with other options."""
    _dispatch_action(lambda state: reconciliation.reconcile_reread(state, table, upload))


def change_table(table: Table) -> None:
    """Switch to `table`, which is `get_effective_table()` with other roles, kinds or layout."""
    _dispatch_action(lambda state: reconciliation.reconcile_with_table(state, table))


def reshape_table(step: Step) -> None:
    """Apply `step` to the rows that the filters keep."""
    _dispatch_action(lambda state: reconciliation.apply_reshape(state, step))


def revert_reshape() -> None:
    """Restore the state from before the table was reshaped."""

    def restore_original(state: State) -> StateChange:
        if state.before_reshape is None:
            return state, []
        names = [name for step in get_column_steps(state.table) for name in step.added_names]
        dropped = [f"the added {format_list(names, 3)}"] if names else []
        return state.before_reshape, dropped + reconciliation.describe_dropped_edits(
            state.analysis, None
        )

    _dispatch_action(restore_original)


def set_config(config: PreprocessingConfig) -> None:
    def apply_config(state: State) -> StateChange:
        new_state = replace(state, config=config)
        return (
            (state, [])
            if config == state.config
            else reconciliation.drop_distance_options(new_state)
        )

    _dispatch_action(apply_config)


def update_config(**changes: Any) -> None:
    set_config(replace(get_workspace().config, **changes))


def set_settings(
    settings: Settings, config: PreprocessingConfig | None = None, dropped: Sequence[str] = ()
) -> None:
    """Use `settings` unmodified, and `config` if given. `dropped` describes discarded choices."""

    def apply_settings(state: State) -> StateChange:
        return _with_settings(replace(state, config=config or state.config), settings), [*dropped]

    _dispatch_action(apply_settings)


def update_settings(**changes: Any) -> None:
    def apply_changes(state: State) -> StateChange:
        new_state = _with_settings(state, replace(state.settings, **changes))
        return (
            reconciliation.drop_distance_options(new_state)
            if {"metric", "p"} & {*changes}
            else (new_state, [])
        )

    _dispatch_action(apply_changes)


def adopt_automatic_settings(analysis: Analysis) -> None:
    """Make the automatically selected preprocessing and settings of `analysis` explicit."""
    set_settings(analysis.settings, analysis.prepared.config)


def set_analysis(analysis: Analysis) -> None:
    """Make `analysis` the current one, as after a rename, a merge or a return to a pinned one."""

    def apply_analysis(state: State) -> StateChange:
        previous = state.analysis or analysis
        stashed_analyses = tuple(
            stashed
            for stashed in state.stashed_analyses
            if previous.edits == analysis.edits or not has_same_subset(stashed, analysis)
        )
        new_state = replace(
            _with_settings(state, analysis.requested_settings), stashed_analyses=stashed_analyses
        ).with_analysis(analysis)
        added_edits = analysis.edits[len(previous.edits) :]
        has_min_size_edit = any(isinstance(edit, MinClusterSize) for edit in added_edits)
        if previous.fit.model is analysis.fit.model and not has_min_size_edit:
            return new_state, []  # The edit drops nothing implicitly.
        return new_state, reconciliation.describe_dropped_edits(previous, analysis)

    _dispatch_action(apply_analysis)


def _with_settings(state: State, settings: Settings) -> State:
    """Apply `settings`. A method switch saves the old ones.

    A new k resets each saved k and height.
    """
    previous, saved_settings = state.settings, state.settings_by_method
    if "height" in dict(settings.options):
        settings = replace(settings, k=None)
    if settings.method != previous.method:
        saved_settings = {**saved_settings, previous.method: previous}
    elif settings.k != previous.k:
        saved_settings = {
            name: _clear_k_and_height(method_settings)
            for name, method_settings in saved_settings.items()
        }
    return replace(state, settings=settings, settings_by_method=saved_settings)


def _clear_k_and_height(settings: Settings) -> Settings:
    options = tuple(option for option in settings.options if option[0] != "height")
    return replace(settings, k=None, options=options)


def _dispatch_action(transition: Callable[[State], StateChange]) -> None:
    def push_state(workspace: Workspace) -> None:
        new_state, dropped = transition(workspace.state)
        workspace.push_state(apply_default_model(workspace.state, new_state), dropped)

    tabs.apply_change(push_state)
