"""Compute plot coordinates for rows: from columns, a projection or geographic location."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from clusterlab.analysis import Analysis
from clusterlab.figures.maps import unwrap_longitudes
from clusterlab.figures.sampling import sample_with_outliers
from clusterlab.figures.style import escape_text
from clusterlab.geometry.neighbors import query_nearest
from clusterlab.geometry.projections import compute_mds_layout, get_leading_axes
from clusterlab.geometry.space import MetricSpace
from clusterlab.geometry.tsne import compute_tsne_layout
from clusterlab.runtime.array_types import FloatArray, IntArray
from clusterlab.tables import Kind, Layout, Table

MAX_TSNE_ROWS = 10_000
_NUMERIC_KINDS = (Kind.MEASURE, Kind.YEAR, Kind.LATITUDE, Kind.LONGITUDE)
_MAX_LEVELS = 30
_MDS_CHUNK_ROWS = 20_000


@dataclass(frozen=True)
class Viewpoint:
    kind: str
    """A key of `get_available_views`, or "lines" for time series."""
    columns: tuple[str, ...] = ()
    """For "columns", one to three of `get_plottable_columns`. For "lines", the measure."""
    is_3d: bool = False
    """For "pca" and "mds": three dimensions."""


@dataclass(frozen=True, eq=False)
class PlotCoordinates:
    points: FloatArray
    titles: tuple[str, ...]
    ticks: dict[int, dict[str, Any]] = field(default_factory=dict)
    """Plotly's settings for each axis that does not show plain numbers."""


def get_available_views(analysis: Analysis) -> dict[str, str]:
    """Map the applicable view kinds to their titles, most suitable first."""
    table, space = analysis.table, analysis.partition.space
    projection_view = (
        {"pca": "All columns (PCA)"} if space.has_coordinates else {"mds": "By distance (MDS)"}
    )
    columns_view = {"columns": "Chosen columns"} if get_plottable_columns(table) else {}
    map_view = {"map": "Map"} if _get_geographic_columns(table) else {}
    if space.metric == "haversine":
        return map_view | columns_view or projection_view
    if analysis.prepared.data_kind.has_themes:
        return {"tsne": "Map of the texts"} | projection_view | columns_view | map_view
    clustered_columns = analysis.columns
    is_low_dimensional = len(clustered_columns) <= 2 and all(
        table.column(name).kind in _NUMERIC_KINDS for name in clustered_columns
    )
    return (
        (columns_view | projection_view if is_low_dimensional else projection_view | columns_view)
        | map_view
        | {"tsne": "Neighbourhoods (t-SNE)"}
    )


def get_default_viewpoint(analysis: Analysis) -> Viewpoint:
    kind = next(iter(get_available_views(analysis)))
    return Viewpoint(kind, tuple(analysis.columns[:2]) if kind == "columns" else ())


def get_plottable_columns(table: Table) -> list[str]:
    if table.layout in (Layout.DISTANCES, Layout.AFFINITIES):
        return []
    return [
        column.name
        for column in table.columns
        if column.kind in _NUMERIC_KINDS or 0 < len(column.levels) <= _MAX_LEVELS
    ]


def sample_base_rows(space: MetricSpace, max_rows: int) -> IntArray:
    """Sample up to `max_rows` rows to plot, independently of the clusters."""
    if not space.has_coordinates:
        return space.sample_indices(max_rows)
    return space.cache.get_or_compute(
        ("drawn", max_rows), lambda: sample_with_outliers(space.points, max_rows)
    )


