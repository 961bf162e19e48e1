"""A cluster's trust rating never claims more than the verdict."""

from itertools import product

import pytest

from clusterlab.explanation.trust import assess_trust
from clusterlab.selection.verdict import Verdict


def make_verdict(level, apart, stability):
    return Verdict(level=level, headline="", apart=apart, evidence=(), stability=stability)


@pytest.mark.parametrize(
    ("level", "apart", "stability", "expected_labels"),
    [
        ("clear", (True, True), (0.9, 0.75), ["Stands apart", "Stands apart"]),
        ("weak", (True, False), (0.9, 0.99), ["Stands apart", "Steady, overlaps"]),
        ("weak", (True, False), (0.9, 0.6), ["Stands apart", "Not apart"]),
        ("weak", (True, True), (0.7499, 0.4), ["Shaky", "Dissolves"]),
        ("weak", (True, True), (0.9, 0.9), ["Seems apart", "Seems apart"]),
        ("none", (False, False), (1.0, 0.2), ["Steady segment", "A slice"]),
        ("unsure", (False, False), (1.0, 1.0), ["Unproven", "Unproven"]),
        ("weak", (), (0.9, 0.9), ["Unproven", "Unproven"]),
    ],
)
def test_trust_label_matches_verdict(level, apart, stability, expected_labels):
    assert [
        assess_trust(make_verdict(level, apart, stability), cluster).label for cluster in (1, 2)
    ] == expected_labels


def test_green_rating_requires_structure_separation_and_stability():
    levels, stabilities = ("clear", "weak", "unsure", "none"), (0.2, 0.74, 0.75, float("nan"))
    for level, apart, stability in product(levels, (True, False), stabilities):
        rating = assess_trust(make_verdict(level, (apart, False), (stability, 1.0)), 1)
        assert (rating.color == "green") == (level in levels[:2] and apart and stability >= 0.75)
