"""Map file extensions to the functions that serialize a result."""

import os
import re
from collections.abc import Callable
from functools import partial
from pathlib import PurePath

import pandas as pd

from clusterlab.analysis import Analysis
from clusterlab.analysis.serialization import serialize_analysis
from clusterlab.analysis.tracking import TrackingResult
from clusterlab.export.newick import export_newick
from clusterlab.export.outputs import get_writer
from clusterlab.export.rows import build_result_columns, infer_csv_dialect, prepend_source_columns
from clusterlab.export.script import generate_script
from clusterlab.export.spreadsheets import serialize_csv, serialize_workbook
from clusterlab.export.workbook import export_typing_tool, export_workbook
from clusterlab.runtime.array_types import IntArray
from clusterlab.runtime.errors import ClusterlabError
from clusterlab.storage.files import write_atomically
from clusterlab.tables.cells.names import make_unique_names


def write_result(
    analysis: Analysis,
    path: str | os.PathLike[str],
    *,
    include_row_names: bool = False,
    typing_tool_only: bool = False,
) -> None:
    """Write any of the files that the Export page offers.

    Parameters
    ----------
    analysis : Analysis
        The result.
    path : str or path
        Its extension selects the format: .xlsx, .csv, .html (the report), .pptx (slides), .py, .nwk
        (a tree, as Newick) or .clusterlab. An earlier file of that name is replaced.
    include_row_names : bool, default=False
        Whether the report and the slides name rows. They never hold an ignored column, a
        filtered-out row or pasted cells. The other formats are not affected.
    typing_tool_only : bool, default=False
        Write an .xlsx file that holds the typing tool, and no row of the table.

    Examples
    --------
    >>> import tempfile
    >>> import clusterlab as cl
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_result(cl.analyze([[1.5], [2.5], [9.5]], "kmeans", 2), f"{folder}/groups.csv")
    ...     pd.read_csv(f"{folder}/groups.csv")["cluster"].tolist()
    [1, 1, 2]
    """
    writers = TYPING_TOOL_WRITERS if typing_tool_only else get_analysis_writers(include_row_names)
    write_atomically(path, get_writer(path, writers)(analysis))


def get_analysis_writers(include_row_names: bool) -> dict[str, Callable[[Analysis], bytes]]:
    """Return `ALL_ANALYSIS_WRITERS`, with `include_row_names` bound for the report and slides."""
    return ALL_ANALYSIS_WRITERS | {
        ".html": partial(export_report, include_row_names=include_row_names),
        ".pptx": partial(export_slides, include_row_names=include_row_names),
    }


def export_csv(analysis: Analysis, positions: IntArray | None = None) -> bytes:
    """Serialize the rows at the table `positions`, by default all, with their clusters."""
    rows = prepend_source_columns(analysis.table, build_result_columns(analysis))
    return serialize_csv(
        rows if positions is None else rows.iloc[positions], infer_csv_dialect(analysis.table)
    )


def export_report(analysis: Analysis, include_row_names: bool = False) -> bytes:
    from clusterlab.export.report import render_report  # Plotly is slow to import.

    return render_report(analysis, include_row_names).encode(errors="replace")


def export_slides(analysis: Analysis, include_row_names: bool = False) -> bytes:
    from clusterlab.export.slides import build_slides  # python-pptx is slow to import.

    return build_slides(analysis, include_row_names)


def export_saved_analysis(analysis: Analysis) -> bytes:
    try:
        return serialize_analysis(analysis)
    except ClusterlabError as error:
        raise ClusterlabError(f"The analysis was not saved. {error}") from error


def _build_moves_frame(update: TrackingResult) -> pd.DataFrame:
    if (moves := update.moves) is None:
        raise ClusterlabError(
            "No ids match, so nobody can be followed. Both tables need a column of the same name "
            "with a different id in each row."
        )
    names = make_unique_names([str(moves.index.name), *moves.columns])
    return moves.reset_index(allow_duplicates=True).set_axis(names, axis=1)


def build_download_name(source: str, suffix: str) -> str:
    """Build a safe download file name from the table name `source` and `suffix`."""
    stem = re.sub(r"[^\w\- ]+", "_", PurePath(source).stem)[:80].strip("_ ")
    return f"{stem or 'table'}{suffix}"


MEDIA_TYPES = {
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "pptx": "application/vnd.openxmlformats-officedocument.presentationml.presentation",
    "csv": "text/csv",
    "html": "text/html",
    "py": "text/x-python",
}
"""Streamlit serves any other extension as generic binary data."""
ANALYSIS_WRITERS: dict[str, Callable[[Analysis], bytes]] = {
    ".xlsx": export_workbook,
    ".csv": export_csv,
    ".html": export_report,
    ".pptx": export_slides,
    ".py": lambda analysis: generate_script(analysis).encode(),
    ".clusterlab": export_saved_analysis,
}
ALL_ANALYSIS_WRITERS = ANALYSIS_WRITERS | {".nwk": export_newick}
"""Also includes Newick, which only hierarchical methods support."""
TYPING_TOOL_WRITERS: dict[str, Callable[[Analysis], bytes]] = {".xlsx": export_typing_tool}
PREDICTION_WRITERS: dict[str, Callable[[TrackingResult], bytes]] = {
    ".xlsx": lambda update: serialize_workbook(
        {"Rows": prepend_source_columns(update.predictions.table, update.rows, for_workbook=True)}
    ),
    ".csv": lambda update: serialize_csv(
        prepend_source_columns(update.predictions.table, update.rows),
        infer_csv_dialect(update.predictions.table),
    ),
}
MOVEMENT_WRITERS: dict[str, Callable[[TrackingResult], bytes]] = {
    ".xlsx": lambda update: serialize_workbook({"Moves": _build_moves_frame(update)}),
    ".csv": lambda update: serialize_csv(
        _build_moves_frame(update), infer_csv_dialect(update.predictions.table)
    ),
}
