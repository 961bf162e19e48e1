"""Steps that add columns to a table and keep its rows."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from clusterlab.tables.table import Step, Table


class ColumnStep(ABC):
    """A step that appends the columns `added_names`, derived from the columns `input_names`."""

    @property
    @abstractmethod
    def input_names(self) -> tuple[str, ...]: ...

    @property
    @abstractmethod
    def added_names(self) -> tuple[str, ...]: ...

    @abstractmethod
    def apply(self, table: Table) -> Table: ...

    def refresh_values(self, table: Table) -> Table:
        """Return `table` with the added values updated, after its inputs were parsed again."""
        return table


def split_steps(steps: Sequence[Step]) -> tuple[list[Step], list[Step]]:
    """Split `steps` after the last one that changed the rows."""
    from clusterlab.tables.table import Retype

    indices = [i for i, step in enumerate(steps) if not isinstance(step, Retype | ColumnStep)]
    stop = max(indices, default=-1) + 1
    return list(steps[:stop]), list(steps[stop:])


def get_column_steps(table: Table) -> list[ColumnStep]:
    """Return the steps that added columns since `table` got its current rows."""
    return [step for step in split_steps(table.steps)[1] if isinstance(step, ColumnStep)]
