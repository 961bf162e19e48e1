"""Imports and caches that several threads use for the first time simultaneously."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import numpy as np
import pytest

import clusterlab as cl
from clusterlab.runtime.cache import LRUCache
from clusterlab.ui.server import housekeeping, sessions

THREAD_COUNT = 4
TIMEOUT_SECONDS = 120

# A second thread requests the submodule while `__init__` runs, and `__init__` then requests it too.
PACKAGE_SOURCE = """
import time
from concurrent.futures import ThreadPoolExecutor

future = ThreadPoolExecutor().submit(__import__, "racing.submodule")
while not future.running() and not future.done():
    time.sleep(0.01)
time.sleep(0.3)
from racing.submodule import VALUE
"""


def run_concurrently(function):
    barrier = Barrier(THREAD_COUNT, timeout=TIMEOUT_SECONDS)

    def call_after_barrier(_):
        barrier.wait()
        return function()

    with ThreadPoolExecutor(THREAD_COUNT) as pool:
        return list(pool.map(call_after_barrier, range(THREAD_COUNT)))


def run_import_race(directory, setup_code):
    (directory / "racing").mkdir()
    (directory / "racing" / "__init__.py").write_text(PACKAGE_SOURCE)
    (directory / "racing" / "submodule.py").write_text("VALUE = 7")
    code = f"import sys; sys.path.append(sys.argv[1]); {setup_code}; import racing; "
    code += "print(racing.VALUE, racing.future.result().submodule.VALUE)"
    command = [sys.executable, "-c", code, directory]
    return subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT_SECONDS)


def test_the_app_imports_a_package_and_its_submodule_concurrently(tmp_path):
    result = run_import_race(tmp_path, "import clusterlab.ui")
    assert (result.stdout, result.stderr) == ("7 7\n", "")


@pytest.mark.skipif(sys.version_info >= (3, 15), reason="Python 3.15 orders its import locks.")
def test_python_deadlocks_without_the_lock_order(tmp_path):
    assert "_DeadlockError" in run_import_race(tmp_path, "pass").stderr


def test_racing_threads_get_the_same_object_from_a_memo():
    memo, barrier = LRUCache(2), Barrier(THREAD_COUNT, timeout=TIMEOUT_SECONDS)
    values = run_concurrently(lambda: memo.get_or_compute("key", lambda: [barrier.wait()]))
    assert all(value is memo.get_or_compute("key", list) for value in values)


def test_racing_threads_start_one_eviction_loop(monkeypatch):
    loops, store = [], sessions.SessionStore()
    monkeypatch.setattr(housekeeping, "_eviction_loop_lock", threading.Lock())
    monkeypatch.setattr(housekeeping, "_run_eviction_loop", loops.append)
    run_concurrently(lambda: housekeeping.prepare_for_new_tab(store))
    for thread in threading.enumerate():
        if thread.name == "eviction":
            thread.join(0.1)
    assert loops == [store]


def test_racing_threads_get_equal_values_from_cached_properties():
    points = np.random.default_rng(0).normal(size=(120, 3)) + 6 * (np.arange(120) % 3)[:, None]

    def summarize(analysis):
        return analysis.verdict, analysis.silhouettes.tolist(), analysis.sizes.tolist()

    shared = cl.analyze(points, "kmeans", 3)
    expected = summarize(cl.analyze(points, "kmeans", 3))
    assert run_concurrently(lambda: summarize(shared)) == [expected] * THREAD_COUNT
