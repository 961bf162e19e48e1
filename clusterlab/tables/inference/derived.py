"""Find the columns that are functions of others: copies, codes, bands and totals.

A relation must hold in every row, to within the rounding of the cells, so two measurements that
are merely correlated both stay. Candidates come from a sample of rows, and only those are checked
on the whole table.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from clusterlab.runtime.formatting import format_list
from clusterlab.runtime.indices import sample_evenly_spaced_indices
from clusterlab.tables.inference.cues import Cue, find_header_cues, normalize_header
from clusterlab.tables.inference.relations import (
    Measure,
    find_copy_candidates,
    find_linear_dependencies,
    find_transform,
)
from clusterlab.tables.metadata import Column, Kind

_MIN_ROWS = 20
_MAX_COLUMNS = 2500
_SAMPLE_SIZE = 1000
_MAX_BANDED_PAIRS = 2000
_MAX_WEIGHTED_COLUMNS = 30
"""In wider tables, such as spectra, neighboring columns predict each other by smoothness."""
_DIFFERENCE_PATTERN = re.compile(
    r"\b(?:profit|net|diff|difference|change|delta|margin|balance|range|gap|duration|remaining)\b"
)


class Derivation(NamedTuple):
    name: str
    sources: tuple[str, ...]
    reason: str
    is_copy: bool = True
    """Whether it has one source, which describes the clusters as well as it would."""


def find_derived_columns(columns: Sequence[Column], frame: pd.DataFrame) -> dict[str, Derivation]:
    """Map the name of each derived one of `columns` to its derivation."""
    is_array = all(column.header.isdigit() for column in columns)
    if len(frame) < _MIN_ROWS or len(columns) > _MAX_COLUMNS or is_array:
        return {}
    rows = sample_evenly_spaced_indices(len(frame), _SAMPLE_SIZE)
    measures = [
        Measure(column.name, frame[column.name].to_numpy(), rows)
        for column in columns
        if column.kind == Kind.MEASURE and not column.period
    ]
    derived = {entry.name: entry for entry in _find_copies(measures)}
    max_levels = max(len(column.levels) for column in columns)
    excluded_names = {*derived, *(m.name for m in measures if m.has_more_values(max_levels))}
    remaining = [column for column in columns if column.name not in excluded_names]
    derived |= {entry.name: entry for entry in _find_codes(remaining, frame, rows)}
    measures = [measure for measure in measures if measure.name not in derived]
    scales = [c for c in columns if c.kind == Kind.ORDERED and c.name not in derived]
    derived |= {entry.name: entry for entry in _find_bands(scales, measures, frame)}
    return derived | {entry.name: entry for entry in _find_totals(measures)}


def format_derived_note(columns: Sequence[Column]) -> str:
    """Return a sentence on the derived `columns`, or "" if there are none."""
    names = [column.name for column in columns if column.derived_from]
    if not names:
        return ""
    return (
        "So that each quantity counts once, what follows from other columns does not cluster by "
        f"default: {format_list(names, 3)}."
    )


def _find_copies(measures: Sequence[Measure]) -> Iterator[Derivation]:
    """Yield each measure that transforms another. The original is the earlier, unless it is a
    z-score or a logarithm of the later, or has fewer values.
    """
    copy_names: set[str] = set()
    for earlier, later in find_copy_candidates(measures):
        if not copy_names.isdisjoint((earlier.name, later.name)):
            continue
        pairs = [(earlier, later), (later, earlier)]
        for source, copy in sorted(pairs, key=lambda pair: pair[0].is_standardized):
            if transform := find_transform(source, copy):
                copy_names.add(copy.name)
                yield Derivation(copy.name, (source.name,), f"{transform} “{source.name}”")
                break


def _find_codes(
    columns: Sequence[Column], frame: pd.DataFrame, rows: np.ndarray
) -> Iterator[Derivation]:
    """Yield each column that divides the rows exactly as a column of labels does."""
    if not any(map(_has_labels, columns)):
        return
    columns_by_partition: dict[bytes, list[Column]] = defaultdict(list)
    for column in columns:
        if column.kind in (Kind.MEASURE, Kind.CATEGORY, Kind.ORDERED) and not column.option:
            codes = pd.factorize(frame[column.name].array[rows])[0]
            counts = np.bincount(codes + 1)[1:]
            row_count, mode_count = int(counts.sum()), int(counts.max(initial=0))
            if row_count >= max(3 * len(counts), mode_count + _MIN_ROWS // 2):
                columns_by_partition[codes.tobytes()].append(column)
    for group in columns_by_partition.values():
        # Keep a scale before a category, and then the fullest wording.
        label = max(
            filter(_has_labels, group),
            key=lambda column: (column.kind == Kind.ORDERED, len("".join(column.levels))),
            default=None,
        )
        for column in group if label else ():
            assert label is not None
            if _is_code_of(column, label, frame, rows):
                yield Derivation(column.name, (label.name,), f"a code for “{label.name}”")


def _has_labels(column: Column) -> bool:
    return any(not level.lstrip("-").isdigit() for level in column.levels)


def _is_code_of(column: Column, label: Column, frame: pd.DataFrame, rows: np.ndarray) -> bool:
    """Return whether `column` only renames the levels of `label`.

    Two columns of words are separate facts, and a price for each plan is an amount.
    """
    is_named_alike = normalize_header(label.header) in normalize_header(column.header)
    has_words = any(re.search(r"[a-z]{2}", level) for level in column.levels)
    if column.levels == label.levels or (has_words and not is_named_alike):
        return False
    if column.kind == Kind.MEASURE:
        measure = Measure(column.name, frame[column.name].to_numpy(), rows)
        span = np.nanmax(measure.sample) - np.nanmin(measure.sample)
        is_code = measure.resolution == 1 and (span < 2 * len(label.levels) or is_named_alike)
        is_amount = Cue.AMOUNT in find_header_cues(column.header)
        if not (measure.is_standardized or (is_code and not is_amount)):
            return False
    return np.array_equal(*(pd.factorize(frame[other.name])[0] for other in (column, label)))


def _find_bands(
    scales: Sequence[Column], measures: Sequence[Measure], frame: pd.DataFrame
) -> Iterator[Derivation]:
    """Yield each of `scales` whose levels are consecutive intervals of one of `measures`."""
    for scale in scales if len(scales) * len(measures) <= _MAX_BANDED_PAIRS else ():
        codes = frame[scale.name].cat.codes.to_numpy()
        for measure in measures:
            if _is_banded(codes[measure.rows], measure.sample) and _is_banded(
                codes, measure.values
            ):
                yield Derivation(scale.name, (measure.name,), f"bands of “{measure.name}”", False)
                break


def _is_banded(codes: np.ndarray, values: np.ndarray) -> bool:
    is_present = (codes >= 0) & ~np.isnan(values)
    codes, values = codes[is_present], values[is_present]
    levels = np.flatnonzero(np.bincount(codes))
    if len(levels) < 3 or len(values) < max(_MIN_ROWS, 0.5 * len(is_present)):
        return False
    bounds = np.array([(band.min(), band.max()) for band in (values[codes == c] for c in levels)])
    return any((np.diff(ordered.ravel()) >= 0).all() for ordered in (bounds, bounds[::-1]))


def _find_totals(measures: Sequence[Measure]) -> list[Derivation]:
    """Return one column of each linear dependency, unless most `measures` are in one.

    Shares that add up to a constant all stay, since none is a function of the others by design.
    """
    totals: dict[str, Derivation] = {}
    dependencies = find_linear_dependencies(measures)
    for terms, weights in dependencies if 2 * len(dependencies) <= len(measures) else ():
        is_positive = weights > 0
        is_odd = is_positive if 2 * is_positive.sum() < len(terms) else ~is_positive
        parts = np.abs(weights[~is_odd])
        is_plain_sum = is_odd.sum() <= 1 and np.ptp(parts) < 0.02 * parts.max()
        if not is_odd.any() or not (is_plain_sum or len(measures) <= _MAX_WEIGHTED_COLUMNS):
            continue
        is_difference = _DIFFERENCE_PATTERN.search(normalize_header(terms[-1].name))
        is_total = is_plain_sum and not is_difference and terms[is_odd.argmax()].name not in totals
        name = terms[is_odd.argmax() if is_total else -1].name
        sources = tuple(term.name for term in terms if term.name != name)
        relation = "the total or mean of" if is_total else "computed from"
        totals[name] = Derivation(name, sources, f"{relation} {format_list(sources, 3)}", False)
    return list(totals.values())
