"""Load a table from an uploaded file, pasted cells or an example."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import streamlit as st

from clusterlab.analysis.serialization import load
from clusterlab.examples import EXAMPLES
from clusterlab.runtime.errors import OUT_OF_MEMORY_MESSAGE, ClusterlabError, WrongPageError
from clusterlab.tables import (
    AmbiguousFileError,
    Reading,
    Role,
    detect_edge_list,
    outline,
    read_table,
)
from clusterlab.ui import state
from clusterlab.ui.shell import render_page_link
from clusterlab.ui.state import Upload
from clusterlab.ui.widgets import controls
from clusterlab.ui.widgets.text import escape_markdown

AUTOMATIC = "guess"
_PASTED_NAME = "Pasted cells"
_SHEET_SPECIFIC_OPTIONS = ("header_row", "block", "keep_rows")


@dataclass(frozen=True)
class PendingUpload:
    """An upload that has not replaced the table: it is queued, or it failed to parse."""

    upload: Upload
    error: str | None = None
    ambiguity: tuple[str, dict[str, str]] | None = None
    """The `read_table` keyword that would resolve an ambiguity, and its choices."""
    page: str | None = None
    """The page that accepts this file type."""
    outline: Reading | None = None
    """The read options detected for a file that failed to parse."""

    @property
    def cell_count(self) -> int:
        return self.upload.cell_count


def render_source_controls() -> None:
    help_text = (
        "CSV or other text, Excel, OpenDocument, SPSS, Stata, Parquet, JSON or ARFF, also zipped; "
        "or a saved analysis. It stays on the computer that runs clusterlab."
    )
    controls.render_uploader("Your own table", _queue_upload, help_text)
    with st.popover("Paste cells", width="stretch"), st.form("paste", True):
        cells = _get_refused_cells()
        # A form resets to its default, and only a new key replaces that in a closed popover.
        key = f"pasted_{hash(cells)}" if cells else "pasted"
        st.text_area("Paste cells from a spreadsheet, with their headers", cells, key=key)
        st.form_submit_button("Use these cells", on_click=partial(_queue_pasted_cells, key))
    example = state.get_workspace().example
    controls.render_selectbox(
        "Or an example",
        {name: candidate.title for name, candidate in EXAMPLES.items()},
        example and example.key,
        _open_example,
        "example",
        index=None,
        placeholder="Choose an example",
    )


def read_pending_upload() -> None:
    """Read the queued upload. On failure, show the error and keep the current state."""
    page_data = state.get_workspace().page_data
    pending = page_data.get("unread")
    if pending is not None and pending.error is None:
        pending = page_data["unread"] = _read_upload(pending.upload)
    if pending is None:
        return
    show_message = st.error if pending.ambiguity is None and pending.page is None else st.warning
    show_message(
        f"**{escape_markdown(pending.upload.name)}** was not opened. "
        f"{escape_markdown(pending.error)}"
    )
    with st.container(horizontal=True, vertical_alignment="center"):
        if pending.page is not None:
            render_page_link(pending.page)
        if pending.ambiguity is not None:
            keyword, choices = pending.ambiguity
            render_choice_buttons(pending.upload, keyword, choices, "answer")
        st.button("Keep the table below", on_click=page_data.pop, args=("unread", None))


def render_choice_buttons(upload: Upload, keyword: str, choices: dict[str, str], key: str) -> None:
    """Render a button for each of `choices`, the values of a `read_table` `keyword`."""
    for value, label in choices.items():
        on_click = partial(reread_with_option, upload, keyword, value)
        button_type: Any = "primary" if len(choices) <= 2 else "secondary"
        st.button(escape_markdown(label), f"{key}_{value}", type=button_type, on_click=on_click)


def _queue_pasted_cells(key: str) -> None:
    cells = st.session_state[key].encode(errors="replace")
    _queue_upload(Upload(cells, _PASTED_NAME, {"encoding": "utf-8"}))


def _get_refused_cells() -> str:
    """Return the pasted text that could not be read, so that the user can correct it."""
    pending = state.get_workspace().page_data.get("unread")
    if pending is None or pending.upload.name != _PASTED_NAME:
        return ""
    return pending.upload.data.decode(errors="replace")


def _open_example(name: str | None) -> None:
    if name is not None:
        state.get_workspace().page_data["unread"] = None
        state.open_example(EXAMPLES[name])


def _queue_upload(upload: Upload) -> None:
    """Defer reading `upload` to the page run, which can show progress and be canceled."""
    state.get_workspace().page_data["unread"] = PendingUpload(upload)


def reread_with_option(upload: Upload, keyword: str, value: Any) -> None:
    reset_keywords = {keyword, *(_SHEET_SPECIFIC_OPTIONS if keyword == "sheet" else ())}
    options = {
        name: option_value
        for name, option_value in upload.options.items()
        if name not in reset_keywords
    }
    _queue_upload(
        replace(upload, options=options if value == AUTOMATIC else options | {keyword: value})
    )


def _read_upload(upload: Upload) -> PendingUpload | None:
    try:
        if is_saved_analysis(upload):
            state.open_analysis(load(upload.data))
            return None
        table = read_table(upload.data, name=upload.name, **upload.options)
    except AmbiguousFileError as ambiguity:
        return PendingUpload(
            upload,
            str(ambiguity),
            (ambiguity.keyword, ambiguity.choices),
            None,
            outline(upload.data),
        )
    except WrongPageError as error:
        return PendingUpload(upload, str(error), page=next(iter({*error.pages} - {"data"}), None))
    except ClusterlabError as error:
        return PendingUpload(upload, str(error), outline=outline(upload.data))
    except MemoryError:
        return PendingUpload(upload, OUT_OF_MEMORY_MESSAGE)
    if not table.names(Role.CLUSTER) and detect_edge_list(table):
        return PendingUpload(
            upload, "It lists links between members of a network.", page="networks"
        )
    current_upload = state.get_workspace().upload
    is_same_file = current_upload is not None and current_upload.data is upload.data
    (state.apply_reread_table if is_same_file else state.open_in_likeliest_shape)(table, upload)
    return None


def is_saved_analysis(upload: Upload) -> bool:
    return upload.name.lower().endswith(".clusterlab")
