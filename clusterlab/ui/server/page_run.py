"""Manage one page run: its progress bar, scheduling and cancellation."""

from collections.abc import Callable, Iterator
from concurrent.futures import wait
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from time import monotonic, sleep
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from clusterlab.runtime import offloading, progress
from clusterlab.ui.server.scheduler import Run, is_busy, schedule_run
from clusterlab.ui.server.worker import WORKER, Reply
from clusterlab.ui.widgets.text import escape_markdown

PROGRESS_DELAY_SECONDS = 0.4
"""The delay before the progress bar appears, which avoids flicker on short runs."""
_POLL_INTERVAL_SECONDS = 0.02
_REDRAW_INTERVAL_SECONDS = 0.3
_WORKER_POLL_SECONDS = 0.15
_current_run: ContextVar[Run] = ContextVar("run")


@contextmanager
def manage_run(container: DeltaGenerator) -> Iterator[None]:
    """Schedule the block and show its progress in `container`. The shell wraps every page in it."""
    placeholder = container.empty()
    start_time = last_poll_time = last_draw_time = monotonic()
    last_progress: tuple[str, float] | None = None

    def show_progress(text: str, fraction: float) -> None:
        nonlocal last_draw_time, last_progress
        now = monotonic()
        if (
            now - start_time >= PROGRESS_DELAY_SECONDS
            and now - last_draw_time >= _REDRAW_INTERVAL_SECONDS
            and last_progress != (text, fraction)
        ):
            last_draw_time, last_progress = now, (text, fraction)
            placeholder.progress(max(fraction, 0.0), f"{escape_markdown(text)}…")
        else:
            _check_for_rerun()

    def handle_progress(text: str, fraction: float) -> None:
        nonlocal last_poll_time
        if monotonic() - last_poll_time >= _POLL_INTERVAL_SECONDS:
            show_progress(text, fraction)
            run.wait_for_turn(partial(show_progress, text, fraction))
            last_poll_time = monotonic()

    def run_offloaded(task: Callable[[], Any]) -> Any:
        reply = _run_in_worker(task, run, partial(show_progress, *progress.get_progress()))
        return task() if reply is None else reply[0]

    server = offloading.Executor(_should_use_worker, run_offloaded)
    try:
        with (
            schedule_run() as run,
            progress.use_listener(handle_progress),
            offloading.use_executor(server),
        ):
            _current_run.set(run)
            yield
    finally:
        if last_progress:
            placeholder.empty()


def _should_use_worker() -> bool:
    return WORKER.is_ready and is_busy()


def _run_in_worker(task: Callable[[], Any], run: Run, on_poll: Callable[[], None]) -> Reply:
    """Run `task` in the worker.

    Cancel it, if unstarted, when this process idles or `on_poll` raises.
    """
    future = WORKER.submit_task(task, run.is_deferrable)
    try:
        with run.suspend():
            while not wait([future], _WORKER_POLL_SECONDS).done:
                on_poll()
                if run.can_resume() and future.cancel():
                    return None
        return future.result()
    finally:
        future.cancel()


def defer_run(seconds: float) -> None:
    """Sleep for `seconds`, then continue this run at the lowest priority."""
    run = _current_run.get()
    run.is_deferrable = True
    for _ in range(round(seconds / _POLL_INTERVAL_SECONDS)):
        sleep(_POLL_INTERVAL_SECONDS)
        _check_for_rerun()
    run.active_seconds, run.last_heartbeat = 0.0, monotonic()
    if not _should_use_worker():
        run.wait_for_turn(_check_for_rerun)


def _check_for_rerun() -> None:
    """Access the session state, which lets Streamlit stop a superseded run."""
    st.session_state.get("working")
