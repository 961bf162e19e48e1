"""The wheel contains the whole app, and works outside the checkout."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.mark.slow
def test_the_wheel_runs_the_main_job_outside_the_checkout(tmp_path):
    command = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", tmp_path, ROOT]
    environment = os.environ | {"HATCH_BUILD_NO_HOOKS": "1"}
    subprocess.run(command, env=environment, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    app_directory = tmp_path / "site" / "clusterlab" / "_app"
    assert {page.name for page in (app_directory / "pages").glob("*.py")} == {
        page.name for page in (ROOT / "pages").glob("*.py")
    }
    assert "127.0.0.1" in (app_directory / ".streamlit" / "config.toml").read_text()
    code = "import clusterlab.cli as cli; print(cli.__file__); cli.main()"
    arguments = [
        "run",
        app_directory / "datasets" / "penguins.csv",
        "--method",
        "kmeans",
        "--k",
        "3",
        "-o",
        "out.csv",
    ]
    result = subprocess.run(
        [sys.executable, "-c", code, *arguments],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(tmp_path / "site")},
        check=True,
        capture_output=True,
        text=True,
    )
    assert result.stdout.startswith(str(tmp_path))
    lines = (tmp_path / "out.csv").read_text(encoding="utf-8-sig").splitlines()
    assert len(lines) == 345
    assert lines[1].startswith("Adelie,Torgersen,39.1,18.7,181,3750,male,2007,")
