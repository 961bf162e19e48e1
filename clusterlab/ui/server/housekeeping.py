"""Fit the server's resources to its users: evict expired work, and start or stop the worker."""

import threading
import time

from clusterlab.runtime import memory
from clusterlab.runtime.background import log_exceptions
from clusterlab.runtime.threads import THREAD_COUNT
from clusterlab.ui.server import open_tabs
from clusterlab.ui.server.sessions import SessionStore
from clusterlab.ui.server.worker import WORKER

_EVICTION_INTERVAL_SECONDS = 15
_WORKER_SESSION_THRESHOLD = 4
"""The session count at which the worker process starts."""
_eviction_loop_lock = threading.Lock()
"""Acquired by the first caller and never released, so that only one loop starts."""


def prepare_for_new_tab(store: SessionStore) -> None:
    """Make room in `store`, and start the eviction loop and the worker once they are needed."""
    store.evict_sessions()
    if _eviction_loop_lock.acquire(blocking=False):
        threading.Thread(
            target=_run_eviction_loop, args=(store,), name="eviction", daemon=True
        ).start()
    if THREAD_COUNT > 1 and len(store) + 1 >= _WORKER_SESSION_THRESHOLD:
        WORKER.start()


def _run_eviction_loop(store: SessionStore) -> None:
    while True:
        time.sleep(_EVICTION_INTERVAL_SECONDS)
        with log_exceptions("Freeing expired work"):
            if store.evict_sessions() + open_tabs.close_tabs(store.eviction_reasons):
                memory.release_free_memory()
                if len(store) < _WORKER_SESSION_THRESHOLD:
                    WORKER.stop()
