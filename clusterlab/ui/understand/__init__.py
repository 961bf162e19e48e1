"""The views of the Understand page. Only the selected view is computed."""

from clusterlab.analysis import Analysis
from clusterlab.explanation.naming import is_named_by_exemplars
from clusterlab.figures.heatmap_order import is_wide
from clusterlab.ui.understand import columns, overview, profile, rules
from clusterlab.ui.views.heatmap import render_heatmap
from clusterlab.ui.views.panel import View
from clusterlab.ui.widgets import controls

VIEWS = {
    "overview": View("Clusters", overview.render_overview),
    "table": View(
        "Profile table",
        profile.render_profile_table,
        lambda analysis: analysis.k > 0 and columns.has_columns(analysis),
    ),
    "columns": View(
        "Columns",
        columns.render_columns,
        lambda analysis: analysis.k > 0 and columns.has_columns(analysis),
    ),
    "heatmap": View("Heat map", render_heatmap, is_wide),
    "rules": View(
        "Rules",
        rules.render_rules,
        lambda analysis: analysis.k > 0 and not is_named_by_exemplars(analysis.prepared),
    ),
}


def select_view(analysis: Analysis) -> View:
    titles = {name: view.title for name, view in VIEWS.items() if view.is_applicable(analysis)}
    return VIEWS[controls.render_view_buttons("View", titles, "understanding")]
