"""Locating the table in a file, and parsing its numbers, dates and categories."""

import csv
import io
import random
import zipfile

import numpy as np
import pandas as pd
import pytest
import xlsxwriter

from clusterlab.runtime.errors import ClusterlabError
from clusterlab.tables import AmbiguousFileError, Kind, read_table


def read_text(text, **options):
    return read_table(io.StringIO(text), **options)


@pytest.mark.parametrize("seed", range(60))
def test_table_round_trips_through_random_csv_dialect(seed):
    rng = random.Random(seed)
    decimal, grouping = rng.choice(".,"), rng.choice(["", ","])
    mark_translation = str.maketrans(",.", ".," if decimal == "," else ",.")
    values = [
        [round(rng.uniform(-9e4, 9e4), 2) for _ in range(3)] for _ in range(rng.randint(8, 40))
    ]
    rows = [
        [f"Shop {index}", *(f"{value:{grouping}.2f}".translate(mark_translation) for value in row)]
        for index, row in enumerate(values)
    ]
    total_row = [
        "Total",
        *(
            f"{column_sum:{grouping}.2f}".translate(mark_translation)
            for column_sum in np.sum(values, 0)
        ),
    ]
    preamble = rng.choice([[], [["Sales report"], []], [["Sales report", "", "", ""]]])
    footer = rng.choice([[], [total_row], [total_row, [], ["Source: tills"]], [[], []]])
    text = io.StringIO()
    csv.writer(
        text,
        delimiter=rng.choice(",;\t|"),
        quoting=rng.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]),
        lineterminator=rng.choice(["\n", "\r\n"]),
    ).writerows([*preamble, ["shop", "a", "b", "c"], *rows, *footer])
    table = read_table(text.getvalue().encode(rng.choice(["utf-8", "utf-8-sig", "utf-16"])))
    assert table.frame[["a", "b", "c"]].to_numpy().tolist() == values
    assert table.typed.to_numpy().tolist() == rows


