"""Worksheet downloads for teachers, shown with each worked example."""

from functools import partial
from typing import Any

import streamlit as st

from clusterlab.lessons.by_hand import worksheets
from clusterlab.lessons.by_hand.problems import TOPICS
from clusterlab.lessons.lesson import Part
from clusterlab.ui import state
from clusterlab.ui.widgets import controls
from clusterlab.ui.widgets.downloads import render_download_button


def render_worksheet_panel(part: Part) -> None:
    current_topic = next(name for name, topic in TOPICS.items() if topic.part is part)
    panel = st.expander("For teachers: a worksheet to print", key="worksheet", on_change="rerun")
    if not panel.open:
        return
    with panel:
        st.caption("Each student gets other whole numbers, with no ties. Open a file to print it.")
        topics = _select_topics(current_topic)
        with st.container(horizontal=True, vertical_alignment="bottom"):
            versions = _render_integer_input(
                "Students", "students", 25, 1, int(worksheets.VERSIONS.high)
            )
            help_text = "The same set always has the same numbers. Choose another for a resit."
            seed = _render_integer_input("Set", "set", 1, 0, 9999, help=help_text)
            options = {
                parameter.name: controls.render_view_selectbox(
                    parameter.title, parameter.choices or {}, f"sheet_{parameter.name}"
                )
                for parameter in (worksheets.LINKAGE, worksheets.SCALING)
                if any(parameter.name in TOPICS[name].option_names for name in topics)
            }
        url = (st.context.url or "http://localhost:8501/").rpartition("/")[0]
        build_worksheet = partial(worksheets.worksheet, topics, versions, seed, url=url, **options)
        with st.container(horizontal=True, vertical_alignment="center"):
            downloads_area = st.container(horizontal=True, width="content")
            include_links = controls.render_view_toggle(
                "Give students the link to the answer", "sheet_links"
            )
        with downloads_area:
            name, is_disabled = f"set_{seed}", not topics
            render_download_button(
                "Worksheets",
                lambda: build_worksheet().questions(include_links).encode(),
                name,
                ".html",
                disabled=is_disabled,
            )
            render_download_button(
                "Answer key",
                lambda: build_worksheet().answer_key().encode(),
                name,
                "_key.html",
                disabled=is_disabled,
            )


def _select_topics(current_topic: str) -> list[str]:
    views, key = state.get_view_options(), f"sheet_topics_{current_topic}"
    titles = {topic.title: name for name, topic in TOPICS.items()}
    selected_titles = views.get(key, [TOPICS[current_topic].title])
    controls.render_multiselect(
        "Topics", list(titles), selected_titles, partial(views.__setitem__, key), key
    )
    return [titles[title] for title in selected_titles]


def _render_integer_input(
    label: str, name: str, default: int, low: int, high: int, **kwargs: Any
) -> int:
    views, key = state.get_view_options(), f"sheet_{name}"
    value = default if views.get(key) is None else views[key]
    kwargs |= {"min_value": low, "max_value": high, "step": 1, "width": 130}
    controls.render_number_input(label, value, partial(views.__setitem__, key), key, **kwargs)
    return value
