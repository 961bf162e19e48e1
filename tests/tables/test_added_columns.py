"""Joined and computed columns: their values, their replay, and the files that keep them."""

import io

import numpy as np
import pandas as pd
import pytest

import clusterlab as cl
from clusterlab.export.script import generate_script
from clusterlab.tables import compute_column, join_tables, summarise
from clusterlab.tables.join import suggest_join_keys

SHOPS = pd.DataFrame(
    {
        "shop": [f"S{index:02}" for index in range(30)],
        "spend": np.linspace(10.5, 99.5, 30).round(2),
        "visits": 2 + np.arange(30) * 7 % 11,
    }
)
SITES = pd.DataFrame(
    {
        "code": [*(f"s{index:02}" for index in range(33, 1, -1)), "SECRET-KEY"],
        "area": [*(np.arange(33, 1, -1) % 2 * 900 + 100.25), 4321.5],
        "town": [*["Ayr", "Ely"] * 16, "Secretville"],
    }
)


def read_frame(frame, name="shops.csv", **options):
    return cl.read_table(frame.to_csv(index=False, **options).encode(), name=name)


@pytest.fixture
def joined():
    sites = read_frame(SITES, "sites.csv", sep=";", decimal=",")
    return join_tables(read_frame(SHOPS), sites, on="shop", right_on="code")


@pytest.fixture
def analysis(joined):
    table = compute_column(joined, "area", "ratio", "visits", "density")
    return cl.analyze(table, "kmeans", 2, columns=["density", "town"])


def test_join_keeps_every_row_and_describes(joined):
    assert joined.frame["shop"].tolist() == SHOPS["shop"].tolist()
    np.testing.assert_array_equal(joined.frame["area"][:4], [np.nan, np.nan, 100.25, 1000.25])
    assert joined.names("describe") == ("area", "town")
    assert joined.names("cluster") == ("spend", "visits")
    assert "2 of 30 rows had no match" in joined.notes[-1]
    assert suggest_join_keys(read_frame(SHOPS), read_frame(SITES)) == ("shop", "code")


def test_joined_numbers_survive_another_decimal_mark(joined):
    assert joined.with_kinds(missing={"area": [100.25]}).frame["area"].max() == 1000.25


@pytest.mark.parametrize(
    ("keys", "other_keys", "expected"),
    [
        (["007", "08", None], [8, 7, None], [1, 0, np.nan]),
        (["a", "A", "a "], ["A", "a", "b"], [1, 0, 1]),
        ([1.0, 2.0, 2.0], ["2", "1", "3"], [1, 0, 0]),
    ],
)
def test_join_matches_spellings_of_an_id(keys, other_keys, expected):
    left = pd.DataFrame({"id": keys, "x": [1.5, 2.5, 4.0]}, index=[5, 5, 9])
    table = join_tables(left, pd.DataFrame({"id": other_keys, "x": [0.5, 1.5, 2.5]}), "id")
    np.testing.assert_array_equal(table.frame["x (Table)"] - 0.5, expected)
    assert table.frame.index.tolist() == [5, 5, 9]


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (pd.concat([SITES, SITES[4:5]]), "“s29” is in 2 rows"),
        (SITES.assign(code=SITES["code"] + "x"), "No value of “shop”"),
        (SITES[["code"]], "no column besides"),
    ],
)
def test_join_refuses_unusable_keys(other, message):
    with pytest.raises(cl.ClusterlabError, match=message):
        join_tables(SHOPS, other, "shop", "code")


@pytest.mark.parametrize(
    ("operation", "expected"),
    [("product", [9, 0]), ("ratio", [4, np.nan]), ("sum", [7.5, 3]), ("difference", [4.5, 3])],
)
def test_computed_values(operation, expected):
    table = compute_column(cl.read_table(b"a,b\n6,1.5\n3,0\n"), "a", operation, "b", "c")
    np.testing.assert_array_equal(table.frame["c"], expected)


def test_dates_can_only_be_subtracted():
    table = cl.read_table(b"start,end,x\n2024-01-01,2024-01-11,1.5\n2024-02-01,2024-02-03,2\n")
    assert compute_column(table, "end", "-", "start").frame["end − start"].tolist() == [10, 2]
    with pytest.raises(cl.ClusterlabError, match="only be subtracted"):
        compute_column(table, "end", "sum", "start")
    with pytest.raises(cl.ClusterlabError, match="already a column “x”"):
        compute_column(table, "end", "-", "start", "x")


def test_computed_column_follows_a_new_missing_code():
    table = compute_column(read_frame(SHOPS), "spend", "ratio", "visits", "basket")
    table = table.with_kinds(missing={"visits": [2]})
    assert table.frame["basket"].isna().tolist() == (SHOPS["visits"] == 2).tolist()
    assert table.column("basket").role == "describe"


def test_saved_analysis_replays_both_steps_on_new_rows(analysis):
    analysis.save(file := io.BytesIO())
    loaded = cl.load(file.getvalue())
    expected = analysis.clusters[2:].tolist()
    assert loaded.assign(SHOPS[2:])["cluster"].tolist() == expected
    assert (
        loaded.assign(analysis.table.frame[2:][["density", "town"]])["cluster"].tolist() == expected
    )
    # Only the second table knows S32, whose town and area are those of S02.
    assert loaded.assign({"shop": "S32", "visits": 5})["cluster"].tolist() == expected[:1]
    with pytest.raises(cl.ClusterlabError, match="no column called “visits”"):
        loaded.assign(SHOPS.drop(columns="visits"))


def test_steps_before_and_after_a_reshape_are_replayed():
    log = pd.concat([SHOPS, SHOPS.assign(visits=3)])
    table = compute_column(read_frame(log), "spend", "product", "visits", "value")
    table = join_tables(summarise(table, "shop", sums=["value"]), SITES, "shop", "code")
    table = compute_column(table, "total value", "ratio", "area", "yield")
    analysis = cl.analyze(table, "kmeans", 2, columns=["yield", "total value"])
    assert analysis.assign(log)["cluster"].tolist() == analysis.clusters.tolist()


@pytest.mark.parametrize("name", ["shops.csv", None])
def test_script_reproduces_the_clusters(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    SHOPS.to_csv("shops.csv", index=False, sep=";", decimal=",")
    SITES.to_csv("sites.csv", index=False)
    table = read_frame(SHOPS, name, sep=";", decimal=",")
    table = join_tables(table, cl.read_table("sites.csv"), "shop", "code")
    table = compute_column(table, "spend", "ratio", "area").with_roles({"spend ÷ area": "cluster"})
    analysis, namespace = cl.analyze(table, "kmeans", 3), {}
    exec(generate_script(analysis), namespace)
    np.testing.assert_array_equal(namespace["analysis"].prepared.matrix, analysis.prepared.matrix)


def test_report_holds_no_unmatched_row_of_the_second_table(analysis, tmp_path):
    from clusterlab.export import formats

    report = formats.get_analysis_writers(False)[".html"](analysis)
    text = report.decode() if isinstance(report, bytes) else report
    assert "density" in text
    assert not any(cell in text for cell in ("SECRET-KEY", "Secretville", "4321.5"))


def test_second_file_needs_no_column_to_cluster():
    dates = cl.read_table(b"shop,opened\nS00,2020-01-31\nS01,2021-03-15\n", for_join=True)
    assert join_tables(SHOPS, dates, "shop").frame["opened"].count() == 2
