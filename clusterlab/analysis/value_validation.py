"""Validate the raw values of new rows against the training table.

Log transforms, clipping, row scaling and category encoding can each hide an impossible value,
so validation runs before preprocessing.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from clusterlab.analysis.clustering import Clustering
from clusterlab.explanation.traits import format_number
from clusterlab.preparation import PreparedData
from clusterlab.preparation.inputs import read_values
from clusterlab.preparation.kinds import MAP
from clusterlab.preparation.plausibility import (
    ResidualBounds,
    compute_plausible_range,
    find_unparsed_cells,
    fit_residual_bounds,
)
from clusterlab.runtime.array_types import BoolArray, FloatArray
from clusterlab.runtime.formatting import format_count, format_list
from clusterlab.tables import Kind, Table

_MAX_ANOMALY_FRACTION = 0.01
"""The fraction of a row's values that may be anomalous, as some always are in a wide table."""
_MAX_BLANK_FRACTION = 0.5
"""A row with more blanks is implausible, unless a tenth of the training rows have as many."""
_MAX_NOTES = 5


class ValueBounds(NamedTuple):
    """For each column: the training minimum and maximum, and the bounds of plausible values."""

    minimum: FloatArray
    maximum: FloatArray
    lower_bound: FloatArray
    upper_bound: FloatArray


class ValidationResult(NamedTuple):
    is_invalid: BoolArray
    """A mask of the rows for which distances are undefined."""
    is_implausible: BoolArray
    reasons: pd.Categorical
    """For each implausible row, a description of its first anomalous column."""
    notes: tuple[str, ...]


def validate_rows(clustering: Clustering, table: Table) -> ValidationResult:
    """Flag the rows of `table` whose values are implausible given the training table."""
    prepared = clustering.prepared
    values = read_values(table, prepared.transform.inputs)
    bounds = clustering.cache.get_or_compute("limits", lambda: _compute_bounds(prepared))
    invalid_cells = _find_invalid_cells(clustering, values)
    is_invalid = np.count_nonzero(invalid_cells, axis=1) > 0
    unparsed_cells = _find_unparsed_cells(table, prepared.columns, values)
    anomalous_cells = (
        invalid_cells
        | unparsed_cells
        | (values < bounds.lower_bound)
        | (values > bounds.upper_bound)
    )
    max_anomalies = (
        0 if prepared.data_kind.is_sparse else int(_MAX_ANOMALY_FRACTION * values.shape[1])
    )
    is_implausible = (anomalous_cells.sum(axis=1) > max_anomalies) | is_invalid
    anomalous_cells[~is_implausible] = False
    columns = np.flatnonzero(anomalous_cells.any(axis=0))
    descriptions = [
        _describe_anomaly(
            prepared,
            column_index,
            bounds,
            bool(invalid_cells[:, column_index].any()),
            bool(unparsed_cells[:, column_index].any()),
        )
        for column_index in columns.tolist()
    ]
    codes = np.where(is_implausible, np.searchsorted(columns, anomalous_cells.argmax(axis=1)), -1)
    notes = [
        f"In {format_count(anomalous_cells[:, column_index].sum(), 'row')}, {description}."
        for column_index, description in zip(columns[:_MAX_NOTES], descriptions, strict=False)
    ]
    if len(remaining_columns := columns[_MAX_NOTES:]):
        notes.append(
            "There are odd values in "
            f"{format_list(prepared.columns[column_index] for column_index in remaining_columns)} "
            "too."
        )
    reasons = np.array([*descriptions, None], object)[codes]
    checked_rows = np.flatnonzero(~is_implausible)
    for description, mask in _generate_row_anomalies(clustering, values[checked_rows]):
        if len(rows := checked_rows[mask & ~is_implausible[checked_rows]]):
            reasons[rows], is_implausible[rows] = description, True
            notes.append(f"In {format_count(len(rows), 'row')}, {description}.")
    return ValidationResult(is_invalid, is_implausible, pd.Categorical(reasons), tuple(notes))


