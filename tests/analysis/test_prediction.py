import numpy as np
import pandas as pd
import pytest

import clusterlab as cl
from clusterlab.analysis import prediction
from clusterlab.examples import EXAMPLES
from clusterlab.methods import METHODS


def make_blobs(row_count, column_count=2, seed=0):
    rng = np.random.default_rng(seed)
    true_labels = np.arange(row_count) % 3
    centers = (
        12 * np.eye(3, column_count + 1)[:, 1:] @ np.triu(np.ones((column_count, column_count)))
    )
    points = centers[true_labels] + rng.normal(size=(row_count, column_count))
    return pd.DataFrame(points, columns=[f"m{index}" for index in range(column_count)]), true_labels


def fit_analysis(frame, method="kmeans", **keywords):
    return cl.analyze(frame, method, 3 if METHODS[method].takes_k else None, **keywords)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_assigns_training_new_and_outlier_rows(method):
    frame, true_labels = make_blobs(300)
    analysis = fit_analysis(frame, method)
    shuffled = frame.sample(frac=1, random_state=0)
    assert analysis.assign(shuffled)["cluster"].equals(analysis.clusters[shuffled.index])

    new_rows, new_true_labels = make_blobs(300, seed=1)
    predictions = analysis.assign(new_rows)
    majority_clusters = (
        analysis.clusters.groupby(true_labels).agg(lambda labels: labels.mode()[0]).to_numpy()
    )
    assert (predictions["cluster"] == majority_clusters[new_true_labels]).mean() > 0.88
    assert predictions["fits"].mean() > 0.88
    assert not analysis.assign(new_rows + 100)["fits"].any()
    assert ("membership 3" in predictions) == (method in ("mixture", "fuzzy", "latent"))


@pytest.mark.parametrize("column_count", [2, 30])
@pytest.mark.parametrize("row_count", [45, 3000])
def test_new_rows_fit_unless_one_value_is_extreme(row_count, column_count):
    analysis = fit_analysis(make_blobs(row_count, column_count)[0], scaling="none")
    new_rows = make_blobs(900, column_count, seed=1)[0]
    assert analysis.assign(new_rows)["fits"].mean() > 0.95
    assert not analysis.assign(new_rows.assign(m0=-14.0))["fits"].any()


def test_prediction_is_independent_of_the_batch(monkeypatch):
    analysis = fit_analysis(make_blobs(1500, 5)[0])
    new_rows = 1.3 * make_blobs(200, 5, seed=1)[0]
    row_by_row = pd.concat([analysis.assign(new_rows.iloc[[index]]) for index in range(20)])
    monkeypatch.setattr(prediction, "_MAX_SEARCH_COST", 1)
    batched = analysis.assign(new_rows)
    assert batched[["cluster", "fits"]].head(20).equals(row_by_row[["cluster", "fits"]])
    assert 0 < row_by_row["fits"].sum() < 20
    assert "sample of 500" in batched.attrs["notes"][-1]


@pytest.mark.parametrize("method", ["kmeans", "mixture", "agglomerative"])
def test_edits_and_names_apply_to_new_rows(method):
    frame = make_blobs(300)[0]
    analysis = fit_analysis(frame, method).merged(2, 3).split(2).renamed({1: "=Mine"})
    predictions = analysis.assign(frame + 1e-4)
    assert predictions["cluster"].equals(analysis.clusters)
    assert set(predictions["cluster name"][predictions["cluster"] == 1]) == {"=Mine"}


def test_nearest_training_rows_are_sorted_by_distance():
    frame = pd.DataFrame({"x": [0.5, 1, 2.5, 10, 11.5, 14]}, index=list("abcdef"))
    analysis = cl.analyze(frame, "kmeans", 2)
    predictions = analysis.predict_rows({"X": 11}, neighbor_count=3)
    assert predictions.nearest_rows.tolist() == [[4, 3, 5]]
    assert predictions.frame["nearest known row"].tolist() == ["e"]


def test_all_missing_training_row_is_never_a_neighbor():
    frame = pd.DataFrame({"x": [0.5, 1, np.nan, 5, 11.5, 14]})
    analysis = cl.analyze(frame, "kmeans", 2)
    predictions = analysis.predict_rows({"x": 5.5}, neighbor_count=9)
    assert predictions.nearest_rows.tolist() == [[3, 1, 0, 4, 5]]


def test_columns_match_by_name_and_a_missing_column_is_reported():
    frame = make_blobs(90)[0]
    analysis = fit_analysis(frame)
    reordered = (frame + 1e-4)[["m1", "m0"]].rename(columns=str.upper).assign(extra="x")
    assert analysis.assign(reordered)["cluster"].equals(analysis.clusters)
    with pytest.raises(cl.ClusterlabError, match="m1"):
        analysis.assign(frame[["m0"]])


def test_unseen_category_is_assigned_and_reported():
    frame, true_labels = make_blobs(90)
    frame["shop"] = np.array(["north", "south", "east"])[true_labels]
    analysis = fit_analysis(frame, columns=list(frame))
    predictions = analysis.assign(frame.head(3).assign(shop="moon"))
    assert predictions["cluster"].equals(analysis.clusters.head(3))
    assert any("moon" in note for note in predictions.attrs["notes"])


