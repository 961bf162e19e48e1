"""Cells, headers and separators whose meaning depends on the rest of the column or file."""

import numpy as np
import pandas as pd
import pytest

from clusterlab.runtime.errors import ClusterlabError
from clusterlab.tables import Kind, Role, conform_table, read_table

NAN = np.nan
PRICES = [*range(150, 420, 3), *[999] * 30]


def read_columns(**columns):
    frame = pd.DataFrame(columns)
    frame.insert(0, "first", np.sin(np.arange(len(frame))).round(2))
    return read_table(frame.to_csv(index=False).encode())


def test_doubtful_code_is_value_until_user_decides():
    table = read_columns(price=PRICES)
    assert table.frame["price"].tolist() == PRICES
    assert table.column("price").suspected_missing == ("999",)
    assert "999 (30 cells) may be a code for a gap" in table.notes[0]
    for codes, value_count in (([999], 90), ([], 120)):
        decided = table.with_kinds(missing={"price": codes})
        assert decided.frame["price"].count() == value_count
        assert not decided.column("price").suspected_missing
        assert decided.notes == (
            ("In “price”, 999 was taken to mean a gap (30 cells).",) * len(codes)
        )


@pytest.mark.parametrize(
    "columns",
    [
        {"a": PRICES, "b": PRICES[::-1]},
        {"a": [*range(11), 99, 99]},
        {"a": [*range(150, 420, 3), -999, -999]},
    ],
)
def test_code_with_strong_evidence_is_missing(columns):
    table = read_columns(**columns)
    for name, values in columns.items():
        assert table.frame[name].isna().tolist() == [abs(value) in (99, 999) for value in values]
        assert not table.column(name).suspected_missing


@pytest.mark.parametrize("token", ["ND", "n.d.", "N/D", "not detected"])
def test_nd_beside_limit_is_below_detection_limit(token):
    table = read_columns(lead=[token, "<0.5", 3, 4.5, 7], zinc=[2, token, 5, 1, 8])
    assert table.frame["lead"].tolist() == [0, 0.25, 3, 4.5, 7]
    assert table.frame["zinc"].tolist() == [2, 0, 5, 1, 8]
    new_rows = conform_table({"first": 0, "lead": token, "zinc": 1}, table.columns, table.reading)
    assert new_rows.frame["lead"].tolist() == [0]
    assert table.with_kinds(missing={"lead": [token]}).frame["lead"].count() == 4


def test_nd_without_limit_is_missing():
    table = read_columns(cases=["<5", 8, 12, 9], income=[2.5, "n.d.", 5, 1])
    np.testing.assert_array_equal(table.frame["income"], [2.5, NAN, 5, 1])


@pytest.mark.parametrize(("first", "second"), [("$", "¥"), ("A$", "US$"), ("EUR", "GBP")])
def test_column_in_several_currencies_is_not_used(first, second):
    cells = [f"{first}11", f"{second}1500", f"{first}14", f"{second}900"]
    table = read_columns(price=cells)
    assert (table.column("price").role, table.frame["price"].tolist()) == (Role.IGNORE, cells)
    forced = table.with_kinds({"price": "number"})
    assert forced.frame["price"].tolist() == [11, 1500, 14, 900]
    assert all(f"“{first}” and “{second}”" in each.notes[0] for each in (table, forced))
    with pytest.raises(ClusterlabError, match="several currencies"):
        read_table("\n".join(["price", *cells]).encode())


@pytest.mark.parametrize(
    "cells",
    [
        "1 100,50р.|12,00р.|7р.",
        "1 100,50 руб.|12,00 ₽|7",
        "Rs. 1,100.50|Rs. 12|Rs.7",
        "$1100.50|12 USD|US$7",
        "1.100,50 kr.|12,00 kr.|7 kr.",
        "1100.5元|12元|7元",
    ],
)
def test_amounts_in_one_currency_are_numbers(cells):
    assert read_columns(price=cells.split("|")).frame["price"].tolist() == [1100.5, 12, 7]


