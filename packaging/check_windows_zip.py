"""Tests the Windows zip under Wine: the main job in Chromium, or the test suite with --tests.

It needs Linux with Debian's wine, wine64, binutils-mingw-w64-x86-64 and chromium.
"""

# ruff: noqa: SIM905

import argparse
import io
import re
import subprocess
import time
import zipfile
from compression import zstd
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

import numpy as np
import pandas as pd
from browser_steps import (
    TIMEOUT_SECONDS,
    cluster_upload,
    launch_chromium,
    navigate_to,
    open_page,
    wait_for_plot,
)
from build_windows_zip import SITE_PACKAGES, install_wheels
from playwright.sync_api import Browser, Page, expect
from project import DEFAULT_ZIP_PATH, ROOT
from wine import Wine, create_wine_prefix

DOWNLOAD_LABELS = ("Excel workbook", "CSV file", "Report", "Slides", "Save the analysis")
TEST_INPUT_PATHS = (
    "app.py LICENSE README.md pyproject.toml benchmarks datasets docs pages tests".split()
)
CHECKOUT_ONLY_TESTS = "browser test_installation.py test_public_names.py test_starters.py".split()


def add_missing_windows_apis(wine: Wine, app_directory: Path) -> None:
    """Work around two functions that Windows 10 has and Wine 8 lacks. The zip is not modified."""
    # python-calamine imports ProcessPrng, so a stub DLL forwards it to RtlGenRandom.
    exports_path = wine.prefix / "exports.def"
    exports_path.write_text("EXPORTS\nProcessPrng = advapi32.SystemFunction036\n")
    dll_path = wine.prefix / "drive_c/windows/system32/bcryptprimitives.dll"
    command = ["x86_64-w64-mingw32-ld", "--shared", "--entry", "0", "-o", dll_path, exports_path]
    subprocess.run(command, check=True)
    # `shutil.copy2` calls CopyFile2 if `_winapi` has it, and otherwise copies the bytes itself.
    site_hook = app_directory / SITE_PACKAGES / "sitecustomize.py"
    site_hook.write_text("import _winapi\n\ndel _winapi.CopyFile2\n")


class StarterRunner:
    """Runs the zip's starter, and records the URL that it asks the default browser to open."""

    def __init__(self, wine: Wine, app_directory: Path) -> None:
        self._wine, self._app_directory = wine, app_directory
        self._url_file = wine.prefix / "opened_url.txt"
        self._processes: list[subprocess.Popen[str]] = []
        mock_browser = wine.prefix / "browser.sh"
        mock_browser.write_text(f'#!/bin/sh\necho "$1" > "{self._url_file}"\n')
        mock_browser.chmod(0o755)
        key = r"HKCU\Software\Wine\WineBrowser"
        wine.run_command("reg", "add", key, "/v", "Browsers", "/d", mock_browser, "/f")

    def start_app(self, *options: str) -> tuple[subprocess.Popen[str], str]:
        """Return the starter's process and the URL that it opened."""
        self._url_file.write_text("")
        starter_path = f"Z:{self._app_directory}/Start clusterlab.bat".replace("/", "\\")
        process = self._wine.start_process("cmd", "/c", "call", starter_path, *options)
        self._processes.append(process)
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not (url := self._url_file.read_text().strip()):
            if time.monotonic() > deadline or process.poll():
                raise SystemExit(f"The starter opened no URL (exit code: {process.poll()}).")
            time.sleep(0.1)
        return process, url

    def close(self) -> None:
        """Kill every starter and print its output, which must have no traceback."""
        self._wine.kill_processes()
        output = "".join(process.communicate()[0] for process in self._processes)
        self._processes.clear()
        print(output)
        assert "Traceback" not in output


def simulate_customer_file(extension: str, row_count: int) -> bytes:
    """Return a "csv", "csv.zst" or "xlsx" file with three simulated clusters of equal size."""
    centers = np.array([[10, 10], [30, 10], [20, 30]])[np.arange(row_count) % 3]
    values = centers + np.random.default_rng(0).normal(size=(row_count, 2))
    frame, file = pd.DataFrame(values.round(2), columns=["âge", "dépense"]), io.BytesIO()
    (frame.to_excel if extension == "xlsx" else frame.to_csv)(file, index=False)
    return zstd.compress(file.getvalue()) if extension.endswith(".zst") else file.getvalue()


