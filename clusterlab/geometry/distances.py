"""Compiled distances from one point to a range of rows stored in column-major order.

That layout enables vectorization. Each distance has a cheap, order-preserving *raw* value (such as
the squared Euclidean distance), which `finalize_distances` converts to the true distance. Distances
use coordinate differences, so a large offset loses no precision.
"""

from typing import NamedTuple

import numpy as np
from numba import uint64

from clusterlab.runtime.array_types import FloatArray
from clusterlab.runtime.compiled import kernel, routine

BLOCK_SIZE = 256
"""Rows per block, small enough to fit in the L1 cache."""
WIDE_ROW_THRESHOLD = 64
"""From this many columns, vectorizing within a single row is efficient."""
EARTH_RADIUS = 6_371_008.8
"""The mean radius in meters."""

# Distance forms. The first three are functions of the squared Euclidean distance.
EUCLIDEAN, SQUARED, ARC, MANHATTAN, CHEBYSHEV, MINKOWSKI, MIXED, PRECOMPUTED, BRAY_CURTIS = range(9)
# Column types of the MIXED form. PRESENCE is asymmetric binary: two zeros are ignored.
NUMERIC, NOMINAL, PRESENCE = range(3)


class Measure(NamedTuple):
    form: int
    constant: float
    """SQUARED: a scale factor. MINKOWSKI: p. MIXED: the distance if no column is comparable."""
    mixed: FloatArray
    """MIXED: shape (2, columns), each column's type and weight."""


@routine
def compute_squared_distances(
    columns: FloatArray, start: int, count: int, point: FloatArray, out: FloatArray
) -> None:
    """Write squared distances to `out[:count]`. Unsigned indices skip the wraparound check."""
    column_count, offset = columns.shape[0], uint64(start)
    for i in range(uint64(count)):
        out[i] = 0.0
    for j in range(0, column_count - 3, 4):
        p0, p1, p2, p3 = point[j], point[j + 1], point[j + 2], point[j + 3]
        for i in range(uint64(count)):
            a, b = columns[j, offset + i] - p0, columns[j + 1, offset + i] - p1
            c, d = columns[j + 2, offset + i] - p2, columns[j + 3, offset + i] - p3
            out[i] += a * a + b * b + c * c + d * d
    for j in range(column_count - column_count % 4, column_count):
        p0 = point[j]
        for i in range(uint64(count)):
            out[i] += (columns[j, offset + i] - p0) ** 2


@routine
def compute_squared_distances_by_row(
    rows: FloatArray, start: int, count: int, point: FloatArray, out: FloatArray
) -> None:
    """Write squared distances for row-major `rows` of `WIDE_ROW_THRESHOLD` or more columns."""
    for i in range(count):
        row, total = uint64(start + i), 0.0
        for j in range(uint64(len(point))):
            total += (rows[row, j] - point[j]) ** 2
        out[i] = total


@routine
def _compute_gower_distances(
    measure: Measure,
    columns: FloatArray,
    start: int,
    count: int,
    point: FloatArray,
    out: FloatArray,
) -> None:
    """Write Gower's weighted mean over the columns that are comparable in both rows to `out`."""
    offset, size = uint64(start), uint64(count)
    for j in range(columns.shape[0]):
        column_type, weight, value = measure.mixed[0, j], measure.mixed[1, j], point[j]
        for i in range(size):
            other = columns[j, offset + i]
            difference = abs(other - value)
            is_comparable = (difference >= 0) & (
                (column_type != PRESENCE) | (other != 0) | (value != 0)
            )
            term = difference if column_type == NUMERIC else 1.0 * (difference > 0)
            out[i] += weight * term if is_comparable else 0.0
            out[size + i] += weight if is_comparable else 0.0
    for i in range(count):
        out[i] = out[i] / out[count + i] if out[count + i] > 0 else measure.constant


@routine
def _compute_bray_curtis_distances(
    columns: FloatArray, start: int, count: int, point: FloatArray, out: FloatArray
) -> None:
    """Write sum(|x - y|) / sum(|x| + |y|) to the zeroed `out`; 0 for two all-zero rows."""
    offset, size = uint64(start), uint64(count)
    for j in range(columns.shape[0]):
        value = point[j]
        for i in range(size):
            other = columns[j, offset + i]
            out[i] += abs(other - value)
            out[size + i] += abs(other) + abs(value)
    for i in range(count):
        out[i] = out[i] / out[count + i] if out[count + i] > 0 else 0.0


