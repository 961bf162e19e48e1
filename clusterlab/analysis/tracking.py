"""Track rows by id between the training table and a new table, and detect drift."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from clusterlab.analysis.clustering import Clustering
from clusterlab.analysis.drift import build_drift_warning
from clusterlab.analysis.prediction import RowPredictions, map_labels_to_names, predict_rows
from clusterlab.preparation.prepared import compute_filter_mask
from clusterlab.runtime.array_types import BoolArray, IntArray
from clusterlab.runtime.formatting import format_list
from clusterlab.tables import Kind, Role, Table

ABSENT = -1
CHANGE_TYPES = STAYED, MOVED, JOINED, LEFT = "stayed", "moved", "joined", "left"
_MIN_DISTINCT_FRACTION = 0.5
"""A column with fewer distinct values per row does not identify the rows."""


@dataclass(frozen=True, eq=False)
class ClusterTransitions:
    ids: pd.Index
    """The union of the ids of both tables, named after the id column."""
    previous_labels: IntArray
    current_labels: IntArray
    """The cluster of each id: 0 for no cluster, or `ABSENT` if the table lacks the id."""
    names: tuple[str, ...]
    repeated_ids: tuple[str, ...] = ()
    """The ids that are omitted because one table has them in several clusters."""
    unlisted_count: int = 0
    """The number of known ids that are omitted because the new table is partial and lacks them."""

    @property
    def changes(self) -> pd.Categorical:
        conditions = (
            self.current_labels == ABSENT,
            self.previous_labels == ABSENT,
            self.previous_labels != self.current_labels,
        )
        return pd.Categorical.from_codes(np.select(conditions, [3, 2, 1], 0), CHANGE_TYPES)

    @cached_property
    def frame(self) -> pd.DataFrame:
        columns = {"change": self.changes}
        for period, clusters in ("before", self.previous_labels), ("now", self.current_labels):
            columns[f"cluster {period}"] = pd.arrays.IntegerArray(
                clusters, clusters == ABSENT, True
            )
            columns[f"name {period}"] = map_labels_to_names(clusters.clip(0), self.names)
        return pd.DataFrame(columns, self.ids)

    @property
    def headline(self) -> str:
        stayed, moved, joined, left = self.changes.value_counts()
        text = (
            f"By “{self.ids.name}”: {stayed:,} stayed in their cluster, {moved:,} moved to another"
        )
        if self.unlisted_count:
            text += (
                f" and {joined:,} joined. The new rows do not list the other "
                f"{self.unlisted_count:,}, who are not counted as having left."
            )
        else:
            text += f", {joined:,} joined and {left:,} left."
        if self.repeated_ids:
            text += (
                " Not followed, for being repeated in different clusters: "
                f"{format_list(self.repeated_ids, 3)}."
            )
        return text


@dataclass(frozen=True, eq=False)
class TrackingResult:
    """Predictions for new rows, compared with the training rows.

    Rows that fail the filters of the analysis are excluded from the comparison.
    """

    predictions: RowPredictions
    transitions: ClusterTransitions | None
    """None unless an id column is mostly unique in both tables and they share an id."""
    warning: str
    """A description of the drift, or "" if there is none."""

    @property
    def rows(self) -> pd.DataFrame:
        """The clusters of the new rows, as `Analysis.assign` returns them."""
        return self.predictions.frame

    @property
    def moves(self) -> pd.DataFrame | None:
        """The change type and the previous and current cluster by id; None if no ids match."""
        return None if self.transitions is None else self.transitions.frame


def track_rows(
    clustering: Clustering, names: tuple[str, ...], new_data: Any, is_complete: bool | None = None
) -> TrackingResult:
    predictions = predict_rows(clustering, names, new_data)
    prepared, filter_mask = clustering.prepared, _compute_filter_mask(clustering, predictions.table)
    warning = build_drift_warning(
        prepared,
        predictions.table.frame[filter_mask],
        predictions.frame["fits"].to_numpy()[filter_mask],
    )
    previous_labels = pd.Series(clustering.partition.get_table_labels())[
        _compute_filter_mask(clustering, prepared.table)
    ]
    current_labels = pd.Series(predictions.frame["cluster"].to_numpy())[filter_mask]
    id_pairs = [
        (
            _index_by_id(prepared.table, name, previous_labels),
            _index_by_id(predictions.table, name, current_labels),
        )
        for name in _find_id_columns(prepared.table)
        if name in predictions.table.frame
    ]
    id_pairs.sort(key=lambda pair: not all(labels.index.is_unique for labels in pair))
    for previous, current in id_pairs:
        if transitions := _compute_transitions(previous, current, names, is_complete):
            return TrackingResult(predictions, transitions, warning)
    for previous, current in id_pairs:
        if previous.index.isin(current.index).any():
            note = (
                f"Nobody can be followed by “{previous.index.name}”, because its values repeat. "
                "Give each id one row, in both tables."
            )
            predictions = replace(predictions, notes=(*predictions.notes, note))
            break
    return TrackingResult(predictions, None, warning)


def _compute_filter_mask(clustering: Clustering, table: Table) -> BoolArray:
    config = clustering.prepared.config
    filters = tuple(row_filter for row_filter in config.filters if row_filter.column in table.frame)
    return compute_filter_mask(table, replace(config, filters=filters, subset=None))


def _find_id_columns(table: Table) -> list[str]:
    """List the id columns, the row-name column first. Skip headerless row numbers."""
    id_columns = [
        column
        for column in table.columns
        if column.header and (column.kind == Kind.ID or column.role == Role.NAME)
    ]
    return [
        column.name for column in sorted(id_columns, key=lambda column: column.role != Role.NAME)
    ]


def _index_by_id(table: Table, id_column: str, clusters: pd.Series) -> pd.Series:
    ids = table.frame[id_column].iloc[clusters.index].astype("str")
    return clusters.set_axis(pd.Index(ids))[ids.notna().to_numpy()]


def _strip_leading_zeros(ids: pd.Index) -> pd.Index:
    """Normalize `ids` for comparison, since spreadsheet programs strip leading zeros."""
    return ids.str.replace(r"^0+(\d+)$", r"\1", regex=True)


def _drop_repeated_ids(
    previous: pd.Series, current: pd.Series
) -> tuple[pd.Series, pd.Series, pd.Index]:
    """Keep one row per id. Omit from both tables, and return, the ids with conflicting clusters."""
    keys = [_strip_leading_zeros(labels.index) for labels in (previous, current)]
    previous_conflicts, current_conflicts = (
        ids[ids.duplicated() & ~pd.MultiIndex.from_arrays([ids, labels]).duplicated()]
        if not ids.is_unique
        else ids[:0]
        for ids, labels in zip(keys, (previous, current), strict=True)
    )
    conflicts = previous_conflicts.append(current_conflicts).unique()
    previous, current = (
        labels[~(ids.duplicated() | ids.isin(conflicts))]
        for ids, labels in zip(keys, (previous, current), strict=True)
    )
    return previous, current, conflicts


def _compute_transitions(
    previous: pd.Series, current: pd.Series, names: tuple[str, ...], is_complete: bool | None
) -> ClusterTransitions | None:
    if any(
        labels.index.nunique() < _MIN_DISTINCT_FRACTION * len(labels)
        for labels in (previous, current)
    ):
        return None
    previous, current, repeated_ids = _drop_repeated_ids(previous, current)
    indices = _strip_leading_zeros(previous.index).get_indexer(_strip_leading_zeros(current.index))
    if (is_new := indices < 0).all():
        return None
    current_labels = np.full(len(previous), ABSENT)
    current_labels[indices[~is_new]] = current[~is_new]
    if is_complete is None:
        is_complete = bool(2 * (~is_new).sum() >= len(previous))
    is_reported = (current_labels != ABSENT) | is_complete
    return ClusterTransitions(
        previous.index[is_reported].append(current.index[is_new]),
        np.append(previous[is_reported], np.full(is_new.sum(), ABSENT)),
        np.append(current_labels[is_reported], current[is_new]),
        names,
        tuple(repeated_ids),
        int((~is_reported).sum()),
    )
