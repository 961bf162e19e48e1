"""Start a server on loopback for a benchmark, and generate a CSV file to upload."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from tempfile import TemporaryDirectory
from typing import NamedTuple

import pandas as pd
from inputs import make_overlapping_blobs

APP_ARGUMENTS = ("-c", "from clusterlab.cli import main; main()", "--no-browser", "--port")


class Server(NamedTuple):
    address: str
    pid: int
    start_time: float


@contextmanager
def run_server(
    arguments: Sequence[str] = APP_ARGUMENTS, env: dict[str, str] | None = None
) -> Iterator[Server]:
    """Run Python with `arguments` and then a free port, until the block ends."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    started = time.perf_counter()
    command = [sys.executable, *arguments, str(port)]
    data_directory = TemporaryDirectory()
    env = (env or dict(os.environ)) | {"CLUSTERLAB_DATA_DIR": data_directory.name}
    with data_directory, subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL) as process:
        try:
            while process.poll() is None and not _is_listening(port):
                time.sleep(0.01)
            yield Server(f"127.0.0.1:{port}", process.pid, started)
        finally:
            process.kill()


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def make_csv_bytes(
    row_count: int, column_count: int = 10, seed: int = 0, prefix: str = "measure"
) -> bytes:
    frame = pd.DataFrame(make_overlapping_blobs(row_count, column_count, seed)[0].round(4))
    return frame.add_prefix(f"{prefix}_").to_csv(index=False).encode()
