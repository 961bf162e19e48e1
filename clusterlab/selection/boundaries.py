"""The boundaries between adjacent clusters, and the probability that each is real.

A boundary is real if it separates two groups, and false if it cuts through one. Only the k - 1
boundaries of a maximum spanning tree over the clusters are kept, which includes each cluster's
most strongly connected one.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from clusterlab.geometry.neighbors import query_nearest
from clusterlab.geometry.space import MetricSpace
from clusterlab.methods.gaussians import Gaussians
from clusterlab.runtime.array_types import BoolArray, FloatArray, IntArray
from clusterlab.selection.graph import NeighborGraph
from clusterlab.selection.model import predict_boundary_log_odds

LIKELY_REAL, SURELY_REAL = 0.5, 0.8
"""Thresholds on `Boundaries.probabilities`."""
_INNER_BINS, _OUTER_BINS = 24, 16
"""Histogram bins between two cluster means, and beyond each of them."""


class BoundaryFeatures(NamedTuple):
    """Logarithms, with one value per boundary."""

    cut_weight: FloatArray
    """The weight of the crossing edges over the square root of the smaller cluster's size."""
    dip: FloatArray
    """The ratio of peak to valley density along the discriminant."""
    separation: FloatArray
    """The distance between the means on the discriminant, over the sum of standard deviations."""
    size_ratio: FloatArray
    min_size: FloatArray


@dataclass(frozen=True, eq=False)
class Boundaries:
    first: IntArray
    second: IntArray
    information: FloatArray
    """The entropy that each split adds to the clustering."""
    features: BoundaryFeatures
    is_certain: BoolArray | bool = False
    """Boundaries that are known to be real from other evidence."""

    @cached_property
    def log_odds(self) -> FloatArray:
        return predict_boundary_log_odds(self.features._asdict())

    @cached_property
    def probabilities(self) -> FloatArray:
        return np.where(self.is_certain, 1.0, special.expit(self.log_odds))

    @property
    def real_fraction(self) -> float:
        """The expected fraction of `information` that lies on real boundaries."""
        return float(self.probabilities @ self.information / self.information.sum())

    def find_separated(self, min_probability: float = LIKELY_REAL) -> BoolArray:
        """Return for each cluster whether all its boundaries reach `min_probability`."""
        is_separated = np.ones(len(self.first) + 1, bool)
        is_false = self.probabilities < min_probability
        is_separated[self.first[is_false]] = is_separated[self.second[is_false]] = False
        return is_separated


def assign_noise(space: MetricSpace, labels: IntArray) -> IntArray:
    """Give each noise row its nearest cluster, and renumber in order of first appearance."""
    noise, clustered = np.flatnonzero(labels < 0), np.flatnonzero(labels >= 0)
    if len(noise):
        nearest = query_nearest(space.take_rows(clustered), space.take_rows(noise)).rows[:, 0]
        labels = labels.copy()
        labels[noise] = labels[clustered[nearest]]
    return pd.factorize(labels)[0].astype(np.int64)


def split_by_label(layout: FloatArray, labels: IntArray) -> list[FloatArray]:
    ordered = layout.take(np.argsort(labels.astype(np.int16), kind="stable"), axis=0)
    ends = np.cumsum(np.bincount(labels)).tolist()
    return [ordered[start:end] for start, end in zip([0, *ends], ends, strict=False)]


def estimate_gaussians(clusters: list[FloatArray]) -> Gaussians:
    """Fit a Gaussian to each array of rows, shrinking its covariance towards the pooled one."""
    sizes, width = np.array([len(rows) for rows in clusters]), clusters[0].shape[1]
    means = np.array([np.ones(len(rows)) @ rows for rows in clusters]) / sizes[:, None]
    centered = (rows - mean for rows, mean in zip(clusters, means, strict=True))
    scatters = np.array([rows.T @ rows for rows in centered])
    pooled = scatters.sum(axis=0) / sizes.sum()
    covariances = (scatters + width * pooled) / (sizes + width)[:, None, None]
    ridge = np.diag(1e-3 * pooled.diagonal() + 1e-10)
    return Gaussians(sizes / sizes.sum(), means, covariances + ridge)


