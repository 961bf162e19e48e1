"""Read Stata files, with their value labels."""

import io

import pandas as pd

from clusterlab.runtime import limits, progress
from clusterlab.tables.formats.sources import translate_read_errors
from clusterlab.tables.formats.stored_dates import convert_stata_dates
from clusterlab.tables.formats.value_labels import decode_variables


@translate_read_errors("Stata")
def read_stata(data: bytes) -> pd.DataFrame:
    import pyreadstat

    _, metadata = pyreadstat.read_dta(io.BytesIO(data), metadataonly=True)
    row_count = metadata.number_rows or 0
    limits.check_table_size(row_count, metadata.number_columns or 1)
    if row_count * (metadata.number_columns or 1) > len(data):  # Each cell takes at least a byte.
        raise EOFError
    progress.report_progress()
    frame, metadata = pyreadstat.read_dta(
        io.BytesIO(data), user_missing=True, disable_datetime_conversion=True
    )
    return decode_variables(frame, metadata, convert_stata_dates)
