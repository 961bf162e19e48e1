"""Parse period headers ("1952", "sales 2024-03", "week 7") and interpolate over time."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from functools import lru_cache
from typing import NamedTuple

import numpy as np

_MONTH_PATTERNS = (
    *("jan(?:uary)?", "feb(?:ruary)?", "mar(?:ch)?", "apr(?:il)?", "may", "june?", "july?"),
    *("aug(?:ust)?", "sep(?:t|tember)?", "oct(?:ober)?", "nov(?:ember)?", "dec(?:ember)?"),
)
_MONTH_PATTERN = f"(?P<name>{'|'.join(_MONTH_PATTERNS)})"
_YEAR_PATTERN = r"(?P<year>1[6-9]\d\d|20\d\d|2100)"
_SHORT_YEAR_PATTERN = r"(?P<year>(?:19|20)?\d\d)"
_CLOCK_PATTERN = r"(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d))?"
_UNIT_PATTERN = "week|wk|day|month|hour|year|quarter|wave|visit|period|time|minute"
_PERIOD_PATTERNS = (
    rf"{_YEAR_PATTERN}[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)(?:[ T]{_CLOCK_PATTERN})?",
    rf"(?P<month>\d\d?)/(?P<day>\d\d?)/{_SHORT_YEAR_PATTERN}",
    rf"(?P<day>\d\d?)[-/.](?P<month>\d\d?)[-/.]{_SHORT_YEAR_PATTERN}",
    rf"{_YEAR_PATTERN}[-_ ]?Q(?P<quarter>[1-4])",
    rf"Q(?P<quarter>[1-4])[-_ ]{_YEAR_PATTERN}",
    rf"{_YEAR_PATTERN}[-_ ]?W(?P<week>\d\d?)",
    rf"{_YEAR_PATTERN}(?:[-_/]|[-_ ]?M)(?P<month>0[1-9]|1[0-2])",
    rf"{_YEAR_PATTERN}[-_ ]{_MONTH_PATTERN}",
    rf"{_MONTH_PATTERN}(?:[-_ ]{_SHORT_YEAR_PATTERN})?",
    rf"(?:X|Y|FY|YR)?{_YEAR_PATTERN}(?:[-/]\d\d(?:\d\d)?| \[YR\d+\])?",
    _CLOCK_PATTERN,
    rf"(?:{_UNIT_PATTERN})[-_ .]?(?P<count>\d+(?:\.\d+)?)",
)
# The measure name is optional, and precedes or follows the period.
_HEADER_FORMATS = [
    re.compile(template.format(period), re.IGNORECASE)
    for period in _PERIOD_PATTERNS
    for template in (
        "(?:(?P<measure>.*?)[-_ .:]+)??(?P<label>{})",
        "(?P<label>{})[-_ :]+(?P<measure>.+)",
    )
]
_NUMBERED_HEADER_PATTERN = re.compile(
    r"(?P<measure>.*?)[_ .:]*(?P<label>(?P<count>(?:(?<!\S)-)?\d+(?:\.\d+)?))"
)
_MAX_HEADER_LENGTH = 120
_MIN_PERIODS = 5


class Period(NamedTuple):
    measure: str
    """Empty if the header is only a period."""
    label: str
    time: float
    """In years for a date; otherwise in the header's own unit."""


def parse_periods(names: Sequence[str]) -> dict[str, Period]:
    """Map the series headers in `names` to periods: by label, calendar format or trailing number.

    If none of these covers over half of `names`, every name is a period, in the given order.
    """
    labeled_headers = {name: tuple(name.rsplit(": ", 1)) for name in names if ": " in name}
    for periods in (
        _parse_labeled_periods(labeled_headers),
        _parse_calendar_periods(names),
        {name: _build_period(match) for name in names if (match := _match_numbered_header(name))},
    ):
        if 2 * len(series := _filter_series_periods(periods)) > len(names):
            return series
    return {name: Period("", name, index) for index, name in enumerate(names)}


