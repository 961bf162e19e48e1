"""k-means: Lloyd's algorithm, initialization, local optima and sensitivity to outliers."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from clusterlab.figures.style import HIGHLIGHT, NEUTRAL_COLOR, to_rgba
from clusterlab.lessons import drawing as draw
from clusterlab.lessons.by_hand.kmeans import PART as BY_HAND
from clusterlab.lessons.data import DATA_KEYS, DataSource, PointCloud, format_adjusted_rand
from clusterlab.lessons.formatting import format_cluster_sizes, format_point, format_quantity
from clusterlab.lessons.lesson import Lesson, Part
from clusterlab.lessons.scenes import Frame, Handles, Plot, Scene
from clusterlab.lessons.settings import (
    Coordinates,
    PointList,
    Select,
    build_k_setting,
    build_start_setting,
    get_points_or_default,
)
from clusterlab.methods.centers import assign_to_centers, initialize_centers
from clusterlab.methods.kmeans import LloydStep, fit_kmeans, iter_lloyd_steps
from clusterlab.runtime.array_types import FloatArray, IntArray
from clusterlab.runtime.formatting import format_count

RESTART_COUNT = 10
_LOCAL_OPTIMUM_RATIO = 1.01


def build_lloyd_scene(cloud: PointCloud, k: int, start: int, centres: Coordinates) -> Scene:
    """Run Lloyd's algorithm from the dragged `centres`, else from the random seed `start`."""
    points, rng = cloud.points, np.random.default_rng(start)
    initial_centers = get_points_or_default(centres, initialize_centers(points, k, "random", rng))
    steps = list(iter_lloyd_steps(points, initial_centers))
    handles = Handles(
        "centres",
        initial_centers,
        [""] * k,
        [draw.get_cluster_color(cluster) for cluster in range(k)],
    )
    return Scene(
        list(_iter_half_step_frames(cloud, steps, initial_centers)), -1, handles, steps[-1].labels
    )


