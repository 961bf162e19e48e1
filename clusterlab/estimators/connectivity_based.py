"""Hierarchical, density-based and graph-based estimators."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from clusterlab.estimators.base import Estimator
from clusterlab.methods import METHODS
from clusterlab.methods.dbscan import DBSCANModel
from clusterlab.methods.hdbscan import HDBSCANModel
from clusterlab.methods.hierarchy import HierarchicalModel, compute_cophenetic_correlation
from clusterlab.methods.spectral import SpectralModel


class _Hierarchical(Estimator):
    def _set_fitted_attributes(self, model: HierarchicalModel) -> None:
        self.linkage_matrix_, self.coefficient_ = model.linkage, model.coefficient

    @property
    def cophenetic_correlation_(self) -> float:
        return compute_cophenetic_correlation(self._training_space, self.linkage_matrix_)


@dataclass(eq=False, repr=False)
class Agglomerative(_Hierarchical):
    """Hierarchical clustering that merges the two nearest clusters at each step.

    Parameters
    ----------
    n_clusters : int, default=2
        The number of clusters.
    linkage : str, optional
        "ward", "single", "complete", "average", "weighted", "centroid" or "genie". By default
        Ward where the distance allows it, else average.
    metric : str, default="euclidean"
        A distance such as "manhattan", "cosine" or "gower", or "precomputed".
    p : float, default=2.0
        The power of the "minkowski" distance, from 1 to 20.
    gini_threshold : float, default=0.3
        For Genie: low values force clusters of similar size, and 1 is single linkage.
    height : float, optional
        Cut the tree at this height, whatever `n_clusters` is.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Each row's cluster, from 0.
    linkage_matrix_ : ndarray of shape (n_samples - 1, 4)
        The tree in SciPy's format.
    coefficient_ : float
        The agglomerative coefficient; near 1 for a strong structure.
    cophenetic_correlation_ : float
        The correlation of merge heights with distances, on at most 1,500 rows.

    Examples
    --------
    >>> X = [[0.0], [1.0], [2.0], [10.0], [11.0], [12.0]]
    >>> Agglomerative(linkage="single").fit(X).linkage_matrix_[:, 2].tolist()
    [1.0, 1.0, 1.0, 1.0, 8.0]
    """

    _method = METHODS["agglomerative"]
    n_clusters: int | None = 2
    _: KW_ONLY
    linkage: str | None = None
    metric: str = "euclidean"
    p: float = 2.0
    gini_threshold: float = _method.defaults["gini_threshold"]
    height: float | None = None


@dataclass(eq=False, repr=False)
class Divisive(_Hierarchical):
    """Hierarchical clustering by splitting: DIANA (Kaufman and Rousseeuw 1990).

    Parameters
    ----------
    n_clusters : int, default=2
        The number of clusters.
    metric : str, default="euclidean"
        A distance such as "manhattan", "cosine" or "gower", or "precomputed".
    p : float, default=2.0
        The power of the "minkowski" distance, from 1 to 20.
    height : float, optional
        Cut the tree at this height, whatever `n_clusters` is. A height is a diameter.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Each row's cluster, from 0.
    linkage_matrix_ : ndarray of shape (n_samples - 1, 4)
        The tree in SciPy's format.
    coefficient_ : float
        The divisive coefficient; near 1 for a strong structure.
    cophenetic_correlation_ : float
        The correlation of merge heights with distances, on at most 1,500 rows.

    Examples
    --------
    >>> X = [[0.0], [1.0], [2.0], [10.0], [11.0], [12.0]]
    >>> Divisive(n_clusters=2).fit(X).linkage_matrix_[-1, 2].item()
    12.0
    """

    _method = METHODS["divisive"]
    n_clusters: int | None = 2
    _: KW_ONLY
    metric: str = "euclidean"
    p: float = 2.0
    height: float | None = None


@dataclass(eq=False, repr=False)
class DBSCAN(Estimator):
    """Density-based clustering with noise (Ester, Kriegel, Sander and Xu 1996).

    Parameters
    ----------
    eps : float, optional
        The radius of a neighborhood. By default it is read from the k-distance curve.
    min_samples : int, default=5
        The rows within the radius that make a core row, counting the row itself.
    metric : str, default="euclidean"
        A distance such as "manhattan", "cosine" or "gower", or "precomputed".
    p : float, default=2.0
        The power of the "minkowski" distance, from 1 to 20.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Each row's cluster, from 0; -1 for noise.
    core_sample_indices_ : ndarray
        The core rows.
    eps_ : float
        The radius that was used.

    Examples
    --------
    >>> X = [[0.0], [1.0], [2.0], [10.0], [11.0], [12.0]]
    >>> DBSCAN(eps=1.5, min_samples=2).fit_predict([*X, [50.0]]).tolist()
    [0, 0, 0, 1, 1, 1, -1]
    """

    _method = METHODS["dbscan"]
    eps: float | None = None
    _: KW_ONLY
    min_samples: int = _method.defaults["min_samples"]
    metric: str = "euclidean"
    p: float = 2.0

    def _set_fitted_attributes(self, model: DBSCANModel) -> None:
        self.core_sample_indices_, self.eps_ = np.flatnonzero(model.is_core), model.eps


@dataclass(eq=False, repr=False)
class HDBSCAN(Estimator):
    """Density-based clustering at every density (Campello, Moulavi and Sander 2013).

    Parameters
    ----------
    min_cluster_size : int, default=5
        The minimum number of rows in a cluster.
    min_samples : int, optional
        The number of neighbors for the core distance, counting the row itself. By default
        `min_cluster_size`; more gives more noise.
    metric : str, default="euclidean"
        A distance such as "manhattan", "cosine" or "gower", or "precomputed".
    p : float, default=2.0
        The power of the "minkowski" distance, from 1 to 20.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Each row's cluster, from 0; -1 for noise.
    probabilities_ : ndarray of shape (n_samples,)
        Each row's strength of membership, from 0 to 1.

    Examples
    --------
    >>> X = [[0.0], [1.0], [2.0], [10.0], [11.0], [12.0]]
    >>> sorted(HDBSCAN(min_cluster_size=3).fit_predict(X).tolist())
    [0, 0, 0, 1, 1, 1]
    """

    _method = METHODS["hdbscan"]
    min_cluster_size: int = 5
    _: KW_ONLY
    min_samples: int | None = None
    metric: str = "euclidean"
    p: float = 2.0

    def _set_fitted_attributes(self, model: HDBSCANModel) -> None:
        self.probabilities_ = model.probabilities


@dataclass(eq=False, repr=False)
class Spectral(Estimator):
    """Spectral clustering (Shi and Malik 2000; Ng, Jordan and Weiss 2002).

    Parameters
    ----------
    n_clusters : int, default=2
        The number of clusters.
    affinity : str, default="nearest_neighbors"
        How rows are linked. Also "gaussian", "inverse_distance", "cosine", "inner_product"
        and "precomputed".
    n_neighbors : int, optional
        The number of neighbors: by default 10, or a quarter of the rows if that is fewer.
    width : float, optional
        The distance at which a Gaussian or inverse-distance affinity has decayed to about half.
    split : {"embedding", "halving"}, default="embedding"
        Find all clusters at once, or split one at a time by its Fiedler vector.
    metric : str, default="euclidean"
        A distance such as "manhattan", "cosine" or "gower", or "precomputed".
    p : float, default=2.0
        The power of the "minkowski" distance, from 1 to 20.
    random_state : int, RandomState or None, default=0
        The seed for initialization.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Each row's cluster, from 0.
    embedding_ : ndarray of shape (n_samples, n_clusters)
        The rows in the space of the eigenvectors.

    Examples
    --------
    >>> X = [[0.0], [1.0], [2.0], [10.0], [11.0], [12.0]]
    >>> Spectral(n_clusters=2, n_neighbors=2).fit(X).embedding_.shape
    (6, 2)
    """

    _method = METHODS["spectral"]
    n_clusters: int = 2
    _: KW_ONLY
    affinity: str = "nearest_neighbors"
    n_neighbors: int | None = None
    width: float | None = None
    split: str = _method.defaults["split"]
    metric: str = "euclidean"
    p: float = 2.0
    random_state: Any = 0

    def _set_fitted_attributes(self, model: SpectralModel) -> None:
        self.embedding_ = model.embedding
