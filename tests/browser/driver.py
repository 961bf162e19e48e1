"""Drive the app in a browser tab, and read what an owned server has saved."""

import io
import time
from contextlib import ExitStack
from functools import partial
from urllib.parse import urlsplit

import numpy as np
import pandas as pd
from playwright.sync_api import expect
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

from clusterlab.runtime.errors import ClusterlabError
from clusterlab.ui.state import recent

READ_CONTROLS_SCRIPT = """() => Object.fromEntries(
  [...document.querySelectorAll('[data-testid="stElementContainer"][class*="st-key-"]')]
    .map((box) => [box.className.match(/st-key-(\\S+)/)[1], box.querySelector("input")?.value])
    .filter(([, value]) => value !== undefined))"""


class Tab:
    def __init__(self, context, url):
        self.page, self.run_count = context.new_page(), 0
        self.page.on(
            "websocket", lambda socket: socket.on("framereceived", self._count_finished_run)
        )
        self.run_action(lambda: self.page.goto(urlsplit(url)._replace(path="/data").geturl()))

    def _count_finished_run(self, frame):
        message = ForwardMsg.FromString(frame)
        if message.WhichOneof("type") == "script_finished":
            self.run_count += message.script_finished == ForwardMsg.FINISHED_SUCCESSFULLY

    def run_action(self, action):
        """Call `action`, and wait until the resulting script run has rendered."""
        previous_run_count = self.run_count
        action()
        wait_until(
            lambda: (
                self.page.wait_for_timeout(20)
                or assert_equal(self.run_count > previous_run_count, True)
            )
        )
        self.wait_until_idle()

    def wait_until_idle(self):
        app = self.page.get_by_test_id("stApp")
        expect(app).to_have_attribute("data-test-script-state", "notRunning")
        expect(self.page.locator('[data-stale="true"]')).to_have_count(0)

    def get_control(self, key):
        return self.page.locator(f".st-key-{key}")

    def get_button(self, key):
        return self.get_control(key).get_by_role("button").first

    def open_panel(self, title):
        """Open the expander called `title`. Its animation would close an open list."""
        panel = self.page.locator("details", has_text=title)
        if panel.get_attribute("open") is None:
            self.run_action(panel.locator("summary").click)
            self.page.wait_for_timeout(600)

    def hold_key(self, key, repeat_count):
        """Hold `key` down, at a usual repeat rate."""
        for _ in range(repeat_count):
            self.page.keyboard.down(key)
            self.page.wait_for_timeout(30)
        self.page.keyboard.up(key)

    def navigate_to(self, title):
        self.run_action(self.page.get_by_role("link", name=title, exact=True).click)

    def click_button(self, label):
        self.run_action(self.page.get_by_role("button", name=label).first.click)

    def select_view(self, label):
        if (button := self.page.get_by_role("radio", name=label)).is_checked() is False:
            self.run_action(button.click)

    def select_option(self, key, title):
        if self.get_control(key).get_by_role("combobox").input_value() != title:
            self.get_control(key).get_by_role("combobox").click()
            self.run_action(self.page.get_by_role("option", name=title, exact=True).click)

    def enter_text(self, key, text):
        self.get_control(key).locator("input").fill(text)
        self.run_action(lambda: self.get_control(key).locator("input").press("Enter"))

    def upload_table(self, name, cluster_count=3):
        """Upload a generated CSV file called `name`. The tab must be on the Data page."""
        centers = np.array([[10, 10], [30, 10], [20, 30], [40, 40]])[np.arange(60) % cluster_count]
        values = (centers + np.random.default_rng(0).normal(size=(60, 2))).round(2)
        days = pd.date_range("2024-01-01", periods=60)
        self.upload_frame(name, pd.DataFrame(values, columns=["age", "spend"]).assign(joined=days))

    def upload_frame(self, name, frame):
        content = frame.to_csv(index=False)
        file = {"name": name, "mimeType": "text/csv", "buffer": content.encode()}
        self.page.locator("input[type=file]").set_input_files(file)
        expect(self.page.locator("strong", has_text=name)).to_be_visible()
        self.wait_until_idle()

    def download_csv(self, label):
        with self.page.expect_download() as download:
            self.page.get_by_role("button", name=label).first.click()
        return pd.read_csv(io.BytesIO(download.value.path().read_bytes()))

    def expect_text(self, text):
        expect(self.page.get_by_text(text).first).to_be_visible()


def wait_until(check):
    """Retry `check` for up to 60 seconds, since the state is saved asynchronously."""
    deadline = time.monotonic() + 60
    while True:
        try:
            return check()
        except AssertionError, ClusterlabError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.05)


def read_saved_state(directory):
    entries = recent.list_entries(directory / "work")
    assert entries
    return recent.EntryDirectory(directory / "work" / entries[0].id).read_state()[0]


class Server:
    """An owned server whose saved state a test can read from `directory`."""

    def __init__(self, start_server, directory):
        self.directory, self._exit_stack = directory, ExitStack()
        self._start = partial(start_server, owned=True, CLUSTERLAB_DATA_DIR=str(directory))
        self.owner_url = self._exit_stack.enter_context(self._start())
        self.base_url = self.owner_url.partition("?")[0]

    def kill(self):
        self._exit_stack.close()

    def restart(self):
        self.owner_url = self._exit_stack.enter_context(
            self._start(port=urlsplit(self.owner_url).port)
        )


def assert_equal(actual, expected):
    assert actual == expected, f"{actual!r} != {expected!r}"
