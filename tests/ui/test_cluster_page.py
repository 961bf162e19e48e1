import json

import numpy as np
import pandas as pd
import pytest

from clusterlab.analysis import Settings
from clusterlab.examples import EXAMPLES
from clusterlab.methods import METHODS
from clusterlab.tables import Role, as_table
from clusterlab.ui import state
from clusterlab.ui.data.sources import PendingUpload
from clusterlab.ui.views import VIEWS

MARKUP_NAMES = ["![x](http://example.org/a.png)", "<b>%{x}</b>", "$a$ **b** :red[c]"]


def make_blob_table(columns=("a", "b", "c"), row_count=90):
    rng = np.random.default_rng(0)
    groups = np.arange(row_count) % 3
    values = rng.normal(size=(row_count, 3)) + 9 * np.eye(3)[groups]
    frame = pd.DataFrame(values, columns=list(columns))
    return as_table(frame.assign(kind=np.array(MARKUP_NAMES)[groups]))


def run_without_errors(app):
    app.run()
    assert not app.exception, app.exception
    assert not app.error, app.error[0].value
    return app


def open_more_settings(app):
    """Open "More settings", which AppTest resets after each run."""
    app.session_state["more_settings"] = True
    return app


def get_figures(app):
    """Return the figures that are drawn by script, then those that Streamlit draws."""
    payloads = [json.loads(component.proto.json) for component in app.get("bidi_component")]
    specs = [payload["json"] for payload in payloads if "json" in payload]
    return list(map(json.loads, specs + [chart.proto.spec for chart in app.get("plotly_chart")]))


def test_app_opens_with_clustered_example(open_app, get_app_workspace):
    app = open_app()
    assert get_app_workspace(app).example is not None and get_app_workspace(app).analysis.k > 1
    assert len(get_figures(app)) >= 2


def test_automatic_settings_can_be_adopted(open_app, get_app_workspace):
    app = open_app("cluster", make_blob_table())
    automatic_analysis = get_app_workspace(app).analysis
    assert (app.selectbox("method").value, automatic_analysis.k) == ("auto", 3)
    next(button for button in app.button if "Adjust this" in button.label).click()
    assert run_without_errors(app).selectbox("method").value == automatic_analysis.method
    assert get_app_workspace(app).analysis.clusters.equals(automatic_analysis.clusters)


def test_family_button_switches_clustered_columns(open_app, get_app_workspace):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.choice(["Yes", "No"], (60, 5)), columns=list("abcde"))
    demographics = {"age": rng.integers(18, 80, 60), "gender": rng.choice(["Female", "Male"], 60)}
    app = open_app("cluster", as_table(frame.assign(**demographics)))
    assert "Demographics" in app.button("family_0").label
    app.button("family_0").click()
    assert get_app_workspace(run_without_errors(app)).analysis.columns == ["age", "gender"]


@pytest.mark.parametrize("method", METHODS)
def test_all_views_escape_user_text(open_app, method):
    app = open_app("cluster", make_blob_table(MARKUP_NAMES))
    run_without_errors(app.selectbox("method").set_value(method).run())
    options = app.selectbox(f"view_{method}").options
    for name in (name for name, view in VIEWS.items() if view.title in options):
        app.selectbox(f"view_{method}").set_value(name)
        rendered_texts = [
            text.value for text in (*run_without_errors(app).markdown, *app.caption, *app.info)
        ]
        assert not any(name in text for name in MARKUP_NAMES for text in rendered_texts)
        assert "<b>%{x}" not in str(get_figures(app))


def test_cached_k_axis_change_and_page_switch_do_not_refit(
    open_app, get_app_workspace, monkeypatch
):
    app = open_app("cluster", make_blob_table())
    app.selectbox("method").set_value("kmeans").run()
    for k in (2, 4):
        app.slider("k").set_value(k).run()
    monkeypatch.setattr(
        state.results, "run_analysis", lambda *_: pytest.fail("It was fitted again.")
    )
    app.slider("k").set_value(2)
    run_without_errors(app).selectbox("kind").set_value("columns")
    run_without_errors(app).selectbox("z").set_value("kind")
    assert get_figures(run_without_errors(app))[0]["data"][0]["type"] == "scatter3d"
    run_without_errors(app.switch_page("pages/prepare.py"))
    run_without_errors(app.switch_page("pages/cluster.py"))
    assert (app.slider("k").value, app.selectbox("z").value) == (2, "kind")
    assert get_app_workspace(app).analysis.k == 2


