"""The methods text names the missing codes and substitutions behind the clustered values."""

import numpy as np
import pandas as pd
import pytest

import clusterlab as cl
from clusterlab.export.methods_text import build_methods_paragraph
from clusterlab.export.substitutions import describe_substitutions
from clusterlab.tables import summarise

SPEND_NOTE = "In “spend”, 555 was taken to mean a gap (2 cells)."


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    columns = {
        "customer": [f"C{number % 20:03}" for number in range(60)],
        "spend": [555, 555, *rng.uniform(5, 50, 58).round(2)],
        "lead": ["<0.05", *rng.uniform(0.1, 2, 59).round(2)],
        "unused": [444, *rng.uniform(5, 50, 59).round(2)],
    }
    table = cl.read_table(pd.DataFrame(columns).to_csv(index=False).encode())
    return table.with_kinds(missing={"spend": [555], "unused": [444]})


def test_codes_and_substitutions_of_clustered_columns_are_stated(table):
    analysis = cl.analyze(table, "kmeans", k=2, columns=["spend", "lead"])
    limit_note = table.column("lead").note
    assert "<" in limit_note
    assert describe_substitutions(analysis) == [SPEND_NOTE, limit_note]
    assert f"{SPEND_NOTE} {limit_note}" in build_methods_paragraph(analysis)


def test_codes_of_summarised_column_are_stated(table):
    analysis = cl.analyze(summarise(table, "customer", sums=["spend"]), "kmeans", k=2)
    assert describe_substitutions(analysis) == [SPEND_NOTE]
