"""Draw a filled map of the countries or US states that a table names.

The outlines are projected in advance and drawn as filled scatter traces. Plotly's geographic traces
are avoided, because they fetch their base map from a CDN.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from clusterlab.analysis import Analysis
from clusterlab.figures.cluster_plot import ClusterPlot, build_coloring
from clusterlab.figures.coloring import Coloring
from clusterlab.figures.data_tables import attach_data_table
from clusterlab.figures.row_links import link_row_groups
from clusterlab.figures.style import create_figure, escape_text, to_rgba
from clusterlab.geography.atlas import CREDIT, Region
from clusterlab.geography.matching import RegionColumn, find_region_column
from clusterlab.runtime.array_types import FloatArray, IntArray
from clusterlab.runtime.formatting import format_list

BACKGROUND_COLOR = "rgba(128,128,128,0.16)"
_BORDER = {"color": "rgba(255,255,255,0.9)", "width": 0.5}
_MIN_RELATIVE_SIDE = 1 / 250
"""A region smaller than a square of this fraction of the map's width gets a marker."""
_PADDING = 0.02
_MIN_OPACITY = 0.3
_MAX_LISTED_NAMES = 20


@dataclass(frozen=True, eq=False)
class RegionShape:
    name: str
    """As the table spells it, if the region has rows."""
    rings: list[FloatArray]
    """Closed rings, clamped to the map's bounds. A hole has the opposite orientation."""
    rows: IntArray
    """The prepared rows in this region; empty for the background."""
    center: tuple[float, float]
    needs_marker: bool
    """Whether it has rows and is too small to see."""


@dataclass(frozen=True, eq=False)
class RegionMap:
    shapes: list[RegionShape]
    """In drawing order."""
    bounds: tuple[float, float, float, float]
    """(x0, y0, x1, y1), with y pointing north and one scale on both axes."""
    column: RegionColumn
    unmatched_names: list[str]
    credit: str = CREDIT

    @property
    def noun(self) -> str:
        return self.column.atlas.noun

    @property
    def plural_noun(self) -> str:
        return self.column.atlas.plural_noun

    @property
    def is_one_row_per_region(self) -> bool:
        return self.column.is_one_row_per_region

    @property
    def note(self) -> str:
        names = format_list(self.unmatched_names, _MAX_LISTED_NAMES)
        return f"Not on the map: {names}." if names else ""


def get_region_map(analysis: Analysis) -> RegionMap | None:
    """Return the map of the analyzed rows, or None if no column places them in regions."""
    column = find_region_column(analysis.table)
    if column is None:
        return None
    return analysis.partition.space.cache.get_or_compute(
        ("region map", column), lambda: _build_region_map(column, analysis.prepared.rows)
    )


def _build_region_map(column: RegionColumn, positions: IntArray) -> RegionMap | None:
    regions, region_indices = column.atlas.regions, column.region_indices[positions]
    rows_by_region = pd.Series(region_indices).groupby(region_indices).indices
    unmatched_rows = rows_by_region.pop(-1, np.arange(0))
    if not rows_by_region:
        return None
    extents = np.array([regions[index].bounds for index in rows_by_region], float)
    low, high = extents[:, :2].min(axis=0), extents[:, 2:].max(axis=0)
    padding = _PADDING * (high - low).max()
    low, high = low - padding, high + padding
    shapes = []
    for index, region in enumerate(regions):
        is_named = index in rows_by_region
        rows = rows_by_region.get(index if is_named else region.parent, np.arange(0))
        name = str(column.labels.iloc[positions[rows[0]]]) if len(rows) else region.name
        is_tiny = np.sqrt(region.area) < _MIN_RELATIVE_SIDE * (high - low).max()
        if rings := _clamp_rings(region, low, high):
            shapes.append(RegionShape(name, rings, rows, region.center, is_named and bool(is_tiny)))
    unmatched_names = sorted(
        map(str, column.labels.iloc[positions[unmatched_rows]].dropna().unique())
    )
    return RegionMap(shapes, (*low.tolist(), *high.tolist()), column, unmatched_names)


def _clamp_rings(region: Region, low: FloatArray, high: FloatArray) -> list[FloatArray]:
    """Clamp the rings of `region` to the box from `low` to `high`, dropping those outside it."""
    return [
        np.clip(ring, low, high)
        for ring in region.rings
        if ((ring > low) & (ring < high)).all(axis=1).any()
    ]


