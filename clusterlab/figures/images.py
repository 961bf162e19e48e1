"""Plot an image's palette and the rate-distortion curve of its codebooks."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from clusterlab.figures.data_tables import attach_data_table
from clusterlab.figures.style import ACCENT, HIGHLIGHT, NEUTRAL_COLOR, create_figure
from clusterlab.images import BlockCode

_MAX_LABELED_BARS = 20


def plot_palette(table: pd.DataFrame) -> go.Figure:
    """Plot one bar per row of the palette `table`, in its color and with its share as height."""
    kind, show_labels = str(table.columns[0]), len(table) <= _MAX_LABELED_BARS
    numbers = table[kind].tolist()
    trace = {
        "type": "bar",
        "x": numbers,
        "y": table["share"].tolist(),
        "customdata": table["hex"].tolist(),
        "marker": {
            "color": table["hex"].tolist(),
            "line": {"color": NEUTRAL_COLOR, "width": 0.5 if show_labels else 0},
        },
        "texttemplate": "%{y:.1%}" if show_labels else "",
        "textposition": "outside",
        "cliponaxis": False,
        "hovertemplate": f"{kind.title()} %{{x}}: %{{customdata}}, %{{y:.1%}}<extra></extra>",
    }
    ticks = [f"{number}<br>{code}" for number, code in zip(numbers, table["hex"], strict=True)]
    x_ticks = (
        {"tickvals": numbers, "ticktext": ticks, "tickfont": {"size": 10}} if show_labels else {}
    )
    figure = create_figure(
        [trace],
        xaxis=x_ticks | {"fixedrange": True},
        yaxis={"visible": not show_labels, "fixedrange": True, "tickformat": ".1~%"},
        bargap=0.08,
    )
    return attach_data_table(figure, lambda: table)


def plot_rate_distortion(codes: Sequence[BlockCode], current: BlockCode) -> go.Figure:
    """Plot PSNR against coded size for `codes`, omitting lossless ones (infinite PSNR)."""
    lossy_codes = [code for code in codes if np.isfinite(code.psnr)]
    trace = {
        "type": "scatter",
        "mode": "lines+markers+text",
        "x": [code.encoded_size / 1000 for code in lossy_codes],
        "y": [code.psnr for code in lossy_codes],
        "text": [str(len(code.codebook)) for code in lossy_codes],
        "textposition": "top left",
        "cliponaxis": False,
        "line": {"color": ACCENT},
        "marker": {
            "size": 10,
            "color": [HIGHLIGHT if code is current else ACCENT for code in lossy_codes],
        },
        "hovertemplate": "%{text} entries: %{x:,.3~r} kB, %{y:.1f} dB<extra></extra>",
    }
    return create_figure(
        [trace],
        xaxis={"title": {"text": "Size of the code (kB)"}, "fixedrange": True},
        yaxis={"title": {"text": "PSNR (dB)"}, "fixedrange": True},
    )
