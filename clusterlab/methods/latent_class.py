"""Latent class analysis: columns are conditionally independent given the class.

Lazarsfeld and Henry (1968), fitted by EM. A categorical column, or a numeric one with up to eleven
values, has a probability per level; other numeric columns are Gaussian. Missing values and unseen
levels are omitted from the likelihood. An iteration costs rows x columns x classes. It is
initialized by k-means, on a sample if the table is large. Ties go to the first class.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from clusterlab.geometry.distances import MIXED, NUMERIC
from clusterlab.geometry.space import MetricSpace
from clusterlab.methods.declaration import (
    EUCLIDEAN_METRICS,
    FittedModel,
    Method,
    Prediction,
    RowLimits,
    check_membership_size,
    is_finite_with_shape,
    is_in_range,
    make_n_init_parameter,
    make_stopping_parameters,
    to_hard_labels,
)
from clusterlab.methods.gaussians import compute_min_variances, normalize_log_densities
from clusterlab.methods.kmeans import fit_kmeans
from clusterlab.runtime.array_types import FloatArray, IntArray
from clusterlab.runtime.threads import map_parallel, map_row_chunks

_N_INIT, _MAX_ITER, _TOL = make_n_init_parameter(10), *make_stopping_parameters(500, 1e-6)
MAX_SCALE_LEVELS = 11
_RESTART_TOL = 2e-4
_CHUNK_SIZE = 8192
"""Rows per thread task."""
_MIN_PROBABILITY, _MIN_VARIANCE = 1e-10, 1e-3


@dataclass(frozen=True, eq=False)
class ItemEncoding:
    """Encodes rows as sufficient statistics: one-hot for a level; 1, z, z² for a number."""

    level_columns: IntArray
    level_values: FloatArray
    """The column index and value of each level, sorted by column and then by value."""
    numeric_columns: IntArray
    centers: FloatArray
    scales: FloatArray
    min_variances: FloatArray
    """Per numeric column: the standardization and the minimum variance of a class."""

    @property
    def free_parameters(self) -> int:
        """The number of free parameters per class, including its weight."""
        return (
            len(self.level_values)
            - len(np.unique(self.level_columns))
            + 2 * len(self.numeric_columns)
            + 1
        )

    def build_design_matrix(self, space: MetricSpace) -> sparse.csr_array:
        """Encode `space` with shape (rows, statistics). A column of weight 2 counts twice."""
        blocks = map_row_chunks(
            lambda chunk: self._build_design_chunk(space.take_rows(chunk)), len(space), _CHUNK_SIZE
        )
        return sparse.vstack(blocks, "csr")

    def _build_design_chunk(self, space: MetricSpace) -> sparse.csr_array:
        weights, numeric_count = _get_types_and_weights(space)[1], len(self.numeric_columns)
        columns, starts = np.unique(self.level_columns, return_index=True)
        shape = len(columns) + 3 * numeric_count, len(space)
        indices, values = np.empty(shape, np.int32), np.empty(shape)
        levels_by_column = np.split(self.level_values, starts)[1:]
        for index, (column, start, levels) in enumerate(
            zip(columns, starts, levels_by_column, strict=True)
        ):
            codes = np.searchsorted(levels, space.columns[column]).clip(max=len(levels) - 1)
            indices[index] = start + codes
            values[index] = weights[column] * (levels[codes] == space.columns[column])
        z_scores = (space.columns[self.numeric_columns] - self.centers[:, None]) / self.scales[
            :, None
        ]
        observed_weights, z_scores = (
            ~np.isnan(z_scores) * weights[self.numeric_columns, None],
            np.nan_to_num(z_scores),
        )
        indices[len(columns) :] = len(self.level_values) + np.arange(3 * numeric_count)[:, None]
        values[len(columns) :] = np.vstack(
            [observed_weights, observed_weights * z_scores, observed_weights * z_scores**2]
        )
        indptr = shape[0] * np.arange(len(space) + 1, dtype=np.int32)
        matrix_shape = len(space), len(self.level_values) + 3 * numeric_count
        return sparse.csr_array((values.T.ravel(), indices.T.ravel(), indptr), matrix_shape)


def _get_types_and_weights(space: MetricSpace) -> FloatArray:
    """Return column types and weights; all numeric with weight 1 unless the form is MIXED."""
    return (
        space.measure.mixed
        if space.measure.form == MIXED
        else np.outer([NUMERIC, 1.0], np.ones(space.width))
    )


def _fit_item_encoding(space: MetricSpace) -> ItemEncoding:
    types = _get_types_and_weights(space)[0]
    level_columns, level_values, numeric_columns = [], [np.empty(0)], []
    for column_index, column in enumerate(space.columns):
        levels = np.unique(column)
        levels = levels[~np.isnan(levels)]
        is_scale = len(levels) <= min(MAX_SCALE_LEVELS, max(2, len(column) // 2))
        if is_scale or types[column_index] != NUMERIC:
            level_columns += [column_index] * len(levels)
            level_values.append(levels)
        else:
            numeric_columns.append(column_index)
    values = space.points[:, numeric_columns]
    centers, scales = np.nanmean(values, axis=0), np.nanstd(values, axis=0)
    min_variances = np.maximum(compute_min_variances((values - centers) / scales), _MIN_VARIANCE)
    column_indices = np.array(level_columns, np.int64), np.array(numeric_columns, np.int64)
    return ItemEncoding(
        column_indices[0],
        np.concatenate(level_values),
        column_indices[1],
        centers,
        scales,
        min_variances,
    )


def get_sufficient_statistics(space: MetricSpace) -> tuple[ItemEncoding, sparse.csr_array]:
    return space.cache.get_or_compute(
        "items", lambda: ((items := _fit_item_encoding(space)), items.build_design_matrix(space))
    )


@dataclass(frozen=True, eq=False)
class LatentClasses:
    items: ItemEncoding
    weights: FloatArray
    probabilities: FloatArray
    """Shape (levels, classes)."""
    means: FloatArray
    variances: FloatArray
    """Shape (numeric columns, classes), standardized."""

    def run_e_step(self, design: sparse.csr_array) -> tuple[FloatArray, float]:
        """Return the memberships of the rows of `design` and their total log-likelihood."""
        precisions = 1 / self.variances
        log_normalizers = np.log(2 * np.pi * self.variances) + 2 * np.log(
            self.items.scales[:, None]
        )
        constants = -0.5 * (log_normalizers + self.means**2 * precisions)
        terms = [np.log(self.probabilities), constants, self.means * precisions, -precisions / 2]
        log_densities = np.ascontiguousarray((design @ np.vstack(terms) + np.log(self.weights)).T)
        memberships, log_likelihood = normalize_log_densities(log_densities)
        return np.ascontiguousarray(memberships.T), log_likelihood


def run_m_step(
    items: ItemEncoding, design: sparse.csr_array, memberships: FloatArray
) -> LatentClasses:
    """Estimate the class parameters from `design` and `memberships`."""
    return _estimate_parameters(items, *_sum_statistics(design, memberships))


def _sum_statistics(
    design: sparse.csr_array, memberships: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return each class's membership-weighted sum of every statistic, and its size."""
    return design.T @ memberships, np.einsum("ik->k", memberships)


