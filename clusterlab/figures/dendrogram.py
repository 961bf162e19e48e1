"""Draw dendrograms from a SciPy linkage matrix, without recursion.

Node i is row i if i < n, and otherwise the merge `linkage[i - n]`. A large tree is truncated, so
that its leaves are collapsed subtrees.
"""

import heapq
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from clusterlab.explanation.traits import format_number
from clusterlab.figures.data_tables import attach_data_table
from clusterlab.figures.row_links import link_row_spans
from clusterlab.figures.style import (
    HIGHLIGHT,
    NEUTRAL_COLOR,
    Legend,
    build_horizontal_line,
    build_labeled_axis,
    create_figure,
    escape_texts,
)
from clusterlab.methods.hierarchy import compute_leaf_spans
from clusterlab.runtime.array_types import FloatArray, IntArray

MAX_UNTRUNCATED_ROWS = 60
_TRUNCATED_LEAF_COUNT, _MAX_SAVED_LEAVES, _MAX_LEGEND_ENTRIES = 40, 1000, 16
_FOLDED_TITLE = "Folded: {rows:,} rows in {leaves} leaves"
_MIXED_CLUSTER = -1
NameLookup = Callable[[Sequence[int]], Sequence[str]]
"""Maps row indices to row names."""


@dataclass(frozen=True)
class TreeLayout:
    """The layout of a truncated tree. A leaf is a row or a collapsed subtree."""

    leaves: list[int]
    """From left to right."""
    merges: dict[int, tuple[int, int]]
    """Each drawn merge's two children; children come before their parents."""
    coordinates: dict[int, tuple[float, float]]
    """Each node's position on the leaf axis, and its height."""


def compute_tree_layout(
    linkage: FloatArray, max_leaves: int, root: int | None = None
) -> TreeLayout:
    """Lay out the last merges under `root`, with at most `max_leaves` leaves."""
    row_count = len(linkage) + 1
    root = 2 * row_count - 2 if root is None else root
    heap, merges = [-root], {}
    while len(heap) < max_leaves and -heap[0] >= row_count:
        node = -heapq.heappop(heap)
        merges[node] = int(linkage[node - row_count, 0]), int(linkage[node - row_count, 1])
        for child in merges[node]:
            heapq.heappush(heap, -child)
    leaves, stack = [], [root]
    while stack:
        node = stack.pop()
        if node in merges:
            stack += merges[node][::-1]
        else:
            leaves.append(node)
    coordinates = {leaf: (float(index), 0.0) for index, leaf in enumerate(leaves)}
    merges = dict(sorted(merges.items()))
    for node, (left, right) in merges.items():
        coordinates[node] = (
            (coordinates[left][0] + coordinates[right][0]) / 2,
            float(linkage[node - row_count, 2]),
        )
    return TreeLayout(leaves, merges, coordinates)


