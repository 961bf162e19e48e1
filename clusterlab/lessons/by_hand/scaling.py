"""Worked example of standardization, with the variance divisors n and n - 1."""

import numpy as np

from clusterlab.lessons.by_hand.distances import find_nearest_pairs
from clusterlab.lessons.formatting import format_matrix
from clusterlab.lessons.lesson import Part
from clusterlab.lessons.scenes import Frame, Scene, TextTable
from clusterlab.lessons.settings import Select
from clusterlab.lessons.small_table import SCALING, SmallTable, format_lower_triangle

DIVISORS = {"standard": "n", "sample": "n − 1"}


def build_standardization_scene(table: SmallTable, scaling: str) -> Scene:
    table.require_columns("Standardising")
    row_count, scaled = len(table), table.with_scaling(scaling)
    divisor = row_count - 1 if scaling == "sample" else row_count
    means = table.values.mean(axis=0)
    sums_of_squares = ((table.values - means) ** 2).sum(axis=0)
    cells = format_matrix(
        np.array(
            [means, sums_of_squares, sums_of_squares / divisor, np.sqrt(sums_of_squares / divisor)]
        )
    )
    headers = (
        "Mean",
        "Sum of squared deviations",
        f"Variance: that over {divisor}",
        "Standard deviation",
    )
    rows = [[header, *row] for header, row in zip(headers, cells, strict=True)]
    moments = TextTable([["", *table.columns], *rows], title="Each column")
    z_score_table, input_table = (
        scaled.to_text_table("Standardised"),
        table.to_text_table("As measured"),
    )
    moments_frame = Frame(
        f"Find each column's mean and standard deviation. For the variance, divide the sum of "
        f"squared deviations by {DIVISORS[scaling]}, which is {divisor}.",
        [input_table, moments],
    )
    calculation = (
        f"({input_table.rows[1][1]} − {cells[0][0]}) / {cells[3][0]} = {z_score_table.rows[1][1]}"
    )
    z_score_frame = Frame(
        "Take the mean from each value, and divide by the standard deviation. "
        + (
            f"For {table.names[0]}: {calculation}."
            if sums_of_squares[0]
            else "A constant column becomes 0."
        ),
        [input_table, z_score_table],
    )
    distance_frame = _build_distance_frame(table, scaled)
    answer = f"Means {', '.join(cells[0])}; deviations {', '.join(cells[3])}. {distance_frame.text}"
    return Scene(
        [moments_frame, z_score_frame, distance_frame, _build_divisor_frame(table)], answer=answer
    )


def _build_distance_table(table: SmallTable, title: str) -> tuple[TextTable, str]:
    """Return the Euclidean distance matrix of `table`, and the names of the nearest pair."""
    distances = table.build_space().compute_distances()
    pairs = find_nearest_pairs(distances)
    nearest_text = " and ".join(table.names[row] for row in pairs[0][::-1])
    return format_lower_triangle(table.names, distances, pairs, title), nearest_text


def _build_distance_frame(table: SmallTable, scaled: SmallTable) -> Frame:
    (raw_matrix, raw_nearest), (scaled_matrix, scaled_nearest) = (
        _build_distance_table(table, "As measured"),
        _build_distance_table(scaled, "Standardised"),
    )
    outcome = "they still are" if raw_nearest == scaled_nearest else f"{scaled_nearest} are"
    return Frame(
        f"As measured, {raw_nearest} are nearest. Standardised, {outcome}.",
        [raw_matrix, scaled_matrix],
    )


def _build_divisor_frame(table: SmallTable) -> Frame:
    row_count = len(table)
    matrix_tables = [
        _build_distance_table(table.with_scaling(scaling), f"Dividing by {divisor}")[0]
        for scaling, divisor in DIVISORS.items()
    ]
    return Frame(
        "R and SPSS divide by n − 1; clusterlab, like scikit-learn, divides by n unless told. By "
        f"n, every distance is √({row_count}/{row_count - 1}) = "
        f"{np.sqrt(row_count / (row_count - 1)):.3f} times "
        "as long. So a tree's heights differ, and its clusters do not.",
        matrix_tables,
    )


PART = Part(
    "hand",
    "By hand",
    "Standardise a small table with a pencil, and see why your book may give other distances.",
    build_standardization_scene,
    [
        Select(
            "scaling",
            SCALING.label,
            {scaling: SCALING.titles[scaling] for scaling in DIVISORS},
            SCALING.help,
        )
    ],
    exercises=[
        "Work out the standard deviation of Visits, then switch to n − 1 and do it again.",
        "Step to the distances. Which pair is nearest before standardising, and which after?",
    ],
    example="name,Age,Visits\nA,20,1\nB,24,7\nC,35,2\nD,50,6\nE,61,4",
)
