"""The preprocessing variants among which the search chooses, each applied to one sample."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from clusterlab.evaluation.scores import compute_cluster_means
from clusterlab.geometry.axes import compress_wide_space, compute_principal_axes
from clusterlab.geometry.metrics import make_space
from clusterlab.geometry.space import MetricSpace
from clusterlab.methods.gaussians import compute_min_variances
from clusterlab.methods.kmeans import fit_kmeans
from clusterlab.preparation import PreparedData, PreprocessingConfig
from clusterlab.preparation.advice import is_dominated
from clusterlab.preparation.encoding import fit_encoding
from clusterlab.preparation.scaling import compute_moments
from clusterlab.runtime.array_types import BoolArray, FloatArray, IntArray
from clusterlab.selection.boundaries import compute_enclosing_peaks
from clusterlab.selection.graph import is_low_dimensional, jitter_ties
from clusterlab.selection.sampling import TableSample

MIN_ROWS = 25
"""Below this row count, ten neighbors span several clusters, so boundaries are not informative."""
_SCALING_OPTIONS = (
    "search",
    "scaling",
    "weights",
    "units",
    "tame",
    "whiten",
    "scale_rows",
    "components",
)
_COMPONENT_COUNT, _MAX_PROJECTED_CELLS = 10, 2_000_000
_MAX_DISTANCE_CORRELATION = 0.995
_MAX_SCREENED_FRACTION = 0.7


@dataclass(frozen=True, eq=False)
class PreprocessingVariant:
    name: str
    config: PreprocessingConfig
    space: MetricSpace
    """The sample under `config`."""


def build_variants(
    prepared: PreparedData, sample: TableSample, metric: str | None
) -> list[PreprocessingVariant]:
    """Return the variants with distinct distances. The first weights all columns equally.

    If the user set `metric` or any scaling option, the only variant is the requested one.
    """
    requested = PreprocessingVariant("requested", prepared.config, sample.space)
    default = PreprocessingConfig()
    is_default = all(
        getattr(prepared.config, name) == getattr(default, name) for name in _SCALING_OPTIONS
    )
    if not sample.inputs or metric is not None or not is_default:
        return [requested]
    variants: list[PreprocessingVariant] = []
    seen_distances: list[FloatArray] = []
    for variant in _generate_variants(prepared, sample):
        distances = variant.space.get_sample(120).compute_distances().ravel()
        distances -= distances.mean()
        distances /= np.linalg.norm(distances) or 1.0
        is_new = all(distances @ other < _MAX_DISTANCE_CORRELATION for other in seen_distances)
        if variant.space.count_distinct(2) > 1 and (is_new or variant.config.components):
            variants.append(variant)
            seen_distances.append(distances)
    return variants[: 1 if len(sample.rows) < MIN_ROWS else None] or [requested]


def _generate_variants(
    prepared: PreparedData, sample: TableSample
) -> Iterator[PreprocessingVariant]:
    kinds = {column.name: column.kind for column in prepared.table.columns}
    built: list[PreprocessingVariant] = []

    def build_variant(name: str, config: PreprocessingConfig) -> PreprocessingVariant:
        """Reuse the config and space of an earlier variant that gives the same matrix."""
        names = set(config.columns or prepared.columns)
        is_used = [column.name in names for column in sample.inputs]
        inputs = tuple(column for column in sample.inputs if column.name in names)
        values = sample.values.compress(is_used, axis=1)
        input_kinds = [kinds[column.name] for column in inputs]
        matrix = fit_encoding(prepared.transform.kind, inputs, input_kinds, values, [], config)[1]
        for earlier in built:
            if np.array_equal(earlier.space.points, matrix):
                return replace(earlier, name=name)
        is_shared = sample.space.metric == "euclidean" and np.array_equal(
            sample.space.points, matrix
        )
        built.append(
            PreprocessingVariant(name, config, sample.space if is_shared else make_space(matrix))
        )
        return built[-1]

    config, numbers = prepared.config, sample.values[:, ~sample.is_categorical]
    build_variant("requested", config)
    standard = build_variant("standard", replace(config, scaling="standard"))
    logged = build_variant("log", replace(config, scaling="log"))
    yield from (standard, logged)
    if numbers.size and _has_common_unit(numbers):
        unscaled = build_variant("unscaled", replace(config, scaling="none"))
        variances = compute_moments(unscaled.space.points)[1]
        sources = prepared.transform.get_feature_layout()[1]
        if len(sources) == len(variances) and not is_dominated(np.bincount(sources, variances)):
            yield unscaled
    if is_low_dimensional(standard.space):
        return
    if (
        not sample.is_categorical.any()
        and np.nanmin(numbers) > 0
        and _has_size_factor(logged.space)
        # After division, the steps between integers could not be told from density valleys.
        and (compute_min_variances(standard.space.points) < 0.02).all()
    ):
        yield build_variant("shares", replace(standard.config, scale_rows="shares"))
    row_count, width = standard.space.points.shape
    has_enough = width > 1.5 * _COMPONENT_COUNT and row_count > 8 * _COMPONENT_COUNT
    if has_enough and row_count * width <= _MAX_PROJECTED_CELLS:
        yield build_variant("components", replace(logged.config, components=_COMPONENT_COUNT))
    has_chosen_columns = config.columns or any(
        column.role_chosen for column in prepared.table.columns
    )
    if not has_chosen_columns and all(column.is_number for column in sample.inputs):
        is_informative = _screen_columns(standard.space)
        if 0 < is_informative.sum() <= _MAX_SCREENED_FRACTION * width:
            names = tuple(prepared.columns[index] for index in np.flatnonzero(is_informative))
            yield build_variant("screened", replace(standard.config, columns=names))


def _has_common_unit(numbers: FloatArray) -> bool:
    """Return whether the widest range is under eight times the lower quartile of the ranges."""
    ranges = np.fmax.reduce(numbers) - np.fmin.reduce(numbers)
    return bool(ranges.max() < 8 * np.quantile(ranges, 0.25, method="lower"))


def _has_size_factor(space: MetricSpace) -> bool:
    """Return whether the first principal axis has most of the variance and positive loadings."""
    axes = compute_principal_axes(space.points, 1)
    return bool(axes.explained_variance_ratio[0] > 0.5 and (axes.directions > 0).mean() > 0.85)


def _find_multimodal_columns(points: FloatArray) -> BoolArray:
    """Test each column's histogram for a valley, with a correction for the number of columns."""
    width, bin_count = points.shape[1], 40
    low, high = np.quantile(points, [0.005, 0.995], axis=0)
    bins = ((points - low) / np.where(high > low, high - low, 1) * bin_count).clip(0, bin_count - 1)
    cells = bins.astype(np.int64) + np.arange(width) * bin_count
    cumulative = np.bincount(cells.ravel(), None, bin_count * width).reshape(width, -1).cumsum(1)
    depths = np.zeros(width)
    for window in (3, 6, 10):
        counts = cumulative[:, window:] - cumulative[:, :-window]
        dips = np.sqrt(compute_enclosing_peaks(counts) + 0.4) - np.sqrt(counts + 0.4)
        depths = np.maximum(depths, np.sqrt(2) * dips.max(axis=1))
    return depths > 1.5 + np.sqrt(2 * np.log(2 * width))


