"""The roles and notes of columns after the user changes kinds or missing codes."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from clusterlab.runtime.formatting import format_count
from clusterlab.tables.inference.coercion import coerce_to_column
from clusterlab.tables.inference.missing_codes import match_missing_codes
from clusterlab.tables.inference.parsing import Locale
from clusterlab.tables.metadata import Column


def restore_roles(
    before: Sequence[Column], old_defaults: Sequence[Column], after: Sequence[Column]
) -> tuple[Column, ...]:
    """Give the columns `after` a retyping the roles that they had `before` it.

    `after` has the default roles for the new kinds, and `old_defaults` those for the old kinds.
    A column takes its new default only if both its kind and its default have changed.
    """
    return tuple(
        new
        if new.kind != old.kind and new.role != old_default.role
        else replace(
            new,
            role=old.role,
            role_chosen=old.role_chosen,
            reason=old.reason if new.kind == old.kind or new.role != old.role else new.reason,
        )
        for old, old_default, new in zip(before, old_defaults, after, strict=True)
    )


def add_missing_codes_note(
    column: Column, cells: pd.Series, values: pd.Series, locale: Locale
) -> Column:
    """Extend the note of `column` with its missing codes. `values` are the parsed `cells`."""
    if not column.missing:
        return column
    is_code = match_missing_codes(cells, column.missing)
    if values.dtype.kind == "f":  # A number also matches in other notations, such as "$9,999".
        unmasked_values = coerce_to_column(cells, replace(column, missing=()), locale).values
        is_code = is_code | (values.isna().to_numpy() & ~pd.isna(unmasked_values))
    note = (
        f"In “{column.name}”, {' and '.join(column.missing)} "
        f"{'was' if len(column.missing) == 1 else 'were'} taken to mean a gap "
        f"({format_count(int(is_code.sum()), 'cell')})."
    )
    return replace(column, note=f"{column.note} {note}".lstrip())
