"""Definitions of a cluster: compact or connected, hard or soft, unsupervised or supervised."""

import numpy as np

from clusterlab.evaluation.scores import compute_adjusted_rand
from clusterlab.figures.style import HIGHLIGHT, NEUTRAL_COLOR, create_figure
from clusterlab.geometry.metrics import make_space
from clusterlab.geometry.neighbors import query_nearest
from clusterlab.geometry.spanning import get_spanning_tree
from clusterlab.lessons import drawing as draw
from clusterlab.lessons.data import (
    CANVAS_SIDE,
    DATA_KEYS,
    DataSource,
    PointCloud,
    format_adjusted_rand,
    generate_cloud,
)
from clusterlab.lessons.formatting import format_score
from clusterlab.lessons.lesson import Lesson, Part
from clusterlab.lessons.membership_display import build_membership_markers
from clusterlab.lessons.scenes import Frame, Handles, Layer, Plot, Scene, TextTable
from clusterlab.lessons.settings import (
    Coordinates,
    Number,
    PointList,
    build_k_setting,
    get_points_or_default,
)
from clusterlab.lessons.shapes import SHAPES
from clusterlab.methods import METHODS
from clusterlab.methods.fuzzy import compute_memberships, fit_fuzzy
from clusterlab.methods.kmeans import fit_kmeans
from clusterlab.runtime.array_types import IntArray

COMPARED_METHODS = {
    "k-means": ("kmeans", {}),
    "Mixture": ("mixture", {}),
    "Ward": ("agglomerative", {"linkage": "ward"}),
    "Single linkage": ("agglomerative", {"linkage": "single"}),
    "DBSCAN": ("dbscan", {}),
    "HDBSCAN": ("hdbscan", {}),
    "Spectral": ("spectral", {}),
}
GALLERY_SHAPES = ("overlapping", "stretched", "rings", "moons", "uniform")
_FAILURE_THRESHOLD = 0.5
_GRID_CELL_SIZE = np.array([1.75 * CANVAS_SIDE, -1.15 * CANVAS_SIDE])


def build_compact_vs_chained_scene(cloud: PointCloud, k: int) -> Scene:
    points, axes = cloud.points, cloud.build_axes()
    kmeans_fit = fit_kmeans(points, k)
    single_linkage_labels = METHODS["agglomerative"].fit(cloud.space, k, linkage="single").labels
    starts, ends = get_spanning_tree(cloud.space)[0].T
    is_intra_cluster = single_linkage_labels[starts] == single_linkage_labels[ends]
    edge_layer = draw.build_segments(
        points[starts[is_intra_cluster]], points[ends[is_intra_cluster]], NEUTRAL_COLOR, 2
    )
    methods_agree = compute_adjusted_rand(kmeans_fit.labels, single_linkage_labels) > 0.95
    frame = Frame(
        "Here the two ideas agree: the groups are both tight and well apart."
        if methods_agree
        else "The same points give two answers. Neither method has made a mistake: they mean "
        "different things by a cluster.",
        [
            Plot(
                axes,
                draw.build_kmeans_layers(points, kmeans_fit.centers, kmeans_fit.labels),
                "Compact: near a centre (k-means)",
            ),
            Plot(
                axes,
                [edge_layer, draw.build_markers(points, single_linkage_labels)],
                "Chained: joined by short hops (single linkage)",
            ),
        ],
        cloud.format_agreements({"compact": kmeans_fit.labels, "chained": single_linkage_labels}),
    )
    return Scene([frame])


