"""Draw the picture that suits a kind of data on a slide: a map for places, lines for series."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from clusterlab.explanation.hot_spots import format_distance
from clusterlab.explanation.titles import capitalize_first_word, humanize_header
from clusterlab.explanation.trends import compute_median_series
from clusterlab.export.deck import MUTED_COLOR, RULE_COLOR, Slide
from clusterlab.export.narrator import Narrator
from clusterlab.export.redaction import round_coordinates
from clusterlab.export.slide_charts import (
    ChartSeries,
    Outline,
    add_line_chart,
    add_outlines,
    add_scatter_chart,
)
from clusterlab.export.text_fitting import Box, find_max_font_size
from clusterlab.figures.cluster_plot import build_legend
from clusterlab.figures.region_map import RegionMap
from clusterlab.figures.sampling import include_small_clusters
from clusterlab.figures.style import GRAY
from clusterlab.figures.viewpoints import Viewpoint, compute_plot_coordinates
from clusterlab.geometry.distances import EARTH_RADIUS
from clusterlab.preparation.series import BY_LEVEL
from clusterlab.runtime.array_types import FloatArray
from clusterlab.runtime.indices import sample_evenly_spaced_indices

MAX_LEGEND_ENTRIES = 12
_MAX_MEASURES = 4
_MAX_POINTS, _MAX_SERIES, _MAX_PERIODS = 1000, 5000, 400
_LEGEND_WIDTH = 3.9
_MARKER_ANGLES = np.linspace(0, 2 * np.pi, 16, endpoint=False)
_MARKER_RING = 0.04 * np.column_stack([np.cos(_MARKER_ANGLES), np.sin(_MARKER_ANGLES)])
"""A circle, in inches, for a region that is too small to see."""
_LOG_AXIS_RATIO = 30
"""Lines get a logarithmic axis if the largest value is this many times the smallest."""


class Picture(ABC):
    """A drawing of the clusters. Each method draws in `box` and returns a caption."""

    title: str
    _narrator: Narrator

    def draw_all(self, slide: Slide, box: Box) -> str:
        """Draw the clusters that fit a legend, beside that legend."""
        clusters = range(1, min(self._narrator.analysis.k, MAX_LEGEND_ENTRIES) + 1)
        return self._draw(slide, _add_legend(slide, box, self._narrator, clusters), clusters)

    def draw_cluster(self, slide: Slide, box: Box, cluster: int) -> str:
        return self._draw(slide, box, [cluster])

    @abstractmethod
    def _draw(self, slide: Slide, box: Box, clusters: Sequence[int]) -> str: ...


def build_pictures(narrator: Narrator) -> list[Picture]:
    """Return the pictures of the analysis. The last is the one for each cluster's slide."""
    prepared, pictures = narrator.analysis.prepared, list[Picture]()
    if not narrator.analysis.k:
        return pictures
    if narrator.region_map is not None:
        pictures.append(_FilledMap(narrator, narrator.region_map))
    elif prepared.data_kind.is_geographic:
        pictures.append(_PointMap(narrator))
    if timeline := prepared.transform.timeline:
        measure_indices = range(len(timeline.measures))[:_MAX_MEASURES]
        pictures += [_SeriesLines(narrator, index) for index in measure_indices]
    return pictures


def _add_legend(slide: Slide, box: Box, narrator: Narrator, clusters: range) -> Box:
    """Add the names of `clusters` at the right of `box`, and return the rest of `box`."""
    legend = build_legend(narrator.analysis)
    names = [f"{narrator.format_name(c)} ({narrator.finding.size.texts[c - 1]})" for c in clusters]
    height = min(box.height / len(clusters), 0.55)
    top = box.top + (box.height - height * len(clusters)) / 2
    font_size = min(
        find_max_font_size([name], Box(0, 0, _LEGEND_WIDTH - 0.4, height), 15) for name in names
    )
    for cluster, name in zip(clusters, names, strict=True):
        entry_box = Box(
            box.right - _LEGEND_WIDTH, top + (cluster - 1) * height, _LEGEND_WIDTH, height
        )
        slide.add_legend_entry(entry_box, name, legend.get_color(cluster), font_size)
    return box._replace(width=box.width - _LEGEND_WIDTH - 0.3)


def _center_box(box: Box, aspect_ratio: float) -> Box:
    """Return the largest box in the middle of `box` whose width / height is `aspect_ratio`."""
    width = min(box.width, box.height * aspect_ratio)
    height = width / aspect_ratio
    return Box(
        box.left + (box.width - width) / 2, box.top + (box.height - height) / 2, width, height
    )


class _FilledMap(Picture):
    """Countries or states in their cluster's color, each a shape of its own."""

    def __init__(self, narrator: Narrator, region_map: RegionMap) -> None:
        self._narrator, self._map = narrator, region_map
        self.title = narrator.map_title

    def _draw(self, slide: Slide, box: Box, clusters: Sequence[int]) -> str:
        analysis, (x0, y0, x1, y1) = self._narrator.analysis, self._map.bounds
        box, legend = _center_box(box, (x1 - x0) / (y1 - y0)), build_legend(analysis)

        def to_inches(points: FloatArray) -> FloatArray:
            return box[:2] + (points - [x0, y1]) * [1, -1] * box.width / (x1 - x0)

        outlines, markers = [], []
        for shape in self._map.shapes:
            cluster = int(analysis.partition.labels[shape.rows[0]]) if len(shape.rows) else 0
            color = legend.get_color(cluster) if cluster in clusters else RULE_COLOR
            outlines.append(Outline(shape.name, [*map(to_inches, shape.rings)], color))
            if shape.needs_marker and cluster in clusters:
                circle = to_inches(np.array(shape.center)) + _MARKER_RING
                markers.append(Outline(shape.name, [circle], color))
        add_outlines(slide, self.title, outlines + markers)
        notes = [f"Grey is in none of these {self._narrator.groups.plural}.", self._map.note]
        return " ".join(filter(None, [*(notes if len(clusters) > 1 else ()), self._map.credit]))