def plot_dendrogram(
    linkage: FloatArray,
    clusters: IntArray,
    legend: Legend | None = None,
    *,
    name_lookup: NameLookup | None = None,
    cut_height: float | None = None,
    root: int | None = None,
    positions: IntArray | None = None,
    max_rows: int = MAX_UNTRUNCATED_ROWS,
) -> go.Figure:
    """Plot the tree, or the subtree at `root`, colored by `clusters` and truncated over `max_rows`.

    `cut_height` adds a horizontal line. Each internal node is a point whose "customdata" is its
    index. `positions`, the table position of each row, prepares the figure for the app: it links
    the nodes to the selection, and adds the leaves that a saved picture may have room for.
    """
    legend_traces = [] if legend is None else _build_legend_traces(legend, clusters)
    legend = legend or Legend.from_cluster_count(int(clusters.max()))
    row_count = _get_node_size(linkage, root) if root is not None else len(linkage) + 1
    max_leaves = (
        row_count
        if row_count <= max_rows
        else max(_TRUNCATED_LEAF_COUNT, min(len(legend.names), 200))
    )
    layout = compute_tree_layout(linkage, max_leaves, root)
    node_clusters = _assign_node_clusters(linkage, layout, clusters)
    labels = escape_texts(_get_leaf_names(linkage, layout.leaves, name_lookup), 18)
    internal_nodes = [node for node in layout.coordinates if node > len(linkage)]
    node_trace = {
        "x": [layout.coordinates[node][0] for node in internal_nodes],
        "y": [layout.coordinates[node][1] for node in internal_nodes],
        "customdata": internal_nodes,
        "text": [
            f"{size:,.0f} rows, joined at {format_number(height)}"
            for height, size in linkage[
                np.array(internal_nodes, int) - len(linkage) - 1, 2:
            ].tolist()
        ],
        "mode": "markers",
        "marker": {
            "size": [5 if node in layout.merges else 9 for node in internal_nodes],
            "symbol": [
                "circle" if node in layout.merges else "triangle-up" for node in internal_nodes
            ],
            "color": [_get_node_color(legend, node_clusters[node]) for node in internal_nodes],
        },
        "hoverinfo": "text",
        "cliponaxis": False,
        "showlegend": False,
    }
    ticks = build_labeled_axis(labels) | {"tickangle": -90}
    if len(labels) < row_count:
        ticks["title"] = {"text": _FOLDED_TITLE.format(rows=row_count, leaves=len(labels))}
    figure = create_figure(
        [*_build_branch_traces(layout, node_clusters, legend), *legend_traces, node_trace],
        xaxis=ticks | {"tickfont": {"size": 10}, "range": [-1, len(labels)]},
        yaxis={"title": {"text": "Height of the merge"}, "rangemode": "tozero"},
        showlegend=bool(legend_traces),
        legend_itemclick=False,
        legend_itemdoubleclick=False,
    )
    if cut_height is not None and (root is None or cut_height < layout.coordinates[root][1]):
        figure.layout.shapes = [
            build_horizontal_line(cut_height, f"cut at {format_number(cut_height)}", "end")
        ]
    if positions is not None:
        _link_nodes(figure, linkage, layout, positions)
        layout = compute_tree_layout(linkage, _MAX_SAVED_LEAVES, root)
        tree = _serialize_tree(linkage, layout, clusters, legend, name_lookup)
        figure.layout.meta = {"tree": tree}
    return attach_data_table(figure, lambda: _tabulate_merges(linkage, layout, name_lookup))


def _build_legend_traces(legend: Legend, clusters: IntArray) -> list[dict[str, Any]]:
    """Build an entry for each of the largest clusters, as far as their colors differ."""
    return [
        {"x": [None], "mode": "lines", "line": {"color": legend.get_color(cluster), "width": 3}}
        | {"name": legend.format_entry(cluster), "hoverinfo": "skip", "showlegend": True}
        for cluster in np.unique(clusters)[:_MAX_LEGEND_ENTRIES].tolist()
    ]


def _serialize_tree(
    linkage: FloatArray,
    layout: TreeLayout,
    clusters: IntArray,
    legend: Legend,
    name_lookup: NameLookup | None,
) -> dict[str, Any]:
    """Describe `layout` for `print_layouts.js`, numbering the leaves and then the merges from 0."""
    nodes = [*layout.leaves, *layout.merges]
    indices = {node: index for index, node in enumerate(nodes)}
    node_clusters = _assign_node_clusters(linkage, layout, clusters)
    sizes = [_get_node_size(linkage, node) for node in nodes]
    return {
        "labels": escape_texts(_get_leaf_names(linkage, nodes, name_lookup), 28),
        "colors": [_get_node_color(legend, node_clusters[node]) for node in nodes],
        "sizes": sizes,
        "heights": [layout.coordinates[node][1] for node in layout.merges],
        "children": [[indices[left], indices[right]] for left, right in layout.merges.values()],
        "rowCount": sizes[-1],
        "foldedTitle": _FOLDED_TITLE.format(rows=sizes[-1], leaves="{leaves}"),
    }


def _link_nodes(
    figure: go.Figure, linkage: FloatArray, layout: TreeLayout, positions: IntArray
) -> None:
    """Add a linked marker on every node, which is visible only while its rows are selected."""
    nodes, spans = np.array(list(layout.coordinates)), compute_leaf_spans(linkage)
    x, y = np.transpose(list(layout.coordinates.values()))
    hover_texts = dict(zip(figure.data[-1].customdata, figure.data[-1].text, strict=True))
    figure.data[-1].hoverinfo = "skip"
    figure.add_scatter(
        x=x,
        y=y,
        text=[hover_texts.get(node, "1 row") for node in nodes.tolist()],
        mode="markers",
        marker={"size": 11, "color": HIGHLIGHT, "opacity": 0},
        unselected={"marker": {"opacity": 0}},
        hoverinfo="text",
        cliponaxis=False,
        showlegend=False,
    )
    starts, stops = spans.start[nodes], spans.start[nodes] + spans.size[nodes]
    link_row_spans(figure, figure.data[-1], positions[spans.order], starts, stops)


