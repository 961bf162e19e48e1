"""A python-pptx wrapper for slides with auto-sized text, rectangles and tables."""

import io
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from pptx import Presentation
from pptx.dml.color import RGBColor
from pptx.enum.shapes import MSO_SHAPE
from pptx.enum.text import MSO_ANCHOR, PP_ALIGN
from pptx.opc.constants import RELATIONSHIP_TYPE
from pptx.oxml.ns import qn
from pptx.util import Inches, Pt

from clusterlab.export.text_fitting import Box, fit_text

WIDTH, HEIGHT, MARGIN = 13.333, 7.5, 0.6
TEXT_COLOR, MUTED_COLOR, RULE_COLOR, BACKGROUND_COLOR = "22262B", "5C636E", "DCDFE4", "F4F5F7"
_MAX_TEXT_LENGTH = 4000
_TITLE_ONLY_LAYOUT = 5
_INVALID_XML_PATTERN = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


class TableCell(NamedTuple):
    text: str
    fill: str = "FFFFFF"
    aside: str = ""
    """Smaller, muted text after `text`."""


def create_full_width_box(top: float, height: float) -> Box:
    return Box(MARGIN, top, WIDTH - 2 * MARGIN, height)


_TITLE_BOX = create_full_width_box(0.25, 0.95)
_FOOTER_BOX = Box(MARGIN, 6.85, WIDTH - 2 * MARGIN - 0.7, 0.45)
_PAGE_NUMBER_BOX = Box(WIDTH - MARGIN - 0.6, 6.85, 0.6, 0.45)


class Deck:
    def __init__(self, title: str) -> None:
        presentation: Any = Presentation()
        self._presentation = presentation
        presentation.slide_width, presentation.slide_height = Inches(WIDTH), Inches(HEIGHT)
        properties = presentation.core_properties
        properties.title = sanitize_xml_text(title)[:255]
        properties.comments, properties.last_modified_by = "Made with clusterlab", ""
        # Arial, or a font of the same metrics, is on every system, so text wraps alike on all.
        theme = presentation.slide_master.part.part_related_by(RELATIONSHIP_TYPE.THEME)
        theme.blob = theme.blob.replace(b'typeface="Calibri"', b'typeface="Arial"')
        # The library's template is 4:3, so its placeholders are stretched to the wider page.
        for layout in (presentation.slide_master, *presentation.slide_layouts):
            for shape in layout.placeholders:
                if shape.element.spPr.xfrm is not None:
                    shape.left, shape.width = shape.left * 4 // 3, shape.width * 4 // 3

    def add_slide(self, title: str) -> Slide:
        slides = self._presentation.slides
        shapes = slides.add_slide(self._presentation.slide_layouts[_TITLE_ONLY_LAYOUT]).shapes
        heading = shapes.title
        heading.left, heading.top, heading.width, heading.height = to_lengths(_TITLE_BOX)
        _write_text_frame(heading.text_frame, [title], _TITLE_BOX, 28, bold=True, middle=True)
        slide = Slide(shapes)
        slide.add_page_number(len(slides))
        return slide

    def to_bytes(self) -> bytes:
        self._presentation.save(output := io.BytesIO())
        return output.getvalue()


