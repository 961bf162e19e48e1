"""Method metadata, from which UI controls, validation and contract tests are generated."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from clusterlab.geometry import distances
from clusterlab.geometry.metrics import METRICS
from clusterlab.geometry.neighbors import query_nearest
from clusterlab.geometry.space import MetricSpace
from clusterlab.runtime.array_types import FloatArray, IntArray
from clusterlab.runtime.errors import ClusterlabError

NOISE = -1
MAX_MEMBERSHIP_CELLS = 100_000_000
ALL_METRICS = tuple(METRICS)
EUCLIDEAN_METRICS = tuple(name for name, metric in METRICS.items() if metric.form <= distances.ARC)
"""The metrics under which the mean of a cluster is a valid center."""


@dataclass(frozen=True)
class Parameter:
    """Categorical if `choices` is set, else numeric.

    A None `default` is estimated from the data.
    """

    name: str
    title: str
    help: str
    default: Any
    choices: Mapping[str, str] | None = None
    low: float = 0
    high: float = np.inf
    is_integer: bool = False
    excludes_low: bool = False
    """Whether `low` is an exclusive bound."""
    slider_range: tuple[float, float] | None = None
    is_advanced: bool = False
    depends_on: tuple[str, tuple[str, ...]] | None = None
    """Another parameter's name, and its values for which this parameter applies."""
    accepts_centers: bool = False

    def validate_value(self, value: Any) -> Any:
        if value is None and self.default is None:
            return None
        if self.accepts_centers and isinstance(value, np.ndarray | list | tuple):
            with suppress(TypeError, ValueError):
                return tuple(map(tuple, np.atleast_2d(np.asarray(value, dtype=float)).tolist()))
        if self.choices is not None:
            if isinstance(value, str) and value in self.choices:
                return value
            expected = "one of " + ", ".join(self.choices)
            expected += ", or rows of numbers" if self.accepts_centers else ""
        else:
            is_number = isinstance(value, Integral if self.is_integer else Real)
            in_range = is_number and self.low <= value <= self.high and value < 1e300
            if in_range and not (self.excludes_low and value == self.low):
                return int(value) if self.is_integer else float(value)
            expected = "a whole number" if self.is_integer else "a number"
            expected += f" {'above' if self.excludes_low else 'of at least'} {self.low:g}"
            expected += f" and at most {self.high:,.10g}" if self.high < np.inf else ""
        raise ClusterlabError(f"{self.title} ({self.name}) is {value!r}; it must be {expected}.")


K_PARAMETER = Parameter(
    "k", "Number of clusters", "How many groups to divide the rows into.", None,
    low=1, is_integer=True, slider_range=(1, 20),
)  # fmt: skip
SEED_PARAMETER = Parameter(
    "seed", "Random seed", "Another seed gives other random starts and samples.", 0,
    high=2**32 - 1, is_integer=True, is_advanced=True,
)  # fmt: skip


def make_n_init_parameter(default: int) -> Parameter:
    help_text = "Start this many times and keep the best result."
    return Parameter(
        "n_init",
        "Restarts",
        help_text,
        default,
        low=1,
        high=1000,
        is_integer=True,
        slider_range=(1, 30),
        is_advanced=True,
    )


def make_stopping_parameters(max_iter: int, tol: float) -> tuple[Parameter, Parameter]:
    max_iter_help, tol_help = (
        "Stop after this many steps.",
        "Stop when a step changes less than this.",
    )
    return (
        Parameter(
            "max_iter",
            "Most steps",
            max_iter_help,
            max_iter,
            None,
            1,
            10**5,
            True,
            is_advanced=True,
        ),
        Parameter("tol", "Tolerance", tol_help, tol, high=1, is_advanced=True),
    )


