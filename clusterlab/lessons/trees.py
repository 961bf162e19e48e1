"""Hierarchical clustering: agglomerative, divisive, cutting the dendrogram, and chaining."""

import numpy as np

from clusterlab.figures.style import HIGHLIGHT, to_rgba
from clusterlab.geometry.metrics import make_space
from clusterlab.lessons import drawing as draw
from clusterlab.lessons.by_hand.trees import PART as BY_HAND
from clusterlab.lessons.data import DataSource, PointCloud
from clusterlab.lessons.formatting import format_cluster_sizes, format_quantity
from clusterlab.lessons.lesson import Lesson, Part
from clusterlab.lessons.linkages import LINKAGE, LINKAGE_DESCRIPTIONS, get_linkage_segments
from clusterlab.lessons.scenes import Frame, Plot, Scene
from clusterlab.lessons.tree_replay import TreeReplay, build_tree_figure, get_point_names
from clusterlab.methods.agglomerative import build_linkage
from clusterlab.methods.divisive import find_splinter_group, fit_divisive
from clusterlab.methods.hierarchy import (
    compute_cut_height,
    compute_monotonic_heights,
    cut_tree,
    find_largest_gap,
)
from clusterlab.runtime.formatting import format_count

_MAX_CUT_CLUSTERS = 8


def build_agglomerative_scene(cloud: PointCloud, linkage: str) -> Scene:
    tree = TreeReplay(cloud.points, build_linkage(cloud.space, linkage), cloud.names)
    axes = cloud.build_axes()
    frames = [
        Frame(
            f"Each of the {tree.point_count} points starts as a cluster of its own.",
            [Plot(axes, tree.build_labeled_layers(0)), tree.build_tree_plot(0, [])],
        )
    ]
    for merge, (left, right) in enumerate(tree.children):
        starts, ends = get_linkage_segments(
            tree.get_node_points(left), tree.get_node_points(right), linkage
        )
        has_many_segments = len(starts) > 3
        lines = draw.build_segments(
            starts,
            ends,
            to_rgba(HIGHLIGHT, 0.45 if has_many_segments else 1),
            1 if has_many_segments else 4,
        )
        height = tree.linkage[merge, 2]
        is_inversion = merge > 0 and height < tree.linkage[merge - 1, 2] * (1 - 1e-9)
        frames.append(
            Frame(
                "Merge the nearest two clusters, "
                f"{tree.format_node(left)} and {tree.format_node(right)}. The "
                f"fork's height, {format_quantity(height)}, is {LINKAGE_DESCRIPTIONS[linkage][1]}."
                + (" It is lower than the last one: an inversion." if is_inversion else ""),
                [
                    Plot(axes, [lines, *tree.build_labeled_layers(merge + 1)]),
                    tree.build_tree_plot(merge + 1, range(merge), [merge]),
                ],
                {
                    "Height": format_quantity(height),
                    "Clusters left": str(tree.point_count - merge - 1),
                },
            )
        )
    return Scene(frames, max(tree.point_count - 3, 1))


def build_divisive_scene(cloud: PointCloud) -> Scene:
    tree = TreeReplay(cloud.points, fit_divisive(cloud.space, 1, 0, None).linkage, cloud.names)
    axes, distances, merge_count = (
        cloud.build_axes(),
        cloud.space.compute_distances(),
        tree.point_count - 1,
    )
    initial_panels = [
        Plot(axes, tree.build_labeled_layers(merge_count)),
        tree.build_tree_plot(0, []),
    ]
    frames = [Frame(f"All {tree.point_count} points start in one cluster.", initial_panels)]
    for merge in reversed(range(merge_count)):
        members = np.array(tree.members[tree.point_count + merge])
        is_splinter, diameter = find_splinter_group(distances, members)
        mean_distances = distances[np.ix_(members, members)].sum(axis=1) / (len(members) - 1)
        seed_row = members[mean_distances.argmax()]
        seed_name = tree.names[seed_row] if tree.names else "The ringed point"
        text = (
            f"Split the widest cluster. {seed_name} is furthest "
            "from the others on average, so it leaves; "
            f"{format_count(is_splinter.sum() - 1, 'point')} "
            "nearer to the leavers than to the rest went with it."
            if len(members) > 2
            else "The widest cluster has only two points, so they part."
        )
        layers = [
            *tree.build_labeled_layers(merge),
            draw.build_rings(tree.points[[seed_row]], size=32),
        ]
        numbers = {
            "Width (diameter)": format_quantity(diameter),
            "First leaver's mean distance": format_quantity(mean_distances.max()),
        }
        panels = [
            Plot(axes, layers),
            tree.build_tree_plot(merge, range(merge + 1, merge_count), [merge]),
        ]
        frames.append(Frame(text, panels, numbers | {"Clusters": str(tree.point_count - merge)}))
    return Scene(frames, 1)


def build_cut_scene(cloud: PointCloud, linkage: str) -> Scene:
    tree, axes = build_linkage(cloud.space, linkage), cloud.build_axes()
    best_k, heights, frames = find_largest_gap(tree), compute_monotonic_heights(tree), []
    names = get_point_names(len(cloud.points), cloud.names)
    for k in range(2, max(min(_MAX_CUT_CLUSTERS, len(tree)), best_k) + 1):
        labels, low, high = cut_tree(tree, k), heights[-k], heights[1 - k]
        gap_text = (
            "That is the clearest gap." if k == best_k else f"The gap for {best_k} is clearer."
        )
        dendrogram_figure = build_tree_figure(tree, labels, names, compute_cut_height(tree, k))
        numbers = {"Clusters": str(k), "Sizes": format_cluster_sizes(labels)}
        if low > 0:
            numbers["Next merge over the last"] = f"{high / low:.2f} times as high"
        panels = [Plot(axes, [draw.build_markers(cloud.points, labels)]), Plot(dendrogram_figure)]
        frames.append(Frame(f"{_describe_cut_range(low, high, k)} {gap_text}", panels, numbers))
    return Scene(frames, best_k - 2, labels=cut_tree(tree, best_k))