def compute_plot_coordinates(
    analysis: Analysis, viewpoint: Viewpoint, rows: IntArray
) -> PlotCoordinates:
    """Compute the coordinates of the prepared `rows` for `viewpoint`."""
    space, dimension_count = analysis.partition.space, 3 if viewpoint.is_3d else 2
    if viewpoint.kind == "pca":
        axes = get_leading_axes(space)
        points = np.pad(axes.project_points(space.points[rows]), ((0, 0), (0, 2)))[
            :, :dimension_count
        ]
        variance_fractions = np.pad(axes.explained_variance_ratio, (0, 2))[:dimension_count]
        title_suffix = "" if viewpoint.is_3d else " of the variance"
        titles = (
            f"Component {n}: {fraction:.0%}{title_suffix}"
            for n, fraction in enumerate(variance_fractions, 1)
        )
        return PlotCoordinates(points, tuple(titles))
    if viewpoint.kind == "mds":
        chunks = np.array_split(rows, 1 + len(rows) // _MDS_CHUNK_ROWS)
        layout = space.cache.get_or_compute(
            ("layout", rows.tobytes()),
            lambda: np.vstack(
                [compute_mds_layout(space, space.take_rows(part)) for part in chunks]
            ),
        )
        return PlotCoordinates(layout[:, :dimension_count], ("",) * dimension_count)
    if viewpoint.kind == "tsne":
        return PlotCoordinates(
            _compute_tsne_coordinates(space, rows),
            ("", ""),
            {axis: {"visible": False} for axis in (0, 1)},
        )
    table, table_rows = analysis.table, analysis.prepared.rows[rows]
    if viewpoint.kind == "columns":
        return _read_column_coordinates(table, viewpoint.columns, table_rows)
    coordinates = _read_column_coordinates(table, _get_geographic_columns(table), table_rows)
    coordinates.points[:, 0] = unwrap_longitudes(coordinates.points[:, 0])
    return coordinates


def _get_geographic_columns(table: Table) -> tuple[str, ...]:
    kinds = Kind.LONGITUDE, Kind.LATITUDE
    return tuple(column.name for kind in kinds for column in table.columns if column.kind == kind)


def _read_column_coordinates(
    table: Table, names: tuple[str, ...], table_rows: IntArray
) -> PlotCoordinates:
    points, ticks = np.empty((len(table_rows), max(len(names), 2))), {}
    for axis, name in enumerate(names):
        values = table.frame[name].iloc[table_rows]
        if isinstance(values.dtype, pd.CategoricalDtype):
            levels = [escape_text(level, 20) for level in values.cat.categories]
            points[:, axis] = values.cat.codes.where(values.notna()) + _compute_jitter(
                table_rows, axis
            )
            # A level that only filtered-out rows have must not appear in a report.
            codes = np.setdiff1d(values.cat.codes, [-1]).tolist()
            codes = list(range(len(levels))) if values.cat.ordered else codes
            ticks[axis] = {"tickvals": codes, "ticktext": [levels[code] for code in codes]}
        else:
            points[:, axis] = values
    if len(names) == 1:
        points[:, 1], ticks[1] = _compute_jitter(table_rows, 1), {"visible": False}
    return PlotCoordinates(points, (*names, "")[: points.shape[1]], ticks)


def _compute_jitter(table_rows: IntArray, axis: int) -> FloatArray:
    """Return deterministic offsets for `table_rows`, to separate coincident points."""
    return 0.6 * (np.sin(table_rows * 12.9898 + axis * 78.233) * 43758.5453 % 1 - 0.5)


def _compute_tsne_coordinates(space: MetricSpace, rows: IntArray) -> FloatArray:
    """Return t-SNE coordinates. A row outside the embedded sample takes its nearest neighbor's."""
    embedded_rows = sample_base_rows(space, MAX_TSNE_ROWS)
    embedded_space = space.cache.get_or_compute(
        "t-SNE rows", lambda: space.take_rows(embedded_rows)
    )
    layout = embedded_space.cache.get_or_compute(
        "t-SNE", lambda: compute_tsne_layout(embedded_space)
    )
    indices = np.searchsorted(embedded_rows, rows).clip(max=len(embedded_rows) - 1)
    if (is_new := embedded_rows[indices] != rows).any():
        indices[is_new] = query_nearest(embedded_space, space.take_rows(rows[is_new])).rows[:, 0]
    return layout[indices]
