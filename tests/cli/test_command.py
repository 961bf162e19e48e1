import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from itertools import pairwise
from pathlib import Path

import pandas as pd
import pytest

import clusterlab as cl
from clusterlab import cli, launch
from clusterlab.export import spreadsheets
from clusterlab.methods import METHODS

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("penguins.csv", "new.csv"):
        shutil.copy(ROOT / "datasets" / "penguins.csv", name)


def test_no_subcommand_starts_the_app(monkeypatch):
    calls = []
    monkeypatch.setattr(launch, "start_app", lambda *arguments: calls.append(arguments))
    assert cli.main([]) == cli.main(["--port", "9000", "--host", "127.0.0.1", "--no-browser"]) == 0
    assert calls == [(None, None, True), ("127.0.0.1", 9000, False)]


def test_help_lists_every_method_without_importing_numpy():
    command = [sys.executable, "-X", "importtime", "-m", "clusterlab.cli", "run", "--help"]
    process = subprocess.run(command, capture_output=True, text=True, check=True)
    assert all(name in process.stdout for name in METHODS)
    assert "numpy" not in process.stderr


def test_encoding_option_is_applied_and_unused_columns_are_listed(capsys):
    Path("ru.csv").write_bytes("Город,Цена,Год\nА,1,7\nБ,2,7\nВ,9,7\nГ,8,7\n".encode("cp1251"))
    encoding = ["--encoding", "cp1251"]
    assert (
        cli.main(
            ["run", "ru.csv", "--method", "kmeans", "-k", "2", "-o", "a.clusterlab", *encoding]
        )
        == 0
    )
    printed = " ".join(capsys.readouterr().out.split())
    assert "Not used to cluster: “Город” (names the rows); “Год” (the same in every row)" in printed
    Path("ru.csv").write_bytes("Цена\n1\n9\n".encode("koi8-r"))
    assert cli.main(["assign", "a.clusterlab", "ru.csv", "--encoding", "koi8-r"]) == 0


def test_run_and_assign_agree_with_the_package(capsys):
    run_arguments = "run penguins.csv --method agglomerative --k 3 --set linkage=complete"
    assert cli.main([*run_arguments.split(), "-o", "out.CSV", "-o", "work.clusterlab"]) == 0
    assert cli.main(["assign", "work.clusterlab", "new.csv", "-o", "placed.csv"]) == 0
    analysis = cl.analyze(cl.read_table("penguins.csv"), "agglomerative", 3, linkage="complete")
    for name in ("out.CSV", "placed.csv"):
        assert pd.read_csv(name)["cluster"].equals(analysis.clusters)
    printed = capsys.readouterr()
    assert f"{analysis.names[0]}: {analysis.sizes[0]} rows" in printed.out
    assert printed.err == ""


@pytest.mark.slow
def test_every_documented_command_runs_and_writes_its_files(monkeypatch):
    start_calls = []
    monkeypatch.setattr(
        launch, "start_app", lambda *start_arguments: start_calls.append(start_arguments)
    )
    documentation = (ROOT / "docs" / "command-line.md").read_text(encoding="utf-8")
    lines = "".join(re.findall(r"```sh\n(.*?)```", documentation, re.DOTALL)).splitlines()
    assert documentation.count("```") == 2 * documentation.count("```sh") > 0
    for program, *arguments in map(shlex.split, lines):
        assert program == "clusterlab" and cli.main(arguments) == 0
        assert all(Path(name).stat().st_size for flag, name in pairwise(arguments) if flag == "-o")
    assert start_calls


@pytest.mark.parametrize("extension", ["csv", "xlsx", "html", "py", "clusterlab"])
def test_rerun_overwrites_its_own_output(extension):
    run_arguments = ["run", "penguins.csv", "--method", "kmeans", "-o", f"again.{extension}", "--k"]
    assert cli.main([*run_arguments, "2"]) == 0
    first_output = Path(f"again.{extension}").read_bytes()
    assert (
        cli.main([*run_arguments, "3"]) == 0
        and Path(f"again.{extension}").read_bytes() != first_output
    )


def test_unrelated_file_is_replaced_only_with_overwrite(capsys):
    run_arguments = ["run", "penguins.csv", "--method", "kmeans", "--k", "2", "-o", "new.csv"]
    assert cli.main(run_arguments) == 1 and "cluster" not in pd.read_csv("new.csv")
    assert cli.main([*run_arguments, "--overwrite"]) == 0 and "cluster" in pd.read_csv("new.csv")


