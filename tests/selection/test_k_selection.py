from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import make_circles

from clusterlab.evaluation.elbow import compute_elbow_curve
from clusterlab.geometry.metrics import make_space
from clusterlab.methods import METHODS
from clusterlab.methods.settings import Settings, fit_model
from clusterlab.runtime.errors import ClusterlabError
from clusterlab.selection.k_selection import compare_k_values, recommend_k

# "smoothed" counts themes by a curve of its own.
GEOMETRIC_METHODS = [name for name in METHODS if METHODS[name].takes_k and name != "smoothed"]
METHOD_CRITERIA = {
    "latent": "bic",
    "mixture": "bic",
    "spectral": "eigengap",
    "agglomerative": "tree_gap",
    "divisive": "tree_gap",
}


def make_blob_grid(side, size):
    centers = 12.0 * np.indices((side, side)).reshape(2, -1).T
    return np.random.default_rng(0).normal(np.repeat(centers, size, axis=0))


@pytest.mark.parametrize("method", GEOMETRIC_METHODS)
def test_every_criterion_finds_four_distant_blobs(method):
    space = make_space(make_blob_grid(2, 40))
    recommendation = compare_k_values(space, Settings(method))
    names = {"elbow", "silhouette", "gap", "evidence", METHOD_CRITERIA.get(method, "gap")}
    assert {c.name: c.k for c in recommendation.criteria} == dict.fromkeys(names, 4)
    assert {len(c.values) for c in recommendation.criteria} == {len(recommendation.k_values)}
    assert recommendation.agreement == "All the criteria agree on 4."
    assert recommend_k(space, Settings(method)) == recommendation.k == 4


def test_smoothed_kmeans_finds_four_distant_blobs_by_its_own_criterion():
    space, settings = make_space(make_blob_grid(2, 40)), Settings("smoothed")
    recommendation = compare_k_values(space, settings)
    assert {criterion.name: criterion.k for criterion in recommendation.criteria} == {"evidence": 4}
    assert recommend_k(space, settings) == recommendation.k == 4


def test_many_clusters_are_found():
    assert recommend_k(make_space(make_blob_grid(5, 30)), Settings("kmeans")) == 25


def test_two_rings_are_two_for_a_graph_cut_and_curves_for_round_groups_abstain():
    rows = make_circles(300, noise=0.04, factor=0.4, random_state=0)[0]
    recommendation = compare_k_values(make_space(rows), Settings("spectral"))
    assert recommendation.k == 2
    assert {c.name: c.k for c in recommendation.criteria if c.k} == {"eigengap": 2, "evidence": 2}


@pytest.mark.parametrize("method", ["kmeans", "mixture"])
def test_no_number_is_marked_for_a_method_that_cuts_the_rings(method):
    rows = make_circles(300, noise=0.04, factor=0.4, random_state=0)[0]
    recommendation = compare_k_values(make_space(rows), Settings(method))
    assert not recommendation.is_supported and "spectral" in recommendation.agreement


@pytest.mark.parametrize("rows", [[[1]], [[1], [2]], [[1], [2], [9]], [[1]] * 30 + [[4]] * 30])
@pytest.mark.parametrize("method", ["kmeans", "mixture", "spectral", "agglomerative"])
def test_few_distinct_rows_get_advice(rows, method):
    assert compare_k_values(make_space(rows), Settings(method)).k == min(2, len(rows))


def test_a_method_without_k_is_refused():
    with pytest.raises(ClusterlabError, match="finds the number of clusters itself"):
        compare_k_values(make_space([[0], [1]]), Settings("dbscan"))


def test_the_elbow_never_rises_where_plain_fits_do():
    space = make_space(make_blob_grid(3, 15))
    single_step = Settings("kmeans", options=(("init", "random"), ("n_init", 1), ("max_iter", 1)))
    fits = [fit_model(space, replace(single_step, k=k)) for k in range(1, 41)]
    assert np.diff([fit.inertia for fit in fits]).max() > 0
    assert np.diff(compute_elbow_curve(space, single_step, range(1, 41)).inertia).max() < 0


def test_the_elbow_of_a_large_table_is_that_of_all_rows():
    space = make_space(make_blob_grid(2, 6000))
    elbow = compute_elbow_curve(space, Settings("kmeans"), range(1, 7))
    assert elbow.knee == 4
    assert elbow.inertia[3] == pytest.approx(fit_model(space, Settings("kmeans", 4)).inertia)
