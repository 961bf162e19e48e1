"""Detect sentinel codes for missing values, such as 99 among answers from 1 to 5."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from clusterlab.runtime.formatting import format_count, format_value
from clusterlab.tables.cells.names import normalize_text
from clusterlab.tables.cells.strings import factorize_strings, to_string_array
from clusterlab.tables.inference.parsing import ParsedColumn

_LARGE_NEGATIVE_CODES = frozenset({-999, -999.9, -999.99, -9999, -9999.9, -99999, -999999})
_SMALL_NEGATIVE_CODES = (-99.99, -99.9, -99, -98, -97, -9, -8, -7)
_POSITIVE_CODES = frozenset(
    {10**digits - offset for digits in range(2, 10) for offset in (1, 2, 3)}
)
_POSITIVE_CODES |= {99.9, 999.9, 9999.9, 99.99, 999.99, 9999.99}
_SURVEY_CODE_PATTERN = re.compile(r"9*[6-9]|([5-8])\1+")
_NATURAL_BOUNDS = (0, 1, 100)
_MAX_CODE_COUNT = 4
_MAX_CODE_FRACTION = 0.3
"""More answers than this beyond a gap in a scale are a group of respondents."""
_MIN_MEASURED_VALUES = 10


def mask_detected_codes(
    parsed: ParsedColumn,
    name: str,
    shared_codes: Collection[str] = (),
    negative_only: bool = False,
) -> ParsedColumn:
    """Replace with NaN each sentinel code in `parsed` for which the evidence is strong.

    That is an impossible sign, an order of magnitude beyond the other values, or being one of
    `shared_codes`. Any other outlying code is kept, and listed in `suspected_missing`.
    """
    values = parsed.values
    if values.dtype.kind != "f" or parsed.unit:
        return parsed
    codes, positive_codes = _find_large_negative_codes(values), []
    if not negative_only:
        codes = codes or _find_small_negative_codes(values)
        codes = sorted({*codes, *find_shared_codes(values, shared_codes)})
        positive_codes = [code for code in _find_positive_codes(values) if code not in codes]
    if positive_codes and not _has_strong_evidence(values, positive_codes, shared_codes):
        texts = _format_codes(positive_codes)
        count_text = format_count(np.isin(values, positive_codes).sum(), "cell")
        note = (
            f"In “{name}”, {' and '.join(texts)} ({count_text}) may be a code for a gap, but "
            "was kept as a value."
        )
        parsed, positive_codes = replace(_append_note(parsed, note), suspected_missing=texts), []
    if not (codes := sorted(codes + positive_codes)):
        return parsed
    is_code, texts = np.isin(values, codes), _format_codes(codes)
    clause = f"{' and '.join(texts)} {'was' if len(texts) == 1 else 'were'} taken"
    note = f"In “{name}”, {clause} to mean a gap ({format_count(is_code.sum(), 'cell')})."
    masked_values = np.where(is_code, np.nan, values)
    return replace(_append_note(parsed, note), values=masked_values, missing=texts)


def find_outlying_codes(values: np.ndarray) -> tuple[str, ...]:
    """Return the repeated integers at either end of `values` that lie beyond a gap.

    One column is no proof: they are codes only if other columns have them too.
    """
    codes = []
    for extreme in (np.fmin.reduce(values), np.fmax.reduce(values)):
        if (
            extreme.is_integer()
            and extreme not in _NATURAL_BOUNDS
            and (values == extreme).sum() > 1
        ):
            outliers, others = _split_at_gap(values, extreme)
            if len(outliers) and _is_code_gap(values, outliers, others):
                codes += outliers.tolist()
    return _format_codes(codes)


def find_shared_codes(values: np.ndarray, shared_codes: Collection[str]) -> list[float]:
    """Return the `shared_codes` that lie beyond a gap at either end of `values`, even once."""
    codes = []
    for extreme in (np.fmin.reduce(values), np.fmax.reduce(values)) if shared_codes else ():
        if format_value(float(extreme)) in shared_codes:
            outliers, others = _split_at_gap(values, extreme, shared_codes)
            gap = np.abs(outliers[:, None] - others[[0, -1]]).min() if len(outliers) else 0
            if gap and gap > min(np.ptp(others) / 3, abs(extreme) * 0.75):
                codes += outliers.tolist()
    return codes


def _split_at_gap(
    values: np.ndarray, extreme: float, allowed_codes: Collection[str] | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Split the distinct `values` at the widest gap among the few nearest to `extreme`.

    Return the integers beyond the gap, which may be none, and the other values.
    """
    distinct = np.unique(values[np.isfinite(values)])
    inward = distinct if extreme < 0 else distinct[::-1]
    gaps = np.abs(np.diff(inward[: _MAX_CODE_COUNT + 1]))
    is_allowed = [
        value.is_integer()
        and value * extreme > 0
        and (allowed_codes is None or format_value(value) in allowed_codes)
        for value in inward[: len(gaps)].tolist()
    ]
    gaps = gaps * np.logical_and.accumulate(np.array(is_allowed, bool))
    has_gap = len(distinct) > 2 and inward[0] == extreme and gaps.max() > 1
    count = int(gaps.argmax()) + 1 if has_gap else 0
    return np.sort(inward[:count]), np.sort(inward[count:])


