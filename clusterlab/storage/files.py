"""Atomic file writes."""

import os
import secrets
from pathlib import Path

from clusterlab.runtime.errors import ClusterlabError
from clusterlab.runtime.paths import expand_home_directory


def write_atomically(path: str | os.PathLike[str], content: bytes, private: bool = False) -> None:
    """Replace `path` with `content` atomically. If `private`, set the file mode to 0o600."""
    target = Path(os.path.realpath(expand_home_directory(path)))
    temporary_path = target.parent / f".clusterlab-{secrets.token_hex(8)}.part"
    try:
        if target.exists() and not target.is_file():
            raise OSError(0, "it is not a file")
        with temporary_path.open("xb") as file:
            if private or target.exists():
                temporary_path.chmod(0o600 if private else target.stat().st_mode)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        temporary_path.replace(target)
    except OSError as error:
        raise ClusterlabError(
            f"“{path}” cannot be written: {str(error.strerror).lower()}. Check the folder, and "
            "close the file if it is open in another program."
        ) from error
    finally:
        if temporary_path.exists():
            temporary_path.unlink()
