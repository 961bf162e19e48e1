"""t-SNE beside scikit-learn's, on simulated groups in 20 columns.

    python benchmarks/tsne.py [ROWS ...]

Quality is the fraction of each row's ten nearest neighbors that are preserved in the embedding.
"""

import sys
import time

import numpy as np
from inputs import make_overlapping_blobs
from sklearn.manifold import TSNE

from clusterlab.geometry.metrics import make_space
from clusterlab.geometry.neighbors import find_neighbors
from clusterlab.geometry.tsne import compute_tsne_layout

IMPLEMENTATIONS = {
    "clusterlab": lambda points: compute_tsne_layout(make_space(points)),
    "scikit-learn": TSNE(max_iter=500, random_state=0, n_jobs=-1).fit_transform,
}


def compute_neighbor_recall(points: np.ndarray, layout: np.ndarray) -> float:
    original_neighbors, embedded_neighbors = (
        find_neighbors(make_space(coordinates), 11).rows[:, 1:] for coordinates in (points, layout)
    )
    return float((original_neighbors[:, :, None] == embedded_neighbors[:, None]).any(axis=2).mean())


def main() -> None:
    for row_count in map(int, sys.argv[1:] or [10_000]):
        points = make_overlapping_blobs(row_count, 20, 0)[0]
        for name, embed in IMPLEMENTATIONS.items():
            embed(points[:100])
            started, cpu_start = time.perf_counter(), time.process_time()
            layout = embed(points)
            seconds, cpu = time.perf_counter() - started, time.process_time() - cpu_start
            recall = compute_neighbor_recall(points, layout)
            print(
                f"{row_count:,} rows, {name}: {seconds:.1f} s ({cpu:.1f} s of CPU), "
                f"{recall:.1%} kept"
            )


if __name__ == "__main__":
    main()
