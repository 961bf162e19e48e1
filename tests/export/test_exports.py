import csv
import html
import io
import os
import runpy
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

import clusterlab as cl
from clusterlab.examples import EXAMPLES
from clusterlab.explanation.naming import is_named_by_exemplars
from clusterlab.export import formats, methods_text, summary
from clusterlab.export.script import generate_script
from clusterlab.tables import Role

DATA_DIRECTORY = Path(__file__).parents[1] / "data"
SAVED_PATHS = sorted((DATA_DIRECTORY / "saved" / "version-1").glob("*.clusterlab"))
INJECTION_TEXT = """</script><img src="http://example.org/a.png"> '\\ {x} $y$"""
SHOP_CSV = """code;Cluster;Umsatz;Gewinn;Umsatz
007;=A1;1,50;-3,5;12 €
008;Müller;2,25;-4,0;13 €
010;Müller;1,75;-3,1;11 €
011;Müller;2,00;;
012;Meier;9,00;5,5;52 €
013;Meier;9,50;6,5;50 €
014;Meier;40,00;-90,5;20 €
"""


@pytest.fixture(scope="module")
def shop():
    table = cl.read_table(SHOP_CSV.encode("cp1252"), name="shop.csv")
    settings = {"eps": 3, "min_samples": 2, "scaling": "none", "columns": ["Umsatz", "Gewinn"]}
    settings["gaps"] = "drop"
    return cl.analyze(table, "dbscan", **settings).renamed({1: "=Small"})


def assert_script_reproduces(analysis, directory, monkeypatch):
    monkeypatch.chdir(directory)
    Path("again.py").write_bytes(formats.ANALYSIS_WRITERS[".py"](analysis))
    reproduced = runpy.run_path("again.py")["analysis"]
    assert reproduced.clusters.equals(analysis.clusters) and reproduced.names == analysis.names
    points = reproduced.partition.space.points
    assert np.array_equal(points, analysis.partition.space.points, equal_nan=True)


def test_csv_preserves_cells_and_gives_unclustered_reason(shop):
    text = formats.export_csv(shop).decode("utf-8-sig")
    header, *rows = csv.reader(io.StringIO(text), delimiter=";")
    expected = [line.replace("=", "'=").split(";") for line in SHOP_CSV.splitlines()]
    assert [header[:5], *(row[:5] for row in rows)] == expected
    assert header[5:] == ["cluster (2)", "cluster name", "silhouette", "why no cluster"]
    assert [row[5] for row in rows] == list("1110220") and rows[0][6] == "'=Small"
    assert [row[8] for row in rows] == ["", "", "", "left out: gaps", "", "", "noise"]


def test_workbook_has_numbers_codes_centers_and_settings(shop):
    workbook = openpyxl.load_workbook(io.BytesIO(formats.export_workbook(shop)))
    assert workbook.sheetnames == ["Rows", "Clusters", "Profiles", "Centres", "Settings"]
    assert list(workbook["Rows"].values)[1][:7] == ("007", "=A1", 1.5, -3.5, 12, 1, "=Small")
    assert list(workbook["Centres"].values)[2][2:] == (9.25, 6)
    assert {("eps", 3), ("Method", "DBSCAN")} <= set(workbook["Settings"].values)
    assert not any(cell.data_type == "f" for sheet in workbook for row in sheet for cell in row)


def test_the_methods_paragraph_gives_settings_sampling_and_versions():
    points = np.random.default_rng(0).normal(size=(12_000, 2))
    analysis = cl.analyze(points, "divisive", 3, seed=7, metric="manhattan")
    paragraph = methods_text.build_methods_paragraph(analysis)
    sample = f"sample of {len(analysis.fit.rows):,}"
    for fact in ("DIANA", "k = 3", "seed = 7", "Manhattan", sample, f"numpy {np.__version__}"):
        assert fact in paragraph


@pytest.mark.parametrize("path", SAVED_PATHS, ids=lambda path: path.stem)
def test_every_method_and_kind_of_input_exports_the_same_clusters(path):
    analysis = cl.load(path)
    from_csv = pd.read_csv(io.BytesIO(formats.export_csv(analysis)))
    from_workbook = pd.read_excel(io.BytesIO(formats.export_workbook(analysis)), engine="openpyxl")
    assert (
        from_csv["cluster"].tolist() == from_workbook["cluster"].tolist() == list(analysis.clusters)
    )
    assert ("membership 1" in from_csv) == (analysis.memberships is not None)
    page, lines = (
        # Clusters that are named after a member keep that name only on request.
        formats.export_report(analysis, is_named_by_exemplars(analysis.prepared)).decode(),
        "\n".join(summary.summarize_analysis(analysis)),
    )
    assert all(name in html.unescape(page) and name in lines for name in analysis.names)