def _estimate_parameters(items: ItemEncoding, sums: FloatArray, sizes: FloatArray) -> LatentClasses:
    counts = sums[: len(items.level_values)] + _MIN_PROBABILITY
    _, starts, level_groups = np.unique(items.level_columns, return_index=True, return_inverse=True)
    observed_counts, first_moments, second_moments = np.split(sums[len(items.level_values) :], 3)
    means = first_moments / (observed_counts + 1e-12)
    variances = np.maximum(
        second_moments / (observed_counts + 1e-12) - means**2, items.min_variances[:, None]
    )
    probabilities = counts / np.add.reduceat(counts, starts)[level_groups]
    weights = sizes + 1e-12
    return LatentClasses(items, weights / weights.sum(), probabilities, means, variances)


@dataclass(frozen=True, eq=False, kw_only=True)
class LatentClassModel(FittedModel):
    memberships: FloatArray
    model: LatentClasses
    log_likelihood: float
    """The total over the fitted rows."""
    n_iter: int

    @property
    def free_parameters(self) -> int:
        return len(self.model.weights) * self.model.items.free_parameters - 1

    @property
    def bic(self) -> float:
        """The Bayesian information criterion; lower is better, as for `aic`."""
        return float(self.free_parameters * np.log(len(self.labels)) - 2 * self.log_likelihood)

    @property
    def aic(self) -> float:
        return 2 * self.free_parameters - 2 * self.log_likelihood

    def is_valid(self, row_count: int, k: int, column_count: int) -> bool:
        model, items = self.model, self.model.items
        level_count, numeric_count = len(items.level_values), len(items.numeric_columns)
        return (
            is_finite_with_shape(items.level_columns, level_count)
            and is_in_range(np.r_[items.level_columns, items.numeric_columns], 0, column_count)
            and bool((np.diff(items.level_columns) >= 0).all())
            and all(
                is_finite_with_shape(array, numeric_count)
                for array in (items.centers, items.min_variances)
            )
            and is_finite_with_shape(np.log(items.scales), numeric_count)
            and is_finite_with_shape(np.log(model.weights), max(k, 1))
            and is_finite_with_shape(np.log(model.probabilities), level_count, k)
            and all(
                is_finite_with_shape(array, numeric_count, k)
                for array in (model.means, np.log(model.variances))
            )
        )

    def predict(self, training_space: MetricSpace, queries: MetricSpace) -> Prediction:
        check_membership_size(len(queries), len(self.model.weights))
        memberships, _ = self.model.run_e_step(self.model.items.build_design_matrix(queries))
        return Prediction(memberships.argmax(axis=1), memberships)