def _iter_half_step_frames(
    cloud: PointCloud, steps: list[LloydStep], initial_centers: FloatArray
) -> Iterator[Frame]:
    points, axes = cloud.points, cloud.build_axes(initial_centers)
    half_steps = [(step.centers, step.labels) for step in steps[:1]]
    for previous_step, step in pairwise(steps):
        half_steps += [(step.centers, previous_step.labels), (step.centers, step.labels)]
    inertias = [float(((points - index[labels]) ** 2).sum()) for index, labels in half_steps]
    step_numbers, convergence_text = (
        np.arange(len(half_steps)) + 2,
        _describe_convergence(points, steps[-1]),
    )
    inertia_axes = draw.build_curve_axes("Step", "Inertia", [2, step_numbers[-1]], [0, inertias[0]])
    yield Frame(
        f"Start with {format_count(len(initial_centers), 'centre')}, the diamonds. "
        "No point has a cluster yet.",
        [Plot(axes, [draw.build_markers(points)], width=2), Plot(inertia_axes)],
    )
    for step_centers, (centers, labels) in enumerate(half_steps):
        trajectories = np.stack([step.centers for step in steps[: (step_centers + 3) // 2]], axis=1)
        layers = [
            *draw.build_voronoi_regions(steps[step_centers // 2].centers, points),
            draw.build_markers(points, labels),
            *(draw.build_curve(*trajectory.T, color=NEUTRAL_COLOR) for trajectory in trajectories),
            draw.build_center_markers(centers) | {"zorder": 1},  # Above its drag handle.
        ]
        yield Frame(
            _describe_half_step(half_steps, step_centers, initial_centers)
            + (convergence_text if step_centers == len(half_steps) - 1 else ""),
            [
                Plot(axes, layers, width=2),
                Plot(inertia_axes, draw.build_partial_curve(step_numbers, inertias, step_centers)),
            ],
            {
                "Inertia": format_quantity(inertias[step_centers]),
                "Cluster sizes": format_cluster_sizes(labels),
            }
            | ({"Centres": " ".join(map(format_point, centers))} if len(centers) <= 4 else {}),
        )


def _describe_half_step(
    half_steps: list[tuple[FloatArray, IntArray]], index: int, initial_centers: FloatArray
) -> str:
    centers, labels = half_steps[index]
    if index % 2:
        max_shift = np.hypot(*(centers - half_steps[index - 1][0]).T).max()
        return (
            "Move: each centre goes to the mean of its points, "
            f"at most {format_quantity(max_shift)} away."
        )
    was_relocated = not np.array_equal(
        centers, half_steps[index - 1][0] if index else initial_centers
    )
    text = (
        "A centre that won no points has jumped to the point served worst. "
        if was_relocated
        else ""
    )
    if index == 0:
        return (
            text
            + "Assign: each point joins its nearest centre. The shading is each centre's region."
        )
    changed_count = int((labels != half_steps[index - 1][1]).sum())
    if changed_count:
        return (
            text + f"Assign: each point joins its nearest centre; {changed_count} changed cluster."
        )
    return f"Done after {format_count(index // 2, 'move')}: no point changes cluster."


def _describe_convergence(points: FloatArray, last_step: LloydStep) -> str:
    """Describe whether the inertia of `last_step` is within 1% of the best of many restarts."""
    best_inertia = fit_kmeans(points, len(last_step.centers), n_init=3 * RESTART_COUNT).inertia
    if last_step.inertia > _LOCAL_OPTIMUM_RATIO * best_inertia + 1e-12:
        return (
            f" But it is stuck: other starts reach an inertia of {format_quantity(best_inertia)}."
        )
    return f" The best of {3 * RESTART_COUNT} other starts does not beat it by even 1%."


def build_kmeans_plus_plus_scene(cloud: PointCloud, k: int, start: int) -> Scene:
    points, axes, rng = cloud.points, cloud.build_axes(), np.random.default_rng(start)
    initial_centers = initialize_centers(points, k, "k-means++", rng, trial_count=1)
    frames, uniform_probability = [], 1 / len(points)
    for center_index, center in enumerate(initial_centers):
        costs = (
            assign_to_centers(points, initial_centers[:center_index]).costs
            if center_index
            else np.ones(len(points))
        )
        probabilities = costs / costs.sum()
        probability = probabilities[(points == center).all(axis=1).argmax()]
        layers = [
            draw.build_markers(
                points, size=3 + 11 * np.sqrt(probabilities / uniform_probability), opacity=0.6
            )
        ]
        layers[0] |= {
            "customdata": probabilities,
            "hovertemplate": "%{customdata:.2%}<extra></extra>",
        }
        layers[0].pop("hoverinfo")
        layers += (
            [draw.build_center_markers(initial_centers[:center_index])] if center_index else []
        )
        text = (
            f"Centre {center_index + 1}: a point's chance (its size here) is in proportion to its "
            "squared "
            "distance from the nearest centre so far. The ringed point was drawn."
            if center_index
            else "Centre 1: every point has the same chance. The ringed point was drawn."
        )
        numbers = {
            "Its chance": probability,
            "Highest chance": probabilities.max(),
            "An even chance": uniform_probability,
        }
        panel = Plot(axes, [*layers, draw.build_rings(center[None], size=34)])
        frames.append(Frame(text, [panel], {name: f"{p:.2%}" for name, p in numbers.items()}))
    steps = list(iter_lloyd_steps(points, initial_centers))
    final_frame = Frame(
        f"From these starts, k-means settles after {format_count(steps[-1].iteration, 'move')}."
        + _describe_convergence(points, steps[-1]),
        [Plot(axes, draw.build_kmeans_layers(points, steps[-1].centers, steps[-1].labels))],
        {
            "Inertia at the start": format_quantity(steps[0].inertia),
            "At the end": format_quantity(steps[-1].inertia),
        },
    )
    return Scene([*frames, final_frame], min(1, k - 1), labels=steps[-1].labels)


def build_restarts_scene(cloud: PointCloud, k: int, init: str, start: int) -> Scene:
    points, axes = cloud.points, cloud.build_axes()
    fits = [
        fit_kmeans(
            points,
            k,
            init=initialize_centers(points, k, init, np.random.default_rng([start, restart])),
        )
        for restart in range(RESTART_COUNT)
    ]
    best_fit = fit_kmeans(points, k, start, init, RESTART_COUNT)
    run_numbers, inertias = np.arange(RESTART_COUNT) + 1, np.array([fit.inertia for fit in fits])
    is_local_optimum = inertias > best_fit.inertia * _LOCAL_OPTIMUM_RATIO
    inertia_axes = draw.build_curve_axes(
        "Run", "Final inertia", [1, RESTART_COUNT], [0, inertias.max()]
    )
    best_plot = Plot(
        axes,
        draw.build_kmeans_layers(points, best_fit.centers, best_fit.labels),
        f"The best of {RESTART_COUNT} runs",
    )
    frames = []
    for index, fit in enumerate(fits):
        outcome = (
            "is stuck in a local optimum: neither step can improve it, yet another run did better"
            if is_local_optimum[index]
            else "is within 1% of the best"
        )
        path = np.column_stack([run_numbers, inertias])
        inertia_layers = [
            draw.build_markers(path, is_local_optimum.astype(int)),
            draw.build_rings(path[[index]]),
        ]
        run_plot = Plot(
            axes, draw.build_kmeans_layers(points, fit.centers, fit.labels), f"Run {index + 1}"
        )
        frames.append(
            Frame(
                f"Run {index + 1} {outcome}. The lowest inertia wins.",
                [run_plot, best_plot, Plot(inertia_axes, inertia_layers, width=0.7)],
                {
                    "Inertia of this run": format_quantity(fit.inertia),
                    "Of the best": format_quantity(best_fit.inertia),
                }
                | {"Runs that got stuck": f"{is_local_optimum.sum()} of {RESTART_COUNT}"},
            )
        )
    return Scene(frames, int(inertias.argmax()), labels=best_fit.labels)


def build_outlier_scene(cloud: PointCloud, k: int, stray: Coordinates) -> Scene:
    """Compare k-means with and without an outlier at `stray`, which is named by its URL key."""
    points = cloud.points
    centroid, span = points.mean(axis=0), np.ptp(points, axis=0).max()
    outlier_point = get_points_or_default(stray, [(centroid + np.array([4.5 * span, 0])).round(1)])
    all_points = np.vstack([points, outlier_point])
    clean_fit, outlier_fit = fit_kmeans(points, k), fit_kmeans(all_points, k, n_init=30)
    outlier_cluster = outlier_fit.labels[-1]
    if (outlier_fit.labels == outlier_cluster).sum() == 1:
        text = (
            f"The outlier takes a whole centre for itself, which leaves {k - 1} for all the rest."
        )
    else:
        inlier_mean = points[outlier_fit.labels[:-1] == outlier_cluster].mean(axis=0)
        center_shift = np.hypot(*(outlier_fit.centers[outlier_cluster] - inlier_mean))
        text = (
            f"The outlier joins cluster {outlier_cluster + 1} and drags its centre "
            f"{format_quantity(center_shift)} towards itself."
        )
    extent = np.vstack([outlier_point, centroid + np.array([5 * span, 0])])
    assignment_line = draw.build_segments(
        outlier_point, outlier_fit.centers[[outlier_cluster]], to_rgba(NEUTRAL_COLOR, 0.6)
    )
    panels = [
        Plot(
            cloud.build_axes(extent),
            [
                assignment_line,
                *draw.build_kmeans_layers(all_points, outlier_fit.centers, outlier_fit.labels),
            ],
            "With it",
            2.6,
        ),
        Plot(
            cloud.build_axes(),
            draw.build_kmeans_layers(points, clean_fit.centers, clean_fit.labels),
            "Without it",
        ),
    ]
    numbers = {
        "Cluster sizes with it": format_cluster_sizes(outlier_fit.labels),
        "Without": format_cluster_sizes(clean_fit.labels),
    }
    numbers["Agreement (adjusted Rand)"] = format_adjusted_rand(
        clean_fit.labels, outlier_fit.labels[:-1]
    )
    handles = Handles("stray", outlier_point, ["Outlier"], [HIGHLIGHT])
    return Scene([Frame(text, panels, numbers)], handles=handles, labels=outlier_fit.labels)


_START = build_start_setting(1)
LESSON = Lesson(
    "How does k-means find its clusters?",
    [
        Part(
            "steps",
            "Assign, then move",
            "Two steps take turns, and each lowers the inertia: the sum of squared distances to "
            "the centres. Drag the diamonds to start elsewhere.",
            build_lloyd_scene,
            [
                build_k_setting(4),
                _START,
                PointList("centres", "the starting centres", 8, ("k", "start", *DATA_KEYS)),
            ],
            DataSource("overlapping", size=200, noise=0.8),
            [
                "Rewind, and say where each centre will go before you press Forward.",
                "Drag all the diamonds into one corner. Do they still find the groups?",
                "Choose the two rings, then no structure. k-means still returns k tidy regions.",
            ],
        ),
        BY_HAND,
        Part(
            "plus",
            "k-means++",
            "k-means++ draws the starts one at a time, and favours points that are far from "
            "every centre so far.",
            build_kmeans_plus_plus_scene,
            [build_k_setting(7), _START],
            DataSource("seven", size=210),
            [
                "Rest the pointer on a point to read its chance.",
                "Try several random starts. How often does each group get a start of its own?",
            ],
        ),
        Part(
            "restarts",
            "Getting stuck",
            "Where k-means ends depends on where it starts. The cure is to run it several times.",
            build_restarts_scene,
            [
                build_k_setting(7),
                Select("init", "Starts", {"random": "Random points", "k-means++": "k-means++"}),
                _START,
            ],
            DataSource("seven", size=210),
            [
                "In a stuck run, find a group with two centres, and a centre with two groups.",
                "Switch the starts to k-means++ and count the stuck runs again.",
            ],
        ),
        Part(
            "outlier",
            "One outlier",
            "Distances are squared, so one far point can outweigh a whole group. Drag the outlier.",
            build_outlier_scene,
            [build_k_setting(3, low=2), PointList("stray", "the outlier", 1, DATA_KEYS)],
            DataSource("blobs", size=60),
            [
                "Drag the outlier towards the groups until it gives its centre back.",
                "Add a cluster. Does that restore the groups?",
            ],
        ),
    ],
    {
        "Why can the inertia never rise?": "Assigning gives each point its nearest centre, and "
        "the mean is the place with the least squared distance to a cluster's points. Neither "
        "step can make the sum larger.",
        "k-means has stopped. Has it found the best clusters?": "Not necessarily. It stops where "
        "neither step helps, which may be a local optimum. Restarts make the best more likely, "
        "but never certain.",
    },
    r"""k-means looks for centres $c_1, \dots, c_k$ with the least inertia

$$
J = \sum_i \min_j \lVert x_i - c_j \rVert^2 .
$$

k-means++ draws point $x$ as the next centre with chance $D(x)^2 / \sum_i D(x_i)^2$, where $D$ is
the distance to the nearest centre so far. The Cluster page draws a few candidates each time and
keeps the most helpful.""",
)
