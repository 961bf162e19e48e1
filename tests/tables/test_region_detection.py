"""Region detection among preambles, totals and other tables, and restoring excluded rows."""

import numpy as np
import pandas as pd
import pytest

from clusterlab import ClusterlabError, read_table
from clusterlab.export.spreadsheets import serialize_workbook

VALUES = np.random.default_rng(1).integers(10, 900, (12, 2))
ROWS = [f"Shop {chr(65 + index)},{a},{b}" for index, (a, b) in enumerate(VALUES)]


def read_lines(*lines, **options):
    return read_table("\n".join(lines).encode(), **options)


def format_total_row(label, rows=slice(None)):
    return f"{label},{','.join(map(str, VALUES[rows].sum(axis=0)))}"


@pytest.mark.parametrize(
    "lines",
    [
        [*ROWS, format_total_row("Итого")],
        [*ROWS, format_total_row("")],
        [format_total_row("World"), *ROWS],
        [
            *ROWS,
            format_total_row("Yhteensä"),
            f"Mean,{VALUES[:, 0].mean():.1f},{VALUES[:, 1].mean():.1f}",
        ],
        [
            *ROWS,
            format_total_row("Yhteensä"),
            f"Keskiarvo,{VALUES[:, 0].mean():.0f},{VALUES[:, 1].mean():.0f}",
        ],
        [
            *ROWS[:5],
            format_total_row("小计", slice(5)),
            *ROWS[5:],
            format_total_row("小计", slice(5, None)),
            format_total_row("总"),
        ],
        [*ROWS, f"Max,{VALUES[:, 0].max()},{VALUES[:, 1].max()}"],
    ],
)
def test_total_rows_are_detected_by_value(lines):
    assert read_lines("shop,a,b", *lines).frame[["a", "b"]].to_numpy().tolist() == VALUES.tolist()


def test_long_csv_excludes_only_total_row():
    values = np.random.default_rng(0).integers(1, 6, (6000, 2))
    lines = [f"R{index},{a},{b}" for index, (a, b) in enumerate(values)]
    assert len(read_lines("n,a,b", *lines, f",{values[:, 0].sum()},{values[:, 1].sum()}")) == 6000


def test_long_sheet_excludes_only_total_row():
    values = np.random.default_rng(0).integers(1, 600, (2500, 2)) / 4
    values[1500, 0] = np.nan
    cells = pd.DataFrame([*values, np.nansum(values, axis=0)], columns=["a", "b"])
    np.testing.assert_array_equal(read_table(serialize_workbook({"Data": cells})).frame, values)


def test_small_integers_are_not_detected_as_totals():
    rng = np.random.default_rng(0)
    for row_count in rng.integers(8, 40, 25):
        lines = [f"{a},{b},{c}" for a, b, c in rng.integers(0, 5, (row_count, 3))]
        assert len(read_lines("a,b,c", *lines)) == row_count


@pytest.mark.parametrize("separator", [",", ";", "\t"])
@pytest.mark.parametrize(
    "line", ["Line {} of the notes", "Part {}, with a comma, and another", "# k{}=v"]
)
def test_long_preamble_is_skipped(line, separator):
    rows = [row.replace(",", separator) for row in ["shop,a,b", *ROWS]]
    table = read_lines('"An open quotation', *map(line.format, range(260)), *rows)
    assert table.frame[["a", "b"]].to_numpy().tolist() == VALUES.tolist()


def test_annotation_rows_are_excluded_from_data():
    genes = [f"g{index},{a / 7:.2f},{b / 7:.2f},0.5,{index}" for index, (a, b) in enumerate(VALUES)]
    header_lines = ["gene,s1,s2,s3,s4", "class,tumour,tumour,normal,normal", "batch,1,2,1,2"]
    assert read_lines(*header_lines, *genes).get_row_names([0]) == ["g0"]
    assert len(read_lines(header_lines[0], "Ann,absent,absent,absent,absent", *genes)) == 13


