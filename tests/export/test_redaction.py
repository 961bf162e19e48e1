"""Files made for sending hold no ignored column, filtered-out row or, by default, row name."""

import html
import io
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

import clusterlab as cl
from clusterlab.cli import main
from clusterlab.export.redaction import redact_analysis
from clusterlab.export.script import PASTED_TABLE_NAME, generate_script
from clusterlab.export.summary import summarize_analysis
from clusterlab.preparation import Filter

ROW_COUNT = 120


def extract_text(content):
    """Return the text of a file and, recursively, of the archives inside it."""
    if not content.startswith(b"PK"):
        return html.unescape(content.decode(errors="replace"))
    archive = zipfile.ZipFile(io.BytesIO(content))
    return "\n".join(extract_text(archive.read(name)) for name in archive.namelist())


def export_text(analysis, path, **options):
    cl.write_result(analysis, path, **options)
    return extract_text(path.read_bytes())


def make_names(count):
    return [f"Zxname {chr(65 + index // 26)}{chr(97 + index % 26)}" for index in range(count)]


def make_people_csv(column_count=2):
    """Simulate people. Whatever must not be sent contains "zx"."""
    rng, index = np.random.default_rng(0), np.arange(ROW_COUNT)
    has_consented = index % 4 > 0
    values = rng.normal(50 + 30 * (index[:, None] % 3 == 0), 5, (ROW_COUNT, column_count))
    frame = pd.DataFrame(values.round(4)).add_prefix("score ").astype(object)
    frame.iloc[0, 0] = "zxsecret refusal"
    frame.insert(0, "name", make_names(ROW_COUNT))
    frame["zxsecret mail"] = [f"zxsecret{number}@example.org" for number in index]
    frame["zxsecret pay"] = ["zxsecret note", *rng.integers(1000, 9000, ROW_COUNT - 1)]
    frame["zxsecret grade"] = np.array(["zxsecret a", "zxsecret b"])[index % 2]
    frame["plan"] = np.where(has_consented, np.where(index % 3, "basic", "plus"), "zxsecret plan")
    frame["consent"] = np.where(has_consented, "yes", "no")
    frame.loc[~has_consented, "name"] = frame["name"].str.replace("name", "secret")
    return frame.to_csv(index=False, sep="\t").encode()


def analyze_people(method, columns, name=PASTED_TABLE_NAME, column_count=2):
    table = cl.read_table(make_people_csv(column_count), name=name)
    table = table.with_kinds({"zxsecret grade": ["zxsecret a", "zxsecret b"]})
    table = table.with_roles({name: "ignore" for name in table.frame if "zx" in name})
    filters = [Filter("consent", levels=("yes",))]
    return cl.analyze(table, method, 2, columns=columns, filters=filters)


@pytest.mark.parametrize("extension", ["html", "pptx"])
@pytest.mark.parametrize(
    ("method", "columns", "name", "column_count"),
    [
        ("kmeans", ["score 0", "score 1"], PASTED_TABLE_NAME, 2),
        ("kmeans", ["score 0", "plan"], "people.tsv", 2),
        ("agglomerative", None, "people.tsv", 70),
    ],
)
def test_files_hold_only_what_they_show(method, columns, name, column_count, extension, tmp_path):
    analysis, path = (
        analyze_people(method, columns, name, column_count),
        tmp_path / f"a.{extension}",
    )
    anonymous_text = export_text(analysis, path).lower()
    assert "zxsecret" not in anonymous_text and "zxname" not in anonymous_text
    assert analysis.names[0].lower() in anonymous_text
    named_text = export_text(analysis, path, include_row_names=True).lower()
    assert "zxsecret" not in named_text and "zxname" in named_text


