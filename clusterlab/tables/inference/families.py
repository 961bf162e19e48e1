"""Group similar columns into families, and select the columns to cluster by default."""

import re
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from clusterlab.runtime.indices import sample_evenly_spaced_indices
from clusterlab.tables.inference.cues import Cue, find_header_cues
from clusterlab.tables.inference.paradata import find_paradata
from clusterlab.tables.metadata import Column, Kind

DEMOGRAPHICS_TITLE = "Demographics"
_MIN_BATTERY_SIZE = 5
_MAX_SCALE_POINTS = 11
_MAX_MISSING_FRACTION = 0.7
_MAX_SURVEY_COLUMNS = 1000
_DEMOGRAPHIC_PATTERN = re.compile(
    r"\b(age|aged|sex|gender|educ\w*|degree|income|marital|married|partner|dependents?|children"
    r"|senior|kids|race\w*|ethnic\w*|religion|occupation|employment|household|region|country|city"
    r"|alter|geschlecht|edad|sexo|âge|sexe)\b"
)


@dataclass(frozen=True)
class Family:
    title: str
    columns: tuple[str, ...]


@dataclass(frozen=True)
class _ColumnGroups:
    """A partition of the names of the clusterable columns."""

    batteries: list[list[str]]
    """Groups of questions that share one answer set."""
    numbers: list[str]
    categories: list[str]
    demographics: list[str]
    """Filled only for surveys; otherwise these columns are in `numbers` or `categories`."""
    coordinates: list[str]
    texts: list[str]


def find_families(columns: Sequence[Column], frame: pd.DataFrame) -> tuple[Family, ...]:
    """Group `columns`, except the derived ones and metadata."""
    paradata = find_paradata(columns)
    columns = [c for c in columns if not c.derived_from and c.name not in paradata]
    groups, columns_by_name = (
        _group_columns(columns, frame),
        {column.name: column for column in columns},
    )
    titled_groups = [
        (
            _format_battery_title([columns_by_name[column_name] for column_name in names], frame),
            names,
        )
        for names in groups.batteries
    ]
    titled_groups += [
        ("Other numbers" if groups.batteries else "Measurements", groups.numbers),
        ("Other categories" if groups.batteries else "Categories", groups.categories),
        (DEMOGRAPHICS_TITLE, groups.demographics),
        ("Places", groups.coordinates),
        *((f"Text: {name}", [name]) for name in groups.texts),
    ]
    return tuple(Family(title, tuple(names)) for title, names in titled_groups if names)


def select_default_columns(columns: Sequence[Column], frame: pd.DataFrame) -> set[str]:
    """Return the names of the `columns` to cluster by default; empty if none is clusterable."""
    groups, column_indices = (
        _group_columns(columns, frame),
        {column.name: index for index, column in enumerate(columns)},
    )
    questions = [name for battery in groups.batteries for name in battery]
    other_names = [*groups.numbers, *groups.categories]
    if groups.coordinates and len(questions) + len(groups.numbers) < 3:
        return set(groups.coordinates)
    if groups.texts and not questions:
        text_name = max(groups.texts, key=lambda name: frame[name].str.len().sum())
        if len(other_names) < 2 or _is_main_text(frame[text_name], groups, frame):
            return {text_name}
    if questions and len(questions) >= (2 if groups.demographics else 4) * len(other_names):
        # Columns before or after a survey's questions are background variables too, unless
        # they are rating scales.
        first_index, last_index = (
            extremum(column_indices[name] for name in questions) for extremum in (min, max)
        )
        interleaved_names = [
            name
            for name in other_names
            if first_index < column_indices[name] < last_index
            or _is_worded_scale(columns[column_indices[name]])
        ]
        return {*questions, *interleaved_names, *([] if groups.demographics else groups.numbers)}
    all_names = {*questions, *other_names}
    numeric_names = {
        name for name in all_names if columns[column_indices[name]].kind != Kind.CATEGORY
    }
    code_column_count = (
        sum(_is_code_column(frame[name]) for name in numeric_names)
        if len(all_names) > len(numeric_names) + 2
        else 0
    )
    if (
        len(all_names) - len(numeric_names) + code_column_count
        >= max(len(numeric_names) - code_column_count, 4)
        or not numeric_names
    ):
        return all_names or {
            candidate.name
            for candidate in columns
            if candidate.kind in (Kind.CATEGORY, Kind.ORDERED)
        }
    return numeric_names


