"""App fixtures: in-process with AppTest, and in Chromium against a running server."""

import os
import re
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import replace
from urllib.parse import urlsplit

import pytest

from clusterlab.runtime.paths import APP_ROOT

TIMEOUT_SECONDS = 180
"""Long enough for the app to compile its kernels on the first start."""


def pytest_collection_modifyitems(items):
    """Mark every test that drives Chromium as slow."""
    for item in items:
        if "browser" in item.fixturenames:
            item.add_marker(pytest.mark.slow)


@pytest.fixture(autouse=True)
def _isolate_data_directory(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("CLUSTERLAB_DATA_DIR", str(tmp_path_factory.getbasetemp() / "user data"))
    monkeypatch.setenv("CLUSTERLAB_MODEL_DIR", str(tmp_path_factory.getbasetemp() / "no models"))


@pytest.fixture
def open_app():
    """`open_app("prepare")` returns an AppTest that has run that page in a new session.

    `open_app("prepare", table)` loads `table` into the session first.
    """
    from streamlit import config
    from streamlit.testing.v1 import AppTest

    from clusterlab.ui import state
    from clusterlab.ui.server import sessions

    config.set_option("client.showErrorDetails", "full")

    def open_page(name="cluster", table=None):
        app = AppTest.from_file(str(APP_ROOT / "app.py"), default_timeout=TIMEOUT_SECONDS)
        app.session_state["visitor"] = token = os.urandom(8).hex()
        sessions.get_session_store().get_or_create(token, lambda: state.Workspace(table=table))
        app.switch_page(f"pages/{name}.py").run()
        assert not app.exception
        return app

    return open_page


@pytest.fixture
def get_app_workspace():
    """`get_app_workspace(app)` returns the `state.Workspace` of the session of the
    AppTest `app`.
    """
    from clusterlab.ui import state
    from clusterlab.ui.server import sessions

    return lambda app: sessions.get_session_store().get_or_create(
        app.session_state["visitor"], state.Workspace
    )


@pytest.fixture
def update_state():
    """`update_state(workspace, settings=...)` replaces state fields without adding an undo step."""
    return lambda workspace, **fields: workspace.replace_state(
        workspace.state, replace(workspace.state, **fields)
    )


@contextmanager
def _run_server(directory, port=None, owned=False, **environment):
    """Run a server and yield its URL; if `owned`, the URL that it prints for its owner."""
    if port is None:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
    host = None if owned else "127.0.0.1"
    command = [
        sys.executable,
        "-c",
        f"from clusterlab import launch; launch.start_app{host, port, False}",
    ]
    log_path = directory / f"server-{port}.log"
    environment = (
        os.environ | {"CLUSTERLAB_DATA_DIR": str(directory), "PYTHONUNBUFFERED": "1"} | environment
    )
    with log_path.open("w") as output:
        process = subprocess.Popen(
            command, cwd=directory, env=environment, stdout=output, stderr=output
        )
    try:
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not (
            _is_port_open(port) and (url_match := re.search(r"URL: (\S+)", log_path.read_text()))
        ):
            assert process.poll() is None and time.monotonic() < deadline, log_path.read_text()
            time.sleep(0.1)
        yield url_match[1]
    finally:
        process.kill()
        process.wait()
    assert "Traceback" not in log_path.read_text(), log_path.read_text()


def _is_port_open(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture(scope="session")
def start_server(browser, tmp_path_factory):
    """`with start_server() as url:` runs the installed app from a directory outside
    the checkout.
    """
    return lambda **options: _run_server(tmp_path_factory.mktemp("server"), **options)


@pytest.fixture(scope="session")
def server(start_server):
    """The URL of a running app that the browser tests share."""
    with start_server() as url:
        yield url


@pytest.fixture(scope="session")
def browser():
    names = ("chromium", "chromium-browser", "google-chrome")
    executable = next(filter(None, map(shutil.which, names)), None)
    if executable is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on the PATH.")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=TIMEOUT_SECONDS * 1000)
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(
            executable_path=executable, args=["--enable-unsafe-swiftshader"]
        )
        yield chromium
        chromium.close()


@pytest.fixture
def page(browser):
    """A page in a new browser context. The test fails if it sends a request to an external host."""
    context = browser.new_context(viewport={"width": 1366, "height": 768})
    context.set_default_timeout(TIMEOUT_SECONDS * 1000)
    external_urls = []

    def is_external(url):
        return url.startswith("http") and urlsplit(url).hostname != "127.0.0.1"

    def block_request(route):
        external_urls.append(route.request.url)
        route.abort()

    context.route(is_external, block_request)
    yield context.new_page()
    context.close()
    assert not external_urls