class Slide:
    def __init__(self, shapes: Any) -> None:
        self.shapes = shapes

    def add_text(self, box: Box, paragraphs: Sequence[str], font_size: int, **style: Any) -> None:
        if paragraphs := list(filter(None, paragraphs)):
            frame = self.shapes.add_textbox(*to_lengths(box)).text_frame
            _write_text_frame(frame, paragraphs, box, font_size, **style)

    def add_footer(self, *notes: str) -> None:
        text = " ".join(filter(None, notes))
        self.add_text(_FOOTER_BOX, [text], 11, color=MUTED_COLOR, middle=True)

    def add_page_number(self, number: int) -> None:
        """Add a field that follows the slide's position, and shows `number` until then."""
        style = {"color": MUTED_COLOR, "middle": True, "alignment": PP_ALIGN.RIGHT}
        self.add_text(_PAGE_NUMBER_BOX, [str(number)], 11, **style)
        run = self.shapes[-1].element.find(f".//{qn('a:r')}")
        run.tag = qn("a:fld")
        run.attrib.update({"id": "{B6F15528-21DE-4FAA-801E-634DDDAF4B2B}", "type": "slidenum"})

    def add_rectangle(self, box: Box, color: str) -> None:
        shape = self.shapes.add_shape(MSO_SHAPE.RECTANGLE, *to_lengths(box))
        set_solid_fill(shape.fill, color)
        shape.line.fill.background()
        shape.element.remove(shape.element.find(qn("p:style")))  # It would add a shadow.

    def add_legend_entry(self, box: Box, name: str, color: str, font_size: int) -> None:
        self.add_rectangle(Box(box.left, box.top + box.height / 2 - 0.1, 0.2, 0.2), color)
        text_box = box._replace(left=box.left + 0.3, width=box.width - 0.4)
        self.add_text(text_box, [name], font_size, middle=True)

    def add_table(
        self,
        top: float,
        widths: Sequence[float],
        heights: Sequence[float],
        rows: Sequence[Sequence[TableCell]],
    ) -> None:
        """Add a table whose first row and column are headers."""
        box = Box(MARGIN, top, sum(widths), sum(heights))
        table = self.shapes.add_table(len(rows), len(widths), *to_lengths(box)).table
        table.horz_banding = False
        for column, width in zip(table.columns, widths, strict=True):
            column.width = Inches(width)
        for row_index, (row, height) in enumerate(zip(table.rows, heights, strict=True)):
            row.height = Inches(height)
            for index, (cell, content) in enumerate(zip(row.cells, rows[row_index], strict=True)):
                cell.margin_left = cell.margin_right = Inches(0.04)
                cell.margin_top = cell.margin_bottom = 0
                cell.vertical_anchor = MSO_ANCHOR.MIDDLE
                set_solid_fill(cell.fill, content.fill)
                _write_paragraphs(
                    cell.text_frame,
                    [content.text or " "],
                    Box(0, 0, widths[index] - 0.08, height),
                    12,
                    bold=row_index == 0,
                    alignment=PP_ALIGN.CENTER if index else PP_ALIGN.LEFT,
                )
                if content.aside:
                    _add_run(cell.text_frame.paragraphs[0], f" {content.aside}", 9, MUTED_COLOR)


def to_lengths(box: Box) -> list[int]:
    return [Inches(value) for value in box]


def to_rgb_color(color: str) -> RGBColor:
    return RGBColor.from_string(color.lstrip("#"))


def set_solid_fill(fill: Any, color: str) -> None:
    fill.solid()
    fill.fore_color.rgb = to_rgb_color(color)


def sanitize_xml_text(text: str) -> str:
    """Replace characters that XML forbids, and truncate `text` to `_MAX_TEXT_LENGTH`."""
    text = text if len(text) <= _MAX_TEXT_LENGTH else text[: _MAX_TEXT_LENGTH - 1] + "…"
    return _INVALID_XML_PATTERN.sub(" ", text)


def _write_text_frame(
    frame: Any, texts: Sequence[str], box: Box, font_size: int, middle: bool = False, **style: Any
) -> None:
    frame.word_wrap = True
    frame.margin_left = frame.margin_right = frame.margin_top = frame.margin_bottom = 0
    frame.vertical_anchor = MSO_ANCHOR.MIDDLE if middle else MSO_ANCHOR.TOP
    _write_paragraphs(frame, texts, box, font_size, **style)


def _write_paragraphs(
    frame: Any,
    texts: Sequence[str],
    box: Box,
    font_size: int,
    bold: bool = False,
    color: str = TEXT_COLOR,
    alignment: PP_ALIGN = PP_ALIGN.LEFT,
) -> None:
    texts, font_size = fit_text([sanitize_xml_text(text) for text in texts], box, font_size, bold)
    for index, text in enumerate(texts):
        paragraph = frame.add_paragraph() if index else frame.paragraphs[0]
        paragraph.alignment, paragraph.space_before = alignment, Pt(font_size / 2 if index else 0)
        _add_run(paragraph, text, font_size, color, bold)


def _add_run(paragraph: Any, text: str, font_size: int, color: str, bold: bool = False) -> None:
    run = paragraph.add_run()
    run.text, font = text, run.font
    font.size, font.bold, font.color.rgb = Pt(font_size), bold, to_rgb_color(color)
