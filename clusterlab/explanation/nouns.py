"""Infer the noun for a table's rows, such as "customers", and for its clusters."""
# ruff: noqa: SIM905 (The word lists are split strings, which take far fewer lines.)

import re
from collections.abc import Iterator
from pathlib import PurePath
from typing import NamedTuple, SupportsInt

from inflection import pluralize, singularize, underscore

from clusterlab.preparation import PreparedData
from clusterlab.runtime.errors import ClusterlabError
from clusterlab.tables import Kind, Role
from clusterlab.tables.nouns import get_row_noun
from clusterlab.tables.reshape import is_reshaped

MAX_NOUN_LENGTH = 40
_MARKET_NOUNS = frozenset(
    "account buyer client consumer customer donor guest household member respondent shopper "
    "subscriber user viewer visitor voter".split()
)
"""Rows whose clusters are called segments."""
_TEXT_NOUNS = frozenset(
    "answer article comment complaint message post query question response review ticket "
    "tweet".split()
)
_OTHER_NOUNS = frozenset(
    "accident applicant branch brand city company country county crime district earthquake "
    "employee film gene hospital incident item movie participant passenger patient penguin person "
    "player product province pupil region robbery sample school shop site song state station store "
    "student supplier team town vehicle wine".split()
)
_KEY_WORDS = frozenset({"id", "name", "code", "number", "no"})
"""A header such as "beetle_id" names its rows, even with a word that is not listed above."""
_KEY_QUALIFIERS = frozenset(
    "common display family file first full given index internal last long official record ref "
    "reference row scientific serial short unique zip".split()
)
"""Words that qualify a key, as in "first name", and are not what it identifies."""


class Noun(NamedTuple):
    singular: str
    plural: str

    @classmethod
    def from_plural(cls, plural: str) -> Noun:
        return cls(singularize(plural), plural)

    def format_count(self, count: SupportsInt) -> str:
        return f"{int(count):,} {self.singular if count == 1 else self.plural}"


def normalize_row_noun(noun: str | None) -> str:
    """Return `noun` with single spaces, or "" for None. Raise if it is not a short string."""
    if noun is None:
        return ""
    if not isinstance(noun, str) or len(" ".join(noun.split())) > MAX_NOUN_LENGTH:
        raise ClusterlabError(
            f"The noun for the rows must be text of at most {MAX_NOUN_LENGTH} characters, not "
            f"{noun!r:.60}. Give it in the plural, such as “customers”."
        )
    return " ".join(noun.split())


def infer_row_noun(prepared: PreparedData) -> str:
    """Return the plural noun that the headers or the file name give the rows, else "rows"."""
    return pluralize(next(_generate_noun_candidates(prepared), "row"))


def select_cluster_noun(prepared: PreparedData, row_noun: Noun) -> Noun:
    """Return the word that a reader would use for a cluster of `row_noun`."""
    if _find_text_header(prepared) is not None:
        return Noun("theme", "themes")
    if prepared.data_kind.is_geographic:
        return Noun("area", "areas")
    if _MARKET_NOUNS.intersection(_split_words(row_noun.singular)):
        return Noun("segment", "segments")
    return Noun("group", "groups")


def _generate_noun_candidates(prepared: PreparedData) -> Iterator[str]:
    """Yield singular nouns, most reliable first. Ignored columns are never read."""
    table = prepared.table
    # The file name describes the rows as they were before any reshaping.
    file_words = [] if is_reshaped(table) else _split_words(PurePath(table.name).stem)[::-1]
    if (text_header := _find_text_header(prepared)) is not None:
        yield from filter(_TEXT_NOUNS.__contains__, [*_split_words(text_header), *file_words])
        yield "comment"
    known_nouns = _MARKET_NOUNS | _OTHER_NOUNS
    key_headers = [*table.names(Role.NAME), table.frame.index.name or ""]
    for words in map(_split_words, map(str, key_headers)):
        yield from filter(known_nouns.__contains__, words[::-1])
        is_key = len(words) == 2 and words[1] in _KEY_WORDS and words[0] not in _KEY_QUALIFIERS
        if is_key and len(words[0]) > 3 and words[0].isascii():
            yield words[0]
    yield from filter(None, [get_row_noun(table)])
    if "survey" in file_words:
        yield "respondent"
    # Only a final plural counts: the rows of "customer_orders.csv" are not customers.
    last_words = re.findall(r"[a-z]+", underscore(PurePath(table.name).stem))[-1:]
    if file_words and file_words[0] in known_nouns and last_words != file_words[:1]:
        yield file_words[0]


def _find_text_header(prepared: PreparedData) -> str | None:
    columns = map(prepared.table.column, prepared.columns)
    return next((column.title for column in columns if column.kind == Kind.TEXT), None)


def _split_words(text: str) -> list[str]:
    """Split `text`, in any case convention, into lowercase singular words."""
    return [singularize(word) for word in re.findall(r"[^\W\d_]+", underscore(text[:200]))]
