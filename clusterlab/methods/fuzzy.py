"""Fuzzy c-means: each row has a membership in every cluster, higher for nearer centers.

Bezdek (1981). An iteration costs rows x clusters x columns. It is initialized by k-means. A row
that coincides with a center has membership 1 in it. In high dimensions the standard fuzzifier m = 2
collapses the centers, so the default is the largest candidate that keeps them separated.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from clusterlab.geometry.distances import BLOCK_SIZE, compute_squared_distances, load_block
from clusterlab.geometry.metrics import make_space
from clusterlab.geometry.space import MetricSpace
from clusterlab.methods.centers import get_chunk_size, get_last, validate_initial_centers
from clusterlab.methods.declaration import (
    EUCLIDEAN_METRICS,
    FittedModel,
    Method,
    Parameter,
    Prediction,
    RowLimits,
    check_membership_size,
    is_finite_with_shape,
    make_n_init_parameter,
    make_stopping_parameters,
    to_hard_labels,
)
from clusterlab.methods.kmeans import INIT_PARAMETER, fit_kmeans
from clusterlab.runtime.array_types import FloatArray
from clusterlab.runtime.compiled import kernel, routine
from clusterlab.runtime.threads import sum_row_chunks

_M_CANDIDATES = (2.0, 1.5, 1.25, 1.1, 1.05)

_N_INIT, _MAX_ITER, _TOL = make_n_init_parameter(10), *make_stopping_parameters(300, 1e-7)


@dataclass(frozen=True, eq=False, kw_only=True)
class FuzzyModel(FittedModel):
    memberships: FloatArray
    centers: FloatArray
    m: float
    objective: float
    n_iter: int

    @property
    def partition_coefficient(self) -> float:
        """1 for a hard partition, 1/k for uniform memberships."""
        return float((self.memberships**2).sum() / len(self.labels))

    @property
    def partition_entropy(self) -> float:
        positive_memberships = self.memberships[self.memberships > 0]
        return float(
            -(positive_memberships * np.log(positive_memberships)).sum() / len(self.labels)
        )

    def get_resolved_options(self) -> dict[str, Any]:
        return {"m": self.m}

    def is_valid(self, row_count: int, k: int, column_count: int) -> bool:
        return k > 0 and is_finite_with_shape(self.centers, k, column_count) and self.m > 1

    def predict(self, training_space: MetricSpace, queries: MetricSpace) -> Prediction:
        memberships = compute_memberships(queries.points, self.centers, self.m)
        return Prediction(memberships.argmax(axis=1), memberships)


class FuzzyStep(NamedTuple):
    iteration: int
    centers: FloatArray
    objective: float
    """The sum of membership ** m times squared distance."""


def iter_fuzzy_steps(
    points: FloatArray,
    centers: FloatArray,
    m: float,
    max_iter: int = _MAX_ITER.default,
    tol: float = _TOL.default,
) -> Iterator[FuzzyStep]:
    """Yield the initial state and each iteration until the relative decrease is at most `tol`."""
    previous_objective, no_memberships = np.inf, np.empty((0, len(centers)))
    for iteration in range(max_iter + 1):
        objective, next_centers = _run_iteration(points, centers, m, no_memberships)
        yield FuzzyStep(iteration, centers, objective)
        if tol > 0 and previous_objective - objective <= tol * objective:
            return
        previous_objective, centers = objective, next_centers


def compute_memberships(points: FloatArray, centers: FloatArray, m: float) -> FloatArray:
    check_membership_size(len(points), len(centers))
    memberships = np.empty((len(points), len(centers)))
    _run_iteration(points, centers, m, memberships)
    return memberships


def fit_fuzzy(
    space: MetricSpace,
    k: int,
    seed: int = 0,
    m: float | None = None,
    init: Any = "k-means++",
    n_init: int = _N_INIT.default,
    max_iter: int = _MAX_ITER.default,
    tol: float = _TOL.default,
) -> FuzzyModel:
    check_membership_size(len(space), k)
    if isinstance(init, str):
        initial_centers = fit_kmeans(space.points, k, seed, init, n_init, tol=1e-3).centers
    else:
        initial_centers = validate_initial_centers(init, k, space.width)
    if m is None:
        sample = space.get_sample(2000, seed).points
        trials = (
            (m, get_last(iter_fuzzy_steps(sample, initial_centers, m, tol=1e-6)))
            for m in _M_CANDIDATES
        )
        m = next(
            (
                m
                for m, last_step in trials
                if _compute_separation_ratio(last_step.centers, initial_centers) > 0.5
            ),
            _M_CANDIDATES[-1],
        )
    last_step = get_last(iter_fuzzy_steps(space.points, initial_centers, m, max_iter, tol))
    memberships = compute_memberships(space.points, last_step.centers, m)
    collapse_note = (
        f"At fuzziness {m:g} some centres have collapsed onto one another, so their clusters "
        "cannot be told apart. Lower the fuzziness or the number of clusters."
    )
    return FuzzyModel(
        labels=to_hard_labels(memberships),
        memberships=memberships,
        centers=last_step.centers,
        m=m,
        objective=last_step.objective,
        n_iter=last_step.iteration,
        notes=(collapse_note,)
        if _compute_separation_ratio(last_step.centers, initial_centers) < 0.1
        else (),
    )


def _compute_separation_ratio(centers: FloatArray, initial_centers: FloatArray) -> float:
    """Return the minimum distance between `centers` relative to that of `initial_centers`."""
    if len(centers) == 1:
        return 1.0
    final_distance, initial_distance = (
        np.sort(make_space(c).compute_distances())[:, 1].min() for c in (centers, initial_centers)
    )
    return float(final_distance / initial_distance) if initial_distance > 0 else 0.0


def _run_iteration(
    points: FloatArray, centers: FloatArray, m: float, memberships: FloatArray
) -> tuple[float, FloatArray]:
    """Return the objective and the updated centers; fill `memberships` unless it is empty."""
    objective, sums, cluster_weights = sum_row_chunks(
        lambda chunk: _accumulate_center_sums(points[chunk], centers, m, memberships[chunk]),
        len(points),
        get_chunk_size(len(points), centers) // 2,
    )
    return objective, np.divide(
        sums, cluster_weights, out=centers.copy(), where=cluster_weights > 0
    )


@routine
def _compute_powers(values: FloatArray, count: int, power: float, out: FloatArray) -> None:
    """Write `values ** power` to `out`, using much faster multiplication for integer powers."""
    integer_power = int(power + 0.5) if power < 21 else 0
    if integer_power < 1 or abs(power - integer_power) > 1e-12:
        for i in range(count):
            out[i] = values[i] ** power
        return
    for i in range(count):
        out[i] = values[i]
    for _ in range(integer_power - 1):
        for i in range(count):
            out[i] *= values[i]


@kernel
def _accumulate_center_sums(
    points: FloatArray, centers: FloatArray, m: float, memberships: FloatArray
) -> tuple[float, FloatArray, FloatArray]:
    """Return the objective and the weighted sums and total weights of the next centers.

    With r = (minimum squared distance) / (squared distance), which cannot overflow, a membership u
    is r ** (1 / (m - 1)) divided by the total of those, and u ** m = u * r / total ** (m - 1).
    """
    k, column_count = centers.shape
    block, ratios, weights = (
        np.empty((column_count, BLOCK_SIZE)),
        np.empty((k, BLOCK_SIZE)),
        np.empty((k, BLOCK_SIZE)),
    )
    min_distances, total, damping = np.empty(BLOCK_SIZE), np.empty(BLOCK_SIZE), np.empty(BLOCK_SIZE)
    objective, sums, cluster_weights = 0.0, np.zeros((k, column_count)), np.zeros((k, 1))
    for start in range(0, len(points), BLOCK_SIZE):
        count = min(BLOCK_SIZE, len(points) - start)
        load_block(points, start, count, block)
        for i in range(count):
            min_distances[i], total[i] = np.inf, 0.0
        for c in range(k):
            compute_squared_distances(block, 0, count, centers[c], ratios[c])
            for i in range(count):
                min_distances[i] = min(min_distances[i], ratios[c, i])
        for c in range(k):
            for i in range(count):
                ratios[c, i] = min_distances[i] / ratios[c, i] if ratios[c, i] > 0 else 1.0
            _compute_powers(ratios[c], count, 1 / (m - 1), weights[c])
            for i in range(count):
                total[i] += weights[c, i]
        for i in range(count):
            total[i] = 1 / total[i]
        _compute_powers(total, count, m - 1, damping)
        for i in range(count):
            objective += min_distances[i] * damping[i]
        for c in range(k):
            for i in range(count if len(memberships) else 0):
                memberships[start + i, c] = weights[c, i] * total[i]
            total_weight = 0.0
            for i in range(count):
                weights[c, i] *= total[i] * ratios[c, i] * damping[i]
                total_weight += weights[c, i]
            cluster_weights[c, 0] += total_weight
            for j in range(column_count):
                weighted_sum = 0.0
                for i in range(count):
                    weighted_sum += weights[c, i] * block[j, i]
                sums[c, j] += weighted_sum
    return objective, sums, cluster_weights


METHOD = Method(
    name="fuzzy",
    title="Fuzzy c-means",
    prose_name="fuzzy c-means",
    guidance="Suits round groups that blend into each other; fails on rings and unequal sizes.",
    run=fit_fuzzy,
    parameters=(
        Parameter(
            "m",
            "Fuzziness",
            "Near 1 each row is in one cluster; higher values share rows more evenly.",
            None,
            low=1,
            high=20,
            excludes_low=True,
            slider_range=(1.05, 4),
        ),
        INIT_PARAMETER,
        _N_INIT,
        _MAX_ITER,
        _TOL,
    ),
    get_metrics=lambda options: EUCLIDEAN_METRICS,
    get_row_limits=lambda space, options: RowLimits(
        max(2000, 1_000_000 // max(space.width, 10)), 10**9
    ),
    saved_records={"fuzzy": FuzzyModel},
)
