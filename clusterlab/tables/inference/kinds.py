"""Infer a column's kind from its header and values, independently of row order."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from clusterlab.runtime.formatting import format_count, format_list
from clusterlab.runtime.indices import sample_evenly_spaced_indices
from clusterlab.tables.cells.strings import (
    Factorized,
    factorize_strings,
    format_cells,
    is_missing,
    match_cells,
    to_string_array,
)
from clusterlab.tables.inference.circular import describe_period, detect_period, find_cut_point
from clusterlab.tables.inference.cues import Cue, find_header_cues
from clusterlab.tables.inference.levels import build_categorical
from clusterlab.tables.inference.missing_codes import mask_detected_codes
from clusterlab.tables.inference.parsing import (
    MAX_EXACT_INTEGER,
    Locale,
    ParsedColumn,
    is_integral,
    parse_column,
)
from clusterlab.tables.inference.scales import infer_scale_order, is_nonresponse
from clusterlab.tables.metadata import Column, IdType, Kind, Role

MAX_LEVELS = 200
_MAX_CODES = 50
_MIN_SCIENTIFIC_VALUE = 1e11
"""Spreadsheets write numbers from this size in scientific notation, with six digits."""
_UNSPACED_SCRIPT_PATTERNS = (
    r"[\p{Han}\p{Hiragana}]",
    r"[\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]",
)
_ROW_NUMBER_HEADERS = ("", "no")
_CODE_CUES = {Cue.ID, Cue.NUMBER, Cue.LABEL, Cue.CATEGORY}


@dataclass(frozen=True)
class InferredColumn:
    values: Any
    """An array of the dtype that `kind` requires."""
    kind: Kind
    reason: str
    note: str | None = None
    day_first: bool | None = None
    id_type: IdType = IdType.CODE
    unit: str = ""
    missing: tuple[str, ...] = ()
    option: str = ""
    suspected_missing: tuple[str, ...] = ()
    is_censored: bool = False
    is_order_guessed: bool = False
    base_suffix: str = ""
    period: float = 0.0

    def to_column(self, name: str, header: str, role: Role = Role.CLUSTER) -> Column:
        levels = self.values.categories if self.kind in (Kind.CATEGORY, Kind.ORDERED) else ()
        return Column(
            *(name, header, self.kind, role, self.reason, tuple(levels)),
            id_type=self.id_type,
            unit=self.unit,
            missing=self.missing,
            option=self.option,
            note=self.note or "",
            suspected_missing=self.suspected_missing,
            is_censored=self.is_censored,
            base_suffix=self.base_suffix,
            period=self.period,
            cut_point=self.period and find_cut_point(self.values, self.period),
        )


def infer_column(cells: pd.Series, header: str, locale: Locale, is_first: bool) -> InferredColumn:
    """Infer the kind of `cells`.

    `is_first` marks the first of several columns, which is often an id.
    """
    if isinstance(cells.dtype, pd.CategoricalDtype):
        return _infer_from_categorical(cells, header)
    if cells.dtype == object and isinstance(next(iter(cells.dropna()[:1]), None), bytes):
        return InferredColumn(to_labels(cells), Kind.ID, "binary data", id_type=IdType.MANY_LEVELS)
    parsed = parse_column(cells, str(cells.name), locale)
    if isinstance(parsed, Factorized):
        return _infer_from_text(parsed, header)
    if parsed.currencies:
        return _build_mixed_currency_column(cells, parsed.currencies)
    if _is_rounded_id(parsed.values, header):
        reason = "ids that a spreadsheet rounded"
        return InferredColumn(to_labels(cells), Kind.ID, reason, id_type=IdType.MANY_LEVELS)
    inferred = _infer_from_numbers(parsed, header, is_first)
    if inferred.kind == Kind.ID and parsed.note:  # An id such as C536379 is not a gap.
        return replace(inferred, values=to_labels(cells))
    if locale.detect_missing_codes and inferred.kind != Kind.ID:
        parsed = mask_detected_codes(parsed, str(cells.name), locale.shared_codes)
        inferred = _infer_from_numbers(parsed, header, is_first) if parsed.missing else inferred
    if inferred.kind == Kind.MEASURE and (
        period := detect_period(parsed.values, header, parsed.unit)
    ):
        inferred = replace(inferred, period=period, reason=describe_period(period))
    if not (parsed.note or parsed.day_first is not None or parsed.base_suffix):
        return inferred
    return replace(
        inferred,
        note=parsed.note,
        day_first=parsed.day_first,
        unit=parsed.unit,
        missing=parsed.missing,
        suspected_missing=parsed.suspected_missing,
        is_censored=parsed.is_censored,
        is_order_guessed=parsed.is_order_guessed,
        base_suffix=parsed.base_suffix,
    )


def _is_rounded_id(values: np.ndarray, header: str) -> bool:
    """Return whether `values` are ids of 12 or more digits in scientific notation: 5.70306E+17."""
    if values.dtype.kind != "f" or values[0] < _MIN_SCIENTIFIC_VALUE:
        return False
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    if not _MIN_SCIENTIFIC_VALUE <= low < high < np.inf:
        return False
    cues, present_values = find_header_cues(header), values[~np.isnan(values)]
    mantissas = present_values / 10 ** np.floor(np.log10(present_values))
    has_six_digits, has_four_digits = (
        np.allclose(mantissas, mantissas.round(decimals), rtol=1e-12) for decimals in (5, 3)
    )
    if cues & {Cue.ID, Cue.NUMBER, Cue.CONTACT}:
        return bool(high > MAX_EXACT_INTEGER or (has_six_digits and high - low > 1e6))
    is_narrow = high < 1.1 * low and not cues & {Cue.AMOUNT, Cue.DATE}
    return bool(is_narrow and has_six_digits and not has_four_digits)


def _build_mixed_currency_column(cells: pd.Series, currencies: tuple[str, ...]) -> InferredColumn:
    """Keep `cells` as unused text, since amounts in different `currencies` share no scale."""
    reason = f"amounts in several currencies, {format_list(currencies)}"
    note = (
        f"“{cells.name}” holds {reason}, and was not used. Convert them to one currency in the "
        "file, or make the column a number to compare them as they are."
    )
    return InferredColumn(to_labels(cells), Kind.ID, reason, note, id_type=IdType.MANY_LEVELS)


def infer_measure_or_constant(values: np.ndarray) -> InferredColumn:
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    if low < high:
        return InferredColumn(values, Kind.MEASURE, "a measurement")
    return InferredColumn(
        values, Kind.CONSTANT, "empty" if np.isnan(low) else "the same in every row"
    )


def expand_labels(cells: Factorized) -> pd.api.extensions.ExtensionArray:
    """Return the trimmed text of each row. Only blanks are missing: "Nan" or "NA" may be a name."""
    is_blank = cells.broadcast_to_rows(np.asarray(pc.binary_length(cells.values)) == 0, True)
    return pd.array(cells.values.take(pa.array(cells.codes, mask=is_blank)), dtype="str")


def _infer_from_numbers(parsed: ParsedColumn, header: str, is_first: bool) -> InferredColumn:
    default = infer_measure_or_constant(parsed.values)
    if default.kind == Kind.CONSTANT:
        return default
    if parsed.values.dtype.kind == "M":
        return InferredColumn(parsed.values, Kind.DATE, "dates")
    if parsed.unit:
        return InferredColumn(parsed.values, Kind.MEASURE, f"times, in {parsed.unit}")
    if is_integral(parsed.values):
        return _infer_from_integers(parsed.values, header, is_first) or default
    return _infer_serial_datetimes(parsed.values, header) or default


def _infer_serial_datetimes(values: np.ndarray, header: str) -> InferredColumn | None:
    """Infer dates from fractional spreadsheet serial days or Unix time, if `header`
    names a date.
    """
    if values[0] < 10_000 or Cue.DATE not in find_header_cues(header):
        return None
    low, high = np.nanmin(values), np.nanmax(values)
    dates = parse_numeric_dates(values, low, high) if high <= 80_000 or low >= 1e8 else None
    return None if dates is None else InferredColumn(dates, Kind.DATE, "dates")


def _infer_from_integers(values: np.ndarray, header: str, is_first: bool) -> InferredColumn | None:
    """Infer ids, years, dates, codes or flags from integer `values`.

    Return None for measurements.
    """
    cues, is_nan = find_header_cues(header), np.isnan(values)
    present_values = values[~is_nan] if is_nan.any() else values
    low, high = present_values.min(), present_values.max()
    if max(-low, high) > MAX_EXACT_INTEGER:
        return None
    if Cue.CONTACT in cues and low >= 100:
        return build_id_column(values, "postcodes or phone numbers")
    if Cue.DATE in cues and (dates := parse_numeric_dates(values, low, high)) is not None:
        return InferredColumn(dates, Kind.DATE, "dates")
    if low >= 1000 and high <= 2200 and Cue.YEAR in cues:
        return InferredColumn(values, Kind.YEAR, "calendar years")
    if cues & _CODE_CUES and _is_code_column(present_values, cues):
        unique_count, id_cues = len(pd.unique(present_values)), cues & {Cue.ID, Cue.NUMBER}
        is_categorical = unique_count <= _MAX_CODES and (
            not id_cues or _has_frequent_repeats(unique_count, len(present_values))
        )
        return (
            build_code_column(values, "codes for groups")
            if is_categorical
            else build_id_column(values, "an id")
        )
    if (low, high) == (0, 1):
        return build_code_column(values, "a yes-or-no flag")
    if (
        header.strip().lower() == "index"
        and low >= 0
        and len(pd.unique(present_values)) == len(values)
    ):
        return build_id_column(
            values, "row numbers", IdType.ROW_NUMBER
        )  # As `reset_index` leaves them.
    if Cue.AMOUNT in cues:
        return None
    if low >= 1900 and high <= 2040 and len(present_values) >= 10:
        return InferredColumn(values, Kind.YEAR, "calendar years")
    return _infer_numeric_ids(values, present_values, header, is_first)


def _has_frequent_repeats(level_count: int, row_count: int) -> bool:
    return level_count <= (0.8 if level_count <= 20 else 0.5) * row_count


def _is_code_column(values: np.ndarray, cues: frozenset[Cue]) -> bool:
    """Return whether integer `values` confirm `cues` that indicate codes.

    `Cue.ID` always suffices.
    """
    if Cue.ID in cues:
        return True
    unique_count, low, high = len(pd.unique(values)), values.min(), values.max()
    span = high - low + 1
    if Cue.NUMBER in cues:
        has_fixed_length = low >= 1000 and len(f"{low:.0f}") == len(f"{high:.0f}")
        return bool(
            has_fixed_length
            or (span <= 1.5 * unique_count == 1.5 * len(values))
            or (low <= 1 and span == unique_count)
        )
    is_compact = unique_count <= 5 or span <= 2 * unique_count <= 2 * _MAX_CODES
    return bool(
        is_compact
        and (2 * unique_count <= len(values) or span <= 10)
        and (Cue.AMOUNT not in cues or high < 20)
    )


def _infer_numeric_ids(
    all_values: np.ndarray, present_values: np.ndarray, header: str, is_first: bool
) -> InferredColumn | None:
    """Return `all_values` as ids if `present_values` identify their rows, else None."""
    value_count, low, high = len(present_values), present_values.min(), present_values.max()
    span, is_unnamed = high - low + 1, not header.strip()
    is_row_number = (
        span == value_count
        and low in (0, 1)
        and value_count
        >= (3 if is_first and header.strip(". ").lower() in _ROW_NUMBER_HEADERS else 10)
    )
    is_dense = is_first and value_count >= 20 and span <= 1.5 * value_count
    if low < 0 or span < value_count:
        return None
    if is_row_number or is_dense:
        return (
            build_id_column(all_values, "row numbers", IdType.ROW_NUMBER)
            if len(pd.unique(present_values)) == value_count
            else None
        )
    has_fixed_length = len(f"{low:.0f}") == len(f"{high:.0f}")
    if value_count < 10 or not ((has_fixed_length and low >= 1e8) or (is_first and is_unnamed)):
        return None
    if (
        len(pd.unique(present_values)) < 0.9 * value_count
        or (present_values % 10 == 0).mean() > 0.5
    ):
        return None
    # Amounts of varying length have varied leading digits; ids are allocated in a few blocks.
    leading_digit_counts = np.bincount(
        (present_values // 10 ** np.floor(np.log10(present_values + 0.5))).astype(int)
    )
    is_block_allocated = np.sort(leading_digit_counts)[-2:].sum() > 0.8 * value_count
    if np.median(present_values) < 1e5 or not (has_fixed_length or is_block_allocated):
        return None
    return build_id_column(all_values, "an id", IdType.SERIAL)


def parse_numeric_dates(values: np.ndarray, low: float, high: float) -> np.ndarray | None:
    """Parse `values` as YYYYMMDD, spreadsheet serial days or Unix time, by their range.

    Else None.
    """
    if low >= 19000101 and high <= 21001231:
        return pd.to_datetime(_format_integers(values), format="%Y%m%d", errors="coerce").to_numpy()
    if low >= 10_000 and high <= 80_000:
        return pd.to_datetime(values, unit="D", origin="1899-12-30").round("s").to_numpy()
    if low >= 1e8 and high <= 5e12:
        return pd.to_datetime(values, unit="s" if high < 5e9 else "ms").to_numpy()
    return None


def _format_integers(values: np.ndarray) -> pd.api.extensions.ExtensionArray:
    integers = pa.array(values, from_pandas=True).cast(pa.int64())
    return pd.array(integers.cast(pa.large_string()), dtype="str")


def build_id_column(
    values: np.ndarray, reason: str, id_type: IdType = IdType.CODE
) -> InferredColumn:
    return InferredColumn(_format_integers(values), Kind.ID, reason, id_type=id_type)


def build_code_column(values: np.ndarray, reason: str) -> InferredColumn:
    codes, levels = pd.factorize(values, sort=True)
    return InferredColumn(
        pd.Categorical.from_codes(codes, pd.Index(_format_integers(levels))), Kind.CATEGORY, reason
    )


def _infer_from_categorical(cells: pd.Series, header: str) -> InferredColumn:
    """Infer the kind of `cells` that already have a categorical dtype."""
    names = format_cells(cells.cat.categories)
    codes = cells.cat.codes.to_numpy()
    factorized = factorize_strings(names.take(pa.array(codes, mask=codes < 0)))
    if not cells.cat.ordered or not 1 < len(factorized.values) <= MAX_LEVELS:
        return _infer_from_text(factorized, header)
    levels = list(dict.fromkeys(pc.utf8_trim_whitespace(names).to_pylist()))
    scale_levels = [level for level in levels if not is_nonresponse(level)]
    return _build_ordinal_column(
        build_categorical(factorized, header, levels),
        scale_levels or levels,
        header,
        "an ordered scale",
    )


def _build_ordinal_column(
    values: pd.Categorical, scale_levels: list[str], header: str, reason: str
) -> InferredColumn:
    """Order `values` by `scale_levels`. Other answers, such as "don't know", become missing."""
    ordered = values.set_categories(scale_levels, ordered=True)
    dropped_values = (
        values[ordered.isna() & ~values.isna()]
        if len(scale_levels) < len(values.categories)
        else []
    )
    missing, note = tuple(level for level in values.categories if level in dropped_values), None
    if missing:
        count_text = format_count(len(dropped_values), "cell")
        note = (
            f"In the scale “{header.strip()}”, "
            f"{format_list(missing, 3)} became gaps ({count_text})."
        )
    return InferredColumn(ordered, Kind.ORDERED, reason, note, missing=missing)


def _infer_from_text(cells: Factorized, header: str) -> InferredColumn:
    cues = find_header_cues(header)
    if len(cells.values) <= 5 * MAX_LEVELS:
        values = build_categorical(cells, header)
        level_count, row_count = len(values.categories), int((values.codes >= 0).sum())
        if level_count <= 1:
            return InferredColumn(
                values, Kind.CONSTANT, "the same in every row" if level_count else "empty"
            )
        if order := infer_scale_order(list(values.categories)):
            return _build_ordinal_column(values, order, header, "a rating scale")
        has_few_levels = level_count <= 20 or (
            level_count <= MAX_LEVELS and not _is_free_text(cells, cues)
        )
        if (
            _has_frequent_repeats(level_count, row_count)
            and has_few_levels
            and Cue.CONTACT not in cues
        ):
            return InferredColumn(values, Kind.CATEGORY, "a category")
    if _is_free_text(cells, cues):
        return InferredColumn(expand_labels(cells), Kind.TEXT, "free text")
    if Cue.CONTACT in cues:
        return InferredColumn(expand_labels(cells), Kind.ID, "postcodes or contact details")
    if len(cells.values) > 0.5 * cells.counts.sum():
        return InferredColumn(expand_labels(cells), Kind.ID, "names or ids", id_type=IdType.NAME)
    return InferredColumn(
        expand_labels(cells), Kind.ID, "too many categories", id_type=IdType.MANY_LEVELS
    )


def _is_free_text(cells: Factorized, cues: frozenset[Cue]) -> bool:
    sample = cells.values.take(sample_evenly_spaced_indices(len(cells.values), 20_000))
    mean_space_count = pc.mean(pc.count_substring(sample, " ")).as_py()
    if _is_unspaced_free_text(sample, cues):
        return True
    if mean_space_count < 0.5:
        return False
    if Cue.TEXT in cues or mean_space_count >= 5:
        return True
    # Names capitalize their last word; sentences rarely do.
    texts = sample.filter(~is_missing(sample))
    is_prose = match_cells(texts, r"(?s).* (?-i:\p{Ll}|\p{Hangul})\S*").mean() > 0.5
    return Cue.NAME not in cues and mean_space_count >= (2 if is_prose else 4)


def _is_unspaced_free_text(sample: pa.Array, cues: frozenset[Cue]) -> bool:
    """Detect free text in Chinese, Japanese or Thai by length, since these scripts
    have no spaces.
    """
    if pc.all(pc.string_is_ascii(sample)).as_py() or cues & {Cue.NAME, Cue.ADDRESS}:
        return False
    subsample = sample.take(sample_evenly_spaced_indices(len(sample), 500))
    ideograph_counts, phonetic_counts = (
        pc.count_substring_regex(subsample, script).to_numpy()
        for script in _UNSPACED_SCRIPT_PATTERNS
    )
    mean_length = (ideograph_counts + phonetic_counts / 2).mean()
    is_punctuated = match_cells(subsample, r"(?s).*[，。！？、…].*").mean() > 0.2
    return bool(mean_length >= (3 if Cue.TEXT in cues or is_punctuated else 10))


def to_labels(cells: pd.Series) -> pd.api.extensions.ExtensionArray:
    return expand_labels(factorize_strings(to_string_array(cells)))
