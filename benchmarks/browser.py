"""User-visible latency, measured in Chromium beside a bare Streamlit page.

    python benchmarks/browser.py start
    python benchmarks/browser.py sliders [ROWS ...]
    python benchmarks/browser.py pages [ROWSxCOLUMNS ...]

`start` runs from the command to the first plot; `sliders` from a key press to the redrawn
scatter (the median of five new values); `pages` runs until a page has finished loading.
"""

import argparse
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from playwright.sync_api import Browser, Page, sync_playwright
from serving import APP_ARGUMENTS, make_csv_bytes, run_server

from clusterlab.methods import METHODS
from clusterlab.ui.shell import MENU

BASELINE_ARGUMENTS = (
    *("-m", "streamlit", "run", str(Path(__file__).with_name("bare_page.py"))),
    *("--server.headless=true", "--server.address=127.0.0.1", "--server.port"),
)
_IS_DRAWN_JS = "document.querySelector('.js-plotly-plot')?._fullData?.length > 0"
_IS_IDLE_JS = "document.querySelector('[data-test-script-state=notRunning]')"
_STORE_PLOT_DATA_JS = "() => { window.before = document.querySelector('.js-plotly-plot').data }"
_IS_REDRAWN_JS = """() => { const plot = document.querySelector('.js-plotly-plot');
    return plot?._fullData?.length > 0 && plot.data !== window.before }"""
_AWAIT_PAINT_JS = (
    "() => new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"
)
_OBSERVE_RERUN_JS = """() => { window.hasRun = false;
    const app = document.querySelector('[data-test-script-state]');
    new MutationObserver(() => { window.hasRun = true })
        .observe(app, {attributeFilter: ['data-test-script-state']}) }"""


@contextmanager
def launch_chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--enable-unsafe-swiftshader"]
        )


@contextmanager
def wait_for_rerun(page: Page) -> Iterator[None]:
    """Wait until the script rerun that the `with` block triggers has finished and is painted."""
    page.evaluate(_OBSERVE_RERUN_JS)
    yield
    page.wait_for_function(f"window.hasRun && {_IS_IDLE_JS}")
    page.evaluate(_AWAIT_PAINT_JS)
    if page.get_by_test_id("stException").count():
        raise RuntimeError(page.get_by_test_id("stException").first.inner_text())


def open_page(browser: Browser) -> Page:
    page = browser.new_context(viewport={"width": 1366, "height": 768}).new_page()
    page.set_default_timeout(60_000)
    return page


def wait_until_idle(page: Page) -> None:
    page.wait_for_timeout(600)
    page.wait_for_function(_IS_IDLE_JS)
    page.wait_for_timeout(600)


def time_first_plot(browser: Browser, arguments: tuple[str, ...]) -> float:
    page = open_page(browser)
    with run_server(arguments) as server:
        page.goto(f"http://{server.address}")
        page.wait_for_function(_IS_DRAWN_JS)
        seconds = time.perf_counter() - server.start_time
    page.close()
    return seconds


def time_slider_move(page: Page, key: str = "ArrowRight") -> float:
    times = []
    for _ in range(5):
        wait_until_idle(page)
        page.get_by_role("slider").first.focus()
        page.evaluate(_STORE_PLOT_DATA_JS)
        started = time.perf_counter()
        page.keyboard.press(key)
        page.wait_for_function(_IS_REDRAWN_JS)
        page.evaluate(_AWAIT_PAINT_JS)
        times.append(time.perf_counter() - started)
    return median(times)


def upload_table(page: Page, address: str, row_count: int, column_count: int) -> None:
    page.goto(f"http://{address}/data")
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "simulated.csv")
        path.write_bytes(make_csv_bytes(row_count, column_count))
        page.locator("input[type=file]").set_input_files(path)
        page.get_by_text(f"{row_count:,} rows").first.wait_for()


def select_option(page: Page, key: str, option: str) -> None:
    page.locator(f".st-key-{key}").get_by_role("combobox").click()
    page.get_by_role("option", name=option, exact=True).click()


def select_method(page: Page, name: str) -> None:
    wait_until_idle(page)
    select_option(page, "method", METHODS[name].title)


def time_start(browser: Browser, sizes: list[str]) -> None:
    baseline_seconds, app_seconds = (
        min(time_first_plot(browser, arguments) for _ in range(3))
        for arguments in (BASELINE_ARGUMENTS, APP_ARGUMENTS)
    )
    print(
        f"Bare page {baseline_seconds:.2f} s; "
        f"clusterlab {app_seconds:.2f} s ({app_seconds / baseline_seconds:.1f}x)"
    )


def time_sliders(browser: Browser, sizes: list[str]) -> None:
    with run_server(BASELINE_ARGUMENTS) as server, open_page(browser) as page:
        page.goto(f"http://{server.address}")
        page.wait_for_function(_IS_DRAWN_JS)
        baseline_seconds = time_slider_move(page)
    print(f"Bare page: {baseline_seconds:.2f} s")
    for row_count in map(int, sizes or (20_000, 100_000, 1_000_000)):
        with run_server() as server, open_page(browser) as page:
            upload_table(page, server.address, row_count, 10)
            page.goto(f"http://{server.address}/cluster")
            for index, name in enumerate(("kmeans", "mixture", "fuzzy", "agglomerative", "dbscan")):
                select_method(page, name)
                seconds = time_slider_move(page, "ArrowRight" if index % 2 else "ArrowLeft")
                print(
                    f"{row_count:,} rows, {name}: "
                    f"{seconds:.2f} s ({seconds / baseline_seconds:.1f}x)",
                    flush=True,
                )


def time_pages(browser: Browser, sizes: list[str]) -> None:
    for size in sizes or ("1000x10", "100000x10", "1000x500"):
        with run_server() as server, open_page(browser) as page:
            upload_table(page, server.address, *map(int, size.split("x")))
            for name in [name for section in MENU.values() for name in section]:
                started = time.perf_counter()
                page.goto(f"http://{server.address}/{name}")
                page.locator("[data-testid=stElementContainer]:visible").first.wait_for()
                page.wait_for_function(_IS_IDLE_JS)
                print(f"{size} {name}: {time.perf_counter() - started:.1f} s", flush=True)


def main() -> None:
    benchmarks = {"start": time_start, "sliders": time_sliders, "pages": time_pages}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=benchmarks)
    parser.add_argument("sizes", nargs="*")
    options = parser.parse_args()
    with launch_chromium() as browser:
        benchmarks[options.part](browser, options.sizes)


if __name__ == "__main__":
    main()
