"""A scrollable list of the table's columns, with editors for their kinds and roles."""

from dataclasses import asdict
from functools import partial
from typing import Any

import streamlit as st

from clusterlab.tables import Family, Kind, Role, Table
from clusterlab.ui import state
from clusterlab.ui.assets import read_asset
from clusterlab.ui.data import column_summaries
from clusterlab.ui.widgets import controls

_COMPONENT_KEY, _CHANGE_COUNT_KEY = "column_list", "column_list_changes"
_SEARCH_COLUMN_THRESHOLD = 16
_ROLE_TITLES = {
    Role.CLUSTER: "● Used to cluster",
    Role.DESCRIBE: "○ Describes only",
    Role.OUTCOME: "★ Outcome",
    Role.WEIGHT: "Survey weight",
    Role.NAME: "Row name",
    Role.IGNORE: "Ignored",
}
_KIND_TITLES = {
    Kind.MEASURE: "Number",
    "angle": "Angle (°)",
    "time of day": "Time of day",
    Kind.ORDERED: "Ordered scale",
    Kind.CATEGORY: "Category",
    Kind.DATE: "Date",
    Kind.TEXT: "Text",
    Kind.ID: "Name or id",
}
_INFERRED_KIND_TITLES = {
    Kind.YEAR: "Year",
    Kind.LATITUDE: "Latitude",
    Kind.LONGITUDE: "Longitude",
    Kind.CONSTANT: "One value",
}


def render_column_list(table: Table) -> None:
    search = ""
    if len(table.columns) >= _SEARCH_COLUMN_THRESHOLD:
        kwargs: dict[str, Any] = {"placeholder": "Find columns", "label_visibility": "collapsed"}
        search = st.text_input("Find columns", key="column_search", width=320, **kwargs)
    listed_families, groups = state.get_or_compute(
        ("columns", table, search), partial(_build_contents, table, search)
    )
    data = {
        "table": state.get_workspace().state.id,
        "groups": groups,
        "kinds": _KIND_TITLES,
        "otherKinds": _INFERRED_KIND_TITLES,
        "roles": _ROLE_TITLES,
        # A rejected change leaves `groups` equal, so this counter forces the browser to render
        # again.
        "changes": st.session_state.get(_CHANGE_COUNT_KEY, 0),
    }

    def handle_change() -> None:
        if change := st.session_state[_COMPONENT_KEY].get("changed"):
            st.session_state[_CHANGE_COUNT_KEY] = st.session_state.get(_CHANGE_COUNT_KEY, 0) + 1
            # An earlier change may have been applied since `table` was rendered.
            current_table = state.get_effective_table()
            state.change_table(apply_column_change(current_table, listed_families, change))

    component = st.components.v2.component(
        _COMPONENT_KEY,
        html=read_asset("data/column_list.html"),
        css=read_asset("data/column_list.css"),
        js=read_asset("data/column_list.js"),
        isolate_styles=False,
    )
    component(
        key=_COMPONENT_KEY, data=data, on_changed_change=controls.wrap_callback(handle_change)
    )


def _build_contents(table: Table, search: str) -> tuple[list[Family], list[dict[str, Any]]]:
    listed_families = column_summaries.search_families(table, search)
    return listed_families, [
        asdict(group) for group in column_summaries.summarize_families(table, listed_families)
    ]


def apply_column_change(
    table: Table, listed_families: list[Family], change: dict[str, Any]
) -> Table:
    """Apply the "role", "kind" or "missing" of `change` to its "columns" and "families".

    "missing" is the edited list of the codes in "shown". Each column keeps its other codes.
    """
    selected_families = [
        family for family in listed_families if family.title in change.get("families", ())
    ]
    names = [*change["columns"], *(name for family in selected_families for name in family.columns)]
    if "role" in change:
        return table.with_roles(dict.fromkeys(names, change["role"]))
    if "kind" in change:
        return table.with_kinds(dict.fromkeys(names, change["kind"]))
    removed_codes = set(change.get("shown", ())) - set(change["missing"])
    changed_codes = {}
    for column in map(table.column, names):
        retained_codes = [code for code in column.missing if code not in removed_codes]
        if (codes := tuple(dict.fromkeys([*retained_codes, *change["missing"]]))) != column.missing:
            changed_codes[column.name] = codes
    return table.with_kinds(missing=changed_codes)