def _is_worded_scale(column: Column) -> bool:
    return column.kind == Kind.ORDERED and not re.search(r"\d", "".join(column.levels))


def _is_main_text(texts: pd.Series, groups: _ColumnGroups, frame: pd.DataFrame) -> bool:
    """Return whether most rows have a text, many distinct, and the other columns only tag it.

    Clustering a score, a few categories or a count that is mostly 0 only reproduces them.
    """
    rows = sample_evenly_spaced_indices(len(frame), 5000)
    if len(groups.numbers) > 2 or len(groups.categories) > 3:
        return False
    shares = (frame[name].iloc[rows].value_counts(normalize=True) for name in groups.numbers)
    has_measurement = any(len(s) > _MAX_SCALE_POINTS and s.iloc[0] < 0.8 for s in shares)
    sample = texts.iloc[rows]
    is_dense = sample.count() >= 0.7 * len(rows) and sample.nunique() >= 0.3 * len(rows)
    return is_dense and not has_measurement


def _is_code_column(values: pd.Series) -> bool:
    """Return whether `values` has at most four distinct numbers, which may be category codes."""
    return (
        values.dtype.kind == "f"
        and values.iloc[sample_evenly_spaced_indices(len(values), 5000)].nunique() <= 4
    )


def _group_columns(columns: Sequence[Column], frame: pd.DataFrame) -> _ColumnGroups:
    usable = [column for column in columns if _is_clusterable(column)]
    batteries: list[list[str]] = []
    if len(usable) <= _MAX_SURVEY_COLUMNS:
        counts = frame.count().to_dict()
        dense_columns = [
            candidate
            for candidate in usable
            if counts[candidate.name] >= (1 - _MAX_MISSING_FRACTION) * len(frame)
        ]
        # Keep sparse columns if they are the majority.
        usable = dense_columns if 2 * len(dense_columns) >= len(usable) else usable
        questions = _find_question_parts(usable)
        part_names = {name for parts in questions for name in parts}
        batteries = _find_batteries([c for c in usable if c.name not in part_names], frame)
        batteries += questions
    question_names = {name for battery in batteries for name in battery}
    other_columns = [column for column in usable if column.name not in question_names]
    is_survey = 4 * len(question_names) >= len(usable) > 0
    demographic_names = [
        candidate.name for candidate in other_columns if is_survey and _is_demographic(candidate)
    ]
    other_columns = [column for column in other_columns if column.name not in demographic_names]
    return _ColumnGroups(
        batteries,
        numbers=[column.name for column in other_columns if column.kind != Kind.CATEGORY],
        categories=[column.name for column in other_columns if column.kind == Kind.CATEGORY],
        demographics=demographic_names,
        coordinates=[
            candidate.name
            for candidate in columns
            if candidate.kind in (Kind.LATITUDE, Kind.LONGITUDE)
        ],
        texts=[column.name for column in columns if column.kind == Kind.TEXT],
    )


def _is_clusterable(column: Column) -> bool:
    """Return whether `column` can be clustered.

    Class labels are excluded, as they leak the result.
    """
    if column.kind in (Kind.CATEGORY, Kind.ORDERED):
        return Cue.LABEL not in find_header_cues(column.name)
    return column.kind == Kind.MEASURE


def _is_demographic(column: Column) -> bool:
    """Return whether `column` has a demographic name. Over six words is a question instead."""
    words = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", column.name).casefold())
    return len(words) <= 6 and bool(_DEMOGRAPHIC_PATTERN.search(" ".join(words)))


