"""Controls of the Prepare page. Each changes the preprocessing config."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import streamlit as st

from clusterlab.preparation import (
    MISSING_VALUE_STRATEGIES,
    ROW_SCALINGS,
    SCALINGS,
    PreparedData,
    PreprocessingConfig,
)
from clusterlab.preparation.config import OptionLabel
from clusterlab.runtime.formatting import format_count
from clusterlab.tables import Role, Table
from clusterlab.ui import state
from clusterlab.ui.state.text_defaults import get_default_config
from clusterlab.ui.widgets import controls
from clusterlab.ui.widgets.text import escape_markdown

_MAX_OPTIONS = 2000


def render_scaling_and_missing(prepared: PreparedData | None) -> None:
    _render_option(
        "Scaling", SCALINGS, "scaling", None if prepared is None else prepared.config.scaling
    )
    _render_option("Gaps", MISSING_VALUE_STRATEGIES, "gaps")


def render_weights(table: Table) -> None:
    column_weights = dict(state.get_workspace().config.weights)
    panel = st.expander("Let some columns count more", key="weights_panel", on_change="rerun")
    names = table.names(Role.CLUSTER)[:_MAX_OPTIONS]
    if not panel.open or not names:
        return
    with panel:
        name = controls.render_view_selectbox("Column", {name: name for name in names}, "weighted")
        controls.render_slider(
            "Weight",
            (0, 5),
            column_weights.get(name, 1.0),
            partial(_set_weight, name),
            "weight",
            step=0.25,
            help="A column of weight 2 counts as if it were in the table twice.",
        )


def _set_weight(name: str, weight: float) -> None:
    state.update_config(weights=dict(state.get_workspace().config.weights) | {name: weight})


def render_expert_settings() -> None:
    panel = st.expander("More ways to prepare", key="expert_panel", on_change="rerun")
    if not panel.open:
        return
    with panel:
        help_text = "Pulls the farthest values in, so that a few rows cannot take a cluster each."
        _render_toggle("Tame extreme values", "tame", help_text)
        _render_toggle(
            "Remove correlation (whitening)", "whiten", "Columns that move together count once."
        )
        _render_option("Scale each row", ROW_SCALINGS, "scale_rows")
        _render_toggle(
            "Set very far rows aside", "set_aside", "A few rows far from all others get no cluster."
        )
        component_count = state.get_workspace().config.components
        controls.render_number_input(
            "Leading components to keep",
            component_count,
            _set_component_count,
            "components",
            min_value=1,
            step=1,
            placeholder="Keep the columns",
        )


def _set_component_count(count: float | None) -> None:
    state.update_config(components=None if count is None else int(count))


def render_automatic_changes(prepared: PreparedData) -> None:
    if prepared.config != state.get_workspace().config:
        with st.container(border=True, horizontal=True, vertical_alignment="center", wrap=False):
            differences = (
                "; ".join(_describe_differences(prepared, state.get_workspace().config))
                or "see below"
            )
            message = (
                f"The automatic choice tried several preparations, and picked one: {differences}."
            )
            st.markdown(escape_markdown(message), width="stretch")
            st.button("Use the plain one", on_click=partial(state.update_config, search=False))


def _describe_differences(
    prepared: PreparedData, requested_config: PreprocessingConfig
) -> Iterator[str]:
    used_config = prepared.config
    if used_config.scaling != requested_config.scaling:
        yield (
            "no scaling"
            if used_config.scaling == "none"
            else f"“{SCALINGS[used_config.scaling].title}” scaling"
        )
    if used_config.columns != requested_config.columns:
        is_other_family = prepared.table.column(prepared.columns[0]).role == Role.DESCRIBE
        count_text = format_count(len(prepared.columns), "column")
        is_replaced = is_other_family and requested_config.columns is None
        yield f"{count_text} of another family" if is_replaced else f"only {count_text}"
    if used_config.scale_rows != requested_config.scale_rows:
        yield f"each row scaled to “{ROW_SCALINGS[used_config.scale_rows].title}”"
    if used_config.components and used_config.components != requested_config.components:
        yield f"the {format_count(used_config.components, 'leading component')}"
    if used_config.set_aside != requested_config.set_aside:
        yield "very far rows set aside"


def render_reset_button() -> None:
    default_config = get_default_config(state.get_workspace().state)
    if state.get_workspace().config != default_config:
        st.button(
            "Back to the usual preparation",
            on_click=state.set_config,
            args=(default_config,),
        )


def render_advice(prepared: PreparedData) -> None:
    for index, suggestion in enumerate(prepared.get_advice()):
        with st.container(border=True, horizontal=True, vertical_alignment="center", wrap=False):
            st.markdown(f":orange[●] {escape_markdown(suggestion.message)}", width="stretch")
            apply_suggestion = _create_config_callback(suggestion.config)
            st.button(
                escape_markdown(suggestion.button_label),
                f"remedy_{index}",
                on_click=apply_suggestion,
                type="primary",
            )


def _create_config_callback(config: PreprocessingConfig) -> Callable[[], None]:
    """Return a callback that sets the fields in which `config` differs from the rendered config.

    A value that is typed between the rendering and the click is therefore kept.
    """
    rendered_values = vars(state.get_workspace().config)
    changes = {
        name: value for name, value in vars(config).items() if value != rendered_values[name]
    }
    return controls.wrap_callback(partial(state.update_config, **changes))


def _set_config_field(name: str, value: Any) -> None:
    state.update_config(**{name: value})


def _render_option(
    label: str, options: Mapping[str, OptionLabel], name: str, effective_value: str | None = None
) -> None:
    """Render a selectbox for field `name`.

    Automatic selection may set another `effective_value`.
    """
    value = getattr(state.get_workspace().config, name)
    titles = {key: option.title for key, option in options.items()}
    with st.container(gap="xxsmall"):
        controls.render_selectbox(label, titles, value, partial(_set_config_field, name), name)
        prefix = (
            ""
            if effective_value in (None, value)
            else f"Picked here: {titles[effective_value or value]}. "
        )
        st.caption(prefix + options[effective_value or value].help)


def _render_toggle(label: str, name: str, help_text: str) -> None:
    controls.render_toggle(
        label,
        getattr(state.get_workspace().config, name),
        partial(_set_config_field, name),
        name,
        help=help_text,
    )
