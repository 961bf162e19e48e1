"""Case study: cluster the Wisconsin breast cancer data and compare with the diagnosis."""

import numpy as np
import pandas as pd

from clusterlab.evaluation.scores import build_contingency_frame
from clusterlab.examples import EXAMPLES
from clusterlab.figures.shares import plot_distance_shares
from clusterlab.figures.style import HIGHLIGHT
from clusterlab.geometry.axes import compute_principal_axes
from clusterlab.lessons import drawing as draw
from clusterlab.lessons.formatting import format_cluster_sizes, format_quantity
from clusterlab.lessons.how_many import (
    build_contingency_table,
    build_criteria_figure,
    compute_criteria_curves,
    format_external_scores,
)
from clusterlab.lessons.lesson import Lesson, Part
from clusterlab.lessons.scenes import Frame, Plot, Scene, TextTable
from clusterlab.lessons.settings import Select, build_k_setting
from clusterlab.methods.kmeans import fit_kmeans
from clusterlab.preparation import PreparedData, PreprocessingConfig, prepare_table
from clusterlab.runtime.array_types import FloatArray, IntArray

SCALINGS = {"standard": "Standardised", "none": "None", "minmax": "From 0 to 1", "robust": "Robust"}
_DISPLAYED_COLUMNS = (
    "mean radius",
    "mean texture",
    "mean area",
    "mean smoothness",
    "worst area",
    "fractal dimension error",
)
_BAR_COUNT = 7


def build_case_study_scene(scaling: str, k: int) -> Scene:
    table = EXAMPLES["breast_cancer"].load()
    features, diagnosis = (
        table.frame.select_dtypes("number"),
        table.frame["diagnosis"].to_numpy(str),
    )
    prepared = prepare_table(table, PreprocessingConfig(columns=tuple(features), scaling=scaling))
    space, true_labels = prepared.get_space("euclidean"), diagnosis[prepared.rows]
    labels, pca = fit_kmeans(space.points, k).labels, compute_principal_axes(space.points, 2)
    projected = pca.project_points(space.points)
    axes = draw.build_axes(
        projected,
        [
            f"Main axis {axis_number} ({variance_ratio:.0%})"
            for axis_number, variance_ratio in enumerate(pca.explained_variance_ratio, 1)
        ],
    )
    cluster_plot = Plot(
        axes, [draw.build_markers(projected, labels, size=6)], f"k-means, {k} clusters"
    )
    curves = compute_criteria_curves(space)
    suggestions = {f"{curve.title} suggests": str(curve.best or "no number") for curve in curves}
    k_selection_frame = Frame(
        f"Choose k, still without the diagnosis. The silhouette is highest at "
        f"{np.nanargmax(curves[1].values) + 1}, where it is "
        f"{np.nanmax(np.asarray(curves[1].values)):.2f}. "
        "The criteria need not agree. The picture is a flat shadow of all "
        f"{features.shape[1]} columns.",
        [cluster_plot, Plot(build_criteria_figure(curves))],
        suggestions | {"Cluster sizes": format_cluster_sizes(labels)},
    )
    frames = [
        _build_raw_data_frame(features),
        _build_scaling_frame(prepared),
        k_selection_frame,
        *_build_validation_frames(cluster_plot, projected, labels, true_labels),
    ]
    return Scene(frames, 3, labels=labels[np.argsort(prepared.rows)])


def _build_raw_data_frame(features: pd.DataFrame) -> Frame:
    summary = features[list(_DISPLAYED_COLUMNS)].agg(["min", "max", "std"]).T
    rows = [[str(name), *map(format_quantity, row)] for name, row in summary.iterrows()]
    deviations, plotted_columns = features.std(), features[["worst area", "mean smoothness"]]
    axes = draw.build_axes(plotted_columns.to_numpy(), list(plotted_columns), equal_aspect=False)
    return Frame(
        f"Look at the columns first. Each of {len(features)} breast lumps has {features.shape[1]} "
        "measurements of its cell nuclei, on very different scales. The diagnosis is set aside.",
        [
            TextTable([["Column", "Least", "Most", "Spread"], *rows], title="Six of the columns"),
            Plot(axes, [draw.build_markers(plotted_columns.to_numpy())]),
        ],
        {
            "The largest spread is": (
                f"{format_quantity(deviations.max() / deviations.min())} times the smallest"
            )
        },
    )


