"""The methods as scikit-learn estimators: `fit`, `labels_` from 0, and -1 for noise.

An estimator fits all rows without scaling or sampling, or raises an error that states its row
limit. `predict` labels new rows.

>>> KMeans(n_clusters=2).fit([[0], [1], [10], [11]]).inertia_
1.0
"""

from clusterlab.estimators.centroid_based import FuzzyCMeans, GaussianMixture, KMeans, KMedoids
from clusterlab.estimators.connectivity_based import (
    DBSCAN,
    HDBSCAN,
    Agglomerative,
    Divisive,
    Spectral,
)
from clusterlab.estimators.latent import LatentClass

__all__ = [
    "DBSCAN",
    "HDBSCAN",
    "Agglomerative",
    "Divisive",
    "FuzzyCMeans",
    "GaussianMixture",
    "KMeans",
    "KMedoids",
    "LatentClass",
    "Spectral",
]
