"""Groupings are matched by row overlap, independently of their cluster numbers."""

import numpy as np
import pandas as pd
import pytest

from clusterlab import ClusterlabError, analyze
from clusterlab.analysis import run_analysis
from clusterlab.analysis.comparison import Grouping, compare_groupings
from clusterlab.analysis.trials import build_trial_settings
from clusterlab.figures.comparison import plot_flow_diagram
from clusterlab.tables import as_table


def make_grouping(labels, names):
    return Grouping(np.array(labels), tuple(names), tuple(range(len(names))))


def test_renumbering_moves_no_row():
    comparison = compare_groupings(
        make_grouping([1, 1, 2, 2, 0], "AB"), make_grouping([2, 2, 1, 1, 0], "XY")
    )
    assert (
        comparison.moved_rows.tolist(),
        comparison.scores[0].value,
        comparison.find_splits(),
    ) == ([], 1, [])


def test_split_moves_smaller_part_and_is_merge_in_reverse():
    before = make_grouping([1, 1, 1, 1, 1, 2, 2, -1], "AB")
    after = make_grouping([1, 1, 1, 3, 3, 2, 0, 1], "XYZ")
    comparison = compare_groupings(before, after)
    assert comparison.moved_rows.tolist() == [3, 4, 6]
    assert (
        comparison.find_splits()
        == compare_groupings(after, before).find_merges()
        == [("A", "“X” and “Z”")]
    )
    assert sum(plot_flow_diagram(comparison, ("Was", "Now")).data[0].link.value) == 7


def test_known_grouping_excludes_missing_values():
    table = as_table(pd.DataFrame({"x": [1.5, 2, 3, 4], "kind": ["a", None, "b", "b"]}))
    known_grouping = Grouping.from_column(table, "kind")
    assert (known_grouping.labels.tolist(), known_grouping.names) == ([2, -1, 1, 1], ("b", "a"))
    with pytest.raises(ClusterlabError, match="no row in common"):
        compare_groupings(known_grouping, make_grouping([-1, 1, -1, -1], "X"))


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_alternative_methods_fit_with_same_cluster_count(metric):
    values = np.random.default_rng(0).normal(size=(60, 2)) + np.repeat([0, 9, 18], 20)[:, None]
    analysis = analyze(values, "kmedoids", 3, metric=metric)
    alternatives = build_trial_settings(analysis)
    assert len(alternatives) == 11 and alternatives["agglomerative"].metric == metric
    assert {
        run_analysis(analysis.prepared, settings).k
        for settings in alternatives.values()
        if settings.k
    } == {3}


@pytest.mark.parametrize(
    ("clusters", "expected_rows"),
    [
        ([2, 2, 2, 1, 1, 1, 1, 1, 1], []),
        ([2, 2, 2, 1, 1, 2, 1, 1, 0], [5, 8]),
        ([1, 1, 4, 2, 2, 2, 3, 3, 3], []),
        ([1, 1, 4, 2, 2, 2, 3, 3, 2], [8]),
        ([0] * 9, [*range(9)]),
    ],
)
def test_misplaced_rows_are_independent_of_cluster_counts(clusters, expected_rows):
    comparison = compare_groupings(
        make_grouping(np.repeat([1, 2, 3], 3), "ABC"), make_grouping(clusters, "WXYZ")
    )
    assert comparison.misclassified_rows.tolist() == expected_rows
