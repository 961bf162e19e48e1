"""Drill into some rows and come back. Each call is one undo step."""

from collections.abc import Sequence
from dataclasses import replace

from clusterlab.analysis import Analysis
from clusterlab.ui.state import reconciliation, tabs
from clusterlab.ui.state.model import State
from clusterlab.ui.state.results import get_current_analysis


def enter_subset(parent: Analysis, positions: Sequence[int]) -> None:
    """Cluster only the rows at the table `positions`, with k and any radius chosen again."""

    def build_state(state: State) -> State:
        outer_parents = state.parent_analyses if state.config.subset is not None else ()
        settings = reconciliation.drop_distance_options(state)[0].settings
        return replace(
            state,
            config=replace(state.config, subset=tuple(positions)),
            settings=replace(settings, k=None),
            analysis=None,
            stashed_analyses=(),
            parent_analyses=(*outer_parents, parent),
        )

    tabs.apply_change(lambda workspace: workspace.push_state(build_state(workspace.state)))


def leave_subset(keeps_split: bool) -> None:
    """Return to the parent analysis. If `keeps_split`, the current clusters split its own."""

    def build_state(state: State) -> State:
        if not state.parent_analyses:  # A saved analysis of a subset has no parent.
            return replace(state, config=replace(state.config, subset=None))
        parent = state.parent_analyses[-1]
        if keeps_split:
            parent = parent.with_subclusters(get_current_analysis())
        state = replace(state, stashed_analyses=(), parent_analyses=state.parent_analyses[:-1])
        if parent.table.columns == state.table.columns:
            return state.with_analysis(parent)
        # The user changed the columns meanwhile, so the parent is refitted with them.
        config = replace(state.config, subset=parent.requested_config.subset)
        return replace(state, config=config, settings=parent.requested_settings, analysis=parent)

    tabs.apply_change(lambda workspace: workspace.push_state(build_state(workspace.state)))
