"""The sample of a prepared table that the search or the verdict reads."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from clusterlab.evaluation.scores import compute_cluster_means
from clusterlab.geometry.distances import PRECOMPUTED
from clusterlab.geometry.space import MetricSpace, hash_rows
from clusterlab.preparation import PreparedData
from clusterlab.preparation.inputs import InputColumn
from clusterlab.preparation.scaling import compute_moments
from clusterlab.runtime.array_types import BoolArray, FloatArray, IntArray

MAX_PROFILED_COLUMNS, MAX_LEVELS = 500, 30
_MIN_DISTINCT_ROWS, _MIN_CONTINUOUS_LEVELS, _MAX_COLLISION_RATE = 12, 12, 0.1


@dataclass(frozen=True, eq=False)
class TableSample:
    rows: IntArray
    """Ascending indices into the prepared rows."""
    space: MetricSpace
    inputs: tuple[InputColumn, ...]
    values: FloatArray
    """Raw numbers and category codes, with NaN. It has no columns unless the rows are records."""

    @cached_property
    def is_categorical(self) -> BoolArray:
        """For each column of `values`, whether it holds categories or just two numbers."""
        low, high = np.fmin.reduce(self.values), np.fmax.reduce(self.values)
        is_binary = ~((self.values > low) & (self.values < high)).any(axis=0)
        return is_binary | np.array([column.levels is not None for column in self.inputs], bool)

    @property
    def is_mostly_categorical(self) -> bool:
        return 2 * int(self.is_categorical.sum()) >= len(self.inputs) > 0

    @property
    def has_column_profile(self) -> bool:
        return 0 < len(self.inputs) <= MAX_PROFILED_COLUMNS

    @cached_property
    def column_profile(self) -> tuple[FloatArray, IntArray]:
        """Centered ranks and level indicators, and the input index of each.

        The squares of each input's block have a mean of 1 per row.
        """
        blocks = []
        for column, values in zip(self.inputs, self.values.T, strict=True):
            if column.is_number:
                ranks = pd.DataFrame(values).rank().to_numpy()
            else:
                levels, counts = np.unique(values, return_counts=True)
                ranks = 1.0 * (values[:, None] == levels[np.argsort(-counts)[:MAX_LEVELS]])
            block = np.nan_to_num(ranks - compute_moments(ranks)[0])
            blocks.append(block / (np.sqrt(np.square(block).sum() / len(block)) or 1.0))
        widths = [block.shape[1] for block in blocks]
        return np.hstack(blocks), np.repeat(np.arange(len(blocks)), widths)

    def compute_effect_sizes(self, labels: IntArray) -> FloatArray:
        """Return the fraction of each input's `column_profile` variance that `labels` explain."""
        profile, sources = self.column_profile
        between = np.bincount(labels) @ compute_cluster_means(profile, labels) ** 2
        return np.bincount(sources, between / len(labels)).astype(float)


def draw_sample(prepared: PreparedData, space: MetricSpace, size: int, seed: int) -> TableSample:
    """Draw at most `size` independent rows from `space`, a space of `prepared`."""
    inputs, rows = prepared.transform.inputs, find_independent_rows(space)
    has_records = prepared.data_kind.has_per_column_scaling and not any(
        column.is_text for column in inputs
    )
    if has_records and size < len(rows) <= 20 * size:
        rows = rows[_sample_by_hash(prepared.get_raw_values(rows), size, seed)]
    elif size < len(rows):
        rows = np.sort(np.random.default_rng(seed).choice(rows, size, replace=False))
    return TableSample(
        rows,
        space if len(rows) == len(space) else space.take_rows(rows),
        inputs if has_records else (),
        prepared.get_raw_values(rows) if has_records else np.empty((len(rows), 0)),
    )


def _sample_by_hash(values: FloatArray, size: int, seed: int) -> IntArray:
    """Select rows by a hash of their values, so that similar tables give similar samples."""
    hashes, indices = hash_rows(values), np.arange(len(values))
    # Equal rows are adjacent in canonical order. Their copy numbers give them separate keys.
    copy_numbers = indices - np.maximum.accumulate(indices * np.r_[True, hashes[1:] != hashes[:-1]])
    keys = hash_rows(np.c_[hashes >> 12, copy_numbers + seed * len(values)].astype(float))
    return np.sort(np.argsort(keys, kind="stable")[:size])


def find_independent_rows(space: MetricSpace) -> IntArray:
    """Return all row indices, without the duplicates if those are too many to be coincidences.

    Copies, as after a join, are no evidence of groups. Equal answers to a few questions are.
    """
    rows = np.arange(len(space))
    distinct_rows = np.flatnonzero(space.first_duplicate == rows)
    if not _MIN_DISTINCT_ROWS <= len(distinct_rows) < len(rows):
        return rows
    if space.measure.form == PRECOMPUTED:
        return distinct_rows
    # Discrete columns are dependent, so they count only if nearly every row has a copy.
    is_unique = np.bincount(space.first_duplicate)[distinct_rows] == 1
    min_levels = 3 if is_unique.mean() < 0.1 else _MIN_CONTINUOUS_LEVELS
    collision_rate = float(len(distinct_rows))  # Expected per row, if columns were independent.
    for column in space.points[:, :MAX_PROFILED_COLUMNS].T:
        level_counts = np.unique(column, return_counts=True)[1]
        if len(level_counts) >= min_levels:
            collision_rate *= np.square(level_counts / len(rows)).sum()
        if collision_rate < _MAX_COLLISION_RATE:
            return distinct_rows
    return rows
