"""Actions that choose among the suggested shapes of the table as it was read."""

from contextlib import suppress
from functools import partial

from clusterlab.runtime import progress
from clusterlab.runtime.errors import ClusterlabError
from clusterlab.tables import ReshapeSuggestion, Table, suggest_reshape_steps
from clusterlab.tables.table import Step
from clusterlab.ui.state import reconciliation, tabs
from clusterlab.ui.state.actions import restore_state
from clusterlab.ui.state.model import State, Upload
from clusterlab.ui.state.reconciliation import StateChange
from clusterlab.ui.state.workspaces import get_or_compute


def get_suggestions(table: Table) -> list[ReshapeSuggestion]:
    return get_or_compute(("suggestions", table), partial(suggest_reshape_steps, table))


def open_in_likeliest_shape(table: Table, upload: Upload | None = None) -> None:
    """Start a new state on `table`, reshaped if its rows are probably not the things to group."""
    state = State(table, upload=upload)
    with progress.track_stage("Finding what to group"):
        for suggestion in get_suggestions(table)[:1]:
            # If the step fails, as on a size limit, its button still offers it and reports why.
            with suppress(ClusterlabError):
                if suggestion.is_likely:
                    state = reconciliation.apply_reshape(state, suggestion.step)[0]
    restore_state(state)


def switch_shape(step: Step) -> None:
    """Replace the current shape, if any, by `step` applied to the table as it was read."""

    def apply_step(state: State) -> StateChange:
        new_state, dropped = reconciliation.apply_reshape(state.before_reshape or state, step)
        if state.before_reshape is None:
            return new_state, dropped
        table, dropped_columns = reconciliation.transfer_added_columns(state.table, new_state.table)
        new_state = reconciliation.reconcile_with_table(new_state, table)[0]
        dropped_edits = reconciliation.describe_dropped_edits(state.analysis, None)
        return new_state, dropped_columns + dropped_edits

    tabs.apply_change(lambda workspace: workspace.push_state(*apply_step(workspace.state)))
