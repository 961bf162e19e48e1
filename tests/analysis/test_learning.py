"""Learning from pinned rows and from partial labels."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_circles, make_moons
from sklearn.metrics import adjusted_rand_score

import clusterlab as cl
from clusterlab import cli
from clusterlab.analysis.edit_transfer import transfer_edits
from clusterlab.analysis.serialization import serialize_analysis
from clusterlab.examples import EXAMPLES
from clusterlab.export.methods_text import build_methods_paragraph
from clusterlab.export.script import generate_script
from clusterlab.runtime.errors import ClusterlabError

GROUPS = np.arange(240) % 4


def make_blobs(seed=0):
    points = np.array([[0, 0], [9, 0], [0, 9], [9, 9]])[GROUPS]
    return pd.DataFrame(points + np.random.default_rng(seed).normal(size=(240, 2)), columns=[*"xy"])


def make_bands(seed=0):
    """Two long, close, diagonal bands by `GROUPS % 2`, which k-means cuts across."""
    rng = np.random.default_rng(seed)
    length, offset = rng.normal(0, 3, 240), GROUPS % 2 + rng.normal(0, 0.17, 240)
    return pd.DataFrame({"x": length + offset, "y": length - offset})


def label_first_rows(count, groups=GROUPS):
    return pd.Series([f"group {group}" for group in groups[:count]])


@pytest.fixture(scope="module")
def bands():
    return cl.analyze(make_bands(), "kmeans", k=2, partial_labels=label_first_rows(16, GROUPS % 2))


@pytest.fixture(scope="module")
def corrected():
    """One blob cut in two along x, with the cut then corrected by moving three rows."""
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 2)) * [3, 1], columns=[*"xy"])
    analysis = cl.analyze(frame, "kmeans", k=2, scaling="none")
    rows = (frame["x"] - 1.5).abs().add(frame["y"].abs()).nsmallest(3).index
    return frame, analysis, analysis.move_rows(rows, analysis.clusters[frame["x"].idxmin()]).learn()


def test_labels_overrule_the_unsupervised_division_and_name_the_clusters(bands):
    assert adjusted_rand_score(GROUPS % 2, bands.unedited().clusters) < 0.1
    assert adjusted_rand_score(GROUPS % 2, bands.clusters) > 0.9
    names = [bands.names[cluster - 1] for cluster in bands.clusters[:16]]
    assert names == label_first_rows(16, GROUPS % 2).tolist()
    assert bands.pinned_rows.index.tolist() == list(range(16))


def test_new_rows_follow_what_was_learned_also_after_saving(bands):
    assigned = bands.assign(make_bands(seed=1))["cluster"]
    assert adjusted_rand_score(GROUPS % 2, assigned) > 0.9
    loaded = cl.load(serialize_analysis(bands))
    assert loaded.edits == bands.edits
    assert loaded.assign(make_bands(seed=1))["cluster"].equals(assigned)


def test_learning_does_not_depend_on_row_order(bands):
    shuffled = make_bands().sample(frac=1, random_state=0)
    labels = label_first_rows(16, GROUPS % 2)
    analysis = cl.analyze(shuffled, "kmeans", k=2, partial_labels=labels)
    assert analysis.clusters.sort_index().equals(bands.clusters)
    exec(generate_script(analysis), variables := {"data": shuffled})
    assert variables["analysis"].clusters.equals(analysis.clusters)


@pytest.mark.parametrize("labeled_rows", [[0], [0, 1, 4, 5], [0, 1, 2, 4, 5, 6]])
def test_clear_groups_without_labels_are_still_found(labeled_rows):
    analysis = cl.analyze(make_blobs(), partial_labels=label_first_rows(8)[labeled_rows])
    assert adjusted_rand_score(GROUPS, analysis.clusters) > 0.98


def test_separate_groups_with_one_label_form_one_cluster():
    analysis = cl.analyze(make_blobs(), partial_labels=pd.Series([*"abba"]))
    assert adjusted_rand_score(np.isin(GROUPS, [0, 3]), analysis.clusters) > 0.98


def test_k_adds_clusters_to_the_labeled_groups(corrected):
    frame = corrected[0]
    labels = {frame["x"].idxmin(): "low", frame["x"].idxmax(): "high"}
    assert cl.analyze(frame, partial_labels=labels).k == 2
    assert cl.analyze(frame, k=3, partial_labels=labels).k == 3


@pytest.mark.parametrize(
    "make_shapes", [make_moons, lambda *a, **k: make_circles(*a, factor=0.4, **k)]
)
def test_labels_follow_curved_groups(make_shapes):
    points, groups = make_shapes(400, noise=0.05, random_state=0)
    analysis = cl.analyze(points, partial_labels=pd.Series(groups).groupby(groups).head(2))
    assert adjusted_rand_score(groups, analysis.clusters) > 0.98


def test_a_column_of_numeric_labels_is_not_clustered(tmp_path, capsys):
    frame = make_blobs().assign(known=pd.Series(GROUPS[:40] * 1.5))
    for labels in "known", frame["known"]:
        assert cl.analyze(frame, partial_labels=labels).columns == ["x", "y"]
    frame.to_csv(path := tmp_path / "rows.csv", index=False)
    saved = tmp_path / "work.clusterlab"
    assert cli.main(["run", str(path), "--partial-labels", "known", "-o", str(saved)]) == 0
    analysis = cl.load(saved)
    assert sorted(analysis.names) == ["0", "1.5", "3", "4.5"]
    assert "labels in “known” (40 rows in 4 groups)" in build_methods_paragraph(analysis)
    assert "with_labels('known')" in generate_script(analysis)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"partial_labels": "missing"}, "missing"),
        ({"partial_labels": pd.Series([None, None])}, "blank in every"),
        ({"partial_labels": ["a", "b"]}, "2 labels for 240 rows"),
        ({"partial_labels": {999: "a"}}, "no row “999”"),
        ({"partial_labels": range(240)}, "names 240 groups"),
        ({"partial_labels": "x", "columns": ["x", "y"]}, "one of the clustered columns"),
        ({"partial_labels": label_first_rows(4)}, "k cannot be 2"),
    ],
)
def test_invalid_labels_are_rejected(keywords, message):
    with pytest.raises(ClusterlabError, match=message):
        cl.analyze(make_blobs(), "kmeans", k=2, **keywords)


def test_moved_rows_take_their_neighbors_and_no_distant_rows(corrected):
    frame, analysis, learned = corrected
    changed = frame.loc[learned.learned_rows]
    assert len(changed) == learned.learned_change_count > len(learned.pinned_rows)
    assert changed["x"].between(-1, 2.5).all()
    assert set(learned.pinned_rows) == set(learned.clusters[changed.index])
    assert learned.edit_notes[-1].endswith(f"changed {len(changed)} rows.")
    assert (analysis.can_learn, learned.can_learn) == (False, False)
    assert learned.with_first_edits(1).can_learn


def test_a_moved_outlier_takes_no_ordinary_rows_with_it():
    frame = make_blobs()
    frame.loc[0] = -9, -9
    analysis = cl.analyze(frame, "kmeans", k=4)
    assert analysis.move_rows([0], analysis.clusters[3]).learn().learned_change_count == 0


def test_learning_reaches_the_script_and_other_settings(corrected):
    frame, _, learned = corrected
    exec(generate_script(learned), variables := {"data": frame})
    assert variables["analysis"].clusters.equals(learned.clusters)
    transferred = transfer_edits(cl.analyze(frame, "kmedoids", k=2, scaling="none"), [learned])
    assert transferred.learned_change_count > 0
    assert adjusted_rand_score(learned.clusters, transferred.clusters) > 0.8


def test_labels_are_learned_again_under_other_settings(bands):
    transferred = transfer_edits(cl.analyze(make_bands(), "agglomerative", k=3), [bands])
    assert adjusted_rand_score(bands.clusters, transferred.clusters) > 0.9
    assert sorted(transferred.names) == ["group 0", "group 1"]


def test_confirming_alone_changes_nothing(corrected):
    analysis = corrected[1]
    learned = analysis.confirm_rows(analysis.suggest_rows(10).index).learn()
    assert learned.learned_change_count == 0
    with pytest.raises(ClusterlabError, match="nothing to learn"):
        analysis.move_rows([0], 0).learn()


def test_a_new_cluster_grows_to_its_group():
    analysis = cl.analyze(make_blobs(), "kmeans", k=3)
    group = GROUPS[analysis.clusters == 1][0]
    learned = analysis.move_rows([group, group + 4], 4).learn()
    assert adjusted_rand_score(GROUPS, learned.clusters) > 0.95


def test_representative_answers_redefine_the_clusters():
    analysis = cl.analyze(make_bands(), "kmeans", k=2)
    learned = analysis.move_rows(range(16), 1 + GROUPS[:16] % 2).learn()
    assert adjusted_rand_score(GROUPS % 2, learned.clusters) > 0.9


def test_suggestions_start_at_the_boundary_cover_both_sides_and_are_not_repeated(corrected):
    frame, analysis, _ = corrected
    suggestions = analysis.suggest_rows(3)
    assert abs(frame["x"][suggestions.index[0]]) < 0.5
    assert set(suggestions["cluster"][1:]) == {1, 2}
    assert (suggestions["cluster"] + suggestions["alternative"] == 3).all()
    later = analysis.confirm_rows(suggestions.index).suggest_rows(3)
    assert not later.index.isin(suggestions.index).any()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.slow
def test_steering_cannot_turn_noise_green(seed):
    frame = pd.DataFrame(np.random.default_rng(seed).normal(size=(400, 2)), columns=[*"xy"])
    analysis, is_far = cl.analyze(frame, "kmeans", k=2), frame["x"].abs() > 0.7
    for steered in (
        analysis.with_labels((frame["x"] > 0)[is_far]),
        analysis.move_rows(~is_far, 0).move_rows(frame["x"] > 0.7, 3).learn(),
        analysis.analyze_subset(is_far),
        analysis.with_subclusters(analysis.analyze_subset(is_far)),
    ):
        assert steered.verdict_summary.level in ("none", "unsure")


def test_real_subclusters_stay_green():
    analysis = cl.analyze(make_blobs(), "kmeans", k=2)
    assert analysis.analyze_subset(GROUPS < 2).verdict_summary.level == "clear"


@pytest.mark.slow
def test_every_kind_of_data_learns_and_assigns():
    tables = [table for example in EXAMPLES.values() if len(table := example.load()) <= 1000]
    analyses = {
        (one := cl.analyze(table, "kmedoids", k=3)).prepared.data_kind.name: one for table in tables
    }
    assert analyses.keys() >= {"table", "text", "map", "series", "ratings", "distances"}
    for kind, analysis in analyses.items():
        clusters = analysis.clusters[analysis.clusters > 0]
        suggestions = analysis.suggest_rows(2)
        moved = analysis.move_rows(suggestions.index, suggestions["alternative"])
        assert moved.learn().pinned_rows.index.equals(moved.pinned_rows.index), kind
        labeled = analysis.with_labels(clusters.groupby(clusters).head(4).clip(upper=2))
        for result in moved.learn(), labeled:
            assert result.assign(analysis.table)["cluster"].equals(result.clusters), kind
