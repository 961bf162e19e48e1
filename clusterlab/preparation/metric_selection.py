"""Validate a metric against prepared data, and build the input of each metric."""

from collections.abc import Callable

import numpy as np

from clusterlab.geometry.distances import NOMINAL, NUMERIC
from clusterlab.geometry.metrics import METRICS, FittedMetric, fit_metric
from clusterlab.preparation.encoding import get_input_weights
from clusterlab.preparation.inputs import InputColumn, check_non_negative, read_values
from clusterlab.preparation.prepared_matrix import PreparedMatrix
from clusterlab.preparation.scaling import compute_moments, has_similar_column_ranges, scale_rows
from clusterlab.runtime.array_types import FloatArray
from clusterlab.runtime.errors import ClusterlabError
from clusterlab.runtime.formatting import format_list

PointExtractor = Callable[[Callable[[], FloatArray], FloatArray], FloatArray]
"""Maps a getter of raw values and the preprocessed matrix to the input of a fitted metric."""

_COLUMNWISE_METRICS = ("gower", "hamming", "jaccard")
_TRUE_WORDS = {"yes", "y", "true", "t", "1", "present", "ja", "oui", "sí", "si"}
_FALSE_WORDS = {"no", "n", "false", "f", "0", "absent", "none", "nein", "non"}


def fit_metric_to_data(
    prepared: PreparedMatrix, metric: str, p: float
) -> tuple[PointExtractor, FittedMetric, FloatArray]:
    """Return the point extractor, the fitted `metric` and the training points."""
    _validate_metric(prepared, metric)
    extractor, inputs = _build_point_extractor(prepared, metric), prepared.transform.inputs
    points = extractor(prepared.get_raw_values, prepared.matrix)
    if metric == "dtw" and (timeline := prepared.transform.timeline):
        window, measure_count = prepared.config.window, len(timeline.measures)
        return (
            extractor,
            fit_metric(points, metric, window=window, variable_count=measure_count),
            points,
        )
    if metric not in _COLUMNWISE_METRICS:
        return extractor, fit_metric(points, metric, p), points
    types = [NUMERIC if column.is_number else NOMINAL for column in inputs]
    weights = get_input_weights(inputs, prepared.config)
    return extractor, fit_metric(points, metric, p, types, weights), points


def describe_metric_input(prepared: PreparedMatrix, metric: str) -> list[str]:
    """Return a note if `metric` reads other values than the receipt of `prepared` describes."""
    if metric != "braycurtis":
        return []
    config = prepared.config
    values = {"log": "log(1 + x) of the amounts", "minmax": "each column over its maximum"}.get(
        config.scaling, "the amounts"
    )
    row_scaling = "" if config.scale_rows == "none" else f", each row scaled ({config.scale_rows})"
    return [f"Bray-Curtis distance was measured on {values}{row_scaling}, with no other scaling."]


def find_positive_code(levels: tuple[str, ...], name: str) -> int:
    """Return the index of the level that means true, by keyword, else the last of `levels`."""
    if len(levels) > 2:
        raise ClusterlabError(
            f"“{name}” has {len(levels)} levels, but shared yeses (Jaccard) can be counted only in "
            "yes/no columns. Use Hamming or Gower distance."
        )
    scores = [
        (level.casefold() in _TRUE_WORDS) - (level.casefold() in _FALSE_WORDS) for level in levels
    ]
    candidates = [index for index, score in enumerate(scores) if score >= 0]
    return max(candidates, key=lambda index: (scores[index], index), default=len(levels))


def _validate_metric(prepared: PreparedMatrix, metric: str) -> None:
    kind, inputs = prepared.data_kind, prepared.transform.inputs
    timeline, config = prepared.transform.timeline, prepared.config
    if kind.is_pairwise and metric != "precomputed":
        cause = f"this table already gives the {kind.name} between its rows"
    elif not kind.is_pairwise and metric == "precomputed":
        cause = "this table was not read as a square table of distances"
    elif metric == "dtw" and timeline is None:
        cause = "it needs one row for each series, and one column for each period"
    elif metric == "dtw" and prepared.config.components:
        cause = "it compares periods, and those were reduced to components"
    elif metric == "dtw" and timeline is not None and np.ptp(timeline.period_counts):
        cause = "it needs the same periods for every measure"
    elif metric in (*_COLUMNWISE_METRICS, "haversine") and (
        kind.is_sparse or any(column.is_text for column in inputs)
    ):
        cause = "ratings and texts are not compared column by column"
    elif metric == "haversine" and (
        len(inputs) != 2 or not all(column.is_number for column in inputs)
    ):
        cause = "it needs exactly two columns, latitude and then longitude"
    elif metric == "braycurtis" and (
        kind.is_sparse
        or not all(column.is_linear or column.levels == ("0", "1") for column in inputs)
    ):
        cause = "it needs a count or an amount in every column"
    elif metric == "braycurtis" and (
        config.scaling not in ("auto", "none", "log", "minmax")
        or config.scale_rows == "standard"
        or (config.whiten or config.components or config.tame)
    ):
        cause = "it needs the amounts themselves, their logarithms, their shares or min-max scaling"
    elif (
        prepared.matrix.shape[1] < 2
        and metric in ("cosine", "correlation")
        and kind.has_per_column_scaling
    ):
        cause = "it compares a row's columns with each other, and there is only one"
    else:
        return
    raise ClusterlabError(
        f"The distance “{METRICS[metric].title}” cannot be used: {cause}. "
        "Use one that suits the data: "
        f"{format_list((m for m in prepared.metrics if m != metric), 3)}."
    )


