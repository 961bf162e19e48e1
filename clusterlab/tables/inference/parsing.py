"""Parse a column of any dtype into numbers, dates or factorized text."""

import re
from dataclasses import dataclass, replace
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from clusterlab.runtime.formatting import format_count, format_list, format_value
from clusterlab.runtime.indices import sample_evenly_spaced_indices
from clusterlab.tables.cells.currencies import find_conflicting_currencies
from clusterlab.tables.cells.dates import DATE_PATTERN, parse_dates
from clusterlab.tables.cells.decorations import DECORATED_NUMBER_PATTERN, strip_decorations
from clusterlab.tables.cells.durations import DURATION_PATTERN, convert_seconds, parse_durations
from clusterlab.tables.cells.numbers import (
    NUMBER_PATTERN,
    normalize_digits,
    parse_numbers_with_mismatches,
    parse_plain_numbers,
)
from clusterlab.tables.cells.option_lists import has_option_lists
from clusterlab.tables.cells.strings import (
    Factorized,
    StringArray,
    factorize_strings,
    is_missing,
    match_cells,
    to_mask,
    to_string_array,
)
from clusterlab.tables.cells.suffixes import SUFFIXED_NUMBER_PATTERN
from clusterlab.tables.inference.cues import Cue, find_header_cues
from clusterlab.tables.metadata import Kind

PERCENT_DIVISION_REMARK = "cells typed with “%” were divided by 100, to match the others"
MAX_EXACT_INTEGER = 2.0**53
_MAX_UNPARSED_FRACTION = 0.2
_HEMISPHERE_BY_CUE = {Cue.LATITUDE: "N", Cue.LONGITUDE: "E"}


@dataclass(frozen=True)
class Locale:
    """The file's number and date conventions, applied to columns that are ambiguous."""

    decimal: str | None = None
    day_first: bool | None = None
    detect_missing_codes: bool = False
    """Whether sentinels such as -999 may denote missing values: true for files, false for arrays.
    """
    note: str | None = None
    shared_codes: frozenset[str] = frozenset()
    """The sentinel codes that are outliers in several columns of the file."""
    is_censored: bool = False
    """Whether "ND" is known to denote a value below a detection limit."""
    base_suffix: str = ""
    """The unit or sign of the column being parsed, if known."""


@dataclass(frozen=True)
class ParsedColumn:
    values: np.ndarray
    """float64 or datetime64."""
    note: str | None = None
    day_first: bool | None = None
    unit: str = ""
    """The unit of a time or duration column."""
    missing: tuple[str, ...] = ()
    """The sentinel codes that were treated as missing."""
    suspected_missing: tuple[str, ...] = ()
    """The sentinel codes that were kept as values, since the evidence is weak."""
    is_censored: bool = False
    is_order_guessed: bool = False
    currencies: tuple[str, ...] = ()
    """The currency symbols of a column that mixes currencies."""
    base_suffix: str = ""


def parse_column(
    cells: pd.Series, name: str, locale: Locale, expected_kind: Kind | None = None, unit: str = ""
) -> ParsedColumn | Factorized:
    """Parse `cells` as numbers or dates if possible; otherwise return their factorized text.

    If `expected_kind` is MEASURE or DATE, cells that do not parse as that kind become missing.
    Durations are converted to `unit`, if given.
    """
    kind = cells.dtype.kind
    if kind in "iuf" or (kind == "b" and expected_kind == Kind.MEASURE):
        values = cells.to_numpy(np.float64, na_value=np.nan)
        exceeds_precision = (
            kind != "f" and not expected_kind and (np.abs(values) >= MAX_EXACT_INTEGER).any()
        )
        return (
            factorize_strings(to_string_array(cells)) if exceeds_precision else ParsedColumn(values)
        )
    if kind == "m":
        seconds = cells.dt.total_seconds().to_numpy(np.float64, na_value=np.nan)
        durations = convert_seconds(seconds, name, unit)
        return ParsedColumn(
            durations.values, _format_duration_note(name, durations.unit), unit=durations.unit
        )
    if kind == "M":
        return ParsedColumn(pd.to_datetime(cells).dt.tz_localize(None).to_numpy("datetime64[us]"))
    text = to_string_array(cells)
    plain_values = None if expected_kind == Kind.DATE else parse_plain_numbers(text, locale.decimal)
    may_have_commas = plain_values is None or locale.decimal == ","
    if may_have_commas and not expected_kind and has_option_lists(text):
        return factorize_strings(text)
    if plain_values is not None and (expected_kind or not _is_lossy_as_number(text, plain_values)):
        return ParsedColumn(plain_values)
    distinct_texts = factorize_strings(text)
    may_be_duration, may_be_number, may_be_date = _detect_candidate_types(
        distinct_texts, expected_kind
    )
    if not (may_be_duration or may_be_number or may_be_date):
        return distinct_texts
    factorized, is_forced = (
        replace(distinct_texts, values=normalize_digits(distinct_texts.values)),
        expected_kind is not None,
    )
    return (
        (may_be_duration and _parse_duration_column(factorized, name, unit))
        or (may_be_number and _parse_number_column(cells, factorized, name, locale, is_forced))
        or (may_be_date and _parse_date_column(factorized, name, locale, is_forced))
        or distinct_texts
    )


