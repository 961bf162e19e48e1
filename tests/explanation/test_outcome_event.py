import io

import numpy as np
import pandas as pd
import pytest

import clusterlab as cl
from clusterlab.cli import main
from clusterlab.export.script import generate_script


def make_csv(name, cells):
    values = np.random.default_rng(0).normal(size=(len(cells), 2)).round(3)
    return (
        pd.DataFrame(values, columns=["a", "b"])
        .assign(**{name: cells})
        .to_csv(index=False)
        .encode()
    )


STATUS_CSV = make_csv("end", ["Lost"] * 30 + ["Retained"] * 70)


@pytest.mark.parametrize(
    "spellings", [("Yes", "Y", "No", "N"), ("TRUE", "1", "false", "0"), ("yes", "y.", "n", "No")]
)
def test_spellings_of_yes_and_no_are_joined(spellings):
    table = cl.read_table(make_csv("churn", np.repeat(spellings, [8, 19, 40, 33])))
    assert cl.analyze(table, "kmeans", 2).outcome.iloc[-1, 0] == pytest.approx(0.27)


@pytest.mark.parametrize("codes", [("F", "K", "N", "No", "Y"), ("F", "N", "T")])
def test_letter_codes_are_not_joined(codes):
    assert cl.read_table(make_csv("block", np.repeat(codes, 20))).column("block").levels == codes


def test_new_rows_may_use_another_spelling():
    table = cl.read_table(make_csv("member", ["Yes", "No"] * 30))
    analysis = cl.analyze(table, "kmeans", 2, columns=["a", "member"])
    assert analysis.assign({"a": 0.1, "member": "Y"})["fits"].all()


def test_event_is_kept_in_saved_analysis_and_script(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.csv").write_bytes(STATUS_CSV)
    default = cl.analyze(cl.read_table("a.csv").with_roles({"end": "outcome"}), "kmeans", 2)
    analysis, namespace = default.with_outcome_event("lost"), {}
    analysis.save(saved := io.BytesIO())
    exec(generate_script(analysis), namespace)
    for result in analysis, cl.load(saved.getvalue()), namespace["analysis"]:
        assert result.outcome.iloc[-1, :1].to_dict() == pytest.approx({"end (Lost)": 0.3})
    assert analysis.with_outcome_event(None).outcome.iloc[-1, 0] == pytest.approx(0.7)
    with pytest.raises(cl.ClusterlabError, match="Choose from “Lost” and “Retained”"):
        default.with_outcome_event("Won")


def test_command_takes_event(tmp_path, capsys):
    (path := tmp_path / "a.csv").write_bytes(STATUS_CSV)
    options = ["--method", "kmeans", "--k", "2", "--outcome", "end", "--event", "Lost"]
    assert main(["run", str(path), *options]) == 0
    assert "is 30% overall" in " ".join(capsys.readouterr().out.split())


def test_page_changes_event(open_app):
    app = open_app("understand", cl.read_table(STATUS_CSV).with_roles({"end": "outcome"}))
    app.selectbox(key="event").set_value("Lost").run()
    assert any("is 30% overall" in text.value.replace("\\", "") for text in app.markdown)
