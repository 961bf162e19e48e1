"""Controls of the Cluster page. A method's controls are generated from its declaration."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import streamlit as st

from clusterlab.analysis import Analysis, Settings
from clusterlab.geometry.metrics import MAX_MINKOWSKI_POWER, METRICS
from clusterlab.geometry.space import MetricSpace
from clusterlab.methods import METHODS
from clusterlab.methods.declaration import K_PARAMETER, SEED_PARAMETER, Parameter
from clusterlab.methods.hierarchy import HierarchicalModel, compute_cut_height
from clusterlab.preparation import PreparedData
from clusterlab.ui import state
from clusterlab.ui.cluster import text_controls
from clusterlab.ui.cluster.settings_actions import (
    get_allowed_metrics,
    reset_settings,
    set_k,
    set_method,
    set_option,
    set_setting,
)
from clusterlab.ui.prepare import kind_controls
from clusterlab.ui.widgets import controls

AUTOMATIC_HELP = "Tries the methods and numbers of clusters, and takes the best supported."
_DEFAULT_MAX_K = 15
_CONTROL_WIDTH = 230


def render_method_selector(prepared: PreparedData) -> None:
    """Render the method selector. Call it before fitting, so the user can cancel a long search."""
    current_method = state.get_workspace().settings.method
    titles = {"auto": "Automatic"} | {
        name: method.title
        for name, method in METHODS.items()
        if name == current_method or get_allowed_metrics(prepared, Settings(name))
    }
    help_text = METHODS[current_method].guidance if current_method in METHODS else AUTOMATIC_HELP
    controls.render_selectbox(
        "Method", titles, current_method, set_method, "method", width=_CONTROL_WIDTH, help=help_text
    )


def render_settings_controls(prepared: PreparedData, analysis: Analysis | None) -> None:
    """Render the method's controls. If `analysis` is None, show the requested settings."""
    requested_settings = state.get_workspace().settings
    method = METHODS.get(requested_settings.method)
    values: dict[str, Any] = {}
    if method is not None:
        values = method.resolve_options(
            dict((requested_settings if analysis is None else analysis.settings).options)
        )
    relevant_parameters = [
        parameter
        for parameter in (method.parameters if method else ())
        if _is_relevant(parameter, values)
    ]
    if method is None or method.takes_k:
        _render_k_or_height(prepared, analysis)
    for parameter in relevant_parameters:
        if not parameter.is_advanced:
            _render_parameter(parameter, values, prepared, analysis, width=_CONTROL_WIDTH - 10)
    kind_controls.render_series_scaling(prepared)
    if prepared.data_kind.has_themes:
        text_controls.render_comparison_selector(prepared)
        text_controls.render_stop_words()
    popover = st.popover("More settings", key="more_settings", on_change="rerun")
    if popover.open:
        with popover:
            _render_metric_controls(prepared, analysis)
            _render_k_details(analysis)
            _render_distance_inputs(relevant_parameters, values, analysis)
            for parameter in relevant_parameters:
                if parameter.is_advanced:
                    _render_parameter(parameter, values, prepared, analysis)
            _render_seed_and_reset(requested_settings)


def get_displayed_k(analysis: Analysis | None) -> int:
    """Return the value of the k slider."""
    requested_k = state.get_workspace().settings.k
    return int(requested_k or (analysis and (analysis.settings.k or analysis.k)) or 1)


def _is_relevant(parameter: Parameter, values: Mapping[str, Any]) -> bool:
    if parameter.name == "height":  # It shares a control with the number of clusters.
        return False
    return (
        parameter.depends_on is None or values[parameter.depends_on[0]] in parameter.depends_on[1]
    )


def _render_k_or_height(prepared: PreparedData, analysis: Analysis | None) -> None:
    requested_settings = state.get_workspace().settings
    height = dict(requested_settings.options).get("height")
    if (
        height is not None
        and analysis is not None
        and isinstance(analysis.fit.model, HierarchicalModel)
    ):
        max_height = analysis.fit.model.linkage[:, 2].max()
        steps = np.linspace(0.01, 1.02, 102) * max_height
        callback = partial(set_option, "height")
        controls.render_select_slider(
            "Cut height", steps.tolist(), height, callback, "height", width=_CONTROL_WIDTH
        )
        return
    k = get_displayed_k(analysis)
    has_many_clusters = k > _DEFAULT_MAX_K or prepared.data_kind.has_themes
    max_k = min(60 if has_many_clusters else _DEFAULT_MAX_K, len(prepared.rows))
    label = K_PARAMETER.title if requested_settings.k else f"{K_PARAMETER.title} (chosen for you)"
    if analysis is not None and analysis.edits:
        label = f"Clusters before your edit{'s' if len(analysis.edits) > 1 else ''}"
    controls.render_slider(
        label, (1, max_k), k, set_k, "k", width=_CONTROL_WIDTH, help=K_PARAMETER.help
    )


