"""Playwright steps that the checks of an installed app share."""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import Browser, Page, expect, sync_playwright

TIMEOUT_SECONDS = 300


@contextmanager
def launch_chromium() -> Iterator[Browser]:
    expect.set_options(timeout=TIMEOUT_SECONDS * 1000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


def open_page(browser: Browser) -> Page:
    """Return a page with its own cookies."""
    page = browser.new_page(viewport={"width": 1366, "height": 768})
    page.set_default_timeout(TIMEOUT_SECONDS * 1000)
    return page


def wait_for_plot(page: Page) -> None:
    """Wait until a plot is visible. Fail as soon as the page shows an exception instead."""
    exception = page.get_by_test_id("stException")
    expect(page.locator(".js-plotly-plot").or_(exception).first).to_be_visible()
    assert exception.count() == 0, exception.first.inner_text()


def navigate_to(page: Page, title: str) -> None:
    page.get_by_role("link", name=title, exact=True).click()
    expect(page).to_have_title(f"{title} · clusterlab")


def cluster_upload(page: Page, file_name: str, content: bytes, row_count: int) -> str:
    """Upload `content` on the open Data page, and return the Cluster page's headline.

    `row_count` distinguishes the new table from the previous one, shown until the file is parsed.
    """
    file = {"name": file_name, "mimeType": "application/octet-stream", "buffer": content}
    page.locator("input[type=file]").first.set_input_files(file)
    expect(page.get_by_text(f"{row_count:,} rows, ").first).to_be_visible()
    navigate_to(page, "Cluster")
    wait_for_plot(page)
    page.wait_for_selector("[data-test-script-state=notRunning]")
    return page.locator("p", has_text=re.compile(r"\d+ clusters")).first.inner_text()
