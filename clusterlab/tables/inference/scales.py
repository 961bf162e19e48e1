"""Infer the order of the text levels of an ordinal scale."""

import re
from collections.abc import Collection, Sequence

from clusterlab.tables.cells.names import get_natural_sort_key, normalize_text
from clusterlab.tables.cells.strings import NUMERIC_MISSING_TOKENS
from clusterlab.tables.inference.ranges import order_ranges

_INTENSIFIER_PATTERNS = (
    "slightly|mildly|a little|a bit|little",
    "somewhat|tend to|rather|probably",
    "moderately|fairly",
    "mostly|quite|pretty|generally",
    "",
    "very much|very|strongly|highly|much|a lot|really|far",
    "extremely|completely|totally|entirely|definitely|absolutely|fully|at all|a great deal",
)
"""From weakest to strongest. The empty pattern ranks a word with no intensifier."""
_MIDPOINT_PATTERN = (
    r"neutral|undecided|medium|moderate|average|fair|ok|okay|mixed|indifferent|neither\b.*"
    r"|(?:about |stayed |the )*same|no change|(?:about|just) right|might or might not\b.*"
)
_ANTONYM_PATTERNS = (
    ("difficult|hard", "easy"),
    ("negative(ly)?", "positive(ly)?"),
    ("opposed?|against", "support|(in )?favou?r"),
    ("poor|bad", "good"),
    ("poorly|badly", "well"),
    ("low(er)?", "high(er)?"),
    ("small(er)?", "larger?|big(ger)?"),
    ("worse", "better"),
    ("less|fewer", "more"),
    ("weak", "strong"),
    ("slow", "fast"),
    ("false", "true"),
    ("no", "yes"),
    ("sad", "happy"),
    ("liberal", "conservative"),
    ("pessimistic", "optimistic"),
    ("decreased?", "increased?"),
    ("too (little|few|low|small|short)", "too (much|many|high|large|long)"),
)
_STANDARD_SCALES = (
    "never, almost never|very rarely|hardly ever, rarely|seldom, occasionally, "
    "sometimes|some of the time, about half the time, often|frequently, "
    "usually|very often|most of the time, almost always, always|all of the time",
    "very poor|terrible|awful, poor|bad, below average, fair|average|ok, above average, good, "
    "very good, excellent, outstanding",
    "none, minimal, mild, moderate, severe, very severe|extreme",
    "not at all|none at all, a little|slightly, somewhat|some, moderately|a moderate amount, "
    "quite a bit|quite a lot, very|a lot|very much, extremely|a great deal",
    "(?:none|not|nothing) at all|none, not (?:too|very) much, only a little, some|a fair amount, "
    "a lot|a great deal",
    "not at all, several days, more than half the days, nearly every day",
    "stimme (überhaupt|gar) nicht zu, stimme nicht zu, stimme eher nicht zu, "
    "neutral|teils.teils|weder noch, stimme eher zu, stimme zu, stimme voll (und ganz )?zu",
    "pas du tout d'accord, (plutôt )?pas d'accord, neutre|ni .* ni .*, (plutôt )?d'accord, "
    "tout à fait d'accord",
    "(totalmente|muy) en desacuerdo, en desacuerdo, neutral|ni .* ni .*, de acuerdo, "
    "(totalmente|muy) de acuerdo",
)
_PERIODS_PER_YEAR = {"da(?:y|ily)": 365, "week": 52, "month": 12, "quarter": 4, "year|annual": 1}
_FREQUENCY_MULTIPLIERS = {
    "less": 0.5,
    "few": 3,
    "several": 4,
    "more|multiple": 5,
    "twice": 2,
    "other": 0.5,
}
_FREQUENCY_PATTERN = (
    r"(?:less .*|more .*|.*(?:once|twice|times?|days?) (?:a|per|each|every) |every (?:other )?)"
    r"(?:day|week|month|quarter|year)(?: or \w+)?|daily|(?:week|month|quarter|year|annual)ly"
)
_QUALIFIER_PATTERN = r"[,;:] | [-–—] | (?=but |and )"
_NONRESPONSE_PATTERN = (
    r"(?:i )?(?:don[’']?t|do not|can[’']?t|cannot) (?:know|say|remember)\b.*|not sure|unsure|dk"
    r"|no opinion|(?:i )?prefer not to .*|refus(?:ed|al)|.*\bn/a\b.*|does not apply|not asked"
    r"|weiß nicht|weiss nicht|keine angabe|ne sait pas|no sabe.*"
)
_SCALE_LEVEL_PATTERN = "|".join(
    [_MIDPOINT_PATTERN, *", ".join(_STANDARD_SCALES).split(", "), *sum(_ANTONYM_PATTERNS, ())]
)


def is_nonresponse(text: str) -> bool:
    """Return whether `text` is a nonresponse such as "don't know"."""
    key = normalize_text(text)
    return (key in NUMERIC_MISSING_TOKENS and key != "none") or bool(
        re.fullmatch(_NONRESPONSE_PATTERN, key)
    )


def is_scale_wording(text: str) -> bool:
    """Return whether `text` alone matches the wording of a scale level."""
    key = normalize_text(text)
    intensifier_match = re.search(
        rf"\b(?:{'|'.join(filter(None, _INTENSIFIER_PATTERNS))}|(?:dis)?agree)\b", key
    )
    return bool(intensifier_match or re.fullmatch(_SCALE_LEVEL_PATTERN, key))


