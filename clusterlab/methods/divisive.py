"""DIANA: start from one cluster and repeatedly split the one with the largest diameter.

Kaufman and Rousseeuw (1990), chapter 6. The row farthest on average from the others starts a
splinter group, and rows follow it one by one while they are on average nearer to the splinter
than to the rest. A split's height is the diameter of the cluster. Time is rows squared for each
level of the tree, and memory rows squared. A tie goes to the first row.
"""

import numpy as np

from clusterlab.geometry.space import MetricSpace
from clusterlab.methods.declaration import ALL_METRICS, Method, compute_pairwise_limits
from clusterlab.methods.hierarchy import (
    HEIGHT_PARAMETER,
    HierarchicalModel,
    build_hierarchical_model,
    build_sorted_linkage,
)
from clusterlab.runtime import progress
from clusterlab.runtime.array_types import BoolArray, FloatArray, IntArray
from clusterlab.runtime.compiled import kernel


def fit_divisive(space: MetricSpace, k: int, seed: int, height: float | None) -> HierarchicalModel:
    return build_hierarchical_model(
        space.cache.get_or_compute("divisive tree", lambda: _build_divisive_linkage(space)),
        k,
        height,
    )


def _build_divisive_linkage(space: MetricSpace) -> FloatArray:
    distances = space.compute_distances()
    pending_clusters = [np.arange(len(space))] if len(space) > 1 else []
    edges, heights = np.empty((len(space) - 1, 2), np.int64), np.empty(len(space) - 1)
    merge_index = len(heights)
    while pending_clusters:
        progress.report_progress(1 - merge_index / len(space))
        members = pending_clusters.pop()
        in_splinter, diameter = find_splinter_group(distances, members)
        if diameter == 0:  # Duplicate rows: any split is equivalent.
            in_splinter[: len(members) // 2], in_splinter[len(members) // 2 :] = True, False
        children = members[in_splinter], members[~in_splinter]
        merge_index -= 1  # Fill from the end, so that children precede their parent.
        edges[merge_index], heights[merge_index] = (children[0][0], children[1][0]), diameter
        pending_clusters += [child for child in children if len(child) > 1]
    return build_sorted_linkage(edges, heights)


@kernel
def find_splinter_group(distances: FloatArray, members: IntArray) -> tuple[BoolArray, float]:
    """Return the mask of `members` in the splinter group, and the diameter of `members`."""
    member_count, diameter = len(members), 0.0
    total_distances, splinter_distances = np.zeros(member_count), np.zeros(member_count)
    for i in range(member_count):
        for other in members:
            total_distances[i] += distances[members[i], other]
            diameter = max(diameter, distances[members[i], other])
    in_splinter = np.zeros(member_count, np.bool_)
    next_index = 0
    for i in range(member_count):
        next_index = i if total_distances[i] > total_distances[next_index] else next_index
    for splinter_size in range(1, member_count):
        in_splinter[next_index] = True
        moved_row, max_gain = members[next_index], 0.0
        for i in range(member_count if splinter_size < member_count - 1 else 0):
            splinter_distances[i] += distances[moved_row, members[i]]
            mean_to_rest = (total_distances[i] - splinter_distances[i]) / (
                member_count - splinter_size - 1
            )
            if (
                not in_splinter[i]
                and mean_to_rest - splinter_distances[i] / splinter_size > max_gain
            ):
                next_index, max_gain = i, mean_to_rest - splinter_distances[i] / splinter_size
        if max_gain == 0:
            break
    return in_splinter, diameter


METHOD = Method(
    name="divisive",
    title="Splitting tree (DIANA)",
    prose_name="divisive hierarchical clustering (DIANA)",
    guidance="Suits finding the few main divisions first; a bad early split is never undone.",
    run=fit_divisive,
    parameters=(HEIGHT_PARAMETER,),
    get_metrics=lambda options: ALL_METRICS,
    get_row_limits=lambda space, options: compute_pairwise_limits(space, 6000, 15_000),
    saved_records={"tree": HierarchicalModel},
)
