from pathlib import Path

import numpy as np
import pytest

import clusterlab as cl

PATH = Path(__file__).parents[1] / "data" / "default_answers" / "categories_beside_noise.csv"
NUMBERS, CATEGORIES = ["age", "income"], ["plan", "channel", "payment"]


@pytest.fixture(scope="module")
def table():
    return cl.read_table(PATH)


@pytest.mark.parametrize("k", [None, 4])
def test_family_with_groups_replaces_default_columns_without_any(table, k):
    analysis = cl.analyze(table, k=k)
    assert analysis.columns == CATEGORIES and analysis.requested_config.columns is None
    assert "show no groups" in analysis.prepared.receipt[0]


def test_chosen_columns_are_kept(table):
    assert cl.analyze(table, columns=NUMBERS).columns == NUMBERS


@pytest.mark.parametrize("relation", ["independent", "nested"])
def test_categories_without_groups_are_not_used(table, relation):
    rng = np.random.default_rng(0)
    codes = rng.integers(12, size=(3, len(table)))
    codes = codes % 3 if relation == "independent" else codes[0] // [[1], [2], [4]]
    levels = {
        name: [f"{name} {c}" for c in row] for name, row in zip(CATEGORIES, codes, strict=True)
    }
    assert set(cl.analyze(table.frame.assign(**levels)).columns) <= set(NUMBERS)


def test_default_columns_are_kept_once_their_role_is_chosen(table):
    chosen = table.with_roles({"age": "describe"}).with_roles({"age": "cluster"})
    assert set(cl.analyze(chosen).columns) <= set(NUMBERS)
