"""List, delete and evict the owner's autosave entries, which are the directories under a root."""

import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from clusterlab.ui.state.entry_directory import INDEX_FILE_NAME, TABLE_KIND, EntryDirectory

MAX_ENTRIES, MAX_BYTES = 30, 2_000_000_000


@dataclass(frozen=True)
class Entry:
    id: str
    title: str
    kind: str
    modified_time: float
    """A Unix timestamp in seconds."""
    is_complete: bool
    """False if there is no index, as after a kill during the entry's first save."""


def list_entries(root: Path) -> list[Entry]:
    """List the entries under `root`, newest first."""
    entries = []
    for path in root.glob("*/"):
        directory, index_path = EntryDirectory(path), path / INDEX_FILE_NAME
        with suppress(FileNotFoundError):  # Another process may be deleting it.
            is_complete = index_path.exists()
            if (file := index_path if is_complete else directory.find_latest_analysis()) is None:
                continue
            index = directory.read_index()
            title, kind = (index.title, index.kind) if index else ("Recovered analysis", TABLE_KIND)
            entries.append(Entry(path.name, title, kind, file.stat().st_mtime, is_complete))
    return sorted(entries, key=lambda entry: entry.modified_time, reverse=True)


def delete_entry(path: Path) -> None:
    with suppress(FileNotFoundError):
        shutil.rmtree(path)


def delete_other_entries(root: Path, retained_ids: set[str]) -> None:
    """Delete each directory that is not in `retained_ids`, including unlisted, unfinished ones."""
    for path in root.glob("*/"):
        if path.name not in retained_ids:
            delete_entry(path)


def prune_entries(root: Path, saved_id: str) -> None:
    """Keep entry `saved_id` and, newest first, each other that fits the remaining limits."""
    retained_ids, total_bytes = {saved_id}, _count_bytes(root / saved_id)
    for entry in list_entries(root):
        size = _count_bytes(root / entry.id)
        is_within_limits = len(retained_ids) < MAX_ENTRIES and total_bytes + size <= MAX_BYTES
        if entry.id != saved_id and is_within_limits:
            retained_ids.add(entry.id)
            total_bytes += size
    delete_other_entries(root, retained_ids)


def _count_bytes(directory: Path) -> int:
    return sum(file.stat().st_size for file in directory.iterdir())
