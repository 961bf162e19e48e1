"""Detect and validate the reserved roles, outcome and survey weight, which are never clustered."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from clusterlab.runtime.errors import ClusterlabError
from clusterlab.runtime.formatting import format_count
from clusterlab.tables.inference.cues import normalize_header
from clusterlab.tables.inference.parsing import to_numbers
from clusterlab.tables.metadata import Column, Kind, Role

RESERVED_ROLES = (Role.OUTCOME, Role.WEIGHT)
EVENT_PATTERN = (
    r"churn(?:ed)?|attrit(?:ion|ed)|exited|cancell?ed|lapsed|left|renewed|retained|converted"
    r"|conversion|respon(?:se|ded)|purchased|bought|subscribed|default(?:ed)?|fraud(?:ulent)?"
    r"|survived|died|death|dead|readmitted|relapsed?|dropout|dropped out|passed|success"
)
"""Matches the names of outcome events for a customer, patient or student."""
_OUTCOME_PATTERN = re.compile(
    rf"(?:(?:is|has|did|was|customer|loan) )?(?:{EVENT_PATTERN}|outcome|target)"
    r"(?: (?:flag|label|value|status|event|yn|ind|indicator|next month|next year))?"
)
_WEIGHT_PATTERN = "(?:weights?|wts?|wgts?|wghts?)"
_SURVEY_WEIGHT_PATTERN = re.compile(
    r"(?:.* )?(?:sampling|survey|design|respondent|probability|raking|raked|rim|expansion"
    rf"|calibration|post ?strat\w*) ?{_WEIGHT_PATTERN}(?: .*)?"
    r"|(?:weight(?:ing)?|grossing|expansion) factor"
    r"|pweight|dweight|anweight|pspwght|fnlwgt|perwt|hhwt|wtssall|wt(?:int|mec)\dyr|sampwt"
)
# These can also be masses, so their values decide.
_AMBIGUOUS_WEIGHT_PATTERN = re.compile(
    r"(?P<qualifier>sample|final|case|person|household|population)? ?"
    rf"(?:{_WEIGHT_PATTERN}|weighting|w8|gewicht|poids|peso)(?: ?(?:\d+|final|all|norm\w*))?"
)
_CLUSTERABLE_KINDS = (Kind.MEASURE, Kind.ORDERED, Kind.CATEGORY, Kind.TEXT)
_MAX_COLUMNS = 2000


def assign_reserved_roles(columns: Sequence[Column], frame: pd.DataFrame) -> Sequence[Column]:
    """Assign the weight and outcome roles, provided that other `columns` remain to cluster."""
    if len(columns) > _MAX_COLUMNS:
        return columns
    candidates_by_role = {
        Role.WEIGHT: [column for column in columns if _is_weight_column(column, frame)],
        Role.OUTCOME: [column for column in columns if _is_outcome(column)],
    }
    reasons = {Role.WEIGHT: "survey weights", Role.OUTCOME: "looks like an outcome"}
    for role, candidates in candidates_by_role.items():
        clusterable_count = sum(
            column.kind in _CLUSTERABLE_KINDS and column.role not in RESERVED_ROLES
            for column in columns
        )
        # Over two outcome candidates indicate yes/no questions; several weights are all weights.
        if clusterable_count <= len(candidates) or (role == Role.OUTCOME and len(candidates) > 2):
            continue
        if candidates and role not in (column.role for column in columns):
            selected = candidates[-1] if role == Role.OUTCOME else candidates[0]
            updated = replace(selected, role=role, reason=reasons[role])
            columns = [updated if column is selected else column for column in columns]
    return columns


def is_reserved(column: Column) -> bool:
    """Return whether `column` has a reserved role or is an additional survey weight."""
    return column.role in RESERVED_ROLES or (
        column.kind == Kind.MEASURE
        and bool(_SURVEY_WEIGHT_PATTERN.fullmatch(normalize_header(column.header)))
    )


def may_hold_weights(column: Column, frame: pd.DataFrame) -> bool:
    """Return whether `column` has a header such as "weight" and values that could be survey
    weights.
    """
    words = normalize_header(column.header)
    if column.kind != Kind.MEASURE or not _AMBIGUOUS_WEIGHT_PATTERN.fullmatch(words):
        return False
    return _has_unit_mean(frame[column.name], 0.1) or _is_mostly_answers(frame)


def validate_role(column: Column, role: Role, cells: pd.Series) -> None:
    """Raise if `role` is outcome or weight and `cells` are invalid for it."""
    if role == Role.OUTCOME and column.kind not in (Kind.MEASURE, Kind.ORDERED, Kind.CATEGORY):
        raise ClusterlabError(
            f"“{column.name}” cannot be the outcome, which must hold numbers or categories that "
            "differ between rows. Choose another column."
        )
    if role != Role.WEIGHT:
        return
    values = None if column.kind in (Kind.ORDERED, Kind.DATE) else to_numbers(cells)
    if values is None:
        raise ClusterlabError(
            f"“{column.name}” holds no numbers, so it cannot weight the rows. Choose another."
        )
    if problems := describe_invalid_weights(values):
        raise ClusterlabError(
            f"“{column.name}” cannot weight the rows: it has {problems}. Correct the file; "
            "a weight "
            "of 0 leaves a row out of the figures."
        )
    if not values.any():
        raise ClusterlabError(f"Every weight in “{column.name}” is 0. Choose another column.")


def describe_invalid_weights(values: np.ndarray) -> str:
    """Return text such as "2 missing weights and 1 negative weight", or "" if
    `values` are valid.
    """
    counts = {"missing weight": (~np.isfinite(values)).sum(), "negative weight": (values < 0).sum()}
    return " and ".join(format_count(count, problem) for problem, count in counts.items() if count)


def _is_weight_column(column: Column, frame: pd.DataFrame) -> bool:
    if column.kind != Kind.MEASURE:
        return False
    words = normalize_header(column.header)
    if match := _AMBIGUOUS_WEIGHT_PATTERN.fullmatch(words):
        # The weights of a survey's subsample drift from 1.
        tolerance = 0.3 if _is_mostly_answers(frame) else 0.1 if match["qualifier"] else 0.002
        return _has_unit_mean(frame[column.name], tolerance)
    return bool(_SURVEY_WEIGHT_PATTERN.fullmatch(words) and (frame[column.name] > 0).any())


def _has_unit_mean(cells: pd.Series, tolerance: float) -> bool:
    return bool(abs(cells[cells >= 0].mean() - 1) < tolerance)


def _is_mostly_answers(frame: pd.DataFrame) -> bool:
    """Return whether most columns of `frame` are categories or short scales."""
    answer_count = sum(
        isinstance(cells.dtype, pd.CategoricalDtype)
        or cells.iloc[:5000].nunique() <= 11 < len(cells)
        for _, cells in frame.items()
    )
    return answer_count > 0.7 * frame.shape[1]


def _is_outcome(column: Column) -> bool:
    words = normalize_header(column.header)
    if column.kind == Kind.CATEGORY and len(column.levels) == 2:
        return bool(_OUTCOME_PATTERN.fullmatch(words))
    return words == "outcome" and column.kind in (Kind.MEASURE, Kind.ORDERED, Kind.CATEGORY)
