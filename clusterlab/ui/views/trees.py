"""The dendrogram."""

from functools import partial

import numpy as np
import streamlit as st

from clusterlab.analysis import Analysis
from clusterlab.figures.dendrogram import MAX_UNTRUNCATED_ROWS, compute_tree_layout
from clusterlab.figures.evidence import plot_cut_tree
from clusterlab.methods.hierarchy import (
    HierarchicalModel,
    compute_cophenetic_correlation,
    compute_leaf_spans,
    find_largest_gap,
)
from clusterlab.ui import state
from clusterlab.ui.cluster.settings_actions import set_k
from clusterlab.ui.state import row_selection
from clusterlab.ui.views.panel import PLOT_HEIGHT
from clusterlab.ui.widgets import charts

_GAP_HELP = "Where the next merge lies highest above the last one, in proportion."


def render_dendrogram(analysis: Analysis) -> None:
    fit, views = _get_tree_model(analysis), state.get_view_options()
    # A node index is valid only for the tree in which it was clicked.
    threshold = dict(analysis.settings.options).get("gini_threshold")
    tree_key = analysis.fit.training_space, fit.linkage_method, threshold
    zoomed_tree_key, node = views.get("branch", (None, None))
    root = node if zoomed_tree_key == tree_key else None
    if not len(fit.linkage):
        st.caption("One row makes no tree.")
        return

    figure = plot_cut_tree(analysis, fit, root, is_linked=True)
    charts.render_chart(figure, "dendrogram", height=PLOT_HEIGHT - 20)
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        suggested_k = find_largest_gap(fit.linkage)
        if suggested_k != analysis.k:
            label = f"Cut at the clearest gap ({suggested_k})"
            st.button(label, on_click=set_k, args=(suggested_k,), size="small", help=_GAP_HELP)
        for side, branch in zip(
            ("left", "right"), compute_tree_layout(fit.linkage, 2, root).leaves, strict=True
        ):
            on_click = partial(views.__setitem__, "branch", (tree_key, branch))
            st.button(
                f"Zoom {side}", on_click=on_click, disabled=branch < len(fit.labels), size="small"
            )
        if (selected_node := _find_selected_branch(analysis, fit)) not in (None, root):
            on_click = partial(views.__setitem__, "branch", (tree_key, selected_node))
            st.button("Zoom to the selection", on_click=on_click, size="small")
        if root is not None:
            st.button(
                "Select this branch", on_click=_select_branch, args=(analysis, root), size="small"
            )
            st.button("Whole tree", on_click=views.pop, args=("branch", None), size="small")
        st.caption(_format_caption(fit, suggested_k == analysis.k), width="stretch")


def _select_branch(analysis: Analysis, node: int) -> None:
    spans = compute_leaf_spans(_get_tree_model(analysis).linkage)
    rows = analysis.fit.rows[spans.order[spans.start[node] :][: spans.size[node]]]
    row_selection.select_rows(analysis.prepared.rows[rows], opens_panel=False)


def _find_selected_branch(analysis: Analysis, fit: HierarchicalModel) -> int | None:
    """Return the smallest merge that holds all the selected rows of the tree, if any is."""
    is_selected = np.isin(analysis.fit.rows, row_selection.get_selected_rows(analysis))
    if not is_selected.any():
        return None
    spans, row_count = compute_leaf_spans(fit.linkage), len(fit.labels)
    offsets = spans.start[:row_count][is_selected]
    covers = (spans.start <= offsets.min()) & (spans.start + spans.size > offsets.max())
    return row_count + int(covers[row_count:].argmax())


def compute_tree_scores(analysis: Analysis) -> list[tuple[str, float, str]]:
    fit = _get_tree_model(analysis)
    kind = "Agglomerative" if fit.linkage_method else "Divisive"
    correlation = compute_cophenetic_correlation(analysis.fit.training_space, fit.linkage)
    return [
        (f"{kind} coefficient", fit.coefficient, "Near 1, rows join early and groups join late."),
        ("Cophenetic correlation", correlation, "Near 1, the tree's heights follow the distances."),
    ]


def _get_tree_model(analysis: Analysis) -> HierarchicalModel:
    return analysis.fit.get_model(HierarchicalModel)


def _format_caption(fit: HierarchicalModel, is_cut_at_gap: bool) -> str:
    parts = ["The cut is at the clearest gap."] if is_cut_at_gap else []
    targets = "a fork or a triangle" if len(fit.labels) > MAX_UNTRUNCATED_ROWS else "a fork"
    parts.append(f"Click {targets} to select its rows.")
    if (np.diff(fit.linkage[:, 2]) < 0).any():
        parts.append("Some merges lie below earlier ones; the colours show the clusters.")
    return " ".join(parts)
