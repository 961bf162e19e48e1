"""Encode columns as numeric traits for comparing clusters, and format their values.

A numeric column is one trait. A categorical column has a 0/1 indicator trait per level, and a text
column has one per distinctive phrase.
"""

import math
import re
from collections.abc import Hashable, Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple

import numpy as np
import pandas as pd

from clusterlab.explanation.phrases import find_key_phrases, index_phrases
from clusterlab.explanation.rating_scales import RatingScale, detect_rating_scales
from clusterlab.explanation.sampling import StratifiedSample
from clusterlab.explanation.titles import extract_distinct_parts, shorten_text
from clusterlab.preparation import PreparedData
from clusterlab.preparation.metric_selection import _FALSE_WORDS as NO
from clusterlab.preparation.metric_selection import _TRUE_WORDS as YES
from clusterlab.runtime.array_types import FloatArray, IntArray
from clusterlab.runtime.formatting import format_value
from clusterlab.tables.inference.circular import format_circular_value, unwrap_values
from clusterlab.tables.inference.cues import Cue, find_header_cues
from clusterlab.tables.table import Column, Kind, Layout, Role, Table

_MAX_LEVELS = 32
_MAX_LEVEL_LENGTH = 300
_MAX_TITLES = 500
_MAX_PHRASES = 300
_MAX_PHRASES_PER_CLUSTER = 4
_ABSENCE_PATTERN = re.compile(r"(?i)no (?!answer|opinion|position|response|longer)\w+ \w")
_QUESTION_PATTERN = re.compile(r"\?|^(I|We|My) |(\S+ +){6}")
_PHRASE_PATTERN = re.compile(r"\?|(\S+ +){3}|^(I|We|My) ")


class TraitType(Enum):
    AMOUNT = auto()
    YEAR = auto()
    DATE = auto()
    CIRCULAR = auto()
    STEP = auto()
    RATING = auto()
    LEVEL = auto()
    WORD = auto()


class Trait(NamedTuple):
    column: str
    form: TraitType
    level: str = ""
    """The level of a category, or the word."""
    steps: Sequence[str] = ()
    """The steps of a scale in order, or all the levels of a category."""
    scale: RatingScale | None = None
    """The scale of its battery, if it is in one."""
    raw_level: Hashable = None
    """The level as stored in the table."""
    column_title: str = ""
    """The column's display title: its question text if the file has one, with any unit."""
    short_title: str = ""
    """The readable `column_title` without the text shared with the rest of its battery."""
    period: float = 0.0
    cut_point: float = 0.0
    """As in `Column`. Circular values run from `cut_point` to `cut_point` + `period`."""
    key_ranks: tuple[tuple[int, int], ...] = ()
    """For a phrase: each cluster of which it is a key phrase, and its rank there."""

    @property
    def answer(self) -> bool | None:
        """True for the yes of a yes-or-no question, False for its no, and otherwise None."""
        levels = {level.casefold() for level in self.steps}
        if self.form != TraitType.LEVEL or not (levels & YES and levels & NO) or "2" in levels:
            return None
        if "1" in levels and Cue.CATEGORY in find_header_cues(
            self.column
        ):  # Codes, as under "sex".
            return None
        return (
            True if self.level.casefold() in YES else False if self.level.casefold() in NO else None
        )

    @property
    def is_absence(self) -> bool:
        """Whether `level` is a self-contained negation, such as "No internet service"."""
        return bool(_ABSENCE_PATTERN.match(self.level)) and self.form == TraitType.LEVEL

    @property
    def label(self) -> str:
        """The short form of `title`, which omits the "yes" level of a binary column."""
        if self.form == TraitType.WORD:
            return self.title
        omits_level = not self.is_share or (self.answer and len(self.steps) == 2)
        return self.short_title if omits_level else f"{self.short_title}: {self.level}"

    @property
    def is_share(self) -> bool:
        return self.form in (TraitType.LEVEL, TraitType.WORD)

    @property
    def title(self) -> str:
        if self.form == TraitType.WORD:
            return f"“{self.level}”"
        return f"{self.column_title}: {self.level}" if self.is_share else self.column_title

    @property
    def is_phrase(self) -> bool:
        """Whether `column_title` is a question or statement, which cannot take an adjective."""
        return bool(_PHRASE_PATTERN.search(self.column_title))

    @property
    def is_question(self) -> bool:
        """Whether `column_title` is a whole sentence, which is stricter than `is_phrase`."""
        return bool(_QUESTION_PATTERN.search(self.column_title))

    @property
    def inline_title(self) -> str:
        """`short_title` for use inside a sentence, quoted if it is a phrase."""
        return f"“{self.short_title}”" if self.is_phrase else self.short_title

    def format_value(self, value: float, spread: float = math.inf) -> str:
        """Format `value` in the original units, with enough digits to resolve `spread`."""
        if not math.isfinite(value):
            return "–"
        if self.is_share:
            return format_percent(value)
        if self.form == TraitType.DATE:
            unit = "D" if spread > 2 else "m"
            return str(np.datetime64(round(value * 86_400), "s").astype(f"M8[{unit}]")).replace(
                "T", " "
            )
        if self.form == TraitType.CIRCULAR:
            return format_circular_value(value, self.period)
        if self.form == TraitType.STEP:
            return self.steps[round(value)]
        if self.form == TraitType.YEAR:
            return f"{value:.0f}"
        return f"{value:.1f}" if self.form == TraitType.RATING else format_number(value, spread)


