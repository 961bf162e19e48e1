"""Every lesson part on degenerate points and invalid query parameters."""

import json

import numpy as np
import pandas as pd
import pytest

from clusterlab import ClusterlabError
from clusterlab.lessons.data import build_cloud_from_table, build_placed_cloud, get_numeric_columns
from clusterlab.lessons.scenes import serialize_scene
from clusterlab.lessons.settings import Number, PointList, Select, Text
from clusterlab.tables import as_table
from tests.lessons.scene_access import PARTS

PARTS_WITH_SOURCE = {name: part for name, part in PARTS.items() if part.source}
DEGENERATE_POINTS = {
    "three": [(0, 0), (1, 0), (5, 5)],
    "a line": [(x, 2) for x in range(12)],
    "copies": [(x % 3, x % 9 // 3) for x in range(27)],
    "far apart": [(x * x / 1000, x / 1000) for x in range(9)] + [(1e6, -1e6)],
}


def assert_valid_scene(scene):
    assert len(json.loads(serialize_scene(scene))["scene"]["frames"]) > max(
        scene.initial_frame_index, 0
    )
    for frame in scene.frames:
        words = " ".join([frame.text, *frame.numbers.values()]).replace(",", " ").split()
        assert frame.panels and not {"nan", "inf", "nan%", "None"} & {
            word.strip(".") for word in words
        }


@pytest.mark.parametrize("points", DEGENERATE_POINTS.values(), ids=DEGENERATE_POINTS)
@pytest.mark.parametrize("part", PARTS_WITH_SOURCE.values(), ids=PARTS_WITH_SOURCE)
def test_degenerate_points_yield_valid_scene(part, points):
    assert_valid_scene(part.build_scene({"k": "2"}, build_placed_cloud(points)))


@pytest.mark.parametrize("part", PARTS_WITH_SOURCE.values(), ids=PARTS_WITH_SOURCE)
def test_too_few_points_raise_error_with_remedy(part):
    with pytest.raises(ClusterlabError, match="Click to place more"):
        part.build_scene({"data": "placed", "points": "1_1~1_1~2_2"})


@pytest.mark.parametrize("extreme_value", ["-1e99", "1e99"])
@pytest.mark.parametrize("part", PARTS.values(), ids=PARTS)
def test_extreme_settings_and_coincident_handles_yield_valid_scene(part, extreme_value):
    query_params = {"size": "20", "noise": extreme_value, "seed": extreme_value}
    for setting in part.settings:
        if isinstance(setting, Text):
            continue
        is_point_list = isinstance(setting, PointList)
        query_params[setting.key] = (
            PointList.format_query(((0, 0),) * setting.max_points)
            if is_point_list
            else extreme_value
        )
    assert_valid_scene(part.build_scene(query_params))


@pytest.mark.parametrize(
    ("text", "expected"),
    [("5", 5), ("4.6", 5), ("99", 8), ("-inf", 1), ("nan", 3), ("", 3), (None, 3), ("<b>", 3)],
)
def test_number_query_value_is_clamped(text, expected):
    parsed = Number("k", "k", 3, 1, 8).parse_query(text)
    assert parsed == expected and isinstance(parsed, int)


def test_unknown_option_falls_back_to_default():
    assert Select("c", "c", {"a": "A", "b": "B"}).parse_query("z") == "a"


@pytest.mark.parametrize(
    "text", ["1_2_3", "1", "1_1~" * 50, "nan_1", "1e7_0", "a_b", "1_1~2_2~3_3"]
)
def test_invalid_point_query_value_is_ignored(text):
    assert PointList("p", "p", 2).parse_query(text) == ()


def test_points_round_trip_through_query_value():
    point_list = PointList("p", "p", 5)
    points = point_list.parse_lines("1, 2\n\n(-3.5; 4)\n123456.789\t0")
    assert (
        points
        == ((1, 2), (-3.5, 4), (123456.789, 0))
        == point_list.parse_query(PointList.format_query(points))
    )
    with pytest.raises(ClusterlabError, match="“one, two” is not a point"):
        point_list.parse_lines("one, two")


def test_table_cloud_is_standardized_sample_of_complete_rows():
    values = np.random.default_rng(0).normal(50, 9, (500, 2))
    values[:20, 0] = np.nan
    cloud = build_cloud_from_table(
        as_table(pd.DataFrame(values, columns=["a", "b"])), "a", "b", 100
    )
    assert cloud.points.shape == (100, 2) and cloud.points.std(axis=0) == pytest.approx(1, abs=0.2)
    assert "480 rows of 500" in cloud.note and "random 100" in cloud.note


def test_skewed_column_is_log_transformed_and_labeled():
    draws = np.random.default_rng(0).normal(5, 1.2, (2, 300))
    table = as_table(pd.DataFrame({"spend": np.exp(draws[0]), "age": draws[1]}))
    cloud = build_cloud_from_table(table, "spend", "age", 400)
    assert cloud.axis_titles == ("spend (log, scaled)", "age (scaled)")
    assert np.abs(cloud.points).max() < 4


def test_table_without_two_numeric_columns_is_rejected():
    table = as_table(pd.DataFrame({"a": [1.5, 2.5, 4.0], "b": ["x", "y", "x"]}))
    with pytest.raises(ClusterlabError, match="two columns of numbers"):
        get_numeric_columns(table)
