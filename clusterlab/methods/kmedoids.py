"""k-medoids: minimize the sum of distances to centers that are rows of the data.

FasterPAM (Schubert and Rousseeuw 2021): one pass over the rows evaluates swapping a candidate with
every medoid, and an improving swap is applied eagerly. Candidates are evaluated in blocks. A sweep
costs rows squared; memory is linear. On a large table the restarts run on a sample and the best is
refined on all rows. Ties go to the first medoid.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from clusterlab.geometry.distances import Measure, compute_true_distances
from clusterlab.geometry.neighbors import query_nearest
from clusterlab.geometry.space import MetricSpace
from clusterlab.methods.centers import find_first_minimum
from clusterlab.methods.declaration import (
    ALL_METRICS,
    FittedModel,
    Method,
    Prediction,
    compute_pairwise_limits,
    is_finite_with_shape,
    is_in_range,
    make_n_init_parameter,
)
from clusterlab.runtime.array_types import FloatArray, IntArray
from clusterlab.runtime.compiled import kernel
from clusterlab.runtime.threads import map_parallel, map_row_chunks

_CANDIDATE_BLOCK_SIZE = 128
_PRECOMPUTE_COLUMN_THRESHOLD = 16
"""From this many columns, a precomputed distance matrix makes the restarts faster."""


@dataclass(frozen=True, eq=False, kw_only=True)
class KMedoidsModel(FittedModel):
    medoids: IntArray
    inertia: float
    """The sum of distances from the rows to their medoids."""

    def is_valid(self, row_count: int, k: int, column_count: int) -> bool:
        return is_finite_with_shape(self.medoids, max(k, 1)) and is_in_range(
            self.medoids, 0, row_count
        )

    def predict(self, training_space: MetricSpace, queries: MetricSpace) -> Prediction:
        return Prediction(query_nearest(training_space.take_rows(self.medoids), queries).rows[:, 0])


class _MedoidAssignment(NamedTuple):
    """Each row's nearest medoid, its distance to it, and its distance to the second nearest."""

    labels: IntArray
    nearest_distance: FloatArray
    second_distance: FloatArray


def fit_kmedoids(space: MetricSpace, k: int, seed: int, n_init: int) -> KMedoidsModel:
    rows = space.sample_indices(max(1000, 20 * k), seed)
    sample = space.take_rows(rows)
    if sample.count_distinct(k) < k:
        rows, sample = np.arange(len(space)), space
    elif sample.width >= _PRECOMPUTE_COLUMN_THRESHOLD and len(sample) <= 2000:
        sample = sample.to_precomputed()

    def run_restart(restart_index: int) -> KMedoidsModel:
        rng = np.random.default_rng([seed, restart_index])
        return _run_faster_pam(sample, _initialize_medoids(sample, k, rng), rng)

    runs = map_parallel(run_restart, range(n_init))
    best = runs[find_first_minimum([run.inertia for run in runs])]
    if len(sample) == len(space):
        return best
    return _run_faster_pam(space, rows[best.medoids], np.random.default_rng(seed))


def _initialize_medoids(space: MetricSpace, k: int, rng: np.random.Generator) -> IntArray:
    """Sample `k` rows with probability proportional to their distance from earlier medoids."""
    medoids, min_distances = [int(rng.integers(len(space)))], np.full(len(space), np.inf)
    while len(medoids) < k:
        min_distances = np.minimum(
            min_distances, space.compute_distances(space.take_rows(np.array(medoids[-1:])))[0]
        )
        weights = min_distances.copy() if min_distances.any() else np.ones(len(space))
        weights[medoids] = 0.0
        medoids.append(rng.choice(len(space), p=weights / weights.sum()))
    return np.array(medoids)


