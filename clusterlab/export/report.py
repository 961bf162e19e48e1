"""Render a self-contained HTML report that works offline and makes no network requests."""

from collections.abc import Iterator
from typing import NamedTuple

import plotly.graph_objects as go
from plotly.offline import get_plotlyjs

from clusterlab.analysis import Analysis
from clusterlab.explanation.titles import capitalize_first_word, humanize_header
from clusterlab.export import methods_text
from clusterlab.export.markup import TEMPLATES
from clusterlab.export.narrator import Narrator
from clusterlab.export.redaction import anonymize_points, redact_analysis
from clusterlab.export.script import generate_script
from clusterlab.figures.cluster_plot import build_legend, plot_clusters
from clusterlab.figures.evidence import SILHOUETTE_CAPTION, plot_cut_tree, plot_silhouettes
from clusterlab.figures.heatmap import heatmap
from clusterlab.figures.heatmap_order import is_wide
from clusterlab.figures.profiles import plot_separation
from clusterlab.figures.region_map import plot_region_map
from clusterlab.figures.viewpoints import Viewpoint
from clusterlab.methods.hierarchy import HierarchicalModel
from clusterlab.runtime import progress

_MAX_POINTS = 4000
_MAX_MEASURES = 6
_MAX_CARDS = 40


class _ReportPlot(NamedTuple):
    title: str
    figure: str
    """The figure as JSON."""
    caption: str


def render_report(analysis: Analysis, include_row_names: bool = False) -> str:
    with progress.track_stage("Writing the report"):
        script = generate_script(analysis, is_public=True)
        analysis = redact_analysis(analysis, include_row_names)
        narrator = Narrator(analysis)
        clusters = narrator.finding.select_leading_clusters(_MAX_CARDS)
        return TEMPLATES.get_template("report.html").render(
            analysis=analysis,
            narrator=narrator,
            finding=narrator.finding,
            methods_text=methods_text,
            description=analysis.description,
            legend=build_legend(analysis),
            clusters=clusters,
            cards=[analysis.description.cards[cluster - 1] for cluster in clusters],
            pictures=list(_generate_pictures(narrator, include_row_names)) if analysis.k else [],
            evidence=_generate_appendix_plots(narrator, include_row_names) if analysis.k else (),
            script=script,
            plotly_js=get_plotlyjs(),
        )


def _generate_pictures(narrator: Narrator, include_row_names: bool) -> Iterator[_ReportPlot]:
    """Yield the plots that need no training to read: maps, and lines over time."""
    analysis = narrator.analysis
    if narrator.region_map is not None:
        plot = plot_region_map(narrator.region_map, analysis)
        yield _serialize_plot(narrator.map_title, plot.figure, plot.note, 400)
    elif analysis.prepared.data_kind.is_geographic:
        yield _plot_rows(narrator, narrator.map_title, include_row_names)
    timeline = analysis.prepared.transform.timeline
    for measure in timeline.measures[:_MAX_MEASURES] if timeline else ():
        plot = plot_clusters(analysis, Viewpoint("lines", (measure,)))
        title = f"{capitalize_first_word(humanize_header(measure)) or 'Values'} over time"
        yield _serialize_plot(title, plot.figure, plot.note, 480)


def _generate_appendix_plots(narrator: Narrator, include_row_names: bool) -> Iterator[_ReportPlot]:
    analysis, kind = narrator.analysis, narrator.analysis.prepared.data_kind
    if analysis.k > 1 and (profile := analysis.description.profile).traits:
        caption = "The longer the bar, the more of that column's variation lies between clusters."
        yield _serialize_plot("The columns that matter", plot_separation(profile), caption)
    if is_wide(analysis):
        heatmap_result = heatmap(analysis)
        yield _serialize_plot("The heat map", heatmap_result.figure, heatmap_result.caption)
    if not (kind.is_geographic or kind.is_time_series):
        yield _plot_rows(narrator, f"The {narrator.rows.plural}", include_row_names)
    if isinstance(fit := analysis.fit.model, HierarchicalModel) and len(fit.linkage):
        caption = "The higher two branches join, the more they differ."
        yield _serialize_plot("The tree", plot_cut_tree(analysis, fit), caption)
    if analysis.k > 1:
        figure = plot_silhouettes(analysis, build_legend(analysis))
        title = f"How well each {narrator.rows.singular} fits"
        yield _serialize_plot(title, figure, SILHOUETTE_CAPTION, 340)


def _plot_rows(narrator: Narrator, title: str, include_row_names: bool) -> _ReportPlot:
    plot = plot_clusters(narrator.analysis, max_points=_MAX_POINTS)
    figure = plot.figure if include_row_names else anonymize_points(plot.figure)
    caption = f"Each point is one {narrator.rows.singular}. {plot.note}"
    return _serialize_plot(title, figure, caption, 480)


def _serialize_plot(title: str, figure: go.Figure, caption: str, height: int = 400) -> _ReportPlot:
    # Replace WebGL traces with SVG traces, which print sharply and export as vectors.
    traces = [
        trace.to_plotly_json() | {"type": trace.type.removesuffix("gl")} for trace in figure.data
    ]
    printable = go.Figure(traces, figure.layout).update_layout(
        height=figure.layout.height or height, paper_bgcolor="white"
    )
    return _ReportPlot(title, printable.to_json(), caption)
