import threading
from functools import cached_property

import pytest

from clusterlab.ui.server import scheduler


def raise_interrupt():
    raise InterruptedError


def test_priority_order_is_rerun_then_search_then_verdict(monkeypatch):
    monkeypatch.setattr(scheduler, "_HEARTBEAT_TIMEOUT_SECONDS", 0.05)
    monkeypatch.setattr(scheduler, "monotonic", lambda: 0.0)
    with scheduler.schedule_run() as verdict, scheduler.schedule_run() as search:
        (
            verdict.is_deferrable,
            verdict.last_heartbeat,
            search.active_seconds,
            search.last_heartbeat,
        ) = True, 0.0, 1.0, 0.0
        search.wait_for_turn(raise_interrupt)
        with pytest.raises(InterruptedError):
            verdict.wait_for_turn(raise_interrupt)
        with scheduler.schedule_run() as redraw:
            with pytest.raises(InterruptedError):
                search.wait_for_turn(raise_interrupt)
            redraw.last_heartbeat = -1.0  # Without a recent heartbeat, it blocks no other run.
            search.wait_for_turn(raise_interrupt)


def test_offloaded_search_resumes_ahead_of_long_run(monkeypatch):
    monkeypatch.setattr(scheduler, "monotonic", lambda: 0.0)
    with (
        scheduler.schedule_run() as local_run,
        scheduler.schedule_run() as search,
        search.suspend(),
    ):
        local_run.last_heartbeat, local_run.active_seconds = 0.0, 1.0
        assert not search.can_resume()
        local_run.active_seconds = 9.0
        assert search.can_resume()
        search.is_deferrable = True
        assert not search.can_resume()


def test_cached_property_does_not_lock_across_instances():
    barrier = threading.Barrier(2, timeout=30)

    class Table:
        @cached_property
        def value(self):
            return barrier.wait()

    main_table, thread_table = Table(), Table()
    thread = threading.Thread(target=lambda: thread_table.value)
    thread.start()
    main_value = main_table.value
    thread.join()
    assert {main_value, thread_table.value} == {0, 1}
    assert main_table.value == main_value
