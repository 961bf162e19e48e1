"""Reconcile the user's choices with a changed table or metric.

Each function returns the new state and user-facing descriptions of what it dropped.
"""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from clusterlab.analysis import Analysis, MinClusterSize, Settings
from clusterlab.analysis.edit_transfer import has_same_subset, replace_table
from clusterlab.analysis.edits import get_edit_noun
from clusterlab.methods import METHODS
from clusterlab.preparation import Filter
from clusterlab.preparation.row_filter import apply_filters, convert_filter
from clusterlab.runtime.errors import ClusterlabError
from clusterlab.runtime.formatting import format_list
from clusterlab.tables import AggregateSales, Kind, Retype, Role, Summarise, Table
from clusterlab.tables.column_steps import ColumnStep, get_column_steps
from clusterlab.tables.inference.layouts import detect_layout
from clusterlab.tables.table import Step
from clusterlab.ui.state.model import DISTANCE_OPTIONS, State, Upload

StateChange = tuple[State, list[str]]


def describe_dropped_edits(before: Analysis | None, after: Analysis | None) -> list[str]:
    """Describe the custom names and edits that `before` has and `after` lacks.

    Those of another subset of rows are not dropped: they return with that subset.
    """
    if before is None or (after and not has_same_subset(before, after)):
        return []
    retained_names, retained_edits = (
        (after.custom_names.values(), after.edits) if after else ((), ())
    )
    names = [name for name in before.custom_names.values() if name not in retained_names]
    retained_counts, dropped = Counter(map(type, retained_edits)), []
    for edit in before.edits:
        retained_counts[type(edit)] -= 1
        if retained_counts[type(edit)] < 0:
            article = "the" if isinstance(edit, MinClusterSize) else "a"
            dropped.append(f"{article} {get_edit_noun(edit)}")
    return (
        [*dropped, f"the name{'s' if len(names) > 1 else ''} {format_list(names)}"]
        if names
        else dropped
    )


def drop_distance_options(state: State) -> StateChange:
    """Drop options such as a radius or height, which are invalid once the distances change."""

    def drop_options(settings: Settings) -> Settings:
        options = dict(settings.options)
        remaining = settings.with_options(
            {name: None for name in DISTANCE_OPTIONS if name in options}
        )
        return replace(remaining, k=state.fitted_k) if "height" in options else remaining

    settings, options = state.settings, dict(state.settings.options)
    dropped = [
        f"the setting “{parameter.title}”"
        for parameter in (METHODS[settings.method].parameters if options else ())
        if parameter.name in DISTANCE_OPTIONS and parameter.name in options
    ]
    saved_settings = {
        name: drop_options(method_settings)
        for name, method_settings in state.settings_by_method.items()
    }
    return replace(
        state, settings=drop_options(settings), settings_by_method=saved_settings
    ), dropped


def reconcile_with_table(
    state: State, table: Table, name_map: Mapping[str, str] | None = None
) -> StateChange:
    """Adapt `state` to a `table` with other roles, kinds or cells.

    `name_map` maps old to new names.
    """
    before, name_map = state.effective_table, name_map or {}
    if _has_same_cluster_inputs(before, table):
        last_analysis = state.analysis
        analysis = (
            replace_table(last_analysis, table)
            if last_analysis and last_analysis.table is state.table
            else last_analysis
        )
        return replace(state, table=table, analysis=analysis), []
    weights, filters, dropped, cluster_columns = {}, [], [], set(table.names(Role.CLUSTER))
    for name, weight in state.config.weights:
        if name_map.get(name, name) in cluster_columns:
            weights[name_map.get(name, name)] = weight
        else:
            dropped.append(f"the weight of “{name}”")
    for row_filter in state.config.filters:
        if migrated_filter := _migrate_filter(
            row_filter, before, table, name_map.get(row_filter.column, row_filter.column)
        ):
            filters.append(migrated_filter)
        else:
            dropped.append(f"the filter on “{row_filter.column}”")
    config = replace(state.config, columns=None, weights=(*weights.items(),), filters=(*filters,))
    units = {name_map.get(name, name): factor for name, factor in config.units}
    config = replace(
        config, units=tuple(pair for pair in units.items() if pair[0] in cluster_columns)
    )
    if config.subset is not None and len(table) != len(before):
        config, dropped = replace(config, subset=None), [*dropped, "the choice of rows"]
    views = state.views if len(table) == len(before) else {}
    state = replace(state, table=table, config=config, views=views)
    if _has_same_distances(before, table):
        return state, dropped
    state, dropped_options = drop_distance_options(state)
    return state, dropped + dropped_options