class _EMResult(NamedTuple):
    model: LatentClasses
    memberships: FloatArray
    log_likelihood: float
    n_iter: int


def _run_em(model: LatentClasses, design: sparse.csr_array, max_iter: int, tol: float) -> _EMResult:
    """Iterate EM until the log-likelihood gain per row is below `tol`, or for `max_iter`."""
    row_count, previous_log_likelihood, n_iter = design.shape[0], -np.inf, 0
    blocks = map_row_chunks(lambda chunk: design[chunk], row_count, _CHUNK_SIZE)

    def process_block(block: sparse.csr_array) -> tuple[FloatArray, float, FloatArray, FloatArray]:
        memberships, log_likelihood = model.run_e_step(block)
        return memberships, log_likelihood, *_sum_statistics(block, memberships)

    while True:
        memberships, *block_results = zip(*map_parallel(process_block, blocks), strict=True)
        log_likelihood, sums, sizes = (
            np.sum(block_values, axis=0) for block_values in block_results
        )
        if n_iter == max_iter or (
            tol > 0 and log_likelihood - previous_log_likelihood < tol * row_count
        ):
            return _EMResult(model, np.vstack(memberships), float(log_likelihood), n_iter)
        model, previous_log_likelihood, n_iter = (
            _estimate_parameters(model.items, sums, sizes),
            float(log_likelihood),
            n_iter + 1,
        )


def fit_latent_class(
    space: MetricSpace,
    k: int,
    seed: int = 0,
    n_init: int = _N_INIT.default,
    max_iter: int = _MAX_ITER.default,
    tol: float = _TOL.default,
) -> LatentClassModel:
    check_membership_size(len(space), k)
    items, design = get_sufficient_statistics(space)
    sample_design = design[space.sample_indices(max(3000, 100 * k), seed)]
    # For k-means, halve the z-scores to weigh about as much as a level; drop 1 and z².
    level_count, numeric_count = len(items.level_values), len(items.numeric_columns)
    z_scores = sample_design[:, level_count + numeric_count : level_count + 2 * numeric_count] / 2
    points = sparse.hstack([sample_design[:, :level_count], z_scores]).toarray(order="C")

    def run_restart(restart_index: int) -> _EMResult:
        labels = fit_kmeans(points, k, seed + restart_index, n_init=1, tol=1e-2).labels
        initial_model = run_m_step(items, sample_design, 0.9 * np.eye(k)[labels] + 0.1 / k)
        return _run_em(initial_model, sample_design, max_iter, max(tol, _RESTART_TOL))

    runs = map_parallel(run_restart, range(n_init))
    best = _run_em(
        max(runs, key=lambda run: round(run.log_likelihood, 6)).model, design, max_iter, tol
    )
    missing_values_note = "Latent classes need no gaps filled: each was left out of the likelihood."
    return LatentClassModel(
        labels=to_hard_labels(best.memberships),
        memberships=best.memberships,
        notes=(missing_values_note,) if np.isnan(space.points).any() else (),
        model=best.model,
        log_likelihood=best.log_likelihood,
        n_iter=best.n_iter,
    )


METHOD = Method(
    name="latent",
    title="Types of answers (latent classes)",
    prose_name="latent class analysis fitted by EM",
    guidance="Suits categories, scales and mixed tables with gaps; fails on rings and chains.",
    run=fit_latent_class,
    parameters=(_N_INIT, _MAX_ITER, _TOL),
    get_metrics=lambda options: ("gower", "hamming", *EUCLIDEAN_METRICS),
    depends_on_axes=lambda options: True,
    preferred_metric="gower",
    get_row_limits=lambda space, options: RowLimits(
        max(4000, 3_000_000 // max(space.width, 15)), 10**9
    ),
    has_likelihood=True,
    refit_options={"n_init": 3, "tol": 1e-3},
    saved_records={"latent": LatentClassModel, "classes": LatentClasses, "items": ItemEncoding},
)
