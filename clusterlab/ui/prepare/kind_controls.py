"""Controls specific to time series, counts and text."""

from clusterlab.geometry.warping import resolve_window
from clusterlab.preparation import ROW_SCALINGS, PreparedData
from clusterlab.preparation.languages import LANGUAGE_NAMES, get_language_name
from clusterlab.preparation.series import BY_LEVEL, BY_SHAPE
from clusterlab.ui import state
from clusterlab.ui.widgets import controls

_SERIES_SCALING_HELP = "Level: how high a series runs. Shape: how it rises and falls, at any level."
_COUNT_SCALING_TITLES = {
    ("auto", "none"): "Their mix (Hellinger)",
    ("none", "shares"): "Their shares of the total",
    ("log", "none"): "Logarithms of the counts",
    ("none", "none"): "The counts as they are",
}
"""By the values of `PreprocessingConfig.scaling` and `scale_rows`."""


def render_series_scaling(prepared: PreparedData) -> None:
    if not prepared.data_kind.is_time_series:
        return
    current_scaling = state.get_workspace().config.scale_rows
    titles = {current_scaling: ROW_SCALINGS[current_scaling].title} | {
        BY_LEVEL: "Level",
        BY_SHAPE: "Shape",
    }
    controls.render_segmented_control(
        "Group by",
        dict(sorted(titles.items())),
        current_scaling,
        lambda scaling: state.update_config(scale_rows=scaling),
        "level_or_shape",
        help=_SERIES_SCALING_HELP,
    )


def render_count_scaling(prepared: PreparedData) -> None:
    if not prepared.data_kind.is_compositional:
        return
    config = state.get_workspace().config
    controls.render_selectbox(
        "Compare the rows by",
        _COUNT_SCALING_TITLES,
        (config.scaling, config.scale_rows),
        lambda choice: state.update_config(scaling=choice[0], scale_rows=choice[1]),
        "count_scaling",
        placeholder="Another scaling",
        help="The mix ignores each row's total. Bray-Curtis distance, which the Cluster page "
        "offers, reads the counts as they are unless you choose shares or logarithms.",
    )


def render_warping_window(prepared: PreparedData) -> None:
    if (timeline := prepared.transform.timeline) is None:
        return
    period_count = int(timeline.period_counts[0])
    controls.render_slider(
        "Largest shift, in periods",
        (0, period_count // 2),
        resolve_window(period_count, state.get_workspace().config.window),
        lambda window: state.update_config(window=window),
        "window",
        help="How much earlier or later the same thing may happen.",
    )


def render_text_controls() -> None:
    config = state.get_workspace().config
    codes = sorted({*LANGUAGE_NAMES, config.language} - {"auto"}, key=get_language_name)
    controls.render_selectbox(
        "Language of the text",
        {"auto": "Recognise it"} | {code: get_language_name(code) for code in codes},
        config.language,
        lambda code: state.update_config(language=code),
        "language",
        help="Its commonest words, such as “the” and “and”, are left out.",
    )
    controls.render_toggle(
        "Join the forms of a word",
        config.stem,
        lambda stem: state.update_config(stem=stem),
        "stem",
        help="“Parcel” and “parcels” count as one word.",
    )
