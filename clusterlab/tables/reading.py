"""Read a file into a Table."""

from collections.abc import Sequence
from dataclasses import replace

from clusterlab.runtime import progress
from clusterlab.runtime.errors import ClusterlabError
from clusterlab.tables.formats import Source
from clusterlab.tables.formats.decoding import get_code_page
from clusterlab.tables.frames import apply_detected_layout, infer_table
from clusterlab.tables.hints import detect_edge_list
from clusterlab.tables.metadata import Reading, Role
from clusterlab.tables.raw import read_raw_table
from clusterlab.tables.suggestions import annotate_suggestions, suggest_reshape_steps
from clusterlab.tables.table import Table


def read_table(
    source: Source,
    *,
    name: str | None = None,
    sheet: str | None = None,
    header_row: int | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    day_first: bool | None = None,
    block: int | None = None,
    keep_rows: Sequence[int] | None = None,
    language: str | None = None,
    for_join: bool = False,
) -> Table:
    """Read a file and infer each column's kind and role. Options left as None are detected.

    Parameters
    ----------
    source : str, path, bytes or binary file
        CSV or other text, a workbook, an HTML table, Parquet, JSON, SPSS, Stata or ARFF, plain
        or compressed. A web address is never fetched.
    name : str, optional
        The name of the table; by default the file name.
    sheet : str, optional
        The sheet of a workbook.
    header_row : int, optional
        The row of the column names, counted from 1; 0 if there is none.
    separator : str, optional
        The field delimiter of a text file.
    decimal : {".", ","}, optional
        The decimal mark of the columns whose own values could be read either way.
    encoding : str, optional
        The encoding of a text file.
    day_first : bool, optional
        Whether 03/04/2024 is in April, where a column's own dates leave that open.
    block : int, optional
        Which of several tables side by side, counted from 1; 0 reads all columns as one table.
    keep_rows : sequence of int, optional
        Excluded rows to restore, counted from 1. See `table.reading.left_out`.
    language : str, optional
        A tag such as "pl" or "zh-TW", whose code page is assumed for text that is not Unicode.
        By default the system's language.
    for_join : bool, default=False
        Whether to accept a table that has no column to cluster, as `join_tables` can use one.

    Returns
    -------
    Table
        The values, the cells as typed, each column's role, and notes on what was guessed.

    Examples
    --------
    >>> read_table(b"age;spend\\n31;2,5\\n45;7,25\\n").frame["spend"].tolist()
    [2.5, 7.25]
    """
    if decimal not in (None, ".", ","):
        raise ClusterlabError(f"“{decimal}” is not a decimal mark. Choose a point or a comma.")
    requested = Reading("", (), sheet, header_row, separator, decimal, encoding, day_first)
    requested = replace(requested, block=block, keep_rows=tuple(keep_rows or ()) or None)
    with progress.track_stage("Reading the file"):
        raw = read_raw_table(source, requested, get_code_page(language))
        table = apply_detected_layout(infer_table(replace(raw, name=name or raw.name)))
        table = annotate_suggestions(table)
    if not (
        for_join
        or table.names(Role.CLUSTER)
        or detect_edge_list(table)
        or suggest_reshape_steps(table)
    ):
        causes = "; ".join(f"“{column.name[:60]}”: {column.reason}" for column in table.columns[:6])
        raise ClusterlabError(
            f"No column can be used to group the rows ({causes}). The table needs at least two "
            "rows, and a column of measurements, categories or text that differs between them."
            + "".join(f" {note}" for note in raw.notes[:3])
        )
    return table
