"""Click the Export page's downloads many times in a row, and count those that never arrive.

python benchmarks/downloads.py [--clicks 300]

Each click is followed at once by a run of the page: every fourth in the same tab, the others for a
second session.
"""

import argparse
import io
import shutil
from itertools import cycle, islice

import pandas as pd
from playwright.sync_api import Page, sync_playwright
from playwright.sync_api import TimeoutError as Timeout
from serving import run_server

import clusterlab as cl

READERS = {
    "Save the analysis": lambda data: cl.load(data).clusters,
    "CSV file": lambda data: pd.read_csv(io.BytesIO(data)),
    "Excel workbook": lambda data: pd.read_excel(io.BytesIO(data), engine="calamine"),
}
EXPECTED_ROW_COUNT = 344


def trigger_rerun(page: Page) -> None:
    page.get_by_text("A Python script that repeats it").dispatch_event("click")


def try_download(page: Page, label: str, other_page: Page, with_rerun: bool) -> bool:
    try:
        with page.expect_download(timeout=60_000) as download:
            page.get_by_role("button", name=label).click()
            trigger_rerun(page if with_rerun else other_page)
    except Timeout:
        return False
    return len(READERS[label](download.value.path().read_bytes())) == EXPECTED_ROW_COUNT


def main(click_count: int) -> None:
    with run_server() as server, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page, other_page = browser.new_page(), browser.new_page()
        for browser_page in page, other_page:
            browser_page.goto(f"http://{server.address}/export")
            browser_page.get_by_text("Nearest known rows").wait_for(
                state="attached", timeout=180_000
            )
        failure_count = 0
        for index, label in enumerate(islice(cycle(READERS), click_count)):
            if not try_download(page, label, other_page, with_rerun=index % 4 == 0):
                failure_count += 1
                print(f"Click {index + 1} ({label}) was lost.", flush=True)
        print(f"{click_count - failure_count} of {click_count} downloads arrived whole.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--clicks", type=int, default=300)
    main(parser.parse_args().clicks)
