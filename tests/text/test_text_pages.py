"""The app's controls for text: the offer to download the model, and words to ignore."""

import pytest

import clusterlab as cl
from clusterlab.ui.state.model import State
from clusterlab.ui.state.text_defaults import apply_default_model


@pytest.fixture
def comment_table(comments):
    return cl.read_table(comments[["comment", "rating"]].to_csv(index=False).encode())


def find_buttons(app, prefix):
    return [button for button in app.button if button.label.startswith(prefix)]


def get_captions(app):
    return " ".join(caption.value for caption in app.caption).replace("\\", "")


def test_app_asks_first_and_works_offline(open_app, comment_table, download_requests):
    app = open_app("cluster", comment_table)
    assert download_requests == [] and "TF-IDF" in get_captions(app)
    (button,) = find_buttons(app, "Download it")
    assert button.label.endswith(" MB)")
    button.click().run()
    assert len(download_requests) == 1 and "could not be downloaded" in app.warning[0].value
    find_buttons(app, "Not now")[0].click().run()
    assert not app.exception and not find_buttons(app, "Download it")


def test_downloaded_model_is_used_without_asking(
    open_app, get_app_workspace, comment_table, default_models
):
    app = open_app("cluster")
    workspace = get_app_workspace(app)
    workspace.push_state(apply_default_model(workspace.state, State(comment_table)), [])
    app.run()
    assert "sentence embeddings" in get_captions(app) and not find_buttons(app, "Download it")
    next(group for group in app.button_group if group.label == "Compare by").set_value(False).run()
    assert get_app_workspace(app).config.embedding_model is None
    assert "TF-IDF" in get_captions(app)


def test_numeric_table_shows_no_text_controls(open_app):
    app = open_app("cluster")
    assert not find_buttons(app, "Download it")
    assert "Words to ignore" not in [widget.label for widget in app.multiselect]
