"""Find typical, borderline and outlying rows, and the nearest neighbors of a row.

Row indices refer to the `MetricSpace`, that is, to `prepared.rows`.
"""

from dataclasses import dataclass

import numpy as np

from clusterlab.geometry.neighbors import Neighbors, query_nearest
from clusterlab.geometry.space import MetricSpace
from clusterlab.runtime.array_types import FloatArray, IntArray
from clusterlab.runtime.sampling import sample_rows

_MAX_REFERENCE_ROWS = 500
_NEIGHBOR_COUNT = 5
_MAX_COMPARISONS = 200_000_000
"""The maximum number of values compared in one search."""


@dataclass(frozen=True)
class RepresentativeRows:
    typical: IntArray
    """Rows with the smallest mean distance to the rest of the cluster."""
    borderline: IntArray
    """Rows nearest to another cluster, relative to their distance to their own."""
    neighboring_clusters: IntArray
    """For each borderline row, that other cluster."""
    outlying: IntArray
    """Rows farthest from their nearest neighbors in the same cluster."""
    note: str


def find_representative_rows(
    space: MetricSpace, labels: IntArray, cluster: int, count: int = 5
) -> RepresentativeRows:
    cluster_rows = np.flatnonzero(labels == cluster)
    max_rows = int(np.clip(_MAX_COMPARISONS // (_MAX_REFERENCE_ROWS * space.width), 100, 10_000))
    members = sample_rows(cluster_rows, max_rows)
    count = min(count, max(len(members) // 3, 1))
    candidates = space.take_rows(members)
    within_distances = space.take_rows(sample_rows(members, _MAX_REFERENCE_ROWS)).compute_distances(
        candidates
    )
    # Skip column 0, which is the self-distance if the row is a reference row.
    nearest_distances = np.sort(within_distances, axis=1)[:, 1 : _NEIGHBOR_COUNT + 1]
    local_distances = nearest_distances.sum(axis=1) / max(nearest_distances.shape[1], 1)
    borderline, neighboring_clusters = _rank_borderline_rows(
        space, labels, cluster, candidates, local_distances
    )
    sampling_note = (
        f"Chosen among {len(members):,} of the cluster's {len(cluster_rows):,} rows, "
        "drawn at random."
    )
    return RepresentativeRows(
        typical=members[np.argsort(within_distances.mean(axis=1), kind="stable")[:count]],
        borderline=members[borderline[:count]],
        neighboring_clusters=neighboring_clusters[:count],
        outlying=members[np.argsort(-local_distances, kind="stable")[:count]],
        note=sampling_note if len(members) < len(cluster_rows) else "",
    )


def _rank_borderline_rows(
    space: MetricSpace,
    labels: IntArray,
    cluster: int,
    candidates: MetricSpace,
    local_distances: FloatArray,
) -> tuple[IntArray, IntArray]:
    other_rows = sample_rows(
        np.flatnonzero((labels != cluster) & (labels > 0)), 4 * _MAX_REFERENCE_ROWS
    )
    if not len(other_rows):
        return other_rows, other_rows
    neighbors = query_nearest(space.take_rows(other_rows), candidates, _NEIGHBOR_COUNT)
    outside_distances = neighbors.distances.mean(axis=1)
    order = np.argsort(
        outside_distances / (local_distances + local_distances.mean() + 1e-300), kind="stable"
    )
    return order, labels[other_rows[neighbors.rows[order, 0]]]


def find_central_rows(space: MetricSpace, rows: IntArray, count: int = 1) -> IntArray:
    """Return the `count` of `rows` with the smallest mean distance to the others."""
    totals = space.take_rows(rows).compute_distances().sum(axis=1)
    return rows[np.argsort(totals, kind="stable")[:count]]


def compute_row_distances(space: MetricSpace, row: int) -> FloatArray:
    """Return the distances from `row` to every row, with infinity for `row` itself."""
    distances = space.compute_distances(space.take_rows(slice(row, row + 1)))[0]
    distances[row] = np.inf
    return distances


def select_nearest_rows(distances: FloatArray, count: int, radius: float = np.inf) -> Neighbors:
    """Return the `count` nearest rows within `radius`, nearest first."""
    count = min(count, len(distances))
    max_distance = min(radius, np.partition(distances, count - 1)[count - 1])
    rows = np.flatnonzero((distances <= max_distance) & np.isfinite(distances))
    rows = rows[np.argsort(distances[rows], kind="stable")[:count]]
    return Neighbors(rows, distances[rows])
