"""Every use of Streamlit's private API. Each has a test that names what it relies on."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from threading import Thread, current_thread

from streamlit import net_util
from streamlit.proto.BackMsg_pb2 import BackendOperationRequest
from streamlit.proto.ForwardMsg_pb2 import BackendOperationResponse
from streamlit.runtime import Runtime, forward_msg_queue
from streamlit.runtime.app_session import AppSession
from streamlit.runtime.backend_operation_handler import DeferredFileHandler
from streamlit.runtime.media_file_manager import MediaFileManager, _get_session_id
from streamlit.runtime.media_file_storage import MediaFileKind
from streamlit.runtime.scriptrunner import get_script_run_ctx
from streamlit.runtime.state import SessionState

Session = AppSession

# A new run empties the queue to the browser, and with it the reply that starts a download.
forward_msg_queue._LIFECYCLE_MSG_TYPES |= {"backend_operation_response"}

# When a connection's Origin is not its Host, Streamlit would ask a web service for this machine's
# public address, and open a socket towards a public server to learn the private one.
net_util.get_external_ip = net_util.get_internal_ip = lambda: None  # type: ignore[assignment]

_PREVIOUS_RUN_PREFIX = "earlier "
_POLL_INTERVAL_SECONDS = 0.02
_OUTDATED_DOWNLOAD_MESSAGE = "The page has changed. Check it, and click again."


def _clear_session_refs(self: MediaFileManager, session_id: str | None = None) -> None:
    """Replace Streamlit's method, so that a run's download buttons work during the next run.

    The browser shows them until they are rendered again, but Streamlit would drop their callables
    when any session's run ends. `session_id` is given when a session ends, and None for a new run.
    """
    key = session_id or _get_session_id()
    with self._lock:
        session_files = self._files_by_session_and_coord.pop(key, {})
        deferred_files = {
            coordinates: file
            for coordinates, file in session_files.items()
            if file in self._deferred_callables
        }
        previous_files = {
            _PREVIOUS_RUN_PREFIX + coordinates: file
            for coordinates, file in deferred_files.items()
            if not coordinates.startswith(_PREVIOUS_RUN_PREFIX)
        }
        if session_id is None and deferred_files:
            self._files_by_session_and_coord[key] = previous_files or deferred_files


MediaFileManager.clear_session_refs = _clear_session_refs  # type: ignore[method-assign]


@dataclass(frozen=True)
class DeferredDownload:
    """The callable of a download button, with the thread of the run that rendered it."""

    build_content: Callable[[], bytes]
    thread: Thread = field(default_factory=current_thread)

    def __call__(self) -> bytes:
        return self.build_content()


async def _find_current_download(
    media_manager: MediaFileManager, session: Session, file_id: str
) -> str | None:
    """Return the id that the button of `file_id` has in the latest run that `session` requested.

    Wait until that run renders the button. Return None if it ends without doing so.
    """
    entries = media_manager._deferred_callables
    if (clicked_entry := entries.get(file_id)) is None:
        return None
    while True:
        runner = session._scriptrunner
        with media_manager._lock:
            session_files = media_manager._files_by_session_and_coord.get(session.id, {})
            for coordinates, candidate_id in session_files.items():
                entry = entries.get(candidate_id)
                if (
                    entry is not None
                    and entry["element_id"] == clicked_entry["element_id"]
                    and not coordinates.startswith(_PREVIOUS_RUN_PREFIX)
                    and (
                        runner is None
                        or getattr(entry["callable"], "thread", None) is runner._script_thread
                    )
                ):
                    return candidate_id
        if runner is None:
            return None
        await asyncio.sleep(_POLL_INTERVAL_SECONDS)


_execute_download = DeferredFileHandler.handle


async def _handle_download(
    self: DeferredFileHandler, request: BackendOperationRequest, session_id: str
) -> BackendOperationResponse:
    """Replace Streamlit's method, so that a download includes every change sent before its click.

    Streamlit would call the callable that the browser knows, which may predate a pending run.
    """
    session, file = Runtime.instance().get_app_session(session_id), request.deferred_file
    if isinstance(session, AppSession) and (
        file_id := await _find_current_download(self._get_media_file_mgr(), session, file.file_id)
    ):
        file.file_id = file_id
        return await _execute_download(self, request, session_id)
    return BackendOperationResponse(
        request_id=request.request_id, error_msg=_OUTDATED_DOWNLOAD_MESSAGE
    )


DeferredFileHandler.handle = _handle_download  # type: ignore[method-assign]


def get_current_session() -> Session | None:
    """Return the session of this run, or None without a server, as under AppTest."""
    if not Runtime.exists() or (context := get_script_run_ctx()) is None:
        return None
    session = Runtime.instance().get_app_session(context.session_id)
    return session if isinstance(session, AppSession) else None


def clear_session(session: Session) -> None:
    """Drop the widgets and downloads of `session`, which reference the last shown workspace."""
    # `clear()` would keep the controls' callbacks, and with them whole analyses.
    SessionState.__init__(session.session_state)
    media_manager = Runtime.instance().media_file_mgr
    media_manager.clear_session_refs(session.id)
    media_manager.remove_orphaned_files()


def request_rerun(session: Session, values: Mapping[str, object]) -> None:
    """Store `values` in the state of `session` and rerun its page. Safe from any thread."""

    def update_and_rerun() -> None:
        # Outside a run, the public API would print a warning in the server's terminal.
        session.session_state._new_session_state.update(values)
        session.request_rerun(session._client_state)

    session._call_soon_on_event_loop(update_and_rerun)


def retain_download(session: Session, content: bytes, media_type: str, name: str) -> None:
    """Retain a deferred download until the next run of `session`.

    Streamlit links it to no session, so two runs of other sessions would delete it before the
    browser fetches it.
    """
    if Runtime.instance().is_active_session(session.id):
        media_manager = Runtime.instance().media_file_mgr
        with media_manager._lock:
            file = media_manager._storage.load_and_get_id(
                content, media_type, MediaFileKind.DOWNLOADABLE, name
            )
            media_manager._files_by_session_and_coord[session.id][name] = file


def publish_file(content: bytes, name: str) -> str:
    """Serve `content` while the page publishes it in each run, and return its URL path.

    The path is a hash of `content`. `name` must be unique within the run.
    """
    return Runtime.instance().media_file_mgr.add(content, "application/octet-stream", name)


def release_upload(file_id: str) -> None:
    """Delete upload `file_id`, which Streamlit would retain until the session ends."""
    context = get_script_run_ctx()
    if context is not None and hasattr(context.uploaded_file_mgr, "remove_file"):
        context.uploaded_file_mgr.remove_file(context.session_id, file_id)
