import gc
import weakref
from dataclasses import dataclass

import pytest

from clusterlab.ui.server import housekeeping, sessions


@dataclass
class FakeWorkspace:
    cell_count: int = 1


def test_active_workspace_is_kept_and_expired_one_is_freed():
    now = [0.0]
    store = sessions.SessionStore(lambda: now[0])
    idle_ref, active_workspace = (
        weakref.ref(store.get_or_create("idle", FakeWorkspace)),
        store.get_or_create("busy", FakeWorkspace),
    )
    now[0] = sessions.SESSION_TTL_SECONDS - 1
    assert store.get_or_create("busy", FakeWorkspace) is active_workspace
    now[0] += 2
    assert store.evict_sessions() == 1
    gc.collect()
    assert idle_ref() is None
    assert "busy" in store and "idle" not in store


def test_eviction_loop_logs_failure_and_continues(monkeypatch, caplog):
    class FailingStore(sessions.SessionStore):
        def evict_sessions(self):
            raise errors.pop()

    errors = [SystemExit(), OSError("no memory")]
    monkeypatch.setattr(housekeeping, "_EVICTION_INTERVAL_SECONDS", 0)
    with pytest.raises(SystemExit):
        housekeeping._run_eviction_loop(FailingStore())
    assert "no memory" in caplog.text


def test_least_recently_used_workspace_is_evicted_over_cell_limit():
    store = sessions.SessionStore()
    for token in "abca":
        store.get_or_create(token, lambda: FakeWorkspace(sessions.MAX_TOTAL_CELLS // 2))
    store.evict_sessions()
    assert [token in store for token in "abc"] == [True, False, True]


def test_session_count_is_bounded():
    store = sessions.SessionStore()
    for token in range(sessions.MAX_SESSIONS + 5):
        store.get_or_create(str(token), FakeWorkspace)
    assert store.evict_sessions() == 5
