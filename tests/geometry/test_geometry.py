import numpy as np
import pytest
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import cdist, pdist, squareform
from sklearn.decomposition import PCA
from sklearn.metrics.pairwise import haversine_distances

from clusterlab import ClusterlabError
from clusterlab.geometry.axes import compute_principal_axes
from clusterlab.geometry.metrics import make_space
from clusterlab.geometry.neighbors import find_neighbors, query_nearest
from clusterlab.geometry.projections import compute_mds_layout
from clusterlab.geometry.spanning import get_spanning_tree
from clusterlab.geometry.tsne import compute_gradient, compute_joint_affinities, compute_tsne_layout
from clusterlab.runtime import progress

METRICS = "euclidean sqeuclidean cityblock chebyshev minkowski mahalanobis cosine correlation"


def make_points(row_count, column_count, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(row_count, column_count)) + 4 * rng.integers(
        0, 2, (row_count, column_count)
    )


def compute_scipy_distances(X, metric):
    return squareform(pdist(X, metric, **({"p": 3} if metric == "minkowski" else {})))


@pytest.mark.parametrize("metric", METRICS.split())
def test_distances_and_neighbors_match_scipy(metric):
    X = make_points(700, 5)
    space, expected = make_space(X, metric, p=3), compute_scipy_distances(X, metric)
    np.testing.assert_allclose(space.compute_distances(), expected, atol=1e-9)
    np.testing.assert_allclose(
        find_neighbors(space, 6).distances, np.sort(expected)[:, :6], atol=1e-9
    )


@pytest.mark.parametrize("metric", ["hamming", "jaccard"])
def test_binary_distances_match_scipy(metric):
    X = make_points(60, 4) > 3
    np.testing.assert_allclose(
        make_space(X, metric).compute_distances(), compute_scipy_distances(X, metric)
    )


def test_hamming_counts_any_difference_as_one():
    assert make_space([[0.1, 5], [0.2, 5]], "hamming").compute_distances()[0, 1] == 0.5


def test_great_circle_distance_is_in_meters():
    coordinates = np.random.default_rng(0).uniform([-90, -180], [90, 180], (50, 2))
    expected = haversine_distances(np.radians(coordinates)) * 6_371_008.8
    np.testing.assert_allclose(
        make_space(coordinates, "great-circle").compute_distances(), expected, rtol=1e-8
    )


def test_mahalanobis_ignores_linearly_dependent_column():
    X = make_points(80, 2)
    space = make_space(np.column_stack([X, X.sum(axis=1)]), "mahalanobis")
    np.testing.assert_allclose(
        space.compute_distances(), compute_scipy_distances(X, "mahalanobis"), atol=1e-8
    )


def test_cosine_treats_zero_row_as_orthogonal():
    np.testing.assert_allclose(
        make_space([[0, 0], [0, 0], [3, 4]], "cosine").compute_distances()[0], [0, 0, 1]
    )


@pytest.mark.parametrize(
    ("values", "metric", "expected_message"),
    [
        (np.ones((3, 2)), "precomputed", "one column for each row"),
        ([[0, 1], [2, 0]], "precomputed", "differ by direction"),
        ([[0, -1], [-1, 0]], "precomputed", "cannot be -1"),
        ([[120, 0]], "haversine", "latitude"),
        ([[0]], "nearness", "no distance 'nearness'"),
    ],
)
def test_invalid_metric_input_raises_error(values, metric, expected_message):
    with pytest.raises(ClusterlabError, match=expected_message):
        make_space(values, metric)


def test_query_nearest_matches_brute_force():
    X, queries = make_points(3000, 2), make_points(200, 2, seed=1)
    neighbors = query_nearest(make_space(X), make_space(queries))
    np.testing.assert_array_equal(neighbors.rows[:, 0], cdist(queries, X).argmin(axis=1))


