"""Render a lesson page: its question, player, controls and exercises."""

from itertools import pairwise
from typing import Any

import streamlit as st

from clusterlab.lessons.data import PLACED, TABLE, PointCloud
from clusterlab.lessons.drawing import build_markers
from clusterlab.lessons.lesson import Lesson, Part
from clusterlab.lessons.scenes import Frame, Plot, Scene, serialize_scene
from clusterlab.lessons.settings import PointList
from clusterlab.runtime import progress
from clusterlab.runtime.errors import ClusterlabError
from clusterlab.ui import shell, state
from clusterlab.ui.learn import picker, player, worksheet
from clusterlab.ui.learn.query_controls import QueryControls
from clusterlab.ui.widgets import controls

_USER_DATA_KEYS = ("data", "points", "rows", "columns", "x", "y")


def render_lesson(lesson: Lesson, page: str) -> None:
    """Render `lesson`. `page` is its key in `shell.MENU`."""
    part = lesson.get_part(st.query_params.get("part"))
    st.title(lesson.question, anchor=False)
    if len(lesson.parts) > 1:
        titles = lesson.menu.titles
        controls.render_segmented_control(
            "Part", titles, part.key, _open_part, "lesson_part", label_visibility="collapsed"
        )
    st.container(key="lead").markdown(part.introduction)
    _render_part(part, f"{page.removeprefix('learn_')}_{part.key}")
    if part.example:
        worksheet.render_worksheet_panel(part)
    tasks_column, checks_column = st.columns(2, gap="large")
    tasks_column.subheader("Try this", anchor=False)
    tasks_column.markdown("\n".join(f"1. {task}" for task in part.exercises))
    checks_column.subheader("Check yourself", anchor=False)
    for question, answer in lesson.review_questions.items():
        checks_column.expander(question).markdown(answer)
    st.expander("The formulas").markdown(lesson.formula)
    titles = shell.MENU["Learn"]
    if next_page := dict(pairwise(titles)).get(page):
        shell.render_page_link(next_page, f"Next: {titles[next_page]} →")


def _open_part(part: str) -> None:
    """Switch to `part` with its default settings, preserving the user's points."""
    parameters = st.query_params.to_dict()
    preserved_keys = (
        _USER_DATA_KEYS if parameters.get("data") in (PLACED, TABLE) else ("points", "rows")
    )
    st.query_params.from_dict(
        {"part": part} | {key: parameters[key] for key in preserved_keys if key in parameters}
    )


def _render_part(part: Part, name: str) -> None:
    query_controls = QueryControls(
        [*part.settings, *([part.source.point_list] if part.source else [])]
    )
    if part.settings or part.source:
        player_area, controls_area = st.container(key="lesson_stage").columns(
            [4.3, 1], gap="medium"
        )
    else:
        player_area = controls_area = st.container()
    controls_area = controls_area.container(key="lesson_controls")
    with controls_area:
        for setting in part.settings:
            if not isinstance(setting, PointList):
                query_controls.render_control(setting)
    if part.example:
        _render_worked_example(part, name, query_controls, player_area, controls_area)
        return
    with controls_area:
        point_list = next(
            (setting for setting in part.settings if isinstance(setting, PointList)), None
        )
        editor_area = st.container() if point_list else controls_area
        cloud = picker.select_points(part.source, query_controls) if part.source else None
    scene, scene_json = _get_scene(part, cloud)
    if point_list and scene.handles:
        with editor_area:
            query_controls.render_points_editor(
                point_list, scene.handles.positions.round(3).tolist(), is_count_fixed=True
            )
    manual_points = cloud.points.tolist() if cloud and cloud.is_user_placed else None
    with player_area:
        player.render_player(name, scene_json, manual_points, query_controls.set_points)


def _render_worked_example(
    part: Part, name: str, query_controls: QueryControls, player_area: Any, controls_area: Any
) -> None:
    with player_area, shell.catch_errors():
        with controls_area:
            table = picker.select_table(part.example or "", query_controls)
        data = table.values.tobytes(), table.names, table.columns, table.is_example
        key = part, tuple(part.parse_settings(st.query_params).values()), data
        cache = state.get_workspace().get_cache("lessons", 12)
        scene_json = cache.get_or_compute(
            key, lambda: serialize_scene(part.build_scene(st.query_params, table))
        )
        player.render_player(name, scene_json, None, query_controls.set_points)


def _get_scene(part: Part, cloud: PointCloud | None) -> tuple[Scene, str]:
    def build_scene() -> tuple[Scene, str]:
        try:
            with progress.track_stage("Working out the steps"):
                scene = part.build_scene(st.query_params, cloud)
        except ClusterlabError as error:
            if cloud is None:
                raise
            # Keep the plot, so that the user can add the missing points.
            scene = Scene(
                [Frame(str(error), [Plot(cloud.build_axes(), [build_markers(cloud.points)])])]
            )
        return scene, serialize_scene(scene)

    data = cloud and (cloud.points.tobytes(), cloud.axis_titles, cloud.note, cloud.names)
    key = part, tuple(part.parse_settings(st.query_params).values()), data
    return state.get_workspace().get_cache("lessons", 12).get_or_compute(key, build_scene)
