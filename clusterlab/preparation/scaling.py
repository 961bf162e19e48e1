"""Scale numeric columns and rows."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from clusterlab.preparation.config import PreprocessingConfig
from clusterlab.preparation.ordering import sample_evenly
from clusterlab.runtime.array_types import BoolArray, FloatArray
from clusterlab.runtime.compiled import kernel
from clusterlab.runtime.formatting import format_list
from clusterlab.runtime.threads import build_matrix_in_chunks

MIN_GINI_IMPURITY = 0.25
"""The floor on a categorical column's Gini impurity, so that rare levels are not outliers."""
_MAX_RANGE_RATIO = 5
_MIN_SKEWNESS_ROWS = 20
_MAX_NEGATIVE_FRACTION = 0.02
"""An amount may have this fraction of negative values, such as refunds, and still be log-scaled."""
_SCALING_MESSAGES = {
    "none": "Numbers were not scaled.",
    "sample": "Each column of numbers was standardised, with its variance divided by n − 1.",
    "minmax": "Each column of numbers was scaled to run from 0 to 1.",
    "robust": "Each column of numbers was centred on its median and divided by its "
    "interquartile range.",
}


@dataclass(frozen=True, eq=False)
class ColumnScaler:
    """For each column: log-transform, clip, subtract the center and divide by the scale."""

    log_offsets: FloatArray
    """Where positive, x becomes log(1 + x / offset), which allows zeros and is unit-invariant."""
    centers: FloatArray
    scales: FloatArray
    clip_bounds: FloatArray | None = None
    """Shape (2, columns)."""

    def transform(self, values: FloatArray) -> FloatArray:
        def transform_chunk(chunk: slice) -> FloatArray:
            return (self.log_and_clip(values[chunk]) - self.centers) / self.scales

        return build_matrix_in_chunks(transform_chunk, *values.shape)

    def log_and_clip(self, values: FloatArray) -> FloatArray:
        if (is_logged := self.log_offsets > 0).any():
            log_inputs, values = values[:, is_logged], values.copy()
            values[:, is_logged] = np.copysign(
                np.log1p(np.abs(log_inputs) / self.log_offsets[is_logged]), log_inputs
            )
        return values if self.clip_bounds is None else values.clip(*self.clip_bounds)

    def with_unit_factors(self, factors: FloatArray) -> ColumnScaler:
        """Return a scaler that maps `x` to what this scaler gives for `x * factors`."""
        linear_factors = np.where(self.log_offsets > 0, 1.0, factors)
        clip_bounds = None if self.clip_bounds is None else self.clip_bounds / linear_factors
        return ColumnScaler(
            self.log_offsets / factors,
            self.centers / linear_factors,
            self.scales / linear_factors,
            clip_bounds,
        )

    def inverse_transform(self, scaled: FloatArray) -> FloatArray:
        values, is_logged = scaled * self.scales + self.centers, self.log_offsets > 0
        values[:, is_logged] = (
            np.copysign(np.expm1(np.abs(values[:, is_logged])), values[:, is_logged])
            * self.log_offsets[is_logged]
        )
        return values


def create_identity_scaler(column_count: int) -> ColumnScaler:
    return ColumnScaler(np.zeros(column_count), np.zeros(column_count), np.ones(column_count))


def scale_rows(values: FloatArray, method: str) -> FloatArray:
    """Normalize each row of `values` by `method`, extrapolating its norm over missing values."""
    if method == "none" or not values.size:
        return values
    if method == "hellinger":
        return np.sqrt(scale_rows(values.clip(0), "shares"))
    values = np.ascontiguousarray(values)
    observed_counts = np.maximum((~np.isnan(values)).sum(axis=1, keepdims=True), 1)
    if method == "standard":
        values = values - np.nansum(values, axis=1, keepdims=True) / observed_counts
    power = 1 if method == "shares" else 2
    mean = np.nansum(np.abs(values) ** power, axis=1, keepdims=True) / observed_counts
    norms = (mean * (1 if method == "standard" else values.shape[1])) ** (1 / power)
    # Round so that proportional rows become exactly equal.
    return np.round(values / np.where(norms > 0, norms, 1.0), 14)


