"""Controls that override the detected read options, also for a file that failed to parse."""

from functools import partial
from typing import Any

import streamlit as st

from clusterlab.tables import Reading, Table
from clusterlab.tables.formats.decoding import ENCODINGS, build_encoding_previews
from clusterlab.ui import state
from clusterlab.ui.data.sources import (
    AUTOMATIC,
    is_saved_analysis,
    render_choice_buttons,
    reread_with_option,
)
from clusterlab.ui.widgets import controls
from clusterlab.ui.widgets.text import escape_markdown

_SEPARATOR_TITLES = {
    ",": "Comma",
    ";": "Semicolon",
    "\t": "Tab",
    "|": "Bar",
    " ": "Spaces",
    "": "None",
}
_DECIMAL_TITLES = {".": "Point, as in 1.5", ",": "Comma, as in 1,5"}
_DATE_ORDER_TITLES = {True: "Day first: 31/12", False: "Month first: 12/31"}
_HEADER_OPTION_COUNT = 300


def render_read_options() -> None:
    workspace = state.get_workspace()
    pending = workspace.page_data.get("unread")
    upload = workspace.upload if pending is None else pending.upload
    if upload is None or (pending and pending.page) or is_saved_analysis(upload):
        return
    reading = (pending.outline if pending else state.get_current_table().reading) or Reading("text")
    panel = st.expander("How the file is read", key="reading_panel", on_change="rerun")
    if not panel.open:
        return
    with panel:
        for keyword, (label, titles) in _get_option_choices(reading, upload).items():
            detected = None if keyword in upload.options else getattr(reading, keyword)
            automatic_title = (
                "Automatic" if detected is None else f"Automatic: {titles.get(detected, detected)}"
            )
            value = upload.options.get(keyword, AUTOMATIC)
            titles = {AUTOMATIC: automatic_title} | titles
            callback = partial(reread_with_option, upload, keyword)
            controls.render_selectbox(
                label, titles | {value: titles.get(value, str(value))}, value, callback, keyword
            )


def _get_option_choices(
    reading: Reading, upload: state.Upload
) -> dict[str, tuple[str, dict[Any, str]]]:
    """Return the label and choices of each `read_table` keyword that applies to `upload`."""
    choices: dict[str, tuple[str, dict[Any, str]]] = {}
    if len(reading.sheets) > 1:
        choices["sheet"] = "Sheet", {name: name for name in reading.sheets}
    if reading.blocks or "block" in upload.options:
        titles = {index: f"{index}: {title}" for index, title in enumerate(reading.blocks, 1)}
        choices["block"] = "Tables side by side", titles | {0: "All as one table"}
    if reading.format in ("text", "workbook", "html"):
        rows = range(max(_HEADER_OPTION_COUNT, 2 * (reading.header_row or 0)))
        choices["header_row"] = (
            "Header",
            {
                row_number: f"Row {row_number}" if row_number else "There is none"
                for row_number in rows
            },
        )
    if reading.format == "text":
        choices["separator"] = "Separator", _SEPARATOR_TITLES
    if reading.format == "text" or reading.encoding:
        choices["encoding"] = "Letters (encoding)", ENCODINGS
    choices["decimal"] = "Decimal mark", _DECIMAL_TITLES
    if reading.day_first is not None or "day_first" in upload.options:
        choices["day_first"] = "Dates", _DATE_ORDER_TITLES
    return choices


def render_encoding_choices(table: Table) -> None:
    """For a non-Unicode file, show a sample line as the other encodings would decode it."""
    upload, reading = state.get_workspace().upload, table.reading
    if upload and reading and reading.sample_line and reading.encoding:
        alternatives = build_encoding_previews(
            reading.sample_line.encode(reading.encoding, "replace"), reading.encoding
        )
        label = escape_markdown(f"Not “{reading.sample_line}”? Choose the spelling")
        # The key changes with the encoding, which closes the popover.
        with st.popover(label, key=f"spellings_{reading.encoding}"), st.container(horizontal=True):
            render_choice_buttons(upload, "encoding", alternatives, "spelling")


def render_skipped_rows(table: Table) -> None:
    upload, reading = state.get_workspace().upload, table.reading
    if not (upload and reading and (reading.left_out or reading.keep_rows)):
        return
    restored_rows = reading.keep_rows or ()
    titles = {row: f"Row {row}" for row in restored_rows}
    titles |= {row: f"Row {row}: {cells}" for row, cells in reading.left_out}
    panel = st.popover("Put rows back", key="left_out_panel", on_change="rerun")
    if panel.open:
        with panel, st.container(width=420):
            controls.render_multiselect(
                "Rows that were left out, but belong to the table",
                [titles[row] for row in sorted(titles)],
                [titles[row] for row in restored_rows],
                lambda selected_titles: reread_with_option(
                    upload,
                    "keep_rows",
                    [row for row in titles if titles[row] in selected_titles] or AUTOMATIC,
                ),
                "keep_rows",
                placeholder="Choose rows",
            )
