"""Describe several selected rows: their clusters, what sets them apart, and their list."""

import numpy as np
import pandas as pd
import streamlit as st

from clusterlab.analysis import Analysis
from clusterlab.explanation.rows import find_representative_rows
from clusterlab.explanation.traits import format_percent
from clusterlab.figures.style import NO_CLUSTER
from clusterlab.runtime.array_types import IntArray
from clusterlab.ui import state
from clusterlab.ui.side_panel.actions import get_row_labels
from clusterlab.ui.state import row_selection
from clusterlab.ui.views.panel import MAX_LISTED_ROWS, get_cluster_names, render_row_links
from clusterlab.ui.widgets import controls
from clusterlab.ui.widgets.text import escape_markdown, format_bullet_list

_MAX_LISTED_CLUSTERS, _MIN_RANKED_ROWS = 4, 3
_LIST_TITLES = {
    "all": "All",
    "typical": "Typical",
    "borderline": "Borderline",
    "outlying": "Outlying",
}
_LIST_CAPTIONS = {
    "typical": "Nearest to the rest of these rows.",
    "borderline": "Nearest to rows outside, so the first to move if the settings change.",
    "outlying": "Farthest from any others among these. Check them for mistakes in the data.",
}


def render_rows_summary(analysis: Analysis) -> None:
    rows = row_selection.get_selected_rows(analysis)
    selection = row_selection.get_selection()
    # The facts do not depend on the clusters, so they outlast a move or a refit.
    description = state.get_or_compute(
        ("selected rows", analysis.prepared, selection),
        lambda: analysis.describe_rows(get_row_labels(analysis, rows)),
    )
    names = NO_CLUSTER, *analysis.names
    cluster_counts = pd.Series(analysis.partition.labels[rows]).value_counts()
    counts = list(zip(cluster_counts.index.tolist(), cluster_counts, strict=True))
    counts = counts[:_MAX_LISTED_CLUSTERS]
    composition = ", ".join(
        f"{format_percent(count / len(rows))} in “{names[cluster]}”" for cluster, count in counts
    )
    if len(counts) == 1:
        is_whole = len(analysis.partition.get_members(cluster := counts[0][0])) == len(rows)
        composition = f"{'The whole of' if is_whole else 'All in'} “{names[cluster]}”"
    note = " :gray[The figures are estimated from a sample.]" if description.note else ""
    st.markdown(f"{escape_markdown(composition)}.{note}\n{format_bullet_list(description.facts)}")
    titles = _LIST_TITLES if len(rows) >= _MIN_RANKED_ROWS else {"all": "All"}
    list_name = controls.render_view_buttons("Rows to list", titles, "listed_rows")
    if list_name == "all":
        _render_all_rows(analysis, rows)
    else:
        _render_representatives(analysis, rows, list_name, (analysis.partition, selection))


def _render_all_rows(analysis: Analysis, rows: IntArray) -> None:
    listed_rows = rows[:MAX_LISTED_ROWS]
    clusters = analysis.partition.labels[listed_rows]
    is_mixed = np.ptp(analysis.partition.labels[rows]) > 0
    columns = {"Cluster": get_cluster_names(analysis, clusters)} if is_mixed else {}
    note = f"The first {len(listed_rows)}; “List” has all. " * (len(listed_rows) < len(rows))
    render_row_links(analysis, listed_rows, columns, f"{note}Click a row to ask why.", "selected")


def _render_representatives(
    analysis: Analysis, rows: IntArray, list_name: str, key: object
) -> None:
    labels, selected_label = analysis.partition.labels.copy(), analysis.k + 1
    labels[rows] = selected_label
    representatives = state.get_or_compute(
        ("representative rows", key),
        lambda: find_representative_rows(analysis.partition.space, labels, selected_label),
    )
    columns = {}
    if list_name == "borderline":
        columns["Close to"] = get_cluster_names(analysis, representatives.neighboring_clusters)
    caption = f"{_LIST_CAPTIONS[list_name]} {representatives.note}"
    render_row_links(analysis, getattr(representatives, list_name), columns, caption, "selected")
