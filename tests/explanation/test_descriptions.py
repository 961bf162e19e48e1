"""Profiles, names and sentences describe the clusters correctly, in the original units."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from clusterlab.explanation.cards import build_cards, build_selection_card
from clusterlab.explanation.crosstab import build_crosstab
from clusterlab.explanation.hot_spots import compute_hot_spots
from clusterlab.explanation.naming import MAX_NAME_LENGTH, suggest_names
from clusterlab.explanation.profiles import compute_centers, compute_profile
from clusterlab.explanation.recommendations import recommend_items
from clusterlab.explanation.sampling import (
    compute_weighted_quantiles,
    compute_weighted_ranks,
    sample_by_cluster,
)
from clusterlab.explanation.traits import format_number, format_percent
from clusterlab.preparation import PreprocessingConfig, prepare_table
from clusterlab.tables import Role, as_table


def prepare_with_labels(frame, groups, descriptive_columns=(), layout=None):
    """Return the prepared table, and `groups` reordered to match its rows."""
    table = as_table(pd.DataFrame(frame)).with_roles(
        dict.fromkeys(descriptive_columns, Role.DESCRIBE)
    )
    prepared = prepare_table(table.with_layout(layout) if layout else table, PreprocessingConfig())
    return prepared, np.asarray(groups)[prepared.rows]


@pytest.fixture
def shops():
    rng = np.random.default_rng(0)
    groups = np.repeat([1, 2], [240, 60])
    frame = pd.DataFrame(
        {
            "grocery_spend": rng.lognormal(np.where(groups == 2, 8.5, 7), 0.5),
            "margin": rng.normal(np.where(groups == 2, 9, 2), 2),
            "noise": rng.normal(size=300),
            "channel": np.where((groups == 2) | (rng.random(300) < 0.1), "Retail", "Hotel"),
        }
    )
    return frame, groups, *prepare_with_labels(frame, groups, ["channel"])


def test_crosstab_uses_median_only_for_skewed_columns(shops):
    frame, groups, prepared, labels = shops
    table = (
        build_crosstab(compute_profile(prepared, labels)).to_frame(["A", "B"]).set_index("Column")
    )
    second_cluster = frame[groups == 2]
    assert table.loc["grocery_spend", "Shown as"] == "median"
    assert table.loc["grocery_spend", "2 · B"] == pytest.approx(
        second_cluster.grocery_spend.median()
    )
    assert table.loc["grocery_spend", "All rows"] == pytest.approx(frame.grocery_spend.median())
    assert table.loc["noise", "2 · B"] == pytest.approx(second_cluster.noise.mean())
    assert table.loc["channel: Retail", ["Used", "2 · B"]].tolist() == ["Describes only", 1.0]


def test_separation_is_the_kruskal_wallis_effect_size(shops):
    frame, groups, prepared, labels = shops
    separation = compute_profile(prepared, labels).separation
    h = stats.kruskal(frame.margin[groups == 1], frame.margin[groups == 2]).statistic
    assert separation["margin"] == pytest.approx((h - 1) / (len(frame) - 2))
    assert list(separation)[-1] == "noise"


def test_centers_equal_cluster_means(shops):
    frame, groups, prepared, labels = shops
    expected = frame.drop(columns="channel").groupby(groups).mean()
    np.testing.assert_allclose(compute_centers(prepared, labels)[expected.columns], expected)


def test_card_reports_ratios_only_for_positive_columns(shops):
    frame, groups, prepared, labels = shops
    card = build_cards(prepared, labels)[1]
    ratio = frame.grocery_spend[groups == 2].median() / frame.grocery_spend.median()
    assert (card.size, card.share) == (60, 0.2)
    assert f"About {ratio:.2g} times the typical grocery spend" in card.sentence
    assert "Higher margin" in card.sentence
    assert "Channel: Retail (100%), against" in card.sentence and "noise" not in card.sentence


def test_a_selection_is_described_against_the_whole_table(shops):
    frame, _, prepared, _ = shops
    rows = np.flatnonzero(frame.noise.to_numpy()[prepared.rows] > 1)
    assert build_selection_card(prepared, rows).facts[0].startswith("Higher noise")


def test_names_contain_salient_traits(shops):
    names = suggest_names(*shops[2:])
    assert names[1].startswith("High") and "margin" in names[1] and "grocery spend" in names[1]


@pytest.mark.parametrize(("k", "width"), [(1, 3), (7, 1), (40, 2), (230, 5), (4, 500)])
def test_names_are_short_and_distinct_for_any_shape(k, width):
    values = np.random.default_rng(k).normal(size=(700, width))
    groups = 1 + stats.rankdata(values[:, 0]).astype(int) * k // 701
    prepared, labels = prepare_with_labels(values, groups)
    names = suggest_names(prepared, labels)
    assert len(set(names)) == len(build_cards(prepared, labels)) == k
    assert max(map(len, names)) <= MAX_NAME_LENGTH + 6


def test_all_noise_has_no_names_and_no_cards(shops):
    prepared, labels = shops[2:]
    assert suggest_names(prepared, 0 * labels) == build_cards(prepared, 0 * labels) == ()


def test_names_distinguish_concentric_rings():
    angles = np.linspace(0, 2 * np.pi, 200, endpoint=False) + 0.01
    ring = np.column_stack([np.cos(angles), np.sin(angles)])
    prepared, labels = prepare_with_labels(np.vstack([5 * ring, ring]), np.repeat([1, 2], 200))
    assert suggest_names(prepared, labels) == (
        "Very high or low column 0",
        "Mid-range column 0, mid-range column 1",
    )


def test_sample_keeps_small_clusters_reweights_and_adds_note():
    rng = np.random.default_rng(1)
    groups = np.repeat([1, 2, 3], [19_000, 997, 3])
    values = rng.normal(size=(20_000, 2)) + 10 * groups[:, None]
    profile = compute_profile(*prepare_with_labels(values, groups), max_cells=6000)
    assert np.diff(profile.sample.offsets).tolist() == [0, 200, 200, 3]
    np.testing.assert_allclose(profile.overall_means, values.mean(axis=0), atol=0.2)
    assert "403 of the 20,000 rows" in profile.sample.note
    assert sample_by_cluster(groups, 20_000).note == ""


def test_weighted_ranks_and_medians_match_repeating_the_rows():
    rng = np.random.default_rng(2)
    values, weights = rng.integers(0, 6, (1, 30)).astype(float), rng.integers(1, 4, 30)
    repeated = np.repeat(values[0], weights)
    ranks = np.repeat(compute_weighted_ranks(values, weights.astype(float))[0], weights)
    np.testing.assert_allclose(ranks + 0.5, stats.rankdata(repeated))
    assert compute_weighted_quantiles(values, weights, [0.5])[0, 0] == np.median(repeated)


def test_hot_spot_across_antimeridian_has_correct_center_and_radius():
    longitudes = np.r_[np.linspace(179.99, 179.9999, 20), np.linspace(-179.9999, -179.99, 20)]
    frame = {
        "latitude": np.r_[np.linspace(-1e-5, 1e-5, 40), np.linspace(10.0001, 10.001, 10)],
        "longitude": np.r_[longitudes, np.linspace(179.9, 179.901, 10)],
    }
    prepared, labels = prepare_with_labels(frame, np.repeat([1, 2], [40, 10]))
    hot_spot = compute_hot_spots(prepared, compute_profile(prepared, labels))[0]
    assert abs(hot_spot.longitude) == pytest.approx(180)
    assert hot_spot.radius == pytest.approx(1000, rel=0.02)
    assert suggest_names(prepared, labels) == ("South", "North")


def test_a_table_of_distances_is_named_by_central_members():
    towns, coordinates = list("ABCDEF"), np.array([0, 1, 2.5, 50, 52, 53])
    frame = pd.DataFrame(np.abs(coordinates[:, None] - coordinates), columns=towns)
    frame.insert(0, "town", towns)
    prepared, labels = prepare_with_labels(frame, [1, 1, 1, 2, 2, 2], layout="distances")
    assert suggest_names(prepared, labels) == ("Around B", "Around E")


def test_text_clusters_are_named_by_distinctive_words():
    complaints = [f"The delivery was late again and order {n} never came" for n in range(30)]
    compliments = [f"The staff were friendly to us on visit number {n} there" for n in range(20)]
    prepared, labels = prepare_with_labels(
        {"comment": complaints + compliments}, np.repeat([1, 2], [30, 20])
    )
    first, second = map(str.lower, suggest_names(prepared, labels))
    assert all(word in complaints[0] and word not in compliments[0] for word in first.split(", "))
    assert all(word in compliments[0] and word not in complaints[0] for word in second.split(", "))
    assert build_cards(prepared, labels)[1].quotes[0] in compliments


def test_recommendations_are_unrated_items_with_high_cluster_mean():
    rng = np.random.default_rng(3)
    groups = np.repeat([1, 2], 30)
    liked = (np.arange(8) < 4) == (groups[:, None] == 1)
    ratings = np.where(liked, 4.0, 1.0) + rng.integers(0, 2, liked.shape)
    ratings[rng.random(liked.shape) < 0.3] = np.nan
    ratings[0] = [5, 4, 5, np.nan, np.nan, 1, 2, 1]
    frame = pd.DataFrame(ratings, columns=[f"film {letter}" for letter in "abcdefgh"])
    prepared, labels = prepare_with_labels(frame, groups, layout="ratings")
    row = int(np.argmax(prepared.rows == 0))
    assert recommend_items(prepared, compute_profile(prepared, labels), row, 1).Item.tolist() == [
        "film d"
    ]


def test_number_formatting_keeps_significant_digits():
    assert [format_number(value) for value in (12669.4, 3.14159, 0.012345)] == [
        "12,669",
        "3.14",
        "0.0123",
    ]
    assert format_number(500_000.127, spread=0.05) == "500,000.127"
    assert [format_percent(fraction) for fraction in (0, 0.001, 0.999, 1)] == [
        "0%",
        "<1%",
        ">99%",
        "100%",
    ]


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("body_mass_kg", "High body mass"),
        ("points_per_game", "High points"),
        ("How often do you cook?", "How often do you cook?: high"),
        ("Monthly Charges", "High monthly charges"),
        ("Logged GDP", "High logged GDP"),
        ("Explained by: Social support", "High social support"),
        ("Satisfaction: Staff", "High satisfaction (staff)"),
        ("Trust in: Police", "High trust in police"),
        ("2021", "High in 2021"),
        ("__=x_1__", "High __=x_1__"),
    ],
)
def test_header_is_humanized_in_cluster_name(header, expected):
    values = np.r_[np.linspace(0.1, 1, 20), np.linspace(5.1, 6, 10)]
    assert (
        suggest_names(*prepare_with_labels({header: values}, np.repeat([1, 2], [20, 10])))[1]
        == expected
    )


def test_middle_cluster_is_not_named_by_slight_trait():
    rng, groups = np.random.default_rng(0), np.repeat([1, 2, 3], [400, 200, 200])
    income = rng.normal(np.array([0, 0, -9, 9])[groups])
    frame = {"income": income, "giving": rng.normal(-0.85 * (groups == 1))}
    assert suggest_names(*prepare_with_labels(frame, groups))[0] == "Mid-range income"


def test_each_column_in_name_has_own_qualifier():
    groups = np.repeat([1, 2], [60, 40])
    values = np.random.default_rng(0).normal(size=(100, 2)) - 9 * groups[:, None]
    frame = pd.DataFrame(values, columns=["age", "average_basket"])
    assert suggest_names(*prepare_with_labels(frame, groups))[1] == "Low age, low average basket"


def test_name_includes_column_that_separates_similar_clusters():
    groups = np.repeat([1, 2, 3], [60, 20, 20])
    votes = {f"bill {letter}": np.where(groups > 1, "yes", "no") for letter in "abcde"}
    votes["tax"] = np.where((groups == 2) | (np.arange(100) < 30), "yes", "no")
    names = suggest_names(*prepare_with_labels(votes, groups))
    assert names[1:] == ("Bill a, tax", "Bill a, not tax")
    assert "Tax: no (100%)" in build_cards(*prepare_with_labels(votes, groups))[2].sentence
