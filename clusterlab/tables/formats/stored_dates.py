"""Convert the numbers that SPSS and Stata store for dates and times, by their display format.

pyreadstat converts only a few of these formats, and wraps durations at 24 hours.
"""

import re

import numpy as np
import pandas as pd

_SPSS_EPOCH, _STATA_EPOCH = np.datetime64("1582-10-14", "us"), np.datetime64("1960-01-01", "us")
_SECONDS_PER_DAY = 86_400
_MAX_SECONDS = 10_000 * 366 * _SECONDS_PER_DAY
_MIN_DATE, _MAX_DATE = np.datetime64("0001-01-01", "us"), np.datetime64("9999-12-31T23:59:59", "us")
_MONTHS_PER_PERIOD = {"m": 1, "q": 3, "h": 6, "y": 12}
_WEEKS_PER_YEAR = 52
"""Stata's last week of a year also holds the remaining one or two days."""


def convert_spss_dates(numbers: pd.Series, display_format: str) -> pd.Series:
    """Return `numbers` as dates or durations if `display_format` is temporal, else unchanged."""
    if re.match(r"[DM]?TIME", display_format):
        return pd.Series(_to_durations(numbers.to_numpy(np.float64)), numbers.index)
    if re.match(r"[AEJS]?DATE|QYR|MOYR|WKYR|YMDHMS", display_format):
        return _to_date_series(_SPSS_EPOCH + _to_durations(numbers.to_numpy(np.float64)), numbers)
    return numbers


def convert_stata_dates(numbers: pd.Series, display_format: str) -> pd.Series:
    """Return `numbers` as dates or durations if `display_format` is temporal, else unchanged.

    A week, month, quarter, half or year becomes its first day.
    """
    if not (match := re.match(r"%-?(?:t([cCdwmqhy])|d)(.*)", display_format)):
        return numbers
    unit, details, values = (match[1] or "d").lower(), match[2], numbers.to_numpy(np.float64)
    if unit == "c":
        durations = _to_durations(values / 1000)
        shows_only_time = re.fullmatch(r"(?i)(?:hh|mm|ss?|[ap]\.?m|[\W_])+", details)
        if shows_only_time and not (np.abs(values) > 365_000 * _SECONDS_PER_DAY).any():
            return pd.Series(durations, numbers.index)
        return _to_date_series(_STATA_EPOCH + durations, numbers)
    if unit == "d":
        months, days = np.zeros(len(values)), np.floor(values)
    elif unit == "w":
        months, days = 12 * (values // _WEEKS_PER_YEAR), 7 * np.floor(values % _WEEKS_PER_YEAR)
    else:
        periods = np.floor(values) - (1960 if unit == "y" else 0)
        months, days = _MONTHS_PER_PERIOD[unit] * periods, np.zeros(len(values))
    month_offsets = np.where(np.abs(months) < 12 * 10_000, months, np.nan).astype("timedelta64[M]")
    month_starts = _STATA_EPOCH.astype("datetime64[M]") + month_offsets
    return _to_date_series(month_starts + _to_durations(days * _SECONDS_PER_DAY), numbers)


def _to_durations(seconds: np.ndarray) -> np.ndarray:
    bounded_seconds = np.where(np.abs(seconds) < _MAX_SECONDS, seconds, np.nan)
    whole_seconds = np.floor(bounded_seconds)
    milliseconds = np.round(1000 * (bounded_seconds - whole_seconds))
    durations = whole_seconds.astype("timedelta64[s]") + milliseconds.astype("timedelta64[ms]")
    return durations.astype("timedelta64[us]")


def _to_date_series(dates: np.ndarray, numbers: pd.Series) -> pd.Series:
    """Return `dates` with the index of `numbers`, or `numbers` if one of them is no valid date."""
    is_valid = (dates >= _MIN_DATE) & (dates <= _MAX_DATE)
    return pd.Series(dates, numbers.index) if (is_valid | numbers.isna()).all() else numbers
