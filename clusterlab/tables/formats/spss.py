"""Read SPSS files, with their value labels and declared missing codes."""

import io
import struct

import pandas as pd

from clusterlab.runtime import limits, progress
from clusterlab.tables.formats.sources import translate_read_errors
from clusterlab.tables.formats.stored_dates import convert_spss_dates
from clusterlab.tables.formats.value_labels import decode_variables


def read_weight_variable(data: bytes) -> str | None:
    """Return the name of the WEIGHT BY variable, which pyreadstat does not report.

    The file header stores its index among the variable records; a long string has several records.
    """
    import pyreadstat

    byte_order = "<" if data[64] else ">"
    with translate_read_errors("SPSS"):
        (weight_index,), offset, is_numeric = (
            struct.unpack_from(f"{byte_order}i", data, 76),
            176,
            [],
        )
        for _ in range(weight_index):
            width, has_label, missing_codes = struct.unpack_from(
                f"{byte_order}3i", data, offset + 4
            )
            label_size = (
                struct.unpack_from(f"{byte_order}I", data, offset + 32)[0] + 4 if has_label else 0
            )
            offset += 32 + (label_size + 3) // 4 * 4 + 8 * abs(missing_codes)
            is_numeric.append(width == 0)
        if not is_numeric or not is_numeric[-1]:
            return None
        types = pyreadstat.read_sav(io.BytesIO(data), metadataonly=True)[1].readstat_variable_types
        return [name for name in types if types[name] != "string"][sum(is_numeric) - 1]


def read_spss(data: bytes) -> pd.DataFrame:
    import pyreadstat

    with translate_read_errors("SPSS"):
        _, metadata = pyreadstat.read_sav(io.BytesIO(data), metadataonly=True)
        # The row count may be absent; bound it by one cell per uncompressed byte.
        max_cells = len(data) * (1000 if data.startswith(b"$FL3") else 1)
        column_count = metadata.number_columns or 1
        row_count = metadata.number_rows or max_cells // column_count
        limits.check_table_size(row_count, column_count)
        limits.check_unpacked_size(row_count * sum(metadata.variable_storage_width.values()))
        progress.report_progress()
        frame, metadata = pyreadstat.read_sav(
            io.BytesIO(data),
            row_limit=row_count,
            user_missing=True,
            disable_datetime_conversion=True,
        )
    return decode_variables(frame, metadata, convert_spss_dates)
