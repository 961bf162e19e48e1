"""The selectable distance metrics and their reduction to the compiled forms."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from clusterlab.geometry import distances as forms
from clusterlab.geometry.axes import compute_whitening_matrix
from clusterlab.geometry.distances import Measure
from clusterlab.geometry.space import MetricSpace, make_precomputed_space
from clusterlab.geometry.warping import Warping, fit_warping
from clusterlab.runtime.array_types import FloatArray
from clusterlab.runtime.errors import ClusterlabError


@dataclass(frozen=True)
class Metric:
    name: str
    title: str
    help: str
    form: int
    constant: float = 1.0


METRICS = {
    metric.name: metric
    for metric in (
        Metric("euclidean", "Straight line (Euclidean)", "The usual choice.", forms.EUCLIDEAN),
        Metric("sqeuclidean", "Squared Euclidean", "Far rows count for much more.", forms.SQUARED),
        Metric(
            "manhattan",
            "City block (Manhattan)",
            "Adds up the differences, so one odd value matters less.",
            forms.MANHATTAN,
        ),
        Metric(
            "chebyshev",
            "Largest difference (Chebyshev)",
            "Only the column that differs most counts.",
            forms.CHEBYSHEV,
        ),
        Metric(
            "minkowski",
            "Minkowski",
            "City block at p = 1, straight line at p = 2, largest difference as p grows.",
            forms.MINKOWSKI,
        ),
        Metric(
            "mahalanobis",
            "Without correlation (Mahalanobis)",
            "Columns that move together count only once.",
            forms.EUCLIDEAN,
        ),
        Metric(
            "cosine", "Angle (cosine)", "Compares proportions and ignores size.", forms.SQUARED, 0.5
        ),
        Metric(
            "correlation",
            "Pattern (correlation)",
            "Compares the ups and downs across columns and ignores level and size.",
            forms.SQUARED,
            0.5,
        ),
        Metric(
            "braycurtis",
            "Shared amounts (Bray-Curtis)",
            "For counts: the share of two rows' totals that they do not have in common.",
            forms.BRAY_CURTIS,
        ),
        Metric("hamming", "Mismatches (Hamming)", "The share of columns that differ.", forms.MIXED),
        Metric(
            "jaccard",
            "Shared yeses (Jaccard)",
            "For yes/no columns where two noes say nothing.",
            forms.MIXED,
            0.0,
        ),
        Metric(
            "gower",
            "Mixed types (Gower)",
            "Averages over numbers and categories alike, and skips gaps.",
            forms.MIXED,
        ),
        Metric(
            "haversine", "Over the globe (great-circle)", "Metres between two places.", forms.ARC
        ),
        Metric(
            "dtw",
            "Allowing shifts (dynamic time warping)",
            "Series count as alike if the same things happen a little earlier or later.",
            forms.PRECOMPUTED,
        ),
        Metric(
            "precomputed", "As given in the table", "The table holds distances.", forms.PRECOMPUTED
        ),
    )
}
_ALIASES = {
    "bray": "braycurtis",
    "bray_curtis": "braycurtis",
    "cityblock": "manhattan",
    "maximum": "chebyshev",
    "squared_euclidean": "sqeuclidean",
    "great_circle": "haversine",
}
MAX_MINKOWSKI_POWER = 20.0
MAX_MAGNITUDE, MIN_RANGE = 1e120, 1e-120
"""Within these bounds, sums of squares neither overflow nor underflow."""
_NO_COLUMNS = np.zeros((2, 0))


def get_metric(name: str) -> Metric:
    key = str(name).lower().replace("-", "_").replace(" ", "_")
    if _ALIASES.get(key, key) not in METRICS:
        raise ClusterlabError(f"There is no distance {name!r}. Use one of: {', '.join(METRICS)}.")
    return METRICS[_ALIASES.get(key, key)]


@dataclass(frozen=True, eq=False)
class FittedMetric:
    """A metric with its fitted parameters, so that new rows get the same transformation."""

    metric: str
    measure: Measure
    origin: FloatArray | None = None
    factors: FloatArray | None = None
    """Mahalanobis: the whitening matrix. Gower: the reciprocal of each column's range."""
    warping: Warping | None = None

    def build_space(self, values: ArrayLike) -> MetricSpace:
        points = np.asarray(values, dtype=float)
        if self.origin is not None and self.factors is not None:
            centered = points - self.origin
            points = centered @ self.factors if self.factors.ndim == 2 else centered * self.factors
        elif self.metric == "correlation":
            is_constant = np.ptp(points, axis=1, keepdims=True) == 0
            points = _normalize_rows(
                np.where(is_constant, 0.0, points - points.mean(axis=1, keepdims=True))
            )
        elif self.metric == "cosine":
            points = _normalize_rows(points)
        elif self.metric == "jaccard":
            points = np.abs(np.sign(points))
        elif self.metric == "haversine":
            points = _to_cartesian(points)
        elif self.warping is not None:
            points = self.warping.compute_indexed_distances(points)
        elif self.metric == "precomputed":
            return make_precomputed_space(points)
        # Read-only arrays would make numba compile every kernel a second time.
        return MetricSpace(np.require(points, requirements=["C", "W"]), self.measure, self.metric)


