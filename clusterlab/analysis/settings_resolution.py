"""Resolve unspecified settings: the metric, the method and the number of clusters."""

from dataclasses import replace

from clusterlab.methods import METHODS
from clusterlab.methods.declaration import validate_k
from clusterlab.methods.settings import Settings
from clusterlab.preparation import PreparedData
from clusterlab.runtime.errors import ClusterlabError
from clusterlab.selection.automatic import Choice
from clusterlab.selection.family_fallback import choose_family_and_clustering
from clusterlab.selection.k_selection import recommend_k
from clusterlab.selection.themes import can_choose_themes, choose_themes


def resolve_settings(
    prepared: PreparedData, requested: Settings
) -> tuple[PreparedData, Settings, Choice | None]:
    """Validate and complete `requested`. Automatic selection may also replace `prepared`."""
    if requested.k is not None and "height" in dict(requested.options):
        raise ClusterlabError(
            "A tree is cut either into k clusters or at a height. Give only one of the two."
        )
    space = prepared.get_space(
        requested.metric or _select_default_metric(prepared, requested), requested.p
    )
    settings, choice = replace(requested, metric=space.metric), None
    if settings.k is not None:
        validate_k(space, settings.k)
    if settings.method == "auto" and can_choose_themes(prepared, space):
        choice = choose_themes(space, settings)
        settings = choice.settings
    elif settings.method == "auto":
        prepared, choice = choose_family_and_clustering(prepared, requested)
        settings = choice.settings
        space = prepared.get_space(settings.metric, settings.p)
    method = METHODS[settings.method]
    method.check_metric(space.metric, method.resolve_options(dict(settings.options)))
    if not method.takes_k and requested.method != "auto" and requested.k is not None:
        raise ClusterlabError(
            f"{method.title} finds the number of clusters itself. Leave k out, or use a method "
            "that takes it, such as k-means."
        )
    if settings.needs_k:
        settings = replace(settings, k=recommend_k(space, settings))
    return prepared, settings, choice


def _select_default_metric(prepared: PreparedData, requested: Settings) -> str:
    """Return the preferred metric of `prepared` that the requested method supports."""
    if requested.method == "auto":
        return prepared.metrics[0]
    method = METHODS[requested.method]
    allowed = method.get_metrics(method.resolve_options(dict(requested.options)))
    suitable = sorted(prepared.metrics, key=lambda name: name != method.preferred_metric)
    return next((name for name in suitable if name in allowed), prepared.metrics[0])
