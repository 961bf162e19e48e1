"""The clusters' cards, compact enough to stand beside the plot."""

from functools import partial

import streamlit as st

from clusterlab.analysis import Analysis
from clusterlab.explanation.traits import format_percent
from clusterlab.export import markup
from clusterlab.figures.cluster_plot import build_legend
from clusterlab.runtime.formatting import format_count
from clusterlab.ui import state
from clusterlab.ui.state import row_selection
from clusterlab.ui.views.panel import PLOT_HEIGHT
from clusterlab.ui.widgets import controls
from clusterlab.ui.widgets.text import escape_markdown

_PAGE_SIZE = 12


def render_cards(analysis: Analysis) -> None:
    cards, legend = analysis.description.cards, build_legend(analysis)
    st.html(markup.render_macro("style"))
    if len(cards) > _PAGE_SIZE:
        cards = tuple(
            controls.render_paginator(
                "Clusters shown", cards, _PAGE_SIZE, "side_cards", label_visibility="collapsed"
            )
        )
    with st.container(height=PLOT_HEIGHT + 20, border=False), st.container(key="tiles_side_cards"):
        for card in cards:
            color, name = legend.get_color(card.number), analysis.names[card.number - 1]
            with st.container(border=True, gap=None, height="stretch", key=f"card_{card.number}"):
                swatch = f':color[●]{{foreground="{color}"}}'
                st.button(
                    f"{swatch} **{card.number} · {escape_markdown(name)}** "
                    f":gray[{format_count(card.size, 'row')}, {format_percent(card.share)}]",
                    f"select_cluster_{card.number}",
                    on_click=controls.wrap_callback(partial(select_cluster, card.number)),
                    type="tertiary",
                    wrap=True,
                )
                st.html(
                    markup.render_macro(
                        "card_body", card, analysis.description.outcome, color, card.quotes
                    )
                )


def select_cluster(cluster: int) -> None:
    analysis = state.get_current_analysis()
    row_selection.select_rows(analysis.prepared.rows[analysis.partition.get_members(cluster)])