def _render_k_details(analysis: Analysis | None) -> None:
    requested_settings = state.get_workspace().settings
    if requested_settings.method == "auto" or METHODS[requested_settings.method].takes_k:
        help_text = "Type any number, or clear it to have it chosen."
        limits = {"min_value": 1, "max_value": 1000, "placeholder": "Chosen for you"}
        k = requested_settings.k and min(requested_settings.k, 1000)
        controls.render_number_input(
            "Exact number of clusters", k, set_k, "exact_k", help=help_text, **limits
        )
    if (
        analysis
        and analysis.choice is None
        and isinstance(fit := analysis.fit.model, HierarchicalModel)
    ):
        height, k = compute_cut_height(fit.linkage, analysis.k), analysis.k
        controls.render_toggle(
            "Cut the tree by height",
            "height" in dict(requested_settings.options),
            lambda enabled: set_option("height", height) if enabled else set_k(k),
            "by_height",
        )


def _render_distance_inputs(
    parameters: list[Parameter], values: Mapping[str, Any], analysis: Analysis | None
) -> None:
    """Render a number input for each distance parameter, since its slider has coarse steps."""
    unit = " in metres" if analysis and analysis.settings.metric == "haversine" else ""
    for name, title in (
        (parameter.name, parameter.title)
        for parameter in parameters
        if parameter.name in state.DISTANCE_OPTIONS
    ):
        help_text, callback = (
            "Type any distance, or clear it to have it chosen.",
            partial(set_option, name),
        )
        label, key = f"Exact {title.lower()}{unit}", f"exact_{name}"
        controls.render_number_input(
            label, values[name], callback, key, format="%.7g", step=1.0, help=help_text
        )


def _render_seed_and_reset(requested_settings: Settings) -> None:
    limits = {"min_value": 0, "max_value": int(SEED_PARAMETER.high)}

    def set_seed(seed: int | None) -> None:
        set_setting("seed", SEED_PARAMETER.default if seed is None else seed)

    controls.render_number_input(
        SEED_PARAMETER.title,
        requested_settings.seed,
        set_seed,
        "seed",
        help=SEED_PARAMETER.help,
        **limits,
    )
    help_text = "Back to the usual settings, with the number of clusters chosen from the data."
    st.button(
        "Reset",
        on_click=reset_settings,
        disabled=requested_settings == Settings(requested_settings.method),
        help=help_text,
    )


def _render_metric_controls(prepared: PreparedData, analysis: Analysis | None) -> None:
    requested_settings = state.get_workspace().settings
    titles = {
        name: METRICS[name].title for name in get_allowed_metrics(prepared, requested_settings)
    }
    used_metric = requested_settings.metric if analysis is None else analysis.settings.metric
    selected_metric = used_metric if used_metric in titles else next(iter(titles), None)
    if selected_metric is None:
        return
    callback = partial(set_setting, "metric")
    controls.render_selectbox(
        "Distance", titles, selected_metric, callback, "metric", help=METRICS[selected_metric].help
    )
    if selected_metric == "dtw":
        kind_controls.render_warping_window(prepared)
    if selected_metric == "minkowski":
        controls.render_slider(
            "Power (p)",
            (1, MAX_MINKOWSKI_POWER / 2),
            requested_settings.p,
            partial(set_setting, "p"),
            "p",
            step=0.25,
        )


def _render_parameter(
    parameter: Parameter,
    values: Mapping[str, Any],
    prepared: PreparedData,
    analysis: Analysis | None,
    **kwargs: Any,
) -> None:
    name, title, value = parameter.name, parameter.title, values[parameter.name]
    kwargs |= {
        "callback": partial(set_option, name),
        "key": f"option_{name}",
        "help": parameter.help,
    }
    if parameter.choices is not None:
        titles = {
            choice: choice_title
            for choice, choice_title in parameter.choices.items()
            if _is_option_allowed(name, choice, prepared)
        }
        controls.render_selectbox(title, titles, value if value in titles else None, **kwargs)
    elif value is None:
        return  # The value is estimated from the data, and no result exists yet.
    elif name in state.DISTANCE_OPTIONS and analysis is not None:
        unit = " in metres" if analysis.settings.metric == "haversine" else ""
        controls.render_select_slider(
            title + unit, _get_distance_steps(analysis.fit.training_space), value, **kwargs
        )
    elif parameter.slider_range is not None:
        controls.render_slider(
            title, parameter.slider_range, value, step=1 if parameter.is_integer else 0.05, **kwargs
        )
    else:
        number_type = int if parameter.is_integer else float
        high = number_type(parameter.high) if parameter.high < np.inf else None
        kwargs |= {"min_value": number_type(parameter.low), "max_value": high}
        controls.render_number_input(
            title, value, format=None if parameter.is_integer else "%g", **kwargs
        )


def _is_option_allowed(name: str, value: str, prepared: PreparedData) -> bool:
    if value == "precomputed":
        return prepared.table.layout == "affinities"
    settings = Settings(state.get_workspace().settings.method, options=((name, value),))
    return bool(get_allowed_metrics(prepared, settings))


def _get_distance_steps(space: MetricSpace) -> list[float]:
    """Return geometric slider steps, from below the smallest distances to the 0.7 quantile."""

    def compute_steps() -> list[float]:
        distances = space.get_sample(400).compute_distances()
        positive_distances = distances[distances > 0]
        if not len(positive_distances):
            return [1.0]
        low, high = np.quantile(positive_distances, [0.001, 0.7])
        density_ratio = (len(space) / len(distances)) ** (1 / min(space.width, 2))
        return np.geomspace(low / 2 / density_ratio, high, 90).tolist()

    return space.cache.get_or_compute("lengths", compute_steps)
