"""The examples in the docs and docstrings run, and relative links resolve."""

import doctest
import re
import shutil
from importlib import import_module
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
DOC_PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
DOCTEST_MODULES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted((ROOT / "clusterlab").rglob("*.py"))
    if ">>> " in path.read_text(encoding="utf-8")
]


@pytest.mark.parametrize(
    ("name", "result_variable"),
    [
        ("README.md", "analysis"),
        ("docs/python.md", "analysis"),
        ("docs/segments.md", "analysis"),
        ("docs/reshaping.md", "analysis"),
        ("docs/figures.md", "analysis"),
        ("docs/series-and-text.md", "analysis"),
        ("docs/pictures-and-networks.md", "found"),
    ],
)
def test_python_examples_run(name, result_variable, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "datasets", tmp_path / "datasets")
    monkeypatch.chdir(tmp_path)
    text, namespace = (ROOT / name).read_text(encoding="utf-8"), {}
    for block in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        exec(block, namespace)
    assert namespace[result_variable].k > 1


@pytest.mark.parametrize("module", DOCTEST_MODULES)
def test_docstring_examples_run(module):
    results = doctest.testmod(import_module(module))
    assert results.attempted and not results.failed


@pytest.mark.parametrize("page", DOC_PAGES, ids=lambda page: page.name)
def test_relative_links_resolve(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    links = re.findall(r"\]\((?!http)([^)#]+)", prose)
    assert [link for link in links if not (page.parent / link).exists()] == []
