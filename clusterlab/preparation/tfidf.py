"""Encode texts as TF-IDF vectors, reduced by latent semantic analysis."""

from dataclasses import dataclass
from itertools import chain

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from clusterlab.preparation.languages import (
    UNKNOWN_LANGUAGE,
    Tokenizer,
    get_language_name,
)
from clusterlab.preparation.scaling import scale_rows
from clusterlab.preparation.stop_words import (
    FILLER_WEIGHT,
    get_common_words,
    get_filler_words,
    get_function_words,
)
from clusterlab.preparation.text_cleaning import TextCleaner
from clusterlab.runtime.array_types import FloatArray, IntArray
from clusterlab.runtime.errors import ClusterlabError
from clusterlab.runtime.formatting import format_count
from clusterlab.runtime.indices import sample_evenly_spaced_indices

_MAX_VOCABULARY_SIZE = 5000
_MAX_TRAINING_TEXTS = 20_000
_MAX_COMPONENTS = 50


@dataclass(frozen=True, eq=False)
class TextEncoder:
    vocabulary: tuple[str, ...]
    idf: FloatArray
    """Each word's inverse document frequency, reduced for filler words."""
    components: FloatArray
    """Shape (words, components)."""
    languages: tuple[str, ...] = ("en",)
    """ISO 639-1 codes, primary language first."""
    stem: bool = False
    """Whether each vocabulary word represents all words with the same stem."""
    stop_words: tuple[str, ...] | None = None
    """None, in files of formats 1 and 2, means the `get_common_words` of `languages`."""
    cleaner: TextCleaner | None = None
    """None in files of formats 1 and 2, whose texts were not cleaned."""

    def compute_word_weights(self, texts: list[str]) -> tuple[csr_array, tuple[str, ...]]:
        """Return the TF-IDF matrix of `texts`, with unit-length rows, and its words."""
        stop_words = self.stop_words
        if stop_words is None:
            stop_words = tuple(chain.from_iterable(map(get_common_words, self.languages)))
        tokenizer = Tokenizer(self.languages, self.stem, stop_words)
        word_counts = tokenizer.count_words(
            self.cleaner.clean_texts(texts) if self.cleaner else texts
        )
        counts = _count_vocabulary_terms(self.vocabulary, *word_counts, tokenizer)
        return _apply_tfidf(counts, self.idf), self.vocabulary

    def get_component_labels(self) -> list[str]:
        top_words = np.abs(self.components).argmax(axis=0).tolist()
        return [
            f"component {number} ({self.vocabulary[word]})"
            for number, word in enumerate(top_words, 1)
        ]

    @property
    def description(self) -> str:
        components = format_count(self.components.shape[1], "component")
        words = format_count(len(self.vocabulary), "word")
        summary = f"TF-IDF weights of {words}, reduced to {components}"
        if self.languages == (UNKNOWN_LANGUAGE,):
            return f"{summary}; its language was not recognised, so no stop words were dropped"
        return (
            f"{summary}, without {' and '.join(map(get_language_name, self.languages))} stop words"
        )

    def transform(self, texts: list[str]) -> FloatArray:
        """Embed `texts` as unit vectors; a text with no vocabulary word gives zeros."""
        return scale_rows(self.compute_word_weights(texts)[0] @ self.components, "length")


def fit_tfidf_encoder(
    cleaned_texts: list[str],
    column_name: str,
    max_components: int,
    languages: tuple[str, ...],
    stem: bool,
    cleaner: TextCleaner,
) -> TextEncoder:
    indices = sample_evenly_spaced_indices(len(cleaned_texts), _MAX_TRAINING_TEXTS)
    sample = [cleaned_texts[index] for index in indices]
    stop_words = tuple(sorted(get_function_words(languages)))
    tokenizer = Tokenizer(languages, stem, stop_words)
    word_counts = tokenizer.count_words(sample)
    if not (vocabulary := _build_vocabulary(*word_counts, tokenizer)):
        raise ClusterlabError(
            f"No two texts in “{column_name}” share a telling word, so they cannot be compared. "
            "Use more rows or another column."
        )
    counts = _count_vocabulary_terms(vocabulary, *word_counts, tokenizer)
    idf = 1 + np.log((1 + len(sample)) / (1 + np.bincount(counts.indices)))
    filler_words = get_filler_words(languages)
    idf[[word in filler_words for word in vocabulary]] *= FILLER_WEIGHT
    components = _fit_lsa_components(_apply_tfidf(counts, idf), max_components)
    return TextEncoder(vocabulary, idf, components, languages, stem, stop_words, cleaner)


def _fit_lsa_components(weights: csr_array, max_components: int) -> FloatArray:
    """Return the leading right singular vectors of `weights`, shape (words, components)."""
    from sklearn.utils.extmath import randomized_svd

    root = weights.shape[0] ** 0.5
    component_count = min(
        max(2, round(max(0.6 * root, min(root, 10)))),
        _MAX_COMPONENTS,
        max_components,
        *weights.shape,
    )
    components = randomized_svd(weights, component_count, n_iter=4, random_state=0)[2]
    return taper_components(components.T)


def taper_components(components: FloatArray) -> FloatArray:
    """Shrink the later columns, which are mostly noise, so that the cutoff has little effect."""
    count = components.shape[1]
    return np.ascontiguousarray(components * np.sqrt(1 - np.arange(count) / count))


def _build_vocabulary(counts: csr_array, words: list[str], tokenizer: Tokenizer) -> tuple[str, ...]:
    """Select the most frequent terms in at least two texts, each as its most frequent word form."""
    codes, terms = pd.factorize(np.array([*map(tokenizer.to_term, words)], object), sort=True)
    term_counts = _sum_columns(counts, codes, len(terms))
    shared_terms = np.flatnonzero(np.bincount(term_counts.indices, minlength=len(terms)) > 1)
    selected_terms = shared_terms[
        np.argsort(-term_counts.sum(axis=0)[shared_terms], kind="stable")[:_MAX_VOCABULARY_SIZE]
    ]
    ranked = sorted(zip(counts.sum(axis=0).tolist(), words, codes.tolist(), strict=True))
    word_by_term = {code: word for _, word, code in ranked}
    return tuple(word_by_term[code] for code in np.sort(selected_terms).tolist())


def _count_vocabulary_terms(
    vocabulary: tuple[str, ...], counts: csr_array, words: list[str], tokenizer: Tokenizer
) -> csr_array:
    index_by_term = {tokenizer.to_term(word): index for index, word in enumerate(vocabulary)}
    codes = np.array([index_by_term.get(tokenizer.to_term(word), -1) for word in words], np.int64)
    return _sum_columns(counts, codes, len(vocabulary))


def _sum_columns(counts: csr_array, codes: IntArray, column_count: int) -> csr_array:
    """Column i is added to column `codes[i]`, or dropped for -1."""
    valid_columns = np.flatnonzero(codes >= 0)
    merged = counts @ csr_array(
        (np.ones(len(valid_columns)), (valid_columns, codes[valid_columns])),
        (len(codes), column_count),
    )
    merged.sort_indices()  # Makes each row's summation order independent of the batch.
    return merged


def _apply_tfidf(counts: csr_array, idf: FloatArray) -> csr_array:
    from sklearn.preprocessing import normalize

    counts.data = (1 + np.log(counts.data)) * idf[counts.indices]
    return csr_array(normalize(counts))
