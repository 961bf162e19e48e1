"""Render a card for each cluster, and the profile heatmap."""

from collections.abc import Sequence

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from clusterlab.analysis import Analysis
from clusterlab.explanation.cards import Card
from clusterlab.explanation.naming import is_named_by_exemplars
from clusterlab.explanation.outcomes import get_event_levels
from clusterlab.explanation.titles import shorten_text
from clusterlab.explanation.traits import TraitType, format_percent
from clusterlab.explanation.trust import assess_trust
from clusterlab.explanation.weighting import format_weighting_note
from clusterlab.export import markup
from clusterlab.figures.cluster_plot import build_legend
from clusterlab.figures.profiles import MAX_CLUSTERS, MAX_ROWS, plot_profile_heatmap
from clusterlab.runtime.formatting import format_count
from clusterlab.ui import state
from clusterlab.ui.understand.profile import render_response_style_warning
from clusterlab.ui.views import density, scatter
from clusterlab.ui.widgets import charts, controls
from clusterlab.ui.widgets.text import escape_markdown

_PAGE_SIZE = 12
_STABILITY_HELP = "Stability, from 0 to 1, is how well it comes back when the rows are resampled."


def render_overview(analysis: Analysis) -> None:
    if not analysis.k:
        st.info(
            "Every row is noise, so there is no cluster to describe. On the Cluster page, allow "
            "a larger radius or a smaller crowd."
        )
        return
    st.html(markup.render_macro("style"))
    render_response_style_warning(analysis)
    if outcome := analysis.description.outcome:
        with st.container(horizontal=True, vertical_alignment="bottom"):
            st.markdown(f"**{escape_markdown(outcome.headline)}**", width="stretch")
            if levels := get_event_levels(analysis.prepared):
                titles = {level: shorten_text(level, 60) for level in levels}
                controls.render_selectbox(
                    "Show the share of", titles, outcome.trait.level, _set_event, "event", width=180
                )
    with st.container():
        visible_cards = _paginate_cards(analysis.description.cards)
        tiles, placeholders = st.container(key="tiles_cards"), []
        for card in visible_cards:
            with tiles.container(border=True, gap="xsmall", height="stretch"):
                placeholders.append(_render_card(analysis, card))
        tick_note = "A tick marks the value of all rows." if visible_cards[0].bars else ""
        st.caption(
            escape_markdown(
                f"{tick_note} {format_weighting_note(analysis.prepared)} {visible_cards[0].note}"
            )
        )
    if density.has_hot_spots(analysis):
        _render_hot_spots(analysis)
    elif analysis.prepared.data_kind.is_time_series:
        st.subheader("Over time", anchor=False)
        scatter.render_scatter(analysis, scatter.select_plot_options(analysis))
    else:
        _render_profile(analysis)
    # Resampling is slow, so everything else is rendered first.
    for placeholder, card in zip(placeholders, visible_cards, strict=True):
        trust = assess_trust(analysis.verdict, card.number)
        badge = f":{trust.color}-badge[{trust.label}]"
        placeholder.markdown(
            f"{_format_size(card)} &nbsp; {badge}", help=f"{trust.sentence} {_STABILITY_HELP}"
        )


def _set_event(level: str) -> None:
    state.set_analysis(state.get_current_analysis().with_outcome_event(level))


def _paginate_cards(cards: Sequence[Card]) -> Sequence[Card]:
    if len(cards) <= _PAGE_SIZE:
        return cards
    return controls.render_paginator("Clusters shown", cards, _PAGE_SIZE, "cards", width=260)


def _render_card(analysis: Analysis, card: Card) -> DeltaGenerator:
    """Render `card`. Return the placeholder of its size line, which later receives the badge."""
    number = card.number
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", wrap=False):
        color = build_legend(analysis).get_color(number)
        st.html(f'<b><span style="color:{color}">●</span>&nbsp;{number}</b>', width="content")
        controls.render_text_input(
            f"Name of cluster {number}",
            analysis.names[number - 1],
            lambda name: state.set_analysis(state.get_current_analysis().renamed({number: name})),
            f"name_{number}",
            label_visibility="collapsed",
            icon=":material/edit:",
        )
    placeholder = st.empty()
    placeholder.markdown(_format_size(card))
    st.html(
        markup.render_macro("card_body", card, analysis.description.outcome, color, card.quotes)
    )
    return placeholder


def _format_size(card: Card) -> str:
    return f"**{format_count(card.size, 'row')}** ({escape_markdown(format_percent(card.share))})"


def _render_hot_spots(analysis: Analysis) -> None:
    st.subheader("Hot spots", anchor=False)
    left, right = st.columns(2, gap="medium")
    with left:
        scatter.render_scatter(analysis, scatter.select_plot_options(analysis))
    with right:
        density.render_hot_spots(analysis)


def _render_profile(analysis: Analysis) -> None:
    profile = analysis.description.profile
    if not profile.traits:
        return
    st.subheader("Profile", anchor=False)
    charts.render_chart(plot_profile_heatmap(profile, build_legend(analysis)), "profile")
    sentences = [
        "Each cell is the cluster's mean or share in your own units, or its median where marked. "
        "Colour shows how unusual that is, and the columns that separate best come first."
    ]
    if profile.get_form_mask(TraitType.RATING).any() and not is_named_by_exemplars(
        analysis.prepared
    ):
        sentences.append("Colour allows for how high or low each person usually rates.")
        sentences.append("Click a person on the Cluster page for suggestions.")
    if profile.k > MAX_CLUSTERS or len(profile.rank_traits(max_levels=3)) > MAX_ROWS:
        sentences.append(
            "Only the strongest lines and largest clusters fit; see Profile table for the rest."
        )
    st.caption(escape_markdown(" ".join([*sentences, profile.note])))
