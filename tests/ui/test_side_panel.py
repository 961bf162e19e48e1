"""The Cluster page's side panel: selecting rows, describing them and acting on them."""

import numpy as np
import pandas as pd
import pytest

from clusterlab.analysis import Settings
from clusterlab.tables import as_table
from clusterlab.ui.state.entry_directory import EntryDirectory
from clusterlab.ui.state.row_selection import PANEL_KEY, SELECTION_KEY, Selection
from tests.ui.test_understand import (
    MARKUP_NAME,
    TABLE_CASES,
    make_distance_table,
    make_people_frame,
    make_ratings_table,
)


@pytest.fixture
def open_cluster_page(open_app, get_app_workspace, update_state):
    def open_page(table, settings, positions=(), **views):
        app = open_app("data", table)
        workspace = get_app_workspace(app)
        update_state(workspace, settings=settings, views=views)
        app.switch_page("pages/cluster.py")
        select_positions(app, workspace, positions)
        return app, workspace

    return open_page


def select_positions(app, workspace, positions):
    workspace.views.update({SELECTION_KEY: Selection(np.array(positions, int)), PANEL_KEY: True})
    app.run()
    assert not app.exception, app.exception
    assert not app.error, app.error[0].value


def get_positions(workspace):
    return workspace.views[SELECTION_KEY].positions.tolist()


def make_people_table(row_count=90):
    return as_table(make_people_frame(row_count)[["name", MARKUP_NAME, "income", "kind"]])


@pytest.mark.parametrize(("make_table", "settings"), TABLE_CASES)
def test_panel_describes_one_some_and_all_rows(open_cluster_page, make_table, settings):
    table = make_table()
    color = table.columns[-1].name
    app, workspace = open_cluster_page(table, settings, [1], color=color, streets=True)
    assert any("row-explanation" in block.proto.body for block in app.get("html"))
    for positions, list_name in ([0, 1], "all"), (range(len(table)), "borderline"):
        workspace.views["listed_rows"] = list_name
        select_positions(app, workspace, positions)
        assert f"**{len(positions)} rows**" in [block.value for block in app.markdown]


def test_range_selects_its_rows_and_clear_resets_it(open_cluster_page):
    frame = make_people_frame()
    app, workspace = open_cluster_page(as_table(frame), Settings("kmedoids", 3))
    app.button("by_range").click().run().selectbox("ranged").set_value("income").run()
    app.number_input("low_range").set_value(5000).run()
    app.number_input("high_range").set_value(9000).run()
    expected = frame["name"][frame["income"].between(5000, 9000)]
    assert app.dataframe[0].value["Row"].tolist() == expected.tolist()
    app.button("clear_selection").click().run()
    assert not get_positions(workspace) and app.number_input("low_range").value is None
    app.selectbox("ranged").set_value("kind").run().multiselect("range_levels").select("b").run()
    assert get_positions(workspace) == frame.index[frame["kind"] == "b"].tolist()


def test_search_selects_a_row_or_says_that_none_matches(open_cluster_page):
    app, workspace = open_cluster_page(make_people_table(), Settings("kmedoids", 3))
    app.text_input("row_search").set_value("person 4").run()
    assert get_positions(workspace) == [4]
    app.text_input("row_search").set_value("nobody").run()
    assert not get_positions(workspace)
    assert any("No row matches" in caption.value for caption in app.caption)


def test_similar_rows_are_the_nearest_by_count_and_by_radius(open_cluster_page):
    app, workspace = open_cluster_page(make_distance_table(), Settings("kmedoids", 2), [4], count=2)
    assert app.dataframe[0].value[["Row", "Distance"]].values.tolist() == [["F", 1], ["D", 2]]
    workspace.views["find_by"] = "radius"
    app.session_state["similar_options"] = True
    assert app.run().select_slider("radius").value == 2
    app.button("select_similar").click().run()
    assert get_positions(workspace) == [3, 4, 5]


def test_recommendations_list_unrated_items_liked_by_cluster(open_cluster_page):
    app, _ = open_cluster_page(make_ratings_table(), Settings("kmedoids", 2), [0])
    assert app.dataframe[0].value["Item"].tolist() == ["film e"]


