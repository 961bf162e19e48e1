"""Time the automatic choice, as a ratio to scikit-learn's k-means with k chosen by silhouette.

    python -m benchmarks.selection.speed

It uses only the public API, so it also runs against an earlier release.
"""

import time
from collections.abc import Callable
from functools import partial

import numpy as np
from sklearn import datasets
from sklearn.cluster import KMeans
from sklearn.metrics import silhouette_score

import clusterlab as cl


def make_tables() -> dict[str, np.ndarray]:
    rng = np.random.default_rng(0)
    traits = rng.normal(size=(1000, 2)) @ rng.normal(size=(2, 12)) + rng.normal(size=(1000, 12))
    return {
        "blobs, 1,000 x 10": datasets.make_blobs(
            1000, 10, centers=4, cluster_std=3, random_state=0
        )[0],
        "moons, 2,000 x 2": datasets.make_moons(2000, noise=0.06, random_state=0)[0],
        "skewed, 1,000 x 12": np.exp(traits / 3),
        "ratings, 1,000 x 12": (3 + traits / 1.5).round().clip(1, 5),
        "wine, 178 x 13": datasets.load_wine().data,
        "tumors, 569 x 30": datasets.load_breast_cancer().data,
        "digits, 1,797 x 64": datasets.load_digits().data,
    }


def choose_k_by_silhouette(points: np.ndarray) -> float:
    all_labels = (KMeans(k, n_init=10, random_state=0).fit_predict(points) for k in range(2, 11))
    return max(silhouette_score(points, labels) for labels in all_labels)


def compute_verdict(points: np.ndarray) -> str:
    return cl.analyze(points).verdict.level


def measure_seconds(task: Callable[[], object]) -> float:
    """Return the shortest of three runs."""
    durations = []
    for _ in range(3):
        start = time.perf_counter()
        task()
        durations.append(time.perf_counter() - start)
    return min(durations)


def main() -> None:
    print(f"{'Table':22}{'Choice':>8}{'+ verdict':>11}{'Peer':>8}{'Ratio':>8}")
    for name, points in make_tables().items():
        tasks = (cl.analyze, compute_verdict, choose_k_by_silhouette)
        choice, verdict, peer = (measure_seconds(partial(task, points)) for task in tasks)
        print(f"{name:22}{choice:8.2f}{verdict:11.2f}{peer:8.2f}{choice / peer:8.2f}")


if __name__ == "__main__":
    main()
