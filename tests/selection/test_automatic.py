import numpy as np
import pandas as pd
import pytest
from sklearn import datasets

import clusterlab as cl
from benchmarks import simulated
from clusterlab.analysis.serialization import serialize_analysis
from clusterlab.evaluation.scores import compute_adjusted_rand
from clusterlab.geometry.axes import compress_wide_space
from clusterlab.geometry.metrics import make_space
from clusterlab.methods.settings import Settings
from clusterlab.preparation import PreprocessingConfig, prepare_table
from clusterlab.selection.automatic import guess_settings
from clusterlab.selection.features import compute_pairwise_adjusted_rand
from clusterlab.selection.graph import jitter_ties
from clusterlab.selection.sampling import draw_sample
from clusterlab.selection.search import search_candidates
from clusterlab.selection.variants import build_variants
from clusterlab.tables import Role, as_table


def score_analysis(analysis, groups):
    return compute_adjusted_rand(analysis.clusters.to_numpy(np.int64), groups)


def make_grid_blobs(rows, k, width=2):
    centers = 10.0 * np.indices((k,) * 2).reshape(2, -1).T[:: k + 1 if k < 5 else 1][:k]
    centers = np.pad(centers, ((0, 0), (0, width - 2)))
    return datasets.make_blobs(rows, centers=centers, random_state=0)


def prepare_default(rows):
    return prepare_table(as_table(rows), PreprocessingConfig())


def make_rings(rows=400):
    return datasets.make_circles(rows, noise=0.05, factor=0.4, random_state=0)


def transform_rows(data, matrix):
    return data[0] @ matrix, data[1]