class Prediction(NamedTuple):
    labels: IntArray
    memberships: FloatArray | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class FittedModel:
    """The result of fitting a method. Its fields are plain data, so it can be serialized."""

    labels: IntArray
    """From 0, or NOISE."""
    memberships: FloatArray | None = None
    """Soft methods only: shape (rows, clusters)."""
    notes: tuple[str, ...] = ()

    def get_resolved_options(self) -> dict[str, Any]:
        """Return the values used for the parameters that can be estimated from the data."""
        return {}

    def is_valid(self, row_count: int, k: int, column_count: int) -> bool:
        """Return whether deserialized subclass fields match `row_count`, `k` and `column_count`."""
        return True

    def predict(self, training_space: MetricSpace, queries: MetricSpace) -> Prediction:
        """Label `queries`; by default with the label of the nearest row of `training_space`."""
        return Prediction(self.labels[find_nearest_training_rows(training_space, queries)[0]])


def is_finite_with_shape(values: np.ndarray, *shape: int) -> bool:
    return values.shape == shape and bool(np.isfinite(values).all())


def is_in_range(values: IntArray, low: int, end: int) -> bool:
    return bool(((values >= low) & (values < end)).all())


def find_nearest_training_rows(
    training_space: MetricSpace, queries: MetricSpace
) -> tuple[IntArray, FloatArray]:
    """Return the nearest row and distance per query, cached so that a new cut needs no search."""
    neighbors = queries.cache.get_or_compute(
        ("nearest in", training_space), lambda: query_nearest(training_space, queries)
    )
    return neighbors.rows[:, 0], neighbors.distances[:, 0]


class RowLimits(NamedTuple):
    sampling_threshold: int
    """Above this row count, `analyze` fits a sample of half this size."""
    max_rows: int
    """Above this row count, `Method.fit` raises an error."""


def compute_pairwise_limits(
    space: MetricSpace, sampling_threshold: int, max_rows: int
) -> RowLimits:
    """Return limits for a quadratic method; `sampling_threshold` is for ten numeric columns."""
    cost_factor = {distances.MIXED: 4, distances.MINKOWSKI: 40}.get(space.measure.form, 1)
    return RowLimits(
        max(
            min(sampling_threshold, 1000),
            int(sampling_threshold / max(1, space.width * cost_factor / 10) ** 0.5),
        ),
        max_rows,
    )


def compute_kdtree_limits(
    space: MetricSpace, sampling_threshold: int, low_dimension_threshold: int
) -> RowLimits:
    """Return limits for a k-d tree method, which is subquadratic only in low dimensions."""
    if space.has_coordinates and space.width <= 3:
        return RowLimits(low_dimension_threshold, 10_000_000)
    return compute_pairwise_limits(
        space, sampling_threshold, 1_000_000 if space.has_coordinates else 200_000
    )


