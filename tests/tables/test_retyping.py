"""A change of kinds or missing codes affects only the named columns, and is noted."""

import numpy as np
import pandas as pd
import pytest

from clusterlab.preparation import Filter
from clusterlab.preparation.row_filter import convert_filter
from clusterlab.tables import Kind, Role, as_table, read_table, summarise


def get_roles(table):
    return {column.name: column.role for column in table.columns}


@pytest.fixture
def summary():
    rng, customers = np.random.default_rng(0), np.arange(120) % 40
    log = {
        "customer": [f"C{number:03}" for number in customers],
        "age": rng.integers(20, 70, 40)[customers],
        "spend": rng.uniform(5, 50, 120).round(2),
    }
    return summarise(as_table(pd.DataFrame(log)), "customer", sums=["spend"])


@pytest.mark.parametrize(
    "change",
    [
        {"missing": {"total spend": [0]}},
        {"missing": {"age": [99]}},
        {"kinds": {"age": "ordered"}},
        {"kinds": {"total spend": "number"}},
    ],
)
def test_describing_column_of_summary_keeps_its_role(summary, change):
    assert summary.column("age").role == Role.DESCRIBE
    assert get_roles(summary.with_kinds(**change)) == get_roles(summary)


def test_only_retyped_column_takes_default_role_of_its_new_kind():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({name: rng.choice(list("pqr"), 30) for name in ("shop", "town", "brand")})
    table = as_table(frame.assign(x=rng.normal(size=30), y=rng.normal(size=30)))
    retyped = table.with_kinds({"shop": "ordered", "x": "id"})
    assert retyped.names(Role.CLUSTER) == ("shop", "y")
    assert retyped.names(Role.DESCRIBE) == ("town", "brand")


def test_missing_code_keeps_coordinates():
    rng = np.random.default_rng(0)
    places = {"latitude": [0, *rng.uniform(50, 52, 29)], "longitude": rng.uniform(3, 5, 30)}
    table = as_table(pd.DataFrame(places)).with_kinds(missing={"latitude": [0]})
    assert [column.kind for column in table.columns] == [Kind.LATITUDE, Kind.LONGITUDE]


def test_missing_codes_are_noted_until_cleared():
    prices = ["$1.50", "$7,777", "$2.25", "refused", "$3.75", "$4.10", "$2.60", "7777"]
    table = as_table(pd.DataFrame({"price": prices, "y": np.arange(8.0) ** 1.5}))
    table = table.with_kinds({"price": "number"}, {"price": [7777, "refused"]})
    note = "In “price”, 7777 and refused were taken to mean a gap (3 cells)."
    assert note in " ".join(table.notes)
    assert note in " ".join(table.with_kinds({"y": "number"}).notes)
    assert "taken to mean" not in " ".join(table.with_kinds(missing={"price": []}).notes)


@pytest.mark.parametrize(
    ("old_kind", "row_filter", "new_kind", "expected"),
    [
        ("number", Filter("n", low=3, high=5), "ordered", Filter("n", ("3", "4", "5"))),
        ("number", Filter("n", low=6), "category", Filter("n", ("6", "10"))),
        ("number", Filter("n", low=3, high=5), "id", Filter("n", low=3, high=5)),
        ("number", Filter("n", low=2.5), "year", Filter("n", low=2.5)),
        ("ordered", Filter("n", ("3", "4", "5")), "number", Filter("n", low=3, high=5)),
        ("ordered", Filter("n", ("1", "10")), "number", Filter("n", ("1", "10"))),
        ("ordered", Filter("n", low=0, high=1), "number", Filter("n", low=1, high=2)),
    ],
)
def test_converted_filter_keeps_same_rows(old_kind, row_filter, new_kind, expected):
    table = as_table(pd.DataFrame({"n": [5, 1, 2, 3, 4, 6, 10, None] * 3}))
    before, after = table.with_kinds({"n": old_kind}), table.with_kinds({"n": new_kind})
    mask = row_filter.compute_mask(before)
    assert convert_filter(row_filter, mask, after) == expected
    assert expected.compute_mask(after).tolist() == mask.tolist()


@pytest.mark.parametrize(
    ("levels", "gap_count"), [(["Ticked", "Not ticked"], 4), (["EU", "APAC"], 0)]
)
def test_missing_code_does_not_change_how_na_is_read(levels, gap_count):
    rows = [f"{answer},{index}.5" for index, answer in enumerate([*levels, "NA"] * 4)]
    table = read_table("\n".join(["answer,x", *rows]).encode())
    retyped = table.with_kinds(missing={"answer": ["refused"]})
    assert table.frame["answer"].isna().sum() == gap_count
    assert retyped.frame["answer"].equals(table.frame["answer"])
