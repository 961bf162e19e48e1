"""Worked examples and worksheets, checked against SciPy and scikit-learn."""

import html
import re
from urllib.parse import parse_qsl, urlsplit

import numpy as np
import pytest
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist, pdist
from sklearn.cluster import DBSCAN, KMeans

import clusterlab as cl
from clusterlab import worksheet
from clusterlab.lessons.data import build_cloud_from_table, generate_cloud
from clusterlab.lessons.linkages import LINKAGE_DESCRIPTIONS
from clusterlab.lessons.point_labels import compute_label_boxes
from clusterlab.lessons.scenes import TextTable, serialize_scene
from clusterlab.lessons.small_table import parse_small_table, to_small_table
from tests.lessons.scene_access import PARTS, build_scene

BY_HAND_PATHS = [path for path, part in PARTS.items() if part.example]
VALUES = np.random.default_rng(0).normal([10, 200, 3], [2, 50, 1], (30, 3)).round(2)
NAMES = [f"Town {letter}{letter.lower()}" for letter in "ZYXWVUTSRQPONMLKJIHGFEDCBAÄÖÜÉ"]
TOWNS_CSV = "town,a,b,c\n" + "\n".join(
    f"{name},{a},{b},{c}" for name, (a, b, c) in zip(NAMES, VALUES, strict=True)
)


def get_last_table(frame):
    return [panel for panel in frame.panels if isinstance(panel, TextTable)][-1]


def build_scene_from_text(path, text, **query_params):
    return build_scene(path, data="typed", rows=text, **query_params)


@pytest.mark.parametrize("linkage", LINKAGE_DESCRIPTIONS)
def test_merge_schedule_matches_scipy_and_marks_minimum_distance(linkage):
    table = to_small_table(cl.read_table(TOWNS_CSV.encode()))
    frames = (
        PARTS["trees/hand"].build_scene({"linkage": linkage, "scaling": "sample"}, table).frames
    )
    heights = hierarchy.linkage(VALUES / VALUES.std(axis=0, ddof=1), linkage)[:, 2]
    assert get_last_table(frames[0]).rows[0][1:] == NAMES
    assert [float(row[3]) for row in get_last_table(frames[-1]).rows[1:]] == pytest.approx(
        heights, abs=6e-4
    )
    for text_table, height in zip(map(get_last_table, frames), heights, strict=False):
        ((row, column),) = text_table.marked
        min_distance = min(
            float(cell) for line in text_table.rows[1:] for cell in line[1:] if "." in cell
        )
        assert (
            float(text_table.rows[row][column]) == min_distance == pytest.approx(height, abs=6e-3)
        )


def test_standardized_tree_reports_height_for_other_divisor():
    root_heights = [
        f"{hierarchy.complete(VALUES / VALUES.std(0, ddof=ddof))[-1, 2]:.3f}" for ddof in (0, 1)
    ]
    for scaling, expected in ("standard", root_heights), ("sample", root_heights[::-1]):
        text = (
            build_scene_from_text("trees/hand", TOWNS_CSV, linkage="complete", scaling=scaling)
            .frames[-1]
            .text
        )
        assert re.findall(r"\d\.\d{3}", text) == expected


def test_triangular_distance_matrix_builds_tree_and_is_rejected_by_kmeans():
    triangle = ",P,Q,R,S~P,0~Q,2,0~R,6,5,0~S,10,9,4,0"
    schedule = get_last_table(
        build_scene_from_text("trees/hand", triangle, linkage="single").frames[-1]
    ).rows[1:]
    assert [row[1:4] for row in schedule] == [
        ["P", "Q", "2.000"],
        ["R", "S", "4.000"],
        ["PQ", "RS", "5.000"],
    ]
    with pytest.raises(cl.ClusterlabError, match="holds distances"):
        build_scene_from_text("kmeans/hand", triangle)