def test_custom_name_and_color_survive_method_change(open_app, get_app_workspace, update_state):
    app = open_app("cluster", make_blob_table())
    app.selectbox("method").set_value("kmeans").run()
    workspace = get_app_workspace(app)
    update_state(workspace, analysis=(before := workspace.analysis.renamed({3: "Mine"})))
    app.selectbox("method").set_value("agglomerative").run()
    number = workspace.analysis.names.index("Mine") + 1
    assert np.array_equal(
        workspace.analysis.partition.labels == number, before.partition.labels == 3
    )
    assert workspace.analysis.colors[number - 1] == before.colors[2]


def test_only_supported_metrics_are_listed(open_app, get_app_workspace):
    app = open_app("cluster", make_blob_table())
    app.selectbox("method").set_value("kmedoids").run()
    open_more_settings(app).run().selectbox("metric").set_value("manhattan")
    open_more_settings(app).run()
    assert get_app_workspace(app).analysis.settings.metric == "manhattan"
    app.selectbox("method").set_value("kmeans")
    assert run_without_errors(open_more_settings(app)).selectbox("metric").value == "euclidean"
    assert not any(
        "Manhattan" in title or "globe" in title for title in app.selectbox("metric").options
    )


def test_a_tree_is_cut_by_height_or_by_number(open_app, get_app_workspace):
    app = open_app("cluster", make_blob_table())
    app.selectbox("method").set_value("agglomerative").run()
    tree = get_app_workspace(app).analysis.fit.model.linkage
    open_more_settings(app).run().toggle("by_height").set_value(True).run()
    assert get_app_workspace(app).analysis.k == 3
    app.select_slider("height").set_value(float(f"{1.02 * tree[-1, 2]:.3g}")).run()
    assert get_app_workspace(app).analysis.k == 1
    assert get_app_workspace(app).analysis.fit.model.linkage is tree


def test_excessive_k_shows_error_and_keeps_controls(open_app):
    app = open_app("cluster", as_table(pd.DataFrame({"a": [1.5, 1.5, 2.5, 2.5, 9.5] * 2})))
    app.selectbox("method").set_value("kmeans").run()
    app.slider("k").set_value(5).run()
    assert "only 3 distinct rows" in app.error[0].value
    app.slider("k").set_value(2)
    assert get_figures(run_without_errors(app))


def test_pages_show_error_without_clustered_columns(open_app):
    table = make_blob_table()
    table = table.with_roles(dict.fromkeys(table.names(Role.CLUSTER), Role.IGNORE))
    for page in ("prepare", "cluster"):
        app = open_app(page, table)
        assert "column" in app.error[0].value and not get_figures(app)


def test_sessions_do_not_share_tables(open_app, get_app_workspace):
    first_app, second_app = open_app("cluster", make_blob_table()), open_app("cluster")
    assert get_app_workspace(first_app).table.names(Role.CLUSTER) == ("a", "b", "c")
    assert get_app_workspace(second_app).example is not None


def test_pending_upload_shows_warning(open_app, get_app_workspace):
    app = open_app("cluster", make_blob_table())
    get_app_workspace(app).page_data["unread"] = PendingUpload(state.Upload(b"a\n1\n", "next", {}))
    assert "is not open yet" in run_without_errors(app).warning[0].value


@pytest.mark.parametrize(("k", "is_marked"), [(3, True), (20, False)])
def test_silhouette_peak_is_marked_only_if_it_is_the_plotted_maximum(
    open_app, get_app_workspace, update_state, monkeypatch, k, is_marked
):
    # Sixteen groups in four distant sets of four. Only the default ks are compared.
    monkeypatch.setattr("clusterlab.ui.views.k_selection.get_k_values", lambda _: np.arange(1, 13))
    corners = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    centers = (30 * corners[:, None] + 5 * corners).reshape(16, 2)
    rows = np.random.default_rng(0).normal(np.repeat(centers, 10, axis=0), 0.05)
    app = open_app("data", as_table(rows))
    update_state(get_app_workspace(app), settings=Settings("kmeans", k))
    run_without_errors(app.switch_page("pages/cluster.py"))
    assert "Silhouette" in str(get_figures(app))
    assert ("highest at 4" in str(get_figures(app))) == is_marked


def test_an_alternative_stays_automatic_and_offers_the_way_back(open_app, get_app_workspace):
    app = open_app("cluster", EXAMPLES["penguins"].load())
    workspace = get_app_workspace(app)
    answer, titles = workspace.analysis, [app.button(f"use_{index}").label for index in range(3)]
    run_without_errors(app.button("use_1").click().run())
    assert workspace.analysis.choice.title == answer.choice.alternatives[1].title
    assert workspace.settings.method == "auto"
    assert not workspace.analysis.clusters.equals(answer.clusters)
    assert [app.button(f"use_{index}").label for index in (0, 2)] == titles[::2]
    run_without_errors(app.button("use_1").click().run())
    assert workspace.analysis.clusters.equals(answer.clusters)
