"""HDBSCAN: DBSCAN over all radii, selecting the most stable clusters.

Campello, Moulavi and Sander (2013). Single linkage on the mutual reachability distance gives a
tree. Condensing it treats a branch smaller than `min_cluster_size` as rows leaving the cluster, not
as a split. A cluster is selected if its stability is at least the sum of its children's. The cost
is that of the spanning tree.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from clusterlab.geometry.space import MetricSpace
from clusterlab.geometry.spanning import get_spanning_tree
from clusterlab.methods.declaration import (
    ALL_METRICS,
    NOISE,
    FittedModel,
    Method,
    Parameter,
    Prediction,
    RowLimits,
    compute_kdtree_limits,
    find_nearest_training_rows,
    is_finite_with_shape,
)
from clusterlab.methods.hierarchy import build_linkage_from_edges
from clusterlab.runtime.array_types import FloatArray, IntArray
from clusterlab.runtime.compiled import kernel

_DEFAULT_MIN_SAMPLES = 15
_MAX_MIN_SAMPLES = 1000
"""`min_samples` defaults to `min_cluster_size`, capped at this if that was given, else at
`_DEFAULT_MIN_SAMPLES`.
"""


@dataclass(frozen=True, eq=False, kw_only=True)
class HDBSCANModel(FittedModel):
    probabilities: FloatArray
    """From 0 (noise) to 1 (in the densest part of its cluster)."""
    birth_distances: FloatArray
    """For each cluster, the distance at which it split from its parent."""
    min_cluster_size: int
    min_samples: int

    def get_resolved_options(self) -> dict[str, Any]:
        return {"min_cluster_size": self.min_cluster_size, "min_samples": self.min_samples}

    def is_valid(self, row_count: int, k: int, column_count: int) -> bool:
        return is_finite_with_shape(
            self.probabilities, row_count
        ) and self.birth_distances.shape == (k,)

    def predict(self, training_space: MetricSpace, queries: MetricSpace) -> Prediction:
        """Label `queries` by the nearest training row, if within its cluster's birth distance."""
        rows, distances = find_nearest_training_rows(training_space, queries)
        labels = self.labels[rows]
        return Prediction(
            np.where(distances <= np.r_[self.birth_distances, 0.0][labels], labels, NOISE)
        )


class _CondensedTree(NamedTuple):
    """Density is 1 / distance. Cluster 0 is the root; children come after their parents."""

    parent: IntArray
    birth: FloatArray
    death: FloatArray
    stability: FloatArray
    last_cluster: IntArray
    exit_density: FloatArray
    """For each row, the cluster that it leaves (`last_cluster`) and the density at which it does.
    """


def fit_hdbscan(
    space: MetricSpace,
    min_cluster_size: int | None = None,
    min_samples: int | None = None,
    k: None = None,
    seed: int = 0,
) -> HDBSCANModel:
    resolved_cluster_size = min_cluster_size or max(
        5, round(len(space) ** 0.5 / 2), len(space) // 200
    )
    resolved_samples = min_samples or min(
        resolved_cluster_size, _MAX_MIN_SAMPLES if min_cluster_size else _DEFAULT_MIN_SAMPLES
    )
    linkage = build_linkage_from_edges(*get_spanning_tree(space, resolved_samples))
    heights = linkage[:, 2]
    # Duplicates would have infinite density and dominate every cluster's stability.
    min_height = heights[heights > 0].min() if heights.any() else 1.0
    tree = _condense_tree(
        linkage, 1 / np.where(heights > 0, heights, min_height / 2), resolved_cluster_size
    )
    selected = _select_by_excess_of_mass(tree.parent, tree.stability)[tree.last_cluster]
    selected_ids = np.unique(selected[selected > 0])
    max_density = tree.death[selected]
    return HDBSCANModel(
        labels=np.where(selected > 0, np.searchsorted(selected_ids, selected), NOISE),
        probabilities=np.where(
            selected > 0, np.minimum(tree.exit_density, max_density) / max_density.clip(1e-300), 0.0
        ),
        birth_distances=1 / tree.birth[selected_ids],
        min_cluster_size=resolved_cluster_size,
        min_samples=resolved_samples,
    )


