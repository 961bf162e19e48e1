"""Encode texts as sentence embeddings, reduced to their leading principal components."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from clusterlab.geometry.axes import compute_principal_axes
from clusterlab.preparation.embedding_models import ModelFiles, locate_model
from clusterlab.preparation.languages import Tokenizer
from clusterlab.preparation.scaling import scale_rows
from clusterlab.preparation.sentence_embedding import Vectors, embed_texts, hash_texts
from clusterlab.preparation.stop_words import get_function_words
from clusterlab.preparation.text_cleaning import TextCleaner
from clusterlab.preparation.tfidf import taper_components
from clusterlab.runtime.array_types import FloatArray, IntArray
from clusterlab.runtime.formatting import format_count
from clusterlab.runtime.indices import sample_evenly_spaced_indices
from clusterlab.runtime.threads import build_matrix_in_chunks

_MAX_TRAINING_TEXTS = 20_000


@dataclass(frozen=True, eq=False)
class SentenceEncoder:
    """Holds the vectors of the training texts, so only a new text needs the model."""

    model: str
    revision: str
    languages: tuple[str, ...]
    cleaner: TextCleaner
    mean: FloatArray
    components: FloatArray
    """Shape (model dimensions, components)."""
    text_hashes: IntArray
    """The `hash_texts` of the distinct training texts before cleaning, ascending."""
    vectors: FloatArray
    """Shape (text_hashes, components)."""

    @property
    def description(self) -> str:
        components = format_count(self.components.shape[1], "component")
        return (
            f"sentence embeddings of the language model {self.model} (revision "
            f"{self.revision[:7]}), reduced to {components}"
        )

    def compute_word_weights(self, texts: list[str]) -> tuple[csr_array, tuple[str, ...]]:
        """Return each word's share of each of `texts`, and the words. Used only to describe."""
        tokenizer = Tokenizer(self.languages, False, get_function_words(self.languages))
        counts, words = tokenizer.count_words(self.cleaner.clean_texts(texts))
        return csr_array(counts / np.maximum(counts.sum(axis=1), 1)[:, None]), tuple(words)

    def get_component_labels(self) -> list[str]:
        return [f"component {index + 1}" for index in range(self.components.shape[1])]

    def transform(self, texts: list[str]) -> FloatArray:
        """Embed `texts` as unit vectors; a non-answer gives zeros."""
        hashes = hash_texts(texts)
        indices = np.searchsorted(self.text_hashes, hashes).clip(max=len(self.text_hashes) - 1)
        is_known = self.text_hashes[indices] == hashes
        vectors = np.where(is_known[:, None], self.vectors[indices], 0.0)
        new_rows = np.flatnonzero(~is_known)
        answers, codes = _factorize_answers(self.cleaner.clean_texts([texts[i] for i in new_rows]))
        if answers:
            embeddings = embed_texts(locate_model(self.model, self.revision), answers)
            vectors[new_rows] = _project_embeddings(embeddings, self.mean, self.components)[codes]
        return vectors


def fit_sentence_encoder(
    texts: list[str],
    cleaned_texts: list[str],
    files: ModelFiles,
    languages: tuple[str, ...],
    cleaner: TextCleaner,
    max_components: int,
) -> SentenceEncoder:
    """Fit to `texts`, whose `cleaned_texts` must include two distinct answers."""
    answers, codes = _factorize_answers(cleaned_texts)
    embeddings = embed_texts(files, answers)
    sample = embeddings[sample_evenly_spaced_indices(len(answers), _MAX_TRAINING_TEXTS)]
    axes = compute_principal_axes(sample.astype(np.float64), min(max_components, len(sample) - 1))
    components = taper_components(axes.directions)
    hashes, first_indices = np.unique(hash_texts(texts), return_index=True)
    vectors = _project_embeddings(embeddings, axes.mean, components)[codes[first_indices]]
    return SentenceEncoder(
        files.name, files.revision, languages, cleaner, axes.mean, components, hashes, vectors
    )


def _factorize_answers(cleaned_texts: list[str]) -> tuple[list[str], IntArray]:
    """Return the sorted distinct answers, and each text's index in them, or -1 for ""."""
    answers = sorted(set(cleaned_texts) - {""})
    index_by_answer = {answer: index for index, answer in enumerate(answers)}
    return answers, np.array([index_by_answer.get(text, -1) for text in cleaned_texts], np.int64)


def _project_embeddings(
    embeddings: Vectors, mean: FloatArray, components: FloatArray
) -> FloatArray:
    """Return the unit-length projections, followed by a row of zeros for the index -1."""

    def project_chunk(chunk: slice) -> FloatArray:
        # BLAS rounding varies by batch.
        return scale_rows(np.einsum("ij,jk->ik", embeddings[chunk] - mean, components), "length")

    projected = build_matrix_in_chunks(project_chunk, len(embeddings), components.shape[1])
    return np.pad(projected, ((0, 1), (0, 0)))
