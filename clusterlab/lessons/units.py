"""The effect of units on unscaled clustering, standardization and Mahalanobis distance."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import pandas as pd

from clusterlab.examples import EXAMPLES
from clusterlab.figures.shares import plot_distance_shares
from clusterlab.figures.style import NEUTRAL_COLOR
from clusterlab.geometry.metrics import fit_metric
from clusterlab.lessons import drawing as draw
from clusterlab.lessons.by_hand.scaling import PART as BY_HAND
from clusterlab.lessons.formatting import format_quantity, format_score
from clusterlab.lessons.lesson import Lesson, Part
from clusterlab.lessons.scenes import Frame, Plot, Scene
from clusterlab.lessons.settings import Select, build_k_setting
from clusterlab.methods.kmeans import fit_kmeans
from clusterlab.preparation import PreparedData, PreprocessingConfig, prepare_table
from clusterlab.runtime.array_types import FloatArray, IntArray
from clusterlab.tables import as_table

UNITS_PER_YEAR = {"years": 1.0, "decades": 0.1, "seconds": 365.25 * 86_400}
UNITS_PER_CENTIMETER = {"metres": 0.01, "millimetres": 10.0, "feet": 1 / 30.48}
_SAMPLE_SIZE = 300
_CREDIT = "from the US NHANES survey of 2017–18"


@cache
def sample_age_height(min_age: int, max_age: int) -> FloatArray:
    """Sample age (years) and height (cm) of NHANES participants aged `min_age` to `max_age`."""
    survey = EXAMPLES["age_height"].load().frame[["age_years", "height_cm"]]
    in_range = survey[survey["age_years"].between(min_age, max_age)]
    return in_range.sample(_SAMPLE_SIZE, random_state=0).to_numpy(float)


def _prepare_age_height(values: FloatArray, scaling: str) -> PreparedData:
    table = as_table(pd.DataFrame(values, columns=["Age", "Height"]))
    return prepare_table(table, PreprocessingConfig(columns=("Age", "Height"), scaling=scaling))


def _restore_row_order(prepared: PreparedData) -> FloatArray:
    return prepared.matrix[np.argsort(prepared.rows)]


def compute_ordered_labels(points: FloatArray, k: int) -> IntArray:
    """Run k-means and number the clusters by their first coordinate, for stable colors."""
    fit = fit_kmeans(np.ascontiguousarray(points), k)
    return np.argsort(np.argsort(fit.centers[:, 0]))[fit.labels]


def build_units_scene(age: str, height: str, k: int) -> Scene:
    """Compare raw and standardized clusters, with `age` and `height` naming the units."""
    adults = sample_age_height(18, 79)
    values = adults * (UNITS_PER_YEAR[age], UNITS_PER_CENTIMETER[height])
    prepared = _prepare_age_height(values, "standard")
    raw_contributions, scaled_contributions = prepared.get_column_contributions().to_numpy().T
    raw_labels, scaled_labels = (
        compute_ordered_labels(values, k),
        compute_ordered_labels(_restore_row_order(prepared), k),
    )
    axes = draw.build_axes(values, (f"Age in {age}", f"Height in {height}"), equal_aspect=False)
    bars = plot_distance_shares(["Age", "Height"], raw_contributions, scaled_contributions)
    for bar, name in zip(bars.data, ("As measured", "Standardised"), strict=True):
        bar.name = name
    bars.update_xaxes(range=[0, 1.35], tickvals=[0, 0.5, 1])
    deviations, dominant_column = values.std(axis=0), ("age", "height")[raw_contributions.argmax()]
    effect = (
        f"the clusters are slices of {dominant_column}"
        if raw_contributions.max() > 0.95
        else "it counts for more"
    )
    contribution_text = (
        "over 99%" if raw_contributions.max() > 0.99 else f"{raw_contributions.max():.0%}"
    )
    frame = Frame(
        f"In {age} and {height}, {dominant_column} makes up {contribution_text} of the distance, "
        f"so {effect}. "
        "Standardised, each column makes up half, whatever its unit.",
        [
            Plot(axes, [draw.build_markers(values, raw_labels)], "As measured"),
            Plot(axes, [draw.build_markers(values, scaled_labels)], "Standardised"),
            Plot(bars, width=0.8),
        ],
        {
            "Standard deviation of age": f"{format_quantity(deviations[0])} {age}",
            "Of height": f"{format_quantity(deviations[1])} {height}",
        },
    )
    return Scene([frame], labels=raw_labels)


def build_whitening_scene(k: int) -> Scene:
    children = sample_age_height(2, 17)
    whitened = fit_metric(children, "mahalanobis").build_space(children).points
    whitened = whitened * np.sign(
        children[:, 1] @ whitened
    )  # Orient both axes to increase with height.
    views: Sequence[tuple[FloatArray, tuple[str, str], str]] = (
        (
            children,
            ("Years", "Centimetres"),
            "As measured, a year counts the same as a centimetre, so height decides almost alone.",
        ),
        (
            _restore_row_order(_prepare_age_height(children, "standard")),
            ("Age, standardised", "Height, standardised"),
            "Standardised, both columns count alike. "
            "But older children are taller, so growth is in "
            "effect counted twice.",
        ),
        (
            whitened,
            ("Growth", "Height for one's age"),
            "Mahalanobis distance also removes the correlation. "
            "Being tall for one's age now counts "
            "as much as being older.",
        ),
    )
    axes, frames = (
        draw.build_axes(children, ("Age in years", "Height in centimetres"), equal_aspect=False),
        [],
    )
    for transformed, titles, text in views:
        labels, radius = (
            compute_ordered_labels(transformed, k),
            np.sqrt(transformed.var(axis=0).mean()),
        )
        circle = transformed.mean(axis=0) + radius * draw.UNIT_CIRCLE
        # Each view is a linear map of the measurements, so least squares inverts it exactly.
        inverse_transform = np.linalg.lstsq(
            transformed - transformed.mean(axis=0), children - children.mean(axis=0)
        )[0]
        outline = children.mean(axis=0) + radius * draw.UNIT_CIRCLE @ inverse_transform
        panels = [
            Plot(
                draw.build_axes(np.vstack([transformed, circle]), titles),
                [
                    draw.build_markers(transformed, labels),
                    draw.build_line(circle, NEUTRAL_COLOR, 4),
                ],
                "What k-means sees",
            ),
            Plot(
                axes,
                [draw.build_markers(children, labels), draw.build_line(outline, NEUTRAL_COLOR, 4)],
                "The same clusters and circle, as measured",
            ),
        ]
        numbers = {
            "Standard deviations": " and ".join(map(format_score, transformed.std(axis=0))),
            "Correlation": format_score(pd.DataFrame(transformed).corr().to_numpy()[0, 1]),
        }
        frames.append(Frame(text, panels, numbers))
    return Scene(frames, -1)


LESSON = Lesson(
    "Do the units change the clusters?",
    [
        Part(
            "units",
            "Change the units",
            f"The ages and heights of {_SAMPLE_SIZE} adults, {_CREDIT}. Change a unit: "
            "the people stay "
            "the same, but do the clusters?",
            build_units_scene,
            [
                Select("age", "Age in", {unit: unit for unit in UNITS_PER_YEAR}),
                Select("height", "Height in", {unit: unit for unit in UNITS_PER_CENTIMETER}),
                build_k_setting(3, low=2, high=5),
            ],
            exercises=[
                "Put height in millimetres. The clusters flip from age to height.",
                "Keep millimetres, and put age in seconds. They flip back.",
                "Try to move the standardised clusters by any change of units.",
                "The Prepare page shows the same bars for your own table. Which column rules it?",
            ],
        ),
        BY_HAND,
        Part(
            "mahalanobis",
            "Remove the correlation",
            f"{_SAMPLE_SIZE} children, {_CREDIT}. "
            "The grey line joins the places that are equally far "
            "from the middle.",
            build_whitening_scene,
            [build_k_setting(3, low=2, high=5)],
            exercises=[
                "Rewind, then step on. Watch the grey line turn to follow the children.",
                "Which of the three would you use to find children who are short for their age?",
            ],
        ),
    ],
    {
        "You cluster customers by age in years and income in pounds, unscaled. What do you get?": (
            "Bands of income. Incomes differ by thousands and ages by tens, so age hardly counts."
        ),
        "R says that the complete-linkage tree of the standardised US arrests ends at 6.077, "
        "and clusterlab 6.138. Which is wrong?": "Neither. R divides the variance of the 50 states "
        "by 49 and clusterlab by 50, and 6.077 × √(50/49) = 6.138. The clusters are the same. For "
        "R's heights, choose “Standard, as in R and SPSS” on the Prepare page.",
        "Is standardising always right?": "No. Columns in one unit, such as east and north on a "
        "map, are already comparable, and standardising would stretch one of them.",
    },
    r"""Standardising replaces a value $x$ by $z = (x - \bar x) / s$, where $s$ is its
column's standard deviation:
the root of $\sum (x - \bar x)^2$ over $n$, or over $n - 1$.
A change of unit multiplies $x$, $\bar x$ and $s$ alike, so $z$ stays the same.

A column's share of the squared distance between rows is $s_j^2 / \sum_l s_l^2$.

Mahalanobis distance is $\sqrt{(x - y)^\top S^{-1} (x - y)}$,
where $S$ is the covariance matrix.""",
)