@pytest.mark.parametrize(
    "settings", [{"method": "kmeans", "k": 1}, {"method": "dbscan", "eps": 0.01}]
)
def test_export_supports_zero_or_one_cluster(settings):
    points = np.random.default_rng(0).normal(size=(30, 2))
    analysis = cl.analyze(points, **settings)
    files = {extension: write(analysis) for extension, write in formats.ANALYSIS_WRITERS.items()}
    assert f"{analysis.k} cluster" in summary.summarize_analysis(analysis)[0]
    assert set(cl.load(files[".clusterlab"]).assign(points + 0.1)["cluster"]) == {analysis.k}


def test_workbook_formats_percentages_and_keeps_full_precision():
    frame = pd.DataFrame({"spend": [1000.25, 1001.5, 9000.125], "kind": ["a", "a", "b"]})
    analysis = cl.analyze(frame, "kmeans", 2, columns=["spend"])
    workbook = openpyxl.load_workbook(io.BytesIO(formats.export_workbook(analysis)))
    share_cell, center_cell = workbook["Clusters"]["D2"], workbook["Centres"]["C2"]
    assert (share_cell.value, share_cell.number_format) == (pytest.approx(2 / 3), "0%")
    assert center_cell.value == 1000.875 and "#,##0" in center_cell.number_format


def test_report_without_structure_shows_advice_before_statistics():
    points = np.random.default_rng(0).uniform(size=(200, 2))
    page = formats.export_report(cl.analyze(points, "kmeans", 3)).decode()
    order = ["have no natural gaps", "Each group</h2>", "Appendix</p>", "Jaccard"]
    assert sorted(order, key=page.index) == order


def test_user_text_is_escaped_in_report_and_script(tmp_path, monkeypatch):
    frame = pd.DataFrame({INJECTION_TEXT: [1.5, 2, 3, 9, 8, 9.5], "b": [2, 1.5, 2, 7, 8, 9]})
    path = tmp_path / ("it's.csv" if os.name == "nt" else "it's <b>.csv")
    frame.to_csv(path, index=False)
    table = cl.read_table(path)
    analysis = cl.analyze(table, "agglomerative", 2, weights={INJECTION_TEXT: 2})
    analysis = analysis.renamed({1: INJECTION_TEXT + "\nraise SystemExit"})
    before_scripts = formats.export_report(analysis).decode().partition("<script>")[0]
    assert INJECTION_TEXT in html.unescape(before_scripts)
    assert not any(tag in before_scripts for tag in ("<img", "</script", "<b>"))
    assert_script_reproduces(analysis, tmp_path, monkeypatch)


@pytest.mark.slow
def test_script_reproduces_every_method_edit_layout_and_reshaping(tmp_path, monkeypatch):
    def read_via_file(content, name):
        (tmp_path / name).write_bytes(content)
        return read_table(tmp_path / name)

    read_table = cl.read_table
    cases = runpy.run_path(str(DATA_DIRECTORY / "saved" / "write.py"))["generate_cases"]
    monkeypatch.setattr(cl, "read_table", read_via_file)
    for _, analysis, _ in cases():
        with monkeypatch.context() as patch_context:
            patch_context.setattr(cl, "read_table", read_table)
            if analysis.table.reading is not None:
                assert_script_reproduces(analysis, tmp_path, patch_context)


@pytest.mark.parametrize(
    "name",
    ["german_excel.csv", "qualtrics.csv", "instrument_export.csv", "seeds_headerless.data",
     "aligned_columns.txt", "report_second_sheet.xlsx", "records.json", "survey_labels.sav",
     "excel_unicode_text.txt", "sep_line.csv", "r_write_csv.csv", "orders.parquet"],
)  # fmt: skip
def test_script_reproduces_read_options_and_roles(name, tmp_path, monkeypatch):
    (tmp_path / name).write_bytes((DATA_DIRECTORY / "messy" / name).read_bytes())
    table = cl.read_table(tmp_path / name)
    table = table.with_roles({table.names(Role.CLUSTER)[0]: Role.DESCRIBE})
    assert_script_reproduces(
        cl.analyze(table, "kmedoids", 2, metric="manhattan"), tmp_path, monkeypatch
    )


@pytest.mark.parametrize("name", EXAMPLES)
def test_script_reproduces_example(name, tmp_path, monkeypatch):
    example = EXAMPLES[name]
    analysis = cl.analyze(example.load(), **example.settings)
    assert_script_reproduces(analysis, tmp_path, monkeypatch)


def test_script_reads_user_file_with_example_name():
    table = cl.read_table(b"a,b\n1.5,2\n2,1\n8,9\n9,7.5\n", name="penguins.csv")
    assert "read_table(" in generate_script(cl.analyze(table, "kmeans", 2))
