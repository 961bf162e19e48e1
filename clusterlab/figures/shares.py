"""Plot each column's contribution to the distances between rows."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from numpy.typing import ArrayLike

from clusterlab.explanation.traits import format_percent
from clusterlab.figures.data_tables import attach_data_table
from clusterlab.figures.style import ACCENT, GRAY, build_labeled_axis, create_figure, escape_text

_MAX_BARS = 14


def plot_distance_shares(names: Sequence[str], before: ArrayLike, after: ArrayLike) -> go.Figure:
    """Plot each column's fraction of the total distance, `before` and `after` preprocessing.

    Above `_MAX_BARS` columns, the smallest contributions are summed in the last bar.
    """
    shares = np.array([before, after], dtype=float)
    labels = [escape_text(name, 28) for name in names]
    if len(labels) > _MAX_BARS:
        order = np.argsort(-shares.max(axis=0), kind="stable")
        top_columns, other_columns = order[: _MAX_BARS - 1], order[_MAX_BARS - 1 :]
        shares = np.column_stack([shares[:, top_columns], shares[:, other_columns].sum(axis=1)])
        labels = [
            *(labels[column] for column in top_columns),
            f"the other {len(other_columns):,} together",
        ]
    bars = [
        {
            "type": "bar",
            "orientation": "h",
            "name": name,
            "x": values,
            "y": list(range(len(labels))),
            "marker": {"color": color},
            "text": [escape_text(format_percent(value)) for value in values],
            "textposition": "outside",
            "cliponaxis": False,
            "hovertemplate": "%{y}: %{x:.1%}",
        }
        for name, color, values in zip(
            ("Before scaling", "As prepared"), (GRAY, ACCENT), shares, strict=True
        )
    ]
    x_range = [0, 1.12 * (shares.max(initial=0) or 1)]
    figure = create_figure(
        bars,
        xaxis={"title": {"text": "Share of the distance"}, "tickformat": ".0%", "range": x_range},
        yaxis=build_labeled_axis(labels) | {"autorange": "reversed"},
    )
    columns = {"column": names, "share before scaling": before, "share as prepared": after}
    return attach_data_table(
        figure, lambda: pd.DataFrame({k: np.asarray(v) for k, v in columns.items()})
    )
