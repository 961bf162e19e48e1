"""Distances and silhouettes of arrays and data frames, without preprocessing."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from clusterlab.evaluation.silhouette import compute_silhouettes
from clusterlab.geometry.distances import MIXED, NOMINAL, NUMERIC, PRESENCE
from clusterlab.geometry.metrics import check_magnitude, check_range, fit_metric, get_metric
from clusterlab.geometry.space import MetricSpace
from clusterlab.preparation.metric_selection import find_positive_code
from clusterlab.runtime.array_types import FloatArray
from clusterlab.runtime.errors import ClusterlabError
from clusterlab.runtime.formatting import format_list, format_value
from clusterlab.tables.assembly import pad_ragged_rows

MAX_PAIRWISE_ROWS = 20_000
Weights = Mapping[Any, float] | Sequence[float] | None


def pairwise_distances(
    data: Any,
    metric: str = "euclidean",
    p: float = 2.0,
    *,
    weights: Weights = None,
    asymmetric: Collection[Any] = (),
    window: int | None = None,
) -> FloatArray:
    """Measure the distance between every two rows, with no scaling.

    Parameters
    ----------
    data : DataFrame or array-like of shape (n_samples, n_features)
        At most 20,000 rows. Gower, Hamming and Jaccard take categories and missing values too.
    metric : str, default="euclidean"
        A distance such as "manhattan", "cosine", "gower" or "dtw".
    p : float, default=2.0
        The power of the "minkowski" distance, from 1 to 20.
    weights : mapping or sequence of float, optional
        For Gower, Hamming and Jaccard: the weight of each column, by name or in order.
    asymmetric : collection of column names, optional
        For Gower: the binary columns in which two negatives do not count as a match.
    window : int, optional
        For "dtw", where each row is a series: the maximum shift in time steps. By
        default a tenth of their length.

    Returns
    -------
    ndarray of shape (n_samples, n_samples)
        The distances, in the order of the rows.

    Examples
    --------
    >>> pairwise_distances([[0, 0], [3, 4]]).tolist()
    [[0.0, 5.0], [5.0, 0.0]]
    """
    frame = _to_frame(data)
    if len(frame) > MAX_PAIRWISE_ROWS:
        raise ClusterlabError(
            f"The distances between {len(frame):,} rows would take "
            f"{8e-9 * len(frame) ** 2:,.1f} GB; "
            f"the limit is {MAX_PAIRWISE_ROWS:,} rows. Use a sample, or clusterlab.analyze."
        )
    return _build_space(frame, metric, p, weights, asymmetric, window).compute_distances()


def silhouette_samples(
    X: Any, labels: Any, metric: str = "euclidean", p: float = 2.0
) -> FloatArray:
    """Compute each row's exact silhouette (Rousseeuw 1987).

    Parameters
    ----------
    X : DataFrame or array-like of shape (n_samples, n_features)
        The rows, which are not scaled.
    labels : array-like of shape (n_samples,)
        Every distinct label is a cluster; at least two are needed.
    metric : str, default="euclidean"
        A distance such as "manhattan", "cosine" or "gower".
    p : float, default=2.0
        The power of the "minkowski" distance, from 1 to 20.

    Returns
    -------
    ndarray of shape (n_samples,)
        From -1 to 1; 0 for a row that is alone in its cluster.

    Examples
    --------
    >>> silhouette_samples([[0], [0.1], [1]], ["a", "a", "b"]).round(3).tolist()
    [0.9, 0.889, 0.0]
    """
    frame, label_array = _to_frame(X), np.asarray(labels, dtype=object)
    if label_array.shape != (len(frame),):
        raise ClusterlabError(
            f"There are {len(frame):,} rows but labels of shape {label_array.shape}. Give one "
            "label a row."
        )
    codes, clusters = pd.factorize(label_array)
    if (codes < 0).any():
        raise ClusterlabError("Some labels are missing. Give them one, or leave those rows out.")
    if len(clusters) < 2:
        raise ClusterlabError("Silhouettes compare clusters, so they need at least two labels.")
    return compute_silhouettes(_build_space(frame, metric, p), codes.astype(np.int64))


def _to_frame(data: Any) -> pd.DataFrame:
    try:
        frame = pd.DataFrame(pad_ragged_rows(data)).infer_objects()
    except TypeError, ValueError:
        raise ClusterlabError(
            "The input must be rows by columns: an array or a DataFrame."
        ) from None
    if frame.empty:
        raise ClusterlabError("The input is empty. Give at least one row and one column.")
    return frame


def _build_space(
    frame: pd.DataFrame,
    metric: str,
    p: float,
    weights: Weights = None,
    asymmetric: Collection[Any] = (),
    window: int | None = None,
) -> MetricSpace:
    metric_info = get_metric(metric)
    is_mixed = metric_info.form == MIXED
    asymmetric = [asymmetric] if isinstance(asymmetric, str) else list(asymmetric)
    if (weights is not None and not is_mixed) or (asymmetric and metric_info.name != "gower"):
        raise ClusterlabError(
            f"The {metric_info.name} distance cannot take those settings: weights are for Gower, "
            "Hamming and Jaccard, and asymmetric columns for Gower."
        )
    if window is not None and metric_info.name != "dtw":
        raise ClusterlabError(f"The {metric_info.name} distance has no window. Use metric='dtw'.")
    _check_column_names(frame, asymmetric)
    is_numeric = np.array([dtype.kind in "iufb" for dtype in frame.dtypes])
    if not is_mixed and not is_numeric.all():
        raise ClusterlabError(
            f"The {metric_info.name} distance needs numbers, which are not what is in "
            f"{format_list(frame.columns[~is_numeric])}. Leave that out, or use metric='gower'."
        )
    is_presence = frame.columns.isin(asymmetric) | (metric_info.name == "jaccard")
    values, column_types = np.empty(frame.shape), np.full(frame.shape[1], NUMERIC)
    values[:, is_numeric] = frame.loc[:, is_numeric].to_numpy(np.float64, na_value=np.nan)
    for column_index in np.flatnonzero(~is_numeric).tolist():
        values[:, column_index], column_types[column_index] = _encode_column(
            frame.iloc[:, column_index], is_presence[column_index]
        )
    column_types[is_presence] = PRESENCE
    if metric_info.name == "dtw" and np.isnan(values).any():
        raise ClusterlabError(
            "The series differ in length or have gaps, and time warping needs a value at every "
            "step. Cut them to one length, or use clusterlab.analyze, which fills along time."
        )
    check_magnitude(values, allow_nan=is_mixed)
    check_range(values)
    fitted_metric = fit_metric(
        values, metric_info.name, p, column_types, _parse_weights(frame, weights), window=window
    )
    return fitted_metric.build_space(values)


def _encode_column(column: pd.Series, is_presence: bool) -> tuple[FloatArray, int]:
    if column.dtype.kind in "mM":
        return (column - column.min()).dt.total_seconds().to_numpy(), NUMERIC
    try:
        categorical = pd.Categorical(column)
    except TypeError as error:
        raise ClusterlabError(
            f"“{column.name}” holds lists or the like. Give each cell one value, or leave it out."
        ) from error
    nan_mask = np.where(categorical.codes < 0, np.nan, 1.0)
    if is_presence:
        positive_code = find_positive_code(
            tuple(map(format_value, categorical.categories)), str(column.name)
        )
        return (categorical.codes == positive_code) * nan_mask, PRESENCE
    return categorical.codes * nan_mask, NUMERIC if categorical.ordered else NOMINAL


def _parse_weights(frame: pd.DataFrame, weights: Weights) -> FloatArray | None:
    if weights is None:
        return None
    if isinstance(weights, Mapping):
        _check_column_names(frame, weights)
        weights = [weights.get(name, 1.0) for name in frame.columns]
    weight_array = pd.to_numeric(pd.Series(weights), errors="coerce").to_numpy(np.float64)
    if len(weight_array) != frame.shape[1] or not (
        weight_array.min() >= 0 and 0 < weight_array.sum() < np.inf
    ):
        raise ClusterlabError(
            f"Give a weight of zero or more for each of the {frame.shape[1]:,} columns, "
            "with at least one above zero."
        )
    return weight_array


def _check_column_names(frame: pd.DataFrame, names: Collection[Any]) -> None:
    if unknown_names := [name for name in names if name not in frame.columns]:
        raise ClusterlabError(
            f"There is no column called {format_list(unknown_names)}. The columns are "
            f"{format_list(frame.columns, 12)}."
        )
