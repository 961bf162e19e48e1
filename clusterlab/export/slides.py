"""Build the slide deck: the finding, an overview, one slide per cluster, and an appendix."""

from collections.abc import Sequence
from itertools import batched

import numpy as np
from pptx.enum.text import PP_ALIGN

from clusterlab.analysis import Analysis
from clusterlab.explanation.cards import Card, ComparisonBar
from clusterlab.explanation.titles import capitalize_first_word
from clusterlab.explanation.traits import format_percent
from clusterlab.explanation.weighting import format_weighting_note
from clusterlab.export import methods_text
from clusterlab.export.deck import (
    MUTED_COLOR,
    RULE_COLOR,
    Deck,
    Slide,
    create_full_width_box,
)
from clusterlab.export.findings import ClusterMeasure
from clusterlab.export.narrator import Narrator
from clusterlab.export.redaction import redact_analysis
from clusterlab.export.slide_appendix import add_appendix
from clusterlab.export.slide_charts import ChartPoint, add_bar_chart
from clusterlab.export.slide_pictures import MAX_LEGEND_ENTRIES, build_pictures
from clusterlab.export.text_fitting import Box, find_max_font_size
from clusterlab.figures.cluster_plot import build_legend
from clusterlab.figures.style import GRAY
from clusterlab.runtime import progress

_MAX_CLUSTER_SLIDES, _MAX_OVERVIEW_CLUSTERS = 20, 60
_MAX_OPENING_BARS, _MAX_OVERVIEW_BARS = 7, 18
_NAME_WIDTH = 4.2
_CHARACTER_WIDTH = 0.115
"""The width in inches to reserve for each character of a bar's label."""
_TRUST_COLORS = {"clear": "1A7F4B", "weak": "C77700"}
_OPENING_PICTURE_BOX = create_full_width_box(2.15, 4.0)


def build_slides(analysis: Analysis, include_row_names: bool = False) -> bytes:
    with progress.track_stage("Making the slides"):
        builder = _DeckBuilder(Narrator(redact_analysis(analysis, include_row_names)))
        return builder.build_deck().to_bytes()


