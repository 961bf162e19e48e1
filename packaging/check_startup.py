"""Starts an installed app repeatedly, and loads it in Chromium as soon as it prints its URL.

Each start uses an empty working and data directory. It fails on an exception in the page or a
traceback in the server's output. It needs Linux or macOS, with `chromium` on the PATH.
"""

import argparse
import os
import re
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from browser_steps import (
    TIMEOUT_SECONDS,
    cluster_upload,
    launch_chromium,
    navigate_to,
    open_page,
    wait_for_plot,
)

INSTALL_TIMEOUT_SECONDS = 4 * TIMEOUT_SECONDS
"""The command may be a starter, which installs the libraries and compiles the kernels first."""


@contextmanager
def run_server(command: list[str]) -> Iterator[str]:
    """Run `command` and yield the URL that it prints."""
    with TemporaryDirectory() as directory, Path(directory, "server.log").open("w") as output:
        log_path = Path(output.name)
        process = subprocess.Popen(
            command,
            cwd=directory,
            env=os.environ | {"CLUSTERLAB_DATA_DIR": directory, "BROWSER": "true"},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            process_group=0,
        )
        try:
            deadline = time.monotonic() + INSTALL_TIMEOUT_SECONDS
            while not (match := re.search(r"URL: (\S+)\s", log_path.read_text())):
                assert process.poll() is None and time.monotonic() < deadline, log_path.read_text()
                time.sleep(0.02)
            yield match[1]
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            assert "Traceback" not in log_path.read_text(), log_path.read_text()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--starts", type=int, default=1, help="the number of starts")
    parser.add_argument("--load", type=int, default=0, help="the number of busy-loop processes")
    parser.add_argument("--upload", type=Path, help="a CSV file to cluster after each start")
    parser.add_argument("--screenshot", type=Path, help="a PNG file for the last page")
    parser.add_argument("command", nargs="+", help="starts the app; use an absolute path")
    options = parser.parse_args()
    with ExitStack() as stack:
        for _ in range(options.load):
            busy_loop = stack.enter_context(subprocess.Popen([sys.executable, "-c", "while 1: 0"]))
            stack.callback(busy_loop.kill)
        page = open_page(stack.enter_context(launch_chromium()))
        for index in range(options.starts):
            with run_server(options.command) as url:
                page.goto(url)
                wait_for_plot(page)
                if path := options.upload:
                    navigate_to(page, "Data")
                    row_count = len(pd.read_csv(path))
                    print(cluster_upload(page, path.name, path.read_bytes(), row_count))
                if options.screenshot:
                    page.screenshot(path=options.screenshot)
                page.goto("about:blank")
            print(f"Start {index + 1}: ok, load average {os.getloadavg()[0]:.1f}", flush=True)


if __name__ == "__main__":
    main()
