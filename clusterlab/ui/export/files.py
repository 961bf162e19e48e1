"""Downloads of the Export page. Each file is built only when its button is clicked."""

from functools import partial
from typing import Any

import streamlit as st

from clusterlab.analysis import Analysis
from clusterlab.explanation.nouns import MAX_NOUN_LENGTH
from clusterlab.explanation.typing_tool import can_build_typing_tool
from clusterlab.export import formats, methods_text
from clusterlab.export.newick import has_tree
from clusterlab.export.rows import find_withheld_columns
from clusterlab.export.script import generate_script
from clusterlab.export.spreadsheets import check_sheet_limits
from clusterlab.runtime.formatting import format_count, format_list
from clusterlab.tables.reshape import is_reshaped
from clusterlab.ui import state
from clusterlab.ui.widgets import controls
from clusterlab.ui.widgets.downloads import render_download_button
from clusterlab.ui.widgets.text import escape_markdown

_ROW_NAMES_KEY = "include_row_names"
_SLOW_WORKBOOK_CELL_THRESHOLD = 2_000_000
"""Above this cell count, warn that a workbook is slow to build."""


def render_downloads(analysis: Analysis) -> None:
    table = analysis.table
    workbook_error = state.get_or_compute(
        ("workbook", table), lambda: check_sheet_limits(table.typed)
    )
    slow_warning = (
        " With this many rows, CSV is much quicker."
        if table.typed.size > _SLOW_WORKBOOK_CELL_THRESHOLD
        else ""
    )
    shape_text = "in their new shape" if is_reshaped(table) else "as you typed them"
    rows_text = f"Your {format_count(len(table), 'row')} {shape_text}, each with its cluster"
    has_tool = can_build_typing_tool(analysis.prepared, analysis.partition.labels)
    tool_text = "a typing tool, " if has_tool else ""
    include_row_names = bool(state.get_view_options().get(_ROW_NAMES_KEY))
    hidden_note = ""
    if withheld_names := find_withheld_columns(table):
        hidden_note = (
            f" It leaves out {format_list(withheld_names)}, which your workbook hides, "
            "until you choose a role on the Data page."
        )
    descriptions = {
        ".xlsx": (
            "Excel workbook",
            workbook_error
            or (
                f"{rows_text}; also the profile table, "
                f"{tool_text}centres and settings.{slow_warning}"
            ),
        ),
        ".csv": (
            "CSV file",
            f"{rows_text if workbook_error else 'The same rows'}, for any other program."
            + hidden_note,
        ),
        ".html": (
            "Report",
            "One page to send or print: the finding, each cluster, and the evidence.",
        ),
        ".pptx": (
            "Slides",
            "For PowerPoint, with a slide for each cluster and charts that you can edit.",
        ),
        ".clusterlab": (
            "Save the analysis",
            "Drop it on the Data page to carry on where you are. It contains all your data.",
        ),
    }
    if has_tree(analysis):
        fitted_count = len(analysis.fit.rows)
        leaves_text = format_count(
            fitted_count, "row" if fitted_count == len(analysis.prepared.rows) else "sampled row"
        )
        descriptions[".nwk"] = (
            "Tree (Newick)",
            f"The tree of {leaves_text}, for iTOL, FigTree or R's ape.",
        )
    writers = formats.get_analysis_writers(include_row_names)
    primary_extension = ".csv" if workbook_error else ".xlsx"
    for extension, (label, description) in descriptions.items():
        _render_download_row(
            label,
            description,
            partial(writers[extension], analysis),
            table.name,
            f"_clusters{extension}",
            type="primary" if extension == primary_extension else "secondary",
            disabled=bool(workbook_error) and extension == ".xlsx",
        )
        if extension != ".pptx":
            continue
        _render_wording_controls(analysis)
        if has_tool:
            description = "An Excel sheet that places new people. It holds none of your rows."
            build_tool = partial(formats.TYPING_TOOL_WRITERS[".xlsx"], analysis)
            _render_download_row(
                "Typing tool", description, build_tool, table.name, "_typing_tool.xlsx"
            )


def _render_wording_controls(analysis: Analysis) -> None:
    """Render the controls that apply to both the report and the slides."""
    with st.container(horizontal=True, vertical_alignment="bottom"):
        controls.render_text_input(
            "Call the rows",
            analysis.row_noun,
            _set_row_noun,
            "row_noun",
            max_chars=MAX_NOUN_LENGTH,
            width=175,
            help="In the plural, such as “customers”. The report and the slides use this word.",
        )
        help_text = (
            "Also quotes typical comments. Neither file ever holds an ignored column or a row "
            "that a filter left out."
        )
        controls.render_view_toggle(
            "Name the rows in the report and the slides", _ROW_NAMES_KEY, help=help_text
        )


def _set_row_noun(noun: str) -> None:
    state.set_analysis(state.get_current_analysis().with_row_noun(noun))


def _render_download_row(label: str, description: str, *arguments: Any, **kwargs: Any) -> None:
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        render_download_button(label, *arguments, width=175, **kwargs)
        st.caption(escape_markdown(description), width="stretch")


def render_methods_and_script(analysis: Analysis) -> None:
    with st.expander("The method in words, for a paper"):
        parts = (
            methods_text.build_methods_paragraph(analysis),
            *methods_text.get_methods_references(analysis),
        )
        st.code("\n\n".join(parts), language=None, wrap_lines=True)
    expander = st.expander("A Python script that repeats it", on_change="rerun")
    if expander.open:
        with expander:
            st.code(generate_script(analysis), wrap_lines=True)
            build_script = partial(formats.ANALYSIS_WRITERS[".py"], analysis)
            render_download_button(
                "Python script", build_script, analysis.table.name, "_clusters.py"
            )
