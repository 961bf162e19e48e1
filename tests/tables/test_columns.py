"""Column kind inference, and user overrides of it."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import clusterlab as cl
from clusterlab.tables import Kind, Role, as_table, conform_table, read_table
from clusterlab.tables.inference.scales import infer_scale_order

NAN = np.nan


def read_columns(columns, **options):
    """Read `columns` as a CSV file, after a leading measurement that is always clusterable."""
    frame = pd.DataFrame(columns)
    frame.insert(0, "first", np.sin(np.arange(len(frame))).round(2))
    return read_table(frame.to_csv(index=False).encode(), **options)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ("78115 b|12|: c|40 ep|7", [78115, 12, NAN, 40, 7]),
        ("12.5[1]|3²|40 (p)|7", [12.5, 3, 40, 7]),
        ("<0.05|0.2|> 10|3|4", [0.025, 0.2, 10, 3, 4]),
        ("<LOD|<0.5|1.5|<0.5", [0, 0.25, 1.5, 0.25]),
        ("8.2K|950|1.5M|2B", [8200, 950, 1.5e6, 2e9]),
        ("€6.2m|€500k|€1.1bn", [6.2e6, 5e5, 1.1e9]),
        ("6,2 Mio. €|1,5 Mrd. €|0,4 Mio. €", [6.2e6, 1.5e9, 4e5]),
        ("6 m|12 m|3 m", [6, 12, 3]),
        ("1.200,-|92,–|7,50|-3,-", [1200, 92, 7.5, -3]),
        ("10%|0.11|0.2|15%", [0.1, 0.11, 0.2, 0.15]),
        ("10%|11|20|15%", [10, 11, 20, 15]),
        ("59:30|1:02:00|1:10:15", [59.5, 62, 70.25]),
        ("1:02.5|58.3|59.1|1:00.0", [62.5, 58.3, 59.1, 60]),
        ("9:30 am|12:15 AM|1:45 pm", [9.5, 0.25, 13.75]),
        ("1h 30m|45m|2h|PT3H", [1.5, 0.75, 2, 3]),
        ("0 - Not at all|1|2|3|4 - Extremely", [0, 1, 2, 3, 4]),
        ("I hate it!-2|-1|0|+1|I love it!+2", [-2, -1, 0, 1, 2]),
        ("1|5|99|3|99|98", [1, 5, NAN, 3, NAN, NAN]),
        ("1|5|99|3|2", [1, 5, 99, 3, 2]),
        ("18|65|99|40|99", [18, 65, 99, 40, 99]),
        ("9|19|99|29|99", [9, 19, 99, 29, 99]),
        ("1|5|-99|3|-99", [1, 5, NAN, 3, NAN]),
        ("1|5|-9|3|-8", [1, 5, NAN, 3, NAN]),
        ("1|25|-9|3|-9", [1, 25, -9, 3, -9]),
        ("1|-2|-9|3|-9", [1, -2, -9, 3, -9]),
        ("5.4 billion|8 million|900 thousand", [5.4e9, 8e6, 9e5]),
        ("1,5 Mio. €|800 Tsd. €|2,25 Mio. €", [1.5e6, 8e5, 2.25e6]),
        ("5'11\"|6'|6′ 2″|5 ft 4 in", [71, 72, 74, 64]),
    ],
)
def test_decorated_numbers_are_measurements(cells, expected):
    table = read_columns({"x": cells.split("|")})
    assert table.column("x").kind == Kind.MEASURE
    np.testing.assert_allclose(table.frame["x"], expected)


@pytest.mark.parametrize("header", ["Area code", "CBSA", "Kennziffer", "Unnamed: 0.1", "index"])
def test_mostly_unique_codes_are_ids(header):
    codes = np.random.default_rng(0).permutation(900)[:30] + 100
    if header != "index":
        codes[0] = codes[1]
    assert read_columns({header: codes}).column(header).kind == Kind.ID


@pytest.mark.parametrize(
    ("header", "first_value", "expected"),
    [
        ("StartDate", 45315.75, "2024-01-24 18:00"),
        ("day", 45315, "2024-01-24"),
        ("timestamp", 1706119200.5, "2024-01-24 18:00:00.5"),
    ],
)
def test_serial_numbers_with_date_header_are_dates(header, first_value, expected):
    assert read_columns({header: first_value + np.arange(4)}).frame[header][0] == pd.Timestamp(
        expected
    )


def test_multi_select_accepts_list_syntax():
    table = read_columns({"by": ["['Bus', 'Car']", "['Car']", '["Car","Bus"]', "['Bus']", "[]"]})
    assert table.frame["by: Bus"].tolist() == ["Yes", "No", "Yes", "Yes", "No"]
    assert list(table.frame)[2:] == ["by: Bus", "by: Car"]


def test_nul_padding_does_not_create_level():
    cells = pd.DataFrame({"x": ["red", "red\0", "blue", "red", "blue"]})
    assert as_table(cells).column("x").levels == ("blue", "red")


@pytest.mark.parametrize(
    "cells",
    ["<=50K|>50K|<=50K", "12A|12B|14C|3B", "25M|31F|40M|22F", "5 kg|300 m|2 kg", "1|2|3|4+|4+"],
)
def test_number_like_text_is_not_parsed(cells):
    assert read_columns({"x": cells.split("|") * 2}).frame["x"].tolist() == cells.split("|") * 2


def test_single_cell_does_not_decide_or_override_decimal_mark():
    text = b"n;x\na;1,234\nb;2,500\nc;7,125\nd;3,5\n"
    with pytest.raises(cl.ClusterlabError, match="ambiguous"):
        read_table(text)
    assert read_table(text, decimal=".").frame["x"].tolist() == [1234, 2500, 7125, 3.5]


def test_new_durations_use_reference_unit():
    table = read_columns({"lap": ["59:30", "1:02:00", "1:10:15"]})
    assert table.column("lap").title == "lap (minutes)"
    new_table = conform_table(b"first,lap\n1,2:00:00\n1,10:30\n1,7\n", table.columns, table.reading)
    assert new_table.frame["lap"].tolist() == [120, 10.5, 7]


rng = np.random.default_rng(0)
SKEWED_INTEGERS = rng.gamma(3, 20, 200).round()


@pytest.mark.parametrize(
    ("header", "values", "kind"),
    [
        ("NO", SKEWED_INTEGERS, Kind.MEASURE),
        ("Exhaled NO", SKEWED_INTEGERS, Kind.MEASURE),
        ("Index", SKEWED_INTEGERS, Kind.MEASURE),
        ("Days to diagnosis", SKEWED_INTEGERS // 4, Kind.MEASURE),
        ("Number in group", SKEWED_INTEGERS // 40, Kind.MEASURE),
        ("Sales target", SKEWED_INTEGERS // 10 * 500, Kind.MEASURE),
        ("Diagnosis", SKEWED_INTEGERS % 3, Kind.CATEGORY),
        ("Station no", SKEWED_INTEGERS % 12 + 1, Kind.CATEGORY),
        ("Area code", SKEWED_INTEGERS + 200, Kind.ID),
        ("County", SKEWED_INTEGERS * 2 + 41001, Kind.ID),
        ("Unnamed: 0", rng.permutation(900)[:200], Kind.ID),
    ],
)
def test_header_cue_requires_matching_values(header, values, kind):
    assert read_columns({header: values.astype(int)}).column(header).kind == kind


@pytest.mark.parametrize(
    ("latitude_header", "longitude_header", "kind"),
    [
        ("Lat pulldown kg", "Long jump m", Kind.MEASURE),
        ("pickup_lat", "pickup_long", Kind.LATITUDE),
        ("Lat (°N)", "Lon (°E)", Kind.LATITUDE),
    ],
)
def test_coordinates_require_matching_header_pair(latitude_header, longitude_header, kind):
    assert (
        read_columns({latitude_header: [41.5, 60.25, 55], longitude_header: [4.5, 5.1, 6]})
        .column(latitude_header)
        .kind
        == kind
    )


@pytest.mark.parametrize(
    "scale",
    [
        "Not at all proud|Not very proud|Somewhat proud|Very proud|Extremely proud",
        "Much worse|Somewhat worse|About the same|Better|Much better",
        "Very inaccurate|Moderately inaccurate|Neither|Moderately accurate|Very accurate",
        "Definitely not|Probably not|Might or might not|Probably yes|Definitely yes",
        "Never|Less than once a month|Monthly|2-3 times a month|Once a week|Every day",
        "Disagree strongly|Disagree a little|Neutral (no view)|Agree a little|Agree strongly",
        "Far too little|Too little|About right|Too much",
        "Very dissatisfied|Dissatisfied|Somewhat dissatisfied",
        "Very poor|Poor|Good|Very good|Excellent",
        "Low|Medium|High",
    ],
)
def test_text_scale_order_is_inferred(scale):
    expected = scale.split("|")
    assert infer_scale_order(sorted([*expected, "Don’t know", "Unfamiliar (N/A)"])) == expected


@pytest.mark.parametrize(
    "levels", ["Married|Not married|Widowed", "Yes|No", "Red|Very red|Blue", "Yes|No|No phone"]
)
def test_nominal_levels_have_no_scale_order(levels):
    assert infer_scale_order(levels.split("|")) is None


def test_constant_with_missing_values_is_not_checkbox():
    table = read_columns(
        {"site": ["Leeds", None, "Leeds", "Leeds"], "n": [3, 1, 7, 2], "m": [1, 4, 2, 2]}
    )
    assert table.column("site").kind == Kind.CONSTANT
    checkbox_table = read_columns({"a": [1, None, 1, None], "b": [None, 1, 1, None]})
    assert checkbox_table.numbers("b").tolist() == [0, 1, 1, 0]


TRAVEL_ANSWERS = [
    "Bus;Car",
    "Car",
    "Bus;Train",
    None,
    "Train",
    "Bus;Car;Train",
    "Bus",
    "Car;Train",
] * 3


def test_multi_select_splits_into_checkboxes_including_new_rows():
    table = read_columns(
        {"Travel": TRAVEL_ANSWERS, "home": ["Paris, France", "Lyon, France", "Rome, Italy"] * 8}
    )
    checkbox_names = ["Travel: Bus", "Travel: Car", "Travel: Train"]
    assert list(table.frame) == ["first", "Travel", *checkbox_names, "home"]
    assert table.frame["Travel: Car"][:4].tolist() == ["Yes", "Yes", "No", "No"]
    new_table = conform_table({"first": 1, "home": "", "Travel": "train; Tram"}, table.columns)
    assert new_table.frame[checkbox_names].iloc[0].tolist() == ["No", "No", "Yes"]


@pytest.mark.parametrize("write", [pyreadstat.write_sav, pyreadstat.write_dta])
def test_spss_and_stata_labels_set_titles_scales_and_missing_values(write, tmp_path):
    frame = pd.DataFrame({"q1": [1, 3, 8, 2], "region": [1, 2, 3, 1], "age": [20, 41, 777, 35]})
    labels = {
        "q1": {1: "Not at all", 2: "To some extent", 3: "Very much", 8: "Don't know"},
        "region": {1: "North", 2: "South", 3: "East"},
        "age": {777: "Refused"},
    }
    path = tmp_path / "survey"
    write(frame, path, column_labels={"q1": "Do you trust banks?"}, variable_value_labels=labels)
    table = read_table(path)
    assert [column.title for column in table.columns] == ["Do you trust banks?", "region", "age"]
    assert table.column("region").kind == Kind.CATEGORY
    np.testing.assert_array_equal(table.numbers("q1"), [0, 2, NAN, 1])
    np.testing.assert_array_equal(table.numbers("age"), [20, 41, NAN, 35])


@pytest.fixture(scope="module")
def shop():
    return read_columns(
        {
            "zip": [10115, 80331, 10115, 50667, 80331, 20095],
            "size": ["S", "L", "M", "S", "?", "L"],
            "floor": [10, -1, 2, 2.5, 10, 0],
            "opened": [20200131, 20210615, 20190301, 20200131, 20220101, 20180505],
            "score": [1, 99, 3, 99, 5, 2],
        }
    )


@pytest.mark.parametrize(
    ("name", "choice", "kind", "expected_head"),
    [
        ("zip", "number", Kind.MEASURE, [10115, 80331]),
        ("zip", Kind.CATEGORY, Kind.CATEGORY, ["10115", "80331"]),
        ("floor", "ordered", Kind.ORDERED, ["10", "-1"]),
        ("opened", "date", Kind.DATE, [pd.Timestamp("2020-01-31"), pd.Timestamp("2021-06-15")]),
        ("size", "text", Kind.TEXT, ["S", "L"]),
        ("opened", "id", Kind.ID, ["20200131", "20210615"]),
    ],
)
def test_kind_override_applies_to_new_rows(shop, name, choice, kind, expected_head):
    table = shop.with_kinds({name: choice})
    assert (table.column(name).kind, table.frame[name][:2].tolist()) == (kind, expected_head)
    assert (
        conform_table(shop, table.columns, table.reading).frame[name][:2].tolist() == expected_head
    )


def test_ordinal_levels_follow_numeric_or_given_order(shop):
    table = shop.with_kinds({"floor": "ordered", "size": ["S", "M", "L", "XL"]})
    assert table.column("floor").levels == ("-1", "0", "2", "2.5", "10")
    np.testing.assert_array_equal(table.numbers("size"), [0, 2, 1, 0, NAN, 2])
    assert table.column("size").role == Role.CLUSTER


def test_user_role_survives_kind_change(shop):
    table = shop.with_roles({"floor": "ignore"}).with_kinds({"floor": "ordered", "zip": "number"})
    assert (table.column("floor").role, table.column("zip").role) == (Role.IGNORE, Role.CLUSTER)


def test_missing_codes_can_be_added_and_cleared(shop):
    assert shop.column("score").missing == ("99",) and "99" in shop.notes[-1]
    table = shop.with_kinds(missing={"score": [], "floor": [-1, 0], "size": ["m"]})
    assert table.frame["score"][1] == 99
    assert table.notes == (
        "In “size”, m was taken to mean a gap (1 cell).",
        "In “floor”, -1 and 0 were taken to mean a gap (2 cells).",
    )
    assert table.frame["floor"].count() == 4 and table.column("size").levels == ("L", "S")


@pytest.mark.parametrize(
    ("kinds", "message"),
    [
        ({"size": "number"}, "no value would be left"),
        ({"floor": "date"}, "no value would be left"),
        ({"size": ["S", "L"]}, "leaves out “M”"),
        ({"size": "colour"}, "Choose from “number”"),
    ],
)
def test_invalid_kind_raises(shop, kinds, message):
    with pytest.raises(cl.ClusterlabError, match=message):
        shop.with_kinds(kinds)
