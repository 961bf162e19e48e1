"""Order answers that are numeric ranges, such as "Under $20", "$20-$49" and "$50 or more"."""

import math
import re
from collections.abc import Sequence
from itertools import pairwise

from clusterlab.tables.cells.names import normalize_text

_NUMBER_PATTERN = r"(\d+(?:[., ']\d{3}\b)*)(?:[.,](\d+))? ?(k|m|million|bn|billion)?\b"
_MULTIPLIERS = {"": 1.0, "k": 1e3, "m": 1e6, "million": 1e6, "bn": 1e9, "billion": 1e9}
_HOURS_PER_UNIT = {"minute": 1 / 60, "hour": 1, "day": 24, "week": 168, "month": 730, "year": 8760}
_BELOW_PATTERN = (
    r"[<≤]|\b(?:under|below|less|fewer|younger|lower|unter|moins|menos)\b|^(?:up to|bis)\b"
)
_ABOVE_PATTERN = r"[>≥+]|\b(?:over|above|more|older|higher|greater|plus|über|mehr|más)\b|\bup$"
_JOINING_PATTERN = r"\b(?:than|or|and|to|but|up|between|from|bis|als|oder|und|de|à|a|o|ou)\b"
_ZERO_PATTERN = r"none|never|nothing|zero"


def order_ranges(answers: Sequence[str]) -> list[str] | None:
    """Return `answers` in ascending order if they are disjoint ranges in one unit, else None."""
    parsed = [_parse_range(normalize_text(answer)) for answer in answers]
    ranges = [entry for entry in parsed if entry is not None]
    if len(ranges) < max(len(answers), 3) or len({unit for *_, unit in ranges} - {""}) > 1:
        return None
    ordered = sorted(zip(ranges, answers, strict=True))
    is_disjoint = all(lower[1] <= upper[0] for (lower, _), (upper, _) in pairwise(ordered))
    has_interval = any(low < high for low, high, _ in ranges)
    return [answer for _, answer in ordered] if is_disjoint and has_interval else None


def _parse_range(key: str) -> tuple[float, float, str] | None:
    """Return the bounds of `key` and its remaining words, which name the unit."""
    if re.fullmatch(_ZERO_PATTERN, key):
        return 0.0, 0.0, ""
    matches = re.findall(_NUMBER_PATTERN, key)
    if not 1 <= len(matches) <= 2:
        return None
    bounds = [
        float(f"{re.sub(r'\D', '', digits)}.{decimals}") * _MULTIPLIERS[multiplier]
        for digits, decimals, multiplier in matches
    ]
    shared_multiplier = 1.0 if matches[0][2] else _MULTIPLIERS[matches[-1][2]]
    if bounds[0] * shared_multiplier < bounds[-1]:  # As in "50-75k".
        bounds[0] *= shared_multiplier
    remainder = re.sub(
        f"{_NUMBER_PATTERN}|{_BELOW_PATTERN}|{_ABOVE_PATTERN}|{_JOINING_PATTERN}", " ", key
    )
    words = list(dict.fromkeys(word.rstrip("s") for word in re.findall(r"[^\W\d]+", remainder)))
    # In "2 days a week" the first unit is the one counted; in "2 times a week" none is.
    unit_hours = _HOURS_PER_UNIT.get(words[0], 0) if words else 0
    if unit_hours:
        words[0] = "hour"
    low, high = (round(bound * (unit_hours or 1), 6) for bound in (bounds[0], bounds[-1]))
    if len(bounds) == 1:
        low = -math.inf if re.search(_BELOW_PATTERN, key) else low
        high = math.inf if re.search(_ABOVE_PATTERN, key) else high
    # "Under 5" follows "0", and "1-2" may not be a score such as "2-1".
    return (max(low, 0.0), high, " ".join(words)) if low <= high else None
