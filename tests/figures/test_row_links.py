"""Row links, coloring by a column, and the lasso on a sampled plot."""

import numpy as np
import pandas as pd
import pytest

import clusterlab as cl
from clusterlab.figures.cluster_plot import build_legend, plot_clusters
from clusterlab.figures.coloring import group_by_column
from clusterlab.figures.evidence import plot_cut_tree, plot_silhouettes
from clusterlab.figures.heatmap import heatmap
from clusterlab.figures.point_layer import find_rows_in_polygon
from clusterlab.figures.row_links import get_row_links, link_row_groups
from clusterlab.figures.style import create_figure
from clusterlab.figures.viewpoints import Viewpoint
from clusterlab.tables import as_table

FRAME = pd.DataFrame({"a": [9.5, 0.1, 5.2, 0.3, 5.7], "b": [9.1, 0.2, 5.1, 0.1, 5.3]})


def get_mark_positions(figure):
    return [
        sorted(link.positions[start:stop].tolist())
        for link in get_row_links(figure)
        for start, stop in zip(link.starts, link.stops, strict=True)
    ]


def test_groups_are_linked_and_stay_out_of_the_json():
    figure = create_figure([{"x": [1, 2, 3], "y": [1, 2, 3]}])
    content = figure.to_json()
    link_row_groups(figure, figure.data[0], [np.array([4, 2]), np.arange(0), np.array([7])])
    assert get_mark_positions(figure) == [[2, 4], [], [7]] and figure.to_json() == content


def test_tree_nodes_and_heat_map_rows_stand_for_their_table_rows():
    analysis = cl.analyze(FRAME, "agglomerative", 2)
    marks = get_mark_positions(plot_cut_tree(analysis, analysis.fit.model, is_linked=True))
    assert [mark for mark in marks if len(mark) > 1] == [[1, 3], [2, 4], [0, 2, 4], [*range(5)]]
    plot = heatmap(analysis)
    names = [f"Row {position + 1}" for (position,) in get_mark_positions(plot.figure)]
    assert names == plot.numbers["Row"].tolist()


def test_silhouette_plot_marks_the_given_row():
    analysis = cl.analyze(FRAME, "kmeans", 2)
    rows = analysis.partition.get_prepared_indices()[[2]]
    marks = plot_silhouettes(analysis, build_legend(analysis), rows).data[-1]
    assert list(marks.x) == [analysis.silhouettes[2]]


def test_polygon_finds_rows_that_the_sample_omits():
    frame = pd.DataFrame(np.random.default_rng(0).random((2000, 2)), columns=["a", "b"])
    analysis, viewpoint = cl.analyze(frame, "kmeans", 2), Viewpoint("columns", ("a", "b"))
    concave_polygon = np.array([[0, 0], [1, 0], [1, 0.5], [0.5, 0.5], [0.5, 1], [0, 1]])
    rows = find_rows_in_polygon(analysis, viewpoint, concave_polygon)
    expected = frame.index[(frame < 0.5).any(axis=1)]
    assert sorted(analysis.prepared.rows[rows]) == expected.tolist()
    omitted_row = np.setdiff1d(rows, plot_clusters(analysis, viewpoint, 200).rows)[0]
    assert omitted_row in plot_clusters(analysis, viewpoint, 200, included_rows=[omitted_row]).rows


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["b", "a", None, "b"], ["b", "a", "Blank", "b"]),
        ([2.5, np.nan, 1.5, 2.5], ["2.5", "Blank", "1.5", "2.5"]),
        ([np.nan] * 4, ["Blank"] * 4),
        (np.arange(18) + 0.5, np.repeat([f"{n}.5 to {n + 2}.5" for n in range(0, 18, 3)], 3)),
        (pd.to_datetime(["2020-03-01", None, "2019-01-02"]), ["2020-03-01", "Blank", "2019-01-02"]),
        ([*"abcdefghijkl" * 3, "z"], [*"abcdefghijkl" * 3, "Other"]),
    ],
)
def test_color_groups_are_levels_or_quantile_ranges(values, expected):
    table = as_table(pd.DataFrame({"value": values, "other": np.arange(len(values)) + 0.5}))
    coloring = group_by_column(table, "value", np.arange(len(table)))
    assert list(map(coloring.legend.format_entry, coloring.groups)) == list(expected)