class _PointMap(Picture):
    """The rows as points, with equal distances east and north, and a scale bar."""

    def __init__(self, narrator: Narrator) -> None:
        analysis, self._narrator = narrator.analysis, narrator
        self.title = narrator.map_title
        labels = analysis.partition.labels
        rows = include_small_clusters(
            sample_evenly_spaced_indices(len(labels), _MAX_POINTS), labels
        )
        points = compute_plot_coordinates(analysis, Viewpoint("map"), rows).points
        is_finite = np.isfinite(points).all(axis=1)
        self._labels, points = labels[rows][is_finite], points[is_finite]
        rounded = [round_coordinates(values, np.ptp(values)) for values in points.T]
        self._points = np.column_stack(rounded)
        self._caption = f"Each dot is one {narrator.rows.singular}; north is up."
        if len(rows) < len(labels):
            self._caption += f" A sample of {len(rows):,} is drawn."

    def _draw(self, slide: Slide, box: Box, clusters: Sequence[int]) -> str:
        narrator, legend = self._narrator, build_legend(self._narrator.analysis)
        clouds = [
            ChartSeries("Others", self._points[~np.isin(self._labels, clusters)], RULE_COLOR, 4)
        ]
        clouds += [
            ChartSeries(
                narrator.format_name(c), self._points[self._labels == c], legend.get_color(c), 5
            )
            for c in clusters
        ]
        low, high = self._points.min(axis=0), self._points.max(axis=0)
        center = (low + high) / 2
        degree_lengths = np.radians(EARTH_RADIUS) * np.array(
            [max(np.cos(np.radians(center[1])), 0.05), 1]
        )
        box = box._replace(height=box.height - 0.3)
        meters_per_inch = 1.08 * max(((high - low) * degree_lengths / box[2:]).max(), 1.0)
        half_size = meters_per_inch * np.array(box[2:]) / degree_lengths / 2
        limits = np.array([center - half_size, center + half_size])
        add_scatter_chart(slide, box, self.title, [c for c in clouds if len(c.values)], limits)
        meters = 10 ** math.floor(math.log10(2 * meters_per_inch))
        scale_bar = Box(box.left, box.bottom + 0.13, meters / meters_per_inch, 0.04)
        slide.add_rectangle(scale_bar, MUTED_COLOR)
        label_box = Box(scale_bar.right + 0.1, box.bottom, 1.2, 0.3)
        slide.add_text(label_box, [format_distance(meters)], 11, color=MUTED_COLOR, middle=True)
        return self._caption


class _SeriesLines(Picture):
    """The median of one measure over time, on one axis for all slides."""

    def __init__(self, narrator: Narrator, measure_index: int) -> None:
        analysis, self._narrator = narrator.analysis, narrator
        prepared, labels = analysis.prepared, analysis.partition.labels
        timeline, row_scaling = prepared.transform.timeline, prepared.config.scale_rows
        assert timeline is not None
        block = timeline.measure_slices[measure_index]
        columns = block.start + sample_evenly_spaced_indices(block.stop - block.start, _MAX_PERIODS)
        rows = include_small_clusters(
            sample_evenly_spaced_indices(len(labels), _MAX_SERIES), labels
        )
        series = timeline.interpolate_and_scale(prepared.get_raw_values()[rows], row_scaling)[
            :, columns
        ]
        self._periods = [timeline.labels[column] for column in columns]
        self._overall = compute_median_series(series)
        self._medians = [
            compute_median_series(series[labels[rows] == c]) for c in range(1, analysis.k + 1)
        ]
        self._limits, self._is_logarithmic = _compute_line_axis(np.array(self._medians))
        measure = capitalize_first_word(humanize_header(timeline.measures[measure_index]))
        self.title = f"{measure or 'Values'} over time"
        qualifiers = [
            "median",
            *["rescaled"] * (row_scaling != BY_LEVEL),
            *["log scale"] * self._is_logarithmic,
        ]
        self._axis_title = f"{measure or 'Value'} ({', '.join(qualifiers)})"

    def _draw(self, slide: Slide, box: Box, clusters: Sequence[int]) -> str:
        narrator, legend = self._narrator, build_legend(self._narrator.analysis)
        lines = [ChartSeries(narrator.all_rows_label, self._overall, GRAY, 1.75, is_dashed=True)]
        lines += [
            ChartSeries(narrator.format_name(c), self._medians[c - 1], legend.get_color(c), 3)
            for c in clusters
        ]
        slide.add_text(box._replace(height=0.3), [self._axis_title], 14, bold=True)
        box = box._replace(top=box.top + 0.3, height=box.height - 0.3)
        add_line_chart(
            slide, box, self.title, self._periods, lines, self._limits, self._is_logarithmic
        )
        return f"The dashed line is all {narrator.rows.plural}."


def _compute_line_axis(values: FloatArray) -> tuple[tuple[float, float], bool]:
    """Return round axis limits that contain `values`, and whether the axis is logarithmic."""
    low, high = np.nan_to_num([np.fmin.reduce(values, None), np.fmax.reduce(values, None)]).tolist()
    if high > _LOG_AXIS_RATIO * low > 0:
        return (10 ** math.floor(math.log10(low)), 10 ** math.ceil(math.log10(high))), True
    step = 10 ** math.floor(math.log10(high - low or 1))
    return (step * math.floor(low / step), step * (math.floor(high / step) + 1)), False
