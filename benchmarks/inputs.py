"""Simulated inputs for the performance benchmarks."""

import numpy as np
import pandas as pd

_COUNTRIES = ("Brazil", "Canada", "China", "Egypt", "France", "India", "Japan", "Kenya", "Peru")


def make_overlapping_blobs(
    row_count: int, column_count: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return points from eight unit Gaussians about six units apart, and their labels."""
    rng = np.random.default_rng([seed, column_count])
    centers = rng.normal(
        0, max(4.5 / column_count**0.5, 4.0 * (column_count <= 2)), (8, column_count)
    )
    labels = rng.integers(8, size=row_count)
    return centers[labels] + rng.normal(size=(row_count, column_count)), labels


def make_rings(row_count: int, column_count: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(seed)
    labels, angles = rng.integers(2, size=row_count), rng.uniform(0, 2 * np.pi, row_count)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    return circle * (0.5 + 0.5 * labels[:, None]) + rng.normal(
        0, 0.06, (row_count, column_count)
    ), labels


def make_latent_classes(
    row_count: int, column_count: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return four-level answers, coded 0 to 3, from five latent classes, and their labels."""
    rng = np.random.default_rng([seed, column_count])
    cumulative_probabilities = rng.dirichlet(np.full(4, 3.0), (5, column_count)).cumsum(axis=2)[
        :, :, :-1
    ]
    labels = rng.integers(5, size=row_count)
    return (rng.random((row_count, column_count, 1)) > cumulative_probabilities[labels]).sum(
        axis=2
    ).astype(float), labels


def make_mixed_table(row_count: int, column_count: int, seed: int) -> pd.DataFrame:
    """Return `make_overlapping_blobs` with every second column binned into four categories."""
    frame = pd.DataFrame(make_overlapping_blobs(row_count, column_count, seed)[0]).add_prefix(
        "column "
    )
    for name in frame.columns[::2]:
        frame[name] = pd.qcut(frame[name], 4, ["north", "east", "south", "west"]).astype(str)
    return frame


def make_survey(
    row_count: int, column_count: int, seed: int, cluster_count: int = 6
) -> pd.DataFrame:
    """Return 40% amounts, 40% ratings, then categories, plus an id, an outcome and weights.

    The cluster centers are the same for every `seed`.
    """
    centers = np.random.default_rng(0).normal(size=(cluster_count, column_count))
    rng = np.random.default_rng(seed)
    labels = rng.integers(cluster_count, size=row_count)
    frame = {"customer id": [f"C{row}" for row in range(row_count)]}
    for index, values in enumerate(
        (centers[labels] + rng.normal(size=(row_count, column_count))).T[3:]
    ):
        ratings = np.rint(values + 3).clip(1, 5).astype(int)
        if index < 0.4 * column_count:
            frame[f"amount {index}"] = np.exp(values / 2).round(3)
        elif index < 0.8 * column_count:
            frame[f"rating {index}"] = ratings
        else:
            frame[f"kind {index}"] = np.array(["", "north", "south", "east", "west", "abroad"])[
                ratings
            ]
    frame["churn"] = np.where(rng.random(row_count) < labels / 10, "yes", "no")
    frame["sampling weight"] = rng.lognormal(0, 0.4, row_count).round(4)
    return pd.DataFrame(frame)


def make_customer_details(row_count: int, column_count: int, seed: int) -> pd.DataFrame:
    """Return a country and measures for the ids of `make_survey`, in a random order."""
    frame = pd.DataFrame(make_overlapping_blobs(row_count, column_count, seed)[0].round(3))
    frame = frame.add_prefix("detail ")
    frame.insert(0, "country", np.random.default_rng(seed).choice(_COUNTRIES, row_count))
    frame.insert(0, "customer id", [f"C{row}" for row in range(row_count)])
    return frame.sample(frac=1, random_state=seed)


def make_texts(row_count: int, word_count: int, seed: int) -> pd.DataFrame:
    """Return texts of Zipf-distributed random words, half of them from one of eight topics."""
    rng = np.random.default_rng(seed)
    vocabulary = np.array(
        ["".join(word) for word in rng.choice(list("abdegiklmnoprstu"), (9000, 7))]
    )
    topics = rng.integers(1, 9, (row_count, 1)) * (rng.random((row_count, word_count)) < 0.5)
    sampled_words = vocabulary[1000 * topics + rng.zipf(1.3, (row_count, word_count)) % 1000]
    return pd.DataFrame({"comment": [" ".join(row) for row in sampled_words]})


def make_panel(shop_count: int, day_count: int, seed: int) -> pd.DataFrame:
    """A row for each shop and day. Sales peak early, midway or late."""
    rng = np.random.default_rng(seed)
    peaks = rng.choice([0.2, 0.5, 0.8], (shop_count, 1)) + rng.normal(0, 0.03, (shop_count, 1))
    sales = 50 + 30 * np.exp(-(((np.linspace(0, 1, day_count) - peaks) / 0.1) ** 2))
    return pd.DataFrame(
        {
            "shop": np.repeat([f"Shop {number}" for number in range(shop_count)], day_count),
            "day": np.tile(np.datetime64("2020-01-01") + np.arange(day_count), shop_count),
            "sales": rng.normal(sales, 3).ravel().round(1),
        }
    )