class _DeckBuilder:
    def __init__(self, narrator: Narrator) -> None:
        self._narrator, self._analysis, self._finding = (
            narrator,
            narrator.analysis,
            narrator.finding,
        )
        self._deck, self._legend = Deck(narrator.finding.headline), build_legend(narrator.analysis)
        self._pictures = build_pictures(narrator)

    def build_deck(self) -> Deck:
        finding, pictures = self._finding, list(self._pictures)
        slide, needs_overview = self._add_opening_slide(), self._analysis.k > 1
        caption = ""
        if finding.is_concentrated:
            self._add_concentration_bars(slide)
        elif pictures:
            # The picture's legend gives the sizes.
            needs_overview &= len(finding.measures) > 1 or self._analysis.k > MAX_LEGEND_ENTRIES
            caption = pictures.pop(0).draw_all(slide, _OPENING_PICTURE_BOX)
        elif finding.order:
            needs_overview = len(finding.order) > _MAX_OPENING_BARS
            clusters = finding.select_leading_clusters(_MAX_OPENING_BARS)
            self._add_measure_charts(slide, _OPENING_PICTURE_BOX, clusters)
            caption = self._narrator.describe_omissions(len(clusters), "are shown")
        slide.add_footer(self._narrator.describe_source(), caption)
        if needs_overview:
            self._add_overview_slides()
        for picture in pictures:
            slide = self._deck.add_slide(picture.title)
            slide.add_footer(picture.draw_all(slide, create_full_width_box(1.35, 5.3)))
        clusters = finding.select_leading_clusters(_MAX_CLUSTER_SLIDES)
        for index, cluster in enumerate(clusters):
            progress.report_progress(index / len(clusters))
            self._add_cluster_slide(self._analysis.description.cards[cluster - 1])
        add_appendix(self._deck, self._narrator, sorted(clusters))
        return self._deck

    def _add_opening_slide(self) -> Slide:
        finding, analysis = self._finding, self._analysis
        slide = self._deck.add_slide(finding.headline)
        detail = f"{finding.detail} {methods_text.describe_filters(analysis)}".strip()
        slide.add_text(create_full_width_box(1.3, 0.8), [detail], 18)
        box = create_full_width_box(6.25, 0.5)
        color = _TRUST_COLORS.get(analysis.verdict.level, MUTED_COLOR)
        slide.add_rectangle(box._replace(width=0.08), color)
        text_box = box._replace(left=box.left + 0.22, width=box.width - 0.22)
        slide.add_text(text_box, [self._narrator.describe_trust()], 16, middle=True)
        return slide

    def _add_concentration_bars(self, slide: Slide) -> None:
        """Draw the named clusters' part of the rows above their part of the total."""
        finding, box = self._finding, _OPENING_PICTURE_BOX
        assert finding.contribution is not None
        for row, measure in enumerate([finding.size, finding.contribution]):
            label_box = box._replace(top=box.top + 0.1 + 1.45 * row, height=0.45)
            total = finding.sum_named_shares(measure)
            label = f"{format_percent(total)} of the {measure.subject}"
            slide.add_text(label_box, [label], 22, bold=True, middle=True)
            # Net revenue can be negative, so the named clusters may hold more than the total.
            scale, bar = box.width / max(total, 1), Box(box.left, label_box.bottom + 0.05, 0, 0.75)
            for cluster in finding.clusters:
                bar = bar._replace(left=bar.right, width=scale * measure.values[cluster - 1])
                slide.add_rectangle(bar, self._legend.get_color(cluster))
            remainder = bar._replace(left=bar.right, width=max(box.right - bar.right, 0))
            slide.add_rectangle(remainder, RULE_COLOR)
        entries = [
            (self._narrator.format_name(cluster), self._legend.get_color(cluster))
            for cluster in finding.clusters
        ]
        entries.append((f"All other {self._narrator.rows.plural}", RULE_COLOR))
        width = box.width / len(entries)
        for index, (name, color) in enumerate(entries):
            slide.add_legend_entry(
                Box(box.left + index * width, box.top + 3, width, 0.6), name, color, 14
            )

    def _add_overview_slides(self) -> None:
        analysis, groups = self._analysis, self._narrator.groups.plural
        clusters = self._finding.select_leading_clusters(_MAX_OVERVIEW_CLUSTERS)
        page_count = -(-len(clusters) // _MAX_OVERVIEW_BARS)
        for page, members in enumerate(
            batched(clusters, -(-len(clusters) // page_count), strict=False), 1
        ):
            suffix = f", {page} of {page_count}" if page_count > 1 else ""
            slide = self._deck.add_slide(f"The {analysis.k:,} {groups} side by side{suffix}")
            self._add_measure_charts(slide, create_full_width_box(1.25, 5.45), members)
            slide.add_footer(
                self._narrator.describe_omissions(len(clusters), "are shown"),
                self._narrator.describe_omissions(_MAX_CLUSTER_SLIDES, "have a slide each"),
                format_weighting_note(analysis.prepared),
            )

    def _add_measure_charts(self, slide: Slide, box: Box, clusters: Sequence[int]) -> None:
        """Add a row for each of `clusters`, and a chart for each measure of the finding."""
        finding = self._finding
        names = [*map(self._narrator.format_name, clusters)]
        names += [self._narrator.all_rows_label] if finding.contrast else []
        top, row_height = box.top + 0.5, min((box.height - 0.5) / len(names), 0.85)
        name_box = Box(box.left, top, _NAME_WIDTH, row_height)
        font_size = min(find_max_font_size([name], name_box, 16) for name in names)
        for row, name in enumerate(names):
            row_box = name_box._replace(top=top + row * row_height)
            slide.add_text(row_box, [name], font_size, middle=True, alignment=PP_ALIGN.RIGHT)
        width = (box.width - _NAME_WIDTH - 0.2) / len(finding.measures)
        for column, measure in enumerate(finding.measures):
            points = self._build_chart_points(measure, clusters)
            left = name_box.right + 0.2 + column * width
            title_box = Box(left, box.top, width - 0.1, 0.48)
            slide.add_text(title_box, [measure.title], 15, bold=True, middle=True)
            # Shares have one padding, so that their bars have one scale.
            label_length = 4 if measure.is_share else max(len(point.text) for point in points)
            label_fraction = _CHARACTER_WIDTH * (label_length + 3) / width
            limits = _pad_axis_limits(0.0, finding.get_axis(measure), label_fraction)
            chart_box = Box(left, top, width, row_height * len(points))
            add_bar_chart(slide, chart_box, measure.title, points, limits)

    def _build_chart_points(
        self, measure: ClusterMeasure, clusters: Sequence[int]
    ) -> list[ChartPoint]:
        points = [
            ChartPoint(
                self._narrator.format_name(cluster),
                measure.values[cluster - 1],
                self._legend.get_color(cluster),
                measure.texts[cluster - 1],
            )
            for cluster in clusters
        ]
        overall = ChartPoint(
            self._narrator.all_rows_label, measure.overall, GRAY, measure.overall_text
        )
        return [*points, overall] if measure.overall_text else points

    def _add_cluster_slide(self, card: Card) -> None:
        narrator, cluster = self._narrator, card.number
        slide, color = (
            self._deck.add_slide(narrator.format_name(cluster)),
            self._legend.get_color(cluster),
        )
        slide.add_rectangle(Box(0, 0.45, 0.25, 0.65), color)
        size_text = narrator.describe_size(cluster)
        slide.add_text(create_full_width_box(1.2, 0.4), [size_text], 18, color=MUTED_COLOR)
        top = 1.8
        if lead := narrator.describe_contrast(cluster):
            slide.add_text(create_full_width_box(1.65, 0.55), [lead], 22, bold=True, middle=True)
            top = 2.4
        body = create_full_width_box(top, 6.75 - top)
        if members := narrator.list_members(cluster):
            height = min(0.3 + 0.24 * (len(members) // 110), 1.5)
            body = body._replace(height=body.height - height - 0.1)
            slide.add_text(create_full_width_box(6.75 - height, height), [members], 14)
        slide.add_footer(
            narrator.describe_cluster_risk(cluster), self._add_profile(slide, body, card)
        )

    def _add_profile(self, slide: Slide, box: Box, card: Card) -> str:
        """Add the bars and sentences of `card` beside any picture or quotes. Return a caption."""
        narrator, caption = self._narrator, ""
        bars = () if self._analysis.prepared.data_kind.is_time_series else card.bars
        remarks, quotes = narrator.select_remarks(card, bool(bars)), card.quotes
        if bars and remarks:
            height = 0.45 * min(len(remarks) + sum(map(len, remarks)) // 100, 3)
            box = box._replace(height=box.height - height - 0.1)
            slide.add_text(create_full_width_box(box.bottom + 0.1, height), remarks, 18)
        if self._pictures or quotes:
            left = box.left + (5.9 if bars else 4.4)
            side_box = box._replace(left=left, width=box.right - left)
            box = box._replace(width=left - box.left - 0.3)
            if self._pictures:
                caption = self._pictures[-1].draw_cluster(slide, side_box, card.number)
            else:
                _add_quotes(slide, side_box, f"Typical {narrator.rows.plural}", quotes)
        if bars and (heading := narrator.bars_heading):
            box = _add_heading(slide, box, heading)
        row_height = min(box.height / max(len(bars), 1), 1.35)
        for row, bar in enumerate(bars):
            row_box = box._replace(top=box.top + row * row_height, height=row_height - 0.18)
            self._add_comparison_chart(slide, row_box, bar, card)
        if not bars:
            slide.add_text(box, remarks, 18)
        return caption

    def _add_comparison_chart(self, slide: Slide, box: Box, bar: ComparisonBar, card: Card) -> None:
        label_box = box._replace(width=min(_NAME_WIDTH, 0.38 * box.width))
        font_size = 18 if label_box.width == _NAME_WIDTH else 15
        label = capitalize_first_word(bar.label)
        slide.add_text(label_box, [label], font_size, middle=True, alignment=PP_ALIGN.RIGHT)
        name, color = self._narrator.format_name(card.number), self._legend.get_color(card.number)
        points = [
            ChartPoint(name, bar.value, color, bar.text),
            ChartPoint(
                self._narrator.all_rows_label, bar.overall, GRAY, bar.overall_text, " overall"
            ),
        ]
        box = Box(label_box.right + 0.15, box.top, box.width - label_box.width - 0.15, box.height)
        # Charts draw their bars from zero wherever that is on the axis.
        limits = _pad_axis_limits(
            max(bar.axis[0], 0.0), bar.axis, 13 * _CHARACTER_WIDTH / box.width
        )
        add_bar_chart(slide, box, bar.label, points, limits)


def _add_heading(slide: Slide, box: Box, heading: str) -> Box:
    """Add `heading` at the top of `box`, and return the rest of `box`."""
    slide.add_text(box._replace(height=0.4), [heading], 15, bold=True, color=MUTED_COLOR)
    return box._replace(top=box.top + 0.45, height=box.height - 0.45)


def _add_quotes(slide: Slide, box: Box, heading: str, quotes: Sequence[str]) -> None:
    slide.add_rectangle(box._replace(width=0.04), RULE_COLOR)
    text_box = box._replace(left=box.left + 0.25, width=box.width - 0.25)
    slide.add_text(_add_heading(slide, text_box, heading), [f"“{quote}”" for quote in quotes], 18)


def _pad_axis_limits(
    base: float, values: Sequence[float], label_fraction: float
) -> tuple[float, float]:
    """Return axis limits from `base` that reserve `label_fraction` for labels past the bars."""
    low, high = float(np.nanmin([base, *values])), float(np.nanmax([base, *values]))
    side_count = int(low < base) + int(high > base)
    padding = (high - low or 1.0) * label_fraction / max(1 - side_count * label_fraction, 0.1)
    return (
        low - padding if low < base else low,
        high + padding if high > base or not side_count else high,
    )
