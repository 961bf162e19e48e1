"""Identify the browser behind a tab, as the token of a workspace in `sessions`.

A visitor's token is in a session cookie, and never in a URL, so sharing a link shares no data.
The owner's secret (see `owner`) is never in a cookie, because a browser sends cookies to every
port of a host. It is in `localStorage`, which is separate for each port.
"""

import secrets

import streamlit as st

from clusterlab.ui.server import housekeeping, open_tabs, owner, streamlit_internals
from clusterlab.ui.server.sessions import OWNER_TOKEN, get_session_store

RESTART_REASON = "clusterlab was restarted"
_TOKEN_KEY = "visitor"
_SECRET_NAME = "clusterlab_owner"
"""The key in `localStorage`, and the name of the cookie that version 0.1.0 set."""
_SEND_SECRET_SCRIPT = f"""export default function ({{ setStateValue }}) {{
  let secret = "";
  try {{ secret = localStorage.getItem("{_SECRET_NAME}") ?? ""; }} catch {{ /* Storage is off. */ }}
  setStateValue("secret", secret);
}}"""


def identify_tab() -> bool:
    """Assign this tab a token. Return False if the browser must reply first, in another run."""
    if _TOKEN_KEY in st.session_state:
        return True
    if (token := _resolve_token()) is None:
        return False
    st.session_state[_TOKEN_KEY] = token
    if (tab := streamlit_internals.get_current_session()) is not None:
        open_tabs.register_tab(tab, token)
        housekeeping.prepare_for_new_tab(get_session_store())
    return True


def get_token() -> str:
    """Return the token that `identify_tab` assigned."""
    return st.session_state[_TOKEN_KEY]


def is_owner() -> bool:
    return get_token() == OWNER_TOKEN


def get_close_reason() -> str | None:
    """Return why this tab's workspace was evicted while the tab was open, or None."""
    eviction_reason = get_session_store().eviction_reasons.get(st.session_state.get(_TOKEN_KEY, ""))
    return st.session_state.get("closed_because") or eviction_reason


def get_loss_reason() -> str | None:
    """For a browser that gets a new workspace, return why its previous one was lost, or None."""
    if st.context.cookies.get(_get_cookie_name("used")) != "yes":
        return None
    return get_session_store().eviction_reasons.get(
        st.context.cookies.get(_get_cookie_name(), ""), RESTART_REASON
    )


def build_identity_script(has_work: bool) -> str:
    """Return JavaScript that stores the browser's identity, and `has_work` in a cookie."""
    cookies = [f"{_get_cookie_name('used')}={'yes' if has_work else 'no'}"]
    cookies.append(
        f"{_SECRET_NAME}=; Max-Age=0" if is_owner() else f"{_get_cookie_name()}={get_token()}"
    )
    secure = '(location.protocol === "https:" ? "; Secure" : "")'
    # In another site's frame, a browser keeps only a cookie that is tied to that site.
    is_framed = st.get_option("server.xsrfCookiePartitioned") and not is_owner()
    scope = "SameSite=None; Partitioned" if is_framed else "SameSite=Strict"
    script = "".join(
        f'document.cookie = "{cookie}; Path=/; {scope}" + {secure};' for cookie in cookies
    )
    if is_owner():
        secret = owner.get_browser_secret(st.get_option("server.port"))
        script += f'try {{ localStorage.setItem("{_SECRET_NAME}", "{secret}"); }} catch {{}}'
    return script


def _resolve_token() -> str | None:
    key = st.query_params.pop(owner.QUERY_PARAMETER, None)
    if key is not None and owner.verify_key(key):
        return OWNER_TOKEN
    if owner.has_owner():
        if (secret := _request_stored_secret()) is None:
            return None
        if owner.verify_browser_secret(secret, st.get_option("server.port")):
            return OWNER_TOKEN
    store, cookie_token = get_session_store(), st.context.cookies.get(_get_cookie_name(), "")
    is_known = cookie_token in store and cookie_token not in store.eviction_reasons
    return cookie_token if is_known else secrets.token_urlsafe(32)


def _request_stored_secret() -> str | None:
    """Return the browser's stored secret, "" if it has none, or None until it has replied."""
    component = st.components.v2.component("stored_secret", js=_SEND_SECRET_SCRIPT)
    return component(key="stored_secret", on_secret_change=lambda: None).get("secret")


def _get_cookie_name(*suffixes: str) -> str:
    # Browsers share cookies between ports, and two servers must not overwrite each other's.
    return "_".join(["clusterlab", str(st.get_option("server.port")), *suffixes])
