"""The gap statistic (Tibshirani, Walther and Hastie 2001).

It compares the log within-cluster dispersion with that of uniform reference data in a bounding box
aligned with the principal axes.
"""

from typing import NamedTuple

import numpy as np

from clusterlab.evaluation.refitting import fit_labels
from clusterlab.evaluation.scores import compute_within_sum_of_squares
from clusterlab.geometry.axes import compute_principal_axes
from clusterlab.geometry.metrics import make_space
from clusterlab.geometry.space import MetricSpace
from clusterlab.methods import METHODS
from clusterlab.methods.settings import Settings
from clusterlab.runtime import progress
from clusterlab.runtime.array_types import FloatArray, IntArray


class GapStatistic(NamedTuple):
    values: FloatArray
    errors: FloatArray
    k: int | None
    """The suggested number of clusters; None if the gap rises to the last k."""


def compute_gap_statistic(
    space: MetricSpace, settings: Settings, ks: IntArray, reference_count: int = 8
) -> GapStatistic:
    """Compute the gap for each of `ks` against `reference_count` uniform samples.

    `space` must be small and Euclidean, with more distinct rows than the largest k.
    """

    def compute_log_dispersions(data: MetricSpace, method_settings: Settings) -> FloatArray:
        return np.log(
            [
                compute_within_sum_of_squares(data, fit_labels(data, method_settings, k))
                for k in ks.tolist()
            ]
        )

    rotated = compute_principal_axes(space.points).project_points(space.points)
    low, high, rng = rotated.min(0), rotated.max(0), np.random.default_rng(settings.seed)
    # On uniform data all initializations reach a similar inertia.
    has_restarts = "n_init" in METHODS[settings.method].resolve_options({})
    fast_settings = settings.with_options({"n_init": 1}) if has_restarts else settings
    expected = []
    with progress.track_stage("Comparing with evenly spread rows"):
        for index in range(reference_count):
            expected.append(
                compute_log_dispersions(
                    make_space(rng.uniform(low, high, rotated.shape)), fast_settings
                )
            )
            progress.report_progress((index + 1) / reference_count)
        values = np.mean(expected, axis=0) - compute_log_dispersions(space, settings)
    errors = np.std(expected, axis=0, ddof=1) * np.sqrt(1 + 1 / reference_count)
    return GapStatistic(values, errors, _find_first_peak(ks, values, errors))


def _find_first_peak(ks: IntArray, values: FloatArray, errors: FloatArray) -> int | None:
    """Return the first significant k that the next two do not exceed by two standard errors.

    Among several k, one often beats k = 1 by chance. A gain is therefore significant only at three
    standard errors and half of the largest gain, which skips an early local maximum. The
    second-to-last k has one successor, so it is a peak only if the curve stops rising.
    """
    gains = values - values[0]
    is_significant = (gains > 3 * errors) & (gains >= gains.max() / 2)
    if not is_significant.any():
        return int(ks[0])
    lower_bounds = np.r_[values - 2 * errors, values[-1]]
    peaks = np.flatnonzero(
        is_significant[:-1] & (values[:-1] >= np.maximum(lower_bounds[1:-1], lower_bounds[2:]))
    )
    return int(ks[peaks[0]]) if len(peaks) else None
