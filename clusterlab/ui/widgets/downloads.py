"""Download buttons that build their file only when clicked.

Streamlit builds such a file outside the page run, discards error messages and times out after
180 seconds. Errors and late files are therefore sent to the tab as a message.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from threading import Event, Timer
from typing import Any

import streamlit as st

from clusterlab.export.formats import MEDIA_TYPES, build_download_name
from clusterlab.runtime.errors import OUT_OF_MEMORY_MESSAGE, ClusterlabError
from clusterlab.ui.server import streamlit_internals
from clusterlab.ui.server.streamlit_internals import DeferredDownload, Session
from clusterlab.ui.widgets.text import escape_markdown

ContentBuilder = Callable[[], bytes]
_TIMEOUT_SECONDS = 170.0
_MESSAGE_KEY = "download_message"
_ICON = ":material/download:"


@dataclass(frozen=True)
class _File:
    name: str
    media_type: str
    content: bytes | None = None
    refusal: str | None = None


def render_download_button(
    label: str, build_content: ContentBuilder, source_name: str, suffix: str, **kwargs: Any
) -> None:
    """Render a button for a file named `source_name` plus a `suffix` such as "_clusters.csv".

    A click uses the button of the same key in the latest run. Pass a `key` if two buttons on a
    page have the same `label` and file extension.
    """
    extension = suffix.rpartition(".")[2]
    media_type = MEDIA_TYPES.get(extension, "application/octet-stream")
    file = _File(build_download_name(source_name, suffix), media_type)
    if (session := streamlit_internals.get_current_session()) is not None:
        build_content = DeferredDownload(partial(_build_download, build_content, file, session))
    key = f"download_{label}_{extension}"
    default_kwargs: dict[str, Any] = {"key": key, "on_click": "ignore", "icon": _ICON}
    st.download_button(label, build_content, file.name, media_type, **default_kwargs | kwargs)


def render_download_status() -> None:
    """Show the status of a failed or late download. A late one stays until dismissed."""
    if (file := st.session_state.get(_MESSAGE_KEY)) is None:
        return
    if file.refusal is not None:
        del st.session_state[_MESSAGE_KEY]
        st.error(escape_markdown(f"“{file.name}” could not be made. {file.refusal}"))
    elif file.content is None:
        st.info(
            escape_markdown(
                f"“{file.name}” is taking long. It will be offered here when it is ready."
            )
        )
    else:
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            st.markdown(escape_markdown(f"“{file.name}” is ready."))
            kwargs: dict[str, Any] = {"type": "primary", "icon": _ICON, "on_click": "ignore"}
            st.download_button("Download it", file.content, file.name, file.media_type, **kwargs)
            st.button("Dismiss", on_click=st.session_state.pop, args=(_MESSAGE_KEY, None))


def _build_download(build_content: ContentBuilder, file: _File, session: Session) -> bytes:
    def send_status(**changes: Any) -> None:
        streamlit_internals.request_rerun(session, {_MESSAGE_KEY: replace(file, **changes)})

    def handle_timeout() -> None:
        timed_out.set()
        send_status()

    timed_out, timer = Event(), Timer(_TIMEOUT_SECONDS, handle_timeout)
    timer.daemon = True
    timer.start()
    try:
        content = build_content()
    except ClusterlabError as error:
        send_status(refusal=str(error))
        raise
    except MemoryError:
        send_status(refusal=OUT_OF_MEMORY_MESSAGE)
        raise
    finally:
        timer.cancel()
        timer.join()
    if timed_out.is_set():
        send_status(content=content)
    streamlit_internals.retain_download(session, content, file.media_type, file.name)
    return content
