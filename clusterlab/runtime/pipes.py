"""Exchange pickled messages with a Python subprocess over its standard input and output.

Both ends are clusterlab's own code. This module imports only the standard library, so that the
subprocess starts quickly.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

CHANNEL_ERRORS = (EOFError, OSError, pickle.UnpicklingError)
"""What `Channel` raises when the process at the other end has exited."""


class Channel:
    def __init__(self, reader: IO[bytes], writer: IO[bytes]) -> None:
        self._reader, self._writer = reader, writer

    def send_message(self, message: object) -> None:
        pickle.dump(message, self._writer)
        self._writer.flush()

    def receive_message(self) -> Any:
        return pickle.load(self._reader)


class ChildProcess(Channel):
    """A subprocess that can import this copy of clusterlab. It calls `connect_to_parent`."""

    def __init__(
        self, command: Sequence[str], stderr: int, environment: Mapping[str, str] | None = None
    ) -> None:
        package_parent = str(Path(__file__).parents[2])
        paths = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), package_parent]))
        self.process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=stderr,
            env={**os.environ, "PYTHONPATH": paths, **(environment or {})},
        )
        assert self.process.stdout and self.process.stdin
        super().__init__(self.process.stdout, self.process.stdin)

    def close(self) -> None:
        """Kill the process, close its pipes and wait for it."""
        self.process.kill()
        with suppress(OSError), self.process:  # Unsent input cannot be flushed.
            pass


def connect_to_parent() -> Channel:
    return Channel(sys.stdin.buffer, sys.stdout.buffer)
