"""Name the clusters of texts by their key phrases, and select the texts to quote."""

from collections.abc import Iterator, Sequence

import numpy as np

from clusterlab.explanation.outcomes import Outcome
from clusterlab.explanation.phrases import KeyPhrase, find_key_phrases, index_phrases
from clusterlab.explanation.profiles import Profile
from clusterlab.explanation.rows import find_central_rows
from clusterlab.explanation.sampling import sample_by_cluster
from clusterlab.explanation.titles import capitalize_first_word
from clusterlab.preparation import PreparedData
from clusterlab.preparation.inputs import read_texts
from clusterlab.preparation.text_cleaning import CELL_SEPARATOR, is_non_answer
from clusterlab.runtime.array_types import IntArray
from clusterlab.runtime.sampling import sample_rows

NO_PHRASE_MESSAGE = "No phrase is typical of it."
_MIXED_THEME_NAME = "A mix of topics"
_MAX_NAMING_ROWS = 6000
_MAX_NAME_PHRASES = 4
_MIN_SECOND_PHRASE_COVERAGE = 0.15
_QUOTE_COUNT = _MAX_NAMED_THEMES = 3
_MAX_QUOTE_CANDIDATES, _CENTRAL_CANDIDATE_COUNT = 300, 20
_MAX_PREFERRED_QUOTE_LENGTH = 240


def generate_theme_names(
    prepared: PreparedData, labels: IntArray, max_length: int
) -> list[Iterator[str]]:
    """Return the candidate names of each cluster, simplest first."""
    sample = sample_by_cluster(labels, _MAX_NAMING_ROWS)
    index = index_phrases(prepared, sample.rows)
    return [
        _generate_names(phrases, max_length)
        for phrases in find_key_phrases(index, sample, _MAX_NAME_PHRASES)
    ]


def _generate_names(phrases: list[KeyPhrase], max_length: int) -> Iterator[str]:
    if not phrases:
        yield _MIXED_THEME_NAME
        return
    best = phrases[0]
    names = {
        name: other
        for other in phrases[1:]
        if len(name := f"{best.text}, {other.text}") <= max_length
    }
    # One word is rarely a theme, so it stands alone only if no other phrase is distinctive.
    frequent_names = [
        name
        for name, other in names.items()
        if other.coverage >= max(_MIN_SECOND_PHRASE_COVERAGE, 2 * other.outside_rate)
    ]
    yield from frequent_names if len(best.stems) == 1 and frequent_names else [best.text, *names]


def select_phrase_traits(profile: Profile, cluster: int) -> list[int]:
    """Return the indices of the traits that are key phrases of `cluster`, the best first."""
    ranks = {
        index: rank
        for index, trait in enumerate(profile.traits)
        for key_cluster, rank in trait.key_ranks
        if key_cluster == cluster
    }
    return sorted(ranks, key=ranks.__getitem__)


def select_quotes(prepared: PreparedData, rows: IntArray) -> tuple[str, ...]:
    """Return the most typical distinct texts of the prepared `rows`, whole. Short ones are
    preferred.
    """
    space = prepared.get_space()
    distinct_rows = np.unique(space.first_duplicate[rows], return_index=True)[1]
    candidates = sample_rows(rows[distinct_rows], _MAX_QUOTE_CANDIDATES)
    central_count = min(max(len(candidates) // 3, _QUOTE_COUNT), _CENTRAL_CANDIDATE_COUNT)
    central_rows = prepared.rows[find_central_rows(space, candidates, central_count)]
    quotes: dict[str, str] = {}
    for text in read_texts(prepared.table, prepared.transform.inputs, central_rows):
        cells = [cell.strip() for cell in text.split(CELL_SEPARATOR) if not is_non_answer(cell)]
        if quote := " / ".join(cells):
            quotes.setdefault("".join(filter(str.isalnum, quote.casefold())), quote)
    ranked = sorted(quotes.values(), key=lambda quote: len(quote) > _MAX_PREFERRED_QUOTE_LENGTH)
    return tuple(ranked[:_QUOTE_COUNT])


def describe_ranked_themes(outcome: Outcome, names: Sequence[str]) -> str:
    """Name the themes whose 95% interval of `outcome` is worse than the value of all rows."""
    overall = outcome.values[-1]
    is_worse = outcome.low > overall if outcome.is_adverse else outcome.high < overall
    themes = [
        f"“{names[cluster - 1]}” ({outcome.format_value(cluster - 1)})"
        for cluster in outcome.ranked_clusters.tolist()
        if is_worse[cluster - 1]
    ]
    subject = f"{capitalize_first_word(outcome.title)} is {outcome.format_value(-1)} overall"
    direction = "high" if outcome.is_adverse else "low"
    if not themes:
        return f"{subject}, and no theme is clearly {direction}er."
    return f"{subject}, and {direction}est in {', '.join(themes[:_MAX_NAMED_THEMES])}."
