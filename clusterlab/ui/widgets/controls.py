"""Controlled widgets: each shows a workspace value and reports changes through a callback.

The workspace is the single source of truth; a widget holds no state. Widgets therefore stay
correct after a preset, a plot click, undo, a reload or a page change. A cleared widget reports
None, which means "not specified".

The browser does not update a collapsed widget. In a popover, expander or tab, render these only
while it is open (`on_change="rerun"`, then `.open`).
"""

from collections.abc import Callable, Mapping, Sequence
from datetime import date
from functools import partial
from typing import Any

import numpy as np
import streamlit as st

from clusterlab.runtime.errors import OUT_OF_MEMORY_MESSAGE, ClusterlabError
from clusterlab.ui import state
from clusterlab.ui.server.streamlit_internals import release_upload

ChangeCallback = Callable[[Any], object]
_ERROR_KEY, _ACTED_KEY, _PAGE_KEY, _UNSENT_KEY, _ECHOES_KEY = (
    "refusal",
    "acted",
    "page",
    "unsent",
    "echoes",
)


def render_selectbox(
    label: str,
    titles: Mapping[Any, str],
    value: Any,
    callback: ChangeCallback,
    key: str,
    **kwargs: Any,
) -> None:
    """Render a selectbox. `titles` maps each option to its plain-text label."""
    kwargs |= {"options": list(titles), "format_func": titles.get}
    kwargs.setdefault("index", kwargs["options"].index(value) if value in titles else None)
    _render_controlled(st.selectbox, label, value, callback, key, tuple(titles.items()), kwargs)


def render_segmented_control(
    label: str,
    titles: Mapping[Any, str],
    value: Any,
    callback: ChangeCallback,
    key: str,
    **kwargs: Any,
) -> None:
    """Render a single-selection button row. `titles` maps each option to its Markdown label."""
    kwargs |= {
        "options": list(titles),
        "format_func": titles.get,
        "required": True,
        "default": value,
    }
    _render_controlled(
        st.segmented_control, label, value, callback, key, tuple(titles.items()), kwargs
    )


def render_multiselect(
    label: str,
    options: Sequence[str],
    value: Sequence[str],
    callback: ChangeCallback,
    key: str,
    **kwargs: Any,
) -> None:
    kwargs |= {"options": options, "default": list(value)}
    _render_controlled(st.multiselect, label, list(value), callback, key, tuple(options), kwargs)


def render_toggle(
    label: str, value: bool, callback: ChangeCallback, key: str, **kwargs: Any
) -> None:
    _render_controlled(st.toggle, label, value, callback, key, None, kwargs | {"value": value})


def render_text_input(
    label: str, value: str, callback: ChangeCallback, key: str, **kwargs: Any
) -> None:
    _render_controlled(st.text_input, label, value, callback, key, None, kwargs | {"value": value})


def render_number_input(
    label: str, value: float | None, callback: ChangeCallback, key: str, **kwargs: Any
) -> None:
    signature = kwargs.get("min_value"), kwargs.get("max_value"), kwargs.get("step")
    _render_controlled(
        st.number_input, label, value, callback, key, signature, kwargs | {"value": None}
    )


def render_date_input(label: str, value: date | None, callback: ChangeCallback, key: str) -> None:
    kwargs = {"min_value": date.min, "max_value": date.max, "value": None}
    _render_controlled(st.date_input, label, value, callback, key, None, kwargs)


def render_slider(
    label: str,
    bounds: tuple[float, float],
    value: Any,
    callback: ChangeCallback,
    key: str,
    **kwargs: Any,
) -> None:
    """Render a slider over `bounds`, extended to include `value`.

    An int `value` gives int steps.
    """
    number_type = int if isinstance(value, int) else float
    low, high = number_type(min(bounds[0], value)), number_type(max(bounds[1], value))
    kwargs |= {"min_value": low, "max_value": high if high > low else low + 1, "value": value}
    signature = low, high, kwargs.get("step")
    _render_controlled(st.slider, label, value, callback, key, signature, kwargs)


def render_select_slider(
    label: str,
    steps: Sequence[float],
    value: float,
    callback: ChangeCallback,
    key: str,
    **kwargs: Any,
) -> None:
    """Render a slider over non-uniform `steps`, which always include `value`."""
    rounded_steps = {float(f"{step:.3g}") for step in steps if np.isfinite(step)}
    rounded_value = float(f"{value:.3g}")
    options = sorted((rounded_steps - {rounded_value}) | {value})
    if len(options) == 1:
        options.append(2 * value or 1.0)
    kwargs |= {"options": options, "format_func": lambda step: f"{float(f'{step:.4g}'):,.10g}"}
    _render_controlled(
        st.select_slider, label, value, callback, key, tuple(options), kwargs | {"value": value}
    )


def render_view_selectbox(
    label: str, titles: Mapping[Any, str], key: str, default: Any = None, **kwargs: Any
) -> Any:
    """Render a selectbox for view option `key` and return its value. A new table resets it."""
    value = get_view_option(key, titles, default)
    render_selectbox(
        label, titles, value, partial(state.get_view_options().__setitem__, key), key, **kwargs
    )
    return value


