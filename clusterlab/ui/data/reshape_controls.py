"""Controls that reshape the table to one row per customer, rater, series or column."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import streamlit as st

from clusterlab.runtime.errors import ClusterlabError
from clusterlab.runtime.formatting import format_value
from clusterlab.tables import (
    AggregateSales,
    Kind,
    Layout,
    OverTime,
    PivotIndicators,
    SalesColumns,
    Summarise,
    Table,
    Transpose,
    Widen,
    detect_edge_list,
    detect_panel,
    find_customer_column,
    usual_summary,
)
from clusterlab.tables.reshape import get_reshape_steps, is_reshaped
from clusterlab.tables.table import Step
from clusterlab.ui import state
from clusterlab.ui.shell import render_page_link
from clusterlab.ui.widgets import controls
from clusterlab.ui.widgets.text import escape_markdown

_LAYOUT_TITLES = {
    Layout.RECORDS: "Properties of each row",
    Layout.DISTANCES: "Distances between the rows",
    Layout.AFFINITIES: "Likeness between the rows",
    Layout.RATINGS: "Ratings; blank is “not rated”",
    Layout.SERIES: "Series; a column is a period",
    Layout.COUNTS: "Counts; rows compare by their mix",
}
_SHAPE_TITLES = {
    "summarise": "One row for each customer",
    "sales": "Revenue and orders from sales",
    "indicators": "One column for each indicator",
    "widen": "One row for each person who rated",
    "over_time": "One row for each series over time",
    "transpose": "Swap rows and columns",
}


def render_network_link(table: Table) -> None:
    """Point to the Networks page if `table` is a list of links, and suggests no other shape."""
    edges = state.get_or_compute(("edges", table), partial(detect_edge_list, table))
    if edges is not None and not (is_reshaped(table) or state.get_suggestions(table)):
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            st.markdown("This looks like a list of links. To group the members that it links:")
            render_page_link("networks")


def render_shape_controls(table: Table) -> None:
    panel = st.expander("Change what a row is", key="shape_panel", on_change="rerun")
    if panel.open:
        with panel:
            controls.render_selectbox(
                "The cells hold", _LAYOUT_TITLES, table.layout, _set_layout, "layout"
            )
            step = _render_shape_form(table)
            st.button(
                "Change the shape",
                on_click=_create_reshape_callback(),
                args=(step,),
                disabled=step is None,
            )
    if state.get_workspace().state.before_reshape is not None:
        st.button(
            "Back to the table as it was read", on_click=state.revert_reshape, width="stretch"
        )


def _render_shape_form(table: Table) -> Step | None:
    """Render the form of the selected shape. After a reshape, none is selected by default."""
    views, original = state.get_view_options(), state.get_workspace().state.before_reshape
    shape = views.get("shape", None if original else "summarise")
    controls.render_selectbox(
        "New shape",
        _SHAPE_TITLES,
        shape,
        partial(views.__setitem__, "shape"),
        "shape",
        placeholder="Choose one to change it again",
    )
    forms = {
        "summarise": _render_summary_form,
        "sales": _render_sales_form,
        "indicators": _render_indicator_form,
        "widen": _render_widen_form,
        "over_time": _render_series_form,
        "transpose": _render_transpose_form,
    }
    return forms[shape](table) if shape else None


def _create_reshape_callback() -> Callable[[Step], None]:
    """Return a callback that applies its step only to the shape that is being rendered.

    The second click of a double click arrives before its button is replaced.
    """
    rendered_steps = get_reshape_steps(state.get_current_table())

    def reshape_once(step: Step) -> None:
        if get_reshape_steps(state.get_current_table()) == rendered_steps:
            state.reshape_table(step)

    return controls.wrap_callback(reshape_once)


def _find_suggested_step[T](table: Table, step_type: type[T]) -> T | None:
    steps = (suggestion.step for suggestion in state.get_suggestions(table))
    return next((step for step in steps if isinstance(step, step_type)), None)


def _get_names_of_kind(table: Table, *kinds: Kind) -> list[str]:
    return [column.name for column in table.columns if column.kind in kinds]


def _select_column(label: str, table: Table, default: str | None) -> str:
    names = [column.name for column in table.columns]
    return st.selectbox(label, names, names.index(default) if default else 0)


def _render_summary_form(table: Table) -> Step:
    default = state.get_or_compute(("customers", table), partial(find_customer_column, table))
    key_column = _select_column("Column that names the customer", table, default)
    try:
        default_step = state.get_or_compute(
            ("usual", table, key_column), partial(usual_summary, table, key_column)
        )
    except ClusterlabError:  # Clicking the button then reports why the column is invalid.
        return Summarise(key_column)
    measure_names, date_names = (
        _get_names_of_kind(table, Kind.MEASURE),
        _get_names_of_kind(table, Kind.DATE),
    )
    return replace(
        default_step,
        sums=tuple(st.multiselect("Add up", measure_names, default_step.sums)),
        means=tuple(st.multiselect("Average", measure_names, default_step.means)),
        count=st.checkbox("Count the purchases", True),
        days_since=_select_optional_column(
            "Days since the last", date_names, default_step.days_since, "Leave out"
        ),
        order=_select_optional_column(
            "One purchase is one", _get_names_of_kind(table, Kind.ID), default_step.order, "Row"
        ),
    )


def _select_optional_column(
    label: str, names: list[str], default: str | None, none_title: str
) -> str | None:
    options = [*names, None]
    return st.selectbox(label, options, options.index(default), lambda name: name or none_title)


def _render_sales_form(table: Table) -> Step:
    default = _find_suggested_step(table, AggregateSales) or AggregateSales("", SalesColumns())
    measure_names, sales = _get_names_of_kind(table, Kind.MEASURE), default.sales
    key_column = _select_column("One row for each", table, default.by)
    price = _select_optional_column("Price of one unit", measure_names, sales.price, "None")
    sales = replace(
        sales,
        price=price,
        quantity=_select_optional_column("Quantity", measure_names, sales.quantity, "None"),
        amount=None
        if price
        else _select_optional_column("Amount of the line", measure_names, sales.amount, "None"),
        date=_select_optional_column(
            "Date", _get_names_of_kind(table, Kind.DATE), sales.date, "None"
        ),
        order=_select_optional_column(
            "Order number", _get_names_of_kind(table, Kind.ID, Kind.CATEGORY), sales.order, "None"
        ),
    )
    return replace(default, by=key_column, sales=sales)


def _render_indicator_form(table: Table) -> Step:
    default = _find_suggested_step(table, PivotIndicators) or PivotIndicators("", "", "")
    step = PivotIndicators(
        _select_column("One row for each", table, default.subject),
        _select_column("One column for each", table, default.indicator),
        _select_column("The value", table, default.value),
    )
    where = []
    for name, level in default.where:
        if name not in (step.subject, step.indicator):
            levels = [
                *map(format_value, table.frame[name].dropna().drop_duplicates().sort_values())
            ]
            label = escape_markdown(f"Only where “{name}” is")
            where.append((name, st.selectbox(label, levels, levels.index(level))))
    return replace(step, where=tuple(where))


def _render_widen_form(table: Table) -> Step:
    default = _find_suggested_step(table, Widen) or Widen("", "", "")
    return Widen(
        _select_column("Who rated", table, default.person),
        _select_column("What they rated", table, default.item),
        _select_column("The rating", table, default.rating),
    )


def _render_series_form(table: Table) -> Step:
    default = state.get_or_compute(("panel", table), partial(detect_panel, table)) or OverTime(
        "", "", ()
    )
    measure_names = _get_names_of_kind(table, Kind.MEASURE, Kind.ORDERED)
    return OverTime(
        _select_column("Whose series", table, default.who),
        _select_column("When", table, default.when),
        tuple(st.multiselect("What to follow", measure_names, default.values[:1])),
    )


def _render_transpose_form(table: Table) -> Step:
    st.caption("The columns that are used to cluster become the rows, so they are what is grouped.")
    return Transpose()


def _set_layout(layout: Layout) -> None:
    state.change_table(state.get_effective_table().with_layout(layout))
