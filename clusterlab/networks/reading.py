"""Read a file, table or matrix as a `Network`."""

import os
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from clusterlab.networks import format_detection
from clusterlab.networks.network import Network, build_adjacency
from clusterlab.runtime import limits, progress
from clusterlab.runtime.errors import ClusterlabError, UnlikelyFileError, WrongPageError
from clusterlab.runtime.formatting import format_count, format_list
from clusterlab.tables import EdgeColumns, Reading, Table, as_table
from clusterlab.tables.formats.decoding import get_code_page
from clusterlab.tables.frames import infer_table
from clusterlab.tables.raw import read_raw_table

_MATRIX_COLUMNS_MESSAGE = "columns= applies to a list of links, and this is a matrix. Leave it out."


def read_network(
    source: Any, name: str | None = None, *, columns: Sequence[str | None] | None = None
) -> Network:
    """Read an edge list or an adjacency matrix.

    `source` is a path, bytes, an open file, a Table, a DataFrame, a list of rows, an array, a
    SciPy sparse matrix or a Network. `columns` names the source, target and optional weight
    columns of an edge list; by default they are detected.
    """
    if isinstance(source, Network):
        if columns is None:
            return source
        if source.table is None:
            raise ClusterlabError(_MATRIX_COLUMNS_MESSAGE)
        source, name = source.table, name or source.name
    with progress.track_stage("Reading the network"):
        if sparse.issparse(source) and columns is not None:
            raise ClusterlabError(_MATRIX_COLUMNS_MESSAGE)
        if columns is None and (
            sparse.issparse(source) or format_detection.is_unlabeled_matrix(source)
        ):
            return _build_from_matrix(source, pd.RangeIndex(source.shape[0]), name or "Network")
        table = _read_source_table(source)
        name = name or (table.name if table.reading else "Network")
        if columns is not None:
            return _build_from_edge_list(table, _validate_columns(table, columns), name)
        if (matrix := format_detection.extract_adjacency_matrix(table)) is not None:
            return _build_from_matrix(*matrix, name)
        if (edges := format_detection.find_edge_columns(table)) is None:
            raise _create_unknown_endpoints_error(table, name)
        return _build_from_edge_list(table, edges, name)


def _create_unknown_endpoints_error(table: Table, name: str) -> WrongPageError:
    message = (
        f"This looks like an ordinary table (its columns are {format_list(table.typed, 3)}), "
        "so open it on the Data page."
    )
    if len(table.columns) < 2:
        return WrongPageError(message, "data")
    edges = EdgeColumns(table.columns[0].name, table.columns[1].name, None)
    return UnlikelyFileError(
        f"{message} If each row is a link, choose the columns of its two ends.",
        "data",
        "Choose the two ends",
        partial(_build_from_edge_list, table, edges, name),
    )


def _validate_columns(table: Table, columns: Sequence[str | None]) -> EdgeColumns:
    if isinstance(columns, str) or len(columns) not in (2, 3) or None in columns[:2]:
        raise ClusterlabError(
            f"columns={columns!r} must name the two ends of a link and, optionally, its weight, "
            "such as columns=['from', 'to', 'calls']."
        )
    names = [table.column(str(name)).name for name in columns if name is not None]
    if len(set(names)) < len(names):
        raise ClusterlabError(
            f"The column “{max(names, key=names.count)}” is chosen twice. Choose a different "
            "column for each end and for the weight."
        )
    return EdgeColumns(names[0], names[1], names[2] if len(names) == 3 else None)


def _read_source_table(source: Any) -> Table:
    if not isinstance(source, str | bytes | os.PathLike) and not hasattr(source, "read"):
        return as_table(source)
    # `read_table` would reject an edge list in which no column can be clustered.
    return infer_table(read_raw_table(source, Reading(""), get_code_page(None)))


def _build_from_matrix(values: Any, nodes: pd.Index, name: str) -> Network:
    if values.shape != (len(nodes), len(nodes)):
        raise ClusterlabError(
            f"The matrix has the shape {values.shape}. It needs a row and a column for each member."
        )
    entries = sparse.coo_array(values if sparse.issparse(values) else np.asarray(values, float))
    limits.check_table_size(max(entries.nnz // 2, len(nodes)), 3)
    is_edge = (entries.data != 0) & ~np.isnan(entries.data)
    endpoints = np.column_stack(entries.coords).astype(np.int64)[is_edge]
    adjacency, notes = build_adjacency(nodes, endpoints, entries.data[is_edge].astype(float))
    format_note = (
        "Read as a matrix in which a larger number is a stronger link, and 0 or a blank is none."
    )
    return Network(
        nodes.rename("member"), adjacency, np.arange(len(nodes)), name, (format_note, *notes)
    )


def _build_from_edge_list(table: Table, edges: EdgeColumns, name: str) -> Network:
    names = format_detection.extract_node_names(table, [edges.source, edges.target])
    codes, nodes = pd.factorize(names, sort=True)
    endpoints = codes.reshape(2, -1).T.astype(np.int64)
    is_complete = (endpoints >= 0).all(axis=1)
    nodes = pd.Index(nodes, name="member")
    adjacency, notes = build_adjacency(
        nodes, endpoints[is_complete], _read_weights(table, edges.weight)[is_complete]
    )
    format_note = f"Links join “{edges.source}” and “{edges.target}”"
    format_note += f", and “{edges.weight}” holds a strength for each." if edges.weight else "."
    if not is_complete.all():
        notes.append(
            f"No link was made from {format_count(int((~is_complete).sum()), 'row')} with a blank "
            "name."
        )
    table_notes = table.notes if table.reading else ()
    return Network(
        nodes,
        adjacency,
        pd.unique(endpoints[endpoints >= 0]),
        name,
        (format_note, *table_notes, *notes),
        table,
        edges,
    )


def _read_weights(table: Table, column: str | None) -> np.ndarray:
    if column is None:
        return np.ones(len(table))
    weights = table.numbers(column)
    if weights is None:
        raise ClusterlabError(
            f"The column “{column}” holds words where weights belong. Give each link a number, "
            "or choose another column."
        )
    is_infinite = table.typed[column].isin([np.inf, -np.inf, "inf", "-inf", "Inf", "-Inf"])
    return np.where(is_infinite, np.inf, weights)
