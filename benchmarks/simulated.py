"""Simulated tables, with and without clusters, for evaluating automatic selection.

A family is a function of a random generator, which also draws sizes, dimensions and separation.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator

from clusterlab.runtime.array_types import FloatArray, IntArray

LabeledData = tuple[Any, IntArray]
"""An array or a DataFrame, and its labels; -1 is noise, which is not scored."""


def _stack_clusters(groups: list[FloatArray]) -> LabeledData:
    return np.vstack(groups), np.repeat(np.arange(len(groups)), [len(g) for g in groups])


def _draw_log_uniform_int(rng: Generator, low: float, high: float) -> int:
    return int(np.exp(rng.uniform(np.log(low), np.log(high + 1))))


def _draw_cluster_sizes(rng: Generator, k: int, max_size: int = 500) -> IntArray:
    return (
        _draw_log_uniform_int(rng, 45, max_size) * rng.lognormal(0, rng.choice([0, 0.3, 0.6]), k)
        + 8
    ).astype(int)


def _draw_rotation(rng: Generator, n_features: int) -> FloatArray:
    return np.linalg.qr(rng.normal(size=(n_features, n_features)))[0]


def _pack_spheres(rng: Generator, radii: FloatArray, n_features: int) -> FloatArray:
    """Return the centers of closely packed, non-overlapping spheres with the given `radii`."""
    centers, half_width = np.zeros((1, n_features)), radii.mean()
    while len(centers) < len(radii):
        candidate, half_width = rng.uniform(-half_width, half_width, n_features), half_width * 1.004
        distances = np.linalg.norm(centers - candidate, axis=1)
        if (distances > radii[: len(centers)] + radii[len(centers)]).all():
            centers = np.vstack([centers, candidate])
    return centers


def _sample_ball(
    rng: Generator, row_count: int, n_features: int, inner_radius: float = 0.0
) -> FloatArray:
    directions = rng.normal(size=(row_count, n_features))
    radii = rng.uniform(inner_radius**n_features, 1, (row_count, 1)) ** (1 / n_features)
    return radii * directions / np.linalg.norm(directions, axis=1, keepdims=True)


def _add_uniform_noise(rng: Generator, data: LabeledData, fraction: float) -> LabeledData:
    rows, labels = data
    margin = 0.08 * np.ptp(rows, axis=0)
    shape = (int(fraction * len(rows)), rows.shape[1])
    noise = rng.uniform(rows.min(axis=0) - margin, rows.max(axis=0) + margin, shape)
    return np.vstack([rows, noise]), np.r_[labels, np.full(len(noise), -1)]


def make_gaussian_clusters(
    rng: Generator, sizes: IntArray, stds: FloatArray, n_features: int, separation: float
) -> LabeledData:
    centers = _pack_spheres(rng, separation * stds, n_features)
    groups = zip(sizes, stds, centers, strict=True)
    return _stack_clusters(
        [rng.normal(center, std, (size, n_features)) for size, std, center in groups]
    )


def make_blobs(rng: Generator) -> LabeledData:
    k, n_features = _draw_log_uniform_int(rng, 2, 9), rng.choice([2, 2, 3, 5, 10])
    return make_gaussian_clusters(
        rng,
        _draw_cluster_sizes(rng, k),
        rng.lognormal(0, 0.25, k),
        n_features,
        rng.uniform(1.6, 3.5),
    )


def make_many_blobs(rng: Generator) -> LabeledData:
    k, n_features = _draw_log_uniform_int(rng, 12, 55), rng.choice([2, 2, 2, 4])
    sizes = _draw_cluster_sizes(rng, k, 4000 // k)
    return make_gaussian_clusters(
        rng, sizes, rng.lognormal(0, 0.12, k), n_features, rng.uniform(1.6, 2.8)
    )


def make_unbalanced_blobs(rng: Generator) -> LabeledData:
    k = rng.integers(3, 10)
    is_large = np.arange(k) < rng.integers(1, k // 2 + 2)
    sizes = np.where(
        is_large, _draw_log_uniform_int(rng, 300, 1200), _draw_log_uniform_int(rng, 25, 90)
    )
    stds = np.where(is_large, rng.uniform(0.4, 2), 1.0)
    return make_gaussian_clusters(rng, sizes, stds, 2, rng.uniform(3, 5))


def make_ellipsoids(rng: Generator) -> LabeledData:
    k, n_features = _draw_log_uniform_int(rng, 2, 10), rng.choice([2, 2, 3, 4])
    centers, degrees_of_freedom = (
        _pack_spheres(rng, np.full(k, rng.uniform(1.5, 3)), n_features),
        rng.choice([5, 100]),
    )
    transforms = [
        rng.uniform(0.2, 1.5, (n_features, 1)) * _draw_rotation(rng, n_features) for _ in range(k)
    ]
    groups = zip(_draw_cluster_sizes(rng, k), transforms, centers, strict=True)
    return _stack_clusters(
        [
            rng.standard_t(degrees_of_freedom, (n, n_features)) @ transform + center
            for n, transform, center in groups
        ]
    )


def make_elongated_clusters(rng: Generator) -> LabeledData:
    """Elongated Gaussians, parallel or crossing."""
    k, minor_std, is_parallel = (
        _draw_log_uniform_int(rng, 2, 5),
        rng.uniform(0.03, 0.15),
        rng.random() < 0.4,
    )
    spacing, groups = rng.uniform(4, 8) * minor_std if is_parallel else rng.choice([0.3, 1.5]), []
    for group, size in enumerate(_draw_cluster_sizes(rng, k) + 40):
        angle = 0 if is_parallel else np.pi * (group + rng.uniform(0, 0.3)) / k
        rotation = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
        center = [0, group * spacing] if is_parallel else rng.normal(0, spacing, 2)
        groups.append(rng.normal(0, [1, minor_std], (size, 2)) @ rotation + center)
    return _stack_clusters(groups)


def make_rings(rng: Generator) -> LabeledData:
    k, n_features, noise_std = rng.integers(2, 5), rng.choice([2, 2, 3]), rng.uniform(0.02, 0.12)
    radii, size = (
        np.arange(k) + rng.choice([0.1, 0.7]),
        _draw_log_uniform_int(rng, 150, 700) * (n_features - 1),
    )
    groups = [
        r * _sample_ball(rng, size, n_features, 1) + rng.normal(0, noise_std, (size, n_features))
        for r in radii
    ]
    return _add_uniform_noise(rng, _stack_clusters(groups), rng.choice([0, 0, 0.04]))


def make_curves(rng: Generator) -> LabeledData:
    """Spiral arms, waves one above another, or interlocking moons; some are sparser than others."""
    kind, max_size, groups = rng.integers(3), _draw_log_uniform_int(rng, 120, 700), []
    k, noise_std, turns = (
        2 if kind == 2 else rng.integers(2, 5),
        rng.uniform(0.03, 0.13),
        rng.uniform(3, 8),
    )
    for group in range(k):
        size = max(60, int(max_size * rng.choice([1, 1, 0.3])))
        t = rng.random(size)
        if kind == 0:
            path = (2 + turns * t) * k / 5 * np.exp(1j * (turns * t + 2 * np.pi * group / k))
        elif kind == 1:
            path = 8 * t + 1j * (np.sin(1.5 * turns * t) + 1.3 * group)
        else:
            path = (1 - 2 * group) * np.exp(1j * np.pi * t) + group * (1 + 0.4j)
        groups.append(np.c_[path.real, path.imag] + rng.normal(0, noise_std, (size, 2)))
    return _add_uniform_noise(rng, _stack_clusters(groups), rng.choice([0, 0, 0.05]))


def make_boxes(rng: Generator) -> LabeledData:
    """Uniformly filled boxes separated by narrow margins."""
    boxes = [np.array([[0.0, 0.0], [1.0, rng.uniform(0.5, 1)]])]
    for _ in range(_draw_log_uniform_int(rng, 1, 6)):
        boxes.sort(key=lambda box: np.prod(box[1] - box[0]))
        first, axis = boxes.pop(), rng.integers(2)
        second = first.copy()
        first[1, axis] = second[0, axis] = first[:, axis] @ rng.dirichlet([12, 12])
        boxes += [first, second]
    row_count = _draw_log_uniform_int(rng, 500, 3500)
    margin = rng.uniform(1.5, 3.5) / np.sqrt(row_count)
    sizes = [
        int(row_count * np.prod(high - low) * rng.uniform(0.7, 1.4)) + 10 for low, high in boxes
    ]
    shrunk_boxes = [(low, np.maximum(high - margin, low + 0.01)) for low, high in boxes]
    return _stack_clusters(
        [rng.uniform(*box, (n, 2)) for box, n in zip(shrunk_boxes, sizes, strict=True)]
    )


def make_mixed_shapes(rng: Generator) -> LabeledData:
    """Discs, bars, Gaussians and annuli that enclose another cluster, often with uniform noise."""
    k, groups = rng.integers(3, 8), []
    radii, density = rng.uniform(0.5, 1.5, k), _draw_log_uniform_int(rng, 80, 500)
    for radius, center in zip(
        radii, _pack_spheres(rng, radii * rng.uniform(1, 1.2), 2), strict=True
    ):
        size, kind = int(density * radius), rng.integers(4)
        parts = (
            [_sample_ball(rng, size, 2)],
            [rng.uniform(-1, 1, (size, 2)) * [1, 0.15] @ _draw_rotation(rng, 2)],
            [rng.normal(0, 0.3, (size, 2))],
            [_sample_ball(rng, size, 2, 0.8), 0.4 * _sample_ball(rng, size // 2, 2)],
        )[kind]
        groups += [radius * part + center for part in parts]
    return _add_uniform_noise(rng, _stack_clusters(groups), rng.choice([0, 0.06, 0.15]))


def make_discs(rng: Generator) -> LabeledData:
    """Evenly filled discs of unequal size that touch."""
    k = _draw_log_uniform_int(rng, 2, 7)
    radii, density = rng.uniform(0.55, 1.4, k), _draw_log_uniform_int(rng, 70, 400)
    groups = zip(radii, _pack_spheres(rng, radii * rng.uniform(0.95, 1.1), 2), strict=True)
    return _stack_clusters(
        [r * _sample_ball(rng, int(density * r * r), 2) + center for r, center in groups]
    )


def make_measurements(rng: Generator) -> LabeledData:
    """Like a real table: correlated columns, some skewed, with groups that overlap."""
    k, n_features = _draw_log_uniform_int(rng, 2, 7), _draw_log_uniform_int(rng, 4, 50)
    latent_count = min(n_features, rng.integers(2, 7))
    centers = _pack_spheres(rng, np.full(k, rng.uniform(1.5, 2.8)), latent_count)
    rows, groups = _stack_clusters(
        [
            rng.normal(size=(size, latent_count))
            * rng.lognormal(0, 0.3, latent_count)
            @ _draw_rotation(rng, latent_count)
            + center
            for size, center in zip(_draw_cluster_sizes(rng, k, 250), centers, strict=True)
        ]
    )
    rows = rows @ rng.normal(size=(latent_count, n_features))
    rows = rows / rows.std(axis=0) + rng.normal(0, rng.uniform(0.1, 0.7), rows.shape)
    skew = rng.uniform(0.01, rng.choice([0.1, 0.6]), n_features)
    rows = np.exp(skew * rows)
    return rows * rng.lognormal(0, 1.5, n_features), groups


def make_binary_votes(rng: Generator) -> LabeledData:
    """Binary answers from a few latent classes."""
    k, n_features = _draw_log_uniform_int(rng, 2, 5), _draw_log_uniform_int(rng, 12, 40)
    probabilities = rng.beta(0.5, 0.5, (k, n_features)).clip(0.07, 0.93)
    classes = zip(_draw_cluster_sizes(rng, k, 300), probabilities, strict=True)
    return _stack_clusters(
        [1.0 * (rng.random((size, n_features)) < probability) for size, probability in classes]
    )


def make_questionnaires(rng: Generator) -> LabeledData:
    """Categorical answers from latent classes, with an optional latent trait and nonresponse."""
    k, row_count = _draw_log_uniform_int(rng, 2, 5), int(rng.choice([200, 500, 1200]))
    groups = rng.choice(k, row_count, p=rng.dirichlet(np.full(k, 6)))
    trait = rng.normal(size=(row_count, 1)) * rng.choice([0, 0, 0.6])
    skip_rates, concentration = (
        rng.random(row_count) ** 6 * rng.choice([0, 0.5]),
        rng.uniform(0.3, 0.8),
    )
    columns = []
    for level_count in rng.integers(2, 5, _draw_log_uniform_int(rng, 6, 21)):
        logits = np.log(rng.dirichlet(np.full(level_count, concentration), k) + 1e-3)[groups]
        logits += trait * rng.normal(size=level_count) + rng.gumbel(size=logits.shape)
        answers = np.where(rng.random(row_count) < skip_rates, level_count, logits.argmax(axis=1))
        columns.append(np.array(list("abcde"))[answers])
    return pd.DataFrame(np.transpose(columns)).add_prefix("question "), groups


def make_smooth_paths(rng: Generator) -> LabeledData:
    """Smooth random paths in three to six columns."""
    n_features, groups = rng.integers(3, 7), []
    for size in _draw_cluster_sizes(rng, _draw_log_uniform_int(rng, 2, 5)) + 120:
        basis = np.cos(np.outer(rng.uniform(0, np.pi, size), np.arange(3)))
        groups.append(
            basis @ rng.normal(size=(3, n_features)) + rng.normal(0, 0.06, (size, n_features))
        )
    return _stack_clusters(groups)


def make_ratings(rng: Generator) -> LabeledData:
    """Ratings from 1 to 5, drawn around a few cluster centers."""
    k, n_features = _draw_log_uniform_int(rng, 2, 6), _draw_log_uniform_int(rng, 6, 25)
    clusters = zip(
        _draw_cluster_sizes(rng, k, 300), rng.uniform(1, 5, (k, n_features)), strict=True
    )
    return _stack_clusters(
        [
            rng.normal(center, 0.8, (size, n_features)).round().clip(1, 5)
            for size, center in clusters
        ]
    )


def make_skewed_clusters(rng: Generator) -> LabeledData:
    """Skewed groups, each with a tail in its own direction."""
    k, n_features = _draw_log_uniform_int(rng, 2, 8), rng.choice([2, 3, 8])
    groups = zip(
        _draw_cluster_sizes(rng, k), _pack_spheres(rng, np.full(k, 4.0), n_features), strict=True
    )
    return _stack_clusters(
        [
            (rng.gamma(2, 1, (n, n_features)) - 2) @ _draw_rotation(rng, n_features) + center
            for n, center in groups
        ]
    )


def make_small_blobs(rng: Generator) -> LabeledData:
    """A teaching table: few rows, in groups of unequal spread that may touch."""
    k, n_features = rng.integers(2, 7), rng.choice([1, 2, 2, 2, 3, 4])
    sizes, stds = (
        _draw_log_uniform_int(rng, 8, 45) * rng.uniform(0.6, 2, k),
        rng.lognormal(0, 0.35, k),
    )
    return make_gaussian_clusters(rng, sizes.astype(int) + 3, stds, n_features, rng.uniform(1.9, 4))


def make_morphometric_data(rng: Generator) -> LabeledData:
    """Lengths of bodies of many sizes, whose groups differ in their proportions."""
    k, n_features = _draw_log_uniform_int(rng, 2, 5), _draw_log_uniform_int(rng, 4, 14)
    centers = _pack_spheres(rng, np.full(k, rng.uniform(1.8, 3)), min(n_features - 1, 3))
    shapes, groups = _stack_clusters([
        rng.normal(size=(size, n_features)) + np.pad(center, (0, n_features - len(center)))
        for size, center in zip(_draw_cluster_sizes(rng, k, 150), centers, strict=True)
    ])  # fmt: skip
    sizes = rng.normal(0, rng.uniform(0.05, 0.25), (len(groups), 1))
    return np.exp(sizes + 0.02 * shapes @ _draw_rotation(rng, n_features)) * rng.uniform(
        5, 60, n_features
    ), groups


def make_noisy_features(rng: Generator) -> LabeledData:
    """A few informative columns among many noise columns."""
    k, informative_count = _draw_log_uniform_int(rng, 2, 5), rng.choice([2, 2, 3, 5])
    rows, groups = make_gaussian_clusters(
        rng, _draw_cluster_sizes(rng, k, 250), np.ones(k), informative_count, rng.uniform(2.2, 4.5)
    )
    shape = len(rows), _draw_log_uniform_int(rng, 6, 60)
    noise = rng.random(shape) if rng.random() < 0.3 else _draw_gaussian_noise(rng, *shape)
    return rng.permutation(np.c_[rows, noise], axis=1), groups


def make_expression_profiles(rng: Generator) -> LabeledData:
    """Many columns in one unit, such as genes: some vary with the groups, and most vary little."""
    k, n_features = _draw_log_uniform_int(rng, 2, 8), _draw_log_uniform_int(rng, 40, 1500)
    groups = np.repeat(np.arange(k), _draw_cluster_sizes(rng, k, 60) // rng.integers(1, 5) + 4)
    effect_sizes = rng.lognormal(0, 0.6, n_features) * (
        rng.random(n_features) < rng.uniform(0.05, 0.5)
    )
    means = (
        rng.normal(size=(k, n_features))
        * effect_sizes
        * rng.uniform(2.5, 6)
        / np.linalg.norm(effect_sizes) ** 0.6
    )
    noise = _draw_correlated_noise(rng, len(groups), n_features) * 0.5 + rng.normal(
        size=(len(groups), n_features)
    )
    return 8 + means[groups] + noise * (0.6 + 0.4 * effect_sizes), groups


def make_customers(rng: Generator) -> LabeledData:
    """Mostly categories, beside a few amounts."""
    answers, groups = make_questionnaires(rng)
    shifts = rng.normal(0, rng.uniform(0.3, 1.5), (groups.max() + 1, rng.integers(1, 5)))
    amounts = np.exp(
        rng.uniform(0.1, 0.8)
        * (shifts[groups] + _draw_gaussian_noise(rng, len(groups), shifts.shape[1]))
    )
    return answers.join(pd.DataFrame(amounts).add_prefix("amount ")), groups


Family = Callable[[Generator], LabeledData]
SHAPE_FAMILIES: tuple[Family, ...] = (
    make_blobs,
    make_many_blobs,
    make_unbalanced_blobs,
    make_ellipsoids,
    make_elongated_clusters,
    make_rings,
    make_curves,
    make_boxes,
    make_mixed_shapes,
    make_discs,
    make_smooth_paths,
    make_skewed_clusters,
    make_small_blobs,
)
"""Rows in few dimensions of one unit."""
RECORD_FAMILIES: tuple[Family, ...] = (
    make_measurements,
    make_morphometric_data,
    make_noisy_features,
    make_expression_profiles,
    make_binary_votes,
    make_ratings,
    make_questionnaires,
    make_customers,
)
"""Tables of many columns, as users bring them."""


def _draw_correlated_noise(rng: Generator, row_count: int, n_features: int) -> FloatArray:
    factor_count = rng.integers(1, 4)
    shared = rng.normal(size=(row_count, factor_count)) @ rng.normal(
        size=(factor_count, n_features)
    )
    values = shared + rng.normal(0, rng.uniform(0.4, 1.5), (row_count, n_features))
    return values / values.std(axis=0)


def _draw_gaussian_noise(rng: Generator, row_count: int, n_features: int) -> FloatArray:
    return (
        _draw_correlated_noise(rng, row_count, n_features)
        if rng.random() < 0.5
        else rng.normal(size=(row_count, n_features))
    )


def _draw_top_heavy_ratings(rng: Generator, row_count: int, n_features: int) -> FloatArray:
    """Return answers from 1 to 5 that all measure one normal trait, mostly with a 4 or a 5."""
    trait = rng.normal(0, rng.uniform(0.6, 1.6), (row_count, 1))
    latent = trait + rng.normal(rng.uniform(3.7, 4.6, n_features), 0.7, (row_count, n_features))
    return latent.round().clip(1, 5)


NULL_FAMILIES: dict[str, Callable[[Generator, int, int], Any]] = {
    "uniform": lambda rng, row_count, n_features: rng.random((row_count, n_features)),
    "one bell": lambda rng, row_count, n_features: rng.normal(size=(row_count, n_features)),
    "correlated": _draw_correlated_noise,
    "skewed": lambda rng, row_count, n_features: (
        np.exp(rng.uniform(0.5, 1.2) * _draw_gaussian_noise(rng, row_count, n_features))
        if rng.random() < 0.6
        else rng.exponential(size=(row_count, n_features))
    ),
    "heavy-tailed": lambda rng, row_count, n_features: (
        _draw_gaussian_noise(rng, row_count, n_features)
        / np.sqrt(rng.chisquare(3, (row_count, rng.choice([1, n_features]))))
    ),
    "counts": lambda rng, row_count, n_features: (
        1.0
        * rng.poisson(
            rng.uniform(0.5, 6, n_features)
            * np.exp(rng.choice([0, 0.5]) * _draw_gaussian_noise(rng, row_count, n_features))
        )
    ),
    "survey answers": lambda rng, row_count, n_features: (
        (1.1 * _draw_gaussian_noise(rng, row_count, n_features) + rng.uniform(2.5, 3.8, n_features))
        .round()
        .clip(1, 5)
        if rng.random() < 0.7
        else 1.0 * rng.integers(1, 6, (row_count, n_features))
    ),
    "top-heavy ratings": _draw_top_heavy_ratings,
    "categories": lambda rng, row_count, n_features: pd.DataFrame(
        {
            f"question {index}": rng.choice(
                list("abcd")[:level_count], row_count, p=rng.dirichlet([3] * level_count)
            )
            for index, level_count in enumerate(rng.integers(2, 5, n_features + 2))
        }
    ),
}
