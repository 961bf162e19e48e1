"""Undo names each steering action, and a change that drops one says so."""

import numpy as np
import pytest

import clusterlab as cl
from clusterlab.ui.state.action_labels import describe_action
from clusterlab.ui.state.model import State
from clusterlab.ui.state.reconciliation import describe_dropped_edits


@pytest.fixture(scope="module")
def analysis():
    points = np.repeat([[0.0], [10.0]], 10, axis=0) + np.random.default_rng(0).random((20, 1))
    return cl.analyze(points, "kmeans", k=2)


def test_undo_names_each_action(analysis):
    moved, subset = analysis.move_rows([0, 1], 3), analysis.analyze_subset(range(10), k=2)
    start = State(analysis.table)
    for before, after, expected in (
        (analysis, moved, "the move of 2 rows"),
        (analysis, analysis.move_rows([0], 0), "the removal of 1 row"),
        (analysis, analysis.confirm_rows([0]), "the confirmation of 1 row"),
        (moved, moved.learn(), "the refit to your answers"),
        (analysis, analysis.with_labels({0: "a", 19: "b"}), "the refit to the labels"),
        (analysis, subset, "clustering only 10 rows"),
        (subset, analysis, "the return to all rows"),
        (subset, analysis.with_subclusters(subset), "the split into sub-clusters"),
    ):
        assert describe_action(start.with_analysis(before), start.with_analysis(after)) == expected


def test_a_dropped_move_is_reported_except_on_entering_a_subset(analysis):
    moved = analysis.move_rows([0, 1], 3)
    assert describe_dropped_edits(moved, analysis) == ["a move of 2 rows"]
    assert describe_dropped_edits(moved, moved.analyze_subset(range(10), k=2)) == []
