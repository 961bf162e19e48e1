"""A small cache whose lifetime is that of the immutable object that owns it."""

from collections.abc import Callable, Hashable
from threading import Lock
from typing import Any

import cachetools


class LRUCache:
    """Thread-safe cache of the `max_size` most recently used values. Failures are not cached."""

    def __init__(self, max_size: int) -> None:
        self._values: cachetools.LRUCache[Hashable, Any] = cachetools.LRUCache(max_size)
        self._lock = Lock()

    def __contains__(self, key: Hashable) -> bool:
        return key in self._values

    def __reduce__(self) -> tuple[type[LRUCache], tuple[int]]:
        return LRUCache, (int(self._values.maxsize),)

    def get_or_compute[Value](self, key: Hashable, compute: Callable[[], Value]) -> Value:
        with self._lock:
            if key in self._values:
                return self._values[key]
        value = compute()
        with self._lock:
            # The first value stored wins, because other caches are keyed on its identity.
            return self._values.setdefault(key, value)
