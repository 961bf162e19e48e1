"""The public functions for comparisons and rules."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score, silhouette_score

import clusterlab as cl

FRAME = pd.DataFrame(
    {
        "x": [0.1, 0.2, 0.4, 0.5, 0.7, 5.1, 5.2, 5.6, np.nan],
        "size": ["S", "S", "S", "L", None, "L", "L", "L", "S"],
    },
    index=list("ihgfedcba"),
)


@pytest.fixture(scope="module")
def analysis():
    return cl.analyze(FRAME, "kmeans", 2, columns=["x"], gaps="drop")


def test_comparison_with_known_groups_skips_blank_and_excluded_rows(analysis):
    comparison = cl.compare_clusters(analysis, "size")
    assert comparison.crosstab.to_dict() == {"L": {1: 1, 2: 3}, "S": {1: 3, 2: 0}}
    assert comparison.mismatches.to_dict("index") == {"f": {"cluster": 1, "reference": "L"}}
    expected = adjusted_rand_score(list("SSSLLLL"), [1, 1, 1, 1, 2, 2, 2])
    assert comparison.scores["adjusted_rand"] == pytest.approx(expected)


def test_comparison_with_an_analysis_lists_moved_rows_despite_renumbering(analysis):
    comparison = cl.compare_clusters(analysis.move_rows(["e", "f"], 2), analysis)
    assert comparison.crosstab.to_dict() == {1: {1: 2, 2: 3}, 2: {1: 3, 2: 0}}
    assert comparison.mismatches.index.tolist() == ["f", "e"]
    assert cl.compare_clusters(analysis, analysis).mismatches.empty


def test_comparison_rejects_an_invalid_reference(analysis):
    reversed_analysis = cl.analyze(FRAME[::-1], "kmeans", 2, columns=["x"])
    for reference, message in (
        ("sise", "Did you mean “size”"),
        ([1, 2], "`reference` is of type list"),
        (reversed_analysis, "differ in their index or ids"),
    ):
        with pytest.raises(cl.ClusterlabError, match=message):
            cl.compare_clusters(analysis, reference)


def test_comparison_rejects_reordered_ids_on_an_equal_index():
    frame = pd.DataFrame({"customer id": [f"C{n}" for n in range(30)], "x": np.arange(30) ** 1.5})
    first = cl.analyze(frame, "kmeans", 2)
    second = cl.analyze(frame[::-1].reset_index(drop=True), "kmeans", 2)
    with pytest.raises(cl.ClusterlabError, match="differ in their index or ids"):
        cl.compare_clusters(first, second)


def test_method_scores_match_separate_analyses():
    points = np.random.default_rng(0).normal(size=(60, 2))
    analysis = cl.analyze(points, "kmeans", 3, scaling="none")
    scores = cl.compare_methods(analysis)
    assert scores["error"].isna().all()
    for method in "kmeans", "kmedoids", "agglomerative":
        clusters = cl.analyze(points, method, 3, scaling="none").clusters
        columns = ["k", "largest_fraction", "agreement", "silhouette"]
        assert scores.loc[method, columns].tolist() == pytest.approx(
            [
                3,
                (clusters == 1).mean(),
                adjusted_rand_score(analysis.clusters, clusters),
                silhouette_score(points, clusters),
            ]
        )


def test_a_method_that_cannot_be_fitted_reports_its_error():
    two_rows = cl.analyze([[1.5], [1.5], [1.5], [2.5]], "kmeans", 2)
    scores = cl.compare_methods(two_rows.move_rows(0, 3))
    assert scores.loc["kmeans", "k"] == 3
    assert "only 2 distinct rows" in scores.loc["kmedoids", "error"]
    assert scores.loc["kmedoids"].drop("error").isna().all()


def test_rules_follow_edits_and_need_enough_rows(analysis):
    frame = pd.DataFrame({"age": np.repeat([20.5, 50.5, 80.5], 12) + np.arange(36) / 10})
    three_clusters = cl.analyze(frame, "kmeans", 3)
    rule_set = cl.find_rules(three_clusters)
    assert [rule.cluster for rule in rule_set.rules] == [1, 2, 3]
    assert (rule_set.accuracy, rule_set.test_count) == (1, 12)
    assert {rule.cluster for rule in cl.find_rules(three_clusters.merged(1, 2)).rules} == {1, 2}
    assert cl.find_rules(analysis) is None


@pytest.mark.parametrize("function", [cl.find_rules, cl.compare_methods])
def test_a_table_is_not_an_analysis(function):
    with pytest.raises(cl.ClusterlabError, match="`analysis` is of type DataFrame"):
        function(FRAME)
