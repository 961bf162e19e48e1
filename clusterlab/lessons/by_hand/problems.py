"""Generate small integer problems by rejection sampling, so each has one instructive answer."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import count

import numpy as np

from clusterlab.lessons.by_hand import dbscan, distances, kmeans, scaling, trees
from clusterlab.lessons.lesson import Part
from clusterlab.lessons.linkages import LINKAGE_DESCRIPTIONS
from clusterlab.lessons.small_table import DATA, ROWS, TYPED, SmallTable
from clusterlab.methods.dbscan import fit_dbscan as fit_dbscan
from clusterlab.methods.kmeans import iter_lloyd_steps
from clusterlab.runtime.array_types import FloatArray

MIN_MARGIN = 0.05
"""Minimum margin of every comparison, so that rounding to two decimals cannot change it."""
Options = Mapping[str, str]
_WARD_DESCRIPTION = (
    "the distance between their centres times √(2mn / (m + n)) for sizes m and n (Ward)"
)


@dataclass(frozen=True)
class Topic:
    title: str
    page: str
    part: Part
    row_count: int
    ranges: Mapping[str, tuple[int, int]]
    """Each column's minimum and maximum, inclusive."""
    is_acceptable: Callable[[SmallTable, Options], bool]
    get_tasks: Callable[[Options], list[str]]
    option_names: tuple[str, ...] = ()
    """Names of the worksheet options that apply to this topic."""

    def sample_table(self, rng: np.random.Generator, options: Options) -> SmallTable:
        low, high = np.transpose(list(self.ranges.values()))
        names = tuple("ABCDEFGH"[: self.row_count])
        samples = (
            rng.integers(low, high + 1, (self.row_count, len(low))).astype(float) for _ in count()
        )
        distinct_samples = (
            values for values in samples if len(np.unique(values, axis=0)) == self.row_count
        )
        tables = (SmallTable(names, tuple(self.ranges), values) for values in distinct_samples)
        return next(table for table in tables if self.is_acceptable(table, options))

    def build_query_params(self, table: SmallTable, options: Options) -> dict[str, str]:
        """Return the query parameters that open `table` in the lesson."""
        query_params = {
            "part": self.part.key,
            DATA.key: TYPED,
            ROWS.key: ROWS.format_query(table.to_csv()),
        }
        return query_params | {name: options[name] for name in self.option_names}


def _has_distinct_distances(matrix: FloatArray, min_difference: float) -> bool:
    return bool(np.diff(np.sort(matrix[np.triu_indices(len(matrix), 1)])).min() >= min_difference)


def _is_acceptable_for_kmeans(table: SmallTable, _: Options) -> bool:
    """Require one or two reassignment rounds, no singleton cluster and no near tie."""
    steps = list(iter_lloyd_steps(table.values, table.values[:2]))
    margins = (np.ptp(kmeans.compute_center_distances(table, step), axis=1).min() for step in steps)
    return bool(
        len(steps) in (3, 4)
        and np.bincount(steps[-1].labels).min() > 1
        and min(margins) >= MIN_MARGIN
    )


def _is_acceptable_for_trees(table: SmallTable, options: Options) -> bool:
    if not _has_distinct_distances(table.build_space().compute_distances(), 0.01):
        return False
    matrices = trees.replay_merges(table, options["linkage"], "euclidean")[1]
    return min(map(trees.compute_merge_margin, matrices)) >= MIN_MARGIN


def _is_acceptable_for_dbscan(table: SmallTable, _: Options) -> bool:
    """Require two clusters and core, border and noise points. No distance can equal `eps`."""
    settings, space = dbscan.PART.parse_settings({}), table.build_space()
    fit = fit_dbscan(space, settings["eps"], settings["crowd"])
    has_border = (~fit.is_core & (fit.labels >= 0)).any()
    if set(fit.labels.tolist()) != {-1, 0, 1} or not has_border:
        return False
    return not dbscan.has_ambiguous_border_point(fit, space.compute_distances() <= settings["eps"])


