"""Exports preserve the parsed types and original text of cells."""

import csv
import datetime
import io
import os
import shutil
import subprocess
import uuid
from decimal import Decimal
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

import clusterlab as cl
from clusterlab.export import formats

MISREAD_DIRECTORY = Path(__file__).parents[1] / "data" / "misread"
FORMATTED_CSV = """code;price;share;size;day;lap;level;score;travel
007;£1.200,50;12,5%;8,2K;31.01.2024;0:01:30;<0,05;99;Bus,Car
012;£3,00;50%;1,5M;15.02.2024;26:00:00;0,2;1;Car
020;£7,25;1%;950;01.03.2024;0:02:00;0,3;99;Bus,Train
031;£9,00;2%;12K;02.03.2024;0:03:00;0,4;3;Bus
044;£5,00;4%;14K;03.03.2024;0:04:00;0,5;2;Car,Train
""".encode()


def export_source(source, extension):
    return formats.ANALYSIS_WRITERS[extension](cl.analyze(cl.read_table(source), "kmeans", 2))


def export_first_rows(source):
    sheet = openpyxl.load_workbook(io.BytesIO(export_source(source, ".xlsx")))["Rows"]
    return {column[0]: column[1:3] for column in zip(*sheet.values, strict=True)}


@pytest.mark.slow
def test_libreoffice_reads_native_amounts_dates_and_times(tmp_path):
    if (executable := shutil.which("soffice")) is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("LibreOffice is not on the PATH.")
    (tmp_path / "rows.xlsx").write_bytes(export_source(FORMATTED_CSV, ".xlsx"))
    # Cells are written as they are shown, in US English, and only text is put in quotation marks.
    export_filter = "csv:Text - txt - csv (StarCalc):9,34,76,1,,1033,true,true,true"
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = [executable, profile, "--headless", "--convert-to", export_filter, "rows.xlsx"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, timeout=180)
    row = (tmp_path / "rows.csv").read_text(encoding="utf-8").splitlines()[1].split("\t")
    assert row[:8] == [
        '"007"', "£1,200.50", "12.5%", "8200", "2024-01-31", "0:01:30", '"<0,05"', "99",
    ]  # fmt: skip


def test_a_csv_keeps_its_sources_separator_and_decimal_mark():
    header, *rows = csv.reader(
        io.StringIO(export_source(FORMATTED_CSV, ".csv").decode("utf-8-sig")), delimiter=";"
    )
    assert [row[:9] for row in (header, *rows)] == [
        line.split(";") for line in FORMATTED_CSV.decode().splitlines()
    ]
    assert header[9] == "cluster"
    silhouettes = "".join(row[header.index("silhouette")] for row in rows)
    assert "," in silhouettes and "." not in silhouettes


def test_times_decimals_and_errors_round_trip():
    times = export_first_rows(MISREAD_DIRECTORY / "race_times.xlsx")
    assert times["finish time"][1] == datetime.time(3, 4, 12)
    assert times["hours worked"][1] == datetime.timedelta(hours=23.5)
    assert times["lap"][0] == datetime.time(0, 1, 1, 500_000)
    assert export_first_rows(MISREAD_DIRECTORY / "decimals.parquet")["price"] == (0, 0.25)
    assert export_first_rows(MISREAD_DIRECTORY / "errors_and_zip_codes.xlsx")["ratio"] == (
        0,
        "#DIV/0!",
    )
    assert b",129:00:00," in export_source(MISREAD_DIRECTORY / "running_hours.xlsx", ".csv")


@pytest.mark.parametrize("extension", formats.ANALYSIS_WRITERS)
def test_export_supports_every_column_dtype(extension):
    indices = np.arange(8)
    frame = pd.DataFrame(
        {
            "x": indices % 2 * 9 + indices / 10,
            "binary": [bytes([255, index]) for index in indices],
            "lists": [[1, index] for index in indices],
            "records": [{"a": index} for index in indices],
            "decimal": [Decimal(int(index)) / 4 for index in indices],
            "uuid": [uuid.UUID(int=int(index)) for index in indices],
            "complex": indices * 1j,
            "period": pd.period_range("2024-01", periods=8, freq="M"),
            "interval": pd.cut(indices, 2),
            "zoned": pd.date_range("2024-01-01", periods=8, tz="Europe/Oslo"),
            "late": pd.to_timedelta([None, *(indices[1:] - 3)], "h"),
            "nullable": pd.array([None, *(indices[1:] > 3)], "boolean"),
            "empty": None,
        }
    )
    content = formats.ANALYSIS_WRITERS[extension](cl.analyze(frame, "kmeans", 2, columns=["x"]))
    if extension in (".csv", ".xlsx"):
        table = cl.read_table(content, sheet="Rows")
        assert list(table.frame)[:13] == list(frame) and table.typed["binary"][1] == "ff01"
