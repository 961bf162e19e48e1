"""Exported scripts state settings explicitly and embed tables that have no source file."""

import numpy as np
import pandas as pd
import pytest

import clusterlab as cl
from clusterlab.export.script import PASTED_TABLE_NAME, generate_script
from clusterlab.tables import summarise

PASTED_TEXT = "who\tamount\tday\tnote\n" + "".join(
    f'{customer}\t{n * n},5\t{n + 13}/01/2024\t"it\'s ""{n % 2}""\\"\n'
    for n, customer in enumerate("ABCDEF" * 2)
)


def run_exported_script(analysis, **namespace):
    exec(generate_script(analysis), namespace)
    assert namespace["analysis"].clusters.tolist() == analysis.clusters.tolist()
    return namespace["analysis"]


@pytest.mark.parametrize(
    "transform",
    [
        lambda table: table,
        lambda table: table.with_kinds(missing={"amount": ["0,5"]}),
        lambda table: summarise(table, "who", sums=["amount"], days_since="day"),
    ],
)
def test_script_embeds_pasted_cells(transform):
    table = transform(cl.read_table(PASTED_TEXT.encode(), name=PASTED_TABLE_NAME))
    analysis = cl.analyze(table, "kmedoids", 2)
    assert np.array_equal(run_exported_script(analysis).prepared.matrix, analysis.prepared.matrix)


@pytest.mark.parametrize("column_count", [3, 70, 1990])
def test_script_states_columns_and_scaling_concisely(column_count):
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(12, 2000))).add_prefix("gene ")
    analysis = cl.analyze(data, "kmeans", 2, columns=list(data.columns[:column_count]))
    lines = generate_script(analysis).splitlines()
    assert "columns=columns" in generate_script(analysis) and "scaling='auto'" in generate_script(
        analysis
    )
    assert len(lines) < 35 and max(map(len, lines)) <= 88
    assert run_exported_script(analysis, data=data).columns == analysis.columns
