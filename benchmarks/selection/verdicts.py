"""Count the verdicts against the truth, on simulated tables that no fit has seen.

python -m benchmarks.selection.verdicts [--seed 100] [--repeats 16]
"""

import argparse
from itertools import chain

import numpy as np
import pandas as pd
from sklearn import datasets

import clusterlab as cl
from benchmarks import simulated
from benchmarks.selection import corpus
from clusterlab.runtime.array_types import IntArray

type Record = tuple[str, str, str]
"""The truth, the verdict's level, and a description of the table and settings."""
_MIN_RECOVERY, _MIN_INTACT_FRACTION = 0.95, 0.8


def evaluate_null(case: corpus.Case) -> list[Record]:
    truth = f"No groups, {'150 rows or more' if len(case.table) >= 150 else 'under 150 rows'}"
    analyses = cl.analyze(case.table), cl.analyze(case.table, "kmeans", 3)
    name = f"{case.name} {case.table.frame.shape}"
    return [(truth, analysis.verdict_summary.level, name) for analysis in analyses]


def make_separated_groups(seed: list[int]) -> simulated.LabeledData:
    rng = np.random.default_rng(seed)
    row_count, state = int(rng.choice([200, 300, 600, 1500])), int(rng.integers(10**6))
    if seed[-1] % 4 == 0:
        return datasets.make_moons(row_count, noise=rng.uniform(0.03, 0.07), random_state=state)
    if seed[-1] % 4 == 1:
        noise = rng.uniform(0.03, 0.06)
        return datasets.make_circles(row_count, noise=noise, factor=0.4, random_state=state)
    k, width = rng.integers(2, 7), rng.choice([2, 2, 3, 5, 10, 30])
    sizes = (rng.choice([10, 20, 50, 100, 300]) * rng.uniform(0.7, 1.5, k)).astype(int)
    return simulated.make_gaussian_clusters(rng, sizes, np.ones(k), width, rng.uniform(3.5, 5))


def classify_result(clusters: IntArray, groups: IntArray) -> str | None:
    if pd.crosstab(groups, clusters, normalize="index").max(axis=1).min() < _MIN_INTACT_FRACTION:
        return "A group sliced or cut across"
    if (
        clusters.max() == groups.max() + 1
        and corpus.score_labels(clusters, groups) >= _MIN_RECOVERY
    ):
        return "Well-separated groups, found"
    return None


def evaluate_separated(seed: list[int]) -> list[Record]:
    rows, groups = make_separated_groups(seed)
    k, records = int(groups.max()) + 1, []
    runs = [("auto", None), ("spectral", k), ("spectral", k + 1), ("agglomerative", k + 2)]
    runs += [("kmeans", count) for count in (k, k + 1, 2 * k + 2)] + [("mixture", k + 1)]
    for method, count in runs:
        analysis = cl.analyze(rows, method, count, scaling="auto" if method == "auto" else "none")
        if truth := classify_result(analysis.clusters.to_numpy(), groups):
            name = f"{seed} {rows.shape} {method} {count}"
            records.append((truth, analysis.verdict_summary.level, name))
    return records


def main() -> None:
    parser = argparse.ArgumentParser(description="Count the verdicts against the truth.")
    parser.add_argument("--seed", type=int, default=100)
    parser.add_argument("--repeats", type=int, default=16)
    arguments = parser.parse_args()
    seeds = [[arguments.seed, repeat] for repeat in range(2 * arguments.repeats)]
    records = chain(
        *corpus.map_in_processes(
            evaluate_null, corpus.simulate_nulls(arguments.repeats, arguments.seed)
        ),
        *corpus.map_in_processes(evaluate_separated, seeds),
    )
    table = pd.DataFrame(records, columns=["truth", "verdict", "table"])
    is_rare = table.groupby(["truth", "verdict"])["table"].transform("size") <= 15
    print(table[is_rare].sort_values(["truth", "verdict"]).to_string(index=False))
    print(pd.crosstab(table["truth"], table["verdict"]).to_string())


if __name__ == "__main__":
    main()
