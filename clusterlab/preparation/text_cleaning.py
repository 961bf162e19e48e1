"""Remove links, handles, e-mail addresses, non-answers and the user's stop words from texts."""

import html
import re
from collections.abc import Sequence
from dataclasses import dataclass

from clusterlab.preparation.languages import create_stemmer

CELL_SEPARATOR = "\u2029"
"""Joins the text cells of one row. It is whitespace to every tokenizer."""

# The lookbehinds keep the search linear in the length of a text.
_ADDRESS_PATTERN = re.compile(
    r"(?:https?://|\bwww\.)[!-~]+"
    r"|(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+"
    r"|(?<!\w)@\w+"
    r"|(?<![\w.-])[\w.-]+\.[a-z]{2,6}/[\w/?=&%.-]*\d[\w/?=&%.-]*"
    r"|(?<![\w.-])[\w.-]+\.(?:com|org|net|ly|co|io)/[!-~]*",
    re.ASCII | re.IGNORECASE,
)
_WORD_PATTERN = re.compile(r"\w+")
_LETTERS_PATTERN = re.compile(r"[^\W\d_]+")
_UNSPACED_PATTERN = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]")
_MAX_NON_ANSWER_LENGTH = 60
_NON_ANSWER_PATTERN = re.compile(
    r"""(?:(?:i|ive|really|sorry|no|have|got)\ )*
    (?:n\ ?a|nil|null|nan|nope|none|no|idk|dunno|unsure|blank|x+|not\ (?:applicable|sure|really)
      |nothing|not\ (?=at\ this|at\ the\ moment|right\ now)
      |no\ (?:(?:further|other|more|additional)\ )?
         (?:comments?|answer|response|opinion|idea|suggestions?|feedback|remarks?)
      |(?:dont|do\ not)\ know|(?:cant|cannot)\ (?:say|think\ of\ any(?:thing)?)
      |(?:prefer|rather)\ not\ (?:to\ )?(?:say|answer))
    (?:\ ?(?:else|more|further|really|much|special|specific|in\ particular|at\ all|thanks|thank\ you
      |to\ (?:say|add|report|mention|suggest)|(?:that\ )?comes\ to\ mind
      |(?:that\ )?i\ can\ think\ of
      |at\ this\ (?:time|point|stage)|at\ the\ moment|right\ now|for\ now|so\ far))*
    |k\ a|keine?(?:\ (?:angabe|ahnung|kommentar|anmerkungen))?|nichts|nein|wei(?:ß|ss)\ nicht
    |ras|r\ a\ s|rien(?:\ à\ (?:dire|signaler|ajouter))?|non|aucune?|je\ ne\ sais\ pas
    |(?:sans|pas\ de|aucun)\ commentaires?
    |nada|ningun[oa]|no\ s[eé]|ns\ nc|(?:sin|sem)\ coment[aá]rios?|nenhuma?|não(?:\ sei)?
    |niente|nulla|nessuno|nessun\ commento|non\ (?:lo\ )?so
    |nvt|n\ v\ t|niets|niks|nee|geen(?:\ (?:idee|commentaar|mening|opmerkingen))?|weet\ ik\ niet
    |нет|не\ знаю|без\ комментариев
    |无|没有|暂无|不知道|なし|特になし|特にありません|없음|없습니다""",
    re.VERBOSE,
)


def is_non_answer(text: str) -> bool:
    """Return whether `text` has no letters, or only declines to answer, as "no comment" does."""
    if len(text) > _MAX_NON_ANSWER_LENGTH:
        return _LETTERS_PATTERN.search(text) is None
    words = _LETTERS_PATTERN.findall(text.lower().replace("'", "").replace("’", ""))
    return not words or _NON_ANSWER_PATTERN.fullmatch(" ".join(words)) is not None


@dataclass(frozen=True)
class TextCleaner:
    extra_stop_words: tuple[str, ...] = ()
    """Lowercase words or phrases to delete."""
    stem_language: str | None = None
    """If set, every word with the same stem as one of `extra_stop_words` is deleted too."""

    def clean_texts(self, texts: Sequence[str]) -> list[str]:
        """Return the cleaned `texts`, with "" for a non-answer. Each is cleaned independently."""
        cleaned = {text: _clean_text(text) for text in dict.fromkeys(texts)}
        if self.extra_stop_words:
            pattern = self._compile_stop_pattern(" ".join(cleaned.values()))
            for text, answer in cleaned.items():
                remainder = pattern.sub(" ", answer)
                if remainder != answer:
                    has_letters = _LETTERS_PATTERN.search(remainder)
                    cleaned[text] = " ".join(remainder.split()) if has_letters else ""
        return [cleaned[text] for text in texts]

    def _compile_stop_pattern(self, corpus: str) -> re.Pattern[str]:
        """Match `extra_stop_words`, and those of their inflected forms that occur in `corpus`."""
        forms = set(self.extra_stop_words)
        if self.stem_language is not None:
            to_stem = create_stemmer(self.stem_language)
            stems = set(map(to_stem, forms))
            words = set(_WORD_PATTERN.findall(corpus.lower()))
            forms |= {word for word in words if to_stem(word) in stems}
        alternatives = [
            re.escape(form)
            if _UNSPACED_PATTERN.search(form)
            else rf"(?<!\w){re.escape(form)}(?:['’]s)?(?!\w)"
            for form in sorted(forms, key=lambda form: (-len(form), form))
        ]
        return re.compile("|".join(alternatives), re.IGNORECASE)


def _clean_text(text: str) -> str:
    cells = (html.unescape(cell) for cell in text.split(CELL_SEPARATOR))
    cells = (
        _ADDRESS_PATTERN.sub(" ", cell) if "@" in cell or "." in cell else cell for cell in cells
    )
    return "\n".join(" ".join(cell.split()) for cell in cells if not is_non_answer(cell))
