"""Preprocess time series: interpolate missing values, and use one scale for each measure."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from clusterlab.preparation.config import ROW_SCALINGS, PreprocessingConfig
from clusterlab.preparation.inputs import InputColumn
from clusterlab.preparation.scaling import ColumnScaler, fit_scaler, scale_rows
from clusterlab.runtime.array_types import FloatArray, IntArray
from clusterlab.runtime.formatting import format_list
from clusterlab.tables import Layout, Role, Table
from clusterlab.tables.inference.periods import (
    Period,
    interpolate_over_time,
    parse_period_times,
    parse_periods,
)

BY_LEVEL, BY_SHAPE = "none", "standard"
"""The values of `PreprocessingConfig.scale_rows` that cluster series by level and by shape."""
_ROW_SCALING_MESSAGES = {
    BY_LEVEL: "The series were compared by level.",
    BY_SHAPE: "The series were compared by shape: each was standardised over its own periods.",
}


@dataclass(frozen=True, eq=False)
class Timeline:
    """The measure and period of each input column, sorted by measure and then by time."""

    measures: tuple[str, ...]
    period_counts: IntArray
    """The number of periods of each measure."""
    labels: tuple[str, ...]
    times: FloatArray

    @property
    def measure_slices(self) -> list[slice]:
        """The columns of each measure."""
        ends = np.cumsum(self.period_counts).tolist()
        return [slice(start, end) for start, end in zip([0, *ends], ends, strict=False)]

    @property
    def titles(self) -> list[str]:
        return [measure or "the values" for measure in self.measures]

    @property
    def period_names(self) -> list[str]:
        """Period labels for use in sentences.

        A number that is not a year gets the prefix "period".
        """
        first_labels = self.labels[self.measure_slices[0]]
        is_plain_number = first_labels[0].lstrip("-").replace(
            ".", ""
        ).isdigit() and not parse_period_times(first_labels)
        return [f"period {label}" if is_plain_number else label for label in self.labels]

    def interpolate_and_scale(self, values: FloatArray, row_scaling: str = BY_LEVEL) -> FloatArray:
        """Interpolate `values` over time, then apply `row_scaling` to each measure separately."""
        interpolated = (
            interpolate_over_time(values[:, columns], self.times[columns])
            for columns in self.measure_slices
        )
        return np.hstack([_scale_series(block, row_scaling) for block in interpolated])

    def center_series(self, values: FloatArray) -> FloatArray:
        """Subtract each series' mean, keeping its amplitude. Positive measures are log-transformed.

        Standardized series form two modes, rising and falling, even if their slopes are a
        continuum.
        Centered series do not, so they can test whether shape clusters are real.
        """
        interpolated, blocks = self.interpolate_and_scale(values), []
        for columns in self.measure_slices:
            block = (
                np.log(interpolated[:, columns])
                if np.nanmin(interpolated[:, columns]) > 0
                else interpolated[:, columns]
            )
            block = np.nan_to_num(block - block.mean(axis=1, keepdims=True))
            blocks.append(block / (block.std() or 1.0))
        return np.hstack(blocks)


def _scale_series(series: FloatArray, row_scaling: str) -> FloatArray:
    if row_scaling == BY_SHAPE:  # Avoids amplifying rounding errors in a constant series.
        series = series - series[:, :1]
    return scale_rows(series, row_scaling)


def parse_input_periods(table: Table, inputs: Sequence[InputColumn]) -> list[Period] | None:
    """Return the period of each of `inputs`, or None unless they are 2+ periods of a
    series table.
    """
    if table.layout != Layout.SERIES or len(inputs) < 2:
        return None
    candidate_names = {*table.names(Role.CLUSTER), *(input_column.name for input_column in inputs)}
    periods = parse_periods(
        [column.name for column in table.columns if column.name in candidate_names]
    )
    if not all(input_column.name in periods and input_column.is_number for input_column in inputs):
        return None
    return [periods[input_column.name] for input_column in inputs]


def sort_inputs_by_time(table: Table, inputs: Sequence[InputColumn]) -> list[InputColumn]:
    periods = parse_input_periods(table, inputs) or []
    measures = list(dict.fromkeys(period.measure for period in periods))
    keys = [(measures.index(period.measure), period.time) for period in periods]
    return [inputs[index] for index in sorted(range(len(inputs)), key=keys.__getitem__)]


def build_timeline(table: Table, inputs: Sequence[InputColumn]) -> Timeline | None:
    if (periods := parse_input_periods(table, inputs)) is None:
        return None
    measures, labels, times = zip(*periods, strict=True)
    period_counts = Counter(measures)
    return Timeline(
        tuple(period_counts), np.array([*period_counts.values()]), labels, np.array(times, float)
    )


def fit_shared_scaler(
    timeline: Timeline, series: FloatArray, config: PreprocessingConfig
) -> tuple[ColumnScaler, list[str]]:
    """Fit one scaler per measure, on all periods of that measure."""
    scalers = [
        fit_scaler(series[:, columns].reshape(-1, 1), [title], config, np.ones(1, np.bool_))[0]
        for title, columns in zip(timeline.titles, timeline.measure_slices, strict=True)
    ]

    def repeat_per_period(attribute: str) -> FloatArray:
        joined = np.concatenate([getattr(scaler, attribute) for scaler in scalers], axis=-1)
        return np.repeat(joined, timeline.period_counts, axis=-1)

    clip_bounds = repeat_per_period("clip_bounds") if config.tame else None
    scaler = ColumnScaler(
        repeat_per_period("log_offsets"),
        repeat_per_period("centers"),
        repeat_per_period("scales"),
        clip_bounds,
    )
    logged_titles = [
        title
        for title, measure_scaler in zip(timeline.titles, scalers, strict=True)
        if measure_scaler.log_offsets[0]
    ]
    return scaler, _describe_scaling(config, logged_titles)


def _describe_scaling(config: PreprocessingConfig, logged_titles: list[str]) -> list[str]:
    method_name = ROW_SCALINGS[config.scale_rows].title.lower()
    messages = [
        _ROW_SCALING_MESSAGES.get(
            config.scale_rows, f"Each series was scaled first: {method_name}."
        )
    ]
    if logged_titles:
        messages.append(
            f"The logarithm was taken of {format_list(logged_titles, 8)}, to shorten a long tail."
        )
    if config.tame:
        messages.append("The lowest and highest 1% of each measure were pulled in to the rest.")
    if config.scaling != "none":
        method_name = "standard" if config.scaling in ("auto", "log") else config.scaling
        messages.append(f"All periods of a measure share one scale (scaling: {method_name}).")
    return messages
