"""The neighbor graph and principal-axis layout on which a sample's clusters are evaluated."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from clusterlab.geometry.axes import compress_wide_space, compute_principal_axes
from clusterlab.geometry.distances import MIXED, NUMERIC, PRECOMPUTED
from clusterlab.geometry.neighbors import find_neighbors
from clusterlab.geometry.projections import compute_mds_layout
from clusterlab.geometry.space import MetricSpace
from clusterlab.geometry.spanning import get_spanning_tree
from clusterlab.runtime.array_types import FloatArray, IntArray

_NEIGHBOR_COUNT, _LAYOUT_AXES = 10, 10


@dataclass(frozen=True, eq=False)
class NeighborGraph:
    """Edges to each row's ten nearest neighbors, plus the spanning tree for connectivity."""

    space: MetricSpace
    """The rows after `jitter_ties`."""
    sources: IntArray
    targets: IntArray
    weights: FloatArray
    """A Gaussian kernel of each edge's length, relative to the local spacing of its ends."""

    @cached_property
    def layout(self) -> FloatArray:
        return compute_layout(self.space, _LAYOUT_AXES)


def get_neighbor_graph(space: MetricSpace) -> NeighborGraph:
    """Return the cached graph of `space`, a sample with at least two distinct rows."""
    space = compress_wide_space(space)
    return space.cache.get_or_compute("neighbor graph", lambda: _build_graph(jitter_ties(space)))


def _build_graph(space: MetricSpace) -> NeighborGraph:
    tree, neighbors = get_spanning_tree(space), find_neighbors(space, _NEIGHBOR_COUNT + 1)
    distances = neighbors.distances[:, 1:]
    radii = distances.mean(axis=1)
    min_length = 0.05 * (np.median(radii[radii > 0]) if radii.any() else tree.lengths[-1] or 1.0)
    log_radii = np.log(radii.clip(min_length))
    sources = np.r_[np.repeat(np.arange(len(space)), distances.shape[1]), tree.edges[:, 0]]
    targets = np.r_[neighbors.rows[:, 1:].ravel(), tree.edges[:, 1]]
    log_lengths = np.log(np.r_[distances.ravel(), tree.lengths].clip(min_length))
    weights = np.exp(-np.exp(2 * log_lengths - log_radii[sources] - log_radii[targets])) + 1e-9
    return NeighborGraph(space, sources, targets, weights)


def is_low_dimensional(space: MetricSpace) -> bool:
    """Return whether the rows span at most three dimensions, or lie along curves in more."""

    def estimate_dimension() -> bool:
        sample = space.get_sample(int(np.clip(100_000 // space.width, 100, 1500)))
        points = sample.points
        z_scores = points / np.where(np.ptp(points, axis=0) > 0, points.std(axis=0), 1.0)
        if compute_principal_axes(z_scores, 3).explained_variance_ratio.sum() >= 0.999:
            return True
        if len(sample) < 400:
            return False
        near, far = find_neighbors(jitter_ties(sample), 31).distances[:, [10, 30]].T
        # In two intrinsic dimensions, three times the neighbors lie within √3 times the radius.
        log_ratios = np.log(far[near > 0] / near[near > 0])
        return len(log_ratios) >= 400 and bool(log_ratios.mean() > np.log(3) / 2)

    return space.has_coordinates and (
        space.width <= 3 or space.cache.get_or_compute("is low-dimensional", estimate_dimension)
    )


def compute_layout(space: MetricSpace, max_axes: int) -> FloatArray:
    """Project the rows on at most `max_axes` principal axes, scaled to a total variance of 1."""
    if space.has_coordinates:
        layout = compute_principal_axes(space.points, max_axes).project_points(space.points)
    else:
        layout = compute_mds_layout(space, space, max_axes)
    layout -= np.median(layout, axis=0)
    radii = np.linalg.norm(layout, axis=1, keepdims=True)
    layout /= np.maximum(radii / (3 * np.quantile(radii, 0.98) or np.inf), 1)  # Clip outliers.
    variances = layout.var(axis=0)
    is_varying = variances >= 1e-10 * variances.max()
    return np.ascontiguousarray(layout[:, is_varying] / (np.sqrt(variances.sum()) or 1.0))


def jitter_ties(space: MetricSpace) -> MetricSpace:
    """Spread the values of discrete columns uniformly over the steps between their levels.

    Otherwise the gap between 2 and 3 would count as a density valley. A step more than 2.5 times
    as wide as an adjacent one stays open.
    """
    if space.measure.form == PRECOMPUTED:
        return space
    level_counts = count_levels(space.points)
    is_discrete = (level_counts > 1) & (level_counts <= 0.7 * len(space))
    if space.measure.form == MIXED:
        is_discrete &= space.measure.mixed[0] == NUMERIC
    if not is_discrete.any():
        return space
    points, rng = space.points.copy(), np.random.default_rng(0)
    for column in (points[:, index] for index in np.flatnonzero(is_discrete)):
        observed = np.flatnonzero(~np.isnan(column))
        levels, codes = np.unique(column[observed], return_inverse=True)
        steps = np.diff(levels)
        adjacent_steps = np.minimum(np.r_[np.inf, steps[:-1]], np.r_[steps[1:], np.inf])
        half_widths = np.minimum(steps, 2.5 * adjacent_steps) / 2
        below, above = np.r_[half_widths[0], half_widths], np.r_[half_widths, half_widths[-1]]
        column[observed] += rng.uniform(-below[codes], above[codes])
    return MetricSpace(points, space.measure, space.metric)


def count_levels(values: FloatArray) -> IntArray:
    """Return the number of distinct values in each column, ignoring NaN."""
    return 1 + (np.diff(np.sort(values, axis=0), axis=0) > 0).sum(axis=0)