def _build_scaling_frame(prepared: PreparedData) -> Frame:
    contributions = prepared.get_column_contributions()
    contributions = contributions.sort_values(contributions.columns[0], ascending=False)
    names, (raw_contributions, scaled_contributions) = (
        contributions.index.tolist(),
        contributions.to_numpy().T,
    )
    bars = plot_distance_shares(
        names[:_BAR_COUNT], raw_contributions[:_BAR_COUNT], scaled_contributions[:_BAR_COUNT]
    )
    return Frame(
        f"Scale. In their own units, {names[0]} and {names[1]} make up "
        f"{raw_contributions[:2].sum():.0%} "
        "of the distance. With the chosen scaling, "
        f"the largest share is {scaled_contributions.max():.0%}.",
        [Plot(bars, title=f"The {_BAR_COUNT} columns with the largest spread, of {len(names)}")],
    )


def _build_validation_frames(
    cluster_plot: Plot, projected: FloatArray, labels: IntArray, true_labels: np.ndarray
) -> list[Frame]:
    is_malignant, counts = true_labels == "malignant", build_contingency_frame(labels, true_labels)
    is_predicted_malignant = (counts["malignant"] > counts["benign"]).to_numpy()[labels]
    is_misclassified, is_false_negative = (
        is_predicted_malignant != is_malignant,
        is_malignant & ~is_predicted_malignant,
    )
    diagnosis_layers = [
        draw.build_markers(projected, size=6),
        draw.build_markers(projected[is_malignant], color=HIGHLIGHT, size=6),
    ]
    diagnosis_plot = Plot(cluster_plot.figure, diagnosis_layers, "Diagnosis: malignant in red")
    table = build_contingency_table(labels, true_labels)
    comparison_frame = Frame(
        "Only now look at the diagnosis. Call each cluster by its majority, "
        f"and {(~is_misclassified).sum()} "
        f"of {len(true_labels)} lumps ({(~is_misclassified).mean():.0%}) match, "
        "though k-means never saw it.",
        [cluster_plot, diagnosis_plot, table],
        format_external_scores(labels, true_labels),
    )
    error_layers = [
        draw.build_markers(projected, labels, size=6, opacity=0.3),
        draw.build_markers(projected[is_false_negative], color=HIGHLIGHT, size=7),
    ]
    limitations_frame = Frame(
        f"Know the limits. {is_false_negative.sum()} of {is_malignant.sum()} malignant lumps (in "
        "red) sit in a "
        "mostly benign cluster, so this is no medical test. The clusters were named with the same "
        "answers that score them, and a match does not prove that there is a gap between them.",
        [Plot(cluster_plot.figure, error_layers, cluster_plot.title, 2), table],
        {
            "Malignant lumps missed": f"{is_false_negative.sum() / is_malignant.sum():.0%}",
            "Calling every lump benign would match": f"{(~is_malignant).mean():.0%}",
        },
    )
    return [comparison_frame, limitations_frame]


LESSON = Lesson(
    "Can clustering find a diagnosis that it was never shown?",
    [
        Part(
            "case",
            "Wisconsin breast cancer",
            "Real measurements by Wolberg, Street and Mangasarian (University of Wisconsin). "
            "Rewind to follow the work from the raw columns.",
            build_case_study_scene,
            [Select("scaling", "Scaling", SCALINGS), build_k_setting(2, low=2)],
            exercises=[
                "Turn the scaling off. The silhouette rises, yet the diagnosis matches less.",
                "Ask for 4 clusters. What happens to homogeneity, and to completeness?",
            ],
        )
    ],
    {
        "You try every scaling and keep the one that matches the diagnosis best. Is that match a "
        "fair score?": "No. The diagnosis has now helped to choose the clustering, so the score "
        "flatters it. A fair one needs lumps that played no part in the choice.",
        "Suppose the clusters had not matched the diagnosis. Would they be wrong?": "Not "
        "necessarily. They could follow something else that is real. A known label is one way "
        "to divide the rows, and not the only one.",
    },
    r"""The share that match is $\frac1n \sum_j \max_g n_{jg}$, where $n_{jg}$
counts the lumps in cluster $j$ with diagnosis $g$.
It tends to rise with $k$ whatever the clusters mean, which the adjusted
Rand index does not. *How many clusters?* explains the other scores.""",
)
