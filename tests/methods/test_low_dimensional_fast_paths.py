"""The fast paths for many rows in few dimensions match the reference results."""

import numpy as np
import pytest
from scipy import sparse
from scipy.cluster import hierarchy
from scipy.spatial import KDTree
from sklearn import cluster

import clusterlab as cl
from clusterlab.geometry.metrics import make_space
from clusterlab.geometry.neighbors import find_neighbors
from clusterlab.geometry.similarity import build_neighbor_graph
from clusterlab.methods import graph_cuts, multigrid


def make_multiscale_clusters(seed, row_count=2500):
    """Generate clusters whose densities differ a millionfold, with duplicates that
    exceed a leaf.
    """
    rng = np.random.default_rng(seed)
    labels = rng.integers(6, size=row_count)
    deviations = np.array([0, 0.002, 0.05, 0.3, 1, 3])[labels, None]
    return rng.normal(0, 3, (6, 2))[labels] + deviations * rng.normal(size=(row_count, 2))


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev"])
@pytest.mark.parametrize(("eps", "min_samples"), [(0.003, 4), (0.1, 10), (0.5, 60), (2.0, 1)])
def test_dbscan_matches_sklearn_when_leaf_diameter_is_below_eps(metric, eps, min_samples):
    points = make_multiscale_clusters(min_samples)
    actual, expected = (
        estimator_class(eps, min_samples=min_samples, metric=metric).fit(points)
        for estimator_class in (cl.DBSCAN, cluster.DBSCAN)
    )
    assert np.array_equal(actual.core_sample_indices_, expected.core_sample_indices_)
    assert np.array_equal(actual.labels_, expected.labels_)


@pytest.mark.parametrize("neighbor_count", [1, 4, 70])
def test_neighbors_are_exact_when_estimated_radius_is_too_small(neighbor_count):
    points = make_multiscale_clusters(neighbor_count)
    space = make_space(points)
    neighbors = find_neighbors(space, neighbor_count)
    np.testing.assert_allclose(
        neighbors.distances, KDTree(points).query(points, range(1, neighbor_count + 1))[0]
    )
    np.testing.assert_allclose(
        np.linalg.norm(points[neighbors.rows] - points[:, None], axis=2), neighbors.distances
    )
    assert np.array_equal(neighbors.rows, neighbors.rows[space.first_duplicate])


def test_single_linkage_is_exact_when_leaves_are_pruned():
    points = make_multiscale_clusters(0)
    linkage = cl.Agglomerative(2, linkage="single").fit(points).linkage_matrix_
    np.testing.assert_allclose(linkage[:, 2], hierarchy.linkage(points, "single")[:, 2])


def make_cycle_graph(node_count):
    directed_cycle = sparse.csr_array(
        (np.ones(node_count), np.roll(np.arange(node_count), 1), np.arange(node_count + 1))
    )
    return directed_cycle + directed_cycle.T


@pytest.fixture
def strip_graph(monkeypatch):
    monkeypatch.setattr(graph_cuts, "_MULTIGRID_NODE_THRESHOLD", 1000)
    return build_neighbor_graph(
        make_space(np.random.default_rng(0).random((3000, 2)) * [2.5, 1]), 10
    )


def test_multigrid_finds_the_eigenvalues_of_a_cycle():
    laplacian = (1 + 1e-8) * sparse.eye_array(2000, format="csr") - make_cycle_graph(2000) / 2
    values, _ = multigrid.compute_smallest_eigenpairs(laplacian, np.full(2000, 2000**-0.5), 3)
    expected = 1 + 1e-8 - np.cos(2 * np.pi * np.array([1, 1, 2]) / 2000)
    np.testing.assert_allclose(values, expected, rtol=1e-2)


def test_multigrid_matches_factorization_and_falls_back_without_convergence(
    strip_graph, monkeypatch
):
    approximate = graph_cuts.compute_spectrum(strip_graph, 4)
    monkeypatch.setattr(multigrid, "_MAX_ITERATIONS", 1)
    exact = graph_cuts.compute_spectrum(strip_graph, 4)
    assert not np.array_equal(approximate.values, exact.values)
    np.testing.assert_allclose(approximate.values, exact.values, rtol=1e-3)
    np.testing.assert_allclose(approximate.vectors, exact.vectors, atol=0.01 * exact.vectors.max())


def test_eigenpairs_are_exact_with_regularized_degrees(strip_graph):
    degrees = strip_graph.sum(axis=1) + 0.5
    values, vectors = graph_cuts.compute_leading_eigenpairs(strip_graph, degrees, 3)
    scaled = vectors / np.sqrt(degrees[:, None])
    np.testing.assert_allclose(strip_graph @ scaled, degrees[:, None] * scaled * values, atol=1e-6)
