"""The Understand page: every view on every table kind, and manual edits."""

import numpy as np
import pandas as pd
import pytest

from clusterlab.analysis import Settings
from clusterlab.tables import as_table
from clusterlab.ui.understand import VIEWS

MARKUP_NAME = "![x](http://example.invalid/a.png) $a$ | <b>%{x}</b>"


def make_people_frame(row_count=90):
    rng = np.random.default_rng(0)
    group = np.arange(row_count) % 3
    return pd.DataFrame(
        {
            "name": [f"Person {index}" for index in range(row_count)],
            MARKUP_NAME: rng.normal(10 * group, 1),
            "income": rng.lognormal(8 + group, 0.1),
            "joined": pd.Timestamp("2020-01-01") + pd.to_timedelta(400 * group + 3, "D"),
            "mood": np.array(["Disagree", "Neutral", "Agree"])[group],
            "kind": np.array(["a", "b", MARKUP_NAME])[group],
        }
    )


def make_ratings_table():
    rng = np.random.default_rng(0)
    is_liked = (np.arange(10) < 5) == (np.arange(60)[:, None] < 30)
    stars = np.where(is_liked, 4.0, 1.0) + rng.integers(0, 2, is_liked.shape)
    stars[rng.random(stars.shape) < 0.4] = np.nan
    stars[0] = [5, 4, 5, 4, np.nan, np.nan, 1, 2, 1, 1]
    frame = pd.DataFrame(stars, columns=[f"film {letter}" for letter in "abcdefghij"])
    return as_table(frame).with_layout("ratings")


def make_distance_table():
    positions = np.array([0, 1, 2.5, 50, 52, 53])
    frame = pd.DataFrame(np.abs(positions[:, None] - positions), list("ABCDEF"), list("ABCDEF"))
    return as_table(frame).with_layout("distances")


def make_coordinate_table():
    offsets = np.random.default_rng(0).normal(0, 0.001, (60, 2)) + np.arange(60)[:, None] % 2 / 10
    return as_table(
        pd.DataFrame(offsets + np.array([51.5, -0.1]), columns=["latitude", "longitude"])
    )


def make_text_table():
    templates = [
        "The delivery was late again and box {} never came",
        "Such friendly staff at desk {} today",
    ]
    return as_table(pd.DataFrame({"comment": [templates[n % 2].format(n) for n in range(40)]}))


def make_noise_table(row_count, column_count):
    return as_table(np.random.default_rng(0).normal(size=(row_count, column_count)))


@pytest.fixture
def open_understand_page(open_app, get_app_workspace, update_state):
    def open_page(table, settings, view="overview"):
        app = open_app("data", table)
        workspace = get_app_workspace(app)
        update_state(workspace, settings=settings, views={"understanding": view})
        app.switch_page("pages/understand.py").run()
        assert not app.exception, app.exception
        return app, workspace

    return open_page


TABLE_CASES = [
    (lambda: as_table(make_people_frame()), Settings("kmedoids", 3)),
    (lambda: as_table(make_people_frame()), Settings("kmedoids", 1)),
    (lambda: make_noise_table(60, 2), Settings("dbscan", options=(("eps", 1e-6),))),
    (lambda: make_noise_table(260, 2), Settings("agglomerative", 220)),
    (lambda: make_noise_table(40, 300), Settings("kmeans", 2)),
    (lambda: make_noise_table(2, 1), Settings("kmeans", 2)),
    (make_ratings_table, Settings("kmedoids", 2)),
    (make_distance_table, Settings("kmedoids", 2)),
    (make_coordinate_table, Settings("kmedoids", 2)),
    (make_text_table, Settings("kmedoids", 2)),
]


@pytest.mark.parametrize(("table", "settings"), TABLE_CASES)
def test_every_view_renders(open_understand_page, table, settings):
    app, workspace = open_understand_page(table(), settings)
    for view in VIEWS:
        workspace.views.update(understanding=view, streets=True)
        app.run()
        assert not app.exception and not app.error, view
        assert not any("Checking whether" in block.value for block in app.markdown)


def test_custom_name_is_kept_and_empty_name_restores_default(open_understand_page):
    app, workspace = open_understand_page(as_table(make_people_frame()), Settings("kmedoids", 3))
    default_name = workspace.analysis.names[1]
    app.text_input("name_2").set_value(MARKUP_NAME).run()
    assert workspace.analysis.names[1] == app.text_input("name_2").value == MARKUP_NAME
    app.text_input("name_2").set_value("").run()
    assert app.text_input("name_2").value == default_name


def test_merging_splitting_and_undoing_change_the_analysis(open_understand_page):
    app, workspace = open_understand_page(as_table(make_people_frame()), Settings("kmedoids", 3))

    def click_button(button):
        app.session_state[f"editing_{len(workspace.analysis.edits)}"] = True
        app.run().button(button).click().run()
        return workspace.analysis.sizes.tolist()

    assert click_button("do_merge") == [60, 30]
    assert click_button("do_split") == [30, 30, 30]
    assert click_button("undo") == [60, 30]
    assert click_button("do_apply") == [90]


def test_undoing_merge_restores_both_names(open_understand_page):
    app, workspace = open_understand_page(as_table(make_people_frame()), Settings("kmedoids", 3))
    for number, name in enumerate(["Ants", "Bees", "Cats"], 1):
        app.text_input(f"name_{number}").set_value(name).run()
    app.session_state["editing_0"] = True
    app.run().button("do_merge").click().run()
    app.text_input("name_1").set_value("Insects").run()
    app.text_input("name_2").set_value("Lions").run()
    app.button("do_remove").click().run()
    assert workspace.analysis.names == ("Ants", "Bees", "Lions")


def test_top_two_option_is_undoable_and_survives_k_change(open_understand_page, update_state):
    answers = pd.DataFrame(np.random.default_rng(0).integers(1, 6, (60, 3)), columns=[*"abc"])
    app, workspace = open_understand_page(as_table(answers), Settings("kmeans", 2), "table")
    app.button_group("top_two").set_value(True).run()
    assert workspace.history.undo_step.action == "how ratings are shown"
    update_state(workspace, settings=Settings("kmeans", 3))
    assert not app.run().exception and workspace.analysis.k == 3
    assert set(workspace.analysis.profile_table["Shown as"]) == {"top two of 1–5"}


@pytest.mark.parametrize("view", ["overview", "rules"])
def test_oversplit_group_suggests_merge_and_only_other_badges_are_green(open_understand_page, view):
    centers = np.repeat([[0, 0], [20, 0], [0, 20]], [200, 60, 60], axis=0)
    points = centers + np.random.default_rng(0).normal(size=(320, 2))
    app, workspace = open_understand_page(as_table(points), Settings("kmeans", 4), view)
    cards = [block.value for block in app.run().markdown if "-badge[" in block.value]
    assert ["green" in card for card in cards] == [False, False, True, True][: len(cards)]
    assert not app.exception and len(cards) == (4 if view == "overview" else 0)
    assert not app.button("remedy").click().run().exception and workspace.analysis.k == 3
