"""Moving and confirming rows, and clustering a subset of them."""

import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import clusterlab as cl
from clusterlab.analysis.edit_transfer import transfer_edits
from clusterlab.analysis.serialization import serialize_analysis
from clusterlab.export.methods_text import build_methods_paragraph
from clusterlab.export.rows import build_result_columns
from clusterlab.export.script import generate_script
from clusterlab.runtime.errors import ClusterlabError


def make_frame():
    """Rows 0-39 are one group, 40-69 a second, and 70-89 a third with two halves in "z"."""
    centers = np.repeat([[0, 0, 0], [12, 0, 0], [0, 12, -2], [0, 12, 2]], [40, 30, 10, 10], axis=0)
    points = centers + np.random.default_rng(0).normal(0, 0.4, centers.shape)
    return pd.DataFrame(points, [f"case {number}" for number in range(90)], list("xyz"))


@pytest.fixture(scope="module")
def analysis():
    return cl.analyze(make_frame(), "kmeans", k=3, scaling="none")


@pytest.fixture(scope="module")
def steered(analysis):
    subset = analysis.analyze_subset(analysis.clusters == 3, method="kmeans", k=2)
    moved = analysis.move_rows(["case 0", "case 41"], [2, 1]).move_rows("case 1", 0)
    return moved.confirm_rows(["case 2"]).with_subclusters(subset.renamed({1: "Half"}))


def test_rows_move_to_a_cluster_a_new_one_or_none(analysis):
    assert analysis.move_rows(["case 0", "case 1"], 2).sizes.tolist() == [38, 32, 20]
    assert analysis.move_rows(["case 0", "case 1"], 4).sizes.tolist() == [38, 30, 20, 2]
    left_out = analysis.move_rows("case 0", 0)
    assert left_out.pinned_rows.to_dict() == {"case 0": 0}
    assert build_result_columns(left_out)["why no cluster"][0] == "left out: by hand"
    assert analysis.sizes.tolist() == [40, 30, 20]


def test_names_and_colors_follow_a_move_that_reorders_the_clusters(analysis):
    moved = analysis.renamed({1: "Home"}).move_rows(make_frame().index[:8], 2)
    assert moved.clusters["case 20"] == 2
    assert (moved.names[1], moved.colors) == ("Home", (1, 0, 2))
    assert moved.unedited().clusters.equals(analysis.clusters)


def test_moving_a_row_keeps_the_suggested_names(analysis):
    assert analysis.move_rows("case 0", 3).names == analysis.names


def test_confirming_changes_no_cluster_and_is_recorded_once(analysis):
    confirmed = analysis.confirm_rows(["case 50"])
    assert confirmed.clusters.equals(analysis.clusters)
    assert confirmed.edit_notes == (f"1 row was confirmed in “{analysis.names[1]}” by hand.",)
    assert confirmed.confirm_rows(["case 50"]) is confirmed


@pytest.mark.parametrize(
    ("rows", "cluster", "message"),
    [
        (["nobody"], 1, "no row “nobody”"),
        ([], 1, "No row is selected"),
        ([True, False], 1, "mask has 2 values"),
        (["case 0"], 5, "4 for a new cluster"),
        (["case 0"], 1.5, "cluster cannot be 1.5"),
        (["case 0"], [1, 2], "2 numbers for 1 rows"),
    ],
)
def test_invalid_moves_are_rejected(analysis, rows, cluster, message):
    with pytest.raises(ClusterlabError, match=message):
        analysis.move_rows(rows, cluster)


def test_integer_labels_are_not_positions():
    analysis = cl.analyze(make_frame().set_axis(range(89, -1, -1)), "kmeans", k=3)
    assert analysis.move_rows([0], 0).clusters.tolist().index(0) == 89


def test_a_subset_is_clustered_alone_and_kept_as_a_split(analysis, steered):
    subset = analysis.analyze_subset(analysis.clusters == 3)
    assert subset.sizes.tolist() == [10, 10]
    assert set(subset.prepared.exclusion_reasons) == {"not selected"}
    assert cl.load(serialize_analysis(subset)).prepared.config == subset.prepared.config
    with pytest.raises(ClusterlabError, match="not selected"):
        subset.move_rows("case 0", 1)
    assert steered.sizes.tolist() == [39, 30, 10, 10]
    assert "Half" in steered.names[2:]


def test_a_saved_analysis_keeps_the_edits(steered):
    loaded = cl.load(serialize_analysis(steered))
    assert (loaded.edits, loaded.edit_notes) == (steered.edits, steered.edit_notes)
    assert loaded.pinned_rows.equals(steered.pinned_rows)
    assert loaded.with_first_edits(1).sizes.tolist() == [40, 30, 20]


def test_a_saved_edit_with_unknown_rows_is_rejected(analysis):
    moved = analysis.move_rows("case 0", 2)
    edits = (replace(moved.edits[0], rows=(90,)),)
    replace(moved, _clustering=replace(moved._clustering, edits=edits)).save(file := io.BytesIO())
    with pytest.raises(ClusterlabError, match="rows that it lacks"):
        cl.load(file.getvalue())


def test_the_script_repeats_the_edits_and_the_subset(analysis, steered):
    for result in steered, analysis.analyze_subset(analysis.clusters != 2, k=3):
        exec(generate_script(result), variables := {"data": make_frame()})
        assert variables["analysis"].clusters.equals(result.clusters)
        assert variables["analysis"].pinned_rows.equals(result.pinned_rows)


def test_the_methods_text_counts_the_rows_without_naming_them(steered):
    text = build_methods_paragraph(steered)
    assert "2 rows were moved to other clusters by hand. 1 row was left out" in text
    assert "20 rows were selected by hand and clustered separately" in text
    assert "case 0" not in text


def test_new_rows_follow_the_rows_that_were_moved(steered):
    assigned = steered.assign(make_frame() + 1e-3)
    assert assigned["cluster"].equals(steered.clusters)


def test_edits_are_transferred_to_other_settings(steered):
    refitted = cl.analyze(make_frame(), "agglomerative", k=3, scaling="none")
    transferred = transfer_edits(refitted, [steered])
    assert transferred.clusters.equals(steered.clusters)
    assert transferred.names == steered.names


def test_a_move_survives_a_filter_that_hides_some_of_its_rows(analysis):
    moved = analysis.move_rows(["case 0", "case 75"], 2)
    filtered = cl.analyze(make_frame(), "kmeans", k=2, scaling="none", filters={"y": {"high": 6}})
    filtered = transfer_edits(filtered, [moved])
    assert filtered.pinned_rows.to_dict() == {"case 0": 2}
    assert filtered.edit_notes[0].startswith("1 row was moved")
    assert transfer_edits(analysis, [filtered]).clusters.equals(moved.clusters)


def test_nothing_is_transferred_from_a_parent_to_its_subset(analysis):
    parent = analysis.renamed({3: "Parent"}).move_rows("case 80", 4)
    subset = transfer_edits(parent.analyze_subset(analysis.clusters == 3), [parent])
    assert (subset.edits, subset.custom_names) == ((), {})
