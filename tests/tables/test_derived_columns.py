"""A quantity counts once: derived columns, metadata and ids stay out of the clustering."""

import numpy as np
import pandas as pd
import pytest

from clusterlab.tables import as_table, read_table

ROW_COUNT = 150
RNG = np.random.default_rng(0)
BASE = pd.DataFrame(RNG.lognormal([3, 4, 5], 0.4, (ROW_COUNT, 3)).round(1), columns=list("abc"))
NOISE = RNG.normal(size=ROW_COUNT)
SITES = RNG.integers(4, size=ROW_COUNT)
SITE_NAMES = np.array(["Harbour", "Mill", "Depot", "Yard"])[SITES]


def read_frame(frame):
    return read_table(frame.to_csv(index=False).encode())


@pytest.mark.parametrize("is_shuffled", [False, True])
@pytest.mark.parametrize(
    ("values", "sources", "role"),
    [
        (((BASE.a - BASE.a.mean()) / BASE.a.std()).round(2), "a", "ignore"),
        (np.log10(BASE.b).round(3), "b", "ignore"),
        (np.log1p(BASE.b), "b", "ignore"),
        (500 - BASE.c, "c", "ignore"),
        ((1.8 * BASE.c + 32).round(), "c", "ignore"),
        ((235 / BASE.a).round(2), "a", "ignore"),
        (BASE.sum(axis=1).round(1), "abc", "describe"),
        (BASE.mean(axis=1).round(1), "abc", "describe"),
        ((BASE.b + 1.96 * BASE.a).round(2), "ab", "describe"),
        (pd.qcut(BASE.a, 3, ["Low", "Medium", "High"]), "a", "describe"),
    ],
)
def test_function_of_other_columns_is_not_clustered(values, sources, role, is_shuffled):
    frame = BASE.assign(extra=values)
    table = read_frame(frame.sample(frac=1, random_state=0) if is_shuffled else frame)
    assert table.names("cluster") == ("a", "b", "c")
    assert (table.column("extra").derived_from, table.column("extra").role) == ((*sources,), role)
    assert sum("counts once" in note for note in table.notes) == 1


@pytest.mark.parametrize(
    "values", [np.log(BASE.a), (BASE.a - BASE.a.mean()) / BASE.a.std(), BASE.sum(axis=1)]
)
def test_originals_are_kept_when_the_derived_column_comes_first(values):
    table = read_frame(BASE.assign(extra=values)[["extra", *BASE]])
    assert table.names("cluster") == ("a", "b", "c")


@pytest.mark.parametrize(
    "frame",
    [
        BASE.assign(d=(BASE.c + 0.01 * BASE.c.std() * NOISE).round(1)),
        BASE.assign(d=(BASE.sum(axis=1) + NOISE).round(1)),
        BASE.cumsum().round(1),
        (100 * BASE.div(BASE.sum(axis=1), axis=0)).round(2),
        BASE.assign(d=3.5 * (BASE.index == 7), e=2.5 * (BASE.index == 7)),
        pd.DataFrame(np.outer(NOISE, np.linspace(1, 2, 40)).round(3)).add_prefix("nm "),
    ],
    ids=["repeat", "near total", "trends", "shares", "sparse", "spectrum"],
)
def test_correlated_measurements_all_cluster(frame):
    assert as_table(frame).names("cluster") == tuple(frame)


def test_relation_must_hold_outside_the_sample():
    frame = pd.DataFrame({"a": np.random.default_rng(0).normal(size=5000)})
    frame["b"] = 2 * frame["a"] + (frame.index == 2)
    assert as_table(frame).names("cluster") == ("a", "b")


def test_total_of_a_wide_table_is_not_clustered():
    counts = pd.DataFrame(np.random.default_rng(0).normal(50, 9, (30, 60)).round(1))
    table = as_table(counts.add_prefix("item ").assign(all=counts.sum(axis=1)))
    assert table.names("describe") == ("all",)


def test_code_beside_its_label_is_ignored_but_an_amount_is_not():
    frame = BASE.assign(branch=SITES + 1, Site=SITE_NAMES, rent=410 + 95 * SITES)
    table = read_frame(frame.drop(columns="rent"))
    assert table.column("branch").reason == "a code for “Site”"
    assert read_frame(frame.drop(columns="branch")).column("rent").role == "cluster"


def test_chosen_role_of_a_derived_column_survives_retyping():
    table = read_frame(BASE.assign(extra=2 * BASE.a)).with_roles({"extra": "cluster"})
    assert table.with_kinds({"b": "number"}).column("extra").role == "cluster"


def test_array_columns_are_all_clustered():
    assert len(as_table(BASE.assign(extra=2 * BASE.a).to_numpy()).names("cluster")) == 4


@pytest.mark.parametrize(
    ("columns", "is_clustered"),
    [
        ({"Progress": NOISE}, True),
        (
            {"ResponseId": BASE.index, "Progress": NOISE, "Duration (in seconds)": NOISE[::-1]},
            False,
        ),
        ({"a_confidence": NOISE}, False),
        ({"consumer_confidence": NOISE}, True),
        ({"Standard error of a": np.abs(NOISE)}, False),
        ({"tweet_id": [f"{5.7e17 + 1e14 * value:.5E}" for value in NOISE]}, False),
        ({"tweet": [f"{5.7e17 + 1e14 * value:.5E}" for value in NOISE]}, False),
        ({"cells": [f"{1e13 * np.exp(value / 3):.5E}" for value in NOISE]}, True),
    ],
)
def test_metadata_and_rounded_ids_are_not_clustered(columns, is_clustered):
    expected = (*BASE, *columns) if is_clustered else tuple(BASE)
    assert read_frame(BASE.assign(**columns)).names("cluster") == expected


def test_id_with_a_letter_prefix_is_not_a_gap():
    ids = [f"{'C' * (index == 9)}{536000 + index}" for index in range(ROW_COUNT)]
    assert read_frame(BASE.assign(InvoiceNo=ids)).frame["InvoiceNo"].tolist() == ids