def build_hard_vs_soft_scene(cloud: PointCloud, k: int, probe: Coordinates) -> Scene:
    points, hard_fit = cloud.points, fit_kmeans(cloud.points, k)
    soft_fit = fit_fuzzy(cloud.space, k, m=2, init=hard_fit.centers)
    probe_point = get_points_or_default(
        probe, [np.average(hard_fit.centers[:2], 0, [0.55, 0.45]).round(1)]
    )
    probe_cluster, memberships = (
        hard_fit.predict(cloud.space, make_space(probe_point)).labels[0],
        compute_memberships(probe_point, soft_fit.centers, 2)[0],
    )
    rows = [
        [str(cluster + 1), f"{cluster == probe_cluster:.0%}", f"{membership:.0%}"]
        for cluster, membership in enumerate(memberships)
    ]
    axes = cloud.build_axes(probe_point)
    soft_layers = [
        build_membership_markers(points, soft_fit.memberships),
        draw.build_center_markers(soft_fit.centers),
    ]
    frame = Frame(
        f"A hard method puts the diamond wholly in cluster {probe_cluster + 1}, "
        "however near the border it "
        f"is. A soft one gives that cluster {memberships[probe_cluster]:.0%} of it, "
        "and so shows the doubt.",
        [
            Plot(
                axes,
                draw.build_kmeans_layers(points, hard_fit.centers, hard_fit.labels),
                "Hard (k-means)",
            ),
            Plot(axes, [*soft_layers, draw.build_rings(probe_point)], "Soft (fuzzy c-means)"),
            TextTable(
                [["Cluster", "Hard", "Soft"], *rows],
                [(probe_cluster + 1, 1), (probe_cluster + 1, 2)],
                width=0.55,
            ),
        ],
    )
    return Scene([frame], handles=Handles("probe", probe_point, [""], [HIGHLIGHT]))


def build_clustering_vs_classification_scene(examples: int) -> Scene:
    cloud = generate_cloud("moons", 200)
    points, groups, axes = cloud.points, np.asarray(cloud.groups), cloud.build_axes()
    order = np.random.default_rng(0).permutation(len(points))
    training_rows = np.concatenate([order[groups[order] == group][:examples] for group in (0, 1)])
    predicted_labels = groups[training_rows][
        query_nearest(cloud.space.take_rows(training_rows), cloud.space).rows[:, 0]
    ]
    cluster_labels = fit_kmeans(points, 2).labels
    training_layer = draw.build_markers(
        points[training_rows],
        groups[training_rows],
        symbol="square",
        size=15,
        line={"width": 1.5, "color": "white"},
    )
    input_frame = Frame(
        f"What each is given. Clustering gets only the points. Classification also gets the right "
        f"answers for {len(training_rows)} of them, the squares.",
        [
            Plot(axes, [draw.build_markers(points)], "Clustering"),
            Plot(axes, [draw.build_markers(points), training_layer], "Classification"),
        ],
    )
    result_frame = Frame(
        "Clustering invents groups, which need not be the ones you had in mind. Classification "
        "learns yours from the squares: here each point copies the nearest square.",
        [
            Plot(
                axes,
                [draw.build_markers(points, cluster_labels + 2)],
                "Clustering: no answers given",
            ),
            Plot(
                axes,
                [draw.build_markers(points, predicted_labels), training_layer],
                "Classification: taught by examples",
            ),
        ],
        cloud.format_agreements({"clustering": cluster_labels, "classification": predicted_labels}),
    )
    return Scene([input_frame, result_frame], -1)


def compare_methods(cloud: PointCloud) -> dict[str, IntArray]:
    """Return each compared method's labels with default options and the true k (at least 2)."""
    k = max(2, len(np.unique(np.asarray(cloud.groups))))
    return {
        title: METHODS[name].fit(cloud.space, k, 0, **options).labels
        for title, (name, options) in COMPARED_METHODS.items()
    }


