"""Show the parsed table: inference notes, buttons that override them, and a row preview."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from clusterlab.explanation.titles import MAX_TITLE_LENGTH, extract_distinct_parts
from clusterlab.runtime.formatting import format_count, format_list
from clusterlab.tables import Column, Kind, Role, Table
from clusterlab.tables.inference.reserved import may_hold_weights
from clusterlab.ui import state
from clusterlab.ui.data import reading_controls
from clusterlab.ui.widgets import controls
from clusterlab.ui.widgets.text import escape_markdown, format_bullet_list

_PREVIEW_ROWS, _PREVIEW_COLUMNS = 100, 60
_MAX_INLINE_NOTES = 3


def render_notes(table: Table) -> None:
    note_count = len(table.notes)
    if note_count > _MAX_INLINE_NOTES:
        st.expander(f"{note_count} things were skipped or guessed", True).caption(
            format_bullet_list(table.notes)
        )
    elif note_count:
        st.caption(format_bullet_list(table.notes))
    inferred_columns = [
        column
        for column in table.columns
        if _get_detected_codes(column) and not column.kind_chosen and column.kind != Kind.ORDERED
    ]
    with st.container(horizontal=True):
        reading_controls.render_encoding_choices(table)
        reading_controls.render_skipped_rows(table)
        if inferred_columns:
            codes = format_list(
                dict.fromkeys(
                    code for column in inferred_columns for code in _get_detected_codes(column)
                ),
                3,
            )
            keep_codes = controls.wrap_callback(partial(_clear_missing_codes, inferred_columns))
            st.button(escape_markdown(f"Keep {codes} as a value"), on_click=keep_codes)
        _render_weights_suggestion(table)
    _render_missing_code_question(table)


def _get_detected_codes(column: Column) -> list[str]:
    return [code for code in column.missing if code not in column.declared_missing]


def _render_missing_code_question(table: Table) -> None:
    """Ask about the first column with a suspected missing code; an answer reveals the next."""
    column = next((column for column in table.columns if column.suspected_missing), None)
    if column is None:
        return

    def build_callback(codes: tuple[str, ...]) -> Callable[..., None]:
        return controls.wrap_callback(partial(_add_missing_codes, column.name, codes))

    codes_text = " or ".join(column.suspected_missing)
    with st.container(horizontal=True, vertical_alignment="center", border=True):
        question = f"In {format_list([column.name])}, does {codes_text} stand for “no value”?"
        st.markdown(escape_markdown(question), width="content")
        st.button("Yes, it is a gap", on_click=build_callback(column.suspected_missing))
        st.button("No, it is a real value", on_click=build_callback(()))


def _render_weights_suggestion(table: Table) -> None:
    if table.names(Role.WEIGHT):
        return
    candidates = (column for column in table.columns if not column.role_chosen)
    if name := next(
        (column.name for column in candidates if may_hold_weights(column, table.frame)), None
    ):
        st.button(
            escape_markdown(f"Use “{name}” as survey weights"),
            help="If it says how many people each row stands for, and is no measurement.",
            on_click=controls.wrap_callback(
                lambda: state.change_table(
                    state.get_effective_table().with_roles({name: Role.WEIGHT})
                )
            ),
        )


def render_preview(table: Table) -> None:
    preview_frame = table.frame.iloc[:_PREVIEW_ROWS, :_PREVIEW_COLUMNS]
    # Truncation would remove the part of a long name that distinguishes it from the others.
    short_titles = extract_distinct_parts(
        [name for name in preview_frame.columns if len(name) > MAX_TITLE_LENGTH]
    )
    st.dataframe(
        preview_frame,
        column_config={
            name: st.column_config.Column(title) for name, title in short_titles.items()
        },
        hide_index=True,
        height=min(320, 28 * len(preview_frame) + 38),
        row_height=28,
        placeholder="",
    )
    if preview_frame.shape != table.frame.shape:
        rows_text, columns_text = (
            format_count(len(preview_frame), "row"),
            format_count(preview_frame.shape[1], "column"),
        )
        st.caption(f"The first {rows_text} of {columns_text}, as they were understood.")


def _add_missing_codes(name: str, codes: tuple[str, ...]) -> None:
    table = state.get_effective_table()
    all_codes = dict.fromkeys([*table.column(name).missing, *codes])
    state.change_table(table.with_kinds(missing={name: all_codes}))


def _clear_missing_codes(columns: list[Column]) -> None:
    """Remove the detected codes of the rendered `columns`, but no code that was typed since."""
    table, retained_codes = state.get_effective_table(), {}
    for column in columns:
        codes, detected_codes = table.column(column.name).missing, _get_detected_codes(column)
        retained_codes[column.name] = [code for code in codes if code not in detected_codes]
    state.change_table(table.with_kinds(missing=retained_codes))
