"""The app's peak memory while its owner changes a large simulated table and undoes the changes.

python benchmarks/undo_memory.py [--rows 500000] [--columns 20] [--rounds 2]

The Cluster page runs in this process after each step, with autosave on. The exit code is 1 if the
peak exceeds the documented bound. Linux only.
"""

import argparse
import os
import re
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from clusterlab import launch

BOUND_BYTES = 1_600_000_000


def read_memory(field: str) -> int:
    """Return "VmRSS" (current) or "VmHWM" (peak) in bytes."""
    match = re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())
    assert match is not None
    return 1024 * int(match[1])


def main(row_count: int, column_count: int, round_count: int) -> int:
    from serving import make_csv_bytes
    from streamlit.testing.v1 import AppTest

    import clusterlab as cl
    from clusterlab.analysis import Settings
    from clusterlab.runtime.paths import APP_ROOT
    from clusterlab.ui.server import sessions
    from clusterlab.ui.state import State, Upload, Workspace, reconciliation
    from clusterlab.ui.state.autosave import Autosave

    with ProcessPoolExecutor(1) as executor:  # Writing the file must not count towards the peak.
        upload = Upload(executor.submit(make_csv_bytes, row_count, column_count).result(), "a.csv")
    workspace = Workspace(autosave=(autosave := Autosave().start()))
    sessions.get_session_store().get_or_create("owner", lambda: workspace)
    app = AppTest.from_file(str(APP_ROOT / "app.py"), default_timeout=3600)
    app.session_state["visitor"] = "owner"
    app.switch_page("pages/cluster.py")

    def run_page(label: str) -> None:
        app.run()
        assert not app.exception and not app.error and workspace.state.is_fitted
        print(
            f"{label:<42} {read_memory('VmRSS') / 1e9:.2f} GB, "
            f"peak {read_memory('VmHWM') / 1e9:.2f} GB, {len(workspace.history.steps)} steps",
            flush=True,
        )

    def generate_states(index: int) -> Iterator[State]:
        """Yield changes that each need a new matrix, a new table or a new fit."""
        for scaling in "minmax", "robust", "standard":
            yield replace(workspace.state, config=replace(workspace.config, scaling=scaling))
        table = workspace.table.with_roles({f"measure_{index}": "describe"})
        yield reconciliation.reconcile_with_table(workspace.state, table)[0]
        table = workspace.table.with_kinds(missing={"measure_5": [-999 - index]})
        yield reconciliation.reconcile_with_table(workspace.state, table)[0]
        yield replace(workspace.state, settings=Settings("kmeans", 4 + index % 2))
        assert workspace.analysis is not None
        yield workspace.state.with_analysis(workspace.analysis.renamed({1: f"Name {index}"}))

    table = cl.read_table(upload.data, name=upload.name)
    workspace.push_state(State(table, settings=Settings("kmeans", 5), upload=upload))
    del table
    run_page("Open")
    for index in range(round_count):
        for state in generate_states(index):
            workspace.push_state(state)
            del state
            run_page(workspace.history.current.action)
    for _ in range(min(workspace.history.position, 5)):
        workspace.move_in_history(-1)
        run_page("Undo")
    autosave.flush()
    assert autosave.last_error is None
    peak_bytes = read_memory("VmHWM")
    print(f"Peak: {peak_bytes / 1e9:.2f} GB, {peak_bytes / BOUND_BYTES:.2f} times the bound")
    return int(peak_bytes > BOUND_BYTES)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--rows", type=int, default=500_000)
    parser.add_argument("--columns", type=int, default=20)
    parser.add_argument("--rounds", type=int, default=2)
    arguments = parser.parse_args()
    launch.configure_process()  # As the server does, before the libraries are imported.
    with TemporaryDirectory() as os.environ["CLUSTERLAB_DATA_DIR"]:
        raise SystemExit(main(arguments.rows, arguments.columns, arguments.rounds))
