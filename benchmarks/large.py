"""Whole jobs through the package on simulated inputs: seconds, and the process's peak memory.

    python benchmarks/large.py [WORD]

Each job runs in a process of its own, after a warm-up on a small input.
"""

import io
import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from typing import Any

import numpy as np
import pandas as pd
from inputs import make_overlapping_blobs, make_texts
from PIL import Image

import clusterlab as cl
from clusterlab.methods import METHODS
from clusterlab.runtime.paths import DATASETS


def make_table(row_count: int, column_count: int = 10) -> np.ndarray:
    return make_overlapping_blobs(row_count, column_count, seed=3)[0]


def make_photo(pixel_count: int) -> bytes:
    side, file = int((pixel_count / 12) ** 0.5), io.BytesIO()
    Image.open(DATASETS / "photo_coffee.jpg").resize((4 * side, 3 * side)).save(file, "JPEG")
    return file.getvalue()


def make_network(edge_count: int) -> pd.DataFrame:
    """Return a graph of mean degree 10 with five communities and 80% intra-community edges."""
    rng = np.random.default_rng(0)
    source, target = rng.integers(edge_count // 5, size=(2, edge_count))
    target = np.where(rng.random(edge_count) < 0.75, target - target % 5 + source % 5, target)
    return pd.DataFrame({"source": source, "target": target})


def compute_verdict_level(data: Any) -> str:
    return cl.analyze(data).verdict.level


JOBS: dict[str, tuple[Callable[[int], Any], int, Callable[[Any], Any]]] = {
    "auto, 1,000 rows": (make_table, 1000, cl.analyze),
    "auto, 1,000 rows of 30 columns": (partial(make_table, column_count=30), 1000, cl.analyze),
    "auto, 10,000 rows": (make_table, 10_000, cl.analyze),
    "auto, 1,000 rows of 500 columns": (partial(make_table, column_count=500), 1000, cl.analyze),
    "auto, a million rows": (make_table, 10**6, cl.analyze),
    "auto with verdict, 2,000 rows of 20,000 columns": (
        partial(make_table, column_count=20_000),
        2000,
        compute_verdict_level,
    ),
    "auto with verdict, 50,000 texts": (
        partial(make_texts, word_count=30, seed=0),
        50_000,
        compute_verdict_level,
    ),
    **{
        f"{name}, a million rows": (
            make_table,
            10**6,
            partial(cl.analyze, method=name, k=8 if method.takes_k else None),
        )
        for name, method in METHODS.items()
    },
    "average linkage under Gower's distance, a million rows": (
        make_table,
        10**6,
        partial(cl.analyze, method="agglomerative", k=8, metric="gower"),
    ),
    "16 colours, 12 megapixels": (make_photo, 12 * 10**6, partial(cl.quantize_image, colors=16)),
    "network of 100,000 links, k suggested": (make_network, 100_000, cl.analyze_network),
}


def measure_job(name: str) -> tuple[float, float]:
    make_input, size, job = JOBS[name]
    job(make_input(min(size // 2, 2000)))
    data = make_input(size)
    start = time.perf_counter()
    job(data)
    seconds, peak = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return seconds, peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


if __name__ == "__main__":
    for job_name in (name for name in JOBS if "".join(sys.argv[1:]) in name):
        with ProcessPoolExecutor(1, get_context("forkserver")) as process:
            elapsed, megabytes = process.submit(measure_job, job_name).result()
        print(f"| {job_name} | {elapsed:.1f} | {megabytes:,.0f} |", flush=True)
