"""Pictures and networks in the undo history and in autosave."""

import pytest

from clusterlab.runtime.paths import DATASETS
from clusterlab.ui.state.autosave import Autosave

TRIANGLES_CSV = b"source,target\na,b\nb,c\nc,a\nd,e\ne,f\nf,d\nc,d\n"


@pytest.fixture
def open_owner_app(open_app, get_app_workspace, tmp_path, monkeypatch):
    """`open_owner_app(page)` opens `page` as the owner does after a restart."""
    monkeypatch.setenv("CLUSTERLAB_DATA_DIR", str(tmp_path))

    def open_page(page):
        app = open_app("data")
        workspace = get_app_workspace(app)
        workspace.autosave = Autosave()
        return app.switch_page(f"pages/{page}.py").run(), workspace

    return open_page


def get_text(app):
    assert not app.exception
    return " ".join(text.value for text in app.markdown)


def test_tables_pictures_and_networks_share_one_history(open_app, get_app_workspace):
    app = open_app("images")
    app.select_slider(key="colors").set_value(4).run()
    app.selectbox(key="picture").set_value("photo_cat.png").run()
    app.button_group(key="picture_view").set_value("Blocks").run()
    app.switch_page("pages/data.py").run().file_uploader[0].upload("t.csv", b"x\n1.5\n2\n7\n").run()
    app.switch_page("pages/networks.py").run().slider(key="network_k").set_value(5).run()
    assert [step.action for step in get_app_workspace(app).history.steps[1:]] == [
        "“Number of colours”",
        "opening “A cat”",
        "opening “t.csv”",
        "the network's clusters",
    ]
    assert "**5 clusters**" not in get_text(app.button(key="undo").click().run())
    assert "A cat" in get_text(app.switch_page("pages/images.py").run())
    for _ in range(2):
        app.button(key="undo").click().run()
    assert "A cup of coffee" in get_text(app) and "**4 colours**" in get_text(app)
    assert "**16 colours**" in get_text(app.button(key="undo").click().run())
    assert "**4 colours**" in get_text(app.button(key="redo").click().run())


def test_picture_and_network_are_back_after_a_restart(open_owner_app):
    app, workspace = open_owner_app("images")
    app.file_uploader[0].upload("mine.png", (DATASETS / "photo_cat.png").read_bytes()).run()
    app.select_slider(key="colors").set_value(3).run()
    app.switch_page("pages/networks.py").run()
    app.file_uploader[0].upload("links.csv", TRIANGLES_CSV).run()
    app.selectbox(key="network_columns_0").set_value("target").run()
    app.slider(key="network_k").set_value(3).run()
    workspace.autosave.flush()
    assert [entry.kind for entry in workspace.autosave.list_entries()] == ["network", "picture"]

    app, _ = open_owner_app("images")
    assert "mine" in get_text(app) and "**3 colours**" in get_text(app)
    assert "6 members" in get_text(app.switch_page("pages/networks.py").run())
    assert app.slider(key="network_k").value == 3
    assert app.selectbox(key="network_columns_0").value == "target"


def test_earlier_network_opens_from_the_recent_list(open_owner_app):
    app, workspace = open_owner_app("networks")
    for name in "first.csv", "second.csv":
        app.file_uploader[0].upload(name, TRIANGLES_CSV).run()
        workspace.autosave.flush()
    (entry,) = (entry for entry in workspace.autosave.list_entries() if entry.title == "first.csv")
    app.switch_page("pages/data.py").run().button(key=f"open_{entry.id}").click().run()
    assert "first" in get_text(app) and "6 members" in get_text(app)


def test_missing_picture_is_reported(open_owner_app, tmp_path):
    app, workspace = open_owner_app("images")
    app.file_uploader[0].upload("mine.png", (DATASETS / "photo_cat.png").read_bytes()).run()
    workspace.autosave.flush()
    next(tmp_path.glob("work/*/*.upload")).unlink()
    app, _ = open_owner_app("images")
    assert "did not come back" in app.warning[0].value and "A cup of coffee" in get_text(app)


@pytest.mark.parametrize("control", ["Forget", "Forget all", "toggle"])
def test_saved_work_is_deleted_only_after_confirmation(open_owner_app, control):
    app, workspace = open_owner_app("networks")
    app.file_uploader[0].upload("links.csv", TRIANGLES_CSV).run()
    workspace.autosave.flush()
    app.switch_page("pages/data.py").run()
    for answer, expected_count in ("cancel_deletion", 1), ("confirm_deletion", 0):
        if control == "toggle":
            app.toggle(key="keep").set_value(False).run()
        else:
            next(button for button in app.button if button.label == control).click().run()
        app.button(key=answer).click().run()
        assert len(workspace.autosave.list_entries()) == expected_count
    assert workspace.autosave.is_enabled == (control != "toggle")
