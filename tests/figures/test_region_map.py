"""The filled map of countries or states."""

import numpy as np
import pandas as pd

import clusterlab as cl
from clusterlab.figures.cluster_plot import build_legend
from clusterlab.figures.data_tables import extract_data_table
from clusterlab.figures.region_map import get_region_map, plot_region_map
from clusterlab.figures.row_links import get_row_links
from clusterlab.figures.style import to_rgba

NAMES = ["Brazil", "Singapore", "Somalia", "Japan", "Malta", "Canada", "Atlantis <b>"]
VALUES = [1.1, 1.2, 1.3, 1.4, 9.1, 9.2, 9.3]


def analyze_regions(names=NAMES, values=VALUES):
    return cl.analyze(pd.DataFrame({"country": names, "value": values}), "kmeans", 2)


def get_fill_colors(figure):
    traces = [trace for trace in figure.data if trace.fill and trace.text]
    return {trace.text[3:].partition("</b>")[0]: trace.fillcolor for trace in traces}


def test_regions_have_their_clusters_colors_and_rows():
    analysis = analyze_regions()
    plot, legend = plot_region_map(get_region_map(analysis), analysis), build_legend(analysis)
    assert get_fill_colors(plot.figure) == {
        name: to_rgba(legend.get_color(cluster), 1)
        for name, cluster in zip(NAMES[:6], analysis.clusters, strict=False)
    }
    for link in get_row_links(plot.figure):
        if link.trace.fill:
            assert link.trace.text.startswith(f"<b>{NAMES[link.positions.item()]}</b>")
    assert {trace.type for trace in plot.figure.data} == {"scatter"}
    assert "Not on the map: “Atlantis <b>”." in plot.note and "Natural Earth" in plot.note
    numbers = extract_data_table(plot.figure).set_index("country")
    assert numbers["cluster"][NAMES].tolist() == analysis.clusters.tolist()


def test_small_countries_get_markers_and_uncoded_territories_follow_their_country():
    shapes = get_region_map(analyze_regions()).shapes
    assert {shape.name for shape in shapes if shape.needs_marker} == {"Singapore", "Malta"}
    assert [shape.name for shape in shapes].count("Somalia") == 2


def test_map_is_cropped_to_the_tables_regions_without_overseas_parts():
    names = ["France", "Spain", "Italy", "Norway", "Poland", "Greece", "Ireland"]
    shape_names = {shape.name for shape in get_region_map(analyze_regions(names)).shapes}
    assert "Germany" in shape_names and not shape_names & {"Brazil", "India"}


def test_region_with_several_rows_shows_its_commonest_cluster():
    names = np.repeat(["Peru", "Chile", "Brazil", "Bolivia"], 4)
    analysis = analyze_regions(names, np.r_[np.linspace(1, 2, 13), 9.1, 9.2, 9.3])
    figure = plot_region_map(get_region_map(analysis), analysis).figure
    assert get_fill_colors(figure)["Bolivia"] == to_rgba(build_legend(analysis).get_color(2), 0.75)


def test_one_cluster_can_be_shown_alone():
    analysis = analyze_regions()
    figure = plot_region_map(get_region_map(analysis), analysis, cluster=2).figure
    assert set(get_fill_colors(figure)) == {"Malta", "Canada"}
