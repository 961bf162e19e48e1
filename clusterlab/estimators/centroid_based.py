"""Estimators that represent each cluster by a center."""

import warnings
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from clusterlab.estimators.base import Estimator
from clusterlab.geometry.space import MetricSpace
from clusterlab.methods import METHODS
from clusterlab.methods.fuzzy import FuzzyModel
from clusterlab.methods.kmeans import KMeansModel
from clusterlab.methods.kmedoids import KMedoidsModel
from clusterlab.methods.mixture import MixtureModel
from clusterlab.runtime.array_types import FloatArray


class _CentroidBased(Estimator):
    def _copy_training_space(self, space: MetricSpace) -> MetricSpace:
        return space.take_rows(np.arange(0))


class SoftClusteringEstimator(_CentroidBased):
    def predict_proba(self, X: Any) -> FloatArray | None:
        """Predict the cluster memberships of the rows of `X`.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The new rows.

        Returns
        -------
        ndarray of shape (n_samples, n_clusters)
            Each row sums to 1.
        """
        return self._compute_prediction(X).memberships


@dataclass(eq=False, repr=False)
class KMeans(_CentroidBased):
    """k-means (Lloyd 1982), started by k-means++ (Arthur and Vassilvitskii 2007).

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters.
    init : {"k-means++", "random"} or array of shape (n_clusters, n_features)
        The initialization method, or the initial centers.
    n_init : int
        The number of initializations, of which the best is kept.
    max_iter : int
        The maximum number of iterations per initialization.
    tol : float
        The minimum relative decrease in inertia. Up to 2,000 rows, it iterates until no
        label changes.
    random_state : int, RandomState or None, default=0
        The seed for initialization.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Each row's cluster, from 0.
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        The cluster centers.
    inertia_ : float
        The sum of squared distances to the nearest center.
    n_iter_ : int
        The number of iterations run.

    Examples
    --------
    >>> X = [[0.0], [1.0], [2.0], [10.0], [11.0], [12.0]]
    >>> KMeans(n_clusters=2).fit(X).inertia_
    4.0
    """

    _method = METHODS["kmeans"]
    n_clusters: int = 8
    _: KW_ONLY
    init: Any = _method.defaults["init"]
    n_init: int = _method.defaults["n_init"]
    max_iter: int = _method.defaults["max_iter"]
    tol: float = _method.defaults["tol"]
    random_state: Any = 0

    def _set_fitted_attributes(self, model: KMeansModel) -> None:
        self.cluster_centers_, self.inertia_ = model.centers, model.inertia
        self.n_iter_ = min(model.n_iter, self.max_iter)


@dataclass(eq=False, repr=False)
class KMedoids(Estimator):
    """k-medoids by FasterPAM (Schubert and Rousseeuw 2021).

    Parameters
    ----------
    n_clusters : int, default=8
        The number of medoids.
    metric : str, default="euclidean"
        A distance such as "manhattan", "cosine" or "gower", or "precomputed".
    p : float, default=2.0
        The power of the "minkowski" distance, from 1 to 20.
    n_init : int
        The number of initializations, of which the best is kept.
    random_state : int, RandomState or None, default=0
        The seed for initialization.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Each row's cluster, from 0.
    medoid_indices_ : ndarray of shape (n_clusters,)
        The row of X at each cluster's center.
    inertia_ : float
        The sum of distances to the nearest medoid.

    Examples
    --------
    >>> X = [[0.0], [1.0], [2.0], [10.0], [11.0], [12.0]]
    >>> sorted(KMedoids(n_clusters=2).fit(X).medoid_indices_.tolist())
    [1, 4]
    """

    _method = METHODS["kmedoids"]
    n_clusters: int = 8
    _: KW_ONLY
    metric: str = "euclidean"
    p: float = 2.0
    n_init: int = _method.defaults["n_init"]
    random_state: Any = 0

    def _set_fitted_attributes(self, model: KMedoidsModel) -> None:
        self.medoid_indices_, self.inertia_ = model.medoids, model.inertia