@pytest.mark.parametrize(
    "starts", ["town zz, Town Xx", "1; 3", "({}, {}, {}), 3".format(*VALUES[0])]
)
def test_initial_centers_accept_names_numbers_and_coordinates(starts):
    scene = build_scene_from_text("kmeans/hand", TOWNS_CSV, starts=starts)
    displayed_distances = [
        [float(cell) for cell in row[1:3]] for row in get_last_table(scene.frames[0]).rows[1:]
    ]
    np.testing.assert_allclose(displayed_distances, cdist(VALUES, VALUES[[0, 2]]), atol=6e-3)
    assert np.array_equal(scene.labels, KMeans(2, init=VALUES[[0, 2]], tol=0).fit(VALUES).labels_)


@pytest.mark.parametrize("text", ["2~4~10~12~3", "(1, 1)~(1, 1)~(2, 5)", "x y~1 0~1 1~1 2~1 3"])
@pytest.mark.parametrize("path", BY_HAND_PATHS)
def test_single_column_duplicates_and_constants_yield_finite_values(path, text):
    serialized = serialize_scene(build_scene_from_text(path, text, starts="1, 3", scaling="sample"))
    assert not re.search(r"\b(nan|inf)\b|−0\.00\b", serialized)


@pytest.mark.parametrize(
    ("query_params", "expected_message"),
    [
        ({"rows": "1,2~3,4"}, "3 to 60 rows"),
        ({"rows": "n,x,y~A,1,2~B,,3~C,4,4~D,7,1"}, "“B” has no number for “x”"),
        ({"starts": "A, Z"}, "“Z” is no starting centre"),
        ({"starts": "(1, 2, 3)"}, "2 numbers"),
        ({"starts": "A,B,C,D,E,F,G,A"}, "Give fewer"),
    ],
)
def test_invalid_input_raises_descriptive_error(query_params, expected_message):
    with pytest.raises(cl.ClusterlabError, match=expected_message):
        build_scene("kmeans/hand", data="typed", **query_params)


def test_ties_are_reported():
    assert "ties with it" in build_scene_from_text("trees/hand", "x~0~1~2~7").frames[0].text
    assert "equally near" in build_scene_from_text("kmeans/hand", "x~0~2~1~7").frames[0].text
    collinear_points = "~".join(f"{x}_0" for x in range(6))
    texts = [
        frame.text
        for frame in build_scene(
            "trees/cut", data="placed", points=collinear_points, linkage="single"
        ).frames
    ]
    assert all(text.startswith("No level cut") for text in texts)


def test_kmeans_reports_local_optimum():
    assert [
        "stuck" in build_scene("kmeans/steps", start=seed).frames[-1].text for seed in (1, 2)
    ] == [
        False,
        True,
    ]


def test_tree_from_table_uses_row_names():
    cloud = build_cloud_from_table(cl.read_table(TOWNS_CSV.encode()), "a", "b", 60)
    assert PARTS["trees/merging"].build_scene({}, cloud).frames[1].text.count("Town") == 2


@pytest.mark.parametrize("seed", range(5))
def test_point_labels_do_not_overlap(seed):
    centers, half_sizes = compute_label_boxes(
        generate_cloud("blobs", 20, 1.6, seed).points, "ABCDEFGHIJKLMNOPQRST"
    )
    overlaps = (np.abs(centers - centers[:, None]) < 0.9 * (half_sizes + half_sizes[:, None])).all(
        axis=2
    )
    assert overlaps.sum() == len(centers)


@pytest.fixture(scope="module")
def sample_worksheet():
    return worksheet(versions=6, seed=3, linkage="complete", scaling="sample")


