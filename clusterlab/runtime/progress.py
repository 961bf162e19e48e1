"""Progress reporting for long tasks. A listener cancels the task by raising an exception.

A task opens `track_stage` and calls `report_progress` periodically. Nested stages still call the
listener, but only the outermost sets the text and fraction, so progress never decreases.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

Listener = Callable[[str, float], None]
"""Callback that receives the stage text and the completed fraction."""


@dataclass
class _ProgressState:
    listener: Listener
    text: str = "Working"
    fraction: float = 0.0
    depth: int = 0


_progress: ContextVar[_ProgressState | None] = ContextVar("progress", default=None)


@contextmanager
def use_listener(listener: Listener) -> Iterator[None]:
    """Send this thread's progress to `listener`."""
    token = _progress.set(_ProgressState(listener))
    try:
        yield
    finally:
        _progress.reset(token)


@contextmanager
def track_stage(text: str) -> Iterator[None]:
    """Run the block as a progress stage with the user-facing label `text`."""
    state = _progress.get()
    if state is None:
        yield
        return
    if state.depth == 0:
        state.text, state.fraction = text, 0.0
    state.depth += 1
    try:
        report_progress()
        yield
    finally:
        state.depth -= 1


def get_progress() -> tuple[str, float]:
    """Return this thread's stage text and completed fraction."""
    state = _progress.get()
    return ("Working", 0.0) if state is None else (state.text, state.fraction)


def report_progress(fraction: float | None = None) -> None:
    """Report the completed `fraction` of the current stage; None only sends a heartbeat."""
    state = _progress.get()
    if state is None:
        return
    if fraction is not None and state.depth <= 1:
        state.fraction = min(fraction, 1.0)
    state.listener(state.text, state.fraction)
