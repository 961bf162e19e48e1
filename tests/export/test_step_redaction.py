"""The steps that made a table do not bring its ignored columns into a report."""

import clusterlab as cl
from clusterlab.export.redaction import redact_analysis
from clusterlab.export.script import generate_script
from clusterlab.tables import Join, compute_column, summarise


def test_public_script_omits_the_levels_of_an_ignored_joined_column():
    table = cl.read_table(b"name,spend\nAnn,1.5\nBo,2.5\nCy,9.5\nDi,8.5\n")
    other = cl.read_table(b"name,age,debt\nAnn,31.5,some\nBo,52,dire\nCy,47,some\nDi,28,dire\n")
    joined = Join(other.with_kinds({"debt": ("some", "dire")}), "name", "name").apply(table)
    analysis = cl.analyze(joined.with_roles({"debt": "ignore"}), "kmeans", 2)
    public_script = generate_script(analysis, is_public=True)
    assert "debt" not in public_script and "dire" not in public_script
    assert "dire" in generate_script(analysis)


def test_kept_and_computed_columns_are_omitted_once_ignored():
    log = cl.read_table(b"name,debt,spend\nAnn,7.5,1.5\nAnn,7.5,2\nBo,3.5,9.5\nCy,1.25,8.5\n")
    summary = summarise(log, "name", sums=["spend"])
    table = compute_column(summary, "debt", "ratio", "total spend", "risk")
    analysis = cl.analyze(table.with_roles({"debt": "ignore", "risk": "ignore"}), "kmeans", 2)
    public_text = generate_script(analysis, True) + str(redact_analysis(analysis).table.notes)
    assert "debt" not in public_text and "risk" not in public_text
    analysis = cl.analyze(table.with_roles({"debt": "ignore"}), "kmeans", 2)
    assert "keep=('debt',)" in generate_script(analysis, True)  # "risk" is computed from it.
