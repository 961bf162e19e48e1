"""Render Plotly figures. All charts go through this module."""

from collections.abc import Callable
from typing import Any

import plotly.graph_objects as go
import streamlit as st

from clusterlab.export.spreadsheets import serialize_csv
from clusterlab.figures.data_tables import extract_data_table
from clusterlab.figures.row_links import get_row_links
from clusterlab.figures.style import create_figure
from clusterlab.ui.widgets.downloads import render_download_button
from clusterlab.ui.widgets.live_plots import PointLayer, render_live_plot

_RESIZABLE_HEIGHT_THRESHOLD = 400
Point = dict[str, Any]
"""A selected point as plotly reports it: "x", "y", "curve_number", "point_index", "customdata"."""


def render_chart(
    figure: go.Figure,
    name: str,
    *,
    height: int | None = None,
    is_resizable: bool = False,
    on_select: Callable[[list[Point]], None] | None = None,
    layer: PointLayer | None = None,
    opens_panel: bool = False,
) -> None:
    """Render `figure`, with full-page and save tools (see `plots.js`).

    `name` must be unique on the page, and names the saved file. The plot expands in a tall window
    if `is_resizable` or if `height` is at least `_RESIZABLE_HEIGHT_THRESHOLD`. `on_select` receives
    the clicked points before the rerun.

    A figure with row links or a point `layer` joins the selection instead. If `opens_panel`, a
    selection made in it opens the side panel's description.
    """
    key = f"chart_{name}"

    def handle_selection() -> None:
        if on_select is not None:
            on_select(st.session_state[key]["selection"]["points"])

    is_resizable = is_resizable or (height or 0) >= _RESIZABLE_HEIGHT_THRESHOLD
    container = st.container(key=f"plot_{'tall' if is_resizable else 'fixed'}_{name}", gap=None)
    is_live = on_select is None and bool(
        layer or get_row_links(figure) or any(trace.type == "scattergl" for trace in figure.data)
    )
    container.plotly_chart(
        _create_blank_figure() if is_live else figure,
        key=key,
        height=height or (is_live and figure.layout.height) or "content",
        alt=f"Plot: {name.replace('_', ' ')}",
        on_select="ignore" if on_select is None else handle_selection,
        selection_mode="points",
        config={
            "displaylogo": False,
            "showSendToCloud": False,
            "modeBarButtonsToRemove": ["zoomIn2d", "zoomOut2d", "autoScale2d", "toImage"],
            "toImageButtonOptions": {"filename": name, "height": figure.layout.height},
        },
    )
    with container:
        if is_live:
            render_live_plot(figure, name, layer, opens_panel)
        # The button is hidden, and pressed by the dialog that saves the plot.
        render_download_button(
            "CSV",
            lambda: serialize_csv(extract_data_table(figure)),
            name,
            ".csv",
            key=f"numbers_{name}",
        )


def _create_blank_figure() -> go.Figure:
    return create_figure(xaxis={"visible": False}, yaxis={"visible": False})


def render_thumbnail(
    figure: go.Figure, name: str, on_click: Callable[[], None], height: int = 170
) -> None:
    """Render `figure` without a toolbar, calling `on_click` when it is clicked."""
    st.plotly_chart(
        figure,
        key=f"chart_{name}",
        height=height,
        on_select=on_click,
        selection_mode="points",
        config={"displayModeBar": False, "showSendToCloud": False},
    )
