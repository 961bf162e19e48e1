"""Store each user's workspace in memory, with a time limit, keyed by a token from `identity`."""

import os
import secrets
import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from typing import Any, Protocol

from clusterlab.runtime.limits import MAX_CELLS

SESSION_TTL_SECONDS = 60 * float(os.environ.get("CLUSTERLAB_KEEP_MINUTES", 120))
"""The lifetime of a workspace after its user's last action."""
MAX_SESSIONS = 200
MAX_TOTAL_CELLS = MAX_CELLS
"""Above this total cell count, the least recently used workspaces are evicted early."""
OWNER_TOKEN = secrets.token_urlsafe(32)
"""The token of the owner's workspace, which never expires. It is never sent to a browser."""
_MAX_EVICTION_REASONS = 10 * MAX_SESSIONS


class Sized(Protocol):
    @property
    def cell_count(self) -> int: ...


class SessionStore:
    """Workspaces by token, ordered from least to most recently used."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._entries: OrderedDict[str, tuple[float, Any]] = OrderedDict()
        self._lock = threading.Lock()
        self.eviction_reasons: OrderedDict[str, str] = OrderedDict()
        """The reason for each token's eviction, as a clause that can follow "because"."""

    def __contains__(self, token: object) -> bool:
        return token in self._entries

    def __len__(self) -> int:
        return len(self._entries)

    def get_or_create[Value: Sized](self, token: str, factory: Callable[[], Value]) -> Value:
        with self._lock:
            workspace = self._entries.pop(token)[1] if token in self._entries else factory()
            self._entries[token] = self._clock(), workspace
        return workspace

    def evict_sessions(self) -> int:
        """Evict expired workspaces and those over the limits. Return the number evicted."""
        with self._lock:
            initial_count, cutoff = len(self._entries), self._clock() - SESSION_TTL_SECONDS
            entries = [item for item in self._entries.items() if item[0] != OWNER_TOKEN]
            remaining_count, cell_count = (
                len(entries),
                sum(workspace.cell_count for _, (_, workspace) in entries),
            )
            for token, (last_used, workspace) in entries:
                is_over_limit = remaining_count > MAX_SESSIONS or (
                    remaining_count > 1 and cell_count > MAX_TOTAL_CELLS
                )
                if last_used <= cutoff or is_over_limit:
                    remaining_count, cell_count = (
                        remaining_count - 1,
                        cell_count - workspace.cell_count,
                    )
                    self._evict_session(token, expired=last_used <= cutoff)
            return initial_count - len(self._entries)

    def _evict_session(self, token: str, expired: bool) -> None:
        del self._entries[token]
        expiry_reason = f"it was not used for {SESSION_TTL_SECONDS / 60:g} minutes"
        self.eviction_reasons[token] = (
            expiry_reason if expired else "the server needed the room for other visitors"
        )
        if len(self.eviction_reasons) > _MAX_EVICTION_REASONS:
            self.eviction_reasons.popitem(last=False)


_STORE = SessionStore()


def get_session_store() -> SessionStore:
    return _STORE
