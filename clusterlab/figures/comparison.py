"""Plot Sankey diagrams between two groupings, and thumbnails of alternative methods."""

from functools import cached_property

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from clusterlab.analysis import Analysis
from clusterlab.analysis.comparison import Comparison, Grouping
from clusterlab.analysis.prediction import map_labels_to_names
from clusterlab.analysis.tracking import ABSENT, ClusterTransitions
from clusterlab.analysis.trials import Trial, TrialRunner
from clusterlab.figures.cluster_plot import plot_thumbnail
from clusterlab.figures.data_tables import attach_data_table
from clusterlab.figures.sampling import include_small_clusters
from clusterlab.figures.style import GRAY, Legend, create_figure, to_rgba
from clusterlab.figures.viewpoints import sample_base_rows

MAX_GROUPS = 16
_THUMBNAIL_ROWS = 700


def plot_flow_diagram(comparison: Comparison, titles: tuple[str, str]) -> go.Figure:
    """Plot the row overlap as a Sankey diagram. On each side the smallest groups share a node."""
    old, new = (np.minimum(side, MAX_GROUPS + 1) for side in comparison.contingency.coords)
    counts = np.zeros((MAX_GROUPS + 2, MAX_GROUPS + 2), int)
    np.add.at(counts, (old, new), comparison.contingency.data)
    before, after = comparison.before, comparison.after
    # Give each old group the color of its matched new group, to highlight changes.
    matched_colors = {
        old: after.colors[new - 1] for new, old in comparison.label_matches.items() if new
    }
    unused_colors = iter(
        sorted(set(range(len(before.names) + len(after.names))) - set(after.colors))
    )
    palette_indices = [
        matched_colors[cluster] if cluster in matched_colors else next(unused_colors)
        for cluster in range(1, len(before.names) + 1)
    ]
    nodes = _build_nodes(Legend(before.names, palette_indices), counts.sum(axis=1))
    nodes += _build_nodes(Legend(after.names, after.colors), counts.sum(axis=0))
    labels, colors = zip(*nodes, strict=True)
    sources, targets = np.nonzero(counts)
    trace = {
        "type": "sankey",
        "valueformat": ",d",
        "valuesuffix": " rows",
        "textfont": {"size": 13, "shadow": "none"},
        "node": {"label": labels, "color": colors, "pad": 14, "line": {"width": 0}},
        "link": {
            "source": sources,
            "target": targets + len(counts),
            "value": counts[sources, targets],
            "color": [to_rgba(colors[source], 0.25) for source in sources],
        },
    }
    headers = [
        {"text": f"<b>{title}</b>", "x": x, "xanchor": side, "y": 1, "yanchor": "bottom"}
        | {"xref": "paper", "yref": "paper", "showarrow": False, "yshift": 4}
        for title, x, side in zip(titles, (0, 1), ("left", "right"), strict=True)
    ]
    max_node_count = max(len(set(sources)), len(set(targets)))
    figure = create_figure([trace], annotations=headers, height=max(400, 32 * max_node_count + 20))
    figure.update_layout(margin_t=48)  # The plot's tools lie above the headings.
    return attach_data_table(figure, lambda: _tabulate_flows(comparison, titles))


def _tabulate_flows(comparison: Comparison, titles: tuple[str, str]) -> pd.DataFrame:
    sides = zip(
        titles, (comparison.before, comparison.after), comparison.contingency.coords, strict=True
    )
    columns = {title: map_labels_to_names(labels, side.names) for title, side, labels in sides}
    frame = pd.DataFrame(columns | {"rows": comparison.contingency.data})
    return frame.groupby(list(titles), dropna=False, as_index=False).sum()


def plot_movement_diagram(
    movement: ClusterTransitions, color_indices: tuple[int, ...]
) -> go.Figure:
    """Plot the flow from previous to current clusters, with "Joined" and "Left" nodes."""
    k, unused_color = (
        len(movement.names),
        min(set(range(len(color_indices) + 1)) - set(color_indices)),
    )
    before, after = [
        Grouping(
            np.where(labels == ABSENT, k + 1, labels),
            (*movement.names, name),
            (*color_indices, unused_color),
        )
        for labels, name in (
            (movement.previous_labels, "Joined"),
            (movement.current_labels, "Left"),
        )
    ]
    return plot_flow_diagram(
        _IdentityComparison(before, after, np.arange(len(movement.ids))), ("Before", "Now")
    )


class _IdentityComparison(Comparison):
    @cached_property
    def label_matches(self) -> dict[int, int]:
        return {number: number for number in range(len(self.after.names) + 1)}


def _build_nodes(legend: Legend, sizes: np.ndarray) -> list[tuple[str, str]]:
    """Return the label and color of each node. Plotly omits nodes without rows."""
    named_count = min(len(legend.names), MAX_GROUPS)
    remainder_node = f"{len(legend.names) - named_count:,} smaller groups", GRAY
    nodes = [
        (legend.format_name(cluster), legend.get_color(cluster))
        if cluster <= named_count
        else remainder_node
        for cluster in range(len(sizes))
    ]
    return [(f"{name} ({size:,})", color) for (name, color), size in zip(nodes, sizes, strict=True)]


def create_trials(analysis: Analysis) -> TrialRunner:
    """Create trials that label the rows plotted by `plot_trial_thumbnail`."""
    return TrialRunner(analysis, sample_base_rows(analysis.partition.space, _THUMBNAIL_ROWS))


def plot_trial_thumbnail(trials: TrialRunner, trial: Trial) -> go.Figure:
    """Plot the clusters of `trial` with the projection and colors of the analysis."""
    sample_indices = include_small_clusters(
        np.searchsorted(trial.rows, trials.plotted_rows), trial.labels
    )
    return plot_thumbnail(trials.analysis, trial.rows[sample_indices], trial.labels[sample_indices])
