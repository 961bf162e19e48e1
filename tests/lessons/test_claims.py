"""The lessons' statements hold on their data, and their final steps match the methods' fits."""

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score as rand

from clusterlab.geometry.metrics import make_space
from clusterlab.lessons import distances, how_many
from clusterlab.lessons.by_hand.trees import EXAMPLE_POINTS
from clusterlab.lessons.data import generate_cloud
from clusterlab.lessons.linkages import LINKAGE_DESCRIPTIONS
from clusterlab.methods import METHODS
from tests.lessons.scene_access import build_scene, get_number, get_series, load_default_cloud


def test_boundary_point_has_one_hard_and_several_soft_memberships():
    rows = build_scene("clusters/soft").frames[0].panels[2].rows[1:]
    hard, soft = np.array([[float(cell[:-1]) for cell in row[1:]] for row in rows]).T
    assert sorted(hard) == [0, 0, 0, 100]
    assert soft.max() < 70 and soft.sum() == pytest.approx(100, abs=2)


def test_classification_recovers_moons_and_clustering_does_not():
    result = build_scene("clusters/taught").frames[-1]
    assert get_number(result, "classification") > 0.95 > 0.4 > get_number(result, "clustering")


def test_only_mahalanobis_distance_removes_the_correlation():
    raw, standardized, whitened = get_series(build_scene("units/mahalanobis"), "Correlation")
    assert raw == standardized > 0.9 and whitened == 0


def test_distances_match_3_4_5_triangle():
    displayed_distances = dict(build_scene("distances/two").frames[0].panels[1].rows)
    assert displayed_distances["Straight line (Euclidean)"] == "5"
    assert displayed_distances["City block (Manhattan)"] == "7"
    assert displayed_distances["Largest difference (Chebyshev)"] == "4"


@pytest.mark.parametrize("p", distances.MINKOWSKI_POWERS)
def test_unit_ball_points_have_norm_one(p):
    assert np.linalg.norm(distances.compute_unit_ball(p), p, axis=1) == pytest.approx(1)


def test_euclidean_and_cosine_select_different_neighbors():
    assert "nearest to C; by angle, to B" in build_scene("distances/angle").frames[0].text


@pytest.mark.parametrize("query_params", [{}, {"centres": "0_0~0_1~1_0~1_1"}, {"start": 7}])
def test_kmeans_steps_have_nonincreasing_inertia_and_match_fit(query_params):
    scene = build_scene("kmeans/steps", **query_params)
    fit = METHODS["kmeans"].fit(
        load_default_cloud("kmeans/steps").space, 4, init=scene.handles.positions
    )
    inertia = get_series(scene, "Inertia")
    assert (np.diff(inertia) <= 0).all() and inertia[-1] == pytest.approx(fit.inertia, abs=0.5)
    assert np.array_equal(scene.labels, fit.labels)


def test_restarts_escape_local_optimum_and_kmeans_plus_plus_has_fewer():
    scene = build_scene("kmeans/restarts")
    initial_frame, plus_plus_scene = (
        scene.frames[scene.initial_frame_index],
        build_scene("kmeans/restarts", init="k-means++"),
    )
    assert get_number(initial_frame, "this run") > 2 * get_number(initial_frame, "best")
    assert get_series(scene, "this run").min() == get_number(initial_frame, "best")
    assert rand(load_default_cloud("kmeans/restarts").groups, scene.labels) == 1
    assert get_number(plus_plus_scene.frames[0], "stuck") < get_number(initial_frame, "stuck")


def test_criteria_distinguish_separated_overlapping_and_uniform_points():
    separated, overlapping, uniform = (
        how_many.compute_criteria_curves(load_default_cloud(f"how_many/{key}").space)
        for key in ("clear", "overlapping", "none")
    )
    assert [curve.best for curve in separated] == [3, 3, 3]
    assert np.nanmax(overlapping[1].values) < np.nanmax(separated[1].values) - 0.2
    assert uniform[2].best == 1 and np.nanmax(uniform[1].values) == pytest.approx(0.4, abs=0.05)


@pytest.mark.parametrize("seed", range(1, 5))
def test_gap_statistic_selects_one_cluster_for_uniform_samples(seed):
    assert (
        how_many.compute_criteria_curves(generate_cloud("uniform", 200, seed=seed).space)[2].best
        == 1
    )


def test_external_scores_match_frame_text():
    scene = build_scene("how_many/scores")
    rand_indices, homogeneity, completeness = (
        get_series(scene, name) for name in ("Rand", "Homogeneity", "Completeness")
    )
    assert list(rand_indices[:2]) == [1, 1] and abs(rand_indices[4]) < 0.15
    assert homogeneity[2] == 1 > completeness[2] and completeness[3] == 1 > homogeneity[3]
    assert rand_indices[5] < get_series(build_scene("how_many/scores", each=30), "Rand")[5] < 0


