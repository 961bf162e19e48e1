"""The server-side state of one user, shared by all tabs of their browser."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace
from itertools import count
from threading import RLock
from typing import Any

from clusterlab.analysis import Analysis, Settings
from clusterlab.examples import EXAMPLES, Example
from clusterlab.preparation import PreprocessingConfig
from clusterlab.runtime import memory
from clusterlab.runtime.cache import LRUCache
from clusterlab.runtime.footprint import measure_footprint
from clusterlab.tables import Table
from clusterlab.ui.server import identity, open_tabs, sessions
from clusterlab.ui.state.action_labels import describe_action
from clusterlab.ui.state.autosave import Autosave
from clusterlab.ui.state.entry_directory import TABLE_KIND, SavedState
from clusterlab.ui.state.history import MAX_HISTORY_BYTES, History, Step
from clusterlab.ui.state.media import MediaState
from clusterlab.ui.state.model import CELL_BYTES, State, Upload

SAVE_HINT = "To keep an analysis, use “Save the analysis” on the Export page."
_RESULT_CELL_BYTES = 16
"""The approximate memory of a cached result for each cell of its table."""
_revisions = count()


class Workspace:
    def __init__(self, table: Table | None = None, autosave: Autosave | None = None) -> None:
        self._initial_table = table
        self._lock = RLock()
        self._caches: dict[str, LRUCache] = {}
        self._history: History | None = None
        self._initial_media: dict[str, MediaState] = {}
        self.autosave = autosave
        """Only the owner has one."""
        self.revision = next(_revisions)
        """Changes with every action, so that a tab can detect that it is stale."""
        self.changed_by: tuple[str, int] | None = None
        """The tab that acted last, and the revision that it made."""
        self.has_user_data = False
        """Whether the user has uploaded or changed anything."""
        self.loss_message: str | None = None
        """A message about lost earlier work, shown until the next action."""
        self.page_data: dict[str, Any] = {}
        """Page data outside the history, such as an unread upload or a decoded image."""

    @property
    def history(self) -> History:
        if self._history is None:
            initial_history = History((Step(self._load_initial_state()),))
            with self._lock:
                self._history = self._history or initial_history
        return self._history

    @property
    def state(self) -> State:
        return self.history.current.state

    @property
    def table(self) -> Table:
        return self.state.table

    @property
    def config(self) -> PreprocessingConfig:
        return self.state.config

    @property
    def settings(self) -> Settings:
        return self.state.settings

    @property
    def analysis(self) -> Analysis | None:
        return self.state.analysis

    @property
    def example(self) -> Example | None:
        return self.state.example

    @property
    def upload(self) -> Upload | None:
        return self.state.upload

    @property
    def views(self) -> dict[str, Any]:
        return self.state.views

    @property
    def cell_count(self) -> int:
        """The estimated memory in cells, including `page_data` values that have `cell_count`."""
        history_bytes = 0 if self._history is None else self._history.byte_count
        return history_bytes // CELL_BYTES + sum(
            getattr(value, "cell_count", 0) for value in list(self.page_data.values())
        )

    def push_state(self, state: State, dropped: Iterable[str] = ()) -> None:
        """Make `state` current, as one undo step."""
        with self._lock:
            if action := describe_action(self.state, state):
                step = Step(state, action, tuple(dropped), self.history.current.media)
                self._set_history(self.history.with_step(step))

    def get_media(self, default: MediaState) -> MediaState:
        """Return the current state of `default.kind`, else the autosaved one, else `default`."""
        if (media := self.history.current.media.get(default.kind)) is not None:
            return media
        if default.kind not in self._initial_media:
            self._initial_media.setdefault(default.kind, self._restore(default.kind) or default)
        return self._initial_media[default.kind]

    def list_open_states(self) -> list[SavedState]:
        """Return the current table state, and the media states that have been requested."""
        return [self.state, *(self._initial_media | dict(self.history.current.media)).values()]

    def save_open_states(self) -> None:
        """Queue the open states for autosave, as when it has just been enabled."""
        for state in self.list_open_states():
            self._request_autosave(state, by_user=True)

    def open_media(self, media: MediaState) -> None:
        self.push_media(media, f"opening “{media.title}”")

    def push_media(self, media: MediaState, action: str) -> None:
        """Make `media` current, as one undo step that `action` describes."""
        with self._lock:
            current = self.history.current
            step = replace(
                current, action=action, dropped=(), media={**current.media, media.kind: media}
            )
            self._set_history(self.history.with_step(step))

    def move_in_history(self, offset: int) -> None:
        """Undo if `offset` is -1, or redo if it is 1."""
        with self._lock:
            self._set_history(self.history.with_offset(offset))

    def replace_state(self, old_state: State, state: State, dropped: Iterable[str] = ()) -> None:
        """Replace `old_state`, which may no longer be current, without adding an undo step."""
        with self._lock:
            self._history = self.history.with_replaced_state(old_state, state, dropped)
            if self.state is state:
                self._request_autosave(state, by_user=False)

    def get_cache(self, name: str, max_size: int) -> LRUCache:
        """Return cache `name`. A new table clears it, and a large table reduces `max_size`."""
        if name not in self._caches:
            size_limit = MAX_HISTORY_BYTES // max(self.table.frame.size * _RESULT_CELL_BYTES, 1)
            self._caches[name] = LRUCache(min(max_size, max(2, size_limit)))
        return self._caches[name]

    def _set_history(self, history: History) -> None:
        previous_states = self.list_open_states()
        if history.current.state.table.frame is not self.table.frame:
            self._caches = {}
        self._history, self.revision = history, next(_revisions)
        self.has_user_data, self.loss_message = True, None
        for state in self.list_open_states():
            if not any(state is previous for previous in previous_states):
                self._request_autosave(state, by_user=True)
        self._enforce_memory_limit()

    def _enforce_memory_limit(self) -> None:
        """Above `MAX_HISTORY_BYTES`, clear the caches and trim the history."""
        if sum(measure_footprint([self._history, self._caches]).values()) > MAX_HISTORY_BYTES:
            self._history, self._caches = self.history.within_memory_limit(), {}
            memory.release_free_memory()

    def _request_autosave(self, state: SavedState, by_user: bool) -> None:
        """Queue `state` for autosave, unless it is an example that was only opened."""
        if self.autosave is None:
            return
        if isinstance(state, MediaState):
            is_modified = bool(state.settings)
        else:
            earlier_steps = self.history.steps[: self.history.position]
            is_modified = any(
                step.state.id == state.id and step.state is not state for step in earlier_steps
            )
        if state.example is None or is_modified or self.autosave.has_saved(state):
            self.autosave.submit_state(state, by_user)

    def _load_initial_state(self) -> State:
        """Return the owner's latest autosaved state, else the first example."""
        if self._initial_table is not None:
            return State(self._initial_table)
        return self._restore(TABLE_KIND) or State.from_example(next(iter(EXAMPLES.values())))

    def _restore(self, kind: str) -> Any:
        """Return the owner's latest readable autosaved state of `kind`, or None."""
        if self.autosave is None:
            return None
        result, message = self.autosave.restore_latest(kind)
        self.loss_message = message or self.loss_message
        if result is None:
            return None
        self.has_user_data = True
        return result.state


def get_workspace() -> Workspace:
    return sessions.get_session_store().get_or_create(identity.get_token(), _create_workspace)


def _create_workspace() -> Workspace:
    autosave = Autosave(_rerun_owner_tabs).start() if identity.is_owner() else None
    workspace = Workspace(autosave=autosave)
    if (reason := identity.get_loss_reason()) and not (autosave and autosave.list_entries()):
        workspace.loss_message = f"Your earlier work is gone, because {reason}. {SAVE_HINT}"
    return workspace


def _rerun_owner_tabs() -> None:
    open_tabs.rerun_tabs(sessions.OWNER_TOKEN)


def get_view_options() -> dict[str, Any]:
    """Return display state that lasts until the table is replaced, such as axes or a
    pinned result.
    """
    return get_workspace().views


def get_or_compute[Value](key: Hashable, compute: Callable[[], Value]) -> Value:
    """Return `compute()`, cached under `key` in the user's LRU cache, which a new table clears."""
    return get_workspace().get_cache("views", 32).get_or_compute(key, compute)
