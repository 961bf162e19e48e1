"""Parse formatted numbers: decimal commas, thousands separators, currency,
parentheses and units.
"""

import re
import string
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from clusterlab.runtime.errors import ClusterlabError
from clusterlab.tables.cells.currencies import (
    CURRENCY_PREFIX_PATTERN,
    CURRENCY_SIGNS,
    CURRENCY_SUFFIX_PATTERN,
)
from clusterlab.tables.cells.option_lists import has_option_lists
from clusterlab.tables.cells.strings import StringArray, is_missing, match_cells, to_mask

_SPACES = " \u00a0\u202f\u2009"
_MINUS_SIGNS = "-−–‐‑"
UNIT_PATTERN = (
    r"[kmµ]?g|[kcmµn]?m[²³]?|m?l|lbs?|oz|ft|mi|km/h|mph|m?s|sec|mins?|h|hrs?|kcal|kwh?|°[cf]?"
    r"|(?:year|yr|month|week|day|hour|minute)s?"
)
_INFINITY_PATTERN = r"inf|infinity|∞"
_AFFIX_CHARACTERS = (
    _SPACES + _MINUS_SIGNS + "—" + CURRENCY_SIGNS + string.ascii_letters + "+()*†%‰'°µ²³/łŁčČ∞"
)
_AMBIGUOUS_NUMBER_PATTERN = r"(?:[^\d.,]|\pL\.)*[1-9]\d{0,2}[.,]\d{3}(?:[^\d.,]|\pL\.)*"
_COMMON_MISSING = pa.array(["NA", "N/A", "n/a", "NULL", "null", "None", "?", "-", ".", ""])
_SAMPLE_SIZE = 200
_DECISIVE_VOTE_MARGIN = 5


class AmbiguousFileError(ClusterlabError):
    """The file can be read in two ways; pass one of `choices` as `keyword` of `read_table`."""

    def __init__(self, message: str, keyword: str, choices: dict[str, str]) -> None:
        super().__init__(message)
        self.keyword = keyword
        self.choices = choices
        """Maps each possible value of `keyword` to a user-facing description."""


def _build_number_pattern(decimal: str, unit: str = "") -> str:
    decimal_pattern, thousands_separator = (r"\.", ",") if decimal == "." else (",", r"\.")
    integer_part = (
        rf"\d+|[1-9]\d{{0,2}}(?:[{thousands_separator}{_SPACES}'’]\d{{3}})+"
        rf"|[1-9]\d?(?:{thousands_separator}\d\d)+{thousands_separator}\d{{3}}"
    )
    digits = (
        rf"(?:(?:{integer_part})(?:{decimal_pattern}\d*)?|{decimal_pattern}\d"
        rf"+)(?:e[{_MINUS_SIGNS}+]?\d+)?|{_INFINITY_PATTERN}"
    )
    digits += f"|(?:{integer_part}){decimal_pattern}[-–—]+"  # A whole price, as in 92,-.
    whitespace, sign = f"[{_SPACES}]*", f"[{_MINUS_SIGNS}+]"
    prefix = rf"(?:(?:{CURRENCY_PREFIX_PATTERN}){whitespace})?"
    suffix = rf"(?:{whitespace}(?:{CURRENCY_SUFFIX_PATTERN}|%|‰{unit and '|' + unit}))?[*†]*"
    amount = f"{prefix}(?:{digits}){suffix}"
    return (
        rf"'?{prefix}(?:{sign}{whitespace})?{amount}|{prefix}\({whitespace}{amount}{whitespace}\){suffix}"
        rf"|{amount}[{_MINUS_SIGNS}]"
    )


NUMBER_PATTERN = (
    f"{_build_number_pattern('.', UNIT_PATTERN)}|{_build_number_pattern(',', UNIT_PATTERN)}"
)


def normalize_digits(text: pa.Array) -> pa.Array:
    """Apply NFKC to the cells of `text` that contain full-width (East Asian) digits."""
    if pc.all(pc.string_is_ascii(text)).as_py() is not False:
        return text
    has_full_width = pc.match_substring_regex(text, r"[\x{ff10}-\x{ff19}]")
    return (
        pc.if_else(has_full_width, pc.utf8_normalize(text, "NFKC"), text)
        if pc.any(has_full_width).as_py()
        else text
    )


