"""Controls, summary and views of the Networks page."""

from collections.abc import Callable
from functools import partial

import pandas as pd
import streamlit as st

from clusterlab.export.spreadsheets import check_sheet_limits, serialize_csv, serialize_workbook
from clusterlab.figures.curves import Curve, plot_curves_by_k
from clusterlab.figures.networks import MAX_MATRIX_ROWS, plot_adjacency_matrix, plot_network
from clusterlab.networks import Network, NetworkAnalysis, analyze_network
from clusterlab.networks.layout import compute_layout
from clusterlab.networks.partitioning import DEFAULT_MAX_K
from clusterlab.networks.result import METHOD, get_max_clusters
from clusterlab.runtime.formatting import format_count
from clusterlab.ui.other_data.page_layout import Binding, ExampleInfo, PageState
from clusterlab.ui.widgets import charts, controls
from clusterlab.ui.widgets.downloads import render_download_button

EXAMPLES = {
    "karate_club_edges.csv": ExampleInfo(
        "A karate club",
        "Who met whom in a club that later split between members 1 and 34. The links "
        "alone foretell the side of all but one member. Zachary (1977).",
    ),
    "les_miserables_edges.csv": ExampleInfo(
        "Les Misérables",
        "Characters of the novel, linked by how often they appear together. Knuth (1993).",
    ),
}
_VERDICT_TEXTS = {
    "clear": ":green[**the groups beat chance**]",
    "weak": "**the groups are weak**",
    "none": ":orange[**chance alone could give these groups**]",
}
_K_KEY = "network_k"
_PLOT_HEIGHT = 480
_MAX_LISTED_MEMBERS = 1000


def fit_with_controls(page: PageState[Network], source: Network) -> NetworkAnalysis:
    """Render the controls and return the analysis of `source` for their values."""
    k, change_k, _ = _get_k_binding(page)
    method, change_method, method_key = page.get_binding(
        "network_method", METHOD.default, "the network's method"
    )
    weighted, change_weighted, weighted_key = page.get_binding(
        "network_weights", True, "“Use weights”"
    )
    network = source if weighted else source.unweighted
    k = k and min(k, get_max_clusters(network))  # Other columns may give fewer members.
    fit = partial(analyze_network, network, k, method=method)
    analysis = network.cache.get_or_compute(("analysis", k, method), fit)
    suggested_k = analysis.suggestion.k
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        bounds = 1, min(max(DEFAULT_MAX_K, 2 * suggested_k), get_max_clusters(network))
        label = f"Number of clusters ({suggested_k} suggested)"
        help_text = "The suggestion is the number that best explains who is linked to whom."
        controls.render_slider(
            label, bounds, analysis.k, change_k, _K_KEY, help=help_text, width=280
        )
        titles = METHOD.choices or {}
        controls.render_segmented_control(
            METHOD.title, titles, method, change_method, method_key, help=METHOD.help
        )
        if source.is_weighted:
            help_text = "When this is off, every link counts the same."
            controls.render_toggle(
                "Use weights", weighted, change_weighted, weighted_key, help=help_text
            )
    return analysis


def _get_k_binding(page: PageState[Network]) -> Binding:
    return page.get_binding(_K_KEY, None, "the network's clusters")


def render_downloads(analysis: NetworkAnalysis) -> None:
    name, members = analysis.network.name, analysis.node_table

    def build_workbook() -> bytes:
        sheets = {"Members": members, "Clusters": analysis.summary, "Bridges": analysis.bridges}
        return serialize_workbook(sheets | {"Notes": pd.DataFrame({"note": analysis.notes})})

    workbook_error = check_sheet_limits(members)
    help_text = (
        workbook_error or "Every member with its cluster; also the clusters and the bridges."
    )
    kwargs = {"type": "primary", "disabled": bool(workbook_error), "help": help_text}
    render_download_button("Excel", build_workbook, name, "_clusters.xlsx", **kwargs)
    help_text = "Every member with its cluster."
    render_download_button(
        "CSV", partial(serialize_csv, members), name, "_clusters.csv", help=help_text
    )


def format_summary(analysis: NetworkAnalysis, with_chance: bool) -> str:
    """Return a Markdown summary.

    `with_chance` adds the null comparison, which needs another fit.
    """
    if analysis.k == 1:
        explanation = ": no division fits the links better" if analysis.suggestion.k == 1 else ""
        return f"**One cluster**{explanation}."
    link_count = analysis.network.edge_count
    text = (
        f"**{analysis.k:,} clusters** cut {analysis.edges_cut:,} of "
        f"{format_count(link_count, 'link')} "
        f"({analysis.edges_cut / link_count:.0%}). Modularity is **{analysis.modularity:z.2f}**"
    )
    if not with_chance:
        return f"{text}."
    verdict_text = _VERDICT_TEXTS[analysis.verdict]
    return (
        f"{text}, against {analysis.null_modularity:z.2f} with the links shuffled: {verdict_text}."
    )


