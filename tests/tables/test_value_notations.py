"""Shared missing codes, suffixes, ranges, qualified scales and lists of option codes."""

import numpy as np
import pandas as pd
import pytest

from clusterlab.tables import conform_table, read_table

RNG = np.random.default_rng(0)
ANSWERS = RNG.integers(1, 6, (100, 3))
READINGS = RNG.normal([300, 60, 12], [60, 12, 8], (100, 3)).round(1)


def read_columns(columns):
    return read_table(pd.DataFrame(columns).to_csv(index=False).encode())


def insert_codes(values, codes, column_count=3):
    values = values.copy()
    for index in range(column_count):
        values[10 * index : 10 * index + len(codes), index] = codes
    return read_columns(dict(zip("abc", values.T, strict=True)))


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        (READINGS, [-200]),
        (READINGS, [32767]),
        (ANSWERS, [8, 9]),
        (ANSWERS, [77, 88, 99]),
        (ANSWERS, [-2, -1]),
        (ANSWERS % 2, [9]),
    ],
)
def test_code_beyond_a_gap_in_several_columns_is_missing(values, codes):
    table = insert_codes(values, 2 * codes)
    assert {column.missing for column in table.columns} == {tuple(map(str, codes))}
    new_rows = conform_table(dict.fromkeys("abc", codes[0]), table.columns, table.reading)
    assert new_rows.frame.isna().all(axis=None)


@pytest.mark.parametrize(
    ("values", "codes", "column_count"),
    [
        (READINGS, [-200, -200], 1),
        (ANSWERS, [9, 9], 1),
        (READINGS + 500, [0, 0], 3),
        (ANSWERS, [6, 6], 3),
        (np.vstack([ANSWERS, RNG.integers(8, 10, (20, 3))]), [], 3),
        (np.array([-3, -2, -1, 1, 2, 3])[RNG.integers(6, size=(100, 3))], [-3], 3),
        (ANSWERS // 4 * (ANSWERS - 3), [8, 8], 3),
    ],
)
def test_other_extreme_values_are_kept(values, codes, column_count):
    assert insert_codes(values, codes, column_count).frame.notna().all(axis=None)


@pytest.mark.parametrize(
    ("header", "cells", "expected", "new_cell", "expected_new"),
    [
        ("x", "1,200.50 CR|80.25 DR|3.10 Dr", [1200.5, -80.25, -3.1], "5.00 DR", -5),
        ("x", "12.50|80.25 CR|3.10", [12.5, -80.25, 3.1], "5.00 CR", -5),
        ("x", "13.5 N|14.25 S|2.5°S", [13.5, -14.25, -2.5], "1.5 S", -1.5),
        ("Longitude", "72.5 W|70.1 W|71.2 W", [-72.5, -70.1, -71.2], "1.5 E", 1.5),
        ("x", "377 MB|8.5 GB|20 MB", [377, 8500, 20], "2 GB", 2000),
        ("x", "60 W|1.5 kW|40 W", [60, 1500, 40], "2 kW", 2000),
        ("x", "5 kg|7 kg|2 kg", [5, 7, 2], "500 g", 0.5),
    ],
)
def test_suffix_gives_sign_or_unit_in_new_rows_too(header, cells, expected, new_cell, expected_new):
    table = read_columns({header: cells.split("|") * 2, "y": [1.5, 2, 7, 4, 3, 9]})
    assert table.frame[header].tolist() == pytest.approx(expected * 2)
    new_rows = conform_table({header: new_cell, "y": 1}, table.columns, table.reading)
    assert new_rows.frame[header].item() == pytest.approx(expected_new)


@pytest.mark.parametrize(
    "levels",
    [
        "Under $20|$20-$49|$50-$99|$100 or more",
        "None|1-2|3-5|6-10|11+",
        "Up to $9,999|$10,000 to $49,999|50-75k|Over $1,000,000",
        "Less than 6 months|6-11 months|1-2 years|More than 2 years",
        "Never, and would not|Never, but might|Rarely|Often",
    ],
)
def test_ranges_and_qualified_words_are_ordered(levels):
    levels = levels.split("|")
    column = read_columns({"x": levels[::-1] * 4, "y": 1.5}).column("x")
    assert (column.kind, list(column.levels)) == ("ordered", levels)


@pytest.mark.parametrize("levels", ["2-1|0-0|1-3", "1-5|3-8|4-9", "1-2 kg|3-4 cm|5-6 kg"])
def test_scores_and_overlapping_ranges_are_not_ordered(levels):
    assert read_columns({"x": levels.split("|") * 4, "y": 1.5}).column("x").kind == "category"


def test_option_codes_are_split_and_do_not_decide_the_decimal_mark():
    cells = ["1,2", "1,3", "2,3", "1,2,3", "1", "3"] * 3
    table = read_columns({"Q": cells, "income": ["1,200", "850"] * 9})
    assert table.frame["Q: 2"].tolist() == [str(int("2" in cell)) for cell in cells]
    assert table.frame["income"].max() == 1200


def test_decimal_commas_are_not_option_codes():
    table = read_columns({"grade": ["1,3", "1,7", "2,3", "2,7", "3,3", "3,7", "2"], "y": "a"})
    assert table.frame["grade"].tolist() == [1.3, 1.7, 2.3, 2.7, 3.3, 3.7, 2]
