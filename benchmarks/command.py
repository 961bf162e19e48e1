"""Times `clusterlab run` from start to exit, with the automatic choice, on simulated tables.

    python benchmarks/command.py [rows]
    python benchmarks/command.py wide [--size 5000x2000]

`rows` writes one output at a time for growing row counts. `wide` writes four outputs in one run on
mixed columns, and reports CPU seconds beside those for a tenth of the columns.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
from inputs import make_mixed_table
from serving import make_csv_bytes

EXTENSIONS = ("csv", "xlsx", "html")
WIDE_TARGET_CPU_SECONDS = 20


def time_command(table_path: Path, *extensions: str) -> float:
    outputs = [f"--output={table_path.with_name(f'out.{extension}')}" for extension in extensions]
    command = [sys.executable, "-m", "clusterlab.cli", "run", table_path, *outputs, "--overwrite"]
    started = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - started


def get_child_cpu_seconds() -> float:
    times = psutil.Process().cpu_times()
    return times.children_user + times.children_system


def time_row_counts(path: Path) -> None:
    print("| Rows |", " | ".join(EXTENSIONS), "|")
    for row_count in (300, 300, 10_000, 100_000):  # The first may have to compile.
        path.write_bytes(make_csv_bytes(row_count, seed=7))
        times = " | ".join(f"{time_command(path, extension):.1f}" for extension in EXTENSIONS)
        print(f"| {row_count:,} | {times} |", flush=True)


def time_wide_table(path: Path, row_count: int, column_count: int) -> None:
    print(f"| Table | Seconds | CPU seconds (target {WIDE_TARGET_CPU_SECONDS} for 5,000 x 2,000) |")
    for width in column_count // 10, column_count:
        make_mixed_table(row_count, width, seed=11).round(4).to_csv(path, index=False)
        cpu_start, seconds = get_child_cpu_seconds(), time_command(path, *EXTENSIONS, "pptx")
        cpu_seconds = get_child_cpu_seconds() - cpu_start
        print(f"| {row_count:,} x {width:,} | {seconds:.1f} | {cpu_seconds:.1f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=("rows", "wide"), default="rows")
    parser.add_argument("--size", default="5000x2000", help="of the table for `wide`")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "table.csv"
        if options.part == "wide":
            time_wide_table(path, *map(int, options.size.split("x")))
        else:
            time_row_counts(path)


if __name__ == "__main__":
    main()
