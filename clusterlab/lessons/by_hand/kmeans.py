"""Worked example of k-means, showing every distance to a center and every mean."""

import re

import numpy as np

from clusterlab.geometry.metrics import make_space
from clusterlab.lessons import drawing as draw
from clusterlab.lessons.formatting import format_matrix
from clusterlab.lessons.lesson import Part
from clusterlab.lessons.scenes import Frame, Plot, Scene, TextTable
from clusterlab.lessons.settings import Text
from clusterlab.lessons.small_table import SCALING, SmallTable
from clusterlab.methods.kmeans import LloydStep, iter_lloyd_steps
from clusterlab.methods.numbering import to_cluster_numbers
from clusterlab.runtime.array_types import FloatArray
from clusterlab.runtime.errors import ClusterlabError
from clusterlab.runtime.formatting import format_count

_MAX_CENTERS = 8


def parse_initial_centers(table: SmallTable, text: str) -> FloatArray:
    """Parse row names, row numbers or parenthesized points. Defaults to the first two rows."""
    names = [name.casefold() for name in table.names]
    centers = []
    for token in filter(None, map(str.strip, re.findall(r"\([^()]*\)|[^,;()]+", text))):
        if token.casefold() in names:
            centers.append(table.values[names.index(token.casefold())])
        elif token.isdecimal() and 1 <= int(token) <= len(table):
            centers.append(table.values[int(token) - 1])
        else:
            centers.append(_parse_point(token, len(table.columns)))
    initial_centers = np.array(centers) if centers else table.values[:2]
    if len(initial_centers) > (max_centers := table.build_space().count_distinct(_MAX_CENTERS)):
        raise ClusterlabError(
            f"That is {len(initial_centers)} starting centres, "
            f"and here there can be {max_centers}. Give fewer."
        )
    return initial_centers


def _parse_point(token: str, column_count: int) -> FloatArray:
    numbers = re.split(r"[\s,;]+", token.strip("( )").replace("−", "-"))
    if token[0] == "(" and len(numbers) == column_count and all(map(_is_number, numbers)):
        return np.array(numbers, float)
    raise ClusterlabError(
        f"“{token[:40]}” is no starting centre. Give rows by name or number, such as A, D or 1, 4, "
        f"or points of {format_count(column_count, 'number')} in brackets."
    )


def _is_number(text: str) -> bool:
    return bool(re.fullmatch(r"-?(\d{1,15}\.?\d*|\.\d+)", text))


def compute_center_distances(table: SmallTable, step: LloydStep) -> FloatArray:
    return make_space(step.centers).compute_distances(table.build_space())


def build_kmeans_scene(table: SmallTable, starts: str, scaling: str) -> Scene:
    table.require_columns("k-means")
    table = table.with_scaling(scaling)
    initial_centers = parse_initial_centers(table, starts)
    steps = list(iter_lloyd_steps(table.values, initial_centers))
    axes, points = table.build_axes(table.project_2d(initial_centers)), table.project_2d()

    def build_plot(centers: FloatArray, labels: np.ndarray) -> Plot:
        center_markers = draw.build_center_markers(table.project_2d(centers))
        center_markers["marker"] |= {"size": 19}
        assignment_lines = draw.build_segments(table.project_2d(centers)[labels], points, width=1)
        return Plot(
            axes,
            [
                assignment_lines,
                draw.build_markers(points, labels),
                center_markers,
                *table.name_layers,
            ],
        )

    frames = []
    for previous_step, step in zip([None, *steps], steps, strict=False):
        if previous_step is not None:
            text = (
                f"Move {step.iteration}: each centre goes to the mean of its rows, "
                "column by column."
            )
            frames.append(
                Frame(
                    text,
                    (
                        build_plot(step.centers, previous_step.labels),
                        _build_means_table(table, previous_step),
                    ),
                )
            )
        expected_centers = (
            initial_centers
            if previous_step is None
            else _compute_cluster_means(table, previous_step)
        )
        text = _describe_relocations(table, expected_centers, step.centers)
        text += _describe_assignment(table, previous_step, step, step is steps[-1])
        panels = build_plot(step.centers, step.labels), _build_assignment_table(table, step)
        ((inertia,),) = format_matrix(np.array([[step.inertia]]))
        frames.append(Frame(text, panels, _format_centers(step) | {"Inertia": inertia}))
    labels = steps[-1].labels
    cluster_descriptions = (
        f"{table.format_row_names(labels == cluster)} at {center}"
        for cluster, center in enumerate(_format_centers(steps[-1]).values())
    )
    answer = _describe_relocations(table, initial_centers, steps[0].centers)
    answer += f"{'; '.join(cluster_descriptions)}. Inertia {inertia}."
    return Scene(frames, labels=labels, answer=answer)


