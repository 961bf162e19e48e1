import numpy as np
import pandas as pd
import pytest

from clusterlab.tables import Role, as_table, families

ROW_COUNT = 80


def make_columns(rng, kind, names):
    generators = {
        "number": lambda: rng.normal(50, 9, ROW_COUNT),
        "yes/no": lambda: rng.choice(["Yes", "No"], ROW_COUNT),
        "scale": lambda: rng.integers(1, 7, ROW_COUNT),
        "category": lambda: (
            rng.choice(list("abcd"), ROW_COUNT).astype(object) + str(rng.integers(999))
        ),
        "sparse": lambda: np.where(np.arange(ROW_COUNT) < 9, rng.random(ROW_COUNT), np.nan),
        "degrees": lambda: rng.uniform(40, 41, ROW_COUNT),
        "text": lambda: [
            f"the parcel number {index} came far too late again" for index in range(ROW_COUNT)
        ],
    }
    return {name: generators[kind]() for name in names.split()}


def make_table(*column_specs):
    rng = np.random.default_rng(0)
    pairs = (make_columns(rng, *spec.split(": ")).items() for spec in column_specs)
    return as_table(pd.DataFrame(dict(pair for spec in pairs for pair in spec)))


@pytest.mark.parametrize(
    ("column_specs", "expected"),
    [
        (["yes/no: a b c d e f", "number: Age visits", "category: Gender"], "a b c d e f"),
        (["scale: a b c d e f education", "number: age"], "a b c d e f"),
        (["yes/no: a b c", "scale: legs", "yes/no: d e f"], "a b c legs d e f"),
        (["category: party", "yes/no: a b education c d"], "a b education c d"),
        (["category: a b c d e", "number: fee months"], "a b c d e fee months"),
        (["number: a b c d", "category: island colour", "yes/no: tagged"], "a b c d"),
        (["number: age income spend"], "age income spend"),
        (["number: a b c", "sparse: rare"], "a b c"),
        (["degrees: latitude longitude", "number: a b c d"], "a b c d"),
        (["degrees: latitude longitude", "number: a"], "latitude longitude"),
        (["text: comment", "scale: stars"], "comment"),
    ],
)
def test_default_clustered_columns_match_main_family(column_specs, expected):
    assert make_table(*column_specs).names(Role.CLUSTER) == tuple(expected.split())


def test_families_partition_clusterable_columns():
    table = make_table("scale: a b c d e", "number: age spend", "degrees: latitude longitude")
    assert {family.title: " ".join(family.columns) for family in families(table)} == {
        "Answers from 1 to 6": "a b c d e",
        "Other numbers": "spend",
        "Demographics": "age",
        "Places": "latitude longitude",
    }
