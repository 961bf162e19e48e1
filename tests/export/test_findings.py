"""The slides and the report lead with the finding, in the user's words. All data is simulated."""

import html
import io
import re
from dataclasses import replace

import numpy as np
import openpyxl
import pandas as pd
import pytest
from pptx import Presentation
from pptx.enum.chart import XL_CHART_TYPE
from pptx.oxml.ns import qn

import clusterlab as cl
from clusterlab.analysis.edit_transfer import transfer_edits
from clusterlab.cli import main
from clusterlab.export import formats
from clusterlab.export.narrator import Narrator
from clusterlab.export.script import generate_script
from clusterlab.export.spreadsheets import infer_number_format
from clusterlab.tables import over_time, suggest_reshape_steps

SIZES = [120, 50, 30]
GROUPS = np.repeat([0, 1, 2], SIZES)
ANSWERS = ["Never", "Rarely", "Sometimes", "Often", "Always"]
COUNTRIES = ["France", "Spain", "Italy", "Poland", "Norway", "Malta"]
COUNTRIES += ["Kenya", "Ghana", "Chad", "Mali"]


def make_customers_csv(churn_counts=(6, 25, 24), **columns):
    rng = np.random.default_rng(0)
    is_churned = np.hstack([np.arange(n) < c for n, c in zip(SIZES, churn_counts, strict=True)])
    frame = pd.DataFrame(
        {
            "CustomerID": [f"C-{number:04}" for number in range(len(GROUPS))],
            "spend": rng.normal(50 + 20 * GROUPS).round(2),
            "balance": rng.normal(5 - 8 * GROUPS).round(2),
            "Churn": np.where(is_churned, "Yes", "No"),
        }
    )
    return frame.assign(**columns).to_csv(index=False).encode()


def analyze_customers(**options):
    table = cl.read_table(make_customers_csv(**options), name="export.csv")
    analysis = cl.analyze(table, "kmeans", 3, columns=["spend", "balance"])
    return analysis.renamed({1: "Settled", 2: "Restless", 3: "Leaving"})


@pytest.fixture(scope="module")
def customers():
    return analyze_customers(visits=np.array(ANSWERS)[np.arange(200) % 3 + GROUPS])


def read_slides(analysis, include_row_names=False):
    return list(Presentation(io.BytesIO(formats.export_slides(analysis, include_row_names))).slides)


def get_text(slide):
    return "\n".join(shape.text_frame.text for shape in slide.shapes if shape.has_text_frame)


def get_charts(slide):
    return [shape for shape in slide.shapes if shape.has_chart]


def read_report(analysis, include_row_names=False):
    page = formats.export_report(analysis, include_row_names).decode()
    return html.unescape(page.partition("<body>")[2].partition("<script>")[0])


def test_slides_and_report_open_on_concentration_of_outcome(customers):
    slides, page = read_slides(customers), read_report(customers)
    headline = "Two segments are 40% of the customers but 89% of the churn"  # 80/200 and 49/55.
    detail = "Churn is 80% in “Leaving” and 50% in “Restless”, against 28% overall."
    assert slides[0].shapes.title.text == headline and page.startswith(f"\n<h1>{headline}</h1>")
    appendix_index = [slide.shapes.title.text[:8] for slide in slides].index("Appendix")
    slide_body = "\n".join(map(get_text, slides[:appendix_index]))
    for text in get_text(slides[0]), page.partition("Appendix")[0]:
        assert detail in text and "You can rely on these segments" in text
    for text in slide_body, page.partition("Appendix")[0]:
        assert not re.search(r"\brows\b|resampling|Jaccard|interval", text)
    assert "Jaccard" in page and any("Jaccard" in get_text(slide) for slide in slides)


def test_chance_difference_in_outcome_is_not_a_finding():
    finding = Narrator(analyze_customers(churn_counts=(30, 16, 9))).finding
    assert finding.headline == "The 200 customers fall into three segments"
    assert "no segment is shown to differ by more than chance" in finding.detail


def test_concentration_counts_weights_and_skips_missing_outcomes():
    churn = np.where(np.arange(200) % 10 == 0, "", np.where(GROUPS == 2, "Yes", "No"))
    churn[1:5], weights = "Yes", 1 + GROUPS + np.arange(200) % 2 / 2
    finding = Narrator(analyze_customers(Churn=churn, **{"sampling weight": weights})).finding
    size_share = weights[GROUPS == 2].sum() / weights.sum()
    churn_share = weights[(GROUPS == 2) & (churn == "Yes")].sum() / weights[churn == "Yes"].sum()
    assert finding.headline == (
        f"One segment is {size_share:.0%} of the customers but {churn_share:.0%} of the churn"
    )


