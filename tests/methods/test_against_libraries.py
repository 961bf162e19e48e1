import numpy as np
import pytest
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist, pdist
from sklearn import cluster, datasets, metrics, mixture

import clusterlab as cl
from clusterlab.evaluation.silhouette import compute_silhouettes, estimate_silhouettes
from clusterlab.geometry.metrics import make_space
from clusterlab.methods import graph_cuts
from clusterlab.methods.spectral import get_similarity_graph

adjusted_rand_score = metrics.adjusted_rand_score


def make_blobs(row_count, column_count=3, cluster_count=4, cluster_std=1.5, seed=0):
    return datasets.make_blobs(
        row_count, column_count, centers=cluster_count, cluster_std=cluster_std, random_state=seed
    )


@pytest.mark.parametrize("row_count", [2, 90, 1800])
@pytest.mark.parametrize(
    "linkage_method", ["single", "complete", "average", "weighted", "centroid", "ward"]
)
def test_linkage_matches_scipy(linkage_method, row_count):
    X, _ = make_blobs(row_count)
    linkage = cl.Agglomerative(linkage=linkage_method).fit(X).linkage_matrix_
    np.testing.assert_allclose(linkage, hierarchy.linkage(X, linkage_method), rtol=1e-9)


@pytest.mark.parametrize("linkage_method", ["complete", "average", "ward"])
def test_long_nearest_neighbor_chain_matches_scipy(linkage_method):
    X = np.cumsum(np.linspace(2, 1, 1600) + np.random.default_rng(0).random(1600) * 1e-4)[:, None]
    linkage = cl.Agglomerative(linkage=linkage_method).fit(X).linkage_matrix_
    np.testing.assert_allclose(linkage[:, 2], hierarchy.linkage(X, linkage_method)[:, 2], rtol=1e-9)


def test_ward_costs_sum_to_total_sum_of_squares_with_ties():
    X = np.random.default_rng(0).integers(0, 12, (4000, 3)).astype(float)
    tree = cl.Agglomerative(linkage="ward").fit(X).linkage_matrix_
    assert hierarchy.is_valid_linkage(tree)
    assert (tree[:, 2] ** 2).sum() / 2 == pytest.approx(len(X) * X.var(axis=0).sum())


@pytest.mark.parametrize("linkage_method", ["average", "centroid"])
def test_cophenetic_correlation_equals_scipy(linkage_method):
    X, _ = make_blobs(150)
    model = cl.Agglomerative(linkage=linkage_method).fit(X)
    expected = hierarchy.cophenet(model.linkage_matrix_, pdist(X))[0]
    assert model.cophenetic_correlation_ == pytest.approx(expected)


def compute_naive_genie_labels(X, k, threshold):
    distances, labels = cdist(X, X), np.arange(len(X))
    while len(sizes := np.unique(labels, return_counts=True)[1]) > k:
        gini = np.abs(sizes - sizes[:, None]).sum() / 2 / ((len(sizes) - 1) * len(X))
        is_allowed = labels != labels[:, None]
        if gini > threshold:
            is_allowed &= np.bincount(labels)[labels] == sizes.min()
        a, b = divmod(np.where(is_allowed, distances, np.inf).argmin(), len(X))
        labels[labels == labels[a]] = labels[b]
    return labels


@pytest.mark.parametrize("threshold", [0.1, 0.3, 0.5, 1.0])
def test_genie_matches_naive_implementation(threshold):
    X, _ = make_blobs(160, 2, cluster_std=2.5)
    for k in (2, 5, 30):
        labels = cl.Agglomerative(k, linkage="genie", gini_threshold=threshold).fit_predict(X)
        assert adjusted_rand_score(labels, compute_naive_genie_labels(X, k, threshold)) == 1


def test_kmeans_matches_sklearn_with_same_init():
    X, _ = make_blobs(3000, cluster_std=4)
    model = cl.KMeans(4, init=X[:4], tol=0, max_iter=20).fit(X)
    reference = cluster.KMeans(4, init=X[:4], n_init=1, tol=0, max_iter=20).fit(X)
    np.testing.assert_allclose(model.cluster_centers_, reference.cluster_centers_)
    np.testing.assert_array_equal(model.labels_, reference.labels_)
    assert model.inertia_ == pytest.approx(reference.inertia_)


def test_kmeans_finds_rare_distant_cluster_in_large_table():
    X, y = make_blobs(100_000, cluster_std=0.5)
    X[:6] += 300
    X[:6], y[:6] = X[0] + np.eye(6, 3), 4
    assert adjusted_rand_score(cl.KMeans(5).fit_predict(X), y) > 0.99


