"""Draw a figure by script into a placeholder plot, and connect it to the selection."""

import base64
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import plotly.graph_objects as go
import streamlit as st

from clusterlab.figures.row_links import get_row_links
from clusterlab.runtime.array_types import IntArray
from clusterlab.ui import state
from clusterlab.ui.assets import read_asset
from clusterlab.ui.server.streamlit_internals import publish_file
from clusterlab.ui.state import row_selection
from clusterlab.ui.widgets import controls

_SCRIPTS = (
    "selection_store",
    "row_links",
    "point_raster",
    "point_labels",
    "point_layer",
    "live_plot",
)
SelectionEvent = Mapping[str, Any]
"""The browser's "id" and "bits", and for a sampled plot a "polygon", "group" or "cluster"."""


@dataclass(frozen=True, eq=False)
class PointLayer:
    """The points that `point_layer.js` draws under a figure's axes."""

    files: Mapping[str, bytes]
    """Served by URL, so that a rerun does not send them again."""
    properties: Mapping[str, Any]
    find_positions: Callable[[SelectionEvent], IntArray]
    """Return the table positions, drawn or not, in the region or group of an event."""


def serialize_plot(figure: go.Figure, name: str, layer: PointLayer | None) -> dict[str, Any]:
    """Return the payload of `LivePlot.show`. `name` must be unique on the page."""
    trace_indices = {id(trace): index for index, trace in enumerate(figure.data)}
    links = [
        {"trace": trace_indices[id(link.trace)]}
        | {field: _encode_array(getattr(link, field)) for field in ("positions", "starts", "stops")}
        for link in get_row_links(figure)
    ]
    payload: dict[str, Any] = {"json": figure.to_json(validate=False), "links": links}
    if layer is not None:
        payload["layer"] = {**layer.properties} | {
            f"{part}Url": publish_file(content, f"{name} {part}")
            for part, content in layer.files.items()
        }
    return payload


def render_live_plot(
    figure: go.Figure, name: str, layer: PointLayer | None, opens_panel: bool
) -> None:
    """Draw `figure` into the placeholder plot in the same container.

    Streamlit recreates a changed plot, which loses the zoom and initializes WebGL again.
    """
    key, payload = f"live_{name}", serialize_plot(figure, name, layer)
    table = state.get_current_table() if layer or payload["links"] else None

    def handle_selection() -> None:
        event = st.session_state[key].get("selected")
        if not event or table is None or len(table) != len(state.get_current_table()):
            return
        bits = np.frombuffer(base64.b64decode(event["bits"]), np.uint8)
        positions = np.flatnonzero(np.unpackbits(bits, bitorder="little")[: len(table)])
        if layer is not None:
            positions = np.append(positions, layer.find_positions(event))
        row_selection.select_rows(positions, selection_id=event["id"], opens_panel=opens_panel)

    if table is not None:
        payload["selection"] = _serialize_selection(len(table))
    script = "\n".join(read_asset(f"widgets/{stem}.js") for stem in _SCRIPTS)
    component = st.components.v2.component("live_plot", js=script, isolate_styles=False)
    component(key=key, data=payload, on_selected_change=controls.wrap_callback(handle_selection))


def _serialize_selection(row_count: int) -> dict[str, Any]:
    selection = row_selection.get_selection()
    mask = np.zeros(selection.positions.max(initial=-1) + 1, bool)
    mask[selection.positions] = True
    bits = base64.b64encode(np.packbits(mask, bitorder="little").tobytes()).decode()
    return {"id": selection.id, "bits": bits, "rowCount": row_count}


def _encode_array(values: IntArray) -> dict[str, str]:
    return {"dtype": "i4", "bdata": base64.b64encode(values.astype("<i4").tobytes()).decode()}
