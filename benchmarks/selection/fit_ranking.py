"""Fit the quality model: one ridge regression for each regime.

Each table gives one list of candidates with k open, and one for each known k. Features and targets
are centered within each list, since only the order within a list matters.
"""

import zlib
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from benchmarks.selection import corpus
from clusterlab.methods.settings import Settings
from clusterlab.runtime.array_types import FloatArray
from clusterlab.selection.model import REGIMES
from clusterlab.selection.search import TEMPERATURE, search_candidates
from clusterlab.selection.variants import MIN_ROWS

FOLD_COUNT = 5
_RIDGE_PENALTY, _REWEIGHTING_TEMPERATURE = 0.02, 0.1
_SOURCE_WEIGHTS = {"labeled": 1.0, "battery": 0.7, "public": 0.4, "subset": 0.35, "simulated": 0.25}

type Coefficients = dict[str, dict[str, float]]
"""By regime and feature name."""


class CandidateList(NamedTuple):
    family: str
    is_low_dimensional: bool
    features: pd.DataFrame
    scores: FloatArray
    """Each candidate's adjusted Rand index with the known groups."""
    weight: float


def collect_lists(case: corpus.Case) -> list[CandidateList]:
    prepared, lists = case.prepare_table(), []
    requests = [(None, case.labelings), *((corpus.count_groups(g), (g,)) for g in case.labelings)]
    for k, labelings in requests:
        search = search_candidates(prepared, Settings(k=k))
        if search is None or len(search.table_rows) < MIN_ROWS:
            continue
        candidates = [
            candidate for candidate in search.result.candidates if candidate.variant != "screened"
        ]
        truths = [groups[search.table_rows] for groups in labelings]
        scores = [
            max(corpus.score_labels(candidate.labels, truth) for truth in truths)
            for candidate in candidates
        ]
        features = pd.DataFrame([candidate.features for candidate in candidates])
        weight = _SOURCE_WEIGHTS[case.source] / (len(case.labelings) if k else 1)
        is_low = search.result.is_low_dimensional
        lists.append(CandidateList(case.family, is_low, features, np.clip(scores, 0, 1), weight))
    return [candidate_list for candidate_list in lists if len(candidate_list.scores) > 1]


def fit_ridge(lists: Sequence[CandidateList], names: Sequence[str]) -> dict[str, float]:
    """Fit twice: the second fit weights each candidate by a softmax of its first prediction.

    The target is the score squared over the list's best. Both favor accuracy among the leaders.
    """
    blocks = [candidate_list.features[list(names)].to_numpy() for candidate_list in lists]
    scales, slopes = np.vstack(blocks).std(axis=0) + 1e-3, np.zeros(len(names))
    total_weight = sum(candidate_list.weight for candidate_list in lists)
    for _ in range(2):
        gram, moments = _RIDGE_PENALTY * np.eye(len(names)), np.zeros(len(names))
        for candidate_list, block in zip(lists, blocks, strict=True):
            weights = special.softmax(block @ slopes / _REWEIGHTING_TEMPERATURE)
            centered = (block - weights @ block) / scales
            targets = candidate_list.scores**2 / max(candidate_list.scores.max(), 0.01)
            weighted = centered.T * weights * candidate_list.weight / total_weight
            gram, moments = gram + weighted @ centered, moments + weighted @ targets
        slopes = np.linalg.solve(gram, moments) / scales
    return dict(zip(names, slopes.tolist(), strict=True))


def fit_coefficients(lists: Iterable[CandidateList], omitted: str | None = None) -> Coefficients:
    lists = list(lists)
    names = [name for name in lists[0].features if name != omitted]
    return {
        regime: fit_ridge(
            [
                candidate_list
                for candidate_list in lists
                if candidate_list.is_low_dimensional == is_low
            ],
            names,
        )
        for is_low, regime in REGIMES.items()
    }


def get_fold(family: str) -> int:
    return zlib.crc32(family.encode()) % FOLD_COUNT


def fit_folds(lists: Sequence[CandidateList], omitted: str | None = None) -> list[Coefficients]:
    """Return for each fold the coefficients that were fitted without its families."""
    return [
        fit_coefficients(
            (candidate_list for candidate_list in lists if get_fold(candidate_list.family) != fold),
            omitted,
        )
        for fold in range(FOLD_COUNT)
    ]


def ablate_features(lists: Sequence[CandidateList]) -> pd.DataFrame:
    """Return the cross-validated expected score that each regime loses without each feature."""

    def cross_validate(omitted: str | None) -> pd.Series:
        folds, records = fit_folds(lists, omitted), []
        for candidate_list in lists:
            regime = REGIMES[candidate_list.is_low_dimensional]
            slopes = pd.Series(folds[get_fold(candidate_list.family)][regime])
            qualities = candidate_list.features[slopes.index].to_numpy() @ slopes.to_numpy()
            score = special.softmax(qualities / TEMPERATURE) @ candidate_list.scores
            records.append((regime, candidate_list.weight * score, candidate_list.weight))
        totals = (
            pd.DataFrame(records, columns=["regime", "score", "weight"]).groupby("regime").sum()
        )
        return totals["score"] / totals["weight"]

    baseline = cross_validate(None)
    return pd.DataFrame({name: baseline - cross_validate(name) for name in lists[0].features}).T
