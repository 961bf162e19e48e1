"""Combine the original input cells with the result columns for export."""

import numpy as np
import pandas as pd

from clusterlab.analysis import Analysis
from clusterlab.analysis.prediction import build_membership_columns, map_labels_to_names
from clusterlab.export.cell_conversion import convert_cells
from clusterlab.export.spreadsheets import HIDDEN_COLUMNS_KEY, Dialect
from clusterlab.tables import Role, Table
from clusterlab.tables.cells.names import normalize_text
from clusterlab.tables.cells.strings import match_cells, to_string_array

_DECIMALS = 6


def build_result_columns(analysis: Analysis) -> pd.DataFrame:
    """Build per-row columns: cluster, name, and any silhouette, memberships or exclusion reason."""
    clusters = analysis.clusters.to_numpy()
    columns = {"cluster": clusters, "cluster name": map_labels_to_names(clusters, analysis.names)}
    if analysis.k > 1:
        columns["silhouette"] = analysis.silhouettes
    if analysis.memberships is not None:
        columns |= build_membership_columns(analysis.memberships)
    if not clusters.all():
        cause_codes, causes = pd.factorize(analysis.prepared.exclusion_reasons)
        reason_codes = (clusters == 0).astype(np.int64)
        reason_codes[analysis.prepared.exclusion_reasons.index] = 3 + cause_codes
        reason_codes[(clusters == 0) & analysis.pinned_mask] = 2
        columns["why no cluster"] = map_labels_to_names(
            reason_codes,
            ("noise", *(f"left out: {cause}" for cause in ("by hand", *causes))),
        )
    return pd.DataFrame(columns)


def find_withheld_columns(table: Table) -> list[str]:
    """Return the columns that are hidden in the source workbook and were given no role."""
    return [
        column.name
        for column in table.columns
        if column.is_hidden and column.role == Role.IGNORE and not column.source
    ]


def prepend_source_columns(
    table: Table, added: pd.DataFrame, *, for_workbook: bool = False
) -> pd.DataFrame:
    """Return the original columns of `table`, then `added` under non-conflicting headers.

    Only a workbook can hide a column, so other formats omit the `find_withheld_columns`.
    """
    withheld_names = () if for_workbook else find_withheld_columns(table)
    source_columns = [
        column for column in table.columns if not (column.source or column.name in withheld_names)
    ]
    headers = [column.header for column in source_columns]
    if not any(headers):
        headers = [column.name for column in source_columns]
    used_headers = set(map(normalize_text, headers))
    for name in added.columns:
        candidates = (name, *(f"{name} ({suffix})" for suffix in range(2, len(table.columns) + 2)))
        headers.append(
            next(
                candidate
                for candidate in candidates
                if normalize_text(candidate) not in used_headers
            )
        )
    if for_workbook:
        source_frame = pd.DataFrame(
            {column.name: convert_cells(table, column) for column in source_columns}
        )
    else:
        source_frame = table.typed[[column.name for column in source_columns]]
    parts = [source_frame.reset_index(drop=True), added.round(_DECIMALS).reset_index(drop=True)]
    rows = pd.concat(parts, axis=1).set_axis(headers, axis=1)
    rows.attrs[HIDDEN_COLUMNS_KEY] = frozenset(
        index for index, column in enumerate(source_columns) if column.is_hidden
    )
    return rows


def infer_csv_dialect(table: Table) -> Dialect:
    """Infer the source file's separator and decimal mark, to match the user's Excel locale."""
    if (reading := table.reading) is None:
        return Dialect()
    decimal = reading.decimal or "."
    if reading.separator == ";" and not _has_decimal_marks(table):
        decimal = ","  # Semicolons are for those who write a decimal comma.
    separator = reading.separator if reading.separator not in (None, "", " ") else None
    return Dialect(separator or (";" if decimal == "," else ","), decimal)


def _has_decimal_marks(table: Table) -> bool:
    numeric = [
        column.name for column in table.columns if table.frame[column.name].dtype.kind == "f"
    ]
    sample = table.typed[numeric[:50]].iloc[:: len(table) // 2000 + 1]
    return any(
        match_cells(to_string_array(cells), r".*[.,]\d.*").any() for _, cells in sample.items()
    )
