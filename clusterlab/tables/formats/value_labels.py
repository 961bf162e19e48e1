"""Decode SPSS and Stata variables: value labels, declared missing answers and dates."""

from collections import Counter
from collections.abc import Callable
from typing import Any

import pandas as pd

from clusterlab.runtime.formatting import format_value
from clusterlab.tables.cells.strings import MISSING_TOKENS
from clusterlab.tables.inference.scales import is_nonresponse, is_scale_wording


def decode_variables(
    frame: pd.DataFrame, metadata: Any, convert_dates: Callable[[pd.Series, str], pd.Series]
) -> pd.DataFrame:
    """Replace the stored codes in `frame` with what they denote in pyreadstat's `metadata`.

    For each column, `attrs["labels"]` holds the variable label, and `attrs["declared_missing"]`
    the text of its declared missing answers, which stay in the cells.
    """
    value_labels = metadata.variable_value_labels
    label_set_counts = Counter(tuple(labels.items()) for labels in value_labels.values())
    columns, declared_missing = {}, []
    for name, codes in frame.items():
        labels = value_labels.get(name, {})
        missing_texts = _find_declared_missing(codes, labels, metadata)
        is_missing = codes.isin(list(missing_texts))
        cells = codes.mask(is_missing).infer_objects() if missing_texts else codes
        if cells.dtype.kind in "iuf" or cells.isna().all():
            cells = convert_dates(cells, metadata.original_variable_types.get(name) or "")
        if labels and cells.dtype.kind not in "mM":
            in_battery = label_set_counts[tuple(labels.items())] >= 3
            answer_labels = {code: labels[code] for code in labels if code not in missing_texts}
            measure = metadata.variable_measure.get(name)
            cells = _map_codes_to_labels(cells, answer_labels, measure, in_battery)
        columns[name] = _insert_cells(cells, codes[is_missing].map(missing_texts))
        declared_missing.append(tuple(dict.fromkeys(map(format_value, missing_texts.values()))))
    decoded = pd.DataFrame(columns, copy=False)
    decoded.attrs = {
        "labels": [" ".join((text or "").split()) for text in metadata.column_labels],
        "declared_missing": declared_missing,
    }
    return decoded


def _find_declared_missing(
    codes: pd.Series, labels: dict[Any, str], metadata: Any
) -> dict[Any, Any]:
    """Map each used or labeled code that is declared missing to its label, or else to itself."""
    ranges = metadata.missing_ranges.get(codes.name, ())
    tags = metadata.missing_user_values.get(codes.name, ())  # Stata's .a to .z.
    if not (ranges or tags):
        return {}
    candidates = dict.fromkeys([*labels, *codes.dropna().unique().tolist()])
    values = {
        code: f".{code}" if tags else code
        for code in sorted(candidates, key=_get_code_sort_key)
        if (tags and isinstance(code, str))
        or any(bounds["lo"] <= code <= bounds["hi"] for bounds in ranges)
    }
    # A label that a valid answer shares, or that is blank, cannot identify the missing answer.
    unusable = {"", *(format_value(labels[code]).strip() for code in labels if code not in values)}
    texts = {code: format_value(labels.get(code, "")).strip() for code in values}
    return {code: values[code] if text in unusable else text for code, text in texts.items()}


def _insert_cells(cells: pd.Series, inserted: pd.Series) -> pd.Series:
    """Return `cells` with the values of `inserted` at its index, widening the dtype if needed."""
    if inserted.empty:
        return cells
    if isinstance(cells.dtype, pd.CategoricalDtype):
        inserted = inserted.map(format_value)
        cells = cells.cat.add_categories(sorted(set(inserted) - set(cells.cat.categories)))
    else:
        cells = cells.astype(object).where(cells.notna(), None)
    cells.loc[inserted.index] = inserted.to_numpy(object)
    return cells.infer_objects()


def _map_codes_to_labels(
    codes: pd.Series, labels: dict[Any, str], measure: str | None, in_battery: bool
) -> pd.Series:
    """Map `codes` to `labels`, unless some have none, as on a scale labeled only at its ends."""
    used_codes = set(codes.dropna())
    texts = {code: format_value(label).strip() for code, label in labels.items()}
    valid_labels = {code: text for code, text in texts.items() if any(map(str.isalnum, text))}
    nonresponse_labels = {code: text for code, text in valid_labels.items() if is_nonresponse(text)}
    scale_labels = {
        code: valid_labels[code]
        for code in sorted(valid_labels, key=_get_code_sort_key)
        if code not in nonresponse_labels
    }
    has_unique_labels = len(set(scale_labels.values())) == len(scale_labels)
    is_numeric = codes.dtype.kind in "iuf" or not any(isinstance(code, str) for code in used_codes)
    if not (used_codes <= valid_labels.keys() and (has_unique_labels or not is_numeric)):
        return (
            codes.astype(object).replace(nonresponse_labels)
            if used_codes & nonresponse_labels.keys()
            else codes
        )
    labeled_values = codes.map(valid_labels).astype("str")
    if is_numeric and _is_ordinal_scale(scale_labels, measure, in_battery):
        extra_levels = set(nonresponse_labels.values()) - MISSING_TOKENS
        return labeled_values.astype(
            pd.CategoricalDtype([*scale_labels.values(), *sorted(extra_levels)], ordered=True)
        )
    return labeled_values


def _get_code_sort_key(code: Any) -> tuple[bool, Any]:
    """Sort string codes, which Stata uses for labeled missing values, after numeric ones."""
    return isinstance(code, str), code


def _is_ordinal_scale(scale_labels: dict[Any, str], measure: str | None, in_battery: bool) -> bool:
    """Return whether `scale_labels` are ordinal.

    `measure` is often a default, so only "ordinal" is trusted.
    """
    if len(scale_labels) < 3:
        return False
    scale_wording_fraction = sum(map(is_scale_wording, scale_labels.values())) / len(scale_labels)
    is_long_battery_item = in_battery and len(scale_labels) > 3 and measure != "nominal"
    return measure == "ordinal" or scale_wording_fraction >= 0.5 or is_long_battery_item