def fit_metric(
    values: FloatArray,
    metric: str = "euclidean",
    p: float = 2.0,
    column_types: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    *,
    window: int | None = None,
    variable_count: int = 1,
) -> FittedMetric:
    """Fit `metric` to `values`, which may contain NaN only for Gower, Hamming and Jaccard.

    `column_types` (Gower only) marks each column as NUMERIC, NOMINAL (integer codes) or PRESENCE.
    `weights` (those three metrics only) are per column. Haversine takes latitude and longitude in
    degrees. DTW takes a `window` and the `variable_count` of series concatenated in each row.
    """
    metric_info, column_count = get_metric(metric), values.shape[1]
    name, measure = metric_info.name, Measure(metric_info.form, metric_info.constant, _NO_COLUMNS)
    if name == "minkowski":
        return FittedMetric(name, _build_minkowski_measure(values, validate_minkowski_power(p)))
    if name == "mahalanobis":
        return FittedMetric(name, measure, values.mean(axis=0), compute_whitening_matrix(values))
    if name == "dtw":
        return FittedMetric(name, measure, warping=fit_warping(values, window, variable_count))
    if name == "braycurtis" and values.min() < 0:
        raise ClusterlabError(
            f"Bray-Curtis distance needs amounts of zero or more, but the data holds "
            f"{values.min():g}. Use another distance, such as manhattan."
        )
    if name == "precomputed":
        check_pairwise_matrix(values, "distances")
    if metric_info.form != forms.MIXED:
        return FittedMetric(name, measure)
    mixed = np.ones((2, column_count))
    mixed[0] = {"hamming": forms.NOMINAL, "jaccard": forms.PRESENCE}.get(name, forms.NUMERIC)
    if weights is not None:
        mixed[1] = weights
    if name != "gower":
        return FittedMetric(name, measure._replace(mixed=mixed))
    if column_types is not None:
        mixed[0] = column_types
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    has_range = (mixed[0] == forms.NUMERIC) & (high > low)
    factors = 1 / np.where(has_range, high - low, 1.0)
    return FittedMetric(name, measure._replace(mixed=mixed), np.where(has_range, low, 0.0), factors)


def make_space(values: ArrayLike, metric: str = "euclidean", p: float = 2.0) -> MetricSpace:
    points = np.asarray(values, dtype=float)
    return fit_metric(points, metric, p).build_space(points)


def make_affinity_space(affinities: FloatArray) -> MetricSpace:
    """Build a space from precomputed `affinities`; distance is their maximum minus the affinity."""
    check_pairwise_matrix(affinities, "affinities")
    distances = affinities.max() - affinities
    np.fill_diagonal(distances, 0.0)
    space = make_space(distances, "precomputed")
    return MetricSpace(space.points, space.measure, space.metric, affinities)