def _describe_cut_range(low: float, high: float, k: int) -> str:
    if high - low <= 1e-9 * high:
        return (
            f"No level cut leaves {k} clusters, since the merge that would end them is no higher "
            f"than the one before, at {format_quantity(low)}. Here it is simply undone."
        )
    if format_quantity(low) == format_quantity(high):
        return (
            f"Only a cut just at {format_quantity(low)} leaves {k} clusters: two merges nearly tie."
        )
    return (
        f"Any cut between {format_quantity(low)} and {format_quantity(high)} leaves {k} clusters."
    )


def build_chaining_scene() -> Scene:
    groups = np.repeat([0, 1], 40)
    rng = np.random.default_rng(0)
    blobs = rng.normal(0, 0.6, (len(groups), 2)) + np.array([[2, 3], [8, 3]])[groups]
    blobs[0] = 1.5, 6
    bridge = np.column_stack([[5, 4.2, 5.8, 3.4, 6.6], np.full(5, 3)])
    axes, frames = draw.build_axes(blobs), []
    for bridge_size in range(len(bridge) + 1):
        points, panels, labels_by_linkage = np.vstack([blobs, bridge[:bridge_size]]), [], {}
        for linkage in ("single", "ward"):
            labels = cut_tree(build_linkage(make_space(points), linkage), 2)
            labels = labels ^ labels[1]
            layers = [
                draw.build_markers(points, labels),
                draw.build_rings(bridge[:bridge_size], size=20),
            ]
            panels.append(Plot(axes, layers, LINKAGE_DESCRIPTIONS[linkage][0]))
            labels_by_linkage[linkage] = labels[: len(blobs)]
        is_chained = labels_by_linkage["single"][1] == labels_by_linkage["single"][-1]
        numbers = PointCloud(blobs, "", groups).format_agreements(
            {name.title(): blob_labels for name, blob_labels in labels_by_linkage.items()}
        )
        outcome = (
            "Single linkage crosses it in short hops and joins the two groups; its second cluster "
            "is a stray. Ward weighs whole clusters, so it is not fooled."
            if is_chained
            else "The gap between the groups is still the longest hop, so both rules cut there."
        )
        frames.append(
            Frame(
                f"The bridge has {format_count(bridge_size, 'point')}. {outcome}", panels, numbers
            )
        )
    return Scene(frames, -1)


_SMALL_SOURCE = DataSource("blobs", size=20, noise=1.6, max_points=60)
LESSON = Lesson(
    "How does a tree of clusters grow?",
    [
        Part(
            "merging",
            "Merge by merge",
            "Keep merging the two nearest clusters. The tree (dendrogram) records each merge at "
            "the height of its distance.",
            build_agglomerative_scene,
            [LINKAGE],
            _SMALL_SOURCE,
            [
                "Rewind, and point to the next merge before you press Forward.",
                "Stop on a late merge and change the distance. The red lines are what it measures.",
                "With centres, look for a fork lower than the one before it.",
            ],
        ),
        BY_HAND,
        Part(
            "diana",
            "From the top",
            "DIANA goes the other way: it starts with one cluster and keeps splitting the widest.",
            build_divisive_scene,
            source=_SMALL_SOURCE,
            exercises=[
                "Compare the first two splits with the last two merges of the same points.",
                "Choose the rings. Can a later split mend the first one?",
            ],
        ),
        Part(
            "cut",
            "Where to cut",
            "A level cut turns the tree into clusters. A natural place for it is a stretch "
            "without a merge that is long for its height.",
            build_cut_scene,
            [LINKAGE],
            DataSource("blobs", size=50),
            [
                "Raise the noise until the clearest gap is somewhere else.",
                "Choose the data with no structure. Some gap is still the clearest.",
            ],
        ),
        Part(
            "chaining",
            "Chaining",
            "Two simulated groups and a stray point, cut into two clusters, while a bridge is "
            "built between the groups.",
            build_chaining_scene,
            exercises=[
                "Step back. How few points does the bridge need?",
                "Chaining can help: in Where to cut, choose the rings, nearest points and "
                "400 points. The rings come apart.",
            ],
        ),
    ],
    {
        "C is 2 from B and 2.24 from A. How far is it from the cluster AB?": "2 by nearest "
        "points, 2.24 by furthest points, and 2.12 on average.",
        "Two points are side by side at the foot of the tree. Are they alike?": "Not necessarily. "
        "Any fork can be swung round. Only the height at which they join tells you.",
    },
    r"""For clusters $A$ and $B$ with centres $\bar a$ and $\bar b$:

| Linkage | Distance |
|---|---|
| single, complete | $\min d(a, b)$, $\max d(a, b)$ |
| average | $\sum d(a, b) / (n_A n_B)$ |
| centroid | $d(\bar a, \bar b)$ |
| Ward | $\sqrt{2 n_A n_B / (n_A + n_B)} \; d(\bar a, \bar b)$ |

Half the square of Ward's distance is the inertia that the merge adds.""",
)
