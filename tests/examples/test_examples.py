import pytest
from sklearn.metrics import adjusted_rand_score

import clusterlab as cl
from clusterlab.examples import EXAMPLES
from clusterlab.tables import Role, detect_transaction_log


def analyze_example(key):
    return cl.analyze(EXAMPLES[key].load(), **EXAMPLES[key].settings)


@pytest.mark.parametrize("key", EXAMPLES)
def test_example_yields_expected_k_and_excludes_label_columns(key):
    analysis = analyze_example(key)
    assert analysis.k == EXAMPLES[key].settings.get("k", 5)
    assert not {"group", "species", "diagnosis", "cultivar"} & set(analysis.columns)


@pytest.mark.parametrize(
    ("key", "kind"),
    [
        *(
            (key, "table")
            for key in ("customers", "basketball", "survey", "blobs", "rings", "moons")
        ),
        ("hot_spots", "map"),
        ("ratings", "ratings"),
        ("comments", "text"),
    ],
)
def test_simulated_groups_are_recovered(key, kind):
    analysis = analyze_example(key)
    assert analysis.prepared.data_kind.name == kind
    assert adjusted_rand_score(analysis.table.frame["group"], analysis.clusters) > 0.85
    assert "Simulated" in EXAMPLES[key].credit


def test_travel_times_example_recovers_three_groups():
    analysis = analyze_example("travel_times")
    towns = analysis.table.frame[analysis.table.names(Role.NAME)[0]]
    assert analysis.prepared.data_kind.name == "distances"
    assert adjusted_rand_score(towns.str[:5], analysis.clusters) == 1


def test_ratings_clusters_are_independent_of_rating_count():
    analysis = analyze_example("ratings")
    counts = analysis.table.frame[analysis.columns].count(axis=1)
    assert counts.groupby(analysis.clusters).mean().std() < 0.25 * counts.std()


def test_sales_example_is_detected_as_event_log():
    assert detect_transaction_log(EXAMPLES["sales"].load()) == "customer"


def test_age_height_clusters_depend_on_units_only_when_unscaled():
    example = EXAMPLES["age_height"]

    def analyze_with_units(factor, scaling):
        overrides = {"units": {"height_cm": factor}, "scaling": scaling}
        return cl.analyze(example.load(), **example.settings | overrides)

    for factor, column in (0.01, "age_years"), (10, "height_cm"):
        analysis = analyze_with_units(factor, "none")
        values = analysis.table.frame[column][analysis.clusters > 0]
        assert analysis.prepared.get_column_contributions().loc[column].min() > 0.95
        assert values.groupby(analysis.clusters).transform("mean").var() > 0.8 * values.var()
    for scaling in "auto", "standard":
        assert analyze_with_units(0.01, scaling).clusters.equals(
            analyze_with_units(10, scaling).clusters
        )
