"""Autosave under failed writes, kills, damaged files, size limits and a second server."""

import errno
import io
import os
import shutil
import threading
from contextlib import contextmanager
from dataclasses import replace
from itertools import count

import pytest

import clusterlab as cl
from clusterlab.tables import Summarise
from clusterlab.ui.state import State, Upload, Workspace, entry_directory, recent, reconciliation
from clusterlab.ui.state import autosave as autosave_module
from clusterlab.ui.state.autosave import Autosave

TIMEOUT_SECONDS = 60
LOG_CSV = b"who,amount\n" + b"".join(b"%c,%.1f\n" % (65 + n % 4, n + 0.5) for n in range(12))
FILE_OPERATIONS = [(io, "open")] + [
    (os, name) for name in ("open", "mkdir", "chmod", "fsync", "replace", "unlink", "rmdir")
]


@pytest.fixture(autouse=True)
def work_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("CLUSTERLAB_DATA_DIR", str(tmp_path))
    return tmp_path / "work"


def create_state(cluster_name, file_name="log.csv"):
    """Return a state whose entry has an analysis, a table and an upload."""
    state = State(cl.read_table(LOG_CSV, name=file_name), upload=Upload(LOG_CSV, file_name))
    state = reconciliation.apply_reshape(state, Summarise("who", ("amount",)))[0]
    return rename_cluster(state.with_analysis(cl.analyze(state.table, "kmeans", 2)), cluster_name)


def rename_cluster(state, name):
    return state.with_analysis(state.analysis.renamed({1: name}))


def save_state(autosave, state):
    autosave.submit_state(state)
    autosave.flush()
    return autosave


def restore_name():
    """Return the name of cluster 1 after a restart, and assert that nothing else was lost."""
    workspace = Workspace(autosave=Autosave())
    state = workspace.state
    assert state.upload.data == LOG_CSV and len(state.before_reshape.table) == 12
    assert state.is_fitted and workspace.loss_message is None
    return state.analysis.names[0]


@contextmanager
def intercept_file_operations(callback):
    """Call `callback` before each file operation of this thread, except for its own."""
    thread, is_nested = threading.current_thread(), False

    def wrap_operation(operation):
        def run_operation(*args, **kwargs):
            nonlocal is_nested
            is_read = operation is builtin_open and "r" in kwargs.get("mode", (*args, "r")[1])
            if threading.current_thread() is thread and not is_nested and not is_read:
                is_nested = True
                try:
                    callback()
                finally:
                    is_nested = False
            return operation(*args, **kwargs)

        return run_operation

    builtin_open = io.open
    with pytest.MonkeyPatch.context() as patch:
        for module, name in FILE_OPERATIONS:
            patch.setattr(module, name, wrap_operation(getattr(module, name)))
        yield


@pytest.fixture(params=["change", "new file", "new file that evicts"])
def old_and_new_state(request, monkeypatch):
    old_state = create_state("Old")
    if request.param == "new file that evicts":
        monkeypatch.setattr(recent, "MAX_ENTRIES", 1)
    is_change = request.param == "change"
    return old_state, rename_cluster(old_state, "New") if is_change else create_state("New")


def test_kill_at_each_step_leaves_the_old_or_the_new_state(
    old_and_new_state, work_directory, tmp_path, monkeypatch
):
    autosave, snapshots = save_state(Autosave(), old_and_new_state[0]), []

    def copy_disk():
        """Record what a kill would leave: the files as they are, with no cleanup."""
        snapshots.append(tmp_path / str(len(snapshots)))
        shutil.copytree(work_directory, snapshots[-1] / "work")

    with intercept_file_operations(copy_disk):
        save_state(autosave, old_and_new_state[1])
    copy_disk()
    names = []
    for snapshot in snapshots:
        monkeypatch.setenv("CLUSTERLAB_DATA_DIR", str(snapshot))
        names.append(restore_name())
    old_count = names.count("Old")
    assert 8 <= old_count < len(names) and set(names[old_count:]) == {"New"}


def test_failed_write_at_each_step_is_reported_and_retried(old_and_new_state, work_directory):
    failure_count = 0
    for failing_step in count():
        shutil.rmtree(work_directory, ignore_errors=True)
        autosave, steps = save_state(Autosave(), old_and_new_state[0]), count()

        def fail_once(steps=steps, failing_step=failing_step):
            if next(steps) == failing_step:
                raise OSError(errno.ENOSPC, "No space left on device")

        with intercept_file_operations(fail_once):
            save_state(autosave, old_and_new_state[1])
        if autosave.last_error:
            failure_count += 1
            assert "no space left on device" in autosave.last_error and restore_name() == "Old"
            autosave.flush()  # As on quitting.
            assert len(list(work_directory.glob(f"{old_and_new_state[1].id}/*"))) == 4
        assert autosave.last_error is None and restore_name() == "New"
        if next(steps) <= failing_step:
            break
    assert failure_count >= 8


