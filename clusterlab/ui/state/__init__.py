"""A user's workspace: one immutable `State` and its undo history.

Pages read the state, and change it only through these actions. Each action is one undo step,
keeps whatever still applies, and records what it dropped.
"""

from clusterlab.ui.state.actions import (
    adopt_automatic_settings,
    apply_reread_table,
    change_table,
    open_analysis,
    open_example,
    open_table,
    reshape_table,
    restore_state,
    revert_reshape,
    set_analysis,
    set_config,
    set_settings,
    update_config,
    update_settings,
)
from clusterlab.ui.state.model import DISTANCE_OPTIONS, State, Upload
from clusterlab.ui.state.results import (
    fit_with_settings,
    get_current_analysis,
    get_current_prepared,
    get_current_table,
    get_effective_table,
    get_filtered_table,
    is_fitted,
    preview_settings,
)
from clusterlab.ui.state.shapes import get_suggestions, open_in_likeliest_shape, switch_shape
from clusterlab.ui.state.subsets import enter_subset, leave_subset
from clusterlab.ui.state.workspaces import (
    Workspace,
    get_or_compute,
    get_view_options,
    get_workspace,
)

__all__ = [
    "DISTANCE_OPTIONS",
    "State",
    "Upload",
    "Workspace",
    "adopt_automatic_settings",
    "apply_reread_table",
    "change_table",
    "enter_subset",
    "fit_with_settings",
    "get_current_analysis",
    "get_current_prepared",
    "get_current_table",
    "get_effective_table",
    "get_filtered_table",
    "get_or_compute",
    "get_suggestions",
    "get_view_options",
    "get_workspace",
    "is_fitted",
    "leave_subset",
    "open_analysis",
    "open_example",
    "open_in_likeliest_shape",
    "open_table",
    "preview_settings",
    "reshape_table",
    "restore_state",
    "revert_reshape",
    "set_analysis",
    "set_config",
    "set_settings",
    "switch_shape",
    "update_config",
    "update_settings",
]  # fmt: skip
