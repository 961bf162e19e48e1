"""Carry out every "Try this" exercise and check the outcome that it states or asks about."""

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score as rand

import clusterlab as cl
from clusterlab.examples import EXAMPLES
from clusterlab.lessons import clusters, how_many, units
from clusterlab.lessons.data import generate_cloud
from clusterlab.lessons.settings import PointList
from clusterlab.runtime.paths import DATASETS
from tests.lessons.scene_access import (
    PARTS,
    build_scene,
    get_number,
    get_series,
    load_default_cloud,
)

COVERED_EXERCISES = set()


def cover_exercises(path, *prefixes):
    """Register a test as covering the exercises of part `path` that start with `prefixes`."""
    for prefix in prefixes:
        (exercise,) = (
            exercise for exercise in PARTS[path].exercises if exercise.startswith(prefix)
        )
        COVERED_EXERCISES.add((path, exercise))
    return lambda test: test


def test_every_exercise_is_covered():
    assert {
        (path, exercise) for path, part in PARTS.items() for exercise in part.exercises
    } == COVERED_EXERCISES


def build_initial_frame(path, **query_params):
    scene = build_scene(path, **query_params)
    return scene.frames[scene.initial_frame_index]


def parse_table_cells(text_table):
    return np.array(
        [
            [float(cell.strip("%<>").replace("−", "-") or "nan") for cell in row[1:]]
            for row in text_table.rows[1:]
        ]
    )


def get_layer_points(layer):
    return np.column_stack([layer["x"], layer["y"]])


def get_color_codes(panel):
    layers = (layer for layer in panel.layers if "cmax" in layer.get("marker", {}))
    return next(layers)["marker"]["color"]


def build_placed_params(points):
    return {"data": "placed", "points": PointList.format_query(np.round(points, 2))}


@cover_exercises("clusters/ideas", "Choose the blobs", "Raise the noise", "Place your own")
def test_single_linkage_matches_kmeans_on_blobs_and_fails_on_noise_or_bridge():
    assert "agree" in build_initial_frame("clusters/ideas", data="blobs", k=3).text
    baseline, noisy = (
        build_initial_frame("clusters/ideas"),
        build_initial_frame("clusters/ideas", noise=3),
    )
    assert get_number(baseline, "chained") == 1 and get_number(noisy, "chained") < 0.1
    assert get_number(noisy, "compact") == pytest.approx(get_number(baseline, "compact"), abs=0.05)
    group_points = [(x, y) for x in (1, 2, 8, 9) for y in (4, 5, 6)]
    frame = build_initial_frame(
        "clusters/ideas",
        **build_placed_params([*group_points, *((x, 5) for x in range(3, 8)), (1, 9)]),
    )
    assert [len(set(get_color_codes(panel)[:12])) for panel in frame.panels] == [2, 1]


@cover_exercises("clusters/soft", "Cross a border", "Find the place")
def test_hard_memberships_are_discontinuous_and_soft_are_smooth():
    def get_memberships(point):
        return parse_table_cells(
            build_initial_frame("clusters/soft", probe=PointList.format_query([point])).panels[2]
        )

    centers = get_layer_points(build_initial_frame("clusters/soft").panels[1].layers[1])
    path = np.array([get_memberships(point) for point in np.linspace(*centers[:2], 14)[4:-4]])
    max_hard_change, max_soft_change = np.abs(np.diff(path, axis=0)).max(axis=(0, 1))
    assert max_hard_change == 100 and max_soft_change < 30
    assert get_memberships(centers.mean(axis=0))[:, 1].max() < 40


@cover_exercises("clusters/taught", "Give one example", "Add examples")
def test_examples_improve_classification_and_do_not_affect_clustering():
    one_example, many_examples = (
        build_initial_frame("clusters/taught", examples=count) for count in (1, 40)
    )
    assert get_number(one_example, "clustering") < get_number(one_example, "classification") < 0.5
    assert get_number(many_examples, "classification") > 0.95
    assert np.array_equal(
        get_color_codes(one_example.panels[0]), get_color_codes(many_examples.panels[0])
    )