@pytest.mark.parametrize("extension", ["csv", "py"])
def test_a_result_that_was_changed_or_copied_is_not_replaced(extension, capsys):
    run_arguments, result = (
        ["run", "penguins.csv", "--method", "kmeans", "--k", "2", "-o"],
        f"a.{extension}",
    )
    assert cli.main([*run_arguments, result]) == 0
    shutil.copy(result, copy := f"copy.{extension}")
    Path(result).write_bytes(modified_content := Path(result).read_bytes() + b"# mine\n")
    assert cli.main([*run_arguments, result]) == cli.main([*run_arguments, copy]) == 1
    assert (
        Path(result).read_bytes() == modified_content and "changed since" in capsys.readouterr().err
    )


def test_output_failure_lists_the_written_files(capsys):
    run_arguments = f"run penguins.csv --k 2 --method kmeans -o a.csv -o {'x' * 300}.csv -o b.py"
    assert cli.main(run_arguments.split()) == 1
    assert "Written: “a.csv”. Not written: “xxx" in capsys.readouterr().err
    assert Path("a.csv").exists() and not Path("b.py").exists()


def test_full_temporary_directory_raises_and_is_cleaned_up(tmp_path, monkeypatch):
    resource, rows = pytest.importorskip("resource"), pd.read_csv("penguins.csv")
    (temporary_directory := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary_directory))
    monkeypatch.setattr(spreadsheets, "_CELLS_PER_TASK", 100)
    spreadsheets.serialize_workbook({"Rows": rows})
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, limits[1]))  # Writes fail as on a full disk.
    try:
        with pytest.raises(cl.ClusterlabError, match="temporary folder"):
            spreadsheets.serialize_workbook({"Rows": rows})
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not list(temporary_directory.iterdir())


def test_comma_separated_columns_and_tilde_file_names_are_accepted(capsys):
    run_arguments = (
        "run penguins.csv --method kmeans --k 2 -o ~draft.csv --columns body_mass_g, year"
    )
    assert cli.main(run_arguments.split()) == 0 and Path("~draft.csv").exists()
    assert "“body_mass_g” and “year”" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("run absent.csv", "absent.csv"),
        ("run penguins.csv --k 0", "at least 1"),
        ("run penguins.csv --k many", "many"),
        ("run penguins.csv --method magic", "magic"),
        ("run penguins.csv --columns wings", "wings"),
        ("run penguins.csv --method kmeans --set k", "NAME=VALUE"),
        ("run penguins.csv --method agglomerative --k 3 --set height=1", "only one of the two"),
        ("run penguins.csv -o out.pdf", ".xlsx"),
        ("run penguins.csv -o nowhere/out.csv", "nowhere"),
        (f"run penguins.csv --k 2 --method kmeans -o {'x' * 300}.csv", "cannot be written"),
        ("run penguins.csv -o ./penguins.csv", "never overwritten"),
        ("run penguins.csv -o penguins.csv --overwrite", "never overwritten"),
        ("run penguins.csv -o first.csv -o new.csv", "--overwrite"),
        ("run penguins.csv -o first.csv -o .", "is a folder"),
        ("run penguins.csv -o new.csv/out.csv", "not a folder"),
        ("run ~absent.csv", "absent.csv"),
        ("assign work.clusterlab new.csv -o new.csv", "never overwritten"),
        ("assign penguins.csv new.csv", "not a saved analysis"),
        ("--port 70000", "70000"),
    ],
)
def test_invalid_input_prints_one_error_line_and_changes_no_file(command, cause, capsys):
    original_files = {path: path.read_bytes() for path in Path().iterdir()}
    with pytest.raises(SystemExit) as exit_info:
        sys.exit(cli.main(command.split()))
    message = capsys.readouterr().err
    assert exit_info.value.code and cause in message and message.count("\n") == 1
    assert {path: path.read_bytes() for path in Path().iterdir()} == original_files


def test_control_codes_in_a_table_do_not_reach_the_terminal(capsys):
    pd.DataFrame({"a\x1b[2J": [1.5, 2, 8, 9], "b": [2, 3.5, 9, 7]}).to_parquet("odd.parquet")
    assert cli.main(["run", "odd.parquet", "--method", "kmeans", "--k", "2"]) == 0
    assert "\x1b" not in capsys.readouterr().out
