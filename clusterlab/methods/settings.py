"""Clustering settings, and the selection and fitting of the training rows."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from clusterlab.geometry.metrics import validate_minkowski_power
from clusterlab.geometry.space import MetricSpace
from clusterlab.methods import get_method
from clusterlab.methods.declaration import (
    K_PARAMETER,
    SEED_PARAMETER,
    FittedModel,
    validate_k,
)
from clusterlab.runtime import progress
from clusterlab.runtime.array_types import IntArray
from clusterlab.runtime.cache import LRUCache
from clusterlab.runtime.errors import ClusterlabError


@dataclass(frozen=True)
class Settings:
    """Hashable. A None value or an absent option is estimated from the data."""

    method: str = "auto"
    k: int | None = None
    metric: str | None = None
    p: float = 2.0
    seed: int = 0
    options: tuple[tuple[str, Any], ...] = ()
    """The method-specific parameters, sorted by name."""

    def __post_init__(self) -> None:
        overrides = dict(self.options)
        if self.method == "auto" and overrides:
            raise ClusterlabError(
                f"The automatic choice has no setting {next(iter(overrides))!r}. "
                "Check the spelling, or name the method that it belongs to."
            )
        validated_options = (
            get_method(self.method).resolve_options(overrides) if self.method != "auto" else {}
        )
        options = tuple(
            (name, validated_options[name])
            for name in sorted(overrides)
            if overrides[name] is not None
        )
        object.__setattr__(self, "options", options)
        object.__setattr__(self, "k", K_PARAMETER.validate_value(self.k))
        object.__setattr__(self, "p", validate_minkowski_power(self.p))
        object.__setattr__(self, "seed", SEED_PARAMETER.validate_value(self.seed))

    def with_options(self, changes: Mapping[str, Any]) -> Settings:
        return replace(self, options=tuple({**dict(self.options), **changes}.items()))

    @property
    def needs_k(self) -> bool:
        """Whether `method` is set and requires a `k` that has not been chosen yet."""
        if self.method == "auto" or self.k is not None or "height" in dict(self.options):
            return False
        return get_method(self.method).takes_k


def get_default_method(space: MetricSpace) -> str:
    """Return the simplest method that supports the metric of `space`."""
    return "kmeans" if space.is_euclidean else "kmedoids"


def select_training_rows(space: MetricSpace, settings: Settings) -> tuple[IntArray, MetricSpace]:
    """Return the cached row indices and subspace to fit: all rows, or a sample if too many."""
    method = get_method(settings.method)
    sampling_threshold = method.get_row_limits(
        space, method.resolve_options(dict(settings.options))
    ).sampling_threshold
    if len(space) <= sampling_threshold:
        return space.cache.get_or_compute("all rows", lambda: np.arange(len(space))), space
    sample_size, seed = sampling_threshold // 2, settings.seed
    rows, sample = space.sample_indices(sample_size, seed), space.get_sample(sample_size, seed)
    if settings.k and sample.count_distinct(settings.k) < settings.k:
        validate_k(space, settings.k)  # The sample has under k distinct rows: add some.
        rows = np.union1d(rows, np.unique(space.first_duplicate)[: settings.k])
        sample = space.take_rows(rows)
    return rows, sample


def fit_model(space: MetricSpace, settings: Settings) -> FittedModel:
    """Fit all rows of `space` with `settings.method`, which must not be "auto"."""
    method = get_method(settings.method)
    with progress.track_stage(f"Fitting: {method.title}"):
        return method.fit(space, settings.k, settings.seed, **dict(settings.options))


def fit_model_cached(space: MetricSpace, settings: Settings) -> FittedModel:
    """Call `fit_model`, caching the most recent result per `space`."""
    return space.cache.get_or_compute("last fit", lambda: LRUCache(1)).get_or_compute(
        settings, lambda: fit_model(space, settings)
    )
