"""k-means: alternately assign rows to the nearest center and move centers to their means.

Lloyd (1982). An iteration costs rows x clusters x columns. On a large table the restarts run on a
weighted sample and the best is refined on all rows. Ties go to the first center; the center of an
empty cluster moves to the row with the highest cost.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from clusterlab.geometry.space import MetricSpace
from clusterlab.methods.centers import (
    Assignment,
    assign_rows,
    assign_to_centers,
    find_first_minimum,
    get_last,
    initialize_centers,
    sample_coreset,
    validate_initial_centers,
)
from clusterlab.methods.declaration import (
    EUCLIDEAN_METRICS,
    FittedModel,
    Method,
    Parameter,
    Prediction,
    RowLimits,
    is_finite_with_shape,
    make_n_init_parameter,
    make_stopping_parameters,
)
from clusterlab.runtime.array_types import FloatArray, IntArray
from clusterlab.runtime.compiled import kernel
from clusterlab.runtime.threads import map_parallel

_N_INIT, _MAX_ITER, _TOL = make_n_init_parameter(10), *make_stopping_parameters(300, 1e-5)


@dataclass(frozen=True, eq=False, kw_only=True)
class KMeansModel(FittedModel):
    centers: FloatArray
    inertia: float
    """The sum of squared distances from the rows to their centers."""
    n_iter: int

    def is_valid(self, row_count: int, k: int, column_count: int) -> bool:
        return k > 0 and is_finite_with_shape(self.centers, k, column_count)

    def predict(self, training_space: MetricSpace, queries: MetricSpace) -> Prediction:
        return Prediction(assign_to_centers(queries.points, self.centers).labels)


class LloydStep(NamedTuple):
    """The centers and labels after one iteration."""

    iteration: int
    centers: FloatArray
    labels: IntArray
    inertia: float


def iter_lloyd_steps(
    points: FloatArray,
    centers: FloatArray,
    weights: FloatArray | None = None,
    max_iter: int = _MAX_ITER.default,
    tol: float = _TOL.default,
) -> Iterator[LloydStep]:
    """Yield the initial state and each iteration until the relative gain is at most `tol`."""
    for iteration in range(max_iter + 1):
        centers, assignment = _assign_without_empty_clusters(points, centers, weights)
        yield LloydStep(iteration, centers, assignment.labels, assignment.inertia)
        means, gain = _update_centers(centers, assignment.sums, assignment.cluster_weights)
        if _has_converged(gain, assignment.inertia, len(points), float(tol)):
            return
        centers = means


@kernel
def _has_converged(gain: float, inertia: float, row_count: int, tol: float) -> bool:
    """Test `gain` against `tol`. Up to 2,000 rows, require that no label changes."""
    return tol > 0 and gain <= (tol if row_count > 2000 else 1e-14) * inertia


def _run_lloyd(
    points: FloatArray, centers: FloatArray, weights: FloatArray | None, max_iter: int, tol: float
) -> LloydStep:
    """Return the last step of `iter_lloyd_steps`; small inputs use a compiled loop for speed."""
    completed_iterations = 0
    if len(points) * centers.size <= 2**18:
        row_weights = np.ones(len(points)) if weights is None else weights
        centers, completed_iterations = _run_compiled_lloyd(
            points, row_weights, centers, min(max_iter, 300), float(tol)
        )
    last_step = get_last(
        iter_lloyd_steps(points, centers, weights, max_iter - completed_iterations, tol)
    )
    return last_step._replace(iteration=completed_iterations + last_step.iteration)


@kernel
def _run_compiled_lloyd(
    points: FloatArray, weights: FloatArray, centers: FloatArray, max_iter: int, tol: float
) -> tuple[FloatArray, int]:
    """Iterate until convergence, `max_iter` or an empty cluster; return centers and iterations."""
    labels, costs = np.empty(len(points), np.int64), np.empty(len(points))
    for iteration in range(max_iter):
        sums, cluster_weights, inertia = assign_rows(points, weights, centers, labels, costs)
        means, gain = _update_centers(centers, sums, cluster_weights)
        if cluster_weights.min() == 0 or _has_converged(gain, inertia, len(points), tol):
            return centers, iteration
        centers = means
    return centers, max_iter


@kernel
def _update_centers(
    centers: FloatArray, sums: FloatArray, cluster_weights: FloatArray
) -> tuple[FloatArray, float]:
    """Return the cluster means and the decrease in inertia from moving `centers` to them."""
    means, gain = centers.copy(), 0.0
    for c in range(len(centers)):
        for j in range(centers.shape[1] if cluster_weights[c] > 0 else 0):
            means[c, j] = sums[c, j] / cluster_weights[c]
            gain += cluster_weights[c] * (means[c, j] - centers[c, j]) ** 2
    return means, gain


def _assign_without_empty_clusters(
    points: FloatArray, centers: FloatArray, weights: FloatArray | None
) -> tuple[FloatArray, Assignment]:
    assignment = assign_to_centers(points, centers, weights)
    while assignment.inertia > 0 and not assignment.cluster_weights.all():
        centers = centers.copy()
        costliest_row = (
            assignment.costs if weights is None else assignment.costs * weights
        ).argmax()
        centers[assignment.cluster_weights.argmin()] = points[costliest_row]
        assignment = assign_to_centers(points, centers, weights)
    return centers, assignment


def fit_kmeans(
    points: FloatArray,
    k: int,
    seed: int = 0,
    init: Any = "k-means++",
    n_init: int = _N_INIT.default,
    max_iter: int = _MAX_ITER.default,
    tol: float = _TOL.default,
    weights: FloatArray | None = None,
) -> KMeansModel:
    """Fit k-means. `points` must be contiguous float64 with at least `k` distinct rows."""

    def run_to_convergence(
        rows: FloatArray, row_weights: FloatArray | None, centers: FloatArray
    ) -> LloydStep:
        return _run_lloyd(rows, centers, row_weights, max_iter, tol)

    if isinstance(init, str):
        sample_size = max(4096, 256 * k) if k < 64 else max(16_384, 16 * k)
        sample, row_weights = sample_coreset(
            points, sample_size, np.random.default_rng(seed), weights
        )
        if len(sample) < k:
            sample, row_weights = points, np.ones(len(points)) if weights is None else weights

        def run_restart(restart_index: int) -> LloydStep:
            rng = np.random.default_rng([seed, restart_index])
            return run_to_convergence(
                sample, row_weights, initialize_centers(sample, k, init, rng, row_weights)
            )

        if sample.size * k > 50_000:
            runs = map_parallel(run_restart, range(n_init))
        else:  # Thread overhead exceeds the gain on a tiny table.
            runs = [run_restart(restart_index) for restart_index in range(n_init)]
        best = runs[find_first_minimum([run.inertia for run in runs])]
        if sample is not points:
            best = run_to_convergence(points, weights, best.centers)
    else:
        best = run_to_convergence(
            points, weights, validate_initial_centers(init, k, points.shape[1])
        )
    return KMeansModel(
        labels=best.labels, centers=best.centers, inertia=best.inertia, n_iter=best.iteration + 1
    )


INIT_PARAMETER = Parameter(
    "init",
    "Starting centres",
    "k-means++ spreads the starts out, which usually ends better.",
    "k-means++",
    {"k-means++": "Spread out (k-means++)", "random": "Random rows"},
    is_advanced=True,
    accepts_centers=True,
)
METHOD = Method(
    name="kmeans",
    title="k-means",
    guidance="Suits round groups of similar size; fails on rings, chains and far outliers.",
    run=lambda space, **settings: fit_kmeans(space.points, **settings),
    parameters=(INIT_PARAMETER, _N_INIT, _MAX_ITER, _TOL),
    get_metrics=lambda options: EUCLIDEAN_METRICS,
    get_row_limits=lambda space, options: RowLimits(10**9, 10**9),
    saved_records={"kmeans": KMeansModel},
)
