"""Read files and DataFrames into tables with an inferred kind and role for each column."""

from clusterlab.tables.cells.numbers import AmbiguousFileError
from clusterlab.tables.computed import ComputeColumn, compute_column
from clusterlab.tables.conforming import conform_table
from clusterlab.tables.frames import as_table
from clusterlab.tables.genes import has_genes_in_rows
from clusterlab.tables.hints import (
    EdgeColumns,
    detect_edge_list,
    detect_long_ratings,
    detect_transaction_log,
    families,
    find_customer_column,
    usual_summary,
)
from clusterlab.tables.indicators import PivotIndicators
from clusterlab.tables.inference.families import Family
from clusterlab.tables.join import Join, join_tables
from clusterlab.tables.metadata import Column, Kind, Layout, Reading, Role
from clusterlab.tables.nouns import get_row_noun
from clusterlab.tables.raw import outline
from clusterlab.tables.reading import read_table
from clusterlab.tables.reshape import Summarise, Transpose, Widen, summarise, transpose, widen
from clusterlab.tables.sales import AggregateSales, PivotPurchases, SalesColumns
from clusterlab.tables.series import OverTime, detect_panel, has_series_columns, over_time
from clusterlab.tables.suggestions import ReshapeSuggestion, suggest_reshape_steps
from clusterlab.tables.table import Retype, Table

__all__ = [
    "AggregateSales",
    "AmbiguousFileError",
    "Column",
    "ComputeColumn",
    "EdgeColumns",
    "Family",
    "Join",
    "Kind",
    "Layout",
    "OverTime",
    "PivotIndicators",
    "PivotPurchases",
    "Reading",
    "ReshapeSuggestion",
    "Retype",
    "Role",
    "SalesColumns",
    "Summarise",
    "Table",
    "Transpose",
    "Widen",
    "as_table",
    "compute_column",
    "conform_table",
    "detect_edge_list",
    "detect_long_ratings",
    "detect_panel",
    "detect_transaction_log",
    "families",
    "find_customer_column",
    "get_row_noun",
    "has_genes_in_rows",
    "has_series_columns",
    "join_tables",
    "outline",
    "over_time",
    "read_table",
    "suggest_reshape_steps",
    "summarise",
    "transpose",
    "usual_summary",
    "widen",
]
