"""Escape and format user text for Streamlit's Markdown."""

import math
import re
from collections.abc import Iterable, Sequence

_PUNCTUATION_PATTERN = re.compile(r"[!-/:-@\[-`{-~]")
# Streamlit makes links, emoji, icons, arrows and dashes of text even after it was escaped. An
# invisible word joiner inside each such pattern keeps it as typed.
_AUTO_FORMAT_PATTERN = re.compile(
    r"(?<=:)(?=[\w/+-])(?<!\d:)|(?<=\d:)(?=\S*:)|(?<=@)(?=\w)|(?<=www)(?=\.)|(?<=[<>~-])(?=[-=>])",
    re.IGNORECASE,
)


def escape_markdown(text: object) -> str:
    """Return Markdown that renders `text` literally, on one line."""
    line = _AUTO_FORMAT_PATTERN.sub("\u2060", " ".join(str(text).split()))
    return _PUNCTUATION_PATTERN.sub(r"\\\g<0>", line)


def format_bullet_list(lines: Iterable[object]) -> str:
    """Return a Markdown list of the escaped `lines`."""
    return "\n".join(f"- {escape_markdown(line)}" for line in lines)


def format_markdown_table(
    header: Sequence[str], alignments: str, rows: Iterable[Sequence[str]]
) -> str:
    """Format cells that are already Markdown. `alignments` has "<" or ">" for each column."""
    separator_row = ["--:" if alignment == ">" else "---" for alignment in alignments]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (header, separator_row, *rows))


def format_score(value: float) -> str:
    return "–" if not math.isfinite(value) else f"{value:z,.{0 if abs(value) >= 100 else 2}f}"
