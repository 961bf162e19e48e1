"""Select a lesson's points: generated, added manually, or from two columns of the table."""

from collections.abc import Sequence
from functools import partial

import streamlit as st

from clusterlab.lessons import small_table
from clusterlab.lessons.data import (
    PLACED,
    TABLE,
    DataSource,
    PointCloud,
    build_cloud_from_table,
    get_numeric_columns,
)
from clusterlab.lessons.settings import PointList, Select
from clusterlab.lessons.small_table import COLUMNS_KEY, DATA, ROWS, TYPED, SmallTable
from clusterlab.lessons.typed_points import read_typed_table
from clusterlab.tables import Layout, Table
from clusterlab.ui import shell, state
from clusterlab.ui.learn.query_controls import QueryControls, render_text_form
from clusterlab.ui.widgets import controls
from clusterlab.ui.widgets.text import escape_markdown

_COLUMNS_HELP = "The columns that are the coordinates of a row."


def select_points(source: DataSource, query_controls: QueryControls) -> PointCloud:
    query_controls.render_control(source.selector)
    kind = source.selector.parse_query(st.query_params.get("data"))
    cloud = (
        _select_two_columns(source, query_controls)
        if kind == TABLE
        else source.load_cloud(st.query_params)
    )
    if kind == PLACED:
        _render_point_controls(source.point_list, query_controls)
    elif kind != TABLE:
        size, noise, seed = source.sliders
        query_controls.render_control(noise)
        with st.popover("Size and sample", width="stretch"):
            query_controls.render_control(size)
            query_controls.render_control(seed)
    st.caption(escape_markdown(cloud.note))
    if kind == TABLE:
        shell.render_page_link("data", "Open another table")
    return cloud


def select_table(example: str, query_controls: QueryControls) -> SmallTable:
    """Return the table of a worked example. The controls are rendered before parsing can fail."""

    def submit_table(text: str) -> None:
        small_table.parse_small_table(text)
        query_controls.set_parameter(ROWS.key, ROWS.format_query(text))
        query_controls.set_parameter(DATA.key, TYPED)

    query_controls.render_control(DATA)
    source, selection = (st.query_params.get(key) for key in (DATA.key, COLUMNS_KEY))
    source_table: Table | None = None
    if DATA.parse_query(source) == TABLE:
        shell.render_page_link("data", "Open another table")
        source_table = state.get_filtered_table()
        load_table = partial(small_table.to_small_table, source_table, selection)
    else:
        title = "A row a line, such as A (1, 1), or a table, or a matrix of distances"
        text = ROWS.parse_query(st.query_params.get(ROWS.key)) or example
        render_text_form(ROWS.key, (ROWS.label, title, "Use this table"), text, submit_table)
        source_table = read_typed_table(text) if source == TYPED else None
        load_table = partial(small_table.load_small_table, st.query_params, example)
    columns: Sequence[str] = ()
    try:
        table = load_table()
        columns = table.columns
    finally:  # Other columns may resolve the error, so the control is rendered in either case.
        if source_table is not None:
            _render_column_selector(source_table, columns, query_controls)
    st.caption(escape_markdown(table.note))
    return table


def _render_column_selector(
    table: Table, selected_names: Sequence[str], query_controls: QueryControls
) -> None:
    def set_columns(names: list[str]) -> None:
        query_controls.set_parameter(COLUMNS_KEY, small_table.format_column_selection(table, names))

    if table.layout != Layout.DISTANCES and len(table) <= small_table.MAX_ROWS:
        options = small_table.get_selectable_columns(table)
        controls.render_multiselect(
            "Columns", options, selected_names, set_columns, "lesson_columns", help=_COLUMNS_HELP
        )


def _render_point_controls(point_list: PointList, query_controls: QueryControls) -> None:
    points = point_list.parse_query(st.query_params.get(point_list.key))
    row = st.container(horizontal=True)
    for label, remaining_points in (("Undo", points[:-1]), ("Clear", ())):
        arguments = point_list.key, PointList.format_query(remaining_points)
        row.button(
            label,
            on_click=query_controls.set_parameter,
            args=arguments,
            disabled=not points,
            width="stretch",
        )
    query_controls.render_points_editor(point_list, points, is_count_fixed=False)


def _select_two_columns(source: DataSource, query_controls: QueryControls) -> PointCloud:
    """Select two table columns. The URL stores only their indices, never names or values."""
    table = state.get_filtered_table()
    columns = [(str(index), name) for index, name in enumerate(get_numeric_columns(table))]
    axes = Select("x", "Across", dict(columns)), Select("y", "Up", dict(columns), default="1")
    for axis in axes:
        query_controls.render_control(axis)
    x, y = (axis.titles[axis.parse_query(st.query_params.get(axis.key))] for axis in axes)
    return build_cloud_from_table(table, x, y, source.max_points)
