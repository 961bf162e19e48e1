"""The undo and redo history."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from clusterlab.analysis.serialization import from_saved_analysis, to_saved_analysis
from clusterlab.runtime.footprint import measure_footprint
from clusterlab.storage.schema import SavedAnalysis
from clusterlab.ui.state.media import MediaState
from clusterlab.ui.state.model import State

MAX_STEPS = 200
MAX_HISTORY_BYTES = 600_000_000
"""The limit on a workspace's steps and caches. A fit and an autosave need memory beyond it."""
_MIN_OLDER_STEP_SHARE = 0.3
"""The share of `MAX_HISTORY_BYTES` left for older steps, however large the current one is."""


@dataclass(frozen=True)
class Step:
    state: State
    action: str = ""
    """A description of the action, as a phrase that can follow "Undo"."""
    dropped: tuple[str, ...] = ()
    """Descriptions of what the action discarded."""
    media: Mapping[str, MediaState] = field(default_factory=dict)
    """The picture and the network by kind, each only once the user has changed it."""
    packed_analyses: tuple[SavedAnalysis, ...] = ()
    """If this step is packed, its analysis and stashed analyses, which `state` then lacks."""

    def to_packed(self) -> Step:
        """Return a copy without the prepared matrices and caches, which can be recomputed."""
        if self.state.analysis is None:
            return self
        analyses = self.state.analysis, *self.state.stashed_analyses
        state = replace(self.state, analysis=None, stashed_analyses=())
        return replace(self, state=state, packed_analyses=tuple(map(to_saved_analysis, analyses)))

    def to_unpacked(self) -> Step:
        """Reverse `to_packed`. Nothing is refitted."""
        if not self.packed_analyses:
            return self
        analysis, *stashed_analyses = map(from_saved_analysis, self.packed_analyses)
        state = replace(self.state, analysis=analysis, stashed_analyses=tuple(stashed_analyses))
        return replace(self, state=state, packed_analyses=())


@dataclass(frozen=True)
class History:
    steps: tuple[Step, ...]
    position: int = 0

    @property
    def current(self) -> Step:
        return self.steps[self.position]

    @property
    def undo_step(self) -> Step | None:
        return self.current if self.position else None

    @property
    def redo_step(self) -> Step | None:
        return next(iter(self.steps[self.position + 1 :]), None)

    @cached_property
    def byte_count(self) -> int:
        """The memory of all steps when first requested. Shared objects count once."""
        return sum(measure_footprint(self.steps).values())

    def with_offset(self, offset: int) -> History:
        position = min(max(self.position + offset, 0), len(self.steps) - 1)
        step = self.steps[position].to_unpacked()
        return History((*self.steps[:position], step, *self.steps[position + 1 :]), position)

    def with_step(self, step: Step) -> History:
        """Append `step` after the current position, discarding the redo steps."""
        steps = (*self.steps[: self.position + 1], step)[-MAX_STEPS:]
        return History(steps, len(steps) - 1)

    def with_replaced_state(
        self, old_state: State, state: State, dropped: Iterable[str]
    ) -> History:
        """Replace `old_state` with `state`, which a page derived from it, and append `dropped`."""
        steps = (
            replace(step, state=state, dropped=(*step.dropped, *dropped))
            if step.state is old_state
            else step
            for step in self.steps
        )
        return replace(self, steps=tuple(steps))

    def within_memory_limit(self) -> History:
        """Pack all steps but the current one, and keep the nearest that fit `MAX_HISTORY_BYTES`.

        One undo and one redo are always kept.
        """
        current = _limit_stashed_analyses(self.current)
        retained, sizes = {self.position: current}, measure_footprint([current])
        free_bytes = max(
            MAX_HISTORY_BYTES - sum(sizes.values()), _MIN_OLDER_STEP_SHARE * MAX_HISTORY_BYTES
        )
        for index in sorted(range(len(self.steps)), key=lambda index: abs(index - self.position)):
            if index in retained or not {index - 1, index + 1} & retained.keys():
                continue
            step = self.steps[index]
            # Packing results that the current step shares would free nothing.
            analyses = step.state.analysis, *step.state.stashed_analyses
            if any(id(analysis) not in sizes for analysis in analyses):
                step = step.to_packed()
            added_sizes = measure_footprint([step], sizes)
            added_bytes = sum(added_sizes.values())
            if added_bytes <= free_bytes or abs(index - self.position) == 1:
                retained[index], free_bytes = step, free_bytes - added_bytes
                sizes |= added_sizes
        steps = tuple(retained[index] for index in sorted(retained))
        return History(steps, self.position - min(retained))


def _limit_stashed_analyses(step: Step) -> Step:
    """Drop the oldest stashed analyses, but never the latest, while `step` exceeds the limit."""
    while len(stashed := step.state.stashed_analyses) > 1:
        if sum(measure_footprint([step]).values()) <= MAX_HISTORY_BYTES:
            break
        step = replace(step, state=replace(step.state, stashed_analyses=stashed[:-1]))
    return step
