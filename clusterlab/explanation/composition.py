"""Describe clusters of counts by the columns that take more of their rows than of other rows."""

from typing import NamedTuple

import numpy as np

from clusterlab.preparation import PreparedData
from clusterlab.preparation.scaling import scale_rows
from clusterlab.runtime.array_types import FloatArray, IntArray
from clusterlab.runtime.indices import sample_evenly_spaced_indices

_MAX_CELLS = 4_000_000
_MIN_ROWS = 20
_MAX_COLUMNS = 4


class CharacteristicColumn(NamedTuple):
    name: str
    share: float
    """Its mean share of a row's total, in the cluster."""
    overall_share: float
    presence: float
    """The fraction of the cluster's rows in which it is above zero."""
    overall_presence: float


def find_characteristic_columns(
    prepared: PreparedData, labels: IntArray, k: int
) -> list[list[CharacteristicColumn]]:
    """Return up to four columns for each of clusters 1 to `k`, the most characteristic first.

    Columns rank by how far the cluster's mean square-root share exceeds that of the other rows.
    """
    max_rows = max(_MAX_CELLS // (len(prepared.columns) * (k + 1)), _MIN_ROWS)
    groups = np.where(labels <= k, labels, 0)
    means = np.array(
        [_compute_means(prepared, np.flatnonzero(groups == n), max_rows) for n in range(k + 1)]
    )
    sizes = np.bincount(groups, minlength=k + 1)
    totals = np.tensordot(sizes, means, 1)
    overall, results = totals / len(labels), []
    for size, (roots, shares, presence) in zip(sizes[1:], means[1:], strict=True):
        excess = roots - (totals[0] - size * roots) / max(len(labels) - size, 1)
        indices = np.argsort(-excess, kind="stable")[:_MAX_COLUMNS]
        results.append(
            [
                CharacteristicColumn(
                    prepared.columns[i], shares[i], overall[1, i], presence[i], overall[2, i]
                )
                for i in indices[excess[indices] > 0]
            ]
        )
    return results


def _compute_means(prepared: PreparedData, rows: IntArray, max_rows: int) -> FloatArray:
    """Return shape (3, columns): the mean square-root share, share and presence in `rows`."""
    if not len(rows):
        return np.zeros((3, len(prepared.columns)))
    values = prepared.get_raw_values(rows[sample_evenly_spaced_indices(len(rows), max_rows)])
    shares = scale_rows(np.nan_to_num(values).clip(0), "shares")
    return np.array([np.sqrt(shares).mean(axis=0), shares.mean(axis=0), (shares > 0).mean(axis=0)])
