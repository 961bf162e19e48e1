"""How long a redraw takes while the owner's work is being saved, and while it is not.

python benchmarks/autosave.py [--rows 1000000]
"""

import argparse
import os
import time
from statistics import median
from tempfile import TemporaryDirectory

from serving import make_csv_bytes

import clusterlab as cl
from clusterlab.analysis import Analysis
from clusterlab.figures.cluster_plot import plot_clusters
from clusterlab.ui.server.scheduler import schedule_run
from clusterlab.ui.state import State, Upload
from clusterlab.ui.state.autosave import Autosave


def time_redraw(analysis: Analysis) -> float:
    time.sleep(0.05)
    started = time.perf_counter()
    with schedule_run():
        plot_clusters(analysis).figure.to_json()
    return time.perf_counter() - started


def main(row_count: int) -> None:
    upload = Upload(make_csv_bytes(row_count), "table.csv")
    analysis = cl.analyze(cl.read_table(upload.data, name=upload.name), "kmeans", 5)
    idle_times, saving_times = [time_redraw(analysis) for _ in range(21)][1:], []
    autosave, state = (
        Autosave().start(),
        State(analysis.table, upload=upload).with_analysis(analysis),
    )
    started = time.perf_counter()
    autosave.submit_state(state)
    while not (
        autosave.last_error or any(entry.title == upload.name for entry in autosave.list_entries())
    ):
        saving_times.append(time_redraw(analysis))
    print(
        autosave.last_error or f"Saved {row_count:,} rows in {time.perf_counter() - started:.1f} s"
    )
    for name, times in ("Idle", idle_times), ("While saving", saving_times):
        print(f"{name}: median {median(times):.3f} s, worst {max(times):.3f} s, of {len(times)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--rows", type=int, default=1_000_000)
    with TemporaryDirectory() as os.environ["CLUSTERLAB_DATA_DIR"]:
        main(parser.parse_args().rows)