def format_number(value: float, spread: float = math.inf) -> str:
    """Format `value` with three significant digits, or more if `spread` is relatively small."""
    if abs(value) < 1e-9 * spread < math.inf:
        return "0"
    magnitude = min(abs(value), 10 * spread or math.inf) or 1.0
    if not 1e-6 < magnitude < 1e15:
        return f"{value:.3g}"
    text = f"{value:,.{max(0, 2 - math.floor(math.log10(magnitude)))}f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def format_percent(fraction: float) -> str:
    """Format `fraction` as an integer percentage, using 0% and 100% only if exact."""
    if 1e-9 < fraction <= 0.005:
        return "<1%"
    return ">99%" if 0.995 <= fraction < 1 - 1e-9 else f"{fraction:.0%}"


def get_clustered_columns(prepared: PreparedData) -> list[str]:
    """Return the clustered column names, or [] for a distance or affinity matrix."""
    return [] if prepared.data_kind.is_pairwise else list(prepared.columns)


def get_descriptive_columns(prepared: PreparedData) -> list[str]:
    """Return the columns that were not clustered but can describe the clusters."""
    clustered_names = set(prepared.columns)
    return [
        column.name
        for column in prepared.table.columns
        if column.name not in clustered_names
        and column.role in (Role.DESCRIBE, Role.CLUSTER, Role.OUTCOME)
        and column.kind not in (Kind.ID, Kind.TEXT, Kind.CONSTANT)
    ]


def estimate_read_cost(column: Column) -> int:
    """Estimate the time to read one cell of `column`, relative to a numeric cell."""
    return 80 if column.kind == Kind.TEXT else min(len(column.levels), 8) or 1


def read_traits(
    prepared: PreparedData, columns: Sequence[str], sample: StratifiedSample
) -> tuple[tuple[Trait, ...], FloatArray]:
    """Return the traits of `columns` and their values, of shape (traits, sampled rows)."""
    table, rows = prepared.table, prepared.rows[sample.rows]
    text_columns = [name for name in columns if table.column(name).kind == Kind.TEXT]
    scales = detect_rating_scales(table, columns)
    short_titles = extract_distinct_parts(
        [column.title for column in (*map(table.column, columns), *table.columns[:_MAX_TITLES])]
    )
    traits = [
        trait._replace(
            column_title=table.column(name).title,
            short_title=short_titles[table.column(name).title],
        )
        for name in columns
        if name not in text_columns
        for trait in _build_column_traits(table, name, rows, scales.get(name))
    ]
    trait_value_pairs = [(trait, read_trait_values(table, trait, rows)) for trait in traits]
    if text_columns:
        trait_value_pairs += _generate_phrase_traits(prepared, text_columns[0], sample)
    values = np.array([row_values for _, row_values in trait_value_pairs], float).reshape(
        len(trait_value_pairs), len(rows)
    )
    return tuple(trait for trait, _ in trait_value_pairs), values