def test_all_missing_row_gets_no_cluster():
    predictions = fit_analysis(make_blobs(90)[0], "fuzzy").assign(
        pd.DataFrame({"m0": [np.nan, 0], "m1": np.nan})
    )
    assert (predictions["cluster"] > 0).tolist() == [False, True]
    assert not predictions["fits"][0] and predictions["membership 1"].isna().tolist() == [
        True,
        False,
    ]


@pytest.mark.parametrize("method", ["kmeans", "mixture", "fuzzy", "dbscan"])
def test_extreme_values_do_not_fit(method):
    new_rows = pd.DataFrame({"m0": [1e110, -1e60, 1e20], "m1": 0.0})
    assert not fit_analysis(make_blobs(90)[0], method).assign(new_rows)["fits"].any()


def test_winsorizing_does_not_hide_an_outlier():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 2)), columns=["a", "b"])
    new_rows = pd.DataFrame({"a": [1.0, 500.0], "b": 0.0})
    assert fit_analysis(frame, tame=True).assign(new_rows)["fits"].tolist() == [True, False]


@pytest.mark.parametrize("shops", [["north", "south"], ["south", "north"]])
def test_new_row_is_not_matched_to_a_filtered_out_duplicate(shops):
    frame = make_blobs(90)[0]
    combined = pd.concat([frame.assign(shop=shop) for shop in shops], ignore_index=True)
    analysis = fit_analysis(combined, columns=list(frame), filters={"shop": ["north"]})
    expected = analysis.clusters[combined["shop"] == "north"].tolist()
    assert analysis.assign(frame)["cluster"].tolist() == expected
    assert analysis.assign(combined)["cluster"].equals(analysis.clusters)


def analyze_example(key):
    return cl.analyze(EXAMPLES[key].load(), **EXAMPLES[key].settings)


@pytest.mark.parametrize(
    ("key", "column", "value"),
    [
        ("basketball", "assists", 50),
        ("customers", "average_basket", -5),
        ("ratings", "Drama 1", 7),
        ("survey", "I compare prices", "banana"),
        ("penguins", "body_mass_g", "heavy"),
    ],
)
def test_implausible_value_flags_only_its_row_and_names_the_column(key, column, value):
    analysis = analyze_example(key)
    new_rows = analysis.table.frame[analysis.columns].head(3).astype(object)
    new_rows.loc[1, column] = value
    predictions = analysis.assign(new_rows)
    assert predictions["fits"].tolist() == [True, False, True]
    assert predictions["why it does not fit"].isna().tolist() == [True, False, True]
    assert column in predictions["why it does not fit"][1]
    assert any(column in note for note in predictions.attrs["notes"])


def test_out_of_range_ratings_do_not_fit():
    analysis = analyze_example("ratings")
    assert not analysis.assign(dict.fromkeys(analysis.columns, 999))["fits"].any()


@pytest.mark.parametrize("method", ["kmeans", "kmedoids", "latent"])
@pytest.mark.parametrize("replacements", [{"yes": "yea"}, {"yes": "banana", "no": "banana"}])
def test_unseen_levels_do_not_fit(method, replacements):
    probabilities = np.repeat([[0.9, 0.1] * 4, [0.1, 0.9] * 4], 60, axis=0)
    votes = pd.DataFrame(
        np.where(np.random.default_rng(0).random((120, 8)) < probabilities, "yes", "no")
    )
    analysis = cl.analyze(votes.add_prefix("vote "), method, 2)
    assert not analysis.assign(votes.add_prefix("vote ").replace(replacements))["fits"].any()


def test_new_rows_of_a_very_wide_table_fit():
    values = np.random.default_rng(0).normal(2.5, 1, (80, 1000))
    assert cl.analyze(values[:40], "kmeans", 2).assign(values[40:])["fits"].mean() > 0.9


def test_one_bad_latitude_flags_only_its_row():
    analysis = analyze_example("hot_spots")
    new_rows = analysis.table.frame.loc[analysis.clusters > 0, analysis.columns].head(3) + 1e-6
    new_rows.iloc[0, 0] = 152.1
    predictions = analysis.assign(new_rows)
    assert (
        predictions["fits"].tolist() == [False, True, True] and predictions["cluster"].iloc[0] == 0
    )
    assert "latitude" in predictions["why it does not fit"].iloc[0]


def test_all_missing_training_row_gets_no_cluster_or_membership():
    analysis = cl.analyze(EXAMPLES["penguins"].load(), "mixture", 3)
    is_empty = analysis.table.frame[analysis.columns].isna().all(axis=1).to_numpy()
    assert is_empty.sum() == 2 and ((analysis.clusters == 0) == is_empty).all()
    assert np.isnan(analysis.memberships[is_empty]).all()


@pytest.mark.parametrize("separator", ",;")
def test_thousands_separator_is_inferred_from_a_new_semicolon_file(separator):
    training_csv = "fresh,milk\n" + "".join(f"{900 * n},{40 * n + n % 3}\n" for n in range(1, 30))
    analysis = cl.analyze(cl.read_table(training_csv.replace(",", separator).encode()), "kmeans", 2)
    new_csv = b"fresh;milk\n17.057;760\n950;41\n"
    predictions = analysis.predict_rows(new_csv)
    assert predictions.table.frame["fresh"].tolist() == [17057, 950]
