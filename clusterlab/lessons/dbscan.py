"""DBSCAN: core, border and noise points, and cluster expansion replayed from a fit."""

from collections.abc import Iterator

import numpy as np

from clusterlab.figures.curves import plot_k_distances
from clusterlab.figures.style import HIGHLIGHT
from clusterlab.lessons import drawing as draw
from clusterlab.lessons.by_hand.dbscan import PART as BY_HAND
from clusterlab.lessons.data import DATA_KEYS, DataSource, PointCloud
from clusterlab.lessons.formatting import format_quantity
from clusterlab.lessons.lesson import Lesson, Part
from clusterlab.lessons.scenes import Frame, Handles, Layer, Plot, Scene
from clusterlab.lessons.settings import Coordinates, Number, PointList, get_points_or_default
from clusterlab.methods.dbscan import DBSCANModel, compute_k_distances, fit_dbscan
from clusterlab.runtime.array_types import BoolArray, FloatArray, IntArray
from clusterlab.runtime.formatting import format_count

_CORE_SYMBOL, _BORDER_SYMBOL, _NOISE_SYMBOL = 0, 100, 4  # Plotly marker symbol codes
_LEGEND_TEXT = "Dots are core points, rings are border points and crosses are noise."


def _compute_neighbor_mask(cloud: PointCloud, eps: float) -> BoolArray:
    return cloud.space.compute_distances().round(9) <= eps


def _build_point_type_layer(points: FloatArray, fit: DBSCANModel) -> Layer:
    symbols = np.where(
        fit.is_core, _CORE_SYMBOL, np.where(fit.labels < 0, _NOISE_SYMBOL, _BORDER_SYMBOL)
    )
    return draw.build_markers(
        points,
        fit.labels,
        symbol=symbols,
        line={"width": np.where(symbols == _BORDER_SYMBOL, 2.5, 0)},
    )


def _count_point_types(fit: DBSCANModel) -> dict[str, str]:
    core_count, noise_count = fit.is_core.sum(), (fit.labels < 0).sum()
    counts = (
        fit.labels.max() + 1,
        core_count,
        len(fit.labels) - core_count - noise_count,
        noise_count,
    )
    return dict(zip(("Clusters", "Core", "Border", "Noise"), map(str, counts), strict=True))


def build_point_types_scene(cloud: PointCloud, eps: float, crowd: int, probe: Coordinates) -> Scene:
    """Classify the point nearest to `probe`. `crowd` is `min_samples`, named by its URL key."""
    points, fit = cloud.points, fit_dbscan(cloud.space, eps, crowd)
    is_border = ~fit.is_core & (fit.labels >= 0)
    probe_point = get_points_or_default(probe, points[[is_border.argmax()]])
    row = int(np.hypot(*(points - probe_point).T).argmin())
    is_neighbor = _compute_neighbor_mask(cloud, eps)[row]
    if fit.is_core[row]:
        explanation = f"That is at least {crowd}, so it is a core point."
    elif is_border[row]:
        explanation = f"That is under {crowd}, but one is a core point, so it is a border point."
    else:
        explanation = f"That is under {crowd}, and none is a core point, so it is noise."
    layers = [
        draw.build_disc(points[row], eps),
        draw.build_segments(points[row], points[is_neighbor], HIGHLIGHT),
    ]
    min_samples = min(crowd, len(points))
    k_distance_figure = plot_k_distances(
        compute_k_distances(cloud.space, min_samples), eps, min_samples
    )
    k_distance_figure.update_xaxes(title_text="Share that are core points")
    k_distance_figure.update_yaxes(title_text=f"Radius, for a crowd of {min_samples}")
    frame = Frame(
        f"The circle round this point holds {format_count(is_neighbor.sum(), 'point')}, "
        "itself included. "
        f"{explanation} {_LEGEND_TEXT}",
        [
            Plot(cloud.build_axes(), [*layers, _build_point_type_layer(points, fit)], width=2.2),
            Plot(k_distance_figure),
        ],
        _count_point_types(fit),
    )
    return Scene(
        [frame],
        handles=Handles(
            "probe", points[[row]], [""], [HIGHLIGHT], "circle-open", selects_point=True
        ),
        labels=fit.labels,
    )


def _iter_expansions(
    fit: DBSCANModel, neighbor_mask: BoolArray
) -> Iterator[tuple[int, IntArray, list[int]]]:
    """Yield (core point, newly reached points, queue) for each productive breadth-first step."""
    is_visited = np.zeros(len(neighbor_mask), bool)
    for cluster in range(fit.labels.max() + 1):
        is_member = fit.labels == cluster
        queue = [int((fit.is_core & is_member).argmax())]
        while queue:
            row = queue.pop(0)
            new_rows = np.flatnonzero(neighbor_mask[row] & is_member & ~is_visited)
            is_visited[new_rows] = True
            queue += [
                neighbor for neighbor in new_rows[fit.is_core[new_rows]].tolist() if neighbor != row
            ]
            if len(new_rows):
                yield row, new_rows, queue