def _find_batteries(columns: Sequence[Column], frame: pd.DataFrame) -> list[list[str]]:
    names_by_answers: dict[frozenset[Hashable], list[str]] = defaultdict(list)
    for column in columns:
        if answers := _get_answer_set(column, frame):
            names_by_answers[answers].append(column.name)
    # Merge a question whose answers are a subset into the larger battery.
    for answers in sorted(names_by_answers, key=len):
        supersets = [
            other_answers
            for other_answers in names_by_answers
            if answers < other_answers and len(answers) > 2
        ]
        if supersets and len(names_by_answers[answers]) < _MIN_BATTERY_SIZE:
            names_by_answers[min(supersets, key=len)] += names_by_answers.pop(answers)
    column_indices = {column.name: index for index, column in enumerate(columns)}
    batteries = [
        sorted(names, key=column_indices.__getitem__) for names in names_by_answers.values()
    ]
    demographic_names = (
        {column.name for column in columns if _is_demographic(column)} if batteries else set()
    )
    for (
        names
    ) in batteries:  # Trim only the ends: inside a battery, "education spending" is a question.
        for end_index in (0, -1):
            while names and names[end_index] in demographic_names:
                names.pop(end_index)
    return [names for names in batteries if len(names) >= _MIN_BATTERY_SIZE]


def _find_question_parts(columns: Sequence[Column]) -> list[list[str]]:
    """Group the parts of a numbered question, such as q12_1 to q12_9, whose answers differ."""
    columns_by_stem: dict[str, list[Column]] = defaultdict(list)
    for column in columns:
        if column.kind == Kind.CATEGORY and (stem := _get_question_stem(column.name)):
            columns_by_stem[stem].append(column)
    return [
        [part.name for part in parts]
        for parts in columns_by_stem.values()
        if len(parts) >= _MIN_BATTERY_SIZE and not _have_shared_levels(parts)
    ]


def _have_shared_levels(columns: Sequence[Column]) -> bool:
    """Return whether one of `columns` has the levels of all the others."""
    level_sets = [set(column.levels) for column in columns]
    return set().union(*level_sets) in level_sets


def _get_question_stem(name: str) -> str:
    """Return "q12" for a `name` such as "q12_3", and "" for any other."""
    match = re.fullmatch(r"(\w*\d)[_.]\d+", name)
    return match[1] if match else ""


def _get_answer_set(column: Column, frame: pd.DataFrame) -> frozenset[Hashable]:
    """Return the levels of `column`, or its integer range if that is a short scale; else empty."""
    if column.kind != Kind.MEASURE:
        return frozenset(map(str.casefold, column.levels[: _MAX_SCALE_POINTS + 1]))
    values = frame[column.name].to_numpy()
    for chunk in (values[:100], values):  # The first 100 rows reject most measurements.
        low, high = np.fmin.reduce(chunk), np.fmax.reduce(chunk)
        if high - low >= _MAX_SCALE_POINTS or (np.floor(chunk) < chunk).any():
            return frozenset()
    return frozenset(range(int(low), int(high) + 1))


def _format_battery_title(battery: list[Column], frame: pd.DataFrame) -> str:
    first_column = battery[0]
    if first_column.kind == Kind.MEASURE:
        values = frame[[column.name for column in battery]].to_numpy()
        return f"Answers from {np.nanmin(values):g} to {np.nanmax(values):g}"
    levels = max((column.levels for column in battery), key=len)
    stem = _get_question_stem(first_column.name)
    if stem and not _have_shared_levels(battery):
        return f"Question {stem}"
    if first_column.kind == Kind.ORDERED:
        return f"Answers from {levels[0]} to {levels[-1]}"
    return f"Answers of {' / '.join(levels[:3])}{' …' if len(levels) > 3 else ''}"
