"""A percent sign or a percent cell format fixes the scale of new rows, whatever their values."""

import io
import zipfile

import numpy as np
import pandas as pd
import pytest
import xlsxwriter

import clusterlab as cl
from clusterlab.tables import summarise
from clusterlab.tables.formats.percent_formats import find_percent_columns


def make_rates(centers):
    rng = np.random.default_rng(0)
    rates = np.array(centers)[np.arange(90) % 3] * rng.normal(1, 0.03, (90, 2))
    return pd.DataFrame(rates.round(3), columns=["won", "kept"])


def to_text(rates):
    return (rates.astype(str) + "%").to_csv(index=False).encode()


def to_workbook(rates, number_format="0.0%"):
    with xlsxwriter.Workbook(file := io.BytesIO()) as workbook:
        sheet, cell_format = workbook.add_worksheet(), workbook.add_format()
        cell_format.set_num_format(number_format)
        sheet.write_row(1, 1, rates.columns)
        for index, row in enumerate(rates.to_numpy() / 100, 2):
            sheet.write_row(index, 1, row, cell_format)
    return file.getvalue()


SMALL_CENTERS = [[0.4, 0.9], [0.65, 0.4], [0.9, 0.9]]
WIDE_CENTERS = [[0.5, 0.6], [0.6, 60], [70, 60]]


@pytest.mark.parametrize("centers", [SMALL_CENTERS, WIDE_CENTERS])
@pytest.mark.parametrize(
    ("write_known", "write_new", "factor"),
    [(to_text, to_workbook, 1), (to_workbook, to_text, 0.01)],
)
def test_new_rows_take_the_known_scale(centers, write_known, write_new, factor):
    rates = make_rates(centers)
    table = cl.read_table(write_known(rates)).with_kinds({"won": "number"})
    cl.analyze(table, "kmeans", 3).save(saved := io.BytesIO())
    analysis, new_table = cl.load(saved.getvalue()), cl.read_table(write_new(rates))
    expected, update = analysis.clusters.tolist(), analysis.track(new_table)
    assert update.rows["cluster"].tolist() == expected and not update.warning
    assert analysis.typing_tool.place(new_table, 2).tolist() == expected
    # Each of these resembles the known rows more on the wrong scale.
    unusual = pd.DataFrame({"won": [0.005, 50], "kept": [0.006, 60]})
    for index in range(2):
        parsed = analysis.predict_rows(write_new(unusual.iloc[[index]])).table.frame
        assert parsed.iloc[0].tolist() == pytest.approx(unusual.iloc[index] * factor)


def test_plain_numbers_beside_a_cell_format_follow_the_known_range():
    rates = make_rates(SMALL_CENTERS)
    formatted = cl.analyze(cl.read_table(to_workbook(rates)), "kmeans", 3)
    for rows in rates, rates / 100:
        assert formatted.assign(rows)["cluster"].tolist() == formatted.clusters.tolist()
        plain = cl.analyze(rows, "kmeans", 3)
        assert plain.assign(to_workbook(rates))["cluster"].tolist() == plain.clusters.tolist()


def test_percent_text_among_fractions_is_divided_once():
    analysis = cl.analyze(cl.read_table(to_workbook(make_rates(WIDE_CENTERS))), "kmeans", 3)
    parsed = analysis.predict_rows(b"won,kept\n0.7,0.6\n0.68,0.6\n71%,0.6\n").table.frame
    assert parsed["won"].tolist() == pytest.approx([0.7, 0.68, 0.71])


@pytest.mark.parametrize(
    ("number_format", "expected"),
    [(9, {1, 2}), ("0.0%;[Red]-0.0%", {1, 2}), ('0.0"%"', set()), (r"0\%", set())],
)
def test_only_a_format_that_scales_is_a_percent_format(number_format, expected):
    workbook = to_workbook(make_rates(SMALL_CENTERS), number_format)
    assert find_percent_columns(workbook, "Sheet1") == expected


def test_percent_columns_of_ods():
    namespaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("table", "office")
    )
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr(
            "content.xml",
            f'<table:table {namespaces} table:name="Rates"><table:table-row>'
            '<table:table-cell office:value-type="float" table:number-columns-repeated="2"/>'
            '<table:table-cell office:value-type="percentage"/></table:table-row></table:table>',
        )
    assert find_percent_columns(file.getvalue(), "Rates") == {2}


@pytest.mark.parametrize(
    ("write_known", "write_new"), [(to_text, to_workbook), (to_workbook, to_text)]
)
def test_new_log_is_converted_before_it_is_summarized(write_known, write_new):
    log = make_rates(SMALL_CENTERS).assign(shop=100 * (np.arange(90) % 30))
    table = cl.read_table(write_known(log)).with_kinds({"won": "number"})
    summary = summarise(table, "shop", means=["won", "kept"])
    cl.analyze(summary, "kmeans", 3).save(saved := io.BytesIO())
    parsed = cl.load(saved.getvalue()).predict_rows(write_new(log)).table.frame
    assert sorted(parsed["mean won"]) == pytest.approx(sorted(summary.frame["mean won"]))
