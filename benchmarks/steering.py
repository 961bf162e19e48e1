"""Measure how well and how fast the clusters learn from labelled and corrected rows.

    python benchmarks/steering.py quality DIRECTORY [--held-out] [--draws N]
    python benchmarks/steering.py answers DIRECTORY [--held-out] [--draws N]
    python benchmarks/steering.py speed

DIRECTORY holds .csv.gz tables whose last column is "known_group". A seeded third of them, chosen by
family, is held out from the design. Scores are adjusted Rand indices on the unlabelled rows.
"""

import argparse
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import adjusted_rand_score

import clusterlab as cl

FAMILY_PREFIXES = ("genes", "numerals", "faces")
type Scores = dict[str, float]


def get_family(path: Path) -> str:
    prefix = path.name.split("_")[0]
    return prefix if prefix in FAMILY_PREFIXES else path.name


def select_tables(directory: Path, is_held_out: bool) -> list[Path]:
    paths, held_out = sorted(directory.glob("*.csv.gz")), list[Path]()
    for family in np.random.default_rng(0).permutation(sorted({*map(get_family, paths)})):
        if len(held_out) < len(paths) / 3:
            held_out += [path for path in paths if get_family(path) == family]
    return [path for path in paths if (path in held_out) == is_held_out]


def read_labeled_table(path: Path) -> tuple[cl.Table, pd.Series]:
    frame = pd.read_csv(path, dtype=str, keep_default_na=False)
    groups = pd.Series(pd.factorize(frame.pop("known_group"))[0])
    return cl.read_table(frame.to_csv(index=False).encode()), groups


def draw_rows(groups: pd.Series, count: int, seed: int) -> pd.Index:
    shuffled = groups.sample(frac=1, random_state=seed)
    return shuffled.groupby(shuffled).head(count).index


def score_labels(table: cl.Table, groups: pd.Series, draw_count: int) -> Iterator[Scores]:
    """Score partial labels, and two peers on the same prepared matrix."""
    analysis = cl.analyze(table)
    is_screened = analysis.requested_config.columns != analysis.prepared.config.columns
    matrix = pd.DataFrame(analysis.prepared.matrix, analysis.prepared.rows)
    for seed in range(draw_count):
        scores = {}
        for count in 3, 5:
            labels = groups[draw_rows(groups, count, seed)]
            # Unless columns were screened, this equals analyze(partial_labels=labels).
            learned = (
                cl.analyze(table, partial_labels=labels)
                if is_screened
                else analysis.with_labels(labels)
            )
            known = labels[labels.index.isin(matrix.index)]
            centers = matrix.loc[known.index].groupby(known).mean()
            with warnings.catch_warnings(action="ignore"):  # It is slow on unscaled columns.
                logistic = LogisticRegression(max_iter=1000).fit(matrix.loc[known.index], known)
            kmeans = KMeans(len(centers), init=centers, n_init=1)
            for name, predictions in {
                "clusterlab": learned.clusters,
                "seeded k-means": pd.Series(kmeans.fit_predict(matrix), matrix.index),
                "logistic regression": pd.Series(logistic.predict(matrix), matrix.index),
            }.items():
                scores[f"{count} a group, {name}"] = score_others(groups, predictions, labels.index)
        yield scores


def score_answers(table: cl.Table, groups: pd.Series, draw_count: int) -> Iterator[Scores]:
    """Simulate a user who starts from the known k, answers 3k rows truthfully, and learns once."""
    analysis = cl.analyze(table, k=groups.nunique())
    groups = groups[np.sort(analysis.prepared.rows)]
    overlap = pd.crosstab(groups, analysis.clusters).drop(columns=0, errors="ignore")
    group_indices, cluster_indices = linear_sum_assignment(-overlap.to_numpy())
    answers = groups.map(pd.Series(overlap.columns[cluster_indices], overlap.index[group_indices]))
    answers = answers.fillna(analysis.k + 1).astype(int)
    mistakes, count = answers[answers != analysis.clusters[answers.index]], 3 * analysis.k
    for seed in range(draw_count):
        scores = {}
        for name, rows in {
            "suggested": analysis.suggest_rows(count).index,
            "random": answers.sample(frac=1, random_state=seed).index[:count],
            "mistakes": mistakes.sample(frac=1, random_state=seed).index[:count],
        }.items():
            learned = analysis.move_rows(rows, answers[rows]).learn() if len(rows) else analysis
            scores[f"{name}, before"] = score_others(groups, analysis.clusters, rows)
            scores[f"{name}, after"] = score_others(groups, learned.clusters, rows)
        yield scores


