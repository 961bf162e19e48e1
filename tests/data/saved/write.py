"""Writes one small saved analysis of each method and kind of input, on simulated rows.

    python tests/data/saved/write.py

Each release must open the files of all earlier ones. So add a case for each new record and run
this, which writes the new cases to the current version's directory. Never rewrite a file to fix
a failing test of a version that was released.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd

import clusterlab as cl
from clusterlab.methods import METHODS
from clusterlab.preparation import Filter, KeepRows
from clusterlab.storage.archive import FORMAT_VERSION
from clusterlab.tables import (
    compute_column,
    join_tables,
    over_time,
    suggest_reshape_steps,
    summarise,
    transpose,
    widen,
)

ROW_COUNT = 45
TRUE_LABELS = np.arange(ROW_COUNT) % 3
TOPICS = [
    "parcel late courier delivery",
    "price costly refund invoice",
    "staff polite helpful kind",
]


def to_table(frame, name="simulated.csv"):
    return cl.read_table(frame.to_csv(index=False).encode(), name=name)


def generate_cases():
    """Yield (case name, analysis, new rows) for each fixture."""
    rng = np.random.default_rng(0)
    points = (
        np.array([[2, 2], [12, 3], [6, 12]])[TRUE_LABELS] + rng.normal(size=(ROW_COUNT, 2))
    ).round(2)
    names = [f"Café {index:03}" for index in range(ROW_COUNT)]
    numeric = pd.DataFrame({"name": names, "width": points[:, 0], "depth": points[:, 1]})
    new_rows = numeric.head(6).assign(width=points[:6, 0] + np.array([0.1, 0.1, 0.1, 0.1, 0.1, 50]))
    for name, method in METHODS.items():
        yield name, cl.analyze(to_table(numeric), name, 3 if method.takes_k else None), new_rows
    yield "sliced", cl.analyze(to_table(numeric), "kmeans", 4), new_rows
    noisy = numeric.assign(
        **dict(zip("abcd", np.random.default_rng(1).random((4, ROW_COUNT)), strict=True))
    )
    yield "searched", cl.analyze(noisy, k=3), noisy.head(4).assign(width=3.3)
    yield "automatic", cl.analyze(numeric.set_index("name")), new_rows
    edited = cl.analyze(to_table(numeric), "kmeans", 5).merged(1, 2).split(1).with_smallest_size(7)
    yield "edited", edited.renamed({1: "=<b>Mine</b>"}), new_rows
    labeled = cl.analyze(to_table(numeric), "kmeans", partial_labels=dict(enumerate("abb")))
    steered = labeled.with_subclusters(labeled.analyze_subset(labeled.clusters == 1, k=2))
    yield "steered", steered.move_rows([3, 4], [2, 0]).confirm_rows([5]).learn(), new_rows
    yield "subset", labeled.analyze_subset(range(30), method="kmeans", k=3), new_rows

    mixed = numeric.assign(
        shop=np.array(["north", "south", "east"])[TRUE_LABELS],
        mood=np.array(["Disagree", "Neutral", "Agree"])[TRUE_LABELS],
        since=pd.date_range("2024-01-01", periods=ROW_COUNT),
        depth=numeric["depth"].mask(np.arange(ROW_COUNT) % 11 == 4),
    )
    config = {"columns": ["width", "depth", "shop", "mood"], "weights": {"shop": 2}}
    config["filters"] = {"width": {"high": 12.5}}
    new_rows = mixed.head(6).assign(shop="west")
    yield (
        "mixed",
        cl.analyze(to_table(mixed), "kmeans", 3, tame=True, whiten=True, **config),
        new_rows,
    )
    yield "components", cl.analyze(to_table(mixed), "kmeans", 3, components=2, **config), new_rows
    yield "answers", cl.analyze(to_table(mixed), "latent", 3, **config), new_rows
    retyped = to_table(mixed).with_kinds(
        {"shop": ["north", "east", "south"]}, {"mood": ["Neutral"]}
    )
    yield "retyped", cl.analyze(retyped, "kmeans", 3), mixed.head(6)
    yield "gower", cl.analyze(to_table(mixed), "kmedoids", 3, metric="gower", **config), new_rows

    angles = numeric.assign(bearing=(120 * TRUE_LABELS + np.arange(ROW_COUNT) % 7 - 3) % 360)
    yield "circular", cl.analyze(to_table(angles), "kmeans", 3), angles.head(6).assign(bearing=359)

    coordinates = pd.DataFrame(
        [51.4, -0.2] + points / 100, columns=["latitude", "longitude"]
    ).round(4)
    yield "map", cl.analyze(to_table(coordinates), "dbscan", eps=2000), coordinates.head(6) + 1e-4

    distances = np.linalg.norm(points[:12, None] - points[:12], axis=2).round(2)
    square = pd.DataFrame(distances, names[:12], names[:12])
    table = to_table(square.reset_index()).with_layout("distances")
    yield "distances", cl.analyze(table, "agglomerative", 3), square.head(3) + 0.1
    affinities = np.exp(-square / 3).round(3)
    table = to_table(affinities.reset_index()).with_layout("affinities")
    yield "affinities", cl.analyze(table, "spectral", 3), 0.9 * affinities.head(3)

    person, film = np.nonzero(rng.random((ROW_COUNT, 9)) < 0.7)
    stars = np.where(TRUE_LABELS[person] == film % 3, 4, 1) + rng.integers(2, size=len(film))
    log = pd.DataFrame({"person": np.array(names)[person], "film": [f"Film {n}" for n in film]})
    log = to_table(log.assign(stars=stars))
    ratings = widen(log, "person", "film", "stars")
    yield "ratings", cl.analyze(ratings, "kmeans", 3), 6 - ratings.frame.iloc[:4, 1:]
    items = transpose(ratings)
    yield "transposed", cl.analyze(items, "kmeans", 3), 0.9 * items.frame.iloc[:3, 1:]
    totals = summarise(log, "person", sums=["stars"])
    yield "summarised", cl.analyze(totals, "kmeans", 2), 1.1 * totals.frame.iloc[:4, 1:]
    liked = summarise(KeepRows((Filter("stars", low=2),)).apply(log), "person", sums=["stars"])
    named = cl.analyze(liked, "kmeans", 3).renamed({2: "Ants", 3: "Bees"}).merged(2, 3)
    yield "filtered", named, 1.1 * liked.frame.iloc[:4, 1:]

    words = [" and the ".join(rng.choice(TOPICS[group].split(), 5)) for group in TRUE_LABELS]
    comments = pd.DataFrame({"comment": [f"I would say that the {sentence}" for sentence in words]})
    new_rows = pd.DataFrame({"comment": [*TOPICS, "zebra"]})
    yield "text", cl.analyze(to_table(comments), "kmeans", 3), new_rows
    # The new rows are training texts, so that opening this file never needs the model.
    keywords = {"embedding_model": "minishlab/potion-base-8M", "extra_stop_words": ["say"]}
    yield "embeddings", cl.analyze(to_table(comments), k=3, **keywords), comments.head(4)

    shop, year = np.divmod(np.arange(6 * ROW_COUNT), 6)
    sales = (20 + (TRUE_LABELS[shop] - 1) * 3 * year + rng.normal(size=len(shop))).round(1)
    long = pd.DataFrame({"shop": np.array(names)[shop], "year": 2019 + year, "sales": sales})
    series = over_time(to_table(long), "shop", "year", "sales")
    warped = cl.analyze(series, "kmedoids", 3, metric="dtw", window=2)
    yield "series", warped, long.head(17).assign(sales=sales[:17] + 0.5)
    yield from generate_step_cases(numeric)


def generate_step_cases(numeric):
    """Yield the cases of suggested shapes and added columns."""
    rng, names = np.random.default_rng(2), numeric["name"].to_numpy()
    buyers = np.repeat(np.arange(ROW_COUNT), 2 + 3 * TRUE_LABELS)
    products = 2 * TRUE_LABELS[buyers] + rng.integers(2, size=len(buyers))
    log = pd.DataFrame(
        {
            "date": np.datetime64("2024-01-01") + rng.integers(90, size=len(buyers)),
            "customer": names[buyers],
            "product": [f"Item {product}" for product in products],
            "quantity": rng.integers(-1, 9, len(buyers)),
            "price": 1.5 + products,
        }
    )
    table = to_table(log)
    for case, step in zip(("sales", "purchases"), suggest_reshape_steps(table), strict=True):
        yield case, cl.analyze(step.apply(table), "kmeans", 3), log.head(15)
    long = numeric.melt("name", var_name="indicator")
    table = to_table(long)
    table = suggest_reshape_steps(table)[0].apply(table)
    yield "indicators", cl.analyze(table, "kmeans", 3), long[long["name"].isin(names[:4])]
    depths = to_table(numeric[["name", "depth"]], "simulated depths.csv")
    table = join_tables(to_table(numeric[["name", "width"]]), depths, "name")
    table = compute_column(table, "width", "product", "depth", "area")
    joined = cl.analyze(table, "kmeans", 3, columns=["area", "depth"])
    yield "joined", joined, numeric[["name"]].head(5).assign(width=6.5)


def snapshot_analysis(analysis, new_rows):
    """Return the user-visible results of `analysis`, including its predictions for `new_rows`."""
    predictions = analysis.assign(new_rows)
    return {
        "cells": analysis.table.typed.head(2).astype("str").fillna("").to_numpy().tolist(),
        "method": analysis.method,
        "clusters": analysis.clusters.tolist(),
        "names": list(analysis.names),
        "colours": list(analysis.colors),
        "verdict": analysis.verdict.headline,
        "notes": [*analysis.table.notes, *analysis.prepared.receipt],
        "mean silhouette": round(float(np.nanmean(analysis.silhouettes)), 5),
        "placed": predictions["cluster"].tolist(),
    }


if __name__ == "__main__":
    output_directory = Path(__file__).with_name(f"version-{FORMAT_VERSION}")
    output_directory.mkdir(exist_ok=True)
    for case, case_analysis, case_rows in generate_cases():
        if any(output_directory.parent.glob(f"*/{case}.clusterlab")):  # Never overwrite a fixture.
            continue
        expected = {
            "new rows": case_rows.to_csv(index=False),
            "outcome": snapshot_analysis(case_analysis, case_rows),
        }
        (output_directory / f"{case}.json").write_text(
            json.dumps(expected) + "\n", encoding="utf-8"
        )
        case_analysis.save(output_directory / f"{case}.clusterlab")
