"""Read partial labels from a column, a Series, a mapping or a list."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from clusterlab.analysis.row_lookup import resolve_positions
from clusterlab.runtime.errors import ClusterlabError
from clusterlab.runtime.formatting import format_value
from clusterlab.tables import Role, Table


class PartialLabels(NamedTuple):
    column: str
    """The name of the table's column that holds the labels, or "" if there is none."""
    values: pd.Series
    """The text of each label, indexed by ascending table position. Blanks are omitted."""


def read_partial_labels(table: Table, source: Any) -> PartialLabels:
    """Read `source`: a column name, a Series or mapping on the index, or one value per row."""
    if not is_list_like(source):
        name = table.column(format_value(source)).name
        labels = _format_labels(table.frame[name].reset_index(drop=True))
        if name in table.typed:  # A reader may have filled the blanks, as in a tick box.
            typed = _format_labels(table.typed[name].reset_index(drop=True))
            labels = labels[labels.index.isin(typed.index)]
        return PartialLabels(name, labels)
    if np.ndim(source) > 1:
        raise ClusterlabError("The labels have several columns. Give one column or its name.")
    series = pd.Series(source if isinstance(source, Mapping | pd.Series) else list(source))
    if isinstance(source, Mapping | pd.Series) and not series.index.equals(table.frame.index):
        series = series.dropna()
        positions = resolve_positions(table, series.index) if len(series) else np.empty(0, int)
        if not len(series) == len(positions) == len(np.unique(positions)):
            raise ClusterlabError(
                "The labels cannot be aligned with the table, because an index label repeats. "
                "Give them the table's index."
            )
        return PartialLabels("", _format_labels(series.set_axis(positions).sort_index()))
    if len(series) != len(table):
        raise ClusterlabError(
            f"There are {len(series):,} labels for {len(table):,} rows. Give one for each row, "
            "blank where it is not known, or a Series on the table's index."
        )
    return PartialLabels("", _format_labels(series.reset_index(drop=True)))


def _format_labels(values: pd.Series) -> pd.Series:
    labels = values.dropna().astype(object).map(format_value).astype("str").str.strip()
    return labels[labels != ""]


def exclude_label_column(table: Table, source: Any) -> Table:
    """Keep the column that `source` names or was taken from out of the clustered columns."""
    name = source if not is_list_like(source) else getattr(source, "name", None)
    if name is None or format_value(name) not in table.names(Role.CLUSTER):
        return table
    given, stored = (read_partial_labels(table, labels).values for labels in (source, name))
    if not given.equals(stored.reindex(given.index)):
        return table
    columns = tuple(
        replace(column, role=Role.DESCRIBE, reason="holds the known labels")
        if column.name == format_value(name)
        else column
        for column in table.columns
    )
    return replace(table, columns=columns)
