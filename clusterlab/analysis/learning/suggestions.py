"""Choose the rows whose answer would teach most: doubtful rows that stand for many like them.

Rows are chosen greedily by how much uncertainty they cover that neither a pinned row nor an earlier
choice covers (facility location), from a sample of at most `SAMPLE_SIZE` rows.
"""

from typing import NamedTuple

import numpy as np

from clusterlab.analysis.learning.correction import estimate_bandwidth
from clusterlab.analysis.learning.embedding import compute_squared_distances, get_embedding
from clusterlab.analysis.learning.margins import (
    SAMPLE_SIZE,
    compute_cluster_scores,
    compute_margins,
    find_runners_up,
)
from clusterlab.geometry.space import MetricSpace
from clusterlab.runtime.array_types import BoolArray, FloatArray, IntArray
from clusterlab.runtime.sampling import sample_rows

_BASE_WEIGHT, _UNCERTAINTY_EXPONENT = 0.3, 0.25
"""Certain rows count too, because answers from the boundaries alone cannot redefine a cluster."""


class Suggestions(NamedTuple):
    rows: IntArray
    alternatives: IntArray
    """For each row, the likeliest cluster other than its own."""
    uncertainties: FloatArray
    """From 0 to 1, which is a row on a boundary."""


def select_informative_rows(
    space: MetricSpace, labels: IntArray, is_pinned: BoolArray, count: int
) -> Suggestions:
    """Return up to `count` unpinned rows, best first. `labels` must have two or more clusters."""
    rows, points = sample_rows(np.flatnonzero(~is_pinned), SAMPLE_SIZE), get_embedding(space)
    scores = compute_cluster_scores(space, labels, np.zeros(len(labels), bool))[rows]
    scores[labels[rows] > 0, 0] = -np.inf
    uncertainties = np.exp(-2 * compute_margins(scores, labels[rows]))
    pinned_rows = sample_rows(np.flatnonzero(is_pinned), SAMPLE_SIZE)
    distances = compute_squared_distances(points[np.r_[rows, pinned_rows]], points[rows])
    bandwidth = estimate_bandwidth(points[rows])
    similarities = np.exp(-distances / bandwidth)
    coverage = similarities[len(rows) :].max(axis=0, initial=0)
    chosen: list[int] = []
    for _ in range(min(count, len(rows))):
        gains = np.maximum(similarities[: len(rows)] - coverage, 0) @ (uncertainties + _BASE_WEIGHT)
        gains *= uncertainties**_UNCERTAINTY_EXPONENT
        gains[chosen] = -1
        chosen.append(int(gains.argmax()))
        coverage = np.maximum(coverage, similarities[chosen[-1]])
    alternatives = find_runners_up(scores, labels[rows])
    return Suggestions(rows[chosen], alternatives[chosen], uncertainties[chosen])
