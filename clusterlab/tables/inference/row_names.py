"""Select the column that names the rows."""

from collections.abc import Sequence

import pandas as pd

from clusterlab.tables.inference.cues import Cue, find_header_cues
from clusterlab.tables.metadata import Column, IdType, Kind


def select_name_column(columns: Sequence[Column], frame: pd.DataFrame) -> str | None:
    """Return the most readable id column: prefer names to codes, and codes to row numbers."""

    def rank_column(column: Column) -> tuple[bool, ...]:
        cues = find_header_cues(column.header)
        is_name, is_row_number = (
            column.id_type == id_type for id_type in (IdType.NAME, IdType.ROW_NUMBER)
        )
        return is_name, Cue.NAME in cues, not is_row_number, Cue.ID not in cues

    id_columns = [
        column
        for column in columns
        if column.kind == Kind.ID
        and column.id_type != IdType.MANY_LEVELS
        and Cue.CONTACT not in find_header_cues(column.header)
        and 2 * frame[column.name].count() > len(frame)
    ]
    return max(id_columns, key=rank_column).name if id_columns else None
