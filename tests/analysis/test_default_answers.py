"""The default columns and clusters for each file in tests/data/default_answers."""

import json
import re
from functools import cache
from pathlib import Path

import pytest
from sklearn.metrics import adjusted_rand_score

from clusterlab import ClusterlabError, analyze, read_table

DATA_DIRECTORY = Path(__file__).parents[1] / "data" / "default_answers"
EXPECTED = json.loads((DATA_DIRECTORY / "expected.json").read_text(encoding="utf-8"))
FILES = sorted({path.name for path in DATA_DIRECTORY.iterdir()} - {"README.md", "expected.json"})
MIN_ADJUSTED_RAND_INDEX = 0.9


def parametrize_files_with(key):
    return pytest.mark.parametrize("name", [name for name in FILES if key in EXPECTED[name]])


@cache
def load_table(name):
    return read_table(DATA_DIRECTORY / name)


@cache
def load_analysis(name):
    return analyze(load_table(name))


@pytest.mark.parametrize("name", [name for name in FILES if "refused" not in EXPECTED[name]])
def test_row_count_sums_and_roles(name):
    table, expected = load_table(name), EXPECTED[name]
    assert len(table) == expected["rows"]
    for column, total in expected.get("numeric", {}).items():
        assert table.frame[column].sum() == pytest.approx(total, rel=1e-4)
    assert set(expected.get("used", ())) <= set(table.names("cluster"))
    assert not set(expected.get("not_used", ())) & set(table.names("cluster"))


@parametrize_files_with("refused")
def test_file_is_refused(name):
    with pytest.raises(ClusterlabError):
        load_table(name)


@parametrize_files_with("groups")
def test_clusters_match_the_simulated_groups(name):
    score = adjusted_rand_score(list(EXPECTED[name]["groups"]), load_analysis(name).clusters)
    assert score >= MIN_ADJUSTED_RAND_INDEX


@parametrize_files_with("k")
def test_cluster_count(name):
    assert load_analysis(name).k in EXPECTED[name]["k"]


@parametrize_files_with("verdicts")
def test_verdict_level(name):
    assert load_analysis(name).verdict.level in EXPECTED[name]["verdicts"]


@parametrize_files_with("notice")
def test_notes_include_the_notice(name):
    notes = " ".join([*load_table(name).notes, *load_analysis(name).notes])
    assert re.search(EXPECTED[name]["notice"], notes, re.IGNORECASE)


@parametrize_files_with("names_exclude")
def test_cluster_names_avoid_the_pattern(name):
    pattern = re.compile(EXPECTED[name]["names_exclude"], re.IGNORECASE)
    assert not list(filter(pattern.search, load_analysis(name).names))