def test_save_loop_retries_and_reports_without_a_user_action(work_directory, monkeypatch):
    monkeypatch.setattr(autosave_module, "_DEBOUNCE_SECONDS", 0)
    monkeypatch.setattr(autosave_module, "_MIN_RETRY_SECONDS", 0.01)
    status_changes = threading.Semaphore(0)
    work_directory.touch()
    autosave = Autosave(status_changes.release).start()
    autosave.submit_state(create_state("Kept"))
    assert status_changes.acquire(timeout=TIMEOUT_SECONDS) and autosave.last_error
    work_directory.unlink()
    assert status_changes.acquire(timeout=TIMEOUT_SECONDS) and restore_name() == "Kept"


@pytest.mark.parametrize("damage", ["truncate", "delete"])
@pytest.mark.parametrize(
    ("pattern", "loss", "has_name"),
    [
        ("index", "any later changes", True),
        ("*.table", "before the change of shape", True),
        ("*.clusterlab", "its names and edits", False),
    ],
)
def test_damaged_entry_opens_from_its_intact_files(work_directory, pattern, loss, has_name, damage):
    save_state(Autosave(), create_state("Kept"))
    (path,) = work_directory.glob(f"*/{pattern}")
    path.write_bytes(path.read_bytes()[:100]) if damage == "truncate" else path.unlink()
    files = set(path.parent.iterdir())
    workspace = Workspace(autosave=Autosave())
    state = workspace.state
    assert state.title == "log.csv" and loss in workspace.loss_message
    assert state.analysis.names[0] == "Kept" if has_name else len(state.table) == 12
    save_state(workspace.autosave, state)
    assert set(path.parent.iterdir()) == files and len(workspace.autosave.list_entries()) == 2


def test_missing_upload_does_not_hide_the_analysis(work_directory):
    save_state(Autosave(), create_state("Kept"))
    next(work_directory.glob("*/*.upload")).unlink()
    workspace = Workspace(autosave=Autosave())
    assert workspace.analysis.names[0] == "Kept" and workspace.upload is None
    assert "without the original file." in workspace.loss_message


def test_upload_alone_is_read_again(work_directory):
    save_state(Autosave(), create_state("Lost"))
    for pattern in "*/*.clusterlab", "*/*.table":
        next(work_directory.glob(pattern)).unlink()
    assert len(Workspace(autosave=Autosave()).table) == 12


@pytest.mark.parametrize("cause", ["damaged or missing", "newer clusterlab"])
def test_unreadable_entry_gives_way_to_the_previous_one(work_directory, monkeypatch, cause):
    autosave = save_state(Autosave(), create_state("Old"))
    with monkeypatch.context() as patch:
        patch.setattr(entry_directory, "VERSION", 99 if "newer" in cause else 1)
        save_state(autosave, new_state := create_state("New", "new.csv"))
    for path in (work_directory / new_state.id).glob("*.*") if "damaged" in cause else ():
        path.unlink()
    workspace = Workspace(autosave=Autosave())
    assert workspace.analysis.names[0] == "Old"
    assert "“new.csv” did not come back" in workspace.loss_message
    assert cause in workspace.loss_message


def test_eviction_keeps_the_small_entries_that_fit(monkeypatch):
    monkeypatch.setattr(recent, "MAX_BYTES", 1_000_000)
    autosave, table = Autosave(), cl.read_table(LOG_CSV)
    sizes = {f"small {index}": 1 for index in range(20)} | {"large 1": 600_000, "large 2": 600_000}
    for name, size in sizes.items():
        save_state(autosave, State(replace(table, name=name), upload=Upload(b"x" * size, name)))
    assert {entry.title for entry in autosave.list_entries()} == sizes.keys() - {"large 1"}


def list_saved_names():
    autosave = Autosave()
    states = [autosave.read_entry(entry.id).state for entry in autosave.list_entries()]
    return sorted(state.analysis.names[0] for state in states)


def test_simultaneous_saves_of_two_servers_keep_both_versions(monkeypatch):
    save_state(Autosave(), create_state("Old"))
    first, second = (Workspace(autosave=Autosave()) for _ in range(2))
    first_state, second_state = rename_cluster(first.state, "A"), rename_cluster(second.state, "B")
    thread = threading.Thread(target=save_state, args=(second.autosave, second_state))
    serialize_analysis = entry_directory.serialize_analysis

    def serialize_during_other_save(analysis):
        if analysis is first_state.analysis:  # The first server has checked the revision.
            thread.start()
            thread.join(0.5)
        return serialize_analysis(analysis)

    monkeypatch.setattr(entry_directory, "serialize_analysis", serialize_during_other_save)
    save_state(first.autosave, first_state)
    thread.join()
    assert list_saved_names() == ["A", "B"]


def test_undo_does_not_overwrite_the_version_of_another_server():
    first = save_state(Autosave(), own_state := create_state("A"))
    second = Workspace(autosave=Autosave())
    save_state(second.autosave, rename_cluster(second.state, "B"))
    first.read_entry(own_state.id)
    save_state(first, own_state)
    assert list_saved_names() == ["A", "B"]
