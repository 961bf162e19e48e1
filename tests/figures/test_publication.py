"""Trees, heat maps, series and colors as they go into a paper."""

import numpy as np
import pandas as pd
import pytest

import clusterlab as cl
from clusterlab.analysis.edit_transfer import transfer_edits
from clusterlab.figures.annotation_bars import build_annotation_bars
from clusterlab.figures.cluster_plot import plot_clusters
from clusterlab.figures.data_tables import extract_data_table
from clusterlab.figures.evidence import plot_cut_tree
from clusterlab.lessons.tree_replay import build_tree_figure

YEARS = [str(year) for year in range(2001, 2013)]
LONG_NAME = "Countries whose value rose in every one of the twelve years"


@pytest.fixture(scope="module")
def blobs():
    centers = np.array([[0, 0], [9, 0], [0, 9]])[np.arange(97) % 3]
    return pd.DataFrame(np.random.default_rng(0).normal(centers), columns=["x", "y"])


@pytest.fixture(scope="module")
def series():
    levels = np.repeat([10.0, 20.0], 10)[:, None] + np.arange(12)
    names = [f"Shop {letter}" for letter in "ABCDEFGHIJKLMNOPQRST"]
    return pd.DataFrame(np.random.default_rng(0).normal(levels), names, YEARS)


def test_folded_tree_says_so_and_carries_every_leaf_for_saving(blobs):
    analysis = cl.analyze(blobs, "agglomerative", 3).renamed({1: "Home"})
    figure = plot_cut_tree(analysis, analysis.fit.model, is_linked=True)
    assert figure.layout.xaxis.title.text == "Folded: 97 rows in 40 leaves"
    assert next(trace.name for trace in figure.data if trace.showlegend) == "1 · Home"
    assert set(figure.layout.meta["tree"]["labels"][:97]) == {f"Row {n}" for n in range(1, 98)}
    assert len(extract_data_table(figure)) == 96


def test_report_and_lesson_trees_are_not_folded_while_their_leaves_fit(blobs):
    analysis = cl.analyze(blobs, "agglomerative", 3)
    model = analysis.fit.model
    for figure in (
        plot_cut_tree(analysis, model),
        build_tree_figure(model.linkage, model.labels, []),
    ):
        assert len(figure.layout.xaxis.tickvals) == 97
        assert figure.layout.xaxis.title.text is None and figure.layout.meta is None


def test_heatmap_keeps_periods_in_order_and_cluster_names_whole(series):
    analysis = cl.analyze(series, "kmeans", 2).renamed({1: LONG_NAME})
    result = cl.heatmap(analysis, standardise=False)
    assert result.numbers.columns.tolist()[2:] == YEARS and "in time order" in result.caption
    assert cl.heatmap(analysis, 2).numbers.columns.tolist()[2:] == ["2004", "2010"]
    names = [trace.name.replace("<br>", " ") for trace in result.figure.data if trace.showlegend]
    assert f"1 · {LONG_NAME}" in names
    assert len(set(result.figure.layout.coloraxis.colorbar.ticktext)) == 3


def test_annotation_bars_share_no_color(blobs):
    categories = {f"c{n}": [f"level {row % 6}" for row in range(97)] for n in range(4)}
    analysis = cl.analyze(blobs.assign(**categories), "kmeans", 8, columns=["x", "y"])
    bars = build_annotation_bars(analysis, np.arange(97), [*categories, "x", "y"])
    colors = [color for bar in bars for color in bar.legend_labels]
    assert len(set(colors)) == len(colors) == 8 + 4 * 6 + 2 * 5


def test_numbers_of_the_lines_plot_have_one_row_for_each_series_and_period(series):
    analysis = cl.analyze(series, "kmeans", 2, scale_rows="none")
    numbers = extract_data_table(plot_clusters(analysis).figure)
    assert np.allclose(numbers.pivot(index="name", columns="period", values="value"), series)
    assert numbers.groupby("name")["cluster"].first().tolist() == analysis.clusters.tolist()
    medians = numbers.groupby(["cluster", "period"])["value"].transform("median")
    assert np.allclose(numbers["median of cluster"], medians)


@pytest.mark.parametrize(("ks", "color_limit"), [((15, 3), 3), (range(15, 2, -1), 6)])
def test_few_clusters_return_to_the_strong_colors(blobs, ks, color_limit):
    history = [cl.analyze(blobs, "kmeans", 3)]
    for k in ks:
        history.insert(0, transfer_edits(cl.analyze(blobs, "kmeans", k), history))
        assert len(set(history[0].colors)) == k
    assert max(history[0].colors) < color_limit