def _build_column_traits(
    table: Table, name: str, rows: IntArray, scale: RatingScale | None
) -> list[Trait]:
    column, dtype_kind = table.column(name), table.frame[name].dtype.kind
    if column.period and table.layout == Layout.RECORDS:
        return [Trait(name, TraitType.CIRCULAR, period=column.period, cut_point=column.cut_point)]
    if dtype_kind == "f":
        form = TraitType.YEAR if column.kind == Kind.YEAR else TraitType.AMOUNT
        is_rating = table.layout == Layout.RATINGS and column.role == Role.CLUSTER
        return [Trait(name, TraitType.RATING if is_rating else form, scale=scale)]
    if dtype_kind == "M":
        return [Trait(name, TraitType.DATE)]
    if column.kind == Kind.ORDERED:
        return [
            Trait(name, TraitType.STEP, steps=scale.steps if scale else column.levels, scale=scale)
        ]
    return build_level_traits(table, name, rows)


def build_level_traits(table: Table, name: str, rows: IntArray) -> list[Trait]:
    """Build a trait for each of the most frequent levels in `rows`, in level order."""
    cells = pd.Categorical(table.frame[name].array[rows])
    counts = np.bincount(cells.codes[cells.codes >= 0])
    frequent_codes = np.sort(np.argsort(-counts, kind="stable")[:_MAX_LEVELS])
    levels, steps = (
        cells.categories[frequent_codes[counts[frequent_codes] > 0]],
        table.column(name).levels,
    )
    return [
        Trait(
            name,
            TraitType.LEVEL,
            shorten_text(format_value(level), _MAX_LEVEL_LENGTH),
            steps,
            raw_level=level,
        )
        for level in levels
    ]


def read_trait_values(table: Table, trait: Trait, rows: IntArray) -> FloatArray:
    """Return the values of `trait` in the table's `rows`, with NaN for missing values.

    Word traits are not supported; `read_traits` reads those.
    """
    cells = table.frame[trait.column].array[rows]
    if trait.form == TraitType.LEVEL:
        return np.where(cells.isna(), np.nan, cells == trait.raw_level)
    if trait.form == TraitType.STEP:
        return np.append([*map(trait.steps.index, cells.categories)], np.nan)[cells.codes]
    if trait.form == TraitType.DATE:
        return (np.asarray(cells) - np.datetime64(0, "s")) / np.timedelta64(1, "D")
    values = np.where(np.isinf(np.asarray(cells)), np.nan, np.asarray(cells))
    return unwrap_values(values, trait.period, trait.cut_point) if trait.period else values


def _generate_phrase_traits(
    prepared: PreparedData, column: str, sample: StratifiedSample
) -> Iterator[tuple[Trait, FloatArray]]:
    """Return a trait and indicator for each key phrase of each cluster."""
    index = index_phrases(prepared, sample.rows)
    max_count = int(np.clip(_MAX_PHRASES // len(sample.sizes), 2, _MAX_PHRASES_PER_CLUSTER))
    traits: dict[int, Trait] = {}
    for cluster, phrases in enumerate(find_key_phrases(index, sample, max_count), 1):
        for rank, phrase in enumerate(phrases):
            trait = traits.get(phrase.index, Trait(column, TraitType.WORD, phrase.text))
            traits[phrase.index] = trait._replace(key_ranks=(*trait.key_ranks, (cluster, rank)))
    return zip(traits.values(), index.occurrences[:, [*traits]].toarray().T > 0, strict=True)
