"""Percentages, implausible rows, drift and repeated ids among new rows, on simulated tables."""

import io

import numpy as np
import pandas as pd
import pytest

import clusterlab as cl

ROW_COUNT = 400


def to_csv(frame):
    return frame.to_csv(index=False).encode()


@pytest.fixture(scope="module")
def players():
    rng = np.random.default_rng(0)
    minutes = rng.uniform(4, 37, ROW_COUNT)
    frame = pd.DataFrame(
        {
            name: (minutes * rng.normal(rate, rate / 5, ROW_COUNT)).round(1)
            for name, rate in {"points": 0.6, "rebounds": 0.2, "assists": 0.1}.items()
        }
    ).assign(minutes=minutes.round(1), age=rng.normal(26, 3, ROW_COUNT).round(1))
    frame.insert(0, "player id", [f"P{number}" for number in range(ROW_COUNT)])
    return frame


@pytest.fixture(scope="module")
def analysis(players):
    return cl.analyze(cl.read_table(to_csv(players[:300])), "kmeans", 3)


@pytest.mark.parametrize(
    ("changes", "expected_reason"),
    [
        ({"points": 58}, "“points” lies far outside"),
        ({"minutes": 4}, "“minutes” does not go with the other values"),
        ({"minutes": 4, "age": None}, "“minutes” does not go with the other values"),
        (dict.fromkeys(["points", "rebounds", "assists", "minutes"]), "most values are blank"),
    ],
)
def test_implausible_row_does_not_fit(analysis, changes, expected_reason):
    star = {"points": 24, "rebounds": 7, "assists": 3.5, "minutes": 35, "age": 26}
    assert analysis.assign(star)["fits"].all()
    row = analysis.assign(star | changes).iloc[0]
    assert not row["fits"] and expected_reason in row["why it does not fit"]


def test_held_out_rows_fit(analysis, players):
    assert analysis.assign(players[300:])["fits"].mean() >= 0.97


@pytest.mark.parametrize("sign", [1, -1])
def test_drift_away_from_tied_extreme_is_reported(sign):
    rng = np.random.default_rng(0)
    old = pd.DataFrame({"score": np.where(rng.random(400) < 0.85, 100, rng.uniform(50, 99, 400))})
    old["size"] = rng.normal(size=400)
    analysis = cl.analyze(sign * old, "kmeans", 2)
    assert not analysis.track(sign * old.sample(200, random_state=0)).warning
    assert "“score”" in analysis.track(sign * old.assign(score=rng.uniform(50, 99, 400))).warning


def test_repeated_id_does_not_hide_moves(analysis, players):
    low, high = players["minutes"].idxmin(), players["minutes"].idxmax()
    conflicting_rows = players.loc[[low, high]].assign(**{"player id": "P7"})
    update = analysis.track(pd.concat([players[:300], players[:1], conflicting_rows]))
    assert update.moves["change"].value_counts()["stayed"] == len(update.moves) == 299
    assert "repeated in different clusters: “P7”" in update.transitions.headline


def test_mostly_repeated_ids_are_reported(analysis, players):
    update = analysis.track(pd.concat([players[:10]] * 3))
    assert update.moves is None
    assert "Nobody can be followed by “player id”" in " ".join(update.predictions.notes)


def test_ids_absent_from_partial_table_have_not_left(analysis, players):
    update = analysis.track(players[:5])
    assert update.moves["change"].tolist() == ["stayed"] * 5
    assert "do not list the other 295" in update.transitions.headline
    assert "295 left" in analysis.track(players[:5], complete=True).transitions.headline
    assert len(analysis.track(players[:290], complete=False).moves) == 290


def test_typing_tool_rejects_answers_outside_scale():
    rng = np.random.default_rng(0)
    means = np.where(rng.random((200, 1)) < 0.5, 2, 5)
    answers = pd.DataFrame(np.rint(rng.normal(means, 1, (200, 4))).clip(1, 6)).add_prefix("q")
    tool = cl.analyze(answers, "kmeans", 2).typing_tool
    rows = pd.DataFrame([[6, 6, 6, 6], [55, 6, 6, 6], [7, 6, 6, 6], [6, None, None, None]])
    assert (tool.place(rows.add_prefix("q"), 4) > 0).tolist() == [True, False, False, False]


@pytest.fixture(scope="module")
def rates():
    rng = np.random.default_rng(0)
    centers = np.array([[3, 60], [35, 20], [70, 60]])[np.arange(90) % 3]
    return pd.DataFrame(rng.normal(centers, 2).clip(0.2).round(1), columns=["won", "kept"])


def to_percent_csv(rates):
    return to_csv(rates.astype(str) + "%")


def test_exported_workbook_of_percentages_gets_same_clusters(rates, tmp_path):
    analysis = cl.analyze(cl.read_table(to_percent_csv(rates)), "kmeans", 3)
    cl.write_result(analysis, path := tmp_path / "rows.xlsx")
    expected, update = analysis.clusters.tolist(), analysis.track(path)
    assert update.rows["cluster"].tolist() == expected and not update.warning
    assert "percentages" in " ".join(update.predictions.notes)
    exported = pd.read_excel(path, engine="openpyxl")
    assert exported["won"].max() < 1
    for rows in exported, rates, cl.read_table(path):
        assert analysis.assign(rows)["cluster"].tolist() == expected
        assert analysis.typing_tool.place(rows, 2).tolist() == expected
    for index in range(3):
        for row in exported.iloc[[index]], rates.iloc[[index]]:
            assert analysis.assign(row)["cluster"].tolist() == [expected[index]]


@pytest.mark.parametrize("scale", [1, 100])
def test_percent_text_is_placed_in_analysis_of_plain_numbers(rates, scale):
    (rates / scale).to_excel(workbook := io.BytesIO(), index=False, engine="openpyxl")
    analysis = cl.analyze(cl.read_table(workbook.getvalue()), "kmeans", 3)
    assert analysis.assign(to_percent_csv(rates))["cluster"].tolist() == analysis.clusters.tolist()