def _generate_row_anomalies(
    clustering: Clustering, values: FloatArray
) -> Iterator[tuple[str, BoolArray]]:
    """Yield a description and a row mask for each anomaly that no single value shows."""
    prepared = clustering.prepared
    if not prepared.data_kind.has_per_column_scaling:
        return
    indices = [index for index, column in enumerate(prepared.transform.inputs) if column.is_linear]

    def fit_row_limits() -> tuple[float, ResidualBounds | None]:
        training_values = prepared.get_raw_values()
        usual_blank_fraction = np.quantile(np.isnan(training_values).mean(axis=1), 0.9)
        bounds = fit_residual_bounds(training_values[:, indices])
        return max(_MAX_BLANK_FRACTION, usual_blank_fraction), bounds

    max_blank_fraction, bounds = clustering.cache.get_or_compute("row limits", fit_row_limits)
    blank_fractions = np.isnan(values).mean(axis=1)
    yield "most values are blank", (blank_fractions > max_blank_fraction) & (blank_fractions < 1)
    if bounds is not None:
        for index, mask in zip(indices, bounds.find_conflicts(values[:, indices]).T, strict=True):
            yield f"“{prepared.columns[index]}” does not go with the other values", mask


def _compute_bounds(prepared: PreparedData) -> ValueBounds:
    """Extend each training range by a margin; nonnegative measures stay >= 0."""
    training_values, inputs = prepared.get_raw_values(), prepared.transform.inputs
    if prepared.data_kind.is_sparse or prepared.data_kind.is_compositional:  # One shared scale.
        training_values = training_values[~np.isnan(training_values)][:, None]
    low, high = np.fmin.reduce(training_values), np.fmax.reduce(training_values)
    lower_bound, upper_bound = compute_plausible_range(training_values)
    is_measure = np.array(
        [prepared.table.column(column.name).kind == Kind.MEASURE for column in inputs]
    )
    lower_bound = np.where(is_measure & (low >= 0), lower_bound.clip(0), lower_bound)
    # Category codes start at 0; an unseen level has code -1.
    lower_bound[[column.levels is not None for column in inputs]] = 0
    is_bounded = np.array([column.is_linear for column in inputs])
    is_bounded &= prepared.data_kind.has_measurements
    lower_bound[~is_bounded & [column.levels is None for column in inputs]] = -np.inf
    return ValueBounds(
        *np.broadcast_arrays(low, high, lower_bound, np.where(is_bounded, upper_bound, np.inf))
    )


def _find_invalid_cells(clustering: Clustering, values: FloatArray) -> BoolArray:
    # Any two numeric columns are coordinates under the haversine metric.
    kind = MAP if clustering.space.metric == "haversine" else clustering.prepared.data_kind
    return kind.find_invalid_values(values)


def _find_unparsed_cells(table: Table, names: tuple[str, ...], values: FloatArray) -> BoolArray:
    """Mark the cells of `values` that are NaN because their text could not be parsed."""
    mask = np.isnan(values)
    for column_index in np.flatnonzero(mask.any(axis=0)):
        mask[:, column_index] &= find_unparsed_cells(table, names[column_index])
    return mask


def _describe_anomaly(
    prepared: PreparedData,
    column_index: int,
    bounds: ValueBounds,
    is_invalid: bool,
    is_unparsed: bool,
) -> str:
    column = prepared.table.column(prepared.columns[column_index])
    if is_invalid:
        return f"“{column.name}” has a value from which no distance can be measured"
    if column.levels or not prepared.transform.inputs[column_index].is_number:
        return f"“{column.name}” holds an answer that the known rows never gave"
    range_text = (
        f" ({format_number(bounds.minimum[column_index])} to "
        f"{format_number(bounds.maximum[column_index])})"
    )
    verb = "cannot be read or lies" if is_unparsed else "lies"
    return f"“{column.name}” {verb} far outside the known values" + (
        "" if column.kind == Kind.DATE else range_text
    )
