"""Select the workbook sheet with the most clusterable data."""

from collections.abc import Mapping
from contextlib import suppress

import numpy as np
import pandas as pd

from clusterlab.runtime.errors import ClusterlabError
from clusterlab.tables.cells.strings import format_cells
from clusterlab.tables.inference.cues import Cue, find_header_cues
from clusterlab.tables.inference.kinds import infer_column
from clusterlab.tables.inference.parsing import Locale
from clusterlab.tables.metadata import Kind
from clusterlab.tables.region_detection.region import find_table

_DOCUMENTATION_SHEET_NAMES = (
    "readme",
    "read me",
    "notes",
    "about",
    "codebook",
    "dictionary",
    "metadata",
)
_KIND_WEIGHTS = {Kind.MEASURE: 1.0, Kind.ORDERED: 1.0, Kind.CATEGORY: 0.25, Kind.TEXT: 0.25}
_MAX_COMPARED_SHEETS = 12


def select_best_sheet(previews: Mapping[str, tuple[int, int, np.ndarray]]) -> str:
    """Return the best sheet's name. `previews` maps names to (height, width, top-left cells)."""

    def compute_weighted_size(name: str) -> float:
        height, width, _ = previews[name]
        return height * width * (0.01 if name.strip().lower() in _DOCUMENTATION_SHEET_NAMES else 1)

    largest_sheets = sorted(previews, key=compute_weighted_size, reverse=True)[
        :_MAX_COMPARED_SHEETS
    ]
    if len(largest_sheets) == 1:
        return largest_sheets[0]
    return max(
        largest_sheets,
        key=lambda name: compute_weighted_size(name) * _compute_usable_fraction(previews[name][2]),
    )


def _compute_usable_fraction(preview: np.ndarray) -> float:
    """Return the fraction of `preview` that is clusterable, by `_KIND_WEIGHTS`.

    Addresses count 0.
    """
    with suppress(ClusterlabError):
        region = find_table([format_cells(cells) for cells in preview.T], None)
        cells = pd.DataFrame(preview[region.rows[:, None], region.columns]).infer_objects()
        weights = [
            _KIND_WEIGHTS.get(infer_column(cells[index], header, Locale("."), index == 0).kind, 0)
            for index, header in enumerate(region.headers)
            if Cue.ADDRESS not in find_header_cues(header)
        ]
        return sum(weights) * len(region.rows) / preview.size
    return 0.0
