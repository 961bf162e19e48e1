"""Time the work of the Compare page on simulated tables: each method's thumbnail and scores.

    python benchmarks/comparing.py [--only WORD] [--scale 0.1] [--seed 1]

The clock starts with a k-means result computed, as when the page is opened, and after a warm-up on
a small table. The process is set up as the app's is. `browser.py pages` times the page itself.
"""

# ruff: noqa: E402

import argparse
import time

from clusterlab.launch import configure_process

configure_process()

from inputs import make_mixed_table, make_overlapping_blobs

import clusterlab as cl
from clusterlab.analysis.trials import build_trial_settings
from clusterlab.figures.cluster_plot import plot_clusters
from clusterlab.figures.comparison import create_trials, plot_trial_thumbnail


def make_numeric_table(row_count: int, column_count: int, seed: int) -> object:
    return make_overlapping_blobs(row_count, column_count, seed)[0]


TABLES = {
    "mixed, 100,000 x 30": (make_mixed_table, 100_000, 30, 4),
    "wide, 200 x 20,000": (make_numeric_table, 200, 20_000, 3),
    "wide, 2,000 x 20,000": (make_numeric_table, 2000, 20_000, 10),
}
"""For each table: its generator, row count, column count and target time in seconds."""


def time_thumbnails(table: object) -> tuple[dict[str, float], float]:
    """Return the elapsed seconds at which each thumbnail is ready, and the total CPU seconds."""
    analysis = cl.analyze(table, "kmeans", 8)
    plot_clusters(analysis)
    start, cpu_start, ready_times = time.perf_counter(), time.process_time(), {}
    runner = create_trials(analysis)
    for name, settings in build_trial_settings(analysis).items():
        if not runner.is_slow(settings):
            trial = (
                runner.score_current() if name == analysis.method else runner.run_trial(settings)
            )
            plot_trial_thumbnail(runner, trial)
            ready_times[name] = time.perf_counter() - start
    return ready_times, time.process_time() - cpu_start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="run the tables whose name holds this word")
    parser.add_argument("--scale", type=float, default=1.0, help="multiply every row count")
    parser.add_argument("--seed", type=int, default=0, help="another seed gives other data")
    options = parser.parse_args()
    time_thumbnails(make_mixed_table(1600, 6, options.seed))
    print("| Table | Seconds | Target | CPU seconds | Each picture at |\n|---|---|---|---|---|")
    for title, (make_table, row_count, column_count, target) in TABLES.items():
        if options.only in title:
            table = make_table(max(int(row_count * options.scale), 50), column_count, options.seed)
            ready_times, cpu_seconds = time_thumbnails(table)
            breakdown = ", ".join(f"{name} {seconds:.1f}" for name, seconds in ready_times.items())
            print(
                f"| {title} | {max(ready_times.values()):.1f} | {target} | {cpu_seconds:.1f} | "
                f"{breakdown} |"
            )


if __name__ == "__main__":
    main()
