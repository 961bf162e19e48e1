"""Plot geographic coordinates."""

import numpy as np
import plotly.graph_objects as go

from clusterlab.figures.data_tables import attach_data_table, extract_data_table
from clusterlab.runtime.array_types import FloatArray


def unwrap_longitudes(longitudes: FloatArray) -> FloatArray:
    """Wrap `longitudes` to [-180, 180), or to [0, 360) if they span the antimeridian."""
    signed, positive = (longitudes + 180) % 360 - 180, longitudes % 360
    is_finite = np.isfinite(longitudes)
    return (
        positive
        if is_finite.any() and np.ptp(positive[is_finite]) < np.ptp(signed[is_finite]) - 90
        else signed
    )


def set_map_aspect_ratio(figure: go.Figure, latitudes: FloatArray) -> None:
    """Scale the axes of `figure` so that east-west and north-south distances are equal."""
    mid_latitude = np.radians(
        np.nan_to_num(np.fmin.reduce(latitudes) + np.fmax.reduce(latitudes)) / 2
    )
    figure.layout.yaxis.update(scaleanchor="x", scaleratio=1 / max(np.cos(mid_latitude), 0.05))
    figure.update_layout(xaxis_ticksuffix="°", yaxis_ticksuffix="°")


def plot_on_street_map(figure: go.Figure, coordinates: FloatArray) -> go.Figure:
    """Copy `figure` onto OpenStreetMap tiles. The tile server learns which area is viewed."""
    traces = [
        {
            "type": "scattermap",
            "lon": trace.x,
            "lat": trace.y,
            "name": trace.name,
            "marker": {"color": trace.marker.color, "size": trace.marker.size + 2},
            "text": trace.text,
            "customdata": trace.customdata,
            "hovertemplate": trace.hovertemplate.replace("%{x", "%{lon").replace("%{y", "%{lat"),
        }
        for trace in figure.data
        if trace.customdata is not None
    ]
    low, high = np.nan_to_num([np.fmin.reduce(coordinates), np.fmax.reduce(coordinates)])
    longitude, latitude = ((low + high) / 2).tolist()
    span = max(high[0] - low[0], (high[1] - low[1]) / np.cos(np.radians(latitude)), 1e-3)
    view = {"center": {"lon": longitude, "lat": latitude}, "zoom": max(np.log2(280 / span), 0)}
    map_figure = go.Figure(traces, figure.layout)
    map_figure.update_layout(map=view | {"style": "open-street-map"})
    map_figure.layout.annotations = map_figure.layout.xaxis = map_figure.layout.yaxis = None
    return attach_data_table(map_figure, lambda: extract_data_table(figure))
