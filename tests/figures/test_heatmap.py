from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

import clusterlab as cl
from clusterlab.figures.heatmap_order import MAX_ROWS, get_numeric_columns
from clusterlab.methods.hierarchy import prune_tree

SAVED_PATHS = sorted((Path(__file__).parents[1] / "data/saved").glob("version-*/*.clusterlab"))


@pytest.fixture(scope="module")
def genes():
    """Expression data in which g0 to g4 separate the groups and g5 to g9 are
    high-variance noise.
    """
    rng, groups = np.random.default_rng(0), np.arange(30) % 3
    values = rng.normal(size=(30, 40))
    values[:, :5] = 0.1 * values[:, :5] + 3 * np.eye(3)[groups][:, [0, 1, 2, 0, 1]]
    values[:, 5:10] *= 9
    frame = pd.DataFrame(values, [f"s{n}" for n in range(30)]).add_prefix("g")
    return frame.assign(
        tissue=np.array(["<b>lung", "skin", "gut"])[groups], age=np.arange(30.5)[1:]
    )


def analyze_genes(genes, method="agglomerative"):
    columns = list(genes.columns[:40])
    weights = dict.fromkeys(columns[:5], 20)
    return cl.analyze(genes, method, 3, columns=columns, weights=weights, scaling="standard")


def test_columns_are_picked_by_variance_or_separation_and_shown_as_z_scores(genes):
    for pick, expected_columns in (
        ("variance", genes.columns[5:10]),
        ("separation", genes.columns[:5]),
    ):
        result = cl.heatmap(analyze_genes(genes), 5, pick)
        numbers = result.numbers.set_index("Row")
        assert (
            set(numbers) == {"Cluster", "tissue", *expected_columns} and "5 of 40" in result.caption
        )
        scores = (genes[expected_columns] - genes[expected_columns].mean()) / genes[
            expected_columns
        ].std()
        assert np.allclose(numbers[expected_columns], scores.loc[numbers.index])
        assert numbers["tissue"].tolist() == genes["tissue"][numbers.index].tolist()


def test_heatmap_has_one_value_block_per_cluster(genes):
    tree_analysis = analyze_genes(genes)
    for analysis in (
        tree_analysis,
        tree_analysis.split(1),
        tree_analysis.merged(1, 3),
        analyze_genes(genes, "kmeans"),
    ):
        result = cl.heatmap(analysis, 12, bars=["age", "tissue"], standardise=False)
        numbers, layout = result.numbers.set_index("Row"), result.figure.layout
        blocks = [trace.z for trace in result.figure.data if getattr(trace, "coloraxis", None)]
        assert sorted(map(len, blocks)) == sorted(analysis.sizes)
        rows, columns = (list(axis.labelalias.values()) for axis in (layout.yaxis, layout.xaxis))
        assert np.allclose(np.vstack(blocks), genes.loc[rows, columns])
        assert numbers["Cluster"].tolist() == analysis.clusters[rows].tolist()
        assert "<b>" not in str(result.figure.to_dict())


def test_pruned_tree_preserves_cophenetic_distances():
    rng = np.random.default_rng(0)
    full_tree = hierarchy.linkage(rng.normal(size=(60, 2)), "average")
    rows, tree = prune_tree(full_tree, rng.choice(60, 15, replace=False))
    expected = squareform(hierarchy.cophenet(full_tree))[np.ix_(rows, rows)]
    assert np.allclose(squareform(hierarchy.cophenet(tree)), expected)


def test_heatmap_samples_rows_and_preserves_missing_values():
    values = np.random.default_rng(0).normal(size=(1600, 3))
    values[::7, 0] = np.nan
    result = cl.heatmap(cl.analyze(values, "agglomerative", 4))
    assert len(result.numbers) == MAX_ROWS and result.numbers["0"].isna().any()
    assert "1,000 of the 1,600 rows" in result.caption and "Left blank" in result.caption


@pytest.mark.parametrize("path", SAVED_PATHS, ids=lambda path: path.stem)
def test_heatmap_plots_or_raises_for_every_saved_analysis(path):
    analysis = cl.load(path)
    if len(get_numeric_columns(analysis)) < 2:
        with pytest.raises(cl.ClusterlabError, match="columns of numbers"):
            cl.heatmap(analysis)
    else:
        bars = [column.name for column in analysis.table.columns][:6]
        assert len(cl.heatmap(analysis, bars=bars).numbers) == len(analysis.prepared.rows)


@pytest.mark.parametrize(
    "invalid_options", [{"columns": 1}, {"pick": "best"}, {"bars": ["nothing"]}]
)
def test_invalid_heatmap_argument_raises_error(genes, invalid_options):
    with pytest.raises(cl.ClusterlabError):
        cl.heatmap(analyze_genes(genes), **invalid_options)
