import pytest

import clusterlab as cl
from clusterlab.lessons.by_hand.kmeans import build_kmeans_scene
from clusterlab.lessons.small_table import parse_small_table

POINTS = [[1, 1], [2, 5], [3, 2], [4, 8]]


@pytest.mark.parametrize(
    ("text", "first_name"),
    [
        ("x,y\n1,1\n2,5\n3,2\n4,8", "Row 1"),
        ("1 1\n2 5\n3 2\n4 8", "Row 1"),
        ("day,sales\n1,1\n2,5\n3,2\n4,8", "Row 1"),
        ("(1, 1)\n(2, 5)\n(3, 2)\n(4, 8)", "Row 1"),
        ("Point,x,y\n1,1,1\n2,2,5\n3,3,2\n4,4,8", "1"),
        ("No.\tx\ty\n1\t1\t1\n2\t2\t5\n4\t3\t2\n7\t4\t8", "1"),
        ("name,x,y\nA,1,1\nB,2,5\nC,3,2\nD,4,8", "A"),
        ("A (1, 1)\nB (2, 5)\nC (3, 2)\nD (4, 8)", "A"),
        ("A1(1,1), A2(2,5), A3(3,2), A4(4,8).", "A1"),
        ("A(1,0|1)\nB(2|5)\nC(3|2)\nD(4|8)", "A"),
        ("Point (x, y)\nP = (1,0; 1)\nQ = (2; 5)\nR: (3; 2)\nS (4 8)", "P"),
    ],
)
def test_typed_points_keep_exactly_their_coordinates(text, first_name):
    table = parse_small_table(text)
    assert table.values.tolist() == POINTS
    assert table.names[0] == first_name


def test_point_that_equals_sum_of_others_is_kept():
    assert len(parse_small_table("A (1, 2)\nB (2, 1)\nC (3, 4)\nD (6, 7)")) == 4


def test_point_with_wrong_dimension_is_named():
    with pytest.raises(cl.ClusterlabError, match=r"“B \(2\)” is not a point of 2 numbers"):
        parse_small_table("A (1, 1)\nB (2)\nC (3, 2)")


def test_relocated_initial_center_is_reported():
    table = parse_small_table("A (1, 1)\nB (2, 5)\nC (3, 2)\nD (4, 8)")
    scene = build_kmeans_scene(table, "A, (50, 50)", "none")
    expected = "Centre 2, at (50, 50), wins no row, so it jumps"
    assert scene.frames[0].text.startswith(expected) and "centre: D." in scene.frames[0].text
    assert scene.answer.startswith(expected)
    assert "wins no row" not in build_kmeans_scene(table, "A, D", "none").frames[0].text


def test_page_selects_columns_and_resets_them_for_new_table(open_app):
    app = open_app("learn_kmeans")
    app.query_params.update(part="hand", data="typed", rows="a,b,c~1,1,1~2,2,5~3,3,2~4,4,8")
    assert app.run().multiselect("lesson_columns").value == ["a", "b", "c"]
    app.multiselect("lesson_columns").set_value(["b", "c"]).run()
    assert any("with “b” and “c”" in caption.value for caption in app.caption)
    app.text_area("lesson_typed_rows").set_value("A (1, 1, 2)\nB (2, 5, 1)\nC (3, 2, 7)")
    next(button for button in app.button if button.label == "Use this table").click().run()
    assert app.multiselect("lesson_columns").value == ["x", "y", "z"]