def make_noisy_frame(noise_columns=28):
    rng, groups = np.random.default_rng(0), np.arange(400) % 4
    rows = rng.normal(size=(400, 2 + noise_columns))
    rows[:, :2] += 7 * np.c_[groups % 2, groups // 2]
    return pd.DataFrame(rows * rng.lognormal(0, 2, rows.shape[1])).add_prefix("m"), groups


GRID = 10.0 * np.indices((4, 4)).reshape(2, -1).T
MOONS = datasets.make_moons(300, noise=0.05, random_state=0)
SEPARATED_TABLES = {
    "rings": make_rings(),
    "moons": MOONS,
    "moons with both columns repeated": transform_rows(MOONS, np.tile(np.eye(2), 2)),
    "rings in six columns": transform_rows(
        make_rings(600), np.linalg.qr(np.vander(range(1, 7), 2))[0].T
    ),
    "sixteen blobs": datasets.make_blobs(640, centers=GRID, random_state=0),
    "sparse rings": make_rings(120),
    "twelve rows": make_grid_blobs(12, 3),
    "wide": make_grid_blobs(120, 3, 200),
    "wine": datasets.load_wine(return_X_y=True),
    "rings beyond the sample": make_rings(12_000),
}


@pytest.mark.parametrize("name", SEPARATED_TABLES)
def test_separated_groups_are_found_by_default_and_judged_natural(name):
    rows, groups = SEPARATED_TABLES[name]
    analysis = cl.analyze(rows)
    assert score_analysis(analysis, groups) > 0.8
    assert analysis.verdict_summary.level in ("clear", "weak")
    choice = analysis.choice
    assert len(choice.alternatives) >= 2
    for other in choice.alternatives:
        assert compute_adjusted_rand(other.labels, analysis.partition.labels[choice.rows]) < 1


def test_many_groups_along_one_column_are_found_unscaled():
    rows, groups = make_grid_blobs(560, 14)
    assert score_analysis(cl.analyze(rows, scaling="none"), groups) > 0.95


@pytest.mark.parametrize("seed", [0, 3])
def test_crossing_gaussians_are_separated(seed):
    rng, groups = np.random.default_rng(seed), np.repeat([0, 1], 300)
    assert (
        score_analysis(cl.analyze(rng.normal(0, np.array([[1, 0.03], [0.03, 1]])[groups])), groups)
        > 0.8
    )


@pytest.mark.parametrize("metric", ["manhattan", "gower", "precomputed"])
def test_any_metric_is_supported_and_a_given_k_is_kept(metric):
    rows, groups = make_grid_blobs(90, 3)
    rows = cl.pairwise_distances(rows) if metric == "precomputed" else rows
    analysis = cl.analyze(rows, metric=metric, seed=5)
    assert (analysis.settings.metric, analysis.settings.seed) == (metric, 5)
    assert (score_analysis(analysis, groups), analysis.verdict.level) == (1, "clear")
    assert [cl.analyze(rows, k=k, metric=metric).k for k in (7, 13)] == [7, 13]


@pytest.mark.parametrize(
    "rows", [[[1.5], [2]], [[1.5], [2], [9]], [[0, 0]] * 99 + [[1, 5]], 2.5 * np.eye(8)]
)
def test_degenerate_tables_get_a_choice_and_a_verdict(rows):
    analysis = cl.analyze(rows)
    assert 2 <= analysis.k == len(analysis.verdict.stability)
    assert guess_settings(analysis.partition.space, Settings()).k >= 2


def test_two_useful_columns_are_found_among_thirty_as_an_ordinary_preparation():
    frame, groups = make_noisy_frame()
    analysis = cl.analyze(frame)
    assert analysis.columns == ["m0", "m1"] and score_analysis(analysis, groups) > 0.95
    assert "28 columns" in " ".join(analysis.prepared.receipt)
    settings = analysis.choice.settings
    keywords = analysis.prepared.config.to_keywords() | dict(settings.options)
    again = cl.analyze(frame, settings.method, settings.k, metric=settings.metric, **keywords)
    assert again.clusters.equals(analysis.clusters)
    reopened = cl.load(serialize_analysis(analysis))
    assert reopened.requested_config == PreprocessingConfig() and reopened.columns == ["m0", "m1"]
    assert reopened.assign(frame[["m0", "m1"]] * 1.000001)["cluster"].equals(analysis.clusters)


@pytest.mark.parametrize(("rows", "k", "width"), [(200, 2, 30), (300, 3, 30), (600, 5, 60)])
def test_groups_in_two_columns_beat_a_good_fit_to_the_noise_in_the_rest(rows, k, width):
    rng, groups = np.random.default_rng(k), np.arange(rows) % k
    table, angles = rng.normal(size=(rows, width)), 2 * np.pi * groups / k + 0.6
    table[:, :2] += 1.5 * (k + 1) * np.c_[np.cos(angles), np.sin(angles)]
    assert score_analysis(cl.analyze(table), groups) > 0.95


@pytest.mark.parametrize(
    "keywords",
    [{"scaling": "robust"}, {"search": False}, {"whiten": False}, {"weights": {"m3": 2}}],
    ids=str,
)
def test_a_preparation_that_the_user_set_is_never_changed(keywords):
    analysis = cl.analyze(make_noisy_frame(6)[0][:120], **keywords)
    assert analysis.prepared.config == analysis.requested_config and len(analysis.columns) == 8


def test_columns_that_the_user_chose_all_stay():
    frame = make_noisy_frame(6)[0][:120]
    assert len(cl.analyze(frame).columns) == 2
    assert len(cl.analyze(frame, columns=list(frame)).columns) == 8
    assert len(cl.analyze(as_table(frame).with_roles({"m7": Role.IGNORE})).columns) == 7
    assert len(cl.analyze(frame, "kmeans", 4).columns) == 8


def test_an_array_and_its_frame_get_the_same_clusters():
    rows = datasets.load_iris().data
    frame = pd.DataFrame(rows, columns=["sepal", "breadth", "petal", "span"])
    assert cl.analyze(frame).clusters.equals(cl.analyze(rows).clusters)


def test_a_few_outliers_of_a_large_table_are_set_aside_and_named():
    rows, groups = make_grid_blobs(30_000, 3, 4)
    rows[:12] += 90
    analysis = cl.analyze(rows)
    assert not analysis.clusters[:12].any() and "“Row 1”" in " ".join(analysis.prepared.receipt)
    assert compute_adjusted_rand(analysis.clusters.to_numpy(np.int64)[12:], groups[12:]) == 1


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_groups_that_a_sample_shows_are_not_lost_when_all_rows_are_fitted(seed):
    # Standardised, slicing the two columns of noise suits k-means nearly as well as the groups do.
    rows, groups = make_grid_blobs(30_000, 3, 4)
    rows[:12] += 90
    clusters = cl.analyze(rows, seed=seed).clusters.to_numpy(np.int64)
    assert compute_adjusted_rand(clusters[12:], groups[12:]) == 1


def test_one_outlier_does_not_take_a_cluster():
    rows, groups = make_grid_blobs(300, 3, 4)
    clusters = cl.analyze(np.vstack([rows, [500] * 4]), k=3).clusters.to_numpy(np.int64)
    assert compute_adjusted_rand(clusters[:-1], groups) == 1


def test_clusters_are_not_the_values_of_one_column():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"liking": rng.integers(-2, 3, 600), "age": rng.uniform(18, 70, 600)})
    analysis = cl.analyze(frame)
    assert analysis.k <= 8 and score_analysis(analysis, frame["liking"].to_numpy() + 2) < 0.85


def test_jitter_closes_the_steps_between_counts_but_not_a_real_gap():
    counts = np.repeat([0.0, 1, 2, 20, 21], 200)[:, None]
    gaps = np.sort(np.diff(np.sort(jitter_ties(make_space(counts)).points.ravel())))
    assert gaps[-1] > 15
    assert gaps[-2] < 0.2


@pytest.mark.parametrize("seed", range(3))
def test_a_table_of_categories_is_not_cut_into_its_patterns_of_answers(seed):
    rng = np.random.default_rng(seed)
    groups = rng.integers(2, size=600)
    answers = np.where(rng.random((600, 6)) < 0.8, groups[:, None], rng.integers(3, size=(600, 6)))
    assert cl.analyze(pd.DataFrame(np.array(["a", "b", "c"])[answers])).k == 2


