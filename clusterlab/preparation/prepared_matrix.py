"""The encoded rows of a table, with the transform and the config that produced them."""

from dataclasses import dataclass
from functools import cached_property

from clusterlab.preparation.config import PreprocessingConfig
from clusterlab.preparation.inputs import read_values
from clusterlab.preparation.kinds import DATA_KINDS, DataKind
from clusterlab.preparation.transform import Transform
from clusterlab.runtime.array_types import FloatArray, IntArray
from clusterlab.tables.table import Table


@dataclass(frozen=True, eq=False)
class PreparedMatrix:
    """The input of `metric_selection` and `advice`, whose results `PreparedData` caches."""

    table: Table
    config: PreprocessingConfig
    transform: Transform
    rows: IntArray
    """Table indices of the rows that are clustered, in canonical order."""
    matrix: FloatArray
    """Finite and contiguous, with one row for each of `rows`. Never mutated."""

    @property
    def data_kind(self) -> DataKind:
        return DATA_KINDS[self.transform.kind]

    @cached_property
    def columns(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.transform.inputs)

    @cached_property
    def metrics(self) -> tuple[str, ...]:
        """The names of the applicable metrics, the default first."""
        return self.data_kind.list_metrics(self.transform.inputs, self.matrix, self.get_raw_values)

    def get_raw_values(self, rows: IntArray | slice = slice(None)) -> FloatArray:
        """Return the unprocessed numbers and codes of `self.rows[rows]`, NaN where missing."""
        return read_values(self.table, self.transform.inputs, self.rows[rows])
