"""Select the notes on cells that an analysis did not take as typed, such as missing codes."""

from collections.abc import Iterator
from dataclasses import is_dataclass
from itertools import chain

from clusterlab.analysis import Analysis
from clusterlab.preparation import KeepRows
from clusterlab.tables.metadata import collect_column_notes
from clusterlab.tables.reshape import get_reshape_steps


def describe_substitutions(analysis: Analysis) -> list[str]:
    """Return the notes on the clustered and filtered columns, and on the inputs of a reshape."""
    table, filters = analysis.table, analysis.prepared.config.filters
    names = dict.fromkeys([*analysis.columns, *(row_filter.column for row_filter in filters)])
    # A reshape replaces the columns, so the notes on its inputs remain only in `table.notes`.
    input_names = chain.from_iterable(
        _iter_strings(tuple(vars(step).values()))
        for step in get_reshape_steps(table)
        if not isinstance(step, KeepRows)
    )
    prefixes = tuple(f"In “{name}”" for name in input_names)
    input_notes = [note for note in table.notes if note.startswith(prefixes)]
    return list(dict.fromkeys([*input_notes, *collect_column_notes(map(table.column, names))]))


def _iter_strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif is_dataclass(value):
        yield from _iter_strings(tuple(vars(value).values()))
    elif isinstance(value, tuple):
        yield from chain.from_iterable(map(_iter_strings, value))
