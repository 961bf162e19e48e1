"""Impute missing values. A row's result never depends on the other rows of the batch."""

from dataclasses import dataclass

import numpy as np

from clusterlab.preparation.scaling import compute_moments
from clusterlab.runtime.array_types import FloatArray, IntArray
from clusterlab.runtime.compiled import kernel
from clusterlab.runtime.indices import sample_evenly_spaced_indices
from clusterlab.runtime.threads import map_row_chunks

_NEIGHBOR_COUNT = 5
_CANDIDATE_COUNT = 25
"""The number of nearest donors to keep, since some may be missing the same column."""
_MAX_SEARCH_COST = 10**9


@dataclass(frozen=True, eq=False)
class Imputer:
    fallback_values: FloatArray
    donors: FloatArray
    """Training rows with NaNs, shape (columns, rows). If empty, `fallback_values` is used."""
    column_weights: FloatArray
    """The weight of each column's squared difference in the nearest-donor search."""

    def impute_in_place(self, matrix: FloatArray) -> None:
        rows = np.flatnonzero(np.isnan(matrix @ np.ones(matrix.shape[1])))
        if len(rows):
            map_row_chunks(
                lambda chunk: _impute_rows(
                    matrix, rows[chunk], self.donors, self.column_weights, self.fallback_values
                ),
                len(rows),
                max(1, 2**23 // max(self.donors.size, matrix.shape[1])),
            )


def fit_imputer(
    matrix: FloatArray, fallback_values: FloatArray, sources: IntArray, use_neighbors: bool
) -> Imputer:
    """Fit an imputer. `sources` maps matrix columns to table columns, which get equal weight."""
    column_count = matrix.shape[1]
    incomplete_count = np.count_nonzero(np.isnan(matrix @ np.ones(column_count)))
    donor_budget = min(
        _MAX_SEARCH_COST // (max(incomplete_count, 1) * column_count), 10**6 // column_count
    )
    donor_count = int(np.clip(donor_budget, 50, 2000))
    sample = matrix[sample_evenly_spaced_indices(len(matrix), donor_count)]
    variances = np.bincount(sources, compute_moments(sample)[1])[sources]
    donors = np.ascontiguousarray(sample[: donor_count * use_neighbors].T)
    column_weights = 1 / np.where(variances > 1e-300, variances, np.inf)
    if use_neighbors:  # The medians may lie between clusters, so use the row nearest to them.
        central_row = sample[
            np.nan_to_num((sample - fallback_values) ** 2 * column_weights, nan=4).sum(1).argmin()
        ]
        fallback_values = np.where(np.isnan(central_row), fallback_values, central_row)
    return Imputer(fallback_values, donors, column_weights)


@kernel
def _impute_rows(
    matrix: FloatArray,
    rows: IntArray,
    donors: FloatArray,
    column_weights: FloatArray,
    fallback_values: FloatArray,
) -> None:
    column_count, donor_count = donors.shape
    distances, shared_counts = np.empty(donor_count), np.empty(donor_count)
    nearest_donors, nearest_distances = (
        np.empty(_CANDIDATE_COUNT, np.int64),
        np.empty(_CANDIDATE_COUNT),
    )
    for row in rows:
        point = matrix[row]
        distances[:], shared_counts[:], nearest_distances[:], nearest_donors[:] = (
            0.0,
            0.0,
            np.inf,
            -1,
        )
        for j in range(column_count):
            value, weight = point[j], column_weights[j]
            if not np.isnan(value):
                for i in range(donor_count):
                    square = (donors[j, i] - value) ** 2
                    # Penalize a donor's missing value by the expected squared difference.
                    distances[i] += square * weight if square >= 0 else 2.0
                    shared_counts[i] += 1.0 if square >= 0 else 0.0
        for i in range(donor_count):
            if distances[i] < nearest_distances[-1] and shared_counts[i]:
                position = _CANDIDATE_COUNT - 1
                while position and nearest_distances[position - 1] > distances[i]:
                    nearest_distances[position], nearest_donors[position] = (
                        nearest_distances[position - 1],
                        nearest_donors[position - 1],
                    )
                    position -= 1
                nearest_distances[position], nearest_donors[position] = distances[i], i
        for j in range(column_count):
            if np.isnan(point[j]):
                total, neighbor_count = 0.0, 0
                for donor in nearest_donors:
                    if (
                        donor >= 0
                        and neighbor_count < _NEIGHBOR_COUNT
                        and not np.isnan(donors[j, donor])
                    ):
                        total, neighbor_count = total + donors[j, donor], neighbor_count + 1
                point[j] = total / neighbor_count if neighbor_count else fallback_values[j]
