"""The player component: steps through a scene in the browser and reports dragged points."""

from collections.abc import Callable

import streamlit as st

from clusterlab.figures.style import create_figure
from clusterlab.ui.assets import read_asset
from clusterlab.ui.learn.query_controls import STEP
from clusterlab.ui.widgets import controls

_COMPONENT_KEY = "lesson_player"


def render_player(
    name: str,
    scene_json: str,
    manual_points: list[list[float]] | None,
    on_move: Callable[[str, str], None],
) -> None:
    """Render `scene_json`. The current step persists while `name` is unchanged.

    `name` also names saved images. If `manual_points` is given, a click appends to them.
    `on_move` receives a setting's key and its new points as text.
    """

    def handle_move() -> None:
        if event := st.session_state[_COMPONENT_KEY].get("moved"):
            on_move(event["key"], "\n".join(f"{x} {y}" for x, y in event["places"]))

    # Registering the same component again is free, and each new runtime needs it.
    component = st.components.v2.component(
        _COMPONENT_KEY,
        html=read_asset("learn/player.html"),
        css=read_asset("learn/player.css"),
        js=read_asset("learn/sharing.js") + read_asset("learn/player.js"),
        isolate_styles=False,
    )
    step = STEP.parse_query(st.query_params.get(STEP.key))
    data = {"name": name, "json": scene_json, "placed": manual_points, "step": step}
    component(key=_COMPONENT_KEY, data=data, on_moved_change=controls.wrap_callback(handle_move))
    # The player draws with Streamlit's own copy of plotly.js, which loads with the first chart.
    with st.container(key="plotly_loader"):
        st.plotly_chart(create_figure(), height=10)
