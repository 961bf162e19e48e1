"""Select rows without a pointer: by a search, or by the values of a column."""

from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np
import streamlit as st

from clusterlab.analysis import Analysis
from clusterlab.preparation import Filter
from clusterlab.tables.search import search_rows
from clusterlab.ui import state
from clusterlab.ui.prepare.filter_controls import list_filter_columns, render_limits
from clusterlab.ui.state import row_selection
from clusterlab.ui.widgets import controls
from clusterlab.ui.widgets.text import escape_markdown

_RANGE_OPEN_KEY = "is_range_open"


def render_search_box(analysis: Analysis) -> None:
    query, views = row_selection.get_selection().query, state.get_view_options()
    controls.render_text_input(
        "Find rows",
        query if isinstance(query, str) else "",
        _select_matches,
        "row_search",
        placeholder="Find rows",
        label_visibility="collapsed",
        icon=":material/search:",
        autocomplete="off",
    )
    if list_filter_columns(analysis.table):
        is_open = views.get(_RANGE_OPEN_KEY, False)
        st.button(
            "Close" if is_open else "By range",
            "hide_range" if is_open else "by_range",
            "Select the rows in a range, or with some values, of one column.",
            partial(views.__setitem__, _RANGE_OPEN_KEY, not is_open),
            type="tertiary",
            size="small",
        )


def has_details() -> bool:
    is_range_open = state.get_view_options().get(_RANGE_OPEN_KEY, False)
    return is_range_open or row_selection.get_selection().query is not None


def render_details(analysis: Analysis) -> None:
    """Render the range controls if they are open, and say why a query selects nothing."""
    if state.get_view_options().get(_RANGE_OPEN_KEY) and list_filter_columns(analysis.table):
        _render_range(analysis)
    else:
        st.empty()
    selection = row_selection.get_selection()
    if selection.query is None or len(row_selection.get_selected_rows(analysis)):
        st.empty()
    elif len(selection.positions):
        st.caption("Only rows that are left out of the analysis match.")
    elif isinstance(selection.query, str):
        st.caption(escape_markdown(f"No row matches “{selection.query}”."))
    else:
        st.caption("No row lies in this range.")


def _select_matches(query: str) -> None:
    if query.strip():
        row_selection.select_rows(search_rows(state.get_current_table(), query), query=query)
    else:
        row_selection.clear_selection()


def _render_range(analysis: Analysis) -> None:
    table, names = analysis.table, list_filter_columns(analysis.table)
    left, right = st.columns([1, 1.6], gap="xsmall")
    with left:
        default = next((name for name in names if name in analysis.columns), None)
        titles = {name: name for name in names}
        name = controls.render_view_selectbox("Rows with", titles, "ranged", default)
    row_filter, set_field = _get_filter(name), partial(_set_filter_field, name)
    with right:
        if levels := table.column(name).levels:
            chosen_levels = [
                level for level in getattr(row_filter, "levels", ()) or () if level in levels
            ]
            controls.render_multiselect(
                "Any of", levels, chosen_levels, partial(set_field, "levels"), "range_levels"
            )
        else:
            render_limits(table, name, row_filter, set_field, "range")


def _get_filter(name: str) -> Filter | None:
    query = row_selection.get_selection().query
    return query if isinstance(query, Filter) and query.column == name else None


def _set_filter_field(name: str, field_name: str, value: Any) -> None:
    current_filter = _get_filter(name)
    fields: dict[str, Any] = asdict(current_filter) if current_filter else {"column": name}
    fields[field_name] = None if value == [] else value
    low, high = fields.get("low"), fields.get("high")
    if low is not None and high is not None and low > high:
        fields["high" if field_name == "low" else "low"] = None  # The user is moving the range.
    if all(fields.get(restriction) is None for restriction in ("levels", "low", "high")):
        row_selection.clear_selection()
        return
    row_filter = Filter(**fields)
    mask = row_filter.compute_mask(state.get_current_table())
    row_selection.select_rows(np.flatnonzero(mask), query=row_filter)
