"""Replay a linkage matrix merge by merge, as a dendrogram beside a scatter plot."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
import plotly.graph_objects as go

from clusterlab.figures.dendrogram import compute_tree_layout, plot_dendrogram
from clusterlab.figures.style import HIGHLIGHT, NEUTRAL_COLOR
from clusterlab.lessons import drawing as draw
from clusterlab.lessons.point_labels import build_name_layers
from clusterlab.lessons.scenes import Layer, Plot
from clusterlab.methods.numbering import to_cluster_numbers
from clusterlab.runtime.array_types import FloatArray, IntArray

_LETTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
_MAX_TICK_LABELS, _MAX_UNFOLDED_LEAVES = 60, 150


def get_point_names(point_count: int, row_names: Sequence[str] = ()) -> list[str]:
    """Return `row_names` if given, else letters; empty if there are too many points to label."""
    if row_names:
        return list(row_names) if point_count <= _MAX_TICK_LABELS else []
    return list(_LETTERS[:point_count]) if point_count <= len(_LETTERS) else []


def build_tree_figure(
    linkage: FloatArray, labels: IntArray, names: Sequence[str], cut: float | None = None
) -> go.Figure:
    get_leaf_names = (lambda rows: [names[row] for row in rows]) if names else None
    figure = plot_dendrogram(
        linkage,
        to_cluster_numbers(labels),
        name_lookup=get_leaf_names,
        cut_height=cut,
        max_rows=_MAX_UNFOLDED_LEAVES,
    )
    figure.update_traces(
        line_width=min(2.5, 200 / min(len(labels), _MAX_UNFOLDED_LEAVES))
    ).update_yaxes(title_text="Height")
    fits_horizontally = sum(map(len, names)) <= len(_LETTERS)
    font_size = 14 if fits_horizontally else int(np.clip(400 // len(labels), 8, 13))
    figure.update_xaxes(
        tickangle=0 if fits_horizontally else -90, tickfont_size=font_size, ticklabelstandoff=8
    )
    return figure.update_xaxes(showticklabels=bool(names))


class TreeReplay:
    """Intermediate states of a hierarchy. Nodes are numbered as in SciPy: points, then merges."""

    def __init__(self, points: FloatArray, linkage: FloatArray, names: Sequence[str] = ()) -> None:
        self.points, self.linkage, self.point_count = points, linkage, len(points)
        self.names = get_point_names(self.point_count, names)
        self.children = linkage[:, :2].astype(int).tolist()
        self.members = [[row] for row in range(self.point_count)]
        for left, right in self.children:
            self.members.append(sorted(self.members[left] + self.members[right]))
        # Assign colors top-down: the larger child inherits its parent's color.
        self.color_indices = {len(self.members) - 1: 0}
        next_color_index = 1
        for merge in reversed(range(self.point_count - 1)):
            smaller_child, larger_child = sorted(
                self.children[merge], key=lambda node: len(self.members[node])
            )
            self.color_indices[larger_child], self.color_indices[smaller_child] = (
                self.color_indices[self.point_count + merge],
                next_color_index,
            )
            next_color_index += len(self.members[smaller_child]) > 1
        self.node_positions = compute_tree_layout(linkage, self.point_count).coordinates

    def format_node(self, node: int) -> str:
        rows = self.members[node]
        if not self.names:
            return f"a cluster of {len(rows)}" if len(rows) > 1 else "a point"
        row_names = [self.names[row] for row in rows]
        if len(rows) <= 8 and all(len(name) == 1 and name.isalpha() for name in self.names):
            return "".join(row_names)
        return " + ".join(row_names) if len(rows) <= 2 else f"{row_names[0]} + {len(rows) - 1} more"

    def get_cluster_nodes(self, merge_count: int) -> list[int]:
        """Return the nodes that are clusters after `merge_count` merges."""
        merged = {child for children in self.children[:merge_count] for child in children}
        return sorted(
            set(range(self.point_count + merge_count)) - merged,
            key=lambda node: self.members[node][0],
        )

    def get_node_points(self, node: int) -> FloatArray:
        return self.points[self.members[node]]

    def build_labeled_layers(self, merge_count: int) -> list[Layer]:
        return [*self.build_cluster_layers(merge_count), *self._name_layers]

    def build_cluster_layers(self, merge_count: int) -> list[Layer]:
        hulls = [
            self._hulls[node]
            for node in self.get_cluster_nodes(merge_count)
            if node >= self.point_count
        ]
        marker_style = {"size": 12} if self.names else {}
        return [
            *hulls,
            draw.build_markers(self.points, self._compute_labels(merge_count), **marker_style),
        ]

    def build_tree_plot(
        self, merge_count: int, merges: Iterable[int], highlighted_merges: Sequence[int] = ()
    ) -> Plot:
        """Draw `merges` over the faded dendrogram, with leaves colored as after `merge_count`
        merges.
        """
        leaf_positions = np.array([self.node_positions[row] for row in range(self.point_count)])
        layers = [
            draw.build_line(self._build_merge_path(merges), NEUTRAL_COLOR),
            draw.build_line(self._build_merge_path(highlighted_merges), HIGHLIGHT, 5),
            draw.build_markers(
                leaf_positions,
                self._compute_labels(merge_count),
                size=min(12, 400 / self.point_count),
            )
            | {"cliponaxis": False},
        ]
        return Plot(self._background_figure, layers)

    def _compute_labels(self, merge_count: int) -> IntArray:
        labels = np.full(self.point_count, -1)
        for node in self.get_cluster_nodes(merge_count):
            if node >= self.point_count:
                labels[self.members[node]] = self.color_indices[node]
        return labels

    @cached_property
    def _hulls(self) -> dict[int, Layer]:
        return {node: self._build_hull(node) for node in range(self.point_count, len(self.members))}

    @cached_property
    def _name_layers(self) -> list[Layer]:
        return build_name_layers(self.points, self.names)

    @cached_property
    def _background_figure(self) -> go.Figure:
        figure = build_tree_figure(self.linkage, np.full(self.point_count, -1), self.names)
        return figure.update_traces(opacity=0.18)

    def _build_merge_path(self, merges: Iterable[int]) -> FloatArray:
        path: list[tuple[float, float]] = []
        for merge in merges:
            left, right = (self.node_positions[child] for child in self.children[merge])
            height = self.linkage[merge, 2]
            path += [left, (left[0], height), (right[0], height), right, (np.nan, np.nan)]
        return np.array(path).reshape(-1, 2)

    def _build_hull(self, node: int) -> Layer:
        """Build a rounded outline: the convex hull of small circles around the points of `node`."""
        from scipy.spatial import ConvexHull

        margin = 0.045 * (np.ptp(self.points, axis=0).max() or 1.0)
        circle_points = (
            self.get_node_points(node)[:, None] + margin * draw.UNIT_CIRCLE[:-1:6]
        ).reshape(-1, 2)
        return draw.build_polygon(
            circle_points[ConvexHull(circle_points).vertices],
            draw.get_cluster_color(self.color_indices[node]),
        )
