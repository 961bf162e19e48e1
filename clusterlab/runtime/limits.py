"""Input size limits, which every reader checks through this module."""

from clusterlab.runtime.errors import ClusterlabError

MAX_FILE_BYTES = 500_000_000
MAX_ROWS = 5_000_000
MAX_COLUMNS = 50_000
MAX_CELLS = 100_000_000
MAX_PIXELS = 100_000_000
MAX_UNPACKED_BYTES = 2_000_000_000
"""Maximum decompressed size of a workbook, Parquet file or saved analysis."""


def check_file_size(byte_count: int) -> None:
    _check_limit(
        byte_count, MAX_FILE_BYTES, "The file has", "MB", "Save fewer rows or columns.", 10**6
    )


def check_unpacked_size(byte_count: int) -> None:
    remedy = "Save fewer rows or columns."
    _check_limit(byte_count, MAX_UNPACKED_BYTES, "The file would unpack to", "MB", remedy, 10**6)


def check_table_size(row_count: int, column_count: int, exact: bool = True) -> None:
    """Raise if a table exceeds a limit. If `exact` is False, the counts are lower bounds."""
    subject = "The table has" if exact else "The table has at least"
    _check_limit(row_count, MAX_ROWS, subject, "rows", "Use a sample of the rows.")
    _check_limit(column_count, MAX_COLUMNS, subject, "columns", "Keep only the columns you need.")
    _check_limit(
        row_count * column_count, MAX_CELLS, subject, "cells", "Keep fewer rows or columns."
    )


def check_image_size(pixel_count: int) -> None:
    _check_limit(
        pixel_count, MAX_PIXELS, "The picture has", "megapixels", "Save a smaller copy.", 10**6
    )


def _check_limit(
    size: int, limit: int, subject: str, unit: str, remedy: str, unit_size: int = 1
) -> None:
    if size > limit:
        rounded_up = -(-size // unit_size)
        raise ClusterlabError(
            f"{subject} {rounded_up:,} {unit}; the limit is {limit // unit_size:,} {unit}. {remedy}"
        )