def _screen_columns(space: MetricSpace) -> BoolArray:
    """Run sparse k-means (Witten and Tibshirani 2010) with 0/1 weights on standardized `space`.

    It starts from the multimodal columns if there are any.
    """
    points, is_multimodal = space.points, _find_multimodal_columns(jitter_ties(space).points)
    is_kept = is_multimodal if is_multimodal.any() else ~is_multimodal
    for _ in range(3):
        subspace = compress_wide_space(make_space(points[:, is_kept]))
        labels = fit_kmeans(subspace.points, subspace.count_distinct(4), n_init=3, tol=1e-3).labels
        effect_sizes = _compute_eta_squared(points, labels)
        chance_level = (4 + 3 * np.log(space.width)) / len(points)
        is_kept = effect_sizes >= max(chance_level, 0.15 * effect_sizes.max())
        if not is_kept.any():
            break
    # A single column always explains its own intervals, so it must be multimodal too.
    return is_kept if is_kept.sum() > 1 else is_kept & is_multimodal


def _compute_eta_squared(points: FloatArray, labels: IntArray) -> FloatArray:
    means, variances = compute_moments(points)
    between = np.bincount(labels) @ (compute_cluster_means(points, labels) - means) ** 2
    return between / len(labels) / np.where(variances > 0, variances, np.inf)
