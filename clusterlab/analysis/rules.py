"""The if-then rules of the Understand page, as a public function."""

from clusterlab.analysis.result import Analysis
from clusterlab.analysis.validation import validate_analysis
from clusterlab.explanation.rules import RuleSet, fit_rules


def find_rules(analysis: Analysis) -> RuleSet | None:
    """Approximate the clusters with at most 12 if-then rules in the columns' own units.

    The rules are fitted on two thirds of the rows and measured on the held-out third, with any
    survey weights.

    Parameters
    ----------
    analysis : Analysis
        The clusters, including any edits.

    Returns
    -------
    RuleSet or None
        None if there are fewer than 12 rows or four a cluster, or no rule tells the clusters
        apart. Otherwise `accuracy` is the fraction of the `test_count` held-out rows that the
        rules classify correctly, `baseline` that of always predicting the largest cluster, and
        `note` describes any sampling. Each of `rules` has `conditions` (sentences that must all
        hold), `cluster`, `accuracy` (precision), `coverage` (recall) and `test_count`.

    Examples
    --------
    >>> import clusterlab as cl
    >>> import pandas as pd
    >>> ages = pd.DataFrame({"age": [20.5, 22, 23, 24, 25, 26, 27, 61, 62, 63, 64, 66]})
    >>> for rule in cl.find_rules(cl.analyze(ages, "kmeans", k=2)).rules:
    ...     print(rule.cluster, rule.conditions)
    1 ('age is at most 40',)
    2 ('age is above 40',)
    """
    validate_analysis(analysis)
    return analysis.cache.get_or_compute(
        "rules", lambda: fit_rules(analysis.prepared, analysis.partition.labels)
    )
