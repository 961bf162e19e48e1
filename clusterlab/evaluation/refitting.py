"""Refit the selected method on other rows or with another k."""

from dataclasses import replace

from clusterlab.geometry.axes import is_very_wide
from clusterlab.geometry.space import MetricSpace
from clusterlab.methods import get_method
from clusterlab.methods.declaration import FittedModel
from clusterlab.methods.settings import Settings, fit_model
from clusterlab.runtime.array_types import IntArray


def replace_k(settings: Settings, k: int) -> Settings:
    """Return `settings` with `k`, dropping the options that fix it: height and initial centers."""
    options = tuple(
        (name, value)
        for name, value in settings.options
        if name != "height" and not isinstance(value, tuple)
    )
    return replace(settings, k=k, options=options)


def fit_with_k(space: MetricSpace, settings: Settings, k: int) -> FittedModel:
    """Fit `space` with `k` clusters, capped at its number of distinct rows."""
    return fit_model(space, replace_k(settings, space.count_distinct(k)))


def fit_labels(space: MetricSpace, settings: Settings, k: int) -> IntArray:
    return fit_with_k(space, settings, k).labels


def can_project(space: MetricSpace, settings: Settings) -> bool:
    """Return whether `compress_wide_space` may replace `space`. Mixtures depend on the axes."""
    return is_very_wide(space) and not get_method(settings.method).has_likelihood


def reduce_fit_cost(settings: Settings) -> Settings:
    """Apply the method's `refit_options` to `settings`, for repeated fits."""
    refit_options = get_method(settings.method).refit_options
    return settings.with_options(refit_options) if refit_options else settings


def rescale_settings(settings: Settings, row_ratio: float) -> Settings:
    """Scale the row-count options of `settings` to a sample with `row_ratio` times the rows."""
    options, changes = dict(settings.options), {}
    if "min_cluster_size" in options:
        changes["min_cluster_size"] = max(2, round(options["min_cluster_size"] * row_ratio))
    if "eps" in options:
        min_samples = options.get("min_samples", 5)
        if min_samples * row_ratio >= 3 or row_ratio > 0.5:
            changes["min_samples"] = max(min(min_samples, 2), round(min_samples * row_ratio))
        else:  # Too few rows would remain within `eps`, so estimate it again.
            changes["eps"] = None
    return settings.with_options(changes)
