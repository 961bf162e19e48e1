"""Lesson controls. Their state is stored only in the URL query, so a link reproduces the view."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import streamlit as st

from clusterlab.lessons.settings import Number, PointList, Select, Setting, Text
from clusterlab.lessons.small_table import COLUMNS_KEY, DATA, ROWS
from clusterlab.runtime.errors import ClusterlabError
from clusterlab.runtime.formatting import format_count
from clusterlab.ui.widgets import controls

STEP = Number("step", "Step", 0, 0, 10_000)
"""Present only in a copied link. 0 selects the part's default step."""


class QueryControls:
    def __init__(self, settings: Sequence[Setting]) -> None:
        self._fields = {field.key: field for field in settings if isinstance(field, PointList)}

    def set_parameter(self, key: str, value: object) -> None:
        stale_keys = [field.key for field in self._fields.values() if key in field.depends_on]
        if key in (DATA.key, ROWS.key):
            stale_keys.append(COLUMNS_KEY)
        parameters = (
            st.query_params.to_dict()
            | dict.fromkeys([*stale_keys, STEP.key], "")
            | {key: str(value)}
        )
        st.query_params.from_dict({name: text for name, text in parameters.items() if text})

    def set_points(self, key: str, text: str) -> None:
        if key in self._fields:
            self.set_parameter(key, PointList.format_query(self._fields[key].parse_lines(text)))

    def render_control(self, setting: Number | Select | Text) -> None:
        value: Any = setting.parse_query(st.query_params.get(setting.key))
        binding = value, partial(self.set_parameter, setting.key), f"lesson_{setting.key}"
        if isinstance(setting, Select):
            controls.render_selectbox(setting.label, setting.titles, *binding, help=setting.help)
        elif isinstance(setting, Text):
            kwargs: dict[str, Any] = {"help": setting.help, "placeholder": setting.placeholder}
            controls.render_text_input(setting.label, *binding, **kwargs)
        elif setting.uses_number_input:
            controls.render_number_input(
                setting.label, *binding, step=0.5, format="%.10g", help=setting.help
            )
        else:
            bounds, step = (setting.low, setting.high), type(value)(setting.step)
            controls.render_slider(
                setting.label, bounds, *binding, step=step, format="%g", help=setting.help
            )

    def render_points_editor(
        self, field: PointList, points: Sequence[Sequence[float]], is_count_fixed: bool
    ) -> None:
        """Render `points` as editable text, for exact values and keyboard users.

        If `is_count_fixed`, points can be moved but not added or removed.
        """

        def submit_points(text: str) -> None:
            point_count = len(field.parse_lines(text))
            if is_count_fixed and point_count != len(points):
                raise ClusterlabError(
                    f"You typed {format_count(point_count, 'point')} for {field.label}. "
                    f"Type {len(points)}."
                )
            self.set_points(field.key, text)

        text = "\n".join(f"{x:.10g}, {y:.10g}" for x, y in points)
        labels = f"Type {field.label}", "One point a line: x, y", "Use these points"
        render_text_form(field.key, labels, text, submit_points)


def render_text_form(
    name: str, labels: Sequence[str], initial_text: str, on_submit: Callable[[str], None]
) -> None:
    """Render a text area in a popover.

    `labels` name the popover, the area and the submit button.
    """
    key, (popover_label, title, submit_label) = f"lesson_typed_{name}", labels
    with st.popover(popover_label, width="stretch"):
        if st.session_state.get(f"{key}_shown") != initial_text or key not in st.session_state:
            st.session_state[key] = st.session_state[f"{key}_shown"] = initial_text
        with st.form(f"{key}_form", border=False):
            st.text_area(title, key=key, height=180)
            submit = controls.wrap_callback(lambda: on_submit(st.session_state[key]))
            st.form_submit_button(submit_label, on_click=submit)
