"""Write CLI output files, replacing only unmodified files that the CLI wrote earlier.

A CSV file cannot embed a checksum, so checksums are stored in the user's data directory.
"""

import hashlib
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from clusterlab.runtime.errors import ClusterlabError
from clusterlab.runtime.formatting import format_list
from clusterlab.runtime.paths import get_user_data_directory
from clusterlab.storage.files import write_atomically

Writers = Mapping[str, Callable[[Any], bytes]]
_MAX_CHECKSUM_FILES = 5000


def resolve_writers(
    outputs: Sequence[str], writers_by_extension: Writers, inputs: Sequence[str], overwrite: bool
) -> Writers:
    """Validate all `outputs` before any work is done, and map each to its writer."""
    for output in outputs:
        if problem := validate_output_path(Path(output), inputs, overwrite):
            raise ClusterlabError(f"“{output}” {problem}")
    return {output: get_writer(output, writers_by_extension) for output in outputs}


def get_writer(
    path: str | os.PathLike[str], writers_by_extension: Writers
) -> Callable[[Any], bytes]:
    if (extension := Path(path).suffix.lower()) not in writers_by_extension:
        extensions = ", ".join(writers_by_extension)
        raise ClusterlabError(f"“{path}” is of no known kind. End its name in one of {extensions}.")
    return writers_by_extension[extension]


def write_outputs(writers: Writers, result: Any) -> None:
    """Serialize `result` with all `writers` first, so a serialization error writes no file."""
    contents, written = {}, []
    try:
        for output, serialize in writers.items():
            contents[output] = serialize(result)
        for output, content in contents.items():
            write_atomically(output, content)
            written.append(output)
            _store_checksum(Path(output), content)
    except ClusterlabError as error:
        if len(writers) == 1:
            raise
        unwritten = format_list((name for name in writers if name not in written), len(writers))
        status = (
            f"Written: {format_list(written, len(writers)) or 'nothing'}. Not written: {unwritten}."
        )
        raise ClusterlabError(f"{error} {status}") from error


def validate_output_path(output: Path, inputs: Sequence[str], overwrite: bool) -> str | None:
    """Return the reason why `output` must not or cannot be written, or None.

    Uses `os.access`, which does not raise on an invalid name.
    """
    if not (os.access(output.parent, os.W_OK) and output.parent.is_dir()):
        return f"cannot be written: “{output.parent}” is not a folder that you may write in."
    if not os.access(output, os.F_OK):
        return None
    if any(os.access(name, os.F_OK) and output.samefile(name) for name in inputs):
        return "is an input and is never overwritten. Choose another name."
    if not (output.is_file() and os.access(output, os.W_OK)):
        return "is a folder or is read-only. Choose another name."
    if not overwrite and output.stat().st_size and not _is_unmodified(output):
        return (
            "exists, and is not an earlier result of this command or has been changed since. "
            "Choose another name, or add --overwrite."
        )
    return None


def _get_checksum_path(output: Path) -> Path:
    return (
        get_user_data_directory()
        / "written"
        / hashlib.sha256(os.fsencode(output.resolve())).hexdigest()
    )


def _is_unmodified(output: Path) -> bool:
    with suppress(OSError), output.open("rb") as file:
        return (
            _get_checksum_path(output).read_bytes() == hashlib.file_digest(file, "sha256").digest()
        )
    return False


def _store_checksum(output: Path, content: bytes) -> None:
    """Store the checksum of `content`. If that fails, replacing `output` needs --overwrite."""
    checksum_path = _get_checksum_path(output)
    with suppress(OSError):
        checksum_path.parent.mkdir(0o700, parents=True, exist_ok=True)
        checksum_path.write_bytes(hashlib.sha256(content).digest())
        if len(checksum_paths := list(checksum_path.parent.iterdir())) > _MAX_CHECKSUM_FILES:
            min(checksum_paths, key=lambda path: path.stat().st_mtime).unlink()
