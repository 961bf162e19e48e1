"""The worker process that runs tasks offloaded by a busy server."""

import os
import time
from functools import partial

import pytest
from sklearn.datasets import make_blobs

import clusterlab as cl
from clusterlab.runtime import offloading
from clusterlab.ui.server.worker import WorkerProcess


@pytest.fixture
def worker():
    process = WorkerProcess(warm_up=int)
    process.start()
    yield process
    process.stop()


def test_offloaded_result_equals_local_result(worker):
    rows, submitted_tasks = make_blobs(300, centers=3, random_state=1)[0], []

    def submit_task(task):
        submitted_tasks.append(task)
        return worker.submit_task(task, False).result()[0]

    with offloading.use_executor(offloading.Executor(lambda: True, submit_task)):
        offloaded = cl.analyze(rows)
        verdict = offloaded.verdict
    local = cl.analyze(rows)
    assert len(submitted_tasks) >= 3
    assert (offloaded.settings, verdict) == (local.settings, local.verdict)
    assert offloaded.clusters.equals(local.clusters)


def test_urgent_tasks_run_first_and_canceled_tasks_are_skipped(worker):
    worker.submit_task(partial(time.sleep, 0.2), False)
    canceled = worker.submit_task(os.abort, True)
    deferred, urgent = (
        worker.submit_task(time.perf_counter_ns, is_deferrable) for is_deferrable in (True, False)
    )
    assert canceled.cancel()
    assert urgent.result() < deferred.result()


def test_failed_task_returns_none(worker):
    assert worker.submit_task(partial(int, "x"), False).result() is None
    assert worker.submit_task(partial(int, "7"), False).result() == (7,) and worker.is_ready


def test_crashed_process_is_restarted(worker):
    first_pid = worker.submit_task(os.getpid, False).result()
    assert worker.submit_task(partial(os._exit, 1), False).result() is None
    assert worker.submit_task(os.getpid, False).result() not in (None, first_pid)
    assert worker.is_ready


def test_crash_during_warm_up_waits_for_next_start(caplog):
    worker = WorkerProcess(warm_up=partial(os._exit, 1))
    for start_count in (1, 2):
        worker.start()
        assert worker.submit_task(int, False).result() is None and not worker.is_ready
        assert len(caplog.records) == start_count
