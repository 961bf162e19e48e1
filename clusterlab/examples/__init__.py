"""Example tables, each with the `analyze` settings that reveal its structure."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import pandas as pd

from clusterlab.examples import simulated
from clusterlab.examples.shapes import SHAPES
from clusterlab.runtime.paths import DATASETS
from clusterlab.tables import Table, as_table, over_time, read_table


@dataclass(frozen=True, eq=False)
class Example:
    key: str
    title: str
    hint: str
    credit: str
    load: Callable[[], Table]
    settings: dict[str, Any]
    """Keywords for `analyze`."""
    lesson: str | None = None
    """Page name of the related lesson."""


def _build_dataset_example(
    key: str, title: str, hint: str, credit: str, k: int, method: str = "kmeans"
) -> Example:
    """Build an example that lazily reads the bundled data set `<key>.csv`."""
    load = cache(lambda: read_table(DATASETS / f"{key}.csv", encoding="utf-8", separator=","))
    return Example(key, title, hint, credit, load, {"method": method, "k": k})


def _build_age_height_example() -> Example:
    """Build the NHANES example from adults only: in children, age and height are correlated."""
    hint = (
        "Unscaled, with height in metres, the clusters are bands of age. On the Prepare page, "
        "measure height in millimetres and they flip; scale the columns and they hold."
    )
    credit = "US CDC, NHANES 2017-2018 (public domain)."
    example = _build_dataset_example("age_height", "Age and height", hint, credit, 3)
    preparation = {
        "columns": ["age_years", "height_cm"],
        "filters": {"age_years": {"low": 18, "high": 79}},
        "scaling": "none",
        "units": {"height_cm": 0.01},
    }
    return replace(example, settings=example.settings | preparation, lesson="learn_units")


def _build_simulated_example(
    key: str, title: str, hint: str, generate_frame: Callable[[], pd.DataFrame], **settings: Any
) -> Example:
    load = cache(lambda: replace(as_table(generate_frame()), name=f"simulated_{key}"))
    credit = "Simulated data: nothing in it is real."
    return Example(key, f"{title} (simulated)", hint, credit, load, settings)


def _build_museums_example() -> Example:
    hint = "Each museum is one line over 25 years. Group them by level, or by shape."
    long_format_example = _build_simulated_example(
        "museums", "Museums over time", hint, simulated.visitors, method="kmeans", k=4
    )
    return replace(
        long_format_example,
        load=cache(lambda: over_time(long_format_example.load(), "museum", "year", "visitors")),
    )


def _build_shape_example(key: str, hint: str, method: str) -> Example:
    shape = SHAPES[key]

    def generate_frame() -> pd.DataFrame:
        points, groups = shape.generate_points(400, shape.noise, 0)
        frame = pd.DataFrame(points.round(3), columns=["x", "y"])
        frame["group"] = [f"group {group + 1}" for group in groups]
        return frame

    return _build_simulated_example(
        key, shape.title, hint, generate_frame, method=method, k=max(shape.k, 2)
    )


EXAMPLES = {
    example.key: example
    for example in (
        _build_dataset_example(
            "penguins",
            "Penguins",
            "Do body measurements alone find the three species?",
            "Kristen Gorman and Palmer Station Antarctica LTER (CC0).",
            3,
        ),
        _build_dataset_example(
            "health_insurance",
            "Health insurance",
            "Who uses much care, and who little?",
            "RAND Health Insurance Experiment (public domain).",
            5,
        ),
        _build_age_height_example(),
        _build_dataset_example(
            "breast_cancer",
            "Breast cancer",
            "Do two clusters match the diagnosis?",
            "Wolberg, Street and Mangasarian; UCI Machine Learning Repository (CC BY 4.0).",
            2,
        ),
        _build_dataset_example(
            "iris",
            "Iris",
            "One species stands apart; two overlap.",
            "R. A. Fisher (1936); UCI Machine Learning Repository (CC BY 4.0).",
            3,
            "mixture",
        ),
        _build_dataset_example(
            "wine",
            "Wine",
            "Chemistry tells three cultivars apart, once it is scaled.",
            "Forina and others; UCI Machine Learning Repository (CC BY 4.0).",
            3,
        ),
        _build_simulated_example(
            "customers",
            "Shop customers",
            "Four kinds of customer. Spending is skewed, so see what Prepare does to it.",
            simulated.generate_customers,
            method="kmeans",
            k=4,
        ),
        _build_simulated_example(
            "basketball",
            "Basketball players",
            "The tree splits tall players from short ones, and then by how they play.",
            simulated.generate_players,
            method="agglomerative",
            k=4,
        ),
        _build_simulated_example(
            "survey",
            "Survey answers",
            "Agreement scales are read in order. Three outlooks emerge.",
            simulated.generate_survey,
            method="kmeans",
            k=3,
        ),
        _build_simulated_example(
            "sales",
            "Sales log",
            "One row a sale. Choose “customers” above to group the people who bought.",
            simulated.generate_sales,
            method="kmeans",
            k=3,
        ),
        _build_simulated_example(
            "hot_spots",
            "Hot spots on a map",
            "Five hot spots stand out from scattered reports. The radius is in metres.",
            simulated.generate_incident_reports,
            method="dbscan",
            eps=120,
            min_samples=10,
        ),
        _build_simulated_example(
            "travel_times",
            "Travel times",
            "Only the minutes between towns are known, yet three valleys show.",
            simulated.generate_travel_times,
            method="agglomerative",
            k=3,
        ),
        _build_simulated_example(
            "ratings",
            "Film ratings",
            "A blank means not rated. Three tastes appear, however much people rate.",
            simulated.generate_ratings,
            method="kmeans",
            k=3,
        ),
        _build_simulated_example(
            "comments",
            "Hotel comments",
            "Comments group by topic, and each cluster is named by its telling words.",
            simulated.generate_comments,
            method="kmeans",
            k=4,
        ),
        _build_museums_example(),
        _build_shape_example("blobs", "Round, separate groups suit k-means.", "kmeans"),
        _build_shape_example("overlapping", "Rows between groups belong partly to each.", "fuzzy"),
        _build_shape_example(
            "rings", "Spectral clustering follows the rings; k-means cuts them.", "spectral"
        ),
        _build_shape_example(
            "moons", "Curved groups need a method that follows neighbours.", "spectral"
        ),
        _build_shape_example(
            "uniform", "k-means gives clusters even where there are none.", "kmeans"
        ),
    )
}
