"""Shorten column titles by removing units and the text shared between long questions."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import takewhile

MAX_TITLE_LENGTH = 28
_UNDERSCORE_PATTERN = re.compile(r"(?<=[^\W\d_])_(?=[^\W\d_])")
_SNAKE_UNIT_PATTERN = re.compile(r"_(mm|cm|km|mg|g|kg|ml|lbs|usd|eur|gbp|pct|percent)$")
_UNITS_PATTERN = re.compile(r"\s+(per\s.+|\(.*\)|\[.*\])$")
_YEAR_PATTERN = re.compile(r"(18|19|20)\d\d")
_PREFIXED_TITLE_PATTERN = re.compile(r"([^:?]{3,30}): +([^:]+)")
_PREPOSITION_PATTERN = re.compile(r"(?i).* (at|for|from|in|of|on|to|with)")
_CAPITALIZED_WORD_PATTERN = re.compile(r"(?<![^\s(])[^\W\d_]{2,}(?![^\s,)])")
_GRID_ITEM_PATTERN = re.compile(r"(.+?)\[(.+)\]")
_CLAUSE_BREAK_PATTERN = re.compile(r".*(?:[?:.;|]\s+|\s[-–—]\s+)", re.DOTALL)
_QUESTION_PREFIX_PATTERN = re.compile(
    r"(?i)^(?:q\d+\w?[.:)]?\s+)?(?:please\s+)?(?:(?:to what extent|how \w+|which of the following"
    r"|what|rate|rank|indicate|select)\s+)?(?:(?:do|did|are|have|would|were) you\s+)?"
)
_STOP_WORD_PATTERN = re.compile(
    r"(?i)\b(?:a|an|the|of|to|that|is|are|was|be|i|you|your|my|our|it|for|in|on|with|any|very)\s+"
)


def humanize_header(column: str) -> str:
    """Convert a header such as "body_mass_kg" to "body mass (kg)"."""
    if column.isdigit():
        return f"value in {column}" if _YEAR_PATTERN.fullmatch(column) else f"column {column}"
    return _UNDERSCORE_PATTERN.sub(" ", _SNAKE_UNIT_PATTERN.sub(r" (\1)", column))


def extract_distinct_parts(headers: Sequence[str]) -> dict[str, str]:
    """Map `headers` to readable text without the prefix and suffix shared in a battery."""
    titles = {header: humanize_header(header) for header in headers}
    numeric_headers = [header for header in headers if header.isdigit()]
    if not all(map(_YEAR_PATTERN.fullmatch, numeric_headers)):  # Positions, some above 1800.
        titles |= {header: f"column {header}" for header in numeric_headers}
    long_titles = sorted({text for text in titles.values() if len(text) > MAX_TITLE_LENGTH})
    parts = {
        text: _strip_shared_affixes(text, long_titles[max(index - 1, 0) : index + 2])
        for index, text in enumerate(long_titles)
    }
    grid_matches = [
        match for text in titles.values() if (match := _GRID_ITEM_PATTERN.fullmatch(text))
    ]
    stem_counts = Counter(match[1] for match in grid_matches)
    parts |= {match[0]: match[2] for match in grid_matches if stem_counts[match[1]] > 1}
    return _replace_duplicates(
        {header: parts.get(text, text) for header, text in titles.items()}, titles
    )


def shorten_titles(parts: dict[str, str]) -> dict[str, str]:
    """Strip units from the values of `parts` and shorten them to `MAX_TITLE_LENGTH`."""
    unitless_titles = _replace_duplicates(
        {header: _UNITS_PATTERN.sub("", part) for header, part in parts.items()}, parts
    )
    return {
        header: shorten_text(_merge_prefix(title), MAX_TITLE_LENGTH)
        for header, title in unitless_titles.items()
    }


def to_sentence_case(title: str) -> str:
    """Lowercase the capitalized words of `title`. Acronyms and words such as "pH" are kept."""
    return _CAPITALIZED_WORD_PATTERN.sub(
        lambda match: match[0].lower() if match[0].istitle() else match[0], title
    )


def capitalize_first_word(text: str) -> str:
    """Capitalize `text`, unless it starts with a case-sensitive name such as "pH" or "x"."""
    is_word = re.match(r"[^\W\d_]{2}", text) and text[:2].islower()
    return text[0].upper() + text[1:] if is_word else text


def _merge_prefix(title: str) -> str:
    """Rewrite a `title` of the form "prefix: item" as a phrase that can take an adjective."""
    if not (match := _PREFIXED_TITLE_PATTERN.fullmatch(title)):
        return title
    prefix, item = match.groups()
    if _PREPOSITION_PATTERN.fullmatch(prefix) and len(title) <= MAX_TITLE_LENGTH:
        return f"{prefix} {item}"
    is_qualifier = not prefix.lower().endswith(" by") and len(title) < MAX_TITLE_LENGTH
    return f"{prefix} ({item})" if is_qualifier else item


def shorten_text(text: str, max_length: int) -> str:
    """Fit `text` in `max_length` by dropping its question prefix, stop words, then last words."""
    if len(text) > max_length:
        text = _QUESTION_PREFIX_PATTERN.sub("", text).rstrip("?. ") or text
    if len(text) > max_length:
        text = _STOP_WORD_PATTERN.sub("", text)
    if len(text) <= max_length:
        return text
    whole_words = text[: max_length + 1].rpartition(" ")[0].rstrip(" ,;:-–(")
    return whole_words or text[: max_length - 1] + "…"


def _strip_shared_affixes(text: str, neighbors: list[str]) -> str:
    """Strip the prefix and suffix that `text` shares with the most similar of `neighbors`.

    `neighbors` are adjacent in sorted order, so one has the longest common prefix.
    """
    words, others = text.split(" "), [other.split(" ") for other in neighbors if other != text]
    sibling = max(others, key=lambda other: len(_find_common_prefix(words, other)), default=[])
    if len(prefix_words := _find_common_prefix(words, sibling)) < 3:
        return text
    prefix = " ".join(prefix_words) + " "
    start = match.end() if (match := _CLAUSE_BREAK_PATTERN.match(prefix)) else len(prefix)
    suffix_words = _find_common_prefix(words[::-1], sibling[::-1])
    end = len(text) - len(" ".join(suffix_words)) if len(suffix_words) > 1 else len(text)
    remainder = text[start:end].strip(" ?.:-–")
    return remainder if re.search(r"[^\W\d]", remainder) else text


def _find_common_prefix(first: list[str], second: list[str]) -> list[str]:
    pairs = takewhile(lambda pair: pair[0] == pair[1], zip(first, second, strict=False))
    return [word for word, _ in pairs]


def _replace_duplicates(preferred: dict[str, str], fallback: dict[str, str]) -> dict[str, str]:
    counts = Counter(preferred.values())
    return {key: text if counts[text] == 1 else fallback[key] for key, text in preferred.items()}
