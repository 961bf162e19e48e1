"""Find the short phrases that are frequent in one cluster of texts and rare in the others.

A phrase is one to three consecutive content words, with the function words between them. Phrases
whose content words have the same stems count as one: "cancel my transfer", "cancelled a transfer".
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.sparse import csr_array

from clusterlab.explanation.sampling import StratifiedSample, divide_safely
from clusterlab.preparation import PreparedData
from clusterlab.preparation.inputs import read_texts
from clusterlab.preparation.languages import create_stemmer, is_content_word
from clusterlab.preparation.stop_words import FILLER_WEIGHT, get_filler_words, get_function_words
from clusterlab.preparation.text_cleaning import TextCleaner
from clusterlab.runtime import progress
from clusterlab.runtime.array_types import FloatArray, IntArray

MAX_PHRASE_LENGTH = 32
MIN_COVERAGE = 0.1
"""The fraction of a cluster's texts that must use a phrase for it to describe the cluster."""
_MIN_RATE_RATIO = 1.25
"""How many times as often as the other texts they must use it."""
_LENGTH_WEIGHTS = (1.0, 1.7, 1.9)
"""By content words. A longer phrase says more, so it may be rarer than a single word."""
_MIN_COLLOCATION_COVERAGE = 0.2
_FILLER_BONUS = 0.2
_MAX_GAP_WORDS = 2
_MAX_CHARACTERS = 1000
_MAX_CANDIDATES = 60
_NEGATION_PATTERN = re.compile(
    r"no|not|never|cannot|\w+n['’]t|nicht|keine?|pas|non|não|niet|geen|不|没|没有"
)
_AUXILIARIES = frozenset({"do", "does", "did", "will", "would", "can", "could"})
_CONJUNCTIONS = frozenset({"and", "but", "or", "because", "so", "that", "when", "if", "i", "it"})
"""English words that end a phrase, as punctuation does."""
_PARTICLES = frozenset({"up", "down", "out", "off", "back"})
"""English words that belong to the word before them, as in "top up"."""
_LIGHT_WORDS = frozenset(
    {"able", "get", "going", "got", "know", "let", "like", "made", "make", "need", "put", "tell"}
    | {"thing", "think", "try", "use", "want", "way"}
)
"""English words that say little about a topic unless they are part of a phrase."""
_APOSTROPHE_PATTERN = re.compile(r"['’]")

type _PhraseKey = tuple[str, ...]
"""The stems of the content words, after "" if the phrase is negated."""


@dataclass(frozen=True, eq=False)
class PhraseIndex:
    """The phrases that at least two of some texts use."""

    keys: list[_PhraseKey]
    occurrences: csr_array
    """Shape (texts, phrases); 1 where the text uses the phrase."""
    weights: FloatArray
    spellings: list[dict[_PhraseKey, str]]
    """For each text, how it writes each of its phrases."""

    def get_spelling(self, phrase: int, text_slice: slice) -> str:
        """Return the most frequent spelling of `phrase` among the texts in `text_slice`."""
        key = self.keys[phrase]
        counts = Counter(found[key] for found in self.spellings[text_slice] if key in found)
        folded_counts: Counter[str] = Counter()
        for spelling, count in counts.items():
            folded_counts[spelling.lower()] += count
        folded = min(folded_counts, key=lambda form: (-folded_counts[form], len(form), form))
        # Keep capitals, as in "PIN", only if most writers use them.
        spelling = max(sorted(s for s in counts if s.lower() == folded), key=counts.__getitem__)
        return spelling if 2 * counts[spelling] > folded_counts[folded] else folded


@dataclass(frozen=True)
class KeyPhrase:
    text: str
    index: int
    """Its column in `PhraseIndex.occurrences`."""
    stems: frozenset[str]
    coverage: float
    """The fraction of the cluster's texts that use it."""
    outside_rate: float
    """The fraction of the other texts that use it."""


def index_phrases(prepared: PreparedData, rows: IntArray) -> PhraseIndex:
    """Index the texts of the prepared `rows`."""
    extractor = prepared.cache.get_or_compute("phrases", lambda: _PhraseExtractor(prepared))
    spellings = extractor.extract_phrases(
        read_texts(prepared.table, prepared.transform.inputs, prepared.rows[rows])
    )
    text_indices = defaultdict(list)
    for text_index, found in enumerate(spellings):
        for key in found:
            text_indices[key].append(text_index)
    keys = sorted(key for key, indices in text_indices.items() if len(indices) > 1)
    indices = np.array([index for key in keys for index in text_indices[key]], np.int64)
    starts = np.cumsum([0, *(len(text_indices[key]) for key in keys)])
    by_phrase = csr_array((np.ones(len(indices)), indices, starts), (len(keys), len(rows)))
    weights = np.array([extractor.compute_weight(key) for key in keys])
    return PhraseIndex(keys, by_phrase.T.tocsr(), weights, spellings)


