"""Build and cache the main plot of an analysis: its figure, caption and point layer."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import partial

import numpy as np
import plotly.graph_objects as go

from clusterlab.analysis import Analysis
from clusterlab.figures import maps
from clusterlab.figures.cluster_plot import (
    MAX_COLORED_CLUSTERS,
    build_coloring,
    build_legend,
    plot_cluster_frame,
    plot_clusters,
)
from clusterlab.figures.point_layer import (
    MAX_LAYER_POINTS,
    build_hover_frame,
    find_rows_in_polygon,
    sample_plotted_rows,
    select_hover_columns,
)
from clusterlab.figures.region_map import get_region_map, plot_region_map
from clusterlab.figures.row_links import link_row_numbers
from clusterlab.figures.style import NO_CLUSTER
from clusterlab.figures.viewpoints import Viewpoint, compute_plot_coordinates
from clusterlab.runtime.array_types import IntArray
from clusterlab.ui import state
from clusterlab.ui.state import row_selection
from clusterlab.ui.widgets.live_plots import PointLayer, SelectionEvent

_MAX_ADDED_ROWS = 50
"""A selection of up to this many rows is drawn even where the plot's sample omits it."""


@dataclass(frozen=True)
class PlotOptions:
    viewpoint: Viewpoint
    color_column: str | None = None
    has_streets: bool = False


@dataclass(frozen=True, eq=False)
class Scene:
    figure: go.Figure
    note: str
    layer: PointLayer | None = None


def get_scene(analysis: Analysis, options: PlotOptions) -> Scene:
    viewpoint = options.viewpoint
    key = analysis.partition, analysis.names, analysis.colors, options
    is_flat = (
        viewpoint.kind not in ("lines", "regions")
        and not viewpoint.is_3d
        and len(viewpoint.columns) < 3
    )
    selected_rows = row_selection.get_selected_rows(analysis)
    added_rows = selected_rows[: 0 if len(selected_rows) > _MAX_ADDED_ROWS else None]
    if is_flat and not options.has_streets:
        rows = analysis.cache.get_or_compute(
            ("plotted rows", viewpoint.kind),
            partial(sample_plotted_rows, analysis, viewpoint, MAX_LAYER_POINTS),
        )
        added_rows = added_rows[~np.isin(added_rows, rows, kind="table")]
        build_scene = partial(_build_layer_scene, analysis, options, rows, added_rows)
    else:
        added_rows = added_rows[: 0 if viewpoint.kind == "regions" else None]
        build_scene = partial(_build_plotly_scene, analysis, options, added_rows)
    return _get_cached("scenes", 8, (key, added_rows.tobytes()), build_scene)


def _get_cached[Value](name: str, size: int, key: Hashable, compute: Callable[[], Value]) -> Value:
    return state.get_workspace().get_cache(name, size).get_or_compute(key, compute)


def _build_plotly_scene(analysis: Analysis, options: PlotOptions, added_rows: IntArray) -> Scene:
    """Build a view whose marks Plotly draws: lines, 3D, a filled map or a street map."""
    if options.viewpoint.kind == "regions" and (region_map := get_region_map(analysis)):
        plot = plot_region_map(region_map, analysis, color_column=options.color_column)
        plot.figure.layout.dragmode = "lasso"
    else:
        plot = plot_clusters(
            analysis,
            options.viewpoint,
            color_column=options.color_column,
            included_rows=added_rows.tolist(),
        )
    figure = plot.figure
    if options.has_streets:
        figure = maps.plot_on_street_map(figure, plot.points)
    link_row_numbers(figure)
    figure.layout.uirevision = hash((analysis.partition.space, options.viewpoint))
    return Scene(figure, plot.note)


def _build_layer_scene(
    analysis: Analysis, options: PlotOptions, sampled_rows: IntArray, added_rows: IntArray
) -> Scene:
    viewpoint, space = options.viewpoint, analysis.partition.space
    rows, positions = np.sort(np.append(sampled_rows, added_rows)), analysis.prepared.rows
    rows_key = analysis.table, space, rows.tobytes()
    projection = _get_cached(
        "coordinates",
        4,
        (rows_key, viewpoint),
        partial(compute_plot_coordinates, analysis, viewpoint, rows),
    )
    hover_columns = select_hover_columns(analysis, viewpoint, options.color_column)
    hover_json = _get_cached(
        "tooltips",
        2,
        (rows_key, hover_columns),
        lambda: (
            build_hover_frame(analysis, rows, hover_columns)
            .to_json(orient="values", double_precision=12)
            .encode()
        ),
    )
    coloring = build_coloring(analysis, options.color_column)
    plot, styles = plot_cluster_frame(analysis, viewpoint, rows, projection, coloring)
    plot.figure.update_layout(dragmode="lasso", uirevision=hash((space, viewpoint)))
    legend, clusters = build_legend(analysis), analysis.partition.labels
    cluster_titles = [
        NO_CLUSTER,
        *(f"{n} · {name}" for n, name in enumerate(analysis.names[:MAX_COLORED_CLUSTERS], 1)),
    ]
    files = {
        "geometry": _pack_arrays((projection.points.T, "<f8"), (positions[rows], "<i4")),
        "styles": _pack_arrays(
            (clusters[rows], "<i4"), (styles.groups, "u1"), (255 * styles.opacities, "u1")
        ),
        "hover": hover_json,
    }
    properties = {
        "count": len(rows),
        "isSampled": len(rows) < len(positions),
        "markerSize": styles.marker_size,
        "markers": [
            {"color": coloring.legend.get_color(group), "symbol": coloring.legend.get_symbol(group)}
            for group in range(styles.groups.max() + 1)
        ],
        "clusterEntries": [
            {"title": title, "color": legend.get_color(number)}
            for number, title in enumerate(cluster_titles)
        ],
        "hoverColumns": hover_columns,
    }

    def find_positions(event: SelectionEvent) -> IntArray:
        if "polygon" in event:
            polygon = np.array(event["polygon"], float).T
            return positions[find_rows_in_polygon(analysis, viewpoint, polygon)]
        is_member = (clusters == event.get("cluster", -1)) | (
            coloring.groups == event.get("group", -1)
        )
        return positions[is_member]

    return Scene(plot.figure, plot.note, PointLayer(files, properties, find_positions))


def _pack_arrays(*arrays: tuple[np.ndarray, str]) -> bytes:
    """Concatenate each (values, dtype), in the layout that `loadLayer` in the browser reads."""
    return b"".join(values.astype(dtype).tobytes() for values, dtype in arrays)
