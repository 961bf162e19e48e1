"""All descriptive results of one clustering, each computed lazily and cached."""

from dataclasses import dataclass, replace
from functools import cached_property

from clusterlab.explanation.cards import Card, build_cards
from clusterlab.explanation.crosstab import Crosstab, build_crosstab
from clusterlab.explanation.outcomes import Outcome, estimate_outcome
from clusterlab.explanation.profiles import Profile, compute_profile
from clusterlab.explanation.response_style import suggest_response_style_remedy
from clusterlab.explanation.typing_tool import TypingTool, build_typing_tool
from clusterlab.preparation import PreparedData, PreprocessingConfig
from clusterlab.runtime.array_types import IntArray


@dataclass(frozen=True, eq=False)
class Description:
    prepared: PreparedData
    labels: IntArray
    top_two: bool
    outcome_event: str = ""
    has_quotes: bool = True

    @cached_property
    def profile(self) -> Profile:
        return compute_profile(self.prepared, self.labels, top_two=self.top_two)

    @cached_property
    def cards(self) -> tuple[Card, ...]:
        cards = build_cards(self.prepared, self.labels, self.profile) if self.labels.any() else ()
        return cards if self.has_quotes else tuple(replace(card, quotes=()) for card in cards)

    @cached_property
    def crosstab(self) -> Crosstab:
        return build_crosstab(self.profile)

    @cached_property
    def outcome(self) -> Outcome | None:
        return estimate_outcome(self.prepared, self.labels, self.outcome_event)

    @cached_property
    def typing_tool(self) -> TypingTool | None:
        return build_typing_tool(self.prepared, self.labels)

    @cached_property
    def response_style_remedy(self) -> PreprocessingConfig | None:
        return suggest_response_style_remedy(self.profile)
