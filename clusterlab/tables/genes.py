"""Detect tables of genes or taxa by samples, whose samples (columns) are usually clustered."""

import re

import numpy as np

from clusterlab.tables.metadata import Column, Kind, Layout, Role
from clusterlab.tables.reshape import is_reshaped
from clusterlab.tables.table import Table

_GENE_HEADER_PATTERN = re.compile(
    r"(?i)(?<![a-z])(genes?|probes?|probeset|transcripts?|proteins?|ensembl|entrez|hgnc|otu|asv"
    r"|metabolites?|id_ref|zotu|taxon|taxa|taxonomy|feature.?id)(id|name|symbol)?(?![a-z])"
)
_GENE_ID_PATTERN = re.compile(
    r"ENS[A-Z]*[GTP]\d{6,}.*|\w+_at|ILMN_\d+|cg\d{8}|(?i:gene|probe|z?otu|asv)[ _]?\d+|[kd]__.*"
)
_COMMON_GENES = {"ACTB", "GAPDH", "B2M", "TP53", "MYC", "EGFR", "RPLP0", "HPRT1", "VIM", "CD44"}
_MIN_SAMPLES = 4
_MIN_FEATURES = 100
"""The minimum row count at which the values alone can show that the rows are features."""


def has_genes_in_rows(table: Table) -> bool:
    """Return whether `table` has gene ids, sample groups, or columns that are each a whole."""
    if not (id_columns := _find_feature_id_columns(table)):
        return False
    samples = table.names(Role.CLUSTER)
    return (
        any(
            _GENE_HEADER_PATTERN.search(id_column.header) or _is_gene_column(table, id_column.name)
            for id_column in id_columns
        )
        or _has_sample_groups(table, samples)
        or (len(table) >= _MIN_FEATURES and _has_equal_totals(_get_values(table)))
    )


def may_have_features_in_rows(table: Table) -> bool:
    """Return whether the rows are counts that differ far more than the columns do.

    Features do, but so do customers of very different sizes, so this is weak evidence.
    """
    if len(table) < _MIN_FEATURES or not _find_feature_id_columns(table):
        return False
    sample_count = len(table.names(Role.CLUSTER))
    if not 6 <= sample_count <= len(table) / 5 or not has_count_values(table):
        return False
    values = _get_values(table)
    low, high = np.quantile(values.sum(axis=1), [0.05, 0.95])
    totals = values.sum(axis=0)
    return bool(high >= 20 * low and totals.max() <= 4 * np.median(totals) <= 16 * totals.min())


def has_count_values(table: Table) -> bool:
    """Return whether the clustered columns hold counts, or shares of each column's total."""
    values = _get_values(table)
    return bool(
        values.min() >= 0 and ((values == values.round()).all() or _has_equal_totals(values))
    )


def _get_values(table: Table) -> np.ndarray:
    return table.frame[list(table.names(Role.CLUSTER))].to_numpy(np.float64)


def _has_equal_totals(values: np.ndarray) -> bool:
    """Return whether the skewed columns have one total, as shares and rarefied counts do."""
    if not (np.isfinite(values).all() and values.min() >= 0):
        return False
    totals = values.sum(axis=0)
    return bool(np.ptp(totals) <= 0.005 * totals.max() and 2 * np.median(values) < values.mean())


def _find_feature_id_columns(table: Table) -> list[Column]:
    """Return the leading id columns, if `table` has more rows than its clustered measures."""
    samples = table.names(Role.CLUSTER)
    is_candidate = (
        table.layout in (Layout.RECORDS, Layout.COUNTS)
        and not is_reshaped(table)
        and _MIN_SAMPLES <= len(samples) < len(table)
        and all(table.column(name).kind == Kind.MEASURE for name in samples)
    )
    return [column for column in table.columns[:3] if is_candidate and column.kind == Kind.ID]


def _is_gene_column(table: Table, name: str) -> bool:
    names = table.frame[name].iloc[:100_000].dropna().astype("str")
    is_gene_id = [bool(_GENE_ID_PATTERN.fullmatch(value)) for value in names.iloc[:200]]
    return 2 * sum(is_gene_id) > len(is_gene_id) or len(_COMMON_GENES & set(names.str.upper())) >= 3


def _has_sample_groups(table: Table, samples: tuple[str, ...]) -> bool:
    """Return whether an annotation row partitions `samples` into a few groups."""
    if table.reading is None:
        return False
    annotations = table.reading.get_annotations(samples)
    return any(1 < len(set(cells)) <= len(cells) / 2 for _, cells in annotations)
