"""The Compare page: compare the clusters with other methods, a pinned result or known groups."""

from clusterlab.ui import compare, shell
from clusterlab.ui.widgets import controls, heading

shell.enter_page()

heading.render_table_heading({"cluster": "Change the clusters", "export": "Take them away →"})
views = {
    "All methods": compare.render_all_methods,
    "Before and after": compare.render_pinned_comparison,
    "Known groups": compare.render_known_groups,
}
selected_title = controls.render_view_buttons(
    "Compare with", {title: title for title in views}, "comparing"
)
views[selected_title]()