@cover_exercises("clusters/gallery", "Find a method", "Double the noise")
def test_single_linkage_recovers_rings_until_noise_doubles():
    def score_methods(shape, noise):
        cloud = generate_cloud(shape, 200, noise)
        return {
            name: rand(cloud.groups, labels)
            for name, labels in clusters.compare_methods(cloud).items()
        }

    assert score_methods("rings", 1)["Single linkage"] == 1
    assert score_methods("overlapping", 1)["Single linkage"] < 0.1
    assert (noisy := score_methods("rings", 2))["Single linkage"] < 0.1 and noisy["Spectral"] == 1


@cover_exercises("units/units", "Put height", "Keep millimetres", "Try to move")
def test_unscaled_clusters_follow_dominant_column_and_standardized_are_invariant():
    columns, expected_colors = (
        units.sample_age_height(18, 79).T,
        get_color_codes(build_initial_frame("units/units").panels[1]),
    )
    dominant_columns = {
        ("years", "metres"): 0,
        ("years", "millimetres"): 1,
        ("seconds", "millimetres"): 0,
    }
    for (age, height), column_index in dominant_columns.items():
        labels = build_scene("units/units", age=age, height=height).labels
        residual_variances = [
            sum(
                column[labels == cluster].var() * np.mean(labels == cluster) for cluster in range(3)
            )
            / column.var()
            for column in columns
        ]
        assert residual_variances[column_index] < 0.2 and residual_variances[1 - column_index] > 0.9
    for age, height in zip(units.UNITS_PER_YEAR, reversed(units.UNITS_PER_CENTIMETER), strict=True):
        assert np.array_equal(
            get_color_codes(build_initial_frame("units/units", age=age, height=height).panels[1]),
            expected_colors,
        )


@cover_exercises("units/units", "The Prepare page")
def test_distance_contributions_identify_dominant_column():
    contributions = cl.analyze(
        EXAMPLES["penguins"].load(), "kmeans", 3
    ).prepared.get_column_contributions()
    assert contributions["before"].idxmax() == "body_mass_g"


@cover_exercises("units/hand", "Work out the standard", "Step to the distances")
def test_standardization_example_matches_hand_calculation():
    for scaling, expected_deviation in ("standard", "2.28"), ("sample", "2.55"):
        assert (
            build_initial_frame("units/hand", scaling=scaling).panels[1].rows[-1][2]
            == expected_deviation
        )
    assert (
        build_scene("units/hand")
        .frames[2]
        .text.endswith("A and B are nearest. Standardised, A and C are.")
    )


@cover_exercises("units/mahalanobis", "Rewind, then", "Which of the three")
def test_only_mahalanobis_contour_is_correlated_and_separates_height_residuals():
    frames, children = build_scene("units/mahalanobis").frames, units.sample_age_height(2, 17)
    correlations = [
        np.corrcoef(get_layer_points(frame.panels[1].layers[1])[:-1].T)[0, 1] for frame in frames
    ]
    assert correlations == pytest.approx([0, 0, np.corrcoef(children.T)[0, 1]], abs=0.01)
    height_residuals = children[:, 1] - np.polyval(np.polyfit(*children.T, 1), children[:, 0])
    residual_ranges = [
        np.ptp(
            [
                height_residuals[get_color_codes(frame.panels[0]) == cluster].mean()
                for cluster in (1, 2, 3)
            ]
        )
        for frame in frames
    ]
    assert np.argmax(residual_ranges) == 2


def get_displayed_distances(*points):
    rows = (
        build_initial_frame("distances/two", ends=PointList.format_query(points)).panels[1].rows[1:]
    )
    return {title.split("(")[-1].rstrip(")"): float(value) for title, value in rows}


@cover_exercises("distances/two", "Put B level", "Keep the straight", "Drag B over", "Hamming and")
def test_two_point_distances_depend_on_direction_as_stated():
    horizontal, parallel, perpendicular = (
        get_displayed_distances((3, 6), (7, 6)),
        get_displayed_distances((5, 4), (7, 6)),
        get_displayed_distances((5, 4), (7, 2)),
    )
    assert {horizontal[name] for name in ("Euclidean", "Manhattan", "Chebyshev", "Minkowski")} == {
        4
    }
    assert parallel["Euclidean"] == perpendicular["Euclidean"]
    assert perpendicular["Mahalanobis"] > 2 * parallel["Mahalanobis"]
    opposite, alike = (get_displayed_distances((3, 6), point) for point in [(7, 3), (5, 8)])
    assert (opposite["correlation"], alike["correlation"]) == (2, 0)
    assert all(opposite[name] == alike[name] for name in ("Hamming", "Jaccard"))


