"""The Networks page: find communities in an edge list or an adjacency matrix."""

import streamlit as st

from clusterlab.networks import read_network
from clusterlab.runtime.formatting import format_count
from clusterlab.ui import shell
from clusterlab.ui.other_data import edge_columns, networks, page_layout
from clusterlab.ui.widgets.text import escape_markdown

shell.enter_page()

MODULARITY_HELP = (
    "Modularity is the share of the links' weight that stays inside clusters, less the share "
    "expected by chance. Even random links give some, so it is compared with shuffled copies."
)

side, main = st.columns([1, 3.6], gap="medium")
with side:
    help_text = (
        "A table with one link a row (source, target and perhaps a weight), or a square matrix "
        "with a row and a column for each member."
    )
    page = page_layout.render_source_controls("network", read_network, networks.EXAMPLES, help_text)
    network = edge_columns.select_network(page)

with main:
    size_text = (
        f"{format_count(len(network.nodes), 'member')}, {format_count(network.edge_count, 'link')}"
    )
    view = page_layout.render_heading(page, size_text, networks.VIEWS, "network_view")
    analysis = networks.fit_with_controls(page, network)
    summary_placeholder = st.empty()
    summary_placeholder.markdown(
        networks.format_summary(analysis, with_chance=False), help=MODULARITY_HELP
    )
    view(analysis, page)

with side:
    with st.container(horizontal=True):
        networks.render_downloads(analysis)
    st.caption("\n\n".join(map(escape_markdown, analysis.notes)))
summary_placeholder.markdown(
    networks.format_summary(analysis, with_chance=True), help=MODULARITY_HELP
)
