"""Serialize table cells as Parquet, with the column types stored in the JSON document."""

import datetime
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.extensions import ExtensionArray

from clusterlab.runtime import limits
from clusterlab.storage.archive import ArchiveReader, ArchiveWriter, check_integrity
from clusterlab.tables.assembly import build_frame
from clusterlab.tables.formats.parquet import read_parquet

_TYPE_TAGS: dict[str, tuple[Any, Callable[[str], object]]] = {
    "b": (bool | np.bool_, lambda text: text == "True"),
    "i": (int | np.integer, int),
    "f": (float | np.floating, float),
    "n": (Decimal, Decimal),
    "m": (datetime.datetime, pd.Timestamp),
    "d": (datetime.date, datetime.date.fromisoformat),
    "t": (datetime.time, datetime.time.fromisoformat),
    "p": (datetime.timedelta, pd.Timedelta),
    "s": (object, str),
}
"""A cell of a mixed-type column is stored as one of these tags, followed by its text."""
_MIN_STACKED_COLUMNS = 100
_PLAIN_DTYPE_PATTERN = re.compile(
    r"(?i)str(ing)?|bool(ean)?|u?int\d+|float(32|64)|datetime64\[[mun]?s\]"
)


def serialize_cells(
    typed: pd.DataFrame, frame: pd.DataFrame, writer: ArchiveWriter
) -> dict[str, Any]:
    """Write the raw cells `typed`, and the columns of `frame` that cannot be derived from them."""
    cells = [column.array for _, column in typed.items()]
    values = [column.array for _, column in frame.items()]
    sources = [_select_value_source(*pair) for pair in zip(cells, values, strict=True)]
    stored = [column for column, source in zip(values, sources, strict=True) if source == "stored"]
    index = typed.index
    is_range_index = index.dtype.kind == "i" and index.equals(pd.RangeIndex(len(typed)))
    unnamed = index.set_names([None] * index.nlevels)
    levels = [unnamed.get_level_values(i).array for i in range(index.nlevels)]
    return {
        "typed": _serialize_columns(cells, writer),
        "values": _serialize_columns(stored, writer),
        "sources": sources,
        "index": None
        if is_range_index and index.name is None
        else _serialize_columns(levels, writer),
        "index_names": [_encode_cell(name) for name in index.names],
    }


