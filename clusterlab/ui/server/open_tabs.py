"""Track which browser tabs (Streamlit sessions) are open for each user's token."""

from collections.abc import Mapping
from weakref import WeakKeyDictionary

from clusterlab.ui.server import streamlit_internals

_tokens: WeakKeyDictionary[streamlit_internals.Session, str] = WeakKeyDictionary()


def register_tab(tab: streamlit_internals.Session, token: str) -> None:
    _tokens[tab] = token


def rerun_tabs(token: str) -> None:
    """Rerun the tabs of `token`, except the one whose run calls this."""
    current_tab = streamlit_internals.get_current_session()
    for tab, tab_token in list(_tokens.items()):
        if tab_token == token and tab is not current_tab:
            streamlit_internals.request_rerun(tab, {})


def close_tabs(reasons: Mapping[str, str]) -> int:
    """Clear each tab whose token is in `reasons` and show it the reason. Return the tab count."""
    tabs = [(tab, token) for tab, token in list(_tokens.items()) if token in reasons]
    for tab, token in tabs:
        del _tokens[tab]
        streamlit_internals.clear_session(tab)
        streamlit_internals.request_rerun(tab, {"closed_because": reasons[token]})
    return len(tabs)
