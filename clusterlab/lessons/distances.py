"""Distances and similarities between two points."""

import numpy as np

from clusterlab.figures.style import ACCENT, COLORS, GRAY, HIGHLIGHT, NEUTRAL_COLOR, to_rgba
from clusterlab.geometry.metrics import METRICS, fit_metric, make_space
from clusterlab.geometry.similarity import SIMILARITIES, compute_similarities
from clusterlab.lessons import drawing as draw
from clusterlab.lessons.by_hand.distances import PART as BY_HAND
from clusterlab.lessons.formatting import format_point, format_quantity
from clusterlab.lessons.lesson import Lesson, Part
from clusterlab.lessons.scenes import Frame, Handles, Plot, Scene, TextTable
from clusterlab.lessons.settings import Coordinates, Number, PointList, get_points_or_default
from clusterlab.runtime.array_types import FloatArray

MINKOWSKI_POWERS = (1, 1.25, 1.5, 2, 3, 4, 8, 20, np.inf)
_ORIGIN = np.zeros((1, 2))
_CORNERS = np.array([[0.0, 0.0], [10.0, 10.0]])
_BACKGROUND_POINTS = np.random.default_rng(0).multivariate_normal([5, 5], [[3, 2.5], [2.5, 3]], 120)
_DISPLAYED_METRICS = [name for name in METRICS if name not in ("haversine", "dtw", "precomputed")]


def compute_pair_distance(point_pair: FloatArray, metric: str, p: float = 2) -> float:
    """Return the distance within `point_pair`, with `metric` fitted on `_BACKGROUND_POINTS`."""
    return float(
        fit_metric(_BACKGROUND_POINTS, metric, p).build_space(point_pair).compute_distances()[0, 1]
    )


def build_two_points_scene(p: float, width: float, ends: Coordinates) -> Scene:
    point_pair = get_points_or_default(ends, [[3, 6], [7, 3]])
    dx, dy = np.abs(point_pair[1] - point_pair[0])
    manhattan_path = np.array([point_pair[0], [point_pair[1, 0], point_pair[0, 1]], point_pair[1]])
    layers = [
        draw.build_markers(_BACKGROUND_POINTS, opacity=0.3),
        draw.build_line(manhattan_path, HIGHLIGHT, 3, "dash"),
    ]
    distance_rows = [
        [METRICS[name].title, format_quantity(compute_pair_distance(point_pair, name, p))]
        for name in _DISPLAYED_METRICS
    ]
    similarity_rows = [
        [title, format_quantity(compute_similarities(make_space(point_pair), kind, width)[0, 1])]
        for kind, title in SIMILARITIES.items()
    ]
    frame = Frame(
        f"A and B differ by {format_quantity(dx)} across and {format_quantity(dy)} up. "
        "The straight line (solid) is "
        f"√({format_quantity(dx)}² + {format_quantity(dy)}²) = "
        f"{format_quantity(compute_pair_distance(point_pair, 'euclidean'))}; the way round the "
        f"block (dashed) is {format_quantity(dx)} + {format_quantity(dy)} = "
        f"{format_quantity(compute_pair_distance(point_pair, 'manhattan'))}.",
        [
            Plot(
                draw.build_axes(np.vstack([_CORNERS, point_pair])),
                [*layers, draw.build_line(point_pair, ACCENT, 4)],
                width=1.2,
            ),
            TextTable([["Distance", ""], *distance_rows]),
            TextTable([["Similarity", ""], *similarity_rows], width=0.7),
        ],
        {"A": format_point(point_pair[0]), "B": format_point(point_pair[1])},
    )
    return Scene([frame], handles=Handles("ends", point_pair, ["A", "B"], COLORS[:2]))


def compute_unit_ball(p: float) -> FloatArray:
    """Return points at Minkowski distance 1 from the origin, for the power `p`."""
    norms = make_space(draw.UNIT_CIRCLE, "minkowski", p).compute_distances(make_space(_ORIGIN))
    return draw.UNIT_CIRCLE / norms.T


def build_unit_balls_scene(probe: Coordinates) -> Scene:
    probe_point = get_points_or_default(probe, [[0.8, 0.8]])
    axes = draw.build_axes(np.vstack([probe_point, [[-1.1, -1.1], [1.1, 1.1]]]))
    guides = [
        draw.build_line(compute_unit_ball(p), to_rgba(GRAY, 0.7), 1, "dot") for p in (1, 2, np.inf)
    ]
    norms = [
        compute_pair_distance(np.vstack([_ORIGIN, probe_point]), "minkowski", p)
        for p in MINKOWSKI_POWERS
    ]
    power_labels = [f"{p:g}".replace("inf", "∞") for p in MINKOWSKI_POWERS]
    rows = [
        ["p", "Distance to the point"],
        *map(list, zip(power_labels, map(format_quantity, norms), strict=True)),
    ]
    shape_descriptions = {
        1: "a diamond: the differences are added up (city block)",
        2: "a circle: the straight line, the same in every direction (Euclidean)",
        np.inf: "a square: only the largest difference counts (Chebyshev)",
    }
    frames = []
    for index, p in enumerate(MINKOWSKI_POWERS):
        default_description = (
            "between a diamond and a circle" if p < 2 else "between a circle and a square"
        )
        layers = [
            *guides,
            draw.build_polygon(compute_unit_ball(p), ACCENT, width=3),
            draw.build_segments(_ORIGIN, probe_point),
        ]
        frames.append(
            Frame(
                f"At p = {power_labels[index]} the outline is "
                f"{shape_descriptions.get(p, default_description)}. "
                f"The point is {'within' if norms[index] <= 1 else 'outside'} it.",
                [Plot(axes, layers, width=2.5), TextTable(rows, [(index + 1, 0), (index + 1, 1)])],
                {
                    "p": power_labels[index],
                    "The point": format_point(probe_point[0]),
                    "Its distance": format_quantity(norms[index]),
                },
            )
        )
    return Scene(frames, handles=Handles("probe", probe_point, [""], [HIGHLIGHT]))


