"""The memory limit of the undo history."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import clusterlab as cl
from clusterlab.methods import METHODS
from clusterlab.runtime.cache import LRUCache
from clusterlab.runtime.footprint import measure_footprint
from clusterlab.runtime.paths import DATASETS
from clusterlab.ui.state import State, Upload, Workspace, history, workspaces

TABLE = cl.read_table(
    b"x,y\n" + b"".join(b"%.1f,%.1f\n" % (n % 7 / 3, n * n / 9) for n in range(60))
)
RESULT_BYTES = 10_000_000


def count_bytes(*roots):
    return sum(measure_footprint(roots).values())


def test_footprint_counts_shared_data_once_and_includes_caches():
    array, cache = np.zeros(1000), LRUCache(2)
    cache.get_or_compute("key", lambda: {"views": (array[:10], array[10:], b"x" * 500)})
    assert count_bytes(cache, array) == 8500
    frame = pd.DataFrame({"number": np.zeros(5000), "text": ["twelve bytes"] * 5000})
    expected = frame.memory_usage(index=False, deep=True).sum()
    assert count_bytes(frame, [frame]) == pytest.approx(expected, rel=0.02)


@pytest.fixture
def workspace(monkeypatch):
    """A workspace with memory for three times `RESULT_BYTES`."""
    for module in history, workspaces:
        monkeypatch.setattr(module, "MAX_HISTORY_BYTES", int(3.5 * RESULT_BYTES))
    return Workspace(TABLE)


def test_older_steps_are_packed_and_undo_restores_them_exactly(workspace):
    analyses = []
    for seed in range(8):
        analysis = cl.analyze(TABLE, "kmeans", 2, seed=seed).split(1).renamed({1: f"Name {seed}"})
        analysis.cache.get_or_compute("large", lambda: np.empty(RESULT_BYTES, np.uint8))
        workspace.push_state(replace(workspace.state, settings=analysis.requested_settings))
        workspace.replace_state(workspace.state, workspace.state.with_analysis(analysis))
        analyses.append(analysis)
        assert count_bytes(workspace.history) < history.MAX_HISTORY_BYTES + RESULT_BYTES
    assert any(step.packed_analyses for step in workspace.history.steps)
    for expected in reversed(analyses):
        actual = workspace.analysis
        assert workspace.state.is_fitted and actual.clusters.equals(expected.clusters)
        for name in "names", "edits", "colors", "settings":
            assert getattr(actual, name) == getattr(expected, name)
        workspace.move_in_history(-1)


def test_stashed_analyses_count_towards_the_limit(workspace):
    analyses = tuple(cl.analyze(TABLE, "kmeans", 2, seed=seed) for seed in range(6))
    for analysis in analyses:
        analysis.cache.get_or_compute("large", lambda: np.empty(RESULT_BYTES, np.uint8))
    workspace.push_state(State(TABLE, stashed_analyses=analyses))
    assert workspace.state.stashed_analyses == analyses[:3]


def test_oldest_steps_are_dropped_when_their_files_do_not_fit(workspace):
    for index in range(6):
        upload = Upload(bytes(RESULT_BYTES), f"file {index}")
        workspace.push_state(State(TABLE, upload=upload))
    names = [step.state.upload.name for step in workspace.history.steps]
    assert names == ["file 3", "file 4", "file 5"]


@pytest.mark.parametrize("method", ["auto", *METHODS])
def test_packing_keeps_the_result_of_each_method(method):
    table = cl.read_table(DATASETS / "penguins.csv")
    columns = ["island", "sex"] if method == "latent_class" else None
    analysis = cl.analyze(table, method, columns=columns)
    step = history.Step(State(table).with_analysis(analysis)).to_packed()
    assert id(analysis.prepared.matrix) not in measure_footprint([step])
    state = step.to_unpacked().state
    assert state.is_fitted and state.analysis.clusters.equals(analysis.clusters)
    np.testing.assert_array_equal(state.analysis.prepared.matrix, analysis.prepared.matrix)
