"""Controls that merge, split and dissolve clusters manually."""

from collections.abc import Callable
from functools import partial

import numpy as np
import streamlit as st

from clusterlab.analysis import Analysis
from clusterlab.runtime.errors import ClusterlabError
from clusterlab.ui import state
from clusterlab.ui.widgets import controls
from clusterlab.ui.widgets.text import escape_markdown

_MAX_OPTIONS = 500


def get_cluster_titles(analysis: Analysis) -> dict[int, str]:
    return {
        number: f"{number} · {name}" for number, name in enumerate(analysis.names[:_MAX_OPTIONS], 1)
    }


def render_edit_controls(analysis: Analysis) -> None:
    if not analysis.k:
        return
    titles = get_cluster_titles(analysis)
    # The key changes with each edit, which closes the panel and shows the result.
    panel = st.popover("Merge or split", key=f"editing_{len(analysis.edits)}", on_change="rerun")
    if not panel.open:
        return
    with panel:
        if analysis.k > 1:
            with _create_row():
                first = controls.render_view_selectbox("Merge", titles, "merge_first", width=190)
                other_titles = {
                    number: title for number, title in titles.items() if number != first
                }
                second = controls.render_view_selectbox(
                    "with", other_titles, "merge_second", width=190
                )
                _render_edit_button(
                    "Merge", analysis, lambda current: current.merged(first, second)
                )
        with _create_row():
            selected_cluster = controls.render_view_selectbox(
                "Split in two", titles, "split", width=388
            )
            _render_edit_button("Split", analysis, lambda current: current.split(selected_cluster))
        if analysis.k > 1:
            _render_min_size_input(analysis)


def render_edit_notes(analysis: Analysis) -> None:
    if not analysis.edits:
        return
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        st.caption(escape_markdown(" ".join(analysis.edit_notes)), width="stretch")
        drop_last_edit = partial(Analysis.with_first_edits, edit_count=len(analysis.edits) - 1)
        on_click = controls.wrap_callback(partial(apply_edit, analysis, drop_last_edit))
        st.button("Remove the last edit", "do_remove", on_click=on_click, type="tertiary")


def _render_min_size_input(analysis: Analysis) -> None:
    help_text = "Each cluster with fewer rows joins the larger one that it lies next to."
    with _create_row():
        st.number_input(
            "Smallest size, in rows",
            2,
            value=int(analysis.sizes[-1]) + 1,
            required=True,
            key=(key := f"smallest_{analysis.sizes[-1]}"),
            help=help_text,
            width=388,
        )
        _render_edit_button(
            "Apply",
            analysis,
            lambda current: _dissolve_small_clusters(current, st.session_state[key]),
        )


def _dissolve_small_clusters(analysis: Analysis, min_size: int) -> Analysis:
    if (edited := analysis.with_smallest_size(min_size)) is analysis:
        raise ClusterlabError(f"No cluster has fewer than {min_size:,} rows. Choose a larger size.")
    return edited


def apply_edit(rendered: Analysis, edit: Callable[[Analysis], Analysis]) -> None:
    """Apply `edit` to the current analysis, which may have names that `rendered` lacks.

    Do nothing if the clusters have changed since, as they have for a double click's second click.
    """
    current = state.get_current_analysis()
    if np.array_equal(current.clusters, rendered.clusters):
        state.set_analysis(edit(current))


def _create_row() -> st.delta_generator.DeltaGenerator:
    return st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall")


def _render_edit_button(
    label: str, analysis: Analysis, edit: Callable[[Analysis], Analysis]
) -> None:
    st.button(
        label,
        key=f"do_{label.lower()}",
        on_click=controls.wrap_callback(apply_edit),
        args=(analysis, edit),
        width=80,
    )