@dataclass(frozen=True)
class Method:
    name: str
    title: str
    guidance: str
    """One line on the data for which the method works or fails."""
    run: Callable[..., FittedModel]
    """Called with the space, then `k` and `seed` and every parameter by keyword."""
    parameters: tuple[Parameter, ...]
    get_metrics: Callable[[Mapping[str, Any]], tuple[str, ...]]
    """Return the supported metrics for the given options."""
    get_row_limits: Callable[[MetricSpace, Mapping[str, Any]], RowLimits]
    takes_k: bool = True
    depends_on_axes: Callable[[Mapping[str, Any]], bool] = lambda options: False
    """Whether rotating or translating the rows can change the result."""
    has_likelihood: bool = False
    """Whether it fits a probability model of the columns, so BIC applies and projection cannot."""
    refit_options: Mapping[str, Any] = field(default_factory=dict)
    """Cheaper options for repeated fits, such as those of the bootstrap."""
    preferred_metric: str | None = None
    """Overrides the table's default metric, if the table supports it."""
    saved_records: Mapping[str, type] = field(default_factory=dict)
    """The result dataclasses by their names in saved files, the `FittedModel` subclass first."""
    prose_name: str = ""
    """The name in the exported methods paragraph, if it differs from `title`."""

    @property
    def records(self) -> Mapping[str, type]:
        return self.saved_records or {self.name: FittedModel}

    @property
    def model_type(self) -> type:
        return next(iter(self.records.values()))

    @property
    def defaults(self) -> dict[str, Any]:
        return self.resolve_options({})

    def resolve_options(self, overrides: Mapping[str, Any]) -> dict[str, Any]:
        """Validate `overrides` and fill in the default of every other parameter."""
        parameters = {parameter.name: parameter for parameter in self.parameters}
        for name in overrides.keys() - parameters.keys():
            hint = (
                f"Its settings are: {', '.join(parameters)}."
                if parameters
                else "It has no settings."
            )
            raise ClusterlabError(f"{self.title} has no setting {name!r}. {hint}")
        return {
            name: spec.validate_value(overrides.get(name, spec.default))
            for name, spec in parameters.items()
        }

    def check_metric(self, metric: str, options: Mapping[str, Any]) -> None:
        if metric not in self.get_metrics(options):
            linkage_text = f" with {options['linkage']} linkage" if "linkage" in options else ""
            raise ClusterlabError(
                f"{self.title}{linkage_text} averages rows, "
                f"and under the {metric} distance an average "
                "is not a centre. Use k-medoids or average linkage, or one of these distances: "
                f"{', '.join(self.get_metrics(options))}."
            )

    def fit(
        self, space: MetricSpace, k: int | None = None, seed: int = 0, **overrides: Any
    ) -> FittedModel:
        """Validate the options, metric, row count and `k`, then fit all rows of `space`."""
        options = self.resolve_options(overrides)
        self.check_metric(space.metric, options)
        max_rows = self.get_row_limits(space, options).max_rows
        if len(space) > max_rows:
            raise ClusterlabError(
                f"{self.title} can fit at most {max_rows:,} such rows, not {len(space):,}. Use "
                "clusterlab.analyze, which fits a sample and places the other rows."
            )
        if self.takes_k and options.get("height") is None:
            k = validate_k(space, k)
        return self.run(space, k=k, seed=SEED_PARAMETER.validate_value(seed), **options)


def validate_k(space: MetricSpace, k: int | None) -> int:
    cluster_count = K_PARAMETER.validate_value(k)
    if cluster_count is None:
        raise ClusterlabError("The number of clusters is missing. Give a whole number such as 3.")
    distinct_count = space.count_distinct(cluster_count)
    if distinct_count < cluster_count:
        rows_text = (
            f"are only {distinct_count:,} distinct rows"
            if distinct_count > 1
            else "is only 1 distinct row"
        )
        raise ClusterlabError(
            f"You asked for {cluster_count:,} clusters, but there {rows_text}. "
            f"Ask for {distinct_count:,} or fewer, "
            "or use more columns."
        )
    return cluster_count


def check_membership_size(row_count: int, k: int) -> None:
    """Raise if a `row_count` by `k` membership matrix exceeds `MAX_MEMBERSHIP_CELLS`."""
    if row_count * k > MAX_MEMBERSHIP_CELLS:
        raise ClusterlabError(
            f"Memberships of {row_count:,} rows in {k:,} clusters would not fit in memory. "
            "Ask for at "
            f"most {MAX_MEMBERSHIP_CELLS // row_count:,} clusters, or use k-means."
        )


def to_hard_labels(memberships: FloatArray) -> IntArray:
    """Return the argmax of `memberships`. An empty cluster takes its highest-membership row."""
    labels = memberships.argmax(axis=1)
    sizes = np.bincount(labels, minlength=memberships.shape[1])
    for empty_cluster in np.flatnonzero(sizes == 0):
        row = np.where(sizes[labels] > 1, memberships[:, empty_cluster], -1.0).argmax()
        sizes[labels[row]] -= 1
        labels[row], sizes[empty_cluster] = empty_cluster, 1
    return labels
