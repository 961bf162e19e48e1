"""The user's choices for one table, as one immutable value."""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from clusterlab.analysis import Analysis, Settings
from clusterlab.analysis.pipeline import split_keywords
from clusterlab.examples import Example
from clusterlab.preparation import PreprocessingConfig
from clusterlab.tables import Role, Table

DISTANCE_OPTIONS = ("eps", "height", "width")
"""The names of the method parameters that are distances."""
CELL_BYTES = 40
"""The approximate memory of a cell: its source text, parsed value and prepared value."""


@dataclass(frozen=True)
class Upload:
    """An uploaded file, retained so that it can be reread with other options."""

    data: bytes
    name: str
    options: Mapping[str, Any] = field(default_factory=dict)
    """Keywords of `read_table`."""

    @property
    def cell_count(self) -> int:
        return len(self.data) // CELL_BYTES


@dataclass(frozen=True, eq=False)
class State:
    table: Table
    config: PreprocessingConfig = field(default_factory=PreprocessingConfig)
    settings: Settings = field(default_factory=Settings)
    analysis: Analysis | None = None
    """The latest result. Unless `is_fitted`, only its names and edits are reused."""
    stashed_analyses: tuple[Analysis, ...] = ()
    """Earlier results with dropped names or edits, which are restored when they apply again."""
    settings_by_method: Mapping[str, Settings] = field(default_factory=dict)
    """The last settings of each previously selected method."""
    example: Example | None = None
    upload: Upload | None = None
    before_reshape: State | None = None
    """The state before the table was reshaped."""
    parent_analyses: tuple[Analysis, ...] = ()
    """While `config.subset` is set, the analyses that the user drilled in from, outermost first."""
    id: str = field(default_factory=lambda: secrets.token_hex(8))
    """Shared by all states derived from one opening of a table."""
    views: dict[str, Any] = field(default_factory=dict)
    """Display options, such as the axes. Shared between states, and unaffected by undo."""

    @classmethod
    def from_example(cls, example: Example) -> State:
        return cls(example.load(), *split_keywords(example.settings), example=example)

    @property
    def title(self) -> str:
        return self.table.name if self.example is None else self.example.title

    @property
    def is_fitted(self) -> bool:
        """Whether `analysis` is the result of this `table`, `config` and `settings`."""
        analysis = self.analysis
        if analysis is None or analysis.table is not self.table:
            return False
        return (analysis.requested_config, analysis.requested_settings) == (
            self.config,
            self.settings,
        )

    @cached_property
    def effective_table(self) -> Table:
        """`table`, with roles that match `config.columns` if that is set."""
        if self.config.columns is None:
            return self.table
        default_roles = dict.fromkeys(self.table.names(Role.CLUSTER), Role.DESCRIBE)
        return self.table.with_roles(
            default_roles | dict.fromkeys(self.config.columns, Role.CLUSTER)
        )

    @property
    def fitted_k(self) -> int | None:
        """The number of clusters of the last fit, before any edits."""
        return None if self.analysis is None else self.analysis.unedited_k or None

    def with_analysis(self, analysis: Analysis) -> State:
        """Return a copy with `analysis` and the table, config and settings that produced it."""
        table, config = analysis.table, analysis.requested_config
        return replace(
            self,
            table=table,
            config=config,
            settings=analysis.requested_settings,
            analysis=analysis,
        )
