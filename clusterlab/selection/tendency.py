"""Cluster tendency: whether a table has natural groups, independently of any labels.

Each statistic has two fitted thresholds: "weak", which 1% of simulated tables without groups
reach, and "strong", which none did.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy import special

from clusterlab.geometry.distances import MIXED
from clusterlab.geometry.metrics import make_space
from clusterlab.geometry.space import MetricSpace
from clusterlab.methods.agglomerative import build_linkage
from clusterlab.methods.hierarchy import cut_tree
from clusterlab.methods.kmeans import fit_kmeans
from clusterlab.methods.latent_class import fit_latent_class
from clusterlab.methods.mixture import fit_mixture
from clusterlab.methods.settings import Settings
from clusterlab.preparation import PreparedData
from clusterlab.preparation.scaling import compute_moments
from clusterlab.runtime import progress
from clusterlab.runtime.array_types import FloatArray, IntArray
from clusterlab.runtime.offloading import offload_task
from clusterlab.selection.boundaries import (
    Boundaries,
    assign_noise,
    compute_discriminants,
    count_in_windows,
    estimate_gaussians,
    find_boundaries,
    split_by_label,
)
from clusterlab.selection.graph import NeighborGraph, count_levels, get_neighbor_graph
from clusterlab.selection.model import load_weights
from clusterlab.selection.sampling import TableSample, draw_sample, find_independent_rows

_MAX_SAMPLE_SIZE = 2500
"""The thresholds are calibrated for up to this many rows."""
_NULL_SAMPLE_COUNT, _MAX_NULL_ROWS, _MAX_NULL_CELLS = 10, 800, 40_000


@dataclass(frozen=True, eq=False)
class Tendency:
    """The statistics of one sample. Each is computed when it is first needed."""

    sample: TableSample
    row_count: int
    """The number of independent rows in the whole table."""
    column_count: int
    replication: Tendency | None = None
    """The tendency of a second sample, if the table is large enough for one."""

    @property
    def has_enough_rows(self) -> bool:
        """Whether simulated groups of ordinary strength are detected 80% of the time."""
        power = load_weights()["power"]
        log_columns = np.log(self.column_count), np.log(power["columns"])
        return bool(self.row_count >= np.interp(*log_columns, power["rows"]))

    def has_signs(self, strength: str = "weak") -> bool:
        """Return whether any statistic reaches its threshold. A weak sign must replicate."""
        if next(self.iter_signs(strength), None) is None:
            return False
        return (
            self.replication is None
            or self.replication.has_signs()
            or (strength == "strong" or self.has_signs("strong"))
        )

    def iter_signs(self, strength: str = "weak") -> Iterator[str]:
        thresholds = load_weights()["tendency"][strength]
        return (name for name, value in self.iter_statistics() if value >= thresholds[name])

    def iter_statistics(self) -> Iterator[tuple[str, float]]:
        """Yield the names and values of the statistics that apply to this table."""
        if (space := self._numeric_space) is not None and _is_testable(space):
            yield from _run_cached(_probe_boundaries, space).items()
            if space.has_coordinates and space.width > 1 and len(space) >= 20:
                yield "tightness", _run_cached(_test_tightness, space)
        if (answers := self._categorical_space) is not None and _is_testable(answers):
            yield "likelihood_ratio", _run_cached(_test_latent_classes, answers)

    @cached_property
    def _numeric_space(self) -> MetricSpace | None:
        """The sample without its categories, whose levels always form clumps."""
        if not self.sample.is_categorical.any():
            return self.sample.space
        values = self.sample.values[:, ~self.sample.is_categorical]
        means, variances = compute_moments(values)
        z_scores = np.nan_to_num((values - means) / np.sqrt(variances))
        return make_space(z_scores) if values.size else None

    @cached_property
    def _categorical_space(self) -> MetricSpace | None:
        if not self.sample.is_categorical.any():
            return None
        codes = _collapse_one_hot(self.sample.values[:, self.sample.is_categorical])
        return make_space(codes, "hamming") if codes.shape[1] > 1 else None


def get_tendency(prepared: PreparedData, settings: Settings) -> Tendency:
    """Return the cached tendency of `prepared` under the metric and seed of `settings`."""
    space = prepared.get_space(settings.metric, settings.p)
    # Under a mixed metric any two answer patterns look separated, and under the cosine the
    # centered rows of any elongated cloud gather at two poles.
    is_centered = prepared.config.scaling in ("standard", "log", "robust")
    if space.measure.form == MIXED or (is_centered and settings.metric == "cosine"):
        space = prepared.get_space()
    space = prepared.centered_series_space or space

    def build_tendency() -> Tendency:
        max_size = _MAX_SAMPLE_SIZE if space.has_coordinates else 1500
        size = int(np.clip(200_000 // space.width, 1000, max_size))
        shape = len(find_independent_rows(space)), len(prepared.columns)
        draw = partial(draw_sample, prepared, space, size)
        replication = Tendency(draw(settings.seed + 1), *shape) if shape[0] >= 2 * size else None
        return Tendency(draw(settings.seed), *shape, replication)

    return space.cache.get_or_compute(("tendency", settings.seed), build_tendency)


def _run_cached[Result](test: Callable[[MetricSpace], Result], space: MetricSpace) -> Result:
    run_test = partial(offload_task, partial(test, space), space.points.size)
    return space.cache.get_or_compute(test.__name__, run_test)


def _is_testable(space: MetricSpace) -> bool:
    return len(space) >= 6 and space.count_distinct(2) > 1


def _collapse_one_hot(codes: FloatArray) -> FloatArray:
    """Replace each run of mutually exclusive, exhaustive binary columns by one category."""
    is_set = codes == np.fmax.reduce(codes)
    is_binary = (is_set | (codes == np.fmin.reduce(codes))).all(axis=0)
    starts = [0]
    for index in range(1, codes.shape[1]):
        overlaps = (is_set[:, starts[-1] : index].any(axis=1) & is_set[:, index]).any()
        if overlaps or not is_binary[index - 1 : index + 1].all():
            starts.append(index)
    columns = []
    for start, end in pairwise([*starts, codes.shape[1]]):
        is_one_hot = end - start > 1 and is_set[:, start:end].any(axis=1).all()
        columns += [is_set[:, start:end].argmax(axis=1)] if is_one_hot else list(codes.T[start:end])
    return np.column_stack(columns)


def _get_leading_axes(graph: NeighborGraph) -> FloatArray:
    """Keep one axis per 30 rows, since a search among more would find a dip by chance."""
    return np.ascontiguousarray(graph.layout[:, : max(2, len(graph.layout) // 30)])


def _probe_boundaries(space: MetricSpace) -> dict[str, float]:
    """Return the largest dip, boundary log-odds and gap among several quick clusterings."""
    graph = get_neighbor_graph(space)
    layout, row_count = _get_leading_axes(graph), len(graph.layout)
    layout_space = make_space(layout)
    max_k = layout_space.count_distinct(min(30, max(4, row_count // 12)))
    k_values = [k for k in (2, 3, 4, 6, 9, 15, 30) if k <= max_k]
    trees = [build_linkage(graph.space, "genie", gini) for gini in (0.2, 0.5)]
    probes = [fit_kmeans(layout, k, n_init=3, tol=1e-3).labels for k in k_values]
    probes += [cut_tree(tree, k) for tree in trees for k in k_values[:4]]
    mixtures = [
        assign_noise(layout_space, fit_mixture(layout_space, k, 0, "tied", 2, tol=1e-3).labels)
        for k in k_values[:2]
    ]
    dip = log_odds = gap = 0.0
    for index, labels in enumerate([*probes, *(labels for labels in mixtures if labels.any())]):
        progress.report_progress()
        boundaries = find_boundaries(graph, labels)
        min_size = max(3, min(row_count / 10, 15), row_count / 50)
        if graph.layout[:, 0].var() <= 0.97:  # Along a line, gaps open by chance.
            is_large = boundaries.features.min_size >= np.log(min_size)
            log_odds = boundaries.log_odds[is_large].max(initial=log_odds)
        if index < len(probes):  # A mixture searches all directions, so its dips are biased.
            dip = max(dip, _compute_max_dip(layout, labels, boundaries))
            gap = max(gap, compute_gaps(graph, labels, boundaries).max())
    return {"dip": float(dip), "boundary": float(log_odds), "gap": float(gap)}


def compute_gaps(graph: NeighborGraph, labels: IntArray, boundaries: Boundaries) -> FloatArray:
    """Return each boundary's log separation in excess of √3, that of a cut through uniform rows.

    It is weighted by the root of the smaller cluster's size, up to 17 rows.
    """
    model = estimate_gaussians(split_by_label(_get_leading_axes(graph), labels))
    separations = compute_discriminants(model, len(labels), boundaries.first, boundaries.second)[1]
    min_sizes = np.exp(boundaries.features.min_size).round()
    return np.log(separations / np.sqrt(3)).clip(0) * np.sqrt((min_sizes - 2).clip(0, 15))


def _compute_max_dip(layout: FloatArray, labels: IntArray, boundaries: Boundaries) -> float:
    """Return the deepest density valley between two adjacent means, in standard errors.

    Rows of all clusters count: those of just two thin out where they meet, even without groups.
    """
    model, projections = estimate_gaussians(split_by_label(layout, labels)), []
    directions = compute_discriminants(model, len(labels), boundaries.first, boundaries.second)[0]
    for a, b, direction in zip(boundaries.first, boundaries.second, directions, strict=True):
        offsets = layout - model.means[a]
        positions = offsets @ direction
        residuals = offsets - np.outer(positions, model.means[b] - model.means[a])
        distances = np.einsum("ij,ij->i", residuals, residuals)
        pair_distances = np.sort(distances[(labels == a) | (labels == b)])
        projections.append(
            positions[distances <= pair_distances[len(pair_distances) * 9 // 10] + 1e-12]
        )
    # The square root of a count has a standard error of one half.
    return max(
        2 * (np.sqrt(0.9 * peaks + 0.4) - np.sqrt(counts + 0.4)).max()
        for counts, peaks in (count_in_windows(projections, window) for window in (4, 10))
    )


def _test_tightness(space: MetricSpace) -> float:
    """Return a lower bound on how far the log k-means inertia lies below that of null samples.

    This is SigClust (Liu, Hayes, Nobel and Marron 2008) with a Gaussian copula as the null: a null
    sample has the same values in each column, and the same rank correlations.
    """
    points = space.points[space.sample_indices(_MAX_NULL_ROWS)]
    row_count, rng = len(points), np.random.default_rng(0)
    # The correction for ties, below, needs more rows than columns.
    has_ties = bool((count_levels(points) < 0.7 * row_count).mean() > 0.25)
    max_width = min(_MAX_NULL_CELLS // row_count, row_count // 2 if has_ties else space.width)
    points = points[:, np.argsort(-points.var(axis=0), kind="stable")[:max_width]]
    points = points.clip(*np.quantile(points, [0.02, 0.98], axis=0))  # Outliers would dominate.
    points = np.ascontiguousarray(points[:, np.ptp(points, axis=0) > 0])
    if points.shape[1] < 2:
        return 0.0
    sorted_values, scores = np.sort(points, axis=0), _compute_normal_scores(points)
    _, singular_values, axes = np.linalg.svd(scores, full_matrices=False)
    loadings = (singular_values[:, None] * axes)[: row_count - 1]

    def draw_null_sample() -> FloatArray:
        """Rotate the rows at random, which needs no covariance estimate in a wide table."""
        noise, values = rng.normal(size=(row_count, len(loadings))), np.empty(points.shape)
        latent = np.linalg.qr(noise - noise.mean(axis=0))[0] @ loadings
        np.put_along_axis(values, latent.argsort(axis=0), sorted_values, axis=0)
        return values

    def compute_log_inertia(values: FloatArray) -> float:
        progress.report_progress()
        inertias = [fit_kmeans(values, k, n_init=3, tol=1e-3).inertia for k in (2, 3, 5)]
        return float(np.log(np.add(inertias, 1e-300)).mean())

    # Ties attenuate correlations. Raise the latent ones until the null samples' match the
    # observed (Ruscio and Kaczetow 2008).
    for _ in range(5 if has_ties else 0):
        null_scores = _compute_normal_scores(draw_null_sample())
        correction = scores.T @ scores - null_scores.T @ null_scores
        variances, vectors = np.linalg.eigh(loadings.T @ loadings + correction)
        loadings = (vectors * np.sqrt(variances.clip(0))).T
        loadings /= np.linalg.norm(loadings, axis=0)
    nulls = [compute_log_inertia(draw_null_sample()) for _ in range(_NULL_SAMPLE_COUNT)]
    return float(np.mean(nulls) - 3 * np.std(nulls, ddof=1) - compute_log_inertia(points))


def _compute_normal_scores(values: FloatArray) -> FloatArray:
    """Return the normal quantiles of the midranks, centered and scaled to unit column norms."""
    scores = special.ndtri((pd.DataFrame(values).rank().to_numpy() - 0.5) / len(values))
    scores -= scores.mean(axis=0)
    return scores / np.linalg.norm(scores, axis=0)


def _test_latent_classes(answers: MetricSpace) -> float:
    """Return the z-score of the latent class log-likelihood among column-wise permutations."""
    sample = answers.get_sample(min(_MAX_NULL_ROWS, max(100, _MAX_NULL_CELLS // answers.width)))
    rng = np.random.default_rng(0)

    def compute_log_likelihood(points: FloatArray) -> float:
        space = MetricSpace(np.ascontiguousarray(points), sample.measure, sample.metric)
        k = space.count_distinct(3 if len(points) >= 100 else 2)
        return fit_latent_class(space, k, n_init=2, max_iter=25, tol=1e-3).log_likelihood

    permutations = (rng.permuted(sample.points, axis=0) for _ in range(_NULL_SAMPLE_COUNT))
    nulls = list(map(compute_log_likelihood, permutations))
    # Half a chi-squared variable has a standard deviation of about 1 at least.
    standard_error = np.hypot(np.std(nulls, ddof=1), 1.5)
    return float((compute_log_likelihood(sample.points) - np.mean(nulls)) / standard_error)