def infer_scale_order(levels: Sequence[str]) -> list[str] | None:
    """Return `levels` in ascending order without nonresponses, or None if they are not ordinal."""
    answers = [level for level in levels if not is_nonresponse(level)] if len(levels) <= 30 else []
    if order := order_ranges(answers):
        return order
    if not 2 <= len(answers) <= 11:
        return None
    number_matches = [re.fullmatch(r"\d\d?\b[-–=:.( ]*(.*?)\)?", answer) for answer in answers]
    if all(number_matches) and any(is_scale_wording(match[1]) for match in number_matches if match):
        return sorted(answers, key=get_natural_sort_key)
    keys = [re.sub(r" ?\(.*\)$", "", normalize_text(answer)) for answer in answers]
    # Two levels, such as "positive" and "negative", are binary rather than ordinal.
    if len(keys) == 2 and "agree" not in "".join(keys):
        return None
    ranks = (
        _rank_by_standard_scale(keys)
        or _rank_by_frequency(keys)
        or _rank_by_intensifier(keys)
        or _rank_qualified_words(keys)
    )
    return [answer for _, answer in sorted(zip(ranks, answers, strict=True))] if ranks else None


def _rank_qualified_words(keys: list[str]) -> list[float] | None:
    """Rank `keys` such as "never, but might" by the words before the qualifier.

    Among equal words, a negative qualifier ranks lowest and one that starts with "but" highest.
    """
    parts = [[*re.split(_QUALIFIER_PATTERN, key, maxsplit=1), ""][:2] for key in keys]
    heads = [head for head, _ in parts]
    is_list = any(qualifier in heads for _, qualifier in parts)  # As in "daily, weekly".
    ranks = _rank_by_standard_scale(heads) or _rank_by_frequency(heads)
    if is_list or not ranks or len(set(heads)) < 2:
        return None
    shifts = [
        qualifier.startswith("but") - 2 * bool(re.search(r"\b(?:no|not|never)\b|n[’']t", qualifier))
        for _, qualifier in parts
    ]
    return [rank + shift / 100 for rank, shift in zip(ranks, shifts, strict=True)]


def _rank_by_standard_scale(keys: list[str]) -> list[float] | None:
    for scale in _STANDARD_SCALES:
        level_patterns = scale.split(", ")
        ranks = [
            index
            for key in keys
            for index, pattern in enumerate(level_patterns)
            if re.fullmatch(pattern, key)
        ]
        if len(ranks) == len(keys):
            return list(map(float, ranks))
    return None


def _rank_by_frequency(keys: list[str]) -> list[float] | None:
    """Convert `keys` such as "never", "monthly" and "2-3 times a week" to occurrences per year."""
    rare_frequencies = {"never": 0.0, "rarely": 0.1, "less often": 0.1}
    if not all(key in rare_frequencies or re.fullmatch(_FREQUENCY_PATTERN, key) for key in keys):
        return None

    def compute_annual_frequency(key: str) -> float:
        periods_per_year = min(
            period_count
            for pattern, period_count in _PERIODS_PER_YEAR.items()
            if re.search(pattern, key)
        )
        number = re.search(r"\d+", key)
        multiplier = next(
            (count for pattern, count in _FREQUENCY_MULTIPLIERS.items() if re.search(pattern, key)),
            1,
        )
        return periods_per_year * (int(number[0]) if number else multiplier)

    return [
        rare_frequencies[key] if key in rare_frequencies else compute_annual_frequency(key)
        for key in keys
    ]


def _rank_by_intensifier(keys: list[str]) -> list[float] | None:
    """Rank `keys` that grade one quality or two antonyms, such as "not very fond" or
    "much worse".
    """
    parsed_keys = {
        key: _parse_intensifier(key) for key in keys if not re.fullmatch(_MIDPOINT_PATTERN, key)
    }
    qualities = {quality for quality, _ in parsed_keys.values()}
    negative_quality = _find_negative_quality(qualities - {""}) if len(qualities) <= 3 else None
    if len(qualities - {"", negative_quality}) > 1:
        return None
    ranks = {
        key: -rank if quality == negative_quality else rank
        for key, (quality, rank) in parsed_keys.items()
    }
    return [ranks.get(key, 0.0) for key in keys]


def _parse_intensifier(key: str) -> tuple[str, float]:
    """Return the quality in `key` and its rank, which is negative after "not" (-1 for
    "not very").
    """
    if weak_negation := re.fullmatch(
        r"(?:not (?:very|so|too|that|really)|hardly|barely)\b ?(.*)", key
    ):
        return weak_negation[1], -1.0
    remainder, negation_count = re.subn(r"\bnot\b", "", key)
    rank = _INTENSIFIER_PATTERNS.index("") + 1
    for index, pattern in enumerate(_INTENSIFIER_PATTERNS, 1):
        # The "much" of "too much" is the quality itself.
        if pattern and (match := re.search(rf"(?<!too )\b(?:{pattern})\b", remainder)):
            remainder, rank = remainder.replace(match[0], "", 1), index
            break
    return " ".join(remainder.replace(",", " ").split()), float(-rank if negation_count else rank)


def _find_negative_quality(qualities: Collection[str]) -> str | None:
    for low in qualities:
        for high in qualities:
            has_negating_prefix = (
                re.sub(r"\b(?:un|dis|in|im|ir|non-?)(?=\w{3})", "", low, count=1) == high != low
            )
            if has_negating_prefix or any(
                re.fullmatch(low_pattern, low) and re.fullmatch(high_pattern, high)
                for low_pattern, high_pattern in _ANTONYM_PATTERNS
            ):
                return low
    # The positive side may be absent from the data.
    negative_pattern = "|".join(["(?:un|dis).*", *(low for low, _ in _ANTONYM_PATTERNS)])
    is_only_negative = len(qualities) == 1 and re.fullmatch(negative_pattern, min(qualities))
    return min(qualities) if is_only_negative else None
