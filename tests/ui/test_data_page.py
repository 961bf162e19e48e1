from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import clusterlab as cl
from clusterlab.tables import Layout, Role
from clusterlab.ui import state

SHOP_CSV = b"name,age,spend\nAnn,21,10.5\nBo,23,12.25\nCy,60,90.5\nDi,64,95.75\nEd,62,99.5\n"


def upload_file(app, name, data, media_type="text/csv"):
    app.file_uploader[0].set_value((name, data, media_type)).run()
    assert not app.exception


def set_read_option(app, keyword, value):
    app.session_state["reading_panel"] = True
    app.run().selectbox(keyword).set_value(value).run()


def click_button(app, label):
    next(button for button in app.button if label in button.label).click().run()
    assert not app.exception


def test_an_upload_replaces_the_example_and_is_clustered_automatically(open_app, get_app_workspace):
    app = open_app("data")
    assert get_app_workspace(app).example is not None
    upload_file(app, "shop.csv", SHOP_CSV)
    workspace = get_app_workspace(app)
    assert (workspace.example, workspace.table.name, workspace.settings.method) == (
        None,
        "shop.csv",
        "auto",
    )
    assert [column.role for column in workspace.table.columns] == [
        Role.NAME,
        Role.CLUSTER,
        Role.CLUSTER,
    ]


@pytest.mark.parametrize(
    ("name", "data", "media_type", "expected_message"),
    [
        ("empty.csv", b" ", "text/csv", "empty"),
        ("paper.pdf", b"%PDF-1.7 ...", "application/pdf", "PDF"),
        ("cat.png", b"\x89PNG....", "image/png", "picture"),
        ("work.clusterlab", b"not an analysis", "application/octet-stream", "not opened"),
    ],
)
def test_invalid_file_is_rejected_and_table_is_kept(
    open_app, get_app_workspace, name, data, media_type, expected_message
):
    app = open_app("data")
    upload_file(app, "shop.csv", SHOP_CSV)
    table = get_app_workspace(app).table
    upload_file(app, name, data, media_type)
    assert expected_message in [*app.error, *app.warning][0].value
    assert get_app_workspace(app).table is table


def test_pasted_cells_are_read(open_app, get_app_workspace):
    app = open_app("data")
    app.text_area("pasted").set_value(SHOP_CSV.decode().replace(",", "\t"))
    click_button(app, "Use these cells")
    assert get_app_workspace(app).table.frame["age"].tolist() == [21, 23, 60, 64, 62]


def test_ambiguous_file_prompts_for_option(open_app, get_app_workspace):
    app = open_app("data")
    upload_file(app, "sums.txt", b"a\tb\n1,234\t2,345\n3,456\t4,567\n5,678\t6,789\n")
    assert get_app_workspace(app).example is not None
    assert "not opened" in app.warning[0].value
    set_read_option(app, "decimal", ",")
    assert get_app_workspace(app).table.frame["a"].tolist() == [1.234, 3.456, 5.678]


def test_read_option_rereads_file_and_invalid_option_keeps_table(open_app, get_app_workspace):
    app = open_app("data")
    upload_file(app, "shop.csv", SHOP_CSV)
    set_read_option(app, "header_row", 2)
    table = get_app_workspace(app).table
    assert len(table) == 4
    set_read_option(app, "header_row", 40)
    assert app.error and get_app_workspace(app).table is table
    set_read_option(app, "header_row", "guess")
    assert not app.error and len(get_app_workspace(app).table) == 5


def test_rejected_sheet_keeps_sheet_selector_and_resets_header_row(open_app, get_app_workspace):
    workbook_path = Path(__file__).parents[1] / "data" / "misread" / "larger_lookup_sheet.xlsx"
    app = open_app("data")
    app.file_uploader[0].set_value(
        (workbook_path.name, workbook_path.read_bytes(), "application/zip")
    ).run()
    set_read_option(app, "header_row", 3)
    set_read_option(app, "sheet", "Addresses")
    assert "No column can be used" in app.error[0].value
    assert app.selectbox("header_row").value == "guess"
    set_read_option(app, "sheet", "Data")
    assert not app.error and len(get_app_workspace(app).table) == 20


def test_log_is_aggregated_by_customer_and_reverted(open_app, get_app_workspace):
    rng = np.random.default_rng(0)
    log = {
        "customer": [f"C{n}" for n in rng.permutation(80) % 8],
        "date": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(300, size=80), "D"),
        "amount": rng.gamma(2, 20, 80).round(2),
    }
    app = open_app("data")
    upload_file(app, "sales.csv", pd.DataFrame(log).to_csv(index=False).encode())
    assert get_app_workspace(app).table.frame["net revenue"].sum() == pytest.approx(
        log["amount"].sum()
    )
    assert len(get_app_workspace(app).table) == 8
    click_button(app, "Back to the table")
    assert len(get_app_workspace(app).table) == 80


def test_a_table_can_be_declared_as_distances_only_if_it_is_square(open_app, get_app_workspace):
    app = open_app("data")
    upload_file(app, "shop.csv", SHOP_CSV)
    app.session_state["shape_panel"] = True
    app.run().selectbox("layout").set_value(Layout.DISTANCES).run()
    assert app.error and get_app_workspace(app).table.layout == Layout.RECORDS


def test_saved_analysis_loads_without_refitting(open_app, get_app_workspace, tmp_path, monkeypatch):
    analysis = cl.analyze(cl.read_table(SHOP_CSV), "kmeans", 2).renamed({1: "Seniors"})
    analysis.save(tmp_path / "work.clusterlab")
    app = open_app("data")
    monkeypatch.setattr(
        state.results, "run_analysis", lambda *_: pytest.fail("It was fitted again.")
    )
    upload_file(app, "work.clusterlab", (tmp_path / "work.clusterlab").read_bytes())
    app.switch_page("pages/cluster.py").run()
    assert not app.exception
    assert get_app_workspace(app).analysis.names[0] == "Seniors"
    assert (app.selectbox("method").value, app.slider("k").value) == ("kmeans", 2)


@pytest.mark.parametrize(("mean", "is_suggested"), [(1, True), (70, False)])
def test_column_named_weight_is_suggested_but_not_applied(
    open_app, get_app_workspace, mean, is_suggested
):
    values = np.random.default_rng(0).normal([40, 9, mean], [8, 2, 0.1], (30, 3)).round(2)
    table = cl.read_table(
        pd.DataFrame(values, columns=["age", "spend", "weight"]).to_csv().encode()
    )
    app = open_app("data", table)
    assert not table.names(Role.WEIGHT)
    assert any("survey weights" in button.label for button in app.button) == is_suggested
    if is_suggested:
        click_button(app, "survey weights")
        assert get_app_workspace(app).table.names(Role.WEIGHT) == ("weight",)