def test_versions_are_integer_distinct_and_stable_when_extended(sample_worksheet):
    tables = [
        problem.table.values for problems in sample_worksheet.versions for problem in problems
    ]
    assert len({values.tobytes() for values in tables}) == 30
    assert not any((values % 1).any() for values in tables)
    regenerated = worksheet("trees", 1, 3, linkage="complete").versions[0][0]
    assert np.array_equal(regenerated.table.values, tables[3])
    assert not np.array_equal(
        worksheet("trees", 1, 4, linkage="complete").versions[0][0].table.values, tables[3]
    )


def test_each_link_opens_tie_free_problem_matching_reference_libraries(sample_worksheet):
    for problems in sample_worksheet.versions:
        scenes = []
        for problem in problems:
            link = urlsplit(problem.link)
            query_params = dict(parse_qsl(link.query))
            scenes.append(
                build_scene(
                    f"{link.path.removeprefix('/learn_')}/{query_params['part']}", **query_params
                )
            )
            texts = [frame.text for frame in scenes[-1].frames]
            assert texts == [frame.text for frame, _ in problem.get_steps()]
            assert not re.search("ties|equally near|reach of two", " ".join(texts))
        scaling_values, distance_values, kmeans_values, tree_values, dbscan_values = (
            problem.table.values for problem in problems
        )
        assert (
            get_last_table(scenes[0].frames[0]).rows[-1][1]
            == f"{scaling_values[:, 0].std(ddof=1):.2f}"
        )
        assert (
            get_last_table(scenes[1].frames[1]).rows[2][1]
            == f"{pdist(distance_values, 'cityblock')[0]:.2f}"
        )
        assert np.array_equal(
            scenes[2].labels, KMeans(2, init=kmeans_values[:2], tol=0).fit(kmeans_values).labels_
        )
        heights = [f"{height:.3f}" for height in hierarchy.complete(pdist(tree_values))[:, 2]]
        assert [row[3] for row in get_last_table(scenes[3].frames[-1]).rows[1:]] == heights
        assert re.findall(r"\d+\.\d+", scenes[3].answer) == heights
        inertia = KMeans(2, init=kmeans_values[:2], tol=0).fit(kmeans_values).inertia_
        assert float(scenes[2].answer.split()[-1][:-1]) == pytest.approx(inertia, abs=0.006)
        assert np.array_equal(
            scenes[4].labels, DBSCAN(2.5, min_samples=3).fit(dbscan_values).labels_
        )


def test_questions_omit_answers_and_key_contains_every_step():
    tree_worksheet = worksheet("trees", 2, url='https://example.org/"><b>')
    questions, answer_key = tree_worksheet.questions(), tree_worksheet.answer_key()
    assert (
        questions.count("<article>")
        == answer_key.count("Merge schedule")
        == answer_key.count("<a href")
        == 2
    )
    assert (
        "Merge schedule" not in questions and "href" not in questions and '"><b>' not in answer_key
    )
    assert answer_key.count("<path") == 10 and "<svg" not in questions
    answer = tree_worksheet.versions[1][0].scene.answer
    assert answer in answer_key and answer not in questions
    assert tree_worksheet.versions[1][0].link in html.unescape(tree_worksheet.questions(links=True))


@pytest.mark.parametrize(
    "arguments", [{"topics": []}, {"topics": "art"}, {"versions": 0}, {"url": "x"}]
)
def test_invalid_worksheet_arguments_are_rejected(arguments):
    with pytest.raises(cl.ClusterlabError):
        worksheet(**arguments)


def test_page_accepts_pasted_table_and_keeps_controls_after_error(open_app):
    app = open_app("learn_kmeans")
    app.query_params["part"] = "hand"
    app.run().text_area("lesson_typed_rows").set_value("Ann\t1\t2\nBo\t2\t7\nCy\t8\t1")
    next(button for button in app.button if button.label == "Use this table").click().run()
    assert parse_small_table("".join(app.query_params["rows"]).replace("~", "\n")).names[1] == "Bo"
    app.text_input("lesson_starts").set_value("Zed").run()
    assert "Zed" in app.error[0].value and app.text_input("lesson_starts").value == "Zed"
