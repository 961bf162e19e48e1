"""Normalize the names of regions, so that spelling variants compare equal."""

import re
import unicodedata

_STOP_WORDS = frozenset({"the", "of", "and"})
_CANONICAL_WORDS = {
    "st": "saint",
    "rep": "republic",
    "dem": "democratic",
    "dr": "democratic republic",
    "fed": "federated",
    "sts": "states",
    "is": "islands",
    "isl": "islands",
    "northern": "north",
}


def normalize_name(name: str) -> str:
    """Return the sorted words of `name`, without case, accents, punctuation or abbreviations.

    >>> normalize_name("Korea, Rep.") == normalize_name("the Republic of Korea")
    True
    """
    decomposed = unicodedata.normalize("NFKD", name.casefold())
    letters = re.sub(r"[\u0300-\u036f'’ʼ]|\.(?=\w\b)", "", decomposed)
    words = "".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in letters).split()
    if len(words) > 1:  # A single word may be a code, such as "AND", "IS" or "ST".
        words = " ".join(_CANONICAL_WORDS.get(word, word) for word in words).split()
        words = [word for word in words if word not in _STOP_WORDS]
    return " ".join(sorted(words))