@cover_exercises("distances/hand", "Work out all three", "Does the same pair")
def test_distance_example_matches_hand_calculation():
    frames = build_scene("distances/hand").frames
    assert [frame.panels[1].rows[3][1] for frame in frames] == ["9.00", "13.00", "8.00"]
    assert [frame.text[-8:-1] for frame in frames] == ["A and B", "C and D", "A and B"]


@cover_exercises("distances/balls", "Find the first p", "Drag the point")
def test_probe_enters_unit_ball_at_p_4_and_axis_distance_is_independent_of_p():
    assert (
        next(
            frame for frame in build_scene("distances/balls").frames if "within" in frame.text
        ).numbers["p"]
        == "4"
    )
    assert set(get_series(build_scene("distances/balls", probe="0.7_0"), "Its distance")) == {0.7}


@cover_exercises("distances/angle", "Slide B", "Drag C")
def test_cosine_distance_is_scale_invariant():
    baseline, rescaled = (
        parse_table_cells(
            build_initial_frame("distances/angle", baskets=f"2_1~{point_b}~1_3").panels[1]
        )
        for point_b in ("8_4", "6_3")
    )
    assert (baseline == rescaled)[:, 0].tolist() == [False, True, True]
    assert (
        "nearest to B; by angle, to B"
        in build_initial_frame("distances/angle", baskets="2_1~8_4~1_9").text
    )


@cover_exercises("kmeans/steps", "Rewind, and say", "Drag all", "Choose the two rings")
def test_centers_move_to_means_for_any_initialization_and_shape():
    assigned, moved = (frame.panels[0] for frame in build_scene("kmeans/steps").frames[1:3])
    points = load_default_cloud("kmeans/steps").points
    means = [points[get_color_codes(assigned) == cluster].mean(axis=0) for cluster in range(1, 5)]
    np.testing.assert_allclose(get_layer_points(moved.layers[-1]), means)
    corner_init_scene = build_scene("kmeans/steps", centres="0_0~0_1~1_0~1_1")
    assert rand(corner_init_scene.labels, build_scene("kmeans/steps").labels) == 1
    for shape in "rings", "uniform":
        assert np.bincount(build_scene("kmeans/steps", data=shape).labels, minlength=4).min() > 30


@cover_exercises("kmeans/hand", "Before pressing", "Start from A, G", "Start from A, B, D")
def test_kmeans_example_matches_hand_calculation():
    default_scene, faster_scene = (
        build_scene("kmeans/hand"),
        build_scene("kmeans/hand", starts="A, G"),
    )
    assert default_scene.frames[1].panels[1].rows[1] == ["1", "A, C", "4 / 2 = 2", "2 / 2 = 1"]
    assert np.array_equal(default_scene.labels, faster_scene.labels) and len(
        faster_scene.frames
    ) < len(default_scene.frames)
    local_optimum, best = (
        build_scene("kmeans/hand", starts=starts).frames[-1] for starts in ("A, B, D", "A, D, G")
    )
    assert get_number(local_optimum, "Inertia") > 3 * get_number(best, "Inertia")


@cover_exercises("kmeans/plus", "Rest the pointer", "Try several")
def test_kmeans_plus_plus_samples_by_squared_distance_and_may_miss_groups():
    cloud, covered = load_default_cloud("kmeans/plus"), []
    for start in range(1, 8):
        frames = build_scene("kmeans/plus", start=start).frames[:-1]
        initial_centers = np.vstack(
            [get_layer_points(frame.panels[0].layers[-1]) for frame in frames]
        )
        squared_distances = ((cloud.points - initial_centers[0]) ** 2).sum(axis=1)
        assert frames[1].panels[0].layers[0]["customdata"] == pytest.approx(
            squared_distances / squared_distances.sum()
        )
        covered.append(
            len(set(cloud.groups[(cloud.points[:, None] == initial_centers).all(2).any(1)])) == 7
        )
    assert 0 < sum(covered) < len(covered)


