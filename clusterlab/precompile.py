"""Compile the kernels ahead of time, by running small jobs that call them.

The package build runs `python -m clusterlab.precompile`, which fills the prebuilt kernel cache.
"""

import shutil
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from operator import call
from typing import Any

import numpy as np

from clusterlab.analysis import analyze
from clusterlab.examples import EXAMPLES
from clusterlab.geometry.metrics import make_space
from clusterlab.geometry.tsne import compute_tsne_layout
from clusterlab.methods import METHODS
from clusterlab.methods.hierarchy import compute_leaf_spans
from clusterlab.runtime import prebuilt
from clusterlab.runtime.threads import THREAD_COUNT

_MAX_PROCESSES = 4


def _cluster_random_data(
    method: str, shape: tuple[int, int] = (240, 4), missing_count: int = 0, **keywords: Any
) -> None:
    rng = np.random.default_rng(0)
    rows = rng.normal(size=shape) + 4 * rng.integers(2, size=(shape[0], 1))
    rows[:missing_count, 0] = np.nan
    k = 2 if method in METHODS and METHODS[method].takes_k else None
    analysis = analyze(rows, method, k, **keywords)
    if method == "auto":
        analysis.verdict, analysis.silhouettes  # noqa: B018


def _analyze_example(key: str, **overrides: Any) -> None:
    analyze(EXAMPLES[key].load(), **EXAMPLES[key].settings | overrides).silhouettes  # noqa: B018


def _run_tsne() -> None:
    compute_tsne_layout(make_space(np.random.default_rng(0).normal(size=(30, 3))))


COMMON_JOBS: tuple[Callable[[], None], ...] = (
    *(partial(_cluster_random_data, name) for name in ("auto", *METHODS)),
    partial(_cluster_random_data, "agglomerative", linkage="average"),
)
"""In order of priority."""
_UNCOMMON_JOBS = (
    *(
        partial(_cluster_random_data, "agglomerative", linkage=name)
        for name in ("centroid", "genie")
    ),
    partial(_cluster_random_data, "agglomerative", (2000, 2), linkage="ward"),
    partial(_cluster_random_data, "kmeans", missing_count=9),
    partial(compute_leaf_spans, np.array([[0.0, 1.0, 1.0, 2.0]])),
    _run_tsne,
    *(partial(_analyze_example, key) for key in EXAMPLES),
    partial(_analyze_example, "museums", method="kmedoids", metric="dtw"),
)


def precompile_kernels() -> None:
    """Rebuild the prebuilt kernels, unless they are up to date."""
    if prebuilt.is_usable():
        return
    shutil.rmtree(prebuilt.KERNEL_DIRECTORY, ignore_errors=True)
    process_count = min(THREAD_COUNT, _MAX_PROCESSES)
    with ProcessPoolExecutor(process_count, get_context("spawn"), prebuilt.start_recording) as pool:
        # Automatic selection calls most methods, so run it last to reuse their kernels.
        list(pool.map(call, (*COMMON_JOBS[1:], *_UNCOMMON_JOBS, COMMON_JOBS[0])))
    prebuilt.finish_recording()


if __name__ == "__main__":
    precompile_kernels()
