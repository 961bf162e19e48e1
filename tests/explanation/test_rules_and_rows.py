"""Rules report held-out accuracy, and representative rows match worked examples."""

import numpy as np
import pandas as pd
import pytest

from clusterlab.explanation.rows import (
    compute_row_distances,
    find_representative_rows,
    select_nearest_rows,
)
from clusterlab.explanation.rules import fit_rules
from clusterlab.geometry.metrics import make_space
from clusterlab.preparation import PreprocessingConfig, prepare_table
from clusterlab.tables import as_table


def build_rule_set(frame, groups):
    prepared = prepare_table(as_table(pd.DataFrame(frame)), PreprocessingConfig())
    return fit_rules(prepared, np.asarray(groups)[prepared.rows])


@pytest.mark.parametrize(("offset", "threshold"), [(0, "50"), (5e9, "5,000,000,050")])
def test_separated_values_give_one_rounded_threshold(offset, threshold):
    rng = np.random.default_rng(0)
    age = offset + np.r_[rng.uniform(20, 46, 90), rng.uniform(54, 80, 60)]
    rule_set = build_rule_set(
        {"age": age, "noise": rng.normal(size=150)}, np.repeat([1, 2], [90, 60])
    )
    assert [(rule.conditions, rule.cluster) for rule in rule_set.rules] == [
        ((f"age is at most {threshold}",), 1),
        ((f"age is above {threshold}",), 2),
    ]
    assert (rule_set.accuracy, rule_set.test_count, rule_set.baseline) == (1, 50, 0.6)


def test_rules_for_random_labels_have_chance_accuracy():
    rng = np.random.default_rng(1)
    rule_sets = [
        build_rule_set(rng.normal(size=(90, 100)), rng.integers(1, 3, 90)) for _ in range(12)
    ]
    assert np.mean([rule_set.accuracy for rule_set in rule_sets]) == pytest.approx(0.5, abs=0.08)


def test_rule_condition_mentions_missing_values():
    size = np.r_[np.linspace(1, 2, 80), np.linspace(8, 9, 20)]
    size[:6] = np.nan
    rule_set = build_rule_set(
        {"size": size, "other": np.sin(np.arange(100))}, np.repeat([1, 2], [80, 20])
    )
    assert rule_set.rules[0].conditions == ("size is at most 5 (or blank)",)


def test_one_cluster_has_no_rules():
    assert build_rule_set(np.random.default_rng(2).normal(size=(40, 2)), [1] * 40) is None


def test_representative_rows_match_worked_example():
    values = np.array([-30.0, -2, -1, 0, 1, 2, 6, 10, 11, 12])[:, None]
    representatives = find_representative_rows(
        make_space(values), np.repeat([1, 2], [7, 3]), 1, count=1
    )
    assert (
        representatives.typical,
        representatives.borderline,
        representatives.neighboring_clusters,
        representatives.outlying,
    ) == (
        3,
        6,
        2,
        0,
    )


def test_nearest_rows_respect_count_radius_and_metric():
    points = [[0, 0], [3, 3], [0, 5], [0, 0], [9, 9]]
    euclidean_distances = compute_row_distances(make_space(points), 0)
    assert select_nearest_rows(euclidean_distances, 3).rows.tolist() == [3, 1, 2]
    assert select_nearest_rows(euclidean_distances, 99).rows.tolist() == [3, 1, 2, 4]
    assert select_nearest_rows(
        compute_row_distances(make_space(points, "manhattan"), 0), 9, 5
    ).rows.tolist() == [3, 2]
