"""Each action keeps what still applies, reports what it dropped, and can be undone."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import clusterlab as cl
from clusterlab.analysis import Settings
from clusterlab.export.script import generate_script
from clusterlab.preparation import Filter
from clusterlab.tables import Role, Summarise
from clusterlab.ui import state
from clusterlab.ui.cluster import settings_actions
from clusterlab.ui.server import sessions
from clusterlab.ui.state import history, tabs, workspaces


def make_shop_csv():
    group = np.repeat([0, 1, 2], [40, 30, 20])
    centers = np.array([[10, 10], [40, 10], [25, 40]])[group]
    points = (centers + np.random.default_rng(0).normal(size=(90, 2))).round(2)
    frame = pd.DataFrame(points, columns=["age", "Größe"])
    return frame.assign(town=["Köln", "Bonn"] * 45).to_csv(index=False).encode()


def read_upload(upload, **options):
    return cl.read_table(upload.data, name=upload.name, **options), replace(upload, options=options)


@pytest.fixture
def workspace(monkeypatch):
    """A workspace with three Ward clusters, created without running a page."""
    monkeypatch.setattr(tabs.st, "session_state", {"visitor": (token := str(id(monkeypatch)))})
    sessions.get_session_store()._entries.pop(token, None)
    state.open_table(*read_upload(state.Upload(make_shop_csv(), "shop.csv")))
    state.set_settings(Settings("agglomerative", 3))
    return state.get_workspace()


def apply_edit(transform):
    state.set_analysis(transform(state.get_current_analysis()))
    return state.get_current_analysis()


def split_and_rename():
    return apply_edit(lambda analysis: analysis.split(1).renamed({1: "Young", 4: "Few"}))


def is_current_result(analysis):
    current_analysis = state.get_current_analysis()
    return (
        current_analysis.clusters.equals(analysis.clusters)
        and current_analysis.custom_names == analysis.custom_names
    )


def get_dropped(workspace):
    state.get_current_analysis()
    return list(workspace.history.current.dropped)


def test_every_action_is_labeled_undoable_and_redoable(workspace):
    actions = {
        "the role of “town”": lambda: state.change_table(
            workspace.table.with_roles({"town": "ignore"})
        ),
        "the scaling": lambda: state.update_config(scaling="minmax"),
        "“Merge rule (linkage)”": lambda: settings_actions.set_option("linkage", "average"),
        "the number of clusters": lambda: settings_actions.set_k(4),
        "the merge": lambda: apply_edit(lambda current: current.merged(1, 2)),
        "the name “Big”": lambda: apply_edit(lambda current: current.renamed({1: "Big"})),
        "the switch to k-means": lambda: settings_actions.set_method("kmeans"),
        "how the file is read": lambda: state.apply_reread_table(
            *read_upload(workspace.upload, header_row=2)
        ),
        "opening “b.csv”": lambda: state.open_table(
            *read_upload(state.Upload(make_shop_csv(), "b.csv"))
        ),
    }
    analyses = [state.get_current_analysis()]
    for label, action in actions.items():
        action()
        assert workspace.history.undo_step.action == label
        state.update_settings(seed=0)  # A no-op adds no undo step.
        analyses.append(state.get_current_analysis())
    for offset, expected in (-1, analyses[-2::-1]), (1, analyses[1:]):
        for analysis in expected:
            workspace.move_in_history(offset)
            assert state.get_current_analysis() is analysis


def test_split_and_names_survive_changes_that_keep_the_cluster(workspace):
    state.set_settings(Settings())
    before = split_and_rename()
    state.change_table(workspace.table.with_roles({"town": Role.IGNORE}))
    assert state.is_fitted() and is_current_result(before)
    state.adopt_automatic_settings(state.get_current_analysis())
    assert (
        is_current_result(before)
        and workspace.settings.method != "auto"
        and not get_dropped(workspace)
    )
    state.update_config(scaling="minmax")
    assert state.get_current_analysis().edits == before.edits and not get_dropped(workspace)


def test_inapplicable_edits_are_reported_and_later_restored(workspace):
    settings_actions.set_option("linkage", "average")
    before = split_and_rename()
    state.set_settings(Settings("kmeans", 2))
    assert get_dropped(workspace)[0] == "a split" and "“Few”" in get_dropped(workspace)[1]
    settings_actions.set_method("agglomerative")
    assert workspace.settings == before.requested_settings and is_current_result(before)


def test_a_cleared_name_stays_cleared(workspace):
    apply_edit(lambda analysis: analysis.renamed({1: "Young"}))
    settings_actions.set_k(2)
    apply_edit(lambda analysis: analysis.renamed(dict.fromkeys(analysis.custom_names, "")))
    settings_actions.set_k(3)
    assert not state.get_current_analysis().custom_names


def test_dropped_merge_restores_original_names(workspace):
    apply_edit(lambda analysis: analysis.renamed({1: "Ants", 2: "Bees"}).merged(1, 2))
    settings_actions.set_k(4)
    assert set(state.get_current_analysis().custom_names.values()) == {"Ants", "Bees"}
    settings_actions.set_k(3)
    assert state.get_current_analysis().custom_names == {1: "Ants + Bees"}


@pytest.mark.parametrize("options", [{"decimal": "."}, {"encoding": "cp1252"}, {"header_row": 2}])
def test_rereading_keeps_roles_filters_weights_and_names(workspace, options):
    state.change_table(workspace.table.with_roles({"town": Role.IGNORE}))
    state.update_config(weights={"Größe": 2}, filters={"town": ["Köln"]})
    apply_edit(lambda analysis: analysis.renamed({3: "Few"}))
    state.apply_reread_table(*read_upload(workspace.upload, **options))
    analysis, columns = state.get_current_analysis(), workspace.table.columns
    assert columns[2].role == Role.IGNORE and workspace.config.weights == ((columns[1].name, 2),)
    assert (
        analysis.sizes[2] == 10
        and analysis.custom_names == {3: "Few"}
        and not get_dropped(workspace)
    )


def test_ignored_column_drops_its_weight_and_reports_it(workspace):
    state.update_config(weights={"age": 2})
    state.change_table(workspace.table.with_roles({"age": Role.IGNORE}))
    assert get_dropped(workspace) == ["the weight of “age”"]


def test_filter_applies_before_aggregation(workspace, tmp_path, monkeypatch):
    log = b"who,status,amount\n" + b"".join(
        b"%c,%b,%.1f\n" % (65 + n % 4, b"paid" if n < 8 else b"cancelled", n + 0.5)
        for n in range(12)
    )
    state.open_table(*read_upload(state.Upload(log, "log.csv")))
    state.update_config(filters=[Filter("status", ("paid",))])
    state.reshape_table(Summarise("who", ("amount",)))
    state.apply_reread_table(*read_upload(workspace.upload, decimal="."))
    assert workspace.table.frame["total amount"].tolist() == [5, 7, 9, 11]
    (tmp_path / "log.csv").write_bytes(log)
    monkeypatch.chdir(tmp_path)
    state.get_current_analysis().save("log.clusterlab")
    exec(generate_script(cl.load("log.clusterlab")), namespace := {})
    assert namespace["table"].frame.equals(workspace.table.frame)
    state.revert_reshape()
    assert len(workspace.table) == 12 and workspace.config.filters


def test_linkage_change_keeps_k_of_height_cut(workspace):
    settings_actions.set_option(
        "height", 1e-3 + state.get_current_analysis().fit.model.linkage[-5, 2]
    )
    assert (state.get_current_analysis().k, workspace.settings.k) == (5, None)
    settings_actions.set_option("linkage", "average")
    assert state.get_current_analysis().k == 5


def test_stale_tab_action_is_rejected_with_message(workspace):
    stale_analysis = state.get_current_analysis()
    tabs.sync_revision()
    workspace.push_state(state.State(cl.read_table(make_shop_csv(), name="other.csv")))
    state.set_analysis(stale_analysis.renamed({1: "Mine"}))
    assert workspace.table.name == "other.csv" and workspace.analysis is None
    assert "not applied" in tabs.sync_revision() and tabs.sync_revision() is None


def test_the_history_is_bounded_but_the_last_action_can_be_undone(workspace, monkeypatch):
    for module in history, workspaces:
        monkeypatch.setattr(module, "MAX_HISTORY_BYTES", 1)
    for name in "abc":
        state.open_table(cl.read_table(make_shop_csv(), name=name))
    assert [step.state.title for step in workspace.history.steps] == ["b", "c"]


def test_custom_names_survive_merge_save_and_edit_removal(tmp_path):
    analysis = cl.analyze(cl.read_table(make_shop_csv()), "kmeans", 3).renamed(
        {1: "Ants", 3: "Cats"}
    )
    assert analysis.merged(3, 1).custom_names == {1: "Ants + Cats"}
    assert analysis.merged(2, 3).custom_names == {1: "Cats", 2: "Ants"}
    analysis.merged(1, 3).split(2).save(tmp_path / "a.clusterlab")
    assert cl.load(tmp_path / "a.clusterlab").unedited().custom_names == analysis.custom_names
    assert analysis.with_smallest_size(5).notes == ()
