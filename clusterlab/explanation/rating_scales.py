"""Detect question batteries: three or more columns that share one rating scale."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from clusterlab.tables import Kind, Layout, Table

_MIN_QUESTIONS = 3
_MIN_SCALE_POINTS = 4
_MAX_SCALE_VALUE = 10


class RatingScale(NamedTuple):
    low: int
    high: int
    steps: tuple[str, ...] = ()
    """Ordered labels of a verbal scale, scored from 1. Empty for a numeric scale."""


def detect_rating_scales(table: Table, columns: Sequence[str]) -> dict[str, RatingScale]:
    """Map each of `columns` that belongs to a battery to its rating scale."""
    if table.layout != Layout.RECORDS:
        return {}
    kinds = {name: table.column(name).kind for name in columns}
    verbal_scales = _detect_verbal_scales(
        table, [name for name in columns if kinds[name] == Kind.ORDERED]
    )
    return verbal_scales | _detect_numeric_scales(
        table, [name for name in columns if kinds[name] == Kind.MEASURE]
    )


def _detect_verbal_scales(table: Table, columns: list[str]) -> dict[str, RatingScale]:
    """Group ordered `columns` into batteries by their levels.

    A column whose levels are a subsequence of a longer scale is scored on that scale.
    """
    batteries: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for name in sorted(columns, key=lambda name: -len(table.column(name).levels)):
        levels = table.column(name).levels
        superset_scales = (
            steps
            for steps in batteries
            if tuple(step for step in steps if step in levels) == levels
        )
        batteries[next(superset_scales, levels)].append(name)
    return {
        name: RatingScale(1, len(steps), steps)
        for steps, names in batteries.items()
        for name in names
        if len(names) >= _MIN_QUESTIONS and len(steps) >= _MIN_SCALE_POINTS
    }


def _detect_numeric_scales(table: Table, columns: list[str]) -> dict[str, RatingScale]:
    """Group integer `columns` by equal range, including adjacent columns within that range."""
    ranges = {
        name: value_range
        for name in columns
        if (value_range := _infer_scale_range(table.frame[name].to_numpy()))
    }
    if len(ranges) < _MIN_QUESTIONS:
        return {}
    column_indices = {column.name: index for index, column in enumerate(table.columns)}
    scales: dict[str, RatingScale] = {}
    for scale in sorted(
        set(ranges.values()), key=lambda candidate: (candidate.low - candidate.high, candidate.low)
    ):
        names_by_index = {
            column_indices[name]: name
            for name, value_range in ranges.items()
            if name not in scales
            and scale.low <= value_range.low
            and value_range.high <= scale.high
        }
        indices = np.sort(list(names_by_index))
        runs = np.split(indices, np.flatnonzero(np.diff(indices) > 1) + 1)
        names = [[names_by_index[index] for index in run] for run in runs]
        battery_columns = [name for run in names if scale in map(ranges.get, run) for name in run]
        if sum(ranges[name].high == scale.high for name in battery_columns) >= _MIN_QUESTIONS:
            scales |= dict.fromkeys(battery_columns, scale)
    return scales


def _infer_scale_range(values: np.ndarray) -> RatingScale | None:
    """Return the range of `values`, or None unless they are plausible integer ratings."""
    if (values[:100] % 1 > 0).any():
        return None
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    if not (0 <= low <= high - 2 and _MIN_SCALE_POINTS <= high <= _MAX_SCALE_VALUE):
        return None
    return None if (values % 1 > 0).any() else RatingScale(min(int(low), 1), int(high))
