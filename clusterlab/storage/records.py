"""Serialize records to JSON. Decoding creates only schema types, and type-checks each field."""

import io
import math
import operator
import os
from collections.abc import Callable, Mapping
from enum import Enum
from functools import cache
from typing import (
    IO,
    Any,
    Literal,
    NamedTuple,
    TypeAliasType,
    Union,
    get_args,
    get_origin,
    get_type_hints,
)

import numpy as np

from clusterlab.runtime import progress
from clusterlab.runtime.errors import ClusterlabError
from clusterlab.storage.archive import (
    ArchiveReader,
    ArchiveWriter,
    CorruptFileError,
    check_integrity,
)
from clusterlab.storage.cells import deserialize_cells, serialize_cells
from clusterlab.storage.files import write_atomically
from clusterlab.storage.migrations import migrate_stored_fields
from clusterlab.storage.schema import SCHEMA, SavedAnalysis, get_stored_fields
from clusterlab.tables import Table
from clusterlab.tables.table import Step

_RECORD_NAMES = {record_type: name for name, record_type in SCHEMA.items()}
_ARRAY_DTYPES = {"f": np.float64, "i": np.int64, "b": np.bool_}


def write_analysis(saved: SavedAnalysis, path: str | os.PathLike[str] | IO[bytes]) -> None:
    with progress.track_stage("Saving the analysis"):
        writer = ArchiveWriter()
        content = writer.to_bytes(encode_value(saved, writer))
    if isinstance(path, str | os.PathLike):
        write_atomically(path, content)
    elif hasattr(path, "write"):
        path.write(content)
    else:
        raise ClusterlabError(f"{path!r} is not a file. Give a name such as “work.clusterlab”.")


def encode_value(value: Any, writer: ArchiveWriter) -> Any:
    if value is None or isinstance(value, str | int):
        return value
    if type(value) in _RECORD_NAMES:
        name = _RECORD_NAMES[type(value)]
        fields = {
            field.key: encode_value(getattr(value, field.name), writer)
            for field in _get_field_specs(name)
        }
        if isinstance(value, Table):
            fields["cells"] = serialize_cells(value.typed, value.frame, writer)
        return {"record": name, "fields": fields}
    if isinstance(value, np.ndarray):
        content = io.BytesIO()
        np.save(content, value.astype(_ARRAY_DTYPES[value.dtype.kind], copy=False), False)
        return {"array": writer.add_member(content.getvalue(), "npy")}
    if isinstance(value, Mapping):
        return {"pairs": encode_value(list(value.items()), writer)}
    if isinstance(value, tuple | list):
        return [encode_value(item, writer) for item in value]
    if isinstance(value, float | np.floating) and not math.isfinite(value):
        return {"number": str(float(value))}
    return value.item() if isinstance(value, np.generic) else value


def decode_value(stored: Any, reader: ArchiveReader) -> Any:
    if type(stored) not in (dict, list):
        return stored
    match stored:
        case {"record": name, "fields": fields}:
            check_integrity(name in SCHEMA, "it holds a record of an unknown type")
            return _decode_record(name, fields, reader)
        case {"array": name}:
            array = np.lib.format.read_array(
                io.BytesIO(reader.pop_member(name)), allow_pickle=False
            )
            check_integrity(array.dtype in _ARRAY_DTYPES.values(), "an array is of no known type")
            return np.require(array, requirements=["C", "W"])
        case {"pairs": pairs}:
            return dict(decode_value(pairs, reader))
        case {"number": text}:
            return float(text)
        case list():
            return tuple(decode_value(item, reader) for item in stored)
    raise CorruptFileError("it holds a value of an unknown type")


def _decode_record(name: str, stored: dict[str, Any], reader: ArchiveReader) -> Any:
    """Decode the record `name`. Absent fields take their defaults, for backward compatibility."""
    record_type, stored = SCHEMA[name], migrate_stored_fields(name, stored)
    fields: dict[str, Any] = {}
    for key, field, enum, is_valid in _get_field_specs(name):
        if key in stored:
            value = decode_value(stored[key], reader)
            value = fields[field] = value if enum is None else enum(value)
            if not is_valid(value):
                raise CorruptFileError(f"“{field}” of its {name} is of the wrong type")
    if record_type is Table:
        column_names = [column.name for column in fields["columns"]]
        fields["typed"], fields["frame"] = deserialize_cells(stored["cells"], column_names, reader)
    return record_type(**fields)


class _FieldSpec(NamedTuple):
    key: str
    """The field's key in saved files."""
    name: str
    enum: type[Enum] | None
    is_valid: Callable[[Any], bool]


@cache
def _get_field_specs(record: str) -> list[_FieldSpec]:
    """Return the fields of `record`. Cached, since a wide table has one record per column."""
    hints, specs = get_type_hints(SCHEMA[record]), []
    for key, name in get_stored_fields(record).items():
        is_enum = isinstance(hint := hints[name], type) and issubclass(hint, Enum)
        specs.append(_FieldSpec(key, name, hint if is_enum else None, _build_type_check(hint)))
    return specs


def _build_type_check(hint: Any) -> Callable[[Any], bool]:
    """Return a predicate that tests whether a value has the type `hint`."""
    origin, type_arguments = get_origin(hint), get_args(hint)
    if isinstance(hint, TypeAliasType):
        return _build_type_check(hint.__value__)
    if origin is Literal:
        return lambda value: value in type_arguments
    if origin in (Union, tuple, Mapping, dict):
        return _build_composite_type_check(
            origin,
            [_build_type_check(argument) for argument in type_arguments if argument is not ...],
            type_arguments,
        )
    if origin is not None:
        (scalar,) = type_arguments
        return lambda value: isinstance(value, np.ndarray) and value.dtype == scalar
    if hint is Step:
        return lambda value: hasattr(value, "apply")
    allowed = {Any: object, float: int | float}.get(hint, hint)
    return lambda value: isinstance(value, allowed)


def _build_composite_type_check(
    origin: Any, checks: list[Callable[[Any], bool]], type_arguments: tuple[Any, ...]
) -> Callable[[Any], bool]:
    def matches_elementwise(elements: tuple[Any, ...]) -> bool:
        return len(elements) == len(checks) and all(
            map(operator.call, checks, elements, strict=False)
        )

    if origin is Union:
        return lambda value: any(check(value) for check in checks)
    if origin is not tuple:
        return lambda value: (
            isinstance(value, dict) and all(map(matches_elementwise, value.items()))
        )
    if type_arguments[-1] is ...:
        return lambda value: isinstance(value, tuple) and all(map(checks[0], value))
    return lambda value: isinstance(value, tuple) and matches_elementwise(value)
