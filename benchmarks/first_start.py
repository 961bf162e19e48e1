"""The very first `clusterlab run` and the very first upload, beside the second of each.

    python benchmarks/first_start.py

The kernels are prebuilt first, as installing does, and numba's own cache starts empty. An upload is
timed to its result and verdict, as soon as the app has drawn its first plot.
"""

import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
from browser import open_page
from playwright.sync_api import Page, sync_playwright
from serving import make_csv_bytes, run_server

ROW_COUNT = 400


@contextmanager
def report_time(label: str, get_cpu_time: Callable[[], float]) -> Iterator[None]:
    started, cpu_start = time.perf_counter(), get_cpu_time()
    yield
    print(
        f"{label}: {time.perf_counter() - started:.1f} s, "
        f"{get_cpu_time() - cpu_start:.1f} s of CPU",
        flush=True,
    )


def time_python(label: str, *arguments: str | Path) -> None:
    with report_time(label, lambda: os.times().children_user + os.times().children_system):
        subprocess.run([sys.executable, *arguments], check=True, stdout=subprocess.DEVNULL)


def upload_and_cluster(page: Page, table_path: Path, row_count: int) -> None:
    page.locator("input[type=file]").set_input_files(table_path)
    page.get_by_text(f"{row_count} rows").first.wait_for()
    page.get_by_role("link", name="Cluster", exact=True).click()
    page.locator(".st-key-answer p", has_text=re.compile("● (?!Checking)")).first.wait_for()


def time_uploads(table_path: Path) -> None:
    with sync_playwright() as playwright, run_server() as server:
        page = open_page(playwright.chromium.launch(executable_path=shutil.which("chromium")))
        page.goto(f"http://{server.address}")
        page.locator(".js-plotly-plot").first.wait_for()
        for seed, ordinal in enumerate(("First", "Second")):
            table_path.write_bytes(make_csv_bytes(ROW_COUNT + seed, seed=seed))
            page.get_by_role("link", name="Data", exact=True).click()
            page.locator("input[type=file]").wait_for(state="attached")
            with report_time(
                f"{ordinal} upload", lambda: sum(psutil.Process(server.pid).cpu_times()[:2])
            ):
                upload_and_cluster(page, table_path, ROW_COUNT + seed)


def main() -> None:
    time_python("Prebuilding, unless it was done", "-m", "clusterlab.precompile")
    with TemporaryDirectory() as directory:
        table_path = Path(directory, "simulated.csv")
        table_path.write_bytes(make_csv_bytes(ROW_COUNT))
        os.environ["NUMBA_CACHE_DIR"] = str(Path(directory, "command"))
        for ordinal in ("First", "Second"):
            time_python(f"{ordinal} run", "-m", "clusterlab.cli", "run", table_path)
        os.environ["NUMBA_CACHE_DIR"] = str(Path(directory, "app"))
        time_uploads(table_path)
        print(f"Kernels compiled after all: {len(list(Path(directory).rglob('*.nbc')))}")


if __name__ == "__main__":
    main()
