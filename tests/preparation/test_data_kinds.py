"""The contract that every kind of data satisfies."""

from dataclasses import replace

import numpy as np
import pytest

from clusterlab.examples import EXAMPLES
from clusterlab.preparation import PreprocessingConfig, prepare_table, restore_prepared
from clusterlab.preparation.kinds import DATA_KINDS
from clusterlab.tables import as_table

TABLE_LOADERS = {
    "table": EXAMPLES["penguins"].load,
    "map": EXAMPLES["hot_spots"].load,
    "ratings": EXAMPLES["ratings"].load,
    "series": EXAMPLES["museums"].load,
    "counts": lambda: as_table(np.random.default_rng(0).poisson(0.5, (60, 25))),
    "text": EXAMPLES["comments"].load,
    "distances": EXAMPLES["travel_times"].load,
    "affinities": lambda: EXAMPLES["travel_times"].load().with_layout("affinities"),
}


@pytest.fixture(scope="module", params=DATA_KINDS)
def kind(request):
    return DATA_KINDS[request.param]


@pytest.fixture(scope="module")
def prepared(kind):
    return prepare_table(TABLE_LOADERS[kind.name](), PreprocessingConfig())


def test_kind_is_detected(kind, prepared):
    assert prepared.data_kind is kind


def test_fit_sets_only_the_declared_attributes(kind, prepared):
    for name in ("encoding", "rating_factors", "timeline"):
        assert (getattr(prepared.transform, name) is not None) == (name in kind.fitted_attributes)


def test_restored_matrix_equals_the_fitted_matrix(prepared):
    restored = restore_prepared(prepared.table, prepared.config, prepared.transform, prepared.rows)
    np.testing.assert_array_equal(restored.matrix, prepared.matrix)


def test_training_rows_are_valid(kind, prepared):
    assert not kind.find_invalid_values(prepared.get_raw_values()).any()
    assert not kind.find_unencoded_rows(prepared.matrix).any()


def test_training_rows_transform_to_their_own_points_under_every_metric(prepared):
    new_table = replace(prepared.table, frame=prepared.table.frame.iloc[prepared.rows[:5]])
    for metric in prepared.metrics:
        queries, _ = prepared.transform_new_rows(new_table, metric)
        expected = prepared.get_space(metric).points[:5]
        np.testing.assert_allclose(queries.points, expected, atol=1e-9, err_msg=metric)


@pytest.mark.parametrize("name", ["map", "series"])
def test_columns_are_sorted_when_dropping_a_constant_column_changes_the_kind(name):
    table = TABLE_LOADERS[name]()
    columns = prepare_table(table, PreprocessingConfig()).columns
    table = as_table(table.frame[list(columns)].assign(depth=1.5)).with_layout(table.layout)
    expected = prepare_table(table, PreprocessingConfig(columns=columns))
    actual = prepare_table(table, PreprocessingConfig(columns=(*reversed(columns), "depth")))
    assert actual.data_kind is DATA_KINDS[name]
    assert actual.columns == columns
    np.testing.assert_array_equal(actual.matrix, expected.matrix)