def parse_plain_numbers(text: StringArray, decimal: str | None = None) -> np.ndarray | None:
    """Cast `text` to floats (the fast path); return None unless all cells are plain numbers."""
    if decimal == ",":
        if pc.any(pc.match_substring(text, ".")).as_py():
            return None
        text = pc.replace_substring(text, ",", ".")
    for allow_missing in (False, True):
        try:
            # A failing cast is slow, so try the first 32 cells first.
            for chunk in (text[:32], text) if len(text) > 256 else (text,):
                if allow_missing:
                    chunk = pc.if_else(pc.is_in(chunk, _COMMON_MISSING), None, chunk)
                values = pc.cast(chunk, pa.float64())
        except pa.ArrowInvalid:
            continue
        return values.to_numpy(zero_copy_only=False)
    return None


def parse_numbers(text: pa.Array, decimal: str | None, name: str) -> np.ndarray:
    """Parse trimmed `text` as floats, with NaN for non-numeric cells."""
    return parse_numbers_with_mismatches(text, decimal, name)[0]


def parse_numbers_with_mismatches(
    text: pa.Array, decimal: str | None, name: str
) -> tuple[np.ndarray, np.ndarray]:
    """Return the parsed numbers, and a mask of cells that use the other decimal mark.

    `decimal` is the file's mark. The column overrides it only if many of its cells disagree.
    """
    unit = _find_common_unit(text)
    matches_by_mark = {mark: match_cells(text, _build_number_pattern(mark, unit)) for mark in ".,"}
    ambiguous_cells = text.filter(
        matches_by_mark["."]
        & matches_by_mark[","]
        & to_mask(pc.match_substring_regex(text, r"\d[.,]"))
    )
    point_margin = int(matches_by_mark["."].sum()) - int(matches_by_mark[","].sum())
    if _is_decisive(point_margin, len(ambiguous_cells)) and (
        decimal is None or 4 * abs(point_margin) > len(ambiguous_cells)
    ):
        mark = "." if point_margin > 0 else ","
    elif decimal is None and len(
        ambiguous_commas := ambiguous_cells.filter(pc.match_substring(ambiguous_cells, ","))
    ):
        raise _build_ambiguity_error(ambiguous_commas[0].as_py(), name)
    else:
        mark = decimal or "."
    other_mark = "," if mark == "." else "."
    values, is_mismatch = (
        np.full(len(text), np.nan),
        matches_by_mark[other_mark] & ~matches_by_mark[mark],
    )
    for row_mark, row_mask in ((mark, matches_by_mark[mark]), (other_mark, is_mismatch)):
        if row_mask.any():
            values[row_mask] = _convert_to_floats(text.filter(row_mask), row_mark)
    return values, is_mismatch


def _is_decisive(margin: int, ambiguous_count: int) -> bool:
    """Return whether `margin` decides the mark.

    A margin of 1 may be a typo, so it decides at most one ambiguous cell.
    """
    return abs(margin) > 1 or (margin != 0 and ambiguous_count <= 1)


def _find_common_unit(text: pa.Array) -> str:
    """Return a pattern for the only unit in `text`, or "" if its units are absent or mixed."""
    cells_with_unit = text.filter(
        match_cells(text, rf".*\d ?(?:{UNIT_PATTERN})[)*†{_MINUS_SIGNS[1:]}-]*")
    )
    suffixes = pc.replace_substring_regex(cells_with_unit, r"^.*\d ?", "")
    units = pc.unique(pc.ascii_lower(pc.utf8_rtrim(suffixes, f")*†{_MINUS_SIGNS}")))
    singular_units = {unit.removesuffix("s") or unit for unit in units.to_pylist()}
    # A one-letter suffix (seat 12L, class 7g) is a unit only if at least half the cells have it.
    if len(singular_units) != 1 or (
        len(min(singular_units)) == 1 and 2 * len(cells_with_unit) < len(text)
    ):
        return ""
    return re.escape(min(singular_units)) + "s?"


def _convert_to_floats(text: pa.Array, decimal: str) -> np.ndarray:
    text = pc.replace_substring_regex(text, r"\pL\.", "")  # The period in "Rs." is no decimal mark.
    is_negative = match_cells(text, rf"[^\d]*[{_MINUS_SIGNS}(].*|.*[^.,–—-][{_MINUS_SIGNS}]")
    digits = pc.utf8_trim(text, _AFFIX_CHARACTERS)
    digits = pc.replace_substring(digits, "," if decimal == "." else ".", "")
    digits = pc.replace_substring(digits, ",", ".") if decimal == "," else digits
    if not match_cells(digits, r"[\d.e+-]+").all():
        digits = pc.replace_substring_regex(digits, f"[{_MINUS_SIGNS}]", "-")
        digits = pc.replace_substring_regex(digits, r"[^\d.eE+-]", "")
        digits = pc.if_else(pc.equal(digits, ""), "inf", digits)
    values = pc.cast(digits, pa.float64()).to_numpy()
    return np.where(is_negative, -values, values)