def check_magnitude(values: FloatArray, allow_nan: bool = False) -> None:
    """Raise if `values` exceed `MAX_MAGNITUDE`, or contain NaN unless `allow_nan` is set."""
    flat_values = values.reshape(-1)
    with np.errstate(over="ignore", invalid="ignore"):
        # Fast path for valid input. Avoid BLAS, whose idle threads would busy-wait.
        if np.einsum("i,i", flat_values, flat_values) < 1e250:
            return
    if not allow_nan and np.isnan(flat_values).any():
        raise ClusterlabError(
            "The input has gaps (NaN). Fill them, or use clusterlab.analyze, which does."
        )
    max_magnitude = np.fmax.reduce(np.abs(flat_values))
    if max_magnitude > MAX_MAGNITUDE:
        raise ClusterlabError(
            f"The input holds {max_magnitude:g}, too large to measure distances with. "
            "Remove infinite values, or use a larger unit."
        )


def check_pairwise_matrix(values: FloatArray, quantity_name: str) -> None:
    if values.shape[0] != values.shape[1]:
        raise ClusterlabError(
            f"A table of {quantity_name} needs one column for each row, but this one has "
            f"{values.shape[0]:,} rows and {values.shape[1]:,} columns."
        )
    if values.min() < 0:
        raise ClusterlabError(
            f"Negative values in data: {quantity_name} cannot be {values.min():g}."
        )
    if not np.allclose(values, values.T, rtol=1e-6, atol=1e-9 * values.max()):
        raise ClusterlabError(
            f"These {quantity_name} differ by direction. "
            "Give the mean of the two directions in both places."
        )


def check_range(values: FloatArray) -> None:
    """Raise if the range of `values` is so small that every distance would underflow to zero."""
    # Fast path: the first and last rows usually differ enough to skip the full scan.
    if not (np.abs(values[0] - values[-1]) >= MIN_RANGE).any():
        max_range = np.fmax.reduce(np.fmax.reduce(values) - np.fmin.reduce(values))
        if 0 < max_range < MIN_RANGE:
            raise ClusterlabError(
                f"The rows differ by at most {max_range:g}, too little to measure distances with. "
                "Use a smaller unit."
            )


def validate_minkowski_power(p: Any) -> float:
    is_number = isinstance(p, Real)
    if is_number and (1 <= p <= MAX_MINKOWSKI_POWER or p == np.inf):
        return float(p)
    raise ClusterlabError(f"Minkowski's p is {p!r}; it must be from 1 to {MAX_MINKOWSKI_POWER:g}.")


def _build_minkowski_measure(values: FloatArray, p: float) -> Measure:
    special_forms = {1.0: forms.MANHATTAN, 2.0: forms.EUCLIDEAN, np.inf: forms.CHEBYSHEV}
    max_range = np.ptp(values, axis=0).max()
    if p not in special_forms and max_range and not -200 < p * np.log10(max_range) < 300:
        raise ClusterlabError(
            f"Differences of about {max_range:g} cannot be raised to Minkowski's power of {p:g}. "
            "Scale the columns, or lower p."
        )
    return Measure(special_forms.get(p, forms.MINKOWSKI), p, _NO_COLUMNS)


def _normalize_rows(points: FloatArray) -> FloatArray:
    """Scale `points` to unit norm. Zero rows map to an extra axis, orthogonal to all others."""
    norms = np.linalg.norm(points, axis=1, keepdims=True)
    # Round so that rows that are scalar multiples become exactly equal.
    return np.hstack([np.round(points / np.where(norms > 0, norms, 1.0), 14), norms == 0])


def _to_cartesian(degrees: FloatArray) -> FloatArray:
    if degrees.shape[1] != 2 or (np.abs(degrees) > [90, 360]).any():
        raise ClusterlabError(
            "Great-circle distance needs exactly two columns, in degrees: latitude (-90 to 90), "
            "then longitude. Choose those columns or another distance."
        )
    latitude, longitude = np.radians(degrees).T
    unit_vector = [
        np.cos(latitude) * np.cos(longitude),
        np.cos(latitude) * np.sin(longitude),
        np.sin(latitude),
    ]
    return forms.EARTH_RADIUS * np.column_stack(unit_vector)
