"""Estimate how much text fits a rectangle, without access to the font."""

import textwrap
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

_LOWERCASE_WIDTH, _UPPERCASE_WIDTH, _LINE_HEIGHT = 0.51, 0.72, 1.2
"""Fractions of the font size, for Arial."""
_BOLD_WIDTH_FACTOR = 1.08
_MIN_FONT_SIZE = 8


class Box(NamedTuple):
    """A rectangle, in inches."""

    left: float
    top: float
    width: float
    height: float

    @property
    def right(self) -> float:
        return self.left + self.width

    @property
    def bottom(self) -> float:
        return self.top + self.height


def fit_text(texts: list[str], box: Box, max_font_size: int, bold: bool) -> tuple[list[str], int]:
    """Return `texts` and a font size that fit `box`, truncating at the minimum font size."""
    box = box._replace(width=box.width / _BOLD_WIDTH_FACTOR) if bold else box
    while not can_fit_text(texts, box, _MIN_FONT_SIZE) and (max_length := max(map(len, texts))) > 2:
        texts = [
            text[: max_length * 9 // 10 - 1] + "…" if len(text) == max_length else text
            for text in texts
        ]
    return texts, find_max_font_size(texts, box, max_font_size)


def find_max_font_size(texts: Sequence[str], box: Box, limit: int) -> int:
    """Return the largest font size, up to `limit`, at which `texts` fit `box`."""
    return next(
        (size for size in range(limit, _MIN_FONT_SIZE, -1) if can_fit_text(texts, box, size)),
        _MIN_FONT_SIZE,
    )


def can_fit_text(texts: Sequence[str], box: Box, font_size: int) -> bool:
    """Return whether `texts` fit `box` at `font_size`, with half a line between paragraphs."""
    line_count = sum(_count_wrapped_lines(text, box.width * 72 / font_size) for text in texts)
    return (line_count * _LINE_HEIGHT + (len(texts) - 1) / 2) * font_size / 72 <= box.height


def expand_wide_characters(text: str) -> str:
    """Replace each East Asian wide character in `text` with two characters, for measuring."""
    if text.isascii():
        return text
    return "".join(
        "mm" if unicodedata.east_asian_width(character) in "WF" else character for character in text
    )


def _count_wrapped_lines(text: str, width_ems: float) -> int:
    # Wrapping is quadratic in the length of a word, and no box holds more characters than this.
    text = expand_wide_characters(text[:4000])
    uppercase_count = sum(character.isupper() or character in "%▲▼" for character in text)
    uppercase_fraction = uppercase_count / max(len(text), 1)
    character_width = _LOWERCASE_WIDTH + uppercase_fraction * (_UPPERCASE_WIDTH - _LOWERCASE_WIDTH)
    return len(textwrap.wrap(text, max(int(width_ems / character_width), 1)))
