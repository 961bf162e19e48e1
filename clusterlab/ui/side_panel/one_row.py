"""Explain one selected row, and list the rows most like it."""

from functools import cache, partial

import jinja2
import numpy as np
import pandas as pd
import streamlit as st

from clusterlab.analysis import Analysis
from clusterlab.explanation.naming import is_named_by_exemplars
from clusterlab.explanation.recommendations import recommend_items
from clusterlab.explanation.rows import compute_row_distances, select_nearest_rows
from clusterlab.explanation.traits import format_number
from clusterlab.export import markup
from clusterlab.figures.cluster_plot import build_legend
from clusterlab.geometry.metrics import METRICS
from clusterlab.geometry.neighbors import Neighbors
from clusterlab.runtime.array_types import FloatArray
from clusterlab.runtime.formatting import format_count, format_value
from clusterlab.tables import Kind
from clusterlab.ui import state
from clusterlab.ui.assets import read_asset
from clusterlab.ui.side_panel.actions import get_row_labels
from clusterlab.ui.state import row_selection
from clusterlab.ui.understand.columns import get_profile
from clusterlab.ui.views.panel import (
    MAX_LISTED_ROWS,
    get_cluster_names,
    render_frame,
    render_row_links,
)
from clusterlab.ui.widgets import controls

_DEFAULT_NEIGHBOR_COUNT, _MAX_NEIGHBOR_COUNT = 5, 50
_MIN_DECIDING_SUPPORT = 0.05
_MAX_COLUMNS, _MAX_TEXT_LENGTH = 40, 1200


def render_row(analysis: Analysis) -> None:
    row = int(row_selection.get_selected_rows(analysis)[0])
    _render_explanation(analysis, row)
    if analysis.prepared.data_kind.is_sparse and not is_named_by_exemplars(analysis.prepared):
        with st.container():
            _render_recommendations(analysis, row)
    if analysis.partition.row_count > 1:
        _render_similar_rows(analysis, row)


def _render_explanation(analysis: Analysis, row: int) -> None:
    table, position = analysis.table, analysis.prepared.rows[row]
    explanation = state.get_or_compute(
        ("row explanation", analysis.partition, analysis.names, row),
        partial(analysis.explain_row, get_row_labels(analysis, np.array([row]))[0]),
    )
    texts = [
        str(text)[:_MAX_TEXT_LENGTH]
        for name in analysis.columns
        if table.column(name).kind == Kind.TEXT
        and pd.notna(text := table.frame[name].iat[position])
    ]
    # After the deciding columns, list the rest by strength, whichever cluster they speak for.
    support = explanation["support"].to_numpy()
    explanation = explanation.iloc[np.lexsort((-abs(support), support < _MIN_DECIDING_SUPPORT))]
    years = {column.name for column in table.columns if column.kind == Kind.YEAR}
    lines = [
        (name, [_format_cell(cell, name in years) for cell in cells], support)
        for name, *cells, support in explanation[
            ["value", "own cluster", "next cluster", "support"]
        ]
        .head(_MAX_COLUMNS)
        .itertuples()
    ]
    clusters = explanation.attrs["cluster"], explanation.attrs["next cluster"]
    st.html(
        _load_template().render(
            summary=explanation.attrs["summary"],
            texts=texts,
            lines=lines,
            clusters=clusters,
            legend=build_legend(analysis),
            max_support=explanation["support"].abs().max() or 1.0,
        )
    )


@cache
def _load_template() -> jinja2.Template:
    return markup.TEMPLATES.from_string(read_asset("side_panel/row_explanation.html"))


def _format_cell(value: object, is_year: bool) -> str:
    if pd.isna(value) is True:
        return "–"
    if isinstance(value, float) and not is_year:
        return format_number(value)
    return format_value(value)


def _render_similar_rows(analysis: Analysis, row: int) -> None:
    space = analysis.partition.space
    distances = state.get_or_compute(
        ("row distances", space, row), partial(compute_row_distances, space, row)
    )
    with st.container(horizontal=True, vertical_alignment="center", gap="small"):
        st.markdown("**Most similar rows**", width="stretch")
        neighbors, caption = _find_neighbors(analysis, distances)
        st.button(
            "Select these too",
            "select_similar",
            "Add the listed rows to the selection.",
            partial(
                row_selection.select_rows, analysis.prepared.rows[np.append(row, neighbors.rows)]
            ),
            type="tertiary",
            size="small",
        )
    listed_rows = neighbors.rows[:MAX_LISTED_ROWS]
    columns = {
        "Cluster": get_cluster_names(analysis, analysis.partition.labels[listed_rows]),
        "Distance": [float(f"{value:.3g}") for value in neighbors.distances[:MAX_LISTED_ROWS]],
    }
    render_row_links(analysis, listed_rows, columns, caption, "similar")


def _find_neighbors(analysis: Analysis, distances: FloatArray) -> tuple[Neighbors, str]:
    """Render the options of the list. Return the neighbors and a caption."""
    views, metric = state.get_view_options(), analysis.partition.space.metric
    max_count = min(_MAX_NEIGHBOR_COUNT, len(distances) - 1)
    count = min(views.get("count", _DEFAULT_NEIGHBOR_COUNT), max_count)
    nearest_distances = select_nearest_rows(distances, MAX_LISTED_ROWS).distances
    # A stored radius is invalid once the distances change.
    radius_key = f"radius {hash((analysis.prepared.config, metric, tuple(analysis.columns)))}"
    radius = views.get(radius_key, float(nearest_distances[:count].max(initial=0.0)))
    has_radius = views.get("find_by") == "radius"
    popover = st.popover("How many", key="similar_options", on_change="rerun", type="tertiary")
    if popover.open:
        with popover:
            modes = {"count": "The nearest", "radius": "All within"}
            controls.render_view_buttons("Find", modes, "find_by")
            if has_radius:
                controls.render_select_slider(
                    "Radius in metres" if metric == "haversine" else "Radius",
                    np.linspace(0, nearest_distances.max(initial=0.0), 60).tolist(),
                    radius,
                    partial(views.__setitem__, radius_key),
                    "radius",
                )
            else:
                set_count = partial(views.__setitem__, "count")
                controls.render_slider("Rows", (1, max_count), count, set_count, "count")
    is_scaled = analysis.prepared.data_kind.has_per_column_scaling
    caption = f"Distance: {METRICS[metric].title}{', on the columns as prepared' * is_scaled}."
    if not has_radius:
        return select_nearest_rows(distances, count), caption
    neighbors = select_nearest_rows(distances, len(distances), radius)
    note = f", of which the nearest {MAX_LISTED_ROWS} are listed"
    return neighbors, (
        f"{format_count(len(neighbors.rows), 'other row')} within the radius"
        f"{note * (len(neighbors.rows) > MAX_LISTED_ROWS)}. {caption}"
    )


def _render_recommendations(analysis: Analysis, row: int) -> None:
    cluster = int(analysis.partition.labels[row])
    recommended_items = recommend_items(analysis.prepared, get_profile(analysis), row, cluster, 5)
    if recommended_items.empty:
        st.caption("Nothing to suggest: no item that their cluster liked is left unrated.")
        return
    st.markdown("**What their cluster liked that they have not rated**")
    render_frame(recommended_items.round(1), "A mean from few ratings is ranked with caution.")
