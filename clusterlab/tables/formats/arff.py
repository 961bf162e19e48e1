"""Read Weka ARFF files."""

import re

import pandas as pd

from clusterlab.runtime import limits
from clusterlab.runtime.errors import ClusterlabError
from clusterlab.runtime.formatting import format_count
from clusterlab.tables.formats.sources import translate_read_errors

_QUOTED_PATTERN = r"""'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+\""""
_ATTRIBUTE_PATTERN = rf"(?im)^[ \t]*@attribute[ \t]+({_QUOTED_PATTERN}|[^\s{{]+)[ \t]*(.*)"
_TOKEN_PATTERN = re.compile(rf"{_QUOTED_PATTERN}|%.*|\{{[^}}]*\}}|,|[^ \t,%{{]+")
_SPECIAL_CHARACTER_PATTERN = re.compile(r"""['"%{ \t]""")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_WEIGHT_HEADER = "instance weight"


def is_arff(text: bytes) -> bool:
    return re.match(rb"(?i)(?:%[^\r\n]*|\s)*+@relation\b", text[:1_000_000]) is not None


@translate_read_errors("ARFF")
def read_arff(text: bytes) -> pd.DataFrame:
    """Read `text` as strings; nominal attributes become categorical, even with numeric values.

    Instance weights become a last column, whose index is `attrs["weight_index"]`.
    """
    content = re.sub("\r\n?", "\n", text.decode())
    header, body = re.split(r"(?im)^[ \t]*@data\b.*", content, maxsplit=1)
    attributes = re.findall(_ATTRIBUTE_PATTERN, header)
    limits.check_table_size(body.strip().count("\n") + 1, len(attributes))
    rows: list[list[str | None]] = []
    weights = {}
    for line_number, line in enumerate(body.split("\n"), header.count("\n") + 1):
        values, weight = _parse_instance(line, len(attributes), line_number)
        if weight is not None:
            weights[len(rows)] = weight
        if values:
            rows.append(values)
    frame = pd.DataFrame(rows, columns=range(len(attributes)), dtype="str")
    frame = frame.astype(
        {index: "category" for index, (_, kind) in enumerate(attributes) if kind.startswith("{")}
    )
    headers = [_unquote(name) for name, _ in attributes]
    if weights:
        frame[len(headers)] = pd.Series(weights).reindex(frame.index, fill_value=1.0)
        frame.attrs["weight_index"] = len(headers)
        headers.append(_WEIGHT_HEADER)
    return frame.set_axis(headers, axis=1)


def _parse_instance(
    line: str, attribute_count: int, line_number: int
) -> tuple[list[str | None], float | None]:
    """Return the values in `line` ([] for a blank line or a comment) and its weight, if any."""
    weight = None
    if _SPECIAL_CHARACTER_PATTERN.search(line):
        tokens = [token for token in _TOKEN_PATTERN.findall(line) if token[0] != "%"]
        if tokens and tokens[0][0] == "{":
            raise ClusterlabError("The ARFF file is in sparse form. Save it from Weka as CSV.")
        if tokens and tokens[-1][0] == "{":
            weight = float(tokens.pop()[1:-1])
        fields = _group_tokens(tokens, attribute_count)
    else:
        fields = line.split(",") if line else []
    if len(fields) == attribute_count + 1 and not fields[-1]:
        fields.pop()
    if fields and len(fields) != attribute_count:
        raise ClusterlabError(
            f"Line {line_number:,} of the ARFF file has {format_count(len(fields), 'value')}, but "
            f"the header declares {format_count(attribute_count, 'attribute')}. Write “?” for a "
            "missing value, and put quotation marks round any that contains a comma or “%”."
        )
    return [None if field in ("?", "") else _unquote(field) for field in fields], weight


def _group_tokens(tokens: list[str], attribute_count: int) -> list[str]:
    """Return the fields in `tokens`, which commas or whitespace separate.

    If that does not give `attribute_count` fields, only commas separate, as in `New York,3`.
    """
    fields = [token for token in tokens if token != ","]
    if len(fields) == attribute_count or not tokens:
        return fields
    groups: list[list[str]] = [[]]
    for token in tokens:
        if token == ",":
            groups.append([])
        else:
            groups[-1].append(token)
    return list(map(" ".join, groups)) if len(groups) > 1 or attribute_count == 1 else fields


def _unquote(token: str) -> str:
    if token[0] not in "'\"" or not re.fullmatch(_QUOTED_PATTERN, token):
        return token
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), token[1:-1])
