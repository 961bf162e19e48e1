"""Add native PowerPoint charts and outlines to a slide, so that the recipient can edit them."""

from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pptx.chart.data import CategoryChartData, XyChartData
from pptx.enum.chart import XL_CHART_TYPE, XL_MARKER_STYLE, XL_TICK_LABEL_POSITION, XL_TICK_MARK
from pptx.enum.dml import MSO_LINE
from pptx.enum.shapes import MSO_SHAPE
from pptx.oxml import parse_xml
from pptx.oxml.ns import nsdecls, qn
from pptx.util import Inches, Pt

from clusterlab.export.deck import (
    MUTED_COLOR,
    RULE_COLOR,
    Slide,
    sanitize_xml_text,
    set_solid_fill,
    to_lengths,
    to_rgb_color,
)
from clusterlab.export.spreadsheets import (
    create_formatted_type,
    infer_number_format,
    serialize_workbook,
)
from clusterlab.export.text_fitting import Box
from clusterlab.runtime.array_types import FloatArray

_MAX_TICK_LABELS = 8
_LABEL_FLAGS = "".join(
    f'<c:show{name} val="{int(name == "Val")}"/>'
    for name in ("LegendKey", "Val", "CatName", "SerName", "Percent", "BubbleSize")
)
_OUTLINE_GRID_SIZE = 10_000
"""The number of integer coordinates along each side of an outline's bounding box."""


class ChartPoint(NamedTuple):
    """One bar, labelled with `text` and `suffix`."""

    category: str
    value: float
    color: str
    text: str
    suffix: str = ""


class ChartSeries(NamedTuple):
    """A line of `values`, or a cloud of points with `values` of shape (points, 2)."""

    name: str
    values: FloatArray
    color: str
    size: float
    """The line width or the marker diameter, in points."""
    is_dashed: bool = False


class Outline(NamedTuple):
    name: str
    rings: Sequence[FloatArray]
    """Closed paths of shape (points, 2), in inches from the top left corner of the slide."""
    color: str


def add_bar_chart(
    slide: Slide, box: Box, title: str, points: Sequence[ChartPoint], limits: tuple[float, float]
) -> None:
    """Add bars that are evenly spaced over `box`, so that text can align to them."""
    formats = [infer_number_format(point.text) for point in points]
    data = _CategoryData(next(filter(None, formats), "General"))
    data.categories = [sanitize_xml_text(point.category) for point in points]
    data.add_series(sanitize_xml_text(title), _to_cells([point.value for point in points]))
    chart = _add_chart(slide, XL_CHART_TYPE.BAR_CLUSTERED, box, title, data)
    chart.font.size = Pt(14 if box.height / len(points) > 0.3 else 11)
    _hide_axis(chart.value_axis, limits)
    axis = chart.category_axis
    axis.reverse_order, axis.major_tick_mark = True, XL_TICK_MARK.NONE
    axis.tick_label_position, axis.format.line.color.rgb = (
        XL_TICK_LABEL_POSITION.NONE,
        to_rgb_color(RULE_COLOR),
    )
    _fill_plot_area(chart)
    plot = chart.plots[0]
    plot.gap_width, plot.vary_by_categories = 45, False
    series = plot.series[0]
    series.invert_if_negative, series.data_labels.show_value = False, True
    for index, (point, number_format) in enumerate(zip(points, formats, strict=True)):
        set_solid_fill(series.points[index].format.fill, point.color)
        _add_value_label(series, index, point, number_format, chart.font.size)
    # A point does not inherit this from its series, and PowerPoint draws an inverted bar white.
    for element in series._element.findall(qn("c:dPt")):
        element.insert(1, element.makeelement(qn("c:invertIfNegative"), val="0"))


