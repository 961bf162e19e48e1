"""The page heading that identifies the current table."""

from functools import partial

import streamlit as st

from clusterlab.runtime.formatting import format_count
from clusterlab.tables import Role
from clusterlab.tables.unused import describe_unused_columns
from clusterlab.ui import state
from clusterlab.ui.shell import render_page_link
from clusterlab.ui.widgets import undo
from clusterlab.ui.widgets.text import escape_markdown


def render_table_heading(links: dict[str, str]) -> None:
    """Render the table's name and size, undo and redo, and `links` (page name to label)."""
    table, example = state.get_effective_table(), state.get_workspace().example
    used_count = len(table.names(Role.CLUSTER))
    title = table.name if example is None else f"Example: {example.title}"
    size_text = (
        f"{format_count(len(table), 'row')}, "
        f"{used_count:,} of {format_count(len(table.columns), 'column')} used"
    )
    unused_text = state.get_or_compute(("unused", table), partial(describe_unused_columns, table))
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(
            f"**{escape_markdown(title)}** &nbsp; :gray[{size_text}]",
            width="stretch",
            help=escape_markdown(unused_text) or None,
        )
        for page, label in links.items():
            render_page_link(page, label)
        undo.render_undo_buttons()  # Last, so that its position does not depend on the links.
    undo.render_dropped_notice(notice := st.empty())
    if (pending := state.get_workspace().page_data.get("unread")) and pending.error is None:
        # The user left the Data page during reading, which cancels that run.
        name = escape_markdown(pending.upload.name)
        notice.warning(f"**{name}** is not open yet. Go back to Data to finish reading it.")
