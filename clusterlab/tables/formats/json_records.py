"""Read JSON records into a flat table."""

import json
import re
from typing import Any

import pandas as pd

from clusterlab.runtime import limits
from clusterlab.runtime.errors import ClusterlabError
from clusterlab.tables.formats.sources import translate_read_errors

_MAX_DEPTH = 20
_TOO_DEEP_MESSAGE = (
    f"The JSON file is nested more deeply than the limit of {_MAX_DEPTH} levels. "
    "Export it as a flat list of records."
)
_COMMENT_PATTERN = rb"[ \t]*(?:```|//|#)[^\r\n]*"
"""Matches a comment line or a Markdown code fence around JSON."""


def is_json(text: bytes) -> bool:
    start_pattern = rb"(?:%s[\r\n]|\s)*+(?:\{\s*[\"}]|\[\s*[\[{\]])" % _COMMENT_PATTERN
    return re.match(start_pattern, text[:100_000]) is not None


@translate_read_errors("JSON")
def read_json(text: bytes) -> pd.DataFrame:
    """Read a JSON array of records or JSON Lines, optionally in a wrapper object, and
    flatten it.
    """
    bytes_per_token = {b"{": 350, b"[": 100, b",": 50}  # In bytes, of a record, a list and a value.
    limits.check_unpacked_size(
        sum(size * text.count(token) for token, size in bytes_per_token.items())
    )
    text = re.sub(
        rb"\n" + _COMMENT_PATTERN, b"\n", b"\n" + text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    )
    if re.match(rb"\s*\{[^\n]*\}[ \t]*\n\s*\{", text):
        text = b"[%s]" % re.sub(rb"\}(?=[ \t]*\n\s*\S)", b"},", text)
    try:
        return _convert_to_frame(json.loads(text), 0)
    except json.JSONDecodeError as error:
        context = " ".join(error.doc[max(error.pos - 20, 0) : error.pos + 20].split())
        raise ClusterlabError(
            f"The JSON file is damaged or incomplete on line {max(error.lineno - 1, 1):,}, near "
            f"“{context}”. Look there for a comma too many or a missing bracket, "
            "or export it again."
        ) from error
    except RecursionError as error:
        raise ClusterlabError(_TOO_DEEP_MESSAGE) from error


def _convert_to_frame(document: Any, depth: int) -> pd.DataFrame:
    if depth > _MAX_DEPTH:
        raise ClusterlabError(_TOO_DEEP_MESSAGE)
    if isinstance(document, dict) and document:
        values = list(document.values())
        if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
            limits.check_table_size(len(document["data"]), len(document["columns"]))
            return pd.DataFrame(document["data"], columns=document["columns"], dtype=object)
        if all(
            isinstance(value, list) and value and not _is_container(value[0]) for value in values
        ):
            return pd.DataFrame(document, dtype=object)
        if len(values) > 1 and all(_is_flat_record(value) for value in values):
            if all(key.isdigit() for key in values[0]):
                limits.check_table_size(len(set().union(*values)), len(values))
                return pd.DataFrame(document, dtype=object).reset_index(drop=True)
            document = [{"": key} | value for key, value in document.items()]
        elif containers := [value for value in values if _is_container(value)]:
            return _convert_to_frame(max(containers, key=lambda value: len(str(value))), depth + 1)
    if not isinstance(document, list) or not document or not all(map(_is_container, document)):
        raise ClusterlabError(
            'The JSON file holds no list of records such as [{"age": 31}, {"age": 45}]. '
            "Export it in that form, or as CSV."
        )
    records = [_flatten_record(record, "", 0) for record in document]
    limits.check_table_size(len(records), len(set().union(*records)))
    return pd.DataFrame(records, dtype=object)


def _is_container(value: object) -> bool:
    return isinstance(value, dict | list)


def _is_flat_record(value: object) -> bool:
    return isinstance(value, dict) and not any(map(_is_container, value.values()))


def _flatten_record(record: dict[str, Any] | list[Any], prefix: str, depth: int) -> dict[str, Any]:
    if depth > _MAX_DEPTH:
        raise ClusterlabError(_TOO_DEEP_MESSAGE)
    if isinstance(record, list):
        record = {f"Column {index + 1}": value for index, value in enumerate(record)}
    cells: dict[str, Any] = {}
    for key, value in record.items():
        if isinstance(value, dict):
            cells |= _flatten_record(value, f"{prefix}{key}.", depth + 1)
        else:
            cells[prefix + key] = (
                json.dumps(value, ensure_ascii=False) if _is_container(value) else value
            )
    return cells
