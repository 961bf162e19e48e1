"""The result header of the Cluster page, and the preview shown during the automatic search."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from clusterlab.analysis import Analysis
from clusterlab.explanation.advice import get_advice
from clusterlab.export.formats import export_csv
from clusterlab.figures.cluster_plot import plot_clusters
from clusterlab.preparation import PreparedData
from clusterlab.runtime.errors import ClusterlabError
from clusterlab.runtime.formatting import format_count
from clusterlab.selection.automatic import guess_settings
from clusterlab.selection.diagnosis import Remedy
from clusterlab.ui import state
from clusterlab.ui.server.page_run import defer_run
from clusterlab.ui.state import tabs
from clusterlab.ui.views.panel import render_figure
from clusterlab.ui.widgets.downloads import render_download_button
from clusterlab.ui.widgets.text import escape_markdown

_DEFER_ROW_THRESHOLD = 2000
_BADGE_COLORS = {"clear": "green", "weak": "orange", "unsure": "gray", "none": "gray"}


@contextmanager
def show_preview(prepared: PreparedData) -> Iterator[None]:
    """Show a quick clustering while the block runs the automatic search.

    It uses a separate placeholder, since a container that replaces another inherits its contents.
    """
    placeholder = st.empty()
    try:
        _render_preview(prepared, placeholder)
        yield
    except ClusterlabError:
        placeholder.empty()
        raise
    placeholder.empty()


def _render_preview(prepared: PreparedData, placeholder: DeltaGenerator) -> None:
    requested_settings, last_analysis = (
        state.get_workspace().settings,
        state.get_workspace().analysis,
    )
    has_plot = last_analysis is not None and (
        last_analysis.table,
        last_analysis.requested_config,
    ) == (
        prepared.table,
        prepared.config,
    )
    if requested_settings.method != "auto" or has_plot or state.is_fitted():
        return
    if prepared.data_kind.has_themes:  # Its map takes longer than the search.
        return
    initial_settings = guess_settings(
        prepared.get_space(requested_settings.metric, requested_settings.p), requested_settings
    )
    figure = plot_clusters(
        state.fit_with_settings(initial_settings), max_points=1000
    ).figure  # Few points draw at once.
    with placeholder.container():
        st.markdown("**A first look**, while the methods and numbers of clusters are compared.")
        render_figure(figure, "first_look", "")


def render_headline(
    analysis: Analysis, placeholder: DeltaGenerator, is_pending: bool = False
) -> bool:
    """Render the cluster count and, if already computed, the verdict. Return whether it was.

    A run may render the verdict only once, because its button has a fixed key.
    """
    row_count, is_judged = analysis.partition.row_count, analysis.has_verdict
    noise_count, excluded_count = (
        row_count - int(analysis.sizes.sum()),
        len(analysis.table) - row_count,
    )
    line = f"**{format_count(analysis.k, 'cluster')}**"
    if noise_count:
        line += f", {format_count(noise_count, 'row')} of noise"
    if excluded_count:
        line += f", {format_count(excluded_count, 'row')} left out"
    if is_judged:
        summary = analysis.verdict_summary
        is_usable = summary.level in ("weak", "none") and summary.is_reproducible
        color = "blue" if is_usable and summary.remedy is None else _BADGE_COLORS[summary.level]
        line += f" &nbsp; :{color}[●] {escape_markdown(summary.headline)}"
        line += (
            f" :gray[{escape_markdown(advice_text)}]"
            if (advice_text := get_advice(summary, analysis.k))
            else ""
        )
    elif is_pending:
        line += " &nbsp; :gray[● Checking whether they are real…]"
    with placeholder.container(horizontal=True, vertical_alignment="center"):
        st.markdown(line, width="content")
        if is_judged and (remedy := analysis.verdict_summary.remedy):
            label = "Merge them" if remedy.merge else f"Try {remedy.method}"
            st.button(
                label, "remedy", on_click=_apply_remedy, args=(analysis, remedy), size="small"
            )
    return is_judged


def _apply_remedy(rendered: Analysis, remedy: Remedy) -> None:
    """Apply `remedy` to the current analysis, unless its clusters are no longer those rendered."""
    analysis = state.get_current_analysis()
    if not analysis.clusters.equals(rendered.clusters):
        return
    if remedy.method is None:
        state.set_analysis(analysis.merged(*remedy.merge))
    else:
        settings = replace(analysis.settings, method=remedy.method, k=remedy.k, options=())
        state.set_settings(settings, analysis.prepared.config)


def render_verdict(analysis: Analysis, placeholder: DeltaGenerator) -> None:
    """Compute and render the verdict. Call it last, so that it does not delay the plot."""
    if analysis.has_verdict or render_headline(analysis, placeholder, is_pending=True):
        return
    tabs.refresh_other_tabs()
    # The browser usually shares the CPU, and another action often follows immediately.
    defer_run(0.5 if analysis.partition.row_count > _DEFER_ROW_THRESHOLD else 0.0)
    analysis.verdict_summary  # noqa: B018
    render_headline(analysis, placeholder)


def render_rows_download(analysis: Analysis) -> None:
    help_text = "Your rows, each with its cluster (CSV). More on the Export page."
    build_csv, source_name = partial(export_csv, analysis), analysis.table.name
    render_download_button(
        "Download",
        build_csv,
        source_name,
        "_clusters.csv",
        icon=None,
        type="primary",
        help=help_text,
    )
