"""Fit the probability that a boundary is real, on candidates for simulated tables."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from benchmarks.selection import corpus
from clusterlab.geometry.axes import compress_wide_space
from clusterlab.methods.settings import Settings
from clusterlab.selection.boundaries import BoundaryFeatures, assign_noise, find_boundaries
from clusterlab.selection.candidates import fit_candidates, propose_k_values
from clusterlab.selection.graph import get_neighbor_graph
from clusterlab.selection.sampling import draw_sample
from clusterlab.selection.variants import build_variants

_SAMPLE_SIZE, _CANDIDATES_PER_TABLE = 2500, 60
_MAX_REAL_OVERLAP, _MIN_FALSE_OVERLAP = 0.12, 0.25
"""Of two clusters' distributions over the known groups. Boundaries in between are not used."""


def collect_boundaries(case: corpus.Case) -> pd.DataFrame:
    prepared = case.prepare_table()
    sample = draw_sample(prepared, prepared.get_space(), _SAMPLE_SIZE, 0)
    groups = case.labelings[0][prepared.rows[sample.rows]]
    k_values = [k for k in propose_k_values(sample.space) if k <= max(groups.max() + 4, 6)]
    candidates = [
        candidate
        for variant in build_variants(prepared, sample, None)
        for candidate in fit_candidates(
            variant, Settings(), k_values, not sample.is_mostly_categorical
        )
        if candidate.k > 1
    ]
    frames = []
    for index in np.random.default_rng(0).permutation(len(candidates))[:_CANDIDATES_PER_TABLE]:
        space = compress_wide_space(candidates[index].variant.space)
        labels = assign_noise(space, candidates[index].labels)
        boundaries = find_boundaries(get_neighbor_graph(space), labels)
        counts = pd.crosstab(labels, groups).drop(columns=-1, errors="ignore")
        fractions = counts.div(counts.sum(axis=1), axis=0).to_numpy()
        overlap = np.minimum(fractions[boundaries.first], fractions[boundaries.second]).sum(axis=1)
        frames.append(pd.DataFrame(boundaries.features._asdict() | {"overlap": overlap}))
    return pd.concat(frames).drop_duplicates()


def fit_network(seed: int) -> dict[str, Any]:
    cases = [*corpus.simulate_groups(8, seed), *corpus.simulate_nulls(12, seed)]
    table = pd.concat(corpus.map_in_processes(collect_boundaries, cases))
    table = table[
        (table["overlap"] <= _MAX_REAL_OVERLAP) | (table["overlap"] >= _MIN_FALSE_OVERLAP)
    ]
    features = table[list(BoundaryFeatures._fields)]
    means, scales = features.mean(), features.std()
    network = MLPClassifier((8,), "tanh", alpha=10, solver="lbfgs", max_iter=150, random_state=seed)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        network.fit((features - means) / scales, table["overlap"] <= _MAX_REAL_OVERLAP)
    input_weights = network.coefs_[0] / scales.to_numpy()[:, None]
    return {
        "inputs": dict(zip(features, input_weights.tolist(), strict=True)),
        "hidden_bias": (network.intercepts_[0] - means.to_numpy() @ input_weights).tolist(),
        "outputs": network.coefs_[1][:, 0].tolist(),
        "bias": network.intercepts_[1].item(),
    }
