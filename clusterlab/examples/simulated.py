"""Seeded synthetic tables. The column "group" holds each row's ground-truth group."""

import numpy as np
import pandas as pd

from clusterlab.runtime.array_types import IntArray


def _sample_groups(size: int, proportions: list[float]) -> tuple[np.random.Generator, IntArray]:
    """Return a seeded generator and `size` group labels drawn with `proportions`."""
    rng = np.random.default_rng(0)
    return rng, rng.choice(len(proportions), size, p=proportions)


def _generate_ids(prefix: str, count: int) -> list[str]:
    return [f"{prefix}{number:03}" for number in range(1, count + 1)]


def generate_customers() -> pd.DataFrame:
    rng, groups = _sample_groups(600, [0.35, 0.3, 0.2, 0.15])
    group_means = np.array([[24, 30, 14], [41, 45, 75], [66, 110, 18], [50, 7, 240]])[groups]
    age, visits, basket = (group_means * rng.lognormal(0, [0.11, 0.25, 0.28], group_means.shape)).T
    is_online = rng.random(600) < np.array([0.8, 0.45, 0.1, 0.6])[groups]
    columns = {
        "customer": _generate_ids("C", 600),
        "age": age.round(),
        "visits_a_year": visits.round(),
        "average_basket": basket.round(2),
        "shops_mostly": np.where(is_online, "online", "in store"),
        "group": np.array(["students", "families", "regulars", "big occasions"])[groups],
    }
    return pd.DataFrame(columns)


def generate_players() -> pd.DataFrame:
    rng, groups = _sample_groups(120, [0.25, 0.3, 0.2, 0.25])
    group_means = [
        [188, 14, 3, 7.5, 0.2],
        [197, 18, 4, 2.5, 0.4],
        [204, 7, 6, 1.5, 0.8],
        [212, 12, 10, 2, 1.8],
    ]
    values = np.array(group_means)[groups] * rng.lognormal(
        0, [0.014, 0.2, 0.17, 0.2, 0.25], (120, 5)
    )
    frame = pd.DataFrame(values, columns=["height_cm", "points", "rebounds", "assists", "blocks"])
    frame.insert(0, "player", _generate_ids("P", 120))
    roles = np.array(["playmaker", "scorer", "defender", "centre"])
    return frame.round(1).assign(group=roles[groups])


def generate_survey() -> pd.DataFrame:
    rng, groups = _sample_groups(300, [0.4, 0.35, 0.25])
    scale = np.array(["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"])
    group_means = {
        "I compare prices": [3.6, 1.0, 1.8],
        "I wait for offers": [3.4, 0.8, 2.0],
        "I pay more for quality": [0.9, 3.6, 2.0],
        "I stay with one brand": [1.2, 3.3, 0.8],
        "I shop to save time": [1.4, 1.6, 3.7],
        "I like home delivery": [1.0, 2.2, 3.6],
    }
    answers = {
        question: scale[rng.normal(np.array(means)[groups], 0.65).round().clip(0, 4).astype(int)]
        for question, means in group_means.items()
    }
    group_names = np.array(["thrifty", "loyal", "hurried"])
    return pd.DataFrame(
        {"respondent": _generate_ids("R", 300), **answers, "group": group_names[groups]}
    )


def generate_sales() -> pd.DataFrame:
    rng, groups = _sample_groups(200, [0.45, 0.35, 0.2])
    buyers = np.repeat(np.arange(200), 1 + rng.poisson(np.array([14, 2, 5])[groups]))
    mean_items, price, last_day = np.array([[3, 6, 365], [2, 9, 120], [12, 25, 365]])[
        groups[buyers]
    ].T
    item_counts = 1 + rng.poisson(mean_items)
    columns = {
        "date": np.datetime64("2025-01-01") + rng.integers(last_day),
        "customer": np.array(_generate_ids("C", 200))[buyers],
        "items": item_counts,
        "amount": (item_counts * price * rng.lognormal(0, 0.25, len(buyers))).round(2),
    }
    return pd.DataFrame(columns).sort_values("date", kind="stable", ignore_index=True)


def generate_incident_reports() -> pd.DataFrame:
    rng, groups = _sample_groups(900, [0.25, 0.17, 0.12, 0.09, 0.07, 0.3])
    hot_spot_centers = np.array(
        [[0, 0], [1500, 900], [-1200, 1400], [-800, -1600], [1100, -1900], [0, 0]]
    )
    clustered_offsets, uniform_offsets = (
        rng.normal(hot_spot_centers[groups], 90),
        rng.uniform(-2600, 2600, (900, 2)),
    )
    offsets_meters = np.where(groups[:, None] < 5, clustered_offsets, uniform_offsets)
    frame = pd.DataFrame(
        [52.1, 5.1] + offsets_meters / [111_200, 68_300], columns=["latitude", "longitude"]
    )
    hours = rng.normal(np.array([22, 8, 17, 13, 20, 14])[groups], np.where(groups < 5, 1.5, 6))
    group_names = np.array([*(f"spot {letter}" for letter in "ABCDE"), "scattered"])
    return frame.round(6).assign(hour=hours.round() % 24, group=group_names[groups])


