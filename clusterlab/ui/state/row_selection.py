"""The one selection of rows that all views share. It is a view option, so Undo leaves it."""

import secrets
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from clusterlab.analysis import Analysis
from clusterlab.runtime.array_types import IntArray
from clusterlab.ui.state.workspaces import get_view_options, get_workspace

SELECTION_KEY, PANEL_KEY = "selection", "shows_selection"


@dataclass(frozen=True, eq=False)
class Selection:
    positions: IntArray
    """Sorted table positions. They may include rows that the current analysis leaves out."""
    query: object = None
    """The search text or the `Filter` that made the selection, for its control to show."""
    id: str = field(default_factory=lambda: secrets.token_hex(8))
    """Identifies the selection to the browser, which supplies the id of one that it made."""


def get_selection() -> Selection:
    workspace = get_workspace()
    return workspace.views.get(SELECTION_KEY) or Selection(np.arange(0), id=workspace.state.id)


def get_selected_rows(analysis: Analysis) -> IntArray:
    """Return the selected rows that `analysis` covers, as prepared indices in table order."""
    positions = get_selection().positions
    rows = analysis.partition.get_prepared_indices()[positions[positions < len(analysis.table)]]
    return rows[rows >= 0]


def select_rows(
    positions: Iterable[int],
    *,
    query: object = None,
    selection_id: str | None = None,
    opens_panel: bool = True,
) -> None:
    """Replace the selection. If `opens_panel`, the Cluster page's side panel describes it."""
    views, positions = get_view_options(), np.unique(np.asarray(positions, np.int64))
    views[SELECTION_KEY] = Selection(positions, query, selection_id or secrets.token_hex(8))
    views[PANEL_KEY] = opens_panel


def clear_selection() -> None:
    select_rows([], opens_panel=False)
