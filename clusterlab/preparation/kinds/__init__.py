"""The registry of data kinds. To add one, write its module and list it here."""

from collections.abc import Sequence

from clusterlab.preparation.inputs import InputColumn
from clusterlab.preparation.kinds.base import DataKind
from clusterlab.preparation.kinds.counts import COUNTS
from clusterlab.preparation.kinds.geographic import MAP
from clusterlab.preparation.kinds.pairwise import AFFINITIES, DISTANCES
from clusterlab.preparation.kinds.ratings import RATINGS
from clusterlab.preparation.kinds.records import RECORDS
from clusterlab.preparation.kinds.series import SERIES
from clusterlab.preparation.kinds.text import TEXT
from clusterlab.tables import Table

__all__ = [
    "AFFINITIES",
    "COUNTS",
    "DATA_KINDS",
    "DISTANCES",
    "MAP",
    "RATINGS",
    "RECORDS",
    "SERIES",
    "TEXT",
    "DataKind",
    "detect_data_kind",
]

DATA_KINDS: dict[str, DataKind] = {
    kind.name: kind for kind in (DISTANCES, AFFINITIES, RATINGS, SERIES, COUNTS, MAP, TEXT, RECORDS)
}
"""The kinds by their names in saved files, in order of precedence. `RECORDS` matches any table."""


def detect_data_kind(table: Table, inputs: Sequence[InputColumn]) -> DataKind:
    """Return the first kind that matches `table` when it is clustered by `inputs`."""
    return next(kind for kind in DATA_KINDS.values() if kind.matches_inputs(table, inputs))
