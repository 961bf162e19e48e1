"""Find the columns that say how, where or how surely a row was recorded, not what it holds."""

import re
from collections.abc import Sequence
from itertools import pairwise

from clusterlab.tables.inference.circular import HOURS
from clusterlab.tables.inference.cues import normalize_header
from clusterlab.tables.metadata import Column, Kind

_MAX_COLUMNS = 2500
_HEADER_GROUPS = (
    (
        "recorded by the survey platform",
        "responseid|respondentid|collectorid|ipaddress|recordeddate|submitdate|startlanguage"
        "|durationinseconds|distributionchannel|userlanguage|submissiontime|instanceid",
        "progress|finished|status|responsetype|location(?:latitude|longitude|accuracy)"
        "|q(?:recaptcha|relevant|totalduration).*|lastpage|seed|interviewtime|device(?:type)?"
        "|browser|operatingsystem|(?:.*)?(?:(?:first|last)click|pagesubmit|clickcount)",
    ),
    (
        "a position in the genome",
        "chr|chrom|chromosome(?:name)?|seqnames?|strand",
        "(?:(?:chrom|gene|tx))?(?:start|end|stop|length|width|pos|position)(?:position|bp)?",
    ),
)
"""A reason, the headers that identify a kind of file, and those that are metadata only there.

The patterns match headers in lower case without spaces.
"""
_UNCERTAINTY_PATTERN = re.compile(
    r"(?:standard error|std ?err(?:or)?|margin of error)(?: (?:of|for) .*)?"
)
_QUALIFIER_PATTERN = re.compile(r"(.+) (?:confidence|moe|stderr|uncertainty)")


def find_paradata(columns: Sequence[Column]) -> dict[str, str]:
    """Map the name of each metadata column among `columns` to the reason for that."""
    if len(columns) > _MAX_COLUMNS:
        return {}
    words = {column.name: normalize_header(column.header) for column in columns}
    names_by_words = {text: name for name, text in words.items()}
    reasons: dict[str, str] = {}
    for reason, marker_pattern, other_pattern in _HEADER_GROUPS:
        markers, others = (
            [name for name, text in words.items() if pattern.fullmatch(text.replace(" ", ""))]
            for pattern in map(re.compile, (marker_pattern, other_pattern))
        )
        if markers and len(markers + others) >= 3:
            reasons |= dict.fromkeys(markers + others, reason)
    for name, text in words.items():
        match = _QUALIFIER_PATTERN.fullmatch(text)
        if _UNCERTAINTY_PATTERN.fullmatch(text) or (match and match[1] in names_by_words):
            reasons[name] = "the uncertainty of another column"
    for date, time in pairwise(columns):
        if date.kind == Kind.DATE and time.period == HOURS and words[time.name] in ("time", "hour"):
            reasons[time.name] = f"the time that goes with “{date.name}”"
    return reasons