@pytest.mark.parametrize("linkage", LINKAGE_DESCRIPTIONS)
def test_merge_heights_match_fit_and_minimum_matrix_entry(linkage):
    fit = METHODS["agglomerative"].fit(
        load_default_cloud("trees/merging").space, 1, linkage=linkage
    )
    heights = get_series(build_scene("trees/merging", linkage=linkage), "Height")
    assert heights == pytest.approx(fit.linkage[:, 2], rel=0.01)
    example_heights = (
        METHODS["agglomerative"].fit(make_space(EXAMPLE_POINTS), 1, linkage=linkage).linkage[:, 2]
    )
    for frame, height in zip(
        build_scene("trees/hand", linkage=linkage).frames, example_heights, strict=False
    ):
        text_table = frame.panels[1]
        ((row, column),) = text_table.marked
        entries = [float(cell) for line in text_table.rows[1:] for cell in line[1:] if "." in cell]
        assert float(text_table.rows[row][column]) == min(entries) == round(height, 2)


def test_diana_split_heights_match_fit():
    fit = METHODS["divisive"].fit(load_default_cloud("trees/diana").space, 1)
    assert get_series(build_scene("trees/diana"), "Width") == pytest.approx(
        fit.linkage[::-1, 2], rel=0.01
    )


def test_cut_at_largest_gap_recovers_blobs():
    scene = build_scene("trees/cut")
    assert get_series(scene, "Next merge").argmax() == scene.initial_frame_index
    assert rand(load_default_cloud("trees/cut").groups, scene.labels) == 1


@pytest.mark.parametrize(
    ("eps", "min_samples"), [(0.5, 5), (0.3, 6), (0.1, 1), (1.5, 20), (0.05, 20)]
)
def test_expansion_labels_match_dbscan_fit(eps, min_samples):
    fit = METHODS["dbscan"].fit(
        load_default_cloud("dbscan/growing").space, eps=eps, min_samples=min_samples
    )
    assert np.array_equal(
        build_scene("dbscan/growing", eps=eps, crowd=min_samples).labels, fit.labels
    )


def test_dbscan_finds_two_moons_and_all_point_types_until_eps_merges_them():
    frame, large_eps_frame = (
        build_scene("dbscan/kinds").frames[0],
        build_scene("dbscan/kinds", eps=1.5).frames[0],
    )
    assert get_number(frame, "Clusters") == 2 and "a border point" in frame.text
    assert min(get_number(frame, kind) for kind in ("Core", "Border", "Noise")) > 0
    assert get_number(large_eps_frame, "Clusters") == 1 and get_number(
        large_eps_frame, "Noise"
    ) < get_number(frame, "Noise")


def test_spectral_recovers_rings_and_kmeans_does_not():
    scene, cloud = build_scene("rings/stages"), load_default_cloud("rings/stages")
    assert get_number(scene.frames[0], "k-means") < 0.1 and rand(cloud.groups, scene.labels) == 1
    assert np.array_equal(scene.labels, METHODS["spectral"].fit(cloud.space, 2).labels)
    assert scene.frames[4].numbers["Eigenvalues"].startswith("0, 0, 0.00")


def test_kmeans_inertia_is_below_spectral_on_rings_and_equal_on_blobs():
    rings_frame = build_scene("rings/stages").frames[1]
    assert (
        get_number(rings_frame, "k-means") < 0.7 * get_number(rings_frame, "spectral")
        and "not stuck" in rings_frame.text
    )
    assert "aims agree" in build_scene("rings/stages", data="blobs", k=3).frames[1].text


def test_more_components_than_clusters_is_reported():
    assert "more pieces" in build_scene("rings/stages", neighbours=2).frames[-1].text
    assert "more pieces" not in build_scene("rings/stages").frames[-1].text


def test_bisection_yields_powers_of_two_and_embedding_yields_three():
    scene = build_scene("rings/halving")
    assert [frame.panels[0].title for frame in scene.frames] == [
        f"Halving: {n} clusters" for n in (2, 4, 8)
    ]
    assert get_series(scene, "halving").max() < get_series(scene, "embedding").min() == 1


def test_max_membership_decreases_with_fuzziness():
    certainty = get_series(build_scene("soft/fuzziness"), "strongest")
    assert (np.diff(certainty) < 0).all() and certainty[0] > 97


def test_fuzzy_iterations_converge_to_fit():
    scene, fit = (
        build_scene("soft/fuzzy"),
        METHODS["fuzzy"].fit(load_default_cloud("soft/fuzzy").space, 4, m=2),
    )
    assert (np.diff(get_series(scene, "Objective")) <= 0).all()
    assert rand(scene.labels, fit.labels) == 1


def test_em_likelihood_is_nondecreasing_and_converges_to_fit():
    cloud, scene = load_default_cloud("soft/em"), build_scene("soft/em")
    assert (np.diff(get_series(scene, "likelihood")) >= 0).all()
    assert rand(cloud.groups, scene.labels) > 0.7
    fit = METHODS["mixture"].fit(cloud.space, 4, seed=4, n_init=1)
    assert rand(build_scene("soft/em", begin="kmeans").labels, fit.labels) == 1


def test_displayed_neighbors_match_brute_force():
    frame = build_scene("neighbours/around", query="2_3", radius=1).frames[0]
    sorted_distances = np.sort(
        np.hypot(*(load_default_cloud("neighbours/around").points - (2, 3)).T)
    )
    knn_layer, radius_layer = (panel.layers[-1] for panel in frame.panels)
    assert np.hypot(knn_layer["x"] - 2, knn_layer["y"] - 3) == pytest.approx(sorted_distances[:8])
    assert len(radius_layer["x"]) == (sorted_distances <= 1).sum()
