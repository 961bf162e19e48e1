"""Choose the representation of the text columns, and fit it."""

from clusterlab.preparation import embedding_models
from clusterlab.preparation.config import PreprocessingConfig
from clusterlab.preparation.embedding_models import ModelFiles, ModelUnavailableError
from clusterlab.preparation.languages import detect_languages
from clusterlab.preparation.sentence_encoder import SentenceEncoder, fit_sentence_encoder
from clusterlab.preparation.text_cleaning import TextCleaner
from clusterlab.preparation.tfidf import TextEncoder, fit_tfidf_encoder
from clusterlab.runtime.errors import ClusterlabError

DEFAULT_MODEL_LANGUAGE = "en"
"""The language of the default models. Texts in any other are compared by their words."""


def fit_text_encoder(
    texts: list[str],
    column_name: str,
    max_components: int,
    config: PreprocessingConfig,
    messages: list[str],
) -> TextEncoder | SentenceEncoder:
    """Fit the encoder that `config` asks for. Append to `messages` why another was used."""
    cleaner = TextCleaner()
    cleaned_texts = cleaner.clean_texts(texts)
    answers = _select_answers(cleaned_texts, column_name)
    languages = detect_languages(answers) if config.language == "auto" else (config.language,)
    if config.extra_stop_words:
        cleaner = TextCleaner(config.extra_stop_words, languages[0] if config.stem else None)
        cleaned_texts = cleaner.clean_texts(texts)
        answers = _select_answers(cleaned_texts, column_name)
    files = _select_model(config.embedding_model, languages[0], len(set(answers)), messages)
    if files is None:
        return fit_tfidf_encoder(
            answers, column_name, max_components, languages, config.stem, cleaner
        )
    return fit_sentence_encoder(texts, cleaned_texts, files, languages, cleaner, max_components)


def _select_answers(cleaned_texts: list[str], column_name: str) -> list[str]:
    answers = [text for text in cleaned_texts if text]
    if all(answer == answers[0] for answer in answers):
        raise ClusterlabError(
            f"Without links, non-answers and extra_stop_words, “{column_name}” has fewer than two "
            "different texts. Use more rows or another column."
        )
    return answers


def _select_model(
    name: str | None, language: str, text_count: int, messages: list[str]
) -> ModelFiles | None:
    """Return the files of the `embedding_model` called `name`, or None for word counts."""
    if name != embedding_models.DEFAULT_MODEL_KEYWORD:
        return None if name is None else embedding_models.locate_model(name)
    if language != DEFAULT_MODEL_LANGUAGE:
        messages.append("The language model reads only English, so word counts were used.")
        return None
    model = embedding_models.select_default_model(text_count)
    try:
        files = embedding_models.locate_model(model.name)
    except ModelUnavailableError:
        messages.append("The language model is not on this computer, so word counts were used.")
        return None
    if model is embedding_models.STATIC_MODEL:
        cause = (
            f"There are over {embedding_models.MAX_TRANSFORMER_TEXTS:,} different texts"
            if text_count > embedding_models.MAX_TRANSFORMER_TEXTS
            else "onnxruntime is not installed"
        )
        messages.append(f"{cause}, so a faster and less accurate language model was used.")
    return files
