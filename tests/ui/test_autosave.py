"""Autosave storage and owner authentication."""

import os
import shutil
import stat
from dataclasses import replace
from pathlib import Path

import pytest

import clusterlab as cl
from clusterlab.analysis import Merge, Settings
from clusterlab.preparation import Filter, PreprocessingConfig
from clusterlab.tables import Role, Summarise
from clusterlab.ui.server import owner, sessions
from clusterlab.ui.state import State, Upload, Workspace, recent, reconciliation
from clusterlab.ui.state.autosave import Autosave

RELEASED_ENTRY_PATH = Path(__file__).parents[1] / "data" / "recent" / "version-1"
LOG_CSV = b"who,status,amount\n" + b"".join(
    b"%c,%b,%.1f\n" % (65 + n % 4, b"paid" if n < 8 else b"cancelled", n + 0.5) for n in range(12)
)


@pytest.fixture(autouse=True)
def work_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("CLUSTERLAB_DATA_DIR", str(tmp_path))
    return tmp_path / "work"


def create_state(name="log.csv"):
    return State(cl.read_table(LOG_CSV, name=name), upload=Upload(LOG_CSV, name, {"decimal": "."}))


def create_customer_state():
    """Return a state that uses every field of an autosave entry."""
    filtered_state = replace(
        create_state(), config=PreprocessingConfig(filters=(Filter("status", ("paid",)),))
    )
    state = reconciliation.apply_reshape(filtered_state, Summarise("who", ("amount",)))[0]
    analysis = cl.analyze(state.table, "kmeans", 2).renamed({1: "Regulars"})
    return replace(
        state.with_analysis(analysis), settings_by_method={"fuzzy": Settings("fuzzy", 3)}
    )


def save_states(*states):
    autosave = Autosave()
    for state in states:
        autosave.submit_state(state)
        autosave.flush()
    assert autosave.last_error is None
    return autosave


def list_titles():
    return [entry.title for entry in Autosave().list_entries()]


@pytest.mark.parametrize("is_released", [False, True])
def test_latest_state_is_fully_restored(work_directory, is_released):
    if is_released:
        shutil.copytree(RELEASED_ENTRY_PATH, work_directory / "sample")
    else:
        save_states(create_state("older.csv"), create_customer_state())
    state = Workspace(autosave=Autosave()).state
    assert state.is_fitted and state.analysis.custom_names == {1: "Regulars"}
    assert state.table.frame["total amount"].tolist() == [5, 7, 9, 11]
    assert (state.upload, state.settings_by_method["fuzzy"].k) == (create_state().upload, 3)
    assert len(state.before_reshape.table) == 12 and state.before_reshape.config.filters[
        0
    ].levels == ("paid",)


@pytest.mark.parametrize("entry_name", ["fitted", "unfitted"])
def test_entry_written_by_release_opens_whole_and_saves_again(work_directory, entry_name):
    """The release wrote both entries from a simulated log. The values are those that it showed."""
    sample_path = RELEASED_ENTRY_PATH.with_name("release-0.1.0") / entry_name
    shutil.copytree(sample_path, work_directory / entry_name)
    for _ in "as released", "as saved again":
        workspace = Workspace(autosave=Autosave())
        state, analysis = workspace.state, workspace.analysis
        assert workspace.loss_message is None and state.is_fitted == (entry_name == "fitted")
        assert analysis.clusters.tolist() == [3, 1, 1, 1, 1, 1, 2, 2]
        assert analysis.names == ("Regulars", "Rare", "Low total amount")
        assert analysis.edits == (Merge(1, 2),) and state.config.scaling == "robust"
        assert state.table.frame["total amount"].tolist()[:4] == [6, 6.75, 7.5, 38.25]
        assert (state.settings, state.table.column("total amount").role) == {
            "fitted": (Settings("kmeans", 4), Role.CLUSTER),
            "unfitted": (Settings("agglomerative", 2), Role.DESCRIBE),
        }[entry_name]
        assert state.settings_by_method == {"fuzzy": Settings("fuzzy", 3)}
        assert (state.upload.name, state.upload.options) == ("orders.csv", {"decimal": ","})
        assert state.upload.data.startswith(b"who;status;amount;items")
        original = state.before_reshape
        assert original.upload.data is state.upload.data and len(original.table) == 32
        assert original.config.filters == (Filter("status", ("paid",)),)
        assert original.table.frame["items"].isna().tolist() == [n == 3 for n in range(32)]
        workspace.save_open_states()
        workspace.autosave.flush()
        assert list_titles() == ["orders.csv"]


