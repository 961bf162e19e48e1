"""The cluster scatter plot and its projection controls."""

import streamlit as st

from clusterlab.analysis import Analysis
from clusterlab.figures.region_map import get_region_map
from clusterlab.figures.viewpoints import Viewpoint, get_available_views, get_plottable_columns
from clusterlab.ui import state
from clusterlab.ui.views.panel import render_figure
from clusterlab.ui.views.scatter_scene import PlotOptions, get_scene
from clusterlab.ui.widgets import controls

_HIDDEN_LABEL_KWARGS = {"label_visibility": "collapsed"}
_MAX_OPTIONS = 2000
_3D_SUFFIX = " 3d"
_STREETS_HELP = "Loads maps from OpenStreetMap, which tells its server what area you look at."


def select_plot_options(analysis: Analysis) -> PlotOptions:
    """Render the controls of the projection and the colors."""
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", wrap=False):
        viewpoint = _select_viewpoint(analysis)
        if viewpoint.kind == "lines":
            return PlotOptions(viewpoint)
        has_streets = viewpoint.kind == "map" and controls.render_view_toggle(
            "Street map", "streets", help=_STREETS_HELP
        )
        return PlotOptions(viewpoint, _select_color_column(analysis, viewpoint), has_streets)


def render_scatter(analysis: Analysis, options: PlotOptions, has_hint: bool = False) -> None:
    scene = get_scene(analysis, options)
    hint = "Click a point, or drag round some." if scene.layer else "Click a row to select it."
    if options.viewpoint.kind == "regions":
        hint = "Click the map, or drag round part of it."
    caption = f"{scene.note} {hint}" if has_hint else scene.note
    render_figure(scene.figure, "clusters", caption, layer=scene.layer, opens_panel=True)


def _select_viewpoint(analysis: Analysis) -> Viewpoint:
    timeline = analysis.prepared.transform.timeline
    titles = ({"lines": "Lines over time"} if timeline else {}) | get_available_views(analysis)
    if region_map := get_region_map(analysis):
        regions = {"regions": f"Map of {region_map.plural_noun}"}
        titles = regions | titles if region_map.is_one_row_per_region else titles | regions
    titles |= {
        kind + _3D_SUFFIX: f"{titles[kind]} in 3D" for kind in ("pca", "mds") if kind in titles
    }
    width = 150 if controls.get_view_option("kind", titles) == "columns" else 200
    kind = controls.render_view_selectbox(
        "Draw by", titles, "kind", width=width, **_HIDDEN_LABEL_KWARGS
    )
    if kind == "lines" and timeline and len(timeline.measures) > 1:
        measures = {name: name for name in timeline.measures}
        measure = controls.render_view_selectbox(
            "Measure", measures, "measure", **_HIDDEN_LABEL_KWARGS
        )
        return Viewpoint(kind, (measure,))
    if kind == "columns":
        return Viewpoint(kind, _select_axes(analysis))
    return Viewpoint(kind.removesuffix(_3D_SUFFIX), is_3d=kind.endswith(_3D_SUFFIX))


def _select_color_column(analysis: Analysis, viewpoint: Viewpoint) -> str | None:
    names = [column.name for column in analysis.table.columns[:_MAX_OPTIONS]]
    titles = {"": "By cluster"} | {name: name for name in names}
    width = 135 if viewpoint.kind == "columns" else 160
    kwargs = {"width": width, "icon": ":material/palette:", **_HIDDEN_LABEL_KWARGS}
    return controls.render_view_selectbox("Colour by", titles, "color", **kwargs) or None


def _select_axes(analysis: Analysis) -> tuple[str, ...]:
    """Render the axis selectors, listing the clustered columns first."""
    clustered_columns = set(analysis.columns)
    names = sorted(
        get_plottable_columns(analysis.table), key=lambda name: name not in clustered_columns
    )
    titles = {name: name for name in names[:_MAX_OPTIONS]}
    x_column = controls.render_view_selectbox("Across", titles, "x", **_HIDDEN_LABEL_KWARGS)
    default_y = names[1] if len(names) > 1 and len(clustered_columns) > 1 else ""
    y_column = controls.render_view_selectbox(
        "Up", titles | {"": "(nothing)"}, "y", default_y, **_HIDDEN_LABEL_KWARGS
    )
    if not y_column:
        return (x_column,)
    z_width = "stretch" if state.get_view_options().get("z") else 85
    z_column = controls.render_view_selectbox(
        "Depth", {"": "(flat)"} | titles, "z", width=z_width, **_HIDDEN_LABEL_KWARGS
    )
    return tuple(filter(None, (x_column, y_column, z_column)))
