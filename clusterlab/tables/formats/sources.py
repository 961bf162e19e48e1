"""Read bytes from a path or file object, within the file size limit."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from clusterlab.runtime import limits
from clusterlab.runtime.errors import ClusterlabError
from clusterlab.runtime.paths import expand_home_directory

Source = str | os.PathLike[str] | bytes | IO[Any]


def load_source(source: Source) -> tuple[bytes, str | None, bool]:
    """Return the bytes of `source`, its file name if any, and whether it was text (now UTF-8)."""
    if isinstance(source, str | os.PathLike):
        if re.match(r"\w{2,}://", str(source)):
            raise ClusterlabError(
                f"“{source}” is a web address, and nothing is ever fetched. Download the file and "
                "open your copy."
            )
        return _validate_content(_read_path(source)), Path(source).name, False
    if isinstance(source, bytes | bytearray | memoryview):
        return _validate_content(bytes(source)), None, False
    if not hasattr(source, "read"):
        raise ClusterlabError(f"A {type(source).__name__} is not a file. Pass a path or bytes.")
    content = source.getvalue() if hasattr(source, "getvalue") else source.read()
    name, is_text = getattr(source, "name", None), isinstance(content, str)
    data = content.encode(errors="replace") if is_text else content
    return _validate_content(data), Path(name).name if isinstance(name, str) else None, is_text


def _read_path(path: str | os.PathLike[str]) -> bytes:
    try:
        with Path(expand_home_directory(path)).open("rb") as file:
            limits.check_file_size(size := os.fstat(file.fileno()).st_size)
            return file.read(size or limits.MAX_FILE_BYTES + 1)
    except ClusterlabError:
        raise
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or "it is not a file name"
        raise ClusterlabError(
            f"The file “{str(path)[:200]}” cannot be opened: {cause.lower()}. Check its name "
            "and folder."
        ) from error


def _validate_content(data: bytes) -> bytes:
    limits.check_file_size(len(data))
    if not data or data.isspace():
        raise ClusterlabError("The file is empty. Choose a file that has rows of data in it.")
    return data


@contextmanager
def translate_read_errors(format_name: str) -> Iterator[None]:
    """Convert a reader library's exceptions to a `ClusterlabError` about a corrupt `format_name`
    file.
    """
    try:
        yield
    except ClusterlabError, MemoryError, ImportError:
        raise
    except Exception as error:
        message = f"The {format_name} file is damaged or incomplete. Export it again."
        raise ClusterlabError(message) from error
