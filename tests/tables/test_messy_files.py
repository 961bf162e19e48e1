"""Messy files yield the values of the clean table, or raise an error that names the cause."""

import json
import random
import re
from pathlib import Path

import pytest

from clusterlab.runtime.errors import ClusterlabError
from clusterlab.tables import Kind, read_table

DATA_DIRECTORY = Path(__file__).parents[1] / "data" / "messy"
EXPECTED = json.loads((DATA_DIRECTORY / "expected.json").read_text(encoding="utf-8"))
READABLE_FILES = [name for name, entry in EXPECTED.items() if "rows" in entry]
REMEDY_PATTERN = r"\. (?:Choose|Put|Remove|Export|Download|Open|Copy|Look|Correct|The table needs) "
EXPECTED_ERRORS = {
    "empty.csv": "empty",
    "header_only.csv": "header but no rows",
    "pdf_renamed.csv": "PDF",
    "truncated.xlsx": "damaged or incomplete",
    "no_usable_column.csv": "No column can be used",
}


@pytest.mark.parametrize("name", READABLE_FILES)
def test_messy_file_yields_expected_values(name):
    table, expected = read_table(DATA_DIRECTORY / name), EXPECTED[name]

    def resolve_column_name(key):
        return table.columns[int(key[1:])].name if key.startswith("#") else key

    assert len(table) == expected["rows"]
    for key, total in expected["numeric"].items():
        assert table.column(resolve_column_name(key)).kind == Kind.MEASURE
        assert table.frame[resolve_column_name(key)].sum() == pytest.approx(total, rel=1e-9)
        assert table.frame[resolve_column_name(key)].isna().sum() == expected["missing"][key]
    for key, expected_head in expected["text"].items():
        assert table.frame[resolve_column_name(key)].head(3).tolist() == expected_head


@pytest.mark.parametrize("name", READABLE_FILES)
def test_recorded_read_settings_reproduce_table(name):
    table = read_table(DATA_DIRECTORY / name)
    keywords = ("sheet", "header_row", "separator", "decimal", "encoding", "day_first")
    reread_table = read_table(
        DATA_DIRECTORY / name, **{key: getattr(table.reading, key) for key in keywords}
    )
    assert reread_table.frame.equals(table.frame)


@pytest.mark.parametrize("name", sorted(set(EXPECTED) - set(READABLE_FILES)))
def test_file_without_table_raises_with_cause(name):
    with pytest.raises(ClusterlabError, match=EXPECTED_ERRORS[name]):
        read_table(DATA_DIRECTORY / name)


def corrupt_bytes(original, rng):
    data = bytearray(original)
    for _ in range(rng.choice([1, 5, 30])):
        offset = rng.randrange(len(data))
        data[offset : offset + rng.choice([1, 1, 9])] = bytes([rng.choice(b'",;\n\t .-0e\xff')])
    return bytes(data)


@pytest.mark.parametrize("name", READABLE_FILES)
def test_corrupted_file_is_read_or_refused_with_remedy(name):
    rng = random.Random(name)
    for _ in range(4):
        try:
            table = read_table(corrupt_bytes((DATA_DIRECTORY / name).read_bytes(), rng))
        except ClusterlabError as error:
            assert re.search(REMEDY_PATTERN, str(error)), error
            assert "failed on this computer" not in str(error)
        else:
            assert table.frame.shape == table.typed.shape == (len(table), len(table.columns))


@pytest.mark.parametrize("name", [name for name in READABLE_FILES if name.endswith(".csv")])
def test_corrupted_digit_changes_one_cell(name):
    data, expected = (DATA_DIRECTORY / name).read_bytes(), read_table(DATA_DIRECTORY / name).typed
    digit = re.compile(rb"\d").search(data, 2 * len(data) // 3)
    typed = read_table(data[: digit.start()] + b"x" + data[digit.end() :]).typed
    assert typed.shape == expected.shape
    assert (typed.fillna("") != expected.fillna("")).to_numpy().sum() == 1
