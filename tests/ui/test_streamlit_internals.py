"""What the app relies on in Streamlit's private API, so that a failure names what changed."""

import asyncio
import gc
import re
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Thread
from types import SimpleNamespace

import pytest
from streamlit import net_util
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from streamlit.runtime import Runtime
from streamlit.runtime.app_session import AppSession
from streamlit.runtime.forward_msg_queue import ForwardMsgQueue
from streamlit.runtime.media_file_manager import MediaFileManager
from streamlit.runtime.media_file_storage import MediaFileStorageError
from streamlit.runtime.memory_media_file_storage import MemoryMediaFileStorage
from streamlit.runtime.memory_uploaded_file_manager import MemoryUploadedFileManager
from streamlit.runtime.state import SessionState
from streamlit.runtime.uploaded_file_manager import UploadedFileRec
from streamlit.testing.v1 import AppTest
from streamlit.web.server.server_util import is_url_from_allowed_origins

import clusterlab
from clusterlab.ui.server import streamlit_internals


class FakeCallback:
    def __call__(self):
        return b""


@pytest.fixture
def runtime(monkeypatch):
    """A real `Runtime` with only the parts that are used, inside a run for the session "tab"."""
    instance = Runtime.__new__(Runtime)
    instance._media_file_mgr = MediaFileManager(MemoryMediaFileStorage("/media"))
    context = SimpleNamespace(session_id="tab", uploaded_file_mgr=MemoryUploadedFileManager("/"))
    monkeypatch.setattr(Runtime, "_instance", instance)
    monkeypatch.setattr(streamlit_internals, "get_script_run_ctx", lambda: context)
    return instance


def test_no_other_module_imports_private_api():
    private_api_pattern = re.compile(r"streamlit\.(runtime|web|proto|elements)|\bst\.(runtime|_)")
    files = Path(clusterlab.__file__).parent.rglob("*.py")
    importers = [
        file.name for file in files if private_api_pattern.search(file.read_text(encoding="utf-8"))
    ]
    assert importers == ["streamlit_internals.py"]


def test_runtime_returns_session_by_id(runtime):
    session = AppSession.__new__(AppSession)
    session._state = None
    session.shutdown = lambda: None
    infos = {"tab": SimpleNamespace(session=session)}
    runtime._session_mgr = SimpleNamespace(
        get_session_info=infos.get, get_active_session_info=infos.get
    )
    assert streamlit_internals.get_current_session() is session


@pytest.fixture
def app():
    def render_page():
        import streamlit as st

        st.button("Use", on_click=st.session_state.pop("held"))

    app_test = AppTest.from_function(render_page)
    app_test.session_state["held"] = FakeCallback()
    app_test.held = weakref.ref(app_test.session_state["held"])
    return app_test.run()


def test_reinitializing_session_state_drops_callbacks(app, runtime):
    gc.collect()
    assert app.held() is not None
    state = app._session_state._state
    streamlit_internals.clear_session(SimpleNamespace(id="tab", session_state=state))
    gc.collect()
    assert app.held() is None


def test_clearing_session_media_drops_deferred_downloads(app, runtime):
    callback_ref = weakref.ref(callback := FakeCallback())
    runtime.media_file_mgr.add_deferred(callback, None, "1")
    del callback
    assert callback_ref() is not None
    state = app._session_state._state
    streamlit_internals.clear_session(SimpleNamespace(id="dontcare", session_state=state))
    assert callback_ref() is None


def test_download_button_stays_valid_for_one_run_after_replacement(runtime):
    media = runtime.media_file_mgr

    def simulate_run(*contents):
        media.clear_session_refs()
        media.remove_orphaned_files()  # Simulate the end of another session's run.
        return [media.add_deferred(lambda c=c: c, "text/csv", "1", "a.csv") for c in contents]

    def click_button(button):
        return media.read_file(Path(media.execute_deferred(button)).stem).content

    [first], _ = (
        simulate_run(b"first"),
        simulate_run(),
    )  # The second run is canceled before it renders the button.
    [second] = simulate_run(b"second")
    assert (click_button(first), click_button(second)) == (b"first", b"second")
    simulate_run(b"third")
    assert click_button(second) == b"second"
    with pytest.raises(MediaFileStorageError, match="not found"):
        click_button(first)


