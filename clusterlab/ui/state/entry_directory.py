"""One autosave entry: a directory of files in the saved-analysis format.

The `index` file names the other files. Those are written first and never modified, so the
directory is consistent whenever the process exits.
"""

import secrets
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from clusterlab.analysis import load
from clusterlab.analysis.serialization import serialize_analysis
from clusterlab.examples import EXAMPLES
from clusterlab.runtime.errors import ClusterlabError
from clusterlab.storage import records
from clusterlab.storage.archive import ArchiveReader, ArchiveWriter, wrap_load_errors
from clusterlab.storage.files import write_atomically
from clusterlab.tables import read_table
from clusterlab.ui.state.media import MediaState
from clusterlab.ui.state.model import State, Upload

VERSION = 2
INDEX_FILE_NAME = "index"
TABLE_KIND = "table"
"""The kind of an entry that holds a `State`, as every entry of version 1 does."""

type SavedState = State | MediaState


class Index(NamedTuple):
    version: int
    title: str
    revision: str
    state: Mapping[str, Any]
    kind: str = TABLE_KIND


class ReadResult(NamedTuple):
    state: Any
    """A `State`, or a `MediaState` if the entry's kind is not `TABLE_KIND`."""
    revision: str | None
    losses: tuple[str, ...] = ()
    """Descriptions of the parts that were damaged or missing."""


