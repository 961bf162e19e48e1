"""The line that says what is grouped, and the controls that add columns."""

import numpy as np
import pandas as pd
import pytest

from clusterlab import read_table
from clusterlab.ui.state import Upload, reconciliation
from clusterlab.ui.state.entry_directory import EntryDirectory

CUSTOMERS = pd.DataFrame({"Customer ID": [f"C{i}" for i in range(30)], "age": 20.5 + np.arange(30)})


def to_bytes(frame):
    return frame.to_csv(index=False).encode()


def click_button(app, label):
    next(button for button in app.button if button.label == label).click()
    app.session_state["added_columns_panel"] = True
    assert not app.run().exception


@pytest.fixture
def app(open_app):
    rng = np.random.default_rng(0)
    log = {
        "Date": np.datetime64("2024-01-01") + rng.integers(40, size=300),
        "Customer ID": rng.choice(CUSTOMERS["Customer ID"], 300),
        "Product": [f"Item-{number}" for number in rng.integers(25, size=300)],
        "Amount": rng.gamma(2, 20, 300).round(2),
    }
    app = open_app("data")
    app.file_uploader[0].set_value(("log.csv", to_bytes(pd.DataFrame(log)), "text/csv"))
    app.session_state["added_columns_panel"] = True
    assert not app.run().exception
    return app


def test_upload_opens_on_customers_and_offers_the_others(app, get_app_workspace):
    workspace = get_app_workspace(app)
    for label, text in [
        (None, "30 customers"),
        ("products", "25 products"),
        ("customers by what they buy", "30 customers by what they buy"),
        ("the rows as they are", "300 rows as they are"),
        ("customers", "30 customers"),
    ]:
        if label:
            click_button(app, label)
        assert any(f"**{text}**" in markdown.value for markdown in app.markdown)
        assert len(workspace.table) == int(text.split()[0])
        assert label not in [button.label for button in app.button]


def test_added_columns_survive_autosave_rereading_and_another_shape(
    app, get_app_workspace, tmp_path
):
    workspace = get_app_workspace(app)
    app.file_uploader[1].set_value(("ages.csv", to_bytes(CUSTOMERS), "text/csv"))
    app.session_state["added_columns_panel"] = True
    app.run()
    click_button(app, "Add its columns")
    workspace.state.views["column source"] = "compute"
    app.session_state["added_columns_panel"] = True
    app.run().selectbox("computed_left").set_value("net revenue")
    app.selectbox("computed_right").set_value("orders")
    app.checkbox("computed_clusters").check()
    click_button(app, "Add the column")
    table = workspace.table
    assert table.names("cluster") == ("days since last order", "net revenue ÷ orders")
    assert table.column("age").role == "describe"

    (directory := EntryDirectory(tmp_path / "entry")).write_state(workspace.state)
    restored = EntryDirectory(directory.path).read_state()[0]
    upload = Upload(restored.upload.data, "log.csv", {"decimal": "."})
    reread, dropped = reconciliation.reconcile_reread(restored, read_table(upload.data), upload)
    pd.testing.assert_frame_equal(reread.table.frame, table.frame)
    assert not dropped

    click_button(app, "customers by what they buy")
    assert {"age", "net revenue ÷ orders"} <= set(workspace.table.frame)
    click_button(app, "the rows as they are")
    assert "age" not in workspace.table.frame