def _extract_stored_numbers(cells: pd.Series) -> np.ndarray | None:
    """Return the `cells` stored as numbers (others NaN), to which no decimal mark applies."""
    if isinstance(cells.dtype, pd.StringDtype):
        return None
    numeric_types = (int, float, Decimal, np.integer, np.floating)
    return np.array(
        [
            float(format_value(cell))
            if isinstance(cell, numeric_types) and type(cell) is not bool
            else np.nan
            for cell in cells
        ]
    )


def _detect_candidate_types(
    factorized: Factorized, expected_kind: Kind | None
) -> tuple[bool, bool, bool]:
    """Return whether to try parsing the whole column as durations, as numbers and as dates."""
    if expected_kind:
        return (
            expected_kind == Kind.MEASURE,
            expected_kind == Kind.MEASURE,
            expected_kind == Kind.DATE,
        )
    sample = normalize_digits(
        factorized.values.take(sample_evenly_spaced_indices(len(factorized.values), 200))
    )
    # Prefilter with `re`: Arrow compiles each pattern per call, which is slow on wide tables.
    joined = "\n".join(text[:40] for text in sample.to_pylist())
    if not re.search(r"\d", joined):
        return False, False, False
    may_be_duration = (
        re.search(r"(?i)\d(?::\d| ?[dhms])", joined) and match_cells(sample, DURATION_PATTERN).any()
    )
    may_be_number = (
        match_cells(sample, NUMBER_PATTERN).any()
        or match_cells(sample, f"{DECORATED_NUMBER_PATTERN}|{SUFFIXED_NUMBER_PATTERN}").mean() > 0.5
    )
    return bool(may_be_duration), bool(may_be_number), bool(match_cells(sample, DATE_PATTERN).any())


def _parse_duration_column(factorized: Factorized, name: str, unit: str) -> ParsedColumn | None:
    durations = parse_durations(factorized.values, name, unit)
    if durations is None:
        return None
    values = factorized.broadcast_to_rows(durations.values, np.nan)
    if not (unit or _is_mostly_parsed(factorized, values)):
        return None
    notes = [
        _format_duration_note(name, durations.unit),
        _format_unparsed_note(factorized, values, name, "time"),
    ]
    return ParsedColumn(values, " ".join(filter(None, notes)), unit=durations.unit)


def _format_duration_note(name: str, unit: str) -> str:
    return f"“{name}” holds times, which were read as {unit}."


def _parse_number_column(
    cells: pd.Series, factorized: Factorized, name: str, locale: Locale, is_forced: bool
) -> ParsedColumn | None:
    base_suffix = locale.base_suffix or next(
        (suffix for cue, suffix in _HEMISPHERE_BY_CUE.items() if cue in find_header_cues(name)), ""
    )
    stripped = strip_decorations(factorized.values, is_forced, locale.is_censored, base_suffix)
    factorized, remarks = replace(factorized, values=stripped.text), list(stripped.remarks)
    stored_values = _extract_stored_numbers(cells)
    is_text = np.full(len(stripped.text), stored_values is None)
    if stored_values is not None:
        is_text[factorized.codes[np.isnan(stored_values) & (factorized.codes >= 0)]] = True
    numbers, is_mark_mismatch = np.full(len(is_text), np.nan), np.zeros(len(is_text), bool)
    numbers[is_text], is_mark_mismatch[is_text] = parse_numbers_with_mismatches(
        stripped.text.filter(is_text), locale.decimal, name
    )
    values = factorized.broadcast_to_rows(numbers * stripped.factors, np.nan)
    if stored_values is not None:
        values = np.where(np.isnan(stored_values), values, stored_values)
    digits = pc.ascii_ltrim(factorized.values, " '").take(
        pa.array(factorized.codes, mask=factorized.codes < 0)
    )
    if not is_forced and (
        not _is_mostly_parsed(factorized, values) or _is_lossy_as_number(digits, values)
    ):
        return None
    if is_mark_mismatch.any():
        example = pc.min(stripped.text.filter(is_mark_mismatch)).as_py()
        remarks.append(f"“{example}” was read with another decimal mark than the rest")
    if (is_percent := _find_percentages_among_fractions(factorized, values)) is not None:
        values = np.where(is_percent, values / 100, values)
        remarks.append(PERCENT_DIVISION_REMARK)
    if currencies := find_conflicting_currencies(stripped.text.filter(~np.isnan(numbers))):
        remarks.append(f"amounts in {format_list(currencies)} were read without conversion")
    notes = [f"In “{name}”, {'; '.join(remarks)}."] if remarks else []
    notes.append(_format_unparsed_note(factorized, values, name, "number"))
    return ParsedColumn(
        values,
        " ".join(filter(None, notes)) or None,
        is_censored=stripped.is_censored,
        currencies=tuple(currencies),
        base_suffix=stripped.base_suffix,
    )


