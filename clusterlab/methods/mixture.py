"""Gaussian mixture with k components, fitted by EM.

Dempster, Laird and Rubin (1977). The E step computes each row's membership in each component; the M
step refits the components to those memberships. An iteration costs rows x clusters x columns
squared (x columns for diagonal covariances). It is initialized by k-means, on a sample if the table
is large. The second restart uses whitened rows, which separates parallel elongated clusters. Ties
go to the first component.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from clusterlab.geometry.axes import can_whiten, compute_whitening_matrix
from clusterlab.geometry.space import MetricSpace
from clusterlab.methods.centers import assign_to_centers, get_last, sample_coreset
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
from clusterlab.methods.gaussians import (
    Gaussians,
    Moments,
    VarianceFloor,
    compute_min_variances,
    make_tied_e_step,
    run_e_step,
    run_m_step,
)
from clusterlab.methods.kmeans import INIT_PARAMETER, fit_kmeans
from clusterlab.runtime.array_types import FloatArray, IntArray
from clusterlab.runtime.errors import ClusterlabError
from clusterlab.runtime.threads import map_parallel

_N_INIT, _MAX_ITER, _TOL = make_n_init_parameter(5), *make_stopping_parameters(200, 1e-4)


@dataclass(frozen=True, eq=False, kw_only=True)
class MixtureModel(FittedModel):
    memberships: FloatArray
    model: Gaussians
    covariance_type: str
    log_likelihood: float
    """The total over the fitted rows."""
    n_iter: int

    @property
    def centers(self) -> FloatArray:
        return self.model.means

    @property
    def free_parameters(self) -> int:
        k, column_count = self.model.means.shape
        full_count = column_count * (column_count + 1) // 2
        covariance_counts = {
            "full": k * full_count,
            "tied": full_count,
            "diag": k * column_count,
            "spherical": k,
        }
        return k - 1 + k * column_count + covariance_counts[self.covariance_type]

    @property
    def bic(self) -> float:
        """The Bayesian information criterion; lower is better, as for `aic`."""
        return float(self.free_parameters * np.log(len(self.labels)) - 2 * self.log_likelihood)

    @property
    def aic(self) -> float:
        return 2 * self.free_parameters - 2 * self.log_likelihood

    def get_resolved_options(self) -> dict[str, Any]:
        return {"covariance_type": self.covariance_type}

    def is_valid(self, row_count: int, k: int, column_count: int) -> bool:
        model = self.model
        return (
            is_finite_with_shape(model.weights, max(k, 1))
            and is_finite_with_shape(model.means, k, column_count)
            and is_finite_with_shape(
                model.covariances, k, 1 if model.is_diagonal else column_count, column_count
            )
            and is_finite_with_shape(model.compute_whitening_factors()[1], k)
            and self.free_parameters > 0
        )

    def predict(self, training_space: MetricSpace, queries: MetricSpace) -> Prediction:
        memberships = compute_memberships(queries.points, self.model)
        return Prediction(memberships.argmax(axis=1), memberships)


class EMStep(NamedTuple):
    iteration: int
    model: Gaussians
    log_likelihood: float


def compute_memberships(points: FloatArray, model: Gaussians) -> FloatArray:
    check_membership_size(len(points), len(model.means))
    memberships = np.empty((len(points), len(model.means)))
    run_e_step(points, model, memberships)
    return memberships


def compute_variance_floor(points: FloatArray) -> VarianceFloor:
    """Compute the variance floor. The ridge is 1e-6 of each column's variance, so scale-free."""
    variances = (points - points[0]).var(axis=0)
    ridge = 1e-6 * np.where(variances > 0, variances, variances.max() or 1.0)
    return VarianceFloor(ridge, compute_min_variances(points))


def initialize_gaussians(
    points: FloatArray, centers: FloatArray, covariance_type: str, floor: VarianceFloor
) -> Gaussians:
    """Fit one Gaussian to the `points` nearest to each of `centers`."""
    return _fit_gaussians_to_labels(
        points, assign_to_centers(points, centers).labels, centers, covariance_type, floor
    )


def _fit_gaussians_to_labels(
    points: FloatArray,
    labels: IntArray,
    centers: FloatArray,
    covariance_type: str,
    floor: VarianceFloor,
) -> Gaussians:
    """Fit one Gaussian per label. `centers` approximate the means, for numerical stability."""
    cluster_offsets = [points[labels == cluster] - center for cluster, center in enumerate(centers)]
    is_diagonal = covariance_type in ("diag", "spherical")
    moments = Moments(
        0.0,
        np.array([len(offsets) for offsets in cluster_offsets], dtype=float),
        np.array([offsets.sum(axis=0) for offsets in cluster_offsets]),
        np.array(
            [
                (g * g).sum(axis=0, keepdims=True) if is_diagonal else g.T @ g
                for g in cluster_offsets
            ]
        ),
    )
    return run_m_step(centers, moments, covariance_type, floor)


