"""The registry of clustering methods. To add one, write its module and list it here."""

from clusterlab.methods import (
    agglomerative,
    dbscan,
    divisive,
    fuzzy,
    hdbscan,
    kmeans,
    kmedoids,
    latent_class,
    mixture,
    smoothed_kmeans,
    spectral,
)
from clusterlab.methods.declaration import Method
from clusterlab.runtime.errors import ClusterlabError

METHODS: dict[str, Method] = {
    module.METHOD.name: module.METHOD
    for module in (
        kmeans,
        kmedoids,
        agglomerative,
        divisive,
        dbscan,
        hdbscan,
        spectral,
        mixture,
        fuzzy,
        latent_class,
        smoothed_kmeans,
    )
}


def get_method(name: str) -> Method:
    if not isinstance(name, str) or name not in METHODS:
        raise ClusterlabError(f"There is no method {name!r}. Use auto, {', '.join(METHODS)}.")
    return METHODS[name]