def test_kmedoids_reaches_swap_optimum_on_large_table():
    X, _ = make_blobs(1500, cluster_count=3, cluster_std=4)
    model, distances = cl.KMedoids(3).fit(X), cdist(X, X)
    assert model.inertia_ == pytest.approx(distances[model.medoid_indices_].min(axis=0).sum())
    for removed_index in range(3):
        remaining_distances = distances[np.delete(model.medoid_indices_, removed_index)].min(axis=0)
        assert np.minimum(distances, remaining_distances).sum(axis=1).min() >= model.inertia_ * (
            1 - 1e-6
        )


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev", "precomputed"])
@pytest.mark.parametrize(("eps", "min_samples"), [(0.5, 1), (0.8, 5), (1.0, 12), (30, 4)])
def test_dbscan_equals_scikit_learn(eps, min_samples, metric):
    X, _ = make_blobs(1500)
    X = cdist(X, X) if metric == "precomputed" else X
    model = cl.DBSCAN(eps, min_samples=min_samples, metric=metric).fit(X)
    reference = cluster.DBSCAN(eps, min_samples=min_samples, metric=metric).fit(X)
    np.testing.assert_array_equal(model.core_sample_indices_, reference.core_sample_indices_)
    np.testing.assert_array_equal(model.labels_, reference.labels_)


@pytest.mark.parametrize(("min_cluster_size", "min_samples"), [(10, 1), (25, 2), (30, None)])
def test_hdbscan_agrees_with_scikit_learn(min_cluster_size, min_samples):
    X, _ = make_blobs(1200, 2, cluster_count=6, cluster_std=0.9)
    model = cl.HDBSCAN(min_cluster_size, min_samples=min_samples).fit(X)
    reference = cluster.HDBSCAN(min_cluster_size, min_samples=min_samples, copy=True).fit(X)
    # A larger `min_samples` creates tied edges, and a tied row may join either cluster.
    assert adjusted_rand_score(model.labels_, reference.labels_) >= (1 if min_samples else 0.99)
    assert np.abs(model.probabilities_ - reference.probabilities_).mean() < (
        1e-9 if min_samples else 0.01
    )


@pytest.mark.parametrize("covariance_type", ["full", "tied", "diag", "spherical"])
def test_mixture_reaches_the_optimum_of_scikit_learn(covariance_type):
    X, _ = make_blobs(700, cluster_count=3, cluster_std=[1, 1.5, 2])
    model = cl.GaussianMixture(3, covariance_type=covariance_type, tol=1e-12, max_iter=2000).fit(X)
    reference = mixture.GaussianMixture(
        3,
        covariance_type=covariance_type,
        tol=1e-12,
        max_iter=2000,
        means_init=model.means_,
        random_state=0,
    ).fit(X)
    assert model.log_likelihood_ == pytest.approx(reference.score(X) * len(X), abs=1e-4)
    assert (model.bic_, model.aic_) == pytest.approx((reference.bic(X), reference.aic(X)), abs=1e-3)
    np.testing.assert_allclose(model.covariances_, reference.covariances_, atol=1e-3)
    np.testing.assert_allclose(model.memberships_, reference.predict_proba(X), atol=1e-3)


@pytest.mark.parametrize("split", ["embedding", "halving"])
@pytest.mark.parametrize("affinity", ["nearest_neighbors", "gaussian"])
def test_spectral_separates_noisy_rings(affinity, split):
    X, y = datasets.make_circles(600, noise=0.07, factor=0.4, random_state=0)
    assert (
        adjusted_rand_score(cl.Spectral(2, affinity=affinity, split=split).fit_predict(X), y) > 0.98
    )


@pytest.mark.parametrize("column_count", [2, 8])
def test_sparse_eigenvalues_equal_dense_ones(column_count):
    graph = get_similarity_graph(
        make_space(make_blobs(900, column_count, cluster_count=2, cluster_std=3)[0])
    ).adjacency
    scale = graph.sum(axis=1) ** -0.5
    expected = np.linalg.eigvalsh(np.eye(900) - scale * graph.toarray() * scale[:, None])[:6]
    np.testing.assert_allclose(graph_cuts.compute_spectrum(graph, 6).values, expected, atol=1e-8)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
def test_silhouettes_equal_scikit_learn(metric):
    X, y = make_blobs(700, cluster_std=3)
    expected = metrics.silhouette_samples(X, y, metric=metric)
    np.testing.assert_allclose(compute_silhouettes(make_space(X, metric), y), expected, atol=1e-7)


def test_estimated_silhouettes_are_close_and_skip_noise():
    X, y = make_blobs(31_000, 2)
    y[:10] = -1
    space = make_space(X)
    estimate = estimate_silhouettes(space, y)
    assert np.isnan(estimate[:10]).all()
    np.testing.assert_allclose(estimate, compute_silhouettes(space, y), atol=0.02)


@pytest.mark.parametrize("column_count", [63, 64, 300, 2500])
def test_kmeans_matches_sklearn_on_wide_rows(column_count):
    X, true_labels = make_blobs(131, column_count, cluster_std=8)
    model = cl.KMeans(4, init=X[:4]).fit(X)
    reference = cluster.KMeans(4, init=X[:4], n_init=1, tol=0).fit(X)
    np.testing.assert_allclose(model.cluster_centers_, reference.cluster_centers_, atol=1e-9)
    assert model.inertia_ == pytest.approx(reference.inertia_)
    assert adjusted_rand_score(cl.KMeans(4).fit_predict(X), true_labels) == 1
