"""A pinned result and uploaded new rows outlast unrelated changes."""

from dataclasses import replace

import clusterlab as cl
from clusterlab.analysis import Settings
from clusterlab.ui.state import State, reconciliation

SHOP_CSV = b"age,spend,branch\n" + b"".join(
    b"%.1f,%.1f,%d\n" % (n % 3 * 9 + n / 7, n / 3, n % 2) for n in range(30)
)


def has_pinned_result(app):
    return any(button.key == "back_to_pinned" for button in app.run().button)


def test_pinned_result_lasts_while_the_rows_are_the_same(open_app, get_app_workspace):
    table = cl.read_table(SHOP_CSV).with_roles({"branch": "ignore"})
    app = open_app("data", table)
    workspace = get_app_workspace(app)
    workspace.push_state(State(table, settings=Settings("kmeans", 3)))
    workspace.views["comparing"] = "Before and after"
    app.switch_page("pages/compare.py").run().button(key="pin").click().run()
    for same_rows in table.with_kinds({"branch": "text"}), cl.read_table(SHOP_CSV):
        workspace.push_state(*reconciliation.reconcile_with_table(workspace.state, same_rows))
        assert has_pinned_result(app)
    other_rows = cl.read_table(SHOP_CSV.replace(b"0.", b"5."))
    workspace.push_state(replace(workspace.state, table=other_rows))
    assert not has_pinned_result(app)


def test_new_rows_last_until_they_are_removed(open_app):
    app = open_app("export", cl.read_table(SHOP_CSV))
    app.button_group(key="placing").set_value("file").run()
    app.file_uploader[0].upload("new.csv", SHOP_CSV).run()
    app.switch_page("pages/data.py").run().switch_page("pages/export.py").run()
    assert "30 rows placed" in app.success[0].value
    assert not app.button(key="remove_new_rows").click().run().success
