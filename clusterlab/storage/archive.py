"""The container format: a zip of one JSON document and the arrays and tables it references."""

import io
import json
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from clusterlab import __version__
from clusterlab.runtime import limits, progress
from clusterlab.runtime.errors import ClusterlabError

FORMAT_VERSION = 3
DOCUMENT_NAME = "analysis.json"
_FORMAT_NAME = "clusterlab"
_JSON_EXPANSION_FACTOR = 20
"""The worst-case ratio of parsed Python objects to JSON text, in bytes."""


class CorruptFileError(Exception):
    """A saved file is invalid. The message is a clause for the user-facing error."""


def check_integrity(condition: object, cause: str) -> None:
    if not condition:
        raise CorruptFileError(cause)


@contextmanager
def wrap_load_errors() -> Iterator[None]:
    """Convert any exception raised while reading a saved file into a `ClusterlabError`."""
    try:
        yield
    except ClusterlabError as user_error:
        raise ClusterlabError(f"The analysis cannot be opened. {user_error}") from user_error
    except Exception as error:  # The parsers raise many exception types on corrupt input.
        cause_by_type = {
            CorruptFileError: error,
            zipfile.BadZipFile: "its contents fail their check",
        }
        cause = cause_by_type.get(type(error), "a part of it cannot be read")
        raise ClusterlabError(
            f"The saved analysis is damaged: {cause}. Use another copy, or cluster the table again."
        ) from error


class ArchiveWriter:
    def __init__(self) -> None:
        self._members: dict[str, bytes] = {}

    def add_member(self, content: bytes, extension: str) -> str:
        """Add `content` to the archive, and return the member name for the document
        to reference.
        """
        progress.report_progress()
        name = f"{len(self._members)}.{extension}"
        self._members[name] = content
        return name

    def to_bytes(self, analysis: Any) -> bytes:
        metadata = {"format": _FORMAT_NAME, "version": FORMAT_VERSION, "written_by": __version__}
        document = json.dumps(metadata | {"analysis": analysis}, allow_nan=False).encode()
        output = io.BytesIO()
        with zipfile.ZipFile(output, "w") as archive:
            for name, content in {DOCUMENT_NAME: document, **self._members}.items():
                progress.report_progress()
                is_compressed = name.endswith(".parquet")
                compression = zipfile.ZIP_STORED if is_compressed else zipfile.ZIP_DEFLATED
                archive.writestr(zipfile.ZipInfo(name), content, compression, compresslevel=1)
        # Reject a file that would exceed the limits on loading.
        limits.check_file_size(output.tell())
        _check_uncompressed_size(archive)
        return output.getvalue()


class ArchiveReader:
    def __init__(self, data: bytes) -> None:
        format_error = ClusterlabError(
            "The file is not a saved analysis. Choose a .clusterlab file, or open it as a table."
        )
        if not data.startswith(b"PK"):
            raise format_error
        check_integrity(zipfile.is_zipfile(io.BytesIO(data)), "it is cut short")
        self._archive = zipfile.ZipFile(io.BytesIO(data))
        _check_uncompressed_size(self._archive)
        self._unread_members = {member.filename: member for member in self._archive.infolist()}
        document = (
            json.loads(self.pop_member(DOCUMENT_NAME))
            if DOCUMENT_NAME in self._unread_members
            else None
        )
        if not isinstance(document, dict) or document.get("format") != _FORMAT_NAME:
            raise format_error
        version = document.get("version")
        check_integrity(type(version) is int and version >= 1, "it has no format version")
        if document["version"] > FORMAT_VERSION:
            raise ClusterlabError(
                f"It was saved by a newer clusterlab, in format version {version}; this "
                f"one reads up to version {FORMAT_VERSION}. Update clusterlab to open it."
            )
        self.analysis = document["analysis"]

    def pop_member(self, name: str) -> bytes:
        """Read member `name`, at most once, so that repeated references cannot exhaust memory."""
        progress.report_progress()
        check_integrity(name in self._unread_members, "a part of it is missing")
        member = self._unread_members.pop(name)
        is_supported = member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
        check_integrity(is_supported, "it is compressed in an unknown way")
        with self._archive.open(member) as file:
            return file.read(member.file_size + 1)


def _check_uncompressed_size(archive: zipfile.ZipFile) -> None:
    limits.check_unpacked_size(
        sum(
            p.file_size * (_JSON_EXPANSION_FACTOR if p.filename == DOCUMENT_NAME else 1)
            for p in archive.filelist
        )
    )