def find_key_phrases(
    index: PhraseIndex, sample: StratifiedSample, max_count: int
) -> list[list[KeyPhrase]]:
    """Return up to `max_count` phrases for each of clusters 1 to k, the best first.

    `index` must be of `sample.rows`. The score is the F-measure of the phrase as a test for the
    cluster, weighted by its length. A cluster's phrases have no word in common.
    """
    shape = len(sample.sizes), len(sample.rows)
    membership = csr_array((sample.weights, (sample.groups, np.arange(shape[1]))), shape)
    counts = membership @ index.occurrences
    text_counts = (membership > 0).astype(float) @ index.occurrences
    total_counts, phrases_by_cluster = counts.sum(axis=0), []
    for cluster in range(1, shape[0]):
        inside, size = counts[[cluster]].toarray()[0], sample.totals[cluster]
        coverage = divide_safely(inside, np.asarray(size))
        outside_rate = divide_safely(total_counts - inside, sample.totals.sum() - size)
        scores = index.weights * divide_safely(2 * inside, size + total_counts)
        scores[(coverage < MIN_COVERAGE) | (coverage < _MIN_RATE_RATIO * outside_rate)] = 0
        scores[text_counts[[cluster]].toarray()[0] < 2] = 0  # Never expose one writer's words.
        phrases: list[KeyPhrase] = []
        ranking = np.argsort(-scores, kind="stable")[
            : min(np.count_nonzero(scores), _MAX_CANDIDATES)
        ]
        for phrase in _promote_collocation(index, ranking.tolist(), coverage):
            stems = frozenset(index.keys[phrase]) - {""}
            if len(phrases) < max_count and all(stems.isdisjoint(p.stems) for p in phrases):
                text = index.get_spelling(phrase, sample.get_group_slice(cluster))
                rates = float(coverage[phrase]), float(outside_rate[phrase])
                phrases.append(KeyPhrase(text, phrase, stems, *rates))
        phrases_by_cluster.append(phrases)
    return phrases_by_cluster


def _promote_collocation(index: PhraseIndex, ranking: list[int], coverage: FloatArray) -> list[int]:
    """If `ranking` starts with one word, put first a frequent phrase around it: "play music"."""
    if not ranking or len(key := index.keys[ranking[0]]) > 1:
        return ranking
    min_coverage = max(_MIN_COLLOCATION_COVERAGE, coverage[ranking[0]] / 3)
    collocations = [
        phrase
        for phrase in ranking[1:]
        if key[0] in index.keys[phrase]
        and index.weights[phrase] >= _LENGTH_WEIGHTS[1]
        and coverage[phrase] >= min_coverage
    ]
    return [*collocations[:1], *ranking]


class _PhraseExtractor:
    """Extracts the phrases of a table's texts, and caches them for the next set of clusters."""

    def __init__(self, prepared: PreparedData) -> None:
        encoder = prepared.transform.text_encoder
        assert encoder is not None
        self._languages, self._should_stem = encoder.languages, prepared.config.stem
        self._cleaner = encoder.cleaner or TextCleaner()
        self._function_words = get_function_words(encoder.languages)
        self._phrases_by_text: dict[str, dict[_PhraseKey, str]] = {}
        to_stem = create_stemmer(self._languages[0]) if self._should_stem else str
        self._filler_stems = frozenset(
            map(to_stem, get_filler_words(self._languages) | _PARTICLES | _LIGHT_WORDS)
        )

    def compute_weight(self, key: _PhraseKey) -> float:
        filler_count = sum(stem in self._filler_stems or len(stem) == 1 for stem in key)
        word_count = len(key) - filler_count
        base_weight = _LENGTH_WEIGHTS[word_count - 1] if word_count else FILLER_WEIGHT
        return base_weight + _FILLER_BONUS * (filler_count - (word_count == 0))

    def extract_phrases(self, texts: list[str]) -> list[dict[_PhraseKey, str]]:
        """Return the spelling of each phrase in each of `texts`."""
        from icu4py.breakers import WordBreaker

        # Snowball stemmers are not thread-safe, so each call has its own.
        to_stem = create_stemmer(self._languages[0]) if self._should_stem else str

        @cache
        def get_stem(segment: str) -> str | None:
            """Return the stem of a content word, "" for a function word, None for a boundary."""
            word = segment.replace("İ", "i").lower()
            if not word[0].isalpha() or word in _CONJUNCTIONS:
                return None
            parts = filter(None, _APOSTROPHE_PATTERN.split(word))
            content = [part for part in parts if is_content_word(part, self._function_words)]
            return to_stem(content[0]) if content and not _NEGATION_PATTERN.fullmatch(word) else ""

        new_texts = [text for text in dict.fromkeys(texts) if text not in self._phrases_by_text]
        for text, cleaned in zip(new_texts, self._cleaner.clean_texts(new_texts), strict=True):
            segments = list(WordBreaker(cleaned[:_MAX_CHARACTERS], ""))
            tokens = [(i, get_stem(s)) for i, s in enumerate(segments) if s not in " -"]
            self._phrases_by_text[text] = dict(_generate_phrases(segments, tokens))
            progress.report_progress()
        return [self._phrases_by_text[text] for text in texts]


def _generate_phrases(
    segments: list[str], tokens: list[tuple[int, str | None]]
) -> Iterator[tuple[_PhraseKey, str]]:
    """Yield each phrase's key and spelling. `tokens` holds indices into `segments`, with stems."""
    is_particle = [segments[index].lower() in _PARTICLES for index, _ in tokens] + [False]
    for first, (start, first_stem) in enumerate(tokens):
        is_negation = first_stem == "" and _NEGATION_PATTERN.fullmatch(segments[start].lower())
        if is_particle[first] or not (first_stem or is_negation):
            continue
        key: _PhraseKey = ("",) if is_negation else ()
        if is_negation and segments[max(start - 2, 0)].lower() in _AUXILIARIES:
            start = max(start - 2, 0)  # "Does not work" reads better than "not work".
        gap_count = 0
        for last in range(first + bool(is_negation), len(tokens)):
            end, stem = tokens[last]
            gap_count += not stem
            if stem is None or gap_count > _MAX_GAP_WORDS or len(key) == len(_LENGTH_WEIGHTS):
                break
            key += (stem,) if stem else ()
            spelling = "".join(segments[start : end + 1])
            if stem and not is_particle[last + 1] and len(spelling) <= MAX_PHRASE_LENGTH:
                yield key, spelling
