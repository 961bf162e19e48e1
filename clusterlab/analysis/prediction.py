"""Predict the clusters of new rows from a fitted analysis.

A row's cluster and its "fits" flag never depend on the other rows of the batch.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from clusterlab.analysis.clustering import Clustering
from clusterlab.analysis.label_prediction import predict_labels
from clusterlab.analysis.novelty_detection import compute_inlier_mask, get_novelty_thresholds
from clusterlab.analysis.value_validation import ValidationResult, validate_rows
from clusterlab.geometry.neighbors import Neighbors, query_nearest
from clusterlab.geometry.space import MetricSpace, hash_rows
from clusterlab.runtime import progress
from clusterlab.runtime.array_types import BoolArray, FloatArray, IntArray
from clusterlab.runtime.errors import ClusterlabError
from clusterlab.runtime.formatting import format_count, format_list
from clusterlab.tables import Column, Role, Table
from clusterlab.tables.step_replay import conform_or_replay

_MAX_SEARCH_COST = 4 * 10**9
"""The limit on new rows × training rows × columns in a nearest-neighbor search."""


@dataclass(frozen=True, eq=False)
class RowPredictions:
    table: Table
    """The new rows, parsed with the column types of the training table."""
    frame: pd.DataFrame
    """On the new table's index: "cluster", "cluster name", "fits" and optional columns."""
    nearest_rows: IntArray
    """Indices into the training table, nearest first; -1 for a row without usable values."""
    notes: tuple[str, ...]


def predict_rows(
    clustering: Clustering, names: tuple[str, ...], new_data: Any, neighbor_count: int = 1
) -> RowPredictions:
    """Predict the clusters of `new_data`: a file, Table, DataFrame, array, or dict of one row.

    "fits" is False for a row with no cluster, with an implausible value, or whose distance to
    the training rows of its cluster exceeds the novelty threshold.
    """
    with progress.track_stage("Placing the new rows"):
        table = conform_or_replay(
            new_data, clustering.prepared.table, _build_expected_columns(clustering)
        )
        validation = validate_rows(clustering, table)
        space, is_unusable, notes = _build_query_space(clustering, table, validation)
        duplicate_rows = _find_duplicate_rows(clustering, table)
        is_duplicate = duplicate_rows >= 0
        labels, memberships = predict_labels(clustering, space)
        neighbors, search_notes = _find_nearest_training_rows(
            clustering, space, ~is_duplicate | (neighbor_count > 1), neighbor_count
        )
        # Tolerate rounding errors, such as from a CSV round trip, when matching training rows.
        is_near_duplicate = (
            neighbors.distances[:, 0]
            <= 1e-9 * get_novelty_thresholds(clustering).pooled_max_distance
        )
        labels[is_near_duplicate] = clustering.labels[neighbors.rows[is_near_duplicate, 0]]
        fits = compute_inlier_mask(
            clustering, space, np.where(is_duplicate | is_unusable, 0, labels)
        )
    nearest_rows = clustering.prepared.rows[neighbors.rows]
    labels[is_unusable], nearest_rows[is_unusable] = 0, -1
    labels[is_duplicate] = clustering.partition.get_table_labels()[duplicate_rows[is_duplicate]]
    nearest_rows[is_duplicate, 0] = duplicate_rows[is_duplicate]
    is_implausible = validation.is_implausible & ~is_duplicate
    fits = (fits | is_duplicate | is_near_duplicate) & (labels > 0) & ~is_implausible

    columns = {"cluster": labels, "cluster name": map_labels_to_names(labels, names), "fits": fits}
    if memberships is not None:
        memberships[labels == 0] = np.nan
        columns |= build_membership_columns(memberships)
    unique_nearest, codes = np.unique(nearest_rows[:, 0], return_inverse=True)
    nearest_names = clustering.prepared.table.get_row_names(unique_nearest[unique_nearest >= 0])
    columns["nearest known row"] = map_labels_to_names(
        codes + (unique_nearest[0] >= 0), tuple(nearest_names)
    )
    if is_implausible.any():
        columns["why it does not fit"] = pd.Series(validation.reasons).where(is_implausible).array
        notes = (*validation.notes, *notes)
    frame = pd.DataFrame(columns, table.frame.index)
    if empty_count := int((is_unusable & ~is_duplicate & ~validation.is_invalid).sum()):
        notes += (f"{format_count(empty_count, 'row')} had no value to go by, and got no cluster.",)
    frame.attrs["notes"] = notes = (*table.notes, *notes, *search_notes)
    return RowPredictions(table, frame, nearest_rows, notes)


def map_labels_to_names(labels: IntArray, names: tuple[str, ...]) -> pd.Categorical:
    """Map `labels` from 1 to `names`, and 0 to a missing value. `names` may contain duplicates."""
    codes, unique_names = pd.factorize(pd.Series([None, *names], dtype="str"))
    return pd.Categorical.from_codes(codes[labels], unique_names)


def build_membership_columns(memberships: FloatArray) -> dict[str, FloatArray]:
    return {f"membership {number}": column for number, column in enumerate(memberships.T, 1)}


