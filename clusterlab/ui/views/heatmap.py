"""The clustered heatmap and its controls."""

from functools import partial

import streamlit as st

from clusterlab.analysis import Analysis
from clusterlab.explanation.traits import get_descriptive_columns
from clusterlab.figures.annotation_bars import MAX_BARS, select_default_bars
from clusterlab.figures.heatmap import DEFAULT_COLUMN_COUNT, heatmap
from clusterlab.figures.heatmap_order import COLUMN_CRITERIA, get_numeric_columns
from clusterlab.ui import state
from clusterlab.ui.widgets import charts, controls
from clusterlab.ui.widgets.text import escape_markdown

_COLUMN_CONTROLS_THRESHOLD, _MAX_OPTIONS = 12, 500
_ZOOM_HINT = "Where names would overlap some are left out: drag over a part to see them all."


def has_heatmap(analysis: Analysis) -> bool:
    return len(get_numeric_columns(analysis)) > 1


def render_heatmap(analysis: Analysis) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom", gap="small"):
        options = (
            *_select_columns(analysis),
            _select_annotation_bars(analysis),
            _render_standardize_toggle(),
        )
    key = "heat map", analysis.partition, analysis.names, analysis.colors, options
    plot = state.get_or_compute(key, partial(heatmap, analysis, *options))
    charts.render_chart(plot.figure, "heatmap", is_resizable=True)
    st.caption(escape_markdown(f"{plot.caption} {_ZOOM_HINT}"))


def _select_columns(analysis: Analysis) -> tuple[int, str]:
    total_count, views = len(get_numeric_columns(analysis)), state.get_view_options()
    if total_count < _COLUMN_CONTROLS_THRESHOLD:
        return total_count, "variance"
    column_count = min(views.get("heat_count") or DEFAULT_COLUMN_COUNT, total_count)
    limits = {"min_value": 2, "max_value": total_count, "step": 10, "width": 150}
    callback, help_text = (
        partial(views.__setitem__, "heat_count"),
        f"Any number up to {total_count:,}.",
    )
    controls.render_number_input(
        "Columns shown", column_count, callback, "heat_count", help=help_text, **limits
    )
    if analysis.prepared.data_kind.is_time_series:  # Periods are evenly spaced, not ranked.
        return column_count, "variance"
    help_text = "Those with the largest variance, or with the most of it between the clusters."
    return column_count, controls.render_view_selectbox(
        "Those that", COLUMN_CRITERIA, "heat_pick", width=170, help=help_text
    )


def _select_annotation_bars(analysis: Analysis) -> tuple[str, ...]:
    options, views = (
        get_descriptive_columns(analysis.prepared)[:_MAX_OPTIONS],
        state.get_view_options(),
    )
    names = [
        name for name in views.get("heat_bars", select_default_bars(analysis)) if name in options
    ]
    if options:
        callback, help_text = (
            partial(views.__setitem__, "heat_bars"),
            "Columns shown beside the rows.",
        )
        kwargs = {
            "max_selections": MAX_BARS,
            "help": help_text,
            "placeholder": "None",
            "width": 380,
        }
        controls.render_multiselect(
            "Annotation bars", options, names, callback, "heat_bars", **kwargs
        )
    return tuple(names)


def _render_standardize_toggle() -> bool:
    help_text = (
        "Colour each column by standard deviations from its mean, rather than by its values."
    )
    return controls.render_view_toggle("Standardise", "heat_standardised", True, help=help_text)
