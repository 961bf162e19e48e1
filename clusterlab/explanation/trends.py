"""Name clusters of time series from the level and shape of their median series."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from clusterlab.explanation.traits import format_number
from clusterlab.preparation import PreparedData
from clusterlab.preparation.scaling import compute_moments
from clusterlab.preparation.series import BY_LEVEL
from clusterlab.runtime.array_types import FloatArray, IntArray
from clusterlab.runtime.indices import sample_evenly_spaced_indices

_MAX_SERIES = 500
_STEADY_THRESHOLD = 0.25
"""A series whose range is below this many standard deviations is considered constant."""
_REVERSAL_THRESHOLD = 0.3
"""A turning point requires a reversal of this fraction of the range."""


class Trend(NamedTuple):
    measure: str
    level: float
    """The mean of the median series, as a z-score of its measure."""
    shape: str
    pace: str
    """Qualifier that distinguishes monotonic series, such as ", faster early"."""
    endpoints: str
    """The first and last value, formatted in the original units."""
    deviation: float
    """The mean absolute difference from the overall median series, in standard deviations."""


def generate_trend_names(prepared: PreparedData, labels: IntArray, k: int) -> list[Iterator[str]]:
    """Return an iterator of candidate names for each of clusters 1 to `k`, simplest first."""
    members = (np.flatnonzero(labels == cluster) for cluster in range(1, k + 1))
    samples = [rows[sample_evenly_spaced_indices(len(rows), _MAX_SERIES)] for rows in members]
    by_level = prepared.config.scale_rows == BY_LEVEL
    trends_by_measure = list(_generate_trends(prepared, samples, by_level))
    return [
        _generate_names([trends[cluster_index] for trends in trends_by_measure], by_level)
        for cluster_index in range(k)
    ]


def describe_shape(series: FloatArray, periods: Sequence[str]) -> str:
    """Describe a standardized `series`, such as "rising" or "fell after 1990"."""
    half_window = len(series) // 24
    smoothed = np.convolve(
        np.pad(series, half_window, "edge"), np.ones(2 * half_window + 1), "valid"
    )
    smoothed /= 2 * half_window + 1
    noise = np.median(np.abs(np.diff(smoothed, 2))) if len(series) > 6 else 0.0
    if np.ptp(smoothed) < max(_STEADY_THRESHOLD, min(4 * noise, 2 * _STEADY_THRESHOLD)):
        return "steady"
    turning_points = _find_turning_points(smoothed, _REVERSAL_THRESHOLD * np.ptp(smoothed))
    if len(turning_points) > 3:
        return f"uneven, highest in {periods[int(series.argmax())]}"
    is_rising = smoothed[turning_points[1]] > smoothed[turning_points[0]]
    if len(turning_points) == 3:
        window_indices = np.arange(
            max(turning_points[1] - half_window, 0),
            min(turning_points[1] + half_window + 1, len(series)),
        )
        extremum_index = window_indices[
            (series[window_indices] if is_rising else -series[window_indices]).argmax()
        ]
        return f"{'peaked' if is_rising else 'dipped'} in {periods[extremum_index]}"
    change_fraction = (smoothed - smoothed[turning_points[0]]) / (
        smoothed[turning_points[1]] - smoothed[turning_points[0]]
    )
    start, end = (
        np.flatnonzero(change_fraction[: turning_points[1]] <= 0.1)[-1],
        np.flatnonzero(change_fraction >= 0.9)[0],
    )
    if start > 0.28 * (len(series) - 1):
        return f"{'rose' if is_rising else 'fell'} after {periods[start]}"
    if end < 0.65 * (len(series) - 1):
        return f"{'rose' if is_rising else 'fell'} until {periods[end]}"
    return "rising" if is_rising else "falling"


def _find_turning_points(series: FloatArray, min_change: float) -> list[int]:
    """Return the indices of alternating extrema that differ by at least `min_change`."""
    turning_points = sorted([int(series.argmin()), int(series.argmax())])
    for start, stop in pairwise([0, *turning_points, len(series) - 1]):
        segment = series[start : stop + 1]
        if [start, stop] == turning_points[:2]:
            sign = np.sign(segment[-1] - segment[0])
            drawdown = np.maximum.accumulate(sign * segment) - sign * segment
            if drawdown.max() >= min_change:
                end = int(drawdown.argmax())
                turning_points += [start + int((sign * segment[:end]).argmax()), start + end]
        elif np.ptp(segment) >= min_change:
            edge = segment[0] if start else segment[-1]
            farthest_index = int(np.abs(segment - edge).argmax())
            outer_segment = segment[farthest_index:] if start else segment[: farthest_index + 1]
            turning_points += [
                start + farthest_index,
                *([stop if start else 0] if np.ptp(outer_segment) >= min_change else []),
            ]
    return sorted(turning_points)


def compute_median_series(series: FloatArray) -> FloatArray:
    """Return the median per period. Each row of `series` must be complete or all NaN."""
    complete_series = series[~np.isnan(series[:, 0])]
    return (
        np.median(complete_series, axis=0)
        if len(complete_series)
        else np.full(series.shape[1], np.nan)
    )


def _generate_trends(
    prepared: PreparedData, samples: list[IntArray], by_level: bool
) -> Iterator[list[Trend]]:
    """Yield the list of cluster trends for each measure."""
    encoding, values = prepared.transform.encoding, prepared.get_raw_values()
    assert encoding is not None and encoding.timeline is not None
    timeline, periods = encoding.timeline, encoding.timeline.period_names
    overall_series, *scaled_samples = (
        encoding.scaler.log_and_clip(encoding.extract_numeric_block(values[rows]))
        for rows in (sample_evenly_spaced_indices(len(values), 10 * _MAX_SERIES), *samples)
    )
    raw_samples = [timeline.interpolate_and_scale(values[rows]) for rows in samples]
    for measure, block in zip(timeline.measures, timeline.measure_slices, strict=True):
        mean, variance = compute_moments(overall_series[:, block].reshape(-1, 1))
        spread = np.sqrt(variance[0]) or 1.0
        overall, trends = compute_median_series(overall_series[:, block]), []
        for scaled_series, raw_series in zip(scaled_samples, raw_samples, strict=True):
            series, endpoints = (
                compute_median_series(scaled_series[:, block]),
                compute_median_series(raw_series[:, block])[[0, -1]],
            )
            scores = np.nan_to_num((series - mean) / spread)
            deviation = float(np.nan_to_num(np.abs(series - overall).mean() / spread))
            shape, endpoint_text = (
                describe_shape(scores, periods[block]),
                " to ".join(map(format_number, endpoints)),
            )
            pace = (
                _describe_pace(series, overall, by_level) if shape in ("rising", "falling") else ""
            )
            if pace and not by_level:
                pace = _describe_reversal(series, periods[block]) or pace
            trends.append(
                Trend(measure, float(scores.mean()), shape, pace, endpoint_text, deviation)
            )
        yield trends


def _describe_pace(series: FloatArray, overall: FloatArray, by_level: bool) -> str:
    """Describe the rate of change relative to `overall` if `by_level`, otherwise its timing.

    Standardized series all have the same amplitude, so only their timing differs.
    """
    change, overall_change = series[-1] - series[0], abs(overall[-1] - overall[0])
    if by_level:
        return (
            " fast"
            if abs(change) > 1.3 * overall_change
            else " slowly"
            if abs(change) < 0.7 * overall_change
            else ""
        )
    mean_progress = (series.mean() - series[0]) / (change or 1.0)
    return (
        ", faster early"
        if mean_progress > 0.55
        else ", faster late"
        if mean_progress < 0.45
        else " evenly"
    )


def _describe_reversal(series: FloatArray, periods: Sequence[str]) -> str:
    """Describe the largest reversal in a rising or falling `series`, or return "" if small."""
    oriented_series = series * np.sign(series[-1] - series[0])
    drawdown = np.maximum.accumulate(oriented_series) - oriented_series
    is_significant = drawdown.max() > _REVERSAL_THRESHOLD / 4 * np.ptp(series)
    return f", pausing around {periods[int(drawdown.argmax())]}" if is_significant else ""


def _generate_names(trends: list[Trend], by_level: bool) -> Iterator[str]:
    """Yield candidate names, starting from the measure with the largest deviation."""
    first, *others = sorted(trends, key=lambda trend: -trend.deviation)

    def format_name(text: str) -> str:
        return f"{first.measure}: {text}" if others else text[0].upper() + text[1:]

    phrase = _describe_trend(first, by_level)
    yield format_name(phrase)
    if not by_level:
        yield format_name(phrase + first.pace)
    for second in others[:1]:
        detail = _describe_level(second.level) if by_level else second.shape
        yield format_name(f"{phrase}; {second.measure}: {detail}")
    if by_level:
        yield format_name(f"very {phrase}" if abs(first.level) > 1 else phrase)
        yield format_name(phrase + first.pace)
    yield format_name(f"{first.shape} ({first.endpoints})")


def _describe_trend(trend: Trend, by_level: bool) -> str:
    if not by_level:
        return trend.shape
    separator = " and " if " " not in trend.shape else ", "
    return _describe_level(trend.level) + separator + trend.shape


def _describe_level(score: float) -> str:
    return "high" if score > 0.4 else "low" if score < -0.4 else "middling"
