import re

import numpy as np
import pandas as pd
import pytest

import clusterlab as cl
from clusterlab.export import formats, methods_text, references
from clusterlab.methods import METHODS

POINTS = np.random.default_rng(0).normal(size=(40, 70)) + 3 * (np.arange(40) % 2)[:, None]


@pytest.mark.parametrize("method", METHODS)
def test_each_method_cites_a_paper_and_each_citation_has_its_reference(method):
    analysis = cl.analyze(POINTS[:, :2], method, 2 if METHODS[method].takes_k else None)
    citations = re.findall(
        r"[(;] ?([^();]+ \d{4})(?=[;)])", methods_text.build_methods_paragraph(analysis)
    )
    assert references.format_method_citation(analysis)
    assert methods_text.get_methods_references(analysis) == [
        references.PAPERS[citation] for citation in sorted(citations)
    ]


def test_methods_paragraph_lists_used_citations_filter_and_columns():
    frame = pd.DataFrame(POINTS).add_prefix("g").assign(site=[*"abcd"] * 10)
    options = {"linkage": "average", "metric": "gower", "filters": {"site": ["a", "b"]}}
    analysis = cl.analyze(frame, "agglomerative", 2, **options)
    paragraph, page = (
        methods_text.build_methods_paragraph(analysis),
        formats.export_report(analysis).decode(),
    )
    facts = "(Sokal and Michener 1958)", "(Gower 1971)", "“site” is “a” or “b”", "“g0” to “g69”"
    assert [fact for fact in facts if fact not in paragraph] == [] and "Ward" not in paragraph
    assert "Biometrics 27" in page and "The heat map" in page