def deserialize_cells(
    metadata: dict[str, Any], names: list[str], reader: ArchiveReader
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the frames of raw cells and of cleaned values."""
    cells, stored = (
        _deserialize_columns(metadata["typed"], reader),
        iter(_deserialize_columns(metadata["values"], reader)),
    )
    values = [
        next(stored)
        if source == "stored"
        else column
        if source == "typed"
        else _cast_to_float(column)
        for column, source in zip(cells, metadata["sources"], strict=True)
    ]
    check_integrity(
        set(map(len, [*cells, *values])) == {len(cells[0])}, "its columns differ in length"
    )
    index: pd.Index = pd.RangeIndex(len(cells[0]))
    if levels := [
        pd.Series(level).infer_objects()
        for level in _deserialize_columns(metadata["index"], reader)
    ]:
        index = pd.MultiIndex.from_arrays(levels) if len(levels) > 1 else pd.Index(levels[0])
        index.names = [_decode_cell(name) for name in metadata["index_names"]]
    check_integrity(len(set(names)) == len(names), "two columns have the same name")
    check_integrity(
        len(cells) == len(names) and len(index) == len(cells[0]), "its table is incomplete"
    )
    return build_frame(cells, names, index), build_frame(values, names, index)


def _select_value_source(cells: ExtensionArray, values: ExtensionArray) -> str:
    if isinstance(cells.dtype, pd.StringDtype) and str(values.dtype) == "float64":
        with suppress(pa.ArrowInvalid):
            if np.array_equal(_cast_to_float(cells), np.asarray(values), equal_nan=True):
                return "typed numbers"
    has_same_dtype = cells.dtype == values.dtype and not isinstance(cells, pd.Categorical)
    return "typed" if has_same_dtype and cells.equals(values) else "stored"


def _cast_to_float(cells: Any) -> np.ndarray:
    return pa.array(cells).cast(pa.float64()).to_numpy(zero_copy_only=False)


def _serialize_columns(
    columns: list[ExtensionArray], writer: ArchiveWriter
) -> dict[str, Any] | None:
    """Write `columns`, concatenating many of one dtype to avoid Parquet's per-column overhead."""
    if not columns:
        return None
    arrays, types = zip(*map(_to_arrow, columns), strict=True)
    limits.check_unpacked_size(sum(array.nbytes + 8 * len(array) for array in arrays))
    counts = Counter(column_type for column_type in types if isinstance(column_type, str))
    stacks: dict[str, list[pa.Array]] = {k: [] for k in counts if counts[k] >= _MIN_STACKED_COLUMNS}
    unstacked: list[pa.Array] = []
    for array, column_type in zip(arrays, types, strict=True):
        if isinstance(column_type, str) and column_type in stacks:
            stacks[column_type] += array.chunks if isinstance(array, pa.ChunkedArray) else [array]
        else:
            unstacked.append(array)
    return {
        "part": _write_parquet(unstacked, writer) if unstacked else None,
        "types": types,
        "stacks": {
            k: _write_parquet([pa.concat_arrays(chunks)], writer) for k, chunks in stacks.items()
        },
    }


def _write_parquet(arrays: list[pa.Array], writer: ArchiveWriter) -> str:
    import pyarrow.parquet as pq

    table, output = pa.table(arrays, [str(i) for i in range(len(arrays))]), io.BytesIO()
    pq.write_table(table, output, compression="zstd", write_statistics=False, store_schema=False)
    return writer.add_member(output.getvalue(), "parquet")


def _to_arrow(column: ExtensionArray) -> tuple[pa.Array, Any]:
    if isinstance(column, pd.Categorical):
        levels = [_encode_cell(level) for level in column.categories]
        return pa.array(column.codes), {"levels": levels, "ordered": bool(column.ordered)}
    if _PLAIN_DTYPE_PATTERN.fullmatch(column_type := str(column.dtype)):
        cells = column if hasattr(column, "__arrow_array__") else np.asarray(column)
        return pa.array(cells, from_pandas=False), column_type
    return pa.array([_encode_cell(cell) for cell in column], pa.large_string()), "mixed"


def _deserialize_columns(metadata: dict[str, Any] | None, reader: ArchiveReader) -> list[Any]:
    if metadata is None:
        return []
    types = metadata["types"]
    stacks = {
        column_type: _unstack_columns(
            reader.pop_member(member_name), column_type, types.count(column_type)
        )
        for column_type, member_name in metadata.get("stacks", {}).items()
    }
    unstacked_types = [
        column_type
        for column_type in types
        if not (isinstance(column_type, str) and column_type in stacks)
    ]
    stored = read_parquet(reader.pop_member(metadata["part"])).items() if unstacked_types else ()
    unstacked = iter(
        [
            _restore_dtype(cells, column_type)
            for (_, cells), column_type in zip(stored, unstacked_types, strict=True)
        ]
    )
    return [
        next(stacks.get(column_type, unstacked) if isinstance(column_type, str) else unstacked)
        for column_type in types
    ]


def _unstack_columns(data: bytes, column_type: str, column_count: int) -> Iterator[Any]:
    stack = _restore_dtype(read_parquet(data, column_count).iloc[:, 0], column_type)
    row_count, remainder = divmod(len(stack), column_count)
    check_integrity(remainder == 0, "its columns differ in length")
    return (stack[i * row_count : (i + 1) * row_count] for i in range(column_count))


def _restore_dtype(column: pd.Series, column_type: Any) -> Any:
    if isinstance(column_type, dict):
        levels = [_decode_cell(level) for level in column_type["levels"]]
        return pd.Categorical.from_codes(column, levels, column_type["ordered"])
    if column_type == "mixed":
        return np.array([_decode_cell(cell) for cell in column], object)
    check_integrity(_PLAIN_DTYPE_PATTERN.fullmatch(column_type), "a column is of no known type")
    return (column if str(column.dtype) == column_type else column.astype(column_type)).array


def _encode_cell(cell: object) -> str | None:
    if pd.isna(cell) is True:
        return None
    tag = next(tag for tag, (cell_type, _) in _TYPE_TAGS.items() if isinstance(cell, cell_type))
    return f"{tag}{cell}".encode(errors="replace").decode()


def _decode_cell(text: object) -> object:
    return _TYPE_TAGS[text[0]][1](text[1:]) if isinstance(text, str) else None
