"""Controls for clustered text: the language model's download and use, and words to ignore."""

import streamlit as st

from clusterlab.preparation import PreparedData, download_embedding_model
from clusterlab.preparation.embedding_models import DEFAULT_MODEL_KEYWORD, list_missing_models
from clusterlab.preparation.text_encoding import DEFAULT_MODEL_LANGUAGE
from clusterlab.runtime.errors import ClusterlabError
from clusterlab.ui import state
from clusterlab.ui.widgets import controls
from clusterlab.ui.widgets.text import escape_markdown

_DECLINED_KEY = "has_declined_model"
_COMPARISON_HELP = (
    "Meaning uses a language model on this computer, and knows that “parcel” and “package” are "
    "alike. Words counts the words that two texts share."
)


def render_stop_words() -> None:
    words = state.get_workspace().config.extra_stop_words
    controls.render_multiselect(
        "Words to ignore",
        words,
        words,
        lambda selected: state.update_config(extra_stop_words=selected),
        "extra_stop_words",
        accept_new_options=True,
        placeholder="Type a word",
        help="Struck out before texts are compared and named. Try your product's name.",
        width=230,
    )


def render_comparison_selector(prepared: PreparedData) -> None:
    """Render the choice of representation, which shows the one that `prepared` really uses."""
    if not _suits_model(prepared):
        return

    def set_comparison(uses_model: bool) -> None:
        st.session_state[_DECLINED_KEY] = not uses_model
        if not (uses_model and list_missing_models()):
            state.update_config(embedding_model=DEFAULT_MODEL_KEYWORD if uses_model else None)

    controls.render_segmented_control(
        "Compare by",
        {True: "Meaning", False: "Words"},
        _uses_model(prepared),
        set_comparison,
        "text_comparison",
        help=_COMPARISON_HELP,
    )


def render_model_offer(prepared: PreparedData) -> None:
    """Ask before downloading the default models. The app downloads nothing anywhere else."""
    if not _suits_model(prepared) or st.session_state.get(_DECLINED_KEY):
        return
    has_own_model = prepared.config.embedding_model not in (None, DEFAULT_MODEL_KEYWORD)
    if has_own_model or not (missing_models := list_missing_models()):
        return
    megabytes = sum(model.size_bytes for model in missing_models) / 1e6
    reason = (
        "New texts and changes to the preparation need the language model of this analysis."
        if _uses_model(prepared)
        else "A language model groups texts by meaning, which works better than counting words."
    )
    with st.container(horizontal=True, vertical_alignment="center", border=True, wrap=False):
        st.markdown(
            f"{reason} It is downloaded once, from Hugging Face; no text leaves this computer.",
            width="stretch",
        )
        should_download = st.button(f"Download it ({megabytes:.0f} MB)", type="primary")
        st.button("Not now", on_click=st.session_state.update, args=({_DECLINED_KEY: True},))
    if should_download:  # Not a callback, which could not draw the progress bar.
        try:
            download_embedding_model()
        except ClusterlabError as error:
            st.warning(escape_markdown(f"{error} Until then, word counts are used."))
            return
        state.update_config(embedding_model=DEFAULT_MODEL_KEYWORD)
        st.rerun()


def render_representation_note(prepared: PreparedData) -> None:
    if prepared.data_kind.has_themes:
        st.caption(escape_markdown(" ".join(prepared.receipt)))


def _uses_model(prepared: PreparedData) -> bool:
    encoding = prepared.transform.encoding
    return encoding is not None and encoding.sentence_encoder is not None


def _suits_model(prepared: PreparedData) -> bool:
    encoder = prepared.transform.text_encoder
    is_english = encoder is not None and encoder.languages[0] == DEFAULT_MODEL_LANGUAGE
    return is_english or _uses_model(prepared)
