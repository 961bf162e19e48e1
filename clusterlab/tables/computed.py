"""A column that is the product, ratio, sum or difference of two others."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from clusterlab.runtime.errors import ClusterlabError
from clusterlab.runtime.formatting import format_count
from clusterlab.tables.column_steps import ColumnStep
from clusterlab.tables.metadata import Column, Kind, Role

if TYPE_CHECKING:
    from clusterlab.tables.table import Table


class Operation(NamedTuple):
    symbol: str
    function: np.ufunc


OPERATIONS = {
    "product": Operation("×", np.multiply),
    "ratio": Operation("÷", np.divide),
    "sum": Operation("+", np.add),
    "difference": Operation("−", np.subtract),
}
_ALIASES = {"*": "product", "x": "product", "/": "ratio", "-": "difference"} | {
    operation.symbol: name for name, operation in OPERATIONS.items()
}


@dataclass(frozen=True)
class ComputeColumn(ColumnStep):
    """Append the column `name`: the `operation` of the columns `left` and `right`."""

    left: str
    operation: str
    right: str
    name: str

    @property
    def input_names(self) -> tuple[str, ...]:
        return self.left, self.right

    @property
    def added_names(self) -> tuple[str, ...]:
        return (self.name,)

    def apply(self, table: Table) -> Table:
        if self.name in table.frame:
            raise ClusterlabError(f"There is already a column “{self.name}”. Choose another name.")
        values = self.compute_values(table)
        column = Column(self.name, self.name, Kind.MEASURE, Role.DESCRIBE, "computed by you")
        note = f"“{self.name}” is the {self.operation} of “{self.left}” and “{self.right}”."
        has_inputs = table.frame[[self.left, self.right]].notna().all(axis=1).to_numpy()
        if undefined_count := np.count_nonzero(np.isnan(values) & has_inputs):
            cause = "divides by zero" if self.operation == "ratio" else "overflows"
            note += f" It is blank in {format_count(undefined_count, 'row')} where that {cause}."
        return replace(
            self.refresh_values(table),
            columns=(*table.columns, column),
            notes=(*table.notes, note),
            steps=(*table.steps, self),
        )

    def refresh_values(self, table: Table) -> Table:
        """Compute the column again. One that the user has retyped keeps its parsed values."""
        if self.name in table.frame and table.column(self.name).kind_chosen:
            return table
        frame, typed = table.frame.copy(deep=False), table.typed.copy(deep=False)
        frame[self.name] = typed[self.name] = self.compute_values(table)
        return replace(table, frame=frame, typed=typed)

    def compute_values(self, table: Table) -> np.ndarray:
        """Return the result for each row; NaN if an input is missing or the result is infinite."""
        if self.operation not in OPERATIONS:
            raise ClusterlabError(
                f"operation cannot be {self.operation!r}. Use one of: {', '.join(OPERATIONS)}."
            )
        operands = [table.numbers(name) for name in self.input_names]
        date_count = sum(table.frame[name].dtype.kind == "M" for name in self.input_names)
        for name, values in zip(self.input_names, operands, strict=True):
            if values is None:
                raise ClusterlabError(
                    f"“{name}” holds no numbers, so “{self.name}” cannot be computed from it."
                )
        if date_count and (date_count, self.operation) != (2, "difference"):
            raise ClusterlabError(
                f"The {self.operation} of “{self.left}” and “{self.right}” has no meaning: a date "
                "can only be subtracted from another date, which gives days."
            )
        with np.errstate(all="ignore"):
            results = OPERATIONS[self.operation].function(*operands)
        return np.where(np.isfinite(results), results + 0.0, np.nan)


def compute_column(
    table: Table, left: str, operation: str, right: str, name: str | None = None
) -> Table:
    """Add a column that is the product, ratio, sum or difference of two others.

    Parameters
    ----------
    table : Table
        The table.
    left, right : str
        Two columns of numbers. The difference of two dates is in days.
    operation : {"product", "ratio", "sum", "difference"}
        Also "*", "/", "+" or "-". A division by zero gives a blank.
    name : str, optional
        The name of the new column; by default, such as "spend ÷ visits".

    Returns
    -------
    Table
        The new column describes the clusters, until `with_roles` makes it cluster. It is computed
        again for new rows, and when `with_kinds` changes `left` or `right`.

    Examples
    --------
    >>> from clusterlab import read_table
    >>> table = read_table(b"name,visits,spend\\nAnn,2,2.5\\nBo,5,7.5\\nCy,8,4.0\\n")
    >>> compute_column(table, "spend", "ratio", "visits").frame["spend ÷ visits"].tolist()
    [1.25, 1.5, 0.5]
    """
    operation = _ALIASES.get(operation, operation)
    symbol = OPERATIONS[operation].symbol if operation in OPERATIONS else operation
    name = (name or "").strip() or f"{left} {symbol} {right}"
    return ComputeColumn(left, operation, right, name).apply(table)