def _build_expected_columns(clustering: Clustering) -> list[Column]:
    """Return the training table's columns, with only the clustered ones marked as required."""
    clustered_columns = set(clustering.prepared.columns)
    return [
        replace(column, role=Role.CLUSTER if column.name in clustered_columns else Role.DESCRIBE)
        for column in clustering.prepared.table.columns
    ]


def _build_query_space(
    clustering: Clustering, table: Table, validation: ValidationResult
) -> tuple[MetricSpace, BoolArray, tuple[str, ...]]:
    """Return the preprocessed rows of `table`, a mask of the unusable rows, and any notes."""
    prepared, settings = clustering.prepared, clustering.settings
    is_missing = table.frame[list(clustering.prepared.columns)].isna().to_numpy()
    is_unusable = (
        is_missing.any(axis=1)
        if prepared.data_kind.requires_complete_rows
        else is_missing.all(axis=1)
    )
    is_unusable = is_unusable | validation.is_invalid
    if is_unusable.all():
        missing_message = f"The new rows lack the values of {format_list(prepared.columns)}."
        cause = " ".join(validation.notes) or missing_message
        raise ClusterlabError(f"No row can be placed. {cause} Correct them or fill them in.")
    usable_table = replace(table, frame=table.frame[~is_unusable]) if is_unusable.any() else table
    space, notes = prepared.transform_new_rows(usable_table, settings.metric, settings.p)
    if is_unusable.any():  # Use the previous row as a placeholder; its result is discarded.
        space = space.take_rows(np.cumsum(~is_unusable) - 1)
    encoded_rows = space.points[:, : prepared.matrix.shape[1]]
    is_unusable = is_unusable | prepared.data_kind.find_unencoded_rows(encoded_rows)
    return space, is_unusable, notes


def _find_duplicate_rows(clustering: Clustering, table: Table) -> IntArray:
    """Find a training row with equal clustered and filter columns for each new row, or -1."""
    filter_columns = [
        clustering.prepared.table.column(row_filter.column).name
        for row_filter in clustering.prepared.config.filters
    ]
    names = [*clustering.prepared.columns, *filter_columns]
    if not set(filter_columns) <= set(table.frame):  # An excluded row could match by mistake.
        return np.full(len(table), -1)

    def build_hash_index() -> tuple[IntArray, IntArray]:
        return np.unique(_hash_rows(clustering.prepared.table, names), return_index=True)

    training_hashes, rows = clustering.cache.get_or_compute("row hashes", build_hash_index)
    indices = pd.Index(training_hashes).get_indexer(_hash_rows(table, names))
    return np.where(indices >= 0, rows[indices], -1)


def _hash_rows(table: Table, names: list[str]) -> IntArray:
    values = np.empty((len(names), len(table)))
    for row, name in zip(values, names, strict=True):
        column = table.frame[name]
        if column.dtype.kind in "fM":
            row[:] = table.numbers(name)
        else:
            row[:] = pd.util.hash_pandas_object(column, index=False)
    return hash_rows(np.ascontiguousarray(values.T))


def _find_nearest_training_rows(
    clustering: Clustering, space: MetricSpace, query_mask: BoolArray, neighbor_count: int
) -> tuple[Neighbors, tuple[str, ...]]:
    training_space, query_rows = clustering.space, np.flatnonzero(query_mask)
    sample_size = max(_MAX_SEARCH_COST // max(len(query_rows) * training_space.width, 1), 500)
    if (
        training_space.has_coordinates and training_space.width <= 3
    ):  # The k-d tree prunes most pairs.
        sample_size = len(training_space)
    is_sampled, sample_size = (
        sample_size < len(training_space),
        min(sample_size, len(training_space)),
    )
    rows, candidates = _get_neighbor_candidates(clustering, sample_size)
    shape = len(space), min(neighbor_count, len(rows))
    neighbors = Neighbors(np.zeros(shape, np.int64), np.full(shape, np.inf))
    if len(query_rows):
        matches = query_nearest(candidates, space.take_rows(query_rows), neighbor_count)
        neighbors.rows[query_rows], neighbors.distances[query_rows] = (
            rows[matches.rows],
            matches.distances,
        )
    note = (
        f"The nearest known rows were sought among a random sample of {sample_size:,} of the "
        f"{len(training_space):,}. Place fewer rows at a time to search them all."
    )
    return neighbors, (note,) if is_sampled else ()


def _get_neighbor_candidates(
    clustering: Clustering, sample_size: int
) -> tuple[IntArray, MetricSpace]:
    """Sample `sample_size` training rows, excluding the all-missing rows in older saved files."""

    def select_candidates() -> tuple[IntArray, MetricSpace]:
        rows = clustering.space.sample_indices(sample_size)
        prepared = clustering.prepared
        has_values = prepared.table.frame[list(prepared.columns)].notna().to_numpy().any(axis=1)
        nonempty_rows = rows[has_values[prepared.rows[rows]]]
        if 0 < len(nonempty_rows) < len(rows):
            return nonempty_rows, clustering.space.take_rows(nonempty_rows)
        return rows, clustering.space.get_sample(sample_size)

    return clustering.space.cache.get_or_compute(("candidates", sample_size), select_candidates)
