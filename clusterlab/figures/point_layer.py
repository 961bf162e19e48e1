"""The data of a scatter plot whose points the browser draws on a canvas.

Plotly draws only the axes, legend and overlays, so that the cost of a point is a few pixels.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from clusterlab.analysis import Analysis
from clusterlab.figures.sampling import MAX_POINTS, include_small_clusters
from clusterlab.figures.viewpoints import (
    MAX_TSNE_ROWS,
    Viewpoint,
    compute_plot_coordinates,
    sample_base_rows,
)
from clusterlab.geometry.projections import get_leading_axes
from clusterlab.methods.kmedoids import KMedoidsModel
from clusterlab.runtime.array_types import BoolArray, FloatArray, IntArray
from clusterlab.tables import Kind, Role

MAX_LAYER_POINTS = 200_000
_MAX_HOVER_COLUMNS, _MAX_HOVER_LENGTH = 4, 280


@dataclass(frozen=True, eq=False)
class PointStyles:
    """For each plotted row, its legend group and its opacity."""

    groups: IntArray
    opacities: FloatArray
    marker_size: float


def sample_plotted_rows(analysis: Analysis, viewpoint: Viewpoint, max_points: int) -> IntArray:
    """Return the sorted prepared rows to plot: all, or about `max_points` if there are more."""
    # These two views compare each plotted row with many others.
    max_points = {"mds": min(max_points, MAX_POINTS), "tsne": MAX_TSNE_ROWS}.get(
        viewpoint.kind, max_points
    )
    rows = include_small_clusters(
        sample_base_rows(analysis.partition.space, max_points), analysis.partition.labels
    )
    if isinstance(analysis.fit.model, KMedoidsModel):
        return np.union1d(rows, analysis.fit.rows[analysis.fit.model.medoids])
    return rows


def find_rows_in_polygon(analysis: Analysis, viewpoint: Viewpoint, polygon: FloatArray) -> IntArray:
    """Return every prepared row, plotted or not, inside `polygon` of shape (vertices, 2)."""
    rows = np.arange(analysis.partition.row_count)
    points = compute_plot_coordinates(analysis, viewpoint, rows).points
    is_in_box = ((points >= polygon.min(axis=0)) & (points <= polygon.max(axis=0))).all(axis=1)
    return rows[is_in_box][_compute_polygon_mask(points[is_in_box], polygon)]


def _compute_polygon_mask(points: FloatArray, polygon: FloatArray) -> BoolArray:
    """Apply the even-odd rule: count the edges that a ray from each point crosses."""
    (x, y), is_inside = points.T, np.zeros(len(points), bool)
    for (x0, y0), (x1, y1) in zip(polygon, np.roll(polygon, 1, axis=0), strict=True):
        rows = np.flatnonzero((y0 > y) != (y1 > y))
        is_inside[rows] ^= x[rows] < x0 + (y[rows] - y0) * (x1 - x0) / (y1 - y0 or 1.0)
    return is_inside


def select_hover_columns(
    analysis: Analysis, viewpoint: Viewpoint, color_column: str | None
) -> tuple[str, ...]:
    """Return the columns that a tooltip shows: any text, the axes, then the most influential."""
    table, prepared, space = analysis.table, analysis.prepared, analysis.partition.space
    names = [] if prepared.data_kind.is_pairwise else analysis.columns
    if len(names) > _MAX_HOVER_COLUMNS:
        if prepared.data_kind.is_time_series:
            names = [names[0], names[len(names) // 2], names[-1]]
        elif prepared.data_kind.has_per_column_scaling and viewpoint.kind == "pca":
            axes = get_leading_axes(space)
            loadings = (axes.directions**2 * axes.variances)[:, :2].sum(axis=1)
            weights = dict(zip(prepared.feature_names, loadings, strict=False))
            names = sorted(names, key=lambda name: -weights.get(name, 0.0))
    texts = [
        column.name
        for column in table.columns
        if column.kind == Kind.TEXT and column.role in (Role.CLUSTER, Role.DESCRIBE)
    ]
    key_columns = list(dict.fromkeys([*viewpoint.columns, *names]))[:_MAX_HOVER_COLUMNS]
    columns = [*texts[:1], *key_columns, *table.names(Role.OUTCOME), *filter(None, [color_column])]
    return tuple(name for name in dict.fromkeys(columns) if name not in table.names(Role.NAME))


def build_hover_frame(analysis: Analysis, rows: IntArray, columns: tuple[str, ...]) -> pd.DataFrame:
    """Return the names of the prepared `rows` (None without names), then their `columns`."""
    table, positions = analysis.table, analysis.prepared.rows[rows]
    cells = [table.get_row_names(positions) if table.names(Role.NAME) else [None] * len(rows)]
    for name in columns:
        values = table.frame[name].iloc[positions]
        if values.dtype.kind != "f" or table.column(name).kind == Kind.YEAR:
            values = values.astype("str").str.removesuffix(".0" if values.dtype.kind == "f" else "")
            is_short = ~(values.str.len() > _MAX_HOVER_LENGTH)
            values = values.where(is_short, values.str.slice(0, _MAX_HOVER_LENGTH - 1) + "…")
        cells.append(values.array)
    return pd.DataFrame(dict(enumerate(cells)))
