"""Convert numbers whose suffix is a sign (DR, CR, N, S) or a unit (MB, GB) to one scale."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from clusterlab.tables.cells.strings import match_cells

_BALANCES = {"CR": 1.0, "DR": -1.0}
_HEMISPHERES = ({"N": 1.0, "S": -1.0}, {"E": 1.0, "W": -1.0})
_UNITS = (
    {"B": 1.0, "KB": 1e3, "MB": 1e6, "GB": 1e9, "TB": 1e12, "PB": 1e15}
    | {"KiB": 2.0**10, "MiB": 2.0**20, "GiB": 2.0**30, "TiB": 2.0**40},
    {"µg": 1e-6, "mg": 1e-3, "g": 1.0, "kg": 1e3, "t": 1e6, "oz": 28.349523125, "lb": 453.59237},
    {"nm": 1e-9, "µm": 1e-6, "mm": 1e-3, "cm": 1e-2, "m": 1.0, "km": 1e3}
    | {"in": 0.0254, "ft": 0.3048, "mi": 1609.344},
    {"µl": 1e-6, "ml": 1e-3, "cl": 1e-2, "dl": 0.1, "l": 1.0},
    {"W": 1.0, "kW": 1e3, "MW": 1e6, "GW": 1e9},
    {"Wh": 1.0, "kWh": 1e3, "MWh": 1e6, "GWh": 1e9},
    {"Hz": 1.0, "kHz": 1e3, "MHz": 1e6, "GHz": 1e9},
    {"kbps": 1e3, "Mbps": 1e6, "Gbps": 1e9},
    {"µs": 1e-6, "ms": 1e-3, "s": 1.0},
    {"days": 1.0, "weeks": 7.0, "months": 365.25 / 12, "years": 365.25},
)
_FAMILIES = (_BALANCES, *_HEMISPHERES, *_UNITS)
"""Each maps suffixes to factors. One column draws all its suffixes from one family."""
_SPELLINGS = {"lbs": "lb", "day": "days", "week": "weeks", "month": "months", "year": "years"}
_SUFFIX_PATTERN = r"(?P<number>[^\pL]*\d)\pZ*°?\pZ*(?P<suffix>\pL{1,6})\.?"
SUFFIXED_NUMBER_PATTERN = r"[^\pL]*\d\pZ*°?\pZ*(?:{})\.?".format(
    "|".join([*_SPELLINGS, *(suffix for family in _FAMILIES for suffix in family)])
)
_MIN_SUFFIXED_FRACTION = 0.8


@dataclass(frozen=True)
class ConvertedSuffixes:
    text: pa.Array
    """The cells without their suffixes."""
    factors: np.ndarray
    base_suffix: str
    """The suffix whose factor is 1."""
    remark: str
    """A clause for the column's note, or "" if every factor is 1."""


def convert_suffixes(text: pa.Array, base_suffix: str = "") -> ConvertedSuffixes | None:
    """Convert `text`, the distinct trimmed cells of a column, to `base_suffix`.

    Without `base_suffix`, the cells choose it. Return None if their suffixes share no family.
    """
    parts = pc.extract_regex(text, f"^{_SUFFIX_PATTERN}$")
    numbers, typed_suffixes = parts.flatten()
    encoded = pc.dictionary_encode(typed_suffixes)
    spellings = encoded.dictionary.to_pylist()
    codes = encoded.indices.fill_null(-1).to_numpy()
    counts = np.bincount(codes + 1, minlength=len(spellings) + 1)[1:]

    def count_matches(family: dict[str, float]) -> int:
        return sum(counts[[bool(_find_suffix(typed, family)) for typed in spellings]])

    candidates = [family for family in _FAMILIES if not base_suffix or base_suffix in family]
    # "W" is west or watts: the other suffixes decide, then the first family.
    family = max(candidates, key=count_matches, default={})
    if not spellings or not count_matches(family):
        return None
    suffixes = np.array([*(_find_suffix(typed, family) for typed in spellings), ""])[codes]
    base_suffix = base_suffix or _choose_base_suffix(text, suffixes, family, int(counts.sum()))
    if not base_suffix:
        return None
    ratios = [family.get(_find_suffix(typed, family), np.nan) for typed in spellings]
    factors = np.nan_to_num(np.array([*ratios, np.nan])[codes] / family[base_suffix], nan=1.0)
    remark = ""
    if (factors != 1).any():
        outcome = "read as negative" if factors.min() < 0 else f"converted to {base_suffix}"
        remark = f"values such as “{pc.min(text.filter(factors != 1)).as_py()}” were {outcome}"
    stripped = pc.if_else(suffixes != "", numbers, text)
    return ConvertedSuffixes(stripped, factors, base_suffix, remark)


def _find_suffix(typed: str, family: dict[str, float]) -> str:
    """Return the suffix of `family` that `typed` spells, or "".

    Case matters in one letter ("5M" is not 5 m) and between milli and mega.
    """
    key = _SPELLINGS.get(typed.lower(), typed.lower().replace("μ", "µ"))
    if (len(typed) == 1 and typed != "L") or key in ("mw", "mwh"):
        return typed if typed in family else ""
    return next((suffix for suffix in family if suffix.lower() == key), "")


def _choose_base_suffix(
    text: pa.Array, suffixes: np.ndarray, family: dict[str, float], suffixed_count: int
) -> str:
    """Return the suffix to convert to, or "" if `suffixes` are too weak a sign of `family`."""
    has_suffix = suffixes != ""
    observed, counts = np.unique(suffixes[has_suffix], return_counts=True)
    if has_suffix.sum() < 0.95 * suffixed_count:
        return ""
    is_mostly_suffixed = (
        has_suffix.sum() >= _MIN_SUFFIXED_FRACTION * match_cells(text, r".*\d.*").sum()
    )
    if family is _BALANCES:  # A statement may mark only the exception, which is then negative.
        return "DR" if observed.tolist() == ["CR"] and not is_mostly_suffixed else "CR"
    if not is_mostly_suffixed:
        return ""
    if family in _HEMISPHERES:  # "12N" is a room, and "60 W" is watts.
        pattern = r".*(?:°|\d[.,]\d).*" if len(observed) > 1 else ".*°.*"
        return next(iter(family)) if match_cells(text, pattern).mean() > 0.5 else ""
    # One letter throughout, as in "7B", may belong to a code.
    return str(observed[counts.argmax()]) if len("".join(observed)) > 1 else ""
