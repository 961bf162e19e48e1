"""List the autosaved analyses for the server's owner."""

from collections.abc import Callable
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple

import streamlit as st

from clusterlab.ui import shell, state
from clusterlab.ui.server import owner
from clusterlab.ui.state import recent, tabs
from clusterlab.ui.state.autosave import Autosave, describe_losses
from clusterlab.ui.state.media import MEDIA_PAGES, MediaState
from clusterlab.ui.widgets import controls
from clusterlab.ui.widgets.text import escape_markdown

_SMALL_BUTTON_KWARGS: dict[str, Any] = {"type": "tertiary", "size": "small"}
_DELETION_KEY = "unconfirmed_deletion"


class _Deletion(NamedTuple):
    """A deletion that waits for the user's confirmation."""

    subject: str
    delete: Callable[[], None]


def render_recent_analyses() -> None:
    autosave = state.get_workspace().autosave
    if autosave is None:
        if owner.has_owner():
            st.caption(
                "Work in this browser is not saved. If you started clusterlab, open the link in "
                "its window."
            )
        return
    panel = st.expander("Recent analyses", True, key="recent_panel", on_change="rerun")
    if not panel.open:
        return
    with panel:
        entries = autosave.list_entries()
        for entry in entries:
            _render_entry(autosave, entry)
        if entries:
            deletion = _Deletion(_describe_entries(entries), autosave.delete_all_entries)
            st.button("Forget all", on_click=partial(_request_confirmation, deletion), size="small")
        help_text = "Turning this off also forgets everything in the list."
        callback = partial(_set_autosave_enabled, autosave)
        controls.render_toggle(
            "Keep my work on this computer", autosave.is_enabled, callback, "keep", help=help_text
        )
        if autosave.is_enabled:
            limits_text = f"{recent.MAX_ENTRIES} analyses or {recent.MAX_BYTES // 10**9} GB"
            st.caption(
                f"Saved as you work, with your data. Past {limits_text}, the oldest goes first."
            )
    if _DELETION_KEY in st.session_state:
        _confirm_deletion(st.session_state[_DELETION_KEY])


def _render_entry(autosave: Autosave, entry: recent.Entry) -> None:
    is_open = entry.id in map(autosave.get_entry_id, state.get_workspace().list_open_states())
    details = [f"{datetime.fromtimestamp(entry.modified_time):%d %b %Y, %H:%M}"]
    details += [entry.kind] * (entry.kind in MEDIA_PAGES) + ["open now"] * is_open
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", wrap=False):
        with st.container(gap=None):
            title = f":primary[{escape_markdown(entry.title)}]"
            if st.button(title, f"open_{entry.id}", wrap=False, **_SMALL_BUTTON_KWARGS):
                with shell.catch_errors():
                    if not is_open:
                        _open_entry(autosave, entry)
                    if entry.kind in MEDIA_PAGES:
                        shell.switch_page(MEDIA_PAGES[entry.kind])
                    st.rerun()
            st.caption(" · ".join(details))
        deletion = _Deletion(_describe_entries([entry]), partial(autosave.delete_entry, entry.id))
        on_click = partial(_request_confirmation, deletion)
        st.button("Forget", f"forget_{entry.id}", on_click=on_click, **_SMALL_BUTTON_KWARGS)


def _open_entry(autosave: Autosave, entry: recent.Entry) -> None:
    result = autosave.read_entry(entry.id)
    if isinstance(result.state, MediaState):
        tabs.apply_change(lambda workspace: workspace.open_media(result.state))
    else:
        state.restore_state(result.state)
    state.get_workspace().loss_message = describe_losses(result)


def _set_autosave_enabled(autosave: Autosave, enabled: bool) -> None:
    if not enabled and (entries := autosave.list_entries()):
        disable = partial(autosave.set_enabled, False)
        _request_confirmation(_Deletion(_describe_entries(entries), disable))
        return
    autosave.set_enabled(enabled)
    state.get_workspace().save_open_states()


def _describe_entries(entries: list[recent.Entry]) -> str:
    return f"“{entries[0].title}”" if len(entries) == 1 else f"all {len(entries)} saved analyses"


def _request_confirmation(deletion: _Deletion) -> None:
    st.session_state[_DELETION_KEY] = deletion


def _cancel_deletion() -> None:
    st.session_state.pop(_DELETION_KEY, None)


@st.dialog("Forget for good?", on_dismiss=_cancel_deletion)
def _confirm_deletion(deletion: _Deletion) -> None:
    st.markdown(
        f"This deletes {escape_markdown(deletion.subject)} from clusterlab's folder, and Undo "
        "cannot reverse it. Your own files stay as they are."
    )
    with st.container(horizontal=True):
        is_canceled = st.button("Keep", "cancel_deletion", type="primary")
        is_confirmed = st.button("Delete", "confirm_deletion")
    if is_confirmed:
        controls.wrap_callback(deletion.delete)()
    if is_confirmed or is_canceled:
        _cancel_deletion()
        st.rerun()
