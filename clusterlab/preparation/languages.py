"""Multilingual tokenization: language detection, ICU word breaks and Snowball stemming."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from clusterlab.preparation.stop_words import get_common_words
from clusterlab.runtime.array_types import IntArray
from clusterlab.runtime.errors import ClusterlabError
from clusterlab.runtime.indices import sample_evenly_spaced_indices

_MAX_SAMPLED_TEXTS = 500
_MAX_SAMPLED_CHARACTERS = 1000
_MAX_LANGUAGES = 4
_MIN_STOP_WORD_FRACTION = 0.08
_MIN_SECONDARY_LANGUAGE_FRACTION = 0.05
"""The fraction of texts that must be in another language for its stop words to be dropped."""
_HAN_PATTERN = re.compile(r"[\u3400-\u9fff]")
_HANGUL_PATTERN = re.compile(r"[\uac00-\ud7a3]{2}")
# Japanese writes its particles and endings in hiragana.
_PARTICLE_PATTERN = re.compile(r"[\u3041-\u309f]{1,3}")
_LATIN_PATTERN = re.compile(r"[a-z\u00e0-\u024f]")
_WORD_PATTERN = re.compile(r"\b[^\W\d_]\w+\b|\n")
UNKNOWN_LANGUAGE = "und"


def _segment_text(text: str) -> list[str]:
    """Split `text` into lowercase words and separators. ICU also segments unspaced scripts."""
    from icu4py.breakers import WordBreaker

    # The Turkish İ would keep its dot as a separate mark.
    text = unicodedata.normalize("NFC", text).replace("İ", "i").lower()
    return list(WordBreaker(text.replace("'", " ").replace("’", " "), ""))


def extract_words(text: str) -> list[str]:
    return [segment for segment in _segment_text(text) if segment[0].isalpha()]


def detect_languages(texts: Sequence[str]) -> tuple[str, ...]:
    """Detect the ISO 639-1 language codes of `texts` from stop words, primary language first.

    Latin-script texts with too few stop words default to English.
    """
    import stopwordsiso

    codes = sorted(stopwordsiso.langs(), key=lambda code: (code != "en", code))
    sample = [
        extract_words(texts[index][:_MAX_SAMPLED_CHARACTERS])
        for index in sample_evenly_spaced_indices(len(texts), _MAX_SAMPLED_TEXTS)
    ]
    stop_word_sets = [get_common_words(code) for code in codes]
    match_counts = np.array(
        [[len(stop_words.intersection(words)) for stop_words in stop_word_sets] for words in sample]
    )
    all_words = [word for words in sample for word in set(words)]
    language_indices = [int(match_counts.sum(axis=0).argmax())]
    is_latin = 2 * sum(bool(_LATIN_PATTERN.match(word)) for word in all_words) >= len(all_words)
    if is_latin and not _has_enough_stop_words(stop_word_sets[language_indices[0]], all_words):
        return ("en",)
    if not match_counts.any():
        return (UNKNOWN_LANGUAGE,)
    while len(language_indices) < _MAX_LANGUAGES:
        better_match_counts = (
            match_counts >= 2 * match_counts[:, language_indices].max(axis=1, keepdims=True) + 2
        ).sum(axis=0)
        if better_match_counts.max() < max(_MIN_SECONDARY_LANGUAGE_FRACTION * len(sample), 2):
            break
        language_indices.append(int(better_match_counts.argmax()))
    return tuple(codes[index] for index in language_indices)


def _has_enough_stop_words(stop_words: frozenset[str], words: list[str]) -> bool:
    """Whether `words` match `stop_words` more often than keywords would by chance."""
    match_counts = Counter(word for word in words if word in stop_words)
    return len(match_counts) >= 4 and match_counts.total() >= _MIN_STOP_WORD_FRACTION * len(words)


class Tokenizer:
    """Counts the words of texts, excluding stop words, and maps each word to its term.

    Not thread-safe, because Snowball stemmers are stateful.
    """

    def __init__(self, languages: tuple[str, ...], stem: bool, stop_words: Iterable[str]) -> None:
        self._stop_words = frozenset(stop_words)
        # Saved analyses of unstemmed English require the regex tokenizer.
        use_regex = languages == ("en",) and not stem
        self._split_text = _tokenize_by_regex if use_regex else _segment_text
        self._should_keep = self._is_not_stop_word if use_regex else self._is_content_word
        self.to_term: Callable[[str], str] = create_stemmer(languages[0]) if stem else str

    def count_words(self, texts: Sequence[str]) -> tuple[csr_array, list[str]]:
        """Return the count matrix, shape (texts, words), and the words.

        No word contains whitespace, so each distinct whitespace-delimited chunk is segmented once.
        """
        split_texts = pc.utf8_split_whitespace(pa.array(texts, pa.large_string()))
        chunks = split_texts.flatten().dictionary_encode()
        segments = pa.array(self._split_text("\n".join(chunks.dictionary.to_pylist())), pa.string())
        encoded_segments = segments.dictionary_encode()
        chunk_indices = pc.equal(segments, "\n").to_numpy(zero_copy_only=False).cumsum()
        starts = np.searchsorted(chunk_indices, np.arange(len(chunks.dictionary) + 1))
        words = encoded_segments.dictionary.to_pylist()
        word_indices = [
            index for index, word in enumerate(words) if word != "\n" and self._should_keep(word)
        ]
        counts = (
            _count_items(chunks, split_texts.offsets.to_numpy())
            @ _count_items(encoded_segments, starts)[:, word_indices]
        )
        return counts, [words[index] for index in word_indices]

    def _is_not_stop_word(self, word: str) -> bool:
        return word not in self._stop_words

    def _is_content_word(self, word: str) -> bool:
        return is_content_word(word, self._stop_words)


def is_content_word(word: str, stop_words: frozenset[str]) -> bool:
    """Return whether the lowercase segment `word` is a word, and no stop word or particle."""
    is_word = word[0].isalpha() and (len(word) > 1 or bool(_HAN_PATTERN.match(word)))
    return is_word and word not in stop_words and not _PARTICLE_PATTERN.fullmatch(word)


def _count_items(items: pa.DictionaryArray, starts: IntArray) -> csr_array:
    """Count each distinct value of `items` between consecutive offsets in `starts`."""
    shape = len(starts) - 1, len(items.dictionary)
    return csr_array((np.ones(len(items)), items.indices.to_numpy().copy(), starts.copy()), shape)


def _tokenize_by_regex(text: str) -> list[str]:
    return _WORD_PATTERN.findall(text.lower())


def create_stemmer(language: str) -> Callable[[str], str]:
    """Return the Snowball stemmer of `language`, or the identity if there is none."""
    import Stemmer

    if language == "ko":  # Most stems have two syllables, and particles are joined on after them.
        return lambda word: word[:2] if _HANGUL_PATTERN.match(word) else word
    try:
        return Stemmer.Stemmer(language, 0).stemWord
    except KeyError:
        return str


def validate_language(code: object) -> None:
    import stopwordsiso

    if not isinstance(code, str) or code not in stopwordsiso.langs():
        supported_codes = ", ".join(sorted(stopwordsiso.langs()))
        raise ClusterlabError(
            f"language cannot be {code!r}. Use auto or one of: {supported_codes}."
        )


def get_language_name(code: str) -> str:
    return LANGUAGE_NAMES.get(code, f"“{code}”")


LANGUAGE_NAMES = {
    "ar": "Arabic", "bn": "Bengali", "cs": "Czech", "da": "Danish", "de": "German", "el": "Greek",
    "en": "English", "es": "Spanish", "fa": "Persian", "fi": "Finnish", "fr": "French",
    "he": "Hebrew", "hi": "Hindi", "hu": "Hungarian", "id": "Indonesian", "it": "Italian",
    "ja": "Japanese", "ko": "Korean", "nl": "Dutch", "no": "Norwegian", "pl": "Polish",
    "pt": "Portuguese", "ro": "Romanian", "ru": "Russian", "sv": "Swedish", "th": "Thai",
    "tr": "Turkish", "uk": "Ukrainian", "ur": "Urdu", "vi": "Vietnamese", "zh": "Chinese",
}  # fmt: skip