def build_cosine_scene(baskets: Coordinates) -> Scene:
    points = get_points_or_default(baskets, [[2, 1], [8, 4], [1, 3]])
    euclidean_distances, cosine_distances = (
        make_space(points, metric).compute_distances()[0, 1:] for metric in ("euclidean", "cosine")
    )
    degrees = np.degrees(np.arccos((1 - cosine_distances).clip(-1, 1)))
    measures = {
        "Straight line": euclidean_distances,
        "Angle, in degrees": degrees,
        "Cosine distance": cosine_distances,
    }
    rows = [
        [name, *(format_quantity(round(value, 4)) for value in values)]
        for name, values in measures.items()
    ]
    marked_cells = [
        (row, int(values.argmin()) + 1) for row, values in enumerate(measures.values(), 1)
    ]
    layers = [draw.build_segments(_ORIGIN, points[[i]], COLORS[i], 3) for i in range(3)]
    layers.append(draw.build_line(points[[1, 0, 2]], NEUTRAL_COLOR, 2, "dash"))
    axes = draw.build_axes(
        np.vstack([_ORIGIN, [[9, 6]], points]), ("Apples bought", "Loaves bought")
    )
    frame = Frame(
        f"By straight line, A is nearest to {'BC'[euclidean_distances.argmin()]}; by angle, to "
        f"{'BC'[cosine_distances.argmin()]}. The straight line compares how much they bought, "
        "and the "
        "angle only in what proportions.",
        [Plot(axes, layers, width=2), TextTable([["From A", "to B", "to C"], *rows], marked_cells)],
        dict(zip("ABC", map(format_point, points), strict=True)),
    )
    return Scene([frame], handles=Handles("baskets", points, ["A", "B", "C"], COLORS[:3]))


LESSON = Lesson(
    "How far apart are two points?",
    [
        Part(
            "two",
            "Two points",
            "Each distance is another answer. Drag A and B. Mahalanobis and Gower measure against "
            "the simulated grey crowd.",
            build_two_points_scene,
            [
                Number("p", "Minkowski's p", 3.0, 1, 10, 0.5),
                Number(
                    "width",
                    "Reach of the similarities",
                    3.0,
                    0.5,
                    10,
                    0.5,
                    "How slowly Gaussian and inverse-distance similarity fade.",
                ),
                PointList("ends", "A and B", 2),
            ],
            exercises=[
                "Put B level with A. Which distances now agree?",
                "Keep the straight line the same length, first along the crowd and then across "
                "it. Watch Mahalanobis.",
                "Drag B over the diagonal, to A's side. Correlation jumps from 2 to 0: it sees "
                "only which of the two columns is the larger, and is meant for many columns.",
                "Hamming and Jaccard hardly move: they are meant for categories and for yes/no "
                "answers.",
            ],
        ),
        BY_HAND,
        Part(
            "balls",
            "Unit balls",
            "The outline joins all the points at distance 1 from the middle. Play to raise "
            "Minkowski's p.",
            build_unit_balls_scene,
            [PointList("probe", "the point", 1)],
            exercises=[
                "Find the first p at which the point is within the outline.",
                "Drag the point onto an axis. Why does p stop mattering?",
            ],
        ),
        Part(
            "angle",
            "Angle or length",
            "Three imagined shoppers. Is A more like B, who buys the same things in bulk, or C, "
            "who buys as little?",
            build_cosine_scene,
            [PointList("baskets", "A, B and C", 3)],
            exercises=[
                "Slide B along its own ray. Which numbers stay as they are?",
                "Drag C so that both measures agree on who is nearest to A.",
            ],
        ),
    ],
    {
        "Two points differ by 6 and by 8. What are their city-block, straight-line and Chebyshev "
        "distances?": "6 + 8 = 14, √(36 + 64) = 10, and the larger difference, 8.",
        "Which distance suits word counts of short and long documents?": "Cosine. A document "
        "written out twice has twice the counts but the same direction, so its distance is 0.",
    },
    r"""Minkowski: $d(x, y) = \left(\sum_j \lvert x_j - y_j \rvert^p\right)^{1/p}$.

Mahalanobis: $\sqrt{(x - y)^\top S^{-1} (x - y)}$, where $S$ is the covariance of the columns.

Gower: the mean of $\lvert x_j - y_j \rvert / \text{range}_j$.

Cosine similarity: $x \cdot y / (\lVert x \rVert \lVert y \rVert)$; the distance is 1 minus that.

With reach $w$, Gaussian similarity is $e^{-d^2 / 2w^2}$
and inverse distance is $1 / (1 + d / w)$.""",
)