@pytest.mark.parametrize("min_samples", [1, 7])
@pytest.mark.parametrize("column_count", [1, 2, 9])
@pytest.mark.parametrize("digits", [0, 12])
def test_spanning_tree_is_minimal_with_and_without_ties(column_count, min_samples, digits):
    X = make_points(1200, column_count).round(digits)
    distances = cdist(X, X)
    core_distances = np.sort(distances)[:, min_samples - 1]
    reachability = np.maximum(distances, np.maximum.outer(core_distances, core_distances))
    expected = linkage(squareform(reachability, checks=False), "single")[:, 2]
    for space in (make_space(X), make_space(distances, "precomputed")):
        tree = get_spanning_tree(space, min_samples)
        np.testing.assert_allclose(tree.lengths, expected, atol=1e-12)
        np.testing.assert_allclose(reachability[*tree.edges.T], expected, atol=1e-12)


@pytest.mark.parametrize("shape", [(100, 6), (6, 100)])
def test_principal_axes_match_scikit_learn(shape):
    X = make_points(*shape)
    axes, expected = compute_principal_axes(X, 3), PCA(3, svd_solver="full").fit(X)
    np.testing.assert_allclose(axes.explained_variance_ratio, expected.explained_variance_ratio_)
    np.testing.assert_allclose(axes.project_points(X), expected.transform(X), atol=1e-9)


def test_collinear_wide_rows_project_to_zero_on_second_axis():
    X = np.outer([0.0, 1, 2, 7], make_points(1, 50))
    axes = compute_principal_axes(X, 2)
    np.testing.assert_allclose(axes.directions.T @ axes.directions, np.eye(2), atol=1e-12)
    np.testing.assert_allclose(axes.project_points(X)[:, 1], 0, atol=1e-9)


def test_mds_preserves_planar_distances():
    X = make_points(600, 2)
    space = make_space(cdist(X, X), "precomputed")
    np.testing.assert_allclose(pdist(compute_mds_layout(space, space)), pdist(X), atol=1e-7)


def test_tsne_gives_duplicate_rows_equal_coordinates():
    X = make_points(30, 4)
    layout = compute_tsne_layout(make_space(np.vstack([X, X[:5]])))
    np.testing.assert_array_equal(layout[30:], layout[:5])
    assert len(np.unique(layout, axis=0)) == 30


def test_tsne_affinities_match_sklearn_and_gradient_approximates_exact():
    from sklearn.manifold._t_sne import _joint_probabilities_nn
    from sklearn.neighbors import kneighbors_graph

    rng = np.random.default_rng(0)
    X, layout = rng.normal(size=(600, 5)), rng.normal(0, 8, (600, 2))
    P = compute_joint_affinities(make_space(X))
    expected_affinities = _joint_probabilities_nn(
        kneighbors_graph(X, 90, mode="distance").power(2), 30, 0
    )
    assert np.abs(P.toarray() - expected_affinities.toarray()).sum() < 0.005
    offsets = layout[:, None] - layout
    similarities = 1 / (1 + (offsets**2).sum(axis=2))
    expected_gradient = np.einsum(
        "ij,ijk->ik",
        (P.toarray() - similarities / (similarities.sum() - 600)) * similarities,
        offsets,
    )
    actual_gradient = compute_gradient(
        (P.indptr.astype(np.int64), P.indices.astype(np.int64), P.data), layout, 1
    )
    assert np.linalg.norm(actual_gradient - expected_gradient) < 0.02 * np.linalg.norm(
        expected_gradient
    )


def test_tsne_reports_progress_and_can_be_canceled():
    fractions = []

    def record_and_cancel(text, fraction):
        if text.startswith("Laying out"):
            fractions.append(fraction)
            if fraction > 0.1:
                raise InterruptedError

    with progress.use_listener(record_and_cancel), pytest.raises(InterruptedError):
        compute_tsne_layout(make_space(np.random.default_rng(0).normal(size=(200, 3))))
    assert fractions == sorted(fractions) and len(set(fractions)) > 20