def _describe_relocations(table: SmallTable, expected: FloatArray, actual: FloatArray) -> str:
    """Describe each center that was moved from `expected` because its cluster was empty."""
    is_relocated = ~np.isclose(expected, actual, atol=1e-9 * np.abs(table.values).max()).all(axis=1)
    return "".join(
        f"Centre {index + 1}, at ({', '.join(format_matrix(expected, strip_zeros=True)[index])}), "
        "wins no row, so it jumps to the row that is furthest from its own centre: "
        f"{table.format_row_names((table.values == actual[index]).all(axis=1))}. "
        for index in np.flatnonzero(is_relocated)
    )


def _describe_assignment(
    table: SmallTable, previous_step: LloydStep | None, step: LloydStep, is_last: bool
) -> str:
    text = "Assign: measure from each row to each centre, and take the nearest."
    two_smallest_distances = np.sort(compute_center_distances(table, step))[:, :2]
    if (np.diff(two_smallest_distances) <= 1e-9 * two_smallest_distances[:, 1:]).any():
        text += " A row that is equally near two centres goes to the first."
    if previous_step is not None:
        text += f" Changed cluster: {table.format_row_names(step.labels != previous_step.labels)}."
    return text + " No centre will move again, so k-means stops." if is_last else text


def _build_assignment_table(table: SmallTable, step: LloydStep) -> TextTable:
    cells, clusters = (
        format_matrix(compute_center_distances(table, step)),
        to_cluster_numbers(step.labels).tolist(),
    )
    names = [" ".join(row) for row in table.format_coordinates().items()] or table.names
    rows = [
        [name, *row, str(cluster)]
        for name, row, cluster in zip(names, cells, clusters, strict=True)
    ]
    headers = ["", *(f"To {center + 1}" for center in range(len(step.centers))), "Cluster"]
    return TextTable([headers, *rows], list(enumerate(clusters, 1)), "Distances to the centres")


def _compute_cluster_means(table: SmallTable, step: LloydStep) -> FloatArray:
    return np.array(
        [table.values[step.labels == cluster].mean(axis=0) for cluster in np.unique(step.labels)]
    )


def _build_means_table(table: SmallTable, step: LloydStep) -> TextTable:
    rows = []
    for cluster, means in enumerate(
        format_matrix(_compute_cluster_means(table, step), strip_zeros=True)
    ):
        is_member = step.labels == cluster
        (sums,) = format_matrix(
            table.values[is_member].sum(axis=0, keepdims=True), strip_zeros=True
        )
        cells = [
            f"{total} / {is_member.sum()} = {mean}" for total, mean in zip(sums, means, strict=True)
        ]
        rows.append([str(cluster + 1), table.format_row_names(is_member), *cells])
    return TextTable([["Centre", "Its rows", *table.columns], *rows], title="New centres")


def _format_centers(step: LloydStep) -> dict[str, str]:
    cells = format_matrix(step.centers, strip_zeros=True)
    return {f"Centre {number}": f"({', '.join(row)})" for number, row in enumerate(cells, 1)}


PART = Part(
    "hand",
    "By hand",
    "Check it with a pencil: measure from each row to each centre, then work out the new means.",
    build_kmeans_scene,
    [
        Text(
            "starts",
            "Starting centres",
            help="Rows by name or number, or points in brackets: A, D or (1, 2), (5, 6).",
            placeholder="The first two rows",
        ),
        SCALING,
    ],
    exercises=[
        "Before pressing Forward, work out the two new centres.",
        "Start from A, G. The same clusters come in fewer steps.",
        "Start from A, B, D, and then from A, D, G. Which ends with the lower inertia?",
    ],
    example="name,x,y\nA,1,1\nB,2,3\nC,3,1\nD,6,6\nE,7,8\nF,9,3\nG,10,4",
)
