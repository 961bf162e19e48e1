"""Deduplicate column names, and normalize text for comparison and sorting."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import filterfalse

_STROKED_LETTER_TABLE = str.maketrans("øłđħı", "oldhi")


def make_unique_names(headers: Sequence[str]) -> list[str]:
    """Trim `headers`; a blank one becomes "Column 3" and a duplicate "Score (2)"."""
    stems = [header.strip() or f"Column {index + 1}" for index, header in enumerate(headers)]
    used_names = set(stems)
    copy_counts: dict[str, int] = {}
    names = []
    for stem in stems:
        name = stem
        while stem in copy_counts and name in used_names:
            copy_counts[stem] += 1
            name = f"{stem} ({copy_counts[stem]})"
        copy_counts.setdefault(stem, 1)
        used_names.add(name)
        names.append(name)
    return names


def normalize_text(text: str) -> str:
    """Normalize the case, whitespace and Unicode form of `text`."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().replace("\0", " ").split())


def normalize_for_search(text: str) -> str:
    """Apply `normalize_text` and strip accents, so that "muller" matches "Müller"."""
    if text.isascii():
        return text.lower()
    letters = unicodedata.normalize("NFKD", normalize_text(text)).translate(_STROKED_LETTER_TABLE)
    return "".join(filterfalse(unicodedata.combining, letters))


def get_natural_sort_key(text: str) -> tuple[list[str], str]:
    """Return a sort key for `text` that orders embedded numbers by value: 2 before 10."""
    parts = re.split(r"(\d+)", text.casefold())
    return [part.zfill(20) if part.isdigit() else part for part in parts], text