def test_card_selects_its_cluster_and_lists_typical_borderline_and_outlying(open_cluster_page):
    values = [-9.5, -1.5, -1.1, -0.5, 0.1, 0.5, 1.1, 1.5, 4.5, 20.5, 21.5, 22.5]
    table = as_table(pd.DataFrame({"x": values}))
    app, workspace = open_cluster_page(table, Settings("kmeans", 2), view_kmeans="cards")
    app.button("select_cluster_1").click().run()
    assert get_positions(workspace) == [*range(9)]
    for list_name, first_row in ("typical", 5), ("borderline", 9), ("outlying", 1):
        app.button_group("listed_rows").set_value(list_name).run()
        assert app.dataframe[0].value["Row"][0] == f"Row {first_row}"


@pytest.mark.parametrize(
    ("target", "sizes"), [(2, [32, 30, 28]), (4, [30, 30, 28, 2]), (0, [30, 30, 28])]
)
def test_move_is_one_undo_step_and_keeps_the_selection(open_cluster_page, target, sizes):
    app, workspace = open_cluster_page(make_people_table(), Settings("kmedoids", 3))
    before = workspace.analysis.clusters
    positions = before.index[before == 1][:2].tolist()
    select_positions(app, workspace, positions)
    app.menu_button("move_rows").click(target).run()
    assert workspace.analysis.sizes.tolist() == sizes and get_positions(workspace) == positions
    assert not app.button("undo").click().run().exception
    assert workspace.analysis.clusters.equals(before)


def test_subset_is_autosaved_with_its_parent_and_kept_as_a_split(open_cluster_page, tmp_path):
    app, workspace = open_cluster_page(make_people_table(), Settings("kmedoids", 2))
    app.switch_page("pages/understand.py").run().text_input("name_2").set_value("Few").run()
    app.switch_page("pages/cluster.py")
    parent = workspace.analysis
    select_positions(app, workspace, np.flatnonzero(parent.clusters == 1))
    app.button("cluster_subset").click().run()
    assert workspace.analysis.sizes.tolist() == [30, 30] and not app.warning
    app.button("leave_subset").click().run()
    assert workspace.analysis is parent

    app.button("undo").click().run()
    EntryDirectory(tmp_path).write_state(workspace.state)
    workspace.replace_state(workspace.state, EntryDirectory(tmp_path).read_state().state)
    app.run().button("keep_split").click().run()
    assert workspace.analysis.sizes.tolist() == [30, 30, 30] and "Few" in workspace.analysis.names
    assert workspace.config.subset is None and not workspace.state.parent_analyses


def test_partly_filled_column_names_and_refits_the_clusters(open_cluster_page):
    frame = make_people_frame()[["name", MARKUP_NAME, "income"]]
    frame["team"] = ["Ants", "Bees", "Cats"] * 3 + [None] * 81
    table = as_table(frame).with_roles({"team": "describe"})
    app, workspace = open_cluster_page(table, Settings("kmeans", 2), view_kmeans="teaching")
    assert len(app.dataframe[0].value) == 8
    assert not app.selectbox("label_column").set_value("team").run().exception
    analysis = workspace.analysis
    assert [analysis.names[cluster - 1] for cluster in analysis.clusters] == [
        "Ants",
        "Bees",
        "Cats",
    ] * 30
    app.button("suggest_row").click().run()
    first_suggestion = get_positions(workspace)
    app.button("suggest_row").click().run()
    assert [*first_suggestion, *get_positions(workspace)] == analysis.suggest_rows(10).index[
        :2
    ].tolist()


def test_action_is_refused_if_another_tab_changed_the_selection(open_cluster_page):
    app, workspace = open_cluster_page(make_people_table(), Settings("kmedoids", 3), [0])
    workspace.views[SELECTION_KEY] = Selection(np.array([1, 2]))
    app.menu_button("move_rows").click(0).run()
    assert "selection changed" in app.error[0].value and not workspace.analysis.edits
