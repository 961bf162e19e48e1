"""Read Parquet files, preserving their stored types."""

import re

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from clusterlab.runtime import limits
from clusterlab.tables.formats.sources import translate_read_errors


def read_parquet(data: bytes, stack_size: int = 1) -> pd.DataFrame:
    """Read `data`. Each file column may hold `stack_size` concatenated table columns."""
    import pyarrow.parquet as pq

    with translate_read_errors("Parquet"):
        metadata = pq.read_metadata(pa.BufferReader(data))
        limits.check_table_size(metadata.num_rows // stack_size, metadata.num_columns * stack_size)
        row_groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]
        column_chunks = [
            group.column(index) for group in row_groups for index in range(group.num_columns)
        ]
        limits.check_unpacked_size(
            sum(chunk.total_uncompressed_size + 8 * chunk.num_values for chunk in column_chunks)
        )
        # Read strings as dictionaries: one long repeated value is tiny on disk but huge when
        # decoded.
        file = pq.ParquetFile(pa.BufferReader(data), read_dictionary=range(metadata.num_columns))
        table = file.read()
        table.validate(full=True)
        limits.check_unpacked_size(
            sum(_compute_decoded_size(chunk) for column in table.columns for chunk in column.chunks)
        )
        return _restore_frame(table, pq.read_schema(pa.BufferReader(data)))


def _compute_decoded_size(array: pa.Array) -> int:
    if pa.types.is_dictionary(array.type):
        return pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0
    if pa.types.is_struct(array.type):
        return sum(map(_compute_decoded_size, array.flatten()))
    return _compute_decoded_size(array.values) if pa.types.is_nested(array.type) else array.nbytes


def _restore_frame(table: pa.Table, schema: pa.Schema) -> pd.DataFrame:
    """Convert `table` to pandas.

    Only ordered categories stay encoded; a stored index becomes a column.
    """
    columns = table.columns
    for index, field in enumerate(schema):
        if pa.types.is_dictionary(read_type := columns[index].type):
            is_ordered = getattr(field.type, "ordered", False)
            columns[index] = columns[index].cast(field.type if is_ordered else read_type.value_type)
    frame = pa.table(columns, schema.names).to_pandas(
        ignore_metadata=True, integer_object_nulls=True
    )
    return frame.rename(columns=lambda name: re.sub(r"^__index_level_\d+__$", "", name))
