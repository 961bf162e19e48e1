import re

import numpy as np
import pandas as pd
import pytest

from clusterlab.tables import Role, as_table
from clusterlab.ui.state import reconciliation

DUPLICATE_ADVICE = (
    "“age” and “months” say nearly the same thing (correlation 1.00), so it counts twice."
)
AUTOMATIC_PREFIX = "The automatic choice tried several preparations, and picked one: "


@pytest.fixture
def app(open_app):
    rng = np.random.default_rng(0)
    age = rng.uniform(20, 70, 60)
    people = {
        "age": age,
        "height": rng.normal(1.7, 0.1, 60),
        "income": rng.normal(40_000, 5_000, 60),
        "months": 12 * age + rng.normal(size=60),
        "region": ["North", "South", "West"] * 20,
        "joined": pd.date_range("2024-01-01 09:00", periods=60),
    }
    return open_app("prepare", as_table(pd.DataFrame(people)))


def run_with_open_panels(app):
    for panel in ("weights_panel", "expert_panel", "filter_panel"):
        app.session_state[panel] = True
    app.run()
    assert not app.exception, app.exception
    return app


def unescape_markdown(text):
    return re.sub(r"\\(.)", r"\1", text).replace("\u2060", "")


def get_lines(app, prefix):
    """Return the rest of each displayed line that starts with `prefix`."""
    lines = (line for text in app.markdown for line in unescape_markdown(text.value).splitlines())
    return [line.removeprefix(prefix) for line in lines if line.startswith(prefix)]


def get_advice(app):
    return get_lines(app, ":orange[●] ")


def get_filter_notes(app):
    return get_lines(run_with_open_panels(app), "- The filter ")


def click_button(app, label):
    next(button for button in app.button if unescape_markdown(button.label) == label).click()
    run_with_open_panels(app)


def test_dominant_column_is_reported_and_fixed_by_button(app, get_app_workspace):
    app.selectbox("scaling").set_value("none").run()
    assert get_advice(app) == [
        "“income” makes up 100% of the distances, so the other columns hardly count.",
        DUPLICATE_ADVICE,
    ]
    click_button(app, "Give every column an equal say")
    assert get_advice(app) == [DUPLICATE_ADVICE]
    assert app.selectbox("scaling").value == get_app_workspace(app).config.scaling == "standard"


def test_excluding_near_duplicate_column_updates_its_role(app, get_app_workspace):
    assert get_advice(app) == [DUPLICATE_ADVICE]
    click_button(app, "Leave out “months”")
    assert get_advice(app) == []
    app.switch_page("pages/data.py").run()
    assert get_app_workspace(app).state.effective_table.column("months").role == Role.DESCRIBE


def test_weight_is_applied_and_dropped_with_its_column(app, get_app_workspace):
    run_with_open_panels(app).slider("weight").set_value(3.0).run()
    app.switch_page("pages/cluster.py").run()
    assert get_app_workspace(app).analysis.prepared.get_column_contributions()["after"][
        "age"
    ] == pytest.approx(0.5, abs=0.01)
    workspace = get_app_workspace(app)
    workspace.push_state(
        *reconciliation.reconcile_with_table(
            workspace.state, workspace.table.with_roles({"age": Role.IGNORE})
        )
    )
    assert workspace.config.weights == ()
    assert not app.switch_page("pages/cluster.py").run().error


def test_filter_matching_no_rows_can_be_removed(app):
    run_with_open_panels(app).selectbox("new_filter").set_value("region")
    run_with_open_panels(app).multiselect("levels_0").set_value(["North"])
    assert get_filter_notes(app) == ["on “region” kept 20 of 60 rows."]
    app.multiselect("levels_0").set_value([])
    (error,) = run_with_open_panels(app).error
    assert unescape_markdown(error.value) == "The filters keep no row. Widen or remove them."
    click_button(app, "Remove")
    assert not app.error


def test_filter_can_keep_missing_values(open_app):
    cells = pd.DataFrame({"x": [1.5, 2, 8, 9, 5, 4], "shop": ["a", "b", None, "a", "b", "a"]})
    app = open_app("prepare", as_table(cells))
    run_with_open_panels(app).selectbox("new_filter").set_value("shop")
    run_with_open_panels(app).multiselect("levels_0").set_value(["a"])
    assert get_filter_notes(app) == ["on “shop” kept 3 of 6 rows."]
    app.toggle("blanks_0").set_value(True)
    assert get_filter_notes(app) == ["on “shop” kept 4 of 6 rows."]


def test_date_filter_includes_entire_last_day(app):
    run_with_open_panels(app).selectbox("new_filter").set_value("joined")
    run_with_open_panels(app).date_input("day_high_0").set_value(pd.Timestamp("2024-01-10").date())
    assert get_filter_notes(app) == ["on “joined” kept 10 of 60 rows."]


def test_automatic_preprocessing_is_reported_and_can_be_disabled(open_app, get_app_workspace):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(120, 30))
    values[:60, :2] += 8
    app = open_app("cluster", as_table(pd.DataFrame(values).add_prefix("m")))
    app.switch_page("pages/prepare.py").run()
    assert get_lines(app, AUTOMATIC_PREFIX) == ["“Standard” scaling; only 2 columns."]
    click_button(app, "Use the plain one")
    assert not get_app_workspace(app).config.search
    assert get_lines(app, AUTOMATIC_PREFIX) == []


def test_first_visit_shows_the_preparation_that_the_automatic_choice_uses(open_app):
    rows = np.random.default_rng(0).normal(size=(200, 12))
    rows[:100, :2] += 9
    app = open_app("prepare", as_table(pd.DataFrame(rows).add_prefix("m")))
    texts = [unescape_markdown(element.value) for element in app.markdown]
    (notice,) = (text for text in texts if text.startswith(AUTOMATIC_PREFIX))
    assert notice.endswith("only 2 columns.")