@cover_exercises("kmeans/restarts", "In a stuck run", "Switch the starts")
def test_local_optimum_splits_and_merges_groups_and_is_rarer_with_plus_plus():
    local_optimum, groups = (
        build_initial_frame("kmeans/restarts"),
        load_default_cloud("kmeans/restarts").groups,
    )
    has_overlap = np.histogram2d(groups, get_color_codes(local_optimum.panels[0]), 7)[0] >= 5
    assert (
        "is stuck" in local_optimum.text
        and has_overlap.sum(axis=0).max() > 1 < has_overlap.sum(axis=1).max()
    )
    assert get_number(
        build_initial_frame("kmeans/restarts", init="k-means++"), "stuck"
    ) < get_number(local_optimum, "stuck")


@cover_exercises("kmeans/outlier", "Drag the outlier", "Add a cluster")
def test_distant_outlier_forms_singleton_and_near_outlier_shifts_center():
    assert "whole centre" in build_initial_frame("kmeans/outlier").text
    assert "drags" in build_initial_frame("kmeans/outlier", stray="14_4").text
    assert (
        rand(
            load_default_cloud("kmeans/outlier").groups,
            build_scene("kmeans/outlier", k=4).labels[:-1],
        )
        == 1
    )


@cover_exercises("how_many/clear", "Step past", "Raise the noise")
def test_excess_clusters_split_true_groups_and_noise_masks_them():
    groups = load_default_cloud("how_many/clear").groups
    for frame in build_scene("how_many/clear").frames[3:]:
        labels = get_color_codes(frame.panels[0])
        assert all(len(set(groups[labels == label])) == 1 for label in set(labels))
    assert "gap statistic says 1" in build_initial_frame("how_many/clear", noise=3).text


@cover_exercises("how_many/overlapping", "Compare the best", "Draw other samples")
def test_overlapping_groups_lower_silhouette_and_gap_statistic_may_miss_them():
    overlapping = build_initial_frame("how_many/overlapping")
    assert "soft" in overlapping.text and "sharp" not in overlapping.text
    assert (
        get_number(overlapping, "Silhouette")
        < get_number(build_initial_frame("how_many/clear"), "Silhouette") - 0.2
    )
    spaces = (generate_cloud("overlapping", 200, seed=seed).space for seed in range(1, 6))
    assert {how_many.compute_criteria_curves(space)[2].best for space in spaces} == {1, 4}


@cover_exercises("how_many/none", "Read the best", "Draw several")
def test_uniform_silhouette_is_positive_and_higher_for_small_samples():
    assert (
        large_sample_silhouette := get_number(build_initial_frame("how_many/none"), "Silhouette")
    ) == pytest.approx(0.4, abs=0.05)
    for seed in range(3):
        small_sample_frame = build_initial_frame("how_many/none", size=20, seed=seed)
        assert (
            get_number(small_sample_frame, "Silhouette") > large_sample_silhouette
            and "gap statistic says 1" in small_sample_frame.text
        )


@cover_exercises("how_many/noise", "Draw other samples", "Move the true", "Go back to pure")
def test_verdict_distinguishes_noise_from_groups():
    def get_verdict_level(**query_params):
        return build_scene("how_many/noise", **query_params).frames[-1].numbers["Verdict"]

    assert get_verdict_level() == "none" and "clear" not in {
        get_verdict_level(seed=seed) for seed in range(1, 4)
    }
    assert (get_verdict_level(apart=7), get_verdict_level(size=15)) == ("clear", "unsure")
    for separation in 0, 7:
        statistics_table = build_scene("how_many/noise", apart=separation).frames[-2].panels[1]
        observed, thresholds, _ = parse_table_cells(statistics_table).T
        assert len(statistics_table.marked) == (observed >= thresholds).sum() and bool(
            statistics_table.marked
        ) == bool(separation)


@cover_exercises("how_many/scores", "On the last step", "On the step before")
def test_random_labeling_rand_index_spans_zero_and_is_bounded_by_round_robin():
    rand_indices = np.array(
        [get_series(build_scene("how_many/scores", seed=seed), "Rand") for seed in range(10)]
    )
    assert rand_indices[0, 5] <= rand_indices[:, 4].min() < 0 < rand_indices[:, 4].max()
    assert rand_indices[0, 5] < get_series(build_scene("how_many/scores", each=30), "Rand")[5] < 0


