"""Format values, lists and counts for English messages."""

from collections.abc import Iterable
from typing import SupportsInt


def format_value(value: object) -> str:
    """Format `value` for display, without a trailing ".0" or a midnight time."""
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e16:
        return str(int(value))
    if isinstance(value, tuple):
        return " ".join(filter(None, map(format_value, value)))
    return str(value).removesuffix(" 00:00:00")


def format_list(items: Iterable[object], max_items: int = 5) -> str:
    """Quote, truncate and join the first `max_items` of `items`."""
    texts = list(map(str, items))
    quoted_items = [
        f"“{text if len(text) <= 60 else text[:59] + '…'}”" for text in texts[:max_items]
    ]
    if len(texts) > max_items:
        quoted_items.append(f"{len(texts) - max_items:,} more")
    return join_phrases(quoted_items)


def join_phrases(phrases: Iterable[str]) -> str:
    """Join `phrases` as in "a, b and c"."""
    texts = list(phrases)
    return " and ".join(filter(None, [", ".join(texts[:-1]), *texts[-1:]]))


def format_count(count: SupportsInt, noun: str) -> str:
    return f"{int(count):,} {noun}{'' if count == 1 else 's'}"
