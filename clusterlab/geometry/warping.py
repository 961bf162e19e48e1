"""Dynamic time warping (DTW) within a band (Sakoe and Chiba 1978).

The distance is the square root of the minimum sum of squared differences along a path that aligns
time steps at most `window` apart. Multiple variables share one path. A pair costs steps times
window. A single path cannot be vectorized, so each series is aligned with a block of others, one
per SIMD lane.
"""

from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numba import uint64

from clusterlab.runtime.array_types import FloatArray
from clusterlab.runtime.compiled import kernel, routine
from clusterlab.runtime.errors import ClusterlabError
from clusterlab.runtime.limits import MAX_CELLS
from clusterlab.runtime.threads import map_row_chunks

_LANE_COUNT = 64
_CELLS_PER_TASK = 2**25


class Warping(NamedTuple):
    reference_series: FloatArray
    """Shape (series, variables × steps), with the variables concatenated."""
    variable_count: int
    window: int

    def compute_indexed_distances(self, series: FloatArray) -> FloatArray:
        """Return for each of `series` its nearest reference's index, then all its distances."""
        reference_count = len(self.reference_series)
        if len(series) * reference_count > MAX_CELLS:
            raise ClusterlabError(
                "Time warping compares every pair of series, "
                f"and {len(series):,} by {reference_count:,} "
                "are too many. Use fewer rows at a time, or the straight-line (Euclidean) distance."
            )
        is_symmetric = np.array_equal(series, self.reference_series)
        queries = np.array(series, order="C").reshape(len(series), self.variable_count, -1)
        indexed_distances = np.empty((len(series), 1 + reference_count))
        out = indexed_distances[:, 1:]

        def fill_block(block: slice) -> None:
            references = np.array(self.reference_series[block].T, order="C").reshape(
                *queries.shape[1:], -1
            )
            first_row = block.start if is_symmetric else 0
            chunk_size = max(1, _CELLS_PER_TASK // (references.size * self.window + 1))

            def fill_chunk(chunk: slice) -> None:
                rows = slice(first_row + chunk.start, first_row + chunk.stop)
                out[rows, block] = _compute_dtw_distances(queries[rows], references, self.window)

            map_row_chunks(fill_chunk, len(series) - first_row, chunk_size)
            if is_symmetric:
                out[block, block.stop :] = out[block.stop :, block].T

        map_row_chunks(fill_block, reference_count, _LANE_COUNT)
        indexed_distances[:, 0] = np.arange(reference_count) if is_symmetric else out.argmin(axis=1)
        return indexed_distances


def fit_warping(series: FloatArray, window: int | None = None, variable_count: int = 1) -> Warping:
    return Warping(
        series.copy(), variable_count, resolve_window(series.shape[1] // variable_count, window)
    )


def resolve_window(step_count: int, window: int | None = None) -> int:
    """Return `window` capped at `step_count`; by default a tenth of it, rounded, at least 1."""
    return (
        max(1, (step_count + 5) // 10)
        if window is None
        else min(validate_window(window), step_count)
    )


def validate_window(window: Any) -> int:
    if not isinstance(window, Integral) or window < 0:
        raise ClusterlabError(
            f"window cannot be {window!r}. Give the most steps by which series may be shifted, "
            "as a whole number such as 5."
        )
    return int(window)


@kernel
def _compute_dtw_distances(series: FloatArray, references: FloatArray, window: int) -> FloatArray:
    """Align `series` (series, variables, steps) with `references` (variables, steps, lanes)."""
    _, step_count, lane_count = references.shape
    out = np.empty((len(series), lane_count))
    previous_row, row = (
        np.empty((step_count + 2, lane_count)),
        np.empty((step_count + 2, lane_count)),
    )
    for s in range(len(series)):
        previous_row[:] = np.inf
        previous_row[0] = 0.0
        for i in range(step_count):
            _fill_cost_row(series[s], i, references, window, previous_row, row)
            previous_row, row = row, previous_row
        for lane in range(lane_count):
            out[s, lane] = np.sqrt(previous_row[step_count, lane])
    return out


@routine
def _fill_cost_row(
    query: FloatArray,
    i: int,
    references: FloatArray,
    window: int,
    previous_row: FloatArray,
    row: FloatArray,
) -> None:
    """Set `row[j + 1]` to the minimum cost of aligning steps up to `i` with steps up to `j`."""
    variable_count, step_count, lane_count = len(references), len(query[0]), len(row[0])
    start, stop = max(0, i - window), min(step_count, i + window + 1)
    for lane in range(uint64(lane_count)):
        row[start, lane] = row[stop + 1, lane] = np.inf
    for j in range(start, stop):
        diagonal, upper, left, current = previous_row[j], previous_row[j + 1], row[j], row[j + 1]
        value, reference_values = query[0, i], references[0, j]
        for lane in range(uint64(lane_count)):
            min_cost = min(min(diagonal[lane], upper[lane]), left[lane])
            current[lane] = min_cost + (reference_values[lane] - value) ** 2
        for variable in range(1, variable_count):
            value, reference_values = query[variable, i], references[variable, j]
            for lane in range(uint64(lane_count)):
                current[lane] += (reference_values[lane] - value) ** 2
