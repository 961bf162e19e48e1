"""Dates, durations and declared missing answers in SPSS and Stata files."""

import io

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest

import clusterlab as cl
from clusterlab.export.workbook import export_workbook
from clusterlab.tables import Kind, conform_table, read_table

SPSS_SECONDS = (
    pd.Timestamp("2022-04-01").to_pydatetime()
    - pd.Timestamp(1582, 10, 14, unit="s").to_pydatetime()
).total_seconds()


def read_variable(write, path, value, display_format):
    frame = pd.DataFrame({"x": [1.5, 2.5, 4], "v": [value, np.nan, 1.01 * value + 3]})
    write(frame, path, variable_format={"v": display_format})
    return read_table(path)


@pytest.mark.parametrize("display_format", ["TIME8", "DTIME11", "MTIME8"])
def test_spss_duration_does_not_wrap_at_24_hours(display_format, tmp_path):
    table = read_variable(pyreadstat.write_sav, tmp_path / "a", 30.25 * 3600, display_format)
    assert (table.frame["v"][0], table.column("v").unit) == (30.25, "hours")


@pytest.mark.parametrize(
    "display_format",
    ["DATE11", "ADATE10", "EDATE10", "JDATE7", "SDATE10", "QYR8", "MOYR8", "WKYR10", "DATETIME20"],
)
def test_every_spss_date_format_gives_dates(display_format, tmp_path):
    table = read_variable(pyreadstat.write_sav, tmp_path / "a", SPSS_SECONDS, display_format)
    assert table.column("v").kind == Kind.DATE
    assert table.frame["v"][:2].tolist() == [pd.Timestamp("2022-04-01"), pd.NaT]


@pytest.mark.parametrize(
    ("display_format", "value", "expected"),
    [
        ("%tdnn/dd/CCYY", 22736, "2022-04-01"),
        ("%-td", -1, "1959-12-31"),
        ("%dD_m_Y", 22736, "2022-04-01"),
        ("%tw", 62 * 52 + 1, "2022-01-08"),
        ("%tm", 747, "2022-04-01"),
        ("%tmMon_CCYY", -2, "1959-11-01"),
        ("%tq", 249, "2022-04-01"),
        ("%th", 125, "2022-07-01"),
        ("%ty", 2022, "2022-01-01"),
        ("%tcDD/NN/CCYY_HH:MM", 22736.5 * 86_400_000, "2022-04-01 12:00"),
    ],
)
def test_every_stata_date_format_gives_dates(display_format, value, expected, tmp_path):
    table = read_variable(pyreadstat.write_dta, tmp_path / "a", value, display_format)
    assert table.column("v").kind == Kind.DATE
    assert table.frame["v"][:2].tolist() == [pd.Timestamp(expected), pd.NaT]


def test_stata_time_of_day_is_duration(tmp_path):
    table = read_variable(pyreadstat.write_dta, tmp_path / "a", 9.5 * 3_600_000, "%tcHH:MM")
    assert (table.frame["v"][0], table.column("v").unit) == (9.5, "hours")


@pytest.fixture
def survey_path(tmp_path):
    frame = pd.DataFrame(
        {
            "trust": [1, 7, 3, 2] * 5,
            "region": [1, 5, 2, 1] * 5,
            "age": [20, 60, 61, 35] * 5,
            "spend": np.arange(20) ** 1.5,
            "seen": SPSS_SECONDS * np.array([1, 0, 1.001, 1.002] * 5),
        }
    )
    pyreadstat.write_sav(
        frame,
        path := tmp_path / "survey.sav",
        variable_value_labels={
            "trust": {1: "Low", 2: "Medium", 3: "High", 7: "Refused"},
            "region": {1: "North", 2: "South", 5: "Withheld"},
            "age": {60: "Skipped"},
        },
        missing_ranges={"trust": [7], "region": [5], "age": [{"lo": 60, "hi": 69}], "seen": [0]},
        variable_format={"seen": "DATE11"},
    )
    return path


def test_declared_missing_answers_are_gaps_but_are_exported_as_typed(survey_path):
    table = read_table(survey_path)
    assert table.frame.count().tolist() == [15, 15, 10, 20, 15]
    assert table.column("trust").levels == ("Low", "Medium", "High")
    assert (table.column("age").kind, table.column("seen").kind) == (Kind.MEASURE, Kind.DATE)
    analysis = cl.analyze(table, method="kmeans", k=2, columns=["spend", "age", "trust"])
    analysis.save(saved := io.BytesIO())
    reopened = cl.load(io.BytesIO(saved.getvalue()))
    rows = list(openpyxl.load_workbook(io.BytesIO(export_workbook(reopened)))["Rows"].values)
    assert (rows[2][:3], rows[2][4], rows[3][2]) == (("Refused", "Withheld", "Skipped"), 0, 61)


def test_declared_missing_answers_are_gaps_in_new_rows(survey_path):
    table = read_table(survey_path)
    reference = read_table(table.frame.dropna().to_csv(index=False).encode())
    for source in (survey_path, table):
        conformed = conform_table(source, reference.columns, reference.reading)
        assert conformed.frame.count().tolist() == [15, 15, 10, 20, 15]


def test_stata_extended_missing_values_are_kept_as_typed(tmp_path):
    pyreadstat.write_dta(
        pd.DataFrame({"x": [1.5, "a", 4.0, "b", 2.0]}),
        tmp_path / "a",
        variable_value_labels={"x": {"a": "Refused"}},
        missing_user_values={"x": ["a", "b"]},
    )
    table = read_table(tmp_path / "a")
    assert table.typed["x"].tolist() == [1.5, "Refused", 4, ".b", 2]
    np.testing.assert_array_equal(table.frame["x"], [1.5, np.nan, 4, np.nan, 2])
