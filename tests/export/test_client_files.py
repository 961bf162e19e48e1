"""The slides, the report and the workbook of a simulated weighted survey with an outcome."""

import io
import os
import shutil
import subprocess

import numpy as np
import openpyxl
import pandas as pd
import pytest
from pptx import Presentation

import clusterlab as cl
from clusterlab.export import formats
from clusterlab.export.typing_sheets import FIRST_ANSWER_COLUMN, HEADER_ROW, TOOL_SHEET_NAME
from clusterlab.preparation import Filter

LONG_NAME = "=Price-sensitive WORKING FAMILIES who stream in the evening and would switch tomorrow"
PLANS = np.array(['=1+1"', "<b>Basic*", "Family?"])


@pytest.fixture(scope="module")
def survey():
    rng = np.random.default_rng(0)
    groups = rng.integers(3, size=400)
    frame = pd.DataFrame(
        {
            "spend": rng.lognormal(3 + groups, 0.7).round(2),
            "visits": rng.normal(10 - 2 * groups, 1.5).round(1),
            "plan": PLANS[np.where(rng.random(400) < 0.7, groups, rng.integers(3, size=400))],
            "age": rng.integers(10, 80, 400),
            "churn": np.where(rng.random(400) < 0.1 + groups / 4, "yes", "no"),
            "sampling weight": rng.lognormal(0, 0.4, 400).round(3),
        }
    )
    return cl.read_table(frame.to_csv(index=False).encode(), name="survey.csv")


def analyze_survey(table, k):
    columns, adults = ["spend", "visits", "plan"], [Filter("age", low=18)]
    analysis = cl.analyze(table, "kmeans", k, columns=columns, filters=adults)
    return analysis.renamed({number: f"{LONG_NAME} {number}" for number in range(2, k + 1)})


@pytest.fixture(scope="module")
def survey_analysis(survey):
    return analyze_survey(survey, 3)


def get_slide_text(slide):
    return " ".join(shape.text_frame.text for shape in slide.shapes if shape.has_text_frame)


def test_slides_show_filter_first_and_chart_weighted_values(survey_analysis):
    first, *others = Presentation(io.BytesIO(formats.export_slides(survey_analysis))).slides
    outcome = survey_analysis.description.outcome
    for expected in "“age” is at least 18", "of the churn", "Shares are weighted.":
        assert expected in get_slide_text(first)
    slides_by_title = {slide.shapes.title.text: slide for slide in others}
    charts = [shape.chart for shape in others[0].shapes if shape.has_chart]
    shares, churn, _ = (chart.plots[0].series[0].values for chart in charts)
    order = np.argsort(-outcome.values[:-1]).tolist()
    assert shares == pytest.approx(survey_analysis.shares[order])
    assert churn == pytest.approx(outcome.values[[*order, -1]])
    expected = f"Churn: {outcome.format_value(1)}, against {outcome.format_value(-1)} overall."
    assert expected in get_slide_text(slides_by_title[f"2. {LONG_NAME} 2"])
    assert "Appendix: what sets them apart" in slides_by_title
    evidence = get_slide_text(slides_by_title["Appendix: the evidence"])
    assert survey_analysis.verdict.headline in evidence
    assert "The clustering itself is not weighted" in evidence
    cells = openpyxl.load_workbook(io.BytesIO(charts[0].part.chart_workbook.xlsx_part.blob)).active
    name, share = cells[order.index(1) + 2]
    assert (name.value, name.data_type, share.number_format) == (f"2. {LONG_NAME} 2", "s", "0%")


def test_slide_shapes_stay_in_bounds_without_overlap_for_long_names(survey):
    deck = Presentation(io.BytesIO(formats.export_slides(analyze_survey(survey, 12))))
    assert len(deck.slides) > 15
    for slide in deck.slides:
        shapes = [
            shape for shape in slide.shapes if not shape.has_text_frame or shape.text_frame.text
        ]
        starts = np.array([(shape.left, shape.top) for shape in shapes])
        ends = starts + [(shape.width, shape.height) for shape in shapes]
        assert (starts >= 0).all() and (ends <= (deck.slide_width, deck.slide_height)).all()
        overlaps = np.minimum(ends[:, None], ends) - np.maximum(starts[:, None], starts)
        assert not np.triu((overlaps > 10).all(axis=2), 1).any(), get_slide_text(slide)


