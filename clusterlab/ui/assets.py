"""Read the style sheets, scripts and images that are packaged with the code."""

from functools import cache
from pathlib import Path


@cache
def read_asset(name: str) -> str:
    """Return the text of the file at path `name`, relative to `clusterlab/ui`."""
    return (Path(__file__).parent / name).read_text(encoding="utf-8")
