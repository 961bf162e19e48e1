import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from clusterlab.evaluation.gap import compute_gap_statistic
from clusterlab.evaluation.scores import (
    build_contingency_frame,
    compute_adjusted_rand,
    compute_external_scores,
    compute_internal_scores,
)
from clusterlab.evaluation.stability import BootstrapStability
from clusterlab.geometry.metrics import make_space
from clusterlab.methods.settings import Settings, fit_model
from clusterlab.runtime.errors import ClusterlabError

REFERENCE_DIRECTORY = Path(__file__).parents[1] / "data" / "reference"


def load_r_cases(name, **required_arguments):
    for case in json.loads((REFERENCE_DIRECTORY / f"{name}.json").read_text())["cases"]:
        if all(case["arguments"][key] == value for key, value in required_arguments.items()):
            points = pd.read_csv(REFERENCE_DIRECTORY / case["input"]).to_numpy()
            yield pytest.param(points, case["arguments"], case["results"], id=case["input"])


def get_score_values(scores):
    return {score.name: score.value for score in scores}


@pytest.mark.parametrize(("points", "arguments", "expected"), list(load_r_cases("cluster_stats")))
def test_dunn_and_silhouette_equal_r(points, arguments, expected):
    space = make_space(points, arguments["metric"])
    scores = get_score_values(compute_internal_scores(space, np.array(arguments["labels"])))
    assert scores["dunn"] == pytest.approx(expected["dunn"])
    assert scores["silhouette"] == pytest.approx(expected["average_silhouette"])


@pytest.mark.parametrize(
    ("points", "arguments", "expected"), list(load_r_cases("clusterboot", multipleboot=False))
)
def test_stability_approximates_r(points, arguments, expected):
    settings, labels = Settings("kmeans", arguments["k"]), np.array(expected["labels"])
    stability = BootstrapStability(
        make_space(points), settings, labels, resample_count=120
    ).compute_stability()
    assert stability == pytest.approx(expected["mean_jaccard"], abs=0.08)


@pytest.mark.parametrize(
    ("points", "arguments", "expected"), list(load_r_cases("clusgap", spaceH0="scaledPCA"))
)
def test_gap_statistic_approximates_r(points, arguments, expected):
    gap = compute_gap_statistic(
        make_space(points), Settings("kmeans"), np.arange(1, 7), reference_count=40
    )
    assert gap.values == pytest.approx(expected["gap"], abs=0.1)


def test_scores_match_sklearn_and_exclude_noise():
    rng = np.random.default_rng(0)
    points, labels, true_labels = (
        rng.normal(size=(90, 3)),
        rng.integers(-1, 3, 90),
        rng.integers(0, 4, 90),
    )
    internal, is_clustered = (
        get_score_values(compute_internal_scores(make_space(points), labels)),
        labels >= 0,
    )
    for name in ("calinski_harabasz", "davies_bouldin", "silhouette"):
        expected = getattr(metrics, f"{name}_score")(points[is_clustered], labels[is_clustered])
        assert internal[name] == pytest.approx(expected)
    external = get_score_values(compute_external_scores(labels, true_labels))
    assert compute_adjusted_rand(labels, true_labels) == pytest.approx(external["adjusted_rand"])
    assert external["homogeneity"] == pytest.approx(metrics.homogeneity_score(true_labels, labels))
    expected_nmi = metrics.normalized_mutual_info_score(true_labels, labels)
    assert external["mutual_information"] == pytest.approx(expected_nmi)


def test_sum_of_squares_is_equal_for_precomputed_distances():
    space, labels = make_space([[0.0], [2.0], [10.0], [14.0]]), np.array([0, 0, 1, 1])
    for tested_space in (space, make_space(space.compute_distances(), "precomputed")):
        assert get_score_values(compute_internal_scores(tested_space, labels))[
            "within_squares"
        ] == pytest.approx(10)


def test_undefined_scores_report_reason():
    for labels in ([0, 0, 0], [-1, -1, -1], [0, 1, 2]):
        silhouette = compute_internal_scores(make_space([[0], [1], [5]]), np.array(labels))[1]
        assert np.isnan(silhouette.value)
        assert "at least two clusters" in silhouette.interpretation


def test_contingency_skips_missing_labels_and_rejects_length_mismatch():
    table = build_contingency_frame(np.array([0, 0, 1, -1, 1]), ["b", "a", "b", "a", None])
    assert table.to_dict("index") == {
        -1: {"a": 1, "b": 0},
        0: {"a": 1, "b": 1},
        1: {"a": 0, "b": 1},
    }
    with pytest.raises(ClusterlabError, match="one known group for each row"):
        build_contingency_frame([0, 1], ["a"])


def test_merging_two_distant_clusters_leaves_the_others_stable():
    rng = np.random.default_rng(0)
    space = make_space(rng.normal(size=(160, 2)) + np.repeat([0, 20, 40, 60], 40)[:, None])
    settings = Settings("kmeans", 4)
    labels = fit_model(space, settings).labels
    merged_labels = np.unique(
        np.where(labels == labels[0], labels[-1], labels), return_inverse=True
    )[1]
    stability = BootstrapStability(space, settings, merged_labels).compute_stability()
    assert stability[merged_labels[0]] < 0.7
    assert stability[merged_labels[[40, 80]]] == pytest.approx(1)


def test_dunn_interpretation_omits_infinity_for_zero_diameter():
    dunn = compute_internal_scores(make_space([[0], [0], [5], [5]]), np.array([0, 0, 1, 1]))[-1]
    assert "single spot" in dunn.interpretation and "inf" not in dunn.interpretation
