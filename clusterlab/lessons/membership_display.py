"""Display soft memberships as marker opacity and as summary statistics."""

from clusterlab.lessons import drawing as draw
from clusterlab.lessons.scenes import Layer
from clusterlab.methods.declaration import to_hard_labels
from clusterlab.runtime.array_types import FloatArray

_CERTAINTY_THRESHOLD = 0.8


def build_membership_markers(points: FloatArray, memberships: FloatArray) -> Layer:
    """Color each point by its largest membership, with an opacity that rises with it."""
    uniform_membership = 1 / memberships.shape[1]
    certainty = (memberships.max(axis=1) - uniform_membership) / (1 - uniform_membership)
    hover_texts = [
        " · ".join(f"{membership:.0%}" for membership in row) for row in memberships.tolist()
    ]
    layer = draw.build_markers(
        points, to_hard_labels(memberships), opacity=(0.2 + 0.8 * certainty).round(2)
    )
    return layer | {"text": hover_texts, "hoverinfo": "text"}


def summarize_certainty(memberships: FloatArray, item_name: str = "Points") -> dict[str, str]:
    max_memberships = memberships.max(axis=1)
    return {
        "Mean strongest membership": f"{max_memberships.mean():.0%}",
        f"{item_name} under {_CERTAINTY_THRESHOLD:.0%}": (
            f"{(max_memberships < _CERTAINTY_THRESHOLD).sum()} of {len(max_memberships)}"
        ),
    }