def get_view_option(key: str, options: Mapping[Any, str], default: Any = None) -> Any:
    """Return the value stored for `key` if it is in `options`, else `default`, else the first."""
    candidates = state.get_view_options().get(key), default, next(iter(options))
    return next(candidate for candidate in candidates if candidate in options)


def render_view_toggle(label: str, key: str, default: bool = False, **kwargs: Any) -> bool:
    views = state.get_view_options()
    render_toggle(label, views.get(key, default), partial(views.__setitem__, key), key, **kwargs)
    return views.get(key, default)


def render_view_buttons(label: str, titles: Mapping[str, str], key: str) -> str:
    value, callback = (
        get_view_option(key, titles),
        partial(state.get_view_options().__setitem__, key),
    )
    render_segmented_control(
        label, titles, value, callback, key, label_visibility="collapsed", wrap=True
    )
    return value


def render_paginator[Item](
    label: str, items: Sequence[Item], page_size: int, key: str, **kwargs: Any
) -> Sequence[Item]:
    """Render a page selector and return the selected `page_size` of `items`."""
    item_count = len(items)
    page_titles = {
        start: f"{start + 1:,} to {min(start + page_size, item_count):,} of {item_count:,}"
        for start in range(0, item_count, page_size)
    }
    start_index = render_view_selectbox(label, page_titles or {0: "None found"}, key, **kwargs)
    return items[start_index : start_index + page_size]


def render_uploader(
    label: str, on_upload: Callable[[state.Upload], None], help_text: str, key: str = "file"
) -> None:
    """Render a file uploader that passes its file to `on_upload` and then resets."""
    key = f"{key}_{st.session_state.get('files_taken', 0)}"

    def handle_upload() -> None:
        if (file := st.session_state[key]) is None:
            return
        on_upload(state.Upload(file.getvalue(), file.name))
        state.get_workspace().has_user_data = True
        st.session_state["files_taken"] = st.session_state.get("files_taken", 0) + 1
        release_upload(file.file_id)

    st.file_uploader(label, key=key, on_change=handle_upload, help=help_text)


def wrap_callback(action: Callable[..., object]) -> Callable[..., None]:
    """Wrap `action` as a callback that stores a ClusterlabError for the page to show."""

    def run_action(*arguments: Any) -> None:
        st.session_state[_ACTED_KEY] = True
        try:
            action(*arguments)
        except ClusterlabError as error:
            st.session_state[_ERROR_KEY] = str(error)
        except MemoryError:
            st.session_state[_ERROR_KEY] = OUT_OF_MEMORY_MESSAGE

    return run_action


def pop_pending_error() -> str | None:
    """Remove and return the error message that a callback stored before this run."""
    return st.session_state.pop(_ERROR_KEY, None)


def begin_run(page: str) -> None:
    """Apply a suspected echo (see `_render_controlled`) if nothing else triggered this run."""
    session = st.session_state
    echoes, has_acted = session.pop(_ECHOES_KEY, []), session.pop(_ACTED_KEY, False)
    if len(echoes) == 1 and not has_acted and session.get(_PAGE_KEY) == page:
        echoes[0]()
        del session[_ACTED_KEY]
    session[_PAGE_KEY] = page


def get_current_page() -> str | None:
    return st.session_state.get(_PAGE_KEY)


def end_run() -> None:
    st.session_state.pop(_UNSENT_KEY, None)


def _render_controlled(
    widget: Callable[..., Any],
    label: str,
    value: Any,
    callback: ChangeCallback,
    key: str,
    signature: object,
    kwargs: dict[str, Any],
) -> None:
    """Render `widget` with `value`.

    Sending `value` on every run would reset a slider during a drag. But Streamlit resets a widget
    on another page or with another `signature` (its range or options), and a canceled run may not
    reach the browser. So `value` is also the widget's default or, where the default must be None
    to allow clearing, is resent until a run completes.

    A browser that has not received `value` yet echoes a stale one with its next request.
    """
    session, stale_values_key = st.session_state, f"{key}_older"
    identity = {f"{key}_shape": signature, f"{key}_page": get_current_page()}
    is_new = key not in session or any(
        session.get(name) != expected for name, expected in identity.items()
    )
    unsent_keys = session.setdefault(_UNSENT_KEY, set())
    if is_new or session[key] != value or key in unsent_keys:
        session[stale_values_key] = (
            [] if is_new else [*session.get(stale_values_key, []), session[key]][-8:]
        )
        session.update(identity | {key: value})
        if None in (kwargs.get("value", 0), kwargs.get("index", 0)):
            unsent_keys.add(key)
    else:
        session[stale_values_key] = []

    def handle_change() -> None:
        action = wrap_callback(partial(callback, session[key]))
        if session[key] in session[stale_values_key]:
            session.setdefault(_ECHOES_KEY, []).append(action)
        else:
            action()

    widget(label, key=key, on_change=handle_change, **kwargs)