@kernel
def _condense_tree(
    linkage: FloatArray, density: FloatArray, min_cluster_size: int
) -> _CondensedTree:
    row_count = len(linkage) + 1
    node_clusters, exit_density = np.zeros(2 * row_count - 1, np.int64), np.zeros(2 * row_count - 1)
    parent, cluster_count = np.zeros(2 * row_count, np.int64), 1
    birth, death, stability = (
        np.zeros(2 * row_count),
        np.zeros(2 * row_count),
        np.zeros(2 * row_count),
    )
    for merge in range(row_count - 2, -1, -1):
        node, a, b = row_count + merge, int(linkage[merge, 0]), int(linkage[merge, 1])
        size_a = linkage[a - row_count, 3] if a >= row_count else 1.0
        size_b = linkage[merge, 3] - size_a
        cluster = node_clusters[node]
        for child, size in ((a, size_a), (b, size_b)):
            node_clusters[child], exit_density[child] = cluster, exit_density[node]
            if exit_density[node] > 0:
                continue
            death[cluster] = density[merge]
            if size < min_cluster_size:
                exit_density[child] = density[merge]
            elif min(size_a, size_b) >= min_cluster_size:
                node_clusters[child], parent[cluster_count], birth[cluster_count] = (
                    cluster_count,
                    cluster,
                    density[merge],
                )
                cluster_count += 1
            else:
                continue
            stability[cluster] += size * (density[merge] - birth[cluster])
    return _CondensedTree(
        parent[:cluster_count],
        birth[:cluster_count],
        death[:cluster_count],
        stability[:cluster_count],
        node_clusters[:row_count],
        exit_density[:row_count],
    )


def _select_by_excess_of_mass(parent: IntArray, stability: FloatArray) -> IntArray:
    """Return for each cluster its selected ancestor or itself; 0 if there is none."""
    child_stability = np.zeros(len(parent))
    for cluster in range(len(parent) - 1, 0, -1):
        child_stability[parent[cluster]] += max(stability[cluster], child_stability[cluster])
    selected = np.where(stability >= child_stability, np.arange(len(parent)), 0)
    for cluster in range(1, len(parent)):
        selected[cluster] = selected[parent[cluster]] or selected[cluster]
    return selected


def _get_row_limits(space: MetricSpace, options: Mapping[str, Any]) -> RowLimits:
    """Lower the row limits as `min_samples` grows, since each row stores that many neighbors."""
    sampling_threshold, max_rows = compute_kdtree_limits(space, 40_000, 400_000)
    requested_samples = options["min_samples"] or options["min_cluster_size"]
    neighbor_count = min(requested_samples or _DEFAULT_MIN_SAMPLES, _MAX_MIN_SAMPLES) + 10
    return RowLimits(
        min(sampling_threshold, 10_000_000 // neighbor_count),
        min(max_rows, 200_000_000 // neighbor_count),
    )


METHOD = Method(
    name="hdbscan",
    title="Crowds of any density (HDBSCAN)",
    prose_name="HDBSCAN",
    guidance="Suits groups of any shape and density amid noise; fails where groups overlap.",
    run=fit_hdbscan,
    parameters=(
        Parameter(
            "min_cluster_size",
            "Smallest cluster",
            "Crowds of fewer rows count as noise or as part of a larger one.",
            None,
            low=2,
            high=10**7,
            is_integer=True,
            slider_range=(2, 200),
        ),
        Parameter(
            "min_samples",
            "Caution",
            "Density is judged on this many rows, counting the row itself. More gives more noise.",
            None,
            low=1,
            high=_MAX_MIN_SAMPLES,
            is_integer=True,
            slider_range=(1, 50),
            is_advanced=True,
        ),
    ),
    get_metrics=lambda options: ALL_METRICS,
    get_row_limits=_get_row_limits,
    takes_k=False,
    saved_records={"hdbscan": HDBSCANModel},
)
