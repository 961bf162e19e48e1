"""Assign each column's default role from its kind."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from clusterlab.tables.inference.circular import describe_period
from clusterlab.tables.inference.coordinates import assign_coordinate_kinds
from clusterlab.tables.inference.derived import find_derived_columns
from clusterlab.tables.inference.families import select_default_columns
from clusterlab.tables.inference.paradata import find_paradata
from clusterlab.tables.inference.reserved import RESERVED_ROLES, assign_reserved_roles, is_reserved
from clusterlab.tables.inference.row_names import select_name_column
from clusterlab.tables.metadata import Column, Kind, Role

_HIDDEN_REASON = "hidden in the workbook"
_CLUSTER_REASONS = {Kind.MEASURE: "a measurement", Kind.ORDERED: "an ordered scale"}
_DESCRIPTIVE_KINDS = {Kind.MEASURE, Kind.ORDERED, Kind.CATEGORY, Kind.YEAR, Kind.DATE}
_PARADATA_KINDS = {Kind.MEASURE, Kind.ORDERED, Kind.CATEGORY}


def assign_default_roles(columns: Sequence[Column], frame: pd.DataFrame) -> tuple[Column, ...]:
    """Return `columns` with their default roles. A hidden column is ignored."""
    if any(column.is_hidden for column in columns):
        visible_columns = [column for column in columns if not column.is_hidden]
        visible_frame = frame[[column.name for column in visible_columns]]
        assigned = iter(assign_default_roles(visible_columns, visible_frame))
        return tuple(
            replace(column, role=Role.IGNORE, reason=_HIDDEN_REASON, role_chosen=False)
            if column.is_hidden
            else next(assigned)
            for column in columns
        )
    columns = assign_reserved_roles(assign_coordinate_kinds(columns, frame), frame)
    unreserved = [column for column in columns if not is_reserved(column)]
    paradata, derived = find_paradata(columns), find_derived_columns(unreserved, frame)
    clustered_names = select_default_columns(
        [c for c in unreserved if c.name not in paradata and c.name not in derived], frame
    ) or select_default_columns(unreserved, frame)
    name_column = select_name_column(columns, frame)

    def assign_role(column: Column) -> Column:
        if column.role in RESERVED_ROLES:
            return column
        if column.derived_from:  # From an earlier assignment.
            column = replace(column, derived_from=(), reason=_get_kind_reason(column))
        if column.name in clustered_names:
            if column.role == Role.CLUSTER:
                return column
            return replace(column, role=Role.CLUSTER, reason=_get_kind_reason(column))
        if column.name == name_column:
            return replace(column, role=Role.NAME)
        if derivation := derived.get(column.name):
            role = Role.IGNORE if derivation.is_copy else Role.DESCRIBE
            return replace(
                column, role=role, reason=derivation.reason, derived_from=derivation.sources
            )
        if column.name in paradata and column.kind in _PARADATA_KINDS:
            return replace(column, role=Role.DESCRIBE, reason=paradata[column.name])
        if column.kind in _CLUSTER_REASONS:
            return replace(column, role=Role.DESCRIBE, reason="outside the table's main body")
        return replace(
            column, role=Role.DESCRIBE if column.kind in _DESCRIPTIVE_KINDS else Role.IGNORE
        )

    return tuple(map(assign_role, columns))


def _get_kind_reason(column: Column) -> str:
    if column.period:
        return describe_period(column.period)
    is_category = column.kind == Kind.CATEGORY and column.derived_from
    return "a category" if is_category else _CLUSTER_REASONS.get(column.kind, column.reason)
