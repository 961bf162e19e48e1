"""The preprocessing configuration and its validation."""

import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from clusterlab.geometry.warping import validate_window
from clusterlab.preparation.languages import validate_language
from clusterlab.runtime.array_types import BoolArray
from clusterlab.runtime.errors import ClusterlabError
from clusterlab.runtime.formatting import format_list, format_value
from clusterlab.tables.table import Table


class OptionLabel(NamedTuple):
    title: str
    help: str


SCALINGS = {
    "auto": OptionLabel(
        "Automatic", "Logs long-tailed amounts, then gives every column an equal say."
    ),
    "none": OptionLabel(
        "None", "Numbers stay as they are, so columns with large numbers count most."
    ),
    "standard": OptionLabel("Standard", "Every column gets mean 0 and standard deviation 1."),
    "sample": OptionLabel(
        "Standard, as in R and SPSS", "The same, with the variance divided by n − 1."
    ),
    "minmax": OptionLabel("Min-max", "Every column runs from 0 to 1."),
    "robust": OptionLabel(
        "Robust", "Uses the median and quartiles, which extreme values do not move."
    ),
    "log": OptionLabel("Log", "Takes the logarithm of every skewed column, then standardises."),
}
MISSING_VALUE_STRATEGIES = {
    "neighbours": OptionLabel(
        "Fill from similar rows", "Uses the mean of the five most similar rows."
    ),
    "typical": OptionLabel(
        "Fill with a typical value", "Uses the median, or the commonest category."
    ),
    "drop": OptionLabel("Leave the row out", "The row gets no cluster, but stays in every export."),
}
ROW_SCALINGS = {
    "none": OptionLabel("None", "Rows keep their size."),
    "shares": OptionLabel("Shares of the total", "Compares the mix in each row, not the amount."),
    "hellinger": OptionLabel(
        "Square roots of the shares (Hellinger)",
        "For counts: compares the mix, without letting the commonest columns decide alone.",
    ),
    "length": OptionLabel("Unit length", "Compares the direction of each row, not its size."),
    "standard": OptionLabel(
        "Standard", "Compares each row's ups and downs, not its level or spread."
    ),
}
_MAX_FACTOR = 1e12


@dataclass(frozen=True)
class Filter:
    """Keeps the rows whose `column` is one of `levels`, or lies from `low` to `high` inclusive.

    The bounds use the column's numeric units. A row with a missing value is kept only
    if `blanks` is True.
    """

    column: str
    levels: tuple[str, ...] | None = None
    low: float | None = None
    high: float | None = None
    blanks: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "column", format_value(self.column))
        subject = f"The filter on “{self.column}”"
        if self.levels is not None:
            object.__setattr__(self, "levels", _parse_labels(self.levels))
        for bound_name in ("low", "high"):
            if (bound := getattr(self, bound_name)) is not None:
                object.__setattr__(
                    self, bound_name, _parse_finite_number(bound, f"{subject} has a limit that")
                )
        if (self.levels is None) == (self.low is None and self.high is None):
            raise ClusterlabError(f"{subject} needs either the levels to keep, or low and high.")
        if self.low is not None and self.high is not None and self.low > self.high:
            raise ClusterlabError(
                f"{subject} runs from {self.low:g} down to {self.high:g}. Swap the limits."
            )

    def compute_mask(self, table: Table) -> BoolArray:
        name = table.column(self.column).name
        return np.where(
            table.frame[name].isna(), bool(self.blanks), self._match_values(table, name)
        )

    def _match_values(self, table: Table, name: str) -> BoolArray:
        if self.levels is not None:
            codes, column_levels = table.frame[name].factorize()
            selected_levels = {level.casefold() for level in self.levels}
            return np.array(
                [
                    *(
                        format_value(column_level).casefold() in selected_levels
                        for column_level in column_levels
                    ),
                    False,
                ]
            )[codes]
        values = table.numbers(name)
        if values is None:
            raise ClusterlabError(
                f"“{name}” does not hold numbers, so it has no range. Name the levels to keep."
            )
        low = -np.inf if self.low is None else self.low
        return (values >= low) & (values <= (np.inf if self.high is None else self.high))


