from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import clusterlab as cl
from clusterlab.analysis.serialization import serialize_analysis
from clusterlab.evaluation.scores import compute_adjusted_rand
from clusterlab.examples import EXAMPLES


@pytest.fixture(scope="module")
def penguins():
    return cl.analyze(EXAMPLES["penguins"].load())


def compute_max_agreement(analyses):
    pairs = combinations([analysis.clusters.to_numpy(np.int64) for analysis in analyses], 2)
    return max(compute_adjusted_rand(*pair) for pair in pairs)


def test_alternatives_differ_and_are_titled_by_what_they_separate(penguins):
    alternatives = penguins.get_alternatives()
    assert 3 <= len(alternatives) <= 5
    assert compute_max_agreement([penguins, *alternatives]) < 0.8
    titles = [analysis.choice.title for analysis in [penguins, *alternatives]]
    assert len(set(titles)) == len(titles)
    for alternative in alternatives:
        title = alternative.choice.title
        assert title.startswith("By ") and f": {alternative.k} groups" in title
    assert 2 in [alternative.k for alternative in alternatives]


def test_an_alternative_is_saved_and_leads_back_to_the_answer(penguins):
    alternative = cl.load(serialize_analysis(penguins.with_alternative(1)))
    assert alternative.choice.is_alternative and "picked by hand" in alternative.choice.reason
    restored = alternative.with_alternative(1)
    assert restored.clusters.equals(penguins.clusters)
    assert (restored.choice.reason, restored.verdict) == (penguins.choice.reason, penguins.verdict)


def test_alternatives_keep_a_given_k(penguins):
    assert {other.k for other in cl.analyze(penguins.table, k=5).get_alternatives()} == {5}


def test_a_named_method_has_the_automatic_choice_as_an_alternative(penguins):
    analysis = cl.analyze(penguins.table, "kmeans", 7)
    alternatives = analysis.get_alternatives()
    assert alternatives[0].clusters.equals(penguins.clusters)
    assert compute_max_agreement([analysis, *alternatives]) < 0.8


def test_size_and_proportions_are_both_offered():
    rng, groups = np.random.default_rng(0), np.arange(240) % 2
    shapes = 0.03 * rng.normal(size=(240, 5)) + 0.1 * np.outer(groups, [1, -1, 0, 1, -1])
    frame = pd.DataFrame(30 * np.exp(shapes + 0.25 * rng.normal(size=(240, 1))))
    analysis = cl.analyze(frame.set_axis(["head", "wing", "tail", "leg", "beak"], axis=1))
    titles = [other.choice.title for other in [analysis, *analysis.get_alternatives()]]
    assert "By proportions: 2 groups" in titles
    assert any(title.startswith("By overall size") for title in titles)


def test_a_table_with_nothing_to_search_has_no_alternatives():
    assert cl.analyze([[1.5], [2.5]]).get_alternatives() == []
