"""The CLI on a survey with an outcome and weights, and tracking of new rows."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from clusterlab import cli

RUN_ARGUMENTS = ["run", "last.csv", "--method", "kmeans", "-k", "2"]


@pytest.fixture(autouse=True)
def customers(tmp_path, monkeypatch):
    """60 low spenders with weight 1, and 40 high spenders with weight 3."""
    monkeypatch.chdir(tmp_path)
    is_high_spender = np.arange(100) >= 60
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 2)), columns=["a", "b"])
    frame = frame.add(20 + 20 * is_high_spender, axis=0).round(2).assign(w=1 + 2 * is_high_spender)
    frame = frame.assign(gone=np.where(np.arange(100) < 15, "yes", "no"))
    frame.insert(0, "customer id", [f"C{number:03}" for number in range(100)])
    frame.to_csv("last.csv", index=False)
    return frame


def test_summary_reports_the_outcome_first_and_uses_weights(capsys):
    assert cli.main([*RUN_ARGUMENTS, "--outcome", "gone", "--weight", "w", "-o", "deck.pptx"]) == 0
    printed = " ".join(capsys.readouterr().out.split())
    assert "Columns: “a” and “b”" in printed and "60 rows, 33%" in printed
    assert "of the customers but 100% of the “gone” cases. Gone is 25% in" in printed
    assert "against 8% overall. Verdict" in printed
    assert "The clustering itself is not weighted" in printed and Path("deck.pptx").exists()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--outcome w --weight w", "cannot be both"),
        ("--weight gone", "holds no numbers"),
        ("--outcome churn", "“churn”"),
    ],
)
def test_invalid_outcome_or_weight_is_rejected(options, cause, capsys):
    assert cli.main([*RUN_ARGUMENTS, *options.split()]) == 1
    assert cause in capsys.readouterr().err


def test_moves_are_written_where_ids_match(customers, capsys):
    assert cli.main([*RUN_ARGUMENTS, "--columns", "a", "b", "-o", "work.clusterlab"]) == 0
    customers.loc[0, ["a", "b"]] = 40.0
    customers.loc[1, "customer id"] = "C999"
    customers.to_csv("now.csv", index=False)
    assign_arguments = ["assign", "work.clusterlab", "now.csv", "--moves", "moves.csv"]
    assert cli.main(assign_arguments) == 0
    changes = pd.read_csv("moves.csv", index_col="customer id")["change"]
    assert dict(changes[changes != "stayed"]) == {"C000": "moved", "C001": "left", "C999": "joined"}
    assert "98 stayed" in capsys.readouterr().out
    assert cli.main([*assign_arguments, "-o", "./moves.csv"]) == 1
    customers.drop(columns="customer id").to_csv("now.csv", index=False)
    assert cli.main(assign_arguments) == 1 and "No ids match" in capsys.readouterr().err
