"""The macOS and Linux starters, run on a copy of the project with mock executables."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(os.name == "nt", reason="The starters are shell scripts.")

ROOT = Path(__file__).parents[1]
STARTERS = ("Start on Linux.sh", "Start on Mac.command")
SYSTEM_DIRECTORIES = ":/opt/homebrew/bin:/usr/local/bin"
SYNC_CALL = "uv sync --inexact --no-compile-bytecode"
EXPECTED_CALLS = [SYNC_CALL, "python -m clusterlab.cli --port 1"]


def write_mock(path, body=""):
    """Write an executable that logs its name and arguments to $CALL_LOG, then runs `body`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f'#!/bin/sh\necho "{path.name} $*" >> "$CALL_LOG"\n{body}\n')
    path.chmod(0o755)


@pytest.fixture
def project(tmp_path):
    """A project directory with a mock .venv, next to the `bin` directory that is the whole PATH."""
    project = tmp_path / "my project (1)"
    (project / "packaging").mkdir(parents=True)
    for name in STARTERS:
        shutil.copy(ROOT / name, project)
    # A real uv in one of the system directories must not be found.
    script = (ROOT / "packaging/start.sh").read_text()
    assert SYSTEM_DIRECTORIES in script
    (project / "packaging/start.sh").write_text(script.replace(SYSTEM_DIRECTORIES, ""))
    write_mock(project / ".venv/bin/python")
    (project / ".venv/model-requested").touch()
    write_mock(tmp_path / "bin/uname", "echo Linux")
    for name in ("dirname", "cp", "mkdir"):
        (tmp_path / "bin" / name).symlink_to(shutil.which(name))
    return project


def run_starter(project, starter=STARTERS[0]):
    """Return the exit code, the output, and the logged calls other than platform queries."""
    home, call_log = project.parent, project.parent / "calls.log"
    call_log.write_text("")
    result = subprocess.run(
        [project / starter, "--port", "1"],
        env={"PATH": str(home / "bin"), "HOME": str(home), "CALL_LOG": str(call_log)},
        cwd=home,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    lines = call_log.read_text().splitlines()
    calls = [line for line in lines if not line.startswith(("uname", "sysctl"))]
    return result.returncode, result.stdout, calls


@pytest.mark.parametrize("starter", STARTERS)
@pytest.mark.parametrize("uv_directory", ["bin", ".local/bin"])
def test_starter_syncs_the_environment_and_starts_the_app(project, starter, uv_directory):
    write_mock(project.parent / uv_directory / "uv")
    exit_code, _, calls = run_starter(project, starter)
    assert (exit_code, calls) == (0, EXPECTED_CALLS)


def test_starter_requests_the_model_once_and_starts_even_if_that_fails(project):
    write_mock(project.parent / "bin/uv")
    write_mock(project / ".venv/bin/python", '[ "$3" != download-model ]')
    (project / ".venv/model-requested").unlink()
    exit_code, _, calls = run_starter(project)
    assert exit_code == 0
    assert calls == [SYNC_CALL, "python -m clusterlab.cli download-model", EXPECTED_CALLS[1]]
    assert run_starter(project)[2] == EXPECTED_CALLS


def test_starter_installs_uv_with_pip_once(project):
    write_mock(project.parent / "wheel/uv")
    write_mock(project.parent / "venv/python", "cp ../wheel/uv .uv/bin")
    write_mock(project.parent / "bin/python3", "mkdir -p .uv/bin && cp ../venv/python .uv/bin")
    exit_code, _, calls = run_starter(project)
    assert exit_code == 0 and calls[0] == "python3 -m venv .uv" and calls[2:] == EXPECTED_CALLS
    assert run_starter(project)[2] == EXPECTED_CALLS


@pytest.mark.parametrize("has_broken_python", [False, True])
def test_starter_prints_the_install_command_if_uv_is_unavailable(project, has_broken_python):
    if has_broken_python:
        write_mock(project.parent / "bin/python3", "exit 1")
    exit_code, output, calls = run_starter(project)
    assert exit_code == 1 and "uv/install.sh | sh" in output
    assert calls == ["python3 -m venv .uv"] * has_broken_python


def test_starter_does_not_start_the_app_after_a_failed_sync(project):
    write_mock(project.parent / "bin/uv", "exit 2")
    exit_code, output, calls = run_starter(project)
    assert (exit_code, calls) == (1, [SYNC_CALL])
    assert "Check the internet connection" in output


@pytest.mark.parametrize(("sysctl_body", "is_supported"), [("echo 1", True), ("exit 1", False)])
def test_starter_rejects_only_intel_macs(project, sysctl_body, is_supported):
    write_mock(project.parent / "bin/uv")
    write_mock(project.parent / "bin/uname", "echo Darwin")
    write_mock(project.parent / "bin/sysctl", sysctl_body)
    _, output, calls = run_starter(project, STARTERS[1])
    assert calls == EXPECTED_CALLS * is_supported
    assert ("Intel Macs" in output) != is_supported
