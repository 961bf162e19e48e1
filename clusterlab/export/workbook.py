"""Assemble the sheets of the exported workbook."""

from functools import partial

import pandas as pd

from clusterlab.analysis import Analysis
from clusterlab.explanation.profiles import compute_centers
from clusterlab.explanation.typing_tool import MAX_CLUSTERS, MIN_ROWS
from clusterlab.export import methods_text
from clusterlab.export.rows import build_result_columns, prepend_source_columns
from clusterlab.export.spreadsheets import (
    Percentage,
    RoundedNumber,
    SheetContent,
    serialize_workbook,
)
from clusterlab.runtime.errors import ClusterlabError


def export_workbook(analysis: Analysis) -> bytes:
    """Serialize the rows, clusters, profiles, centers, typing tool and settings as xlsx."""
    rows = prepend_source_columns(analysis.table, build_result_columns(analysis), for_workbook=True)
    settings = pd.DataFrame(
        methods_text.build_settings_rows(analysis), columns=["Setting", "Value"], dtype=object
    )
    cluster_sheets = _build_cluster_sheets(analysis) if analysis.k else {}
    return serialize_workbook({"Rows": rows, **cluster_sheets, "Settings": settings})


def export_typing_tool(analysis: Analysis) -> bytes:
    """Serialize the typing tool alone as xlsx. It holds coefficients, and no row of the table."""
    from clusterlab.export import typing_sheets  # It loads XlsxWriter.

    if (tool := analysis.typing_tool) is None:
        raise ClusterlabError(
            f"This analysis has no typing tool, which needs an ordinary table with {MIN_ROWS} rows "
            f"or more, two columns of numbers or answers, and 2 to {MAX_CLUSTERS} clusters."
        )
    write_sheets = partial(typing_sheets.write_typing_tool, tool, analysis.names)
    return serialize_workbook({typing_sheets.TOOL_SHEET_NAME: write_sheets})


def _build_cluster_sheets(analysis: Analysis) -> dict[str, SheetContent]:
    from clusterlab.export import profile_sheet, typing_sheets  # They load XlsxWriter and plotly.

    cluster_ids = pd.DataFrame(
        {"cluster": range(1, analysis.k + 1), "cluster name": analysis.names}
    )
    sheets: dict[str, SheetContent] = {"Clusters": _build_clusters_frame(analysis, cluster_ids)}
    if analysis.description.profile.traits:
        sheets["Profiles"] = partial(profile_sheet.write_profile_sheet, analysis)
    if not (centers := compute_centers(analysis.prepared, analysis.partition.labels)).empty:
        sheets["Centres"] = pd.concat(
            [cluster_ids, _apply_number_type(RoundedNumber, centers)], axis=1
        )
    if tool := analysis.description.typing_tool:
        sheets[typing_sheets.TOOL_SHEET_NAME] = partial(
            typing_sheets.write_typing_tool, tool, analysis.names
        )
    return sheets


def _build_clusters_frame(analysis: Analysis, cluster_ids: pd.DataFrame) -> pd.DataFrame:
    shares = _apply_number_type(Percentage, pd.DataFrame({"share": analysis.shares}))
    parts = [cluster_ids.assign(rows=analysis.sizes), shares]
    if outcome := analysis.description.outcome:
        outcome_frame = outcome.frame.iloc[:-1, :3].assign(overall=outcome.values[-1])
        parts.append(
            _apply_number_type(
                Percentage if outcome.trait.is_share else RoundedNumber, outcome_frame
            )
        )
    sentences = pd.Series(
        [card.sentence for card in analysis.description.cards], name="description"
    )
    return pd.concat([*parts, sentences], axis=1)


def _apply_number_type(number_type: type[float], frame: pd.DataFrame) -> pd.DataFrame:
    rows = frame.to_numpy(object).tolist()
    cells = [
        [number_type(cell) if isinstance(cell, float) else cell for cell in row] for row in rows
    ]
    return pd.DataFrame(cells, columns=frame.columns, dtype=object)