@pytest.mark.parametrize("extension", ["html", "pptx"])
@pytest.mark.parametrize("source", ["distances", "series", "index", "outlier"])
def test_row_names_are_omitted_for_each_source_of_names(source, extension, tmp_path):
    names, rng = make_names(60), np.random.default_rng(0)
    points = rng.normal(9 * (np.arange(60)[:, None] % 2), 1, (60, 8))
    points[0] *= 1000 if source == "outlier" else 1
    frame = pd.DataFrame(points, names, range(2001, 2009) if source == "series" else [*"abcdefgh"])
    if source == "distances":
        frame = pd.DataFrame(np.linalg.norm(points - points[:, None], axis=2), names, names)
    table = frame if source == "index" else cl.read_table(frame.to_csv().encode(), name="a.csv")
    options = {"set_aside": True} if source == "outlier" else {}
    analysis = cl.analyze(table, "agglomerative", 2, linkage="average", **options)
    assert "Zxname" not in export_text(analysis.merged(1, 2).split(1), tmp_path / f"a.{extension}")
    if extension == "html":
        assert "Zxname" in export_text(analysis, tmp_path / "b.html", include_row_names=True)


def test_report_script_repeats_analysis_from_saved_cells(tmp_path, monkeypatch):
    analysis, namespace = analyze_people("kmeans", ["score 0", "score 1"]), {}
    monkeypatch.chdir(tmp_path)
    (tmp_path / "cells.txt").write_bytes(make_people_csv())
    exec(generate_script(analysis, is_public=True), namespace)
    assert namespace["analysis"].clusters.equals(analysis.clusters)


def test_typing_tool_alone_holds_no_row(tmp_path):
    analysis, path = analyze_people("kmeans", ["score 0", "score 1", "plan"]), tmp_path / "a.xlsx"
    text = export_text(analysis, path, typing_tool_only=True)
    assert openpyxl.load_workbook(path).sheetnames == ["Typing tool", "Typing model"]
    assert "zxsecret" not in text.lower() and "Zxname" not in text
    assert not any(f">{value}<" in text for value in analysis.table.frame["score 1"])
    with pytest.raises(cl.ClusterlabError, match="no typing tool"):
        cl.write_result(cl.analyze([[1.5], [2.5], [9.5]], "kmeans", 2), path, typing_tool_only=True)


def test_command_names_rows_on_request_and_writes_typing_tool(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.tsv").write_bytes(make_people_csv())
    command = ["run", "a.tsv", "--method", "kmeans", "--k", "2", "--columns", "score 0", "score 1"]
    assert main([*command, "-o", "a.html", "--typing-tool", "tool.xlsx"]) == 0
    assert main([*command, "-o", "b.html", "--include-row-names"]) == 0
    has_names = [
        "Zxname" in extract_text((tmp_path / name).read_bytes())
        for name in ("a.html", "tool.xlsx", "b.html")
    ]
    assert has_names == [False, False, True]


def test_slides_and_summary_truncate_huge_category_value(tmp_path):
    rng, is_first = np.random.default_rng(0), np.arange(12) < 3
    levels = pd.Categorical.from_codes(1 * is_first, ["short", "x" * 1_000_000])
    frame = pd.DataFrame({"size": rng.normal(9 * is_first).round(2), "label": levels})
    analysis = cl.analyze(frame, "kmeans", 2, columns=["size", "label"])
    assert "x" * 4001 not in export_text(analysis, tmp_path / "a.pptx")
    assert len(summarize_analysis(analysis)) < 100


def test_redaction_is_shared_between_files_and_follows_renames_and_edits():
    analysis = cl.analyze(cl.read_table(make_people_csv()), "kmeans", 3)
    silhouettes = analysis.partition.silhouettes
    named, redacted = redact_analysis(analysis, True), redact_analysis(analysis)
    assert (named.table.names("name"), redacted.table.names("name")) == (("name",), ())
    assert redacted.partition.silhouettes is silhouettes
    renamed = redact_analysis(analysis.renamed({1: "First"}))
    assert renamed.description is redacted.description and renamed.names[0] == "First"
    assert redact_analysis(analysis.merged(1, 2)).k == 2
