"""Strip decorations from numbers: status flags, limits, multipliers and scale end labels.

Each rule examines the whole column: "12B" is twelve billion in a column with "8K", but a seat
number in one with "12A". `expect_numbers` means that the column is known to be numeric, so the
rules require no further evidence.
"""

import re
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from clusterlab.tables.cells.currencies import CURRENCY_SIGNS
from clusterlab.tables.cells.numbers import NUMBER_PATTERN, UNIT_PATTERN
from clusterlab.tables.cells.strings import match_cells
from clusterlab.tables.cells.suffixes import convert_suffixes

_FLAG_PATTERN = (
    r"(?:\pZ[bcdefnprsuz]{1,3}|\pZ?(?:\((?:[a-z]{1,2}|\d)\)|\[\w{1,3}\]|[¹²³⁴-⁹⁰ᵃᵇᶜᵈᵉ‡§]+))+"
)
"""Eurostat's status letters, and footnote marks."""
_LESS_THAN_PATTERN, _GREATER_THAN_PATTERN = r"(?:<=?|≤)\pZ*", r"(?:>=?|≥)\pZ*"
_UNDETECTED_PATTERN = r"< ?(?:lod|loq|m?dl|rl)|bdl|no[nt][- ]?detect(?:ed)?"
ND_PATTERN = r"n[./]? ?d\.?"
"""Means "not detected" in a column with detection limits, and "no data" elsewhere."""
_MULTIPLIERS = {
    "k|tsd|thousand": 1e3,
    "m|mn|mio|mln|million": 1e6,
    "b|bn|mrd|billion": 1e9,
    "t|tn|trillion": 1e12,
}
_UNAMBIGUOUS_MULTIPLIER_PATTERN = "k|bn|mio|mrd|tsd|thousand|[a-z]+illion"
_FEET_PATTERN = r"(\d)\pZ?(?:['’′]|ft\.?)\pZ?(?:(1[01]|0?\d)\pZ?(?:[\"”″]|''|in\.?)?)?"
_MULTIPLIER_PATTERN = rf"\pZ?(?:{'|'.join(_MULTIPLIERS)})\.?"
_MULTIPLIER_SUFFIX_PATTERN = rf"\pZ?[{CURRENCY_SIGNS})]?"
_END_LABEL_PATTERN = r"([-+]?\d\d?)[-–=:.( ]+\pL\D*|\pL\D*?([-+ ]\d\d?)\)?"
MULTIPLIED_NUMBER_PATTERN = rf".*\d{_MULTIPLIER_PATTERN}{_MULTIPLIER_SUFFIX_PATTERN}"
DECORATED_NUMBER_PATTERN = (
    rf"(?:{_LESS_THAN_PATTERN}|{_GREATER_THAN_PATTERN}).*\d.*|.*\d(?:%?{_FLAG_PATTERN}|{_MULTIPLIER_PATTERN}{_MULTIPLIER_SUFFIX_PATTERN}|\+)"
    rf"|:{_FLAG_PATTERN}|{_UNDETECTED_PATTERN}|{_FEET_PATTERN}"
)
_MIN_VALUES = 8


@dataclass(frozen=True)
class UndecoratedColumn:
    text: pa.Array
    factors: np.ndarray
    """The multiplier for each number in `text`."""
    remarks: tuple[str, ...] = ()
    """A description of each transformation, as a clause of the column's note."""
    is_censored: bool = False
    """Whether the column has a detection limit, so that "ND" is a value below it."""
    base_suffix: str = ""
    """The unit or sign to which `factors` convert."""


def strip_decorations(
    text: pa.Array, expect_numbers: bool, is_censored: bool = False, base_suffix: str = ""
) -> UndecoratedColumn:
    """Apply every rule to `text`, the distinct trimmed cells of a column.

    `is_censored` means that the column is known to have a detection limit, and `base_suffix` is
    its unit or sign, if known.
    """
    column = UndecoratedColumn(text, np.ones(len(text)), is_censored=is_censored)
    if converted := convert_suffixes(text, base_suffix):
        text, remarks = converted.text, tuple(filter(None, [converted.remark]))
        column = UndecoratedColumn(
            text, converted.factors, remarks, is_censored, converted.base_suffix
        )
    if is_censored or match_cells(text, DECORATED_NUMBER_PATTERN).any():
        for rule in (
            _convert_feet_to_inches,
            _expand_multipliers,
            _strip_flags,
            _substitute_limits,
        ):
            column = rule(column, expect_numbers)
    return _strip_end_labels(column, expect_numbers)


def _replace_pattern(
    column: UndecoratedColumn, row_mask: np.ndarray, pattern: str, replacement: str, remark: str
) -> UndecoratedColumn:
    replaced = pc.replace_substring_regex(column.text, f"(?i){pattern}", replacement)
    remarks = (*column.remarks, remark.format(pc.min(column.text.filter(row_mask)).as_py()))
    return replace(column, text=pc.if_else(row_mask, replaced, column.text), remarks=remarks)


def _convert_feet_to_inches(column: UndecoratedColumn, expect_numbers: bool) -> UndecoratedColumn:
    """Convert heights such as 5'11" to inches."""
    row_mask = match_cells(column.text, _FEET_PATTERN)
    if (
        2 * row_mask.sum() < len(row_mask)
        or not match_cells(column.text.filter(row_mask), r"\d\D+\d.*").any()
    ):
        return column
    texts = column.text.filter(row_mask).to_pylist()
    parts = [[*map(int, re.findall(r"\d+", text)), 0] for text in texts]
    inches = pa.array([str(12 * part[0] + part[1]) for part in parts], column.text.type)
    remark = f"heights such as “{min(texts)}” were read as inches"
    return replace(
        column, text=pc.replace_with_mask(column.text, row_mask, inches), remarks=(remark,)
    )


