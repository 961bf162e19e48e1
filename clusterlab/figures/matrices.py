"""Plot heat maps of memberships and of square distance or similarity matrices."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from clusterlab.figures.data_tables import attach_data_table, build_labeled_frame
from clusterlab.figures.dendrogram import NameLookup
from clusterlab.figures.row_links import link_row_spans
from clusterlab.figures.style import (
    SEQUENTIAL,
    Legend,
    build_labeled_axis,
    create_figure,
    escape_text,
)
from clusterlab.runtime.array_types import FloatArray, IntArray

_MAX_ROWS = 400
_MAX_LABELED_ROWS = 35
_HEADER_WIDTH_CHARACTERS = 66


def plot_membership_heatmap(
    memberships: FloatArray,
    legend: Legend | None = None,
    name_lookup: NameLookup | None = None,
    positions: IntArray | None = None,
) -> go.Figure:
    """Plot `memberships` of shape (rows, k), where column j is cluster j + 1.

    Rows are grouped by cluster, in descending membership. Above `_MAX_ROWS` rows, adjacent rows of
    one cluster are averaged. `positions`, each row's table position, links them to the selection.
    """
    row_count, k = memberships.shape
    legend = legend or Legend.from_cluster_count(k)
    top_clusters = memberships.argmax(axis=1)
    order = np.argsort(
        2 * top_clusters - memberships[np.arange(row_count), top_clusters], kind="stable"
    )
    block_starts = np.flatnonzero(np.diff(top_clusters[order], prepend=-1))
    starts = np.union1d(
        np.linspace(0, row_count, min(row_count, _MAX_ROWS), False).astype(int), block_starts
    )
    sizes = np.diff(starts, append=row_count)
    bin_means = np.add.reduceat(memberships[order], starts) / sizes[:, None]
    names = _get_row_names(order[starts].tolist(), name_lookup)
    labels = [
        escape_text(name, 40) + (f" and {size - 1:,} like it" if size > 1 else "")
        for name, size in zip(names, sizes, strict=True)
    ]
    trace = {
        "type": "heatmap",
        "z": bin_means.astype(np.float32),
        "y": np.append(starts, row_count) - 0.5,
        "text": [[label] * k for label in labels],
        "hovertemplate": "%{text}<br>%{x}: %{z:.0%}<extra></extra>",
        "colorscale": SEQUENTIAL,
        "zmin": 0,
        "zmax": 1,
        "xgap": 2,
        "colorbar": {"thickness": 10, "tickformat": ".0%"},
    }
    y_axis = {"title": {"text": "Rows, from sure to borderline in each cluster"}, "tickvals": []}
    if row_count <= _MAX_LABELED_ROWS:
        y_axis = {"tickvals": starts, "ticktext": labels}
    headers = [
        legend.format_heading(cluster, _HEADER_WIDTH_CHARACTERS // k) for cluster in range(1, k + 1)
    ]
    figure = create_figure(
        [trace],
        xaxis=build_labeled_axis(headers) | {"side": "top", "tickangle": 0 if k <= 16 else -90},
        yaxis=y_axis | {"autorange": "reversed", "showgrid": False},
    )
    if positions is not None:
        link_row_spans(figure, figure.data[0], positions[order], starts, starts + sizes)

    def build_data_table() -> pd.DataFrame:
        return build_labeled_frame(
            "row", _get_row_names(order.tolist(), name_lookup), memberships[order], legend.names
        )

    return attach_data_table(figure, build_data_table)


def _get_row_names(rows: list[int], name_lookup: NameLookup | None) -> Sequence[str]:
    return name_lookup(rows) if name_lookup else [f"Row {row + 1}" for row in rows]


def plot_square_matrix(
    values: FloatArray,
    title: str,
    *,
    names: Sequence[str] | None = None,
    clusters: IntArray | None = None,
    legend: Legend | None = None,
) -> go.Figure:
    """Plot the square matrix `values`, sorted and outlined by `clusters` if given.

    Above `_MAX_ROWS` rows, blocks of adjacent cells are averaged.
    """
    row_count = len(values)
    order = np.arange(row_count) if clusters is None else np.argsort(clusters, kind="stable")
    starts = np.linspace(0, row_count, min(row_count, _MAX_ROWS), False).astype(int)
    sizes = np.diff(starts, append=row_count)
    row_sums = np.add.reduceat(values[order], starts)[:, order]
    means = np.add.reduceat(row_sums, starts, axis=1) / np.outer(sizes, sizes)
    edges = np.append(starts, row_count) - 0.5
    trace = {
        "type": "heatmap",
        "z": means.astype(np.float32),
        "x": edges,
        "y": edges,
        "colorscale": SEQUENTIAL,
        "hovertemplate": f"{escape_text(title)}: %{{z:.3~r}}<extra></extra>",
        "colorbar": {"thickness": 10, "title": {"text": escape_text(title), "side": "right"}},
    }
    axis = {"showgrid": False, "constrain": "domain", "tickvals": []}
    if names is not None and row_count <= _MAX_LABELED_ROWS:
        axis |= {"tickvals": starts, "ticktext": [escape_text(names[row], 18) for row in order]}
    figure = create_figure(
        [trace], xaxis=axis, yaxis=axis | {"autorange": "reversed", "scaleanchor": "x"}
    )
    if clusters is not None:
        legend = legend or Legend.from_cluster_count(int(clusters.max()))
        cluster_numbers, first_indices, counts = np.unique(
            clusters[order], return_index=True, return_counts=True
        )
        figure.layout.shapes = [
            {"type": "rect", "x0": low, "y0": low, "x1": low + size, "y1": low + size}
            | {"line": {"color": legend.get_color(cluster), "width": 2}}
            for cluster, low, size in zip(
                cluster_numbers.tolist(), first_indices - 0.5, counts, strict=True
            )
        ]
    headers = [f"Row {row + 1}" if names is None else names[row] for row in order[starts]]
    return attach_data_table(figure, lambda: build_labeled_frame(title, headers, means, headers))