def add_line_chart(
    slide: Slide,
    box: Box,
    title: str,
    periods: Sequence[str],
    lines: Sequence[ChartSeries],
    limits: tuple[float, float],
    is_logarithmic: bool,
) -> None:
    magnitude = max(map(abs, limits))
    data = _CategoryData("#,##0" if magnitude >= 20 else "0.0#" if magnitude >= 0.2 else "General")
    data.categories = map(sanitize_xml_text, periods)
    for line in lines:
        data.add_series(sanitize_xml_text(line.name), _to_cells(line.values))
    chart = _add_chart(slide, XL_CHART_TYPE.LINE, box, title, data)
    chart.font.size, chart.font.color.rgb = Pt(12), to_rgb_color(MUTED_COLOR)
    value_axis, time_axis = chart.value_axis, chart.category_axis
    value_axis.minimum_scale, value_axis.maximum_scale = limits
    value_axis.major_gridlines.format.line.color.rgb = to_rgb_color(RULE_COLOR)
    value_axis.format.line.fill.background()
    value_axis.major_tick_mark = time_axis.major_tick_mark = XL_TICK_MARK.NONE
    time_axis.tick_label_position = XL_TICK_LABEL_POSITION.LOW
    # python-pptx has no properties for these two elements.
    label_step = -(-len(periods) * max(5, *map(len, periods)) // (5 * _MAX_TICK_LABELS))
    time_axis._element.find(qn("c:noMultiLvlLbl")).addprevious(
        time_axis._element.makeelement(qn("c:tickLblSkip"), val=str(label_step))
    )
    if is_logarithmic:
        scaling = value_axis._element.scaling
        scaling.insert(0, scaling.makeelement(qn("c:logBase"), val="10"))
    for series, line in zip(chart.plots[0].series, lines, strict=True):
        series.smooth, stroke = False, series.format.line
        stroke.color.rgb, stroke.width = to_rgb_color(line.color), Pt(line.size)
        stroke.dash_style = MSO_LINE.DASH if line.is_dashed else MSO_LINE.SOLID


def add_scatter_chart(
    slide: Slide, box: Box, title: str, clouds: Sequence[ChartSeries], limits: FloatArray
) -> None:
    """Add points without axes. `limits` holds the (x, y) of two corners of `box`, lowest first."""
    data = _PointData()
    for cloud in clouds:
        series = data.add_series(sanitize_xml_text(cloud.name))
        for x, y in cloud.values.tolist():
            series.add_data_point(x, y)
    chart = _add_chart(slide, XL_CHART_TYPE.XY_SCATTER, box, title, data)
    for axis, bounds in zip((chart.category_axis, chart.value_axis), limits.T, strict=True):
        _hide_axis(axis, bounds.tolist())
    _fill_plot_area(chart)
    for series, cloud in zip(chart.plots[0].series, clouds, strict=True):
        marker = series.marker
        marker.style, marker.size = XL_MARKER_STYLE.CIRCLE, int(cloud.size)
        set_solid_fill(marker.format.fill, cloud.color)
        marker.format.line.fill.background()
        # LibreOffice takes the marker's color from the series.
        set_solid_fill(series.format.fill, cloud.color)


def add_outlines(slide: Slide, title: str, outlines: Sequence[Outline]) -> None:
    """Add a group with one freeform shape for each of `outlines`."""
    shapes = []
    for outline in outlines:
        points = np.vstack(outline.rings)
        corner, size = points.min(axis=0), np.maximum(np.ptp(points, axis=0), 1e-3)
        shape = slide.shapes.add_shape(MSO_SHAPE.RECTANGLE, *map(Inches, [*corner, *size]))
        shape.name = sanitize_xml_text(outline.name)
        set_solid_fill(shape.fill, outline.color)
        shape.line.color.rgb, shape.line.width = to_rgb_color("FFFFFF"), Pt(0.4)
        shape.element.remove(shape.element.find(qn("p:style")))
        rings = [(ring - corner) / size * _OUTLINE_GRID_SIZE for ring in outline.rings]
        properties = shape.element.spPr
        properties.replace(properties.prstGeom, _build_custom_geometry(rings))
        shapes.append(shape)
    slide.shapes.add_group_shape(shapes).name = sanitize_xml_text(title)


def _build_custom_geometry(rings: Sequence[FloatArray]) -> Any:
    """Build the path as one string, since python-pptx's builder takes seconds for a world map."""
    commands = []
    for ring in rings:
        first, *others = (f'<a:pt x="{x:.0f}" y="{y:.0f}"/>' for x, y in ring.tolist())
        lines = "".join(f"<a:lnTo>{point}</a:lnTo>" for point in others)
        commands.append(f"<a:moveTo>{first}</a:moveTo>{lines}<a:close/>")
    return parse_xml(
        f"<a:custGeom {nsdecls('a')}><a:pathLst>"
        f'<a:path w="{_OUTLINE_GRID_SIZE}" h="{_OUTLINE_GRID_SIZE}">{"".join(commands)}</a:path>'
        "</a:pathLst></a:custGeom>"
    )


class _CategoryData(CategoryChartData):
    @property
    def xlsx_blob(self) -> bytes:
        """The chart's workbook. python-pptx's own would write a label such as "=x" as a formula."""
        number_type = create_formatted_type(self.number_format)
        columns = [
            [value if value is None else number_type(value) for value in series.values]
            for series in self
        ]
        labels = [category.label for category in self.categories]
        headers = ["", *(series.name for series in self)]
        rows = list(zip(labels, *columns, strict=True))
        return serialize_workbook({"Sheet1": pd.DataFrame(rows, columns=headers, dtype=object)})


class _PointData(XyChartData):
    @property
    def xlsx_blob(self) -> bytes:
        """The workbook in python-pptx's layout: each series has a header row and a blank row."""
        header, *rows = chain.from_iterable(
            [("", series.name), *zip(series.x_values, series.y_values, strict=True), ("", "")]
            for series in self
        )
        return serialize_workbook({"Sheet1": pd.DataFrame(rows, columns=header, dtype=object)})


def _to_cells(values: Sequence[float] | FloatArray) -> list[float | None]:
    return [float(value) if np.isfinite(value) else None for value in values]


def _add_chart(slide: Slide, chart_type: XL_CHART_TYPE, box: Box, title: str, data: Any) -> Any:
    frame = slide.shapes.add_chart(chart_type, *to_lengths(box), data)
    frame.name, chart = sanitize_xml_text(title), frame.chart
    chart.has_title = chart.has_legend = False
    return chart


def _add_value_label(
    series: Any, index: int, point: ChartPoint, number_format: str | None, font_size: int
) -> None:
    """Label a bar by `number_format`, which follows edits of its cell, or else by fixed text."""
    label = parse_xml(
        f'<c:dLbl {nsdecls("c")}><c:idx val="{index}"/><c:dLblPos val="outEnd"/>'
        f"{_LABEL_FLAGS}</c:dLbl>"
    )
    series._element.get_or_add_dLbls().insert(index, label)
    if number_format is None:
        frame = series.points[index].data_label.text_frame
        frame.text, frame.word_wrap = sanitize_xml_text(point.text + point.suffix) or " ", False
        frame.paragraphs[0].runs[0].font.size = font_size
        return
    code = number_format + (f'"{point.suffix}"' if point.suffix else "")
    label.insert(1, label.makeelement(qn("c:numFmt"), formatCode=code, sourceLinked="0"))
    series.points[index].data_label.font.size = font_size
    label.find(qn("c:txPr")).find(qn("a:bodyPr")).set("wrap", "none")


def _hide_axis(axis: Any, limits: Sequence[float]) -> None:
    axis.visible = axis.has_major_gridlines = False
    axis.minimum_scale, axis.maximum_scale = limits


def _fill_plot_area(chart: Any) -> None:
    """Stretch the plot area over the whole chart."""
    layout = parse_xml(
        f'<c:layout {nsdecls("c")}><c:manualLayout><c:layoutTarget val="inner"/>'
        '<c:xMode val="edge"/><c:yMode val="edge"/><c:x val="0.005"/><c:y val="0"/>'
        '<c:w val="0.99"/><c:h val="1"/></c:manualLayout></c:layout>'
    )
    chart.plots[0]._element.getparent().insert(0, layout)
