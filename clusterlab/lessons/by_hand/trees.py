"""Worked example of agglomerative clustering: each distance matrix and the merge schedule."""

from dataclasses import replace
from functools import cache
from itertools import combinations

import numpy as np

from clusterlab.figures.style import GRAY
from clusterlab.lessons.by_hand.scaling import DIVISORS
from clusterlab.lessons.formatting import format_matrix
from clusterlab.lessons.lesson import Part
from clusterlab.lessons.linkages import (
    CENTROID_LINKAGES,
    LINKAGE,
    LINKAGE_DESCRIPTIONS,
    compute_linkage_distance,
)
from clusterlab.lessons.scenes import Frame, Handles, Plot, Scene, TextTable
from clusterlab.lessons.settings import Coordinates, PointList, get_points_or_default
from clusterlab.lessons.small_table import METRIC, SCALING, SmallTable, format_lower_triangle
from clusterlab.lessons.tree_replay import TreeReplay
from clusterlab.methods.agglomerative import build_linkage
from clusterlab.runtime.array_types import FloatArray
from clusterlab.runtime.errors import ClusterlabError

EXAMPLE_POINTS = ((1, 2), (2, 2), (2, 4), (5, 6), (8, 2), (8, 5))
_MAX_PLOTTED_ROWS = 8
"""Above this row count, the scatter plot is omitted to make room for the matrix."""


def replay_merges(
    table: SmallTable, linkage: str, metric: str
) -> tuple[TreeReplay, list[FloatArray]]:
    """Return the tree, and the inter-cluster distance matrix before each merge."""
    if linkage in CENTROID_LINKAGES:
        table.require_columns("Measuring between centres")
        if metric != "euclidean":
            raise ClusterlabError(
                f"“{LINKAGE_DESCRIPTIONS[linkage][0]}” measures straight lines between centres. "
                "Choose the "
                "straight-line distance between rows, or another distance between clusters."
            )
    space = table.build_space(metric)
    tree = TreeReplay(table.project_2d(), build_linkage(space, linkage), table.names)
    distances, matrices = space.compute_distances(), []

    @cache
    def compute_node_distance(first: int, second: int) -> float:
        return compute_linkage_distance(
            distances, tree.members[first], tree.members[second], linkage
        )

    for nodes in map(tree.get_cluster_nodes, range(len(table) - 1)):
        upper_triangle = np.zeros((len(nodes), len(nodes)))
        upper_triangle[np.triu_indices(len(nodes), 1)] = [
            compute_node_distance(*pair) for pair in combinations(nodes, 2)
        ]
        matrices.append(upper_triangle + upper_triangle.T)
    return tree, matrices


def compute_merge_margin(matrix: FloatArray) -> float:
    """Return the difference between the two smallest distances in `matrix`; 0 is a tie."""
    smallest = np.sort(matrix[np.triu_indices(len(matrix), 1)])[:2]
    return float(smallest[1] - smallest[0]) if len(smallest) > 1 else np.inf


