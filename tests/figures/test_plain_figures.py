import itertools

import numpy as np
import pytest
from scipy.cluster import hierarchy

import clusterlab as cl
from clusterlab.explanation.profiles import compute_profile
from clusterlab.figures import curves, dendrogram, maps, matrices, sampling, scatter, shares
from clusterlab.figures.profiles import plot_profile_heatmap
from clusterlab.figures.style import COLORS, GRAY, NEUTRAL_COLOR, Legend, escape_text
from clusterlab.geometry.metrics import make_space
from clusterlab.methods.agglomerative import build_linkage

INJECTION_TEXT = '<a href="https://example.org">%{x}</a> $x$'
# Machado, Oliveira and Fernandes (2009), at full severity, for linear RGB.
COLOR_VISION_MATRICES = {
    "typical": np.eye(3),
    "protanopia": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deuteranopia": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritanopia": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}


def simulate_lab_color(color, vision_matrix):
    linear = (np.array(list(bytes.fromhex(color[1:]))) / 255) ** 2.2
    to_xyz = np.array([[0.434, 0.376, 0.190], [0.213, 0.715, 0.072], [0.018, 0.109, 0.873]])
    x, y, z = np.cbrt(to_xyz @ np.clip(np.array(vision_matrix) @ linear, 1e-3, 1))
    return np.array([116 * y - 16, 500 * (x - y), 200 * (y - z)])


@pytest.mark.parametrize("vision_type", COLOR_VISION_MATRICES)
@pytest.mark.parametrize("colors", [COLORS[:8], COLORS[8:]])
def test_palette_is_distinguishable_with_color_blindness(vision_type, colors):
    lab_colors = [simulate_lab_color(color, COLOR_VISION_MATRICES[vision_type]) for color in colors]
    assert min(np.linalg.norm(a - b) for a, b in itertools.combinations(lab_colors, 2)) > 12


def test_fifty_clusters_and_noise_have_unique_markers():
    legend = Legend.from_cluster_count(50)
    assert (
        len({(legend.get_color(cluster), legend.get_symbol(cluster)) for cluster in range(51)})
        == 51
    )
    assert legend.get_color(0) == GRAY


def test_user_text_is_escaped_in_all_figures():
    rng = np.random.default_rng(0)
    points, clusters = rng.normal(size=(6, 2)), np.array([1, 1, 1, 2, 2, 0])
    legend, names = Legend([INJECTION_TEXT, "b"], [0, 1]), [INJECTION_TEXT] * 6
    tree = hierarchy.linkage(points)
    scatter_figure = scatter.plot_scatter(points, clusters, legend, titles=names[:2], names=names)
    scatter.add_centers(scatter_figure, points[:2], legend)
    scatter.add_arrows(scatter_figure, np.eye(2), names[:2], 1.0)
    figures = [
        scatter_figure,
        dendrogram.plot_dendrogram(
            tree, clusters, legend, name_lookup=lambda rows: names[: len(rows)]
        ),
        matrices.plot_membership_heatmap(rng.dirichlet([1, 1], 6), legend, lambda rows: names),
        matrices.plot_square_matrix(np.eye(6), INJECTION_TEXT, names=names, clusters=clusters),
        curves.plot_sorted_by_cluster(points[:, 0], clusters, "Silhouette", legend),
        shares.plot_distance_shares(names[:2], [0.9, 0.1], [0.5, 0.5]),
    ]
    for figure in figures:
        text = str(figure.to_plotly_json())
        assert "&lt;a href" in text
        assert "<a href" not in text and "$x$" not in text and ">%{x}&lt;" not in text
    assert "%{" not in escape_text(INJECTION_TEXT)


def test_the_sample_is_bounded_and_keeps_outliers_and_small_clusters():
    rng = np.random.default_rng(0)
    points, clusters = rng.normal(size=(200_000, 2)), np.ones(200_000, int)
    points[777], clusters[[5, 50, 500]] = 40, 2
    rows = sampling.sample_plot_rows(points, clusters, 1000)
    assert {777, 5, 50, 500} <= set(rows.tolist())
    assert len(rows) <= 1003
    assert len(sampling.sample_plot_rows(points, np.arange(200_000), 1000)) <= 2000


def test_points_are_sent_as_float32_unless_that_would_move_them():
    points, clusters = np.random.default_rng(0).normal(size=(50, 2)), np.ones(50, int)
    assert scatter.plot_scatter(points, clusters).data[0].x.dtype == np.float32
    assert np.array_equal(
        scatter.plot_scatter(points + 1e9, clusters).data[0].x, points[:, 0] + 1e9
    )


def test_ellipse_contains_95_percent_of_gaussian():
    covariance = np.array([[4.0, 1.5], [1.5, 1.0]])
    figure = scatter.plot_scatter(np.zeros((1, 2)), np.ones(1, int))
    scatter.add_ellipses(figure, np.array([[1.0, 2.0]]), covariance[None])
    offsets = np.column_stack([figure.data[1].x - 1, figure.data[1].y - 2])
    squares = np.einsum("ij,jk,ik->i", offsets, np.linalg.inv(covariance), offsets)
    assert squares == pytest.approx(5.991, abs=1e-3)


