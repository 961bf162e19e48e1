"""Times the CSV export, saving, loading and prediction, on simulated rows.

python benchmarks/exporting.py [ROWS]
"""

import sys
import time

import numpy as np
import pandas as pd

import clusterlab as cl
from clusterlab.analysis.serialization import serialize_analysis
from clusterlab.export.formats import export_csv
from clusterlab.export.spreadsheets import serialize_csv

COLUMN_COUNT, CLUSTER_COUNT = 10, 8


def make_table(row_count: int, seed: int) -> cl.Table:
    """Parse simulated rows from CSV text, so that the table has raw cells to export."""
    centers = 5 * np.random.default_rng(0).normal(size=(CLUSTER_COUNT, COLUMN_COUNT))
    rng = np.random.default_rng(seed)
    points = centers[rng.integers(CLUSTER_COUNT, size=row_count)] + rng.normal(
        size=(row_count, COLUMN_COUNT)
    )
    return cl.read_table(serialize_csv(pd.DataFrame(points.round(4)).add_prefix("measure ")))


def time_jobs(row_count: int) -> dict[str, float]:
    analysis, new_table = (
        cl.analyze(make_table(row_count, 1), "kmeans", CLUSTER_COUNT),
        make_table(row_count, 2),
    )
    saved = []
    jobs = {
        "CSV export, with names and silhouettes": lambda: export_csv(analysis),
        "Placing as many new rows": lambda: analysis.assign(new_table),
        "Saving": lambda: saved.append(serialize_analysis(analysis)),
        "Reopening": lambda: cl.load(saved[0]),
    }
    seconds = {}
    for name, job in jobs.items():
        start = time.perf_counter()
        job()
        seconds[name] = time.perf_counter() - start
    return seconds


if __name__ == "__main__":
    total_rows = int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000
    time_jobs(2000)  # Loads the compiled loops.
    print(f"{total_rows:,} rows by {COLUMN_COUNT} columns, k-means with k = {CLUSTER_COUNT}")
    for job_name, elapsed in time_jobs(total_rows).items():
        print(f"{job_name:<42}{elapsed:6.2f} s")