def apply_reshape(state: State, step: Step) -> StateChange:
    """Apply `step` to the rows that the filters keep, and clear the filters."""
    table = apply_filters(state.effective_table, state.config.filters)
    reshaped_table = step.apply(table)
    if isinstance(step, Summarise | AggregateSales) and len(reshaped_table) == len(table):
        raise ClusterlabError(
            f"The table already has one row for each “{step.by}”. "
            "Choose a column whose values repeat."
        )
    unfiltered = replace(
        state, config=replace(state.config, filters=()), analysis=None, stashed_analyses=()
    )
    reshaped_state, dropped = reconcile_with_table(unfiltered, reshaped_table)
    reshaped_state = replace(
        reshaped_state, example=None, before_reshape=state.before_reshape or state, views={}
    )
    return reshaped_state, dropped + describe_dropped_edits(state.analysis, None)


def reconcile_reread(state: State, table: Table, upload: Upload) -> StateChange:
    """Adapt `state` to `table`, which is its source file read with other options."""
    if state.before_reshape is None:
        table, dropped_kinds = _transfer_kinds(state.table, table)
        state, dropped = _transfer_layout_and_roles(state, table)
        return replace(state, upload=upload), dropped_kinds + dropped
    original_state, dropped = reconcile_reread(state.before_reshape, table, upload)
    table = original_state.effective_table
    try:
        for step in state.table.steps[len(state.before_reshape.table.steps) :]:
            table = step.apply(table)
    except ClusterlabError:
        return original_state, [
            *dropped,
            "the change of shape",
            *describe_dropped_edits(state.analysis, None),
        ]
    state, also_dropped = _transfer_layout_and_roles(state, table)
    return replace(state, upload=upload, before_reshape=original_state), dropped + also_dropped


def _transfer_kinds(before: Table, table: Table) -> tuple[Table, list[str]]:
    """Copy the user's kinds, missing codes and added columns from `before` to `table`."""
    added_names = [name for step in get_column_steps(before) for name in step.added_names]
    file_columns = replace(before, frame=before.frame.drop(columns=added_names))
    name_map, dropped_names, dropped_columns = _match_columns(file_columns, table), [], []
    for step in before.steps:
        if isinstance(step, ColumnStep):
            table, dropped = _replay_column_step(step, table)
            dropped_columns += dropped
            name_map |= {name: name for name in step.added_names if not dropped}
        elif isinstance(step, Retype):
            kinds, missing = (
                {name_map[name]: value for name, value in pairs if name in name_map}
                for pairs in (step.kinds, step.missing)
            )
            names = [name for name, _ in (*step.kinds, *step.missing)]
            try:
                table = table.with_kinds(kinds, missing)
                dropped_names += [name for name in names if name not in name_map]
            except ClusterlabError:
                dropped_names += names
    if dropped_names:
        dropped_columns.append(f"the kind of {format_list(dict.fromkeys(dropped_names))}")
    return table, dropped_columns


def transfer_added_columns(before: Table, table: Table) -> tuple[Table, list[str]]:
    """Repeat on `table` the joins and computed columns of `before`, whose rows may differ."""
    dropped: list[str] = []
    for step in get_column_steps(before):
        table, also_dropped = _replay_column_step(step, table)
        dropped += also_dropped
    return table, dropped


