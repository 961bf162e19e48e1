"""User-facing explanations of why columns are not clustered."""

from collections import defaultdict
from collections.abc import Collection

from clusterlab.runtime.formatting import format_list
from clusterlab.tables.metadata import Column, Kind, Role
from clusterlab.tables.table import Table

_DESCRIPTIVE_KINDS = (Kind.CATEGORY, Kind.DATE, Kind.YEAR)


def get_unused_reason(table: Table, column: Column) -> str:
    if column.role == Role.CLUSTER:
        return "not among the columns of this analysis"
    if column.role == Role.NAME:
        return "names the rows"
    if column.role != Role.DESCRIBE or column.role_chosen:
        return column.reason
    if 2 * table.frame[column.name].count() < len(table):
        return "mostly empty"
    return (
        f"{column.reason}, kept to describe the clusters"
        if column.kind in _DESCRIPTIVE_KINDS
        else column.reason
    )


def describe_unused_columns(table: Table, used_names: Collection[str] | None = None) -> str:
    """Return a sentence on the columns not in `used_names` (default: the clustered ones), or ""."""
    used_names = set(table.names(Role.CLUSTER) if used_names is None else used_names)
    names_by_reason: defaultdict[str, list[str]] = defaultdict(list)
    for column in table.columns:
        if column.name not in used_names:
            names_by_reason[get_unused_reason(table, column)].append(column.name)
    parts = [
        f"{format_list(column_names, 8)} ({reason})"
        for reason, column_names in names_by_reason.items()
    ]
    return f"Not used to cluster: {'; '.join(parts)}." if parts else ""
