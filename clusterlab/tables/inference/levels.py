"""Build the levels of a categorical column."""

from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from clusterlab.tables.cells.names import get_natural_sort_key, normalize_text
from clusterlab.tables.cells.strings import MISSING_TOKENS, Factorized
from clusterlab.tables.inference.cues import Cue, find_header_cues

_YES_SPELLINGS = ("yes", "true", "y", "t", "1", "ja", "oui", "sí", "si")
_NO_SPELLINGS = ("no", "false", "n", "f", "0", "nein", "non")
_UNAMBIGUOUS_SPELLINGS = {"yes", "no", "true", "false", "ja", "nein", "oui", "non"}
_MAX_OTHER_ANSWERS = 3


def build_categorical(
    cells: Factorized, header: str, known_levels: Sequence[str] = ()
) -> pd.Categorical:
    """Encode `cells`. Variants in case, whitespace or a trailing period merge into the most
    frequent, as do the spellings of yes and of no. `known_levels` never merge.
    """
    texts = cells.values.to_pylist()
    text_counts: Counter[str] = Counter()
    for text, count in zip(texts, cells.counts, strict=True):
        text_counts[text] += count
    canonical_spellings: dict[str, str] = {}
    for text in [*known_levels, *sorted(text_counts, key=lambda text: (-text_counts[text], text))]:
        canonical_spellings.setdefault(normalize_text(text), text)
    missing_tokens = (
        MISSING_TOKENS
        if _is_na_a_level({*known_levels, *text_counts}, header)
        else MISSING_TOKENS | {"na"}
    )
    keys_with_period = {key + "." for key in canonical_spellings}
    aliases = _find_yes_no_aliases(
        [
            key
            for key in canonical_spellings
            if not (key in missing_tokens or key in keys_with_period)
        ],
        set(map(normalize_text, known_levels)),
    )
    observed_levels = {
        text
        for key, text in canonical_spellings.items()
        if key not in missing_tokens and key not in keys_with_period and key not in aliases
    }
    levels = [*known_levels, *sorted(observed_levels - set(known_levels), key=get_natural_sort_key)]
    level_indices = {
        normalize_text(level) + suffix: index
        for suffix in (".", "")
        for index, level in enumerate(levels)
    }
    level_indices |= {
        alias + suffix: level_indices[key] for alias, key in aliases.items() for suffix in (".", "")
    }
    codes = np.array([level_indices.get(normalize_text(text), -1) for text in texts], np.int32)
    return pd.Categorical.from_codes(
        cells.broadcast_to_rows(codes, -1), pd.Index(levels, dtype="str")
    )


def _find_yes_no_aliases(keys: Sequence[str], known_keys: Collection[str]) -> dict[str, str]:
    """Map spellings of yes or no among the normalized `keys` to a known or the fullest one.

    Nothing is mapped if other single letters or numbers show that these are codes or grades.
    """
    if len(keys) > len(_YES_SPELLINGS) + len(_NO_SPELLINGS) + _MAX_OTHER_ANSWERS:
        return {}
    groups = [
        [key for word in words for key in (word, f"{word}.") if key in keys]
        for words in (_YES_SPELLINGS, _NO_SPELLINGS)
    ]
    other_keys = set(keys).difference(*groups)
    has_codes = any(len(key) == 1 or key.lstrip("-").isdecimal() for key in other_keys)
    if not all(groups) or len(other_keys) > _MAX_OTHER_ANSWERS or has_codes:
        return {}
    has_word = any(key.rstrip(".") in _UNAMBIGUOUS_SPELLINGS for key in keys)
    if not (has_word or min(map(len, groups)) > 1):  # "T", "F" and "N" may be three codes.
        return {}
    aliases: dict[str, str] = {}
    for group in groups:
        target = next((key for key in group if key in known_keys), group[0])
        aliases |= {key: target for key in group if key != target and key not in known_keys}
    return aliases


def _is_na_a_level(texts: Collection[str], header: str) -> bool:
    """Return whether "NA" in `texts` is a level (with EU and APAC) rather than a missing value."""
    acronym_count = sum(len(text) > 1 and text.isalpha() and text.isupper() for text in texts)
    lacks_uppercase_na = "NA" not in texts
    return (
        lacks_uppercase_na
        or Cue.PLACE in find_header_cues(header)
        or 2 * (acronym_count - 1) >= len(texts) > 1
    )
