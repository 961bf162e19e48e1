"""Pivot a long table of indicators (one row per subject and indicator) to one row per subject."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from clusterlab.runtime import limits
from clusterlab.runtime.errors import ClusterlabError
from clusterlab.runtime.formatting import format_count, format_list, format_value
from clusterlab.tables.inference.cues import Cue, find_header_cues, normalize_header
from clusterlab.tables.metadata import Column, Kind, Layout
from clusterlab.tables.reshape import (
    append_constant_columns,
    build_reshaped_table,
    compute_cell_means,
    compute_group_codes,
    find_group_constant_columns,
    format_dropped_note,
)
from clusterlab.tables.table import Table

_VALUE_PATTERN = re.compile(r"(obs )?(value|result|score|wert|valeur|valor|valore)s?")
_INDICATOR_PATTERN = re.compile(
    r"\b(indicator|indikator|indicateur|indicador|variable|measure|metric|series|parameter|analyte"
    r"|attribute|question|kpi)s?\b"
)
_TOTAL_PATTERN = re.compile(r"(?i)(total|tot|all|both|overall|insgesamt)\b")
_AGGREGATE_PATTERN = re.compile(r"(?i)(.+[-–:,] ?|grand )?total|world|(.+ )?average")
_SUBJECT_CUES = {Cue.PERSON, Cue.PLACE, Cue.NAME, Cue.ADDRESS}
_TIME_KINDS = (Kind.YEAR, Kind.DATE)
_MIN_SUBJECTS, _MAX_INDICATORS, _MAX_KEYS = 5, 2000, 16
_MIN_FILLED_FRACTION = 0.5
_MIN_EXPLAINED_VARIANCE = 0.5
"""Indicators have units of their own, so they explain this much of the ranks of the values."""
_MAX_DUPLICATE_FRACTION = 0.02
_PROBED_ROWS = 5000


@dataclass(frozen=True)
class PivotIndicators:
    """Pivot to one row per `subject` and one column per `indicator`, which holds its `value`."""

    subject: str
    indicator: str
    value: str
    where: tuple[tuple[str, str], ...] = ()
    """Only rows with these (column, level) pairs are used, such as the totals or one year."""

    def apply(self, table: Table) -> Table:
        if len({self.subject, self.indicator, self.value}) < 3:
            raise ClusterlabError("Choose three different columns: subject, indicator and value.")
        source, table = table, self._select_rows(table)
        table, aggregate_keys = self._drop_aggregate_rows(table)
        row_codes, keys = compute_group_codes(table, self.subject, min_groups=1)
        column_codes, indicators = compute_group_codes(table, self.indicator)
        limits.check_table_size(len(keys), len(indicators))
        is_valid = (row_codes >= 0) & (column_codes >= 0)
        cells = np.where(is_valid, row_codes * len(indicators) + column_codes, -1)
        values = compute_cell_means(table, self.value, cells, (len(keys), len(indicators)))
        note = (
            f"{format_count(len(source), 'row')} became {len(keys):,}, one for each "
            f"“{self.subject}”, with a column for each “{self.indicator}”."
        )
        if self.where:
            conditions = " and ".join(f"“{name}” is “{level}”" for name, level in self.where)
            note += f" Only the {format_count(len(table), 'row')} where {conditions} were used."
        if aggregate_keys:
            note += f" Left out as a summary of the others: {format_list(aggregate_keys)}."
        if duplicate_count := int(is_valid.sum()) - len(pd.unique(cells[is_valid])):
            note += f" {format_count(duplicate_count, 'repeated value')} went into an average."
        note += format_dropped_note(~is_valid)
        wide_table = build_reshaped_table(
            table, self, [self.subject, *indicators], keys, values, note, Layout.RECORDS
        )
        constant_names = [
            name
            for name in (find_group_constant_columns(table, self.subject) if keys[1:] else ())
            if name != self.value and table.frame[name].nunique() > 1
        ]
        return append_constant_columns(wide_table, table, row_codes, constant_names)

    def with_latest_periods(self, table: Table) -> PivotIndicators:
        """Return this step for the new rows `table`, with their latest period if they lack ours."""

        def resolve_level(name: str, level: str) -> str:
            cells = table.frame[name].dropna().drop_duplicates()
            is_period = cells.dtype.kind in "fM" and len(cells) > 0
            is_absent = level not in map(format_value, cells)
            return format_value(cells.max()) if is_period and is_absent else level

        where = [
            (name, resolve_level(name, level)) for name, level in self.where if name in table.frame
        ]
        return replace(self, where=tuple(where))

    def _drop_aggregate_rows(self, table: Table) -> tuple[Table, list[str]]:
        """Drop subjects such as "World" or "EU - Total", and return their names."""
        codes, keys = compute_group_codes(table, self.subject, min_groups=1)
        indices = [index for index, key in enumerate(keys) if _AGGREGATE_PATTERN.fullmatch(key)]
        if not 0 < len(indices) < len(keys) / 2:
            return table, []
        mask = ~np.isin(codes, indices)
        table = replace(table, frame=table.frame[mask], typed=table.typed[mask])
        return table, [keys[index] for index in indices]

    def _select_rows(self, table: Table) -> Table:
        for name, level in self.where:
            codes, levels = table.frame[table.column(name).name].factorize()
            labels = [format_value(value) for value in levels]
            if level not in labels:
                raise ClusterlabError(
                    f"No row has “{level}” in “{name}”, which holds {format_list(labels)}. "
                    "Choose one of those."
                )
            mask = codes == labels.index(level)
            table = replace(table, frame=table.frame[mask], typed=table.typed[mask])
        return table


def detect_long_indicators(table: Table) -> PivotIndicators | None:
    """Return the pivot if `table` has one column of values, keyed by subject and indicator."""
    measures = [column.name for column in table.columns if column.kind == Kind.MEASURE]
    value_names = [name for name in measures if _VALUE_PATTERN.fullmatch(normalize_header(name))]
    if len(value_names := value_names or measures) != 1:
        return None
    value, keys = value_names[0], _find_keys(table)
    if not 2 <= keys.shape[1] <= _MAX_KEYS or _has_duplicates(keys.iloc[:_PROBED_ROWS]):
        return None
    keys = _drop_equivalent_keys(table, keys)
    names = [name for name in keys if table.column(name).kind not in _TIME_KINDS]
    if (indicator := _select_indicator(table, keys[names], value)) is None:
        return None
    subjects = [
        name
        for name in names
        if keys[name].max() + 1 >= _MIN_SUBJECTS and not _is_determined(keys[name], keys[indicator])
    ]
    subject = max(
        subjects, key=lambda name: (_is_subject_header(name), keys[name].max()), default=None
    )
    if subject is None or (where := _select_levels(table, keys, [subject, indicator])) is None:
        return None
    return PivotIndicators(subject, indicator, value, where)


def _find_keys(table: Table) -> pd.DataFrame:
    """Return the codes of the complete columns whose values occur at least twice on average."""

    def is_candidate(column: Column) -> bool:
        is_key = column.kind in (Kind.CATEGORY, Kind.ORDERED, Kind.ID, Kind.TEXT, *_TIME_KINDS)
        return is_key and table.frame[column.name].count() >= 0.9 * len(table)

    codes = {
        column.name: table.frame[column.name].factorize(sort=True)[0]
        for column in filter(is_candidate, table.columns)
    }
    return pd.DataFrame(
        {name: values for name, values in codes.items() if 0 < values.max() < len(table) / 2}
    )


def _has_duplicates(keys: pd.DataFrame) -> bool:
    return bool(keys.duplicated().mean() > _MAX_DUPLICATE_FRACTION)


def _is_determined(codes: pd.Series, by: pd.Series) -> bool:
    return len(pd.unique(by * (codes.max() + 2) + codes)) == by.nunique()


def _is_subject_header(name: str) -> bool:
    return bool(find_header_cues(name) & _SUBJECT_CUES) and not _is_indicator_header(name)


def _is_indicator_header(name: str) -> bool:
    return bool(_INDICATOR_PATTERN.search(normalize_header(name)))


def _drop_equivalent_keys(table: Table, keys: pd.DataFrame) -> pd.DataFrame:
    """Of a code and its label, keep the column whose values are more readable."""

    def score_readability(name: str) -> float:
        labels = map(format_value, table.frame[name].drop_duplicates().dropna())
        return float(
            np.mean([sum(c.islower() or c == " " for c in label) + len(label) for label in labels])
        )

    kept_names: list[str] = []
    for name in sorted(keys, key=score_readability, reverse=True):
        if not any(
            keys[name].max() == keys[other].max() and _is_determined(keys[name], keys[other])
            for other in kept_names
        ):
            kept_names.append(name)
    return keys[kept_names]


def _select_indicator(table: Table, keys: pd.DataFrame, value: str) -> str | None:
    """Return the key that its header, or the spread of `value` between its levels, marks."""
    ranks = table.frame[value].rank().reset_index(drop=True)
    candidates = []
    for name in keys:
        level_count = keys[name].max() + 1
        if level_count <= _MAX_INDICATORS and not _is_subject_header(name):
            residuals = ranks - ranks.groupby(keys[name]).transform("mean")
            explained = 1 - (residuals**2).sum() / max(ranks.count() - level_count, 1) / ranks.var()
            is_marked = explained >= _MIN_EXPLAINED_VARIANCE and level_count >= 3
            if is_marked or _is_indicator_header(name):
                candidates.append((is_marked, _is_indicator_header(name), explained, name))
    return max(candidates)[-1] if candidates else None


def _select_levels(
    table: Table, keys: pd.DataFrame, grid: Sequence[str]
) -> tuple[tuple[str, str], ...] | None:
    """Fix further keys to one level each, until the `grid` columns identify the rows.

    Return None if that is impossible, or if it leaves most of the grid empty.
    """
    cell_count, where = np.prod([keys[name].max() + 1 for name in grid]), []
    while _has_duplicates(keys[list(grid)]):
        others = [name for name in keys if name not in grid and keys[name].nunique() > 1]
        if not others:
            return None
        name = min(others, key=lambda other: keys[[*grid, other]].duplicated().sum())
        counts = keys[keys[name] >= 0].drop_duplicates([*grid, name])[name].value_counts()
        levels = table.frame[name].factorize(sort=True)[1]
        complete_codes = sorted(counts.index[counts >= 0.8 * counts.max()])
        totals = [code for code in complete_codes if _TOTAL_PATTERN.match(str(levels[code]))]
        if table.column(name).kind in _TIME_KINDS:
            code = complete_codes[-1]
        else:
            code = max(totals or complete_codes, key=lambda candidate: counts[candidate])
        where.append((name, format_value(levels[code])))
        keys = keys[keys[name] == code]
    return tuple(where) if len(keys) >= _MIN_FILLED_FRACTION * cell_count else None
