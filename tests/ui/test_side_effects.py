"""A control changes what it names, and nothing else."""

import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import clusterlab as cl
from clusterlab.preparation import Filter, PreprocessingConfig
from clusterlab.tables import Transpose, as_table
from clusterlab.ui.data.column_list import apply_column_change
from clusterlab.ui.state import State, Upload, reconciliation


@pytest.fixture
def log():
    rng = np.random.default_rng(0)
    columns = {
        "customer": [f"C{number % 20:03}" for number in range(60)],
        "spend": [-999, *rng.uniform(5, 50, 59).round(2)],
        "visits": [77, *rng.integers(1, 20, 59)],
    }
    return cl.read_table(pd.DataFrame(columns).to_csv(index=False).encode())


def get_button(app, label):
    return next(button for button in app.button if button.label == label)


def test_code_for_several_columns_is_added_and_removed_beside_their_own(log):
    change = {"columns": ["spend", "visits"], "shown": [], "missing": ["77"]}
    table = apply_column_change(log, [], change)
    assert [column.missing for column in table.columns] == [(), ("-999", "77"), ("77",)]
    assert table.frame.isna().sum().tolist() == [0, 1, 1]
    table = apply_column_change(table, [], change | {"shown": ["77"], "missing": []})
    assert [column.missing for column in table.columns] == [(), ("-999",), ()]
    assert "In “spend”, -999 was taken to mean a gap (1 cell)." in table.notes


def test_range_filter_keeps_its_rows_through_changes_of_kind(log):
    state = State(log, PreprocessingConfig(filters=(Filter("visits", low=3, high=5),)))
    expected_mask = log.frame["visits"].between(3, 5).tolist()
    for kind in ("ordered", "category", "number", "id", "number"):
        table = state.table.with_kinds({"visits": kind})
        state, dropped = reconciliation.reconcile_with_table(state, table)
        assert not dropped
        assert state.config.filters[0].compute_mask(table).tolist() == expected_mask


def test_only_typed_limit_follows_to_another_sheet(open_app, get_app_workspace):
    rng, workbook = np.random.default_rng(0), io.BytesIO()
    with pd.ExcelWriter(workbook) as writer:
        for sheet, high in ("young", 40), ("all", 80):
            people = {"age": np.linspace(20, high, 30), "spend": rng.uniform(5, 50, 30)}
            pd.DataFrame(people).to_excel(writer, sheet_name=sheet, index=False)
    upload = Upload(workbook.getvalue(), "people.xlsx")
    young, everyone = (cl.read_table(upload.data, sheet=sheet) for sheet in ("young", "all"))
    app = open_app("prepare", young)
    app.session_state["filter_panel"] = True
    app.run().selectbox("new_filter").set_value("age")
    app.session_state["filter_panel"] = True
    workspace = get_app_workspace(app.run())
    assert workspace.config.filters == ()
    app.number_input("low_0").set_value(25).run()
    state, _ = reconciliation.reconcile_reread(workspace.state, everyone, upload)
    assert state.config.filters == (Filter("age", low=25),)


def test_second_click_does_not_reshape_again(open_app, get_app_workspace, log):
    def run_with_open_panel():
        app.session_state["shape_panel"] = True
        assert not app.run().exception

    app = open_app("data", log)
    run_with_open_panel()
    get_button(app, "Change the shape").click()
    run_with_open_panel()
    workspace = get_app_workspace(app)
    summary = workspace.table
    assert len(summary) == 20 and get_button(app, "Change the shape").disabled
    app.selectbox("shape").set_value("summarise")
    run_with_open_panel()
    get_button(app, "Change the shape").click()
    run_with_open_panel()
    assert "already has one row for each “customer”" in app.error[0].value
    assert workspace.table is summary
    app.selectbox("shape").set_value("transpose")
    run_with_open_panel()
    get_button(app, "Change the shape").click()
    run_with_open_panel()
    assert isinstance(workspace.table.steps[-1], Transpose)


def test_undo_and_redo_are_always_present(open_app):
    def get_enabled():
        return [not app.button(key).disabled for key in ("undo", "redo")]

    app = open_app("prepare", as_table(pd.DataFrame({"x": [1.5, 2, 8, 9], "y": [4.5, 1, 7, 2]})))
    assert get_enabled() == [False, False]
    app.selectbox("scaling").set_value("robust").run()
    assert get_enabled() == [True, False] and app.button("undo").label == "Undo the scaling"
    app.button("undo").click().run()
    assert get_enabled() == [False, True]


def test_cluster_page_shows_merge_in_force_and_removes_it(open_app, get_app_workspace, log):
    app = open_app("cluster", log)
    app.selectbox("method").set_value("kmeans").run().slider("k").set_value(4).run()
    workspace = get_app_workspace(app)
    named = workspace.analysis.renamed({1: "Big", 2: "Next"})
    workspace.push_state(workspace.state.with_analysis(named.merged(1, 2)))
    assert (app.run().slider("k").label, app.slider("k").value) == ("Clusters before your edit", 4)
    assert "“Big” and “Next” were merged by hand\\." in [caption.value for caption in app.caption]
    get_button(app, "Remove the last edit").click().run()
    assert (app.slider("k").label, workspace.analysis.k) == ("Number of clusters", 4)


def test_lessons_use_only_filtered_rows(open_app, get_app_workspace, update_state, log):
    app = open_app("learn_kmeans", log)
    filters = (Filter("customer", ("C001", "C002", "C003")),)
    update_state(get_app_workspace(app), config=PreprocessingConfig(filters=filters))
    for query in {"data": "table"}, {"data": "table", "part": "hand"}:
        app.query_params = query
        (note,) = (caption.value for caption in app.run().caption if "From “" in caption.value)
        assert " 9 rows" in note


def test_button_keeps_change_that_arrived_after_it_was_rendered(open_app, get_app_workspace, log):
    app = open_app("data", log)
    workspace = get_app_workspace(app)
    table = log.with_kinds(missing={"spend": [-999, 5], "visits": [77]})
    workspace.replace_state(workspace.state, State(table))
    next(button for button in app.button if button.label.endswith("as a value")).click().run()
    assert [column.missing for column in workspace.table.columns] == [(), ("5",), ("77",)]

    app.switch_page("pages/prepare.py").run().selectbox("scaling").set_value("none").run()
    filters = (Filter("visits", low=3),)
    workspace.replace_state(
        workspace.state, State(table, replace(workspace.config, filters=filters))
    )
    get_button(app, "Give every column an equal say").click().run()
    assert (workspace.config.scaling, workspace.config.filters) == ("standard", filters)