@pytest.mark.parametrize("title", ["", "Output by country\n\n"])
@pytest.mark.parametrize("step", [1.5, 150])
def test_single_year_among_words_is_header(title, step):
    rows = "".join(f"Land {index},{step * index},{'NS'[index % 2]}\n" for index in range(60))
    table = read_table(f"{title}Country,2023,Region\n{rows}".encode())
    assert (list(table.frame), len(table)) == (["Country", "2023", "Region"], 60)
    assert len(read_table(f"Land,2023,N\n{rows}".encode())) == 61


@pytest.mark.parametrize(
    ("cells", "expected_second"),
    [
        ("01/01/2024 02/01/2024 03/01/2024", "2024-02-01"),
        ("01/01/2024 01/02/2024 01/04/2024", "2024-02-01"),
        ("11/05/2023 12/05/2023 01/05/2024 02/05/2024", "2023-12-05"),
        ("01/02/2024 01/09/2024 01/16/2024", "2024-01-09"),
        ("02/03/2024 03/03/2024 04/03/2024", "2024-03-03"),
    ],
)
def test_date_order_follows_spacing(cells, expected_second):
    assert read_columns(when=cells.split()).frame["when"][1] == pd.Timestamp(expected_second)


def test_date_order_follows_unambiguous_column():
    table = read_columns(start=["03/04/2024", "05/02/2024"], end=["04/20/2024", "05/09/2024"])
    assert table.frame["start"][0] == pd.Timestamp("2024-03-04") and not table.notes


@pytest.mark.parametrize("separator", [",", ";", "|", "\t", ", "])
def test_spaces_inside_cells_do_not_separate(separator):
    rows = [["Fleet size", "Depots", "Revenue", "Open contracts"]] + [
        [f"{index} to 49", "4 to 6", '"$500,000 - $999,999"', str(index % 7)] for index in range(60)
    ]
    table = read_table("\n".join(map(separator.join, rows)).encode())
    assert list(table.frame) == rows[0] and table.frame["Open contracts"].sum() == 174


def test_decimal_commas_do_not_separate():
    table = read_table(b"1,5 2,25\n3,5 4,75\n7,25 1,5\n2,5 8,5\n")
    assert table.frame.iloc[0].tolist() == [1.5, 2.25]


@pytest.mark.parametrize(
    ("types", "flags"),
    [
        ("c\td\tstring", "\tclass\tmeta"),
        ("continuous\tcat dog\ts", "\t\tm"),
        ("c\td\ts", "\t\t"),
        ("d\td\td", "\tclass"),
        ("1 2 3\tcat dog\t", "ignore\tclass\t"),
    ],
)
@pytest.mark.parametrize("sizes", ["123", "SML"])
def test_orange_type_and_flag_rows_are_skipped(types, flags, sizes):
    types = types.replace("1 2 3", " ".join(sizes))
    rows = [f"{sizes[index % 3]}\t{['cat', 'dog'][index % 2]}\tPet {index}" for index in range(12)]
    table = read_table("\n".join(["size\tkind\tname", types, flags, *rows]).encode())
    assert (list(table.frame), len(table)) == (["size", "kind", "name"], 12)
    assert "under the header" in table.notes[0]


def test_one_letter_codes_are_not_orange_header():
    assert len(read_table(b"cap\tstem\nc\td\nm\tc\nc\td\nm\td\nc\tc\n")) == 5


ARFF_HEADER = "@relation r\n@attribute x real % cm\n@attribute 'it\\'s' {a,'b c'}\n@data\n"


def test_arff_tabs_weights_and_comments_follow_format():
    table = read_table(
        f"{ARFF_HEADER}1.5\ta % first\n2,'b c', {{5}}\n4 \"5%\" {{0.5}}\n?,a\n".encode()
    )
    assert table.typed["it's"].tolist() == ["a", "b c", "5%", "a"]
    np.testing.assert_array_equal(table.frame["x"], [1.5, 2, 4, NAN])
    assert table.frame[table.names(Role.WEIGHT)[0]].tolist() == [1, 5, 0.5, 1]
    assert table.column("x").kind == Kind.MEASURE


def test_arff_row_of_wrong_length_is_refused_by_line():
    with pytest.raises(ClusterlabError, match=r"Line 6 .* 3 values.* 2 attributes"):
        read_table(f"{ARFF_HEADER}1,a\n2,a,7\n".encode())
