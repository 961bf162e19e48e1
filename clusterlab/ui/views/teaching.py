"""The view for teaching the clusters: the rows worth checking, and partly filled columns."""

from clusterlab.analysis import Analysis
from clusterlab.tables import Role
from clusterlab.ui import state
from clusterlab.ui.views.panel import cache_on_analysis, get_cluster_names, render_row_links
from clusterlab.ui.widgets import controls

_SUGGESTION_COUNT, _MAX_LEVELS = 8, 64


def render_teaching(analysis: Analysis) -> None:
    if analysis.k > 1:
        suggestions = cache_on_analysis(
            analysis, "suggestions", lambda: analysis.suggest_rows(_SUGGESTION_COUNT)
        )
        positions = analysis.table.frame.index.get_indexer(suggestions.index)
        columns = {
            title: get_cluster_names(analysis, suggestions[name].to_numpy())
            for title, name in (("Now in", "cluster"), ("Could be in", "alternative"))
        }
        caption = "Your answer on these rows would teach most. Click one, then move or confirm it."
        rows = analysis.partition.get_prepared_indices()[positions]
        render_row_links(analysis, rows, columns, caption, "suggestions")
    if names := _list_label_columns(analysis):
        controls.render_selectbox(
            "Or learn from a partly filled column",
            {name: name for name in names},
            None,
            _learn_from_column,
            "label_column",
            placeholder="Choose a column",
            help="Rows with a value keep it as their cluster's name, and the others follow.",
        )


def _list_label_columns(analysis: Analysis) -> list[str]:
    table = analysis.table
    return [
        column.name
        for column in table.columns
        if column.role != Role.NAME
        and column.name not in analysis.columns
        and table.frame[column.name].hasnans
        and 0 < table.frame[column.name].nunique() <= _MAX_LEVELS
    ]


def _learn_from_column(name: str | None) -> None:
    if name is not None:
        state.set_analysis(state.get_current_analysis().with_labels(name))
