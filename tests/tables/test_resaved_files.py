"""The messy and misread files parse identically after being rewritten in other CSV dialects."""

import csv
import io
from pathlib import Path

import numpy as np
import pytest

from clusterlab.tables import read_table

DATA_DIRECTORY = Path(__file__).parents[1] / "data"
UNREADABLE_FILES = {"empty.csv", "header_only.csv", "pdf_renamed.csv", "no_usable_column.csv"}
TEXT_FILES = [
    path
    for directory in ("messy", "misread")
    for path in sorted((DATA_DIRECTORY / directory).iterdir())
    if path.suffix in (".csv", ".tsv", ".txt", ".data", ".gct", ".soft")
    and path.name not in UNREADABLE_FILES
]
DIALECTS = [
    (",", str.upper, "\r", "utf-8"),
    (";", str.lower, "\r\n", "utf-8-sig"),
    ("\t", str, "\n", "utf-16"),
]


def read_cells(path, reading):
    text = path.read_text(encoding=reading.encoding).removeprefix("\ufeff")
    if reading.separator == " ":
        table = read_table(path)
        headers = [[column.header for column in table.columns]] if reading.header_row else []
        return headers + table.typed.fillna("").to_numpy().tolist()
    lines = (line for line in io.StringIO(text) if not line.startswith("sep="))
    return list(csv.reader(lines, delimiter=reading.separator))


@pytest.mark.parametrize("path", TEXT_FILES, ids=lambda path: path.name)
def test_rewriting_in_other_dialect_preserves_table(path):
    table = read_table(path, language="en")
    assert read_table(path, **table.reading.to_keywords()).frame.equals(table.frame)
    rows = read_cells(path, table.reading)
    for separator, convert_case, line_terminator, encoding in DIALECTS:
        output = io.StringIO(newline="")
        writer = csv.writer(output, delimiter=separator, lineterminator=line_terminator)
        writer.writerows(
            [[convert_case(cell).replace("\n", line_terminator) for cell in row] for row in rows]
        )
        reread_table = read_table(output.getvalue().encode(encoding))
        kinds_and_roles = [
            [(column.kind, column.role) for column in compared_table.columns]
            for compared_table in (reread_table, table)
        ]
        assert kinds_and_roles[0] == kinds_and_roles[1], separator
        numbers = (
            compared_table.frame.select_dtypes(float).to_numpy()
            for compared_table in (reread_table, table)
        )
        np.testing.assert_allclose(*numbers, err_msg=separator)
