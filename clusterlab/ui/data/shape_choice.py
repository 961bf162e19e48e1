"""One line that says what is being grouped, and offers the other shapes of the table."""

from functools import partial

import streamlit as st
from inflection import pluralize

from clusterlab.tables import ReshapeSuggestion, get_row_noun
from clusterlab.tables.reshape import get_reshape_steps
from clusterlab.tables.suggestions import SetLayout, find_applied_suggestion
from clusterlab.ui import state
from clusterlab.ui.widgets import controls
from clusterlab.ui.widgets.text import escape_markdown


def render_shape_choice() -> None:
    """Render the line, if the table as it was read has another plausible shape."""
    current = state.get_workspace().state
    table, original = current.effective_table, current.before_reshape or current
    if not (suggestions := state.get_suggestions(original.effective_table)):
        return
    applied = find_applied_suggestion(suggestions, table)
    if get_reshape_steps(table):
        title = applied.title if applied else pluralize(get_row_noun(table) or "row")
        text = f"Grouping **{len(table):,} {escape_markdown(title)}**. Or:"
    else:
        text = f"Grouping the **{len(table):,} rows as they are**. Or:"
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", key="shapes"):
        st.markdown(text, width="content")
        for suggestion in suggestions:
            if suggestion is not applied:
                st.button(
                    escape_markdown(suggestion.title),
                    help=escape_markdown(f"Make {suggestion.description}."),
                    on_click=controls.wrap_callback(partial(_apply_suggestion, suggestion)),
                )
        if current.before_reshape is not None:
            st.button("the rows as they are", on_click=state.revert_reshape)


def _apply_suggestion(suggestion: ReshapeSuggestion) -> None:
    table = state.get_effective_table()
    if isinstance(suggestion.step, SetLayout) and not get_reshape_steps(table):
        state.change_table(suggestion.apply(table))
    elif find_applied_suggestion([suggestion], table) is None:  # Ignore a double click.
        state.switch_shape(suggestion.step)
