"""Paths of the app's files (in the wheel or a clone) and of the user data directory."""

import os
from pathlib import Path

_PACKAGE_DIRECTORY = Path(__file__).resolve().parents[1]
APP_ROOT = (
    _PACKAGE_DIRECTORY / "_app"
    if (_PACKAGE_DIRECTORY / "_app").is_dir()
    else _PACKAGE_DIRECTORY.parent
)
DATASETS = APP_ROOT / "datasets"


def get_user_data_directory() -> Path:
    """Return the directory for persistent user data. It may not exist yet."""
    from platformdirs import user_data_path

    return Path(os.environ.get("CLUSTERLAB_DATA_DIR") or user_data_path("clusterlab", False))


def expand_home_directory(path: str | os.PathLike[str]) -> str:
    """Expand a leading "~" directory, but not "~draft.csv", which Windows reads as a user name."""
    path_string = os.fspath(path)
    has_directory = path_string == "~" or os.path.dirname(path_string)  # noqa: PTH120
    return os.path.expanduser(path_string) if has_directory else path_string
