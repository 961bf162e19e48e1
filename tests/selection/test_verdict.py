import numpy as np
import pandas as pd
import pytest
from sklearn import datasets

import clusterlab as cl
from benchmarks import simulated
from clusterlab.analysis import run_analysis
from clusterlab.analysis.serialization import serialize_analysis
from clusterlab.examples import EXAMPLES
from clusterlab.selection.diagnosis import Remedy

BLOBS = datasets.make_blobs(450, centers=[[0, 0], [9, 0], [4, 8]], random_state=0)[0]


def analyze_example(name, method, k):
    return cl.analyze(EXAMPLES[name].load(), method, k)


@pytest.mark.parametrize(("name", "k"), [("moons", 2), ("rings", 2), ("rings", 8)])
def test_clusters_that_cut_across_shapes_are_sent_to_a_method_that_is_then_clear(name, k):
    verdict = analyze_example(name, "kmeans", k).verdict
    assert (verdict.level, verdict.remedy) == ("weak", Remedy(method="spectral", k=2))
    assert "cut across the shapes" in verdict.headline
    assert any("crowded parts" in sentence for sentence in verdict.evidence)
    assert analyze_example(name, "spectral", 2).verdict.level == "clear"


@pytest.mark.parametrize("k", [4, 6])
def test_the_merges_that_a_verdict_offers_lead_from_sliced_groups_to_clear_ones(k):
    analysis = cl.analyze(BLOBS, "kmeans", k)
    assert analysis.verdict.level == "weak"
    while remedy := analysis.verdict.remedy:
        assert "look like one group: merge them" in analysis.verdict.headline
        analysis = analysis.merged(*remedy.merge)
    assert (analysis.k, analysis.verdict.level) == (3, "clear")


def test_each_cluster_is_judged_and_the_judgement_is_saved():
    analysis = cl.analyze(BLOBS, "kmeans", 4)
    verdict = analysis.verdict
    assert verdict.apart == (True, True, False, False) and verdict.remedy.merge == (3, 4)
    assert "2 of the 4 stand apart" in verdict.headline
    assert cl.load(serialize_analysis(analysis)).verdict == verdict


def test_the_penguins_are_clear_as_three_but_not_as_seven():
    assert cl.analyze(EXAMPLES["penguins"].load()).verdict.level == "clear"
    assert analyze_example("penguins", "kmeans", 7).verdict.level == "weak"
    kmeans_analysis = analyze_example("penguins", "kmeans", None)
    assert (kmeans_analysis.k, kmeans_analysis.verdict.level) == (3, "clear")


def test_kmeans_clusters_that_cut_long_ellipsoids_are_sent_to_a_mixture():
    rng, groups = np.random.default_rng(0), np.arange(400) % 2
    rows = rng.normal(size=(400, 4)) * [9, 1, 1, 1] + 7 * np.outer(groups, [0, 1, 0, 0])
    verdict = cl.analyze(rows, "kmeans", 2, scaling="none").verdict
    assert (verdict.level, verdict.remedy) == ("weak", Remedy(method="mixture", k=2))


@pytest.mark.parametrize(("rows", "level"), [(20, "unsure"), (150, "none")])
@pytest.mark.parametrize("columns", [2, 400])
def test_failing_to_show_groups_in_few_rows_is_not_showing_a_continuum(rows, columns, level):
    table = np.random.default_rng(0).normal(size=(rows, columns))
    verdict = cl.analyze(table, "kmeans", 2).verdict
    assert verdict.level == level and ("continuum" in verdict.headline) == (level == "none")


def test_a_small_group_shows_among_few_rows_of_many_columns():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(60, 1500))
    rows[:8] += 0.6 * rng.normal(size=1500)
    assert cl.analyze(rows, "kmeans", 2).verdict.level == "clear"


def test_overlapping_groups_in_many_columns_are_real():
    assert analyze_example("breast_cancer", "kmeans", 2).verdict.level in ("weak", "clear")