@cover_exercises("trees/merging", "Rewind, and point", "Stop on a late", "With centres")
def test_segment_lengths_match_merge_heights_and_centroid_linkage_inverts():
    for linkage in "single", "complete", "average", "centroid":
        frames = build_scene("trees/merging", linkage=linkage).frames
        for frame in frames[1], frames[-2]:
            endpoints = get_layer_points(frame.panels[0].layers[0]).reshape(-1, 3, 2)
            length = np.hypot(*(endpoints[:, 0] - endpoints[:, 1]).T).mean()
            assert length == pytest.approx(get_number(frame, "Height"), rel=0.01)
    assert any("inversion" in frame.text for frame in frames)
    min_distance = np.sort(load_default_cloud("trees/merging").space.compute_distances())[
        :, 1
    ].min()
    assert get_number(frames[1], "Height") == pytest.approx(min_distance, rel=0.01)


@cover_exercises("trees/hand", "Before pressing", "Do the same", "Drag D")
def test_tree_example_matches_hand_calculation():
    second_frames = (
        build_scene("trees/hand", linkage=linkage).frames[1]
        for linkage in ("single", "complete", "average")
    )
    assert [frame.panels[1].rows[2][1] for frame in second_frames] == ["2.00", "2.24", "2.12"]
    for point_d, expected_merge in ("5_6", ["ABC", "DEF"]), ("3_5", ["ABCD", "EF"]):
        schedule = (
            build_scene("trees/hand", six=f"1_2~2_2~2_4~{point_d}~8_2~8_5").frames[-1].panels[1]
        )
        assert schedule.rows[-1][1:3] == expected_merge


@cover_exercises("trees/diana", "Compare the first", "Choose the rings")
def test_split_heights_exceed_merge_heights_and_splits_are_nested():
    split_heights, merge_heights = (
        get_series(build_scene("trees/diana"), "Width"),
        get_series(build_scene("trees/merging"), "Height"),
    )
    assert (split_heights[:2] > merge_heights[::-1][:2]).all()
    first_labels, *later_labelings = (
        get_color_codes(frame.panels[0])
        for frame in build_scene("trees/diana", data="rings").frames[1:6]
    )
    assert len(set(first_labels[generate_cloud("rings", 20, 1.6).groups == 1])) == 2
    assert all(
        len(set(first_labels[labels == cluster])) == 1
        for labels in later_labelings
        for cluster in set(labels) - {0}
    )


@cover_exercises("trees/cut", "Raise the noise", "Choose the data")
def test_largest_gap_changes_with_noise_and_exists_for_uniform_data():
    assert (
        get_number(build_initial_frame("trees/cut"), "Clusters")
        == 3
        != get_number(build_initial_frame("trees/cut", noise=4), "Clusters")
    )
    assert "That is the clearest gap" in build_initial_frame("trees/cut", data="uniform").text


@cover_exercises("trees/chaining", "Step back", "Chaining can help")
def test_single_linkage_chains_over_two_point_bridge_and_separates_rings():
    scene = build_scene("trees/chaining")
    assert (
        get_series(scene, "Single").tolist() == [1, 1, 0, 0, 0, 0]
        and get_series(scene, "Ward").min() == 1
    )
    for seed in range(3):
        rings = build_scene("trees/cut", data="rings", linkage="single", size=400, seed=seed)
        assert rand(rings.labels, generate_cloud("rings", 400, seed=seed).groups) == 1


