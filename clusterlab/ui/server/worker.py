"""A second process for offloaded work, since one process keeps only one core busy.

It reads pickled work from its input and writes the pickled result, keeps nothing, and ends when its
input closes. (`multiprocessing` would run the app's script again in the new process.)
"""

import pickle
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from itertools import count
from queue import PriorityQueue
from threading import Lock
from typing import Any

from clusterlab.runtime.background import log_exceptions
from clusterlab.runtime.pipes import ChildProcess, connect_to_parent
from clusterlab.ui.server.warm_up import warm_up_all_methods

Reply = tuple[Any] | None
"""The result in a tuple, or None if the caller must run the task itself."""


class WorkerProcess:
    """Runs one task at a time, in submission order, with deferrable tasks last."""

    def __init__(self, warm_up: Callable[[], Any]) -> None:
        self._warm_up = warm_up
        self._executor = ThreadPoolExecutor(1, thread_name_prefix="clusterlab-worker")
        self._process: ChildProcess | None = None
        self._warm_up_future: Future[Any] | None = None
        self._jobs: PriorityQueue[tuple[bool, int, bytes, Future[Reply]]] = PriorityQueue()
        self._sequence_numbers, self._lock = count(), Lock()

    @property
    def is_ready(self) -> bool:
        future = self._warm_up_future
        return future is not None and future.done() and self._process is not None

    def start(self) -> None:
        with self._lock:
            if self._warm_up_future is None or (
                self._warm_up_future.done() and self._process is None
            ):
                self._warm_up_future = self._executor.submit(self._spawn_process)

    def stop(self) -> None:
        with self._lock:
            self._warm_up_future = None
            self._executor.submit(self._kill_process)

    def submit_task(self, task: Callable[[], Any], is_deferrable: bool) -> Future[Reply]:
        future: Future[Reply] = Future()
        self._jobs.put((is_deferrable, next(self._sequence_numbers), pickle.dumps(task), future))
        self._executor.submit(self._run_next_task)
        return future

    def _run_next_task(self) -> None:
        *_, task, future = self._jobs.get()
        if future.set_running_or_notify_cancel():
            was_running = self._process is not None
            result = self._execute_task(task)
            if was_running and self._process is None:
                self._restart_process()
            future.set_result(result)

    def _restart_process(self) -> None:
        """Restart after a crash.

        A crash during warm-up waits for `start`, to avoid a restart loop.
        """
        with self._lock:
            if self._warm_up_future is not None:
                self._warm_up_future = self._executor.submit(self._spawn_process)

    @log_exceptions("Starting the worker process")
    def _spawn_process(self) -> None:
        command = sys.executable, "-P", "-m", __name__
        self._process = ChildProcess(command, subprocess.DEVNULL, {"CLUSTERLAB_THREADS": "1"})
        self._execute_task(pickle.dumps(self._warm_up))

    def _execute_task(self, task: bytes) -> Reply:
        if (process := self._process) is None:
            return None
        with log_exceptions("The worker process"):
            process.send_message(task)
            return process.receive_message()
        self._kill_process()
        return None

    def _kill_process(self) -> None:
        process, self._process = self._process, None
        if process is not None:
            process.close()


def _serve_tasks() -> None:
    channel = connect_to_parent()
    with suppress(EOFError):
        while True:
            channel.send_message(_run_task(channel.receive_message()))


def _run_task(task: bytes) -> Reply:
    with suppress(Exception):  # The server reruns the task and raises the error itself.
        return (pickle.loads(task)(),)
    return None


WORKER = WorkerProcess(warm_up_all_methods)

if __name__ == "__main__":
    _serve_tasks()
