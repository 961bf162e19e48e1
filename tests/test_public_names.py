"""The public API: type stubs, docstrings, notebook display and immutability."""

import inspect
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import clusterlab as cl
from clusterlab import images, tables
from clusterlab.export import formats

ROOT = Path(__file__).parents[1]
ROWS = [[9.3, 1.5], [0.1, 2.5], [5.1, 0.5], [0.2, 2.25], [5.2, 0.75], [0.4, 2.0]]
PUBLIC_METHOD_NAMES = [
    "renamed",
    "merged",
    "split",
    "with_smallest_size",
    "unedited",
    "assign",
    "save",
]
PUBLIC_METHOD_NAMES += ["with_top_two", "track", "move_rows", "confirm_rows", "analyze_subset"]
PUBLIC_METHOD_NAMES += ["with_subclusters", "explain_row", "find_similar_rows", "describe_rows"]
PUBLIC_METHOD_NAMES += ["learn", "suggest_rows", "with_labels"]
PUBLIC_OBJECTS = [
    *(getattr(cl, name) for name in cl.__all__),
    *(getattr(cl.Analysis, name) for name in PUBLIC_METHOD_NAMES),
    *(cl.Table.with_roles, cl.Table.with_layout, tables.transpose, tables.summarise, tables.widen),
    tables.over_time,
    *(images.segment_image, images.quantize_blocks),
]


def test_stub_lists_all_lazily_imported_names():
    stub = (ROOT / "clusterlab" / "__init__.pyi").read_text(encoding="utf-8")
    assert (ROOT / "clusterlab" / "py.typed").exists() and len(cl.__all__) >= 19
    assert all(f"import {name} as {name}\n" in stub for name in cl.__all__)
    code = "import sys, clusterlab; print({'numpy', 'pandas', 'numba'} & set(sys.modules))"
    imported = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True)
    assert imported.strip() == "set()"


@pytest.mark.parametrize(
    "public_object", PUBLIC_OBJECTS, ids=lambda public_object: public_object.__qualname__
)
def test_a_public_name_documents_its_parameters_and_has_an_example(public_object):
    docstring = inspect.getdoc(public_object)
    assert "Examples\n--------\n>>> " in docstring
    if inspect.isclass(public_object):
        assert "Attributes\n---" in docstring
        if not hasattr(public_object, "fit_predict"):
            return
    parameter_lines = docstring.partition("Parameters\n---")[2].partition("\n\n")[0].splitlines()
    declarations = [
        line.partition(" : ")[0] for line in parameter_lines if not line.startswith((" ", "-"))
    ]
    names = [name.lstrip("*") for declaration in declarations for name in declaration.split(", ")]
    is_method = public_object.__name__ in (*PUBLIC_METHOD_NAMES, "with_roles", "with_layout")
    assert names == list(inspect.signature(public_object).parameters)[is_method:]


def test_html_repr_escapes_names_and_does_not_compute_the_verdict():
    analysis = cl.analyze(ROWS, "kmeans", 3).renamed({1: "<img src=x>"})
    html = analysis._repr_html_()
    assert "3 clusters in 6 rows" in html and "&lt;img" in html and "<img" not in html
    assert not analysis.has_verdict
    assert analysis.verdict.headline[:12] in analysis._repr_html_()


def test_analysis_is_isolated_from_caller_mutations():
    array, frame = np.array(ROWS), pd.DataFrame(ROWS, columns=["a", "b"])
    table = cl.read_table(frame.to_csv(index=False).encode())
    analyses = [cl.analyze(data, "fuzzy", 3) for data in (array, frame, table)]
    array[0, 0] = frame.iloc[0, 0] = table.frame.iloc[0, 0] = 77.0
    table.typed.iloc[0, 0] = "77"
    for analysis in analyses:
        clusters = analysis.clusters
        clusters.iloc[:] = 1
        analysis.columns.clear()
        assert analysis.clusters.tolist() == [3, 1, 2, 1, 2, 1] and len(analysis.columns) == 2
        assert analysis.table.frame.iloc[0, 0] == 9.3
        assert formats.export_csv(analysis).splitlines()[1].startswith(b"9.3,")
        arrays = analysis.sizes, analysis.silhouettes, analysis.memberships
        assert not any(values.flags.writeable for values in arrays)
