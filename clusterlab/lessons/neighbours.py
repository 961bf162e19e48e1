"""Nearest-neighbor queries, spatial index trees and vector quantization."""

from typing import Any

import numpy as np

from clusterlab.figures.style import ACCENT, COLORS, GRAY, HIGHLIGHT, NEUTRAL_COLOR, to_rgba
from clusterlab.geometry.metrics import make_space
from clusterlab.geometry.neighbors import query_nearest
from clusterlab.lessons import drawing as draw
from clusterlab.lessons.data import DATA_KEYS, DataSource, PointCloud
from clusterlab.lessons.formatting import format_point, format_quantity
from clusterlab.lessons.lesson import Lesson, Part
from clusterlab.lessons.scenes import Frame, Handles, Layer, Plot, Scene
from clusterlab.lessons.search_cost import compute_mean_distance_count
from clusterlab.lessons.settings import Coordinates, Number, PointList, get_points_or_default
from clusterlab.methods.kmeans import fit_kmeans
from clusterlab.runtime.formatting import format_count

LEAF_SIZES = (200, 100, 50, 25, 12, 6, 3, 1)
_QUERY_NEIGHBOR_COUNT = 3


def build_neighbor_query_scene(
    cloud: PointCloud, count: int, radius: float, query: Coordinates
) -> Scene:
    points = cloud.points
    query_point = get_points_or_default(query, [points.mean(axis=0).round(1)])
    rows, distances = (
        neighbor_array[0]
        for neighbor_array in query_nearest(cloud.space, make_space(query_point), len(points))
    )
    count, within_radius_count = min(count, len(points)), int((distances <= radius).sum())
    axes = cloud.build_axes(query_point)

    def build_panel(title: str, neighbor_count: int, disc_radius: float) -> Plot:
        neighbors = points[rows[:neighbor_count]]
        layers = [
            draw.build_disc(query_point[0], disc_radius, ACCENT),
            draw.build_segments(query_point, neighbors, ACCENT),
        ]
        return Plot(
            axes,
            [
                *layers,
                draw.build_markers(points),
                draw.build_markers(neighbors, color=ACCENT, size=12),
            ],
            title,
        )

    frame = Frame(
        f"To hold the {count} nearest, the circle needs a radius of "
        f"{format_quantity(distances[count - 1])}. "
        f"A fixed radius of {format_quantity(radius)} holds "
        f"{format_count(within_radius_count, 'point')}.",
        [
            build_panel(f"The {count} nearest (drag here)", count, distances[count - 1]),
            build_panel(f"All within {format_quantity(radius)}", within_radius_count, radius),
        ],
        {
            "The point": format_point(query_point[0]),
            "Nearest": ", ".join(map(format_quantity, distances[: min(count, 5)])),
        },
    )
    return Scene([frame], handles=Handles("query", query_point, [""], [HIGHLIGHT]))


def _build_leaf_outlines(tree: Any, color: str) -> Layer:
    """Outline the leaves of a scikit-learn `KDTree` or `BallTree` in the first two dimensions."""
    _, _, nodes, bounds = tree.get_arrays()
    is_leaf = nodes["is_leaf"] == 1
    corners = bounds[:, is_leaf, :2]
    if len(corners) == 2:
        xs, ys = corners[[0, 1, 1, 0, 0], :, 0].T, corners[[0, 0, 1, 1, 0], :, 1].T
        outlines = np.stack([xs, ys], axis=2)
    else:
        outlines = (
            corners[0][:, None] + nodes["radius"][is_leaf, None, None] * draw.UNIT_CIRCLE[::3]
        )
    nan_separators = np.full((len(outlines), 1, 2), np.nan)
    return draw.build_line(np.hstack([outlines, nan_separators]).reshape(-1, 2), color, 1.5)


def build_tree_search_scene(cloud: PointCloud, extra: int) -> Scene:
    """Compare search costs by leaf size, after appending `extra` noise columns to `cloud`."""
    from sklearn.neighbors import BallTree, KDTree

    point_count, scatter_axes = len(cloud.points), cloud.build_axes()
    noise = np.random.default_rng(0).normal(
        0, cloud.points.std(axis=0).mean(), (point_count, extra)
    )
    points, tree_classes = (
        np.hstack([cloud.points, noise]),
        {"k-d tree": KDTree, "Ball tree": BallTree},
    )
    trees = {
        name: [tree_class(points, leaf_size) for leaf_size in LEAF_SIZES]
        for name, tree_class in tree_classes.items()
    }
    neighbor_count = min(_QUERY_NEIGHBOR_COUNT, len(points))
    costs = {
        name: [
            compute_mean_distance_count(tree, points, neighbor_count) for tree in trees_by_leaf_size
        ]
        for name, trees_by_leaf_size in trees.items()
    }
    costs["Brute force"] = [point_count] * len(LEAF_SIZES)
    x_positions = np.arange(len(LEAF_SIZES))
    cost_axes = draw.build_curve_axes(
        "Leaf size", "Distances per search", x_positions[[0, -1]], [0, np.max([*costs.values()])]
    )
    cost_axes.update_xaxes(
        tickvals=x_positions, ticktext=[str(leaf_size) for leaf_size in LEAF_SIZES]
    )
    colors = dict(zip(costs, (*COLORS[:2], GRAY), strict=True))
    curves = [
        draw.build_curve(x_positions, costs[name], color=color, name=name)
        for name, color in colors.items()
    ]
    frames = []
    for index, leaf_size in enumerate(LEAF_SIZES):
        tree_plots = [
            Plot(
                scatter_axes,
                [
                    draw.build_markers(cloud.points, size=5),
                    _build_leaf_outlines(trees_by_leaf_size[index], colors[name]),
                ],
                name,
            )
            for name, trees_by_leaf_size in trees.items()
        ]
        highlight_layer = draw.build_rings(
            np.array([[index, costs[name][index]] for name in trees]), size=18
        )
        leaf_count = int(trees["k-d tree"][index].get_arrays()[2]["is_leaf"].sum())
        frames.append(
            Frame(
                f"Leaf size {leaf_size} makes {format_count(leaf_count, 'group')} of points. "
                "A search skips each "
                "box or ball that is too far away. The ball tree's count includes its distances "
                "to balls; the k-d tree's checks of boxes are not counted.",
                [*tree_plots, Plot(cost_axes, [*curves, highlight_layer], width=1.15)],
                {name: f"{cost[index]:.0f} distances" for name, cost in costs.items()},
            )
        )
    return Scene(frames, LEAF_SIZES.index(12))


