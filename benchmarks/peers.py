"""Time clusterlab beside the fastest peers, and check that the results are equally good.

    python benchmarks/peers.py [--only WORD ...] [--scale 0.05] [--seed 1] [--cpu]

Each side of each job runs in a process of its own, after a warm-up on a small input. The time is
the best of up to three runs; memory is how far the process's peak rose during them.
"""

import argparse
import os
import resource
import sys
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any, NamedTuple

import psutil
from jobs import JOBS, Job


class Measurement(NamedTuple):
    seconds: float
    megabytes: float
    result: Any


def measure_library(job_index: int, library: str, options: argparse.Namespace) -> Measurement:
    warnings.simplefilter("ignore")
    job, clock = JOBS[job_index], time.process_time if options.cpu else time.perf_counter
    implementation = job.implementation if library == "clusterlab" else job.peers[library][0]
    rows = job.make_data(options.scale, options.seed)
    implementation(rows[:2000].copy() if len(rows) > 4000 else rows[:200].copy())
    baseline_rss, times = psutil.Process().memory_info().rss, []
    while len(times) < 3 and sum(times) < 4:
        start = clock()
        result = implementation(rows)
        times.append(getattr(result, "seconds", clock() - start))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak *= 1 if sys.platform == "darwin" else 1024
    return Measurement(min(times), (peak - baseline_rss) / 1e6, getattr(result, "value", result))


def measure_in_subprocess(job_index: int, library: str, options: argparse.Namespace) -> Measurement:
    with ProcessPoolExecutor(1, get_context("forkserver")) as process:
        return process.submit(measure_library, job_index, library, options).result()


def compare_with_peers(job_index: int, job: Job, options: argparse.Namespace) -> bool:
    measurement, all_passed = measure_in_subprocess(job_index, "clusterlab", options), True
    rows = job.make_data(options.scale, options.seed)
    for peer, (_, target) in job.peers.items():
        try:
            peer_measurement = measure_in_subprocess(job_index, peer, options)
        except (ImportError, FileNotFoundError) as error:
            print(f"| {job.name} | {peer} is not installed: {error} |")
            continue
        passed, evidence = job.check_quality(rows, measurement.result, peer_measurement.result)
        all_passed &= passed
        cells = (
            f"{job.name}, {len(rows):,} x {rows.shape[1]}",
            peer,
            f"{measurement.seconds:.3f} / {peer_measurement.seconds:.3f}",
            f"{peer_measurement.seconds / measurement.seconds:.1f}x",
            f"{target:g}x",
            f"{measurement.megabytes:.0f} / {peer_measurement.megabytes:.0f}",
            evidence + ("" if passed else " WORSE"),
        )
        print("|", " | ".join(cells), "|", flush=True)
    return all_passed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--only", nargs="+", default=[""], help='jobs whose title holds one of these, as "x 2"'
    )
    parser.add_argument("--cpu", action="store_true", help="processor time on one thread")
    parser.add_argument("--scale", type=float, default=1.0, help="multiply every row count")
    parser.add_argument("--seed", type=int, default=0, help="another seed gives other data")
    options = parser.parse_args()
    print("| Job | Peer | Seconds, ours / peer | Speed | Target | MB, ours / peer | Quality |")
    print("|---|---|---|---|---|---|---|")
    if options.cpu:
        for library in ("CLUSTERLAB", "OMP_NUM", "OPENBLAS_NUM", "NUMBA_NUM", "PARLAY_NUM"):
            os.environ[f"{library}_THREADS"] = "1"
    titles = [f"{job.name}, {job.shape[0]:,} x {job.shape[1]}".lower() for job in JOBS]
    words = [word.lower() for word in options.only]
    selected_jobs = [
        (n, job) for n, job in enumerate(JOBS) if any(word in titles[n] for word in words)
    ]
    outcomes = [compare_with_peers(job_index, job, options) for job_index, job in selected_jobs]
    sys.exit(not all(outcomes))


if __name__ == "__main__":
    main()
