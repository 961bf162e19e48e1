"""Offload pure functions to a worker process while the server is busy."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

_MAX_OFFLOAD_VALUES = 1_000_000
"""Above this size, serialization costs as much as offloading saves."""


class Executor(NamedTuple):
    is_busy: Callable[[], bool]
    run: Callable[[Callable[[], Any]], Any]


_executor: ContextVar[Executor | None] = ContextVar("executor", default=None)


@contextmanager
def use_executor(executor: Executor) -> Iterator[None]:
    """Send this thread's `offload_task` calls to `executor` whenever it is busy."""
    token = _executor.set(executor)
    try:
        yield
    finally:
        _executor.reset(token)


def is_executor_busy() -> bool:
    return (executor := _executor.get()) is not None and executor.is_busy()


def offload_task[Result](task: Callable[[], Result], value_count: int) -> Result:
    """Return `task()`, possibly from another process. `task` must be picklable.

    `value_count` is the approximate size of its arguments.
    """
    executor = _executor.get()
    return (
        executor.run(task)
        if executor and value_count <= _MAX_OFFLOAD_VALUES and executor.is_busy()
        else task()
    )
