"""Extreme magnitudes, shapes and settings give a correct result or a descriptive error."""

import gc
import weakref

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import clusterlab as cl
from clusterlab.analysis import Settings, run_analysis
from clusterlab.methods import centers
from clusterlab.preparation import encoding
from clusterlab.selection import automatic

GROUPS = np.arange(90) % 3
X = np.random.default_rng(0).normal(size=(90, 3)) + 9 * np.eye(3)[GROUPS]


@pytest.mark.parametrize("keywords", [{"metric": "mahalanobis"}, {"whiten": True}])
def test_whitening_rejects_more_columns_than_rows(keywords):
    wide = np.random.default_rng(0).normal(size=(30, 40))
    with pytest.raises(cl.ClusterlabError, match="more rows than columns"):
        cl.analyze(wide, "kmeans", 3, **keywords)


def test_mahalanobis_is_offered_only_where_it_is_defined():
    assert "mahalanobis" in cl.analyze(X, "kmeans", 2).prepared.metrics
    assert "mahalanobis" not in cl.analyze(X[:3], "kmeans", 2).prepared.metrics


@pytest.mark.parametrize("run", [cl.analyze, cl.KMeans(3).fit, cl.pairwise_distances])
def test_differences_whose_squares_underflow_are_rejected(run):
    with pytest.raises(cl.ClusterlabError, match="smaller unit"):
        run(X * 1e-200)


@pytest.mark.parametrize("unit", [1e-100, 1e100])
def test_k_medoids_is_scale_invariant(unit):
    expected = cl.KMedoids(6).fit(X).medoid_indices_
    np.testing.assert_array_equal(cl.KMedoids(6).fit(X * unit).medoid_indices_, expected)


@pytest.mark.parametrize("unit", [1e-20, 1e20])
def test_minkowski_power_that_overflows_or_underflows_is_rejected(unit):
    with pytest.raises(cl.ClusterlabError, match="lower p"):
        cl.pairwise_distances(X * unit, "minkowski", 20)
    actual = cl.pairwise_distances(X * unit, "minkowski", 3)
    np.testing.assert_allclose(actual / unit, cl.pairwise_distances(X, "minkowski", 3))


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"p": None}, "p is None"),
        ({"init": [[1], [1, 2]]}, "rows of numbers"),
        ({"k": 10**400}, "whole number"),
        ({"method": ["kmeans"]}, "no method"),
    ],
)
def test_malformed_settings_are_rejected(keywords, cause):
    with pytest.raises(cl.ClusterlabError, match=cause):
        cl.analyze(X, **{"method": "kmeans", "k": 2} | keywords)


def test_huge_sparse_affinity_is_rejected_before_densifying():
    with pytest.raises(cl.ClusterlabError, match="limit"):
        cl.Spectral(affinity="precomputed").fit(sparse.eye_array(300_000).tocsr())


def test_dense_affinity_graph_cache_is_bounded():
    prepared, graphs = cl.analyze(X, "kmeans", 2).prepared, []
    for width in range(1, 13):
        options = (("affinity", "gaussian"), ("width", width))
        analysis = run_analysis(prepared, Settings("spectral", 3, options=options))
        graphs.append(
            weakref.ref(analysis.fit.model.get_graph(analysis.fit.training_space).adjacency)
        )
    gc.collect()
    assert 0 < sum(graph() is not None for graph in graphs) <= 4


def test_one_hot_column_count_is_bounded(monkeypatch):
    monkeypatch.setattr(encoding, "_MAX_MATRIX_COLUMNS", 40)
    frame = pd.DataFrame(np.random.default_rng(0).choice(list("abcdefgh"), (80, 10)))
    prepared = cl.analyze(frame, "kmeans", 2, columns=list(frame)).prepared
    assert prepared.matrix.shape == (80, 40)
    assert "all but the 4 commonest" in " ".join(prepared.receipt)


def test_partial_sum_memory_is_bounded_with_many_centers():
    row_count, center_matrix = 1_000_000, np.empty((20_000, 100))
    assert (
        row_count / centers.get_chunk_size(row_count, center_matrix) * center_matrix.nbytes < 300e6
    )


def test_automatic_selection_skips_an_oversized_mixture(monkeypatch):
    rows = np.random.default_rng(0).normal(size=(600, 2)) * np.repeat([[9, 1], [1, 9]], 300, axis=0)
    assert cl.analyze(rows, k=2).method == "mixture"
    monkeypatch.setattr(automatic, "MAX_MEMBERSHIP_CELLS", 1000)
    assert cl.analyze(rows, k=2).method != "mixture"