def build_gallery_scene(noise: float, seed: int) -> Scene:
    layers: list[Layer] = []
    for row, shape in enumerate(GALLERY_SHAPES):
        cloud = generate_cloud(shape, 200, noise, seed)
        groups, centered = (np.asarray(cloud.groups), cloud.points - cloud.points.max(axis=0) / 2)
        for column, labels in enumerate(compare_methods(cloud).values()):
            cell_center = _GRID_CELL_SIZE * (column, row)
            layers.append(draw.build_markers(centered + cell_center, labels, size=3.5))
            if np.ptp(groups):
                is_failure = compute_adjusted_rand(groups, labels) < _FAILURE_THRESHOLD
                font = {"color": HIGHLIGHT, "weight": 800} if is_failure else {}
                label_position = cell_center[None] + (0.75 * CANVAS_SIDE, 0)
                layers.append(
                    draw.build_text_labels(
                        label_position, [format_adjusted_rand(groups, labels)], **font
                    )
                )
    x_axis = {
        "tickvals": _GRID_CELL_SIZE[0] * np.arange(len(COMPARED_METHODS)),
        "ticktext": list(COMPARED_METHODS),
        "side": "top",
    }
    y_axis = {
        "tickvals": _GRID_CELL_SIZE[1] * np.arange(len(GALLERY_SHAPES)),
        "ticktext": [SHAPES[shape].title for shape in GALLERY_SHAPES],
    }
    grid = create_figure(
        xaxis=x_axis
        | {
            "showgrid": False,
            "range": _GRID_CELL_SIZE[0] * np.array([-0.4, len(COMPARED_METHODS) - 0.4]),
        },
        yaxis=y_axis
        | {
            "showgrid": False,
            "range": _GRID_CELL_SIZE[1] * np.array([len(GALLERY_SHAPES) - 0.5, -0.5]),
        },
    )
    text = (
        f"Numbers are agreement with the true groups (1 is perfect, 0 is chance), in red below "
        f"{format_score(_FAILURE_THRESHOLD)}. Methods that need k were told it. "
        "Grey points are noise."
    )
    return Scene([Frame(text, [Plot(grid, layers, min_width=900)])])


LESSON = Lesson(
    "What is a cluster?",
    [
        Part(
            "ideas",
            "Compact or chained",
            "A cluster is a group of points that belong together, and there is more than one way "
            "to belong together.",
            build_compact_vs_chained_scene,
            [build_k_setting(2, low=2)],
            DataSource("moons", size=200),
            [
                "Choose the blobs and 3 clusters. Do the two ideas still differ?",
                "Raise the noise. Which idea breaks down first?",
                "Place your own points so that only the compact answer looks right.",
            ],
        ),
        Part(
            "soft",
            "Hard or soft",
            "Where groups overlap, must a point choose? Drag the diamond across a border.",
            build_hard_vs_soft_scene,
            [build_k_setting(4, low=2), PointList("probe", "the point", 1, DATA_KEYS)],
            DataSource("overlapping", size=240),
            [
                "Cross a border in small moves. One column jumps and the other glides.",
                "Find the place where the diamond is shared most evenly.",
            ],
        ),
        Part(
            "taught",
            "Clustering or classification",
            "Both put points into groups. Only classification is told what the groups are. The "
            "points are simulated.",
            build_clustering_vs_classification_scene,
            [Number("examples", "Examples of each class", 12, 1, 40)],
            exercises=[
                "Give one example of each class. Is classification still the better of the two?",
                "Add examples. Why does the left picture never change?",
            ],
        ),
        Part(
            "gallery",
            "Where each method fails",
            "Seven methods on simulated shapes. Each finds the kind of cluster that it looks for, "
            "even where there is none.",
            build_gallery_scene,
            DataSource("blobs").sliders[1:],
            exercises=[
                "Find a method that wins on the rings and loses on the overlapping blobs.",
                "Double the noise. Which methods hold up?",
            ],
        ),
    ],
    {
        "A method returned three clusters. Does the data have three groups?": "That does not "
        "follow. Most methods return as many clusters as you ask for, even from even scatter.",
        "You sort new e-mails by learning from old ones marked as spam. Is that clustering?": "No, "
        "it is classification: the groups are known, and there are examples to learn from.",
    },
    r"""**Compact** clusters make $\sum_i \lVert x_i - c_{(i)} \rVert^2$ small, where
$c_{(i)}$ is the centre of point $i$'s cluster.
**Chained** clusters make the shortest distance between two clusters
large.

Memberships $u_{ij}$ add up to 1 for each point. In a **hard** clustering each is 0 or 1; in a
**soft** one it may lie between.""",
)
