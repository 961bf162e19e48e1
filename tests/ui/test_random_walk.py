"""Random UI actions raise no exception and never show a stale table's result."""

import os
import random

import pytest

PAGES = ("data", "prepare", "cluster", "cluster", "cluster")
PANELS = (
    "weights_panel",
    "expert_panel",
    "filter_panel",
    "more_settings",
    "reading_panel",
    "shape_panel",
)
FILES = (
    b"x\n1.5\n2.5\n",
    b"name,a,b,kind\nAl,1.5,,u\nBo,2,3,u\nCy,9,8.5,v\nDi,9,8.5,v\nEd,,1,\n",
    b"colour,size\nred,big\nred,small\nblue,big\nblue,big\ngreen,small\nred,big\n",
    b",A,B,C,D\nA,0,1,5,6\nB,1,0,5,7\nC,5,5,0,2\nD,6,7,2,0\n",
    b" ",
)
WALK_COUNT = int(os.environ.get("CLUSTERLAB_WALKS", 2))
"""Increase it for a more thorough search."""


def perform_random_action(app, rng):
    """Operate one random control of the page. Sliders are set to their extremes."""
    kinds = ("selectbox", "slider", "select_slider", "toggle", "button", "multiselect")
    controls = [widget for kind in kinds for widget in getattr(app, kind) if not widget.disabled]
    controls += [widget for widget in app.selectbox if widget.key in ("method", "example")] * 3
    if not controls:
        return "nothing"
    control = rng.choice(controls)
    if control.type == "selectbox" and control.options:
        select_random_option(app, control, rng)
    elif control.type == "slider" and not isinstance(control.value, tuple):
        kind = type(control.value)
        control.set_value(kind(rng.choice([control.min, control.max, control.min + control.step])))
    elif control.type == "select_slider":
        control.set_value(float(rng.choice(control.options).replace(",", "")))
    elif control.type == "toggle":
        control.set_value(not control.value)
    elif control.type == "multiselect" and control.options:
        control.set_value(rng.sample(control.options, 1))
    elif control.type == "button":
        control.click()
    return f"{control.label}: {control.value}"


def select_random_option(app, control, rng):
    signature_key = f"{control.key}_shape"
    if signature_key in app.session_state:
        control.set_value(rng.choice(app.session_state[signature_key])[0])


@pytest.mark.parametrize("seed", range(WALK_COUNT))
@pytest.mark.slow
def test_random_walk_raises_no_exception_and_shows_current_result(
    open_app, get_app_workspace, seed
):
    rng, app, page, action_log = random.Random(seed), open_app("data"), "data", []
    for _ in range(30):
        if rng.random() < 0.25:
            page = rng.choice(PAGES)
            app.switch_page(f"pages/{page}.py")
            action_log.append(page)
        elif page == "data" and rng.random() < 0.3:
            action_log.append(rng.choice(FILES))
            app.file_uploader[0].set_value(("new.csv", action_log[-1], "text/csv"))
        else:
            action_log.append(perform_random_action(app, rng))
        for panel in PANELS:
            app.session_state[panel] = True
        app.run()
        assert not app.exception, (action_log, app.exception[0].stack_trace)
        workspace = get_app_workspace(app)
        if page == "cluster" and not app.error:
            assert workspace.analysis.table is workspace.table, action_log
            assert workspace.analysis.requested_settings == workspace.settings, action_log
