"""The options of `clusterlab run` that reshape, join and compute."""

from pathlib import Path

import pandas as pd
import pytest

from clusterlab.cli import main
from clusterlab.examples.simulated import generate_sales


@pytest.fixture(autouse=True)
def _write_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (log := generate_sales()).to_csv("log.csv", index=False)
    people = pd.DataFrame({"id": log["customer"].unique()})
    people.assign(age=20.5 + people.index % 40).to_csv("people.csv", index=False)


def run_command(line):
    return main(["run", "log.csv", "--method", "kmeans", "--k", "3", *line.split()])


def test_log_is_not_reshaped_unasked(capsys):
    assert run_command("-o out.csv") == 0
    assert "--reshape customers" in " ".join(capsys.readouterr().out.split())
    assert len(pd.read_csv("out.csv")) == len(generate_sales())


def test_join_reshape_and_compute_are_in_the_output_and_the_script(capsys):
    options = "--join people.csv customer id --reshape --compute age / orders pace"
    assert run_command(f"{options} -o out.csv -o out.py") == 0
    assert capsys.readouterr().out.count("of net revenue") >= 3
    result, namespace = pd.read_csv("out.csv"), {}
    assert result["pace"].tolist() == pytest.approx((result["age"] / result["orders"]).tolist())
    exec(Path("out.py").read_text(encoding="utf-8"), namespace)
    assert namespace["analysis"].clusters.tolist() == result["cluster"].tolist()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--reshape shops", "It offers “customers”"),
        ("--join people.csv", "--join needs"),
        ("--compute amount power items", "Use one of: product"),
        ("--join people.csv customer id -o people.csv --overwrite", "people.csv"),
    ],
)
def test_bad_option_is_refused(capsys, line, message):
    assert run_command(line) == 1
    assert message in capsys.readouterr().err
