"""Compare the current clusters with a pinned result or a category column."""

from functools import partial

import numpy as np
import pandas as pd
import streamlit as st

from clusterlab.analysis import Analysis
from clusterlab.analysis.comparison import (
    Comparison,
    Grouping,
    compare_groupings,
    find_ground_truth_columns,
)
from clusterlab.analysis.prediction import map_labels_to_names
from clusterlab.explanation.traits import format_percent
from clusterlab.export.rows import infer_csv_dialect, prepend_source_columns
from clusterlab.export.spreadsheets import serialize_csv
from clusterlab.figures.comparison import plot_flow_diagram
from clusterlab.geometry.metrics import METRICS
from clusterlab.methods import METHODS
from clusterlab.runtime.array_types import IntArray
from clusterlab.runtime.errors import ClusterlabError
from clusterlab.runtime.formatting import format_count, format_list
from clusterlab.tables import Table
from clusterlab.ui import state
from clusterlab.ui.cluster import method_controls
from clusterlab.ui.views.panel import MAX_LISTED_ROWS, render_frame, render_rows
from clusterlab.ui.widgets import charts, controls
from clusterlab.ui.widgets.downloads import render_download_button
from clusterlab.ui.widgets.text import escape_markdown, format_bullet_list

_MAX_SENTENCES = 3
_MAX_CROSSTAB_CLUSTERS = 60


def render_pinned_comparison() -> None:
    views = state.get_view_options()
    set_pinned = partial(views.__setitem__, "pinned")
    pinned: Analysis | None = views.get("pinned")
    if pinned is None or not _has_same_rows(pinned.table, state.get_current_table()):
        analysis = state.get_current_analysis()
        st.markdown(
            f"Pin the current result ({escape_markdown(_describe_analysis(analysis))}). "
            "Then change anything, here "
            "or on another page, and see how the clusters split and merge and which rows move."
        )
        st.button("Pin this result", "pin", type="primary", on_click=set_pinned, args=(analysis,))
        return
    analysis = _fit_with_controls()
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        st.caption(
            escape_markdown(
                f"Pinned: {_describe_analysis(pinned)}. {_describe_changes(pinned, analysis)}"
            )
        )
        st.button(
            "Go back to pinned", "back_to_pinned", on_click=state.set_analysis, args=(pinned,)
        )
        st.button("Pin current instead", on_click=set_pinned, args=(analysis,))
    key = "pinned", pinned, analysis
    comparison = state.get_or_compute(
        key,
        lambda: compare_groupings(Grouping.from_analysis(pinned), Grouping.from_analysis(analysis)),
    )
    moved_count = len(comparison.moved_rows)
    headline = (
        f"{format_count(moved_count, 'row')} moved "
        f"({format_percent(moved_count / len(comparison.rows))})."
    )
    sentences = [
        f"“{group_name}” split into {parts}."
        for group_name, parts in comparison.find_splits()[:_MAX_SENTENCES]
    ]
    sentences += [
        f"“{group_name}” draws on {parts}."
        for group_name, parts in comparison.find_merges()[:_MAX_SENTENCES]
    ]
    summary = headline if moved_count else "No row moved.", comparison.scores[0].interpretation
    _render_agreement(comparison, ("Pinned", "Now"), summary, sentences)
    _render_row_list(
        analysis, comparison, comparison.moved_rows, "Rows that moved", ("Pinned", "Now")
    )


def _has_same_rows(first: Table, second: Table) -> bool:
    """Return whether both tables have the same source cells, whatever their kinds and roles."""
    return first.typed is second.typed or state.get_or_compute(
        ("same rows", first, second), lambda: first.typed.equals(second.typed)
    )


def render_known_groups() -> None:
    analysis = state.get_current_analysis()
    titles = {name: name for name in find_ground_truth_columns(analysis)}
    if not titles:
        st.info(
            "This table has no category column, such as a species or a region, to check the "
            "clusters against."
        )
        return
    name = controls.render_view_selectbox("Known groups", titles, "known", width=260)
    if name in analysis.columns:
        st.warning(
            escape_markdown(
                f"“{name}” was used to find the clusters, so some agreement is built in. For a "
                "fair check, set it to “Describes only” on the Data page."
            )
        )
    comparison = state.get_or_compute(
        ("known", name, analysis),
        lambda: compare_groupings(
            Grouping.from_column(analysis.table, name), Grouping.from_analysis(analysis)
        ),
    )
    match_text, title = _describe_match(comparison)
    sentences = [
        f"“{group_name}” is divided among {parts}."
        for group_name, parts in comparison.find_splits()[:_MAX_SENTENCES]
    ]
    sentences += [
        f"“{group_name}” mixes {parts}."
        for group_name, parts in comparison.find_merges()[:_MAX_SENTENCES]
    ]
    summary = comparison.scores[0].interpretation, match_text
    _render_agreement(comparison, ("Known group", "Cluster"), summary, sentences)
    st.subheader("Rows in each cluster and group", anchor=False)
    _render_crosstab(comparison)
    _render_row_list(
        analysis, comparison, comparison.misclassified_rows, title, ("Known group", "Cluster")
    )