@dataclass(frozen=True)
class PreprocessingConfig:
    columns: tuple[str, ...] | None = None
    """None selects the columns with the role "cluster"."""
    scaling: str = "auto"
    gaps: str = "neighbours"
    weights: tuple[tuple[str, float], ...] = ()
    """A column of weight 2 counts as if it were in the table twice."""
    tame: bool = False
    whiten: bool = False
    scale_rows: str = "none"
    filters: tuple[Filter, ...] = ()
    components: int | None = None
    """How many leading principal components to keep; None keeps the columns."""
    set_aside: bool = False
    """Whether extreme outliers are excluded from clustering."""
    search: bool = True
    """Whether automatic selection may change the fields that have their default values."""
    language: str = "auto"
    """The ISO 639-1 code of the text columns, or "auto"."""
    stem: bool = True
    """Whether words are stemmed."""
    window: int | None = None
    """The maximum shift in periods for dynamic time warping; None is 10% of the series length."""
    units: tuple[tuple[str, float], ...] = ()
    """Factors by which columns of numbers are multiplied before scaling, as 10 turns cm to mm."""
    embedding_model: str | None = None
    """A Hugging Face name, a directory or "default"; None compares texts by their words."""
    extra_stop_words: tuple[str, ...] = ()
    """Words or phrases to delete from every text, lowercase and sorted."""
    subset: tuple[int, ...] | None = None
    """The table positions of the rows to cluster, if they were selected by hand."""

    def __post_init__(self) -> None:
        for name, allowed in (
            ("scaling", SCALINGS),
            ("gaps", MISSING_VALUE_STRATEGIES),
            ("scale_rows", ROW_SCALINGS),
        ):
            if not isinstance(value := getattr(self, name), str) or value not in allowed:
                raise ClusterlabError(
                    f"{name} cannot be {value!r}. Use one of: {', '.join(allowed)}."
                )
        for name in ("tame", "whiten", "set_aside", "search", "stem"):
            if not isinstance(value := getattr(self, name), bool | np.bool_):
                raise ClusterlabError(f"{name} cannot be {value!r}. Use True or False.")
            object.__setattr__(self, name, bool(value))
        if self.language != "auto":
            validate_language(self.language)
        object.__setattr__(self, "embedding_model", _parse_model_name(self.embedding_model))
        object.__setattr__(self, "extra_stop_words", _parse_stop_words(self.extra_stop_words))
        if self.window is not None:
            object.__setattr__(self, "window", validate_window(self.window))
        if self.components is not None:
            if not isinstance(self.components, Integral) or self.components < 1:
                raise ClusterlabError(
                    f"components cannot be {self.components!r}. Give a whole number such as 10."
                )
            object.__setattr__(self, "components", int(self.components))
        if self.columns is not None:
            object.__setattr__(self, "columns", _parse_labels(self.columns))
        object.__setattr__(self, "weights", _parse_column_factors(self.weights, "weight", 0))
        object.__setattr__(
            self, "units", _parse_column_factors(self.units, "unit", 1 / _MAX_FACTOR)
        )
        object.__setattr__(self, "filters", _parse_filters(self.filters))
        if self.subset is not None:
            object.__setattr__(self, "subset", _parse_positions(self.subset))

    @classmethod
    def from_keywords(cls, **keywords: Any) -> PreprocessingConfig:
        """Build a config from `keywords`, which may hold lists and dicts. None means the default.

        >>> config = PreprocessingConfig.from_keywords(columns=[0, 1], filters={"age": {"low": 18}})
        >>> config.to_keywords()
        {'columns': ['0', '1'], 'filters': [{'column': 'age', 'low': 18.0}]}
        """
        field_names = [field.name for field in fields(cls)]
        if unknown := [name for name in keywords if name not in field_names]:
            raise ClusterlabError(
                f"The preparation has no setting {format_list(unknown)}. It has: "
                f"{', '.join(field_names)}."
            )
        return cls(**{name: value for name, value in keywords.items() if value is not None})

    def to_keywords(self) -> dict[str, Any]:
        """Return the non-default fields, in the form that `from_keywords` accepts."""
        keywords = _get_non_default_fields(self)
        keywords |= {
            name: dict(keywords[name]) for name in ("weights", "units") if name in keywords
        }
        if self.filters:
            keywords["filters"] = [
                _get_non_default_fields(row_filter) for row_filter in self.filters
            ]
        return keywords