@pytest.mark.parametrize(
    "subheader_lines",
    [
        ["string,continuous,continuous", "meta,,class"],
        ["Which shop?,How many?,How much?", "", ",".join(['"{""ImportId"":""Q""}"'] * 3)],
    ],
)
def test_type_and_survey_id_rows_are_skipped(subheader_lines):
    assert (
        read_lines("shop,a,b", *subheader_lines, *ROWS).frame[["a", "b"]].to_numpy().tolist()
        == VALUES.tolist()
    )


def test_dash_in_units_row_is_not_column_name():
    assert list(read_lines(",a,b", "-,kg,cm", *ROWS).frame) == ["Column 1", "a", "b"]


def test_tab_separator_is_detected_when_cells_contain_commas():
    rows = [
        f"A,PC,C{index}\t{a} p\t: c" if index % 2 else f"A,PC,C{index}\t{a} \t{b} "
        for index, (a, b) in enumerate(VALUES)
    ]
    assert read_lines("freq,unit,geo\t2019 \t2020 ", *rows).frame["2019"].tolist() == list(
        VALUES[:, 0]
    )


def test_header_is_row_below_group_titles():
    table = read_lines("Details,,Values", "ticker,volume,price", "A,1.5K,9", "B,2M,8", "C,8K,5")
    assert table.frame["volume"].tolist() == [1500, 2e6, 8000]


def test_sparse_leading_rows_are_not_preamble():
    rows = [
        f"Day {index},{'' if index < 60 else index * 3 % 17},{'' if index < 60 else index % 7}"
        for index in range(90)
    ]
    assert len(read_lines("day,a,b", *rows)) == 90


def test_side_by_side_tables_are_separated():
    right_lines = ["town,people", "Ayr,46", "Bath,94", "Cork,210", "Derby,260"] + [","] * 8
    lines = [f"{a},,{b}" for a, b in zip(["shop,a,b", *ROWS], right_lines, strict=True)]
    first_table, second_table = read_lines(*lines), read_lines(*lines, block=2)
    assert list(first_table.frame) == ["shop", "a", "b"] and "side by side" in first_table.notes[0]
    assert second_table.frame["people"].tolist() == [46, 94, 210, 260]
    assert read_lines(*lines, block=0).frame.shape == (12, 5)
    with pytest.raises(ClusterlabError, match="no table 3"):
        read_lines(*lines, block=3)


def test_spacer_column_does_not_split_table():
    lines = [f"{row},,{index * 7 % 5},{index % 4}.5" for index, row in enumerate(ROWS)]
    assert read_lines("shop,a,b,,a,b", *lines).frame.shape == (12, 5)


def test_keep_rows_restores_excluded_rows():
    lines = ["Report", "shop,a,b", ",kg,cm", *ROWS, format_total_row("Total"), "Source: tills"]
    excluded_rows = dict(read_lines(*lines).reading.left_out)
    assert list(excluded_rows) == [1, 3, 16, 17] and excluded_rows[3] == "kg | cm"
    table = read_lines(*lines, keep_rows=[16])
    assert table.frame["shop"].iloc[-1] == "Total" and "total" not in " ".join(table.notes)
    assert len(read_lines(*lines, keep_rows=list(excluded_rows))) == 16
    with pytest.raises(ClusterlabError, match="rows 1 to 17"):
        read_lines(*lines, keep_rows=[40])


def test_surveymonkey_option_names_include_question():
    table = read_lines(
        "Respondent ID,Age,Which do you own?,,Rate us,",
        ",Open-Ended Response,Car,Bike,Price,Speed",
        *("11,30,Car,,1,5", "12,41,,Bike,2,4", "13,52,Car,Bike,4,4", "14,23,,,3,1"),
    )
    assert list(table.frame)[1:4] == ["Age", "Which do you own?: Car", "Which do you own?: Bike"]
    assert table.frame["Rate us: Speed"].tolist() == [5, 4, 4, 1]
