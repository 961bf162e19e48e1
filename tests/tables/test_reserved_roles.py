"""Outcome and survey weight columns are detected, validated and excluded from clustering."""

import struct

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import clusterlab as cl
from clusterlab.tables import as_table

RNG = np.random.default_rng(0)
BASE_FRAME = pd.DataFrame({"spend": RNG.normal(50, 9, 40), "tenure": RNG.normal(20, 4, 40)})
BINARY_VALUES = np.tile([0, 1, 0, 0], 10)
UNIT_MEAN_VALUES = np.tile([0.4, 1.6, 0.9, 1.1], 10)


@pytest.mark.parametrize(
    ("header", "values", "role"),
    [
        ("Churn", np.where(BINARY_VALUES, "Yes", "No"), "outcome"),
        ("is_churned", BINARY_VALUES, "outcome"),
        ("Attrition_Flag", np.where(BINARY_VALUES, "Attrited", "Existing"), "outcome"),
        ("outcome", UNIT_MEAN_VALUES, "outcome"),
        ("response", UNIT_MEAN_VALUES, "cluster"),
        ("Sampling weight", 900 * UNIT_MEAN_VALUES, "weight"),
        ("surveyWeight", UNIT_MEAN_VALUES, "weight"),
        ("final_weight", UNIT_MEAN_VALUES, "weight"),
        ("final_weight", 70 * UNIT_MEAN_VALUES, "cluster"),
        ("weight", UNIT_MEAN_VALUES, "weight"),
        ("weight", 1.05 * UNIT_MEAN_VALUES, "cluster"),
    ],
)
def test_role_is_inferred_from_header_and_values(header, values, role):
    assert as_table(BASE_FRAME.assign(**{header: values})).column(header).role == role


def test_second_weight_column_is_not_clustered():
    table = as_table(BASE_FRAME.assign(dweight=UNIT_MEAN_VALUES, pspwght=UNIT_MEAN_VALUES[::-1]))
    assert table.names("weight") == ("dweight",) and table.names("cluster") == ("spend", "tenure")


def test_new_outcome_replaces_previous_outcome():
    table = as_table(BASE_FRAME.assign(churn=BINARY_VALUES)).with_roles({"spend": "outcome"})
    assert table.names("outcome") == ("spend",) and table.column("churn").role == "describe"


def test_declared_spss_weight_is_used(tmp_path):
    frame = BASE_FRAME.assign(said="x" * 20, w=300 * UNIT_MEAN_VALUES)[
        ["spend", "said", "w", "tenure"]
    ]
    labels, missing = {"spend": "All spent"}, {"spend": [999.0]}
    pyreadstat.write_sav(frame, tmp_path / "a.sav", column_labels=labels, missing_ranges=missing)
    data = bytearray((tmp_path / "a.sav").read_bytes())
    assert cl.read_table(bytes(data)).names("weight") == ()
    struct.pack_into("<i", data, 76, 5)  # The 20-character string takes three of the five records.
    table = cl.read_table(bytes(data))
    assert table.names("weight") == ("w",) and table.names("cluster") == ("spend", "tenure")


@pytest.mark.parametrize(
    ("first_weights", "message"),
    [([-1.0, -2.0], "2 negative weights"), ([np.nan, 1.0], "1 missing weight")],
)
def test_invalid_weights_raise_with_count(first_weights, message):
    table = as_table(BASE_FRAME.assign(w=np.r_[first_weights, UNIT_MEAN_VALUES[2:]]))
    with pytest.raises(cl.ClusterlabError, match=f"“w” cannot weight the rows: it has {message}"):
        table.with_roles({"w": "weight"})
