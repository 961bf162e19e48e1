"""Reject actions from a browser tab whose workspace another tab has changed since rendering."""

import secrets
from collections.abc import Callable

import streamlit as st

from clusterlab.ui.server import identity, open_tabs
from clusterlab.ui.state.workspaces import Workspace, get_workspace

_SHOWN_REVISION_KEY, _REJECTED_KEY, _ACTED_KEY = (
    "revision_shown",
    "action_refused",
    "others_are_behind",
)


def is_stale() -> bool:
    workspace = get_workspace()
    is_own_change = workspace.changed_by == (_get_tab_id(), workspace.revision)
    return (
        not is_own_change
        and st.session_state.get(_SHOWN_REVISION_KEY, workspace.revision) != workspace.revision
    )


def apply_change(change: Callable[[Workspace], None]) -> None:
    """Call `change` on the workspace, unless this tab is stale."""
    if is_stale():
        st.session_state[_REJECTED_KEY] = True
        return
    # Any session state access can stop this run, so none may follow `change`.
    workspace, tab = get_workspace(), _get_tab_id()
    st.session_state[_ACTED_KEY] = True
    change(workspace)
    workspace.changed_by = tab, workspace.revision


def refresh_other_tabs() -> None:
    """Rerun the user's other tabs if this tab has changed the workspace."""
    if st.session_state.pop(_ACTED_KEY, False):
        open_tabs.rerun_tabs(identity.get_token())


def sync_revision() -> str | None:
    """Record the current revision before rendering. Return a message if the tab was stale."""
    was_stale, was_rejected = is_stale(), st.session_state.pop(_REJECTED_KEY, False)
    st.session_state[_SHOWN_REVISION_KEY] = get_workspace().revision
    if not was_stale:
        return None
    text = "The analysis was changed in another tab, and this tab now shows it as it is."
    return f"{text} What you just did here was not applied." if was_rejected else text


def _get_tab_id() -> str:
    return st.session_state.setdefault("tab", secrets.token_hex(8))
