"""The `View` type, and what views share: plot height, caching and row tables."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from clusterlab.analysis import Analysis
from clusterlab.analysis.prediction import map_labels_to_names
from clusterlab.runtime.array_types import IntArray
from clusterlab.tables import Role
from clusterlab.tables.cells.names import make_unique_names
from clusterlab.ui.state import row_selection
from clusterlab.ui.widgets import charts, controls
from clusterlab.ui.widgets.text import escape_markdown

PLOT_HEIGHT = 430
"""With the controls above it, a plot of this height fits a 1366 by 768 window."""
MAX_LISTED_ROWS = 200
_MAX_COLUMNS, _LINK_ROW_HEIGHT = 40, 27


@dataclass(frozen=True)
class View:
    title: str
    render: Callable[[Analysis], None]
    is_applicable: Callable[[Analysis], bool] = lambda analysis: True
    is_full_width: bool = False
    """Whether the view needs the full page width, and so replaces the scatter plot."""


def render_figure(figure: go.Figure, name: str, caption: str, **kwargs: Any) -> None:
    """Render `figure` with the plain-text `caption` below it."""
    with st.container(gap=None):
        charts.render_chart(figure, name, height=PLOT_HEIGHT, **kwargs)
        st.caption(escape_markdown(caption))


def cache_on_analysis[Value](analysis: Analysis, name: str, compute: Callable[[], Value]) -> Value:
    """Return `compute()`, cached on `analysis` under `name`. Renaming clusters keeps the cache."""
    return analysis.cache.get_or_compute(("view", name), compute)


def get_cluster_names(analysis: Analysis, clusters: IntArray) -> pd.Categorical:
    return map_labels_to_names(clusters, analysis.names)


def render_rows(
    analysis: Analysis,
    rows: IntArray,
    leading_columns: Mapping[str, Any],
    caption: str,
    **kwargs: Any,
) -> None:
    """Render the cells of prepared `rows`, with checkboxes that show and set the selection."""
    positions, selection = analysis.prepared.rows[rows], row_selection.get_selection()
    key = f"rows_{hash((positions.tobytes(), *leading_columns))}"
    checked = {
        "selection": {"rows": np.flatnonzero(np.isin(positions, selection.positions)).tolist()}
    }
    if st.session_state.get(key, checked)["selection"]["rows"] != checked["selection"]["rows"]:
        st.session_state[key] = checked

    def select_checked_rows() -> None:
        unlisted = np.setdiff1d(row_selection.get_selection().positions, positions)
        listed = positions[st.session_state[key]["selection"]["rows"]]
        row_selection.select_rows(np.append(unlisted, listed), opens_panel=False)

    render_frame(
        _build_row_frame(analysis, rows, leading_columns),
        caption,
        key=key,
        on_select=controls.wrap_callback(select_checked_rows),
        selection_default=checked,
        **kwargs,
    )


def render_row_links(
    analysis: Analysis, rows: IntArray, leading_columns: Mapping[str, Any], caption: str, name: str
) -> None:
    """Render the cells of prepared `rows`. A click on a cell selects its row alone."""
    key = f"links_{name}_{row_selection.get_selection().id}"

    def select_clicked_row() -> None:
        for index, _ in st.session_state[key]["selection"]["cells"]:
            row_selection.select_rows(analysis.prepared.rows[rows[[index]]])

    render_frame(
        _build_row_frame(analysis, rows, leading_columns),
        caption,
        key=key,
        on_select=controls.wrap_callback(select_clicked_row),
        selection_mode="single-cell",
        row_height=_LINK_ROW_HEIGHT,
        height=_LINK_ROW_HEIGHT * min(len(rows), 8) + 38,
    )


def _build_row_frame(
    analysis: Analysis, rows: IntArray, leading_columns: Mapping[str, Any]
) -> pd.DataFrame:
    """Return the names of prepared `rows`, then `leading_columns`, then their source cells."""
    table, positions = analysis.table, analysis.prepared.rows[rows]
    column_names = [*analysis.columns, *table.names(Role.OUTCOME), *table.names(Role.DESCRIBE)][
        :_MAX_COLUMNS
    ]
    leading_frame = pd.DataFrame({"Row": table.get_row_names(positions), **leading_columns})
    cells = table.typed[list(dict.fromkeys(column_names))].iloc[positions].astype("str")
    return pd.concat([leading_frame, cells.reset_index(drop=True)], axis=1)


def render_frame(frame: pd.DataFrame, caption: str, **kwargs: Any) -> None:
    frame = frame.set_axis(make_unique_names(list(map(str, frame.columns))), axis=1)
    kwargs.setdefault("height", PLOT_HEIGHT if len(frame) > 10 else "content")
    st.dataframe(frame, hide_index=True, placeholder="", **kwargs)
    st.caption(escape_markdown(caption))