def score_others(groups: pd.Series, predictions: pd.Series, labeled_rows: pd.Index) -> float:
    others = groups.drop(labeled_rows)
    return float(adjusted_rand_score(others, predictions.reindex(others.index, fill_value=-1)))


def measure_speed() -> None:
    """Time each action on 100,000 x 20 simulated rows, beside a scikit-learn k-means fit."""
    rng = np.random.default_rng(0)
    groups = pd.Series(rng.integers(5, size=100_000))
    points = rng.normal(0, 0.8, (5, 20))[groups] + rng.normal(size=(100_000, 20))
    warm_up = cl.analyze(points[:3000]).with_labels(groups[:15])  # Loads kernels and libraries.
    warm_up.move_rows([20], 0).explain_row(0)
    analysis, rows = cl.analyze(points), draw_rows(groups, 5, 0)
    clusters = analysis.clusters[rows].to_numpy().copy()
    clusters[0] = clusters[0] % analysis.k + 1
    actions: dict[str, Callable[[], object]] = {
        "scikit-learn KMeans": lambda: KMeans(5, random_state=0).fit(points),
        "move_rows": lambda: analysis.move_rows(rows[:1], clusters[:1]),
        "learn, 1 correction": lambda: analysis.move_rows(rows[:1], clusters[:1]).learn(),
        "learn, 25 answers": lambda: analysis.move_rows(rows, clusters).learn(),
        "with_labels, 25 labels": lambda: analysis.with_labels(groups[rows]),
        "suggest_rows": lambda: analysis.move_rows(rows[:1], clusters[:1]).suggest_rows(),
        "explain_row": lambda: analysis.explain_row(7),
        "find_similar_rows": lambda: analysis.find_similar_rows(7),
        "describe_rows": lambda: analysis.describe_rows(points[:, 0] > 1),
    }
    print(f"{'Seconds':24}{'first':>8}{'again':>8}{'CPU, first':>12}{'CPU, again':>12}")
    for name, action in actions.items():
        (first, first_cpu), (again, again_cpu) = time_call(action), time_call(action)
        print(f"{name:24}{first:8.2f}{again:8.2f}{first_cpu:12.2f}{again_cpu:12.2f}")


def time_call(action: Callable[[], object]) -> tuple[float, float]:
    start, cpu_start = time.perf_counter(), time.process_time()
    action()
    return time.perf_counter() - start, time.process_time() - cpu_start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=("quality", "answers", "speed"))
    parser.add_argument("directory", type=Path, nargs="?")
    parser.add_argument("--held-out", action="store_true")
    parser.add_argument("--draws", type=int, default=5)
    args = parser.parse_args()
    if args.measure == "speed":
        measure_speed()
        return
    if args.directory is None:
        parser.error(f"{args.measure} needs the directory of tables")
    score_table, results = score_labels if args.measure == "quality" else score_answers, []
    for path in select_tables(args.directory, args.held_out):
        results.append(pd.DataFrame(score_table(*read_labeled_table(path), args.draws)).mean())
        print(f"{path.name:32}", *(f"{score:.2f}" for score in results[-1]), flush=True)
    print(f"\nMean of {len(results)} tables\n{pd.DataFrame(results).mean().round(3).to_string()}")


if __name__ == "__main__":
    main()