def _replay_column_step(step: ColumnStep, table: Table) -> tuple[Table, list[str]]:
    try:
        return step.apply(table), []
    except ClusterlabError:
        return table, [f"the added {format_list(step.added_names, 3)}"]


def _transfer_layout_and_roles(state: State, table: Table) -> StateChange:
    """Copy the user's layout and roles from `state` to the reread `table`."""
    before, dropped = state.effective_table, []
    name_map = _match_columns(before, table)
    if before.layout not in (
        table.layout,
        detect_layout(before.columns, before.frame, before.typed),
    ):
        try:
            table = table.with_layout(before.layout)
        except ClusterlabError:
            dropped.append("what the cells hold")
    explicit_roles = {column.name: column.role for column in before.columns if column.role_chosen}
    if dropped_names := [name for name in explicit_roles if name not in name_map]:
        dropped.append(f"the role of {format_list(dropped_names)}")
    table = table.with_roles(
        {name_map[name]: explicit_roles[name] for name in explicit_roles if name in name_map}
    )
    state, also_dropped = reconcile_with_table(state, table, name_map)
    return state, dropped + also_dropped


def _match_columns(before: Table, after: Table) -> dict[str, str]:
    """Match columns by name, or by index if another header row or encoding renamed them."""
    old_names, new_names = list(before.frame.columns), list(after.frame.columns)
    sheets = {table.reading and table.reading.sheet for table in (before, after)}
    old_name_set, new_name_set = set(old_names), set(new_names)
    unchanged = {name: name for name in old_names if name in new_name_set}
    if len(old_names) != len(new_names) or len(sheets) > 1:
        return unchanged
    return {
        old_name: name
        for old_name, name in zip(old_names, new_names, strict=True)
        if name not in old_name_set
    } | unchanged


def _migrate_filter(row_filter: Filter, before: Table, after: Table, name: str) -> Filter | None:
    """Retarget `row_filter` to column `name`. If its cells are unchanged, keep the same rows.

    Return None if the column is absent, the filter has lost its meaning or no row would match.
    """
    if after.frame is before.frame:
        return row_filter
    with suppress(ClusterlabError):
        old_column, new_column = before.column(row_filter.column), after.column(name)
        migrated_filter = replace(row_filter, column=name)
        if (old_column.kind, old_column.levels) != (new_column.kind, new_column.levels):
            if _is_reencoded(before, after) or before.typed[old_column.name].equals(
                after.typed[name]
            ):
                return convert_filter(migrated_filter, row_filter.compute_mask(before), after)
            # The limits count days for a date and levels for a scale.
            kinds = {old_column.kind, new_column.kind}
            if row_filter.levels is None and kinds & {Kind.DATE, Kind.ORDERED}:
                return None
        if migrated_filter.compute_mask(after).any():
            return migrated_filter
    return None


def _is_reencoded(before: Table, after: Table) -> bool:
    """Return whether the same rows were read in another encoding, which changes the
    level strings.
    """
    old, new = before.reading, after.reading
    return bool(old and new and old.encoding != new.encoding) and len(before) == len(after)


def _has_same_cluster_inputs(before: Table, after: Table) -> bool:
    """Return whether only columns that are not clustered have changed."""
    if after.frame is not before.frame or after.layout != before.layout:
        return False
    non_cluster_roles = set(Role) - {Role.CLUSTER}
    pairs = zip(before.columns, after.columns, strict=True)
    return all(old == new or {old.role, new.role} <= non_cluster_roles for old, new in pairs)


def _has_same_distances(before: Table, after: Table) -> bool:
    """Return whether `before` and `after` have the same layout and clustered values."""
    old_names, new_names = list(before.names(Role.CLUSTER)), list(after.names(Role.CLUSTER))
    if old_names != new_names or before.layout != after.layout:
        return False
    return before.frame is after.frame or before.frame[old_names].equals(after.frame[new_names])