def test_report_and_workbook_contain_same_profile_table(survey_analysis):
    page, crosstab = (
        formats.export_report(survey_analysis).decode(),
        survey_analysis.description.crosstab,
    )
    assert page.index("“age” is at least 18") < page.index("side by side</h2>")
    assert "<b>Basic" not in page.partition("<script>")[0]
    sheet = pd.read_excel(
        io.BytesIO(formats.export_workbook(survey_analysis)),
        "Profiles",
        index_col=0,
        engine="openpyxl",
    )
    for line in crosstab.lines:
        values = sheet.loc[line.trait.title].iloc[2:].to_numpy(float)
        assert values == pytest.approx([*line.values, *line.indices])
        assert f"<small>{line.format_index(0)}</small>" in page


@pytest.mark.slow
def test_typing_sheet_in_libreoffice_matches_python_predictions(survey_analysis, tmp_path):
    if (executable := shutil.which("soffice")) is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("LibreOffice is not on the PATH.")
    tool = survey_analysis.typing_tool
    respondents = (
        survey_analysis.table.frame[[question.column for question in tool.questions]]
        .iloc[:18]
        .copy()
    )
    respondents.iloc[0, 0] = respondents.iloc[1, 1] = np.nan
    answer_rows = respondents.astype(object).where(respondents.notna(), None).to_numpy().tolist()
    counts = range(2, len(tool.questions) + 1)
    for count in counts:
        workbook = openpyxl.load_workbook(io.BytesIO(formats.export_workbook(survey_analysis)))
        workbook[TOOL_SHEET_NAME]["B3"] = count
        for row, answers in enumerate([*answer_rows, ["no such answer"]], HEADER_ROW + 2):
            for column, answer in enumerate(answers, FIRST_ANSWER_COLUMN + 1):
                cell = workbook[TOOL_SHEET_NAME].cell(row, column, answer)
                cell.data_type = "s" if isinstance(answer, str) else cell.data_type
        workbook.save(tmp_path / f"{count}.xlsx")
    command = [executable, f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}", "--headless"]
    command += ["--convert-to", "xlsx", "--outdir", "out", *(f"{count}.xlsx" for count in counts)]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    close_call_count = 0
    for count in counts:
        actual = pd.read_excel(
            tmp_path / "out" / f"{count}.xlsx",
            TOOL_SHEET_NAME,
            header=HEADER_ROW,
            engine="openpyxl",
        )
        expected = tool.place(respondents, count).tolist()
        assert set(expected) == {1, 2, 3}
        assert actual["Cluster"].dropna().tolist() == [*expected, "Check the answers"]
        runners_up = tool.find_close_calls(respondents, count)
        close_call_count += np.count_nonzero(runners_up)
        assert actual["Close call"].astype(object).fillna("").tolist()[:18] == [
            f"Could be {cluster}" if cluster else "" for cluster in runners_up
        ]
        assert actual["Cluster name"].dropna().tolist() == [
            survey_analysis.names[cluster - 1] for cluster in expected
        ]
    assert close_call_count


def test_workbook_sets_row_heights_and_text_format_of_answers(survey_analysis):
    workbook = openpyxl.load_workbook(io.BytesIO(formats.export_workbook(survey_analysis)))
    clusters, form = workbook["Clusters"], workbook[TOOL_SHEET_NAME]
    line_counts = {
        row[0].row: len(row[-1].value) // 70 + 1 for row in clusters.iter_rows(min_row=2)
    }
    assert max(line_counts.values()) > 1
    for row, line_count in line_counts.items():
        assert (clusters.row_dimensions[row].height or 15) >= 15 * line_count
    number_formats = {
        header.value: form.cell(HEADER_ROW + 2, header.column).number_format
        for header in form[HEADER_ROW + 1]
    }
    assert (number_formats["plan"], number_formats["spend"]) == ("@", "General")
