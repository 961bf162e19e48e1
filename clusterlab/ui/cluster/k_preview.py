"""Fit the neighboring values of k ahead, so that the browser paints a move of k by itself."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import streamlit as st

from clusterlab.analysis import Analysis
from clusterlab.methods import METHODS
from clusterlab.runtime import progress
from clusterlab.runtime.errors import ClusterlabError
from clusterlab.ui import state
from clusterlab.ui.assets import read_asset
from clusterlab.ui.cluster.method_controls import get_displayed_k
from clusterlab.ui.server import streamlit_internals
from clusterlab.ui.server.page_run import defer_run
from clusterlab.ui.server.scheduler import is_busy
from clusterlab.ui.views.scatter_scene import PlotOptions, get_scene
from clusterlab.ui.widgets.live_plots import serialize_plot

MAX_ROWS = 20_000


def render_listener(analysis: Analysis, options: PlotOptions | None) -> None:
    """Tell the browser which k the page shows. Call it after rendering the plot and its text."""
    _render_component("k_listener", {"k": get_displayed_k(analysis)}, options)


def render_previews(analysis: Analysis, options: PlotOptions) -> None:
    """Send the plots for one cluster more and one fewer, unless other visitors are waiting."""
    settings, k = analysis.requested_settings, get_displayed_k(analysis)
    takes_k = settings.method == "auto" or METHODS[settings.method].takes_k
    if (
        not takes_k
        or "height" in dict(settings.options)
        or analysis.partition.row_count > MAX_ROWS
        or streamlit_internals.get_current_session() is None
    ):
        return
    defer_run(0.0)
    plots = {}
    for neighbor_k in k + 1, k - 1:
        if is_busy() or not 1 <= neighbor_k <= analysis.partition.row_count:
            continue
        with suppress(ClusterlabError), progress.track_stage("Preparing the next values of k"):
            neighbor = state.preview_settings(replace(settings, k=neighbor_k))
            scene = get_scene(neighbor, options)
            plots[neighbor_k] = serialize_plot(scene.figure, f"k {neighbor_k}", scene.layer)
    _render_component("k_previews", {"plots": plots}, options)


def _render_component(key: str, data: dict[str, Any], options: PlotOptions | None) -> None:
    """Render `k_preview.js`. Previews apply only to the "revision" that they were made for."""
    data = data | {"revision": f"{state.get_workspace().revision} {hash(options)}"}
    script = read_asset("cluster/k_preview.js")
    st.components.v2.component("k_preview", js=script, isolate_styles=False)(key=key, data=data)
