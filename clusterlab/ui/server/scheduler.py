"""Priority scheduling of concurrent page runs.

Under the GIL, concurrent runs all finish late. They run one at a time instead, by priority:
short reruns, then searches, then large tables, then deferrable work.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from math import inf
from threading import Event
from time import monotonic

from clusterlab.runtime import progress

_SHORT_RUN_SECONDS, _LONG_RUN_SECONDS = 0.3, 2.0
"""The maximum run times of a short rerun and of a search."""
_TIME_SLICE_SECONDS = 5.0
"""After this much run time, a long run moves to the end of its queue."""
_BACKGROUND_RUN_SECONDS = 1e6
"""Exceeds the run time of any verdict, so background work ranks ahead of verdicts."""
_HEARTBEAT_TIMEOUT_SECONDS = 0.5
"""A run without a heartbeat for this long is in a library call, and blocks no other run."""


@dataclass(eq=False)
class Run:
    """One page run, with its accumulated `active_seconds` and its `last_heartbeat` time."""

    is_deferrable: bool = False
    active_seconds: float = 0.0
    queue_time: float = field(default_factory=monotonic)
    last_heartbeat: float = field(default_factory=monotonic)
    wake_event: Event = field(default_factory=Event)

    @property
    def priority(self) -> tuple[int, float]:
        if (
            self.is_deferrable
        ):  # The user may cancel at any time, so prefer the run that has progressed most.
            return 3, -self.active_seconds
        return (self.active_seconds > _SHORT_RUN_SECONDS) + (
            self.active_seconds > _LONG_RUN_SECONDS
        ), self.queue_time

    def wait_for_turn(self, on_poll: Callable[[], None]) -> None:
        """Block until no other run has a higher priority. `on_poll` may raise to cancel."""
        now, slice_count = monotonic(), self.active_seconds // _TIME_SLICE_SECONDS
        self.active_seconds, self.last_heartbeat = (
            self.active_seconds + now - self.last_heartbeat,
            now,
        )
        if self.active_seconds // _TIME_SLICE_SECONDS > slice_count:
            self.queue_time = now
        while _wake_next_run() not in (self, None):
            self.wake_event.wait(_HEARTBEAT_TIMEOUT_SECONDS / 2)
            self.wake_event.clear()
            on_poll()
            self.last_heartbeat = monotonic()

    def can_resume(self) -> bool:
        """Return whether this run may reclaim its offloaded task, as no local run is as urgent."""
        if self.is_deferrable:
            return _wake_next_run() is None and all(run.is_deferrable for run in _runs.copy())
        return (next_run := _wake_next_run()) is None or next_run.priority[0] > 1

    @contextmanager
    def suspend(self) -> Iterator[None]:
        """Leave the queue during the block, so that no other run waits for this one."""
        self.last_heartbeat = -inf
        _wake_next_run()
        try:
            yield
        finally:
            self.last_heartbeat = self.queue_time = monotonic()
            self.active_seconds = 0.0


_runs: set[Run] = set()


def _wake_next_run() -> Run | None:
    cutoff = monotonic() - _HEARTBEAT_TIMEOUT_SECONDS
    active_runs = [run for run in _runs.copy() if run.last_heartbeat > cutoff]
    next_run = min(active_runs, key=lambda run: run.priority, default=None)
    if next_run is not None:
        next_run.wake_event.set()
    return next_run


def is_busy() -> bool:
    return len(_runs) > 2


@contextmanager
def schedule_run() -> Iterator[Run]:
    _runs.add(run := Run())
    try:
        yield run
    finally:
        _runs.discard(run)
        _wake_next_run()


@contextmanager
def run_in_background() -> Iterator[None]:
    """At each progress report of the block, yield to every run except a verdict's."""
    with schedule_run() as run, progress.use_listener(lambda *_: run.wait_for_turn(lambda: None)):
        run.is_deferrable, run.active_seconds = True, _BACKGROUND_RUN_SECONDS
        yield
