"""Score whole analyses against known groups, with the shipped weights.

    python -m benchmarks.selection.quality LABELED BATTERY

Those weights were fitted to these tables; `benchmarks.selection.fit` gives cross-validated scores.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks.selection import corpus
from clusterlab.analysis import Settings, run_analysis
from clusterlab.selection import model

type Task = tuple[corpus.Case, dict[str, Any]]
"""A table, and the sections of the weights to replace for it."""
_SCORES = ["k open", "k given", "best alternative"]


def score_case(task: Task) -> dict[str, Any]:
    case, weights = task
    model.load_weights().update(weights)
    prepared = case.prepare_table()
    analysis = run_analysis(prepared, Settings())
    given_scores = (
        corpus.score_labels(
            run_analysis(prepared, Settings(k=corpus.count_groups(groups))).clusters.to_numpy(),
            groups,
        )
        for groups in case.labelings
    )
    return {
        "source": case.source,
        "family": case.family,
        "table": case.name,
        "k open": case.score_analysis(analysis),
        "k given": max(given_scores),
        "best alternative": max(map(case.score_analysis, [analysis, *analysis.get_alternatives()])),
        "rows": len(case.table),
        "choice": f"{analysis.method} {analysis.k}",
        "verdict": analysis.verdict_summary.level,
    }


def print_scores(tasks: Sequence[Task], test_families: set[str]) -> None:
    table = pd.DataFrame(corpus.map_in_processes(score_case, tasks))
    print(table.drop(columns="family").round(2).to_string(index=False))
    print(table.groupby("source")[_SCORES].mean().round(3))
    labeled = table[table["source"] == "labeled"]
    is_test = labeled["family"].isin(test_families).rename("test third")
    print(labeled.groupby(is_test)[_SCORES].mean().round(3))
    print(
        "Where the known groups were found:",
        labeled[labeled["k open"] >= 0.6].value_counts("verdict"),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description="Score the automatic choice.")
    parser.add_argument("labeled", type=Path)
    parser.add_argument("battery", type=Path)
    arguments = parser.parse_args()
    cases = [*corpus.load_labeled(arguments.labeled), *corpus.load_battery(arguments.battery)]
    print_scores([(case, {}) for case in cases], corpus.select_test_families(arguments.labeled))


if __name__ == "__main__":
    main()
