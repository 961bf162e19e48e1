"""Time and peak memory of read_table on simulated CSV files, against pandas.read_csv.

Usage: python benchmarks/reading.py [MEGABYTES [WORD]]

Each figure is the median of three fresh processes, with the libraries loaded. Needs pandas 3.1.
"""

import io
import multiprocessing
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

from clusterlab.tables import read_table

TOWNS = ["Köln", "Zürich", "Wien"]
MESSY_CSV_OPTIONS = {"sep": ";", "decimal": ",", "encoding": "cp1252"}
rng = np.random.default_rng(0)


def make_measurements(row_count: int, column_count: int = 10) -> pd.DataFrame:
    frame = pd.DataFrame(rng.normal(500, 200, (row_count, column_count)).round(2)).add_prefix("m")
    frame.insert(0, "customer", [f"C{row}" for row in range(row_count)])
    return frame.assign(town=rng.choice(["Ayr", "Bath"], row_count))


def make_decimals(row_count: int) -> pd.DataFrame:
    return pd.DataFrame(rng.normal(size=(row_count, 10))).add_prefix("m")


def make_counts(row_count: int) -> pd.DataFrame:
    return pd.DataFrame(rng.integers(20_000, size=(row_count, 20))).add_prefix("m")


def make_sales(row_count: int) -> pd.DataFrame:
    days = pd.date_range("2020-01-01", periods=2000).strftime("%Y-%m-%d")
    names = [f"Müller, Zoë {number}" for number in rng.integers(50_000, size=row_count)]
    return make_measurements(row_count, 4).assign(day=rng.choice(days, row_count), name=names)


def make_messy_frame(row_count: int) -> pd.DataFrame:
    frame = make_measurements(row_count).assign(town=rng.choice(TOWNS, row_count))
    frame["m0"] = [f"{value * 10:_.0f} €".replace("_", ".") for value in frame["m0"]]
    return frame.assign(m1=frame["m1"].mask(rng.random(row_count) < 0.05))


GENERATORS: dict[str, Callable[[int], pd.DataFrame]] = {
    "Clean: an id, 10 measurements, a category": make_measurements,
    "Clean: 10 columns of 17 digits": make_decimals,
    "Clean: 20 columns of counts": make_counts,
    "Clean: quoted names, accents and dates": make_sales,
    "Clean: 500 columns": partial(make_measurements, column_count=500),
    "Clean: 20,000 columns": partial(make_measurements, column_count=20_000),
    "Messy: a title, Windows-1252, decimal commas, currency": make_messy_frame,
}


def write_csv(path: Path, size: float, name: str) -> None:
    row_bytes = len(GENERATORS[name](50).to_csv(index=False, header=False).encode()) / 50
    frame = GENERATORS[name](max(int(size / row_bytes), 10))
    if name.startswith("Messy"):
        path.write_text("Sales report\n\n")
        frame.to_csv(path, mode="a", index=False, na_rep="n/a", **MESSY_CSV_OPTIONS)
    else:
        frame.to_csv(path, index=False)


def measure_read(path: Path, is_messy: bool) -> tuple[float, ...]:
    """Return the peak RSS increase, and seconds for clusterlab, pandas and
    single-threaded pandas.
    """
    read_table(io.BytesIO("a,b\né,2\nf,4\n".encode()))
    process, done = psutil.Process(), threading.Event()
    rss_samples = [process.memory_info().rss]

    def sample_memory() -> None:
        while not done.wait(0.01):
            rss_samples.append(process.memory_info().rss)

    threading.Thread(target=sample_memory, daemon=True).start()
    start = time.perf_counter()
    read_table(path)
    clusterlab_seconds = time.perf_counter() - start
    done.set()
    pandas_seconds = []
    for threads in (None, 1):
        with pd.option_context("mode.max_threads", threads):
            start = time.perf_counter()
            pd.read_csv(path, **({**MESSY_CSV_OPTIONS, "skiprows": 2} if is_messy else {}))
            pandas_seconds.append(time.perf_counter() - start)
    return max(rss_samples) - rss_samples[0], clusterlab_seconds, *pandas_seconds


def main() -> None:
    size = float(sys.argv[1] if len(sys.argv) > 1 else 100) * 1e6
    print("| File | MB | Seconds, ours / pandas | Ratio | To one thread | Memory / size |")
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "table.csv"
        for name in (name for name in GENERATORS if "".join(sys.argv[2:]) in name):
            write_csv(path, size, name)
            with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
                runs = [
                    pool.apply(measure_read, (path, name.startswith("Messy"))) for _ in range(3)
                ]
            (peak, our_seconds, pandas_seconds, single_thread_seconds), file_size = (
                np.median(runs, axis=0),
                path.stat().st_size,
            )
            print(
                f"| {name} | {file_size / 1e6:.0f} | {our_seconds:.2f} / {pandas_seconds:.2f} | "
                f"{our_seconds / pandas_seconds:.1f} "
                f"| {our_seconds / single_thread_seconds:.1f} | {peak / file_size:.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
