"""Times each download of a simulated weighted survey with an outcome.

    python benchmarks/client_files.py [ROWSxCOLUMNS ...]

Each is timed on a freshly opened analysis whose verdict is known, as it is when the Export page
is reached. The targets are 3 s at 10,000 x 50 and 10 s at 100,000 rows.
"""

import sys
import time

from inputs import make_survey

import clusterlab as cl
from clusterlab.export import formats
from clusterlab.export.spreadsheets import serialize_csv

CLUSTER_COUNT = 6


def time_exports(row_count: int, column_count: int) -> dict[str, tuple[float, float]]:
    table = cl.read_table(serialize_csv(make_survey(row_count, column_count, 1, CLUSTER_COUNT)))
    analysis = cl.analyze(table, "kmeans", CLUSTER_COUNT)
    assert analysis.verdict.level
    saved, seconds = formats.export_saved_analysis(analysis), {}
    for extension, write in formats.ANALYSIS_WRITERS.items():
        loaded = cl.load(saved)
        start = time.perf_counter(), time.process_time()
        write(loaded)
        seconds[extension] = time.perf_counter() - start[0], time.process_time() - start[1]
    return seconds


if __name__ == "__main__":
    time_exports(500, 10)  # Loads the libraries and the compiled loops.
    for size in sys.argv[1:] or ("10000x50", "100000x50"):
        for name, (wall_seconds, cpu_seconds) in time_exports(*map(int, size.split("x"))).items():
            print(
                f"{size:<11}{name:<12}{wall_seconds:6.2f} s ({cpu_seconds:.2f} s of processor time)"
            )
