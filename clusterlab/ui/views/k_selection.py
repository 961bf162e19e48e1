"""Views for selecting the method and k: the automatic choice, the elbow and other criteria."""

from dataclasses import replace
from functools import partial

import numpy as np
import streamlit as st

from clusterlab.analysis import Analysis, Settings
from clusterlab.analysis.edit_transfer import transfer_edits
from clusterlab.evaluation.criteria import compute_dispersion_criteria
from clusterlab.evaluation.elbow import DEFAULT_MAX_K, compute_elbow_curve
from clusterlab.figures.cluster_plot import plot_thumbnail
from clusterlab.figures.curves import Curve, plot_curves_by_k
from clusterlab.methods.numbering import renumber_by_size
from clusterlab.selection.automatic import Alternative
from clusterlab.selection.k_selection import compare_k_values, get_k_values
from clusterlab.ui import state
from clusterlab.ui.cluster.settings_actions import set_k
from clusterlab.ui.views.panel import PLOT_HEIGHT, render_figure
from clusterlab.ui.widgets import charts
from clusterlab.ui.widgets.text import escape_markdown


def render_automatic_choice(analysis: Analysis) -> None:
    assert analysis.choice is not None
    choice = analysis.choice
    if choice.alternatives:
        current = f"Now: **{escape_markdown(choice.title)}**. " if choice.title else ""
        st.markdown(f"{current}Click a picture for another.")
    tiles = st.container(key="tiles_alternatives")
    for index, alternative in enumerate(choice.alternatives):
        on_click = partial(_use_alternative, alternative)
        clusters = renumber_by_size(alternative.labels)
        compute = partial(plot_thumbnail, analysis, choice.rows, clusters)
        with tiles.container(border=True, gap="xxsmall", height="stretch"):
            figure = state.get_or_compute(("alternative", alternative), compute)
            charts.render_thumbnail(figure, f"alternative_{index}", on_click, height=110)
            label = f":small[{escape_markdown(alternative.title)}]"
            st.button(
                label,
                f"use_{index}",
                on_click=on_click,
                type="tertiary",
                width="stretch",
                wrap=True,
            )
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        st.caption(escape_markdown(choice.reason), width="stretch")
        st.button(
            "Adjust this method",
            on_click=state.adopt_automatic_settings,
            args=(analysis,),
            help="Shows this method's own controls, starting from the settings that were chosen.",
        )


def _use_alternative(alternative: Alternative) -> None:
    """Do nothing if an earlier action of the same run has replaced the list of alternatives."""
    analysis = state.get_current_analysis()
    if analysis.choice is not None and alternative in analysis.choice.alternatives:
        selected = analysis.with_alternative(analysis.choice.alternatives.index(alternative))
        state.set_analysis(transfer_edits(selected, [analysis]))


def render_elbow(analysis: Analysis) -> None:
    """Plot inertia and silhouette by k.

    Mark the criteria's k unless a longer curve exceeds the peak.
    """
    space, settings = analysis.partition.space, _get_settings_without_k(analysis)
    default_ks = state.get_or_compute(("candidate ks", space), partial(get_k_values, space))
    compute = partial(compute_dispersion_criteria, space, settings, default_ks)
    knee, peak, *_ = state.get_or_compute(("spread criteria", space, settings), compute)
    marked_ks = [criterion.k for criterion in (knee, peak) if criterion.k]
    if (max_k := max([analysis.k, *marked_ks])) <= DEFAULT_MAX_K:
        ks, inertias, silhouettes = (
            values[:DEFAULT_MAX_K] for values in (default_ks, knee.values, peak.values)
        )
    else:
        # Beyond the default range the curve grows in strides, so most changes of k hit the cache.
        extended_ks = tuple(sorted({*_get_extended_ks(max_k), *marked_ks}))
        compute_curve = partial(compute_elbow_curve, space, settings, extended_ks)
        curve = state.get_or_compute(("elbow", space, settings, extended_ks), compute_curve)
        ks, inertias, silhouettes = curve.ks, curve.inertia, curve.silhouette
    # The longer curve has ks that the criterion never compared, and one may lie higher.
    is_peak_exceeded = peak.k is not None and ks[np.nanargmax(silhouettes)] != peak.k
    curves = [
        Curve("Spread left within the clusters", ks, inertias, knee.k, knee.marker_label),
        Curve(peak.title, ks, silhouettes, None if is_peak_exceeded else peak.k, peak.marker_label),
    ]
    caption = f"{knee.interpretation} Click a point to use that number."
    render_figure(plot_curves_by_k(curves, analysis.k), "elbow", caption, on_select=set_clicked_k)


def render_k_criteria(analysis: Analysis) -> None:
    settings = _get_settings_without_k(analysis)
    compute = partial(compare_k_values, analysis.partition.space, settings)
    advice = state.get_or_compute(("choosing k", analysis.partition.space, settings), compute)
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        headline = (
            f"Recommended: {advice.k}." if advice.is_supported else "No number suits this method."
        )
        st.markdown(f"**{headline}** {escape_markdown(advice.agreement)}", width="stretch")
        if advice.is_supported:
            is_used = advice.k == analysis.k
            st.button(f"Use {advice.k}", on_click=set_k, args=(advice.k,), disabled=is_used)
    curves = [
        Curve(
            criterion.title, advice.k_values, criterion.values, criterion.k, criterion.marker_label
        )
        for criterion in advice.criteria
    ]
    figure = plot_curves_by_k(curves, analysis.k)
    charts.render_chart(figure, "choosing_k", height=PLOT_HEIGHT - 30, on_select=set_clicked_k)
    lines = [
        f"- **{escape_markdown(criterion.title)}.** {escape_markdown(criterion.interpretation)}"
        for criterion in advice.criteria
    ]
    if advice.row_count < analysis.partition.row_count:
        lines.append(f"- Measured on a sample of {advice.row_count:,} rows.")
    st.caption("\n".join(lines))


def set_clicked_k(points: list[charts.Point]) -> None:
    if points:
        set_k(round(points[0]["x"]))


def _get_extended_ks(k: int) -> range:
    stride = 1 if k <= 24 else -(-k // 30) * 2
    return range(1, (24 if k <= 24 else 15 * stride) + 2, stride)


def _get_settings_without_k(analysis: Analysis) -> Settings:
    """Return the settings without k and height, as a cache key for curves over all k."""
    settings = analysis.requested_settings if analysis.choice is None else analysis.choice.settings
    options = tuple(option for option in settings.options if option[0] != "height")
    return replace(settings, k=None, metric=analysis.settings.metric, options=options)