def _expand_multipliers(column: UndecoratedColumn, expect_numbers: bool) -> UndecoratedColumn:
    text = column.text
    row_mask = match_cells(text, MULTIPLIED_NUMBER_PATTERN)
    # Treat "m" as meters and "b" as a flag, unless the column has a currency sign or a "K".
    evidence_pattern = (
        rf".*(?:\d\pZ?(?:{_UNAMBIGUOUS_MULTIPLIER_PATTERN})|\d(?-i:M)"
        rf"|\d\.\d+(?-i:[BT])|[{CURRENCY_SIGNS}]).*"
    )
    has_other_suffix = match_cells(text, r".*\d\pZ?[a-z]{1,2}") & ~row_mask
    has_other_suffix &= ~match_cells(text, rf".*\d(?-i:{_FLAG_PATTERN})")
    if not match_cells(
        text.filter(row_mask), evidence_pattern
    ).any() or has_other_suffix.sum() > 0.05 * len(text):
        return column
    multiplier_masks = [
        match_cells(text, rf".*\d\pZ?(?:{suffix})\.?{_MULTIPLIER_SUFFIX_PATTERN}")
        for suffix in _MULTIPLIERS
    ]
    multipliers = np.select(multiplier_masks, list(_MULTIPLIERS.values()), 1.0)
    column = replace(column, factors=column.factors * multipliers)
    pattern = rf"{_MULTIPLIER_PATTERN}({_MULTIPLIER_SUFFIX_PATTERN})$"
    return _replace_pattern(
        column, row_mask, pattern, r"\1", "values such as “{}” were written out in full"
    )


def _strip_flags(column: UndecoratedColumn, expect_numbers: bool) -> UndecoratedColumn:
    row_mask = match_cells(column.text, rf"(?:.*[\d%]|:){_FLAG_PATTERN}")
    has_unit = match_cells(column.text, rf".*\d ?(?:{UNIT_PATTERN})")
    if not row_mask.any() or (has_unit & ~row_mask).any() or 2 * has_unit.sum() >= len(row_mask):
        return column
    if not (
        expect_numbers
        or row_mask.sum() >= _MIN_VALUES
        or match_cells(column.text, NUMBER_PATTERN).any()
    ):
        return column
    remark = "the marks after values such as “{}” were dropped"
    return _replace_pattern(column, row_mask, f"{_FLAG_PATTERN}$", "", remark)


def _substitute_limits(column: UndecoratedColumn, expect_numbers: bool) -> UndecoratedColumn:
    """Replace censored values: "<x" with x / 2 (the standard substitution), and ">x" with x."""
    is_below_limit = match_cells(column.text, rf"{_LESS_THAN_PATTERN}[^-−]*\d.*")
    is_above_limit = (
        match_cells(column.text, rf"(?:{_GREATER_THAN_PATTERN}|{_LESS_THAN_PATTERN}).*\d.*")
        & ~is_below_limit
    )
    exact_count = match_cells(column.text, NUMBER_PATTERN).sum()
    if expect_numbers or exact_count >= _MIN_VALUES:  # With only 1 to 4, "5+" is a category.
        is_above_limit |= match_cells(column.text, r".*\d\+")
    elif exact_count == 0:  # "<=50K" and ">50K" are categories too.
        return column
    is_undetected = match_cells(column.text, _UNDETECTED_PATTERN)
    if column.is_censored or is_undetected.any() or is_below_limit.any():
        column = replace(column, is_censored=True)
        is_undetected |= match_cells(column.text, ND_PATTERN)
    if is_undetected.any():
        remark = "“{}” was taken as 0, below the detection limit"
        column = _replace_pattern(column, is_undetected, "^.+$", "0", remark)
    if is_below_limit.any():
        column = replace(
            column, factors=np.where(is_below_limit, column.factors / 2, column.factors)
        )
        remark = "values such as “{}” were taken as half their limit"
        column = _replace_pattern(column, is_below_limit, f"^{_LESS_THAN_PATTERN}", "", remark)
    if is_above_limit.any():
        remark = "values such as “{}” were taken as their limit"
        column = _replace_pattern(
            column,
            is_above_limit,
            rf"^{_GREATER_THAN_PATTERN}|^{_LESS_THAN_PATTERN}|\+$",
            "",
            remark,
        )
    return column


def _strip_end_labels(column: UndecoratedColumn, expect_numbers: bool) -> UndecoratedColumn:
    """Strip the labels from a scale such as "0 - Not at all", 1, 2, ..., "10 - Extremely"."""
    if len(column.text) > 15:
        return column
    row_mask, is_plain_integer = (
        match_cells(column.text, _END_LABEL_PATTERN),
        match_cells(column.text, r"[-+]?\d\d?"),
    )
    row_mask &= ~match_cells(column.text, NUMBER_PATTERN)
    if not row_mask.any() or not (
        expect_numbers or (row_mask.sum() <= 3 and is_plain_integer.sum() >= 2)
    ):
        return column
    texts = column.text.filter(row_mask | is_plain_integer).to_pylist()
    scale_points = [int(re.findall(r"[-+]?\d+", text)[0]) for text in texts]
    if not expect_numbers and not len(set(scale_points)) == len(scale_points) >= 0.7 * (
        max(scale_points) - min(scale_points) + 1
    ):
        return column
    remark = "answers such as “{}” were read as their number"
    return _replace_pattern(column, row_mask, r"^\D*?([-+]?\d+).*", r"\1", remark)
