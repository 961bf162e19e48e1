import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import preprocessing
from sklearn.metrics import adjusted_rand_score

import clusterlab as cl
from clusterlab.examples import EXAMPLES
from clusterlab.preparation import PreprocessingConfig, prepare_table, restore_prepared
from clusterlab.preparation.ordering import compute_canonical_order
from clusterlab.tables import as_table

REFERENCE_DIRECTORY = Path(__file__).parents[1] / "data" / "reference"


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    columns = {
        "age": rng.normal(40, 10, 300),
        "height": rng.normal(1.7, 0.1, 300),
        "spend": rng.lognormal(5, 1.2, 300),
        "shop": rng.choice(list("abcdef"), 300),
    }
    return pd.DataFrame(columns)


def prepare_frame(frame, **keywords):
    return prepare_table(as_table(frame), PreprocessingConfig.from_keywords(**keywords))


def compute_matrix(frame, **keywords):
    result = prepare_frame(frame, **keywords)
    return result.matrix[np.argsort(result.rows)]


@pytest.mark.parametrize(
    ("scaling", "scale"),
    [
        ("none", np.asarray),
        ("standard", preprocessing.scale),
        ("minmax", preprocessing.minmax_scale),
        ("robust", preprocessing.robust_scale),
    ],
)
def test_scalings_equal_scikit_learn(frame, scaling, scale):
    np.testing.assert_allclose(
        compute_matrix(frame, scaling=scaling), scale(frame.iloc[:, :3]), atol=1e-12
    )


def test_automatic_scaling_logs_a_long_tail_but_not_a_distant_group(frame):
    frame.loc[:14, "age"] += 200
    log_message = next(line for line in prepare_frame(frame).receipt if "logarithm" in line)
    assert "spend" in log_message and "age" not in log_message
    sizes = cl.analyze(frame[["spend", "height"]], method="kmeans", k=5).sizes
    assert sizes.min() > 20


def test_dominant_column_is_detected_and_advice_equalizes_contributions(frame):
    unscaled_data = prepare_frame(frame, scaling="none")
    assert unscaled_data.get_column_contributions().loc["spend", "after"] > 0.99
    scaled_data = prepare_table(unscaled_data.table, unscaled_data.get_advice()[0].config)
    np.testing.assert_allclose(scaled_data.get_column_contributions()["after"], 1 / 3)


def test_advice_drops_a_near_duplicate_column(frame):
    with_duplicate = prepare_frame(
        frame.assign(inches=frame["height"] * 39.37 + frame.index % 2 / 10)
    )
    assert prepare_table(with_duplicate.table, with_duplicate.get_advice()[0].config).columns == (
        "age",
        "height",
        "spend",
    )


def test_column_contributions_are_proportional_to_weights_for_any_type(frame):
    contributions = prepare_frame(
        frame, columns=list(frame), weights={"age": 2}
    ).get_column_contributions()["after"]
    np.testing.assert_allclose(contributions, [0.4, 0.2, 0.2, 0.2])


def test_high_cardinality_category_is_dropped():
    data = pd.DataFrame(
        {"x": np.sin(np.arange(6000)), "code": [f"k{i % 3000}" for i in range(6000)]}
    )
    assert prepare_frame(data, columns=["x", "code"]).columns == ("x",)


def test_whitening_removes_correlation_even_with_a_dependent_column(frame):
    frame["total"] = frame["age"] + 100 * frame["height"]
    eigenvalues = np.linalg.eigvalsh(
        np.cov(
            compute_matrix(
                frame, columns=["age", "height", "spend", "total"], scaling="standard", whiten=True
            ).T
        )
    )
    np.testing.assert_allclose(eigenvalues, [0, 1, 1, 1], atol=0.1)


def test_winsorizing_clips_outliers_and_row_proportions_sum_to_one(frame):
    frame.loc[0, "age"] = 5000
    assert compute_matrix(frame, scaling="none", tame=True)[0, 0] < 80
    np.testing.assert_allclose(
        compute_matrix(frame, scaling="none", scale_rows="shares").sum(axis=1), 1
    )


@pytest.mark.parametrize("condition", [{"levels": ["1", "2"]}, {"high": 2}])
def test_filter_can_keep_missing_values(condition):
    frame = pd.DataFrame({"x": [1.5, 2, 8, 9, 5], "y": [1, np.nan, 2, 2, 7]})
    for keep_missing in (True, False):
        analysis = cl.analyze(
            frame, "kmeans", 2, filters={"y": condition | {"blanks": keep_missing}}
        )
        assert (analysis.clusters > 0).tolist() == [True, keep_missing, True, True, False]


def test_filtered_and_dropped_rows_get_cluster_zero(frame):
    frame.loc[frame.index[frame["shop"] == "a"][0], "age"] = np.nan
    analysis = cl.analyze(frame, method="kmeans", k=2, gaps="drop", filters={"shop": ["a", "b"]})
    is_clustered = frame["shop"].isin(["a", "b"]) & frame["age"].notna()
    assert (analysis.clusters > 0).equals(is_clustered.rename("cluster"))
    assert (analysis.prepared.exclusion_reasons == "gaps").sum() == 1


@pytest.mark.parametrize("method", ["kmeans", "mixture", "hdbscan"])
def test_missing_values_do_not_form_a_cluster(method):
    rng, groups = np.random.default_rng(0), np.arange(600) % 2
    values = rng.normal(size=(600, 3)) + 12 * groups[:, None]
    values[rng.random(values.shape) < 0.3] = np.nan
    k = None if method == "hdbscan" else 3
    clusters = cl.analyze(values, method=method, k=k).clusters.replace(0, np.nan)
    incomplete_fractions = pd.Series(np.isnan(values).any(axis=1)).groupby(clusters).mean()
    assert incomplete_fractions.max() < 0.95
    assert pd.Series(groups).groupby(clusters).var().max() < 0.05


