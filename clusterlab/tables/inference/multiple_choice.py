"""Checkbox columns, and multi-select columns whose cells list several options."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from clusterlab.runtime import limits
from clusterlab.tables.cells.names import get_natural_sort_key, make_unique_names, normalize_text
from clusterlab.tables.cells.strings import (
    factorize_strings,
    is_missing,
    match_cells,
    to_string_array,
)
from clusterlab.tables.inference.kinds import InferredColumn, to_labels
from clusterlab.tables.metadata import Column, IdType, Kind

_UNCHECKED_PATTERN = r"no?|false|0(?:[.,]0+)?|un(?:checked|ticked|selected)|not selected"
_SEPARATORS = ";|,"
_MAX_OPTIONS = 40
_MAX_QUESTIONS = 500
_SAMPLE_SIZE = 500
_MAX_COMBINATIONS = 20_000


def parse_checkbox(cells: pd.Series, option: str) -> InferredColumn:
    """Map missing and negative `cells` to "No" and others to "Yes".

    "0"/"1" if `option` is numeric.
    """
    factorized = factorize_strings(to_string_array(cells))
    # "None" and "Unknown" are valid options.
    is_missing_value = is_missing(factorized.values) & ~match_cells(
        factorized.values, r"none|unknown|not applicable|\*"
    )
    is_option = match_cells(factorized.values, re.escape(option))
    is_checked = factorized.broadcast_to_rows(
        ~is_missing_value & (is_option | ~match_cells(factorized.values, _UNCHECKED_PATTERN)), False
    )
    levels = pd.Index(["0", "1"] if option.isdigit() else ["No", "Yes"], dtype="str")
    values = pd.Categorical.from_codes(is_checked.astype(np.int8), levels)
    return InferredColumn(values, Kind.CATEGORY, "a tick box", option=option)


def split_multi_select_columns(
    columns: Sequence[Column], frame: pd.DataFrame, typed: pd.DataFrame
) -> tuple[list[Column], pd.DataFrame, pd.DataFrame]:
    """Insert one checkbox column per option after each multi-select column."""
    text_columns = [
        candidate
        for candidate in columns
        if candidate.kind in (Kind.CATEGORY, Kind.ID, Kind.TEXT) and not candidate.option
    ]
    options_by_column = {
        candidate.name: _detect_options(typed[candidate.name])
        for candidate in text_columns[:_MAX_QUESTIONS]
    }
    if not any(options_by_column.values()):
        return list(columns), frame, typed
    pairs = [
        (source, option) for source, options in options_by_column.items() for option in options
    ]
    limits.check_table_size(len(typed), len(columns) + len(pairs))
    names = make_unique_names([*typed.columns, *map(": ".join, pairs)])[len(columns) :]
    cells = {
        name: build_option_cells(typed[source_name], option_text)
        for name, (source_name, option_text) in zip(names, pairs, strict=True)
    }
    values, output_columns = {}, []
    for column in columns:
        checkboxes = [
            (column_name, option)
            for column_name, (source, option) in zip(names, pairs, strict=True)
            if source == column.name
        ]
        output_columns.append(
            _mark_as_multi_select(column, len(checkboxes)) if checkboxes else column
        )
        for name, option in checkboxes:
            values[column.name], checkbox = (
                to_labels(typed[column.name]),
                parse_checkbox(cells[name], option),
            )
            values[name] = checkbox.values
            output_columns.append(
                replace(
                    checkbox.to_column(name, name), source=column.name, is_hidden=column.is_hidden
                )
            )
    column_order = [column.name for column in output_columns]
    frame = pd.concat(
        [
            frame.drop(
                columns=[
                    column_name
                    for column_name in options_by_column
                    if options_by_column[column_name]
                ]
            ),
            pd.DataFrame(values, frame.index),
        ],
        axis=1,
    )
    return (
        output_columns,
        frame[column_order],
        pd.concat([typed, pd.DataFrame(cells)], axis=1)[column_order],
    )


def _mark_as_multi_select(column: Column, option_count: int) -> Column:
    note = (
        f"“{column.name}” lists several choices in a cell, "
        f"and became {option_count} yes-or-no columns."
    )
    updated_column = replace(column, kind=Kind.ID, id_type=IdType.MANY_LEVELS, levels=(), note=note)
    return replace(updated_column, reason="several choices, split into the columns after it")


def _detect_options(cells: pd.Series) -> list[str]:
    """Return the options of the multi-select column `cells`, or [] for any other column."""
    sample = to_string_array(sampled_cells := cells.iloc[:: len(cells) // _SAMPLE_SIZE + 1])
    separator_fractions = {
        separator: pc.mean(pc.match_substring(sample, separator)).as_py() or 0
        for separator in _SEPARATORS
    }
    separator = next(
        (separator for separator in _SEPARATORS if separator_fractions[separator] >= 0.1), None
    )
    if separator is None or (
        len(cells) > 4 * _SAMPLE_SIZE and not _extract_options(sampled_cells, separator)
    ):
        return []
    return _extract_options(cells, separator)


def _extract_options(cells: pd.Series, separator: str) -> list[str]:
    if len((factorized := factorize_strings(to_string_array(cells))).values) > _MAX_COMBINATIONS:
        return []
    choice_lists = [_split_choices(text, separator) for text in factorized.values.to_pylist()]
    if separator == ",":
        choice_lists = _join_fragments(choice_lists)
    choice_counts: Counter[str] = Counter()
    for choices, count in zip(choice_lists, factorized.counts.tolist(), strict=True):
        choice_counts.update(dict.fromkeys(choices, count))
    # Rare choices are free-text answers to "Other".
    frequent_choices = {
        choice for choice, count in choice_counts.items() if count >= max(2, 0.005 * len(cells))
    }
    options = {
        normalize_text(choice): choice
        for choice in sorted(
            frequent_choices, key=lambda candidate: (choice_counts[candidate], candidate)
        )
    }
    if not 2 <= len(options) <= _MAX_OPTIONS:
        return []
    covered_count = sum(
        count for choice, count in choice_counts.items() if normalize_text(choice) in options
    )
    # Exclude values such as "Paris, France": a fixed part count and few combinations.
    is_varied = len(set(map(len, filter(None, choice_lists)))) > 1 or _has_variable_order(
        choice_lists
    )
    has_combinations = len(
        {frozenset(map(normalize_text, choices)) for choices in choice_lists}
    ) > len(options)
    if not (is_varied and has_combinations):
        return []
    return (
        sorted(options.values(), key=get_natural_sort_key)
        if covered_count >= 0.85 * choice_counts.total()
        else []
    )


def _join_fragments(choice_lists: list[list[str]]) -> list[list[str]]:
    """Rejoin an option that holds a comma: its fragments always occur together and in order."""
    counts = Counter(choice for choices in choice_lists for choice in choices)
    pair_counts = Counter(pair for choices in choice_lists for pair in pairwise(choices))
    joined_lists = []
    for choices in choice_lists:
        joined = choices[:1]
        for first, second in pairwise(choices):
            is_fragment = pair_counts[first, second] == counts[first] == counts[second]
            if is_fragment and not second.isdigit():
                joined[-1] += f", {second}"
            else:
                joined.append(second)
        joined_lists.append(joined)
    return joined_lists


def build_option_cells(cells: pd.Series, option: str) -> pd.Series:
    """Return `option` for each of `cells` that lists it, and a missing value for the others."""
    factorized = factorize_strings(to_string_array(cells))
    option_pattern = ", ?".join(map(re.escape, normalize_text(option).split(", ")))
    pattern = re.compile(rf"(?:^|[{_SEPARATORS}]) ?{option_pattern} ?(?:$|[{_SEPARATORS}])")
    has_option = [
        bool(pattern.search(normalize_text(_strip_list_syntax(text))))
        for text in factorized.values.to_pylist()
    ]
    return pd.Series(option, cells.index, "str").where(
        factorized.broadcast_to_rows(np.array(has_option, bool), False)
    )


def _split_choices(text: str, separator: str) -> list[str]:
    """Split `text` at `separator`, except inside parentheses."""
    parts = re.split(rf"{re.escape(separator)}(?![^()]*\))", _strip_list_syntax(text))
    return [part.strip() for part in parts if part.strip()]


def _strip_list_syntax(text: str) -> str:
    """Convert a Python or JSON list such as ['Bus', 'Car'] to "Bus, Car"."""
    if not (text.startswith(("['", '["', "[]")) and text.endswith("]")):
        return text
    return re.sub(r"""['"], ?['"]""", ", ", text[2:-2])


def _has_variable_order(choice_lists: list[list[str]]) -> bool:
    """Return whether options occur both first and last in `choice_lists`, as in "choose two"."""
    first_choices, last_choices = (
        {choices[index] for choices in choice_lists if len(choices) > 1} for index in (0, -1)
    )
    return 2 * len(first_choices & last_choices) >= len(first_choices) > 0
