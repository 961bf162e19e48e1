"""Recognize the three-row header of Orange's .tab files: names, types and flags."""

import re

import numpy as np

ORANGE_HEADER_ROWS = 3
_TYPES = {"c", "continuous", "d", "discrete", "s", "string", "text", "t", "time", "basket"}
_FLAG_PATTERN = re.compile(r"(?:(?:class|meta|ignore|weight|[cmiw]|\S+=(?:\\ |\S)*)(?: +|$))*+")


def has_orange_header(text: np.ndarray) -> bool:
    """Return whether the second and third rows of the trimmed cells `text` are types and flags.

    A type is a keyword, a blank, or the column's values separated by spaces.
    """
    if len(text) <= ORANGE_HEADER_ROWS:
        return False
    types, flags, body = text[1], text[2], text[ORANGE_HEADER_ROWS:]
    is_valid = all(map(_FLAG_PATTERN.fullmatch, flags)) and all(
        not cell or cell in _TYPES or _is_value_list(cell, values)
        for cell, values in zip(types, body.T, strict=True)
    )
    if not is_valid or not (any(flags) or _TYPES.intersection(types)):
        return False
    # In a table of one-letter codes, "c" and "d" recur in their own columns.
    recurs = (body == types).any(axis=0) & (types != "")
    return bool(any(types) and not (recurs.any() and all(len(flag) == 1 for flag in flags)))


def _is_value_list(cell: str, values: np.ndarray) -> bool:
    listed_values = {value.replace("\\ ", " ") for value in re.split(r"(?<!\\) +", cell)}
    return len(listed_values) > 1 and listed_values >= set(values) - {"", "?", "~", "nan"}
