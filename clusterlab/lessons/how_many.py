"""Choosing the number of clusters, and scoring clusters against known groups."""

from collections.abc import Iterator

import numpy as np
import plotly.graph_objects as go

from clusterlab.evaluation.criteria import compute_dispersion_criteria
from clusterlab.evaluation.elbow import compute_sample_labels
from clusterlab.evaluation.scores import build_contingency_frame, compute_external_scores
from clusterlab.figures.curves import Curve, plot_curves_by_k
from clusterlab.geometry.space import MetricSpace
from clusterlab.lessons import drawing as draw
from clusterlab.lessons import noise
from clusterlab.lessons.data import DataSource, PointCloud, generate_cloud
from clusterlab.lessons.formatting import format_quantity, format_score
from clusterlab.lessons.lesson import Lesson, Part
from clusterlab.lessons.scenes import Frame, Plot, Scene, TextTable
from clusterlab.lessons.settings import Number
from clusterlab.methods.numbering import to_cluster_numbers
from clusterlab.methods.settings import Settings
from clusterlab.runtime.array_types import IntArray

_KMEANS = Settings("kmeans")
_MAX_K = 8
_HIGH_SILHOUETTE_THRESHOLD = 0.65


def compute_criteria_curves(space: MetricSpace) -> list[Curve]:
    """Compute the k-means inertia, silhouette and gap statistic by k, marked as in the app."""
    ks = np.arange(1, space.count_distinct(_MAX_K + 1))
    criteria = compute_dispersion_criteria(space, _KMEANS, ks)
    titles = "Inertia", "Silhouette", "Gap statistic"
    return [
        Curve(title, ks, criterion.values, criterion.k, criterion.marker_label)
        for title, criterion in zip(titles, criteria, strict=True)
    ]


def _describe_criteria(curves: list[Curve]) -> str:
    elbow_k, silhouette_k, gap_k = (curve.best for curve in curves)
    silhouettes = np.nan_to_num(np.asarray(curves[1].values), nan=-1)
    max_silhouette, peak_k = silhouettes.max(), silhouettes.argmax() + 1
    if gap_k == 1:
        return (
            "The gap statistic says 1: no split is clearly better than a split of evenly spread "
            f"points. The silhouette still peaks, at {peak_k}, as it must, so it is not marked."
        )
    if elbow_k is None:
        return "These curves assume round groups, and the points form shapes, so no k is marked."
    if elbow_k == silhouette_k == gap_k:
        if max_silhouette >= _HIGH_SILHOUETTE_THRESHOLD:
            return (
                f"All three choose {gap_k}. The bend is sharp, "
                f"and the silhouette reaches {max_silhouette:.2f}."
            )
        return (
            f"All three choose {gap_k}, but the bend is soft and the silhouette only "
            f"{max_silhouette:.2f}."
        )
    return (
        f"The elbow says {elbow_k}, the silhouette {silhouette_k} and the gap statistic "
        f"{gap_k or 'keeps rising'}. When they disagree, no one number is plainly right."
    )


def build_criteria_figure(curves: list[Curve]) -> go.Figure:
    """Plot `curves` with minimum y ranges, so that autoscaling does not exaggerate a flat curve."""
    gaps = np.asarray(curves[2].values)
    gap_range = [gaps.min() - 0.3, max(gaps.max(), gaps.min() + 1.2) + 0.3]
    figure = plot_curves_by_k(curves).update_yaxes(nticks=4)
    return figure.update_layout(grid_ygap=0.5, yaxis2_range=[0, 1], yaxis3_range=gap_range)


def build_k_selection_scene(cloud: PointCloud) -> Scene:
    curves, axes, frames = compute_criteria_curves(cloud.space), cloud.build_axes(), []
    description, figure = _describe_criteria(curves), build_criteria_figure(curves)
    values = np.array([curve.values for curve in curves])
    for k, column in enumerate(values.T, 1):
        highlight_layers = [
            draw.build_rings(np.array([[k, value]]), draw.get_cluster_color(2))
            | {"xaxis": f"x{axis_suffix}", "yaxis": f"y{axis_suffix}"}
            for axis_suffix, value in zip(("", 2, 3), column, strict=True)
        ]
        point_layer = draw.build_markers(
            cloud.points, compute_sample_labels(cloud.space, _KMEANS, k)
        )
        numbers = {
            curve.title: "none for one cluster" if np.isnan(value) else format_quantity(value)
            for curve, value in zip(curves, column, strict=True)
        }
        panels = [Plot(axes, [point_layer], f"k = {k}"), Plot(figure, highlight_layers)]
        frames.append(Frame(description, panels, numbers))
    return Scene(frames, int(np.nan_to_num(values[1], nan=-1).argmax()))


def build_contingency_table(labels: IntArray, true_labels: np.ndarray) -> TextTable:
    """Cross-tabulate `labels` and `true_labels`, highlighting each cluster's majority cell."""
    counts = build_contingency_frame(to_cluster_numbers(labels), true_labels)
    rows = [[f"Cluster {number}", *map(str, row)] for number, row in counts.iterrows()]
    cells = counts.to_numpy()
    marked = (np.argwhere(2 * cells > cells.sum(axis=1, keepdims=True)) + 1).tolist()
    return TextTable([["", *map(str, counts.columns)], *rows], marked, width=0.8)