@pytest.mark.parametrize("is_rendered_again", [True, False])
def test_download_waits_for_its_button_in_pending_run(runtime, is_rendered_again):
    media, thread = runtime.media_file_mgr, Thread()
    session = SimpleNamespace(id="dontcare", _scriptrunner=SimpleNamespace(_script_thread=thread))

    def render_button(element_id, run_thread):
        download = streamlit_internals.DeferredDownload(bytes, run_thread)
        return media.add_deferred(download, "text/csv", element_id, element_id=element_id)

    async def click_during_run():
        clicked_id = render_button("sheets", Thread())
        lookup = asyncio.create_task(
            streamlit_internals._find_current_download(media, session, clicked_id)
        )
        await asyncio.sleep(0.05)
        media.clear_session_refs()
        render_button("key", thread)
        await asyncio.sleep(0.05)
        assert not lookup.done()
        expected_id = render_button("sheets", thread) if is_rendered_again else None
        session._scriptrunner = session._scriptrunner if is_rendered_again else None
        assert await asyncio.wait_for(lookup, 60) == expected_id

    # Playwright's event loop may be running in the main thread.
    with ThreadPoolExecutor(1) as executor:
        executor.submit(asyncio.run, click_during_run()).result()


def test_the_upload_manager_removes_a_file_by_session_and_id(runtime):
    uploads = streamlit_internals.get_script_run_ctx().uploaded_file_mgr
    uploads.add_file("tab", UploadedFileRec("one", "a.csv", "text/csv", b"x"))
    assert uploads.get_files("tab", ["one"])
    streamlit_internals.release_upload("one")
    assert not uploads.get_files("tab", ["one"])


def test_download_reply_survives_queue_clear():
    queue, reply = ForwardMsgQueue(), ForwardMsg()
    reply.backend_operation_response.request_id = "download"
    queue.enqueue(reply)
    queue.clear(retain_lifecycle_msgs=True)
    assert queue.flush() == [reply]


def test_deferred_file_shares_id_with_retained_download(runtime):
    media = runtime.media_file_mgr
    runtime._session_mgr = SimpleNamespace(is_active_session={"tab"}.__contains__)

    def build_content():
        streamlit_internals.retain_download(SimpleNamespace(id="tab"), b"x", "text/csv", "a.csv")
        return b"x"

    file_id = Path(
        media.execute_deferred(media.add_deferred(build_content, "text/csv", "1", "a.csv"))
    ).stem
    for is_retained in True, False:
        media.remove_orphaned_files()
        media.remove_orphaned_files()
        assert (media.read_file(file_id) is not None) == is_retained
        media.clear_session_refs("tab")


def test_a_session_reruns_its_last_page_on_the_event_loop():
    session, rerun_requests = AppSession.__new__(AppSession), []
    session._event_loop = SimpleNamespace(call_soon_threadsafe=lambda rerun: rerun())
    session._session_state, session._client_state = SessionState(), "the last page"
    session.request_rerun, session.shutdown = rerun_requests.append, lambda: None
    streamlit_internals.request_rerun(session, {"why": "expired"})
    assert (rerun_requests, session.session_state["why"]) == (["the last page"], "expired")


def test_unknown_origin_is_rejected_without_ip_lookup(monkeypatch):
    network_calls = []
    monkeypatch.setattr(
        net_util, "_make_blocking_http_get", lambda *url, **_: network_calls.append(url)
    )
    monkeypatch.setattr("socket.socket", lambda *socket_args: network_calls.append(socket_args))
    assert not is_url_from_allowed_origins("http://course.example")
    assert not network_calls