def _get_non_default_fields(record: PreprocessingConfig | Filter) -> dict[str, Any]:
    return {
        field.name: list(value) if isinstance(value, tuple) else value
        for field in fields(record)
        if (value := getattr(record, field.name)) != field.default
    }


def _parse_labels(value: Any) -> tuple[str, ...]:
    is_collection = isinstance(value, Iterable) and not isinstance(value, str)
    return tuple(dict.fromkeys(map(format_value, value if is_collection else [value])))


def _parse_positions(value: Any) -> tuple[int, ...]:
    positions = np.asarray(value)
    if positions.ndim != 1 or positions.dtype.kind not in "iu" or (positions < 0).any():
        raise ClusterlabError(
            "subset must list the positions of the rows to cluster, counted from 0. "
            "To give index labels or a mask, use analyze_subset."
        )
    return tuple(np.unique(positions).tolist())


def _parse_model_name(value: Any) -> str | None:
    name = os.fspath(value) if isinstance(value, os.PathLike) else value
    if name is not None and not (isinstance(name, str) and name.strip()):
        raise ClusterlabError(
            f"embedding_model cannot be {value!r}. Use “default”, or a model's name or directory."
        )
    return name


def _parse_stop_words(value: Any) -> tuple[str, ...]:
    is_collection = isinstance(value, Iterable) and not isinstance(value, str)
    words = list(value) if is_collection else [value]
    if not all(isinstance(word, str) for word in words):
        raise ClusterlabError(
            f"extra_stop_words cannot be {value!r}. Give words, as in ['echo', 'alexa']."
        )
    return tuple(sorted({" ".join(word.lower().split()) for word in words} - {""}))


def _parse_finite_number(value: Any, subject: str) -> float:
    try:
        if math.isfinite(value):
            return float(value)
    except TypeError, OverflowError:
        pass
    raise ClusterlabError(f"{subject} is {value!r}. Give an ordinary number.")


def _parse_column_factors(value: Any, noun: str, minimum: float) -> tuple[tuple[str, float], ...]:
    """Parse `value` into sorted (column, factor) pairs, omitting factors of 1."""
    try:
        pairs = dict(value)
    except TypeError, ValueError:
        raise ClusterlabError(
            f"{noun}s cannot be {value!r}. Give each with its column, as in {{'age': 2}}."
        ) from None
    factors = {
        format_value(name): _parse_finite_number(f, f"The {noun} of “{name}”")
        for name, f in pairs.items()
    }
    for name, factor in factors.items():
        if not minimum <= factor <= _MAX_FACTOR:
            raise ClusterlabError(
                f"The {noun} of “{name}” is {factor:g}; "
                f"it must be from {minimum:g} to {_MAX_FACTOR:g}."
            )
    return tuple(sorted(pair for pair in factors.items() if pair[1] != 1))


def _parse_filters(value: Any) -> tuple[Filter, ...]:
    try:
        if isinstance(value, Mapping):
            return tuple(
                Filter(name, **condition)
                if isinstance(condition, Mapping)
                else Filter(name, condition)
                for name, condition in value.items()
            )
        return tuple(
            row_filter if isinstance(row_filter, Filter) else Filter(**row_filter)
            for row_filter in value
        )
    except TypeError:
        raise ClusterlabError(
            f"filters cannot be {value!r}. Give what to keep of each column, as in "
            "{'region': ['North'], 'age': {'low': 18, 'high': 65}}."
        ) from None
