"""Actions that change the method or its settings and keep the two compatible."""

from dataclasses import replace
from typing import Any

from clusterlab.analysis import Settings
from clusterlab.geometry.metrics import METRICS
from clusterlab.methods import METHODS
from clusterlab.preparation import PreparedData
from clusterlab.ui import state


def set_k(k: int | None) -> None:
    """Set the number of clusters. If `k` is None, it is selected from the data."""
    settings = state.get_workspace().settings
    if "height" in dict(settings.options):
        settings = settings.with_options({"height": None})
    state.set_settings(replace(settings, k=k and int(k)))


def set_option(name: str, value: Any) -> None:
    """Set option `name`. A new linkage invalidates the height, so the current k replaces it."""
    current_state = state.get_workspace().state
    settings = current_state.settings.with_options({name: value})
    if name == "linkage" and "height" in dict(settings.options):
        settings = replace(settings.with_options({"height": None}), k=current_state.fitted_k)
    _apply_settings(settings)


def set_setting(name: str, value: Any) -> None:
    state.update_settings(**{name: value})


def set_method(name: str) -> None:
    """Switch to method `name` and keep the current k, so that methods are easy to compare."""
    workspace = state.get_workspace()
    current_k = workspace.analysis.settings.k if workspace.analysis is not None else None
    height_k = workspace.state.fitted_k if "height" in dict(workspace.settings.options) else None
    _apply_settings(get_method_settings(name, workspace.settings.k or height_k or current_k))


def get_method_settings(name: str, k: int | None) -> Settings:
    """Return the saved settings of method `name`, with `k` clusters if they specify none."""
    current_state = state.get_workspace().state
    saved_settings = current_state.settings_by_method.get(name, Settings(name))
    is_same_metric = (saved_settings.metric, saved_settings.p) == (
        current_state.settings.metric,
        current_state.settings.p,
    )
    options = tuple(
        option
        for option in saved_settings.options
        if is_same_metric or option[0] not in state.DISTANCE_OPTIONS
    )
    settings = replace(current_state.settings, method=name, k=saved_settings.k, options=options)
    return replace(settings, k=k) if settings.needs_k else settings


def _apply_settings(settings: Settings) -> None:
    metric = settings.metric
    if metric is None or metric in get_allowed_metrics(state.get_current_prepared(), settings):
        state.set_settings(settings)
    else:
        dropped = [f"the distance “{METRICS[metric].title}”"]
        state.set_settings(replace(settings, metric=None), dropped=dropped)


def reset_settings() -> None:
    state.set_settings(Settings(state.get_workspace().settings.method))


def get_allowed_metrics(prepared: PreparedData, settings: Settings) -> list[str]:
    """Return the metrics that both `prepared` and the method of `settings` support."""
    if settings.method == "auto":
        return list(prepared.metrics)
    method_metrics = METHODS[settings.method].get_metrics(dict(settings.options))
    return [name for name in prepared.metrics if name in method_metrics]