def _build_point_extractor(prepared: PreparedMatrix, metric: str) -> PointExtractor:
    inputs, config = prepared.transform.inputs, prepared.config
    if metric == "haversine":
        return lambda get_values, _: _validate_coordinates(get_values())
    if metric in _COLUMNWISE_METRICS:
        return _build_columnwise_extractor(prepared, metric)
    if metric == "braycurtis":
        return _build_amount_extractor(prepared)
    is_default_scaling = (
        config.scaling == "auto"
        and config.scale_rows == "none"
        and not (config.whiten or config.tame or config.components)
    )
    is_numeric = prepared.data_kind.has_per_column_scaling and all(
        column.is_linear for column in inputs
    )
    if metric in ("cosine", "correlation") and is_default_scaling and is_numeric:
        return _build_angular_extractor(prepared, metric)
    return lambda _, matrix: matrix


def _build_columnwise_extractor(prepared: PreparedMatrix, metric: str) -> PointExtractor:
    """Pass raw values to `metric`, replacing each all-missing row with a central training row.

    The metric skips missing values, so an all-missing row would be far from every other row.
    """
    table, rows, matrix = prepared.table, prepared.rows, prepared.matrix
    inputs = prepared.transform.inputs

    def find_central_row() -> FloatArray:
        training_values = read_values(table, inputs, rows)
        deviations = np.abs(matrix - np.median(matrix, axis=0)).sum(axis=1)
        return training_values[np.lexsort((deviations, np.isnan(training_values).sum(axis=1)))[0]]

    def extract_points(get_values: Callable[[], FloatArray], _: FloatArray) -> FloatArray:
        raw_values = get_values()
        if (is_empty := np.isnan(raw_values).all(axis=1, keepdims=True)).any():
            raw_values = np.where(is_empty, find_central_row(), raw_values)
        return _binarize_values(raw_values, inputs) if metric == "jaccard" else raw_values

    return extract_points


def _build_amount_extractor(prepared: PreparedMatrix) -> PointExtractor:
    """Bypass centering, so that zero still means absent. Missing values take the column median.

    The scaling "log" is log(1 + x), and "minmax" divides each column by its maximum.
    """
    inputs, config = prepared.transform.inputs, prepared.config
    training_values = prepared.get_raw_values()
    check_non_negative(inputs, training_values, "Bray-Curtis distance")
    medians = np.nanmedian(training_values, axis=0)
    maxima = np.fmax.reduce(training_values)
    weights, units = get_input_weights(inputs, config), dict(config.units)
    unit_factors = np.array([units.get(column.name, 1.0) for column in inputs])

    def extract_points(get_values: Callable[[], FloatArray], _: FloatArray) -> FloatArray:
        values = get_values()
        values = np.where(np.isnan(values), medians, values).clip(0)
        values = values / maxima if config.scaling == "minmax" else values * unit_factors
        values = np.log1p(values) if config.scaling == "log" else values
        return scale_rows(values, config.scale_rows) * weights

    return extract_points


def _build_angular_extractor(prepared: PreparedMatrix, metric: str) -> PointExtractor:
    """Bypass centering and log transforms, which would distort the proportions within a row."""
    training_values, encoding = prepared.get_raw_values(), prepared.transform.encoding
    assert encoding is not None
    has_similar_ranges = has_similar_column_ranges(training_values)
    if metric == "correlation" and not has_similar_ranges:  # Mixed units need standardization.
        return lambda _, matrix: matrix
    magnitudes = 1.0 if has_similar_ranges else compute_moments(np.abs(training_values))[0]
    weight_factors = 1.0 if encoding.weight_factors is None else encoding.weight_factors

    def extract_points(get_values: Callable[[], FloatArray], matrix: FloatArray) -> FloatArray:
        raw_values = get_values()
        return (
            np.where(
                np.isnan(raw_values),
                encoding.scaler.inverse_transform(matrix / weight_factors),
                raw_values,
            )
            / magnitudes
            * weight_factors
        )

    return extract_points


def _validate_coordinates(values: FloatArray) -> FloatArray:
    if incomplete_count := np.count_nonzero(np.isnan(values).any(axis=1)):
        raise ClusterlabError(
            f"A latitude or longitude is missing in {incomplete_count:,} of the rows, "
            "so they have no place. "
            "Fill it in, or leave those rows out."
        )
    return values


def _binarize_values(values: FloatArray, inputs: tuple[InputColumn, ...]) -> FloatArray:
    binary_values = values.copy()
    for index, column in enumerate(inputs):
        if column.levels is not None:
            binary_values[:, index] = values[:, index] == find_positive_code(
                column.levels, column.name
            )
    return np.where(np.isnan(values), np.nan, binary_values)
