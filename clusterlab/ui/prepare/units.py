"""Controls that convert a column's unit, beside a plot of the resulting clusters."""

import re
from functools import partial
from math import isclose

import streamlit as st

from clusterlab.figures.cluster_plot import plot_clusters
from clusterlab.tables import Kind, Role, Table
from clusterlab.ui import shell, state
from clusterlab.ui.widgets import charts, controls
from clusterlab.ui.widgets.text import escape_markdown

_LENGTH_FACTORS = {"mm": 0.001, "cm": 0.01, "ft": 0.3048, "m": 1.0, "km": 1000.0}
_MASS_FACTORS = {"g": 0.001, "lb": 0.45359237, "kg": 1.0}
_TIME_FACTORS = {"days": 1.0, "months": 365.25 / 12, "years": 365.25}
_UNIT_NAMES = {
    "mm": "millimetres", "cm": "centimetres", "ft": "feet", "m": "metres", "km": "kilometres",
    "g": "grams", "lb": "pounds", "kg": "kilograms",
}  # fmt: skip
_MAX_COLUMNS = 6


def find_unit_conversions(table: Table) -> dict[str, dict[str, float]]:
    """Map each column whose name ends in a unit to the conversion factor for each other unit.

    Units affect only unscaled values, so the result is empty unless scaling is "none", a unit
    was changed, or the units example is open.
    """
    workspace, conversions = state.get_workspace(), {}
    is_units_example = workspace.example is not None and workspace.example.lesson == "learn_units"
    if not (workspace.config.scaling == "none" or workspace.config.units or is_units_example):
        return {}
    for name in table.names(Role.CLUSTER):
        suffix = re.split(r"[\W_]+", name.casefold().rstrip(")] "))[-1]
        for factors in _LENGTH_FACTORS, _MASS_FACTORS, _TIME_FACTORS:
            if (
                suffix in factors
                and suffix != name.casefold()
                and table.column(name).kind == Kind.MEASURE
            ):
                conversions[name] = {
                    _UNIT_NAMES.get(unit, unit): factors[suffix] / factor
                    for unit, factor in factors.items()
                }
    return dict(list(conversions.items())[:_MAX_COLUMNS])


def render_unit_controls(columns: dict[str, dict[str, float]]) -> None:
    current_factors = dict(state.get_workspace().config.units)

    def set_unit(name: str, unit: str) -> None:
        state.update_config(units=current_factors | {name: columns[name][unit]})

    for name, factors in columns.items():
        factor = current_factors.get(name, 1.0)
        current_unit = next(
            (unit for unit in factors if isclose(factors[unit], factor)), f"its unit × {factor:g}"
        )
        factors.setdefault(current_unit, factor)
        label, titles = f"Measure “{escape_markdown(name)}” in", {unit: unit for unit in factors}
        controls.render_selectbox(
            label, titles, current_unit, partial(set_unit, name), f"unit_{name}"
        )


def render_current_clusters() -> None:
    """Plot the current clusters, so that the effect of a unit change is visible immediately."""
    with shell.catch_errors():
        analysis = state.get_current_analysis()
        st.markdown("**The clusters now**, drawn in the table's own units")
        plot = state.get_or_compute(
            ("unit picture", analysis), lambda: plot_clusters(analysis, max_points=1200)
        )
        charts.render_chart(plot.figure, "unit_clusters", height=340)
    is_unscaled = state.get_workspace().config.scaling == "none"
    st.caption(
        "Change a unit, and the column with the larger numbers takes over. Then choose a scaling."
        if is_unscaled
        else "Once the columns are scaled, no change of unit moves a row."
    )
    shell.render_page_link("learn_units", "The lesson: Units and scaling →")
