"""Detect gaps between clusters that exist only because the rows were selected by hand.

Two patches lassoed out of noise are far apart. In the whole table, however, the row midway between
them is one that the selection left out, whereas between real sub-clusters there is no such row.
"""

from dataclasses import replace
from itertools import combinations

import numpy as np

from clusterlab.methods.numbering import to_cluster_numbers
from clusterlab.preparation import PreparedData, prepare_table
from clusterlab.runtime.array_types import IntArray
from clusterlab.runtime.sampling import sample_per_cluster

_MAX_CLUSTERS, _PAIR_COUNT, _REFERENCE_COUNT = 12, 60, 3000
_MAX_EXCLUDED_FRACTION = 0.15


def has_selection_gaps(prepared: PreparedData, labels: IntArray) -> bool:
    """Return whether rows outside `config.subset` lie between two clusters of `labels`."""
    if prepared.config.subset is None or labels.max() < 1:
        return False
    whole = prepared.cache.get_or_compute(
        "whole table", lambda: prepare_table(prepared.table, replace(prepared.config, subset=None))
    )
    clusters = np.zeros(len(prepared.table), np.int64)
    clusters[prepared.rows] = to_cluster_numbers(labels)
    space, rng = whole.get_space(), np.random.default_rng(0)
    references = space.get_sample(_REFERENCE_COUNT)
    reference_positions = whole.rows[space.sample_indices(_REFERENCE_COUNT)]
    is_excluded = ~np.isin(reference_positions, prepared.config.subset)
    distances = [
        references.compute_distances(space.take_rows(rng.choice(rows, _PAIR_COUNT)))
        for rows in sample_per_cluster(clusters[whole.rows], _PAIR_COUNT)[1 : _MAX_CLUSTERS + 1]
        if len(rows)
    ]
    return any(
        is_excluded[np.maximum(first, second).argmin(axis=1)].mean() > _MAX_EXCLUDED_FRACTION
        for first, second in combinations(distances, 2)
    )