def find_dated_headers(names: Sequence[str]) -> list[str]:
    """Return the `names` that are calendar periods, or [] unless nearly all are."""
    # A sample of eight headers rejects most tables in constant time.
    if not any(map(_parse_all_formats, names[:: len(names) // 8 + 1])):
        return []
    series = _filter_series_periods(_parse_calendar_periods(names))
    distinct_times = {period.time for period in series.values()}
    covers_most_names = len(series) >= min(0.8 * len(names), len(names) - 2)
    return list(series) if covers_most_names and len(distinct_times) >= _MIN_PERIODS else []


def parse_period_times(labels: Sequence[str]) -> list[float] | None:
    """Return the time of each of `labels`, or None unless each is a period with no measure."""
    if not (labels and _parse_all_formats(labels[0])):
        return None
    periods = _parse_calendar_periods(labels)
    all_are_periods = len(periods) == len(labels) and not any(
        period.measure for period in periods.values()
    )
    return [periods[label].time for label in labels] if all_are_periods else None


def interpolate_over_time(values: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Interpolate each row of `values` linearly over `times`.

    Hold the nearest value at the ends.
    """
    is_missing, filled = np.isnan(values), values.copy()
    for row in np.flatnonzero(is_missing.any(axis=1) & ~is_missing.all(axis=1)):
        row_missing = is_missing[row]
        filled[row, row_missing] = np.interp(
            times[row_missing], times[~row_missing], values[row, ~row_missing]
        )
    return filled


def _filter_series_periods(periods: dict[str, Period]) -> dict[str, Period]:
    """Keep the `periods` of measures that have several periods and no duplicate time."""
    header_counts = Counter(period.measure for period in periods.values())
    time_counts = Counter(
        measure for measure, _ in {(entry.measure, entry.time) for entry in periods.values()}
    )
    return {
        name: entry
        for name, entry in periods.items()
        if header_counts[entry.measure] == time_counts[entry.measure] > 1
    }


def _parse_calendar_periods(names: Sequence[str]) -> dict[str, Period]:
    """Parse `names` with the single best-matching format, so 3/4/24 and 25/4/24 share one order."""
    parses_by_name = {name: _parse_all_formats(name) for name in names}
    pairs = [
        (format_index, period.time)
        for parses in parses_by_name.values()
        for format_index, period in parses.items()
    ]
    match_counts, time_counts = (
        Counter(format_index for format_index, _ in pairs),
        Counter(format_index for format_index, _ in set(pairs)),
    )
    best_format = max(
        sorted(match_counts),
        key=lambda format_index: (match_counts[format_index], time_counts[format_index]),
        default=-1,
    )
    return {
        name: parses[best_format]
        for name, parses in parses_by_name.items()
        if best_format in parses
    }


@lru_cache(maxsize=4096)
def _parse_all_formats(name: str) -> dict[int, Period]:
    """Map the index of each format that matches `name` to the parsed period."""
    periods = {}
    for index, header_format in enumerate(
        _HEADER_FORMATS if len(name) <= _MAX_HEADER_LENGTH else ()
    ):
        if match := header_format.fullmatch(name):
            with suppress(ValueError):  # Invalid date.
                periods[index] = _build_period(match)
    return periods


def _match_numbered_header(name: str) -> re.Match[str] | None:
    return _NUMBERED_HEADER_PATTERN.fullmatch(name) if len(name) <= _MAX_HEADER_LENGTH else None


def _parse_labeled_periods(parts: dict[str, tuple[str, ...]]) -> dict[str, Period]:
    """Build periods for headers such as "score: before" from the (measure, label) in `parts`."""
    labels = list(dict.fromkeys(label for _, label in parts.values()))
    times = dict(zip(labels, parse_period_times(labels) or range(len(labels)), strict=True))
    return {name: Period(measure, label, times[label]) for name, (measure, label) in parts.items()}


def _build_period(match: re.Match[str]) -> Period:
    parts = {key: text for key, text in match.groupdict().items() if text}
    return Period(parts.get("measure", ""), parts["label"], _compute_time(parts))


def _compute_time(parts: dict[str, str]) -> float:
    if "count" in parts:
        return float(parts["count"])
    fields = {key: int(text) for key, text in parts.items() if text.isdigit()}
    if "name" in parts:
        month_matches = (
            re.fullmatch(month, parts["name"], re.IGNORECASE) for month in _MONTH_PATTERNS
        )
        fields["month"] = next(number for number, match in enumerate(month_matches, 1) if match)
    year = fields.get("year", 0)
    if "year" in fields and year < 100:
        year += 2000 if year < 69 else 1900
    hours = fields.get("hour", 0) + fields.get("minute", 0) / 60 + fields.get("second", 0) / 3600
    if "day" in fields:
        return 1 + (date(year, fields["month"], fields["day"]).toordinal() + hours / 24) / 365.2425
    units_per_year = (("month", 12), ("quarter", 4), ("week", 53))
    return year + hours + sum((fields.get(unit, 1) - 1) / count for unit, count in units_per_year)