def format_external_scores(labels: IntArray, true_labels: np.ndarray) -> dict[str, str]:
    score_names = ("adjusted_rand", "homogeneity", "completeness")
    return {
        external_score.title: format_score(external_score.value)
        for external_score in compute_external_scores(labels, true_labels)
        if external_score.name in score_names
    }


def _iter_example_labelings(groups: IntArray, seed: int) -> Iterator[tuple[IntArray, str]]:
    ranks = np.argsort(np.argsort(groups, kind="stable"))
    yield groups, "Each cluster is exactly one group, so every score is 1."
    yield (groups + 1) % 3, "The same clusters, renumbered. Scores ask only who is with whom."
    text = "Each group is split in two. No cluster mixes groups, so homogeneity stays 1, but "
    yield 2 * groups + ranks % 2, text + "completeness falls."
    text = "Two groups are merged. No group is split, so completeness stays 1, but "
    yield groups.clip(0, 1), text + "homogeneity falls."
    text = "Clusters drawn by lot. One draw may score above or below 0. The average of all draws "
    yield np.random.default_rng(seed).permutation(groups), text + "is 0: that is what chance earns."
    text = "Each group is dealt out evenly, like cards, so that the fewest of its pairs stay "
    yield ranks % 3, text + "together. This is as low as the unluckiest draw of the lot can fall."


def build_external_scores_scene(each: int, seed: int) -> Scene:
    """Score six labelings of three groups. `each` is the group size, named by its URL key."""
    cloud = generate_cloud("blobs", 3 * each)
    groups, axes = np.asarray(cloud.groups), cloud.build_axes()
    # The names are in sorted order, so that a perfect clustering gives a diagonal table.
    true_labels = np.array(["■ group", "◆ group", "● group"])[groups]
    marker_style = {"symbol": (groups + 1) % 3, "size": 17}
    frames = [
        Frame(
            text,
            [
                Plot(axes, [draw.build_markers(cloud.points, labels, **marker_style)]),
                build_contingency_table(labels, true_labels),
            ],
            format_external_scores(labels, true_labels),
        )
        for labels, text in _iter_example_labelings(groups, seed)
    ]
    return Scene(frames)


LESSON = Lesson(
    "How many clusters are there?",
    [
        Part(
            "clear",
            "Clear groups",
            "Try each k. Look for the bend in the inertia, and for peaks in the silhouette and the "
            "gap statistic.",
            build_k_selection_scene,
            source=DataSource("blobs"),
            exercises=[
                "Step past the elbow. What does each further cluster do to a real group?",
                "Raise the noise until the gap statistic no longer sees three groups.",
            ],
        ),
        Part(
            "overlapping",
            "Overlapping groups",
            "Four groups that run into each other. The bend softens and the peaks sink.",
            build_k_selection_scene,
            source=DataSource("overlapping", size=200),
            exercises=[
                "Compare the best silhouette with that of the clear groups.",
                "Draw other samples. The gap statistic now and then misses the four groups.",
            ],
        ),
        Part(
            "none",
            "No groups",
            "Evenly spread points. k-means cuts them up all the same: can the curves tell?",
            build_k_selection_scene,
            source=DataSource("uniform", size=200),
            exercises=[
                "Read the best silhouette. In two columns, no structure at all earns about 0.4.",
                "Draw several samples of 20 points. Do you see groups that are not there?",
            ],
        ),
        noise.PART,
        Part(
            "scores",
            "Scores against known groups",
            "Shapes are the true groups of these simulated points, and colours are the clusters. "
            "Step through six clusterings.",
            build_external_scores_scene,
            [
                Number("each", "Points in each group", 6, 3, 30, 3),
                Number("seed", "Draw of the lot", 1, 0, 30),
            ],
            exercises=[
                "On the last step, add points. The index stays negative but creeps towards 0.",
                "On the step before, draw other lots. The index falls on both sides of 0.",
            ],
        ),
    ],
    {
        "Why not take the k with the lowest inertia?": "Inertia keeps falling as k grows, and is 0 "
        "when every point is its own cluster. Only the bend says anything.",
        "Every point is put in a cluster of its own. What is the homogeneity?": "1, since no "
        "cluster mixes groups. That is why it needs completeness, or the adjusted Rand index, "
        "beside it.",
    },
    r"""**Silhouette** of a point: $(b - a) / \max(a, b)$, where $a$ is its mean distance to its own
cluster and $b$ to the nearest other.

**Gap:** the mean of $\log W_k^* - \log W_k$, where $W_k$ is the inertia and $W_k^*$ that of evenly
spread points. A gap is clear if it is three standard errors above that of one cluster, and at
least half way to the highest. We choose the first clear $k$ that the next two do not beat by two
standard errors, and 1 if none is clear.

**Adjusted Rand:** $(R - E) / (M - E)$, where $R$ counts the pairs that are together in both
groupings, $E$ is what chance would give, and $M$ is the mean of the two groupings' own counts.

**Homogeneity:** $1 - H(\text{group} \mid \text{cluster}) / H(\text{group})$,
where $H$ is entropy.""",
)
