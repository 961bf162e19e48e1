"""Counts the distances that a best-first nearest-neighbor search computes in a scikit-learn tree.

Best-first search opens nodes in order of their lower bound, and stops when that bound exceeds the
k-th distance. It therefore opens exactly the nodes whose bound, and whose ancestors' bounds, are
within the final k-th distance, so the count needs no priority queue.
"""

from typing import Any

import numpy as np

from clusterlab.runtime.array_types import FloatArray

_RELATIVE_TOLERANCE = 1e-9
"""A node whose bound equals the k-th distance is opened, whatever the rounding error."""


def compute_mean_distance_count(tree: Any, queries: FloatArray, neighbor_count: int) -> float:
    """Return the mean number of distances per query in `tree`, a KDTree or a BallTree.

    Distances to the points in opened leaves count, as do distances to the centers of balls.
    Checks of a k-d tree's boxes do not.
    """
    _, _, nodes, bounds = tree.get_arrays()
    is_ball_tree = len(bounds) == 1
    max_distances = tree.query(queries, k=neighbor_count)[0][:, -1] * (1 + _RELATIVE_TOLERANCE)
    distance_count = 0
    pending = [(0, np.arange(len(queries)))]
    while pending:
        node_index, query_indices = pending.pop()
        node, points = nodes[node_index], queries[query_indices]
        if is_ball_tree:
            distance_count += len(points)
            lower_bounds = np.linalg.norm(points - bounds[0, node_index], axis=1) - node["radius"]
            lower_bounds -= node["radius"] * _RELATIVE_TOLERANCE
        else:
            lower_bounds = np.linalg.norm(points - points.clip(*bounds[:, node_index]), axis=1)
        query_indices = query_indices[lower_bounds <= max_distances[query_indices]]
        if node["is_leaf"]:
            distance_count += len(query_indices) * int(node["idx_end"] - node["idx_start"])
        else:
            pending += [(2 * node_index + offset, query_indices) for offset in (1, 2)]
    return distance_count / len(queries)