def fit_scaler(
    values: FloatArray, names: Sequence[str], config: PreprocessingConfig, is_measure: BoolArray
) -> tuple[ColumnScaler, list[str]]:
    """Return the fitted scaler and messages.

    Only columns in `is_measure` may be log-transformed.
    """
    scaler, method = create_identity_scaler(len(names)), config.scaling
    if not names:
        return scaler, []
    needs_sorting = config.tame or method in ("auto", "log", "robust")
    messages, sorted_values = (
        [],
        np.sort(sample_evenly(values), axis=0) if needs_sorting else values[:0],
    )
    is_joint = (
        method == "auto" and _has_coordinate_names(names) and has_similar_column_ranges(values)
    )
    if method in ("auto", "log") and not is_joint:
        scaler = replace(
            scaler,
            log_offsets=fit_log_offsets(
                sorted_values, is_measure, require_bulk_skew=method == "auto"
            ),
        )
        if logged_names := [
            name for name, offset in zip(names, scaler.log_offsets, strict=True) if offset
        ]:
            messages.append(
                f"The logarithm was taken of {format_list(logged_names, 8)}, "
                "to shorten a long tail."
            )
    if config.tame:
        scaler = replace(
            scaler, clip_bounds=_compute_winsorizing_bounds(scaler.log_and_clip(sorted_values))
        )
        messages.append("The lowest and highest 1% of each column were pulled in to the rest.")
    if method != "none":
        centers, scales = _fit_centers_and_scales(
            scaler.log_and_clip(values), scaler.log_and_clip(sorted_values), method, is_joint
        )
        scaler = replace(scaler, centers=centers, scales=scales)
    if is_joint:
        return scaler, [
            *messages,
            "The columns look like coordinates in one unit, so they were scaled together, "
            "which keeps shapes.",
        ]
    return scaler, [
        *messages,
        _SCALING_MESSAGES.get(
            method, "Each column of numbers was standardised, so that its unit does not matter."
        ),
    ]


def has_similar_column_ranges(values: FloatArray) -> bool:
    """Whether the column ranges are within a factor of `_MAX_RANGE_RATIO`, suggesting one unit."""
    ranges = np.fmax.reduce(values) - np.fmin.reduce(values)
    return bool(ranges.max() <= _MAX_RANGE_RATIO * ranges.min())


