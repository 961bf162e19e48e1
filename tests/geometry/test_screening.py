"""Pruning leaves with `LeafFilter` changes no result, ties included."""

import numpy as np
import pytest

from clusterlab.geometry import screening
from clusterlab.geometry.kdtree import get_kdtree
from clusterlab.geometry.metrics import make_space
from clusterlab.geometry.neighbors import find_neighbors, query_nearest
from clusterlab.methods.linkages.ward import compute_ward_linkage

NORMAL_POINTS = np.random.default_rng(0).normal(size=(1200, 32))
TABLES = {
    "plain": NORMAL_POINTS,
    "ties": 1.0 * (NORMAL_POINTS > 1.3),
    "huge": 1e100 * NORMAL_POINTS + 1e105,
    "tiny": 1e-100 * NORMAL_POINTS,
    "far apart": NORMAL_POINTS + 1e4 * (np.arange(1200) % 2)[:, None],
    "outlier": np.r_[NORMAL_POINTS[1:], 1e30 * NORMAL_POINTS[:1]],
}


@pytest.mark.parametrize("name", TABLES)
def test_leaf_filter_preserves_neighbors_and_ward_linkage(name, monkeypatch):
    def compute_results():
        space = make_space(TABLES[name])
        queries = make_space(np.r_[TABLES[name][:80] * 1.25, 1e110 * NORMAL_POINTS[:1]])
        return (
            *find_neighbors(space, 5),
            *query_nearest(space, queries),
            compute_ward_linkage(space),
        )

    filtered_results = compute_results()
    monkeypatch.setattr(screening, "_MAX_ROWS", 0)
    for actual, expected in zip(filtered_results, compute_results(), strict=True):
        assert np.array_equal(actual, expected)


def test_leaf_filter_keeps_about_one_leaf_per_neighbor():
    tree = get_kdtree(make_space(NORMAL_POINTS))
    marks = screening.build_leaf_filter(tree, 100, 1).compute_marks(NORMAL_POINTS[:100] + 0.1, 1)
    assert (marks[:, tree.first_child == 0] != screening.PRUNED).sum(axis=1).mean() < 1.1
