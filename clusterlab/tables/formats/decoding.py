"""Decode a text file to UTF-8.

As in Excel, a non-Unicode file is assumed to use the code page of the user's language.
"""

import codecs
import locale
import os
import re
import sys
from contextlib import suppress
from contextvars import ContextVar

import pyarrow as pa

from clusterlab.runtime.errors import ClusterlabError
from clusterlab.tables.cells.numbers import AmbiguousFileError
from clusterlab.tables.cells.strings import wrap_buffer_as_string

ENCODINGS = {
    "utf-8": "Unicode (UTF-8)",
    "utf-16": "Unicode (UTF-16)",
    "cp1252": "Western European",
    "cp1250": "Central European",
    "cp1251": "Cyrillic",
    "cp1253": "Greek",
    "cp1254": "Turkish",
    "cp1255": "Hebrew",
    "cp1256": "Arabic",
    "cp1257": "Baltic",
    "cp1258": "Vietnamese",
    "cp874": "Thai",
    "cp932": "Japanese",
    "gb18030": "Simplified Chinese",
    "big5hkscs": "Traditional Chinese",
    "cp949": "Korean",
    "mac_roman": "Older Mac",
}
_CODE_PAGE_LANGUAGES = {
    "cp1250": "cs|hr|hu|pl|ro|sk|sl|sq|bs|sr-latn",
    "cp1251": "ru|uk|be|bg|mk|sr|kk|ky|mn|tt",
    "cp1253": "el",
    "cp1254": "tr|az",
    "cp1255": "he",
    "cp1256": "ar|fa|ur",
    "cp1257": "et|lt|lv",
    "cp1258": "vi",
    "cp874": "th",
    "cp932": "ja",
    "big5hkscs": "zh-(?:tw|hk|mo|hant)",
    "gb18030": "zh",
    "cp949": "ko",
}
_UNICODE_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_SAMPLE_BYTES_BEFORE = 15
_SAMPLE_PATTERN = re.compile(rb"[\x80-\xff][^\r\n]{0,15}[\w\x80-\xff]{0,15}")
"""Matches from a non-ASCII byte to the end of a nearby word in the same line."""

user_language: ContextVar[str | None] = ContextVar("user_language", default=None)
"""The language tag that a remote user's browser reports."""


def get_code_page(language: str | None) -> str:
    """Return Excel's CSV code page for `language`, such as "pl-PL".

    By default the user's language.
    """
    tag = (language or user_language.get() or _get_system_language()).lower().replace("_", "-")
    code_pages = (
        code_page
        for code_page, tags in _CODE_PAGE_LANGUAGES.items()
        if re.match(rf"(?:{tags})\b", tag)
    )
    return next(code_pages, "cp1252")


def get_fallback_encoding(reference_encoding: str | None) -> str:
    """Return the code page for new rows: that of the reference table, else the user's."""
    if reference_encoding is None or _is_unicode(reference_encoding):
        return get_code_page(None)
    return reference_encoding


def _is_unicode(encoding: str) -> bool:
    return codecs.lookup(encoding).name.startswith(("utf", "ascii"))


def _get_system_language() -> str:
    if sys.platform == "win32":
        import ctypes

        return locale.windows_locale.get(ctypes.windll.kernel32.GetSystemDefaultLCID(), "")
    values = (os.environ.get(name, "") for name in ("LC_ALL", "LC_CTYPE", "LANG", "LANGUAGE"))
    return next((value for value in values if re.match(r"[a-z]{2}", value)), "")


def decode_text(data: bytes, encoding: str | None, code_page: str) -> tuple[bytes, str]:
    """Return `data` as UTF-8, and its source encoding: `encoding`, else Unicode, else
    `code_page`.
    """
    import chardet

    encoding = encoding or chardet.detect(
        data,
        max_bytes=len(data),
        include_encodings=[*_UNICODE_ENCODINGS, code_page],
        no_match_encoding=code_page,
        compat_names=False,
    ).get("encoding")
    if encoding is None:
        raise ClusterlabError(
            "The file is not text, a workbook or any other kind of table that can be read. "
            "Open it in the program that made it and save it as CSV or xlsx."
        )
    try:
        utf8 = data if encoding in ("ascii", "utf-8") else data.decode(encoding).encode()
        wrap_buffer_as_string(pa.py_buffer(utf8)).validate(full=True)
    except (UnicodeError, LookupError, pa.ArrowInvalid) as error:
        raise AmbiguousFileError(
            f"The file cannot be read as {_format_encoding_name(encoding)} text. "
            "Choose another encoding, or "
            "save it as “CSV UTF-8”.",
            "encoding",
            build_encoding_previews(_slice_sample(data, getattr(error, "start", 0)), encoding),
        ) from error
    return utf8.removeprefix(codecs.BOM_UTF8), encoding


def decode_sample_line(data: bytes, encoding: str) -> str | None:
    """Return an excerpt of the first non-ASCII line of `data`; None if `encoding` is Unicode."""
    return None if _is_unicode(encoding) else _decode_sample(_slice_sample(data), encoding) or None


def format_encoding_note(sample_line: str, encoding: str) -> str:
    return (
        f"The file is not Unicode. It was read as {_format_encoding_name(encoding)} text, "
        f"which gives “{sample_line}”. If that is misspelt, choose another encoding."
    )


def build_encoding_previews(sample: bytes, current_encoding: str) -> dict[str, str]:
    """Map each other encoding that can decode `sample` to a preview of the result."""
    previews = {}
    for encoding, title in ENCODINGS.items():
        if sample and encoding not in ("utf-16", current_encoding):
            with suppress(UnicodeError):
                previews[encoding] = f"{_decode_sample(sample, encoding)} ({title})"
    return previews


def _slice_sample(data: bytes, offset: int = 0) -> bytes:
    """Return the part of a line around its first non-ASCII byte, from the line at `offset` on."""
    match = _SAMPLE_PATTERN.search(data, data.rfind(b"\n", 0, offset) + 1)
    if match is None:
        return b""
    before = data[max(match.start() - _SAMPLE_BYTES_BEFORE, 0) : match.start()]
    line_start = re.split(rb"[\r\n]", before)[-1]
    if len(line_start) == _SAMPLE_BYTES_BEFORE:  # Drop the word that the slice has truncated.
        line_start = re.sub(rb"^\w*\W+", b"", line_start)
    return line_start + match[0]


def _decode_sample(sample: bytes, encoding: str) -> str:
    """Decode `sample`, dropping a last character that the slice has truncated."""
    return codecs.getincrementaldecoder(encoding)().decode(sample)


def _format_encoding_name(encoding: str) -> str:
    return f"{ENCODINGS[encoding]} ({encoding})" if encoding in ENCODINGS else f"“{encoding}”"