def build_merge_scene(
    table: SmallTable, linkage: str, metric: str, scaling: str, six: Coordinates
) -> Scene:
    """Build one frame per merge. `six` holds the dragged example points, named by its URL key."""
    is_draggable = table.is_example and scaling == "none"
    if table.is_example:
        table = replace(table, values=get_points_or_default(six, EXAMPLE_POINTS))
    unscaled_table, table = table, table.with_scaling(scaling)
    tree, matrices = replay_merges(table, linkage, metric)
    axes = table.build_axes(*([np.array([[0, 0], [9, 8]])] if is_draggable else []))
    schedule = _build_schedule_table(tree)
    steps = [
        _describe_merge(tree, merge_count, matrix, linkage)
        for merge_count, matrix in enumerate(matrices)
    ]
    final_text = (
        f"One cluster is left, at height {schedule.rows[-1][3]}. Each merge is a fork's height."
    )
    if scaling != "none" and not table.is_distance_matrix:
        final_text += _describe_other_divisor(unscaled_table, scaling, linkage, metric)
    # Drag handles have their own labels.
    build_layers = tree.build_cluster_layers if is_draggable else tree.build_labeled_layers
    frames = []
    for merge_count, (text, text_table) in enumerate([*steps, (final_text, schedule)]):
        scatter_panels = (
            [Plot(axes, build_layers(merge_count))] if len(table) <= _MAX_PLOTTED_ROWS else []
        )
        tree_plot = tree.build_tree_plot(
            merge_count, range(merge_count), [merge_count - 1] if merge_count else []
        )
        frames.append(
            Frame(
                text,
                [*scatter_panels, text_table, tree_plot],
                {} if merge_count else table.format_coordinates(),
            )
        )
    handles = Handles(
        "six", table.values, list(table.names), [GRAY] * len(EXAMPLE_POINTS), "circle-open"
    )
    answer = "; ".join(f"{a} + {b} at {height}" for _, a, b, height, _ in schedule.rows[1:])
    return Scene(frames, handles=handles if is_draggable else None, answer=f"{answer}.")


def _describe_other_divisor(table: SmallTable, scaling: str, linkage: str, metric: str) -> str:
    other_scaling, software_names = (
        ("sample", "R and SPSS") if scaling == "standard" else ("standard", "scikit-learn")
    )
    heights = build_linkage(table.with_scaling(other_scaling).build_space(metric), linkage)[
        None, :, 2
    ]
    root_height = format_matrix(heights, 3)[0][-1]
    return (
        f" Standardised by {DIVISORS[other_scaling]}, as in {software_names}, "
        f"it would be {root_height}: "
        "every distance changes by the same factor."
    )


def _describe_merge(
    tree: TreeReplay, merge_count: int, matrix: FloatArray, linkage: str
) -> tuple[str, TextTable]:
    nodes = tree.get_cluster_nodes(merge_count)
    pair = sorted(nodes.index(child) for child in tree.children[merge_count])
    text_table = format_lower_triangle([tree.format_node(node) for node in nodes], matrix, [pair])
    first, second = (tree.format_node(nodes[index]) for index in pair)
    text = (
        f"The smallest distance is {text_table.rows[pair[1] + 1][pair[0] + 1]}, so {first} and "
        f"{second} merge next. Between two clusters, "
        f"the table holds {LINKAGE_DESCRIPTIONS[linkage][1]}."
    )
    if compute_merge_margin(matrix) <= 1e-9 * matrix.max():
        text += " Another pair ties with it, so a book or a program may merge that one first."
    return text, text_table


def _build_schedule_table(tree: TreeReplay) -> TextTable:
    heights = format_matrix(tree.linkage[None, :, 2], 3)[0]
    rows = [
        [
            str(merge + 1),
            *map(tree.format_node, sorted(pair, key=tree.members.__getitem__)),
            height,
            str(size),
        ]
        for merge, (pair, height, size) in enumerate(
            zip(tree.children, heights, tree.linkage[:, 3].astype(int), strict=True)
        )
    ]
    width = 1.1 if tree.point_count <= _MAX_PLOTTED_ROWS else 1.4
    headers = ["Merge", "Joins", "with", "Height", "Rows"]
    return TextTable([headers, *rows], [(len(rows), 3)], "Merge schedule", width)


PART = Part(
    "hand",
    "By hand",
    "Check it with a pencil: find the smallest distance, merge, and work out the new row. The last "
    "step is the merge schedule.",
    build_merge_scene,
    [LINKAGE, METRIC, SCALING, PointList("six", "the six points", 6)],
    exercises=[
        "Before pressing Forward, work out the distance from AB to C.",
        "Do the same for nearest and for furthest points.",
        "Drag D until it joins A, B and C before it joins E and F.",
    ],
    example="name,x,y\n"
    + "\n".join(f"{name},{x},{y}" for name, (x, y) in zip("ABCDEF", EXAMPLE_POINTS, strict=True)),
)
