"""Table metadata: column definitions, the layout and the read settings."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

_SIGN_SUFFIXES = ("CR", "DR", "N", "E")
"""The base suffixes that are signs, not units."""
_MAX_COLUMN_NOTES = 10
_READ_TABLE_KEYWORDS = (
    "sheet",
    "block",
    "header_row",
    "keep_rows",
    "separator",
    "decimal",
    "encoding",
    "day_first",
)


class Kind(StrEnum):
    """The data type of a column. It determines the dtype in `Table.frame`."""

    MEASURE = "measure"  # float64, NaN if missing
    YEAR = "year"  # float64
    LATITUDE = "latitude"  # float64, degrees
    LONGITUDE = "longitude"  # float64, degrees
    CATEGORY = "category"  # Categorical, levels in an order that does not depend on row order
    ORDERED = "ordered"  # ordered Categorical, such as an agreement scale
    DATE = "date"  # datetime64
    ID = "id"  # str: codes, names, row numbers, and categories with very many levels
    TEXT = "text"  # str: sentences
    CONSTANT = "constant"  # whichever type the values have


class IdType(StrEnum):
    """The subtype of a column of kind ID."""

    CODE = "code"  # contact details and other codes
    ROW_NUMBER = "row number"
    SERIAL = "serial"  # large integers, allocated in a few blocks
    NAME = "name"  # text that differs from row to row
    MANY_LEVELS = "many levels"  # a category with too many levels to use


class Role(StrEnum):
    """How the analysis uses a column."""

    CLUSTER = "cluster"
    DESCRIBE = "describe"
    NAME = "name"
    IGNORE = "ignore"
    OUTCOME = "outcome"  # never clustered; every description leads with it
    WEIGHT = "weight"  # survey weights, for shares, profiles and the outcome


class Layout(StrEnum):
    """How the rows and columns of a table are interpreted."""

    RECORDS = "records"  # one row per observation, one column per variable
    DISTANCES = "distances"  # square; the i-th clustered column holds the distances to row i
    AFFINITIES = "affinities"  # the same, but larger means more alike
    RATINGS = "ratings"  # people by items; a blank means "not rated"
    SERIES = "series"  # one row per series, one column per measure and period
    COUNTS = "counts"  # samples by species, genes or products; compared by composition


@dataclass(frozen=True)
class Column:
    name: str
    """Unique in its table: the label in `Table.frame` and `Table.typed`."""
    header: str
    """The original header, for exports; it may be empty or duplicated."""
    kind: Kind
    role: Role
    reason: str
    """A short user-facing explanation of the role."""
    levels: tuple[str, ...] = ()
    """The categories or ordinal levels in order, reused to encode new rows."""
    role_chosen: bool = False
    """Whether the user set the role, so that defaults must not override it."""
    id_type: IdType = IdType.CODE
    kind_chosen: bool = False
    """Whether the user set the kind or the missing codes, so that inference must not override them.
    """
    missing: tuple[str, ...] = ()
    """This column's missing-value codes, in addition to the standard tokens."""
    unit: str = ""
    """For times and durations: "hours", "minutes" or "seconds"."""
    label: str = ""
    """The wording of the question, as an SPSS or Stata file gives it."""
    option: str = ""
    """For a checkbox column, the value of a checked cell."""
    source: str = ""
    """For a derived checkbox column, the name of the multi-select column that it was split from."""
    note: str = ""
    """A user-facing note on what was inferred; also in `Table.notes`."""
    suspected_missing: tuple[str, ...] = ()
    """Outlying codes such as 999 that were kept as values, until the user decides."""
    declared_missing: tuple[str, ...] = ()
    """The codes in `missing` that an SPSS or Stata file declares."""
    is_censored: bool = False
    """Whether the column has a detection limit, so that "ND" is a value below it."""
    is_hidden: bool = False
    """Whether the column is hidden in its workbook."""
    has_percent_format: bool = False
    """Whether its workbook shows the numbers as percentages, so that 0.347 is 34.7%."""
    base_suffix: str = ""
    """The unit ("MB") or sign ("CR") to which numbers with another suffix are converted."""
    period: float = 0.0
    """For an angle or a time of day, the value at which it wraps around: 360, 2π or 24."""
    cut_point: float = 0.0
    """Where a circle with `period` is cut to order its values: the point with the fewest."""
    derived_from: tuple[str, ...] = ()
    """The columns of which this one is a function, so that it is not clustered by default."""

    @property
    def title(self) -> str:
        """The display name: the label or name, with the unit if it is not already included."""
        title = self.label or self.name
        unit = "" if self.period else self.unit or self.base_suffix
        if not unit or unit in _SIGN_SUFFIXES:
            return title
        is_included = re.search(rf"(?i)(?<![a-z]){re.escape(unit[:3])}", title)
        return title if is_included else f"{title} ({unit})"


@dataclass(frozen=True)
class Reading:
    """The settings with which a file was read. Fields that do not apply to `format` are None."""

    format: str
    """One of "text", "workbook", "parquet", "json", "spss", "stata", "arff" and "html"."""
    sheets: tuple[str, ...] = ()
    sheet: str | None = None
    header_row: int | None = None
    """Counted from 1; 0 when there is no header."""
    separator: str | None = None
    """A space stands for any run of spaces, and "" for a file of one column."""
    decimal: str | None = None
    encoding: str | None = None
    day_first: bool | None = None
    """None unless the file holds dates such as 03/04/2024."""
    block: int | None = None
    """Which of several tables side by side, counted from 1; 0 for all columns as one table."""
    blocks: tuple[str, ...] = ()
    """The first headers of each of those tables."""
    keep_rows: tuple[int, ...] | None = None
    """The one-based numbers of excluded rows that were restored."""
    left_out: tuple[tuple[int, str], ...] = ()
    """The row number and first cells of each excluded row, up to a few hundred."""
    sample_line: str | None = None
    """An excerpt of the first line with a non-ASCII character, if the encoding is not Unicode."""
    annotations: tuple[tuple[str, ...], ...] = ()
    """A row of column names, then the annotation rows, each starting with its title."""

    def get_annotations(self, names: Sequence[str]) -> list[tuple[str, list[str]]]:
        """Return each annotation row's title and its cells for `names`, omitting all-blank rows."""
        annotations = []
        for row in self.annotations[1:]:
            cells = dict(zip(self.annotations[0][1:], row[1:], strict=False))
            annotations += [(title, [cells.get(name, "") for name in names]) for title in row[:1]]
        return [(title, cells) for title, cells in annotations if any(cells)]

    def to_keywords(self) -> dict[str, Any]:
        """Return the `read_table` keyword arguments that reproduce this reading."""
        return {
            name: value
            for name in _READ_TABLE_KEYWORDS
            if (value := getattr(self, name)) is not None
        }


def collect_column_notes(columns: Iterable[Column]) -> tuple[str, ...]:
    """Return the notes of `columns`, truncated to `_MAX_COLUMN_NOTES` and a count of the rest."""
    notes = [column.note for column in columns if column.note]
    if len(notes) <= _MAX_COLUMN_NOTES + 1:
        return tuple(notes)
    omitted_count = len(notes) - _MAX_COLUMN_NOTES
    return (*notes[:_MAX_COLUMN_NOTES], f"The same goes for {omitted_count:,} more columns.")
