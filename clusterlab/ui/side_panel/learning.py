"""The bar that reports the last edit and offers to learn from the user's corrections."""

from functools import partial

import streamlit as st

from clusterlab.analysis import Analysis
from clusterlab.runtime.formatting import format_count
from clusterlab.ui import state
from clusterlab.ui.state import row_selection
from clusterlab.ui.understand.editing import apply_edit, render_edit_notes
from clusterlab.ui.widgets import controls
from clusterlab.ui.widgets.text import escape_markdown


def render_edit_bar(analysis: Analysis) -> None:
    if analysis.pinned_rows.empty:
        with st.container(key="bar_edits"):
            render_edit_notes(analysis)
        return
    change_count, notes = analysis.learned_change_count, analysis.edit_notes
    text = notes[-1]
    if change_count is not None:
        text = f"Learning moved {format_count(change_count, 'other row')}."
        text = text if change_count else "The other rows already agree with yours."
    history = "\n".join(f"1. {escape_markdown(note)}" for note in notes) if len(notes) > 1 else None
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", key="bar_edits"):
        st.markdown(f":small[{escape_markdown(text)}]", width="stretch", help=history)
        if change_count:
            label = "Show it" if change_count == 1 else "Show them"
            st.button(label, "show_learned", on_click=_select_learned_rows, size="small")
        if analysis.can_learn:
            st.button(
                "Learn",
                "learn",
                "Refit all the other rows to agree with the "
                f"{format_count(len(analysis.pinned_rows), 'row')} that you moved or confirmed.",
                controls.wrap_callback(partial(apply_edit, analysis, Analysis.learn)),
                type="primary",
                size="small",
            )
        if analysis.k > 1:
            st.button(
                "Suggest a row",
                "suggest_row",
                "Select the row whose answer would teach most. Then move it or confirm it.",
                controls.wrap_callback(_select_suggested_row),
                size="small",
            )


def _select_learned_rows() -> None:
    analysis = state.get_current_analysis()
    row_selection.select_rows(analysis.table.frame.index.get_indexer(analysis.learned_rows))


def _select_suggested_row() -> None:
    """Select the best suggestion, or the next one if the user skips a selected suggestion."""
    analysis = state.get_current_analysis()
    positions = analysis.table.frame.index.get_indexer(analysis.suggest_rows(10).index).tolist()
    selected_positions = row_selection.get_selection().positions
    if len(selected_positions) == 1 and selected_positions[0] in positions[:-1]:
        positions = positions[positions.index(selected_positions[0]) + 1 :]
    row_selection.select_rows(positions[:1])
