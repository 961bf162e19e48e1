"""Detect the few extreme outliers that belong to no cluster."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from clusterlab.preparation.inputs import InputColumn
from clusterlab.preparation.ordering import sample_evenly
from clusterlab.preparation.scaling import (
    compute_sorted_quantile,
    create_identity_scaler,
    fit_log_offsets,
)
from clusterlab.runtime.array_types import BoolArray, FloatArray
from clusterlab.runtime.threads import map_row_chunks

_MAX_OUTLIER_FRACTION = 0.005
"""A larger fraction of distant rows is treated as a cluster, not as outliers."""
_MIN_GROUP_SIZE = 5
_MIN_RADII, _MIN_RADIUS_RATIOS = (10.0, 1.5), (3.0, 1.5)
"""For isolated outliers and for groups of at least `_MIN_GROUP_SIZE`: the minimum distance from
the median in 1%-99% ranges, and the minimum ratio to the radius of any other row.
"""


def detect_outliers(values: FloatArray, inputs: Sequence[InputColumn]) -> BoolArray:
    """Return an outlier mask of the canonically ordered `values`, log-scaling skewed columns."""
    max_outliers, is_numeric = (
        int(_MAX_OUTLIER_FRACTION * len(values)),
        np.array([column.is_number for column in inputs]),
    )
    if not max_outliers or not is_numeric.any():
        return np.zeros(len(values), bool)
    radii = _compute_radii(values if is_numeric.all() else values[:, is_numeric])
    largest_radii = np.sort(np.partition(radii, -max_outliers - 1)[-max_outliers - 1 :])[::-1]
    threshold_indices = (np.arange(1, max_outliers + 1) >= _MIN_GROUP_SIZE).astype(int)
    thresholds = np.maximum(
        np.take(_MIN_RADII, threshold_indices),
        np.take(_MIN_RADIUS_RATIOS, threshold_indices) * largest_radii[1:],
    )
    return radii >= largest_radii[:-1][largest_radii[:-1] >= thresholds].min(initial=np.inf)


def _compute_radii(values: FloatArray) -> FloatArray:
    """Return each row's maximum deviation from a column median, in that column's 1%-99% range."""
    sorted_sample, column_count = np.sort(sample_evenly(values), axis=0), values.shape[1]
    # The possible outliers are trimmed, so that they cannot make a column look long-tailed.
    observed_counts = (~np.isnan(sorted_sample)).sum(axis=0)
    is_kept = (
        np.arange(len(sorted_sample))[:, None] < (1 - _MAX_OUTLIER_FRACTION) * observed_counts - 1
    )
    trimmed, is_measure = np.where(is_kept, sorted_sample, np.nan), np.ones(column_count, bool)
    log_offsets = fit_log_offsets(trimmed, is_measure, require_bulk_skew=False)
    scaler = replace(create_identity_scaler(column_count), log_offsets=log_offsets)
    low, median, high = (
        compute_sorted_quantile(scaler.log_and_clip(sorted_sample), q) for q in (0.01, 0.5, 0.99)
    )
    scaler = replace(scaler, centers=median, scales=np.where(high > low, high - low, np.inf))

    def compute_chunk_radii(chunk: slice) -> FloatArray:
        return np.fmax.reduce(np.abs(scaler.transform(values[chunk])), axis=1, initial=0.0)

    return np.concatenate(
        map_row_chunks(compute_chunk_radii, len(values), max(1, 2**17 // column_count))
    )