def find_boundaries(graph: NeighborGraph, labels: IntArray) -> Boundaries:
    """Return the boundaries of `labels`, which use every integer from 0 to k - 1, with k ≥ 2."""
    sizes = np.bincount(labels)
    k = len(sizes)
    pair_codes = (labels * k).take(graph.sources) + labels.take(graph.targets)
    directed_weights = np.bincount(pair_codes, graph.weights, k * k).reshape(k, k)
    cut_weights = np.triu(directed_weights + directed_weights.T, 1)
    first, second, information = _span_clusters(cut_weights, sizes)

    clusters = split_by_label(graph.layout, labels)
    model = estimate_gaussians(clusters)
    directions, separations = compute_discriminants(model, len(labels), first, second)
    counts, peaks = count_in_windows(
        [
            np.concatenate([clusters[a] @ line, clusters[b] @ line]) - model.means[a] @ line
            for a, b, line in zip(first, second, directions, strict=True)
        ]
    )
    min_sizes = np.minimum(sizes[first], sizes[second])
    features = BoundaryFeatures(
        cut_weight=np.log((cut_weights[first, second] + 0.3) / np.sqrt(min_sizes)),
        dip=np.minimum(np.log(((peaks + 3) / (counts + 3)).max(axis=1)), 3),
        separation=np.log(separations).clip(-1, 2),
        size_ratio=np.abs(np.log(sizes[first] / sizes[second])),
        min_size=np.log(min_sizes),
    )
    return Boundaries(first, second, information, features)


def _span_clusters(
    cut_weights: FloatArray, sizes: IntArray
) -> tuple[IntArray, IntArray, FloatArray]:
    """Run Kruskal's algorithm on cut weight per row. Return the pairs and their entropies."""
    first, second = np.nonzero(cut_weights)
    strengths = cut_weights[first, second] / np.minimum(sizes[first], sizes[second])
    components, fractions = list(range(len(sizes))), (sizes / sizes.sum()).tolist()
    selected, merged_fractions = [], []
    for index in np.argsort(-strengths, kind="stable").tolist():
        a, b = components[first[index]], components[second[index]]
        if a != b:
            selected.append(index)
            merged_fractions.append((fractions[a], fractions[b]))
            fractions[a] += fractions[b]
            components = [a if component == b else component for component in components]
    parts = np.array(merged_fractions)
    entropies = (parts * np.log(parts.sum(axis=1, keepdims=True) / parts)).sum(axis=1)
    return first[selected], second[selected], entropies


def compute_discriminants(
    model: Gaussians, row_count: int, first: IntArray, second: IntArray
) -> tuple[FloatArray, FloatArray]:
    """Return each pair's Fisher direction, on which its means lie 1 apart, and its separation."""
    pair_weights, width = model.weights[first] + model.weights[second], model.means.shape[1]
    fraction = (model.weights[first] / pair_weights)[:, None, None]
    covariances = model.covariances[np.array([first, second])]
    within = fraction * covariances[0] + (1 - fraction) * covariances[1]
    # With few rows per column, some direction separates any two sets by chance.
    shrinkage = np.minimum(1, 3 * width / (row_count * pair_weights))
    ridge = (within.trace(axis1=1, axis2=2) / width * shrinkage)[:, None, None] * np.eye(width)
    offsets = model.means[second] - model.means[first]
    directions = np.linalg.solve(within + ridge, offsets[..., None])[..., 0]
    directions /= np.maximum((directions * offsets).sum(axis=1, keepdims=True), 1e-12)
    variances = np.einsum("pd,cpde,pe->cp", directions, covariances, directions)
    return directions, 1 / np.sqrt(np.maximum(variances, 1e-6)).sum(axis=0)


def count_in_windows(projections: list[FloatArray], window: int = 6) -> tuple[IntArray, IntArray]:
    """Slide a `window` of bins from 0 to 1 along each array in `projections`.

    Returns the count in each window, and the lower of the highest counts on its two sides.
    """
    bin_count = _INNER_BINS + 2 * _OUTER_BINS
    bins = (np.concatenate(projections) * _INNER_BINS + _OUTER_BINS).clip(0, bin_count - 1)
    offsets = np.repeat(np.arange(len(projections)) * bin_count, list(map(len, projections)))
    histograms = np.bincount(bins.astype(np.int64) + offsets, None, len(projections) * bin_count)
    cumulative = histograms.reshape(-1, bin_count).cumsum(axis=1)
    counts = cumulative[:, 1 + window : -1] - cumulative[:, 1 : -1 - window]
    start = _OUTER_BINS + 1 - window // 2
    inner = slice(start, start + _INNER_BINS - 4)
    return counts[:, inner], compute_enclosing_peaks(counts)[:, inner]


def compute_enclosing_peaks(counts: IntArray) -> IntArray:
    """Return the lower of the running maxima from the left and from the right, along axis 1."""
    left, right = (np.maximum.accumulate(side, axis=1) for side in (counts, counts[:, ::-1]))
    return np.minimum(left, right[:, ::-1])