@pytest.mark.parametrize(
    ("text", "column", "expected"),
    [
        ("shop,x\nA,1\nB,5\nC,2\nTotal Wine,9\n", "x", [1, 5, 2, 9]),
        ("shop,x\nA,1\nB,5\nNorth total,6\nC,2\nD,7\nTotal,15\n", "x", [1, 5, 2, 7]),
        ("shop,x\nA,1\nB,5\nshop,x\nC,2\n", "x", [1, 5, 2]),
        ("shop,x,y\nA,1,2\nB,5\nC,2,4\nD,3,3\nE\n", "y", [2, np.nan, 4, 3, np.nan]),
        ("shop,x\nA,absent\nB,5\nC,2\nD,3\nE,9\n", "x", [np.nan, 5, 2, 3, 9]),
        ("country,2019,2020\nA,1.5,2\nB,5,3\nC,2,4\n", "2019", [1.5, 5, 2]),
        ("x,y\n1.5,2\ninf,3\n2,4\n", "x", [1.5, np.inf, 2]),
        ("x;y\n−1,5;2\n(2,5);3\n1 200,5 €;4\n", "x", [-1.5, -2.5, 1200.5]),
        ("x,y\n12 kg,2\n7 kg,3\n9 kg,5\n", "x", [12, 7, 9]),
        ("x\n1,5\n2,25\n3,5\n", "x", [1.5, 2.25, 3.5]),
        ("x\n1.5\n2.25\n3.5\n", "x", [1.5, 2.25, 3.5]),
        ("x y\n1.5 2\n2.5 7\n3 4\n", "y", [2, 7, 4]),
        (
            "town       x    y\nNew York   1    2\nRome            7\nOslo       4    5\n",
            "y",
            [2, 7, 5],
        ),
        ('"x","y"\n"a",1,2\n"b",4,7\n"c",3,4\n', "y", [2, 7, 4]),
        ("# run 4, left\n# by Ann\nx,y\n1,2\n4,7\n7,4\n", "y", [2, 7, 4]),
        ("n,x,y\n,-,-\nA,1,2\nB,4,7\nC,7,4\n", "y", [2, 7, 4]),
        ("n,x,y\nA,ill,away\nB,4,4\nC,7,1\nD,2,2\nE,1,8\n", "y", [np.nan, 4, 1, 2, 8]),
        ("n,x,y\nA\0,1,2\nB,4,7\nC,7,4\n" + "D,1,1\n" * 40, "y", [2, 7, 4] + [1] * 40),
        ("1.5,2\n2.5,7\n3,4\n", "Column 2", [2, 7, 4]),
        ("Batch,114\nBy,Ann\n\nx,y\n1.5,2\n2.5,7\n3,4\n", "y", [2, 7, 4]),
        (",a,b\nP,0,3\nQ,2,0\n", "b", [3, 0]),
        ('{"n": 2, "rows": [{"a": {"x": 1}}, {"a": {"x": 4}}]}', "a.x", [1, 4]),
        ('{"x": 1}\n{"x": 4}\n', "x", [1, 4]),
        ('# export\r{"x": 1}\r{"x": 4}\r', "x", [1, 4]),
        ('```json\n[{"x": 1},\n  // more\n {"x": 4}]\n```\n', "x", [1, 4]),
        ("x,y\n１２．５,2\n3,5\n4,6\n", "x", [12.5, 3, 4]),
        ("x,y\n12*,2\n3.5†,5\n4,6\n", "x", [12, 3.5, 4]),
        ("| n | x |\n|---|--:|\n| a | 1 |\n| b | 4 |\n| c | 5 |\n", "x", [1, 4, 5]),
        ("+---+---+\n| n | x |\n+---+---+\n| a | 1 |\n| b | 4 |\n+---+---+\n", "x", [1, 4]),
        ("====  ===\nn     x\n====  ===\nAl B  1\nCy    4\n====  ===\n", "x", [1, 4]),
        ("|----|---|\n|n|x|\n|----|---|\n|a|1|\n|b|4|\n", "x", [1, 4]),
        ("a,b\n+,+\n+,+\n++,+\n++,++\n", "a", ["+", "+", "++", "++"]),
        ('x, n, y\n1, "Lee, K", 2\n4, "say, ""hi"", ", 3\n5, "Roy, B", 9\n', "y", [2, 3, 9]),
        ('"n,x,y"\n"a,1.5,2"\n"b,4,3"\n"c,5,9"\n', "x", [1.5, 4, 5]),
        ("n,x,y\na,1,2\nb,3,3\n\ufeffn,x,y\nc,5,9\n", "x", [1, 3, 5]),
        ("n,x,y\na,1,2\nb,3,3\nc,5,9\n\nCosts\nk,u,v\nd,100,200\ne,300,100\n", "x", [1, 3, 5]),
        ("n,x,y\na,1,2\nb,3,3\n\nc,away,away\nd,4,2\ne,6,1\n", "x", [1, 3, np.nan, 4, 6]),
        (",H,,W,\nn,2019,2020,2019,2020\na,1,2,3,4\nb,2,5,3,1\nc,7,4,4,5\n", "W 2020", [4, 1, 5]),
        ("x,y\n-999,2\n-3,3\n5,9\n", "x", [np.nan, -3, 5]),
        ("x,y\n-999,2\n-640,3\n5,9\n", "x", [-999, -640, 5]),
        ("a,x\nurban,1\nurban.,2\nrural,3\nrural,5\n", "a", ["urban"] * 2 + ["rural"] * 2),
    ],
)
def test_only_data_rows_are_read(text, column, expected):
    np.testing.assert_array_equal(read_text(text).frame[column], expected)


def test_ambiguous_decimal_mark_raises_with_choices():
    text = "a;b\n1,234;2,500\n3,100;4,750\n"
    with pytest.raises(AmbiguousFileError, match="1,234") as error_info:
        read_text(text)
    assert (error_info.value.keyword, set(error_info.value.choices)) == ("decimal", {".", ","})
    assert [read_text(text, decimal=mark).frame["a"][0] for mark in ".,"] == [1234, 1.234]


def test_decimal_mark_inferred_from_separator_adds_note():
    table = read_text('a,b\n"1,234",1\n"2,500",4\n')
    assert table.frame["a"].tolist() == [1234, 2500]
    assert "“1,234” in “a” was read as 1234" in table.notes[0]


