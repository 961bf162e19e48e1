"""Rate the reliability of one cluster. It derives from the verdict, so the two agree."""

import math
from typing import Literal, NamedTuple

from clusterlab.evaluation.stability import STABILITY_THRESHOLD, floor_stability
from clusterlab.selection.verdict import Verdict

DISSOLUTION_THRESHOLD = 0.5


class TrustRating(NamedTuple):
    color: Literal["green", "blue", "orange", "red", "gray"]
    """Green only for a cluster that is both separated and stable."""
    label: str
    sentence: str


def assess_trust(verdict: Verdict, cluster: int) -> TrustRating:
    stability = floor_stability(verdict.stability[cluster - 1])
    stability_phrase = (
        "is steady"
        if stability >= STABILITY_THRESHOLD
        else "is shaky"
        if stability >= DISSOLUTION_THRESHOLD
        else "dissolves"
    )
    stability_sentence = f"It {stability_phrase} on resampling ({stability:.2f})."
    if math.isnan(stability):
        stability_sentence = "Its stability is not known."
    is_stable = stability >= STABILITY_THRESHOLD
    if verdict.level == "none" and is_stable:
        sentence = f"A segment of a continuum, not a natural group. {stability_sentence}"
        return TrustRating("blue", "Steady segment", sentence)
    if verdict.level == "none":
        return TrustRating(
            "gray", "A slice", f"A slice of the table, not a natural group. {stability_sentence}"
        )
    if verdict.level == "unsure":
        return TrustRating(
            "gray", "Unproven", f"Too few rows to tell if it is a group. {stability_sentence}"
        )
    if verdict.apart and not verdict.apart[cluster - 1] and is_stable and verdict.remedy is None:
        sentence = f"Shades into its neighbours. {stability_sentence}"
        return TrustRating("blue", "Steady, overlaps", sentence)
    if not (verdict.apart and verdict.apart[cluster - 1]):
        message = "Does not stand apart" if verdict.apart else "Not shown to stand apart"
        color: Literal["red", "orange"] = "red" if stability < DISSOLUTION_THRESHOLD else "orange"
        return TrustRating(
            color, "Not apart" if verdict.apart else "Unproven", f"{message}. {stability_sentence}"
        )
    if math.isnan(stability):
        return TrustRating("gray", "Unproven", f"Stands apart. {stability_sentence}")
    if stability < DISSOLUTION_THRESHOLD:
        return TrustRating("red", "Dissolves", f"Stands apart in these rows. {stability_sentence}")
    if stability < STABILITY_THRESHOLD:
        return TrustRating("orange", "Shaky", f"Stands apart in these rows. {stability_sentence}")
    # If every cluster is separated but the verdict is weak, the separation may be chance.
    if verdict.level == "weak" and all(verdict.apart):
        return TrustRating("gray", "Seems apart", f"Seems to stand apart. {stability_sentence}")
    return TrustRating("green", "Stands apart", f"Stands apart. {stability_sentence}")
