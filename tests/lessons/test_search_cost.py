"""The distance counts that the lesson on nearest neighbors shows."""

import heapq

import numpy as np
import pytest
from sklearn.neighbors import BallTree, KDTree

from clusterlab.lessons.search_cost import compute_mean_distance_count


def count_with_priority_queue(tree, query, neighbor_count):
    """Run the best-first search itself, and count its distances."""
    points, order, nodes, bounds = tree.get_arrays()
    queue, distances, center_count = [], [], 0

    def push_node(index):
        nonlocal center_count
        if isinstance(tree, BallTree):
            center_count += 1
            bound = np.linalg.norm(query - bounds[0, index]) - nodes["radius"][index]
        else:
            bound = np.linalg.norm(query - query.clip(*bounds[:, index]))
        heapq.heappush(queue, (bound, index))

    push_node(0)
    while queue:
        bound, index = heapq.heappop(queue)
        if len(distances) >= neighbor_count and bound > distances[neighbor_count - 1] + 1e-12:
            break
        if nodes["is_leaf"][index]:
            leaf_points = points[order[nodes["idx_start"][index] : nodes["idx_end"][index]]]
            distances = sorted([*distances, *np.linalg.norm(leaf_points - query, axis=1)])
        else:
            push_node(2 * index + 1)
            push_node(2 * index + 2)
    return len(distances) + center_count


@pytest.mark.parametrize(("tree_class", "expected"), [(KDTree, 3), (BallTree, 3 + 3)])
def test_search_opens_only_the_nearer_of_two_distant_leaves(tree_class, expected):
    points = np.array([[0.0], [1], [2], [100], [101], [102]])
    assert compute_mean_distance_count(tree_class(points, 2), points, 2) == expected


@pytest.mark.parametrize("tree_class", [KDTree, BallTree])
@pytest.mark.parametrize(("leaf_size", "column_count"), [(1, 2), (5, 2), (3, 8), (100, 2)])
def test_count_matches_a_priority_queue_search(tree_class, leaf_size, column_count):
    points = np.random.default_rng(0).normal(size=(60, column_count))
    tree = tree_class(points, leaf_size)
    expected = np.mean([count_with_priority_queue(tree, query, 3) for query in points])
    assert compute_mean_distance_count(tree, points, 3) == pytest.approx(expected)
