"""Worked example of DBSCAN: the distance matrix, the neighborhoods and the clusters."""

import numpy as np

from clusterlab.figures.style import HIGHLIGHT
from clusterlab.lessons import drawing as draw
from clusterlab.lessons.lesson import Part
from clusterlab.lessons.scenes import Frame, Scene, TextTable
from clusterlab.lessons.settings import Number
from clusterlab.lessons.small_table import METRIC, SCALING, SmallTable, format_lower_triangle
from clusterlab.methods.dbscan import DBSCANModel, fit_dbscan
from clusterlab.runtime.array_types import BoolArray
from clusterlab.runtime.formatting import format_count


def build_dbscan_scene(
    table: SmallTable, eps: float, crowd: int, metric: str, scaling: str
) -> Scene:
    """Build the DBSCAN steps for `table`. `crowd` is `min_samples`, named by its URL key."""
    table = table.with_scaling(scaling)
    space, points = table.build_space(metric), table.project_2d()
    distances, fit = space.compute_distances(), fit_dbscan(space, eps, crowd)
    neighbor_mask = distances <= eps * (1 + 1e-12)
    pairs = np.argwhere(np.tril(neighbor_mask, -1))
    edge_layers = [draw.build_segments(points[pairs[:, 0]], points[pairs[:, 1]], HIGHLIGHT, 2)]
    distance_frame = Frame(
        f"Measure every pair, and mark those within {eps:g}: {format_count(len(pairs), 'pair')}.",
        [
            table.build_plot(None, edge_layers),
            format_lower_triangle(table.names, distances, pairs.tolist()),
        ],
        table.format_coordinates(),
    )
    neighbor_frame = Frame(
        f"Count each row's neighbours, itself included. With {crowd} or more it is a core row "
        "(marked). Any other is a border row if it has a core neighbour, and else noise.",
        [
            table.build_plot(None, [*edge_layers, draw.build_rings(points[fit.is_core])]),
            _build_neighbor_table(table, fit, neighbor_mask),
        ],
    )
    text = "Core rows that are neighbours share a cluster, and each border row joins its core's."
    if has_ambiguous_border_point(fit, neighbor_mask):
        text += " A border row within reach of two clusters goes to the first."
    cluster_table = _build_cluster_table(table, fit)
    result_frame = Frame(text, [table.build_plot(fit.labels, edge_layers), cluster_table])
    answer_rows = [*cluster_table.rows[1:], ["Core", table.format_row_names(fit.is_core)]]
    answer = " ".join(f"{kind}: {rows}." for kind, rows in answer_rows)
    return Scene([distance_frame, neighbor_frame, result_frame], labels=fit.labels, answer=answer)


def has_ambiguous_border_point(fit: DBSCANModel, neighbor_mask: BoolArray) -> bool:
    """Return whether any border point has core neighbors in two clusters."""
    return bool((neighbor_mask & fit.is_core & (fit.labels[:, None] != fit.labels)).any())


def _build_neighbor_table(
    table: SmallTable, fit: DBSCANModel, neighbor_mask: BoolArray
) -> TextTable:
    kinds = np.where(fit.is_core, "core", np.where(fit.labels < 0, "noise", "border")).tolist()
    rows = [
        [name, table.format_row_names(is_neighbor), str(is_neighbor.sum()), kind]
        for name, is_neighbor, kind in zip(table.names, neighbor_mask, kinds, strict=True)
    ]
    marked = [(row + 1, 3) for row in np.flatnonzero(fit.is_core).tolist()]
    return TextTable([["", "Within the radius", "Count", "Kind"], *rows], marked, "Neighbours")


def _build_cluster_table(table: SmallTable, fit: DBSCANModel) -> TextTable:
    rows = [
        [f"Cluster {label + 1}", table.format_row_names(fit.labels == label)]
        for label in range(fit.labels.max() + 1)
    ]
    return TextTable(
        [["", "Rows"], *rows, ["Noise", table.format_row_names(fit.labels < 0)]], (), "Result"
    )


PART = Part(
    "hand",
    "By hand",
    "Check it with a pencil: measure every pair, count the neighbours, then join the core rows.",
    build_dbscan_scene,
    [
        Number(
            "eps",
            "Radius",
            2.5,
            0.0001,
            1e9,
            0.0001,
            "Also called epsilon.",
            uses_number_input=True,
        ),
        Number("crowd", "Points that make a crowd", 3, 1, 20, help="Also called minPts."),
        METRIC,
        SCALING,
    ],
    exercises=[
        "Before pressing Forward, name the core rows.",
        "Raise the crowd to 4. One cluster turns into noise.",
        "Go back to 3, and find the smallest whole radius that leaves no noise.",
    ],
    example="name,x,y\nA,1,1\nB,2,2\nC,3,1\nD,2,4\nE,7,6\nF,8,8\nG,9,6\nH,8,2",
)
