"""Role and layout inference, reshaping, and conforming new rows to a reference table."""

import io

import numpy as np
import pandas as pd
import pytest

from clusterlab import tables
from clusterlab.runtime.errors import ClusterlabError
from clusterlab.tables import Kind, Layout, Role, as_table, conform_table, read_table


@pytest.fixture
def people():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "row": np.arange(1, 41),
            "name": [f"Person {index}" for index in range(40)],
            "income": rng.choice(900_000, 40, replace=False),
            "height": rng.normal(170, 9, 40),
            "year": rng.integers(2001, 2020, 40),
            "zip": rng.integers(10_000, 99_999, 40),
            "class": rng.integers(1, 4, 40),
            "smokes": rng.integers(0, 2, 40),
            "town": rng.choice(["Ayr", "Bath"], 40),
            "same": 3.37,
        }
    )


def test_only_measurements_are_clustered_regardless_of_row_order(people):
    table = as_table(people)
    assert table.names(Role.CLUSTER) == ("income", "height")
    assert table.get_row_names([3]) == ["Person 3"]
    assert as_table(people.sample(frac=1, random_state=1)).columns == table.columns


def test_a_role_can_be_changed(people):
    table = as_table(people).with_roles({"row": Role.CLUSTER, "zip": Role.NAME})
    assert table.numbers("row")[:2].tolist() == [1, 2]
    assert table.names(Role.NAME) == ("zip",)
    with pytest.raises(ClusterlabError, match="Did you mean “height”"):
        table.column("Hieght")


def test_array_columns_are_all_measurements():
    assert as_table(np.c_[np.arange(30), np.arange(30) % 2]).names(Role.CLUSTER) == ("0", "1")


def test_unnamed_unsorted_serial_is_inferred_as_id():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"a": rng.integers(840_000, 930_000, 50), "b": rng.random(50)})
    assert read_table(rows.to_csv(header=False, index=False).encode()).columns[0].kind == Kind.ID


def test_coordinates_are_clustered_without_other_columns(people):
    table = as_table(people.assign(lat=people["height"] / 4, lon=people["height"] / 2))
    assert table.names(Role.CLUSTER) == ("lat", "lon")


@pytest.mark.parametrize(
    ("text", "layout", "first_row"),
    [
        (",A,B,C\nA,0,5,9\nB,5.5,0,4\nC,9,4,0\n", Layout.DISTANCES, [0, 5, 9]),
        (",A,B,C\nA,0,,\nB,5,0,\nC,9,4,0\n", Layout.DISTANCES, [0, 5, 9]),
        (",A,B,C\nA,0,1,0\nB,1,0,1\nC,0,1,0\n", Layout.AFFINITIES, [0, 1, 0]),
        (",1,2,3\n1,0,5,9\n2,5,0,4\n3,9,4,0\n", Layout.DISTANCES, [0, 5, 9]),
    ],
)
def test_square_layouts_are_detected(text, layout, first_row):
    table = read_table(io.StringIO(text))
    assert table.layout == layout
    assert table.frame[list(table.names(Role.CLUSTER))].iloc[0].tolist() == first_row


def test_distance_layout_rejects_non_square_table(people):
    with pytest.raises(ClusterlabError, match="one column of numbers for each row"):
        as_table(people).with_layout(Layout.DISTANCES)


def test_widened_ratings_are_detected_after_round_trip():
    rng = np.random.default_rng(0)
    rows = [
        (f"u{user}", f"m{movie}", rng.integers(1, 6))
        for user in range(30)
        for movie in rng.permutation(12)[:4]
    ]
    table = as_table(pd.DataFrame(rows, columns=["user", "movie", "rating"]))
    wide_table = tables.detect_long_ratings(table).apply(table)
    assert wide_table.frame.set_index("user").loc[rows[0][:2]] == rows[0][2]
    assert read_table(wide_table.typed.to_csv(index=False).encode()).layout == Layout.RATINGS
    assert tables.transpose(wide_table).frame.shape == (12, 31)


def test_summarise_returns_one_row_per_customer():
    lines = [f"C{index % 5},2024-01-{index + 1:02},{index}.5" for index in range(10)]
    log = read_table(io.StringIO("\n".join(["customer,date,amount", *lines])))
    table = tables.summarise(
        log, tables.detect_transaction_log(log), ["amount"], ["amount"], True, "date"
    )
    assert table.frame.iloc[0].tolist() == ["C0", 6, 3, 2, 4]
    assert table.steps[0].apply(log).frame.equals(table.frame)


@pytest.mark.parametrize(
    "text", ["from,to\nA,B\nC,D\nE,F\n", "0 1\n0 2\n1 2\n2 3\n", "A,B\nB,C\nC,A\n"]
)
def test_edge_lists_are_read_and_detected(text):
    table = read_table(io.StringIO(text))
    assert tables.detect_edge_list(table)
    assert len(table) == text.count("\n") - text.startswith("from")


@pytest.mark.parametrize(
    "source",
    [
        b"HEIGHT;extra;Income\n170,5;x;1.200\n",
        b"income,height\n1200,170.5\n",
        {"height": "170.5", "income": 1200},
        np.array([1200, 170.5]),
    ],
)
def test_single_new_row_conforms_to_reference_columns(people, source):
    new_table = conform_table(source, as_table(people).columns)
    assert new_table.frame[["income", "height"]].to_numpy().tolist() == [[1200, 170.5]]


def test_missing_column_error_names_column(people):
    with pytest.raises(ClusterlabError, match="no column called “income”"):
        conform_table({"height": 170}, as_table(people).columns)


def test_unseen_ordinal_level_maps_to_nearest_level():
    reference = as_table(pd.DataFrame({"q": ["Agree", "Disagree", "Neutral"]}))
    new_table = conform_table(
        pd.DataFrame({"q": ["Strongly agree", "neutral", "Pass", None]}), reference.columns
    )
    np.testing.assert_array_equal(new_table.numbers("q"), [2, 1, np.nan, np.nan])


def test_an_ordered_category_stays_ordered_in_parquet():
    sizes = pd.Categorical(["L", "S", "M"], ["S", "M", "L"], ordered=True)
    table = read_table(pd.DataFrame({"size": sizes, "tags": [["a"], [], ["b"]]}).to_parquet())
    assert table.numbers("size").tolist() == [2, 0, 1]
