"""Seeded random samples of rows: simple, or stratified by cluster."""

import numpy as np
from numpy.typing import NDArray


def sample_per_cluster(
    labels: NDArray[np.int64], max_per_cluster: int, candidate_rows: NDArray[np.int64] | None = None
) -> list[NDArray[np.int64]]:
    """Sample at most `max_per_cluster` of `candidate_rows` for each label, in random order."""
    rows = np.arange(len(labels)) if candidate_rows is None else candidate_rows
    row_labels, rng = labels[rows], np.random.default_rng(0)
    cluster_sizes = np.bincount(row_labels, minlength=labels.max(initial=0) + 1)
    if (draw_count := 4 * max_per_cluster * len(cluster_sizes)) >= len(rows):
        pool = rng.permutation(len(rows))
    else:  # Avoid a full shuffle: permute only the clusters that the first draw undersamples.
        pool = rng.choice(len(rows), draw_count, replace=False)
        is_undersampled = np.bincount(row_labels[pool], minlength=len(cluster_sizes)) < np.minimum(
            cluster_sizes, max_per_cluster
        )
        pool = np.append(
            pool[~is_undersampled[row_labels[pool]]],
            rng.permutation(np.flatnonzero(is_undersampled[row_labels])),
        )
    ends = np.cumsum(np.bincount(row_labels[pool], minlength=len(cluster_sizes)))
    grouped_rows = rows[pool[np.argsort(row_labels[pool], kind="stable")]]
    return [members[:max_per_cluster] for members in np.split(grouped_rows, ends[:-1])]


def sample_rows(rows: NDArray[np.int64], max_count: int, seed: int = 0) -> NDArray[np.int64]:
    """Return a sorted random sample of at most `max_count` of `rows`."""
    if len(rows) <= max_count:
        return rows
    return np.sort(np.random.default_rng(seed).choice(rows, max_count, replace=False))