def test_csv_lines_in_single_workbook_column_are_split():
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as workbook:
        workbook.add_worksheet().write_column(0, 0, ["n;x", "a;1,5", "b;4", "c;2"])
    assert read_table(file).frame["x"].tolist() == [1.5, 4, 2]


@pytest.mark.parametrize("is_ragged", [False, True])
def test_multi_block_file_preserves_row_order(is_ragged):
    row_count = 80_000
    lines = [f'C{index},"line\nbreak {index % 3}",{index / 4}' for index in range(row_count)]
    ids, values = [f"C{index}" for index in range(row_count)], np.arange(row_count) / 4
    lines[7], ids[7] = lines[7].removeprefix("C7"), "none"
    if is_ragged:
        lines[60_000], values[60_000] = "C60000,short", np.nan
    table = read_text("\n".join(["id,note,x", *lines]))
    np.testing.assert_array_equal(table.frame["x"], values)
    assert table.frame["id"].fillna("none").tolist() == ids


def test_long_ids_are_not_rounded():
    table = read_text("ref,x\n12345678901234567891,1\n12345678901234567892,4\n")
    assert table.frame["ref"].tolist() == ["12345678901234567891", "12345678901234567892"]


@pytest.mark.parametrize(
    ("unambiguous_date", "expected_month_day"), [("25/04/2024", "04-03"), ("04/25/2024", "03-04")]
)
def test_day_month_order_is_inferred_from_whole_column(unambiguous_date, expected_month_day):
    table = read_text(f"on,x\n03/04/2024,1\n05/06/2024,4\n{unambiguous_date},2\n")
    assert table.frame["on"][0] == pd.Timestamp(f"2024-{expected_month_day}")


def test_level_variants_are_merged_and_scales_are_ordered():
    table = read_text(
        "sex,q\nmale,Agree\nMale ,Strongly disagree\nmale,Neutral\nNA,Don't know\nf,agree\n"
    )
    assert table.column("sex").levels == ("f", "male")
    assert table.column("q").kind == Kind.ORDERED
    np.testing.assert_array_equal(table.numbers("q"), [2, 0, 1, np.nan, 2])


def make_workbook_with_distant_cell():
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_column(0, 0, ["x", 1, 2])
        sheet.write(1_000_000, 16_000, 1)
    return file.getvalue()


def make_saved_analysis():
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("analysis.json", "{}")
        archive.writestr("table.parquet", "")
    return file.getvalue()


def make_parquet_with_repeated_long_value():
    cells = pd.Categorical.from_codes(np.zeros(100_000, int), ["x" * 100_000])
    return pd.DataFrame({"a": cells}).to_parquet()


@pytest.mark.parametrize(
    ("make_source", "message"),
    [
        (lambda: b"\x89PNG\r\n\x1a\n", "Images page"),
        (make_saved_analysis, "saved analysis"),
        (lambda: "https://example.invalid/a.csv", "web address"),
        (lambda: b"n,x,y\nA,1,2\nB,1,5,2\nC,3,4\nD,5,1\n", "Row 3 has 4 cells"),
        (lambda: b'n,x,y\nA,1,2\nE,2,2\n"B,1,5\nC,3,4\nD,5,1\n', "line 4 is never closed"),
        (lambda: b'n,x,y\nA,1,2\nE,2,2\nB,1,5\n"C', "line 5 is never closed"),
        (lambda: b'[{"a": 1},\n {"a": 3},\n]', "line [23].*a comma too many"),
        (lambda: "n,x\né,1\nb,4\nc,é".encode()[:-1], "Choose another encoding"),
        (lambda: b"[" * 100_000, "nested"),
        (lambda: b"1," * 60_000 + b"\n", "50,000 columns"),
        (lambda: b"1," * 40_000 + b"\n" * 9000, "at least 356,008,900 cells"),
        (lambda: b'{"a":1}\n' * 6_000_000, "would unpack"),
        (lambda: b"\xd0\xcf\x11\xe0" + "\0EncryptedPackage".encode("utf-16-le"), "password"),
        (make_workbook_with_distant_cell, "limit"),
        (make_parquet_with_repeated_long_value, "would unpack"),
    ],
)
def test_invalid_or_oversized_input_raises(make_source, message):
    with pytest.raises(ClusterlabError, match=message):
        read_table(make_source())
