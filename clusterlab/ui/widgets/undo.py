"""Undo and redo buttons, and the notice of what the last action dropped."""

from functools import partial

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from clusterlab.ui import state
from clusterlab.ui.state import results, tabs
from clusterlab.ui.widgets import controls
from clusterlab.ui.widgets.text import escape_markdown

_UNDO_WIDTH, _REDO_WIDTH = 230, 80
_NOTICE_KEY = "told_of_drop"


def render_undo_buttons() -> None:
    """Render Undo and Redo. Both are always present and of fixed width, so that neither moves.

    `shell.js` clicks them on Ctrl+Z and Ctrl+Shift+Z.
    """
    history = state.get_workspace().history
    with st.container(horizontal=True, wrap=False, width="content", gap="xsmall"):
        for verb, step, offset, width, shortcut in (
            ("Undo", history.undo_step, -1, _UNDO_WIDTH, "Ctrl+Z"),
            ("Redo", history.redo_step, 1, _REDO_WIDTH, "Ctrl+Shift+Z"),
        ):
            text = verb if step is None else escape_markdown(f"{verb} {step.action}")
            st.button(
                text if verb == "Undo" else verb,
                verb.lower(),
                f"{text} ({shortcut})",
                controls.wrap_callback(partial(_move_in_history, offset)),
                icon=f":material/{verb.lower()}:",
                disabled=step is None,
                width=width,
                wrap=False,
                size="small",
            )


def render_dropped_notice(placeholder: DeltaGenerator) -> None:
    """Render the notice in `placeholder` now, and again if a later fit in this run drops more.

    It stays until the next action, or until the user leaves the page that first showed it.
    """

    def render_notice() -> None:
        workspace, page = state.get_workspace(), controls.get_current_page()
        if (step := workspace.history.undo_step) is None or not step.dropped:
            return
        notice_id = workspace.revision, step.dropped
        if st.session_state.get(_NOTICE_KEY, (None,))[0] != notice_id:
            st.session_state[_NOTICE_KEY] = notice_id, page
        if st.session_state[_NOTICE_KEY][1] == page:
            text = (
                f"Your last change could not keep {'; '.join(step.dropped)}. Undo brings it back."
            )
            placeholder.warning(escape_markdown(text), icon=":material/undo:")

    results.on_drop.set(render_notice)
    render_notice()


def _move_in_history(offset: int) -> None:
    tabs.apply_change(lambda workspace: workspace.move_in_history(offset))
    state.get_workspace().page_data.pop("unread", None)