class EntryDirectory:
    """Reads and writes one entry. It maps objects to their files, so that none is written twice."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._files: dict[int, tuple[object, str]] = {}
        """Maps an object's id to the object, which keeps the id in use, and its file name."""
        self._used_ids: set[int] = set()

    def write_state(self, state: SavedState) -> str:
        """Write `state` and return the new revision. A failure leaves the entry as it was."""
        self.path.mkdir(0o700, exist_ok=True)
        previous_names, self._used_ids = {file.name for file in self.path.iterdir()}, set()
        try:
            if isinstance(state, State):
                kind, stored = TABLE_KIND, self._serialize_state(state)
            else:
                kind, stored = state.kind, self._serialize_media(state)
            index = Index(VERSION, state.title, secrets.token_hex(8), stored, kind)
            content = _encode_value(index._asdict())
            write_atomically(self.path / INDEX_FILE_NAME, content, private=True)
        except Exception:
            self._delete_other_files(previous_names)
            raise
        used_names = {self._files[key][1] for key in self._used_ids}
        self._delete_other_files({INDEX_FILE_NAME, *used_names})
        return index.revision

    def read_index(self) -> Index | None:
        """Return the index, or None if it is missing or damaged."""
        with suppress(ClusterlabError), wrap_load_errors():
            fields = _decode_value((self.path / INDEX_FILE_NAME).read_bytes())
            return Index(**{name: fields[name] for name in Index._fields if name in fields})
        return None

    def find_latest_analysis(self) -> Path | None:
        return max(self.path.glob("*.clusterlab"), key=_get_modified_time, default=None)

    def read_state(self) -> ReadResult:
        """Return the state, or as much of it as the intact files hold."""
        index = self.read_index()
        if index is not None and index.version > VERSION:
            raise ClusterlabError("It was saved by a newer clusterlab. Update this one.")
        losses: list[str] = []
        with wrap_load_errors():
            if index is None:
                analysis = load((self.find_latest_analysis() or self.path).read_bytes())
                state = State(analysis.table).with_analysis(analysis)
                return ReadResult(state, None, ("the original file and any later changes",))
            if index.kind != TABLE_KIND:
                return ReadResult(self._deserialize_media(index), index.revision)
            state = self._deserialize_state(index.state, secrets.token_hex(8), losses)
            return ReadResult(state, index.revision, tuple(dict.fromkeys(losses)))

    def _delete_other_files(self, retained_names: set[str]) -> None:
        self._files = {key: file for key, file in self._files.items() if file[1] in retained_names}
        with suppress(OSError):  # The next save deletes whatever remains.
            for file in self.path.iterdir():
                if file.name not in retained_names:
                    file.unlink()

    def _write_file(self, value: Any, extension: str, serialize: Callable[[Any], bytes]) -> str:
        """Return the name of the file that holds `value`, writing it only if there is none."""
        name = self._files.get(id(value), (None, ""))[1]
        if not name or not (self.path / name).exists():
            name = f"{secrets.token_hex(8)}.{extension}"
            write_atomically(self.path / name, serialize(value), private=True)
            self._files[id(value)] = value, name
        self._used_ids.add(id(value))
        return name

    def _read_file(self, name: str, parse: Callable[[bytes], Any]) -> Any:
        for value, file_name in self._files.values():
            if file_name == name:
                return value
        value = parse((self.path / Path(name).name).read_bytes())
        self._files[id(value)] = value, name
        return value

    def _write_upload(self, upload: Upload | None) -> tuple[str, str, Mapping[str, Any]] | None:
        if upload is None:
            return None
        return self._write_file(upload.data, "upload", bytes), upload.name, upload.options

    def _read_upload(self, stored: tuple[str, str, Mapping[str, Any]]) -> Upload:
        return Upload(self._read_file(stored[0], bytes), *stored[1:])

    def _serialize_media(self, state: MediaState) -> dict[str, Any]:
        upload = self._write_upload(state.upload)
        return {"upload": upload, "example": state.example, "settings": state.settings}

    def _deserialize_media(self, index: Index) -> MediaState:
        stored = index.state
        upload = stored["upload"] and self._read_upload(stored["upload"])
        return MediaState(index.kind, index.title, upload, stored["example"], stored["settings"])

    def _serialize_state(self, state: State) -> dict[str, Any]:
        analysis = state.analysis
        is_table_in_analysis = analysis is not None and analysis.table is state.table
        return {
            "analysis": analysis and self._write_file(analysis, "clusterlab", serialize_analysis),
            "table": None
            if is_table_in_analysis
            else self._write_file(state.table, "table", _encode_value),
            "upload": self._write_upload(state.upload),
            "recipe": state.config,
            "settings": state.settings,
            "other_methods": state.settings_by_method,
            "example": state.example and state.example.key,
            "unshaped": state.before_reshape and self._serialize_state(state.before_reshape),
            "parents": tuple(
                self._write_file(parent, "clusterlab", serialize_analysis)
                for parent in state.parent_analyses
            ),
        }

    def _deserialize_state(
        self, stored: Mapping[str, Any], state_id: str, losses: list[str]
    ) -> State:
        """Build a state from the intact parts of `stored`, and append the others to `losses`."""

        def read_part(key: str, description: str, read: Callable[[Any], Any]) -> Any:
            try:
                with wrap_load_errors():
                    return stored.get(key) and read(stored[key])
            except ClusterlabError:
                losses.append(description)
                return None

        analysis = read_part(
            "analysis", "its names and edits", lambda name: self._read_file(name, load)
        )
        table = read_part(
            "table", "the changes to its columns", lambda name: self._read_file(name, _decode_value)
        )
        upload = read_part("upload", "the original file", self._read_upload)
        unshaped_losses: list[str] = []
        before_reshape = read_part(
            "unshaped",
            "the table from before the change of shape",
            lambda unshaped: self._deserialize_state(unshaped, state_id, unshaped_losses),
        )
        if {*unshaped_losses} - {*losses}:
            losses.append("some choices from before the change of shape")
        parent_analyses = read_part(
            "parents",
            "the clusters of all its rows",
            lambda names: tuple(self._read_file(name, load) for name in names),
        )
        state_fields = {
            "parent_analyses": parent_analyses or (),
            "settings_by_method": stored["other_methods"],
            "example": EXAMPLES.get(stored["example"]),
            "upload": upload,
            "before_reshape": before_reshape,
            "id": state_id,
        }
        if table is None and analysis is not None:
            if stored["table"]:  # The stored config may not apply to the analysis's older table.
                return State(analysis.table, **state_fields).with_analysis(analysis)
            table = analysis.table
        if table is not None:
            return State(table, stored["recipe"], stored["settings"], analysis, **state_fields)
        if before_reshape is not None:
            losses.append("the change of shape")
            return replace(before_reshape, upload=upload)
        if upload is None:
            raise ClusterlabError("Its files are damaged or missing. Open the table again.")
        losses += ["the changes to its columns", "its settings"]
        table = read_table(upload.data, name=upload.name, **upload.options)
        return State(table, upload=upload, id=state_id)


def _get_modified_time(path: Path) -> int:
    return path.stat().st_mtime_ns


def _encode_value(value: Any) -> bytes:
    writer = ArchiveWriter()
    return writer.to_bytes(records.encode_value(value, writer))


def _decode_value(data: bytes) -> Any:
    reader = ArchiveReader(data)
    return records.decode_value(reader.analysis, reader)
