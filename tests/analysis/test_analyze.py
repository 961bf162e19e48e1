import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

import clusterlab as cl
from clusterlab.analysis import Settings, run_analysis
from clusterlab.analysis.matching import inherit_names_and_colors
from clusterlab.methods import METHODS, agglomerative
from clusterlab.runtime.paths import DATASETS

parametrize_methods = pytest.mark.parametrize("method", ["auto", *METHODS])


def get_k_for_method(method, k):
    return k if method == "auto" or METHODS[method].takes_k else None


def make_blob_frame(sizes=(60, 40, 20), cluster_std=0.5):
    X, y = make_blobs(
        list(sizes), centers=9 * np.eye(len(sizes)), cluster_std=cluster_std, random_state=0
    )
    return pd.DataFrame(X, index=[f"r{i}" for i in range(len(X))]).add_prefix("x"), y


def test_clusters_are_numbered_from_one_by_size_on_the_input_index():
    frame, y = make_blob_frame()
    analysis = cl.analyze(frame, method="kmeans", k=3)
    assert analysis.clusters.index.equals(frame.index)
    assert analysis.clusters.tolist() == (y + 1).tolist()
    assert (analysis.k, analysis.method, analysis.columns) == (3, "kmeans", ["x0", "x1", "x2"])


def test_kmeans_finds_the_penguin_species_by_default():
    table = cl.read_table(DATASETS / "penguins.csv")
    clusters = cl.analyze(table, method="kmeans", k=3).clusters
    assert adjusted_rand_score(table.frame["species"], clusters) >= 0.77


@parametrize_methods
def test_labels_are_independent_of_row_order_with_ties_missing_values_and_categories(method):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(150, 3)).round(), columns=list("abc")) * 1.5
    frame = frame.mask(rng.random(frame.shape) < 0.05).assign(d=rng.choice(list("uvw"), 150))
    settings = {"method": method, "k": get_k_for_method(method, 4), "columns": list(frame)}
    expected = cl.analyze(frame, **settings).clusters
    shuffled = cl.analyze(frame.sample(frac=1, random_state=1), **settings).clusters
    assert shuffled.sort_index().equals(expected)
    assert expected.groupby([frame[c] for c in frame], dropna=False).nunique().max() == 1


@parametrize_methods
def test_constant_column_is_dropped_and_reported(method):
    frame, _ = make_blob_frame(cluster_std=3)
    settings = {"method": method, "k": get_k_for_method(method, 3)}
    padded = cl.analyze(frame.assign(same=3.37), columns=[*frame, "same"], **settings)
    assert padded.clusters.equals(cl.analyze(frame, **settings).clusters)
    assert "same" in " ".join(padded.prepared.receipt)


@parametrize_methods
@pytest.mark.parametrize("columns", [["a"], ["a", "b"]])
def test_categorical_only_table_is_clustered(method, columns):
    frame = pd.DataFrame({"a": list("xxyyz") * 12, "b": list("ppqqq") * 12})[columns]
    clusters = cl.analyze(frame, method=method, k=get_k_for_method(method, 3)).clusters
    assert adjusted_rand_score(frame["a"], clusters) == 1


@parametrize_methods
@pytest.mark.parametrize("shape", [(2, 3), (3, 1), (6, 40)])
def test_tiny_table_is_clustered_without_k(method, shape):
    analysis = cl.analyze(np.random.default_rng(0).normal(size=shape), method=method)
    assert len(analysis.clusters) == shape[0]
    assert analysis.verdict.level in ("unsure", "weak")


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"k": 7}, "only 6 distinct rows"),
        ({"method": "kmeans", "k": 0}, "at least 1"),
        ({"method": "means"}, "no method 'means'"),
        ({"method": "kmeans", "eps": 1}, "no setting 'eps'"),
        ({"method": "kmeans", "metric": "manhattan"}, "not a centre"),
        ({"method": "dbscan", "k": 2}, "finds the number of clusters itself"),
        ({"colums": ["0"]}, "no setting 'colums'"),
    ],
)
def test_invalid_settings_raise_with_the_cause(keywords, cause):
    with pytest.raises(cl.ClusterlabError, match=cause):
        cl.analyze(np.arange(20.0)[:, None] % 6, **keywords)


