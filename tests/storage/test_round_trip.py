import datetime
import io
import os
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import clusterlab as cl
from clusterlab.runtime import limits

MESSY_DIRECTORY = Path(__file__).parents[1] / "data" / "messy"
DAYS = pd.date_range("2024-01-01", periods=4)


def save_and_load(analysis):
    file = io.BytesIO()
    analysis.save(file)
    return cl.load(file)


def assert_same_table(actual, expected):
    for name in ("typed", "frame"):
        pair = getattr(actual, name), getattr(expected, name)
        pd.testing.assert_frame_equal(*pair, check_exact=True, check_freq=False)
    assert (actual.columns, actual.reading, actual.notes) == (
        expected.columns,
        expected.reading,
        expected.notes,
    )


@pytest.fixture(scope="module")
def small_analysis():
    return cl.analyze([[0, 1.5], [1, 0], [8, 9], [9, 7]], "kmeans", 2)


@pytest.mark.parametrize(
    "name",
    ["german_excel.csv", "duplicate_headers.csv", "missing_spellings.csv", "google_forms.csv",
     "numbers_as_text.xlsx", "old_excel.xls", "orders.parquet", "records.json",
     "survey_labels.sav"],
)  # fmt: skip
def test_table_from_a_file_round_trips(name):
    analysis = cl.analyze(cl.read_table(MESSY_DIRECTORY / name), "kmeans", 2)
    loaded = save_and_load(analysis)
    assert_same_table(loaded.table, analysis.table)
    assert np.array_equal(loaded.partition.space.points, analysis.partition.space.points)


@pytest.mark.parametrize("as_file", [False, True])
def test_wide_table_round_trips_through_stacked_columns(as_file):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(6, 120)).round(2)).add_prefix("gene ")
    frame.insert(50, "tissue", ["lung", "skin", None] * 2)
    frame.iloc[2, 3] = np.nan
    table = cl.read_table(frame.to_csv(index=False).encode()) if as_file else frame
    analysis = cl.analyze(table, "kmeans", 2)
    assert_same_table(save_and_load(analysis).table, analysis.table)


@pytest.mark.parametrize(
    "index",
    [None, [7, 3, 3, 1], pd.Index(list("abcd"), name="id"), DAYS, DAYS - DAYS[0],
     pd.MultiIndex.from_product([[1, 2], ["a", "b"]], names=["n", 0])],
)  # fmt: skip
def test_data_frame_round_trips_with_dtypes_and_index(index):
    frame = pd.DataFrame(
        {
            "x": np.float32([0.1, 1, 8, 9]),
            "big": np.uint64([2**63 + 1, 1, 2, 3]),
            "gappy": pd.array([2**60 + 1, None, 2, 3], "Int64"),
            "flag": [True, False, True, True],
            "maybe": pd.array([True, None, False, True]),
            "level": pd.Categorical([3, 1, None, 3], [3, 2, 1], ordered=True),
            "day": DAYS.as_unit("s"),
            "wait": [
                datetime.timedelta(days=1.5),
                datetime.time(9, 30),
                pd.Timestamp(0, tz="UTC"),
                True,
            ],
            "any": ["007", Decimal("1.10"), datetime.date(1850, 1, 1), None],
            "none": pd.array([None] * 4, "str"),
        },
        index,
    )
    analysis = cl.analyze(frame, "kmeans", 2, columns=["x"])
    loaded = save_and_load(analysis)
    assert_same_table(loaded.table, analysis.table)
    assert loaded.clusters.equals(analysis.clusters)


def test_model_fitted_on_a_sample_round_trips():
    points = np.random.default_rng(0).normal(size=(12_000, 2))
    analysis = cl.analyze(points, "divisive", 3)
    loaded = save_and_load(analysis)
    assert len(loaded.fit.rows) < len(points) and loaded.notes == analysis.notes
    assert loaded.assign(points[:50] + 0.01).equals(analysis.assign(points[:50] + 0.01))


def test_clearing_a_custom_name_restores_the_suggested_name(small_analysis):
    loaded = save_and_load(small_analysis.renamed({2: "Mine"}))
    assert loaded.names[1] == "Mine" and loaded.renamed({2: ""}).names == small_analysis.names


def test_failed_save_preserves_the_existing_file(small_analysis, tmp_path, monkeypatch):
    def raise_disk_full(_):
        raise OSError(28, "No space left on device")

    path = tmp_path / "work.clusterlab"
    path.write_bytes(b"earlier")
    monkeypatch.setattr(os, "fsync", raise_disk_full)
    with pytest.raises(cl.ClusterlabError, match="no space"):
        small_analysis.save(path)
    assert list(tmp_path.iterdir()) == [path] and path.read_bytes() == b"earlier"


def test_a_file_too_large_to_reopen_is_not_written(small_analysis, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 100)
    with pytest.raises(cl.ClusterlabError, match="limit"):
        small_analysis.save(tmp_path / "work.clusterlab")
    assert not list(tmp_path.iterdir())
