"""Operations on Arrow string columns, including factorization into distinct values."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from clusterlab.runtime.formatting import format_value
from clusterlab.runtime.threads import map_parallel

type StringArray = pa.Array | pa.ChunkedArray

MISSING_TOKENS = frozenset(
    {"", "-", "--", "---", "–", "—", ".", "..", "...", "…", "?", "??", "n/a", "n.a.", "n.a", "nan"}
    | {"null", "(null)", "<na>", "nat", "missing", "(blank)", "\\n", "#n/a", "#na", "#nv"}
    | {
        "#div/0!",
        "#value!",
        "#ref!",
        "#name?",
        "#num!",
        "#null!",
        "#spill!",
        "#calc!",
        "#wert!",
        "k.a.",
    }
)
"""Lowercase strings that denote a missing value in any column."""

NUMERIC_MISSING_TOKENS = MISSING_TOKENS | (
    {"na", "none", "nil", "unknown", "nd", "n.d.", "n/d", "nr", "tbd", "*", "**", ":", "−", "_"}
    | {"blank", "empty", "no data", "not available", "not applicable", "no answer", "undefined"}
    | {"$-", "$ -", "- €"}
)
"""Strings that denote a missing number or date. Some are valid categories in other columns."""

_NUMERIC_MISSING_ARRAY = pa.array(sorted(NUMERIC_MISSING_TOKENS))
_SAMPLE_SIZE = 5000


@dataclass(frozen=True)
class Factorized:
    values: pa.Array
    """The distinct values after trimming, which may make two of them equal."""
    codes: np.ndarray
    """Each row's index into `values`, or -1 for an empty cell."""
    counts: np.ndarray

    def broadcast_to_rows(self, results: np.ndarray, fill_value: object) -> np.ndarray:
        """Expand per-value `results` to one per row, with `fill_value` for empty cells."""
        return np.append(results, np.array(fill_value, results.dtype))[self.codes]


def to_contiguous(text: StringArray) -> pa.Array:
    return text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text


def factorize_strings(text: StringArray) -> Factorized:
    array = to_contiguous(text)
    if len(array) > 10 * _SAMPLE_SIZE and _is_sample_unique(array):
        values, codes = pc.utf8_trim_whitespace(array.drop_null()), np.full(len(array), -1)
        codes[np.asarray(array.is_valid())] = np.arange(len(values))
        return Factorized(values, codes, np.ones(len(values), int))
    encoded = pc.dictionary_encode(array)
    codes = encoded.indices.fill_null(-1).to_numpy()
    counts = np.bincount(codes + 1, minlength=len(encoded.dictionary) + 1)[1:]
    return Factorized(pc.utf8_trim_whitespace(encoded.dictionary), codes, counts)


def _is_sample_unique(text: pa.Array) -> bool:
    """Return whether a sample of `text` has no duplicates, as with ids, so encoding
    can be skipped.
    """
    sample = text.take(np.random.default_rng(0).choice(len(text), _SAMPLE_SIZE, replace=False))
    return pc.count_distinct(sample).as_py() == len(sample) - sample.null_count > _SAMPLE_SIZE / 2


def wrap_buffer_as_string(utf8: pa.Buffer) -> pa.Array:
    """Wrap the `utf8` buffer as a one-element string array, without copying."""
    offsets = pa.py_buffer(np.array([0, utf8.size], np.int64))
    return pa.LargeStringArray.from_buffers(1, offsets, utf8)


def to_mask(booleans: StringArray) -> np.ndarray:
    return np.asarray(booleans.fill_null(False))


def match_cells(text: StringArray, pattern: str) -> np.ndarray:
    """Return a mask of the cells of `text` that fully match `pattern`, ignoring case."""
    return to_mask(pc.match_substring_regex(text, f"(?i)^(?:{pattern})$"))


def match_sparse_cells(text: StringArray, pattern: str, substring: str) -> np.ndarray:
    """Like `match_cells`, but skip chunks that lack `substring`, which every match must contain."""

    def match_chunk(chunk: pa.Array) -> np.ndarray:
        chunk_text = wrap_buffer_as_string(chunk.buffers()[2] or pa.py_buffer(b""))
        has_substring = pc.match_substring_regex(chunk_text, substring, ignore_case=True)[0].as_py()
        return match_cells(chunk, pattern) if has_substring else np.zeros(len(chunk), bool)

    return np.concatenate(map_parallel(match_chunk, pa.chunked_array(text).chunks))


def is_missing(text: StringArray) -> np.ndarray:
    return to_mask(pc.is_in(pc.ascii_lower(text), _NUMERIC_MISSING_ARRAY))


def take_rows(cells: StringArray, rows: np.ndarray) -> StringArray:
    """Take the ascending indices `rows` from `cells`; zero-copy if they are consecutive."""
    span = cells.slice(int(rows[0]), int(rows[-1] - rows[0]) + 1)  # `take` copies its whole input.
    return span if len(span) == len(rows) else span.take(rows - rows[0])


def get_row(grid: Sequence[StringArray], row: int) -> list[str]:
    return [cells[int(row)].as_py() or "" for cells in grid]


def is_blank(cells: StringArray) -> np.ndarray:
    return ~to_mask(pc.not_equal(pc.utf8_trim_whitespace(cells), ""))


def to_string_array(cells: pd.Series) -> StringArray:
    """Convert `cells` to strings, with nulls for missing values."""
    if isinstance(cells.dtype, pd.StringDtype):
        return pa.array(cells.array, pa.large_string())
    if cells.dtype.kind in "iu":
        return pa.array(cells.array).cast(pa.large_string())
    return format_cells(cells.astype(object).where(cells.notna(), None))


def _format_cell(value: object) -> str:
    return value.hex() if isinstance(value, bytes) else format_value(value)


def format_cells(values: Iterable[object]) -> pa.Array:
    texts = [None if value is None else _format_cell(value) for value in values]
    try:
        return pa.array(texts, pa.large_string())
    except UnicodeEncodeError:  # JSON can contain lone surrogates.
        return pa.array(
            [text and text.encode(errors="replace") for text in texts], pa.large_string()
        )
