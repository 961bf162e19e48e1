"""Describe a state change as a phrase that can follow "Undo"."""

from dataclasses import fields
from typing import Any

from clusterlab.analysis import Analysis, KeepSubclusters, Settings
from clusterlab.analysis.edits import get_edit_noun
from clusterlab.methods import METHODS
from clusterlab.runtime.formatting import format_count
from clusterlab.tables.reshape import get_reshape_steps
from clusterlab.ui.state.model import State

_CONFIG_FIELD_LABELS = {
    "columns": "the choice of columns",
    "scaling": "the scaling",
    "gaps": "the rule for gaps",
    "weights": "the weight",
    "filters": "the filter",
    "units": "the unit",
    "language": "the language",
    "embedding_model": "how texts are compared",
    "extra_stop_words": "the words to ignore",
    "window": "the largest shift",
}


def describe_action(before: State, after: State) -> str | None:
    """Describe the change from `before` to `after`; None if the user would see no difference."""
    if after.id != before.id:
        return f"opening “{after.title}”"
    if after.upload != before.upload:
        return "how the file is read"
    if get_reshape_steps(after.table) != get_reshape_steps(before.table):
        return "the change of shape"
    if after.table is not before.table:
        return _describe_table_change(before, after)
    if after.config.subset != before.config.subset:
        return _describe_subset_change(before, after)
    if after.settings.method != before.settings.method:
        method = METHODS.get(after.settings.method)
        return f"the switch to {'Automatic' if method is None else method.title}"
    if changed_fields := _find_changed_fields(before.config, after.config):
        return _CONFIG_FIELD_LABELS.get(" ".join(changed_fields), "the preparation")
    if after.settings != before.settings:
        return _describe_settings_change(before.settings, after.settings)
    if before.analysis is None or after.analysis is None:
        return None
    return _describe_result_change(before.analysis, after.analysis)


def _find_changed_fields(before: Any, after: Any) -> list[str]:
    names = (field.name for field in fields(before))
    return [name for name in names if getattr(before, name) != getattr(after, name)]


def _describe_subset_change(before: State, after: State) -> str:
    old, new = before.config.subset, after.config.subset
    if new is not None and (old is None or len(new) < len(old)):
        return f"clustering only {format_count(len(new), 'row')}"
    if old and after.analysis and after.analysis.edits:
        edit = after.analysis.edits[-1]
        if isinstance(edit, KeepSubclusters) and set(edit.rows) <= set(old):
            return f"the {get_edit_noun(edit)}"
    return "the return to all rows" if new is None else "the return to the larger set of rows"


def _describe_table_change(before: State, after: State) -> str:
    if after.table.layout != before.table.layout:
        return "what the cells hold"
    old_columns = {column.name: column for column in before.effective_table.columns}
    changed_columns = [
        column for column in after.effective_table.columns if column != old_columns.get(column.name)
    ]
    if len(changed_columns) != 1:
        return (
            "the change to "
            f"{format_count(len(changed_columns), 'column') if changed_columns else 'the table'}"
        )
    column, old_column = changed_columns[0], old_columns.get(changed_columns[0].name)
    is_role_change = (
        old_column is not None and old_column.kind == column.kind and old_column.role != column.role
    )
    return f"{'the role of' if is_role_change else 'the change to'} “{column.name}”"


def _describe_settings_change(before: Settings, after: Settings) -> str:
    if (after.metric, after.p) != (before.metric, before.p):
        return "the distance"
    options = {name for name, _ in {*before.options} ^ {*after.options}}
    if not options:
        return "the number of clusters" if after.k != before.k else "the seed"
    if not (options := options - {"height"}):
        return "the cut of the tree"
    titles = [
        parameter.title
        for parameter in METHODS[after.method].parameters
        if parameter.name in options
    ]
    return f"“{titles[0]}”" if len(titles) == 1 else "the settings"


def _describe_result_change(before: Analysis, after: Analysis) -> str | None:
    if before.choice and after.choice and after.choice.title != before.choice.title:
        return f"the switch to “{after.choice.title}”"
    if len(after.edits) > len(before.edits):
        return f"the {get_edit_noun(after.edits[-1])}"
    if after.edits != before.edits:
        return "the removal of an edit"
    if after.top_two != before.top_two:
        return "how ratings are shown"
    if after.outcome_event != before.outcome_event:
        return "the outcome's event"
    if after.custom_row_noun != before.custom_row_noun:
        return "what the rows are called"
    if after.custom_names == before.custom_names:
        return None
    changed_names = [
        name
        for number, name in after.custom_names.items()
        if before.custom_names.get(number) != name
    ]
    return f"the name “{changed_names[0]}”" if changed_names else "the removal of a name"