def compute_tree_segments(
    linkage: FloatArray, clusters: IntArray | None = None, legend: Legend | None = None
) -> dict[str, FloatArray]:
    """Return the line segments of the full tree by color, as `_compute_segments` does."""
    layout = compute_tree_layout(linkage, len(linkage) + 1)
    all_mixed = dict.fromkeys(layout.coordinates, _MIXED_CLUSTER)
    node_clusters = (
        all_mixed if clusters is None else _assign_node_clusters(linkage, layout, clusters)
    )
    return _compute_segments(layout, node_clusters, legend or Legend.from_cluster_count(0))


def _tabulate_merges(
    linkage: FloatArray, layout: TreeLayout, name_lookup: NameLookup | None
) -> pd.DataFrame:
    """Tabulate the plotted merges, lowest first. A child is a row, merge or collapsed subtree."""
    names = {node: f"Merge {number}" for number, node in enumerate(layout.merges, 1)}
    names |= zip(layout.leaves, _get_leaf_names(linkage, layout.leaves, name_lookup), strict=True)
    records = [
        (
            names[node],
            names[left],
            names[right],
            layout.coordinates[node][1],
            _get_node_size(linkage, node),
        )
        for node, (left, right) in layout.merges.items()
    ]
    return pd.DataFrame(records, columns=["merge", "left", "right", "height", "rows"])


def _get_node_size(linkage: FloatArray, node: int) -> int:
    return 1 if node <= len(linkage) else int(linkage[node - len(linkage) - 1, 3])


def _assign_node_clusters(
    linkage: FloatArray, layout: TreeLayout, clusters: IntArray
) -> dict[int, int]:
    """Map each node to the cluster of all its rows, or to `_MIXED_CLUSTER`."""
    node_spans = compute_leaf_spans(linkage)
    ordered_clusters, node_clusters = clusters[node_spans.order], {}
    for leaf in layout.leaves:
        leaf_clusters = ordered_clusters[node_spans.start[leaf] :][: node_spans.size[leaf]]
        node_clusters[leaf] = (
            int(leaf_clusters[0]) if (leaf_clusters == leaf_clusters[0]).all() else _MIXED_CLUSTER
        )
    for node, (left, right) in layout.merges.items():
        node_clusters[node] = (
            node_clusters[left] if node_clusters[left] == node_clusters[right] else _MIXED_CLUSTER
        )
    return node_clusters


def _get_node_color(legend: Legend, cluster: int) -> str:
    return NEUTRAL_COLOR if cluster == _MIXED_CLUSTER else legend.get_color(cluster)


def _compute_segments(
    layout: TreeLayout, node_clusters: dict[int, int], legend: Legend
) -> dict[str, FloatArray]:
    """Return segments by color, of shape (segments, 2 endpoints, position and height).

    A vertical segment has the child's color, and a horizontal one the parent's.
    """
    paths: dict[str, list[Any]] = {}
    for node, children in layout.merges.items():
        parent_x, height = layout.coordinates[node]
        for child in children:
            child_x, child_height = layout.coordinates[child]
            vertical_segments = paths.setdefault(_get_node_color(legend, node_clusters[child]), [])
            vertical_segments.append([(child_x, child_height), (child_x, height)])
            horizontal_segments = paths.setdefault(_get_node_color(legend, node_clusters[node]), [])
            horizontal_segments.append([(child_x, height), (parent_x, height)])
    return {color: np.array(path) for color, path in paths.items()}


def _build_branch_traces(
    layout: TreeLayout, node_clusters: dict[int, int], legend: Legend
) -> list[dict[str, Any]]:
    traces = []
    for color, segments in _compute_segments(layout, node_clusters, legend).items():
        x, y = np.pad(segments, ((0, 0), (0, 1), (0, 0)), constant_values=np.nan).reshape(-1, 2).T
        style = {"color": color, "width": 1.6}
        trace = {"x": x, "y": y, "mode": "lines", "line": style}
        traces.append(trace | {"hoverinfo": "skip", "showlegend": False})
    return traces


def _get_leaf_names(
    linkage: FloatArray, leaves: list[int], name_lookup: NameLookup | None
) -> list[str]:
    rows = [leaf for leaf in leaves if leaf <= len(linkage)]
    row_names = name_lookup(rows) if name_lookup else [f"Row {row + 1}" for row in rows]
    names = dict(zip(rows, row_names, strict=True))
    return [names.get(leaf, f"{_get_node_size(linkage, leaf):,} rows") for leaf in leaves]