@pytest.mark.parametrize("metric", ["euclidean", "gower"])
def test_all_missing_rows_are_excluded_and_counted(metric):
    analysis = cl.analyze(EXAMPLES["penguins"].load(), "kmedoids", 3, metric=metric)
    assert np.flatnonzero(analysis.clusters == 0).tolist() == [3, 271]
    assert "no values at all: 2 rows" in " ".join(analysis.prepared.receipt)


@pytest.mark.parametrize("key", ["survey", "hot_spots", "travel_times", "ratings", "comments"])
def test_transform_is_reproducible_for_every_data_kind(key):
    original = prepare_table(EXAMPLES[key].load(), PreprocessingConfig())
    restored = restore_prepared(original.table, original.config, original.transform, original.rows)
    np.testing.assert_array_equal(restored.matrix, original.matrix)
    query_space = original.transform_new_rows(original.table)[0].take_rows(original.rows)
    np.testing.assert_allclose(
        original.get_space().compute_distances(query_space),
        original.get_space().compute_distances(),
        atol=1e-9,
    )


@pytest.mark.parametrize("metric", ["cosine", "correlation"])
def test_angular_metrics_ignore_row_magnitude(metric):
    rng, groups = np.random.default_rng(0), np.arange(90) % 3
    rows = (1 + 4 * np.eye(3)[groups] + rng.random((90, 3))) * rng.lognormal(0, 1, (90, 1))
    clusters = cl.analyze(rows, method="kmeans", k=3, metric=metric).clusters
    assert adjusted_rand_score(groups, clusters) == 1


@pytest.mark.parametrize("seed", range(5))
def test_the_canonical_order_is_lexicographic(seed):
    values = np.random.default_rng(seed).choice([0, 1, 2, np.nan], (200, 4))
    np.testing.assert_array_equal(
        values[compute_canonical_order(values)], values[np.lexsort(values.T[::-1])]
    )


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"columns": ["agee"]}, "Did you mean “age”"),
        ({"columns": []}, "no column"),
        ({"scaling": "z"}, "auto, none"),
        ({"weights": {"age": -1}}, "weight of “age”"),
        ({"filters": {"age": {"low": 900}}}, "keep no row"),
    ],
)
def test_invalid_config_raises_with_the_cause(frame, keywords, cause):
    with pytest.raises(cl.ClusterlabError, match=cause):
        prepare_frame(frame, **keywords)


def test_infinite_value_error_names_the_column(frame):
    frame.loc[3, "spend"] = np.inf
    with pytest.raises(cl.ClusterlabError, match="“spend” holds an infinite"):
        prepare_frame(frame)


@pytest.mark.parametrize(
    "case", json.loads((REFERENCE_DIRECTORY / "daisy.json").read_text())["cases"]
)
def test_gower_equals_daisy(case):
    arguments = case["arguments"]
    mixed = pd.read_csv(REFERENCE_DIRECTORY / "mixed.csv")[arguments["columns"]]
    for name, levels in (arguments["ordinal_levels"] or {}).items():
        mixed[name] = pd.Categorical(mixed[name], levels, ordered=True)
    asymmetric = mixed.columns[np.array(arguments["types"]) == "asymmetric_binary"]
    actual = cl.pairwise_distances(
        mixed, "gower", weights=arguments["weights"], asymmetric=asymmetric
    )
    np.testing.assert_allclose(actual, case["results"]["matrix"], atol=1e-9)


def test_list_cell_error_names_the_column():
    with pytest.raises(cl.ClusterlabError, match="“tags” holds lists"):
        cl.pairwise_distances(pd.DataFrame({"tags": [[1], [2]]}), "gower")


@pytest.mark.parametrize("scaling", ["none", "auto", "log", "robust"])
def test_unit_factor_equals_converting_the_table(scaling):
    frame = pd.DataFrame(np.random.default_rng(0).lognormal(size=(60, 2)), columns=["age", "cost"])
    with_units = cl.analyze(frame, "kmeans", 2, scaling=scaling, tame=True, units={"cost": 100})
    converted = cl.analyze(frame * [1, 100], "kmeans", 2, scaling=scaling, tame=True)
    np.testing.assert_allclose(with_units.prepared.matrix, converted.prepared.matrix, atol=1e-9)


def test_sample_scaling_divides_the_variance_by_one_less_than_the_count():
    matrix = cl.analyze([[1.5], [2.5], [3.5]], "kmeans", 2, scaling="sample").prepared.matrix
    assert sorted(matrix.ravel()) == pytest.approx([-1, 0, 1])


def test_chunked_preprocessing_equals_unchunked_scaling():
    rng = np.random.default_rng(0)
    numbers = rng.normal(5, 3, (700, 900))
    frame = pd.DataFrame(numbers).add_prefix("m").assign(town=rng.choice(["Ayr", "Bath"], 700))
    prepared = prepare_table(
        as_table(frame), PreprocessingConfig.from_keywords(scaling="standard", columns=list(frame))
    )
    expected = preprocessing.scale(numbers)[prepared.rows]
    np.testing.assert_allclose(prepared.matrix[:, :900], expected, atol=1e-12)
    expected_values = np.c_[numbers, frame["town"] == "Bath"][prepared.rows]
    np.testing.assert_array_equal(prepared.get_raw_values(), expected_values)
    np.testing.assert_array_equal(
        prepared.get_raw_values(np.array([650, 3])), expected_values[[650, 3]]
    )
