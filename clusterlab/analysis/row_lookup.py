"""Resolve the index labels that the public API accepts to table positions and prepared rows."""

from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_list_like

from clusterlab.analysis.partition import Partition
from clusterlab.runtime.array_types import IntArray
from clusterlab.runtime.errors import ClusterlabError
from clusterlab.runtime.formatting import format_list
from clusterlab.tables import Role, Table


def resolve_positions(table: Table, rows: Any) -> IntArray:
    """Return the table positions of `rows`: one index label, several, or a boolean mask.

    The order of the labels is kept. A label that the index repeats selects each of its rows. Text
    that is not in the index is looked up in the table's column of names.
    """
    index = table.frame.index
    is_single = not is_list_like(rows) or (isinstance(rows, tuple) and index.nlevels > 1)
    labels = pd.Index([rows] if is_single else rows if hasattr(rows, "dtype") else list(rows))
    if is_bool_dtype(labels) and not is_bool_dtype(index):
        positions = _resolve_mask(index, rows, labels)
    else:
        name_columns = table.names(Role.NAME)
        if name_columns and labels.inferred_type == "string" and not labels.isin(index).any():
            index = pd.Index(table.frame[name_columns[0]])
        if len(unknown := labels[~labels.isin(index)]):
            raise ClusterlabError(
                f"The table has no row {format_list(unknown, 3)}. Give labels of its index, such "
                f"as {table.frame.index[:1].tolist()[0]!r}."
            )
        positions = index.get_indexer_for(labels)
    if not len(positions):
        raise ClusterlabError("No row is selected. Give at least one.")
    return positions.astype(np.int64)


def _resolve_mask(index: pd.Index, rows: Any, mask: pd.Index) -> IntArray:
    if isinstance(rows, pd.Series) and not rows.index.equals(index):
        if not (rows.index.is_unique and rows.index.isin(index).all()):
            raise ClusterlabError("The mask has another index than the table. Give it the table's.")
        mask = pd.Index(rows.reindex(index, fill_value=False))
    if len(mask) != len(index):
        raise ClusterlabError(
            f"The mask has {len(mask):,} values, but the table has {len(index):,} rows. "
            "Give one for each row."
        )
    return np.flatnonzero(mask.to_numpy(bool, na_value=False))


def resolve_prepared_rows(partition: Partition, rows: Any) -> IntArray:
    """Return the indices of `rows` among the prepared rows. Raise if any was excluded."""
    prepared = partition.prepared
    positions = resolve_positions(prepared.table, rows)
    indices = partition.get_prepared_indices()[positions]
    if len(excluded := positions[indices < 0]):
        raise ClusterlabError(
            f"Left out before clustering ({prepared.exclusion_reasons[excluded[0]]}): "
            f"{format_list(prepared.table.get_row_names(excluded), 3)}. Choose other rows, or "
            "change the preparation to include them."
        )
    return indices


def resolve_prepared_row(partition: Partition, row: Any) -> int:
    """Return the index among the prepared rows of the single index label `row`."""
    indices = resolve_prepared_rows(partition, row)
    if len(indices) > 1:
        raise ClusterlabError(
            f"row matches {len(indices):,} rows. Give an index label that only one row has."
        )
    return int(indices[0])


def get_index_labels(partition: Partition, rows: IntArray) -> pd.Index:
    """Return the index labels of the prepared `rows`."""
    return partition.prepared.table.frame.index[partition.prepared.rows[rows]]
