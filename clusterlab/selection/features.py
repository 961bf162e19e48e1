"""The features from which a candidate's quality is predicted; see `docs/automatic.md`.

Boundaries are evaluated in the candidate's own variant. Model fit is evaluated on one reference
layout, so that it is comparable between variants.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from clusterlab.geometry.axes import compress_wide_space
from clusterlab.geometry.space import MetricSpace
from clusterlab.methods import latent_class
from clusterlab.methods.gaussians import Gaussians, normalize_log_densities
from clusterlab.methods.settings import Settings
from clusterlab.runtime import progress
from clusterlab.runtime.array_types import FloatArray, IntArray
from clusterlab.selection.boundaries import (
    Boundaries,
    assign_noise,
    estimate_gaussians,
    find_boundaries,
    split_by_label,
)
from clusterlab.selection.candidates import Candidate
from clusterlab.selection.graph import compute_layout, get_neighbor_graph

_MAX_REFERENCE_AXES, _SCORED_ROW_COUNT = 20, 500


class CandidateFeatures(NamedTuple):
    values: dict[str, FloatArray]
    """One value per candidate, by feature name."""
    agreement: FloatArray
    """The adjusted Rand index of each pair of candidates."""
    boundaries: list[Boundaries]
    labels: IntArray
    """Shape (candidates, rows), after `assign_noise`. `boundaries` refer to these labels."""


def compute_features(
    candidates: Sequence[Candidate], reference: MetricSpace, answers: MetricSpace | None
) -> CandidateFeatures:
    """Each candidate has k ≥ 2. With `answers`, latent classes replace Gaussians in the BICs."""
    axis_count = int(np.clip(len(reference) // 10, 2, _MAX_REFERENCE_AXES))
    layout = compute_layout(get_neighbor_graph(reference).space, axis_count)
    scored_rows = reference.sample_indices(_SCORED_ROW_COUNT)
    all_labels, all_boundaries, records = [], [], []
    # Many candidates have equal labels, so both computations are memoized.
    partition_features: dict[bytes, dict[str, float]] = {}
    known_boundaries: dict[tuple[bytes, MetricSpace], Boundaries] = {}
    for candidate in candidates:
        progress.report_progress()
        space = candidate.variant.space
        labels = assign_noise(compress_wide_space(space), candidate.labels)
        if (key := labels.tobytes()) not in partition_features:
            fit_features = _compute_fit_features(layout, labels, scored_rows, answers)
            partition_features[key] = _compute_size_features(np.bincount(labels)) | fit_features
        if (key, space) not in known_boundaries:
            known_boundaries[key, space] = find_boundaries(get_neighbor_graph(space), labels)
        all_labels.append(labels)
        all_boundaries.append(known_boundaries[key, space])
        records.append(partition_features[key] | _compute_boundary_features(all_boundaries[-1]))
    values = {name: np.array([record[name] for record in records]) for name in records[0]}
    for name in ("full_bic", "tied_bic"):  # Only the shortfall from the best is comparable.
        values[name] = -np.sqrt((values[name].max() - values[name]).clip(max=1) + 0.003)
    label_matrix = np.array(all_labels)
    agreement = compute_pairwise_adjusted_rand(label_matrix[:, scored_rows])
    values |= _compute_ensemble_features(candidates, agreement)
    return CandidateFeatures(values, agreement, all_boundaries, label_matrix)


def _compute_size_features(sizes: IntArray) -> dict[str, float]:
    fractions, k = sizes / sizes.sum(), len(sizes)
    return {
        "log_k": np.log(k),
        "size_entropy": special.entr(fractions).sum() / np.log(k),
        "largest_excess": max(fractions.max() - 0.8, 0.0),
        "log_min_size": np.log(k * fractions.min()),
    }


def _compute_boundary_features(boundaries: Boundaries) -> dict[str, float]:
    information, probabilities = boundaries.information, boundaries.probabilities
    return {
        "real_information": information @ probabilities,
        "min_probability": probabilities.min(),
        "false_boundaries": np.log1p((1 - probabilities).sum()),
        "cut_weight": information @ boundaries.features.cut_weight / information.sum(),
    }


def _compute_fit_features(
    layout: FloatArray, labels: IntArray, rows: IntArray, answers: MetricSpace | None
) -> dict[str, float]:
    """Return the BICs per row (higher is better) and error rates of Gaussians, on `rows`."""
    model = estimate_gaussians(split_by_label(layout, labels))
    (k, width), row_count = model.means.shape, len(labels)
    penalty, points = k * np.log(row_count) / 2 / row_count, layout[rows].T
    pooled = np.tensordot(model.weights, model.covariances, 1)[None]
    full_fit, full_error = _evaluate_gaussians(model, model.covariances, points, labels[rows])
    tied_fit, tied_error = _evaluate_gaussians(model, pooled, points, labels[rows])
    full_bic = full_fit - penalty * (width * (width + 3) / 2 + 1)
    tied_bic = tied_fit - penalty * (width + 1)
    if answers is not None:  # A Gaussian would overfit a cluster with a constant answer.
        items, design = latent_class.get_sufficient_statistics(answers)
        classes = latent_class.run_m_step(items, design, 0.98 * np.eye(k)[labels] + 0.02 / k)
        log_likelihood = classes.run_e_step(design)[1]
        full_bic = tied_bic = log_likelihood / row_count - penalty * items.free_parameters
    return {
        "full_bic": full_bic,
        "tied_bic": tied_bic,
        "full_error": full_error,
        "tied_error": tied_error,
        "explained_variance": 1 - pooled[0].trace(),
    }


def _evaluate_gaussians(
    model: Gaussians, covariances: FloatArray, columns: FloatArray, labels: IntArray
) -> tuple[float, float]:
    """Return the mean log-likelihood, up to a constant, and the posterior mass off `labels`."""
    roots = np.linalg.cholesky(covariances)
    whitening = np.linalg.inv(roots)
    z_scores = whitening @ columns - whitening @ model.means[:, :, None]
    log_heights = np.log(model.weights) - np.log(roots.diagonal(0, 1, 2)).sum(axis=1)
    log_densities = log_heights[:, None] - np.einsum("kdn,kdn->kn", z_scores, z_scores) / 2
    posteriors, total = normalize_log_densities(log_densities)
    return total / len(labels), 1 - posteriors[labels, np.arange(len(labels))].mean()


def _compute_ensemble_features(
    candidates: Sequence[Candidate], agreement: FloatArray
) -> dict[str, FloatArray]:
    k_values = np.array([candidate.k for candidate in candidates])
    is_peer = (k_values[:, None] == k_values) & ~np.eye(len(candidates), dtype=bool)
    return {
        "mean_agreement": agreement.mean(axis=1),
        "peer_agreement": (agreement * is_peer).sum(axis=1) / is_peer.sum(axis=1).clip(1),
        "is_full_mixture": np.array(
            [float(_is_full_mixture(candidate.settings)) for candidate in candidates]
        ),
    }


def _is_full_mixture(settings: Settings) -> bool:
    return settings.method == "mixture" and ("covariance_type", "tied") not in settings.options


def compute_pairwise_adjusted_rand(labels: IntArray) -> FloatArray:
    """Compare every pair of rows of `labels`, with one product of their indicator matrices."""
    cluster_counts, row_count = labels.max(axis=1) + 1, labels.shape[1]
    starts = np.cumsum(cluster_counts) - cluster_counts
    indicators = np.zeros((cluster_counts.sum(), row_count), np.float32)
    indicators[labels + starts[:, None], np.arange(row_count)] = 1
    squares = np.square(indicators @ indicators.T)
    pairs = np.add.reduceat(np.add.reduceat(squares, starts), starts, 1).astype(float) - row_count
    own_pairs = pairs.diagonal()
    expected = np.outer(own_pairs, own_pairs) / (row_count * (row_count - 1))
    maximum = (own_pairs[:, None] + own_pairs) / 2
    ones = np.ones_like(pairs)
    return np.divide(pairs - expected, maximum - expected, ones, where=maximum > expected)
