"""The checkout's paths and versions, for the scripts in this directory."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PYTHON_VERSION = (ROOT / ".python-version").read_text("ascii").strip()
_PACKAGE_SOURCE = (ROOT / "clusterlab" / "__init__.py").read_text("utf-8")
VERSION = re.findall(r'^__version__ = "(.+)"$', _PACKAGE_SOURCE, re.MULTILINE)[0]
DEFAULT_ZIP_PATH = ROOT / "dist" / f"clusterlab-{VERSION}-windows.zip"
