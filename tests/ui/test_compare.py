"""The Compare page: all methods, a pinned result, and known groups."""

import numpy as np
import pandas as pd
import pytest

from clusterlab.analysis import Settings
from clusterlab.methods import METHODS
from clusterlab.tables import Role, as_table


@pytest.fixture
def open_compare_page(open_app, get_app_workspace, update_state):
    def open_page(view, settings=None):
        group = np.repeat([0, 1, 2], [40, 30, 20])
        points = np.random.default_rng(0).normal(np.array([0, 30, 42])[group, None], 1, (90, 2))
        frame = pd.DataFrame(points, columns=["x", "y"]).assign(kind=np.array([*"abc"])[group])
        frame.loc[0, "kind"] = "c"
        app = open_app("data", as_table(frame).with_roles({"kind": Role.DESCRIBE}))
        workspace = get_app_workspace(app)
        update_state(
            workspace, settings=settings or Settings("kmeans", 3), views={"comparing": view}
        )
        app.switch_page("pages/compare.py").run()
        assert not app.exception and not app.error
        return app, workspace

    return open_page


def get_markdown_text(app):
    return " ".join(block.value for block in app.markdown).replace("\\", "")


def test_every_method_is_shown_and_selectable(open_compare_page):
    app, workspace = open_compare_page("All methods")
    assert len(app.get("plotly_chart")) == len(METHODS)
    assert "The groups hardly depend on the method." in get_markdown_text(app)
    app.button("use_mixture").click().run()
    assert (workspace.analysis.method, workspace.analysis.k) == ("mixture", 3)


def test_pinned_result_lists_moved_rows_and_can_be_restored(open_compare_page):
    app, workspace = open_compare_page("Before and after")
    app.button("pin").click().run()
    assert "No row moved." in get_markdown_text(app)
    app.slider("k").set_value(2).run()
    assert "20 rows moved (22%)." in get_markdown_text(app)
    assert set(app.dataframe[0].value["kind"]) == {"c"}
    app.button("back_to_pinned").click().run()
    assert workspace.analysis.k == app.slider("k").value == 3


def test_known_groups_are_cross_tabulated_with_clusters(open_compare_page):
    app, _ = open_compare_page("Known groups")
    counts, mismatched_rows = (frame.value for frame in app.dataframe)
    assert counts[["a", "b", "c"]].values.tolist() == [[39, 0, 1], [0, 30, 0], [0, 0, 20]]
    assert mismatched_rows["Row"].tolist() == ["Row 1"]
    assert "**The match is nearly perfect" in get_markdown_text(app)
    assert "chance alone gives 44%" in get_markdown_text(app).replace("\\", "")


@pytest.mark.parametrize("view", ["All methods", "Known groups"])
@pytest.mark.parametrize(
    "settings", [Settings("kmeans", 1), Settings("dbscan", options=(("eps", 1e-9),))]
)
def test_one_cluster_or_none_can_be_compared(open_compare_page, view, settings):
    app, _ = open_compare_page(view, settings)
    assert app.get("plotly_chart")


def test_slow_methods_on_wide_table_run_only_on_request(
    open_app, get_app_workspace, update_state, monkeypatch
):
    rows = np.random.default_rng(0).normal(np.repeat([0, 2], 10)[:, None], 1, (20, 2001))
    monkeypatch.setattr("clusterlab.analysis.trials._SLOW_CELL_THRESHOLD", rows.size - 1)
    app = open_app("data", as_table(rows))
    update_state(get_app_workspace(app), settings=Settings("kmeans", 2))
    app.switch_page("pages/compare.py").run()
    assert len(app.get("plotly_chart")) == len(METHODS) - 2
    app.button("try_mixture").click().run()
    app.button("use_mixture").click().run()
    assert get_app_workspace(app).analysis.method == "mixture"
