import numpy as np
import pandas as pd
import pytest

import clusterlab as cl
from clusterlab.figures.cluster_plot import plot_clusters
from clusterlab.figures.maps import plot_on_street_map
from clusterlab.figures.viewpoints import Viewpoint, get_available_views


def make_people_frame(row_count=120):
    rng = np.random.default_rng(0)
    centers = np.array([[30, 160, 55], [60, 180, 80]])[(np.arange(row_count) % 3 == 0).astype(int)]
    return pd.DataFrame(centers + 3 * rng.normal(size=(row_count, 3)), columns=["age", "cm", "kg"])


def test_rows_and_centers_are_plotted_in_original_units():
    frame = make_people_frame()
    analysis = cl.analyze(frame, "kmeans", 2)
    *cluster_traces, center_trace = plot_clusters(
        analysis, Viewpoint("columns", ("kg", "age"))
    ).figure.data
    for number, trace in enumerate(cluster_traces, 1):
        rows = trace.customdata - 1
        assert set(rows) == set(np.flatnonzero(analysis.clusters == number))
        assert trace.x == pytest.approx(frame["kg"][rows].to_numpy())
    means = frame.groupby(analysis.clusters).mean()
    assert np.allclose([center_trace.x, center_trace.y], [means["kg"], means["age"]])


def test_pca_axis_titles_show_explained_variance():
    frame = make_people_frame()
    eigenvalues = np.linalg.eigvalsh(frame.corr())
    figure = plot_clusters(cl.analyze(frame, "kmeans", 2, scaling="standard")).figure
    assert f"{eigenvalues[-1] / 3:.0%}" in figure.layout.xaxis.title.text
    assert {"age", "cm", "kg"} <= {annotation.text for annotation in figure.layout.annotations}


def test_all_noise_result_plots_one_trace():
    figure = plot_clusters(cl.analyze(make_people_frame(), "dbscan", eps=1e-6)).figure
    assert [trace.name for trace in figure.data] == ["No cluster"]


def test_note_reports_sample_size():
    plot = plot_clusters(cl.analyze(make_people_frame(5000), "kmeans", 2), max_points=500)
    assert len(plot.rows) <= 500
    assert f"Showing {len(plot.rows)} of 5,000 rows" in plot.note


def test_mds_preserves_precomputed_distances():
    coordinates = np.random.default_rng(0).random((12, 2))
    distances = np.linalg.norm(coordinates[:, None] - coordinates, axis=2)
    analysis = cl.analyze(distances, "kmedoids", 2, metric="precomputed")
    assert list(get_available_views(analysis)) == ["mds", "tsne"]
    points = analysis.partition.to_table_order(plot_clusters(analysis).points)
    assert np.allclose(np.linalg.norm(points[:, None] - points, axis=2), distances)


def test_tsne_separates_clusters():
    analysis = cl.analyze(make_people_frame(60), "kmeans", 2)
    points = plot_clusters(analysis, Viewpoint("tsne")).points
    assert cl.silhouette_samples(points, analysis.partition.labels).min() > 0


def test_map_uses_street_tiles_only_on_request():
    coordinates = np.random.default_rng(0).normal([59.9, 10.7], 0.01, (50, 2))
    analysis = cl.analyze(pd.DataFrame(coordinates, columns=["latitude", "longitude"]), "dbscan")
    plot = plot_clusters(analysis)
    assert plot.figure.layout.yaxis.scaleratio == pytest.approx(2, abs=0.02)
    assert {trace.type for trace in plot.figure.data} == {"scatter"}
    map_figure = plot_on_street_map(plot.figure, plot.points)
    assert map_figure.layout.map.center.lat == pytest.approx(59.9, abs=0.05)
    assert sum(len(trace.lat) for trace in map_figure.data) == 50
