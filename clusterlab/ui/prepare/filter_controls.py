"""The row filters of the Prepare page.

A new filter is a draft, held in the view options, until the user restricts it. The config
therefore holds only limits and levels that the user chose.
"""

from collections.abc import Callable
from dataclasses import asdict
from datetime import date, timedelta
from functools import partial
from typing import Any

import streamlit as st

from clusterlab.preparation import Filter
from clusterlab.preparation.row_filter import MAX_FILTER_LEVELS
from clusterlab.runtime.formatting import format_count, format_value
from clusterlab.tables import Kind, Table
from clusterlab.ui import state
from clusterlab.ui.widgets import controls
from clusterlab.ui.widgets.text import escape_markdown

_RANGE_FILTER_KINDS = (Kind.MEASURE, Kind.YEAR, Kind.DATE, Kind.LATITUDE, Kind.LONGITUDE)
_MAX_OPTIONS = 2000
_EPOCH, _END_OF_DAY = date(1970, 1, 1), 0.99999
_DRAFT_KEY = "draft_filter"


def render_filters(table: Table) -> None:
    filters, views = state.get_workspace().config.filters, state.get_view_options()
    is_expanded = bool(filters or views.get(_DRAFT_KEY))
    panel = st.expander("Use only some rows", is_expanded, key="filter_panel", on_change="rerun")
    if not panel.open:
        return
    with panel:
        for index, row_filter in enumerate(filters):
            _render_filter(table, index, row_filter.column, row_filter)
        filtered_names = {row_filter.column for row_filter in filters}
        titles = {name: name for name in list_filter_columns(table) if name not in filtered_names}
        if draft_name := titles.pop(views.get(_DRAFT_KEY, ""), None):
            _render_filter(table, len(filters), draft_name, None)
        controls.render_selectbox(
            "Add a filter",
            titles,
            None,
            partial(views.__setitem__, _DRAFT_KEY),
            "new_filter",
            index=None,
            placeholder="Choose a column",
        )


def list_filter_columns(table: Table) -> list[str]:
    """Return the columns that have a range or a short list of levels."""
    return [
        column.name
        for column in table.columns
        if column.kind in _RANGE_FILTER_KINDS or 0 < len(column.levels) <= MAX_FILTER_LEVELS
    ][:_MAX_OPTIONS]


def _render_filter(table: Table, index: int, name: str, row_filter: Filter | None) -> None:
    """Render the filter at `index`, on column `name`. `row_filter` is None for a draft."""
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        st.markdown(f"**{escape_markdown(name)}**", width="stretch")
        on_click = controls.wrap_callback(partial(_remove_filter, index, name))
        st.button("Remove", f"remove_{index}", on_click=on_click, type="tertiary")
    set_field, levels = partial(_set_filter_field, index, name), table.column(name).levels
    kept_levels = (levels or None) if row_filter is None else row_filter.levels
    if kept_levels is None:
        render_limits(table, name, row_filter, set_field, index)
    else:
        options = list(dict.fromkeys([*levels, *kept_levels]))
        controls.render_multiselect(
            "Keep", options, kept_levels, partial(set_field, "levels"), f"levels_{index}"
        )
    if row_filter is not None and (missing_count := int(table.frame[name].isna().sum())):
        label = f"Keep the {format_count(missing_count, 'row')} where it is blank"
        controls.render_toggle(
            label, row_filter.blanks, partial(set_field, "blanks"), f"blanks_{index}"
        )


def render_limits(
    table: Table,
    name: str,
    row_filter: Filter | None,
    set_field: Callable[[str, float | None], None],
    key_suffix: object,
) -> None:
    """Render From and To for column `name`. `set_field` receives "low" or "high", and a value."""

    def set_date_limit(field_name: str, day: date | None) -> None:
        offset = _END_OF_DAY if field_name == "high" else 0
        set_field(field_name, None if day is None else (day - _EPOCH).days + offset)

    for container, field_name, label in zip(
        st.columns(2), ("low", "high"), ("From", "To"), strict=True
    ):
        limit, key = getattr(row_filter, field_name, None), f"{field_name}_{key_suffix}"
        with container:
            if table.column(name).kind == Kind.DATE:
                day = None if limit is None else _EPOCH + timedelta(limit // 1)
                callback = partial(set_date_limit, field_name)
                controls.render_date_input(label, day, callback, f"day_{key}")
            else:
                callback = partial(set_field, field_name)
                controls.render_number_input(
                    label, limit, callback, key, format="%.10g", placeholder="Any"
                )
    low, high = (
        f"{value:,.6g}" if isinstance(value, float) and abs(value) < 1000 else format_value(value)
        for value in (table.frame[name].min(), table.frame[name].max())
    )
    st.caption(escape_markdown(f"The values run from {low} to {high}."))


def _get_filter(index: int, name: str) -> Filter | None:
    """Return the current filter at `index` if it is on column `name`.

    A callback must not use the rendered filter, which may predate another field's change.
    """
    filters = state.get_workspace().config.filters[index:]
    return filters[0] if filters and filters[0].column == name else None


def _set_filter_field(index: int, name: str, field_name: str, value: Any) -> None:
    """Set a field of a filter or a draft. A filter without limits becomes the draft."""
    current_filter = _get_filter(index, name)
    fields = (asdict(current_filter) if current_filter else {"column": name}) | {field_name: value}
    if any(fields.get(restriction) is not None for restriction in ("levels", "low", "high")):
        _replace_filter(index, name, Filter(**fields))
    else:
        state.get_view_options()[_DRAFT_KEY] = name
        _replace_filter(index, name, None)


def _remove_filter(index: int, name: str) -> None:
    if (views := state.get_view_options()).get(_DRAFT_KEY) == name:
        del views[_DRAFT_KEY]
    _replace_filter(index, name, None)


def _replace_filter(index: int, name: str, row_filter: Filter | None) -> None:
    filters = list(state.get_workspace().config.filters)
    replaced_count = 0 if _get_filter(index, name) is None else 1
    filters[index : index + replaced_count] = [] if row_filter is None else [row_filter]
    state.update_config(filters=tuple(filters))