def test_unfitted_changes_are_restored_without_rewriting_files(work_directory):
    autosave = save_states(state := create_state())
    (upload,) = work_directory.glob("*/*.upload")
    autosave.submit_state(replace(state, table=state.table.with_roles({"amount": Role.IGNORE})))
    autosave.flush()
    assert Workspace(autosave=Autosave()).table.column("amount").role == Role.IGNORE
    assert upload.exists() and len(list(work_directory.glob("*/*"))) == 3


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such modes.")
def test_files_have_owner_only_permissions(work_directory):
    save_states(create_customer_state())
    assert {
        stat.S_IMODE(path.stat().st_mode) for path in (work_directory, *work_directory.rglob("*"))
    } == {
        0o700,
        0o600,
    }


@pytest.mark.parametrize(
    ("limit_name", "limit_value", "expected"), [("MAX_ENTRIES", 2, "cb"), ("MAX_BYTES", 1, "c")]
)
def test_oldest_entry_is_pruned_first(monkeypatch, limit_name, limit_value, expected):
    monkeypatch.setattr(recent, limit_name, limit_value)
    save_states(*map(create_state, "abc"))
    assert list_titles() == list(expected)


def test_deleted_entry_is_saved_again_only_after_user_change():
    autosave = save_states(first_state := create_state("a"), create_state("b"))
    autosave.delete_entry(first_state.id)
    for by_user, expected in (False, ["b"]), (True, ["a", "b"]):
        autosave.submit_state(first_state, by_user)
        autosave.flush()
        assert list_titles() == expected


def test_disabling_autosave_deletes_entries_and_persists(work_directory):
    save_states(create_state()).set_enabled(False)
    assert not save_states(create_state()).is_enabled and not list(work_directory.glob("*/"))


def test_concurrent_servers_keep_both_versions():
    save_states(create_state())
    workspaces = [Workspace(autosave=Autosave()) for _ in "ab"]
    for seed, state in enumerate([workspace.state for workspace in workspaces], 1):
        workspaces[seed - 1].push_state(replace(state, settings=Settings(seed=seed)))
        workspaces[seed - 1].autosave.flush()
    assert {
        Autosave().read_entry(entry.id).state.settings.seed for entry in Autosave().list_entries()
    } == {1, 2}


def test_save_failure_is_reported(work_directory):
    work_directory.touch()
    workspace = Workspace(autosave=Autosave())
    workspace.push_state(create_state())
    workspace.autosave.flush()
    assert "cannot be changed" in workspace.autosave.last_error


def test_only_key_or_secret_authenticates_owner(monkeypatch):
    monkeypatch.setattr(owner, "_keys", [])
    owner._get_master_secret.cache_clear()
    secret = owner.get_browser_secret(8501)
    assert not owner.verify_browser_secret(secret, 8501)  # As under --host.
    reusable_key = owner.create_key()
    single_use_key = owner.create_single_use_key(reusable_key)
    assert not owner.verify_key(owner.create_single_use_key("the key of an earlier start"))
    assert [owner.verify_key(key) for key in (reusable_key, single_use_key) * 2] == [1, 1, 1, 0]
    for invalid in "", "é", "guess":
        assert not owner.verify_key(invalid) and not owner.verify_browser_secret(invalid, 8501)
    owner._get_master_secret.cache_clear()
    assert owner.verify_browser_secret(secret, 8501)
    assert not owner.verify_browser_secret(secret, 8502) and not owner.verify_key(secret)


def test_secret_that_was_once_a_cookie_is_replaced(work_directory):
    work_directory.mkdir()
    (work_directory / "secret").write_text(cookie := "ab" * 32)
    owner._get_master_secret.cache_clear()
    assert cookie != owner._get_master_secret() == (work_directory / "secret").read_text()


def test_owner_workspace_never_expires():
    now = [0.0]
    store = sessions.SessionStore(lambda: now[0])
    for token in sessions.OWNER_TOKEN, "visitor":
        store.get_or_create(token, Workspace)
    now[0] = 100 * sessions.SESSION_TTL_SECONDS
    assert store.evict_sessions() == 1 and sessions.OWNER_TOKEN in store
    assert "not used for" in store.eviction_reasons["visitor"]


def test_expired_tab_shows_only_a_warning(open_app):
    app = open_app("data")
    sessions.get_session_store()._evict_session(app.session_state["visitor"], expired=True)
    assert "is gone" in app.run().warning[0].value and not app.selectbox