def _is_acceptable_for_distances(table: SmallTable, _: Options) -> bool:
    return all(
        _has_distinct_distances(table.build_space(metric).compute_distances(), MIN_MARGIN)
        for metric in distances.FORMULA_FORMATTERS
    )


def _is_acceptable_for_scaling(table: SmallTable, options: Options) -> bool:
    """Require integer means, and a nearest pair that changes after standardization."""
    if (table.values.mean(axis=0) % 1).any() or not np.ptp(table.values, axis=0).all():
        return False
    raw_distances, scaled_distances = (
        variant.build_space().compute_distances()
        for variant in (table, table.with_scaling(options["scaling"]))
    )
    nearest_pair_changes = distances.find_nearest_pairs(
        raw_distances
    ) != distances.find_nearest_pairs(scaled_distances)
    return (
        nearest_pair_changes
        and _has_distinct_distances(raw_distances, MIN_MARGIN)
        and _has_distinct_distances(scaled_distances, MIN_MARGIN)
    )


def _format_tree_tasks(options: Options) -> list[str]:
    linkage = options["linkage"]
    description = (
        _WARD_DESCRIPTION
        if linkage == "ward"
        else f"{LINKAGE_DESCRIPTIONS[linkage][1]} ({linkage} linkage)"
    )
    return [
        "Write down the matrix of straight-line distances.",
        "Merge the nearest two clusters until one is left, and write the matrix again after each "
        f"merge. Between two clusters, use {description}.",
        "List the merges with their heights, and draw the tree.",
    ]


def _format_dbscan_tasks(_: Options) -> list[str]:
    settings = dbscan.PART.parse_settings({})
    return [
        f"List each row's neighbours within a straight-line distance of {settings['eps']:g}.",
        f"A core row has at least {settings['crowd']} neighbours, itself included. Say whether "
        "each row is core, border or noise.",
        "List the rows of each cluster.",
    ]


def _format_scaling_tasks(options: Options) -> list[str]:
    return [
        "Find each column's mean and standard deviation, dividing the sum of squares by "
        f"{scaling.DIVISORS[options['scaling']]}.",
        "Standardise every value.",
        "Which two rows are nearest by straight line as measured, and which once standardised?",
    ]


_KMEANS_TASKS = [
    "Start with centre 1 at A and centre 2 at B. Find each row's straight-line distance to both, "
    "and give it to the nearer.",
    "Move each centre to the mean of its rows. Repeat both steps until no row changes cluster.",
    "Give the final centres, and the sum of squared distances to them (the inertia).",
]
_DISTANCE_TASKS = [
    "Write down the matrices of straight-line (Euclidean), city-block (Manhattan) and "
    "largest-difference (Chebyshev) distances.",
    "Which two rows are nearest by each?",
]
_XY_RANGES = {"x": (0, 10), "y": (0, 10)}
TOPICS = {
    "scaling": Topic(
        "Scaling",
        "learn_units",
        scaling.PART,
        4,
        {"Age": (20, 60), "Visits": (0, 9)},
        _is_acceptable_for_scaling,
        _format_scaling_tasks,
        ("scaling",),
    ),
    "distances": Topic(
        "Distances",
        "learn_distances",
        distances.PART,
        4,
        dict.fromkeys("xyz", (0, 12)),
        _is_acceptable_for_distances,
        lambda _: _DISTANCE_TASKS,
    ),
    "kmeans": Topic(
        "k-means",
        "learn_kmeans",
        kmeans.PART,
        6,
        _XY_RANGES,
        _is_acceptable_for_kmeans,
        lambda _: _KMEANS_TASKS,
    ),
    "trees": Topic(
        "Trees",
        "learn_trees",
        trees.PART,
        6,
        _XY_RANGES,
        _is_acceptable_for_trees,
        _format_tree_tasks,
        ("linkage",),
    ),
    "dbscan": Topic(
        "DBSCAN",
        "learn_dbscan",
        dbscan.PART,
        8,
        dict.fromkeys("xy", (0, 8)),
        _is_acceptable_for_dbscan,
        _format_dbscan_tasks,
    ),
}
