"""AppTest tests of the lesson pages."""

import pandas as pd
import pytest

from clusterlab.tables import as_table
from clusterlab.ui.shell import MENU


def get_query_params(app):
    return {key: "".join(value) for key, value in app.query_params.items()}


@pytest.mark.parametrize("name", MENU["Learn"])
def test_lesson_page_shows_question_exercises_and_review_questions(open_app, name):
    app = open_app(name)
    assert not app.error and app.title[0].value.endswith("?")
    assert [heading.value for heading in app.subheader] == ["Try this", "Check yourself"]


def test_control_updates_query_params_and_drops_stale_centers(open_app):
    app = open_app("learn_kmeans")
    app.query_params.update(k="2", centres="1_1~2_2", noise="1e9", step="3")
    app.run()
    assert app.slider("lesson_k").value == 2 and app.slider("lesson_noise").value == 4
    app.slider("lesson_k").set_value(5).run()
    assert get_query_params(app) == {"k": "5", "noise": "1e9"}


@pytest.mark.parametrize(
    "text", ["1e400", "-9" * 9, "nan", "![x](y)", "9" * 50_000], ids=lambda text: text[:8]
)
def test_invalid_query_params_still_open_lesson(open_app, text):
    app = open_app("learn_kmeans")
    keys = "part", "step", "k", "start", "centres", "data", "size", "noise", "seed", "points"
    app.query_params.update(dict.fromkeys(keys, text))
    app.run()
    assert not app.exception and not app.error
    assert 1 <= app.slider("lesson_k").value <= 8 and 10 <= app.slider("lesson_size").value <= 400


def test_query_params_contain_no_table_data(open_app):
    frame = pd.DataFrame({name: [1.5, 2.25, 7.0, 4.5, 9.75] for name in ("pay", "age", "debt")})
    app = open_app("learn_trees", as_table(frame))
    app.selectbox("lesson_data").set_value("table").run()
    app.selectbox("lesson_y").set_value("2").run()
    assert not app.exception and get_query_params(app) == {"data": "table", "y": "2"}


def test_too_few_centers_are_rejected_without_state_change(open_app):
    app = open_app("learn_kmeans")
    app.text_area("lesson_typed_centres").set_value("1, 2\n3, 4")
    app.button[0].click().run()
    assert "Type 4" in app.error[0].value and not get_query_params(app)
