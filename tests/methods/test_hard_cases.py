"""Edge cases on which other clustering libraries have crashed or given wrong results."""

import tracemalloc

import numpy as np
import pytest
from scipy.spatial.distance import pdist
from sklearn.datasets import make_blobs
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score

import clusterlab as cl
from clusterlab.geometry.metrics import make_space
from clusterlab.methods import METHODS, hierarchy


def test_dbscan_is_exact_for_float32_with_large_offset():
    X = np.array([[500000, 500000], [500000, 500001], [500000, 500006]], np.float32)
    assert cl.DBSCAN(2, min_samples=1).fit_predict(X).tolist() == [0, 0, 1]


def test_dbscan_includes_row_exactly_at_eps():
    assert cl.DBSCAN(0.1, min_samples=2).fit_predict([[0.2], [0.1 + 0.2], [9]]).tolist() == [
        0,
        0,
        -1,
    ]


def test_singleton_mixture_component_has_positive_covariance():
    model = cl.GaussianMixture(2).fit([[0], [5000]])
    assert sorted(model.labels_) == [0, 1]
    assert np.isfinite(model.covariances_).all()
    assert model.covariances_.min() > 0


@pytest.mark.parametrize("values", [[2, 7, 8], [0, 1, 2, 3, 4, 5]])
def test_tree_cut_gives_exactly_k_clusters(values):
    for k in range(1, len(values) + 1):
        labels = cl.Agglomerative(k, linkage="single").fit_predict(np.array(values)[:, None])
        assert len(set(labels)) == k


def test_centroid_linkage_preserves_inversion():
    model = cl.Agglomerative(2, linkage="centroid").fit([[0, 0], [2, 0], [1, 1.8]])
    np.testing.assert_allclose(model.linkage_matrix_[:, 2], [2, 1.8])
    assert model.labels_.tolist() == [0, 0, 1]


def test_height_cut_and_largest_gap_match_worked_example():
    model = cl.Agglomerative(None, linkage="single", height=2).fit([[0], [1], [10], [11], [20]])
    assert model.labels_.tolist() == [0, 0, 1, 1, 2]
    assert hierarchy.find_largest_gap(model.linkage_matrix_) == 3
    assert hierarchy.compute_cut_height(model.linkage_matrix_, 3) == 5


def test_singleton_cluster_has_zero_silhouette():
    scores = cl.silhouette_samples([[0], [0.1], [1]], [0, 0, 1])
    np.testing.assert_allclose(scores, [0.9, 8 / 9, 0])


@pytest.mark.parametrize("m", [1.0001, 2, 20])
def test_fuzzy_memberships_sum_to_one_and_are_one_hot_at_centers(m):
    model = cl.FuzzyCMeans(2, m=m).fit([[0], [1], [2], [100], [101], [102]])
    np.testing.assert_allclose(model.memberships_.sum(axis=1), 1)
    np.testing.assert_array_equal(model.predict_proba(model.cluster_centers_), np.eye(2))


@pytest.mark.parametrize("m", [None, 2])
def test_fuzzy_keeps_25_centers_separated(m):
    X, y = make_blobs(1000, 8, centers=25, cluster_std=0.5, random_state=0)
    model = cl.FuzzyCMeans(25, m=m).fit(X)
    assert pdist(model.cluster_centers_).min() > 3
    assert adjusted_rand_score(y, model.labels_) == 1


def test_fuzzy_warns_on_center_collapse_and_default_m_avoids_it():
    X, y = make_blobs(300, 100, centers=4, center_box=(-1, 1), random_state=0)
    with pytest.warns(ConvergenceWarning, match="collapsed"):
        assert cl.FuzzyCMeans(4, m=2).fit(X).collapsed_
    model = cl.FuzzyCMeans(4).fit(X)
    assert not model.collapsed_
    assert adjusted_rand_score(y, model.labels_) == 1


@pytest.mark.parametrize("split", ["embedding", "halving"])
@pytest.mark.parametrize("seed", range(10))
def test_spectral_cuts_weak_edge_between_triangles(seed, split):
    affinities = np.kron(np.eye(2), 100 * (1 - np.eye(3)))
    affinities[2, 3] = affinities[3, 2] = 1
    labels = cl.Spectral(2, affinity="precomputed", split=split, random_state=seed).fit_predict(
        affinities
    )
    assert adjusted_rand_score(labels, [0, 0, 0, 1, 1, 1]) == 1


@pytest.mark.parametrize("k", [2, 3, 5])
def test_spectral_splits_no_component(k):
    X, y = make_blobs(200, centers=100 * np.arange(10).reshape(5, 2), random_state=0)
    labels = cl.Spectral(k).fit_predict(X)
    assert len(set(labels)) == k
    assert len(set(zip(y, labels, strict=True))) == 5


def test_dbscan_memory_is_linear_in_row_count():
    X = np.random.default_rng(0).random((200_000, 2))
    cl.DBSCAN(0.2).fit(X[:100])
    tracemalloc.start()
    labels = cl.DBSCAN(0.2).fit_predict(X)  # About four billion neighbor pairs.
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert set(labels) == {0}
    assert peak_bytes < 20 * X.nbytes


def test_deep_tree_is_cut_without_recursion():
    model = cl.Agglomerative(3, linkage="single").fit(np.arange(20_000.0)[:, None] ** 2)
    assert np.bincount(model.labels_).tolist() == [19_998, 1, 1]
    assert sorted(hierarchy.compute_leaf_spans(model.linkage_matrix_).order) == list(range(20_000))


@pytest.mark.parametrize(
    ("value", "expected_message"), [(np.inf, "inf"), (1e200, "too large"), (np.nan, "gaps")]
)
def test_nonfinite_or_huge_values_raise_error(value, expected_message):
    with pytest.raises(cl.ClusterlabError, match=expected_message):
        cl.KMeans(2).fit([[0], [1], [value]])


def test_default_eps_finds_hot_spots_in_one_town_but_does_not_split_two_towns():
    rng = np.random.default_rng(0)
    town = rng.normal([40, 10], 0.02, (900, 2))
    hot_spots = rng.normal(np.repeat([[40, 10.03], [40.02, 9.98]], 50, axis=0), 0.0005)
    one_town_labels = (
        METHODS["dbscan"].fit(make_space(np.vstack([town, hot_spots]), "haversine")).labels
    )
    assert (
        np.bincount(one_town_labels[one_town_labels >= 0]).max() <= 1000 / 3
        and 0 <= one_town_labels[-1] != one_town_labels[900] >= 0
    )
    two_town_labels = (
        METHODS["dbscan"].fit(make_space(np.vstack([town, town[:300] + 3]), "haversine")).labels
    )
    assert np.bincount(two_town_labels[two_town_labels >= 0]).max() > 850
