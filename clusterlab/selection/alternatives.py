"""Select candidates that cover the likely readings of a table, and title them by their columns."""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from clusterlab.evaluation.scores import compute_adjusted_rand, compute_cluster_means
from clusterlab.runtime.array_types import FloatArray, IntArray
from clusterlab.runtime.formatting import format_count
from clusterlab.selection.boundaries import assign_noise
from clusterlab.selection.search import ScoredCandidate, SearchResult, TableSearch

MAX_ALTERNATIVES = 5
MAX_AGREEMENT = 0.8
"""The adjusted Rand index from which two clusterings count as the same reading."""
_TEMPERATURE = 0.07
_MAX_NAME_LENGTH = 28
_SUBJECTS = {"map": "location", "series": "course over time", "text": "topic", "ratings": "taste"}


def select_alternatives(result: SearchResult, answer: ScoredCandidate) -> list[ScoredCandidate]:
    """Greedily maximize the expected agreement of the closest shown candidate with the best one."""
    weights, agreement = result.compute_weights(_TEMPERATURE), result.agreement
    coverage = agreement[result.candidates.index(answer)]
    is_allowed = np.array(
        [candidate.violations <= {"screening"} for candidate in result.candidates]
    )
    selected: list[ScoredCandidate] = []
    # The margin allows for the difference between the sample's labels and the whole table's.
    while (is_open := is_allowed & (coverage < MAX_AGREEMENT - 0.03)).any():
        gains = np.maximum(agreement, coverage) @ weights
        index = int(np.where(is_open, gains.round(9), -np.inf).argmax())
        selected.append(result.candidates[index])
        coverage = np.maximum(coverage, agreement[index])
        if len(selected) == MAX_ALTERNATIVES:
            break
    return selected


def build_titles(search: TableSearch, candidates: Sequence[ScoredCandidate]) -> list[str]:
    """Return a distinct title for each candidate, such as "By overall size: 2 groups"."""
    titles: list[str] = []
    used_subjects: set[str] = set()
    for candidate in candidates:
        subjects = list(_generate_subjects(search, candidate))
        if " and " in subjects[0]:  # Any pair of leading columns will do, so prefer a new one.
            subjects.sort(key=used_subjects.__contains__)
        options = [f"By {subject}: {format_count(candidate.k, 'group')}" for subject in subjects]
        options += [f"{options[0]}, version {number}" for number in range(2, len(candidates) + 1)]
        titles.append(next(title for title in options if title not in titles))
        used_subjects.add(subjects[0])
    return titles


def _generate_subjects(search: TableSearch, candidate: ScoredCandidate) -> Iterator[str]:
    """Yield phrases for what `candidate` separates, best first."""
    sample = search.sample
    if not sample.has_column_profile:
        yield _SUBJECTS.get(search.prepared.data_kind.name, "overall similarity")
        return
    labels = assign_noise(sample.space, candidate.labels)
    effect_sizes = sample.compute_effect_sizes(labels)
    order = np.argsort(-effect_sizes, kind="stable")
    is_strong = effect_sizes >= 0.5 * effect_sizes.max()
    if effect_sizes.max() < 0.15 and search.result.is_low_dimensional:
        yield "shape"  # Such as concentric rings, whose means coincide.
    elif candidate.variant == "shares":
        yield "proportions"
    elif (
        not sample.is_categorical.any()
        and is_strong.sum() >= max(3, 0.6 * len(order))
        and _is_ordered_alike(sample.column_profile[0][:, is_strong], labels)
    ):
        yield "overall size" if np.nanmax(np.abs(sample.values)) > 10 else "overall level"
    names = {index: _shorten_name(sample.inputs[index].name) for index in order[:4]}
    if is_strong.sum() == 1:
        yield names[order[0]]
    leading = [index for rank, index in enumerate(order[:4]) if rank < 2 or is_strong[index]]
    for pair in combinations(leading, 2):
        yield " and ".join(names[index] for index in sorted(pair))


def _is_ordered_alike(columns: FloatArray, labels: IntArray) -> bool:
    """Return whether the cluster means rise together in all `columns`."""
    means = compute_cluster_means(columns, labels) * np.sqrt(np.bincount(labels))[:, None]
    common = means.mean(axis=1)
    return bool(np.square(common).sum() >= 0.9 * np.square(means).sum() / columns.shape[1])


def _shorten_name(name: str) -> str:
    """Drop a unit in parentheses, and truncate."""
    name = " ".join(re.sub(r"(?<=\S) *\(.*\)$", "", name).replace("_", " ").split())
    return name if len(name) <= _MAX_NAME_LENGTH else f"{name[: _MAX_NAME_LENGTH - 1]}…"


def find_distinct_labelings(labelings: Sequence[IntArray]) -> list[int]:
    """Return the indices of up to five `labelings` that differ from the first and each other."""
    kept = [0]
    for index, labels in enumerate(labelings[1:], 1):
        if all(compute_adjusted_rand(labels, labelings[other]) < MAX_AGREEMENT for other in kept):
            kept.append(index)
    return kept[1 : MAX_ALTERNATIVES + 1]
