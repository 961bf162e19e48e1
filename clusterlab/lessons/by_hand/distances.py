"""Worked example of distance matrices, with the calculation shown for the first pair."""

import numpy as np

from clusterlab.geometry.metrics import METRICS
from clusterlab.lessons.formatting import format_matrix
from clusterlab.lessons.lesson import Part
from clusterlab.lessons.scenes import Frame, Scene
from clusterlab.lessons.small_table import SCALING, SmallTable, format_lower_triangle
from clusterlab.runtime.array_types import FloatArray

FORMULA_FORMATTERS = {
    "euclidean": lambda terms: f"√({' + '.join(f'{term}²' for term in terms)})",
    "manhattan": " + ".join,
    "chebyshev": lambda terms: f"the largest of {', '.join(terms)}",
}


def find_nearest_pairs(distances: FloatArray) -> list[list[int]]:
    lower_triangle_mask = np.tri(len(distances), k=-1, dtype=bool)
    return np.argwhere(
        lower_triangle_mask & (distances <= distances[lower_triangle_mask].min() * (1 + 1e-9))
    ).tolist()


def build_distance_matrix_scene(table: SmallTable, scaling: str) -> Scene:
    table.require_columns("Working out distances")
    table = table.with_scaling(scaling)
    (terms,) = format_matrix(np.abs(table.values[:1] - table.values[1]), strip_zeros=True)
    frames, answers = [], []
    for metric, format_formula in FORMULA_FORMATTERS.items():
        distances = table.build_space(metric).compute_distances()
        pairs = find_nearest_pairs(distances)
        matrix_table = format_lower_triangle(table.names, distances, pairs, METRICS[metric].title)
        nearest_text = "; ".join(f"{table.names[a]} and {table.names[b]}" for b, a in pairs[:3])
        text = (
            f"From {table.names[0]} to {table.names[1]}, take the difference in each column: "
            f"{format_formula(terms)} = {matrix_table.rows[2][1]}. "
            f"Nearest of all are {nearest_text}."
        )
        frames.append(Frame(text, [table.to_text_table("The table"), matrix_table]))
        min_distance_text = matrix_table.rows[pairs[0][0] + 1][pairs[0][1] + 1]
        answers.append(f"{metric.title()}: {nearest_text}, {min_distance_text}.")
    return Scene(frames, answer=" ".join(answers))


PART = Part(
    "hand",
    "By hand",
    "The distance matrix of a small table, by three distances. Check it with a pencil.",
    build_distance_matrix_scene,
    [SCALING],
    exercises=[
        "Work out all three distances from A to C, then step through to check.",
        "Does the same pair come out nearest by every distance?",
    ],
    example="name,x,y,z\nA,1,1,1\nB,3,3,3\nC,9,2,5\nD,9,7,5",
)
