"""Latent class analysis of binary answers, fitted with the same code as the Cluster page."""

import numpy as np
import pandas as pd

from clusterlab.analysis import Analysis, analyze
from clusterlab.explanation.traits import format_percent
from clusterlab.figures.curves import Curve, plot_curves_by_k
from clusterlab.figures.style import SEQUENTIAL, build_labeled_axis, create_figure
from clusterlab.lessons import drawing as draw
from clusterlab.lessons.lesson import Part
from clusterlab.lessons.membership_display import summarize_certainty
from clusterlab.lessons.scenes import Frame, Plot, Scene, TextTable
from clusterlab.lessons.settings import Number, build_k_setting
from clusterlab.methods.latent_class import LatentClassModel
from clusterlab.runtime.array_types import BoolArray, FloatArray

QUESTIONS = ("Runs", "Swims", "Reads", "Paints", "Cooks", "Gardens")
_CLASS_PROPORTIONS = (0.45, 0.33, 0.22)
_MAX_CLASSES = 5


def simulate_answers(respondent_count: int, flip_percent: int) -> BoolArray:
    """Simulate three classes that each affirm two questions, then flip `flip_percent`
    of answers.
    """
    rng = np.random.default_rng(0)
    noiseless_answers = (
        rng.choice(len(_CLASS_PROPORTIONS), (respondent_count, 1), p=_CLASS_PROPORTIONS)
        == np.arange(len(QUESTIONS)) // 2
    )
    return noiseless_answers ^ (rng.random(noiseless_answers.shape) < flip_percent / 100)


def build_latent_class_scene(k: int, slips: int, people: int) -> Scene:
    """Fit `k` classes to `people` simulated respondents, with `slips` percent of
    answers flipped.
    """
    answers = simulate_answers(people, slips)
    table = pd.DataFrame(np.where(answers, "yes", "no"), columns=list(QUESTIONS))
    analyses = [
        analyze(table, "latent", class_count, n_init=3)
        for class_count in range(1, _MAX_CLASSES + 1)
    ]
    memberships = np.asarray(analyses[k - 1].memberships)
    weights, probabilities = (
        memberships.mean(axis=0),
        (answers.T @ memberships / memberships.sum(0)).T,
    )
    profile_plot = _build_profile_plot(weights, probabilities)
    class_order = np.lexsort((-memberships.max(axis=1), memberships.argmax(axis=1)))
    unsorted_plot = _build_answer_heatmap(answers, "As they came")
    frames = [
        Frame(
            f"{people} simulated people answer six questions; blue is yes. There are no distances "
            "to speak of, and no bells, but some answers go together.",
            [unsorted_plot],
        ),
        Frame(
            f"Suppose that there are {k} hidden classes, in each of which the answers are "
            "independent. EM finds each class's size and its chance of a yes to each question.",
            [_build_answer_heatmap(answers[class_order], "Sorted by class"), profile_plot],
            summarize_certainty(memberships, "People"),
        ),
        _build_posterior_frame(answers, memberships, weights, probabilities, profile_plot),
        _build_bic_frame(analyses, k, profile_plot),
    ]
    return Scene(frames, 1, labels=memberships.argmax(axis=1))


def _build_answer_heatmap(answers: BoolArray, title: str) -> Plot:
    trace = {"type": "heatmap", "z": answers.astype(int).tolist(), "colorscale": SEQUENTIAL}
    style = {"showscale": False, "hoverinfo": "skip", "xgap": 2}
    y_axis = {"autorange": "reversed", "tickvals": [], "title": {"text": "People"}}
    return Plot(
        create_figure([trace | style], xaxis=build_labeled_axis(QUESTIONS), yaxis=y_axis),
        title=title,
    )


def _build_profile_plot(weights: FloatArray, probabilities: FloatArray) -> Plot:
    question_indices = np.arange(len(QUESTIONS))
    lines = [
        draw.build_curve(
            question_indices,
            class_probabilities,
            color=draw.get_cluster_color(index),
            name=f"Class {index + 1}: {weight:.0%}",
        )
        for index, (weight, class_probabilities) in enumerate(
            zip(weights, probabilities, strict=True)
        )
    ]
    y_axis = {"range": [-0.03, 1.03], "tickformat": ".0%", "title": {"text": "Chance of a yes"}}
    return Plot(create_figure(xaxis=build_labeled_axis(QUESTIONS), yaxis=y_axis), lines)


def _build_posterior_frame(
    answers: BoolArray,
    memberships: FloatArray,
    weights: FloatArray,
    probabilities: FloatArray,
    profile_plot: Plot,
) -> Frame:
    """Show Bayes' rule for the respondent whose largest membership is closest to 0.7."""
    row_index = int(np.abs(memberships.max(axis=1) - 0.7).argmin())
    likelihoods = np.where(answers[row_index], probabilities, 1 - probabilities)
    answer_labels = [
        f"{question}: {'yes' if answer else 'no'}"
        for question, answer in zip(QUESTIONS, answers[row_index], strict=True)
    ]
    rows = [
        ["", *(f"Class {number}" for number in range(1, len(weights) + 1))],
        ["Size", *(f"{weight:.2f}" for weight in weights)],
        *(
            [header, *(f"{p:.2f}" for p in row)]
            for header, row in zip(answer_labels, likelihoods.T, strict=True)
        ),
        ["Product", *(f"{product:.4f}" for product in weights * likelihoods.prod(axis=1))],
        ["Membership", *map(format_percent, memberships[row_index])],
    ]
    marked = [(len(rows) - 1, int(memberships[row_index].argmax()) + 1)]
    return Frame(
        "One person's memberships: multiply each class's size by its chance of every answer that "
        "they gave, then share out 100% in proportion to the products.",
        [TextTable(rows, marked, "One person"), profile_plot],
    )


def _build_bic_frame(analyses: list[Analysis], k: int, profile_plot: Plot) -> Frame:
    models = (analysis.fit.model for analysis in analyses)
    bics = [model.bic for model in models if isinstance(model, LatentClassModel)]
    best_k = int(np.argmin(bics)) + 1
    curve = Curve("BIC", np.arange(1, len(bics) + 1), bics, best_k, "lowest")
    return Frame(
        f"More classes always fit better, so BIC charges for each. It is lowest at {best_k}; the "
        f"people were drawn from {len(_CLASS_PROPORTIONS)}.",
        [Plot(plot_curves_by_k([curve], k)), profile_plot],
        {"Lowest BIC at": str(best_k)},
    )


PART = Part(
    "latent",
    "Latent classes",
    "The same idea for answers: each person belongs partly to classes, each with its own habits.",
    build_latent_class_scene,
    [
        build_k_setting(3, low=2, high=_MAX_CLASSES),
        Number("slips", "Answers against type (%)", 10, 5, 50, 5),
        Number("people", "People", 300, 100, 1000, 100),
    ],
    exercises=[
        "On the third step, multiply down a column and check the membership.",
        "Ask for 2 classes. One line now stands for two kinds of people.",
        "Raise the answers against type to 50%, which is tossing a coin. What does BIC choose?",
    ],
)
