"""The bar of actions on the selected rows."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
import streamlit as st

from clusterlab.analysis import Analysis
from clusterlab.export.formats import export_csv
from clusterlab.figures.cluster_plot import get_row_names
from clusterlab.runtime.array_types import IntArray
from clusterlab.runtime.errors import ClusterlabError
from clusterlab.runtime.formatting import format_count
from clusterlab.ui import state
from clusterlab.ui.state import row_selection
from clusterlab.ui.understand.editing import apply_edit, get_cluster_titles
from clusterlab.ui.widgets import controls
from clusterlab.ui.widgets.downloads import render_download_button
from clusterlab.ui.widgets.text import escape_markdown

_MIN_SUBSET_ROWS, _MAX_TITLE_LENGTH = 3, 40


def get_row_labels(analysis: Analysis, rows: IntArray) -> pd.Index:
    """Return the index labels of the prepared `rows`, which the methods of `Analysis` take."""
    return analysis.table.frame.index[analysis.prepared.rows[rows]]


def render_action_bar(analysis: Analysis) -> None:
    rows = row_selection.get_selected_rows(analysis)
    clusters = np.unique(analysis.partition.labels[rows]).tolist()
    title = get_row_names(analysis, rows)[0] if len(rows) == 1 else format_count(len(rows), "row")
    if len(title) > _MAX_TITLE_LENGTH:
        title = title[: _MAX_TITLE_LENGTH - 1] + "…"
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", key="selected"):
        st.markdown(f"**{escape_markdown(title)}**", width="stretch")
        _render_move_menu(analysis, clusters)
        if clusters != [0]:
            st.button(
                "Confirm",
                "confirm_rows",
                "It is in the right cluster. Learning keeps it there, and learns from it.",
                _bind_action(partial(apply_edit, analysis, _confirm_selected_rows)),
                size="small",
                disabled=bool(
                    get_row_labels(analysis, rows).isin(analysis.pinned_rows.index).all()
                ),
            )
        if _MIN_SUBSET_ROWS <= len(rows) < analysis.partition.row_count:
            st.button(
                "Cluster only these",
                "cluster_subset",
                "Look for clusters among these rows alone. You can come back.",
                _bind_action(_cluster_selected_rows),
                size="small",
            )
        if len(rows) > 1:
            render_download_button(
                "List",
                partial(export_csv, analysis, analysis.prepared.rows[rows]),
                analysis.table.name,
                "_selected.csv",
                help="Download the selected rows, each with its cluster (CSV).",
                size="small",
            )
        st.button(
            "Clear",
            "clear_selection",
            on_click=row_selection.clear_selection,
            icon=":material/close:",
            type="tertiary",
            size="small",
        )


def _bind_action(action: Callable[[], None]) -> Callable[[], None]:
    """Wrap `action` as a callback that runs only if the selection is still the rendered one."""
    rendered_positions = row_selection.get_selection().positions

    def run_action() -> None:
        positions = row_selection.get_selection().positions
        if np.array_equal(positions, rendered_positions):
            action()
        elif len(positions):  # The second click of a double click may find it cleared.
            raise ClusterlabError("The selection changed before your click. Check it, and repeat.")

    return controls.wrap_callback(run_action)


def _render_move_menu(analysis: Analysis, current_clusters: list[int]) -> None:
    titles = get_cluster_titles(analysis)
    titles |= {analysis.k + 1: "A new cluster", 0: "No cluster (leave out)"}
    if len(current_clusters) == 1:
        titles.pop(current_clusters[0], None)

    def move_selected_rows(current: Analysis) -> Analysis:
        labels = get_row_labels(current, row_selection.get_selected_rows(current))
        return current.move_rows(labels, st.session_state["move_rows"])

    st.menu_button(
        "Move to",
        list(titles),
        key="move_rows",
        format_func=lambda cluster: escape_markdown(titles[cluster]),
        on_click=_bind_action(partial(apply_edit, analysis, move_selected_rows)),
        size="small",
    )


def _confirm_selected_rows(analysis: Analysis) -> Analysis:
    rows = row_selection.get_selected_rows(analysis)
    return analysis.confirm_rows(
        get_row_labels(analysis, rows[analysis.partition.labels[rows] > 0])
    )


def _cluster_selected_rows() -> None:
    analysis = state.get_current_analysis()
    positions = analysis.prepared.rows[row_selection.get_selected_rows(analysis)]
    state.enter_subset(analysis, positions.tolist())
    row_selection.clear_selection()
