"""The side panel of the Cluster page: the selected rows, or a view of the result."""

import streamlit as st

from clusterlab.analysis import Analysis
from clusterlab.ui import shell, views
from clusterlab.ui.side_panel import actions, learning, many_rows, one_row, search, subset
from clusterlab.ui.state import row_selection
from clusterlab.ui.views.panel import View

_SELECTION_VIEWS = (
    View("Why this row is here", one_row.render_row),
    View("What sets these rows apart", many_rows.render_rows_summary),
)


def render_header(analysis: Analysis) -> View:
    """Render the view selector, the search and the actions. Return the view to show."""
    row_count = len(row_selection.get_selected_rows(analysis))
    with st.container(
        horizontal=True, vertical_alignment="center", gap="xsmall", wrap=False, key="finder"
    ):
        view = views.select_view(analysis, _SELECTION_VIEWS[row_count > 1] if row_count else None)
        search.render_search_box(analysis)
    # Each part keeps its element index, so that one that disappears is removed at once.
    for is_shown, render_part in (
        (search.has_details(), search.render_details),
        (analysis.prepared.config.subset is not None, subset.render_subset_bar),
        (bool(analysis.edits), learning.render_edit_bar),
        (row_count > 0, actions.render_action_bar),
    ):
        if is_shown:
            with st.container(), shell.catch_errors():
                render_part(analysis)
        else:
            st.empty()
    return view


def render_view(analysis: Analysis, view: View) -> None:
    """Render `view`. A selection has its own slots, since a container inherits stale contents."""
    for slot_view in (*_SELECTION_VIEWS, None):
        if view is slot_view or (slot_view is None and view not in _SELECTION_VIEWS):
            with st.container(key="side_view"), shell.catch_errors():
                view.render(analysis)
        else:
            st.empty()
