"""Times each feature on simulated files of a usual size, ten times as long, and ten times as wide.

    python benchmarks/growth.py {package,command,page} [--size 2000x20] [--seed 1] [--once]

The survey has that many rows and columns, the comments that many rows and words, and the panel a
quarter as many series, of that many days. The table to join has the survey's size, and the sales
log that many customers and lines a customer. A step that grows more than fifteenfold is marked.
"""

import argparse
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from inputs import make_customer_details, make_panel, make_survey, make_texts
from sales_log import simulate_log
from scenarios import run_api_scenario, run_browser_scenario, run_cli_scenario

from clusterlab.export.spreadsheets import serialize_workbook

Scenario = Callable[[Path], Iterator[str | None]]
"""Runs on the files in a directory, and yields each step's name as it ends, or None if untimed."""
SCENARIOS: dict[str, Scenario] = {
    "package": run_api_scenario,
    "command": run_cli_scenario,
    "page": run_browser_scenario,
}


def write_files(directory: Path, row_count: int, column_count: int, seed: int) -> None:
    survey_frame = make_survey(row_count, column_count, seed)
    is_high = survey_frame["amount 0"] > survey_frame["amount 0"].median()
    segments = is_high.map({True: "large", False: "small"}).head(20)
    frames = {
        "survey.csv": survey_frame,
        "survey.csv.gz": survey_frame,
        "next.csv": make_survey(row_count, column_count, seed + 1),
        "comments.csv": make_texts(row_count, column_count, seed),
        "panel.csv": make_panel(row_count // 4, column_count, seed),
        "labeled.csv": survey_frame.assign(segment=segments),
        "details.csv": make_customer_details(row_count, column_count, seed),
        "sales.csv": simulate_log(row_count * column_count, row_count),
    }
    for name, frame in frames.items():
        frame.to_csv(directory / name, index=False)
    (directory / "survey.xlsx").write_bytes(serialize_workbook({"Answers": survey_frame}))
    survey_frame.to_html(directory / "survey.html", index=False)
    stata_frame = survey_frame.rename(columns=lambda name: name.replace(" ", "_"))
    stata_frame.to_stata(directory / "survey.dta", write_index=False)


def time_steps(
    scenario: Scenario, row_count: int, column_count: int, seed: int
) -> Iterator[tuple[str, float]]:
    with TemporaryDirectory() as directory:
        write_files(Path(directory), row_count, column_count, seed)
        started = time.perf_counter()
        for step in scenario(Path(directory)):
            if step:
                yield step, time.perf_counter() - started
            started = time.perf_counter()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("interface", choices=SCENARIOS)
    parser.add_argument("--size", default="2000x20")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--once", action="store_true", help="run only --size, with no warm-up")
    options = parser.parse_args()
    scenario = SCENARIOS[options.interface]
    row_count, column_count = map(int, options.size.split("x"))
    if scenario is run_api_scenario and not options.once:  # Loads the libraries and the kernels.
        list(time_steps(scenario, 400, 20, options.seed))
    sizes = (
        (row_count, column_count),
        (10 * row_count, column_count),
        (row_count, 10 * column_count),
    )[: 1 if options.once else None]
    seconds = defaultdict(list)
    for size in sizes:
        for step, elapsed in time_steps(scenario, *size, options.seed):
            seconds[step].append(elapsed)
    print(
        "| Step |",
        " | ".join(f"{row_count:,} x {column_count:,}" for row_count, column_count in sizes),
        "|",
    )
    for step, times in seconds.items():
        cells = (
            f"**{duration:.2f}**" if duration > 15 * times[0] else f"{duration:.2f}"
            for duration in times
        )
        print(f"| {step} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
