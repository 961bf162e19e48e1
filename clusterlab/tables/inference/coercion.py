"""Coerce cells to a given kind: one that the user chose, or that of a reference column."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from clusterlab.runtime.errors import ClusterlabError
from clusterlab.runtime.formatting import format_list, format_value
from clusterlab.tables.cells.names import normalize_text
from clusterlab.tables.cells.strings import factorize_strings, to_string_array
from clusterlab.tables.inference.circular import DEGREES, HOURS, describe_period, find_cut_point
from clusterlab.tables.inference.kinds import (
    MAX_LEVELS,
    InferredColumn,
    infer_column,
    parse_numeric_dates,
    to_labels,
)
from clusterlab.tables.inference.levels import build_categorical
from clusterlab.tables.inference.missing_codes import mask_detected_codes, mask_missing_codes
from clusterlab.tables.inference.multiple_choice import parse_checkbox
from clusterlab.tables.inference.parsing import Locale, ParsedColumn, parse_column
from clusterlab.tables.inference.scales import infer_scale_order
from clusterlab.tables.metadata import Column, IdType, Kind, Role

_KIND_CHOICES = {
    "number": (Kind.MEASURE, "a measurement"),
    "angle": (Kind.MEASURE, describe_period(DEGREES)),
    "time of day": (Kind.MEASURE, describe_period(HOURS)),
    "ordered": (Kind.ORDERED, "an ordered scale"),
    "category": (Kind.CATEGORY, "a category"),
    "date": (Kind.DATE, "dates"),
    "text": (Kind.TEXT, "free text"),
    "id": (Kind.ID, "names or ids"),
    "year": (Kind.YEAR, "calendar years"),
}
_PERIOD_CHOICES = {"angle": DEGREES, "time of day": HOURS}
_PLAIN_NUMBER_PATTERN = r"-?\d+(?:\.\d+)?"


def get_kind_choice(column: Column) -> str:
    """Return the name under which a list of kinds shows that of `column`."""
    if column.period:
        return "time of day" if column.period == HOURS else "angle"
    return column.kind


def coerce_to_column(cells: pd.Series, column: Column, locale: Locale) -> InferredColumn:
    """Parse `cells` with the kind, levels, unit and missing codes of `column`."""
    if column.option:
        return parse_checkbox(cells, column.option)
    if column.kind == Kind.CONSTANT:
        locale = replace(locale, decimal=locale.decimal or ".")
        return infer_column(mask_missing_codes(cells, column.missing), column.header, locale, False)
    if column.kind in (Kind.ID, Kind.TEXT):
        return InferredColumn(
            to_labels(mask_missing_codes(cells, column.missing)), column.kind, column.reason
        )
    if column.kind in (Kind.CATEGORY, Kind.ORDERED):
        return _coerce_to_levels(mask_missing_codes(cells, column.missing), column, locale)
    parsed = (_coerce_dates if column.kind == Kind.DATE else _coerce_numbers)(cells, column, locale)
    return InferredColumn(
        parsed.values,
        column.kind,
        column.reason,
        parsed.note,
        unit=parsed.unit,
        base_suffix=column.base_suffix or parsed.base_suffix,
    )


def coerce_to_choice(
    cells: pd.Series,
    column: Column,
    locale: Locale,
    choice: str | Sequence[str] | None,
    missing: Sequence[str] | None,
) -> tuple[Column, InferredColumn]:
    """Parse `cells` as `choice`: a kind name, or the ordered levels of a scale.

    If `choice` or `missing` is None, the current setting of `column` is kept.
    """
    order = None if choice is None or isinstance(choice, str) else tuple(choice)
    kind, reason = (column.kind, column.reason) if choice is None else _resolve_kind(choice, column)
    missing_codes = column.missing if missing is None else tuple(missing)
    option = column.option if kind == Kind.CATEGORY else ""
    updated_column = replace(
        column,
        kind=kind,
        reason=reason,
        missing=missing_codes,
        suspected_missing=(),
        declared_missing=tuple(code for code in column.declared_missing if code in missing_codes),
        kind_chosen=True,
        period=column.period if choice is None else _PERIOD_CHOICES.get(str(choice), 0.0),
        unit="hours" if choice == "time of day" else column.unit,
    )
    if kind in (Kind.CATEGORY, Kind.ORDERED):
        levels = (
            column.levels
            if option
            else _resolve_levels(mask_missing_codes(cells, missing_codes), updated_column, order)
        )
        updated_column = replace(updated_column, levels=levels, option=option, unit="")
    else:
        updated_column = replace(updated_column, levels=(), option="", id_type=IdType.NAME)
    inferred = coerce_to_column(cells, updated_column, locale)
    if pd.isna(inferred.values).all():
        raise ClusterlabError(
            f"“{column.name}” cannot be read as {reason}, since no value would be left. It holds "
            f"{format_list(cells.dropna().unique()[:4], 3) or 'nothing'}. Choose another kind."
        )
    period = updated_column.period
    return replace(
        updated_column,
        kind=inferred.kind,
        unit=inferred.unit,
        note=inferred.note or "",
        base_suffix=inferred.base_suffix,
        cut_point=period and find_cut_point(inferred.values, period),
    ), inferred


def validate_new_values(cells: pd.Series, column: Column, inferred: InferredColumn) -> None:
    """Raise if `column` is clustered and needs numbers or dates, but `cells` hold
    only other text.
    """
    is_unparsed = (
        inferred.note and inferred.values.dtype.kind in "fM" and np.isnan(inferred.values).all()
    )
    if is_unparsed and column.role == Role.CLUSTER and cells.notna().any():
        raise ClusterlabError(
            f"“{column.name}” must hold {'dates' if column.kind == Kind.DATE else 'numbers'}, but "
            f"in the new rows it holds {format_list(cells.dropna().unique(), 3)}. "
            "Correct it or leave "
            "it blank."
        )


def _resolve_kind(choice: str | Sequence[str], column: Column) -> tuple[Kind, str]:
    name = choice if isinstance(choice, str) else "ordered"
    for keyword, (kind, reason) in _KIND_CHOICES.items():
        if name in (keyword, kind):
            return kind, reason
    raise ClusterlabError(
        f"“{choice}” is no kind that “{column.name}” can have. "
        f"Choose from {format_list(_KIND_CHOICES, 9)}, "
        "or list the steps of a scale in order."
    )


def _coerce_numbers(cells: pd.Series, column: Column, locale: Locale) -> ParsedColumn:
    numeric_codes = [code for code in column.missing if re.fullmatch(_PLAIN_NUMBER_PATTERN, code)]
    cells = mask_missing_codes(
        cells, [code for code in column.missing if code not in numeric_codes]
    )
    locale = replace(locale, is_censored=column.is_censored, base_suffix=column.base_suffix)
    parsed = parse_column(cells, column.name, locale, Kind.MEASURE, column.unit)
    assert isinstance(parsed, ParsedColumn)
    if parsed.values.dtype.kind != "f":
        return ParsedColumn(np.full(len(cells), np.nan), f"“{column.name}” holds dates.")
    if locale.detect_missing_codes and not column.kind_chosen:
        parsed = mask_detected_codes(parsed, column.name, negative_only=True)
    is_missing_code = np.isin(parsed.values, np.array(numeric_codes, float))
    return replace(parsed, values=np.where(is_missing_code, np.nan, parsed.values))


def _coerce_dates(cells: pd.Series, column: Column, locale: Locale) -> ParsedColumn:
    cells = mask_missing_codes(cells, column.missing)
    parsed = parse_column(cells, column.name, locale, Kind.DATE)
    assert isinstance(parsed, ParsedColumn)
    if parsed.values.dtype.kind == "M" and not np.isnat(parsed.values).all():
        return parsed
    numbers = _coerce_numbers(cells, column, replace(locale, decimal=locale.decimal or ".")).values
    dates = parse_numeric_dates(numbers, np.fmin.reduce(numbers), np.fmax.reduce(numbers))
    if dates is None:
        return ParsedColumn(np.full(len(cells), np.datetime64("NaT", "s")), parsed.note)
    return ParsedColumn(dates)


def _resolve_levels(
    cells: pd.Series, column: Column, order: tuple[str, ...] | None
) -> tuple[str, ...]:
    """Return the levels in `order` if given.

    Else sorted by number, by wording or as in `column`.
    """
    factorized = factorize_strings(to_string_array(cells))
    if len(factorized.values) > 5 * MAX_LEVELS or (
        len(
            levels := list(
                build_categorical(factorized, column.header, order or column.levels).categories
            )
        )
        > MAX_LEVELS
    ):
        raise ClusterlabError(
            f"“{column.name}” has more than {MAX_LEVELS} different values, which is too many for "
            "a category or a scale. Make it a number or an id."
        )
    if order is not None:
        if len(order) < 2 or len(set(map(normalize_text, order))) < len(order):
            raise ClusterlabError(
                f"The order of “{column.name}” needs two or more steps, once each."
            )
        if unlisted_levels := _find_unlisted_levels(levels[len(order) :], order):
            raise ClusterlabError(
                f"The order of “{column.name}” leaves out {format_list(unlisted_levels)}. "
                "Add each to the "
                "order, or to the codes for missing."
            )
        return order
    missing = set(map(normalize_text, column.missing))
    levels = [level for level in levels if normalize_text(level) not in missing]
    if all(
        re.fullmatch(_PLAIN_NUMBER_PATTERN, level) and not re.match(r"0\d", level)
        for level in levels
    ):
        return tuple(format_value(number) for number in sorted(set(map(float, levels))))
    scale = (column.kind == Kind.ORDERED and infer_scale_order(levels)) or []
    return (*scale, *(level for level in levels if level not in scale))


def _find_unlisted_levels(levels: list[str], order: tuple[str, ...]) -> list[str]:
    """Return the `levels` that do not equal a number in `order`, as "1.0" equals "1"."""
    return [
        level
        for level in levels
        if not (re.fullmatch(_PLAIN_NUMBER_PATTERN, level) and format_value(float(level)) in order)
    ]


def _coerce_to_levels(cells: pd.Series, column: Column, locale: Locale) -> InferredColumn:
    """Encode `cells` with the levels of `column`.

    An unseen category is added; an unseen ordinal level maps to the adjacent known one.
    """
    if column.levels and all(_is_plain_number(level) for level in column.levels):
        parsed = parse_column(cells, column.name, replace(locale, decimal="."))
        if isinstance(parsed, ParsedColumn) and not parsed.note:  # Match 1.0 to the code 1.
            cells = pd.Series(parsed.values)
    values = build_categorical(
        factorize_strings(to_string_array(cells)), column.header, column.levels
    )
    if column.kind == Kind.CATEGORY:
        return InferredColumn(values, column.kind, column.reason)
    replacements = {
        level: _find_nearest_level(level, column)
        for level in values.categories[len(column.levels) :]
    }
    mapped_values = (
        pd.Series(values).astype(object).map(lambda level: replacements.get(level, level))
    )
    changes = "; ".join(
        f"“{level}” became {f'“{replacement}”' if replacement else 'a gap'}"
        for level, replacement in replacements.items()
    )
    note = f"Some answers in “{column.name}” were not in the analysis: {changes[:300]}."
    ordered = pd.Categorical(mapped_values, list(column.levels), ordered=True)
    return InferredColumn(ordered, column.kind, column.reason, note if replacements else None)


def _is_plain_number(level: str) -> bool:
    return bool(re.fullmatch(_PLAIN_NUMBER_PATTERN, level)) and format_value(float(level)) == level


def _find_nearest_level(level: str, column: Column) -> str | None:
    """Return the level of `column` adjacent to `level`, toward the middle of the scale."""
    order = infer_scale_order([*column.levels, level])
    if order is None or level not in order:
        return None
    index = order.index(level)
    return order[index + 1 if 2 * index < len(order) - 1 else index - 1]
