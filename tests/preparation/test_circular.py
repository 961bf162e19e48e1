import io

import numpy as np
import pandas as pd
import pytest

import clusterlab as cl
from clusterlab.explanation.profiles import compute_centers
from clusterlab.preparation import PreprocessingConfig, prepare_table
from clusterlab.tables import as_table

GROUPS = np.arange(90) % 3
NOISE = np.random.default_rng(0).normal(size=90)
DEGREES = (120 * GROUPS + 8 * NOISE).round() % 360


def format_times(hours):
    return [f"{int(hour):02}:{int(hour % 1 * 60):02}" for hour in hours % 24]


@pytest.fixture(scope="module")
def analysis():
    return cl.analyze(pd.DataFrame({"Wind direction": DEGREES}), "kmeans", 3)


@pytest.mark.parametrize(
    ("header", "values", "period"),
    [
        ("bearing", DEGREES, 360),
        ("Hue (degrees)", DEGREES - 180, 360),
        ("phase (rad)", np.radians(DEGREES), 2 * np.pi),
        ("hour", DEGREES // 15, 24),
        ("Arrived", format_times(DEGREES / 15), 24),
        ("Total duration", format_times(DEGREES / 15), 0),
        ("Finish time", format_times(3 + NOISE / 4), 0),
        ("knee angle", DEGREES / 2, 0),
        ("Oven (degrees F)", DEGREES, 0),
        ("price", DEGREES, 0),
    ],
)
def test_period_is_inferred_from_header_and_range(header, values, period):
    assert as_table(pd.DataFrame({header: values})).column(header).period == period


def test_distance_is_the_chord_and_weighs_as_one_measurement():
    table = as_table(pd.DataFrame({"heading": [1, 359, 3, 181, 90, 270], "x": NOISE[:6]}))
    prepared = prepare_table(table, PreprocessingConfig())
    assert prepared.feature_names == ("x", "heading: cos", "heading: sin")
    assert prepared.matrix[:, 1:].var(axis=0).sum() == pytest.approx(prepared.matrix[:, 0].var())
    points = prepared.matrix[np.argsort(prepared.rows), 1:]
    distances = np.linalg.norm(points[1:4] - points[0], axis=1)
    assert distances / distances[2] == pytest.approx([np.sin(np.radians(1))] * 2 + [1])


def test_group_across_north_is_whole_and_described_by_its_direction(analysis):
    north = analysis.clusters[0]
    assert (analysis.clusters == north).tolist() == (GROUPS == 0).tolist()
    assert sorted(analysis.names) == [f"Wind direction near {d}°" for d in (0, 120, 240)]
    center = compute_centers(analysis.prepared, analysis.partition.labels).loc[north].item()
    assert min(center, 360 - center) < 4


def test_saved_analysis_places_new_rows_on_both_sides_of_north(analysis):
    analysis.save(file := io.BytesIO())
    loaded = cl.load(io.BytesIO(file.getvalue()))
    np.testing.assert_array_equal(loaded.prepared.matrix, analysis.prepared.matrix)
    new_rows = pd.DataFrame({"Wind direction": [358, 2, -3, 362, 121]})
    assert (
        loaded.assign(new_rows)["cluster"].tolist() == analysis.clusters[[0, 0, 0, 0, 1]].tolist()
    )


@pytest.mark.parametrize(("method", "metric"), [("kmeans", None), ("kmedoids", "gower")])
def test_group_across_midnight_is_whole(method, metric):
    frame = pd.DataFrame({"Arrived": format_times(DEGREES / 15)})
    analysis = cl.analyze(frame, method, 3, metric=metric)
    assert sorted(analysis.names) == [f"Arrived near {hour:02}:00" for hour in (0, 8, 16)]


def test_kind_choice_sets_and_clears_the_period():
    table = as_table(pd.DataFrame({"x": DEGREES})).with_kinds({"x": "angle"})
    assert table.with_kinds(missing={"x": [999]}).column("x").period == 360
    assert table.with_kinds({"x": "number"}).column("x").period == 0
