"""The Networks page's controls for the source, target and weight columns of an edge list."""

from dataclasses import astuple
from functools import partial

import streamlit as st

from clusterlab.networks import Network, read_network
from clusterlab.ui.other_data.page_layout import PageState
from clusterlab.ui.widgets import controls

_NO_WEIGHT = ""


def select_network(page: PageState[Network]) -> Network:
    """Render the column selectors, and return the network that the selected columns define."""
    if (table := page.data.table) is None:
        return page.data
    selection, set_selection, key = page.get_binding(
        "network_columns", None, "the network's columns"
    )
    network = _get_network(page.data, selection)
    assert network.columns is not None
    names = astuple(network.columns)

    def set_column(index: int, name: str) -> None:
        # Selecting a column that is in use swaps the two, unless the other is the weight.
        displaced_name = names[index] if name in names[:2] else None
        new_names = [displaced_name if other == name else other for other in names]
        new_names[index] = name or None
        _get_network(page.data, tuple(new_names))  # An invalid selection raises, and is not stored.
        set_selection(tuple(new_names))

    titles = {column.name: column.name for column in table.columns}
    weight_titles = {_NO_WEIGHT: "None"} | {
        name: name for name in titles if name not in names[:2] and table.numbers(name) is not None
    }
    selectors = [("Links from", titles), ("To", titles), ("Weight", weight_titles)]
    with st.container(horizontal=True):
        for index, (label, options) in enumerate(selectors):
            callback = partial(set_column, index)
            controls.render_selectbox(
                label, options, names[index] or _NO_WEIGHT, callback, f"{key}_{index}", width=125
            )
    return network


def _get_network(default: Network, columns: tuple[str | None, ...] | None) -> Network:
    if columns is None:
        return default
    read = partial(read_network, default, columns=columns)
    return default.cache.get_or_compute(("columns", columns), read)