def test_large_table_is_fitted_on_a_sample_with_a_note():
    frame, y = make_blob_frame((4000, 2000, 1000))
    analysis = cl.analyze(frame, method="divisive", k=3)
    assert analysis.clusters.tolist() == (y + 1).tolist()
    assert "sample of 3,000 of the 7,000 rows" in analysis.notes[0]


def test_changing_k_reuses_the_linkage_matrix(monkeypatch):
    first = cl.analyze(make_blob_frame()[0], method="agglomerative", k=2)
    monkeypatch.delattr(agglomerative, "compute_chain_linkage")
    assert (
        run_analysis(first.prepared, Settings("agglomerative", 5)).fit.model.linkage
        is first.fit.model.linkage
    )


def test_renumbered_cluster_inherits_color_and_custom_name():
    frame, y = make_blob_frame((50, 40, 30))
    frame.loc[y == 2, "x1"] += 9  # Brings the two smaller groups together.
    three_clusters = cl.analyze(frame, method="kmeans", k=3, scaling="none").renamed({1: "Apart"})
    two_clusters = inherit_names_and_colors(
        run_analysis(three_clusters.prepared, Settings("kmeans", 2)), three_clusters
    )
    assert two_clusters.sizes.tolist() == [70, 50]
    assert (two_clusters.names[1], two_clusters.colors) == ("Apart", (1, 0))


def test_edits_change_the_clusters_and_can_be_undone():
    frame, _ = make_blob_frame()
    analysis = cl.analyze(frame, method="mixture", k=3)
    merged = analysis.merged(2, 3)
    assert merged.sizes.tolist() == [60, 60]
    np.testing.assert_array_equal(merged.memberships.argmax(axis=1) + 1, merged.clusters)
    assert analysis.merged(1, 2).split(1).clusters.equals(analysis.clusters)
    assert analysis.with_smallest_size(30).k == 2
    assert merged.unedited().clusters.equals(analysis.clusters)
    with pytest.raises(cl.ClusterlabError, match="no cluster 4"):
        analysis.merged(1, 4)


def test_precomputed_distances_and_affinities_recover_the_clusters():
    frame, y = make_blob_frame()
    distances = cl.pairwise_distances(frame)
    by_distance = cl.analyze(distances, method="kmedoids", k=3, metric="precomputed")
    by_affinity = cl.analyze(np.exp(-distances), method="spectral", k=3, affinity="precomputed")
    assert by_distance.clusters.tolist() == by_affinity.clusters.tolist() == (y + 1).tolist()


def test_per_row_arrays_are_in_table_order_and_read_only():
    frame = pd.DataFrame({"x": [9.0, 0.0, 50.0, 9.2, 0.3, 4.0, 9.1, 0.1]})
    analysis = cl.analyze(frame, "fuzzy", 2, scaling="none", filters={"x": {"high": 10}})
    filter_mask = (frame["x"] <= 10).to_numpy()
    clusters = analysis.clusters.to_numpy()
    expected = cl.silhouette_samples(frame[filter_mask], clusters[filter_mask])
    np.testing.assert_allclose(analysis.silhouettes[filter_mask], expected)
    np.testing.assert_array_equal(
        analysis.memberships[filter_mask].argmax(axis=1) + 1, clusters[filter_mask]
    )
    assert np.isnan(analysis.silhouettes[2]) and np.isnan(analysis.memberships[2]).all()
    assert not hasattr(analysis, "in_table_order") and not hasattr(analysis, "labels")
    for values in (analysis.silhouettes, analysis.memberships, analysis.sizes):
        with pytest.raises(ValueError, match="read-only"):
            values[0] = 0
