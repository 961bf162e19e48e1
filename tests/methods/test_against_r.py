import json
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import clusterlab as cl

REFERENCE_DIRECTORY = Path(__file__).parents[1] / "data" / "reference"


def parametrize_r_cases(name):
    reference_cases = json.loads((REFERENCE_DIRECTORY / f"{name}.json").read_text())["cases"]
    return pytest.mark.parametrize(
        ("X", "given", "expected"),
        [
            (
                np.loadtxt(REFERENCE_DIRECTORY / case["input"], delimiter=",", skiprows=1),
                case["arguments"],
                case["results"],
            )
            for case in reference_cases
        ],
    )


@parametrize_r_cases("agnes")
def test_agglomerative_matches_agnes(X, given, expected):
    model = cl.Agglomerative(linkage=given["method"], metric=given["metric"]).fit(X)
    np.testing.assert_allclose(model.linkage_matrix_[:, 2], expected["heights"], rtol=1e-9)
    assert model.coefficient_ == pytest.approx(expected["agglomerative_coefficient"], rel=1e-9)


@parametrize_r_cases("diana")
def test_divisive_matches_diana(X, given, expected):
    for k, labels in expected["cuts"].items():
        model = cl.Divisive(int(k), metric=given["metric"]).fit(X)
        assert model.labels_.tolist() == labels
    np.testing.assert_allclose(model.linkage_matrix_[:, 2], expected["heights"], rtol=1e-9)
    assert model.coefficient_ == pytest.approx(expected["divisive_coefficient"], rel=1e-9)


@parametrize_r_cases("pam")
def test_kmedoids_inertia_does_not_exceed_pam(X, given, expected):
    model = cl.KMedoids(given["k"], metric=given["metric"]).fit(X)
    assert model.inertia_ <= expected["total_distance"] * (1 + 1e-9)
    if sorted(model.medoid_indices_) == expected["medoids"]:
        assert adjusted_rand_score(model.labels_, expected["labels"]) == 1


@parametrize_r_cases("cmeans")
def test_fuzzy_matches_cmeans(X, given, expected):
    initial_centers = np.array(given["centers"])
    model = cl.FuzzyCMeans(
        len(initial_centers), m=given["m"], init=initial_centers, tol=1e-15, max_iter=5000
    ).fit(X)
    np.testing.assert_allclose(model.cluster_centers_, expected["centers"], atol=1e-5)
    np.testing.assert_allclose(model.memberships_, expected["memberships"], atol=1e-5)
    for name in ("objective", "partition_coefficient", "partition_entropy"):
        assert getattr(model, f"{name}_") == pytest.approx(expected[name], abs=1e-5)
