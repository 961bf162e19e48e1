import io

import numpy as np
import pandas as pd
import pytest
from Bio import Phylo
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

import clusterlab as cl
from clusterlab.cli import main
from clusterlab.export.newick import export_newick

NAMES = ["CNS_1", "two words", "it's", "a,b:(c);", "[x]", "007", "Müller", "细胞", "1e5", "z"]


def parse_newick(content):
    return Phylo.read(io.StringIO(content.decode()), "newick")


@pytest.mark.parametrize("linkage", ["average", "ward", "single"])
def test_biopython_reads_back_the_names_and_the_heights_of_scipys_tree(linkage):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(10, 3)), NAMES)
    tree = parse_newick(
        export_newick(cl.analyze(frame, "agglomerative", 2, linkage=linkage, scaling="none"))
    )
    leaves = {leaf.name: leaf for leaf in tree.get_terminals()}
    assert sorted(leaves) == sorted(NAMES)
    paths = [[tree.distance(leaves[a], leaves[b]) for a in NAMES] for b in NAMES]
    assert np.allclose(paths, squareform(hierarchy.cophenet(hierarchy.linkage(frame, linkage))))


def test_repeated_names_inversions_and_long_chains_are_written():
    corners = pd.DataFrame([[0, 0], [1, 0.01], [0.5, 0.9]], ["a", "a", "b"])
    tree = parse_newick(
        export_newick(cl.analyze(corners, "agglomerative", 2, linkage="centroid", scaling="none"))
    )
    assert sorted(leaf.name for leaf in tree.get_terminals()) == ["a", "a (2)", "b"]
    assert min(clade.branch_length or 0 for clade in tree.find_clades()) >= 0
    chain = np.arange(1500.0)[:, None] ** 1.5
    text = export_newick(cl.analyze(chain, "agglomerative", 2, linkage="single", scaling="none"))
    assert text.count(b"(") == text.count(b",") == 1499


def test_cli_writes_newick_or_lists_hierarchical_methods(tmp_path, capsys):
    (table := tmp_path / "t.csv").write_text("name,x\nAnn,1.5\nBo,2.25\nCy,9.5\n")
    command = ["run", str(table), "--k", "2", "-o", str(tmp_path / "t.nwk"), "--method"]
    assert main([*command, "kmeans"]) == 1 and "agglomerative" in capsys.readouterr().err
    assert main([*command, "divisive"]) == 0
    assert (
        parse_newick((tmp_path / "t.nwk").read_bytes())
        .common_ancestor("Ann", "Bo")
        .count_terminals()
        == 2
    )


def test_label_with_underscore_is_quoted():
    frame = pd.DataFrame({"x": [1.5, 2.5, 9.5]}, ["S_3", "S-4", "S5"])
    text = export_newick(cl.analyze(frame, "agglomerative", 2)).decode()
    assert "'S_3':" in text and text.count("'") == 2
