"""Show the clustered columns, and buttons that switch to another column family."""

import streamlit as st

from clusterlab.analysis import Analysis
from clusterlab.runtime.formatting import format_count, format_list
from clusterlab.tables import Family, Kind, Role, Table, families
from clusterlab.ui import state
from clusterlab.ui.widgets.text import escape_markdown

_MAX_BUTTONS, _MIN_COLUMNS, _MAX_LISTED_NAMES = 4, 3, 4


def render_column_families(analysis: Analysis) -> None:
    table, used_columns = analysis.table, set(analysis.columns)
    all_families = state.get_or_compute(("families", table), lambda: families(table))
    alternatives = [
        candidate
        for candidate in all_families
        if set(candidate.columns) != used_columns and _is_clusterable(table, candidate)
    ]
    with st.container(horizontal=True, vertical_alignment="center", gap="small", key="basis"):
        prompt = " Or group by:" if alternatives else ""
        st.caption(
            escape_markdown(f"Based on {_describe_columns(analysis, all_families)}.{prompt}"),
            width="content",
        )
        for index, family in enumerate(alternatives[:_MAX_BUTTONS]):
            label = f":blue[:small[{escape_markdown(family.title[:50])}]]"
            columns = escape_markdown(format_list(family.columns, 12))
            st.button(
                label, f"family_{index}", columns, _cluster_by_family, (family,), type="tertiary"
            )


def _is_clusterable(table: Table, family: Family) -> bool:
    """Reject small families: with one or two categories, the clusters only repeat the levels."""
    kinds = [table.column(name).kind for name in family.columns]
    is_sufficient_alone = kinds[0] in (Kind.TEXT, Kind.LATITUDE, Kind.LONGITUDE)
    return is_sufficient_alone or len(kinds) >= _MIN_COLUMNS - (Kind.MEASURE in kinds)


def _describe_columns(analysis: Analysis, all_families: tuple[Family, ...]) -> str:
    used_columns = analysis.columns
    if (timeline := analysis.prepared.transform.timeline) is not None:
        span = f"from {timeline.period_names[0]} to {timeline.period_names[-1]}"
        return (
            f"{format_list(timeline.measures) if all(timeline.measures) else 'the series'} {span}"
        )
    if len(used_columns) <= _MAX_LISTED_NAMES or not all_families:
        return format_list(used_columns, _MAX_LISTED_NAMES)
    counts = {
        family: count
        for family in all_families
        if (count := len({*used_columns} & {*family.columns}))
    }
    parts = [
        family.title[0].lower()
        + family.title[1:]
        + (f" ({count:,})" if count < len(used_columns) else "")
        for family, count in counts.items()
    ]
    return f"{format_count(len(used_columns), 'column')}: {', '.join(parts[:_MAX_LISTED_NAMES])}"


def _cluster_by_family(family: Family) -> None:
    table = state.get_effective_table()
    roles = dict.fromkeys(table.names(Role.CLUSTER), Role.DESCRIBE)
    # In two steps, so that the default columns count as chosen too and are not replaced.
    table = table.with_roles(roles).with_roles(dict.fromkeys(family.columns, Role.CLUSTER))
    state.change_table(table)
