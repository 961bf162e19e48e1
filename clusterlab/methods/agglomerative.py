"""Agglomerative clustering: start from singletons and repeatedly merge the nearest two.

The linkage defines the distance between clusters; each module in `linkages` gives its paper, cost
and tie rule. The tree is cached per space, and cutting it is cheap. Ward and centroid linkage use
Euclidean distances between means.
"""

from collections.abc import Mapping
from typing import Any

from clusterlab.geometry.metrics import make_space
from clusterlab.geometry.space import MetricSpace
from clusterlab.geometry.spanning import get_spanning_tree
from clusterlab.methods.declaration import (
    ALL_METRICS,
    EUCLIDEAN_METRICS,
    Method,
    Parameter,
    RowLimits,
    compute_kdtree_limits,
    compute_pairwise_limits,
)
from clusterlab.methods.hierarchy import (
    HEIGHT_PARAMETER,
    HierarchicalModel,
    build_hierarchical_model,
    build_linkage_from_edges,
)
from clusterlab.methods.linkages.centroid import compute_centroid_linkage
from clusterlab.methods.linkages.chain import compute_chain_linkage
from clusterlab.methods.linkages.genie import compute_genie_linkage
from clusterlab.methods.linkages.ward import compute_ward_linkage
from clusterlab.runtime.array_types import FloatArray

_MAX_WARD_CHAIN_ROWS = 1500


def build_linkage(
    space: MetricSpace, linkage: str = "ward", gini_threshold: float = 0.3
) -> FloatArray:
    def compute_linkage() -> FloatArray:
        if linkage == "single":
            return build_linkage_from_edges(*get_spanning_tree(space))
        if linkage == "genie":
            return compute_genie_linkage(get_spanning_tree(space), gini_threshold)
        if linkage == "centroid":
            return compute_centroid_linkage(space)
        if linkage != "ward":
            return compute_chain_linkage(space, linkage)
        if len(space) > _MAX_WARD_CHAIN_ROWS:
            return compute_ward_linkage(space)
        return compute_chain_linkage(make_space(space.points), "ward")

    return space.cache.get_or_compute(
        ("linkage", linkage, linkage == "genie" and gini_threshold), compute_linkage
    )


def fit_agglomerative(
    space: MetricSpace,
    k: int,
    seed: int,
    linkage: str | None,
    gini_threshold: float,
    height: float | None,
) -> HierarchicalModel:
    linkage_method = linkage or get_default_linkage(space)
    return build_hierarchical_model(
        build_linkage(space, linkage_method, gini_threshold), k, height, linkage_method
    )


def get_default_linkage(space: MetricSpace) -> str:
    return "ward" if space.is_euclidean else "average"


def _get_row_limits(space: MetricSpace, options: Mapping[str, Any]) -> RowLimits:
    linkage = options["linkage"] or get_default_linkage(space)
    if linkage in ("single", "genie", "ward"):
        return compute_kdtree_limits(space, 50_000, 400_000)
    return compute_pairwise_limits(space, 20_000, 200_000 if linkage == "centroid" else 40_000)


METHOD = Method(
    name="agglomerative",
    title="Merging tree (agglomerative)",
    prose_name="agglomerative hierarchical clustering",
    guidance="Shows groups within groups; an early bad merge is never undone.",
    run=fit_agglomerative,
    parameters=(
        Parameter(
            "linkage",
            "Merge rule (linkage)",
            "Ward gives compact groups; single and Genie follow chains and rings.",
            None,
            {
                "ward": "Least added spread (Ward)",
                "average": "Mean distance (average)",
                "complete": "Furthest rows (complete)",
                "single": "Nearest rows (single)",
                "genie": "Nearest rows, even sizes (Genie)",
                "weighted": "Mean of both halves (weighted)",
                "centroid": "Nearest centres (centroid)",
            },
        ),
        Parameter(
            "gini_threshold",
            "Allowed unevenness",
            "Low values force clusters of similar size; 1 is single linkage.",
            0.3,
            high=1,
            slider_range=(0.05, 1),
            depends_on=("linkage", ("genie",)),
        ),
        HEIGHT_PARAMETER,
    ),
    get_metrics=lambda options: (
        EUCLIDEAN_METRICS if options.get("linkage") in ("ward", "centroid") else ALL_METRICS
    ),
    get_row_limits=_get_row_limits,
    saved_records={"tree": HierarchicalModel},
)
