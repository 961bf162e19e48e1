"""Runs Windows programs on Linux, in a temporary Wine prefix."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


class Wine:
    def __init__(self, prefix: Path) -> None:
        self.prefix = prefix
        # Debian 12's Wine lacks parts of the C runtime that NumPy needs, so the zip's is used.
        # Its WMI provider, wbemprox, is disabled because it breaks the queries of `platform`.
        overrides = "ucrtbase=n,b;wbemprox,mscoree,mshtml,winemenubuilder.exe="
        self.environment = os.environ | {
            "WINEPREFIX": str(prefix),
            "WINEDEBUG": "-all",
            "WINEDLLOVERRIDES": overrides,
            "LC_ALL": "C.UTF-8",
        }

    def start_process(
        self, *command: str | Path, cwd: Path | None = None, **environment: str
    ) -> subprocess.Popen[str]:
        """Start `command` with its output piped, because Python fails under Wine otherwise."""
        return subprocess.Popen(
            ["wine", *command],
            cwd=cwd,
            env=self.environment | environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        )

    def run_command(self, *command: str | Path, **options: Any) -> None:
        with self.start_process(*command, **options) as process:
            for line in process.stdout or ():
                print(line, end="", flush=True)
        if process.returncode:
            sys.exit(f"{command[0]} exited with code {process.returncode} under Wine.")

    def kill_processes(self) -> None:
        """Kill this prefix's processes without cleanup, as closing their console window does."""
        for option in ("--kill", "--wait"):
            subprocess.run(["wineserver", option], env=self.environment, check=False)


@contextmanager
def create_wine_prefix(prefix: Path) -> Iterator[Wine]:
    """Create a Windows 10 prefix in the directory `prefix`, and kill its processes on exit."""
    if shutil.which("wine") is None:
        sys.exit("wine is not on the PATH. docs/installing.md says what is needed.")
    wine = Wine(prefix)
    try:
        wine.run_command("winecfg", "-v", "win10")
        yield wine
    finally:
        wine.kill_processes()