@kernel
def _compute_non_euclidean_distances(
    measure: Measure,
    columns: FloatArray,
    start: int,
    count: int,
    point: FloatArray,
    out: FloatArray,
) -> None:
    offset, size = uint64(start), uint64(count)
    for i in range(size + size):
        out[i] = 0.0
    if measure.form == MIXED:
        _compute_gower_distances(measure, columns, start, count, point, out)
        return
    if measure.form == BRAY_CURTIS:
        _compute_bray_curtis_distances(columns, start, count, point, out)
        return
    for j in range(columns.shape[0]):
        value = point[j]
        if measure.form == MANHATTAN:
            for i in range(size):
                out[i] += abs(columns[j, offset + i] - value)
        elif measure.form == CHEBYSHEV:
            for i in range(size):
                out[i] = max(out[i], abs(columns[j, offset + i] - value))
        elif measure.form == MINKOWSKI:
            for i in range(size):
                out[i] += abs(columns[j, offset + i] - value) ** measure.constant
        else:  # PRECOMPUTED: a point is its row index followed by its distances.
            for i in range(size):
                out[i] = point[1 + int(columns[j, offset + i])]


@routine
def compute_raw_distances(
    measure: Measure,
    columns: FloatArray,
    start: int,
    count: int,
    point: FloatArray,
    out: FloatArray,
) -> None:
    """Write raw distances to `out[:count]`; `out` must hold `2 * count` values."""
    if measure.form <= ARC:
        compute_squared_distances(columns, start, count, point, out)
    else:
        _compute_non_euclidean_distances(measure, columns, start, count, point, out)


@kernel
def finalize_distances(measure: Measure, values: FloatArray, count: int) -> None:
    """Convert the raw distances in `values[:count]` to true distances in place."""
    if measure.form == EUCLIDEAN:
        for i in range(count):
            values[i] = np.sqrt(values[i])
    elif measure.form == SQUARED:
        for i in range(count):
            values[i] *= measure.constant
    elif measure.form == ARC:
        for i in range(count):
            half_chord = min(np.sqrt(values[i]) / (2 * EARTH_RADIUS), 1.0)
            values[i] = 2 * EARTH_RADIUS * np.arcsin(half_chord)
    elif measure.form == MINKOWSKI:
        for i in range(count):
            values[i] **= 1 / measure.constant


def from_raw(measure: Measure, raw_distances: FloatArray) -> FloatArray:
    """Return a copy of `raw_distances` converted to true distances."""
    values = np.array(raw_distances, order="C")
    finalize_distances(measure, values.reshape(-1), values.size)
    return values


def to_raw(measure: Measure, distance: float) -> float:
    """Convert a true `distance` to its raw value; the inverse of `from_raw`."""
    if measure.form == SQUARED:
        return distance / measure.constant
    if measure.form == ARC:
        angle = min(distance / (2 * EARTH_RADIUS), np.pi / 2)
        return float((2 * EARTH_RADIUS * np.sin(angle)) ** 2)
    power = {EUCLIDEAN: 2.0, MINKOWSKI: measure.constant}.get(measure.form, 1.0)
    with np.errstate(over="ignore"):
        return float(np.float64(distance) ** power)


@kernel
def compute_true_distances(
    measure: Measure,
    columns: FloatArray,
    start: int,
    count: int,
    point: FloatArray,
    out: FloatArray,
) -> None:
    compute_raw_distances(measure, columns, start, count, point, out)
    finalize_distances(measure, out, count)


@kernel
def fill_distance_matrix(
    measure: Measure, columns: FloatArray, points: FloatArray, out: FloatArray
) -> None:
    """Set `out[p, i]` to the distance from `points[p]` to row `i` of `columns`."""
    row_count, block_size = columns.shape[1], 4 * BLOCK_SIZE
    block = np.empty(2 * block_size)
    for start in range(0, row_count, block_size):
        count = min(block_size, row_count - start)
        for p in range(len(points)):
            compute_true_distances(measure, columns, start, count, points[p], block)
            for i in range(uint64(count)):
                out[p, uint64(start) + i] = block[i]


@routine
def load_block(rows: FloatArray, start: int, count: int, block: FloatArray) -> None:
    """Transpose `count` rows from `start` into the column-major `block`."""
    for j in range(rows.shape[1]):
        for i in range(uint64(count)):
            block[j, i] = rows[uint64(start) + i, j]


@routine
def find_min_index(values: FloatArray, count: int) -> int:
    """Return the first index of the minimum of the non-negative `values[:count]`.

    Non-negative floats sort like their bit patterns, and the compiler vectorizes an integer
    minimum.
    """
    bits = values.view(np.int64)
    min_bits, min_index = bits[0], 0
    for start in range(0, count, BLOCK_SIZE):
        block_min = min_bits
        for i in range(uint64(start), uint64(min(start + BLOCK_SIZE, count))):
            block_min = min(block_min, bits[i])
        if block_min < min_bits:
            min_bits, min_index = block_min, start
    while bits[min_index] != min_bits:
        min_index += 1
    return min_index