def _find_percentages_among_fractions(
    factorized: Factorized, values: np.ndarray
) -> np.ndarray | None:
    """Return a mask of the rows written as 10%, if the other `values` are fractions such as 0.1."""
    is_percent = factorized.broadcast_to_rows(to_mask(pc.ends_with(factorized.values, "%")), False)
    is_nonzero = np.abs(values) > 0
    if not ((is_percent & is_nonzero).any() and (~is_percent & is_nonzero).any()):
        return None
    percent_median, plain_median = (
        np.median(np.abs(values[row_mask & is_nonzero])) for row_mask in (is_percent, ~is_percent)
    )
    return is_percent if percent_median > 10 * plain_median else None


def _parse_date_column(
    factorized: Factorized, name: str, locale: Locale, is_forced: bool
) -> ParsedColumn | None:
    dates = parse_dates(factorized.values, locale.day_first)
    values = factorized.broadcast_to_rows(dates.values, "NaT")
    if not is_forced and not _is_mostly_parsed(factorized, values):
        return None
    notes = [_format_unparsed_note(factorized, values, name, "date")]
    if dates.is_order_guessed:
        first_field = "day" if dates.day_first else "month"
        notes.append(
            f"The dates in “{name}” fit either order; the {first_field} was taken to be first."
        )
    note = " ".join(filter(None, notes)) or None
    return ParsedColumn(values, note, dates.day_first, is_order_guessed=dates.is_order_guessed)


def is_integral(values: np.ndarray) -> bool:
    """Return whether no value has a fractional part. Check in chunks, to exit early."""
    if len(values) and float(values[0]) % 1 > 0:
        return False
    chunks = (values[start : start + 2**15] for start in range(0, len(values), 2**15))
    return not any((np.floor(chunk) < chunk).any() for chunk in chunks)


def _is_lossy_as_number(digits: StringArray, values: np.ndarray) -> bool:
    """Return whether parsing `digits` as numbers would drop leading zeros or lose precision."""
    if not is_integral(values[:64]):
        return False
    is_suspect = ((values >= 1) & to_mask(pc.starts_with(digits, "0"))) | (
        values >= MAX_EXACT_INTEGER
    )
    if not (is_suspect.any() and is_integral(values)):
        return False
    return bool(match_cells(digits.filter(is_suspect), r"\d[\d ]*").any())


def _find_unparsed_cells(factorized: Factorized, values: np.ndarray) -> np.ndarray:
    return np.isnan(values) & factorized.broadcast_to_rows(~is_missing(factorized.values), False)


def _is_mostly_parsed(factorized: Factorized, values: np.ndarray) -> bool:
    is_unparsed, parsed_count = (
        _find_unparsed_cells(factorized, values),
        int((~np.isnan(values)).sum()),
    )
    max_unparsed = max(
        _MAX_UNPARSED_FRACTION * (parsed_count + is_unparsed.sum()), 1 if parsed_count > 2 else 0
    )
    # "5+" or "3-5" among 0 to 2, or A17 among ticket numbers, is a valid value. Such a column is
    # a category or a code, unless these values are rare.
    unparsed_texts = factorized.values.take(np.unique(factorized.codes[is_unparsed]))
    if match_cells(unparsed_texts, r"\d+\+|[a-z]+-?\d+|\d+[a-z]|\d+ ?[-–] ?\d+").any():
        max_unparsed = max(max_unparsed / 4, 1 if parsed_count > 9 else 0)
    return parsed_count > 0 and is_unparsed.sum() <= max_unparsed


def _format_unparsed_note(
    factorized: Factorized, values: np.ndarray, name: str, type_name: str
) -> str:
    is_unparsed = _find_unparsed_cells(factorized, values)
    if not is_unparsed.any():
        return ""
    unparsed_texts = (
        pc.unique(factorized.values.take(factorized.codes[is_unparsed])).sort()[:1000].to_pylist()
    )
    return (
        f"In “{name}”, {format_count(int(is_unparsed.sum()), 'cell')} that held no {type_name} "
        f"({format_list(unparsed_texts, 3)}) became "
        f"{'a gap' if is_unparsed.sum() == 1 else 'gaps'}."
    )


def to_numbers(values: pd.Series) -> np.ndarray | None:
    """Convert parsed `values` to float64 with NaN for missing; return None if non-numeric."""
    if values.dtype.kind == "f":
        return values.to_numpy()
    if values.dtype.kind == "M":
        return (values.to_numpy() - np.datetime64(0, "s")) / np.timedelta64(1, "D")
    if getattr(values.dtype, "ordered", False):
        return values.cat.codes.where(values.notna()).to_numpy(np.float64)
    codes, unique = pd.factorize(values)
    try:
        return np.append(np.asarray(unique, dtype=object).astype(np.float64), np.nan)[codes]
    except TypeError, ValueError:
        return None