def _is_code_gap(values: np.ndarray, outliers: np.ndarray, others: np.ndarray) -> bool:
    """Return whether `outliers` lie far enough from the `others` of `values` to be codes."""
    if len(others) < 2:
        return False
    if outliers[0] < 0:  # A scale from -3 to 3 may lack its 0.
        return bool(others[0] > outliers[-1] / 10 and outliers[0] != -others[-1])
    # In counts that are mostly 0, a gap below the largest value is usual.
    if (values == 0).mean() > 0.5 and set(_format_codes(outliers)[-1]) != {"9"}:
        return False
    is_scale = others[0] in (0, 1) and (np.diff(others) == 1).all() and others[-1] <= 10
    if is_scale and all(_SURVEY_CODE_PATTERN.fullmatch(code) for code in _format_codes(outliers)):
        return bool(np.isin(values, outliers).mean() <= _MAX_CODE_FRACTION)
    is_far = outliers[0] - others[-1] > 3 * max(np.ptp(others), others[-1])
    return bool(is_far and len(outliers) == 1 and len(others) >= _MIN_MEASURED_VALUES)


def _format_codes(codes: Iterable[float]) -> tuple[str, ...]:
    return tuple(format_value(float(code)) for code in codes)


def _append_note(parsed: ParsedColumn, note: str) -> ParsedColumn:
    return replace(parsed, note=" ".join(filter(None, [parsed.note, note])))


def _has_strong_evidence(
    values: np.ndarray, positive_codes: list[float], shared_codes: Collection[str]
) -> bool:
    """Return whether `positive_codes` are in `shared_codes` or ten times all other `values`.

    The code is rounded up to its power of ten, so that 99 is ten times a scale up to 10.
    """
    power_of_ten = 10 ** np.ceil(np.log10(positive_codes[0]))
    return bool(
        any(code in shared_codes for code in _format_codes(positive_codes))
        or power_of_ten >= 10 * values[values < positive_codes[0]].max()
    )


def _find_large_negative_codes(values: np.ndarray) -> list[float]:
    """Find an instrument code such as -999, unless `values` has other large negative numbers."""
    code = np.fmin.reduce(values)
    if code not in _LARGE_NEGATIVE_CODES and (code != -99 or (values == code).sum() < 2):
        return []
    return [] if (values[values != code] < code / 10).any() else [code]


def _find_small_negative_codes(values: np.ndarray) -> list[float]:
    """Find survey codes such as -9, -8 and -7 among otherwise non-negative `values`."""
    if np.fmin.reduce(values) not in _SMALL_NEGATIVE_CODES:
        return []
    is_code = np.isin(values, _SMALL_NEGATIVE_CODES)
    other_values = np.unique(values[~is_code & ~np.isnan(values)])
    if is_code.sum() < 2 or len(other_values) < 2 or other_values[0] < 0:
        return []
    is_outlier = other_values[0] - values[is_code].max() > 1.25 * np.ptp(other_values)
    return np.unique(values[is_code]).tolist() if is_outlier else []


def _find_positive_codes(values: np.ndarray) -> list[float]:
    """Find survey nonresponse codes such as 99 or 9999, and the two integers below them."""
    maximum = np.fmax.reduce(values)
    if maximum not in _POSITIVE_CODES:
        return []
    is_code = np.isin(values, [code for code in _POSITIVE_CODES if maximum - 2 <= code <= maximum])
    other_values = np.unique(values[~is_code & ~np.isnan(values)])
    if is_code.sum() < 2 or len(other_values) < 2:
        return []
    is_outlier = maximum > 2 * other_values[-1] and maximum - other_values[-1] > 1.5 * (
        other_values[-1] - max(other_values[0], 0)
    )
    is_price_list = (np.floor(other_values) % 10 == 9).mean() > 0.5  # As in 9, 19, 29 and 99.
    return np.unique(values[is_code]).tolist() if is_outlier and not is_price_list else []


def mask_missing_codes(cells: pd.Series, codes: Sequence[str]) -> pd.Series:
    """Return `cells` with nulls in place of `codes`. A categorical dtype is preserved."""
    if not codes:
        return cells
    if isinstance(cells.dtype, pd.CategoricalDtype):
        categories = cells.cat.categories
        is_code = match_missing_codes(categories.to_series(), codes)
        return cells.cat.remove_categories(categories[is_code])
    return cells.astype(object).mask(match_missing_codes(cells, codes), None).infer_objects()


def match_missing_codes(cells: pd.Series, codes: Sequence[str]) -> np.ndarray:
    """Return a mask of the `cells` that equal one of `codes`, numerically or ignoring case."""
    factorized = factorize_strings(to_string_array(cells))
    normalized_values = pc.replace_substring_regex(factorized.values, r"^(-?\d+)[.,]0{1,2}$", r"\1")
    normalized_codes = {normalize_text(code) for code in codes}
    is_match = [normalize_text(text) in normalized_codes for text in normalized_values.to_pylist()]
    return factorized.broadcast_to_rows(np.array(is_match, bool), False)
