from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

import clusterlab as cl
from clusterlab.figures.networks import plot_adjacency_matrix, plot_network
from clusterlab.networks import read_network
from clusterlab.networks.layout import MAX_NODES, compute_layout
from clusterlab.runtime.paths import DATASETS

parametrize_methods = pytest.mark.parametrize("method", ["spectral", "halving"])
KARATE = pd.read_csv(DATASETS / "karate_club_edges.csv")


def make_edge_table(*groups):
    pairs = [pair for group in groups for pair in group]
    return pd.DataFrame(pairs, columns=["source", "target"])


def make_clique(start, size):
    return list(combinations(range(start, start + size), 2))


def read_edge_weights(source):
    network = read_network(source)
    edges = sparse.triu(network.adjacency).todok()
    return {tuple(network.nodes[list(pair)]): weight for pair, weight in edges.items()}


def make_planted_partition(node_count, edge_count, k, mixing):
    """Return edges with power-law degrees, where node i is in group i % `k`."""
    rng = np.random.default_rng(0)
    propensities = np.repeat(rng.pareto(1.7, node_count // k) + 1, k)
    source, target = rng.choice(node_count, (2, edge_count), p=propensities / propensities.sum())
    target = np.where(rng.random(edge_count) < mixing, target, target // k * k + source % k)
    return list(zip(source, target, strict=True))


@parametrize_methods
@pytest.mark.parametrize("column_count", [2, 3])
def test_karate_club_factions_are_recovered(method, column_count):
    analysis = cl.analyze_network(KARATE.iloc[:, :column_count], method=method)
    factions = pd.read_csv(DATASETS / "karate_club_members.csv", index_col=0).iloc[:, 0]
    assert analysis.k == 2
    assert pd.crosstab(analysis.clusters, factions).max(axis=1).sum() >= 33


@parametrize_methods
@pytest.mark.parametrize("seed", range(3))
def test_two_weighted_triangles_match_hand_calculation(method, seed):
    table = make_edge_table(make_clique(0, 3), make_clique(3, 3), [(2, 3)]).assign(
        weight=[100] * 6 + [1]
    )
    analysis = cl.analyze_network(table, 2, method=method, seed=seed)
    assert analysis.clusters.tolist() == [1, 1, 1, 2, 2, 2]
    assert analysis.edges_cut == 1
    assert analysis.modularity == pytest.approx(600 / 601 - 0.5)
    assert analysis.bridges["member"].tolist() == [2, 3]
    assert analysis.bridges["closest other cluster"].tolist() == [2, 1]
    assert analysis.summary.iloc[0, :4].tolist() == [1, 3, 3, 1]


@parametrize_methods
def test_hubs_chains_and_tiny_components_get_no_separate_cluster(method):
    chain = [(0, 2000), *((i, i + 1) for i in range(2000, 2030))]
    table = make_edge_table(
        make_planted_partition(2000, 7000, 4, 0.15), chain, make_clique(3000, 7), [(4000, 4001)]
    )
    analysis = cl.analyze_network(table, method=method)
    clusters = analysis.clusters
    assert analysis.k == 4
    assert adjusted_rand_score(clusters.loc[:1999].index % 4, clusters.loc[:1999]) > 0.85
    assert set(clusters.loc[2000:2030]) == {clusters[0]}
    assert set(clusters.loc[3000:]) == {0}
    assert analysis.summary["members"].is_monotonic_decreasing
    assert analysis.verdict == "clear"
    assert "In no cluster" in " ".join(analysis.notes)


def test_random_graph_has_verdict_none():
    analysis = cl.analyze_network(make_edge_table(make_planted_partition(900, 3000, 3, 1.0)), 3)
    assert analysis.verdict == "none"


@pytest.mark.parametrize(("clique_count", "clique_size"), [(3, 4), (12, 40), (30, 15)])
def test_suggested_k_equals_clique_count_around_hub(clique_count, clique_size):
    cliques = [make_clique(i * clique_size, clique_size) for i in range(clique_count)]
    analysis = cl.analyze_network(
        make_edge_table(*cliques, [(-1, i * clique_size) for i in range(clique_count)])
    )
    assert (
        adjusted_rand_score(
            np.arange(clique_count * clique_size) // clique_size, analysis.clusters.loc[0:]
        )
        == 1
    )


@parametrize_methods
def test_path_graph_is_cut_into_contiguous_segments(method):
    analysis = cl.analyze_network(make_edge_table((i, i + 1) for i in range(799)), 4, method=method)
    assert analysis.edges_cut == 3
    assert analysis.summary["members"].min() > 150


@parametrize_methods
def test_components_get_separate_clusters_or_share_one(method):
    table = make_edge_table(make_clique(0, 6), make_clique(6, 9), make_clique(15, 3))
    assert (
        cl.analyze_network(table, 3, method=method).clusters.tolist() == [2] * 6 + [1] * 9 + [3] * 3
    )
    two_cluster_analysis = cl.analyze_network(table, 2, method=method)
    assert (two_cluster_analysis.edges_cut, set(two_cluster_analysis.labels)) == (0, {1, 2})
    assert "share a cluster" in two_cluster_analysis.notes[-1]


@parametrize_methods
def test_each_valid_k_yields_k_clusters(method):
    network = read_network(
        make_edge_table(make_clique(0, 5), [(9, leaf) for leaf in range(10, 16)], [(20, 21)])
    )
    for k in range(1, 15):
        assert set(cl.analyze_network(network, k, method=method).labels) - {0} == {*range(1, k + 1)}
    with pytest.raises(cl.ClusterlabError, match="at most 14"):
        cl.analyze_network(network, 15)


def test_clusters_are_invariant_to_edge_order_and_direction():
    table = make_edge_table(make_planted_partition(600, 1500, 3, 0.4))
    shuffled_reversed = table.sample(frac=1, random_state=0).set_axis(["target", "source"], axis=1)
    assert cl.analyze_network(table, 5).clusters.equals(
        cl.analyze_network(shuffled_reversed, 5).clusters
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 2\n2 3\n3 1\n3 10\n", {(1, 2): 1, (2, 3): 1, (1, 3): 1, (3, 10): 1}),
        ("# Links\n0\t1\n1\t2\n2\t3\n", {(0, 1): 1, (1, 2): 1, (2, 3): 1}),
        ("1,2,0.5\n2,3,4\n3,1,2\n", {(1, 2): 0.5, (2, 3): 4, (1, 3): 2}),
        ("a,b\nb,c\nc,a\n", {("a", "b"): 1, ("b", "c"): 1, ("a", "c"): 1}),
        ("from,to\n007,7\nNA ,  7\n", {("007", "7"): 1, ("7", "NA"): 1}),
        ("source,target,weight\na,b,2\nb,a,2\n", {("a", "b"): 2}),
        ("source;target;weight\na;b;1,5\nb;a;2\na;a;9\nb;c;0\n", {("a", "b"): 3.5}),
        ("source,target,weight\na,b,4\nb,c,\nd,,\n", {("a", "b"): 4, ("b", "c"): 4}),
        ("Id,Source,Target,Type,Weight\n1,a,b,x,3\n2,b,c,x,5\n", {("a", "b"): 3, ("b", "c"): 5}),
        ("source,target,year\na,b,2001\nb,c,2020\n", {("a", "b"): 1, ("b", "c"): 1}),
        (",a,b,c\na,0,2,0\nb,2,0,1\nc,0,1,0\n", {("a", "b"): 2, ("b", "c"): 1}),
        ("0,1,0,0\n1,0,1,0\n0,1,0,1\n0,0,1,0\n", {(0, 1): 1, (1, 2): 1, (2, 3): 1}),
    ],
)
def test_edge_list_and_matrix_files_are_parsed(text, expected):
    assert read_edge_weights(text.encode()) == expected


def test_all_matrix_representations_yield_equal_clusters():
    network = read_network(KARATE)
    expected, array = cl.analyze_network(network, 3).clusters, network.adjacency.toarray()
    frame = pd.DataFrame(array, network.nodes, network.nodes)
    matrices = array, np.triu(array), array.tolist(), pd.DataFrame(array), sparse.coo_matrix(array)
    for matrix in matrices:
        assert cl.analyze_network(matrix, 3).clusters.tolist() == expected.tolist()
    for matrix in (frame, frame.iloc[:, ::-1], cl.read_table(frame.to_csv().encode())):
        assert cl.analyze_network(matrix, 3).clusters.to_dict() == expected.to_dict()


@pytest.mark.parametrize(
    ("source", "expected_message"),
    [
        (b"source,target,weight\na,b,1\nb,c,-2\n", "“b” to “c” has the weight -2"),
        (b"source,target,weight\na,b,1\nb,c,inf\n", "infinite"),
        (b"source,target,weight\na,b,low\nb,c,high\n", "holds words"),
        (b"source,target\na,a\nb,b\n", "No link joins"),
        (sparse.eye_array(3, 4), "shape"),
        (DATASETS / "photo_cat.png", "Images page"),
        *[(DATASETS / f"{name}.csv", "Data page") for name in ("iris", "penguins", "age_height")],
    ],
)
def test_invalid_input_raises_descriptive_error(source, expected_message):
    with pytest.raises(cl.ClusterlabError, match=expected_message):
        cl.analyze_network(source, 2)


def test_large_network_layout_is_capped_and_covers_every_cluster():
    analysis = cl.analyze_network(make_edge_table(make_planted_partition(3000, 12_000, 5, 0.1)), 5)
    network_layout = compute_layout(analysis)
    assert len(network_layout.nodes) == MAX_NODES
    assert set(analysis.labels[network_layout.nodes]) >= {1, 2, 3, 4, 5}
    assert np.isfinite(network_layout.positions).all()
    unsorted_matrix, sorted_matrix = (
        np.array(plot_adjacency_matrix(analysis, is_sorted).data[0].z)
        for is_sorted in (False, True)
    )
    assert sorted_matrix[:25, :25].mean() > 10 * sorted_matrix[:25, -25:].mean()
    assert unsorted_matrix.mean() == pytest.approx(sorted_matrix.mean(), rel=0.05)


def test_node_names_are_escaped_in_figure():
    analysis = cl.analyze_network(make_edge_table([("<b>a</b>", "%{x}"), ("%{x}", "$c$")]), 2)
    figure = plot_network(analysis, compute_layout(analysis))
    expected_texts = {"&lt;b&gt;a&lt;/b&gt;", "%&#123;x}", "&#36;c&#36;"}
    assert {text for trace in figure.data[2:] for text in trace.text} == expected_texts
    assert {annotation.text for annotation in figure.layout.annotations} <= expected_texts


@pytest.mark.parametrize("method", ["spectral", "halving"])
@pytest.mark.parametrize("log_weight_std", [3, 100])
def test_path_graph_with_extreme_weights_is_cut_at_weak_edges(log_weight_std, method):
    weights = 10 ** (log_weight_std * np.random.default_rng(0).normal(size=600)).clip(-250, 250)
    chain = pd.DataFrame({"source": range(600), "target": range(1, 601), "weight": weights})
    analysis = cl.analyze_network(chain, 3, method=method)
    assert analysis.k == 3 and analysis.clusters.min() == 1
    assert weights[np.diff(analysis.clusters) != 0].sum() < 1e-3 * weights.sum()


def test_notes_report_disabled_weights():
    notes = " ".join(cl.analyze_network(read_network(KARATE).unweighted, 2).notes)
    assert "weighted" not in notes and "weights are off" in notes
