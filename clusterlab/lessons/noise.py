"""Spurious clusters in pure noise, and how the Cluster page's verdict detects them."""

from dataclasses import replace

import numpy as np
import pandas as pd

from clusterlab.analysis import analyze
from clusterlab.evaluation.silhouette import compute_silhouettes
from clusterlab.figures.style import HIGHLIGHT
from clusterlab.geometry.metrics import make_space
from clusterlab.lessons import drawing as draw
from clusterlab.lessons.formatting import format_quantity, format_score
from clusterlab.lessons.lesson import Part
from clusterlab.lessons.scenes import Frame, Plot, Scene, TextTable
from clusterlab.lessons.settings import Number
from clusterlab.methods.kmeans import fit_kmeans
from clusterlab.runtime.array_types import FloatArray, IntArray
from clusterlab.selection.model import load_weights
from clusterlab.selection.tendency import Tendency

_K, _REFERENCE_COUNT = 3, 19
_STATISTIC_TITLES = {
    "dip": "Depth of a valley between crowds",
    "boundary": "Lack of links across a border",
    "gap": "Width of a gap between crowds",
    "tightness": "Tighter than in lookalike tables",
}
_VERDICT_EXPLANATIONS = {
    "none": "No sign shows, in enough rows for ordinary groups to have shown one.",
    "unsure": "No sign shows, but so few rows would often hide real groups too.",
    "weak": "A sign shows. But clear needs a strong one, and clusters that each stand apart and "
    "come back on resampling.",
    "clear": "A strong sign shows, so each cluster was checked too.",
}


def build_noise_scene(size: int, apart: float, seed: int) -> Scene:
    """Cluster `size` points from three Gaussians whose means are a distance `apart` apart."""
    rng = np.random.default_rng(seed)
    group_centers = apart / np.sqrt(3) * draw.UNIT_CIRCLE[:-1:24]
    points = rng.normal(size=(size, 2)) + group_centers[np.arange(size) % _K]
    analysis = analyze(pd.DataFrame(points, columns=["x", "y"]), "kmeans", _K)
    labels, axes = analysis.clusters.to_numpy() - 1, draw.build_axes(points)
    cluster_plot = Plot(axes, [draw.build_markers(points, labels)], f"k-means, {_K} clusters")
    source_text = f"three groups whose middles lie {apart:g} apart" if apart else "a single bell"
    verdict = analysis.verdict
    evidence = TextTable([["The evidence"], *([line] for line in verdict.evidence)], is_prose=True)
    frames = [
        Frame(
            f"{size} simulated points from {source_text}. Chance alone leaves clumps and holes.",
            [Plot(axes, [draw.build_markers(points)])],
        ),
        Frame(
            f"Asked for {_K} clusters, k-means gives {_K}, and their means differ. They would in "
            "any table: it chose the clusters to make them differ, so no t-test on them is valid.",
            [cluster_plot, _build_means_table(points, labels)],
        ),
        _build_null_comparison_frame(points, labels, rng, cluster_plot),
        _build_tendency_frame(analysis.tendency, cluster_plot),
        Frame(
            f"{_VERDICT_EXPLANATIONS[verdict.level]} The verdict: “{verdict.headline}”",
            [cluster_plot, evidence],
        ),
    ]
    verdict_entry = {"Verdict": verdict.level}
    return Scene(
        [replace(frame, numbers={**frame.numbers, **verdict_entry}) for frame in frames],
        1,
        labels=labels,
    )


def _build_means_table(points: FloatArray, labels: IntArray) -> TextTable:
    rows = [
        [f"Cluster {label + 1}", *map(format_score, points[labels == label].mean(axis=0))]
        for label in range(_K)
    ]
    return TextTable([["Mean", "across", "up"], *rows], width=0.6)


def _build_null_comparison_frame(
    points: FloatArray, labels: IntArray, rng: np.random.Generator, cluster_plot: Plot
) -> Frame:
    """Rank the silhouette of `labels` among those of Gaussian samples with equal covariance."""
    observed = compute_silhouettes(make_space(points), labels).mean()
    null_samples = rng.multivariate_normal(
        [0, 0], np.cov(points.T), (_REFERENCE_COUNT, len(points))
    )
    null_silhouettes = np.array(
        [
            compute_silhouettes(make_space(sample), fit_kmeans(sample, _K).labels).mean()
            for sample in null_samples
        ]
    )
    ranked = np.column_stack(
        [np.arange(1.0, _REFERENCE_COUNT + 2), np.sort(np.r_[null_silhouettes, observed])]
    )
    rank = int((null_silhouettes < observed).sum())
    axes = draw.build_curve_axes(
        "Tables, in order", "Silhouette", [1, _REFERENCE_COUNT + 1], [0, 1]
    )
    layers = [
        draw.build_markers(ranked),
        draw.build_markers(ranked[[rank]], color=HIGHLIGHT),
        draw.build_rings(ranked[[rank]]),
    ]
    outcome = (
        "These points (ringed) beat them all, which chance does one time in 20."
        if rank == _REFERENCE_COUNT
        else f"{_REFERENCE_COUNT - rank} of them score at least as well as these points (ringed)."
    )
    return Frame(
        f"So compare with noise: cluster {_REFERENCE_COUNT} tables of this size and shape that are "
        f"known to have no groups (grey). {outcome}",
        [cluster_plot, Plot(axes, layers)],
        {
            "Silhouette": format_score(observed),
            "In noise": (
                f"{format_score(null_silhouettes.min())} to {format_score(null_silhouettes.max())}"
            ),
        },
    )


def _build_tendency_frame(tendency: Tendency, cluster_plot: Plot) -> Frame:
    """Tabulate the statistics in `tendency` beside the verdict's thresholds."""
    thresholds, exceeded = load_weights()["tendency"], list(tendency.iter_signs())
    columns = (
        dict.fromkeys(_STATISTIC_TITLES, 0.0) | dict(tendency.iter_statistics()),
        thresholds["weak"],
        thresholds["strong"],
    )
    rows = [
        [title, *(format_quantity(column[statistic]) for column in columns)]
        for statistic, title in _STATISTIC_TITLES.items()
    ]
    marked = [
        (row, 1) for row, statistic in enumerate(_STATISTIC_TITLES, 1) if statistic in exceeded
    ]
    headers = ["Sign of groups", "Here", "Noise seldom reaches", "Strong from"]
    return Frame(
        "The Cluster page's verdict compares with noise in the same way, but by four signs "
        "of its own. Their levels come from simulated tables without groups. These points "
        f"reach {len(exceeded) or 'none'} of them.",
        [cluster_plot, TextTable([headers, *rows], marked, is_prose=True)],
    )


PART = Part(
    "noise",
    "Clusters in pure noise",
    "A method returns clusters whether or not there are any. Only a comparison with noise tells.",
    build_noise_scene,
    [
        Number("size", "Points", 200, 15, 405, 5),
        Number("apart", "Distance between true groups", 0.0, 0, 8, 0.5, "0 is pure noise."),
        Number("seed", "Sample", 0, 0, 30, help="The random seed of the points."),
    ],
    exercises=[
        "Draw other samples of pure noise. The verdict never calls them clear.",
        "Move the true groups apart until the verdict is clear.",
        "Go back to pure noise, with only 15 points. Why is the verdict now unsure?",
    ],
)