@pytest.mark.parametrize("form", ["hamming", "euclidean", "a column for each answer"])
def test_categories_are_groups_only_if_they_go_together(form):
    rng = np.random.default_rng(0)
    unrelated = rng.integers(3, size=(300, 5))
    related = np.where(rng.random((300, 5)) < 0.6, unrelated[:, :1], unrelated)
    for codes, is_real in ((unrelated, False), (related, True)):
        frame, metric = pd.DataFrame(np.array(list("abc"))[codes]), form
        if form == "a column for each answer":
            frame, metric = pd.get_dummies(frame, dtype=int), None
        assert (cl.analyze(frame, "kmedoids", 3, metric=metric).verdict.level != "none") == is_real


def test_the_two_ends_of_one_long_cloud_are_not_groups_by_their_directions():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(400, 1)) + 0.3 * rng.normal(size=(400, 8))
    assert (
        cl.analyze(rows, "kmeans", 2, scaling="standard", metric="cosine").verdict.level == "none"
    )


def test_a_faint_dip_that_is_one_sample_s_luck_is_not_called_real():
    assert cl.analyze(np.linspace(0, 1, 100_000)[:, None], "kmeans", 3).verdict.level == "none"


def test_the_merge_for_four_penguin_clusters_joins_the_halves_of_one_species():
    analysis = analyze_example("penguins", "kmeans", 4)
    is_merged = analysis.clusters.isin(analysis.verdict.remedy.merge)
    assert set(analysis.table.frame["species"][is_merged]) == {"Gentoo"}


@pytest.mark.parametrize("method", ["kmeans", "mixture"])
def test_three_clusters_that_cut_two_moons_are_sent_to_the_moons(method):
    verdict = analyze_example("moons", method, 3).verdict
    assert (verdict.level, verdict.remedy) == ("weak", Remedy(method="spectral", k=2))


@pytest.mark.parametrize("name", ["iris", "wine", "moons"])
def test_the_automatic_choice_needs_no_remedy_under_its_own_settings(name):
    analysis = cl.analyze(EXAMPLES[name].load())
    assert analysis.verdict.remedy is None
    assert run_analysis(analysis.prepared, analysis.settings).verdict.remedy is None


def test_an_edit_does_not_change_whether_there_are_natural_groups():
    assert cl.analyze(BLOBS, "kmeans", 3).split(1).verdict.level == "weak"
    noise = cl.analyze(np.random.default_rng(0).normal(size=(300, 2)), "kmeans", 5)
    assert {noise.split(1).verdict.level, noise.merged(1, 2).verdict.level} == {"none"}


@pytest.mark.parametrize("seed", range(4))
def test_top_heavy_ratings_of_one_trait_are_no_groups(seed):
    ratings = simulated.NULL_FAMILIES["top-heavy ratings"](np.random.default_rng(seed), 500, 8)
    assert cl.analyze(ratings, "kmeans", 3).verdict_summary.level == "none"


@pytest.mark.parametrize(("row_count", "level"), [(40, "unsure"), (200, "none")])
def test_repeated_rows_are_no_evidence(row_count, level):
    rows = np.repeat(np.random.default_rng(0).normal(size=(row_count, 4)), 5, axis=0)
    verdict = cl.analyze(rows).verdict
    assert verdict.level == level and "Repeated rows count once" in " ".join(verdict.evidence)


def test_reproducibility_is_judged_apart_from_natural_groups():
    rng = np.random.default_rng(0)
    elongated = cl.analyze(rng.normal(size=(400, 2)) * [9, 1], "kmeans", 3, scaling="none").verdict
    spherical = cl.analyze(rng.normal(size=(400, 6)), "kmeans", 5).verdict
    assert (elongated.level, elongated.is_reproducible) == ("none", True)
    assert (spherical.level, spherical.is_reproducible) == ("none", False)
