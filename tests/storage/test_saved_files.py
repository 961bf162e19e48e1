"""Loading valid and corrupted files from every released format version."""

import dataclasses
import io
import json
import re
import runpy
import zipfile
from pathlib import Path
from typing import get_args, get_type_hints

import numpy as np
import pytest

import clusterlab as cl
from clusterlab.analysis import Edit, edits, serialization
from clusterlab.methods import METHODS
from clusterlab.methods.declaration import FittedModel
from clusterlab.runtime import limits
from clusterlab.storage.schema import SCHEMA, get_stored_fields

ROOT = Path(__file__).parents[2]
SAVED_DIRECTORY = ROOT / "tests" / "data" / "saved"
SAVED_FILES = sorted(SAVED_DIRECTORY.glob("version-*/*.clusterlab"))
snapshot_analysis = runpy.run_path(str(SAVED_DIRECTORY / "write.py"))["snapshot_analysis"]
parametrize_saved_files = pytest.mark.parametrize("path", SAVED_FILES, ids=lambda path: path.stem)


def read_members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def build_zip(members):
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return output.getvalue()


def to_npy_bytes(array):
    output = io.BytesIO()
    np.save(output, array)
    return output.getvalue()


def load_expected(path):
    expected = json.loads(path.with_suffix(".json").read_text(encoding="utf-8"))
    return expected["new rows"].encode(), expected["outcome"]


@parametrize_saved_files
def test_files_of_every_version_load_without_refitting(path, monkeypatch):
    monkeypatch.delattr("clusterlab.methods.declaration.Method.fit")
    new_csv, expected = load_expected(path)
    analysis = cl.load(path)
    assert snapshot_analysis(analysis, new_csv) == expected
    assert (
        snapshot_analysis(cl.load(serialization.serialize_analysis(analysis)), new_csv) == expected
    )


def test_user_selected_role_is_migrated_from_version_1():
    members = read_members(SAVED_DIRECTORY / "version-1" / "kmeans.clusterlab")
    document = json.loads(members["analysis.json"])
    column_fields = next(r for r in iter_records(document) if r["record"] == "column")["fields"]
    column_fields["reason"] = "your choice"
    table = cl.load(build_zip(members | {"analysis.json": json.dumps(document)})).table
    assert [column.name for column in table.columns if column.role_chosen] == [
        column_fields["name"]
    ]


def test_clear_verdict_of_version_1_separates_every_cluster():
    members = read_members(SAVED_DIRECTORY / "version-1" / "kmeans.clusterlab")
    document = json.loads(members["analysis.json"])
    verdict = next(r for r in iter_records(document) if r["record"] == "verdict")["fields"]
    verdict["level"] = "clear"
    analysis = cl.load(build_zip(members | {"analysis.json": json.dumps(document)}))
    assert analysis.verdict.apart == (True,) * analysis.k


def test_the_files_cover_every_record_and_method():
    documents = "".join(read_members(path)["analysis.json"].decode() for path in SAVED_FILES)
    assert set(re.findall(r'"record": "(\w+)"', documents)) == set(SCHEMA)
    assert set(METHODS) <= {path.stem for path in SAVED_FILES}


@pytest.mark.parametrize("name", SCHEMA)
def test_schema_matches_the_classes_and_the_docs(name):
    fields = get_stored_fields(name)
    attributes = {f.name for f in dataclasses.fields(SCHEMA[name])}
    assert set(fields.values()) == attributes - {"frame", "typed"}
    documentation = (ROOT / "docs" / "saved-format.md").read_text(encoding="utf-8")
    line = next(line for line in documentation.splitlines() if line.startswith(f"| `{name}` |"))
    assert set(fields) - {"labels", "memberships", "notes"} <= set(re.findall(r"\w+", line))


def iter_records(node):
    if isinstance(node, dict) and "record" in node:
        yield node
    for child in node.values() if isinstance(node, dict) else node:
        if isinstance(child, dict | list):
            yield from iter_records(child)


@parametrize_saved_files
def test_every_field_of_a_released_file_is_still_read(path):
    for record in iter_records(json.loads(read_members(path)["analysis.json"])):
        assert set(record["fields"]) - {"cells"} <= set(get_stored_fields(record["record"]))


