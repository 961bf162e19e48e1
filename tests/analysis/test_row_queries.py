"""Explaining one row, listing its neighbors, and describing several rows."""

import numpy as np
import pandas as pd
import pytest

import clusterlab as cl
from clusterlab.examples import EXAMPLES
from clusterlab.runtime.errors import ClusterlabError


@pytest.fixture(scope="module")
def analysis():
    frame = pd.DataFrame(
        {
            "noise": [1.5, 2.5, 3.5] * 3,
            "size": [1.5, 2.5, 3.5, 11.5, 12.5, 13.5, 41.5, 42.5, 43.5],
            "color": ["red"] * 3 + ["blue"] * 6,
        },
        list("abcdefghi"),
    )
    return cl.analyze(
        frame, "kmeans", k=3, scaling="none", weights={"color": 0.001}, columns=list(frame)
    )


def test_the_deciding_column_comes_first_in_the_tables_units(analysis):
    frame = analysis.explain_row("a")
    assert frame.index.tolist() == ["size", "color", "noise"]
    assert frame.iloc[:2, :3].to_numpy().tolist() == [[1.5, 2.5, 12.5], ["red", "red", "blue"]]
    assert frame["support"].sum() == pytest.approx(1)
    assert frame.attrs["next cluster"] == analysis.clusters["d"]
    assert frame.attrs["summary"].endswith("in “size”.")


def test_any_other_cluster_can_be_compared(analysis):
    assert analysis.explain_row("a", analysis.clusters["g"]).at["size", "next cluster"] == 42.5
    with pytest.raises(ClusterlabError, match="Give another one"):
        analysis.explain_row("a", analysis.clusters["a"])


def test_the_summary_says_what_was_done_by_hand(analysis):
    moved = analysis.move_rows("a", analysis.clusters["g"])
    summary = moved.explain_row("a").attrs["summary"]
    assert summary.startswith("Its cluster was set or confirmed by hand.")
    assert summary.endswith(f"most like it are in “{moved.names[moved.clusters['b'] - 1]}”.")
    assert "left out by hand" in analysis.move_rows("a", 0).explain_row("a").attrs["summary"]


def test_similar_rows_are_limited_by_count_and_radius(analysis):
    assert analysis.find_similar_rows("a", 3).index.tolist() == ["b", "c", "d"]
    within = analysis.find_similar_rows("a", radius=2)
    assert within["distance"].to_dict() == {"b": pytest.approx(np.sqrt(2))}


def test_rows_are_described_by_what_sets_them_apart(analysis):
    description = analysis.describe_rows(list("ghi"))
    assert description.cluster_counts.to_dict() == {analysis.clusters["g"]: 3}
    assert "size" in description.facts[0].casefold()


def test_every_kind_of_data_can_be_explained():
    kinds = set()
    for example in EXAMPLES.values():
        if len(table := example.load()) > 3000:
            continue
        analysis = cl.analyze(table, "kmedoids", k=3)
        kinds.add(analysis.prepared.data_kind.name)
        frame = analysis.explain_row(table.frame.index[analysis.prepared.rows[0]])
        assert frame["support"].is_monotonic_decreasing, example.title
        assert frame["support"].abs().sum() == pytest.approx(1), example.title
    assert kinds >= {"table", "text", "map", "series", "ratings"}
