"""`MetricSpace`: rows and their distance measure, the input of every method."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from clusterlab.geometry.distances import ARC, MIXED, PRECOMPUTED, Measure, fill_distance_matrix
from clusterlab.runtime.array_types import FloatArray, IntArray
from clusterlab.runtime.cache import LRUCache
from clusterlab.runtime.threads import map_row_chunks


@dataclass(frozen=True, eq=False)
class MetricSpace:
    """Create with `metrics.make_space`. `cache` holds derived structures (trees, graphs)."""

    points: FloatArray
    """Shape (rows, columns), contiguous and never mutated."""
    measure: Measure
    metric: str
    affinities: FloatArray | None = None
    """Precomputed affinities of shape (rows, rows), if given instead of distances."""
    cache: LRUCache = field(default_factory=lambda: LRUCache(32), repr=False)

    def __len__(self) -> int:
        return len(self.points)

    @property
    def is_euclidean(self) -> bool:
        """Whether the distance is monotonic in the Euclidean distance, so means are
        valid centers.
        """
        return self.measure.form <= ARC

    @property
    def has_coordinates(self) -> bool:
        return self.measure.form < MIXED

    @property
    def width(self) -> int:
        """The number of values per row that the distance reads."""
        return 1 if self.measure.form == PRECOMPUTED else self.points.shape[1]

    @cached_property
    def columns(self) -> FloatArray:
        """The points in column-major order, as the distance kernels require."""
        return np.ascontiguousarray(self.points[:, : self.width].T)

    @cached_property
    def first_duplicate(self) -> IntArray:
        """For each row, the index of the first identical row."""
        points = self.points[:, 1:] if self.measure.form == PRECOMPUTED else self.points
        return find_first_duplicates(points)

    def count_distinct(self, limit: int) -> int:
        """Count the distinct rows, up to `limit`."""
        if len(self) > 4096 and self.get_sample(1024).count_distinct(limit) == limit:
            return limit
        return min(limit, int(np.count_nonzero(self.first_duplicate == np.arange(len(self)))))

    def take_rows(self, rows: IntArray | slice) -> MetricSpace:
        affinities = None if self.affinities is None else self.affinities[rows][:, rows]
        return MetricSpace(
            np.ascontiguousarray(self.points[rows]), self.measure, self.metric, affinities
        )

    def sample_indices(self, size: int, seed: int = 0) -> IntArray:
        """Return the sorted indices of at most `size` random rows."""
        if size >= len(self):
            return np.arange(len(self))
        return np.sort(np.random.default_rng(seed).choice(len(self), size, replace=False))

    def get_sample(self, size: int, seed: int = 0) -> MetricSpace:
        """Return the subspace at `sample_indices`, cached so its derived structures are reused."""
        if size >= len(self):
            return self
        key = ("sample", size, seed)
        return self.cache.get_or_compute(
            key, lambda: self.take_rows(self.sample_indices(size, seed))
        )

    def compute_distances(self, queries: MetricSpace | None = None) -> FloatArray:
        """Return distances of shape (len(queries), len(self)); `queries` defaults to `self`."""
        points, columns = (self if queries is None else queries).points, self.columns
        out = np.empty((len(points), len(self)))
        map_row_chunks(
            lambda chunk: fill_distance_matrix(self.measure, columns, points[chunk], out[chunk]),
            len(points),
            max(16, 2**22 // max(columns.size, 1)),
        )
        if queries is None:
            np.fill_diagonal(out, 0.0)
        return out

    def to_precomputed(self) -> MetricSpace:
        """Return the same rows with a precomputed distance matrix, for repeated lookups."""
        return make_precomputed_space(self.compute_distances(self))


def make_precomputed_space(distances: FloatArray) -> MetricSpace:
    """Build a space in which each point is its row index followed by its row of `distances`."""
    points = np.column_stack([np.arange(len(distances)), distances + 0.0])
    return MetricSpace(
        np.ascontiguousarray(points), Measure(PRECOMPUTED, 1.0, np.zeros((2, 0))), "precomputed"
    )


def hash_rows(points: FloatArray) -> IntArray:
    """Return a 64-bit hash of each row of `points`; equal rows, NaN included, hash equally."""
    hashes = np.zeros(len(points), np.uint64)
    rng = np.random.default_rng(0)
    factors = rng.integers(0, 2**63, points.shape[1], np.uint64) * np.uint64(2) + np.uint64(1)

    def hash_chunk(chunk: slice) -> None:
        values = points[chunk] + 0.0  # Makes -0.0 equal to 0.0.
        values[np.isnan(values)] = np.nan
        bits = values.view(np.uint64)
        for _ in range(2):
            bits ^= bits >> np.uint64(32)
            bits *= factors
        hashes[chunk] = bits.sum(axis=1)

    map_row_chunks(hash_chunk, len(points), max(1, 2**16 // max(points.shape[1], 1)))
    return hashes.view(np.int64)


def find_first_duplicates(points: FloatArray) -> IntArray:
    _, first_indices, inverse = np.unique(hash_rows(points), return_index=True, return_inverse=True)
    return first_indices[inverse]