def _run_faster_pam(
    space: MetricSpace, medoids: IntArray, rng: np.random.Generator
) -> KMedoidsModel:
    blocks = np.array_split(rng.permutation(len(space)), -(-len(space) // _CANDIDATE_BLOCK_SIZE))
    medoid_distances = space.take_rows(medoids).compute_distances(space)
    assignment, iteration, blocks_without_swap = _assign_to_medoids(medoid_distances), 0, 0
    while blocks_without_swap < len(blocks):
        candidates = blocks[iteration % len(blocks)]
        swap_costs = _compute_swap_costs(space, candidates, assignment, len(medoids))
        medoid_index, candidate_index = np.unravel_index(
            find_first_minimum(swap_costs), swap_costs.shape
        )
        iteration, blocks_without_swap = iteration + 1, blocks_without_swap + 1
        if swap_costs[medoid_index, candidate_index] < assignment.nearest_distance.sum() * (
            1 - 1e-9
        ):
            medoids[medoid_index] = candidates[candidate_index]
            medoid_distances[:, medoid_index] = space.compute_distances(
                space.take_rows(medoids[medoid_index : medoid_index + 1])
            )[0]
            assignment, blocks_without_swap = _assign_to_medoids(medoid_distances), 0
    assignment.labels[medoids] = np.arange(len(medoids))
    return KMedoidsModel(
        labels=assignment.labels, medoids=medoids, inertia=float(assignment.nearest_distance.sum())
    )


def _compute_swap_costs(
    space: MetricSpace, candidates: IntArray, assignment: _MedoidAssignment, k: int
) -> FloatArray:
    """Return the total distance after each medoid-candidate swap; shape (k, candidates)."""
    columns = np.ascontiguousarray(space.columns[:, candidates])

    def compute_chunk_costs(chunk: slice) -> FloatArray:
        block = _MedoidAssignment(*(values[chunk] for values in assignment))  # type: ignore[arg-type]
        return _accumulate_swap_costs(space.measure, columns, space.points[chunk], block, k)

    return np.sum(map_row_chunks(compute_chunk_costs, len(space), 2560), axis=0)


@kernel
def _accumulate_swap_costs(
    measure: Measure, columns: FloatArray, points: FloatArray, assignment: _MedoidAssignment, k: int
) -> FloatArray:
    candidate_count = columns.shape[1]
    distances, shared_costs, removal_costs = (
        np.empty(2 * candidate_count),
        np.zeros(candidate_count),
        np.zeros((k, candidate_count)),
    )
    for row in range(len(points)):
        compute_true_distances(measure, columns, 0, candidate_count, points[row], distances)
        label, nearest_distance, second_distance = (
            assignment.labels[row],
            assignment.nearest_distance[row],
            assignment.second_distance[row],
        )
        for c in range(candidate_count):
            shared_costs[c] += min(distances[c], nearest_distance)
            removal_costs[label, c] += min(distances[c], second_distance) - min(
                distances[c], nearest_distance
            )
    for label in range(k):
        for c in range(candidate_count):
            removal_costs[label, c] += shared_costs[c]
    return removal_costs


@kernel
def _assign_to_medoids(medoid_distances: FloatArray) -> _MedoidAssignment:
    row_count = len(medoid_distances)
    labels, nearest_distance, second_distance = (
        np.zeros(row_count, np.int64),
        np.empty(row_count),
        np.empty(row_count),
    )
    for row in range(row_count):
        nearest_distance[row] = second_distance[row] = np.inf
        for medoid in range(medoid_distances.shape[1]):
            distance = medoid_distances[row, medoid]
            if distance < nearest_distance[row]:
                labels[row], nearest_distance[row], second_distance[row] = (
                    medoid,
                    distance,
                    nearest_distance[row],
                )
            elif distance < second_distance[row]:
                second_distance[row] = distance
    return _MedoidAssignment(labels, nearest_distance, second_distance)


METHOD = Method(
    name="kmedoids",
    title="k-medoids",
    guidance="Suits compact groups with outliers or categories; fails on rings and chains.",
    run=fit_kmedoids,
    parameters=(make_n_init_parameter(10),),
    get_metrics=lambda options: ALL_METRICS,
    get_row_limits=lambda space, options: compute_pairwise_limits(space, 10_000, 100_000),
    saved_records={"kmedoids": KMedoidsModel},
)
