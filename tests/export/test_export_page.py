import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from clusterlab.examples import EXAMPLES
from clusterlab.export import formats
from clusterlab.runtime import limits
from clusterlab.runtime.errors import ClusterlabError
from clusterlab.tables import as_table, read_table
from clusterlab.ui.widgets import downloads


def simulate_download(app, build_file, monkeypatch):
    """Build a file as the server does after a click, which AppTest cannot simulate."""

    def redraw(_, values):
        for key, value in values.items():
            app.session_state[key] = value

    monkeypatch.setattr(downloads.streamlit_internals, "request_rerun", redraw)
    monkeypatch.setattr(downloads.streamlit_internals, "retain_download", lambda *_: None)
    downloads._build_download(build_file, downloads._File("a.csv", "text/csv"), None)


def test_export_files_are_built_lazily(open_app, monkeypatch):
    for extension in formats.ANALYSIS_WRITERS:
        monkeypatch.setitem(
            formats.ANALYSIS_WRITERS, extension, lambda _: pytest.fail("Made too early")
        )
    app = open_app("export")
    assert len(app.get("download_button")) == 6
    assert any("contains all your data" in caption.value for caption in app.caption)


def test_oversized_save_shows_error_message(open_app, get_app_workspace, monkeypatch):
    app = open_app("export")
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 1000)
    with pytest.raises(ClusterlabError):
        simulate_download(
            app,
            partial(formats.export_saved_analysis, get_app_workspace(app).analysis),
            monkeypatch,
        )
    assert "was not saved" in app.run().error[0].value and "the limit is" in app.error[0].value


def test_timed_out_download_is_offered_again(open_app, monkeypatch):
    def build_file_after_timeout():
        while "download_message" not in app.session_state:
            time.sleep(0.01)
        return b"late"

    app = open_app("export")
    monkeypatch.setattr(downloads, "_TIMEOUT_SECONDS", 0)
    simulate_download(app, build_file_after_timeout, monkeypatch)
    assert app.run().get("download_button")[0].label == "Download it"


def test_manual_case_prediction_updates_on_input(open_app):
    points = np.random.default_rng(0).normal(size=(60, 2)) + np.repeat([[0], [20]], [40, 20], 0)
    app = open_app("export", as_table(pd.DataFrame(points, columns=["a", "b"])))
    assert "Cluster 1" in app.success[0].value
    app.number_input("case_a").set_value(20).run()
    assert "like none" in app.warning[0].value
    app.number_input("case_b").set_value(20).run()
    assert "Cluster 2" in app.success[0].value and len(app.dataframe[0].value) == 5


@pytest.mark.parametrize("name", EXAMPLES)
def test_the_page_opens_for_every_example(name, open_app, get_app_workspace):
    app = open_app("data")
    app.selectbox("example").set_value(name).run()
    app.switch_page("pages/export.py").run()
    assert get_app_workspace(app).example is EXAMPLES[name]
    assert not app.exception and not app.error


def test_row_noun_can_be_edited_and_reset(open_app, get_app_workspace):
    app = open_app("export")
    assert app.text_input[0].value == "penguins"
    app.text_input[0].set_value("birds").run()
    assert get_app_workspace(app).analysis.row_noun == "birds"
    app.text_input[0].set_value("").run()
    assert app.text_input[0].value == "penguins"


def test_csv_caption_names_the_hidden_columns_that_it_omits(open_app):
    table = read_table(Path(__file__).parents[1] / "data" / "hidden" / "staff.ods")
    app = open_app("export", table)
    assert any("It leaves out “salary”" in caption.value for caption in app.caption)
