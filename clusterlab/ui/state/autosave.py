"""Save the owner's state after each change, on a low-priority background thread."""

import atexit
import os
import secrets
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from filelock import FileLock

from clusterlab.runtime.background import log_exceptions
from clusterlab.runtime.errors import ClusterlabError
from clusterlab.ui.server import owner, scheduler
from clusterlab.ui.state import recent
from clusterlab.ui.state.entry_directory import TABLE_KIND, EntryDirectory, ReadResult, SavedState
from clusterlab.ui.state.model import State

_DEBOUNCE_SECONDS = 0.5
"""The delay before saving, which batches consecutive changes."""
_MIN_RETRY_SECONDS, _MAX_RETRY_SECONDS = 2.0, 30.0
_DISABLED_MARKER = "do-not-keep"
"""The name of the empty file that disables autosave."""
_LOCK_FILE_NAME = "saving.lock"


class StorageError(ClusterlabError):
    """The operating system refused a change to the work directory. A retry may succeed."""


class Autosave:
    def __init__(self, on_status_change: Callable[[], None] = lambda: None) -> None:
        """`on_status_change` is called when saving starts to fail, and when it works again."""
        self.last_error: str | None = None
        """Why the last save failed."""
        self._on_status_change = on_status_change
        self._root = owner.get_work_directory()
        self._pending: dict[str, SavedState] = {}
        """The latest unsaved state of each id. It stays here until it is on disk."""
        self._entry_ids: dict[str, str] = {}
        """Maps a state's id to the id of its entry."""
        self._revisions: dict[str, str | None] = {}
        """Maps an entry's id to the revision that this process last wrote or read."""
        self._directories: dict[str, EntryDirectory] = {}
        """The last used directory of each kind of entry."""
        self._deleted_ids: set[str] = set()
        self._disk_lock, self._pending_lock = threading.RLock(), threading.Lock()
        self._change_event = threading.Event()

    def start(self) -> Autosave:
        threading.Thread(target=self._run_save_loop, name="autosave", daemon=True).start()
        atexit.register(self.flush)
        return self

    @property
    def is_enabled(self) -> bool:
        return not os.access(self._root / _DISABLED_MARKER, os.F_OK)

    def set_enabled(self, enabled: bool) -> None:
        """Enable or disable autosave. Disabling also deletes all entries."""
        with self._disk_lock, _convert_os_errors():
            if enabled:
                (self._root / _DISABLED_MARKER).unlink(missing_ok=True)
            else:
                (owner.create_work_directory() / _DISABLED_MARKER).touch(0o600)
                self.delete_all_entries()

    def submit_state(self, state: SavedState, by_user: bool = True) -> None:
        """Queue `state` for saving. A deleted entry is saved again only if `by_user` is True."""
        if by_user:
            self._deleted_ids.discard(state.id)
        with self._pending_lock:
            self._pending.pop(state.id, None)
            self._pending[state.id] = state
        self._change_event.set()

    def flush(self) -> None:
        """Save the queued states. Those that meet a `StorageError` stay queued."""
        with self._disk_lock:
            if not (states := list(self._pending.values())):
                return
            error = next(filter(None, list(map(self._save_pending_state, states))), None)
            was_failing, self.last_error = bool(self.last_error), error
        if was_failing != bool(error):
            self._on_status_change()

    def list_entries(self) -> list[recent.Entry]:
        return recent.list_entries(self._root)

    def get_entry_id(self, state: SavedState) -> str:
        """Return the id of the entry that `state` is saved as."""
        return self._entry_ids.get(state.id, state.id)

    def has_saved(self, state: SavedState) -> bool:
        return state.id in self._entry_ids or state.id in self._pending

    def read_entry(self, entry_id: str) -> ReadResult:
        """Read an entry. If it is damaged, its state is saved as a new entry from then on."""
        self.flush()
        with self._disk_lock:
            directory = EntryDirectory(self._root / entry_id)
            index, result = directory.read_index(), directory.read_state()
            if result.losses and directory.read_index() != index:  # Another process just saved it.
                return self.read_entry(entry_id)
            if not result.losses:
                if self._revisions.get(entry_id) != result.revision:
                    self._detach_states(entry_id)
                self._entry_ids[result.state.id] = entry_id
                self._revisions[entry_id] = result.revision
                self._directories[_get_kind(result.state)] = directory
            return result

    def restore_latest(self, kind: str) -> tuple[ReadResult | None, str | None]:
        """Return the newest readable entry of `kind`, and a message about any lost work."""
        entries = [entry for entry in self.list_entries() if entry.kind == kind]
        message = None
        for entry in sorted(entries, key=lambda entry: not entry.is_complete):
            try:
                result = self.read_entry(entry.id)
            except ClusterlabError as error:
                message = message or f"“{entry.title}” did not come back. {error}"
            else:
                return result, message or describe_losses(result)
        return None, message

    def delete_entry(self, entry_id: str) -> None:
        with self._lock_directory():
            self._deleted_ids |= self._find_state_ids(entry_id)
            self._directories.clear()
            recent.delete_entry(self._root / entry_id)

    def delete_all_entries(self) -> None:
        with self._lock_directory():
            self._deleted_ids |= {*self._pending, *self._entry_ids}
            self.last_error = None
            self._directories.clear()
            recent.delete_other_entries(self._root, set())

    def _run_save_loop(self) -> None:
        retry_seconds = _MIN_RETRY_SECONDS
        while True:
            is_changed = self._change_event.wait(retry_seconds if self._pending else None)
            retry_seconds = (
                _MIN_RETRY_SECONDS if is_changed else min(2 * retry_seconds, _MAX_RETRY_SECONDS)
            )
            time.sleep(_DEBOUNCE_SECONDS)
            self._change_event.clear()
            with log_exceptions("Saving the analysis"), scheduler.run_in_background():
                self.flush()

    def _save_pending_state(self, state: SavedState) -> str | None:
        """Save `state`, and dequeue it unless a retry may succeed. Return any error message."""
        message: str | None = "The error is in clusterlab's own window."
        with log_exceptions("Saving the analysis"):
            try:
                if state.id not in self._deleted_ids and self.is_enabled:
                    self._write_entry(state)
                message = None
            except StorageError as error:
                return str(error)
            except MemoryError:
                return "There is not enough free memory."
            except ClusterlabError as error:
                message = str(error)
        with self._pending_lock:
            if self._pending.get(state.id) is state:
                del self._pending[state.id]
        return message

    def _write_entry(self, state: SavedState) -> None:
        with self._lock_directory():
            directory = self._get_directory(state)
            entry_id = self._entry_ids[state.id] = directory.path.name
            self._revisions[entry_id] = directory.write_state(state)
            with suppress(OSError):  # The state is saved, and the next save prunes again.
                recent.prune_entries(self._root, entry_id)

    def _get_directory(self, state: SavedState) -> EntryDirectory:
        """Return the directory for `state`: a new one if another process has modified its entry."""
        index = EntryDirectory(self._root / (entry_id := self.get_entry_id(state))).read_index()
        if index is not None and index.revision != self._revisions.get(entry_id):
            entry_id = secrets.token_hex(8)
        kind = _get_kind(state)
        if kind not in self._directories or self._directories[kind].path.name != entry_id:
            self._directories[kind] = EntryDirectory(self._root / entry_id)
        return self._directories[kind]

    def _find_state_ids(self, entry_id: str) -> set[str]:
        return {state_id for state_id, name in self._entry_ids.items() if name == entry_id}

    def _detach_states(self, entry_id: str) -> None:
        """Redirect older states, so that undo cannot overwrite another process's version."""
        self._entry_ids |= dict.fromkeys(self._find_state_ids(entry_id), secrets.token_hex(8))

    @contextmanager
    def _lock_directory(self) -> Iterator[None]:
        """Exclude other threads and other processes from changing the work directory."""
        with (
            self._disk_lock,
            _convert_os_errors(),
            FileLock(owner.create_work_directory() / _LOCK_FILE_NAME, mode=0o600),
        ):
            yield


def describe_losses(result: ReadResult) -> str | None:
    """Return a message that names what a damaged entry lacks, or None if it was intact."""
    if not result.losses:
        return None
    return (
        f"The saved copy of “{result.state.title}” is damaged. It came back without "
        f"{'; '.join(result.losses)}."
    )


def _get_kind(state: SavedState) -> str:
    return TABLE_KIND if isinstance(state, State) else state.kind


@contextmanager
def _convert_os_errors() -> Iterator[None]:
    """Raise a `StorageError` for an OSError, or for a ClusterlabError that one caused."""
    try:
        yield
    except (OSError, ClusterlabError) as error:
        os_error = error if isinstance(error, OSError) else error.__cause__
        if not isinstance(os_error, OSError):
            raise
        raise StorageError(
            f"“{owner.get_work_directory()}” cannot be changed: {str(os_error.strerror).lower()}."
        ) from os_error