def build_codebook_scene(cloud: PointCloud) -> Scene:
    points, scatter_axes = cloud.points, cloud.build_axes()
    bit_counts = np.arange(int(np.log2(cloud.space.count_distinct(64))) + 1)
    fits = [fit_kmeans(points, 2**bit_count, n_init=3) for bit_count in bit_counts.tolist()]
    errors = [np.sqrt(fit.inertia / len(points)) for fit in fits]
    error_axes = draw.build_curve_axes(
        "Size of the codebook", "Typical error", bit_counts[[0, -1]], [0, errors[0]]
    )
    error_axes.update_xaxes(
        tickvals=bit_counts, ticktext=[str(2**bit_count) for bit_count in bit_counts]
    )
    frames = []
    for bit_count, fit in enumerate(fits):
        layers = [
            draw.build_segments(points, fit.centers[fit.labels], to_rgba(NEUTRAL_COLOR, 0.5), 1),
            draw.build_markers(points, size=6),
            draw.build_markers(fit.centers, color=HIGHLIGHT, symbol="square", size=12),
        ]
        frames.append(
            Frame(
                f"With {format_count(2**bit_count, 'codeword')} (the squares), "
                "a point is stored in "
                f"{format_count(bit_count, 'bit')}: the number of its nearest codeword. "
                "The lines are what is lost.",
                [
                    Plot(scatter_axes, layers, width=2),
                    Plot(error_axes, draw.build_partial_curve(bit_counts, errors, bit_count)),
                ],
                {
                    "Codewords": str(2**bit_count),
                    "Typical error (root mean square)": format_quantity(errors[bit_count]),
                },
            )
        )
    return Scene(frames, min(3, len(frames) - 1))


LESSON = Lesson(
    "Which points are nearest, and how do we find them fast?",
    [
        Part(
            "around",
            "Nearest, or within reach",
            "Fix the number of neighbours and the radius varies; fix the radius and the number "
            "varies. Drag the diamond.",
            build_neighbor_query_scene,
            [
                Number("count", "Nearest neighbours", 8, 1, 40),
                Number("radius", "Radius", 2.5, 0.1, 5, 0.1),
                PointList("query", "the point", 1, DATA_KEYS),
            ],
            DataSource("blobs"),
            [
                "Drag the diamond into a crowd, then into an empty corner. Which circle changes?",
                "Find a place where the radius holds no point at all.",
            ],
        ),
        Part(
            "search",
            "Brute force or a tree",
            f"To find the {_QUERY_NEIGHBOR_COUNT} nearest, brute force measures to every point. "
            "A tree finds "
            "the same ones with fewer distances.",
            build_tree_search_scene,
            [
                Number(
                    "extra",
                    "Extra columns of noise",
                    0,
                    0,
                    30,
                    help="Only the first two columns are drawn.",
                )
            ],
            DataSource("blobs", size=400),
            [
                "Step to the smallest leaves. Why does the ball tree stop gaining?",
                "Add 20 columns of noise. What is left of the trees' advantage?",
            ],
        ),
        Part(
            "codebook",
            "Codebooks",
            "Vector quantisation replaces each point by the nearest of a few codewords, which "
            "k-means chooses.",
            build_codebook_scene,
            source=DataSource("moons", size=400),
            exercises=[
                "Each step costs one more bit. By what factor does the error fall?",
                "On the Images page, do the same to the colours of a photograph.",
            ],
        ),
    ],
    {
        "Does the leaf size change which neighbours are found?": "No, only the work. A box is "
        "skipped only when nothing in it could be nearer than the neighbours found so far.",
        "How many bits does a point take with 256 codewords?": "8, since 2⁸ = 256, however many "
        "columns it has. The codebook itself must be stored as well, once.",
    },
    r"""No point in a ball with centre $c$ and radius $r$ is nearer to $q$ than $d(q, c) - r$. If
that exceeds the distance to the $k$-th nearest point so far, the ball is skipped. A k-d tree does
the same with boxes. In scikit-learn's trees, used here, a leaf holds from one to two times the
leaf size.

With codewords $c_1, \dots, c_K$, a point takes $\log_2 K$ bits and the typical error is
$\sqrt{\frac1n \sum_i \min_j \lVert x_i - c_j \rVert^2}$.""",
)
