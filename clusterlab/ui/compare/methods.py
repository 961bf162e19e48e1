"""Compare the results of all methods on the current rows."""

from dataclasses import dataclass
from functools import partial

import plotly.graph_objects as go
import streamlit as st

from clusterlab.analysis import Analysis, Settings
from clusterlab.analysis.trials import (
    MAX_SCORED_ROWS,
    TrialRunner,
    TrialScores,
    build_trial_settings,
)
from clusterlab.explanation.traits import format_percent
from clusterlab.figures.comparison import create_trials, plot_trial_thumbnail
from clusterlab.methods import METHODS
from clusterlab.runtime.errors import ClusterlabError
from clusterlab.runtime.formatting import format_count
from clusterlab.ui import state
from clusterlab.ui.cluster.settings_actions import get_allowed_metrics, get_method_settings
from clusterlab.ui.views.panel import cache_on_analysis
from clusterlab.ui.widgets import charts
from clusterlab.ui.widgets.text import escape_markdown, format_markdown_table, format_score

_AGREEMENT_THRESHOLD = 0.8
_SCORE_TITLES = {
    "agreement": "Agreement with yours ↑",
    "silhouette": "Silhouette ↑",
    "calinski_harabasz": "Calinski-Harabasz ↑",
    "davies_bouldin": "Davies-Bouldin ↓",
}


@dataclass(frozen=True)
class Tile:
    """The retained part of a method's result, which bounds memory use on a large table."""

    figure: go.Figure
    k: int
    largest_fraction: float
    noise_fraction: float
    scores: TrialScores
    is_sampled: bool


def render_all_methods() -> None:
    analysis = state.get_current_analysis()
    settings_by_method = build_trial_settings(analysis)
    for name in settings_by_method.keys() & state.get_workspace().state.settings_by_method.keys():
        saved_settings = get_method_settings(name, settings_by_method[name].k)
        if saved_settings.metric in (None, *get_allowed_metrics(analysis.prepared, saved_settings)):
            settings_by_method[name] = saved_settings
    summary_placeholder = st.empty()
    summary_placeholder.markdown(":gray[Trying each method on your rows…]")
    trials, grid, tiles = create_trials(analysis), st.container(key="tiles_methods"), {}
    for name, settings in settings_by_method.items():
        with grid.container(border=True, gap="xxsmall", height="stretch"):
            st.markdown(f"**{escape_markdown(METHODS[name].title)}**")
            try:
                if tile := _get_tile(trials, settings):
                    _render_tile(analysis, settings, tile)
                    tiles[name] = tile
            except ClusterlabError as error:
                st.caption(escape_markdown(error))
    summary_placeholder.markdown(_format_summary(analysis, tiles))
    _render_scores(analysis, tiles)


def _get_tile(trials: TrialRunner, settings: Settings) -> Tile | None:
    """Return the cached or new tile; None for a slow method until the user requests it."""
    analysis, name = trials.analysis, settings.method
    tile_cache: dict[tuple[Settings, tuple[int, ...]], Tile] = cache_on_analysis(
        analysis, "trials", dict
    )
    if (key := (settings, analysis.colors)) in tile_cache:
        return tile_cache[key]
    if name != analysis.method and trials.is_slow(settings):
        placeholder = st.empty()
        with placeholder.container():
            st.caption("It models every column, which is slow with so many.")
            if not st.button("Try it", f"try_{name}"):
                return None
        placeholder.empty()
    trial = trials.score_current() if name == analysis.method else trials.run_trial(settings)
    figure, largest_fraction = (
        plot_trial_thumbnail(trials, trial),
        trial.proportions[1:].max(initial=0.0),
    )
    tile_cache[key] = Tile(
        figure, trial.k, largest_fraction, trial.proportions[0], trial.scores, trial.is_sampled
    )
    return tile_cache[key]


def _render_tile(analysis: Analysis, settings: Settings, tile: Tile) -> None:
    name, is_current = settings.method, settings.method == analysis.method
    # The plot uses the current preprocessing, which the automatic selection may have set.
    apply_settings = partial(state.set_settings, settings, analysis.prepared.config)
    on_click = (lambda: None) if is_current else apply_settings
    charts.render_thumbnail(tile.figure, f"method_{name}", on_click)
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", wrap=False):
        noise_text = f", {format_percent(tile.noise_fraction)} noise" if tile.noise_fraction else ""
        agreement_text = "" if is_current else f"  \nAgreement {tile.scores.agreement:z.2f}"
        st.caption(
            escape_markdown(format_count(tile.k, "cluster") + noise_text) + agreement_text,
            width="stretch",
        )
        label, help_text = (
            "In use" if is_current else "Use",
            escape_markdown(METHODS[name].guidance),
        )
        st.button(label, f"use_{name}", help_text, on_click=on_click, disabled=is_current)


def _format_summary(analysis: Analysis, tiles: dict[str, Tile]) -> str:
    other_tiles = {name: tile for name, tile in tiles.items() if name != analysis.method}
    agreeing_count = sum(
        tile.scores.agreement >= _AGREEMENT_THRESHOLD for tile in other_tiles.values()
    )
    conclusion = (
        "The groups hardly depend on the method."
        if agreeing_count > len(other_tiles) / 2
        else "Where the lines are drawn depends on the method."
    )
    count_text = (
        f"{agreeing_count or 'None'} of the {format_count(len(other_tiles), 'other method')}"
    )
    return (
        f"**{count_text} {'finds' if agreeing_count < 2 else 'find'} much the same clusters.** "
        f"{conclusion}"
    )


def _render_scores(analysis: Analysis, tiles: dict[str, Tile]) -> None:
    header = ["Method", "Clusters", "Largest", "Noise", *_SCORE_TITLES.values()]
    rows = []
    for name, tile in tiles.items():
        title = escape_markdown(
            METHODS[name].title + (" (fitted on a sample)" if tile.is_sampled else "")
        )
        rows.append(
            [f"**{title}**" if name == analysis.method else title, f"{tile.k:,}"]
            + [
                escape_markdown(format_percent(fraction))
                for fraction in (tile.largest_fraction, tile.noise_fraction)
            ]
            + [format_score(getattr(tile.scores, key)) for key in _SCORE_TITLES]
        )
    st.markdown(format_markdown_table(header, "<".ljust(len(header), ">"), rows))
    caption = (
        "Methods keep the settings that you gave them; otherwise they were asked for as many "
        "clusters as you have. Agreement is "
        "the adjusted Rand index: 0 is chance, 1 the same, "
        f"and {_AGREEMENT_THRESHOLD} counts as much the same. "
        "The arrows point to better scores. They favour round clusters and skip noise, so a "
        "method that leaves many rows out looks better than it is."
    )
    if analysis.partition.row_count > MAX_SCORED_ROWS:
        caption += f" Scored on a sample of {MAX_SCORED_ROWS:,} rows."
    st.caption(caption)