def _render_graph(analysis: NetworkAnalysis, page: PageState[Network]) -> None:
    network = analysis.network
    graph_layout = network.cache.get_or_compute(
        ("layout", analysis), lambda: compute_layout(analysis)
    )
    charts.render_chart(plot_network(analysis, graph_layout), "network", height=_PLOT_HEIGHT)
    note = "Larger dots have more links. Clusters are drawn a little apart."
    if len(graph_layout.nodes) < len(network.nodes):
        note += (
            f" Showing {len(graph_layout.nodes):,} of {len(network.nodes):,} members, around each "
            f"cluster's best-linked one, and {format_count(len(graph_layout.edges), 'link')} "
            "between them."
        )
    elif len(graph_layout.edges) < network.edge_count:
        note += (
            f" Showing the strongest {len(graph_layout.edges):,} of {network.edge_count:,} links."
        )
    st.caption(note)


def _render_matrices(analysis: NetworkAnalysis, page: PageState[Network]) -> None:
    for column, reordered in zip(st.columns(2), (False, True), strict=True):
        with column:
            title = "By cluster" if reordered else "As listed"
            figure = plot_adjacency_matrix(analysis, reordered=reordered)
            figure.update_layout(title={"text": title, "x": 0.5, "font": {"size": 14}})
            charts.render_chart(figure, f"matrix {title.lower()}", height=_PLOT_HEIGHT)
    pooling_note = (
        " Each line pools several members." if len(analysis.labels) > MAX_MATRIX_ROWS else ""
    )
    st.caption(
        f"The bluer a cell, the stronger the link. Links outside the boxes are cut.{pooling_note}"
    )


def _render_clusters(analysis: NetworkAnalysis, page: PageState[Network]) -> None:
    st.dataframe(analysis.summary, hide_index=True)
    cluster_numbers = sorted(set(analysis.labels.tolist()))
    selected_cluster, callback, key = page.get_view_binding("network_listed", 1)
    titles = {
        number: f"Members of cluster {number}" if number else "Members in no cluster"
        for number in cluster_numbers
    }
    selected_cluster = selected_cluster if selected_cluster in titles else cluster_numbers[0]
    controls.render_selectbox(
        "List", titles, selected_cluster, callback, key, label_visibility="collapsed", width=280
    )
    members = analysis.node_table[analysis.labels == selected_cluster]
    truncation_note = _render_members(members.sort_values("links", ascending=False, kind="stable"))
    st.caption(f"The best linked come first.{truncation_note}")


def _render_bridges(analysis: NetworkAnalysis, page: PageState[Network]) -> None:
    bridges = analysis.bridges
    if bridges.empty:
        st.info("No link joins two clusters, so no member is a bridge.")
        return
    truncation_note = _render_members(bridges)
    st.caption(
        f"{len(bridges):,} members link to other clusters, those with most first.{truncation_note}"
    )


def _render_members(members: pd.DataFrame) -> str:
    """Render the first rows of `members`. Return a truncation note, or "" if all are shown."""
    preview = members.head(_MAX_LISTED_MEMBERS).astype({"member": "str"})
    progress_column = st.column_config.ProgressColumn(format="percent", min_value=0, max_value=1)
    preview = preview.round({"share of weight outside": 2})
    columns = {"share of weight outside": progress_column}
    st.dataframe(preview, hide_index=True, column_config=columns, placeholder="")
    return (
        f" The first {_MAX_LISTED_MEMBERS:,} are shown."
        if len(members) > _MAX_LISTED_MEMBERS
        else ""
    )


def _render_modularity_curve(analysis: NetworkAnalysis, page: PageState[Network]) -> None:
    suggested_k, ks, modularities = analysis.suggestion
    figure = plot_curves_by_k(
        [Curve("Modularity", ks, modularities, suggested_k, "suggested")], analysis.k
    )

    def set_clicked_k(points: list[charts.Point]) -> None:
        if points:
            _get_k_binding(page)[1](int(points[0]["x"]))

    charts.render_chart(figure, "network_how_many", height=_PLOT_HEIGHT, on_select=set_clicked_k)
    st.caption(
        "From a quick cut at each number. Modularity also rises by fitting accidents, so the "
        "suggestion may come before its peak. Click a point to use that number."
    )


VIEWS: dict[str, Callable[[NetworkAnalysis, PageState[Network]], None]] = {
    "Network": _render_graph,
    "Matrix": _render_matrices,
    "Clusters": _render_clusters,
    "Bridges": _render_bridges,
    "How many?": _render_modularity_curve,
}
