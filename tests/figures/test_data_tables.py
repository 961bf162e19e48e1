"""Test the data table that is exported with a plot."""

import numpy as np
import pandas as pd
import pytest

import clusterlab as cl
from clusterlab.figures import curves, evidence, profiles
from clusterlab.figures.cluster_plot import build_legend, plot_clusters
from clusterlab.figures.data_tables import extract_data_table
from clusterlab.figures.viewpoints import Viewpoint

FRAME = pd.DataFrame(
    {"a <b> $": [1.5, 2.5, 3.0, 9.5, 9.25], "b": [2.25, 1.5, 2.0, 7.5, 8.5], "kind": [*"xxxyy"]},
    ["Ann", "Bo", "Cy", "Di", "Ed"],
)


def test_scatter_table_excludes_centers_and_jitter():
    analysis = cl.analyze(FRAME, "mixture", 2, columns=["a <b> $", "b"]).renamed({1: "R&D"})
    data_table = extract_data_table(
        plot_clusters(analysis, Viewpoint("columns", ("a <b> $", "kind"))).figure
    )
    data_table = data_table.sort_values("row")
    assert data_table[["a <b> $", "kind"]].values.tolist() == FRAME.iloc[:, ::2].values.tolist()
    assert data_table[["cluster", "cluster name"]].iloc[0].tolist() == [1, "R&D"]


def test_tree_curve_bar_and_box_tables_contain_plotted_values():
    analysis = cl.analyze(
        FRAME, "agglomerative", 2, columns=["b"], linkage="single", scaling="none"
    )
    merges = extract_data_table(evidence.plot_cut_tree(analysis, analysis.fit.model))
    assert merges["height"].tolist() == [0.25, 0.5, 1, 5.25]
    assert {*merges.loc[0, ["left", "right"]]} == {"Ann", "Cy"}
    score_curves = [
        curves.Curve("Spread", [1, 2], [9.0, 4.0]),
        curves.Curve("Silhouette", [2], [0.5]),
    ]
    assert extract_data_table(curves.plot_curves_by_k(score_curves)).values[1].tolist() == [
        2,
        4,
        0.5,
    ]
    legend, profile = build_legend(analysis), analysis.description.profile
    widths = extract_data_table(evidence.plot_silhouettes(analysis, legend))["Silhouette"]
    assert sorted(widths) == pytest.approx(np.sort(analysis.silhouettes))
    boxes = extract_data_table(profiles.plot_distribution(profile, legend, "b"))
    assert boxes.set_index(["cluster", "quantile"])["b"][1, 0.5] == 2
    assert "kind" in extract_data_table(profiles.plot_separation(profile))["column"].tolist()
    shares = extract_data_table(profiles.plot_distribution(profile, legend, "kind"))
    assert shares.query("level == 'x'")[["cluster", "share"]].values.tolist() == [[1, 1], [2, 0]]
    cells = extract_data_table(profiles.plot_profile_heatmap(profile, legend))
    assert cells.query("column == 'b' and statistic == 'median'")["value"].tolist() == [2, 8]