def iter_em_steps(
    points: FloatArray,
    model: Gaussians,
    covariance_type: str,
    floor: VarianceFloor,
    max_iter: int = _MAX_ITER.default,
    tol: float = _TOL.default,
) -> Iterator[EMStep]:
    """Yield the initial state and each EM iteration until the gain per row is below `tol`."""
    previous_log_likelihood, is_tied = -np.inf, covariance_type == "tied" and points.shape[1] > 1
    e_step = make_tied_e_step(points) if is_tied else partial(run_e_step, points)
    for iteration in range(max_iter + 1):
        moments = e_step(model)
        yield EMStep(iteration, model, moments.log_likelihood)
        if tol > 0 and moments.log_likelihood - previous_log_likelihood < tol * len(points):
            return
        previous_log_likelihood = moments.log_likelihood
        model = run_m_step(model.means, moments, covariance_type, floor)


def fit_mixture(
    space: MetricSpace,
    k: int,
    seed: int = 0,
    covariance_type: str | None = None,
    n_init: int = _N_INIT.default,
    max_iter: int = _MAX_ITER.default,
    tol: float = _TOL.default,
    init: Any = "k-means++",
) -> MixtureModel:
    check_membership_size(len(space), k)
    points = space.points
    resolved_type = _resolve_covariance_type(space, k, covariance_type)
    floor = space.cache.get_or_compute("variance floor", lambda: compute_variance_floor(points))
    # Discard the weights: initialization only needs every cluster to be represented.
    sample = sample_coreset(points, max(3000, 100 * k), np.random.default_rng(seed))[0]

    def run_to_convergence(rows: FloatArray, model: Gaussians) -> EMStep:
        return get_last(iter_em_steps(rows, model, resolved_type, floor, max_iter, tol))

    def run_from_labels(labels: IntArray) -> EMStep:
        first_members = sample[(labels == np.arange(k)[:, None]).argmax(axis=1)]
        return run_to_convergence(
            sample, _fit_gaussians_to_labels(sample, labels, first_members, resolved_type, floor)
        )

    def run_restart(restart_index: int) -> EMStep:
        if restart_index == 1 and resolved_type in ("full", "tied") and can_whiten(*sample.shape):
            whitened = (sample - sample[0]) @ compute_whitening_matrix(sample)
            return run_from_labels(fit_kmeans(whitened, k, seed, n_init=5, tol=1e-3).labels)
        if restart_index == 4 and resolved_type == "full" and points.shape[1] > 1:
            # Label by direction from the mean, for crossing clusters that k-means cannot separate.
            axes = np.random.default_rng(seed).normal(size=(points.shape[1], k))
            labels = np.abs((sample - sample.mean(axis=0)) @ axes).argmax(axis=1)
            if len(np.unique(labels)) == k:
                return run_from_labels(labels)
        # The first restart uses the best of 5 k-means runs; the rest use 1, for diversity.
        seed_offset = restart_index if restart_index < 2 else restart_index - 1
        kmeans_model = fit_kmeans(
            sample, k, seed + seed_offset, init, n_init=1 if restart_index else 5, tol=1e-3
        )
        return run_to_convergence(
            sample, initialize_gaussians(sample, kmeans_model.centers, resolved_type, floor)
        )

    runs = map_parallel(run_restart, range(n_init if isinstance(init, str) else 1))
    max_log_likelihood = max(run.log_likelihood for run in runs)
    best = next(
        run for run in runs if run.log_likelihood >= max_log_likelihood - 1e-9 * len(sample)
    )
    if sample is not points:
        best = run_to_convergence(points, best.model)
    memberships = compute_memberships(points, best.model)
    return MixtureModel(
        labels=to_hard_labels(memberships),
        memberships=memberships,
        model=best.model,
        covariance_type=resolved_type,
        log_likelihood=best.log_likelihood,
        n_iter=best.iteration,
    )


def _resolve_covariance_type(space: MetricSpace, k: int, requested_type: str | None) -> str:
    """Validate `requested_type`; if None, use "full" given enough rows per column, else "diag"."""
    if requested_type is None:
        can_fit_full = space.width <= 3 or (space.width <= 50 and len(space) >= 4 * k * space.width)
        return "full" if can_fit_full else "diag"
    if requested_type in ("full", "tied") and k * space.width**2 > 4_000_000:
        raise ClusterlabError(
            f"Tilted bells for {k:,} clusters in {space.width:,} columns would not fit in memory. "
            "Choose the upright (diag) shape, or fewer columns."
        )
    return requested_type


METHOD = Method(
    name="mixture",
    title="Gaussian mixture",
    prose_name="a Gaussian mixture fitted by EM",
    guidance="Suits oval groups that overlap or differ in size; fails on rings and very few rows.",
    run=fit_mixture,
    parameters=(
        Parameter(
            "covariance_type",
            "Cluster shape",
            "Freer shapes fit better but need more rows.",
            None,
            {
                "full": "Any oval (full)",
                "tied": "One shared oval (tied)",
                "diag": "Upright ovals (diagonal)",
                "spherical": "Round (spherical)",
            },
        ),
        INIT_PARAMETER,
        _N_INIT,
        _MAX_ITER,
        _TOL,
    ),
    get_metrics=lambda options: EUCLIDEAN_METRICS,
    get_row_limits=lambda space, options: RowLimits(
        max(4000, 1_000_000 // max(space.width, 10)), 10**9
    ),
    depends_on_axes=lambda options: True,
    has_likelihood=True,
    saved_records={"mixture": MixtureModel, "gaussians": Gaussians},
)
