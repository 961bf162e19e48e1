"""A table small enough for hand calculation: typed, pasted or taken from the open table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import plotly.graph_objects as go

from clusterlab.geometry.axes import compute_principal_axes
from clusterlab.geometry.metrics import METRICS, check_magnitude, check_range, make_space
from clusterlab.geometry.projections import compute_mds_layout
from clusterlab.geometry.space import MetricSpace
from clusterlab.lessons import drawing as draw
from clusterlab.lessons.data import TABLE
from clusterlab.lessons.formatting import format_matrix
from clusterlab.lessons.point_labels import build_name_layers
from clusterlab.lessons.scenes import Layer, Plot, TextTable
from clusterlab.lessons.settings import Select, Text
from clusterlab.lessons.typed_points import read_typed_table
from clusterlab.preparation import PreprocessingConfig
from clusterlab.preparation.kinds import DISTANCES
from clusterlab.preparation.scaling import fit_scaler
from clusterlab.runtime.array_types import BoolArray, FloatArray, IntArray
from clusterlab.runtime.errors import ClusterlabError
from clusterlab.runtime.formatting import format_count, format_list
from clusterlab.tables import Layout, Role, Table
from clusterlab.tables.hints import is_row_number_column

MAX_ROWS, MAX_COLUMNS = 60, 60
TYPED, COLUMNS_KEY = "typed", "columns"
DATA = Select(
    "data",
    "Data",
    {"example": "The lesson's example", TYPED: "A table that I type", TABLE: "My open table"},
)
ROWS = Text("rows", "Type or paste a table", 6000)
SCALING = Select(
    "scaling",
    "Standardise",
    {"none": "No", "standard": "Dividing by n", "sample": "By n − 1 (R, SPSS)"},
    "For the variance, books and programs divide the sum of squares by n or by n − 1.",
)
METRIC = Select(
    "metric",
    "Distance between rows",
    {name: METRICS[name].title for name in ("euclidean", "manhattan", "chebyshev", "sqeuclidean")},
)


@dataclass(frozen=True, eq=False)
class SmallTable:
    names: tuple[str, ...]
    columns: tuple[str, ...]
    values: FloatArray
    """Shape (rows, columns); square if `is_distance_matrix`."""
    note: str = ""
    is_distance_matrix: bool = False
    is_example: bool = False

    def __len__(self) -> int:
        return len(self.names)

    def require_columns(self, purpose: str) -> None:
        if self.is_distance_matrix:
            raise ClusterlabError(
                f"{purpose} needs columns of numbers, and this table holds distances. "
                "Use another table, or a tree by nearest, furthest or average distance."
            )

    def with_scaling(self, scaling: str) -> SmallTable:
        """Apply `scaling` with the Prepare page's scaler.

        A distance matrix is returned unchanged.
        """
        if self.is_distance_matrix:
            return self
        log_candidates = np.zeros(len(self.columns), bool)
        scale, _ = fit_scaler(
            self.values, self.columns, PreprocessingConfig(scaling=scaling), log_candidates
        )
        return replace(self, values=scale.transform(self.values))

    def build_space(self, metric: str = "euclidean") -> MetricSpace:
        return make_space(self.values, "precomputed" if self.is_distance_matrix else metric)

    def project_2d(self, values: FloatArray | None = None) -> FloatArray:
        """Return 2D coordinates of the rows, or of `values` with the same columns."""
        if self.is_distance_matrix:
            return compute_mds_layout(self.build_space(), self.build_space(), 2)
        values = self.values if values is None else values
        if len(self.columns) > 2:
            values = compute_principal_axes(self.values, 2).project_points(values)
        return np.pad(values, ((0, 0), (0, 2 - values.shape[1])))

    def build_axes(self, *extra_points: FloatArray) -> go.Figure:
        titles = (*self.columns, "")[:2] if len(self.columns) <= 2 else ("A flat shadow", "")
        return draw.build_axes(np.vstack([self.project_2d(), *extra_points]), titles)

    def build_plot(
        self, labels: IntArray | None = None, background_layers: Sequence[Layer] = ()
    ) -> Plot:
        return Plot(
            self._axes,
            [*background_layers, draw.build_markers(self.project_2d(), labels), *self.name_layers],
        )

    @cached_property
    def _axes(self) -> go.Figure:
        return self.build_axes()

    @cached_property
    def name_layers(self) -> list[Layer]:
        return build_name_layers(self.project_2d(), self.names)

    def to_text_table(self, title: str = "") -> TextTable:
        cells = format_matrix(self.values, strip_zeros=True)
        rows = [[name, *row] for name, row in zip(self.names, cells, strict=True)]
        return TextTable([["", *self.columns], *rows], title=title)

    def format_row_names(self, row_mask: BoolArray) -> str:
        return ", ".join(self.names[row] for row in np.flatnonzero(row_mask)) or "none"

    def format_coordinates(self) -> dict[str, str]:
        """Map each row name to its values in parentheses; empty for large or distance tables."""
        if len(self) > 8 or len(self.columns) > 3 or self.is_distance_matrix:
            return {}
        return {name: f"({', '.join(cells)})" for name, *cells in self.to_text_table().rows[1:]}

    def to_csv(self) -> str:
        """Return CSV text that `parse_small_table` parses back to this table."""
        rows = zip(self.names, self.values.tolist(), strict=True)
        lines = [",".join([name, *(f"{value:.10g}" for value in row)]) for name, row in rows]
        return "\n".join([",".join(["name", *self.columns]), *lines])


def format_lower_triangle(
    names: Sequence[str],
    distances: FloatArray,
    marked_pairs: Sequence[Sequence[int]] = (),
    title: str = "",
) -> TextTable:
    """Format `distances` as a lower triangle, highlighting `marked_pairs` (in either order)."""
    cells = format_matrix(distances)
    rows = [
        [name, *cells[index][:index], "0", *[""] * (len(names) - index - 1)]
        for index, name in enumerate(names)
    ]
    marked_cells = [(max(pair) + 1, min(pair) + 1) for pair in marked_pairs]
    width = float(np.clip(len(names) / 5.5, 1.1, 2.4))
    return TextTable([["", *names], *rows], marked_cells, title or "Distances", width)


def load_small_table(query_params: Mapping[str, str], example: str) -> SmallTable:
    """Return the table that `query_params` encode, else `example`. Never the open table."""
    is_typed = DATA.parse_query(query_params.get(DATA.key)) == TYPED
    selection = query_params.get(COLUMNS_KEY)
    if is_typed:
        return parse_small_table(ROWS.parse_query(query_params.get(ROWS.key)) or example, selection)
    return replace(parse_small_table(example), is_example=True, note="Invented numbers.")


def parse_small_table(text: str, selection: str | None = None) -> SmallTable:
    """Parse typed `text`. By default, every numeric column but a row numbering is used.

    `selection` overrides that default, in the format of `format_column_selection`.
    """
    if len(text) > ROWS.max_length:
        raise ClusterlabError(
            f"That is {len(text):,} characters, and a link holds {ROWS.max_length:,}. "
            "Paste it on the Data page instead, and choose “My open table” here."
        )
    table = read_typed_table(text)
    default_columns = get_selectable_columns(table)
    first_name = table.columns[0].name
    if table.layout == Layout.DISTANCES:
        default_columns = list(table.names(Role.CLUSTER))
    elif default_columns[1:] and is_row_number_column(table, first_name):
        default_columns.remove(first_name)
    columns = _parse_column_selection(table, selection) or default_columns
    if first_name in columns:
        table = table.with_roles({first_name: Role.CLUSTER})
    elif not table.names(Role.NAME) and table.typed[first_name].is_unique:
        table = table.with_roles({first_name: Role.NAME})
    return _build_small_table(table, columns)


def to_small_table(table: Table, selection: str | None = None) -> SmallTable:
    """Take the columns of `table` that `selection` encodes.

    The default is its numeric clustering columns; if fewer than two, other numeric ones too.
    """
    candidates = [table.column(name) for name in get_selectable_columns(table)]
    columns = [column.name for column in candidates if column.role == Role.CLUSTER]
    if len(columns) < 2:
        columns = [
            column.name
            for column in candidates
            if column.role == Role.CLUSTER or not (column.role_chosen or column.role == Role.NAME)
        ]
    small_table = _build_small_table(table, _parse_column_selection(table, selection) or columns)
    return replace(small_table, note=f"From “{table.name}”: {small_table.note}")


def get_selectable_columns(table: Table) -> list[str]:
    return [column.name for column in table.columns if table.numbers(column.name) is not None]


def format_column_selection(table: Table, names: Sequence[str]) -> str:
    """Encode the columns `names` as indices, such as `0_2`, so that a URL holds no header."""
    return "_".join(
        str(index) for index, column in enumerate(table.columns) if column.name in names
    )


def _parse_column_selection(table: Table, selection: str | None) -> list[str]:
    """Return the numeric columns that `selection` encodes; none for a distance matrix."""
    indices = (selection or "").split("_") if table.layout != Layout.DISTANCES else []
    return [
        column.name
        for index, column in enumerate(table.columns)
        if str(index) in indices and table.numbers(column.name) is not None
    ]


def _build_small_table(table: Table, columns: list[str]) -> SmallTable:
    if not (0 < len(columns) <= MAX_COLUMNS and 2 < len(table) <= MAX_ROWS):
        raise ClusterlabError(
            f"Working by hand takes 3 to {MAX_ROWS} rows and 1 to {MAX_COLUMNS} columns of "
            f"numbers. This table has {len(table):,} and {len(columns):,}. Type a table here, or "
            "open another on the Data page."
        )
    values = np.column_stack([np.asarray(table.numbers(name)) for name in columns])
    names, is_distance_matrix = (
        table.get_row_names(range(len(table))),
        table.layout == Layout.DISTANCES,
    )
    note = f"{format_count(len(names), 'row')}, with {format_list(columns)}."
    if is_distance_matrix:
        values, changes = DISTANCES.symmetrize_matrix(values)
        note = " ".join([f"The distances between {len(names)} rows.", *changes])
    for row, column in np.argwhere(~np.isfinite(values))[:1]:
        raise ClusterlabError(
            f"“{names[row]}” has no number for “{columns[column]}”. Fill it in, or remove the row."
        )
    check_magnitude(values)
    check_range(values)
    if len(set(names)) < len(names):
        names = [f"{name} ({row})" for row, name in enumerate(names, 1)]
    return SmallTable(tuple(names), tuple(columns), values, note, is_distance_matrix)