def check_upload(page: Page, extension: str, row_count: int) -> None:
    file_name, content = f"données.{extension}", simulate_customer_file(extension, row_count)
    navigate_to(page, "Data")
    start_time = time.perf_counter()
    cluster_upload(page, file_name, content, row_count)
    expect(page.locator("p", has_text=re.compile("3 clusters.*Clear groups")).first).to_be_visible()
    seconds = time.perf_counter() - start_time
    print(f"{file_name}: three clear groups, {seconds:.1f} s after the upload", flush=True)


def check_pages_and_downloads(page: Page) -> None:
    for title in ("Prepare", "Understand", "Compare", "Export"):
        navigate_to(page, title)
        page.wait_for_timeout(1000)
        page.wait_for_selector("[data-test-script-state=notRunning]")
        expect(page.get_by_test_id("stException")).to_have_count(0, timeout=1)
    for label in DOWNLOAD_LABELS:
        with page.expect_download() as download:
            page.get_by_role("button", name=label).first.click()
        path = download.value.path()
        print(f"{label}: {path.stat().st_size:,} bytes", flush=True)
        if label == "CSV file":
            assert pd.read_csv(path)["cluster"].value_counts().tolist() == [100] * 3


def check_main_job(runner: StarterRunner, browser: Browser, options: list[str]) -> None:
    page = open_page(browser)
    _, url = runner.start_app(*options)
    page.goto(url)
    wait_for_plot(page)
    check_upload(page, "csv", 390)
    check_upload(page, "csv.zst", 330)
    check_upload(page, "xlsx", 300)
    check_pages_and_downloads(page)

    second_process, second_url = runner.start_app()
    assert second_process.wait(TIMEOUT_SECONDS) == 0
    assert urlsplit(second_url).port == urlsplit(url).port
    with open_page(browser) as second_page:
        second_page.goto(second_url)
        expect(second_page.get_by_text("données.xlsx").first).to_be_visible()
    print("A second start opened the running app, with the same table.")

    runner.close()
    _, url = runner.start_app(*options)
    page.goto(url)
    expect(page.get_by_text("données.xlsx").first).to_be_visible()
    print("The table was restored after a restart.")


def run_tests(wine: Wine, app_directory: Path, work_directory: Path, options: list[str]) -> None:
    """Run pytest in `work_directory`, outside the checkout, so that it imports the zip's code."""
    install_wheels(app_directory / SITE_PACKAGES, "hypothesis", "openpyxl", "pytest")
    install_wheels(app_directory / SITE_PACKAGES, "--no-deps", "biopython", "stepmix")
    for name in TEST_INPUT_PATHS:
        (ROOT / name).copy_into(work_directory)
    ignore_options = (f"--ignore=tests/{name}" for name in CHECKOUT_ONLY_TESTS)
    python_path = app_directory / "python/python.exe"
    wine.run_command(python_path, "-m", "pytest", *ignore_options, *options, cwd=work_directory)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options are passed on.")
    parser.add_argument("--zip", type=Path, default=DEFAULT_ZIP_PATH)
    parser.add_argument("--tests", action="store_true", help="run pytest, not the starter")
    arguments, extra_options = parser.parse_known_args()
    with (
        TemporaryDirectory() as work_directory,
        create_wine_prefix(Path(work_directory, "wine")) as wine,
    ):
        app_directory = wine.prefix / "drive_c" / "Mes données" / "clusterlab (1)"
        with zipfile.ZipFile(arguments.zip) as archive:
            archive.extractall(app_directory)
        add_missing_windows_apis(wine, app_directory)
        if arguments.tests:
            run_tests(wine, app_directory, Path(work_directory), extra_options)
            return
        with launch_chromium() as browser, closing(StarterRunner(wine, app_directory)) as runner:
            check_main_job(runner, browser, extra_options)
        assert not list(app_directory.rglob("*.nbc")), "The zip compiled kernels at run time."


if __name__ == "__main__":
    main()