def compute_moments(values: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return each column's mean and variance, ignoring NaN."""
    return _compute_moments(np.require(values, np.float64, ["C", "W"]))


@kernel
def _compute_moments(values: FloatArray) -> tuple[FloatArray, FloatArray]:
    row_count, column_count = values.shape
    counts, means, variances = (
        np.zeros(column_count),
        np.zeros(column_count),
        np.zeros(column_count),
    )
    for i in range(row_count):
        for j in range(column_count):
            is_observed = not np.isnan(values[i, j])
            counts[j] += is_observed
            means[j] += values[i, j] if is_observed else 0.0
    for j in range(column_count):
        counts[j] = max(counts[j], 1.0)
        means[j] /= counts[j]
    for i in range(row_count):
        for j in range(column_count):
            variances[j] += 0.0 if np.isnan(values[i, j]) else (values[i, j] - means[j]) ** 2
    for j in range(column_count):
        variances[j] /= counts[j]
    return means, variances


def compute_sorted_quantile(sorted_values: FloatArray, q: float) -> FloatArray:
    """Return quantile `q` of sorted columns with NaN last; `np.nanquantile` loops over columns."""
    positions = q * np.maximum((~np.isnan(sorted_values)).sum(axis=0) - 1, 0)
    below, above = (
        _take_per_column(sorted_values, np.floor(positions)),
        _take_per_column(sorted_values, np.ceil(positions)),
    )
    return below + (above - below) * (positions % 1)


def _take_per_column(sorted_values: FloatArray, rows: np.ndarray) -> FloatArray:
    return sorted_values[
        rows.astype(int).clip(0, len(sorted_values) - 1), np.arange(sorted_values.shape[1])
    ]


def _has_coordinate_names(names: Sequence[str]) -> bool:
    """Whether `names` differ only by an axis letter or a number, as in x, y or dim1, dim2."""
    stems = {re.sub(r"\d+|(?<![a-z])[xyz](?![a-z])", "", name.casefold()) for name in names}
    return len(names) > 1 and len(stems) == 1


def _fit_centers_and_scales(
    values: FloatArray, sorted_values: FloatArray, method: str, is_joint: bool
) -> tuple[FloatArray, FloatArray]:
    if method == "minmax":
        centers = np.fmin.reduce(values)
        scales = np.fmax.reduce(values) - centers
    else:
        centers, variances = compute_moments(values)
        scales = np.sqrt(np.full_like(variances, variances.mean()) if is_joint else variances)
    if method == "sample":
        counts = (~np.isnan(values)).sum(axis=0)
        scales *= np.sqrt(counts / np.maximum(counts - 1, 1))
    if method == "robust":
        iqr = compute_sorted_quantile(sorted_values, 0.75) - compute_sorted_quantile(
            sorted_values, 0.25
        )
        centers, scales = (
            compute_sorted_quantile(sorted_values, 0.5),
            np.where(iqr > 0, iqr, scales),
        )
    if method == "auto" and not is_joint:  # Scale a binary column like a categorical one.
        is_binary = (np.diff(sorted_values, axis=0) > 0).sum(axis=0) <= 1
        binary_ranges = np.fmax.reduce(values[:, is_binary]) - np.fmin.reduce(values[:, is_binary])
        scales[is_binary] = np.fmax(
            scales[is_binary], binary_ranges * np.sqrt(MIN_GINI_IMPURITY / 2)
        )
    return np.nan_to_num(centers), np.where(scales > 0, scales, 1.0)


def fit_log_offsets(
    sorted_values: FloatArray, is_measure: BoolArray, require_bulk_skew: bool
) -> FloatArray:
    """Return the 10th percentile of the positive values of each skewed measure, else 0.

    With `require_bulk_skew`, the lowest 70% must be right-skewed too. This excludes a column whose
    skew comes from a distant cluster, which a log transform would move toward the other rows.
    """
    counts = (~np.isnan(sorted_values)).sum(axis=0)
    is_multivalued = (np.diff(sorted_values, axis=0) > 0).sum(axis=0) >= 2
    is_skewed = (
        is_measure
        & is_multivalued
        & ((sorted_values < 0).sum(axis=0) <= _MAX_NEGATIVE_FRACTION * counts)
        & (_compute_skewness(sorted_values) > 1)
    )
    if require_bulk_skew:
        bulk = np.where(
            np.arange(len(sorted_values))[:, None] < 0.7 * counts, sorted_values, np.nan
        )
        is_bulk_skewed = (_compute_skewness(bulk) > 0.15) | (np.fmax.reduce(bulk) == 0)
        is_skewed &= is_bulk_skewed & (counts >= _MIN_SKEWNESS_ROWS)
    zero_counts = (sorted_values <= 0).sum(axis=0)
    offsets = np.fmax(
        _take_per_column(sorted_values, zero_counts + (counts - zero_counts) // 10),
        1e-12 * np.fmax.reduce(sorted_values),
    )
    return np.where(is_skewed, offsets, 0.0)


def _compute_skewness(values: FloatArray) -> FloatArray:
    means, variances = compute_moments(values)
    z_scores = (values - means) / np.sqrt(np.where(variances > 0, variances, np.inf))
    return compute_moments(z_scores * z_scores * z_scores)[0]


def _compute_winsorizing_bounds(sorted_values: FloatArray) -> FloatArray:
    last_indices = (~np.isnan(sorted_values)).sum(axis=0) - 1
    tail_counts = np.ceil(last_indices / 100)
    low, high = (
        _take_per_column(sorted_values, tail_counts),
        _take_per_column(sorted_values, last_indices - tail_counts),
    )
    return np.where(low < high, [low, high], [[-np.inf], [np.inf]])
