"""Internal and external clustering scores with interpretations. Internal ones omit noise."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from clusterlab.evaluation.silhouette import estimate_silhouettes, get_exact_row_limit
from clusterlab.geometry.space import MetricSpace
from clusterlab.methods.numbering import build_contingency_matrix, compute_contingency
from clusterlab.runtime import progress
from clusterlab.runtime.array_types import FloatArray, IntArray
from clusterlab.runtime.errors import ClusterlabError

_MAX_PAIRWISE_ROWS = 4000
"""Sample size for scores that need all pairwise distances."""
_MAX_CONTINGENCY_CELLS = 5_000_000


@dataclass(frozen=True)
class Score:
    name: str
    title: str
    value: float
    """NaN if the score is undefined; `interpretation` then gives the reason."""
    interpretation: str


def compute_cluster_means(points: FloatArray, labels: IntArray) -> FloatArray:
    """Return means of shape (clusters, columns).

    Zeros for unused `labels`. Noise is not allowed.
    """
    from scipy import sparse

    row_count = len(labels)
    indicator_matrix = sparse.csc_array((np.ones(row_count), labels, np.arange(row_count + 1)))
    return (indicator_matrix @ points) / np.bincount(labels).clip(1)[:, None]


def compute_squared_residuals(points: FloatArray, labels: IntArray) -> FloatArray:
    """Return each row's squared distance to its cluster mean."""
    offsets = points - compute_cluster_means(points, labels)[labels]
    return np.einsum("ij,ij->i", offsets, offsets)


def compute_within_sum_of_squares(space: MetricSpace, labels: IntArray) -> float:
    """Compute the within-cluster sum of squares; pairwise if `space` is not Euclidean."""
    if space.is_euclidean:
        return float(compute_squared_residuals(space.points, labels).sum())
    clusters = (space.take_rows(np.flatnonzero(labels == label)) for label in np.unique(labels))
    return float(
        sum((cluster.compute_distances() ** 2).sum() / (2 * len(cluster)) for cluster in clusters)
    )


def compute_dunn_index(space: MetricSpace, labels: IntArray) -> float:
    """Return the minimum between-cluster distance divided by the maximum cluster diameter."""
    distances, is_same_cluster = space.compute_distances(), labels[:, None] == labels
    max_diameter = distances.max(where=is_same_cluster, initial=0.0)
    return (
        float(distances.min(where=~is_same_cluster, initial=np.inf) / max_diameter)
        if max_diameter
        else np.inf
    )


def compute_davies_bouldin(points: FloatArray, labels: IntArray) -> float:
    from scipy.spatial.distance import cdist

    dispersions = np.bincount(
        labels, np.sqrt(compute_squared_residuals(points, labels))
    ) / np.bincount(labels)
    centers = compute_cluster_means(points, labels)
    center_distances = cdist(centers, centers)
    return float(
        (
            (dispersions[:, None] + dispersions)
            / np.where(center_distances > 0, center_distances, np.inf)
        )
        .max(1)
        .mean()
    )


def compute_internal_scores(space: MetricSpace, labels: IntArray) -> tuple[Score, ...]:
    """Return sum of squares, silhouette, Calinski-Harabasz, Davies-Bouldin and Dunn, in order."""
    clustered_rows = np.flatnonzero(labels >= 0)
    clustered_space = (
        space if len(clustered_rows) == len(space) else space.take_rows(clustered_rows)
    )
    codes = pd.factorize(labels[clustered_rows])[0].astype(np.int64)
    k = int(codes.max(initial=-1)) + 1
    scores: dict[str, tuple[float, str]] = {}
    with progress.track_stage("Scoring the clusters"):
        if k:
            scores |= compute_variance_scores(clustered_space, codes)
        if 1 < k < len(clustered_rows):
            scores |= _compute_separation_scores(clustered_space, codes)
    undefined_reason = "Needs at least two clusters, and more rows than clusters."
    titles = {
        "within_squares": "Within-cluster sum of squares",
        "silhouette": "Silhouette",
        "calinski_harabasz": "Calinski-Harabasz",
        "davies_bouldin": "Davies-Bouldin",
        "dunn": "Dunn",
    }
    return tuple(
        Score(name, title, *scores.get(name, (np.nan, undefined_reason)))
        for name, title in titles.items()
    )


def _sample_for_pairwise_scores(
    space: MetricSpace, labels: IntArray
) -> tuple[MetricSpace, IntArray, str]:
    if len(space) <= _MAX_PAIRWISE_ROWS:
        return space, labels, ""
    note = f" From a sample of {_MAX_PAIRWISE_ROWS:,} rows."
    return (
        space.get_sample(_MAX_PAIRWISE_ROWS),
        labels[space.sample_indices(_MAX_PAIRWISE_ROWS)],
        note,
    )


def compute_variance_scores(space: MetricSpace, labels: IntArray) -> dict[str, tuple[float, str]]:
    """Map "within_squares" and, if defined, "calinski_harabasz" to (value, interpretation)."""
    sample, sample_labels, note = (
        (space, labels, "") if space.is_euclidean else _sample_for_pairwise_scores(space, labels)
    )
    scale, k = len(space) / len(sample), int(labels.max()) + 1
    within = scale * compute_within_sum_of_squares(sample, sample_labels)
    total = scale * compute_within_sum_of_squares(sample, np.zeros_like(sample_labels))
    explained_fraction = 1 - within / total if total else 0.0
    interpretation = (
        f"The clusters account for {explained_fraction:.0%} of the spread; "
        "more clusters always do more."
    )
    scores = {"within_squares": (within, interpretation + note)}
    if 1 < k < len(space):
        ratio = (total - within) / (k - 1) / (within / (len(space) - k)) if within else np.inf
        interpretation = (
            "Spread between clusters against spread within. Higher is better, on one table."
        )
        scores["calinski_harabasz"] = (ratio, interpretation + note)
    return scores


