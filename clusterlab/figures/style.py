"""Shared figure styling, and escaping of user text for plotly."""

import html
from collections.abc import Sequence
from dataclasses import dataclass
from textwrap import wrap
from typing import Any

import pandas as pd
import plotly.graph_objects as go

from clusterlab.runtime.array_types import IntArray

# Within each line the colours differ for colour-blind readers too; the first is Okabe and Ito's
# (2008), with plum for black. After eight clusters the marker changes shape, so 64 all differ.
COLORS = (
    *("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442", "#8E2A6B"),
    *("#5B4BC4", "#999933", "#FF5FA2", "#8C5A2B", "#B79BF0", "#00565E", "#FFB3A7", "#DDCC77"),
)
_CLUSTERS_PER_SYMBOL, _MAX_NAMED_ENTRIES = 8, 6
SYMBOLS = (
    "circle",
    "diamond",
    "square",
    "cross",
    "circle-open",
    "diamond-open",
    "square-open",
    "x",
)
"""Marker symbols supported by both 2D and 3D scatter traces."""
GRAY = "#9AA0A6"
"""The color of rows in no cluster."""
NEUTRAL_COLOR = "#737A85"
"""The color of lines and marks not tied to a cluster; legible on white and on black."""
ACCENT = "#0072B2"
HIGHLIGHT = "#D55E00"
GRID_COLOR = "rgba(128,128,128,0.18)"
TRANSPARENT = "rgba(0,0,0,0)"
SEQUENTIAL = ((0.0, "rgba(0,114,178,0.04)"), (1.0, "rgba(0,114,178,1)"))
DIVERGING = ((0.0, "#0072B2"), (0.5, "#F2F2F2"), (1.0, "#D55E00"))
NO_CLUSTER = "No cluster"

_AXIS_STYLE = {
    "gridcolor": GRID_COLOR,
    "linecolor": GRID_COLOR,
    "zeroline": False,
    "automargin": True,
}
TEMPLATE = go.layout.Template(
    layout={
        "font": {"color": NEUTRAL_COLOR, "family": "sans-serif"},
        "paper_bgcolor": TRANSPARENT,
        "plot_bgcolor": TRANSPARENT,
        "xaxis": _AXIS_STYLE,
        "yaxis": _AXIS_STYLE,
    }
)


def create_figure(traces: Sequence[Any] = (), **layout: Any) -> go.Figure:
    """Create a figure in clusterlab's style. `traces` may be plotly objects or dictionaries."""
    defaults = {
        "template": TEMPLATE,
        "colorway": COLORS,
        "margin": {"l": 8, "r": 8, "t": 28, "b": 8},
        "hovermode": "closest",
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"},
    }
    return go.Figure(list(traces), defaults | layout)


def escape_text(text: object, max_length: int | None = None) -> str:
    """Truncate `text` to `max_length` and escape it for plotly labels and hover templates."""
    return escape_texts([str(text)], max_length)[0]


def escape_texts(texts: Sequence[str], max_length: int | None = None) -> list[str]:
    """Apply `escape_text` to all `texts` in one pass, which is fast for thousands of names."""
    lines = [" ".join(text.split()) for text in texts]
    if max_length is not None:
        lines = [
            line if len(line) <= max_length else line[: max_length - 1] + "…" for line in lines
        ]
    block = html.escape("\n".join(lines), quote=False)
    return block.replace("%{", "%&#123;").replace("$", "&#36;").split("\n")[: len(lines)]


def to_rgba(color: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(color.removeprefix("#"))
    return f"rgba({red},{green},{blue},{opacity:g})"


def build_labeled_axis(names: Sequence[str]) -> dict[str, Any]:
    """Build an axis with the escaped `names` as tick labels at 0, 1, 2, ..."""
    ticks = {"tickvals": list(range(len(names))), "ticktext": list(names)}
    return ticks | {"showgrid": False, "ticklabeloverflow": "allow"}


def build_horizontal_line(
    height: float, label: str, label_position: str = "middle"
) -> dict[str, Any]:
    """Build a labeled, dashed line across the plot at `height`."""
    line = {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "y0": height, "y1": height}
    return line | {
        "line": {"color": HIGHLIGHT, "dash": "dash", "width": 1.5},
        "label": {"text": label, "textposition": label_position, "yanchor": "bottom"},
    }


@dataclass(frozen=True)
class Legend:
    """The names, colors and marker symbols of clusters 1 to k."""

    names: Sequence[str]
    palette_indices: Sequence[int]
    """Each cluster's 0-based index in the palette."""

    @classmethod
    def from_cluster_count(cls, k: int) -> Legend:
        return cls(tuple(f"Cluster {number + 1}" for number in range(k)), range(k))

    def format_name(self, cluster: int) -> str:
        """Return the name of `cluster`, escaped for plotly."""
        return escape_text(self.names[cluster - 1], 40) if cluster else NO_CLUSTER

    def format_entry(self, cluster: int) -> str:
        """Format the legend entry of `cluster`. With many clusters, show only the number."""
        name = self.format_name(cluster)
        if not cluster:
            return name
        if len(self.names) > _MAX_NAMED_ENTRIES:
            return str(cluster)
        return name if name.endswith(f" {cluster}") else f"{cluster} · {name}"

    def tabulate(self, clusters: IntArray) -> pd.DataFrame:
        """Return the columns that identify `clusters` in a figure's data table."""
        names = pd.Series([NO_CLUSTER, *self.names]).to_numpy()[clusters]
        return pd.DataFrame({"cluster": clusters, "cluster name": names})

    def get_color(self, cluster: int) -> str:
        return COLORS[self.palette_indices[cluster - 1] % len(COLORS)] if cluster else GRAY

    def format_swatch(self, cluster: int) -> str:
        return f'<span style="color:{self.get_color(cluster)}">●</span>'

    def format_heading(self, cluster: int, max_width: int) -> str:
        """Format a swatch, the number and, if `max_width` allows, up to three lines of the name."""
        name, first_line = self.names[cluster - 1], f"{self.format_swatch(cluster)} {cluster}"
        lines = wrap(name, max_width, max_lines=3, placeholder="…") if max_width >= 8 else []
        return "<br>".join([first_line, *map(escape_text, lines)])

    def get_symbol(self, cluster: int) -> str:
        symbol_index = self.palette_indices[cluster - 1] // _CLUSTERS_PER_SYMBOL if cluster else 0
        return SYMBOLS[symbol_index % len(SYMBOLS)]
