"""The elbow curve: the within-cluster sum of squares for each k."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from clusterlab.evaluation.refitting import fit_labels, reduce_fit_cost, replace_k
from clusterlab.evaluation.scores import compute_within_sum_of_squares
from clusterlab.evaluation.silhouette import compute_silhouettes
from clusterlab.geometry.space import MetricSpace
from clusterlab.methods import get_method
from clusterlab.methods.centers import assign_to_centers
from clusterlab.methods.kmeans import KMeansModel, fit_kmeans
from clusterlab.methods.settings import Settings, get_default_method
from clusterlab.runtime import progress
from clusterlab.runtime.array_types import FloatArray, IntArray

SAMPLE_SIZE = 2000
DEFAULT_MAX_K = 12
_LARGE_TABLE_THRESHOLD = 20_000


@dataclass(frozen=True, eq=False)
class ElbowCurve:
    ks: IntArray
    inertia: FloatArray
    """Non-increasing. Exact for k-means; extrapolated from a sample for other methods."""
    silhouette: FloatArray
    """Computed on at most `SAMPLE_SIZE` rows; NaN for one cluster."""
    knee: int


def compute_elbow_curve(
    space: MetricSpace, settings: Settings, ks: Iterable[int] = range(1, 13)
) -> ElbowCurve:
    """Compute inertia and silhouette for `ks`, clipped to the number of distinct rows."""
    k_values = np.unique(np.fromiter(ks, np.int64))
    settings = settings if settings.method != "auto" else Settings(get_default_method(space))
    is_kmeans = get_method(settings.method).model_type is KMeansModel
    sample_indices, sample = space.sample_indices(SAMPLE_SIZE), space.get_sample(SAMPLE_SIZE)
    max_k = (space if is_kmeans else sample).count_distinct(int(k_values[-1]))
    k_values = np.unique(k_values.clip(1, max_k))
    inertia, silhouette_scores, model = [], [], None
    with progress.track_stage("Trying each number of clusters"):
        for k in k_values.tolist():
            if is_kmeans:
                model = _fit_monotonic_kmeans(model, space.points, replace_k(settings, k), k)
                labels = model.labels[sample_indices]
                inertia.append(model.inertia)
            else:
                labels = compute_sample_labels(space, settings, k)
                inertia.append(
                    compute_within_sum_of_squares(sample, labels) * len(space) / len(sample)
                )
            silhouette_scores.append(compute_silhouettes(sample, labels).mean())
            progress.report_progress(len(silhouette_scores) / len(k_values))
    # Other methods do not minimize inertia, so take the minimum over at most k clusters.
    curve = np.minimum.accumulate(inertia)
    return ElbowCurve(k_values, curve, np.array(silhouette_scores), find_knee(k_values, curve))


def compute_sample_labels(space: MetricSpace, settings: Settings, k: int) -> IntArray:
    """Return the cached labels of `k` clusters fitted on `space.get_sample(SAMPLE_SIZE)`."""
    sample = space.get_sample(SAMPLE_SIZE)
    labels_by_k = sample.cache.get_or_compute(
        ("labels by k", replace_k(settings, 1)), dict[int, IntArray]
    )
    if k not in labels_by_k:
        labels_by_k[k] = fit_labels(sample, reduce_fit_cost(settings), k)
    return labels_by_k[k]


def _fit_monotonic_kmeans(
    previous: KMeansModel | None, points: FloatArray, settings: Settings, k: int
) -> KMeansModel:
    """Fit k-means, restarting from the centers of `previous` if the inertia would increase."""
    # On a large table the final iterations dominate the time but change inertia by under 0.1%.
    fast_options: dict[str, Any] = {"tol": 1e-4} if len(points) > _LARGE_TABLE_THRESHOLD else {}
    model = fit_kmeans(points, k, settings.seed, **(fast_options | dict(settings.options)))
    if previous is None or model.inertia <= previous.inertia:
        return model
    centers = previous.centers
    while len(centers) < k:
        centers = np.vstack([centers, points[assign_to_centers(points, centers).costs.argmax()]])
    return fit_kmeans(points, k, init=centers)


def find_knee(ks: IntArray, inertia: FloatArray) -> int:
    """Return the k at which `inertia` lies farthest below its chord.

    Search for a sharp corner on log-log axes, where a large first drop cannot mask it. Otherwise
    use linear axes and the first `DEFAULT_MAX_K` values, since a longer chord shifts a soft knee to
    the right.
    """
    if len(ks) < 3 or inertia[0] <= 0:
        return int(ks[-1])
    if inertia[-1] <= 1e-12 * inertia[0] and ks[-1] < 12:
        inertia = inertia + 0.01 * inertia[0]  # Avoid log(0) on a tiny table.
    x, y = np.log(ks), np.log(inertia.clip(1e-12 * inertia[0]))
    chord_distances = np.interp(x, x[[0, -1]], y[[0, -1]]) - y
    corner, drops = 1 + chord_distances[1:-1].argmax(), -np.diff(inertia) / np.diff(ks)
    if chord_distances.max() < 0.05 or drops[corner - 1] < 4 * drops[corner]:
        ks, inertia = ks[:DEFAULT_MAX_K], inertia[:DEFAULT_MAX_K]
        chord_distances = np.interp(ks, ks[[0, -1]], inertia[[0, -1]]) - inertia
    return int(ks[1 + chord_distances[1:-1].argmax()])
