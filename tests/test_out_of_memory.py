import pytest

from clusterlab.analysis import Analysis
from clusterlab.cli import main
from clusterlab.runtime.errors import OUT_OF_MEMORY_MESSAGE
from clusterlab.runtime.paths import DATASETS


def raise_memory_error(*_, **__):
    raise MemoryError("Unable to allocate 74.5 GiB")


def test_command_prints_one_line(monkeypatch, capsys):
    monkeypatch.setattr("clusterlab.analysis.pipeline.analyze_table", raise_memory_error)
    assert main(["run", str(DATASETS / "iris.csv")]) == 1
    assert capsys.readouterr().err == f"clusterlab: {OUT_OF_MEMORY_MESSAGE}\n"


@pytest.mark.parametrize("page", ["understand", "data"])
def test_page_shows_message(page, open_app, monkeypatch):
    app = open_app(page)
    if page == "data":
        monkeypatch.setattr("clusterlab.ui.data.sources.read_table", raise_memory_error)
        app.file_uploader[0].upload("a.csv", b"a,b\n1,2\n3,4\n")
    else:
        monkeypatch.setattr(Analysis, "description", property(raise_memory_error))
    assert not app.run().exception
    assert "ran out of memory" in app.error[0].value
