"""Regression tests on common formats of published data sets."""

import json
from pathlib import Path

import pytest

from clusterlab.networks import read_network
from clusterlab.tables import Kind, Role, conform_table, read_table

DATA_DIRECTORY = Path(__file__).parents[1] / "data" / "misread"
EXPECTED = json.loads((DATA_DIRECTORY / "expected.json").read_text(encoding="utf-8"))
FILES = sorted({path.name for path in DATA_DIRECTORY.iterdir()} - {"README.md", "expected.json"})


@pytest.fixture(scope="module")
def tables():
    return {name: read_table(DATA_DIRECTORY / name, language="en") for name in FILES}


@pytest.mark.parametrize("name", EXPECTED)
def test_row_count_sums_and_roles_match_expected(name, tables):
    table, expected = tables[name], EXPECTED[name]
    assert len(table) == expected["rows"]
    for column, total in expected.get("numeric", {}).items():
        assert table.frame[column].sum() == pytest.approx(total, rel=1e-9)
    assert set(expected["used"]) <= set(table.names(Role.CLUSTER))
    assert not set(expected.get("not_used", ())) & set(table.names(Role.CLUSTER))


@pytest.mark.parametrize(
    ("name", "column", "expected_head"),
    [
        ("pounds_cp1252.csv", "Spend", [962.45, 566.59, 2019.22]),
        ("degrees_cp1252.csv", "Temp (°C)", [23.9]),
        ("degrees_cp1252.csv", "Size (µm)", [8.8]),
        ("spanish_cp1252.csv", "Año", [2011]),
        ("apostrophe_cp1252.csv", "name", ["Don’t know"]),
        ("whole_euros.csv", "Preis", [193.5, 92, 170]),
        ("one_stray_point.csv", "Umsatz", [2983, 86491]),
        ("one_stray_comma.txt", "Revenue", [86320, 8755]),
        ("percent_two_ways.xlsx", "rate", [0.1, 0.11]),
        ("wells_detection_limit.csv", "arsenic", [0.406, 0.025]),
        ("session_duration.csv", "Avg. Session Duration", [27 / 60, 41 / 60]),
        ("race_times.xlsx", "finish time", [3, 3.07]),
        ("race_times.xlsx", "lap", [61.5 / 60]),
        ("merged_farms.xlsx", "farm", ["Farm A"] * 6 + ["Farm B"]),
        ("tick_boxes.csv", "Travel: Car", ["No", "Yes"]),
        ("labelled_scale.sav", "q0", ["Mostly satisfied", "Terrible"]),
    ],
)
def test_first_values_match_expected(name, column, expected_head, tables):
    assert tables[name].frame[column][: len(expected_head)].tolist() == pytest.approx(expected_head)


@pytest.mark.parametrize(
    ("name", "row_count", "clustered_names"),
    [
        ("pivot_total_de.csv", 30, ("Summe von Umsatz", "Summe von Kunden")),
        ("last_row_max.csv", 21, ("a", "b")),
        ("blank_line_inside.csv", 40, ("a", "b")),
        ("larger_lookup_sheet.xlsx", 20, ("Sales", "Visitors")),
        ("leftover_index.parquet", 27, ("x", "y")),
        ("binary_column.parquet", 30, ("x", "y")),
    ],
)
def test_row_count_and_clustered_columns_match_expected(name, row_count, clustered_names, tables):
    assert (len(tables[name]), tables[name].names(Role.CLUSTER)) == (row_count, clustered_names)


@pytest.mark.parametrize(
    ("name", "expected_note"),
    [
        ("one_stray_point.csv", "“950.5”"),
        ("one_stray_comma.txt", "“12,50”"),
        ("formulas_without_values.xlsx", "formulas in “total” have no saved values"),
        ("code_9999.csv", "9999 was taken to mean a gap"),
        ("running_hours.xlsx", "read as hours"),
        ("spanish_cp1252.csv", "Western European (cp1252) text, which gives “Age,Visits,Año,País”"),
    ],
)
def test_inference_is_reported_in_notes(name, expected_note, tables):
    assert expected_note in " ".join(tables[name].notes)


def test_labeled_and_text_scales_are_ordinal_and_clustered(tables):
    for name, column_name in (
        ("labelled_scale.sav", "q4"),
        ("favourability.csv", "View of brand A"),
    ):
        scale_column = tables[name].column(column_name)
        assert (scale_column.kind, scale_column.role) == (Kind.ORDERED, Role.CLUSTER)
    assert scale_column.levels[::2] == (
        "Very unfavorably",
        "Neither favorably nor unfavorably",
        "Very favorably",
    )


@pytest.mark.parametrize("header", ['"","from","to"', '"","V1","V2"', None])
def test_edge_list_row_numbers_are_not_nodes(header):
    lines = (DATA_DIRECTORY / "links_with_row_numbers.csv").read_text().splitlines()[1:]
    network = read_network("\n".join(filter(None, [header, *lines])).encode())
    assert len(network.nodes) == 12
    assert network.adjacency.max() <= 2


@pytest.mark.parametrize("name", FILES)
def test_conforming_table_to_itself_preserves_values(name, tables):
    table = tables[name]
    conformed = conform_table(table, table.columns, table.reading)
    assert conformed.frame.astype(object).equals(table.frame.astype(object))


def test_sample_line_is_first_non_ascii_line():
    data = "miasto;cena\nŁódź;2\nKraków;1\n".encode("cp1250")
    assert read_table(data, name="a.csv", encoding="cp1252").reading.sample_line == "£ódŸ;2"
