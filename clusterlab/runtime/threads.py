"""A process-wide thread pool for tasks that release the GIL.

The calling thread also runs tasks, so nested calls cannot deadlock and one session's large job
cannot block another's. Chunks depend on the input size, never on the thread count, so
floating-point sums have the same order on every machine.
"""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

import numpy as np

from clusterlab.runtime import offloading, progress

THREAD_COUNT = int(os.environ.get("CLUSTERLAB_THREADS", 0)) or min(os.process_cpu_count() or 1, 16)
_pool = ThreadPoolExecutor(max(THREAD_COUNT - 1, 1), thread_name_prefix="clusterlab")


def map_parallel[Item, Result](
    task: Callable[[Item], Result], items: Sequence[Item]
) -> list[Result]:
    """Return `[task(item) for item in items]`, computed in parallel with progress reports."""
    if len(items) == 1:
        progress.report_progress()
        return [task(items[0])]
    pending_indices = iter(range(len(items)))
    results: dict[int, Result] = {}

    def run_pending_tasks() -> None:
        for index in pending_indices:
            with progress.track_stage("Working"):
                results[index] = task(items[index])
            progress.report_progress(len(results) / len(items))

    thread_count = (THREAD_COUNT + 1) // 2 if offloading.is_executor_busy() else THREAD_COUNT
    futures = [_pool.submit(run_pending_tasks) for _ in range(min(thread_count, len(items)) - 1)]
    try:
        run_pending_tasks()
    finally:
        list(pending_indices)  # After an exception, drain `pending_indices` so no new task starts.
        started_futures = [future for future in futures if not future.cancel()]
        wait(started_futures)
    for future in started_futures:
        future.result()
    return [results[index] for index in range(len(items))]


def map_row_chunks[Result](
    task: Callable[[slice], Result], row_count: int, chunk_size: int
) -> list[Result]:
    """Run `task` in parallel on consecutive slices of `chunk_size` out of `row_count` rows."""
    return map_parallel(
        task,
        [
            slice(start, min(start + chunk_size, row_count))
            for start in range(0, row_count, chunk_size)
        ],
    )


def build_matrix_in_chunks(
    task: Callable[[slice], np.ndarray], row_count: int, column_count: int
) -> np.ndarray:
    """Build a contiguous matrix whose rows `task` returns for one slice at a time.

    Chunk-sized temporaries stay in the CPU cache; full-size ones would need new allocations.
    """
    matrix = np.empty((row_count, column_count))

    def fill_chunk(chunk: slice) -> None:
        matrix[chunk] = task(chunk)

    with progress.track_stage("Working"):
        map_row_chunks(fill_chunk, row_count, max(32, 2**18 // max(column_count, 1)))
    return matrix


def sum_row_chunks(
    task: Callable[[slice], tuple[Any, ...]], row_count: int, chunk_size: int
) -> list[Any]:
    """Run `task` as in `map_row_chunks` and sum each element of its result over the chunks."""
    if 0 < row_count <= chunk_size:  # Skip the pool's overhead for a single chunk.
        progress.report_progress()
        return list(task(slice(0, row_count)))
    return [
        sum(values) for values in zip(*map_row_chunks(task, row_count, chunk_size), strict=True)
    ]