def generate_travel_times() -> pd.DataFrame:
    rng, valleys = np.random.default_rng(0), np.repeat([0, 1, 2], 6)
    suffixes = ("ford", "bridge", "ton", "field", "wick", "mere")
    towns = [stem + suffix for stem in ("Alder", "Heron", "Flint") for suffix in suffixes]
    coordinates = np.array([0, 55 + 10j, 20 + 50j])[valleys] + rng.normal(0, 9, (18, 2)) @ [1, 1j]
    minutes = np.abs(coordinates - coordinates[:, None]) + 5 + 15 * (valleys != valleys[:, None])
    np.fill_diagonal(minutes, 0)
    return pd.DataFrame(minutes.round(), pd.Index(towns, name="town"), towns).reset_index()


def generate_ratings() -> pd.DataFrame:
    rng, groups = _sample_groups(300, [0.4, 0.35, 0.25])
    genres = np.array(["Action", "Comedy", "Drama"])
    films = [f"{genre} {number}" for genre in genres for number in range(1, 13)]
    preference = 1.7 * (groups[:, None] == np.repeat([0, 1, 2], 12)) + rng.normal(0, 0.6, (300, 36))
    stars = (
        (2.4 + preference + rng.normal(0, 0.5, (300, 1)) + rng.normal(0, 0.3, 36))
        .round()
        .clip(1, 5)
    )
    is_rated = rng.random((300, 36)) < rng.uniform(0.2, 0.7, (300, 1))
    frame = pd.DataFrame(np.where(is_rated, stars, np.nan), columns=films)
    frame.insert(0, "viewer", _generate_ids("V", 300))
    return frame.assign(group=genres[groups])


def generate_comments() -> pd.DataFrame:
    rng, groups = _sample_groups(240, [0.3, 0.28, 0.22, 0.2])
    topics = {
        "breakfast": [
            "breakfast had fresh bread",
            "the coffee at breakfast was cold",
            "eggs and bread ran out early",
            "the buffet offered good coffee",
            "breakfast buffet was crowded",
            "tasty eggs at the buffet",
        ],
        "noise": [
            "street noise kept us awake",
            "thin walls let noise through",
            "loud traffic all night",
            "we could not sleep for the traffic",
            "loud music on the street at night",
            "the walls are too thin to sleep",
        ],
        "staff": [
            "reception staff were friendly",
            "a long queue at reception",
            "helpful staff carried our bags",
            "a friendly and helpful welcome",
            "the staff shortened the queue",
            "a warm welcome at reception",
        ],
        "bathroom": [
            "the shower had no hot water",
            "the bathroom needed cleaning",
            "clean towels in the bathroom",
            "water leaked from the shower",
            "the towels were damp",
            "a spotless bathroom and shower",
        ],
    }
    phrases, topic_names = list(topics.values()), np.array(list(topics))
    suffixes = ["", "", " on our first day", ", as last year", " during our stay", ", to be honest"]
    texts = [
        f"{', and '.join(rng.choice(phrases[group], 2, replace=False))}{rng.choice(suffixes)}."
        for group in groups
    ]
    return pd.DataFrame(
        {"comment": [text.capitalize() for text in texts], "group": topic_names[groups]}
    )


def visitors() -> pd.DataFrame:
    """Generate visitor counts in long format: one row per museum and year, 2% missing."""
    rng, groups = _sample_groups(80, [0.3, 0.3, 0.2, 0.2])
    years = np.arange(2000, 2025)
    trend_knots = [
        ([2000, 2024], [300, 480]),
        ([2000, 2024], [130, 60]),
        ([2000, 2012, 2018, 2024], [360, 360, 150, 140]),
        ([2000, 2011, 2024], [90, 280, 100]),
    ]
    shifts, scale_factors = rng.integers(-1, 2, 80), rng.lognormal(0, 0.1, (80, 1))
    trends = [
        np.interp(years + shift, *trend_knots[group])
        for group, shift in zip(groups, shifts, strict=True)
    ]
    thousands = trends * scale_factors * rng.lognormal(0, 0.04, (80, len(years)))
    group_names = np.array(["growing", "fading", "lost its subsidy", "short boom"])
    columns = {
        "museum": np.repeat(_generate_ids("M", 80), len(years)),
        "year": np.tile(years, 80),
        "visitors": (1000 * thousands).round(-2).ravel(),
        "group": np.repeat(group_names[groups], len(years)),
    }
    return pd.DataFrame(columns)[rng.random(thousands.size) > 0.02].reset_index(drop=True)