@pytest.mark.parametrize("family", simulated.NULL_FAMILIES)
def test_a_table_without_groups_gets_three_to_six_segments(family):
    draw = simulated.NULL_FAMILIES[family]
    analysis = cl.analyze(draw(np.random.default_rng(1), 150, 8))
    assert 3 <= analysis.k <= 6 and analysis.sizes.min() >= 7
    for run in (analysis, cl.analyze(draw(np.random.default_rng(0), 300, 2), "kmeans", 3)):
        assert run.verdict.level == "none" and "continuum" in run.verdict.headline


@pytest.mark.parametrize("seed", range(3))
def test_no_column_is_selected_from_a_wide_table_of_noise(seed):
    prepared = prepare_default(np.random.default_rng(seed).normal(size=(100, 800)))
    variants = build_variants(prepared, draw_sample(prepared, prepared.get_space(), 100, 0), None)
    assert {variant.config.columns for variant in variants} == {None}


def test_a_very_wide_table_is_searched_on_few_axes_with_the_same_distances():
    rng = np.random.default_rng(0)
    groups = np.arange(45) % 3
    rows = rng.normal(size=(45, 2500)) + rng.normal(size=(3, 2500))[groups]
    rows[3] = rows[0]
    space = make_space(rows)
    assert (
        compress_wide_space(space).width < 45
        and compress_wide_space(space).count_distinct(45) == 44
    )
    np.testing.assert_allclose(
        compress_wide_space(space).compute_distances(), space.compute_distances(), atol=1e-8
    )
    for method in ("auto", "kmeans", "mixture"):
        analysis = cl.analyze(rows, method)
        assert score_analysis(analysis, groups) == 1
        assert analysis.verdict.level == "clear"


def test_pairwise_adjusted_rand_matches_the_scalar_function():
    labels = np.random.default_rng(0).integers([[2], [3], [5]], size=(3, 40))
    expected = [[compute_adjusted_rand(first, second) for first in labels] for second in labels]
    np.testing.assert_allclose(compute_pairwise_adjusted_rand(labels), expected)


def test_scored_candidates_are_cached_and_filtered_by_k():
    rows, groups = make_grid_blobs(150, 3, 4)
    prepared = prepare_default(rows)
    search = search_candidates(prepared, Settings())
    assert search_candidates(prepared, Settings("kmeans")) is search
    best = max(search.result.candidates, key=lambda candidate: candidate.quality)
    assert compute_adjusted_rand(best.labels, groups[search.table_rows]) == 1
    with_k = search_candidates(prepared, Settings(k=5)).result
    assert {candidate.k for candidate in with_k.candidates} == {5}
    assert set(with_k.candidates) <= set(search.result.candidates)
    assert with_k.compute_weights().sum() == pytest.approx(1)


def test_no_candidate_has_a_preparation_that_one_column_dominates():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(300, 5)) * [4, 1, 1, 1, 1]
    rows[:150] += 3
    search = search_candidates(prepare_default(rows), Settings())
    for config in {candidate.config for candidate in search.result.candidates}:
        assert not prepare_table(as_table(rows), config).get_advice()


@pytest.mark.parametrize("seed", range(3))
def test_clusters_are_not_the_levels_of_one_category(seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(300, 3)), columns=["age", "income", "score"])
    frame["member"] = rng.choice(["Yes", "No"], 300)
    assert score_analysis(cl.analyze(frame), pd.factorize(frame["member"])[0]) < 0.85


def test_one_bimodal_column_gives_an_alternative_and_drops_no_column():
    rng, groups = np.random.default_rng(0), np.arange(400) % 2
    frame = pd.DataFrame(rng.normal(size=(400, 1)) + 0.5 * rng.normal(size=(400, 7)))
    frame[0] = rng.normal(size=400) + 8 * groups
    analysis = cl.analyze(frame.add_prefix("m"))
    assert len(analysis.columns) == 7
    readings = [analysis, *analysis.get_alternatives()]
    assert max(score_analysis(reading, groups) for reading in readings) > 0.95


def test_one_trait_gives_steady_segments_instead_of_high_and_low():
    rng = np.random.default_rng(0)
    analysis = cl.analyze(rng.normal(size=(600, 1)) + 0.4 * rng.normal(size=(600, 6)))
    assert 3 <= analysis.k <= 6 and len(analysis.columns) == 6
    assert (analysis.verdict.level, analysis.verdict.is_reproducible) == ("none", True)
    assert analysis.verdict.headline.startswith("Steady segments")


def test_the_largest_customer_keeps_a_segment_despite_a_few_refunds():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"spend": rng.lognormal(5, 1.3, 1000), "days": rng.uniform(0, 365, 1000)})
    frame.loc[:4, "spend"] = [-40, -12, -3, -250, 400_000]
    assert cl.analyze(frame).clusters.all()
