"""DBSCAN: clusters are density-connected regions.

Ester, Kriegel, Sander and Xu (1996). A *core* row has at least `min_samples` rows, itself included,
within `eps`. Clusters expand from core rows; other reachable rows are *border* rows, and the rest
are noise. A row is removed from the k-d tree once visited, so time is about n log n in low
dimensions for any radius, and memory is linear. A border row reachable from two clusters joins the
one whose first core row comes first.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from clusterlab.geometry.distances import compute_raw_distances, to_raw
from clusterlab.geometry.kdtree import (
    KDTree,
    Traversal,
    allocate_traversal,
    compute_box_distance,
    compute_leaf_distances,
    compute_node_diameters,
    count_below,
    find_next_leaf,
    get_kdtree,
    get_search_chunk_size,
    start_traversal,
)
from clusterlab.geometry.neighbors import query_nearest
from clusterlab.geometry.space import MetricSpace
from clusterlab.methods.declaration import (
    ALL_METRICS,
    NOISE,
    FittedModel,
    Method,
    Parameter,
    Prediction,
    compute_kdtree_limits,
    find_nearest_training_rows,
    is_finite_with_shape,
)
from clusterlab.runtime import progress
from clusterlab.runtime.array_types import BoolArray, FloatArray, IntArray
from clusterlab.runtime.compiled import kernel, routine
from clusterlab.runtime.threads import map_row_chunks

_RADIUS_TOLERANCE = 1 + 1e-12
"""Factor that includes rows exactly at the radius despite rounding errors."""
_BATCH_SIZE = 64
"""Maximum number of core rows of one leaf that share a tree traversal."""


@dataclass(frozen=True, eq=False, kw_only=True)
class DBSCANModel(FittedModel):
    is_core: BoolArray
    eps: float

    def get_resolved_options(self) -> dict[str, Any]:
        return {"eps": self.eps}

    def is_valid(self, row_count: int, k: int, column_count: int) -> bool:
        return is_finite_with_shape(self.is_core, row_count)

    def predict(self, training_space: MetricSpace, queries: MetricSpace) -> Prediction:
        """Label `queries` with the cluster of the nearest core row within `eps`, else NOISE."""
        rows, distances = find_nearest_training_rows(training_space, queries)
        is_within_radius = distances <= self.eps * _RADIUS_TOLERANCE
        labels = np.where(is_within_radius & self.is_core[rows], self.labels[rows], NOISE)
        undecided_rows, core_rows = (
            np.flatnonzero(is_within_radius & ~self.is_core[rows]),
            np.flatnonzero(self.is_core),
        )
        if len(undecided_rows) and len(core_rows):
            nearest_cores = query_nearest(
                training_space.take_rows(core_rows), queries.take_rows(undecided_rows)
            )
            is_reachable = nearest_cores.distances[:, 0] <= self.eps * _RADIUS_TOLERANCE
            labels[undecided_rows[is_reachable]] = self.labels[
                core_rows[nearest_cores.rows[is_reachable, 0]]
            ]
        return Prediction(labels)


def compute_k_distances(space: MetricSpace, min_samples: int) -> FloatArray:
    """Return the sorted core distances of at most 5,000 sampled rows."""
    return space.cache.get_or_compute(
        ("k-distances", min_samples),
        lambda: np.sort(query_nearest(space, space.get_sample(5000), min_samples).distances[:, -1]),
    )


def estimate_radius(space: MetricSpace, min_samples: int) -> float:
    """Choose the radius with the most stable cluster count, from 1 to 3 times the knee.

    The knee of the k-distance curve alone tends to fragment sparse clusters. Above 5,000 rows the
    knee is used directly.
    """

    def find_stable_radius() -> float:
        radii = _find_knee_radius(space, min_samples) * 3 ** np.linspace(
            0, 1, 10 if len(space) <= 5000 else 1
        )
        if len(radii) == 1 or not compute_k_distances(space, min_samples).any():
            return float(radii[0])
        cluster_counts = [
            fit_dbscan(space, radius, min_samples).labels.max() + 1 for radius in radii
        ]
        frequencies = [cluster_counts.count(count) if count > 1 else 0 for count in cluster_counts]
        return float(radii[np.argmax(frequencies)])

    def choose_radius() -> float:
        is_geographic = space.metric == "haversine"
        return (
            _shrink_below_percolation(space, min_samples, find_stable_radius())
            if is_geographic
            else find_stable_radius()
        )

    return space.cache.get_or_compute(("suggested radius", min_samples), choose_radius)


def _shrink_below_percolation(space: MetricSpace, min_samples: int, radius: float) -> float:
    """If one cluster dominates at `radius`, shrink it until none has over a third of the rows.

    Density falls smoothly from a city center, so the knee finds the city, not its hot spots.
    """

    def compute_top_two_sizes(eps: float) -> IntArray:
        sizes = np.bincount(fit_dbscan(space, eps, min_samples).labels + 1, minlength=3)[1:]
        return np.sort(sizes)[-2:]

    second_size, largest_size = compute_top_two_sizes(radius)
    if 2 * largest_size <= len(space) or 10 * second_size >= largest_size:
        return radius
    smaller_radii = (radius * 0.8**step for step in range(1, 13))
    return next(
        (eps for eps in smaller_radii if 0 < 3 * compute_top_two_sizes(eps)[1] <= len(space)),
        radius,
    )


def _find_knee_radius(space: MetricSpace, min_samples: int) -> float:
    """Return the radius at which the k-distance curve lies farthest below its chord."""
    curve = compute_k_distances(space, min_samples)
    if not curve.any():  # All core distances are 0: stay below the smallest non-zero distance.
        distances = space.get_sample(1000).compute_distances()
        return float(distances[distances > 0].min() / 2) if distances.any() else 1.0
    curve = curve[curve > 0]
    return float(curve[np.argmax(np.linspace(curve[0], curve[-1], len(curve)) - curve)])


def fit_dbscan(
    space: MetricSpace,
    eps: float | None = None,
    min_samples: int = 5,
    k: None = None,
    seed: int = 0,
) -> DBSCANModel:
    radius = estimate_radius(space, min_samples) if eps is None else eps
    tree, limit = get_kdtree(space), max(to_raw(space.measure, radius * _RADIUS_TOLERANCE), 5e-324)
    # A leaf with `min_samples` rows and a diameter below the radius has only core rows.
    is_core = ((compute_node_diameters(tree) < radius) & (tree.stop - tree.start >= min_samples))[
        tree.leaf_index
    ]
    undecided_rows = np.flatnonzero(~is_core)
    map_row_chunks(
        lambda chunk: _mark_core_rows(tree, undecided_rows[chunk], limit, min_samples, is_core),
        len(undecided_rows),
        get_search_chunk_size(tree),
    )
    position = np.empty_like(tree.order)
    position[tree.order] = np.arange(len(space))
    is_core_by_row = is_core[position]
    labels = _label_clusters(tree, is_core, position[is_core_by_row], limit)
    return DBSCANModel(labels=labels[position], is_core=is_core_by_row, eps=radius)


@kernel
def _mark_core_rows(
    tree: KDTree, rows: IntArray, limit: float, min_samples: int, is_core: BoolArray
) -> None:
    traversal = allocate_traversal(tree)
    for row in rows:
        point, neighbor_count = tree.points[row], 0
        stack_size = start_traversal(tree, traversal, tree.leaf_index[row], point, point)
        while neighbor_count < min_samples:
            leaf, stack_size = find_next_leaf(
                tree, traversal, stack_size, point, point, limit, tree.first_child, -1
            )
            if leaf < 0:
                break
            neighbor_count += count_below(
                traversal.raw_distances,
                compute_leaf_distances(tree, traversal, leaf, point)[1],
                limit,
            )
        is_core[row] = neighbor_count >= min_samples


def _label_clusters(tree: KDTree, is_core: BoolArray, seeds: IntArray, limit: float) -> IntArray:
    row_count = len(is_core)
    # Unvisited rows stay at the front of each leaf; `unvisited_counts` is per node.
    unvisited_tree = tree._replace(columns=tree.columns.copy(), order=np.arange(row_count))
    unvisited_counts, labels = tree.stop - tree.start, np.full(row_count, NOISE)
    stack, counters = np.empty(row_count, np.int64), np.zeros(4, np.int64)
    budget = 8 * get_search_chunk_size(tree)
    while _expand_clusters(
        unvisited_tree, unvisited_counts, is_core, seeds, limit, labels, stack, counters, budget
    ):
        progress.report_progress(counters[0] / len(seeds))
    return labels


@routine
def _pop_batch(
    tree: KDTree,
    stack: IntArray,
    pending_count: int,
    batch: IntArray,
    low: FloatArray,
    high: FloatArray,
) -> int:
    """Copy the top rows of `stack` that share a leaf to `batch` and return their count.

    Their bounding box is written to `low` and `high`.
    """
    batch_size, leaf = 0, tree.leaf_index[stack[pending_count - 1]]
    while (
        batch_size < min(pending_count, _BATCH_SIZE)
        and tree.leaf_index[stack[pending_count - 1 - batch_size]] == leaf
    ):
        batch[batch_size] = stack[pending_count - 1 - batch_size]
        for j in range(len(low)):
            value = tree.points[batch[batch_size], j]
            low[j] = min(low[j], value) if batch_size else value
            high[j] = max(high[j], value) if batch_size else value
        batch_size += 1
    return batch_size


@routine
def _remove_reachable_rows(
    tree: KDTree, traversal: Traversal, start: int, count: int, point: FloatArray, limit: float
) -> int:
    """Move rows within `limit` of `point` to the end of the range; return the remaining count."""
    rows, columns = tree.order, tree.columns
    compute_raw_distances(tree.measure, columns, start, count, point, traversal.raw_distances)
    if count_below(traversal.raw_distances, count, limit):
        for position in range(start + count - 1, start - 1, -1):
            if traversal.raw_distances[position - start] < limit:
                count -= 1
                rows[position], rows[start + count] = rows[start + count], rows[position]
                for j in range(len(columns)):
                    columns[j, position] = columns[j, start + count]
    return count


@kernel
def _expand_clusters(
    tree: KDTree,
    unvisited_counts: IntArray,
    is_core: BoolArray,
    seeds: IntArray,
    limit: float,
    labels: IntArray,
    stack: IntArray,
    counters: IntArray,
    budget: int,
) -> bool:
    """Expand about `budget` core rows, saving state in `counters`. Return False when finished."""
    processed_count, pending_count, seed_index, cluster_count = (
        counters[0],
        counters[1],
        counters[2],
        counters[3],
    )
    traversal, batch = allocate_traversal(tree), np.empty(_BATCH_SIZE, np.int64)
    low, high = np.empty(tree.low.shape[1]), np.empty(tree.low.shape[1])
    while processed_count < counters[0] + budget:
        if pending_count == 0:
            while seed_index < len(seeds) and labels[seeds[seed_index]] != NOISE:
                seed_index += 1
            if seed_index == len(seeds):
                return False
            labels[seeds[seed_index]], stack[0] = cluster_count, seeds[seed_index]
            pending_count, cluster_count = 1, cluster_count + 1
        # Depth-first order empties the tree early, which makes later queries cheap.
        batch_size = _pop_batch(tree, stack, pending_count, batch, low, high)
        pending_count, processed_count = pending_count - batch_size, processed_count + batch_size
        stack_size = start_traversal(tree, traversal, tree.leaf_index[batch[0]], low, high)
        while True:
            leaf, stack_size = find_next_leaf(
                tree, traversal, stack_size, low, high, limit, unvisited_counts, 0
            )
            if leaf < 0:
                break
            count = unvisited_counts[leaf]
            for member in range(batch_size):
                point = tree.points[batch[member]]
                if count and (leaf == 0 or compute_box_distance(tree, leaf, point, point) < limit):
                    count = _remove_reachable_rows(
                        tree, traversal, tree.start[leaf], count, point, limit
                    )
            for position in range(
                tree.start[leaf] + count, tree.start[leaf] + unvisited_counts[leaf]
            ):
                row = tree.order[position]
                if is_core[row] and labels[row] == NOISE:
                    stack[pending_count], pending_count = row, pending_count + 1
                labels[row] = cluster_count - 1
            visited_count = unvisited_counts[leaf] - count
            while visited_count and leaf >= 0:
                unvisited_counts[leaf] -= visited_count
                leaf = tree.parent[leaf]
    counters[0], counters[1], counters[2], counters[3] = (
        processed_count,
        pending_count,
        seed_index,
        cluster_count,
    )
    return True


METHOD = Method(
    name="dbscan",
    title="Crowds (DBSCAN)",
    prose_name="DBSCAN",
    guidance="Suits groups of any shape amid noise; fails where groups differ in density.",
    run=fit_dbscan,
    parameters=(
        Parameter(
            "eps", "Radius", "Rows within this distance are neighbours.", None, excludes_low=True
        ),
        Parameter(
            "min_samples",
            "Rows that make a crowd",
            "A core row has this many rows within the radius, counting itself.",
            5,
            low=1,
            high=5000,
            is_integer=True,
            slider_range=(1, 50),
        ),
    ),
    get_metrics=lambda options: ALL_METRICS,
    get_row_limits=lambda space, options: compute_kdtree_limits(space, 50_000, 2_000_000),
    takes_k=False,
    saved_records={"dbscan": DBSCANModel},
)