def detect_decimal_mark(
    columns: Sequence[tuple[str, StringArray]], separator: str | None, default: str | None
) -> tuple[str | None, str | None]:
    """Return the decimal mark of `columns` or None, and a note if the evidence is weak."""
    sample = [(name, text[:_SAMPLE_SIZE]) for name, text in columns]
    mark, ambiguous_columns = _vote_on_decimal_mark(sample)
    if mark is None and ambiguous_columns:
        mark, ambiguous_columns = _vote_on_decimal_mark(columns)
    if mark or default or not ambiguous_columns:
        return mark or default, None
    # A column with 850 and 1,200 holds integers: three fixed decimals would give 850,000.
    integer_columns = [
        column
        for column in ambiguous_columns
        if match_cells(column[1], r"[^\d.,]*\d{3}[^\d.,]*").any()
    ]
    name, text = (integer_columns or ambiguous_columns)[0]
    example = text.filter(match_cells(text, _AMBIGUOUS_NUMBER_PATTERN))[0].as_py()
    if integer_columns:
        mark = "." if "," in example else ","
    elif separator == "," and "." in example:
        return ".", None
    elif separator == "," or example[0] in "$£" or ("." in example and separator != ";"):
        mark = "."
    else:
        raise _build_ambiguity_error(example, name)
    return mark, (
        f"“{example}” in “{name}” was read as {_parse_number(example, mark):g}. If that is wrong, "
        "choose "
        "the other decimal mark."
    )


def _vote_on_decimal_mark(
    columns: Sequence[tuple[str, StringArray]],
) -> tuple[str | None, list[tuple[str, StringArray]]]:
    """Return the majority decimal mark of `columns`, and the columns that are ambiguous."""
    votes = {".": 0.0, ",": 0.0}
    ambiguous_columns = []
    for name, cells in columns:
        if abs(votes["."] - votes[","]) >= _DECISIVE_VOTE_MARGIN:
            break
        text = pc.utf8_trim_whitespace(cells.drop_null())
        cells_with_mark = text.filter(to_mask(pc.match_substring_regex(text, r"[.,][-–\d]")))
        if len(cells_with_mark) == 0 or has_option_lists(text):
            continue
        ambiguous_count, point_margin = (
            int(match_cells(cells_with_mark, _AMBIGUOUS_NUMBER_PATTERN).sum()),
            _compute_point_margin(cells_with_mark),
        )
        if point_margin is not None and _is_decisive(point_margin, ambiguous_count):
            # Each ambiguous cell reduces the weight of the column's vote.
            votes["." if point_margin > 0 else ","] += abs(point_margin) / (
                abs(point_margin) + ambiguous_count / 4
            )
        elif point_margin is not None and ambiguous_count:
            ambiguous_columns.append((name, text))
    return (max(votes, key=votes.__getitem__) if any(votes.values()) else None), ambiguous_columns


def _compute_point_margin(cells: StringArray) -> int | None:
    """Return decimal-point matches minus decimal-comma matches; None if `cells` are mostly
    non-numeric.
    """
    with suppress(pa.ArrowInvalid):
        pc.cast(cells[:32], pa.float64())
        if (margin := int((~match_cells(cells[:32], _AMBIGUOUS_NUMBER_PATTERN)).sum())) > 2:
            return margin
    stripped = pc.replace_substring_regex(cells, r"^[<>≤≥=]+ ?| ?[A-Za-z+]{1,3}$", "")
    matches_point, matches_comma = (
        match_cells(stripped, _build_number_pattern(mark, UNIT_PATTERN)) for mark in ".,"
    )
    is_numeric = 2 * (matches_point | matches_comma).sum() > (~is_missing(cells)).sum()
    return int(matches_point.sum()) - int(matches_comma.sum()) if is_numeric else None


def _parse_number(text: str, decimal: str) -> float:
    return float(_convert_to_floats(pa.array([text]), decimal)[0])


def _build_ambiguity_error(example: str, name: str) -> AmbiguousFileError:
    point_value, comma_value = (_parse_number(example, mark) for mark in ".,")
    return AmbiguousFileError(
        f"“{example}” in the column “{name}” is ambiguous: "
        f"it could mean {point_value:g} or {comma_value:g}, "
        "and nothing else in the file shows which. Choose the decimal mark: a point or a comma.",
        "decimal",
        {
            ".": f"Point: {example} means {point_value:g}",
            ",": f"Comma: {example} means {comma_value:g}",
        },
    )