def plot_region_map(
    region_map: RegionMap,
    analysis: Analysis,
    cluster: int | None = None,
    color_column: str | None = None,
) -> ClusterPlot:
    """Fill each region with the color of its commonest cluster, or value of `color_column`.

    If `cluster` is given, only the regions of that cluster are filled.
    """
    coloring, positions = build_coloring(analysis, color_column), analysis.prepared.rows
    shapes, groups, shares = [], [], []
    background_rings = []
    for shape in region_map.shapes:
        counts = np.bincount(coloring.groups[shape.rows], minlength=1)
        if len(shape.rows) and cluster in (None, counts.argmax()):
            shapes.append(shape)
            groups.append(int(counts.argmax()))
            shares.append(counts.max() / len(shape.rows))
        else:
            background_rings += shape.rings
    legend = coloring.legend
    colors = [
        to_rgba(legend.get_color(group), round(max(share, _MIN_OPACITY), 2))
        for group, share in zip(groups, shares, strict=True)
    ]
    texts = [_format_hover_text(shape, coloring) for shape in shapes]
    fill_traces = [
        _build_fill_trace(shape.rings, color) | {"text": text}
        for shape, color, text in zip(shapes, colors, texts, strict=True)
    ]
    marked_indices = [index for index, shape in enumerate(shapes) if shape.needs_marker]
    marker_trace = _build_center_trace([shapes[index] for index in marked_indices]) | {
        "marker": {"size": 7, "color": [colors[i] for i in marked_indices], "line": _BORDER},
        "text": [texts[index] for index in marked_indices],
        "hoverinfo": "text",
    }
    # A lasso finds only markers, so each region has an invisible one.
    lasso_trace = _build_center_trace(shapes) | {"opacity": 0, "hoverinfo": "skip"}
    figure = _create_map_figure(
        [
            _build_fill_trace(background_rings, BACKGROUND_COLOR) | {"hoverinfo": "skip"},
            *fill_traces,
            marker_trace,
            lasso_trace,
            *(
                _build_legend_trace(coloring, group)
                for group in sorted(set(groups), key=lambda group: group or np.inf)
            ),
        ],
        region_map,
    )
    if color_column is not None:
        figure.layout.legend.title = {"text": escape_text(color_column, 40), "side": "left"}
    members = [positions[shape.rows] for shape in shapes]
    marks_by_trace = [*([rows] for rows in members), [members[i] for i in marked_indices], members]
    for trace, marks in zip(figure.data[1:], marks_by_trace, strict=False):
        link_row_groups(figure, trace, marks)
    attach_data_table(figure, lambda: _tabulate_regions(region_map, analysis, coloring))
    notes = [region_map.note, region_map.credit]
    if marked_indices:
        notes.insert(0, f"Dots are {region_map.plural_noun} too small to see.")
    if min(shares, default=1) < 1:
        notes.insert(
            0, f"Each {region_map.noun} has its rows' commonest colour, paler if they vary."
        )
    return ClusterPlot(figure, np.arange(0), np.empty((0, 2)), " ".join(filter(None, notes)))


def _create_map_figure(traces: list[dict[str, Any]], region_map: RegionMap) -> go.Figure:
    x0, y0, x1, y1 = region_map.bounds
    axis = {"visible": False, "constrain": "domain"}
    return create_figure(
        traces,
        xaxis=axis | {"range": (x0, x1)},
        yaxis=axis | {"range": (y0, y1), "scaleanchor": "x", "constraintoward": "top"},
        showlegend=True,
        legend_itemclick=False,
        legend_itemdoubleclick=False,
        hoverdistance=4,
        meta={"aspectRatio": (y1 - y0) / (x1 - x0)},
        modebar={"orientation": "v"},
        margin={"l": 8, "r": 30, "t": 28, "b": 8},
    )


def _build_fill_trace(rings: list[FloatArray], color: str) -> dict[str, Any]:
    gap = np.full((1, 2), np.nan)
    x, y = np.vstack([gap, *(part for ring in rings for part in (ring, gap))], dtype=np.float32).T
    return {
        "type": "scatter",
        "x": x[1:-1],
        "y": y[1:-1],
        "mode": "lines",
        "line": _BORDER | {"simplify": False},
        "fill": "toself",
        "fillcolor": color,
        "hoveron": "fills",
        "hoverinfo": "text",
        "showlegend": False,
    }


def _build_center_trace(shapes: list[RegionShape]) -> dict[str, Any]:
    x, y = np.reshape([shape.center for shape in shapes], (-1, 2)).T
    return {"type": "scatter", "x": x, "y": y, "mode": "markers", "showlegend": False}


def _build_legend_trace(coloring: Coloring, group: int) -> dict[str, Any]:
    marker = {"color": coloring.legend.get_color(group), "symbol": "square", "size": 12}
    name = coloring.legend.format_entry(group)
    return {"type": "scatter", "x": [None], "mode": "markers", "marker": marker, "name": name}


def _format_hover_text(shape: RegionShape, coloring: Coloring) -> str:
    """Name the region and its group or, for several rows, its three commonest groups."""
    counts, row_count = np.bincount(coloring.groups[shape.rows]), len(shape.rows)
    lines = [
        coloring.legend.format_name(group)
        + (f": {counts[group]:,} of {row_count:,} rows" if row_count > 1 else "")
        for group in np.argsort(-counts, kind="stable")[:3].tolist()
        if counts[group]
    ]
    return "<br>".join([f"<b>{escape_text(shape.name, 60)}</b>", *lines])


def _tabulate_regions(
    region_map: RegionMap, analysis: Analysis, coloring: Coloring
) -> pd.DataFrame:
    """Count the rows of each name in each group, and give the region that the name matched."""
    column, positions = region_map.column, analysis.prepared.rows
    region_names = np.array([*(region.name for region in column.atlas.regions), ""])
    frame = pd.DataFrame(
        {
            "name": column.labels.iloc[positions].astype("str").to_numpy(),
            "region": region_names[column.region_indices[positions]],
            "group": coloring.groups,
        }
    )
    counts = frame.value_counts(dropna=False).sort_index().reset_index()
    group_columns = coloring.legend.tabulate(counts["group"].to_numpy())
    names = counts[["name", "region"]].set_axis([column.name or "name", "drawn as"], axis=1)
    return pd.concat([names, group_columns, counts["count"].rename("rows")], axis=1)
