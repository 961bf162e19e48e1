import csv
import datetime
import io

import numpy as np
import openpyxl
import pandas as pd
import pytest

from clusterlab import ClusterlabError
from clusterlab.export import spreadsheets
from clusterlab.export.spreadsheets import serialize_csv, serialize_workbook

FORMULAS = ["=1+1", "+cmd|' /C calc'!A0", "-2+3", "@SUM(A1)", "\t=1", "-A1", "-1*F(2)", "{=A1}"]
NUMBERS = ["-3", "-3.50", "-1,5", "-.5", "-1e-5", "-1 234,5", "-$5.00", "-12%", "-4 °C", "+7", "-"]


def read_csv(content):
    return list(csv.reader(io.StringIO(content.decode("utf-8-sig"), newline="")))


def round_trip_sheet(frame):
    return openpyxl.load_workbook(io.BytesIO(serialize_workbook({"Rows": frame})))["Rows"]


@pytest.mark.parametrize("dtype", ["str", object, "category"])
def test_csv_escapes_formulas_but_not_numbers(dtype):
    cells = pd.Series(FORMULAS[:-1] + NUMBERS, dtype=dtype)
    written = [row[0] for row in read_csv(serialize_csv(pd.DataFrame({"=head": cells})))]
    assert written == ["'=head", *(f"'{text}" for text in FORMULAS[:-1]), *NUMBERS]


def test_csv_round_trips_text_and_has_bom(monkeypatch):
    monkeypatch.setattr(spreadsheets, "_CELLS_PER_TASK", 10)
    rng = np.random.default_rng(0)
    characters = list('aé中,;"\n\r 0')
    texts = ["x" + "".join(rng.choice(characters, rng.integers(6))) for _ in range(2500)]
    numbers = rng.normal(size=2500)
    content = serialize_csv(pd.DataFrame({"a,b": texts, "n": numbers, "gap": np.nan}))
    header, *rows = read_csv(content)
    assert content.startswith(b"\xef\xbb\xbf") and header == ["a,b", "n", "gap"]
    assert [(text, float(number), missing) for text, number, missing in rows] == list(
        zip(texts, numbers, [""] * 2500, strict=True)
    )


@pytest.mark.parametrize("in_memory_cells", [10**6, 1])
def test_workbook_writes_strings_literally(in_memory_cells, monkeypatch):
    monkeypatch.setattr(spreadsheets, "_CELLS_PER_TASK", in_memory_cells)
    texts = [*FORMULAS, "007", "http://example.org", "<r><t>x</t></r>", "a & <b>"]
    cells = [row[0] for row in round_trip_sheet(pd.DataFrame({"=head": texts})).iter_rows()]
    assert [cell.value for cell in cells] == ["=head", *texts]
    assert {cell.data_type for cell in cells} == {"s"}
    assert not any(cell.hyperlink for cell in cells)


def test_workbook_writes_unrepresentable_values_as_text():
    values = [
        1.5,
        True,
        2**60,
        np.inf,
        datetime.date(1850, 1, 2),
        datetime.date(2020, 1, 2),
        None,
        1,
    ]
    assert [row[0] for row in round_trip_sheet(pd.DataFrame({"a": values})).values][1:] == [
        1.5, True, str(2**60), "inf", "1850-01-02", datetime.datetime(2020, 1, 2), None, 1,
    ]  # fmt: skip


@pytest.mark.parametrize("cells", [np.zeros(2**20), ["x" * 40_000]], ids=["rows", "letters"])
def test_workbook_over_excel_limits_raises_error(cells):
    with pytest.raises(ClusterlabError, match="as CSV"):
        serialize_workbook({"Rows": pd.DataFrame({"a": cells})})


# pandas calls python-calamine with a deprecated default, which `read_excel` cannot override.
@pytest.mark.filterwarnings("ignore:The default load_merged_cells:DeprecationWarning:pandas")
def test_bulk_writer_matches_cell_writer(monkeypatch):
    frame = pd.DataFrame(
        {
            "number": [1.5, None, -2e-7, 1 / 3],
            "text": [" a <b> & c ", None, "=1+1", ""],
            "day": pd.to_datetime(["2024-01-31", None, "2020-02-29", "1999-12-31"]),
            "same day": pd.to_datetime(["2024-01-31", "2024-02-01", None, "1999-12-31"]),
            "time": pd.to_datetime(["2024-01-31 18:00", None, "2020-02-29 00:00", None]),
            "old": pd.to_datetime(["1850-01-31", None, "2020-02-29", "1999-12-31"]),
            "mixed": pd.Series([2.5, "<r>NA", float("nan"), "007"], dtype=object),
            "escaped": ["a\x07", "_x0041_", None, "line\nbreak"],
            "long": [10**17 + 1, 2, 3, 4],
            "level": pd.Categorical(["b", None, "a", "b"]),
        }
    )
    cell_workbook = serialize_workbook({"First": frame.head(1), "Rows": frame})
    monkeypatch.setattr(spreadsheets, "_BULK_CELL_THRESHOLD", 10)
    bulk_workbook = serialize_workbook({"First": frame.head(1), "Rows": frame})
    assert bulk_workbook != cell_workbook
    for engine in "openpyxl", "calamine":
        expected, actual = (
            pd.read_excel(io.BytesIO(workbook), "Rows", engine=engine, dtype=object)
            for workbook in (cell_workbook, bulk_workbook)
        )
        pd.testing.assert_frame_equal(expected, actual)


def test_csv_writes_chunked_string_arrays():
    chunks = [pd.Series(texts, dtype="str") for texts in (["a", None], ["=1", "b,c"])]
    frame = pd.DataFrame({"text": pd.concat(chunks, ignore_index=True), "number": range(4)})
    expected = [["text", "number"], ["a", "0"], ["", "1"], ["'=1", "2"], ["b,c", "3"]]
    assert read_csv(serialize_csv(frame)) == expected
