"""Matching names and codes to the bundled countries and US states."""

import pandas as pd
import pytest

from clusterlab import analyze, read_table
from clusterlab.geography.atlas import load_atlases
from clusterlab.geography.matching import find_region_column, is_region_column

STATES, COUNTRIES = load_atlases()


def make_table(names):
    frame = pd.DataFrame({"name": names, "value": [1.5 * i for i in range(len(names))]})
    return read_table(frame.to_csv(index=False).encode())


@pytest.mark.parametrize(
    ("expected", "names"),
    [
        ("Germany", ["DE", "deu", "Deutschland", "Allemagne", "Германия", "德国", " GERMANY "]),
        ("United States of America", ["U.S.", "USA", "the United States", "États-Unis"]),
        ("South Korea", ["Korea, Rep.", "Republic of Korea", "Korea", "KOR"]),
        ("North Korea", ["Korea, Dem. Rep.", "Korea, Dem. People's Rep."]),
        ("Democratic Republic of the Congo", ["DR Congo", "Congo (Kinshasa)", "Congo, Dem. Rep."]),
        ("Republic of the Congo", ["Congo", "Congo (Brazzaville)", "Congo, Rep."]),
        ("Ivory Coast", ["Côte d’Ivoire", "Cote d'Ivoire"]),
        ("Taiwan", ["Taiwan Province of China", "Republic of China"]),
        ("Yemen", ["Yemen, Rep."]),
        ("Andorra", ["AND"]),
        ("Australia", ["AU", "AUS"]),
        ("France", ["FR", "FRA"]),
        (None, ["South Asia", "Southern Africa", "North America", "World", "Euro area", "", "-99"]),
    ],
)
def test_country_aliases(expected, names):
    indices = map(COUNTRIES.find_region, names)
    assert {None if i is None else COUNTRIES.regions[i].name for i in indices} == {expected}


@pytest.mark.parametrize("atlas", [STATES, COUNTRIES])
def test_every_region_matches_its_own_name(atlas):
    indices = [atlas.find_region(region.name) for region in atlas.regions]
    assert indices == list(range(len(atlas.regions)))


@pytest.mark.parametrize(
    ("names", "expected_noun"),
    [
        (["Georgia", "Texas", "Ohio", "Utah", "N.Y."], "state"),
        (["Georgia", "Armenia", "Turkey", "Iran", "World"], "country"),
        (["CA", "DE", "IN", "PA", "GA", "AL", "TX", "NY"], "state"),
        (["CA", "DE", "IN", "PA", "GA", "AL", "FR", "JP"], "country"),
    ],
)
def test_the_whole_column_selects_the_atlas(names, expected_noun):
    table = make_table(names)
    assert find_region_column(table).atlas.noun == expected_noun
    assert is_region_column(table, "name")


@pytest.mark.parametrize(
    "names",
    [
        ["Georgia", "Chad", "Jordan", "India", "Ann", "Omar", "Li", "Ravi", "Maria"],
        ["AD", "BB", "CH", "JM", "KL", "MS", "PT", "RW", "JJ", "DW"],
        ["Chad", "Jordan", "Georgia"],
    ],
)
def test_names_and_initials_of_people_are_not_regions(names):
    assert find_region_column(make_table(names)) is None


def test_repeated_countries_are_mapped_but_are_not_row_names():
    table = make_table(["Peru", "Chile", "Brazil", "Bolivia"] * 10)
    assert find_region_column(table).region_count == 4
    assert not is_region_column(table, "name")


def test_index_is_matched_and_an_ignored_column_is_not():
    names = ["Peru", "Chile", "Brazil", "Bolivia"]
    frame = pd.DataFrame({"value": [1.5, 2, 3, 4]}, index=names)
    assert is_region_column(analyze(frame, "kmeans", 2).table, None)
    assert find_region_column(make_table(names).with_roles({"name": "ignore"})) is None
