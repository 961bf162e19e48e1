"""Parse times and durations, such as 1:02:03, 9:30 pm or 1h 20m, into a single unit."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from clusterlab.tables.cells.strings import match_cells

SECONDS_PER_UNIT = {"hours": 3600.0, "minutes": 60.0, "seconds": 1.0}
_UNIT_PATTERNS = {"hours": "hours?|hrs?|h", "minutes": "minutes?|mins", "seconds": "seconds|secs?"}
_AMOUNT_PATTERN = r"\d+(?:[.,]\d+)?"
_CLOCK_PATTERN = (
    r"(?:(?P<days>-?\d+) days?,? \+?)?-?"
    r"(?P<first>\d+):(?P<second>[0-5]\d)(?::(?P<third>[0-5]\d))?"
    r"(?P<fraction>[.,]\d+)? ?(?:[ap]\.?m\.?|h|uhr)?"
)
_UNIT_SUFFIXED_PATTERN = (
    rf"(?:PT?)?(?:(?P<days>{_AMOUNT_PATTERN}) ?d(?:ays?)?,? ?T?)?"
    rf"(?:(?P<hours>{_AMOUNT_PATTERN}) ?h(?:ours?|rs?)?,? ?)?"
    rf"(?:(?P<minutes>{_AMOUNT_PATTERN}) ?m(?:in(?:ute)?s?)?,? ?)?"
    rf"(?:(?P<seconds>{_AMOUNT_PATTERN}) ?s(?:ec(?:ond)?s?)?)?"
)
DURATION_PATTERN = f"{_CLOCK_PATTERN}|{_UNIT_SUFFIXED_PATTERN}"


@dataclass(frozen=True)
class ParsedDurations:
    values: np.ndarray
    """NaN where a cell is not a time or duration."""
    unit: str


def convert_seconds(seconds: np.ndarray, header: str, unit: str = "") -> ParsedDurations:
    """Convert `seconds` to `unit`, else the unit in `header`, else the largest that
    fits the mean.
    """
    magnitudes = np.abs(seconds[~np.isnan(seconds)])
    mean_seconds = magnitudes.mean() if len(magnitudes) else 0
    default_unit = next(
        (name for name, unit_seconds in SECONDS_PER_UNIT.items() if mean_seconds >= unit_seconds),
        "seconds",
    )
    unit = unit or _find_header_unit(header) or default_unit
    return ParsedDurations(seconds / SECONDS_PER_UNIT[unit], unit)


def parse_durations(text: pa.Array, header: str, unit: str = "") -> ParsedDurations | None:
    """Parse trimmed `text` as durations.

    A given `unit` applies to the result and to plain numbers.
    """
    is_clock, has_unit_suffix = (
        match_cells(text, _CLOCK_PATTERN),
        match_cells(text, _UNIT_SUFFIXED_PATTERN) & match_cells(text, r".*\d.*"),
    )
    seconds = np.where(match_cells(text, "0"), 0.0, np.nan)
    amounts = _extract_float_groups(text.filter(has_unit_suffix), _UNIT_SUFFIXED_PATTERN)
    # With a single unit, as in "12 min" or "3 m", the cells are parsed as plain numbers.
    if not (is_clock.any() or unit) and (~np.isnan(amounts)).any(axis=1).sum() < 2:
        return None
    seconds[has_unit_suffix] = np.array([86_400, 3600, 60, 1]) @ np.nan_to_num(amounts)
    if is_clock.any():
        seconds[is_clock], unit = _parse_clock_times(text.filter(is_clock), header, unit)
    if unit:
        is_plain_number = match_cells(text, _AMOUNT_PATTERN)
        seconds[is_plain_number] = (
            _parse_floats(text.filter(is_plain_number)) * SECONDS_PER_UNIT[unit]
        )
    return convert_seconds(seconds, header, unit)


def _parse_clock_times(text: pa.Array, header: str, unit: str) -> tuple[np.ndarray, str]:
    """Return `text` in seconds, and the unit if the notation determines it."""
    days, first_field, second_field, third_field, fraction = _extract_float_groups(
        text, _CLOCK_PATTERN
    )
    has_two_fields, unit = np.isnan(third_field), unit or _find_header_unit(header)
    am, pm = (match_cells(text, rf".*{meridiem}\.?m\.?") for meridiem in "ap")
    first_field = np.select([am, pm], [first_field % 12, first_field % 12 + 12], first_field)
    if not unit and has_two_fields.any():
        # 59:10 is minutes:seconds if the column also has 1:02:03, or if a first field exceeds 24.
        is_minutes = (
            not has_two_fields.all()
            or first_field.max() > 24
            or re.search("(?i)pace|lap|length", header)
        )
        unit = "minutes" if is_minutes and not (am | pm).any() else "hours"
        unit = "seconds" if has_two_fields.all() and not np.isnan(fraction).all() else unit
    seconds = first_field * 3600 + second_field * 60 + np.nan_to_num(third_field)
    seconds = np.where(has_two_fields & ~am & ~pm & (unit != "hours"), seconds / 60, seconds)
    seconds += np.nan_to_num(fraction)
    # The days and the time have separate signs: Python writes -1 hour as "-1 day, 23:00:00".
    signs = np.where(match_cells(text, r".*-\d+:.*"), -1, 1)
    return signs * seconds + np.nan_to_num(days) * 86_400, unit


def _find_header_unit(header: str) -> str:
    words = header.replace("_", " ")
    matching_units = (
        unit
        for unit, pattern in _UNIT_PATTERNS.items()
        if re.search(rf"(?i)\b({pattern})\b", words)
    )
    return next(matching_units, "minutes" if "(min" in header.lower() else "")


def _extract_float_groups(text: pa.Array, pattern: str) -> np.ndarray:
    """Return one row per capture group of `pattern`, with NaN where the group is absent."""
    return np.array(
        [_parse_floats(group) for group in pc.extract_regex(text, f"(?i)^{pattern}$").flatten()]
    )


def _parse_floats(digits: pa.Array) -> np.ndarray:
    digits = pc.if_else(pc.equal(digits, ""), None, pc.replace_substring(digits, ",", "."))
    return pc.cast(digits, pa.float64()).to_numpy(zero_copy_only=False)