def test_without_outcome_finding_names_extremes_of_best_column():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"noise": rng.normal(size=200), "Height": 10.0 + 5 * GROUPS})
    frame["Height"] += rng.uniform(-0.01, 0.01, 200)
    analysis = cl.analyze(frame, "kmeans", 3, scaling="none").renamed({1: "Short", 3: "Tall"})
    finding = Narrator(analysis).finding
    assert finding.headline == "The 200 rows fall into three groups, which differ most in height"
    assert "20 in “Tall” and 10 in “Short”" in finding.detail


@pytest.mark.parametrize(
    ("level", "is_reproducible", "expected"),
    [
        ("clear", True, "You can rely on"),
        ("weak", True, "some overlap"),
        ("weak", False, "as a guide"),
        ("none", True, "recur on a retest, though the customers have no natural gaps"),
        ("none", False, "as a rough guide"),
        ("unsure", True, "too few customers"),
    ],
)
def test_trust_line_follows_verdict(level, is_reproducible, expected, customers):
    analysis = cl.analyze(customers.table, "kmeans", 3)
    fields = {"level": level, "is_reproducible": is_reproducible, "apart": (False,) * 3}
    analysis.cache.get_or_compute("verdict", lambda: replace(customers.verdict, **fields))
    assert expected in Narrator(analysis).describe_trust()


@pytest.mark.parametrize(
    ("header", "file_name", "expected"),
    [
        ("customerID", "data.csv", "customers"),
        ("Company name", "data.csv", "companies"),
        ("beetle_id", "data.csv", "beetles"),
        ("First name", "data.csv", "rows"),
        ("id", "2024 patients.csv", "patients"),
        ("id", "customer_orders.csv", "rows"),
        ("id", "brand_survey.csv", "respondents"),
    ],
)
def test_row_noun_is_inferred_from_header_or_file_name(header, file_name, expected):
    content = f"{header},x\nAnn,1.5\nBo,2.5\nCy,9.5\nDi,8.25\n".encode()
    table = cl.read_table(content, name=file_name).with_roles({header: "name"})
    assert cl.analyze(table, "kmeans", 2).row_noun == expected


def test_custom_row_noun_is_used_saved_scripted_and_transferred(customers):
    analysis = customers.with_row_noun("  <i>wine  merchants ")
    assert "of the <i>wine merchants" in get_text(read_slides(analysis)[0])
    assert b"<i>wine" not in formats.export_report(analysis)
    assert cl.load(formats.export_saved_analysis(analysis)).row_noun == "<i>wine merchants"
    assert "with_row_noun('<i>wine merchants')" in generate_script(analysis)
    refitted = transfer_edits(cl.analyze(customers.table, "kmeans", 2), [analysis])
    assert refitted.row_noun == "<i>wine merchants"
    assert analysis.with_row_noun("").row_noun == "customers"
    with pytest.raises(cl.ClusterlabError, match="at most 40 characters"):
        analysis.with_row_noun("x" * 41)


def test_command_prints_finding_with_given_noun(tmp_path, capsys):
    (tmp_path / "a.csv").write_bytes(make_customers_csv())
    options = ["--method", "kmeans", "--k", "3", "--row-noun", "members"]
    assert main(["run", str(tmp_path / "a.csv"), *options]) == 0
    assert "40% of the members but 89% of the churn" in capsys.readouterr().out


def test_shares_on_one_slide_have_one_scale(customers):
    charts = get_charts(read_slides(customers)[1])
    assert len(charts) == 3
    assert len({(shape.width, shape.chart.value_axis.maximum_scale) for shape in charts}) == 1


def test_negative_bars_are_not_inverted_and_cells_keep_formats(customers):
    slide = next(
        slide for slide in read_slides(customers) if "3. Leaving" in slide.shapes.title.text
    )
    chart = next(shape.chart for shape in get_charts(slide) if shape.name.startswith("balance"))
    (series,) = chart.plots[0].series
    points = series._element.findall(qn("c:dPt"))
    assert series.values[0] < 0
    assert [(point[1].tag, point[1].get("val")) for point in points] == [
        (qn("c:invertIfNegative"), "0")
    ] * 2
    sheet = openpyxl.load_workbook(io.BytesIO(chart.part.chart_workbook.xlsx_part.blob)).active
    assert sheet["B2"].value == pytest.approx(series.values[0])
    assert sheet["B2"].number_format.startswith("#,##0")


@pytest.mark.parametrize(
    ("text", "expected"),
    [("54%", "0%"), ("-1,397.50", "#,##0.00"), ("2021", "0"), ("<1%", None), ("2019-07-14", None)],
)
def test_number_format_is_inferred_from_displayed_text(text, expected):
    assert infer_number_format(text) == expected


