"""Times the import and export of a wide table and a long workbook, on simulated rows.

    python benchmarks/table_files.py [--wide 200x20000] [--workbook 100000x20]

The workbook has an id, a category, a count and a date beside its measurements. Its export comes
after the verdict and the silhouettes, as it does in the app. Processor time includes the process
that unpacks the workbook.
"""

import argparse
import os
import time
from collections.abc import Callable

import numpy as np
import pandas as pd
from inputs import make_overlapping_blobs
from serving import make_csv_bytes

import clusterlab as cl
from clusterlab.analysis.serialization import serialize_analysis
from clusterlab.export.spreadsheets import serialize_workbook
from clusterlab.export.workbook import export_workbook


def time_call[Result](name: str, job: Callable[[], Result]) -> Result:
    started, cpu_start = time.perf_counter(), sum(os.times()[:4])
    result = job()
    seconds, cpu_seconds = time.perf_counter() - started, sum(os.times()[:4]) - cpu_start
    print(f"{name:<24}{seconds:6.2f} s, {cpu_seconds:6.2f} s of processor time", flush=True)
    return result


def time_wide_table(row_count: int, column_count: int) -> None:
    data = make_csv_bytes(row_count, column_count)
    analysis = cl.analyze(
        time_call("Reading the CSV file", lambda: cl.read_table(data)), "kmeans", 3
    )
    saved = time_call("Saving", lambda: serialize_analysis(analysis))
    time_call("Reopening", lambda: cl.load(saved))


def time_workbook(row_count: int, column_count: int) -> None:
    rng = np.random.default_rng(0)
    cells = pd.DataFrame(
        make_overlapping_blobs(row_count, column_count - 4, 0)[0].round(3)
    ).add_prefix("m")
    cells = cells.assign(
        customer=[f"C{row}" for row in range(row_count)],
        town=rng.choice(["Ayr", "Bath"], row_count),
        visits=rng.integers(50, size=row_count),
        day=np.datetime64("2020-01-01") + rng.integers(900, size=row_count),
    )
    data = serialize_workbook({"Customers": cells})
    analysis = cl.analyze(time_call("Workbook in", lambda: cl.read_table(data)), "kmeans", 4)
    _ = analysis.verdict, analysis.silhouettes
    time_call("Workbook out", lambda: export_workbook(analysis))


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--wide", default="200x20000")
    parser.add_argument("--workbook", default="100000x20")
    sizes = parser.parse_args()
    cl.load(
        serialize_analysis(cl.analyze(cl.read_table(make_csv_bytes(50)), "kmeans", 2))
    )  # Loads the code.
    time_wide_table(*map(int, sizes.wide.split("x")))
    time_workbook(*map(int, sizes.workbook.split("x")))