def _describe_match(comparison: Comparison) -> tuple[str, str]:
    """Return a sentence on the match with the known groups, and a title for mismatched rows."""
    match_percent = format_percent(1 - len(comparison.misclassified_rows) / len(comparison.rows))
    # Unrelated groupings match in the rows of the largest group, or of the largest cluster.
    sizes = comparison.contingency.sum(axis=int(comparison.has_more_clusters))[1:]
    baseline = f"chance alone gives {format_percent(sizes.max(initial=0) / len(comparison.rows))}"
    if comparison.has_more_clusters:
        headline = (
            f"{match_percent} of rows are in a cluster in which their own group is the commonest; "
            f"{baseline}."
        )
        return headline, "Rows outside the clusters of their group"
    headline = (
        f"{match_percent} of rows are in the cluster that holds most of their group; {baseline}."
    )
    majority_clusters = comparison.majority_labels[np.unique(comparison.contingency.coords[0])]
    if (
        0
        < (cluster_count := np.count_nonzero(np.unique(majority_clusters)))
        < len(majority_clusters)
    ):
        headline += (
            f" But the {len(majority_clusters)} groups share "
            f"{format_count(cluster_count, 'cluster')}."
        )
    return headline, "Rows outside their group's cluster"


def _fit_with_controls() -> Analysis:
    """Render the method controls, even after a ClusterlabError, and return the analysis."""
    prepared, analysis = state.get_current_prepared(), None
    with st.container(horizontal=True, vertical_alignment="bottom", gap="small"):
        method_controls.render_method_selector(prepared)
        try:
            analysis = state.get_current_analysis()
        except ClusterlabError:
            method_controls.render_settings_controls(prepared, None)
            raise
        method_controls.render_settings_controls(prepared, analysis)
    return analysis


def _describe_analysis(analysis: Analysis) -> str:
    edit_suffix = ", edited by hand" if analysis.edits else ""
    return f"{format_count(analysis.k, 'cluster')} by {METHODS[analysis.method].title}{edit_suffix}"


def _describe_changes(pinned: Analysis, analysis: Analysis) -> str:
    """Describe differences other than the method and k, which the controls already show."""
    pinned_columns, current_columns, messages = pinned.columns, analysis.columns, []
    if removed := pd.Index(pinned_columns).difference(current_columns).tolist():
        messages.append(f"It used {format_list(removed)}.")
    if added := pd.Index(current_columns).difference(pinned_columns).tolist():
        messages.append(f"It did not use {format_list(added)}.")
    if not messages and pinned.prepared.config != analysis.prepared.config:
        messages.append("Its columns were prepared in another way.")
    if pinned.partition.space.metric != analysis.partition.space.metric:
        messages.append(f"Its distance was {METRICS[pinned.partition.space.metric].title}.")
    return " ".join(messages)


def _render_agreement(
    comparison: Comparison,
    side_titles: tuple[str, str],
    summary: tuple[str, str],
    sentences: list[str],
) -> None:
    """Render the flow diagram beside the scores. `summary` is a headline and its detail."""
    left, right = st.columns([1.5, 1], gap="medium")
    with left:
        charts.render_chart(plot_flow_diagram(comparison, side_titles), "flow")
    with right:
        rand_score, nmi_score = comparison.scores[:2]
        st.markdown("**{}** {}".format(*map(escape_markdown, summary)))
        with st.container(horizontal=True):
            st.metric("Agreement (adjusted Rand)", f"{rand_score.value:z.2f}")
            st.metric("Shared information (NMI)", f"{nmi_score.value:z.2f}")
        st.markdown(format_bullet_list(sentences))
        if skipped_count := len(comparison.after.labels) - len(comparison.rows):
            st.caption(
                f"Not compared: {format_count(skipped_count, 'row')}, "
                "blank or left out on one side."
            )


def _render_crosstab(comparison: Comparison) -> None:
    counts = comparison.contingency.tocsr()[1:, : _MAX_CROSSTAB_CLUSTERS + 1].toarray().T
    clusters = np.flatnonzero(counts.any(axis=1))
    clusters = clusters[np.argsort(clusters == 0, kind="stable")]
    frame = pd.DataFrame(counts[clusters], columns=comparison.before.names[: counts.shape[1]])
    frame.insert(
        0, "Cluster", map_labels_to_names(clusters, comparison.after.names), allow_duplicates=True
    )
    is_truncated = len(comparison.after.names) > _MAX_CROSSTAB_CLUSTERS
    render_frame(frame, f"The {_MAX_CROSSTAB_CLUSTERS} largest clusters." if is_truncated else "")


def _render_row_list(
    analysis: Analysis,
    comparison: Comparison,
    all_positions: IntArray,
    title: str,
    side_titles: tuple[str, str],
) -> None:
    positions = all_positions[:MAX_LISTED_ROWS]
    if not len(positions):
        return
    st.subheader(title, anchor=False)
    groups = _get_group_columns(comparison, side_titles, positions)
    rows = analysis.partition.get_prepared_indices()[positions]
    caption = (
        f"The first {len(rows)} of {len(all_positions):,}."
        if len(rows) < len(all_positions)
        else ""
    )
    render_rows(analysis, rows, groups, caption)
    build_csv = partial(_build_csv, analysis, comparison, all_positions, side_titles)
    render_download_button("Download these rows", build_csv, analysis.table.name, "_moved.csv")


def _get_group_columns(
    comparison: Comparison, side_titles: tuple[str, str], rows: IntArray | slice
) -> dict[str, pd.Categorical]:
    return {
        title: map_labels_to_names(grouping.labels[rows].clip(0), grouping.names)
        for title, grouping in zip(side_titles, (comparison.before, comparison.after), strict=True)
    }


def _build_csv(
    analysis: Analysis, comparison: Comparison, rows: IntArray, side_titles: tuple[str, str]
) -> bytes:
    groups = pd.DataFrame(_get_group_columns(comparison, side_titles, slice(None)))
    groups.insert(0, "Row number", groups.index + 1)
    return serialize_csv(
        prepend_source_columns(analysis.table, groups).iloc[rows], infer_csv_dialect(analysis.table)
    )
