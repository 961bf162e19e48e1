"""Parse dates from text, inferring the day/month order from the whole column."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from clusterlab.tables.cells.strings import match_cells

_MONTH_PATTERNS = (
    *("jan|ene|gen", "feb|fév|fev", "mar|mär|mrz|mrt", "apr|avr|abr", "may|mai|mei|mag"),
    *("jun|juin|giu", "jul|juil|lug", "aug|aoû|ago", "sep|set", "oct|okt|ott|out", "nov"),
    "dec|dez|déc|dic",
)
_MONTH_NAME_PATTERN = rf"(?:{'|'.join(_MONTH_PATTERNS)})[a-zéû]*\.?"
_DAY_PATTERN = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_YEAR_PATTERN = r"(?P<year>\d{4}|\d\d)"
_WEEKDAY_PATTERN = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_TIME_PATTERN = (
    r"(?:(?:,? +|T)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,]\d+)?)?"
    r" ?(?P<half>[ap]m)? ?(?:Z|[A-Z]{3,4})? ?(?:[-+]\d\d?:?\d*)?)?"
)
_AMBIGUOUS_ORDER_PATTERN = (
    rf"{_DAY_PATTERN}(?:[-/]|\. ?)(?P<month>\d\d?)(?:[-/]|\. ?){_YEAR_PATTERN}"
)
_DATE_FORMATS = (
    r"(?P<year>\d{4})[-/.年](?P<month>\d\d?)[-/.月](?P<day>\d\d?)日?",
    _AMBIGUOUS_ORDER_PATTERN,
    rf"{_DAY_PATTERN}\.?[-/ ]?(?P<month>{_MONTH_NAME_PATTERN}),?[-/ ]?{_YEAR_PATTERN}",
    rf"(?P<month>{_MONTH_NAME_PATTERN})[- ]{_DAY_PATTERN},?[- ]{_YEAR_PATTERN}",
    r"(?P<year>(?:19|20)\d\d)[-/](?P<month>0\d|1[012])",
    rf"(?P<month>{_MONTH_NAME_PATTERN})[- ](?P<year>\d{{4}})",
)
DATE_PATTERN = f"{_WEEKDAY_PATTERN}(?:{'|'.join(_DATE_FORMATS)}){_TIME_PATTERN}"
_MAX_INTERVAL_RATIO = 31 / 28
"""The ratio of the longest to the shortest interval in a monthly series."""


@dataclass(frozen=True)
class ParsedDates:
    values: np.ndarray
    """Naive datetimes at one-second resolution; NaT where a cell is not a date."""
    day_first: bool | None = None
    is_order_guessed: bool = False
    """Whether the opposite day/month order would give different, equally valid dates."""


def parse_dates(text: pa.Array, day_first: bool | None) -> ParsedDates:
    """Parse trimmed `text` as dates. `day_first` applies only if the order is ambiguous."""
    try:
        pc.cast(text[:32], pa.timestamp("s"))
        return ParsedDates(pc.cast(text, pa.timestamp("s")).to_numpy(zero_copy_only=False))
    except pa.ArrowInvalid:
        pass
    values = np.full(len(text), np.datetime64("NaT", "s"))
    is_day_first, is_order_guessed = None, False
    for date_format in _DATE_FORMATS:
        pattern = _WEEKDAY_PATTERN + date_format + _TIME_PATTERN
        row_mask = match_cells(text, pattern) & np.isnat(values)
        if not row_mask.any():
            continue
        cells = text.filter(row_mask)
        groups = pc.extract_regex(cells, f"(?i)^{pattern}$")
        day, month = _extract_int_group(groups, "day", 1), _extract_month(groups)
        if date_format == _AMBIGUOUS_ORDER_PATTERN:
            is_day_first, is_order_guessed = _infer_day_first(cells, groups, day_first)
            day, month = (day, month) if is_day_first else (month, day)
        values[row_mask] = _build_datetimes(groups, day, month)
    return ParsedDates(values, is_day_first, is_order_guessed)


def _infer_day_first(
    cells: pa.Array, groups: pa.StructArray, day_first: bool | None
) -> tuple[bool, bool]:
    """Return whether the day comes first in `cells`, and whether that is a guess."""
    first_field, second_field = (_extract_int_group(groups, name) for name in ("day", "month"))
    day_first_margin = int((first_field > 12).sum()) - int((second_field > 12).sum())
    if day_first_margin:
        return day_first_margin > 0, False
    if day_first is not None:
        return day_first, False
    day_first_score, month_first_score = (
        _score_regularity(_build_datetimes(groups, day, month))
        for day, month in ((first_field, second_field), (second_field, first_field))
    )
    has_us_format = match_cells(cells, r"\d/.*|\d\d/\d/.*|.*[ap]m.*").any()
    is_day_first = (day_first_score, not has_us_format) > (month_first_score, has_us_format)
    return bool(is_day_first), bool((first_field != second_field).any())


def _score_regularity(dates: np.ndarray) -> int:
    """Return 2 if all `dates` are the start of a month, 1 if they are evenly spaced, else 0."""
    dates = np.unique(dates[~np.isnat(dates)])
    if len(dates) < 2:
        return 0
    if (dates == dates.astype("datetime64[M]")).all():
        return 2
    intervals = np.diff(np.unique(dates.astype("datetime64[D]"))).astype(int)
    return int(len(intervals) > 1 and intervals.max() <= _MAX_INTERVAL_RATIO * intervals.min())


def _extract_int_group(groups: pa.StructArray, name: str, default: int = 0) -> np.ndarray:
    if groups.type.get_field_index(name) < 0:
        return np.full(len(groups), default)
    digits = groups.field(name)
    return pc.cast(pc.if_else(pc.equal(digits, ""), str(default), digits), pa.int64()).to_numpy()


def _extract_month(groups: pa.StructArray) -> np.ndarray:
    month_texts = groups.field("month")
    if month_texts[0].as_py().isdigit():
        return _extract_int_group(groups, "month")
    return np.select(
        [match_cells(month_texts, f"(?:{month}).*") for month in _MONTH_PATTERNS],
        list(range(1, 13)),
    )


def _build_datetimes(groups: pa.StructArray, day: np.ndarray, month: np.ndarray) -> np.ndarray:
    year, hour, meridiem = (
        _extract_int_group(groups, "year"),
        _extract_int_group(groups, "hour"),
        groups.field("half"),
    )
    year = year + np.select([year < 50, year < 100], [2000, 1900])
    hour = np.select(
        [match_cells(meridiem, "am"), match_cells(meridiem, "pm")],
        [hour % 12, hour % 12 + 12],
        hour,
    )
    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    days = months.astype("datetime64[D]") + (day - 1)
    is_valid = (month >= 1) & (month <= 12) & (days.astype("datetime64[M]") == months)
    minute, second = (_extract_int_group(groups, name) for name in ("minute", "second"))
    seconds = hour * 3600 + minute * 60 + second
    is_valid &= (minute < 60) & (second <= 60) & (seconds <= 86_400)  # Allows 24:00.
    return np.where(is_valid, days.astype("datetime64[s]") + seconds, np.datetime64("NaT", "s"))