def build_expansion_scene(cloud: PointCloud, eps: float, crowd: int) -> Scene:
    """Build one frame per expansion step. `crowd` is `min_samples`, named by its URL key."""
    points, axes, fit = cloud.points, cloud.build_axes(), fit_dbscan(cloud.space, eps, crowd)
    neighbor_mask, labels = _compute_neighbor_mask(cloud, eps), np.full(len(points), -1)
    text = (
        f"A core point has at least {crowd} points within {format_quantity(eps)}. "
        "Clusters grow from these."
    )
    frames = [
        Frame(text, [Plot(axes, [draw.build_markers(points)])], {"Core": str(fit.is_core.sum())})
    ]
    for row, new_rows, queue in _iter_expansions(fit, neighbor_mask):
        cluster, neighbor_count_text = (
            fit.labels[row],
            format_count(neighbor_mask[row].sum(), "point"),
        )
        text = (
            f"Cluster {cluster + 1} starts at a core point that no cluster has reached. Its "
            f"circle holds {neighbor_count_text}."
            if labels[row] < 0
            else f"This core point's circle holds {neighbor_count_text}, "
            f"and adds {len(new_rows)} to cluster "
            f"{cluster + 1}. The ringed core points wait for their turn."
        )
        labels = labels.copy()
        labels[new_rows] = cluster
        layers = [
            draw.build_markers(points, labels),
            draw.build_markers(
                points[queue], color=draw.get_cluster_color(cluster), symbol=_BORDER_SYMBOL, size=15
            ),
            draw.build_disc(points[row], eps),
            draw.build_segments(points[row], points[new_rows], HIGHLIGHT, 3),
            draw.build_markers(points[[row]], color=HIGHLIGHT),
        ]
        counts = {"In this cluster": (labels == cluster).sum(), "Waiting": len(queue)}
        numbers = {
            name: str(count)
            for name, count in (counts | {"Not reached": (labels < 0).sum()}).items()
        }
        frames.append(Frame(text, [Plot(axes, layers)], numbers))
    text = (
        "Done: every core point is in a cluster, and what none of them reached is noise. "
        f"{_LEGEND_TEXT}"
    )
    frames.append(
        Frame(text, [Plot(axes, [_build_point_type_layer(points, fit)])], _count_point_types(fit))
    )
    return Scene(frames, -1, labels=labels)


_SETTINGS = (
    Number("eps", "Radius", 0.5, 0.05, 3, 0.05, "Also called epsilon."),
    Number("crowd", "Points that make a crowd", 5, 1, 20, help="Also called minPts."),
)
_MOONS_SOURCE = DataSource("strays", size=250)
LESSON = Lesson(
    "How does DBSCAN follow a crowd?",
    [
        Part(
            "kinds",
            "Core, border and noise",
            "Draw a circle round each point and count what is inside. Click a point to see its "
            "circle.",
            build_point_types_scene,
            [*_SETTINGS, PointList("probe", "the point to look at", 1, DATA_KEYS)],
            _MOONS_SOURCE,
            [
                "Click a dot, a ring and a cross, and count the points in each circle.",
                "Set the radius where the curve bends upwards, then well below and well above.",
            ],
        ),
        Part(
            "growing",
            "A cluster grows",
            "A cluster spreads from core point to core point, so it can take any shape. Visits "
            "that reach nothing new are skipped.",
            build_expansion_scene,
            _SETTINGS,
            _MOONS_SOURCE,
            [
                "Replay, and watch where the first cluster stops.",
                "Raise the radius until the moons join, and find the step where it leaks.",
                "Place one tight and one loose group. Does any radius suit both?",
            ],
        ),
        BY_HAND,
    ],
    {
        "Can a cluster spread through a border point?": "No. A border point joins a cluster, but "
        "only core points pass it on. That is why a thin trail need not join two crowds.",
        "You raise the radius. Can there be more noise?": "No. Every core point stays a core point "
        "and reaches at least as far. Clusters may merge, and noise can only shrink.",
    },
    r"""The neighbourhood of $x$ is $N(x) = \{y : d(x, y) \le \varepsilon\}$, which includes $x$.

- **Core:** $N(x)$ holds at least minPts points.
- **Border:** not core, but in the neighbourhood of a core point.
- **Noise:** neither.

A cluster is a largest set of core points joined by steps of at most $\varepsilon$, with their
border points. A border point in reach of two clusters goes to the one that gets there first.""",
)