@dataclass(eq=False, repr=False)
class GaussianMixture(SoftClusteringEstimator):
    """A mixture of Gaussians, fitted by EM (Dempster, Laird and Rubin 1977).

    Parameters
    ----------
    n_clusters : int, default=2
        The number of components.
    covariance_type : {"full", "tied", "diag", "spherical"}, default="full"
        The covariance constraint. Less constrained types fit better but need more rows.
    init : {"k-means++", "random"} or array of shape (n_clusters, n_features)
        The initialization method, or the initial centers.
    n_init : int
        The number of initializations, of which the best is kept.
    max_iter : int
        The maximum number of iterations per initialization.
    tol : float
        The gain in log-likelihood below which it stops; 0 runs `max_iter` iterations.
    random_state : int, RandomState or None, default=0
        The seed for initialization.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Each row's cluster, from 0.
    memberships_ : ndarray of shape (n_samples, n_clusters)
        The membership of each row in each cluster; a row sums to 1.
    weights_, means_, covariances_ : ndarray
        The components, shaped as in scikit-learn.
    log_likelihood_ : float
        The total over all rows.
    bic_, aic_ : float
        The information criteria; lower is better.
    n_iter_ : int
        The number of iterations run.

    Examples
    --------
    >>> X = [[0.0], [1.0], [2.0], [10.0], [11.0], [12.0]]
    >>> sorted(GaussianMixture(n_clusters=2).fit(X).means_.ravel().round(3).tolist())
    [1.0, 11.0]
    """

    _method = METHODS["mixture"]
    n_clusters: int = 2
    _: KW_ONLY
    covariance_type: str = "full"
    init: Any = _method.defaults["init"]
    n_init: int = _method.defaults["n_init"]
    max_iter: int = _method.defaults["max_iter"]
    tol: float = _method.defaults["tol"]
    random_state: Any = 0

    def _set_fitted_attributes(self, fit: MixtureModel) -> None:
        gaussians = fit.model
        self.memberships_, self.weights_, self.means_ = (
            fit.memberships,
            gaussians.weights,
            gaussians.means,
        )
        self.covariances_ = {
            "full": gaussians.covariances,
            "tied": gaussians.covariances[0],
            "diag": gaussians.covariances[:, 0],
            "spherical": gaussians.covariances[:, 0, 0],
        }[fit.covariance_type]
        self.log_likelihood_, self.bic_, self.aic_ = fit.log_likelihood, fit.bic, fit.aic
        self.n_iter_ = fit.n_iter


@dataclass(eq=False, repr=False)
class FuzzyCMeans(SoftClusteringEstimator):
    """Fuzzy c-means (Bezdek 1981).

    Parameters
    ----------
    n_clusters : int, default=2
        The number of clusters.
    m : float, optional
        The fuzzifier; try 1.1 to 3. By default 2, or less where the centers would collapse.
    init : {"k-means++", "random"} or array of shape (n_clusters, n_features)
        The initialization method, or the initial centers.
    n_init : int
        The number of initializations, of which the best is kept.
    max_iter : int
        The maximum number of iterations per initialization.
    tol : float
        The change below which it stops; 0 runs `max_iter` iterations.
    random_state : int, RandomState or None, default=0
        The seed for initialization.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Each row's cluster, from 0.
    memberships_ : ndarray of shape (n_samples, n_clusters)
        The membership of each row in each cluster; a row sums to 1.
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        The cluster centers.
    m_, objective_ : float
        The fuzzifier that was used, and the objective that was reached.
    partition_coefficient_, partition_entropy_ : float
        How crisp the memberships are: 1 and 0 for a hard partition.
    collapsed_ : bool
        Whether two centers converged to nearly the same point.
    n_iter_ : int
        The number of iterations run.

    Examples
    --------
    >>> X = [[0.0], [1.0], [2.0], [10.0], [11.0], [12.0]]
    >>> bool(FuzzyCMeans(n_clusters=2).fit(X).partition_coefficient_ > 0.9)
    True
    """

    _method = METHODS["fuzzy"]
    n_clusters: int = 2
    _: KW_ONLY
    m: float | None = None
    init: Any = _method.defaults["init"]
    n_init: int = _method.defaults["n_init"]
    max_iter: int = _method.defaults["max_iter"]
    tol: float = _method.defaults["tol"]
    random_state: Any = 0

    def _set_fitted_attributes(self, model: FuzzyModel) -> None:
        self.memberships_, self.cluster_centers_ = model.memberships, model.centers
        self.m_, self.objective_, self.n_iter_ = model.m, model.objective, model.n_iter
        self.collapsed_ = bool(model.notes)
        for note in model.notes:
            warnings.warn(note, ConvergenceWarning, stacklevel=3)

    @property
    def partition_coefficient_(self) -> float:
        return self._model.partition_coefficient

    @property
    def partition_entropy_(self) -> float:
        return self._model.partition_entropy