def test_every_reachable_dataclass_is_in_the_schema():
    hints = [
        hint for record_type in SCHEMA.values() for hint in get_type_hints(record_type).values()
    ]
    for hint in hints:
        hints += get_args(hint)
    record_types = {hint for hint in hints if dataclasses.is_dataclass(hint)} - {FittedModel}
    assert record_types | {method.model_type for method in METHODS.values()} <= set(SCHEMA.values())
    edit_types = list(get_args(Edit))
    for edit_type in edit_types:
        edit_types += edit_type.__subclasses__()
    assert set(edits.EDIT_TYPES.values()) == set(edit_types) - {edits.RowEdit}


@pytest.mark.parametrize(
    ("mutate", "cause"),
    [
        (lambda text: text.replace('"version": 1', '"version": 99'), "newer clusterlab"),
        (lambda text: text.replace('"record": "scale"', '"record": "os.getcwd"'), "unknown type"),
        (lambda text: text.replace('"eps": ', '"eps": "wide", "x": '), "“eps”"),
        (lambda text: "[" * 100_000, "damaged"),
        (lambda text: "{}", "not a saved analysis"),
    ],
)
def test_invalid_document_raises_with_the_cause(mutate, cause):
    members = read_members(SAVED_DIRECTORY / "version-1" / "dbscan.clusterlab")
    members["analysis.json"] = mutate(members["analysis.json"].decode())
    with pytest.raises(cl.ClusterlabError, match=cause):
        cl.load(build_zip(members))


def test_file_over_the_uncompressed_size_limit_is_rejected(monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 10**6)
    with pytest.raises(cl.ClusterlabError, match="would unpack"):
        cl.load(build_zip(read_members(SAVED_FILES[0]) | {"more.npy": bytes(10**6)}))


def test_object_array_is_rejected():
    members = read_members(SAVED_FILES[0])
    name = next(name for name in members if name.endswith(".npy"))
    with pytest.raises(cl.ClusterlabError, match="damaged"):
        cl.load(build_zip(members | {name: to_npy_bytes(np.array([{}], object))}))


def test_truncation_is_rejected_and_bit_flip_is_rejected_or_harmless():
    rng, data = np.random.default_rng(0), SAVED_FILES[0].read_bytes()
    expected = serialization.serialize_analysis(cl.load(data))
    for offset in rng.integers(3, len(data), 80):
        with pytest.raises(cl.ClusterlabError, match="cut short"):
            cl.load(data[:offset])
        flipped = bytearray(data)
        flipped[offset] ^= 1 << rng.integers(8)
        try:
            analysis = cl.load(bytes(flipped))
        except cl.ClusterlabError:
            continue
        assert serialization.serialize_analysis(analysis) == expected


@pytest.mark.parametrize("name", ["mixed", "text", "ratings", "components", "answers", *METHODS])
def test_array_of_the_wrong_length_or_range_is_rejected(name):
    members = read_members(next(path for path in SAVED_FILES if path.stem == name))
    for member_name in (member_name for member_name in members if member_name.endswith(".npy")):
        array = np.load(io.BytesIO(members[member_name]))
        invalid_arrays = [np.concatenate([array, array]), array + 10**6][
            : 1 + (array.dtype.kind == "i")
        ]
        for invalid_array in invalid_arrays if array.size else []:
            with pytest.raises(cl.ClusterlabError, match="damaged"):
                cl.load(build_zip(members | {member_name: to_npy_bytes(invalid_array)}))


def iter_json_entries(node):
    for key in node if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from iter_json_entries(node[key])


@parametrize_saved_files
def test_mutated_document_is_rejected_or_usable(path):
    rng, members = np.random.default_rng(len(path.stem)), read_members(path)
    invalid_values = [
        None,
        -1,
        0,
        10**30,
        0.5,
        "",
        "x",
        True,
        [],
        {},
        {"number": "nan"},
        {"array": "2.npy"},
    ]
    rejected_count = 0
    for _ in range(12):
        document = json.loads(members["analysis.json"])
        entries = list(iter_json_entries(document))
        node, key = entries[rng.integers(len(entries))]
        node[key] = invalid_values[rng.integers(len(invalid_values))]
        try:
            analysis = cl.load(build_zip(members | {"analysis.json": json.dumps(document)}))
            assert analysis.assign(load_expected(path)[0])["cluster"].between(0, analysis.k).all()
        except cl.ClusterlabError:
            rejected_count += 1
    assert rejected_count
