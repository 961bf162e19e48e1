"""Hidden rows and columns, and large sheets."""

import io
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
import xlsxwriter

import clusterlab as cl
from clusterlab.export.formats import export_csv
from clusterlab.export.spreadsheets import serialize_workbook
from clusterlab.export.workbook import export_workbook
from clusterlab.tables import Layout, Role, conform_table, read_table
from clusterlab.tables.formats import hidden_cells, workbooks

DATA_DIRECTORY = Path(__file__).parents[1] / "data" / "hidden"


def make_workbook(headers=("age", "salary", "visits"), row_count=20):
    """Return a workbook whose second sheet has a table at B3, with column C and two rows hidden."""
    with xlsxwriter.Workbook(file := io.BytesIO()) as workbook:
        workbook.add_worksheet("Cover").set_column("B:B", None, None, {"hidden": True})
        sheet = workbook.add_worksheet("Staff")
        sheet.write_row("B3", headers)
        for index, row in enumerate(
            np.random.default_rng(0).gamma(9, 4, (row_count, len(headers)))
        ):
            sheet.write_row(3 + index, 1, row.round(1))
        sheet.set_column("C:C", None, None, {"hidden": True})
        for row in (0, 5, 6):
            sheet.set_row(row, None, None, {"hidden": True})
    return file.getvalue()


@pytest.mark.parametrize("suffix", ["xlsx", "xls", "ods"])
def test_hidden_column_is_ignored_and_reported(suffix, monkeypatch):
    monkeypatch.setattr(hidden_cells, "_CHUNK_BYTES", 200)
    table = read_table(make_workbook() if suffix == "xlsx" else DATA_DIRECTORY / f"staff.{suffix}")
    assert (table.names(Role.CLUSTER), len(table)) == (("age", "visits"), 20)
    assert "Ignored 1 hidden column: “salary”. Read 2 hidden rows" in " ".join(table.notes)
    assert table.with_kinds({"age": "number"}).names(Role.IGNORE) == ("salary",)
    chosen = table.with_roles({"salary": "cluster"}).with_kinds({"age": "number"})
    assert "salary" in chosen.names(Role.CLUSTER)


def test_hidden_period_is_left_out_of_series():
    table = read_table(make_workbook([str(year) for year in range(2001, 2013)]))
    assert (table.layout, table.names(Role.IGNORE)) == (Layout.SERIES, ("2002",))


@pytest.mark.parametrize("row_count", [20, 4000])
def test_hidden_column_is_hidden_in_exported_workbook(row_count):
    analysis = cl.analyze(read_table(make_workbook(row_count=row_count)), method="kmeans", k=2)
    analysis.save(saved := io.BytesIO())
    exported = export_workbook(cl.load(io.BytesIO(saved.getvalue())))
    sheet = openpyxl.load_workbook(io.BytesIO(exported))["Rows"]
    hidden = [(span.min, span.max) for span in sheet.column_dimensions.values() if span.hidden]
    assert (hidden, sheet["B1"].value) == ([(2, 2)], "salary")


def test_hidden_column_of_new_rows_stays_hidden():
    reference = read_table(b"age,visits\n1.5,2\n4,7\n")
    assert conform_table(make_workbook(), reference.columns).column("salary").is_hidden


def test_sheet_of_several_batches_is_read_in_order():
    frame = pd.DataFrame(np.arange(240_000.0).reshape(-1, 4) / 8, columns=list("abcd"))
    assert read_table(serialize_workbook({"Rows": frame})).frame.equals(frame)


def test_memory_limit_grows_with_unpacked_size():
    data = serialize_workbook({"Rows": pd.DataFrame(np.ones((10_000, 10)))})
    assert workbooks._compute_memory_limit(data) - workbooks._BASE_MEMORY_BYTES > 112 * 100_000


def test_stray_cell_in_last_corner_is_named_as_cause():
    with xlsxwriter.Workbook(file := io.BytesIO()) as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_column("A1", ["x", 1, 2])
        sheet.write("XFD1048576", 1)
    with pytest.raises(cl.ClusterlabError, match="stray cell"):
        read_table(file)


def test_csv_omits_hidden_column_until_it_has_a_role():
    def get_headers(table):
        return export_csv(cl.analyze(table, "kmeans", 2)).decode("utf-8-sig").split(",")[:3]

    table = read_table(make_workbook())
    assert get_headers(table) == ["age", "visits", "cluster"]
    assert get_headers(table.with_roles({"salary": "describe"})) == ["age", "salary", "visits"]