def test_ordered_answers_stay_whole_and_in_order(customers):
    lines = customers.description.crosstab.select_strongest_rows(4)
    assert [line.trait.level for line in lines if line.trait.column == "visits"] == ANSWERS


def test_index_is_shown_as_multiple(customers):
    assert customers.description.crosstab.lines[0].format_index(2) == "2.9×"  # 80% of 27.5%.


def test_report_plots_use_custom_names(customers):
    assert "Restless" in read_report(customers).partition("How well each customer fits")[2][:20000]


def test_places_get_native_map_with_equal_scale():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"latitude": rng.normal(60 + GROUPS / 10, 0.01), "longitude": rng.normal(10, 0.01, 200)}
    )
    slides = read_slides(cl.analyze(frame, "kmeans", 3))
    for slide in slides[:4]:
        (shape,) = get_charts(slide)
        x_span, y_span = (
            axis.maximum_scale - axis.minimum_scale
            for axis in (shape.chart.category_axis, shape.chart.value_axis)
        )
        assert x_span / y_span == pytest.approx(2 * shape.width / shape.height, rel=0.01)
    sizes = [len(series.values) for series in get_charts(slides[0])[0].chart.plots[0].series]
    assert sizes == SIZES


def test_country_series_get_filled_map_lines_and_members_by_default():
    rows = [
        (country, year, (70 if index < 6 else 40) + index / 10 + (year - 2000) / 2)
        for index, country in enumerate(COUNTRIES)
        for year in range(2000, 2008)
    ]
    content = pd.DataFrame(rows, columns=["country", "year", "life"]).to_csv(index=False).encode()
    analysis = cl.analyze(
        over_time(cl.read_table(content), "country", "year", ["life"]), "kmeans", 2
    )
    opening, lines, _, second, *_ = read_slides(analysis)
    (group,) = (shape for shape in opening.shapes if shape.name.endswith("on the map"))
    colors = {shape.name: str(shape.fill.fore_color.rgb) for shape in group.shapes}
    assert colors["France"] == colors["Malta"] != colors["Kenya"] == colors["Mali"]
    chart = get_charts(lines)[0].chart
    assert chart.chart_type == XL_CHART_TYPE.LINE
    assert chart.plots[0].series[2].values == pytest.approx(40.75 + np.arange(8) / 2)
    for text in get_text(second), read_report(analysis):
        assert "Chad, Ghana, Kenya, Mali." in text


def test_rare_event_in_small_cluster_is_significant():
    finding = Narrator(analyze_customers(churn_counts=(0, 0, 12))).finding
    assert finding.headline == "One segment is 15% of the customers but 100% of the churn"


def test_themes_lead_with_lowest_rating_and_quote_only_on_request():
    topics = ["The delivery came late again", "The staff were friendly to us"]
    rng, groups = np.random.default_rng(0), np.arange(80) % 2
    texts = [
        f"{topics[group]}, said person {index} zx{index}." for index, group in enumerate(groups)
    ]
    frame = pd.DataFrame(
        {"Review text": texts, "rating": 1 + 3 * groups + rng.integers(2, size=80)}
    )
    table = cl.read_table(frame.to_csv(index=False).encode()).with_roles({"rating": "describe"})
    analysis = cl.analyze(table, "kmeans", 2, columns=["Review text"])
    analysis = analysis.renamed({analysis.clusters.iloc[0]: "Late"})
    assert "“Late” scores lowest among the two themes" in read_report(analysis)
    for include_row_names in False, True:
        slides = "\n".join(map(get_text, read_slides(analysis, include_row_names)))
        for content in slides, read_report(analysis, include_row_names):
            assert any(text in content for text in texts) == include_row_names


def test_sales_log_leads_with_share_of_revenue():
    rows = [
        (f"INV{customer}-{order}", f"C{customer:03}", f"2024-03-{order + 1:02}", "Mug", 2, price)
        for customer in range(40)
        for order, price in enumerate([20.5] * 9 if customer < 10 else [2.25, 3.5])
    ]
    headers = ["InvoiceNo", "CustomerID", "InvoiceDate", "Product", "Quantity", "UnitPrice"]
    log = cl.read_table(pd.DataFrame(rows, columns=headers).to_csv(index=False).encode())
    analysis = cl.analyze(suggest_reshape_steps(log)[0].apply(log), "kmeans", 2)
    # 10 × 369 of 10 × 369 + 30 × 11.5.
    expected = "One segment is 25% of the customers but 91% of the net revenue"
    assert read_slides(analysis)[0].shapes.title.text == expected


def test_slides_can_be_built_after_verdict_summary_was_shown():
    analysis = analyze_customers()
    assert analysis.verdict_summary.level == "clear"
    assert "You can rely on" in get_text(read_slides(analysis)[0])