@cover_exercises("dbscan/kinds", "Click a dot", "Set the radius")
def test_point_types_are_explained_and_eps_at_knee_finds_two_clusters():
    point_layer = build_initial_frame("dbscan/kinds").panels[0].layers[-1]
    for symbol, kind in (0, "a core point"), (100, "a border point"), (4, "noise"):
        probe = PointList.format_query(
            get_layer_points(point_layer)[point_layer["marker"]["symbol"] == symbol][:1]
        )
        frame = build_initial_frame("dbscan/kinds", probe=probe)
        assert f"so it is {kind}" in frame.text
        assert (len(frame.panels[0].layers[1]["x"]) // 3 >= 5) == (symbol == 0)
    below_knee, at_knee, above_knee = (
        build_initial_frame("dbscan/kinds", eps=eps) for eps in (0.3, 0.5, 1.5)
    )
    assert get_number(below_knee, "Clusters") > 5 and (
        get_number(at_knee, "Clusters"),
        get_number(above_knee, "Clusters"),
    ) == (2, 1)


@cover_exercises("dbscan/growing", "Replay, and", "Raise the radius", "Place one tight")
def test_large_eps_merges_clusters_and_no_eps_fits_two_densities():
    groups = load_default_cloud("dbscan/growing").groups
    assert rand(groups, build_scene("dbscan/growing").labels) > 0.7
    assert build_scene("dbscan/growing", eps=1.1).labels.max() == 0
    grid = np.indices((3, 3)).reshape(2, -1).T
    query_params = build_placed_params(np.vstack([0.2 * grid, 1.5 * grid + [1.2, 0]]))
    for eps in 0.3, 0.75, 1.0, 1.5, 2.2:
        labels = build_scene("dbscan/growing", eps=eps, **query_params).labels
        assert labels.min() < 0 or labels.max() == 0


@cover_exercises("dbscan/hand", "Before pressing", "Raise the crowd", "Go back to 3")
def test_dbscan_example_matches_hand_calculation():
    kinds = [row[3] for row in build_scene("dbscan/hand").frames[1].panels[1].rows[1:]]
    assert kinds == ["core"] * 3 + ["border"] + ["core"] * 3 + ["noise"]
    assert build_scene("dbscan/hand", crowd=4).labels.tolist() == [0] * 4 + [-1] * 4
    assert [build_scene("dbscan/hand", eps=eps).labels.min() for eps in (4, 5)] == [-1, 0]


@cover_exercises("rings/stages", "On the graph", "Raise the neighbours", "Go back to 10")
def test_spectral_clustering_fails_at_extreme_neighbor_counts_and_high_noise():
    few_neighbors, many_neighbors, noisy = (
        build_scene("rings/stages", **query_params).frames
        for query_params in ({"neighbours": 2}, {"neighbours": 60}, {"noise": 4})
    )
    assert "more pieces" in few_neighbors[-1].text and "1 separate piece." in many_neighbors[2].text
    assert (
        max(get_number(frames[0], "spectral") for frames in (few_neighbors, many_neighbors, noisy))
        < 0.5
    )


@cover_exercises("rings/halving", "Step through", "Ask the embedding")
def test_second_bisection_splits_true_group_like_embedding_with_k_4():
    first, second, _ = build_scene("rings/halving", k=4).frames
    groups = load_default_cloud("rings/halving").groups
    for frame, expected_max_clusters in (first, 1), (second, 2):
        assert (
            max(len(set(get_color_codes(frame.panels[0])[groups == group])) for group in range(3))
            == expected_max_clusters
        )
    assert get_number(second, "halving") == pytest.approx(get_number(second, "embedding"), abs=0.05)


@cover_exercises("soft/fuzziness", "Go to the lowest", "Go to the highest", "Rest the pointer")
def test_low_fuzziness_matches_kmeans_and_high_is_certain_only_near_centers():
    frames, cloud = build_scene("soft/fuzziness").frames, load_default_cloud("soft/fuzziness")
    assert rand(get_color_codes(frames[0].panels[0]), cl.KMeans(4).fit(cloud.points).labels_) > 0.95
    points, centers, _ = frames[-1].panels[0].layers
    memberships = np.array(
        [[float(percentage[:-1]) for percentage in text.split(" · ")] for text in points["text"]]
    )
    center_distances = np.linalg.norm(
        cloud.points[:, None] - get_layer_points(centers), axis=2
    ).min(axis=1)
    assert memberships.sum(axis=1) == pytest.approx(100, abs=2.5)
    assert center_distances[memberships.max(axis=1) > 50].max() < np.quantile(
        center_distances, 0.15
    )


@cover_exercises("soft/fuzzy", "Try other random", "Raise m")
def test_fuzzy_objective_is_seed_independent_and_higher_m_converges_slower():
    assert (
        len(
            {
                get_number(build_initial_frame("soft/fuzzy", start=start), "Objective")
                for start in (1, 2, 3, 4)
            }
        )
        == 1
    )
    low_m_iterations, high_m_iterations = (
        int(build_initial_frame("soft/fuzzy", m=m).text.split()[2]) for m in (2, 4)
    )
    assert high_m_iterations > low_m_iterations


@cover_exercises("soft/em", "Step through a round", "Try other random", "Choose the moons")
def test_em_alternates_steps_has_local_optima_and_fits_moons_with_six_components():
    _, e_step, m_step, next_e_step = (
        frame.panels[0].layers for frame in build_scene("soft/em").frames[:4]
    )
    assert e_step[0]["text"] == m_step[0]["text"] != next_e_step[0]["text"]
    assert (
        get_layer_points(e_step[-1]).tolist()
        != get_layer_points(m_step[-1]).tolist()
        == get_layer_points(next_e_step[-1]).tolist()
    )
    random_init, kmeans_init = (
        build_initial_frame("soft/em", start=2, begin=begin) for begin in ("random", "kmeans")
    )
    assert get_number(random_init, "likelihood") < get_number(kmeans_init, "likelihood") - 10
    labels, true_groups = (
        build_scene("soft/em", data="moons", k=6).labels,
        generate_cloud("moons", 240).groups,
    )
    assert (
        sum(np.bincount(true_groups[labels == component]).max() for component in range(6))
        > 0.9 * 240
    )


@cover_exercises("soft/latent", "On the third step", "Ask for 2", "Raise the answers")
def test_latent_memberships_follow_bayes_rule_and_bic_selects_class_count():
    frames = build_scene("soft/latent").frames
    *factors, products, memberships = parse_table_cells(frames[2].panels[0])
    assert np.prod(factors, axis=0) == pytest.approx(products, rel=0.15, abs=1e-4)
    assert 100 * products / products.sum() == pytest.approx(memberships, abs=2)
    two_class_profiles = build_initial_frame("soft/latent", k=2).panels[1].layers
    assert sorted((line["y"] > 0.3).sum() for line in two_class_profiles) == [2, 4]
    assert get_number(frames[-1], "BIC") == 3
    assert get_number(build_scene("soft/latent", slips=50).frames[-1], "BIC") == 1


@cover_exercises("neighbours/around", "Drag the diamond", "Find a place")
def test_knn_radius_grows_in_sparse_region_where_radius_query_is_empty():
    dense_query = PointList.format_query(load_default_cloud("neighbours/around").points[:1])
    dense_frame, sparse_frame = (
        build_initial_frame("neighbours/around", query=query) for query in (dense_query, "10_10")
    )
    widths = [
        [np.ptp(panel.layers[0]["x"]) for panel in frame.panels]
        for frame in (dense_frame, sparse_frame)
    ]
    assert widths[1][0] > 3 * widths[0][0] and widths[1][1] == pytest.approx(widths[0][1])
    assert "holds 0 points" in sparse_frame.text


@cover_exercises("neighbours/search", "Step to the smallest", "Add 20 columns")
def test_trees_outperform_brute_force_only_in_low_dimensions():
    low_dim_scene, high_dim_scene = (
        build_scene("neighbours/search", extra=extra) for extra in (0, 20)
    )
    for tree in ("k-d", "Ball"):
        assert get_number(low_dim_scene.frames[low_dim_scene.initial_frame_index], tree) < 400 / 3
        assert (
            get_number(high_dim_scene.frames[high_dim_scene.initial_frame_index], tree) > 400 * 0.9
        )
    assert get_series(low_dim_scene, "Ball")[-1] > get_series(low_dim_scene, "Ball").min()


@cover_exercises("neighbours/codebook", "Each step costs", "On the Images page")
def test_each_bit_reduces_quantization_error_by_constant_factor():
    errors = get_series(build_scene("neighbours/codebook"), "error")
    assert errors[:-1] / errors[1:] == pytest.approx(1.7, abs=0.3)
    assert np.diff([cl.quantize_image(DATASETS / "photo_cat.png", k).psnr for k in (2, 4)]) > 2


@cover_exercises("case/case", "Turn the scaling off", "Ask for 4")
def test_case_study_scores_change_without_scaling_and_with_k_4():
    scaled, raw, four_clusters = (
        build_scene("case/case", **query_params).frames
        for query_params in ({}, {"scaling": "none"}, {"k": 4})
    )
    assert get_number(scaled[3], "Rand") > 0.64 > 0.5 > get_number(raw[3], "Rand")
    assert "highest at 2, where it is 0.34" in scaled[2].text
    assert "highest at 2, where it is 0.70" in raw[2].text
    assert 10 < get_number(scaled[4], "missed") < 25
    assert get_number(four_clusters[3], "Homogeneity") > get_number(scaled[3], "Homogeneity")
    assert get_number(four_clusters[3], "Completeness") < get_number(scaled[3], "Completeness")
