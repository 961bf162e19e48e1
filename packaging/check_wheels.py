"""Checks that every dependency has a wheel on each supported platform, for .python-version.

Without a wheel, an install needs a compiler, which most users lack. It needs `uv` and a network.
"""

import argparse
import os
import subprocess
import sys

from project import PYTHON_VERSION, ROOT

PLATFORMS = {
    "Windows x64": "x86_64-pc-windows-msvc",
    "Apple silicon Mac": "aarch64-apple-darwin",
    "Linux x64": "x86_64-manylinux_2_28",
}
MIN_MACOS_VERSION = "13.0"


def get_resolution_error(platform: str, python_version: str) -> str:
    """Return uv's error if wheels alone cannot satisfy requirements.txt, else an empty string."""
    command = [sys.executable, "-m", "uv", "pip", "compile", "--quiet", "--only-binary", ":all:"]
    command += ["--python-platform", platform, "--python-version", python_version]
    command.append(str(ROOT / "requirements.txt"))
    environment = os.environ | {"MACOSX_DEPLOYMENT_TARGET": MIN_MACOS_VERSION}
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    return result.stderr if result.returncode else ""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python_version", nargs="?", default=PYTHON_VERSION)
    python_version = parser.parse_args().python_version
    has_failed = False
    for name, platform in PLATFORMS.items():
        error = get_resolution_error(platform, python_version)
        print(f"{name}, Python {python_version}: {error or 'ok'}", flush=True)
        has_failed |= bool(error)
    return int(has_failed)


if __name__ == "__main__":
    sys.exit(main())