def _compute_separation_scores(
    space: MetricSpace, labels: IntArray
) -> dict[str, tuple[float, str]]:
    silhouette = float(np.nanmean(estimate_silhouettes(space, labels)))
    descriptions = ("overlap or are not round", "touch", "are fairly distinct", "are far apart")
    interpretation = (
        f"The clusters {descriptions[np.searchsorted([0.25, 0.5, 0.7], silhouette)]} (1 is best)."
    )
    if len(space) > get_exact_row_limit(space):
        interpretation += " Each row was compared with a sample of each cluster."
    sample, sample_labels, note = _sample_for_pairwise_scores(space, labels)
    dunn = compute_dunn_index(sample, sample_labels) if np.ptp(sample_labels) else np.nan
    dunn_text = "Every cluster is a single spot, so there is no width to set the gaps against."
    if np.isfinite(dunn):
        rounded = f"{float(f'{dunn:.2g}'):,.10g}"
        dunn_text = f"The narrowest gap between clusters is {rounded} times the widest cluster."
    elif np.isnan(dunn):
        dunn_text = "The rows that were compared lie in one cluster."
    davies_bouldin = (
        np.nan,
        "Needs cluster means, which this distance lacks, and 2,000 or fewer of them.",
    )
    if space.is_euclidean and labels.max() < 2000:
        davies_bouldin_text = (
            "Cluster width against distance to the most alike cluster. Under 1 is good."
        )
        davies_bouldin = (compute_davies_bouldin(space.points, labels), davies_bouldin_text)
    return {
        "silhouette": (silhouette, interpretation),
        "davies_bouldin": davies_bouldin,
        "dunn": (dunn, f"{dunn_text} Higher is better.{note}"),
    }


def compute_adjusted_rand(first: IntArray, second: IntArray) -> float:
    """Compute the adjusted Rand index of small label arrays without slow input validation."""
    rows, columns, counts = compute_contingency(first + 1, second + 1)
    shared_pairs, first_pairs, second_pairs = (
        sizes @ (sizes - 1.0)
        for sizes in (counts, np.bincount(rows, counts), np.bincount(columns, counts))
    )
    expected_index = first_pairs * second_pairs / max(len(first) * (len(first) - 1), 1)
    max_index = (first_pairs + second_pairs) / 2
    return (
        float((shared_pairs - expected_index) / (max_index - expected_index))
        if max_index > expected_index
        else 1.0
    )


def _drop_unlabeled_rows(
    labels: ArrayLike, true_labels: ArrayLike
) -> tuple[np.ndarray, IntArray, pd.Index]:
    """Drop rows where `true_labels` is missing; return labels, class codes and class names."""
    clusters, classes = np.asarray(labels), pd.Series(true_labels)
    if len(clusters) != len(classes):
        raise ClusterlabError(
            f"There are {len(clusters):,} cluster labels but {len(classes):,} known groups. "
            "Give one known group for each row."
        )
    codes, class_names = pd.factorize(classes, sort=True)
    if not len(class_names):
        raise ClusterlabError("The known groups are all blank. Choose another column.")
    return clusters[codes >= 0], codes[codes >= 0], pd.Index(class_names)


def compute_external_scores(labels: ArrayLike, true_labels: ArrayLike) -> tuple[Score, ...]:
    """Score `labels` against non-missing `true_labels`. Noise counts as one more cluster."""
    from sklearn import metrics

    clusters, classes, _ = _drop_unlabeled_rows(labels, true_labels)
    rand_index = metrics.adjusted_rand_score(classes, clusters)
    homogeneity, completeness, v_measure = metrics.homogeneity_completeness_v_measure(
        classes, clusters
    )
    descriptions = ("hardly better than chance", "partial", "good", "nearly perfect")
    match = (
        "perfect"
        if rand_index == 1
        else descriptions[np.searchsorted([0.1, 0.55, 0.9], rand_index)]
    )
    scores = (
        (
            "adjusted_rand",
            "Adjusted Rand",
            rand_index,
            (f"The match is {match}: 0 is chance, 1 is equal."),
        ),
        # Mutual information normalized by the arithmetic mean equals the V-measure.
        (
            "mutual_information",
            "Normalised mutual information",
            v_measure,
            f"The two groupings share {v_measure:.0%} of their information.",
        ),
        ("homogeneity", "Homogeneity", homogeneity, "1 when no cluster mixes known groups."),
        (
            "completeness",
            "Completeness",
            completeness,
            "1 when no known group is split over clusters.",
        ),
        ("v_measure", "V-measure", v_measure, "The balance of homogeneity and completeness."),
    )
    return tuple(Score(name, title, float(value), text) for name, title, value, text in scores)


def build_contingency_frame(labels: ArrayLike, true_labels: ArrayLike) -> pd.DataFrame:
    """Cross-tabulate `labels` (rows) against `true_labels` (columns)."""
    clusters, classes, class_names = _drop_unlabeled_rows(labels, true_labels)
    codes, unique_labels = pd.factorize(clusters, sort=True)
    if len(unique_labels) * len(class_names) > _MAX_CONTINGENCY_CELLS:
        raise ClusterlabError(
            f"{len(unique_labels):,} clusters by {len(class_names):,} known groups is too large a "
            "table. "
            "Choose a column with fewer different values."
        )
    counts = build_contingency_matrix(codes, classes).toarray()
    return pd.DataFrame(counts, pd.Index(unique_labels, name="cluster"), class_names)