def test_tree_layout_matches_scipy():
    tree = hierarchy.linkage(np.random.default_rng(1).normal(size=(25, 2)), "average")
    actual, expected = (
        dendrogram.compute_tree_layout(tree, 25),
        hierarchy.dendrogram(tree, no_plot=True),
    )
    assert actual.leaves == expected["leaves"]
    expected_coordinates = sorted(
        ((x[1] + x[2]) / 20 - 0.5, y[1])
        for x, y in zip(expected["icoord"], expected["dcoord"], strict=True)
    )
    assert np.allclose(
        sorted(actual.coordinates[node] for node in actual.merges), expected_coordinates
    )


def test_deep_tree_is_truncated_and_supports_subtree_view():
    row_count = 50_000
    steps = np.arange(row_count - 1)
    chain = np.column_stack([steps + 1, steps + row_count - 1, steps + 1, steps + 2]).astype(float)
    chain[0, 1] = 0
    clusters = np.r_[np.ones(row_count - 1, int), 2]
    full_figure = dendrogram.plot_dendrogram(chain, clusters, cut_height=row_count - 1.5)
    assert len(full_figure.layout.xaxis.ticktext) == 40
    assert full_figure.layout.xaxis.ticktext[-1] == "49,961 rows"
    assert full_figure.layout.shapes[0].y0 == row_count - 1.5
    subtree_figure = dendrogram.plot_dendrogram(chain, clusters, root=row_count + 1)
    assert sorted(subtree_figure.layout.xaxis.ticktext) == ["Row 1", "Row 2", "Row 3"]


def test_memberships_are_binned_without_mixing_clusters():
    memberships = np.repeat([[0.9, 0.1], [0.2, 0.8]], [9_999, 2], axis=0)
    bin_means = matrices.plot_membership_heatmap(memberships).data[0].z
    assert len(bin_means) <= 402
    assert np.allclose(bin_means[:-1], [0.9, 0.1]) and np.allclose(bin_means[-1], [0.2, 0.8])


def test_distance_shares_aggregate_small_columns_and_sum_to_one():
    before = np.random.default_rng(0).dirichlet(np.ones(500))
    bars = shares.plot_distance_shares(
        list(map(str, range(500))), before, np.full(500, 1 / 500)
    ).data
    assert [len(bar.x) for bar in bars] == [14, 14]
    assert [bar.x.sum() for bar in bars] == pytest.approx([1, 1])


def test_map_sets_aspect_ratio_and_unwraps_antimeridian():
    assert np.ptp(maps.unwrap_longitudes(np.array([179.0, -179.0]))) == 2
    figure = scatter.plot_scatter(np.array([[10.0, 59.0], [11.0, 61.0]]), np.ones(2, int))
    maps.set_map_aspect_ratio(figure, np.array([59.0, 61.0]))
    assert figure.layout.yaxis.scaleratio == pytest.approx(2)


def test_labels_of_parallel_arrows_do_not_overlap():
    figure = scatter.plot_scatter(np.eye(2), np.array([1, 1]))
    scatter.add_arrows(
        figure, np.array([[1, 0.01], [1, -0.01], [1, 0.0]]), ["a", "b", "c"], max_length=1
    )
    heights = {
        annotation.text: annotation.y for annotation in figure.layout.annotations if annotation.text
    }
    assert heights["a"] - 0.1 > heights["c"] > heights["b"] + 0.1


def test_collapsed_mixed_subtree_has_neutral_color():
    points = np.r_[np.arange(50) / 100, 100 * np.arange(1, 60) ** 2.0][:, None]
    clusters = np.r_[np.ones(25, int), np.full(25, 2), np.full(59, 3)]
    node_trace = dendrogram.plot_dendrogram(
        build_linkage(make_space(points), "single"), clusters
    ).data[-1]
    is_collapsed = np.array(node_trace.marker.symbol) == "triangle-up"
    assert np.array(node_trace.marker.color)[is_collapsed].tolist() == [NEUTRAL_COLOR]


def test_silhouette_and_membership_plots_label_every_cluster():
    legend = Legend(["High petal length, high petal width", "Low", "Few"], range(3))
    axis = matrices.plot_membership_heatmap(np.eye(3), legend).layout.xaxis
    assert axis.tickangle == 0 and axis.ticktext[0].endswith("high petal width")
    clusters = np.repeat([1, 2, 3], [500, 100, 2])
    axis = curves.plot_sorted_by_cluster(np.ones(602), clusters, "Silhouette", legend).layout.yaxis
    assert axis.ticktext[1:] == ("2 · Low", "3 · Few")


def test_a_profile_of_fifteen_clusters_keeps_its_names_and_values():
    analysis = cl.analyze(np.random.default_rng(0).normal(size=(200, 3)), "kmeans", 15)
    names = [f"Name{letter}" for letter in "abcdefghijklmno"]
    profile = compute_profile(analysis.prepared, analysis.partition.labels)
    figure = plot_profile_heatmap(profile, Legend(names, range(15)))
    headers = " ".join(header for axis in figure.select_xaxes() for header in axis.ticktext)
    assert all(name in headers for name in names)
    assert {block.texttemplate for block in figure.data} == {"%{text}"}
