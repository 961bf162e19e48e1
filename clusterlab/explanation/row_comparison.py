"""Compare one row with its own cluster and another, column by column.

A column's support is the row's squared distance from the other cluster's typical value, minus that
from its own cluster's, on the scale and with the weight that the column had in the clustering.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from clusterlab.explanation.sampling import divide_safely
from clusterlab.explanation.traits import format_percent
from clusterlab.preparation import PreparedData
from clusterlab.preparation.inputs import InputColumn, read_texts
from clusterlab.runtime.array_types import FloatArray, IntArray
from clusterlab.runtime.sampling import sample_rows
from clusterlab.tables import Kind

VALUE, OWN, NEXT, SUPPORT = "value", "own cluster", "next cluster", "support"
_MAX_CELLS, _MIN_ROWS, _MAX_ROWS, _MAX_TEXT_ROWS = 400_000, 100, 5000, 500
_NEIGHBOR_COUNT = 10
_KEYWORD_COUNT = 3


def compute_cluster_distances(distances: FloatArray, labels: IntArray) -> FloatArray:
    """Return the mean of the smallest finite `distances` in each cluster; index 0 is infinite."""
    result = np.full(labels.max() + 1, np.inf)
    is_valid = np.isfinite(distances) & (labels > 0)
    groups = pd.Series(distances[is_valid]).groupby(labels[is_valid]).indices
    valid_distances = distances[is_valid]
    for cluster, rows in groups.items():
        count = min(_NEIGHBOR_COUNT, len(rows))
        result[cluster] = np.partition(valid_distances[rows], count - 1)[:count].mean()
    return result


def compare_row(
    prepared: PreparedData, row: int, own_rows: IntArray, other_rows: IntArray
) -> pd.DataFrame:
    """Compare the prepared `row` with two non-empty sets of rows, the highest support first.

    The index holds the clustered columns, or the row's words if only text was clustered.
    """
    is_text = [column.is_text for column in prepared.transform.inputs]
    max_rows = int(np.clip(_MAX_CELLS // len(is_text), _MIN_ROWS, _MAX_ROWS))
    own_rows, other_rows = (
        sample_rows(rows, _MAX_TEXT_ROWS if any(is_text) else max_rows)
        for rows in (own_rows, other_rows)
    )
    rows = np.r_[row, own_rows, other_rows]
    groups = slice(0, 1), slice(1, 1 + len(own_rows)), slice(1 + len(own_rows), None)
    frame = (_compare_words if all(is_text) else _compare_columns)(prepared, rows, groups)
    frame[SUPPORT] /= frame[SUPPORT].abs().sum() or 1.0
    return frame.sort_values(SUPPORT, ascending=False, kind="stable")


def _compare_words(prepared: PreparedData, rows: IntArray, groups: Sequence[slice]) -> pd.DataFrame:
    weights, vocabulary = prepared.compute_word_weights(prepared.rows[rows])
    words = np.sort(weights[[0]].indices)
    row_weights, own, other = (weights[group][:, words].toarray() for group in groups)
    columns = {
        VALUE: "used",
        OWN: [f"{format_percent(share)} of rows" for share in (own > 0).mean(axis=0)],
        NEXT: [f"{format_percent(share)} of rows" for share in (other > 0).mean(axis=0)],
        SUPPORT: row_weights[0] * (own.mean(axis=0) - other.mean(axis=0)),
    }
    return pd.DataFrame(columns, pd.Index([vocabulary[word] for word in words], name="word"))


def _compare_columns(
    prepared: PreparedData, rows: IntArray, groups: Sequence[slice]
) -> pd.DataFrame:
    inputs, values = prepared.transform.inputs, prepared.get_raw_values(rows)
    columns: dict[str, Any] = {}
    for title, group in zip((VALUE, OWN, NEXT), groups, strict=True):
        medians = _compute_medians(values[group])
        typical_values = [
            _summarize_column(prepared, column, rows[group], values[group, index], medians[index])
            for index, column in enumerate(inputs)
        ]
        columns[title] = np.array(typical_values, object)
    for index, column in enumerate(inputs):
        if column.is_text:
            columns[VALUE][index] = prepared.table.frame[column.name].iloc[prepared.rows[rows[0]]]
    columns[SUPPORT] = _compute_support(prepared, rows, values, groups)
    return pd.DataFrame(columns, pd.Index(prepared.columns, name="column")).infer_objects()


def _compute_medians(values: FloatArray) -> FloatArray:
    """Return each column's median, or NaN if it has no value."""
    ordered, counts = np.sort(values, axis=0), (~np.isnan(values)).sum(axis=0)
    middle = np.take_along_axis(ordered, np.array([(counts - 1) // 2, counts // 2]), axis=0)
    return middle.mean(axis=0)


def _summarize_column(
    prepared: PreparedData, column: InputColumn, rows: IntArray, values: FloatArray, median: float
) -> Any:
    """Return the typical value of `column` in `rows`, in the table's units."""
    if np.isnan(median):
        return np.nan
    if column.is_text:
        weights, vocabulary = prepared.compute_word_weights(prepared.rows[rows])
        top_words = np.argsort(-weights.sum(axis=0), kind="stable")[:_KEYWORD_COUNT]
        return ", ".join(vocabulary[word] for word in top_words)
    if column.levels is not None:
        return column.levels[np.bincount(values[values >= 0].astype(np.int64)).argmax()]
    if column.period or prepared.table.column(column.name).kind in (Kind.DATE, Kind.ORDERED):
        median_row = prepared.rows[rows[np.nanargmin(np.abs(values - median))]]
        return prepared.table.frame[column.name].iloc[median_row]
    return float(median)


def _compute_support(
    prepared: PreparedData, rows: IntArray, values: FloatArray, groups: Sequence[slice]
) -> FloatArray:
    transform, encoding = prepared.transform, prepared.transform.encoding
    if encoding is None:  # Ratings and pairwise tables have one scale for all columns.
        row, own, other = (_compute_medians(values[group]) for group in groups)
        return np.nan_to_num((row - other) ** 2 - (row - own) ** 2)
    texts = read_texts(prepared.table, transform.inputs, prepared.rows[rows])
    matrix = encoding.encode_values(values, texts)
    if encoding.imputer is not None:  # The row was clustered by its filled values.
        encoding.imputer.impute_in_place(matrix[:1])
    numeric_count = len(encoding.numeric_indices)
    row, own, other = (
        np.r_[
            _compute_medians(block[:, :numeric_count]),
            divide_safely(np.nansum(block, axis=0), np.isfinite(block).sum(axis=0))[numeric_count:],
        ]
        for block in (matrix[group] for group in groups)
    )
    support = np.nan_to_num((row - other) ** 2 - (row - own) ** 2)
    if encoding.weight_factors is not None:
        support *= encoding.weight_factors**2
    return np.bincount(transform.get_feature_layout()[1], support, len(transform.inputs)) + 0.0
